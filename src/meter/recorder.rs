//! The file that grows while the meter runs.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::base::error::{Error, InFile, Result};
use crate::base::resources::Resources;
use crate::formats::recording::{Entry, Header, json_line};

/// So much is written at once even before a flush.
const BUFFER: usize = 1 << 16;

pub struct Recorder {
    pub path: PathBuf,
    file: File,
    /// Whole lines, so that a reader or a kill finds only whole lines in the file.
    pending: Vec<u8>,
    has_begun: bool,
}

impl Recorder {
    /// Opens `OUTPUT.part`, or a temporary file if `output` is a device or a pipe.
    pub fn new(output: &Path, origin_ns: i64, resources: &Resources) -> Result<Self> {
        let name = output.display().to_string();
        let old = fs::metadata(output).ok();
        if output == "-" {
            return Err(Error::Usage(format!("-o {name}: expected a file, such as run.slog2")));
        }
        let (file, path) = if old.is_some_and(|old| !old.is_file()) {
            let made = tempfile::Builder::new().suffix(".part").tempfile_in(&resources.tmpdir);
            made.and_then(|made| Ok(made.keep()?)).in_file(&resources.temp_name())?
        } else {
            let mut path = output.as_os_str().to_owned();
            path.push(".part");
            let file = OpenOptions::new().create(true).append(true).open(&path);
            (file.in_file(&format!("{name}.part"))?, path.into())
        };
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            let what = "another meter is recording to it: choose another name, or use --collect";
            return Err(Error::input(&name, what));
        }
        Ok(Self { path, file, pending: json_line(&Header::new(origin_ns)), has_begun: false })
    }

    pub fn add(&mut self, entry: &Entry) -> io::Result<()> {
        self.pending.extend(json_line(entry));
        if self.pending.len() > BUFFER { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        // What an earlier run left is kept until this one has started.
        if !std::mem::replace(&mut self.has_begun, true) {
            self.file.set_len(0)?;
        }
        self.file.write_all(self.pending.drain(..).as_slice())
    }

    /// For a run that never started.
    pub fn abandon(self) {
        if self.file.metadata().is_ok_and(|file| file.len() == 0) {
            let _only_an_empty_file = fs::remove_file(self.path);
        }
    }
}
