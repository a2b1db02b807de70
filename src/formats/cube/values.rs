//! One metric's `.index` and `.data` members: a row of values by location for each call node listed.

use super::anchor::{Anchor, Stored};
use super::archive::Member;
use crate::base::error::{Error, Result};
use crate::base::source::Source;
use crate::formats::numbers::{Scalar, inflate};
use crate::trace::profile::rows::ZEROS;
use crate::trace::profile::{ALL, Budget, Filling, Fold, PathTree};

const INDEX: &[u8] = b"CUBEX.INDEX";
const PLAIN: &[u8] = b"CUBEX.DATA";
const PACKED: &[u8] = b"ZCUBEX.DATA";
/// The marker, a 1 that tells the byte order, a version, and whether the index is sparse.
const INDEX_HEAD: usize = INDEX.len() + 4 + 2 + 1;
/// Small rows are read many at a time.
const READ_BYTES: usize = 256 << 10;

/// What reading a metric tells beside its rows.
#[derive(Default)]
pub struct Facts {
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

/// The totals of an inclusive metric, or else the self values, with each rank's locations folded.
pub fn read(
    source: &Source,
    [index, data]: [Member; 2],
    stored: &Stored,
    scalar: Scalar,
    anchor: &Anchor,
    budget: &Budget,
) -> Result<(Filling, Facts)> {
    // Each 4 bytes of the index become a number and a path.
    let mut claim = budget.claim((index.len as usize).saturating_mul(5))?;
    let (is_big_endian, paths) =
        read_index(source, index, if stored.is_inclusive { &anchor.wide } else { &anchor.deep })?;
    let (fold, row_bytes) = (stored.fold, anchor.locations.len() * scalar.size());
    let is_one_to_one = anchor.locations.iter().copied().eq(0..anchor.ranks.len());
    let mut rows = Filling::new(anchor.paths.len(), anchor.ranks.len(), budget)?;
    let mut facts = Facts::default();
    let mut numbers = Vec::new();
    let limit = if scalar == Scalar::U64 { u64::MAX as f64 } else { f64::INFINITY };
    let mut take = |path: usize, bytes: &[u8]| {
        numbers.clear();
        scalar.decode(bytes, is_big_endian, &mut numbers);
        if numbers.iter().filter(|number| number.abs() < limit).count() < numbers.len() {
            for number in
                numbers.iter_mut().filter(|number| number.is_nan() || number.abs() >= limit)
            {
                (*number, facts.invalid) = (0.0, facts.invalid + 1);
            }
        }
        if anchor.paths.parent(path) == ALL {
            facts.longest = numbers.iter().copied().fold(facts.longest, f64::max);
        }
        let id = if is_one_to_one {
            rows.store.push_values(&numbers)?
        } else {
            let folded = rows.draft.all();
            (numbers.iter().zip(&anchor.locations))
                .for_each(|(&n, &rank)| folded[rank] = fold.apply(folded[rank], n));
            rows.push()?
        };
        let row = if stored.is_inclusive { &mut rows.total[path] } else { &mut rows.own[path] };
        rows.store.fold(fold, [*row, id].into_iter(), &mut rows.draft).map(|id| *row = id)
    };
    let name = &stored.name;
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
            some.iter()
                .zip(bytes.chunks(row_bytes))
                .try_for_each(|(&path, bytes)| take(path, bytes))?;
            at += bytes.len() as u64;
        }
    } else if start == PACKED {
        claim.grow(data.len as usize)?;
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
            take(path, &plain)?;
            at += size;
        }
    } else {
        return Err(damaged(0, "has no valid header"));
    }
    Ok((rows, facts))
}

/// The size of each compressed row, and where the first begins.
fn packed_sizes(bytes: &[u8], is_big_endian: bool) -> Option<(Vec<usize>, usize)> {
    let (table, mut numbers) = (PACKED.len() + 8, Vec::new());
    Scalar::U64.decode(bytes.get(PACKED.len()..table)?, is_big_endian, &mut numbers);
    let end = (numbers.pop()? as usize).checked_mul(24)?.checked_add(table)?;
    Scalar::U64.decode(bytes.get(table..end)?, is_big_endian, &mut numbers);
    Some((numbers.chunks(3).map(|line| line[2] as usize).collect(), end))
}

/// Sets the self values that inclusive totals imply.
pub fn set_exclusive(rows: &mut Filling, paths: &PathTree, fold: Fold) -> Result<()> {
    for path in 1..paths.len() {
        let total = rows.total[path];
        let mut below = paths.children(path);
        below.retain(|&child| rows.total[child] != ZEROS);
        if below.is_empty() || fold != Fold::Sum {
            rows.own[path] = total;
            continue;
        }
        below.iter().for_each(|&child| rows.draft.add(fold, rows.store.get(rows.total[child])));
        // What is left of a difference between equals is rounding, and would seem to vary wildly.
        rows.draft.combine(rows.store.get(total), |below, total| {
            if (total - below).abs() > total.abs() * 1e-14 { total - below } else { 0.0 }
        });
        rows.own[path] = rows.push()?;
    }
    Ok(())
}
