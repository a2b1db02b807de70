//! Names from a trace: any bytes, kept as they are and made harmless when shown.

use std::borrow::Cow;
use std::fmt;

use xxhash_rust::xxh3::xxh3_64;

/// A text that is cut keeps this much of its end, where a C++ name has its parameters.
const TAIL_BYTES: usize = 32;

/// A name as a file stores it. `Display` shows it as UTF-8 with control characters escaped.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(Vec<u8>);

impl Text {
    /// The stored bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The name as UTF-8, with U+FFFD for other bytes and nothing escaped.
    pub fn to_str(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    /// The text of a fixed-size field: up to the first NUL, without outer spaces.
    pub(crate) fn from_c_field(field: &[u8]) -> Self {
        let end = field.iter().position(|&byte| byte == 0).unwrap_or(field.len());
        field[..end].trim_ascii().into()
    }

    /// `prefix`, then this text.
    pub(crate) fn prefixed(&self, prefix: &str) -> Self {
        Self([prefix.as_bytes(), &self.0].concat())
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into_bytes())
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&for_terminal(&self.to_str()))
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_str().fmt(f)
    }
}

/// `text`, if it has at most `max` bytes. Else its start, a hash of the whole, and its end, so that
/// texts that differ still do, and equal ones agree from file to file.
#[inline]
pub fn shorten(text: &[u8], max: usize) -> Cow<'_, [u8]> {
    if text.len() <= max { text.into() } else { cut(text, max).into() }
}

#[cold]
fn cut(text: &[u8], max: usize) -> Vec<u8> {
    // UTF-8 has at most three bytes after the first of a character.
    let starts_character = |&at: &usize| text.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
    let before = |at: usize| (at.saturating_sub(3)..=at).rfind(starts_character).unwrap_or(at);
    let hash = format!("…{:016x}…", xxh3_64(text));
    let Some(head) = max.checked_sub(hash.len() + TAIL_BYTES) else {
        return text[..before(max)].to_vec();
    };
    let tail = text.len() - TAIL_BYTES;
    let tail = (tail..=tail + 3).find(starts_character).unwrap_or(tail);
    [&text[..before(head)], hash.as_bytes(), &text[tail..]].concat()
}

/// [`shorten`], for text that is known to be UTF-8.
pub fn shorten_str(text: &str, max: usize) -> String {
    String::from_utf8_lossy(&shorten(text.as_bytes(), max)).into_owned()
}

/// Control characters, and those that reverse the direction of what follows.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with `\n`, `\u{1b}` and the like in place of control characters.
pub fn for_terminal(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::new();
    for c in text.chars() {
        if is_unsafe(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

/// `text` as a CSV cell, before quoting. A start that a spreadsheet would run as a formula gets a
/// leading `'`, and so does one that looks guarded already, which keeps the guard reversible.
/// Control characters other than tab and newline become their Unicode pictures, such as `␛`.
pub fn for_spreadsheet(text: &str) -> String {
    let mut cell = String::new();
    if starts_formula(text) {
        cell.push('\'');
    }
    for c in text.chars() {
        match c {
            '\t' | '\n' => cell.push(c),
            '\0'..='\x1f' => cell.extend(char::from_u32(0x2400 + c as u32)),
            _ if is_unsafe(c) => cell.extend(c.escape_default()),
            _ => cell.push(c),
        }
    }
    cell
}

/// Whether [`for_spreadsheet`] guards this text.
pub fn starts_formula(text: &str) -> bool {
    let rest = text.trim_start_matches(['\'', ' ']);
    rest.starts_with(['=', '+', '-', '@', '\t', '\n'])
}

/// `word` as a shell reads it.
pub fn for_shell(word: &str) -> String {
    match !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-+.,:/@%=".contains(c))
    {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_ends_at_its_first_nul() {
        assert_eq!(Text::from_c_field(b" Job \0junk"), "Job");
        assert_eq!(Text::from_c_field(b"full"), "full");
    }

    #[test]
    fn texts_that_are_cut_fit_stay_whole_characters_and_still_differ() {
        let [a, b] = ["a", "b"].map(|middle| format!("{0}{middle}{0}", "計é".repeat(40)));
        for max in 0..a.len() {
            let cut = shorten(a.as_bytes(), max);
            assert!(cut.len() <= max && str::from_utf8(&cut).is_ok(), "{max}");
            assert!(max < 60 || cut != shorten(b.as_bytes(), max), "{max}");
        }
        assert_eq!(shorten_str(&a, a.len()), a);
    }

    #[test]
    fn escapes_reach_no_terminal() {
        assert_eq!(Text::from(&b"a\x1b[2J\n\xff"[..]).to_string(), "a\\u{1b}[2J\\n\u{fffd}");
    }

    #[test]
    fn formulas_reach_no_spreadsheet() {
        assert_eq!(for_spreadsheet("=1+1"), "'=1+1");
        assert_eq!(for_spreadsheet("'=1"), "''=1");
        assert_eq!(for_spreadsheet("'tis a-b\x1b"), "'tis a-b␛");
    }
}
