//! A JSON file through a window that holds one event at least.

use crate::formats::import::json::{Scanned, Scanner};
use crate::trace::error::{Error, Result};
use crate::trace::resources::Progress;
use crate::trace::source::Source;

const PIECE: usize = 256 << 10;
const LARGEST_EVENT: usize = 16 << 20;

pub struct Stream<'a> {
    source: &'a Source,
    progress: &'a Progress,
    window: Vec<u8>,
    /// Where the window is in the file.
    base: u64,
    /// The first byte of the window that is not yet taken.
    at: usize,
}

impl<'a> Stream<'a> {
    pub fn new(source: &'a Source, base: u64, progress: &'a Progress) -> Self {
        progress.expect(source.len() - base);
        Self { source, progress, window: Vec::new(), base, at: 0 }
    }

    /// Reads on, keeping what is not yet taken. Returns whether there was more.
    fn fill(&mut self) -> Result<bool> {
        let (kept, end) = (self.window.len() - self.at, self.base + self.window.len() as u64);
        let more = (self.source.len() - end).min(PIECE.max(kept) as u64) as usize;
        if more == 0 {
            return Ok(false);
        }
        if kept >= LARGEST_EVENT {
            let what = format!("the value at byte {} is past the limit of 16 MiB", self.position());
            return Err(Error::input(self.source.name(), what + ": is a quote missing?"));
        }
        self.window.copy_within(self.at.., 0);
        self.window.resize(kept + more, 0);
        (self.base, self.at) = (end - kept as u64, 0);
        self.source.read_at(end, &mut self.window[kept..])?;
        self.progress.advance(more as u64);
        Ok(true)
    }

    pub fn position(&self) -> u64 {
        self.base + self.at as u64
    }

    /// Goes to the next byte that is no space, and returns it.
    #[inline]
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            let mut scanner = Scanner::new(&self.window[self.at..]);
            let next = scanner.peek();
            self.at += scanner.at;
            if next.is_some() || !self.fill()? {
                return Ok(next);
            }
        }
    }

    /// Goes past `byte` if it is next.
    #[inline]
    pub fn take(&mut self, byte: u8) -> Result<bool> {
        let found = self.peek()? == Some(byte);
        self.at += usize::from(found);
        Ok(found)
    }

    /// Runs `scan`, and again with more bytes if it fails for want of them.
    #[inline]
    pub fn scan<T>(&mut self, mut scan: impl FnMut(&mut Scanner<'_>) -> Scanned<T>) -> Result<T> {
        loop {
            let mut scanner = Scanner::new(&self.window[self.at..]);
            let (scanned, stop) = (scan(&mut scanner), self.at + scanner.at);
            if scanned.is_ok() || stop < self.window.len() || !self.fill()? {
                self.at = stop;
                return scanned.map_err(|expected| self.expected(expected));
            }
        }
    }

    /// Goes past a value of any size, checking only its brackets and quotes.
    pub fn skip(&mut self) -> Result<()> {
        let (mut depth, mut quoted, mut escaped) = (0u64, false, false);
        while self.at < self.window.len() || self.fill()? {
            match self.window[self.at] {
                _ if escaped => escaped = false,
                b'\\' => escaped = true,
                b'"' => quoted = !quoted,
                _ if quoted => {}
                b',' | b'}' | b']' if depth == 0 => return Ok(()),
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.at += 1;
        }
        if quoted || depth > 0 { Err(self.expected("more")) } else { Ok(()) }
    }

    /// The error for finding something else here.
    pub fn expected(&self, what: &str) -> Error {
        let (name, at, rest) = (self.source.name(), self.position(), &self.window[self.at..]);
        if rest.is_empty() {
            return Error::salvageable(name, at, "the JSON ends inside a value");
        }
        let found = rest[..rest.len().min(12)].escape_ascii();
        Error::input(name, format!("bad JSON at byte {at}: expected {what}, found `{found}`"))
    }
}
