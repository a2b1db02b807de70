//! Rows from the cells of the sweeps' paths, of which several may have the same names.

use super::cells::Summed;
use crate::base::budget::claim::Held;
use crate::base::error::Result;
use crate::slog2::shards::Grouping;
use crate::trace::call_path::PathId;
use crate::trace::profile::Budget;
use crate::trace::profile::rows::{Draft, RowId, Store};

/// Which paths of which group of ranks make up each of a profile's.
pub struct Origins {
    /// A profile's path, a group, and one of that group's paths, in order.
    links: Held<(u32, u32, PathId)>,
    first_ranks: Vec<usize>,
}

impl Origins {
    /// `numbers` take each group's paths to the united ones, and `places` those to the profile's.
    pub fn new(
        grouping: Grouping,
        numbers: &[Vec<PathId>],
        places: &[u32],
        budget: &Budget,
    ) -> Result<Self> {
        let mut links = budget.filled(numbers.iter().map(Vec::len).sum(), (0, 0, 0))?;
        let all = (0..).zip(numbers).flat_map(|(group, numbers)| {
            (0..).zip(numbers).map(move |(path, &united)| (places[united as usize], group, path))
        });
        links.iter_mut().zip(all).for_each(|(to, link)| *to = link);
        links.sort_unstable();
        Ok(Self { links, first_ranks: grouping.ranges().map(|ranks| ranks.start).collect() })
    }

    /// Sets the row in `ids` of each `wanted` path to the sum of one `field` of its cells.
    /// `cells` are by group.
    pub fn gather<T>(
        &self,
        cells: &[Summed<T>],
        field: impl Fn(&T) -> f64,
        wanted: impl Fn(usize) -> bool,
        (store, draft, ids): (&mut Store, &mut Draft, &mut [RowId]),
    ) -> Result<()> {
        for namesakes in self.links.chunk_by(|a, b| a.0 == b.0) {
            let path = namesakes[0].0 as usize;
            if wanted(path) {
                for &(_, group, swept) in namesakes {
                    let first = self.first_ranks[group as usize];
                    cells[group as usize]
                        .each(swept, |rank, cell| *draft.at(first + rank) += field(cell));
                }
                ids[path] = store.push(draft)?;
            }
        }
        Ok(())
    }
}
