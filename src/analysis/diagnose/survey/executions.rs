//! Adding closed states to their cells, several at a time.

use std::collections::hash_map::Entry;
use std::hint::black_box;

use super::{Cell, Execution, Run, Survey};
use crate::analysis::diagnose::roles::Role;
use crate::analysis::diagnose::stats::Series;
use crate::trace::call_path::{Observer, Visit};

/// What the sweep carries for a state: whether it lies inside a call that waits.
pub type Inside = bool;

/// The states that have closed, and are in no cell yet.
pub struct Closed {
    pub by_path: Vec<Role>,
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
    pub fn new() -> Self {
        Self { by_path: vec![Role::default()], queued: Vec::new() }
    }

    pub fn add_to(&mut self, survey: &mut Survey) {
        if survey.is_cold() {
            let cells =
                self.queued.iter().filter_map(|one| survey.cells.get(&(one.timeline, one.path)));
            black_box(
                cells
                    .map(|cell| {
                        cell.own.total + cell.inclusive + cell.run.end + f64::from(cell.role.close)
                    })
                    .sum::<f64>(),
            );
        }
        for execution in self.queued.drain(..) {
            survey.add(execution, &self.by_path[execution.path as usize]);
        }
    }
}

impl Survey {
    #[inline]
    fn add(&mut self, execution: Execution, role: &Role) {
        let Execution { timeline, path, start, end, own, .. } = execution;
        let cell = match self.cells.entry((timeline, path)) {
            Entry::Occupied(cell) => cell.into_mut(),
            Entry::Vacant(_) if self.places == 0 => return self.unseen += 1,
            Entry::Vacant(place) => {
                self.places -= 1;
                let run = Run { timeline, path: Some(path), name: role.name, ..Run::default() };
                place.insert(Cell {
                    role: *role,
                    own: Series::default(),
                    inclusive: 0.0,
                    first: start,
                    run,
                })
            }
        };
        cell.own.add(own, self.room);
        cell.inclusive += end - start;
        cell.run.extend(start, end, role.close, &mut self.runs);
        // Length counts a little, so that the long regions are kept even when they are regular.
        let weight = if role.tracer { own } else { (own - cell.own.so_far).max(0.0) + 0.1 * own };
        let weight = if role.waits { 0.01 * weight } else { weight };
        self.executions.offer(weight, Execution { number: cell.own.count, ..execution }, drop);
    }
}
