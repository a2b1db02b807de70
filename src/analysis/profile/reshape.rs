//! One profile from another: time by kind, flat, by host, or with fewer ranks.

use std::sync::Arc;

use indexmap::IndexSet;

use crate::analysis::mpi::MpiKind;
use crate::base::budget::claim::Held;
use crate::base::error::{Error, Result};
use crate::trace::profile::rows::{Draft, RowId, Store, ZEROS};
use crate::trace::profile::{ALL, Filling, Fold, Member, Metric, PathTree, Profile, TIME, Values};

/// Whether a path that is in this kind of call counts for a metric.
type Counts = fn(Option<MpiKind>) -> bool;

/// The metrics below `time`, each with its parent's place here.
const PARTS_OF_TIME: [(&str, Option<usize>, Counts); 6] = [
    ("computation", None, |kind| kind.is_none()),
    ("mpi", None, |kind| kind.is_some()),
    ("point-to-point", Some(1), |kind| kind == Some(MpiKind::PointToPoint)),
    ("collective", Some(1), |kind| kind == Some(MpiKind::Collective)),
    ("synchronisation", Some(1), |kind| kind == Some(MpiKind::Synchronisation)),
    ("io", Some(1), |kind| kind == Some(MpiKind::Io)),
];

/// Gives `time` its child metrics, unless it has some. What an MPI call calls is part of it.
///
/// They share its rows, so nothing else may do that yet.
pub fn split_time(profile: &mut Profile) -> Result<()> {
    let Some(time) = profile.metric(TIME) else { return Ok(()) };
    if profile.metrics.iter().any(|metric| metric.parent == Some(time)) {
        return Ok(());
    }
    let paths = profile.paths.clone();
    let budget = profile.budget.clone();
    let named: Vec<_> = paths.names().map(MpiKind::of).collect();
    let mut kinds = budget.filled(paths.len(), None)?;
    for path in 1..paths.len() {
        kinds[path] = kinds[paths.parent(path)].or(named[paths.name_number(path)]);
    }
    let whole = Arc::get_mut(&mut profile.metrics[time].values).expect("it is not shared yet");
    let mut draft = Draft::new(profile.ranks.len());
    let mut parts = Vec::new();
    for (_, _, counts) in PARTS_OF_TIME {
        let mut kept = budget.filled(paths.len(), false)?;
        kept.iter_mut().zip(kinds.iter()).for_each(|(kept, &kind)| *kept = counts(kind));
        let count = if kept.contains(&true) { paths.len() } else { 0 };
        let mut part = [budget.filled(count, ZEROS)?, budget.filled(count, ZEROS)?];
        fill_part(&mut part, whole, &paths, &mut kept, &mut draft)?;
        parts.push(part);
    }
    let store = whole.store.clone();
    let unit = profile.metrics[time].unit.clone();
    let first = profile.metrics.len();
    for ((name, parent, _), part) in PARTS_OF_TIME.into_iter().zip(parts) {
        let metric = Metric::new(name, &unit, Values::new(store.clone(), part, &budget)?.into());
        profile
            .add_metric(Metric { parent: Some(parent.map_or(time, |at| first + at)), ..metric })?;
    }
    Ok(())
}

/// Sets the totals and self values to what the `kept` paths have of a metric.
fn fill_part(
    [total, own]: &mut [Held<RowId>; 2],
    whole: &mut Values,
    paths: &PathTree,
    kept: &mut [bool],
    draft: &mut Draft,
) -> Result<()> {
    for path in (0..total.len()).rev() {
        own[path] = if kept[path] { whole.id(true, path) } else { ZEROS };
        // From here on, `kept` says whether all paths below are kept too.
        kept[path] = kept[path] && paths.children_backwards(path).all(|child| kept[child]);
        total[path] = if kept[path] {
            whole.id(false, path)
        } else {
            let below = paths.children_backwards(path).map(|child| total[child]);
            let store = Arc::get_mut(&mut whole.store).expect("it is not shared yet");
            store.fold(Fold::Sum, [own[path]].into_iter().chain(below), draft)?
        };
    }
    Ok(())
}

