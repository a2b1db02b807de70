//! One tree from the call paths of several sweeps, with numbers that do not depend on who had which.
//!
//! Each function also returns, for each sweep, the new numbers of its paths.

use super::{CallPaths, PathId, ROOT};
use crate::base::batch::Key;

/// Numbers paths by depth, parent and category. A tree is the parent and the category of each path but the root.
pub fn by_depth(trees: &[&[(PathId, i32)]]) -> (CallPaths, Vec<Vec<PathId>>) {
    let mut by_depth = Vec::new();
    for (tree, &steps) in (0u32..).zip(trees) {
        let mut depths = vec![0u32];
        for (path, &(parent, _)) in (1u32..).zip(steps) {
            depths.push(depths[parent as usize] + 1);
            by_depth.push((depths[path as usize], tree, path));
        }
    }
    by_depth.sort_unstable();
    let mut numbers: Vec<_> = trees.iter().map(|steps| vec![ROOT; steps.len() + 1]).collect();
    let mut paths = CallPaths::default();
    for level in by_depth.chunk_by(|a, b| a.0 == b.0) {
        let step = |&(_, tree, path): &(u32, u32, u32)| {
            let (parent, category) = trees[tree as usize][path as usize - 1];
            (numbers[tree as usize][parent as usize], category, tree, path)
        };
        let mut steps: Vec<_> = level.iter().map(step).collect();
        steps.sort_unstable();
        for (parent, category, tree, path) in steps {
            numbers[tree as usize][path as usize] = paths.child(parent, category);
        }
    }
    (paths, numbers)
}

/// Numbers paths as one sweep over all timelines would. Each tree comes with the key in start order
/// of the first visit of each path but the root.
pub fn by_first_visit(mut trees: Vec<(CallPaths, Vec<Key>)>) -> (CallPaths, Vec<Vec<PathId>>) {
    if let [(only, _)] = &mut trees[..] {
        let numbers = (0..only.nodes.len() as PathId).collect();
        return (std::mem::take(only), vec![numbers]);
    }
    trees.iter_mut().for_each(|(tree, _)| tree.ids = Default::default());
    let firsts = |(number, (_, keys)): (u32, &(_, Vec<Key>))| {
        (0..keys.len() as u32).map(move |at| (number, at))
    };
    let mut visits: Vec<_> = (0..).zip(&trees).flat_map(firsts).collect();
    visits.sort_unstable_by_key(|&(tree, at)| (trees[tree as usize].1[at as usize], tree, at));
    let mut numbers = vec![vec![ROOT]; trees.len()];
    let mut paths = CallPaths::default();
    for (tree, at) in visits {
        let node = trees[tree as usize].0.nodes[at as usize + 1];
        let own = &mut numbers[tree as usize];
        own.push(paths.child(own[node.parent as usize], node.category));
    }
    (paths, numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Categories 9 and 9;2 in one, and 4, 9 and 9;1 in the other.
    const TREES: [&[(PathId, i32)]; 2] = [&[(0, 9), (1, 2)], &[(0, 4), (0, 9), (2, 1)]];

    #[test]
    fn paths_go_by_depth_and_category() {
        assert_eq!(by_depth(&TREES).1, [vec![0, 2, 4], vec![0, 1, 2, 3]]);
    }

    #[test]
    fn paths_go_by_their_first_visits() {
        let sweep = |(steps, times): (&[(PathId, i32)], &[u64])| {
            let mut paths = CallPaths::default();
            steps.iter().for_each(|&(parent, category)| _ = paths.child(parent, category));
            (paths, times.iter().map(|&time| [time, 0, 0]).collect())
        };
        let (paths, numbers) = by_first_visit(
            [(TREES[0], &[10, 30][..]), (TREES[1], &[20, 40, 50])].map(sweep).into(),
        );
        assert_eq!(numbers, [vec![0, 1, 3], vec![0, 2, 1, 4]]);
        assert_eq!(paths.categories(4), [9, 1]);
    }
}
