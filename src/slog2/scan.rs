//! The fastest way to read: nodes in any order, on every core, with nothing sorted.

use std::ops::RangeInclusive;

use super::header::Head;
use super::reader::Reader;
use crate::base::batch::Batch;
use crate::base::error::Result;
use crate::trace::order::Order;

/// Nodes go to a thread in groups of about this many bytes, to keep hand-overs rare.
const GROUP_BYTES: usize = 1 << 20;

pub fn size_of_all(heads: &[Head]) -> usize {
    heads.iter().map(|head| head.block.size as usize).sum()
}

/// How many nodes at the start of `heads` make a job. A large node is one by itself.
pub fn group_length(heads: &[Head]) -> usize {
    let mut bytes = 0;
    let fitting = heads.iter().take_while(|head| {
        bytes += head.block.size as usize;
        bytes <= GROUP_BYTES
    });
    fitting.count().max(1).min(heads.len())
}

/// `heads`, cut into jobs.
pub fn groups(mut heads: &[Head]) -> Vec<&[Head]> {
    std::iter::from_fn(|| heads.split_off(..group_length(heads)).filter(|group| !group.is_empty()))
        .collect()
}

impl Reader {
    /// Has each thread fold some of the drawables that overlap `window` into a value of its own,
    /// and returns those values. `add` gets them a [batch](Batch::drawables) at a time.
    pub(crate) fn scan<A: Send>(
        &self,
        window: &RangeInclusive<f64>,
        init: impl Fn() -> A + Sync,
        add: impl Fn(&mut A, &Batch) -> Result<()> + Sync,
    ) -> Result<Vec<A>> {
        self.scan_nodes(&self.nodes_in(window), window, init, add)
    }

    /// [`Reader::scan`] of some nodes only.
    pub(crate) fn scan_nodes<A: Send>(
        &self,
        heads: &[Head],
        window: &RangeInclusive<f64>,
        init: impl Fn() -> A + Sync,
        add: impl Fn(&mut A, &Batch) -> Result<()> + Sync,
    ) -> Result<Vec<A>> {
        let progress = &self.resources.progress;
        progress.expect(size_of_all(heads) as u64);
        let init = || (init(), Batch::default());
        let sums = self.resources.pool().fold(groups(heads), init, |(sum, part), group| {
            for head in group {
                self.nodes
                    .read_in_parts(head, Order::Start, window, part, |part| add(sum, part))?;
                progress.advance(head.block.size.into());
            }
            Ok(())
        })?;
        Ok(sums.into_iter().map(|(sum, _)| sum).collect())
    }
}
