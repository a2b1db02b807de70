//! One metric's `.index` and `.data` members: a row of values by location for each call node listed.

use std::sync::Arc;

use super::anchor::{Anchor, Stored};
use super::archive::Member;
use crate::formats::numbers::{Scalar, inflate};
use crate::trace::error::{Error, Result};
use crate::trace::profile::{ALL, Fold, Numbers, PathTree, Row, row};
use crate::trace::source::Source;
use crate::trace::system::reserve_in_large_pages;

const INDEX: &[u8] = b"CUBEX.INDEX";
const PLAIN: &[u8] = b"CUBEX.DATA";
const PACKED: &[u8] = b"ZCUBEX.DATA";
/// The marker, a 1 that tells the byte order, a version, and whether the index is sparse.
const INDEX_HEAD: usize = INDEX.len() + 4 + 2 + 1;
/// Small rows are read many at a time.
const READ_BYTES: usize = 256 << 10;

/// What a metric stores.
pub struct Values {
    /// By path, with each rank's locations folded.
    pub rows: Vec<Row>,
    /// The greatest value of one location in an outermost call node.
    pub longest: f64,
    /// How many values were no numbers, or counters that had run backwards, and are now 0.
    pub invalid: u64,
}

/// Whether the byte order is big-endian, and the path of each row.
fn read_index(source: &Source, index: Member, order: &[usize]) -> Result<(bool, Vec<usize>)> {
    let damaged =
        |what: &str| Error::damaged(source.name(), index.at, format!("a metric's index {what}"));
    let bytes = source.bytes(index.at, index.len as usize)?;
    let is_big_endian = match bytes.strip_prefix(INDEX).filter(|_| bytes.len() >= INDEX_HEAD) {
        Some([1, 0, 0, 0, ..]) => false,
        Some([0, 0, 0, 1, ..]) => true,
        _ => return Err(damaged("has no valid header")),
    };
    if bytes.len() == INDEX_HEAD {
        return Ok((is_big_endian, order.to_vec()));
    }
    let mut numbers = Vec::new();
    Scalar::U32.decode(&bytes[INDEX_HEAD..], is_big_endian, &mut numbers);
    let listed = numbers.split_first().filter(|(count, rest)| **count == rest.len() as f64);
    let paths = listed
        .ok_or_else(|| damaged("has the wrong length"))?
        .1
        .iter()
        .map(|&at| order.get(at as usize).copied());
    Ok((
        is_big_endian,
        paths
            .collect::<Option<_>>()
            .ok_or_else(|| damaged("lists a call node that is not defined"))?,
    ))
}

