//! A page of the manual, split into its prose and its fenced blocks.

use std::fs;
use std::path::{Path, PathBuf};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Page {
    pub path: PathBuf,
    /// The lines outside blocks.
    pub prose: Vec<String>,
    pub blocks: Vec<Block>,
}

pub struct Block {
    /// Such as `docs/tools.md:8`.
    pub place: String,
    pub language: String,
    /// The text of a `<!-- comment -->` just before it.
    pub mark: Option<String>,
    pub text: String,
}

impl Page {
    /// The README and each page in docs/.
    pub fn all() -> Vec<Self> {
        let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
        let mut paths: Vec<_> = docs.map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
        paths.push(Path::new(ROOT).join("README.md"));
        paths.sort();
        paths.iter().map(|path| Self::read(path)).collect()
    }

    pub fn read(path: &Path) -> Self {
        Self::parse(path, &fs::read_to_string(path).unwrap())
    }

    pub fn parse(path: &Path, text: &str) -> Self {
        let mut page = Self { path: path.to_owned(), prose: Vec::new(), blocks: Vec::new() };
        let (mut lines, mut mark) = (text.lines().zip(1..), None);
        while let Some((line, number)) = lines.next() {
            if let Some((indent, language)) =
                line.split_once("```").filter(|(indent, _)| indent.trim().is_empty())
            {
                let inside =
                    lines.by_ref().map(|(line, _)| line.strip_prefix(indent).unwrap_or(line));
                let inside = inside.take_while(|line| *line != "```");
                page.blocks.push(Block {
                    place: format!("{}:{number}", page.name()),
                    language: language.to_owned(),
                    mark: mark.take(),
                    text: inside.flat_map(|line| [line, "\n"]).collect(),
                });
            } else if !line.trim().is_empty() {
                let comment = line.trim().strip_prefix("<!--").and_then(|c| c.strip_suffix("-->"));
                mark = comment.map(|comment| comment.trim().to_owned());
                page.prose.push(line.to_owned());
            }
        }
        page
    }

    pub fn name(&self) -> String {
        self.path.strip_prefix(ROOT).unwrap_or(&self.path).display().to_string()
    }
}

impl Block {
    /// Whether it has commands after `$ `, each followed by what it prints.
    pub fn is_session(&self) -> bool {
        self.language == "console" || self.text.starts_with("$ ")
    }

    pub fn is_shell(&self) -> bool {
        self.is_session() || ["sh", "bash", "shell"].contains(&&self.language[..])
    }

    /// What follows `key:` in its mark.
    pub fn marked(&self, key: &str) -> Option<&str> {
        Some(self.mark.as_ref()?.strip_prefix(key)?.strip_prefix(':')?.trim())
    }

    /// The commands of a session, each with the lines shown after it.
    pub fn steps(&self) -> Vec<(String, Vec<&str>)> {
        let mut steps: Vec<(String, Vec<&str>)> = Vec::new();
        for line in self.text.lines() {
            match (line.strip_prefix("$ "), steps.last_mut()) {
                (Some(command), _) => steps.push((command.to_owned(), Vec::new())),
                (None, Some((command, _))) if command.ends_with('\\') => {
                    command.extend(["\n", line])
                }
                (None, Some((_, shown))) => shown.push(line),
                (None, None) => panic!("{}: a session starts with `$ `", self.place),
            }
        }
        steps
    }
}