/// One path for each name. A recursive call adds to its name's total only once.
pub fn flat(mut profile: Profile) -> Result<Profile> {
    let old = &profile.paths;
    let mut paths = PathTree::new(&profile.budget)?;
    let mut by_name = vec![None; old.names().len()];
    let mut times_open = vec![0u32; old.names().len() + 1];
    let mut open = Vec::<u32>::new();
    // The new path, the place in the walk, the old path, and whether it is its name's outermost.
    let mut moves = profile.budget.vec();
    for (step, &path) in (0u32..).zip(old.walk(|_| ())?.iter()) {
        let to = match (path as usize, &mut by_name[old.name_number(path as usize)]) {
            (ALL, _) => ALL as u32,
            (_, Some(to)) => *to,
            (path, none) => {
                let name = paths.intern(old.name(path))?;
                *none.insert(paths.child(ALL, name)? as u32)
            }
        };
        open.drain(old.depth(path as usize)..).for_each(|closed| times_open[closed as usize] -= 1);
        moves.push((to, step, path, times_open[to as usize] == 0))?;
        times_open[to as usize] += 1;
        open.push(to);
    }
    moves.sort_unstable();
    for metric in &mut profile.metrics {
        let mut new = Filling::new(paths.len(), profile.ranks.len(), &profile.budget)?;
        for namesakes in moves.chunk_by(|a, b| a.0 == b.0) {
            let to = namesakes[0].0 as usize;
            let mut is_alike = true;
            for &(_, _, path, is_outermost) in namesakes {
                let ids = [false, true].map(|own| metric.values.id(own, path as usize));
                is_alike &= is_outermost && ids[0] == ids[1];
                new.draft.add(metric.fold, metric.own(path as usize));
            }
            new.own[to] = new.push()?;
            for &(_, _, path, _) in namesakes.iter().filter(|step| step.3 && !is_alike) {
                new.draft.add(metric.fold, metric.total(path as usize));
            }
            new.total[to] = if is_alike { new.own[to] } else { new.push()? };
        }
        metric.values = new.finish()?;
    }
    profile.paths = paths.into();
    Ok(profile)
}

/// A profile's hosts, and the place of each rank's among them.
pub fn hosts(profile: &Profile) -> Result<(Vec<Member>, Vec<Option<usize>>)> {
    let mut hosts = IndexSet::new();
    let mut places = Vec::new();
    for rank in &profile.ranks {
        let host = rank.host.clone().ok_or_else(|| {
            Error::input(
                &profile.name,
                format!(
                    "--group-by host: it names no host for rank {}, so leave the flag out",
                    rank.name
                ),
            )
        })?;
        places.push(Some(hosts.insert_full(host).0));
    }
    let hosts = hosts.into_iter().map(|name| Member { name, host: None }).collect();
    Ok((hosts, places))
}

/// The profile with each rank folded into the one of `ranks` that `places` gives, or left out.
pub fn regroup(
    mut profile: Profile,
    places: &[Option<usize>],
    ranks: Vec<Member>,
) -> Result<Profile> {
    let budget = &profile.budget;
    let mut draft = Draft::new(ranks.len());
    let are_kin =
        |a: &Metric, b: &Metric| Arc::ptr_eq(&a.values.store, &b.values.store) && a.fold == b.fold;
    for kin in profile.metrics.chunk_by_mut(are_kin) {
        let old = kin[0].values.store.clone();
        let mut store = Store::new(ranks.len(), budget);
        let mut new_ids = budget.filled(old.id_bound(), None)?;
        let mut lists = Vec::new();
        for metric in &*kin {
            let mut moved = |own| -> Result<_> {
                let mut ids = budget.vec();
                ids.extend_from_slice(metric.values.ids(own))?;
                for id in ids.iter_mut() {
                    if new_ids[*id as usize].is_none() {
                        for (rank, value) in old.get(*id).entries() {
                            places[rank].inspect(|&at| draft.add_value(metric.fold, at, value));
                        }
                        new_ids[*id as usize] = Some(store.push(&mut draft)?);
                    }
                    *id = new_ids[*id as usize].unwrap_or(ZEROS);
                }
                Ok(ids)
            };
            lists.push([moved(false)?, moved(true)?]);
        }
        store.shrink();
        let store = Arc::new(store);
        for (metric, ids) in kin.iter_mut().zip(lists) {
            metric.values = Values::new(store.clone(), ids, budget)?.into();
        }
    }
    profile.ranks = ranks;
    Ok(profile)
}
