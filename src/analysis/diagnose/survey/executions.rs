//! Adding closed states to their cells.

use super::cells::Tallies;
use super::{Execution, Survey};
use crate::analysis::diagnose::roles::Role;
use crate::base::error::Result;
use crate::trace::call_path::{Observer, Visit};

/// What the sweep carries for a state: whether it lies inside a call that waits.
pub type Inside = bool;

/// The states that have closed.
pub struct Closed {
    pub by_path: Vec<Role>,
    pub tallies: Tallies,
    /// Those that are in no tally yet.
    queued: Vec<Execution>,
}

impl Observer<Inside> for Closed {
    #[inline]
    fn closed(&mut self, timeline: u32, visit: &Visit<Inside>) {
        let (role, Visit { path, start, end, .. }) = (&self.by_path[visit.path as usize], *visit);
        if !role.unfinished && (!visit.tag || role.tracer) {
            self.queued.push(Execution {
                timeline,
                path,
                start,
                end,
                own: visit.self_time(),
                number: 0,
            });
        }
    }
}

impl Closed {
    pub fn new(tallies: Tallies) -> Self {
        Self { by_path: vec![Role::default()], tallies, queued: Vec::new() }
    }

    #[inline]
    pub fn flush(&mut self, survey: &mut Survey) -> Result<()> {
        self.queued.drain(..).try_for_each(|execution| {
            let role = &self.by_path[execution.path as usize];
            self.tallies.add(execution, role, &mut survey.notable)
        })
    }
}
