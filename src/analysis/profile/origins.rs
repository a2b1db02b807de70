//! Rows from the cells of the sweep's paths, of which several may have the same names.

use super::cells::Summed;
use crate::base::budget::claim::Held;
use crate::base::error::Result;
use crate::trace::call_path::PathId;
use crate::trace::profile::Budget;
use crate::trace::profile::rows::{Draft, RowId, Store};

/// Which of the sweep's paths make up each of a profile's.
pub struct Origins {
    /// A profile's path and one of the sweep's, in order.
    pairs: Held<(u32, PathId)>,
}

impl Origins {
    pub fn new(places: &[u32], budget: &Budget) -> Result<Self> {
        let mut pairs = budget.filled(places.len(), (0, 0))?;
        pairs.iter_mut().zip(places.iter().copied().zip(0..)).for_each(|(to, pair)| *to = pair);
        pairs.sort_unstable();
        Ok(Self { pairs })
    }

    /// Sets the row in `ids` of each `wanted` path to the sum of one `field` of its cells.
    pub fn gather<T>(
        &self,
        cells: &Summed<T>,
        field: impl Fn(&T) -> f64,
        wanted: impl Fn(usize) -> bool,
        (store, draft, ids): (&mut Store, &mut Draft, &mut [RowId]),
    ) -> Result<()> {
        for namesakes in self.pairs.chunk_by(|a, b| a.0 == b.0) {
            let path = namesakes[0].0 as usize;
            if wanted(path) {
                for &(_, swept) in namesakes {
                    cells.each(swept, |rank, cell| *draft.at(rank) += field(cell));
                }
                ids[path] = store.push(draft)?;
            }
        }
        Ok(())
    }
}
