//! Opening an input that may be a trace or a profile.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{MeshFlags, Session};
use crate::analysis::profile::{of_file, of_trace};
use crate::formats::{Opened, open_any};
use crate::trace::error::Result;
use crate::trace::profile::Profile;
use crate::trace::select::Selection;
use crate::trace::source::Parking;
use crate::view::profile::panel;
use crate::view::serve::Site;

impl Session {
    /// Opens a trace or a profile, and tells what that took.
    fn open_any(&self, path: &Path) -> Result<Opened> {
        let opened = open_any(path, &self.resources, &self.reading)?;
        if let Opened::Trace(reader) = &opened {
            self.report(reader.name(), reader.report());
        }
        Ok(opened)
    }

    /// The viewer's inputs: the traces, and a panel with the profile of each that is one already
    /// and of the first two that are not.
    pub fn site(&self, paths: &[PathBuf], mesh: MeshFlags) -> Result<Site> {
        let (mesh, mut parking) = (self.mesh(mesh)?, Parking::new(&self.resources));
        let (mut traces, mut profiled) = (Vec::new(), Vec::new());
        for path in paths {
            match self.open_any(path)? {
                Opened::Trace(mut reader) => {
                    parking.admit(&mut Arc::make_mut(&mut reader.nodes).source)?;
                    profiled.extend((traces.len() < 2).then(|| Opened::Trace(reader.clone())));
                    traces.push(*reader);
                }
                profile => profiled.push(profile),
            }
        }
        let (panel, reports) = panel(&profiled, mesh.as_ref(), &self.resources)?;
        reports.iter().for_each(|(name, report)| self.report(name, report));
        let panels = std::iter::once(panel);
        #[cfg(target_os = "linux")]
        let panels = panels.chain(crate::view::live::playback(&traces));
        Ok(Site { panels: panels.collect(), traces })
    }

    /// The profile of an input. A baseline that is a profile already is taken to have been saved
    /// with the same selection, and may lack names that the selection has.
    pub fn profile(
        &self,
        path: &Path,
        selection: &Selection,
        is_baseline: bool,
    ) -> Result<Profile> {
        let (profile, report) = match self.open_any(path)? {
            Opened::Trace(reader) => {
                let allow_missing = selection.allow_missing || is_baseline;
                of_trace(&reader, &Selection { allow_missing, ..selection.clone() })?
            }
            Opened::Profile(source) if is_baseline => {
                let ranks = Selection { ranks: selection.ranks.clone(), ..Selection::default() };
                if !(Selection { ranks: None, ..selection.clone() }).is_everything() {
                    self.say(&format!(
                        "{}: it is a profile, so only --ranks selects from it",
                        source.name()
                    ));
                }
                of_file(&source, &ranks, &self.resources)?
            }
            Opened::Profile(source) => of_file(&source, selection, &self.resources)?,
        };
        self.report(&profile.name, &report);
        Ok(profile)
    }
}
