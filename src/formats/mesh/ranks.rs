//! The rank of each cell: from a table, a cell array, its file or its group.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::{MeshOptions, Piece, rank_map};
use crate::base::error::{Error, Result};
use crate::base::report::a_few;

/// What arrays of ranks are often called, in lower case and with only their letters.
pub const USUAL_NAMES: [&str; 15] = [
    "rank",
    "mpirank",
    "processid",
    "processids",
    "vtkprocessid",
    "procid",
    "proc",
    "processor",
    "processorid",
    "partition",
    "partitionid",
    "part",
    "subdomain",
    "domain",
    "owner",
];

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_lowercase()
}

/// How well a cell array's name fits that of the ranks. Less is better.
pub fn preference(name: &str, options: &MeshOptions) -> Option<usize> {
    match &options.rank_field {
        Some(field) => name.eq_ignore_ascii_case(field).then_some(usize::from(name != field)),
        None => USUAL_NAMES.iter().position(|usual| *usual == letters(name)),
    }
}

/// The ranks of all the cells of all the pieces.
pub fn assign(name: &str, pieces: &[Piece], options: &MeshOptions) -> Result<Vec<i32>> {
    let size = |piece: &Piece| piece.mesh.kinds.len();
    let cells = pieces.iter().map(size).sum();
    if let Some(table) = &options.rank_map {
        return rank_map::read(table, cells);
    }
    let arrays = || pieces.iter().flat_map(|piece| &piece.arrays).map(|(name, _)| name);
    let known = || match a_few(arrays().collect::<IndexSet<_>>()) {
        list if list.is_empty() => "it has no cell arrays".to_owned(),
        list => format!("its cell arrays: {list}"),
    };
    if let Some((_, field)) =
        arrays().filter_map(|name| Some((preference(name, options)?, name))).min()
    {
        let ranks =
            pieces.iter().filter(|piece| size(piece) > 0).map(|piece| from_array(piece, field));
        return Ok(ranks.collect::<Result<Vec<_>>>()?.concat());
    }
    let (names, sizes): (Vec<&str>, Vec<usize>) = match pieces {
        _ if options.rank_field.is_some() => {
            let field = options.rank_field.as_deref().unwrap_or_default();
            return Err(Error::input(
                name,
                format!("--rank-field: no cell array is called `{field}`; {}", known()),
            ));
        }
        [] => return Ok(Vec::new()),
        [Piece { groups, .. }] if groups.len() > 1 && groups[0].0 == 0 => {
            let ends = groups.iter().skip(1).map(|group| group.0).chain([cells]);
            let runs = groups.iter().zip(ends).map(|((first, name), end)| (&name[..], end - first));
            runs.filter(|run| run.1 > 0).unzip()
        }
        [_] => {
            let what = format!(
                "it does not say which rank has each cell: give --rank-field or --rank-map; {}",
                known()
            );
            return Err(Error::input(name, what));
        }
        _ => pieces.iter().map(|piece| (stem(&piece.mesh.name), size(piece))).unzip(),
    };
    let numbers = numbered(&names, pieces.len() == 1 && !names.contains(&""));
    Ok(numbers
        .into_iter()
        .zip(sizes)
        .flat_map(|(rank, size)| std::iter::repeat_n(rank, size))
        .collect())
}

fn stem(file: &str) -> &str {
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}

/// The rank of each name: its last number that tells all of them apart, or else its place. With
/// `may_repeat`, equal names are one rank.
fn numbered(names: &[&str], may_repeat: bool) -> Vec<i32> {
    let distinct: IndexSet<_> = names.iter().collect();
    if distinct.len() < names.len() && !may_repeat {
        return (0..names.len() as i32).collect();
    }
    let from_end = |place: usize| {
        let number = |name: &&&str| {
            name.rsplit(|c: char| !c.is_ascii_digit())
                .filter(|s| !s.is_empty())
                .nth(place)?
                .parse()
                .ok()
        };
        distinct.iter().map(number).collect::<Option<Vec<i32>>>()
    };
    let numbers = (0..)
        .map_while(from_end)
        .find(|numbers| numbers.iter().collect::<BTreeSet<_>>().len() == numbers.len());
    let rank = |at: usize| numbers.as_ref().map_or(at as i32, |numbers| numbers[at]);
    names.iter().filter_map(|name| distinct.get_index_of(&name)).map(rank).collect()
}

fn whole(number: f64) -> Option<i32> {
    (f64::from(number as i32) == number).then_some(number as i32)
}

fn from_array(piece: &Piece, field: &str) -> Result<Vec<i32>> {
    let refuse = |what: String| Error::input(&piece.mesh.name, what);
    let values =
        piece.arrays.iter().find(|(name, _)| name == field).and_then(|(_, values)| values.as_ref());
    let values = values.ok_or_else(|| {
        refuse(format!("it lacks the cell array `{field}` that other pieces have: give pieces of one mesh, or use --rank-map"))
    })?;
    let rank = |(cell, &value)| {
        whole(value)
            .ok_or_else(|| refuse(format!("`{field}` of cell {cell} is {value}, which is no rank: name an array of whole numbers with --rank-field")))
    };
    values.iter().enumerate().map(rank).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_ranks() {
        assert_eq!(numbered(&["run2/p10_t5", "run2/p9_t5"], false), [10, 9]);
        assert_eq!(numbered(&["wing", "tail", "wing"], true), [0, 1, 0]);
        assert_eq!(numbered(&["one.vtu", "one.vtu"], false), [0, 1]);
    }
}