pub fn read(
    source: &Source,
    [index, data]: [Member; 2],
    stored: &Stored,
    scalar: Scalar,
    anchor: &Anchor,
) -> Result<Values> {
    let (is_big_endian, paths) =
        read_index(source, index, if stored.is_inclusive { &anchor.wide } else { &anchor.deep })?;
    let (fold, row_bytes) = (stored.metric.fold, anchor.locations.len() * scalar.size());
    let is_one_to_one = anchor.locations.iter().copied().eq(0..anchor.ranks.len());
    let mut values = Values { rows: vec![None; anchor.paths.len()], longest: 0.0, invalid: 0 };
    // The rows that are not all zero, and the path of each.
    let (mut block, mut kept, mut folded) = (Vec::new(), Vec::new(), Vec::new());
    let ranks = anchor.ranks.len();
    reserve_in_large_pages(
        &mut block,
        (paths.len() * ranks).min(data.len as usize / scalar.size()),
    );
    let limit = if scalar == Scalar::U64 { u64::MAX as f64 } else { f64::INFINITY };
    let mut take = |path: usize, bytes: &[u8]| {
        let at = block.len();
        scalar.decode(bytes, is_big_endian, &mut block);
        let numbers = &mut block[at..];
        if numbers.iter().filter(|number| number.abs() < limit).count() < numbers.len() {
            for number in
                numbers.iter_mut().filter(|number| number.is_nan() || number.abs() >= limit)
            {
                (*number, values.invalid) = (0.0, values.invalid + 1);
            }
        }
        if anchor.paths.parent(path) == ALL {
            values.longest = numbers.iter().copied().fold(values.longest, f64::max);
        }
        if !is_one_to_one {
            folded.clear();
            folded.resize(ranks, 0.0);
            numbers
                .iter()
                .zip(&anchor.locations)
                .for_each(|(&n, &rank)| folded[rank] = fold.apply(folded[rank], n));
            block.truncate(at);
            block.extend_from_slice(&folded);
        }
        match block[at..].iter().any(|&number| number != 0.0) {
            true => kept.push(path),
            false => block.truncate(at),
        }
    };
    let name = &stored.metric.name;
    let damaged = |at: u64, what: &str| {
        Error::damaged(source.name(), data.at + at, format!("the data of `{name}` {what}"))
    };
    let start = source.bytes(data.at, PACKED.len().min(data.len as usize))?;
    if start.starts_with(PLAIN) {
        if Some(data.len as usize - PLAIN.len()) != paths.len().checked_mul(row_bytes) {
            return Err(damaged(0, "does not have a value for each call node and location"));
        }
        let (mut at, mut bytes) = (data.at + PLAIN.len() as u64, Vec::new());
        for some in paths.chunks((READ_BYTES / row_bytes).max(1)) {
            bytes.resize(some.len() * row_bytes, 0);
            source.read_at(at, &mut bytes)?;
            some.iter().zip(bytes.chunks(row_bytes)).for_each(|(&path, bytes)| take(path, bytes));
            at += bytes.len() as u64;
        }
    } else if start == PACKED {
        let bytes = source.bytes(data.at, data.len as usize)?;
        let (sizes, mut at) = packed_sizes(&bytes, is_big_endian)
            .filter(|(sizes, _)| sizes.len() >= paths.len())
            .ok_or_else(|| damaged(0, "has no valid table of compressed rows"))?;
        // The table has a line for each row, or else one for each call node, empty if it has no row.
        let is_by_row = sizes.len() == paths.len();
        let mut plain = Vec::new();
        for (&path, size) in paths
            .iter()
            .zip(sizes.into_iter().filter(|&size| is_by_row || size > 0))
            .filter(|row| row.1 > 0)
        {
            plain.clear();
            if !bytes[at..].get(..size).is_some_and(|packed| inflate(packed, row_bytes, &mut plain))
            {
                return Err(damaged(at as u64, "has a row that does not decompress"));
            }
            take(path, &plain);
            at += size;
        }
    } else {
        return Err(damaged(0, "has no valid header"));
    }
    let block = Arc::new(block);
    for (n, path) in kept.into_iter().enumerate() {
        fold.add(&mut values.rows[path], &Some(Numbers::new(&block, n * ranks..(n + 1) * ranks)));
    }
    Ok(values)
}

/// The size of each compressed row, and where the first begins.
fn packed_sizes(bytes: &[u8], is_big_endian: bool) -> Option<(Vec<usize>, usize)> {
    let (table, mut numbers) = (PACKED.len() + 8, Vec::new());
    Scalar::U64.decode(bytes.get(PACKED.len()..table)?, is_big_endian, &mut numbers);
    let end = (numbers.pop()? as usize).checked_mul(24)?.checked_add(table)?;
    Scalar::U64.decode(bytes.get(table..end)?, is_big_endian, &mut numbers);
    Some((numbers.chunks(3).map(|line| line[2] as usize).collect(), end))
}

/// The self values that inclusive `totals` imply.
pub fn exclusive(totals: &[Row], paths: &PathTree, fold: Fold) -> Vec<Row> {
    let mut sum = Vec::new();
    let own = |path: usize| {
        let children = paths.children(path);
        if children.is_empty() || fold != Fold::Sum {
            return totals[path].clone().filter(|_| path != ALL);
        }
        let mut rows = children.iter().filter_map(|&child| totals[child].as_deref());
        let below = rows.next().map(|first| {
            first.clone_into(&mut sum);
            rows.for_each(|row| sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value));
            &sum
        });
        match (&totals[path], below) {
            (total, None) => total.clone(),
            (None, Some(below)) => row(below.iter().map(|below| -below)),
            // What is left of a difference between equals is rounding, and would seem to vary wildly.
            (Some(total), Some(below)) => {
                row(total.iter().zip(below.iter()).map(|(total, below)| {
                    if (total - below).abs() > total.abs() * 1e-14 { total - below } else { 0.0 }
                }))
            }
        }
    };
    (0..paths.len()).map(own).collect()
}
