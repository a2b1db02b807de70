//! Finding the parent of a state of no length by its sequence.
//!
//! In start order such a state comes after all that start at its instant, so the sweep has already
//! closed those that end there. Either kind may be its parent, and so may another of no length.

use super::{PathId, ROOT};
use crate::trace::sequence::Sequence;

#[derive(Debug, Clone, Copy)]
struct Holder {
    path: PathId,
    end: f64,
    sequence: Sequence,
}

/// The states of one row that have a sequence and may yet be a parent. Each list is outermost first.
#[derive(Debug, Clone, Default)]
pub struct Holders {
    /// Those that go on after the present instant.
    open: Vec<Holder>,
    /// Those that end at it.
    ending: Vec<Holder>,
}

impl Holders {
    fn advance(&mut self, time: f64) {
        if self.ending.first().is_some_and(|holder| holder.end < time) {
            self.ending.clear();
        }
        let over = self.open.iter().rev().take_while(|holder| holder.end <= time).count();
        let over = self.open.drain(self.open.len() - over..);
        self.ending.extend(over.filter(|holder| holder.end == time));
    }

    /// Takes the next state in start order.
    pub fn add(&mut self, path: PathId, [start, end]: [f64; 2], sequence: Sequence) {
        self.advance(start);
        let list = if start < end { &mut self.open } else { &mut self.ending };
        list.push(Holder { path, end, sequence });
    }

    /// The path of the innermost that holds the next state, which has no length.
    pub fn innermost(&mut self, time: f64, inner: Sequence) -> PathId {
        self.advance(time);
        while self.ending.pop_if(|holder| !holder.sequence.holds(inner)).is_some() {}
        let holding = self.open.partition_point(|holder| holder.sequence.holds(inner));
        self.ending.last().or(self.open[..holding].last()).map_or(ROOT, |holder| holder.path)
    }
}
