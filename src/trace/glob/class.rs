//! The characters between the square brackets of a glob.

use std::str::Chars;

type Range = (char, char);

/// POSIX's classes in the C locale.
const NAMED: [(&str, &[Range]); 12] = [
    ("alnum", &[('0', '9'), ('A', 'Z'), ('a', 'z')]),
    ("alpha", &[('A', 'Z'), ('a', 'z')]),
    ("blank", &[('\t', '\t'), (' ', ' ')]),
    ("cntrl", &[('\0', '\x1f'), ('\x7f', '\x7f')]),
    ("digit", &[('0', '9')]),
    ("graph", &[('!', '~')]),
    ("lower", &[('a', 'z')]),
    ("print", &[(' ', '~')]),
    ("punct", &[('!', '/'), (':', '@'), ('[', '`'), ('{', '~')]),
    ("space", &[('\t', '\r'), (' ', ' ')]),
    ("upper", &[('A', 'Z')]),
    ("xdigit", &[('0', '9'), ('A', 'F'), ('a', 'f')]),
];

#[derive(Debug, Clone)]
pub struct Class {
    is_negated: bool,
    ranges: Vec<Range>,
}

impl Class {
    /// Takes what follows a `[`. A `]` that comes first means itself, as does a `-` at either end.
    pub fn parse(rest: &mut Chars<'_>) -> Option<Self> {
        let is_negated = rest.as_str().starts_with(['!', '^']);
        if is_negated {
            rest.next();
        }
        let mut ranges: Vec<Range> = Vec::new();
        loop {
            if let Some((name, after)) = split_name(rest.as_str()) {
                ranges.extend(NAMED.iter().find(|(known, _)| *known == name)?.1);
                *rest = after.chars();
                continue;
            }
            match (rest.next()?, ranges.last_mut()) {
                (']', Some(_)) => return Some(Self { is_negated, ranges }),
                ('-', Some((low, high))) if !rest.as_str().starts_with(']') => {
                    *high = rest.next().filter(|high| high >= low)?;
                }
                (c, _) => ranges.push((c, c)),
            }
        }
    }

    pub fn contains(&self, c: char) -> bool {
        self.ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != self.is_negated
    }
}

/// The name in a leading `[:name:]`, and what follows that.
fn split_name(text: &str) -> Option<(&str, &str)> {
    let parts = text.strip_prefix("[:")?.split_once(":]");
    parts.filter(|(name, _)| name.bytes().all(|byte| byte.is_ascii_lowercase()))
}
