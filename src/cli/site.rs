//! The viewer's inputs, each of which is opened again only if it has changed.

use std::path::PathBuf;
use std::sync::Arc;

use super::Session;
use crate::base::error::Result;
use crate::base::source::Parking;
use crate::formats::Opened;
use crate::formats::mesh::Mesh;
use crate::view::profile::panel;
use crate::view::serve::{Site, Watched};

/// So many traces get a profile.
const PROFILED_TRACES: usize = 2;

pub struct ViewerInputs {
    inputs: Vec<(Watched, Option<Opened>)>,
    mesh: Option<Mesh>,
}

impl ViewerInputs {
    pub fn new(paths: &[PathBuf], mesh: Option<Mesh>) -> Self {
        Self { inputs: paths.iter().map(|path| (Watched::new(path), None)).collect(), mesh }
    }

    /// The traces as they are now, and a panel with the profile of each input that is one already
    /// and of the first that are not.
    pub fn site(&mut self, session: &Session) -> Result<Site> {
        let mut parking = Parking::new(&session.resources);
        let mut site = Site::default();
        let mut profiled = Vec::new();
        for (watched, opened) in &mut self.inputs {
            if opened.is_none() || watched.has_changed() {
                let now = Watched::new(&watched.path);
                let mut input = session.open_any(&now.path)?;
                if let Opened::Trace(reader) = &mut input {
                    parking.admit(&mut Arc::make_mut(&mut reader.nodes).source)?;
                }
                (*watched, *opened) = (now, Some(input));
            }
            site.watch.add(watched.clone());
            if let Some(Opened::Trace(reader)) = opened {
                site.traces.push(reader.as_ref().clone());
                if site.traces.len() > PROFILED_TRACES {
                    continue;
                }
            }
            profiled.extend(opened.clone());
        }
        let (panel, reports) = panel(profiled, self.mesh.as_ref(), &session.resources)?;
        reports.iter().for_each(|(name, report)| session.report(name, report));
        site.panels.push(panel);
        #[cfg(target_os = "linux")]
        site.panels.extend(crate::view::live::playback(&site.traces));
        Ok(site)
    }
}
