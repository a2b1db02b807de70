//! Naming timelines, and adding line maps that group them.

use std::collections::{BTreeMap, BTreeSet};

use super::EditOptions;
use super::rank_table::RankTable;
use crate::base::error::Result;
use crate::base::report::{Report, a_few};
use crate::base::side_table::whole;
use crate::trace::line_map::{IDENTITY, LineMap};
use crate::trace::metadata::Metadata;
use crate::trace::names::Finder;
use crate::trace::timelines::{Timelines, choose_map};

pub fn describe(file: &str, metadata: &mut Metadata, options: &EditOptions) -> Result<Report> {
    let mut finder = Finder::new(file, &[], options.allow_missing);
    let timelines = Timelines::new(file, metadata, options.map.as_deref())?;
    let base = choose_map(file, &metadata.line_maps, options.map.as_deref())?.clone();
    if let Some(path) = &options.names {
        let table = RankTable::read(path, &timelines, &mut finder.report)?;
        let column = table.titles.iter().position(|title| title == "name").unwrap_or(0);
        for (line, cells) in table.rows {
            let lines =
                timelines.get(line).map_or(&[][..], |place| timelines.lines(place.timeline));
            for &line in lines {
                metadata.annotations.lines.entry(line).or_default().name =
                    cells.get(column).filter(|name| !name.is_empty()).cloned();
            }
        }
    }
    if options.host_map {
        let rows: BTreeMap<_, _> = base
            .paths
            .keys()
            .filter_map(|&line| Some((line, vec![metadata.host(line)?.to_owned()])))
            .collect();
        match rows.is_empty() {
            true => finder.missing(
                "--add-map host: the trace has no host names; give a CSV file of rank,host instead"
                    .to_owned(),
            )?,
            false => add_map(
                metadata,
                "Host View",
                &base,
                &RankTable { titles: vec!["host".into()], rows },
                &mut finder.report,
            ),
        }
    }
    for path in &options.csv_maps {
        let table = RankTable::read(path, &timelines, &mut finder.report)?;
        if let Some(column) = table.titles.iter().position(|title| title == "host") {
            table.rows.iter().for_each(|(&line, cells)| {
                metadata.annotations.lines.entry(line).or_default().host =
                    Some(cells[column].clone())
            });
        }
        add_map(
            metadata,
            &path.file_stem().unwrap_or_default().to_string_lossy(),
            &base,
            &table,
            &mut finder.report,
        );
    }
    Ok(finder.report)
}

/// Adds or replaces a map that has the table's columns and then those of `base`. A map holds only
/// numbers, so texts are numbered in order, and a line that the table lacks gets -1.
fn add_map(
    metadata: &mut Metadata,
    title: &str,
    base: &LineMap,
    table: &RankTable,
    report: &mut Report,
) {
    let mut map = LineMap::new(title, &[]);
    map.columns = table
        .titles
        .iter()
        .map(|title| title[..].into())
        .chain(base.columns.iter().cloned())
        .collect();
    let numbering = |(column, name): (usize, &String)| {
        let texts: BTreeSet<_> = table
            .rows
            .values()
            .map(|cells| &cells[column][..])
            .filter(|text| !text.is_empty())
            .collect();
        texts
            .iter()
            .map(|&text| Some((text, whole(text)?)))
            .collect::<Option<BTreeMap<&str, i32>>>()
            .unwrap_or_else(|| {
                let mut texts: Vec<_> = texts.into_iter().collect();
                // So that node9 comes before node10.
                texts.sort_by_key(|text| {
                    (text.trim_end_matches(|c: char| c.is_ascii_digit()), text.len())
                });
                let legend = a_few(
                    texts.iter().enumerate().map(|(number, text)| format!("{number} = {text}")),
                );
                report
                    .say("numbered-groups", format!("line map `{title}`, column {name}: {legend}"));
                texts.into_iter().zip(0..).collect()
            })
    };
    let numbers: Vec<_> = table.titles.iter().enumerate().map(numbering).collect();
    for (line, path) in &base.paths {
        let number = |(column, numbers): (usize, &BTreeMap<&str, i32>)| {
            table
                .rows
                .get(line)
                .and_then(|cells| numbers.get(&cells[column][..]).copied())
                .unwrap_or(-1)
        };
        map.paths.insert(
            *line,
            numbers.iter().enumerate().map(number).chain(path.iter().copied()).collect(),
        );
    }
    let unlisted = base.paths.keys().filter(|line| !table.rows.contains_key(line)).count();
    report.tally(
        "ungrouped-lines",
        unlisted as u64,
        "line",
        &format!("without a group in the line map `{title}`, put under -1"),
    );
    let maps = &mut metadata.line_maps;
    match maps.iter().position(|old| old.title == title) {
        Some(at) => maps[at] = map,
        None => maps.insert(
            maps.iter()
                .rposition(|old| old.title == IDENTITY)
                .filter(|&at| at > 0)
                .unwrap_or(maps.len()),
            map,
        ),
    }
}
