//! The lines of a table, which are numbers or names, and their ranks.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use crate::trace::line_map::{LineMap, SOURCE, WORLD_RANK};
use crate::trace::metadata::Metadata;

pub const MOST_LINES: usize = 200_000;

/// The label of a source, if there is one, and a number.
type Rank = (Option<String>, i32);

/// A whole number, also as a spreadsheet or pandas writes one: `3.0`.
#[inline]
pub fn whole<T: std::str::FromStr>(cell: &str) -> Option<T> {
    let padded = || {
        cell.split_once(['.', ','])
            .filter(|(_, zeros)| zeros.len() < 3 && zeros.bytes().all(|b| b == b'0'))
    };
    cell.parse().ok().or_else(|| padded()?.0.parse().ok())
}

#[derive(Default)]
pub struct Lines {
    /// A number is its own id only if the first line was a number.
    by_number: Option<bool>,
    names: IndexSet<String>,
    ranks: IndexMap<i32, Option<Rank>, foldhash::fast::RandomState>,
}

impl Lines {
    pub fn len(&self) -> usize {
        self.ranks.len()
    }

    /// Names count up from 0, or down from far below where numbers are ids.
    fn id_of_name(&self, place: usize) -> i32 {
        place as i32 + if self.by_number == Some(true) { i32::MIN } else { 0 }
    }

    /// The id of the line in `cell`, whose rank is in `rank` unless that is empty. `None` for a bad rank.
    #[inline]
    pub fn id(&mut self, cell: &str, rank: &str) -> Option<i32> {
        let number = if cell.is_empty() { Some(0) } else { whole(cell) };
        let id = match number.filter(|_| self.by_number != Some(false)) {
            Some(id) => id,
            None => {
                let place = self
                    .names
                    .get_index_of(cell)
                    .unwrap_or_else(|| self.names.insert_full(cell.to_owned()).0);
                self.id_of_name(place)
            }
        };
        self.by_number.get_or_insert(number.is_some());
        let known = self.ranks.entry(id).or_default();
        if known.is_none() && !rank.is_empty() {
            *known = Some(match rank.rsplit_once(':') {
                Some((label, number)) => (Some(label.to_owned()), whole(number)?),
                None => (None, whole(rank.trim())?),
            });
        }
        Some(id)
    }

    /// Writes the maps, the names and the sources. Each line is a timeline. One that has no rank
    /// is its own, after the ranks that the table gives.
    pub fn describe(mut self, metadata: &mut Metadata) {
        for (place, name) in self.names.iter().enumerate() {
            metadata.annotations.lines.entry(self.id_of_name(place)).or_default().name =
                Some(name.clone());
        }
        self.ranks.sort_keys();
        let given = || self.ranks.values().flatten();
        let is_merged = given().any(|rank| rank.0.is_some());
        let mut free = given().map(|rank| rank.1).max();
        let mut map = LineMap::new("Process-Thread View", &[SOURCE, WORLD_RANK, "thread"]);
        let (mut sources, mut threads) = (IndexSet::new(), BTreeMap::new());
        for (&id, rank) in &self.ranks {
            free = free.map(|last| last.saturating_add(rank.is_none().into()));
            let (label, number) = rank.clone().unwrap_or((None, free.unwrap_or(id)));
            let source = label.map_or(0, |label| sources.insert_full(label).0 as i32);
            let thread =
                *threads.entry((source, number)).and_modify(|last| *last += 1).or_insert(0);
            map.paths.insert(id, vec![source, number, thread]);
        }
        if !is_merged {
            map.remove_column(SOURCE);
        }
        metadata.annotations.sources = sources.into_iter().collect();
        metadata.line_maps = vec![map, LineMap::identity(self.ranks.into_keys())];
    }
}
