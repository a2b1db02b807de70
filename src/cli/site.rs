//! The viewer's inputs, each of which is opened again only if it has changed.

use std::path::PathBuf;

use super::Session;
use crate::base::error::Result;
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

    /// Opens the inputs that are new or have changed.
    fn refresh(&mut self, session: &Session) -> Result<()> {
        let mut stale = Vec::from_iter(&mut self.inputs);
        stale.retain(|(watched, opened)| opened.is_none() || watched.has_changed());
        let paths: Vec<_> = stale.iter().map(|(watched, _)| watched.path.clone()).collect();
        // A change while an input is opened must count as a later one.
        let before: Vec<_> = paths.iter().map(|path| Watched::new(path)).collect();
        let fresh = before.into_iter().zip(session.open_each(&paths, Ok)?);
        for (input, (watched, opened)) in stale.into_iter().zip(fresh) {
            *input = (watched, Some(opened));
        }
        Ok(())
    }

    /// The traces as they are now, and a panel with the profile of each input that is one already
    /// and of the first that are not.
    pub fn site(&mut self, session: &Session) -> Result<Site> {
        self.refresh(session)?;
        let mut site = Site::default();
        let mut profiled = Vec::new();
        for (watched, opened) in &self.inputs {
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
        #[cfg(all(feature = "meter", target_os = "linux"))]
        site.panels.extend(crate::view::live::playback(&site.traces));
        Ok(site)
    }
}
