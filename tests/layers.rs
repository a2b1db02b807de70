//! A folder of `src` imports only from those below it in the table of `docs/architecture.md`.
//! Only `src/cli` knows clap.
//!
//! The source is read as rustfmt lays it out. Links in comments may point upward.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

struct Token<'a> {
    text: &'a str,
    line: usize,
    /// How many `mod name { ... }` are around it.
    depth: usize,
}

/// The words and signs outside comments. `::` is one sign.
fn tokens(source: &str) -> Vec<Token<'_>> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    let mut module_indents = Vec::new();
    for (text, line) in source.lines().zip(1..) {
        let mut rest = text.trim_start();
        let indent = text.len() - rest.len();
        if rest == "}" {
            module_indents.pop_if(|opened| *opened == indent);
        } else if matches!(rest.split(' ').collect::<Vec<_>>()[..], [.., "mod", _, "{"]) {
            module_indents.push(indent);
        }
        let mut quoted = false;
        while let Some(first) = rest.chars().next()
            && (quoted || !rest.starts_with("//"))
        {
            quoted |= first == '"';
            let size = match first {
                _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
                _ if rest.starts_with("::") => 2,
                _ => first.len_utf8(),
            };
            tokens.push(Token { text: &rest[..size], line, depth: module_indents.len() });
            rest = rest[size..].trim_start();
        }
    }
    tokens
}

