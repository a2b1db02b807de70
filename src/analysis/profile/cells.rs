//! Sums by call path and rank for one group of ranks, while a trace is read. A path that few ranks run has only their cells.

use foldhash::HashMap;

use crate::base::budget::claim::{Claim, Held};
use crate::base::error::Result;
use crate::trace::call_path::PathId;
use crate::trace::profile::Budget;

/// A path gets a cell for every rank once one in so many has run it.
const SPARSENESS: usize = 4;
/// The bit that marks a slot as the number of a dense row.
const DENSE: u32 = 1 << 31;

pub struct Cells<T> {
    ranks: usize,
    /// By path: its row in `dense`, or else how many cells it has in `sparse`.
    slots: Held<u32>,
    dense: Held<T>,
    sparse: HashMap<(PathId, u32), T>,
    sparse_claim: Claim,
}

impl<T: Copy + Default> Cells<T> {
    pub fn new(ranks: usize, budget: &Budget) -> Self {
        Self {
            ranks,
            slots: budget.vec(),
            dense: budget.vec(),
            sparse: HashMap::default(),
            sparse_claim: budget.empty_claim(),
        }
    }

    #[inline]
    pub fn at(&mut self, path: PathId, rank: usize) -> Result<&mut T> {
        match self.slots.get(path as usize) {
            Some(&slot @ DENSE..) => {
                Ok(&mut self.dense[(slot - DENSE) as usize * self.ranks + rank])
            }
            _ => self.sparse_at(path, rank),
        }
    }

    fn sparse_at(&mut self, path: PathId, rank: usize) -> Result<&mut T> {
        self.slots.pad(path as usize + 1, 0)?;
        let slot = &mut self.slots[path as usize];
        if (*slot as usize + 1) * SPARSENESS < self.ranks {
            self.sparse_claim.make_room(&mut self.sparse)?;
            let cell = self.sparse.entry((path, rank as u32));
            return Ok(cell.or_insert_with(|| {
                *slot += 1;
                T::default()
            }));
        }
        let start = self.dense.len();
        self.dense.pad(start + self.ranks, T::default())?;
        if *slot > 0 {
            for (rank, cell) in (0..).zip(&mut self.dense[start..]) {
                *cell = self.sparse.remove(&(path, rank)).unwrap_or_default();
            }
        }
        *slot = DENSE + (start / self.ranks) as u32;
        Ok(&mut self.dense[start + rank])
    }

    pub fn finish(self, budget: &Budget) -> Result<Summed<T>> {
        let mut sparse = budget.filled(self.sparse.len(), Default::default())?;
        sparse.iter_mut().zip(self.sparse).for_each(|(place, cell)| *place = cell);
        sparse.sort_unstable_by_key(|cell| cell.0);
        Ok(Summed { ranks: self.ranks, slots: self.slots, dense: self.dense, sparse })
    }
}

/// [`Cells`] that are complete.
pub struct Summed<T> {
    ranks: usize,
    slots: Held<u32>,
    dense: Held<T>,
    /// In order.
    sparse: Held<((PathId, u32), T)>,
}

impl<T> Summed<T> {
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// Hands each cell of a path to `take`, with its rank.
    pub fn each(&self, path: PathId, mut take: impl FnMut(usize, &T)) {
        match self.slots.get(path as usize) {
            None | Some(0) => {}
            Some(&slot @ DENSE..) => {
                let cells = &self.dense[(slot - DENSE) as usize * self.ranks..][..self.ranks];
                cells.iter().enumerate().for_each(|(rank, cell)| take(rank, cell));
            }
            Some(&count) => {
                let start = self.sparse.partition_point(|((other, _), _)| *other < path);
                let cells = &self.sparse[start..][..count as usize];
                cells.iter().for_each(|((_, rank), cell)| take(*rank as usize, cell));
            }
        }
    }
}
