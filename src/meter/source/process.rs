//! What `/proc` tells of one process.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use foldhash::HashMap;
use rustix::param::{clock_ticks_per_second, page_size};

static TICKS_PER_SECOND: LazyLock<f64> = LazyLock::new(|| clock_ticks_per_second() as f64);
static PAGE_SIZE: LazyLock<f64> = LazyLock::new(|| page_size() as f64);

/// Reads a small file of `/proc` from its start.
pub fn reread<T>(file: &File, parse: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
    let mut buffer = [0; 1024];
    let size = file.read_at(&mut buffer, 0).ok()?;
    parse(&buffer[..size])
}

/// The entries of a folder that are numbers.
pub fn numbers_in(folder: &str) -> Vec<i32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The number after `key:` in a file of such lines.
fn field(text: &[u8], key: &str) -> Option<f64> {
    let mut lines = text.split(|&byte| byte == b'\n');
    let rest = lines.find_map(|line| line.strip_prefix(key.as_bytes())?.strip_prefix(b":"))?;
    str::from_utf8(rest).ok()?.trim().parse().ok()
}

/// The sums include the children that the process has waited for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stat {
    pub state: u8,
    pub parent: i32,
    pub is_thread: bool,
    pub cpu_seconds: f64,
    pub faults: f64,
    pub major_faults: f64,
    pub threads: f64,
    pub resident: f64,
}

impl Stat {
    fn parse(text: &[u8]) -> Option<Self> {
        // The name, in brackets, may itself hold brackets and spaces.
        let rest = str::from_utf8(&text[memchr::memrchr(b')', text)? + 1..]).ok()?;
        let fields: Vec<_> = rest.split_ascii_whitespace().take(36).collect();
        // Numbered as in proc(5).
        let sum = |numbers: &[usize]| -> Option<f64> {
            numbers.iter().map(|number| fields.get(number - 3)?.parse::<f64>().ok()).sum()
        };
        Some(Self {
            state: *fields.first()?.as_bytes().first()?,
            parent: sum(&[4])? as i32,
            is_thread: sum(&[38])? < 0.0,
            cpu_seconds: sum(&[14, 15, 16, 17])? / *TICKS_PER_SECOND,
            faults: sum(&[10, 11, 12, 13])?,
            major_faults: sum(&[12, 13])?,
            threads: sum(&[20])?,
            resident: sum(&[24])? * *PAGE_SIZE,
        })
    }

    /// A first thread that exits before the others shows as a zombie too.
    pub fn has_ended(&self) -> bool {
        matches!(self.state, b'Z' | b'X') && self.threads <= 1.0
    }
}

/// Its files stay open, so they never come to mean a later process with the same id.
pub struct Process {
    pub pid: i32,
    pub stat: Stat,
    stat_file: File,
    io_file: Option<File>,
    switches: HashMap<i32, f64>,
}

impl Process {
    pub fn open(pid: i32) -> Option<Self> {
        let stat_file = File::open(format!("/proc/{pid}/stat")).ok()?;
        let stat = reread(&stat_file, Stat::parse).filter(|stat| !stat.is_thread)?;
        Some(Self { pid, stat, stat_file, io_file: None, switches: HashMap::default() })
    }

    /// Reads [`Process::stat`] again. False once the process is gone.
    pub fn refresh(&mut self) -> bool {
        reread(&self.stat_file, Stat::parse).map(|stat| self.stat = stat).is_some()
    }

    /// Bytes read and written by system calls, then from and to block devices.
    pub fn io(&mut self) -> Option<[f64; 4]> {
        if self.io_file.is_none() {
            self.io_file = File::open(format!("/proc/{}/io", self.pid)).ok();
        }
        reread(self.io_file.as_ref()?, |text| {
            let bytes = |key| field(text, key);
            Some([bytes("rchar")?, bytes("wchar")?, bytes("read_bytes")?, bytes("write_bytes")?])
        })
    }

    pub fn threads(&self) -> Vec<i32> {
        numbers_in(&format!("/proc/{}/task", self.pid))
    }

    /// The context switches of its living threads since the last call.
    pub fn new_switches(&mut self) -> f64 {
        let count = |thread: i32| {
            let text = fs::read(format!("/proc/{}/task/{thread}/status", self.pid)).ok()?;
            let both = field(&text, "voluntary_ctxt_switches")?
                + field(&text, "nonvoluntary_ctxt_switches")?;
            Some((thread, both))
        };
        let now = self.threads().into_iter().filter_map(count).collect();
        let old = std::mem::replace(&mut self.switches, now);
        let growth = |(thread, now): (&i32, &f64)| (now - old.get(thread).unwrap_or(&0.0)).max(0.0);
        self.switches.iter().map(growth).sum()
    }

    pub fn has_in_environment(&self, text: &str) -> bool {
        let environment = fs::read(format!("/proc/{}/environ", self.pid)).unwrap_or_default();
        memchr::memmem::find(&environment, text.as_bytes()).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_look_like_fields() {
        let mut text =
            b"7 (a) Z 9 (\xff) S 42 7 7 0 -1 0 100 20 3 1 0 0 0 0 20 0 5 0 1 1 2".to_vec();
        text.extend(b" 0 0 0 0 0 0 0 0 0 0 0 0 0 17 1 0\n");
        let stat = Stat::parse(&text).unwrap();
        assert_eq!((stat.state, stat.parent, stat.is_thread), (b'S', 42, false));
        assert_eq!((stat.faults, stat.major_faults, stat.threads), (124.0, 4.0, 5.0));
        assert_eq!(stat.resident, 2.0 * *PAGE_SIZE);
    }
}
