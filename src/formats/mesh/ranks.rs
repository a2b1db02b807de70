//! The rank of each cell: from a table, a cell array, its file or its group.

use std::collections::BTreeSet;
use std::path::Path;

use indexmap::IndexSet;

use super::{MeshOptions, Piece};
use crate::trace::error::{Error, Result};
use crate::trace::report::a_few;
use crate::trace::text_file;

/// What arrays of ranks are often called, in lower case and with only their letters.
const USUAL_NAMES: &str = "rank mpirank processid processids vtkprocessid procid proc processor \
    processorid partition partitionid part subdomain domain owner";

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_lowercase()
}

/// How well a cell array's name fits that of the ranks. Less is better.
pub fn preference(name: &str, options: &MeshOptions) -> Option<usize> {
    match &options.rank_field {
        Some(field) => name.eq_ignore_ascii_case(field).then_some(usize::from(name != field)),
        None => USUAL_NAMES.split(' ').position(|usual| usual == letters(name)),
    }
}

/// The ranks of all the cells of all the pieces.
pub fn assign(name: &str, pieces: &[Piece], options: &MeshOptions) -> Result<Vec<i32>> {
    let size = |piece: &Piece| piece.mesh.kinds.len();
    let cells = pieces.iter().map(size).sum();
    if let Some(table) = &options.rank_map {
        return from_table(table, cells);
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

/// A table of element and rank, or a list of ranks such as METIS writes.
fn from_table(path: &Path, cells: usize) -> Result<Vec<i32>> {
    let (name, text) = (path.display().to_string(), text_file::read(path)?);
    let refuse = |line: usize, what: String| Error::input(&name, format!("line {line}: {what}"));
    let (mut rows, mut columns) = (Vec::new(), None);
    let last =
        text.lines().rfind(|line| line.contains(|c: char| c.is_ascii_digit())).unwrap_or_default();
    let separator = [';', '\t', '|', ','].into_iter().find(|&c| last.contains(c));
    for (line, content) in (1..).zip(text.lines()) {
        let mut fields = match separator {
            Some(separator) => content.split(separator).collect::<Vec<_>>(),
            None => content.split_whitespace().collect(),
        };
        fields
            .iter_mut()
            .for_each(|field| *field = field.trim().trim_matches(['"', '\'', '=']).trim());
        let filled: Vec<_> = (0..fields.len()).filter(|&at| !fields[at].is_empty()).collect();
        if filled.is_empty() {
            continue;
        }
        let number = |at: usize| {
            whole(fields.get(at)?.replace(',', ".").trim_end_matches(".0").parse().ok()?)
        };
        let named = |names: &str| {
            fields.iter().position(|field| names.split(' ').any(|name| name == letters(field)))
        };
        let (element, rank) = match (columns, &filled[..]) {
            (Some(columns), _) => columns,
            (None, &[rank]) => (None, rank),
            (None, _) => (Some(filled[0]), filled[1]),
        };
        match (element.map_or(Some(rows.len() as i32), number), number(rank)) {
            (Some(number), Some(of)) if columns.is_some() || filled.len() <= 2 => {
                columns = Some((element, rank));
                rows.push((line, number, of));
            }
            _ if fields[0].starts_with('#') && !rows.is_empty() => {}
            _ if named(USUAL_NAMES).is_some() => {
                let rank = named(USUAL_NAMES).expect("the guard found it");
                let element = named("element elementid elem cell cellid face id");
                columns = Some((element.or(filled.iter().copied().find(|&at| at != rank)), rank));
            }
            // Titles come before the first row.
            _ if rows.is_empty() && filled.iter().all(|&at| number(at).is_none()) => {}
            _ if columns.is_none() && number(filled[0]).is_none() => {}
            _ => {
                return Err(refuse(
                    line,
                    format!(
                        "expected the whole numbers of an element and its rank, not `{content:.60}`"
                    ),
                ));
            }
        }
    }
    let base = i64::from(rows.iter().all(|row| row.1 != 0));
    let mut ranks = vec![None; cells];
    for (line, element, rank) in rows {
        let place =
            usize::try_from(i64::from(element) - base).ok().and_then(|at| ranks.get_mut(at));
        let place = place.ok_or_else(|| {
            refuse(line, format!("the mesh has {cells} elements, and none is number {element}: give the map of this mesh"))
        })?;
        if place.replace(rank).is_some_and(|other| other != rank) {
            return Err(refuse(
                line,
                format!("element {element} has another rank on an earlier line: keep one of them"),
            ));
        }
    }
    let missing = |at: usize| {
        Error::input(
            &name,
            format!(
                "it has no rank for element {} of the mesh's {cells}: give one for each element",
                at as i64 + base
            ),
        )
    };
    ranks.into_iter().enumerate().map(|(at, rank)| rank.ok_or_else(|| missing(at))).collect()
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
