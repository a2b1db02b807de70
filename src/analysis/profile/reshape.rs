//! One profile from another: time by kind, flat, by host, or with fewer ranks.

use indexmap::IndexSet;

use crate::analysis::mpi::MpiKind;
use crate::trace::error::{Error, Result};
use crate::trace::profile::{ALL, Member, Metric, PathTree, Profile, Row, TIME, row};

/// Gives `time` its child metrics, unless it has some. What an MPI call calls is part of it.
pub fn split_time(profile: &mut Profile) {
    let Some(time) = profile.metric(TIME) else { return };
    if profile.metrics.iter().any(|metric| metric.parent == Some(time)) {
        return;
    }
    let mut kinds: Vec<Option<MpiKind>> = vec![None];
    for path in 1..profile.paths.len() {
        kinds.push(
            kinds[profile.paths.parent(path)].or_else(|| MpiKind::of(profile.paths.name(path))),
        );
    }
    let mut add = |name: &str, parent, has: &dyn Fn(Option<MpiKind>) -> bool| {
        let kept: Vec<_> = kinds.iter().map(|&kind| has(kind)).collect();
        let part = part_of(&profile.metrics[time], &profile.paths, kept);
        profile.add_metric(Metric { name: name.to_owned(), parent: Some(parent), ..part })
    };
    add("computation", time, &|kind| kind.is_none());
    let mpi = add("mpi", time, &|kind| kind.is_some());
    for (name, wanted) in [
        ("point-to-point", MpiKind::PointToPoint),
        ("collective", MpiKind::Collective),
        ("synchronisation", MpiKind::Synchronisation),
        ("io", MpiKind::Io),
    ] {
        add(name, mpi, &|kind| kind == Some(wanted));
    }
}

/// What the `kept` paths have of a metric.
fn part_of(whole: &Metric, paths: &PathTree, mut kept: Vec<bool>) -> Metric {
    let own = whole.own.iter().zip(&kept).map(|(row, &kept)| row.clone().filter(|_| kept));
    let mut part = Metric { own: own.collect(), ..Metric::new("", &whole.unit) };
    part.total = part.own.clone();
    for path in (0..paths.len()).rev() {
        // By now, `kept` says whether all paths below are kept too.
        if kept[path] {
            part.total[path].clone_from(&whole.total[path]);
        }
        if path != ALL {
            let (parent, row) = (paths.parent(path), part.total[path].clone());
            kept[parent] &= kept[path];
            part.fold.add(&mut part.total[parent], &row);
        }
    }
    part
}

/// One path for each name. A recursive call adds to its name's total only once.
pub fn flat(profile: Profile) -> Profile {
    let mut paths = PathTree::default();
    let (mut moves, mut open, mut times_open) =
        (Vec::new(), Vec::new(), vec![0; profile.paths.len()]);
    for (path, depth) in profile.paths.walk(|_| ()) {
        let to = if path == ALL { ALL } else { paths.child(ALL, profile.paths.name(path)) };
        open.drain(depth..).for_each(|closed: usize| times_open[closed] -= 1);
        moves.push((path, to, times_open[to] == 0));
        times_open[to] += 1;
        open.push(to);
    }
    let flatten = |metric: Metric| {
        let (mut total, mut own) = (vec![None; paths.len()], vec![None; paths.len()]);
        for &(path, to, is_outermost) in &moves {
            metric.fold.add(&mut own[to], &metric.own[path]);
            if is_outermost {
                metric.fold.add(&mut total[to], &metric.total[path]);
            }
        }
        Metric { total, own, ..metric }
    };
    let metrics = profile.metrics.into_iter().map(flatten).collect();
    Profile { paths, metrics, ..profile }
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
pub fn regroup(mut profile: Profile, places: &[Option<usize>], ranks: Vec<Member>) -> Profile {
    for metric in &mut profile.metrics {
        let fold = metric.fold;
        let moved = |old: &Row| {
            let mut values = vec![0.0; ranks.len()];
            for (&value, place) in old.as_ref()?.iter().zip(places) {
                place.inspect(|&at| values[at] = fold.apply(values[at], value));
            }
            row(values)
        };
        metric.total.iter_mut().chain(&mut metric.own).for_each(|row| *row = moved(row));
    }
    Profile { ranks, ..profile }
}
