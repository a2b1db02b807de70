//! Globs for names: `*`, `?`, `[a-z]`, `{a,b}`, and `\` before a character that means itself.
//!
//! A name is no path, so `/` and a leading dot are like any other character.

mod class;

use std::str::Chars;

use class::Class;

/// In bytes. It bounds the depth of braces, and so the stack.
const MAX_LENGTH: usize = 999;

#[derive(Debug, Clone)]
pub struct Glob(Vec<Part>);

#[derive(Debug, Clone)]
enum Part {
    Text(String),
    AnyOne,
    AnyRun,
    Class(Class),
    Either(Vec<Vec<Part>>),
}

impl Glob {
    /// `None` if a bracket or a brace has no partner, a range runs backwards or `\` comes last.
    pub fn new(text: &str) -> Option<Self> {
        if text.len() > MAX_LENGTH {
            return None;
        }
        let (parts, end) = sequence(&mut text.chars(), false)?;
        end.is_none().then_some(Self(parts))
    }

    pub fn matches(&self, name: &str) -> bool {
        let mut places = vec![0];
        advance(&self.0, name, &mut places);
        places.last() == Some(&name.len())
    }
}

/// The parts up to the end, a `}` or a comma in braces, and the character that ended them.
fn sequence(rest: &mut Chars<'_>, is_in_braces: bool) -> Option<(Vec<Part>, Option<char>)> {
    let mut parts = Vec::new();
    while let Some(c) = rest.next() {
        match c {
            '}' => return Some((parts, Some(c))),
            ',' if is_in_braces => return Some((parts, Some(c))),
            '?' => parts.push(Part::AnyOne),
            '*' => parts.push(Part::AnyRun),
            '[' => parts.push(Part::Class(Class::parse(rest)?)),
            '{' => {
                let all = alternatives(rest)?;
                parts.extend((!all.is_empty()).then_some(Part::Either(all)));
            }
            _ => {
                let c = if c == '\\' { rest.next()? } else { c };
                match parts.last_mut() {
                    Some(Part::Text(text)) => text.push(c),
                    _ => parts.push(Part::Text(c.into())),
                }
            }
        }
    }
    Some((parts, None))
}

/// What follows a `{`. An empty alternative does not count.
fn alternatives(rest: &mut Chars<'_>) -> Option<Vec<Vec<Part>>> {
    let mut all = Vec::new();
    loop {
        let (parts, end) = sequence(rest, true)?;
        all.extend((!parts.is_empty()).then_some(parts));
        if end? == '}' {
            return Some(all);
        }
    }
}

/// Turns the ascending offsets in `name` at which `parts` may begin into those at which they end.
/// Following all at once takes polynomial time, where backtracking would not.
fn advance(parts: &[Part], name: &str, places: &mut Vec<usize>) {
    for part in parts {
        let Some(&first) = places.first() else { return };
        match part {
            Part::Text(text) => {
                step(name, places, |rest| rest.starts_with(text).then_some(text.len()));
            }
            Part::AnyOne => step(name, places, |rest| rest.chars().next().map(char::len_utf8)),
            Part::Class(class) => step(name, places, |rest| {
                rest.chars().next().filter(|&c| class.contains(c)).map(char::len_utf8)
            }),
            Part::AnyRun => {
                places.clear();
                places.reserve(name.len() + 1 - first);
                places.extend((first..=name.len()).filter(|&at| name.is_char_boundary(at)));
            }
            Part::Either(alternatives) => {
                let starts = std::mem::take(places);
                for alternative in alternatives {
                    let mut ends = starts.clone();
                    advance(alternative, name, &mut ends);
                    places.append(&mut ends);
                }
                places.sort_unstable();
                places.dedup();
            }
        }
    }
}

/// Moves each place on by the bytes that `take` accepts there, or drops it.
fn step(name: &str, places: &mut Vec<usize>, take: impl Fn(&str) -> Option<usize>) {
    places.retain_mut(|at| take(&name[*at..]).map(|size| *at += size).is_some());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_matches_what_it_should() {
        let cases: &[(&str, &[&str], &[&str])] = &[
            ("", &[""], &["a"]),
            ("a*c", &["ac", "a/b/c", "a\nc", "acc"], &["acb", "bac"]),
            ("a/**/c", &["a//c", "a/b/c"], &["a/c"]),
            ("a?c", &["abc", "a/c", "aéc"], &["ac", "abbc"]),
            ("a,b", &["a,b"], &["a"]),
            ("mpi_{send,recv}", &["mpi_send", "mpi_recv"], &["mpi_", "mpi_sendrecv"]),
            ("{a,ab}{c,*d}", &["ac", "abc", "ad", "abxd"], &["ab", "abb"]),
            ("{a,b{c,d}}", &["a", "bc", "bd"], &["b", "ac"]),
            ("a{,b}", &["ab"], &["a"]),
            ("a{}", &["a"], &["a{}"]),
            (r"{a\,b,[,}]}", &["a,b", ",", "}"], &["a"]),
            (r"\*\?\[\{\\", &[r"*?[{\"], &[r"a?[{\"]),
            (r"a\**", &["a*", "a*b"], &["ab"]),
            ("[a-cxä-ö]", &["a", "b", "c", "x", "é"], &["d", "-", "", "aa"]),
            ("[!a-c]", &["d", "!", "é"], &["b", ""]),
            ("[^a]", &["b"], &["a"]),
            ("[]a]", &["]", "a"], &["a]"]),
            ("[-a]", &["-", "a"], &["0"]),
            ("[a-]", &["-", "a"], &["b"]),
            (r"[\*]", &[r"\", "*"], &["a"]),
            ("[[:digit:]x]", &["7", "x"], &["d", ":"]),
            ("[![:alpha:][:space:]]", &["7"], &["a", " "]),
        ];
        for (text, matching, others) in cases {
            let glob = Glob::new(text).unwrap();
            matching.iter().for_each(|name| assert!(glob.matches(name), "{text} misses {name}"));
            others.iter().for_each(|name| assert!(!glob.matches(name), "{text} takes {name}"));
        }
    }

    #[test]
    fn what_is_no_glob_is_refused() {
        for text in ["[", "a[]", "[!]", "[z-a]", "[[:word:]]", "{a", "{a,", "a}", r"a\"] {
            assert!(Glob::new(text).is_none(), "{text}");
        }
    }

    #[test]
    fn no_glob_takes_long_or_fills_the_stack() {
        let name = "a".repeat(1000);
        for part in ["*a", "{a,aa}", "{*,?}"] {
            assert!(!Glob::new(&(part.repeat(100) + "b")).unwrap().matches(&name));
        }
        let nested = |depth| format!("{}a{}", "{".repeat(depth), "}".repeat(depth));
        assert!(Glob::new(&nested(MAX_LENGTH / 2)).unwrap().matches("a"));
        assert!(Glob::new(&nested(1 << 20)).is_none());
    }
}