/// Takes a path from the front of `rest`, and gives a line and a path for each leaf of its groups.
fn take_paths<'a>(rest: &mut &[Token<'a>], mut path: Vec<&'a str>) -> Vec<(usize, Vec<&'a str>)> {
    let next = |rest: &[Token<'a>]| rest.first().map_or("", |token| token.text);
    while let Some(token) = rest.split_off_first() {
        if token.text == "{" {
            let mut paths = Vec::new();
            while !matches!(next(rest), "}" | "") {
                paths.extend(take_paths(rest, path.clone()));
                while !matches!(next(rest), "}" | "") && rest.split_off_first().unwrap().text != ","
                {
                }
            }
            rest.split_off_first();
            return paths;
        }
        path.push(token.text);
        if next(rest) != "::" {
            return vec![(token.line, path)];
        }
        rest.split_off_first();
    }
    Vec::new()
}

struct Layers {
    /// From the top down.
    order: Vec<String>,
    /// The folder behind each name that the crate's root re-exports.
    exports: HashMap<String, String>,
}

impl Layers {
    fn read() -> Self {
        let read = |path| fs::read_to_string(Path::new(ROOT).join(path)).unwrap();
        let order = read("docs/architecture.md")
            .lines()
            .filter_map(|line| Some(line.strip_prefix("| `src/")?.split_once('`')?.0.to_owned()))
            .collect();
        let root = read("src/lib.rs");
        let tokens = tokens(&root);
        let mut exports = HashMap::new();
        for (at, _) in tokens.iter().enumerate().filter(|(_, t)| t.text == "use" && t.depth == 0) {
            for (_, path) in take_paths(&mut &tokens[at + 1..], Vec::new()) {
                let folder = path[usize::from(path[0] == "crate")];
                exports.insert(path[path.len() - 1].to_owned(), folder.to_owned());
            }
        }
        Self { order, exports }
    }

    /// What is wrong with `source`, if it stands at `file` under `src`.
    fn breaches(&self, file: &str, source: &str) -> Vec<String> {
        let height = |folder: &str| self.order.iter().rev().position(|known| known == folder);
        let module: Vec<_> =
            file.trim_end_matches(".rs").trim_end_matches("/mod").split('/').collect();
        let own = height(module[0]).expect("the folder is in docs/architecture.md");
        let tokens = tokens(source);
        let mut rest = &tokens[..];
        let mut breaches = Vec::new();
        while let [first, second, ..] = rest {
            if !matches!((first.text, second.text), ("crate" | "super", "::" | "as")) {
                rest = &rest[1..];
                continue;
            }
            for (line, path) in take_paths(&mut rest, Vec::new()) {
                let mut full = [&module[..], &vec!["(inline)"; first.depth]].concat();
                for &step in &path {
                    match step {
                        "crate" => full.clear(),
                        "super" => full.truncate(full.len().saturating_sub(1)),
                        _ => full.push(step),
                    }
                }
                let name = full.first().copied().unwrap_or_default();
                let folder = self.exports.get(name).map_or(name, String::as_str);
                let why = match height(folder) {
                    Some(other) if other <= own => continue,
                    Some(_) => format!("is from {folder}, which is above {}", module[0]),
                    None => "hides its folder: import from the folder".to_owned(),
                };
                breaches.push(format!("src/{file}:{line}: {} {why}", path.join("::")));
            }
        }
        breaches
    }
}

/// The lines that name clap, or a crate of its family.
fn lines_with_clap(source: &str) -> Vec<usize> {
    let is_clap = |token: &&Token| token.text.split('_').next() == Some("clap");
    tokens(source).iter().filter(is_clap).map(|token| token.line).collect()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn imports_follow_the_layers() {
    let layers = Layers::read();
    let src = Path::new(ROOT).join("src");
    let (mut folders, mut breaches) = (BTreeSet::new(), Vec::new());
    for path in files(&src) {
        let file = path.strip_prefix(&src).unwrap().to_str().unwrap();
        if !file.ends_with(".rs") || ["lib.rs", "fuzzing.rs"].contains(&file) {
            continue;
        }
        let folder = file.split(['/', '.']).next().unwrap().to_owned();
        assert!(layers.order.contains(&folder), "docs/architecture.md does not place src/{file}");
        // A program is a crate of its own, above the whole library.
        if folder != "bin" {
            breaches.extend(layers.breaches(file, &fs::read_to_string(&path).unwrap()));
        }
        folders.insert(folder);
    }
    assert_eq!(
        folders,
        layers.order.into_iter().collect(),
        "docs/architecture.md has other folders"
    );
    assert!(breaches.is_empty(), "\n{}", breaches.join("\n"));
}

#[test]
fn only_the_command_line_knows_clap() {
    let src = Path::new(ROOT).join("src");
    for path in files(&src) {
        if path.extension().is_some_and(|ending| ending == "rs")
            && !path.starts_with(src.join("cli"))
        {
            let lines = lines_with_clap(&fs::read_to_string(&path).unwrap());
            assert!(lines.is_empty(), "{} names clap in lines {lines:?}", path.display());
        }
    }
}

#[test]
fn every_form_of_clap_is_caught() {
    let source = "\
use clap::Args;
#[derive(Clone, clap::ValueEnum)]
use {std::fs, clap_complete as shells};
let clapper = 1; // Not clap.";
    assert_eq!(lines_with_clap(source), [1, 2, 3]);
}

#[test]
fn every_form_of_breach_is_caught() {
    let layers = Layers::read();
    for (file, source, expected) in [
        ("slog2/a.rs", "use crate::view::Picture;", "1: crate::view::Picture is from view"),
        (
            "slog2/a.rs",
            "\nlet a = crate::ops::merge::<T>();",
            "2: crate::ops::merge::< is from ops",
        ),
        ("slog2/a.rs", r#"f("http://", $crate::cli::run());"#, "1: crate::cli::run is from cli"),
        ("slog2/a.rs", "use crate::{\ntrace::{A as B, c},\nclog2::D,\n};", "3: crate::clog2::D is"),
        ("slog2/a.rs", "use {crate::meter as m, std::fs};", "1: crate::meter is from meter"),
        ("slog2/a.rs", "use crate::{Error, open};", "1: crate::open is from formats"),
        (
            "trace/a.rs",
            "use crate::Reader;",
            "1: crate::Reader is from slog2, which is above trace",
        ),
        ("trace/mod.rs", "use super::slog2;", "1: super::slog2 is from slog2"),
        ("trace/a.rs", "mod b {\n}\nuse super::super::ops;", "3: super::super::ops is from ops"),
        ("trace/a.rs", "use crate::fuzzing::print;", "1: crate::fuzzing::print hides its folder"),
        ("trace/a.rs", "use crate::*;", "1: crate::* hides its folder"),
        ("trace/a.rs", "use crate as root;", "1: crate hides its folder"),
    ] {
        let found = layers.breaches(file, source);
        let expected = format!("src/{file}:{expected}");
        assert!(matches!(&found[..], [one] if one.starts_with(&expected)), "{source}: {found:?}");
    }
}

#[test]
fn imports_from_below_and_links_in_comments_pass() {
    let source = "\
/// Made by [`open`](crate::open).
pub(crate) use crate::{Error, slog2::reader, trace::{self, view}};
mod tests {
    use super::*;
}";
    assert_eq!(Layers::read().breaches("slog2/mod.rs", source), [""; 0]);
}
