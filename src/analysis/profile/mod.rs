//! Profiles: made from traces or read from files, and shown as tables (docs/profile.md).

mod counters;
mod of_trace;
pub mod reshape;
pub mod tables;
pub mod variation;

use crate::formats::{self, Opened};
use crate::trace::error::{Error, Result};
use crate::trace::names::{Pattern, nearest};
use crate::trace::profile::{ALL, Profile, TIME};
use crate::trace::report::{Report, a_few};
use crate::trace::resources::Resources;
use crate::trace::select::lists::NumberList;
use crate::trace::select::{Selection, parse_flag};
use crate::trace::source::Source;
pub use of_trace::of_trace;

/// The profile of the selected part of a trace or a profile.
pub fn of_opened(
    opened: &Opened,
    selection: &Selection,
    resources: &Resources,
) -> Result<(Profile, Report)> {
    match opened {
        Opened::Trace(reader) => of_trace(reader, selection),
        Opened::Profile(source) => of_file(source, selection, resources),
    }
}

/// The profile in a Cube or JSON file. Of the selection, only `--ranks` has a meaning there.
pub fn of_file(
    source: &Source,
    selection: &Selection,
    resources: &Resources,
) -> Result<(Profile, Report)> {
    if !(Selection { ranks: None, ..selection.clone() }).is_everything() {
        let what = "it is a profile and has no drawables to select: only --ranks applies to it";
        return Err(Error::input(source.name(), what));
    }
    let (mut profile, mut report) = formats::profile::read(source, resources)?;
    if let Some(list) = &selection.ranks {
        let list: NumberList = parse_flag("--ranks", list)?;
        let (mut kept, mut places) = (Vec::new(), Vec::new());
        for rank in &profile.ranks {
            let is_kept = rank.number().is_some_and(|(source, number)| {
                list.has_labelled(source.trim_end_matches(':'), number)
            });
            places.push(is_kept.then_some(kept.len()));
            kept.extend(is_kept.then(|| rank.clone()));
        }
        if kept.is_empty() {
            report.say("no-lines", "the profile has none of the ranks asked for");
        }
        profile = reshape::regroup(profile, &places, kept);
    }
    reshape::split_time(&mut profile);
    Ok((profile, report))
}

/// The metric that a user names. The default is `time`, or else the first.
pub fn find_metric(profile: &Profile, wanted: Option<&str>) -> Result<usize> {
    let Some(wanted) = wanted else { return Ok(profile.metric(TIME).unwrap_or(0)) };
    let last = match wanted.to_lowercase().trim_start_matches("time/").trim_start_matches("mpi/") {
        "p2p" => "point-to-point".to_owned(),
        "sync" | "synchronization" => "synchronisation".to_owned(),
        "i/o" => "io".to_owned(),
        other => other.to_owned(),
    };
    let names = || profile.metrics.iter().map(|metric| metric.name.clone());
    let like = |text: &str| {
        let pattern = Pattern::new(text);
        names().position(|name| pattern.matches(&name))
    };
    profile.metric(wanted).or_else(|| like(wanted)).or_else(|| like(&last)).ok_or_else(|| {
        let hint = nearest(wanted, names());
        Error::input(&profile.name, format!("--metric: no metric matches `{wanted}`; {hint}"))
    })
}

/// A path without the ` [libmpi.so]` that HPCToolkit puts after a name.
fn without_modules(path: &str) -> String {
    let names = path.split('/').map(|name| {
        name.strip_suffix(']').and_then(|name| name.rsplit_once(" [")).map_or(name, |parts| parts.0)
    });
    names.collect::<Vec<_>>().join("/")
}

/// The one path that a user names, in whole or by its end.
pub fn find_path(profile: &Profile, wanted: &str) -> Result<usize> {
    let names: Vec<_> =
        (0..profile.paths.len()).map(|path| profile.paths.full_name(path)).collect();
    let trimmed = wanted.trim_matches('/');
    if let Some(path) = names.iter().position(|name| name == wanted || name == trimmed) {
        return Ok(path);
    }
    let those = |names: &[String], fits: &dyn Fn(&str) -> bool| {
        (1..names.len()).filter(|&path| fits(&names[path])).collect::<Vec<_>>()
    };
    let end = format!("/{trimmed}");
    let patterns = [Pattern::new(trimmed), Pattern::new(&format!("*{end}"))];
    let plain: Vec<_> = names.iter().map(|name| without_modules(name)).collect();
    let mut tries = vec![those(&names, &|name| tables::short_path(name) == trimmed)];
    for names in [&names, &plain] {
        tries.push(those(names, &|name| patterns[0].matches(name)));
        tries.push(those(names, &|name| name.ends_with(&end)));
        tries.push(those(names, &|name| patterns[1].matches(name)));
    }
    let what = match tries.iter().find(|found| !found.is_empty()).map(Vec::as_slice) {
        _ if trimmed.is_empty() => return Ok(ALL),
        Some(&[path]) => return Ok(path),
        Some(several) => format!(
            "`{wanted}` matches {}: name one, or sum them with --flat",
            a_few(several.iter().map(|&path| &names[path]))
        ),
        None => format!(
            "no call path matches `{wanted}`; {}",
            nearest(wanted, names.into_iter().skip(1))
        ),
    };
    Err(Error::input(&profile.name, format!("--path: {what}")))
}
