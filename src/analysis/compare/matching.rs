//! Which path and rank of the old run each of the new one's is compared with.

use foldhash::HashMap;

use crate::trace::names::bare;
use crate::trace::profile::{ALL, PathTree, Profile, Row, value};

/// For each new path, the old one.
///
/// Paths of the same names match. Of the rest, those match whose last name is left once in each
/// run, and so do their children: that follows code whose caller was renamed or wrapped.
pub fn match_paths(old: &PathTree, new: &PathTree) -> Vec<Option<usize>> {
    let children: HashMap<_, _> =
        (1..old.len()).map(|at| ((old.parent(at), bare(old.name(at))), at)).collect();
    let (mut matches, mut is_taken) = (vec![None; new.len()], vec![false; old.len()]);
    matches[ALL] = Some(ALL);
    let mut moved = HashMap::<&str, (Vec<usize>, usize)>::default();
    for _pass in 0..2 {
        for path in 1..new.len() {
            let name = bare(new.name(path));
            let in_place =
                matches[new.parent(path)].and_then(|parent| children.get(&(parent, name)).copied());
            let elsewhere = moved
                .get(name)
                .filter(|left| (left.0.len(), left.1) == (1, 1))
                .map(|left| left.0[0]);
            if let (None, Some(found)) =
                (matches[path], in_place.or(elsewhere).filter(|&at| !is_taken[at]))
            {
                (matches[path], is_taken[found]) = (Some(found), true);
            }
        }
        moved.clear();
        for path in (1..old.len()).filter(|&path| !is_taken[path]) {
            moved.entry(bare(old.name(path))).or_default().0.push(path);
        }
        for path in (1..new.len()).filter(|&path| matches[path].is_none()) {
            moved.entry(bare(new.name(path))).or_default().1 += 1;
        }
    }
    matches
}

/// For each new rank, the old one of its name.
pub struct RankMatch(Vec<Option<usize>>);

impl RankMatch {
    pub fn new(old: &Profile, new: &Profile) -> Self {
        let places: HashMap<_, _> =
            old.ranks.iter().enumerate().map(|(at, rank)| (&rank.name, at)).collect();
        Self(new.ranks.iter().map(|rank| places.get(&rank.name).copied()).collect())
    }

    /// How many new ranks the old run did not have.
    pub fn unmatched(&self) -> usize {
        self.0.iter().filter(|old| old.is_none()).count()
    }

    /// An old row by the new ranks. One that the old run did not have gets the median.
    pub fn align(&self, row: &Row) -> Vec<f64> {
        let median = row.as_ref().filter(|_| self.unmatched() > 0).map_or(0.0, |row| {
            let mut sorted = row.to_vec();
            sorted.sort_by(f64::total_cmp);
            sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
        });
        self.0.iter().map(|old| old.map_or(median, |rank| value(row, rank))).collect()
    }
}
