//! Receiving the marks that programs make through the marks library.

pub mod ring;

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::fence;
use std::time::{Duration, Instant};

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

use crate::base::token;
use crate::formats::recording::Mark;
use ring::{COLOR_BYTES, Ring, SLOTS};

/// A mark that stays half written this long belongs to a process that died or was stopped.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Marks {
    _file: File,
    ring: &'static Ring,
    /// The value of [`ring::VARIABLE`] that leads a program here.
    pub address: String,
    /// The number of the next mark.
    pub next: u64,
    waiting_since: Option<Instant>,
}

impl Marks {
    pub fn new() -> io::Result<Self> {
        let key = token::random()?;
        let name = format!("{}{key}", ring::NAME);
        let file = File::from(memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
        file.set_len(size_of::<Ring>() as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK)?;
        let ring = ring::map(&file)?;
        let fd = file.as_raw_fd();
        let address = format!("/proc/{}/fd/{fd} {key}", std::process::id());
        Ok(Self { _file: file, ring, address, next: 0, waiting_since: None })
    }

    /// The new marks with their times in nanoseconds. `is_last` gives up on the half written.
    pub fn take(&mut self, is_last: bool) -> Vec<(u64, Mark)> {
        let begun = self.ring.begun.load(Acquire);
        self.next = self.next.max(begun.saturating_sub(SLOTS as u64));
        let mut marks = Vec::new();
        while self.next < begun {
            match self.read(self.next) {
                Some(mark) => marks.push(mark),
                None if is_last || self.is_lost() => {}
                None => break,
            }
            (self.next, self.waiting_since) = (self.next + 1, None);
        }
        marks
    }

    fn is_lost(&mut self) -> bool {
        self.ring.begun.load(Acquire).saturating_sub(self.next) > SLOTS as u64
            || self.waiting_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE
    }

    fn read(&self, number: u64) -> Option<(u64, Mark)> {
        let slot = &self.ring.slots[number as usize % SLOTS];
        let before = slot.whole.load(Acquire);
        let nanoseconds = slot.nanoseconds.load(Relaxed);
        let words = slot.text.each_ref().map(|word| word.load(Relaxed).to_ne_bytes());
        fence(Acquire);
        if before != number + 1 || slot.whole.load(Relaxed) != before {
            return None;
        }
        let (color, label) = words.as_flattened().split_at(COLOR_BYTES);
        let label = Some(text(label)).filter(|label| !label.is_empty());
        Some((nanoseconds, Mark { number, label, color: text(color) }))
    }
}

/// The text of a padded field, without the piece of a character that the field's end cut.
fn text(field: &[u8]) -> String {
    let bytes = field.split(|&byte| byte == 0).next().unwrap_or_default();
    let whole = match str::from_utf8(bytes) {
        Err(error) if error.error_len().is_none() && bytes.len() == field.len() => {
            error.valid_up_to()
        }
        _ => bytes.len(),
    };
    String::from_utf8_lossy(&bytes[..whole]).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sealed_file_of_the_right_size_is_mapped() {
        let is_mapped = |size: usize, seals| {
            let file = File::from(memfd_create("ring", MemfdFlags::ALLOW_SEALING).unwrap());
            file.set_len(size as u64).unwrap();
            fcntl_add_seals(&file, seals).unwrap();
            ring::map(&file).is_ok()
        };
        let size = size_of::<Ring>();
        assert!(is_mapped(size, SealFlags::SHRINK));
        assert!(!is_mapped(size, SealFlags::empty()));
        assert!(!is_mapped(size, SealFlags::GROW));
        assert!(!is_mapped(size / 2, SealFlags::SHRINK));

        let plain = tempfile::tempfile().unwrap();
        plain.set_len(size as u64).unwrap();
        assert!(ring::map(&plain).is_err());
    }
}
