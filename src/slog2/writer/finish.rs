//! Completing the tables from what the drawables showed, and writing them and the header.

use std::collections::BTreeSet;
use std::os::unix::fs::FileExt;

use super::TreeOptions;
use crate::base::error::{Error, InFile, Result};
use crate::base::report::Report;
use crate::slog2::codec::Encode;
use crate::slog2::emit::Written;
use crate::slog2::feed::Feed;
use crate::slog2::header::{Block, Header, VERSION};
use crate::slog2::preview::ratio;
use crate::slog2::tables::{encode_category, encode_line_map, is_preview, preview_category};
use crate::slog2::tree::{Contents, SMALLEST_LEAF};
use crate::trace::annotations;
use crate::trace::category::{Category, Topology, Totals};
use crate::trace::drawable::MAX_COUNT;
use crate::trace::line_map::LineMap;
use crate::trace::metadata::Metadata;

pub fn finish(tree: Feed, metadata: Metadata, options: &TreeOptions) -> Result<Report> {
    let (mut written, contents) = tree.finish()?.finish()?;
    let Metadata { mut categories, mut line_maps, mut annotations } = metadata;
    let mut report = Report::default();
    written.heads.sort_by_key(|head| (-head.depth, head.position));
    let root = written.heads[0];
    complete_categories(&mut categories, &written, &contents, root.end - root.start, &mut report)?;
    complete_maps(&mut line_maps, &contents.lines, &mut report);
    annotations.version = annotations.version.max(annotations::VERSION);
    annotations.span = contents.span;
    annotations.composites = contents.composites;
    annotations.split_composites = contents.split_composites;

    let mut tail = Vec::new();
    let mut block = |what: &str, encode: &dyn Fn(&mut Vec<u8>)| {
        let at = tail.len();
        encode(&mut tail);
        Block::new(written.size + at as u64, tail.len() - at, what)
    };
    let json = serde_json::to_vec(&annotations).map_err(|error| Error::Limit(error.to_string()))?;
    let mut header = Header {
        version: VERSION.to_owned(),
        fan_out: options.fan_out as i16,
        leaf_size: options.leaf_size.unwrap_or(SMALLEST_LEAF) as i32,
        root_depth: root.depth,
        root: root.block,
        categories: block("the categories", &|out| out.put_list(&categories, encode_category))?,
        line_maps: block("the line maps", &|out| out.put_list(&line_maps, encode_line_map))?,
        directory: block("the directory", &|out| {
            out.put_list(&written.heads, |out, head| head.encode_entry(out))
        })?,
        annotations: block("the annotations", &|out| out.extend_from_slice(&json))?,
        ..Header::default()
    };
    let blocks = header.blocks().into_iter().chain(written.heads.iter().map(|head| head.block));
    header.largest_block = blocks.map(|block| block.size as i32).max().unwrap_or(0);
    written.file.write_all_at(&tail, written.size).in_file(&written.name)?;
    written.file.write_all_at(&header.encode(), 0).in_file(&written.name)?;
    Ok(report)
}

fn complete_categories(
    categories: &mut Vec<Category>,
    written: &Written,
    contents: &Contents,
    duration: f64,
    report: &mut Report,
) -> Result<()> {
    let sums = &written.totals;
    if let Some(reserved) = categories.iter().find(|c| is_preview(c.index)) {
        return Err(Error::Limit(format!(
            "the category index {} is reserved for previews",
            reserved.index
        )));
    }
    let shapes: BTreeSet<_> = sums.values().map(|sum| sum.topology).collect();
    // Jumpshot cannot open a file without any category.
    let shapes = if shapes.is_empty() { [Topology::State].into() } else { shapes };
    categories.extend(shapes.into_iter().map(preview_category));

    let mut known: BTreeSet<_> = categories.iter().map(|c| c.index).collect();
    let used = sums.values().map(|sum| (sum.category, sum.topology));
    let used = used.chain(contents.composites.keys().map(|&index| (index, Topology::State)));
    let described = categories.len();
    categories.extend(
        used.filter(|(index, _)| known.insert(*index)).map(|(i, t)| Category::unknown(i, t)),
    );
    let missing = (categories.len() - described) as u64;
    report.tally(
        "undescribed-categories",
        missing,
        "category",
        "in use but never described: named UnknownType-N",
    );
    let long = categories.iter().filter(|c| c.name.as_bytes().len() > MAX_COUNT).count();
    report.tally(
        "long-names",
        long as u64,
        "category name",
        "cut to SLOG2's limit of 32,767 bytes",
    );

    for category in categories {
        category.totals = sums.get(&category.index).map_or(Totals::default(), |sum| Totals {
            inclusive_ratio: ratio(sum.inclusive, duration),
            exclusive_ratio: ratio(sum.exclusive, duration),
            count: sum.count,
        });
    }
    Ok(())
}

/// Gives each line that a map lacks a path of its own, after the others.
fn complete_maps(maps: &mut Vec<LineMap>, lines: &[i32], report: &mut Report) {
    if maps.is_empty() {
        maps.push(LineMap::identity(lines.iter().copied()));
    }
    let mut added = BTreeSet::new();
    for map in maps {
        let missing: BTreeSet<i32> =
            lines.iter().copied().filter(|line| !map.paths.contains_key(line)).collect();
        let mut next =
            map.paths.values().filter_map(|path| path.first().copied()).max().unwrap_or(-1);
        for &line in &missing {
            next = next.wrapping_add(1);
            map.paths.insert(line, vec![next]);
        }
        added.extend(missing);
    }
    report.tally(
        "unmapped-lines",
        added.len() as u64,
        "line",
        "in use but missing from a line map: added at its end",
    );
}
