//! Output that appears whole or not at all.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, IsTerminal, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use super::signals::remove_on_signal;
use crate::trace::error::{Error, InFile, Result};
use crate::trace::resources::Resources;

const STANDARD_OUTPUT: &str = "standard output";

/// Somewhere to write. Dropped without [`Output::commit`], it leaves the destination as it was.
pub struct Output {
    file: File,
    name: String,
    delivery: Delivery,
}

enum Delivery {
    /// `file` is the destination, which is a pipe, a terminal or a device.
    Direct,
    /// `file` is temporary, and is copied to this stream.
    Copy(File, String),
    /// `file` replaces this path. It has a temporary name only if the file system needs one.
    Rename(PathBuf, Option<TempPath>),
}

impl Output {
    /// Output that is written in order.
    pub fn text(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| *path != "-") else {
            let file = io::stdout().as_fd().try_clone_to_owned().in_file(STANDARD_OUTPUT)?.into();
            return Ok(Self { file, name: STANDARD_OUTPUT.to_owned(), delivery: Delivery::Direct });
        };
        let name = path.display().to_string();
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
            .iter()
            .any(|dir| path.starts_with(dir));
        let old = fs::metadata(path).ok();
        let (file, delivery) = match is_descriptor || old.as_ref().is_some_and(|old| !old.is_file())
        {
            true => (OpenOptions::new().append(true).open(path).in_file(&name)?, Delivery::Direct),
            false => beside(path, old.map(|old| old.permissions())).in_file(&name)?,
        };
        Ok(Self { file, name, delivery })
    }

    /// Output whose file can seek and be read. It refuses a stream that people read.
    pub fn binary(path: Option<&Path>, resources: &Resources) -> Result<Self> {
        let output = Self::text(path)?;
        if !output.is_stream() {
            return Ok(output);
        }
        let Self { file: stream, name, .. } = output;
        let has_content = stream.metadata().is_ok_and(|old| old.is_file() && old.len() > 0);
        if has_content || stream.is_terminal() {
            let what = if has_content { "a file that already has content" } else { "a terminal" };
            return Err(Error::Usage(format!(
                "{name} is {what}, and the output is binary: use -o FILE or a pipe"
            )));
        }
        Ok(Self {
            file: resources.temp_file()?,
            name: resources.temp_name(),
            delivery: Delivery::Copy(stream, name),
        })
    }

    /// Whether what is written goes straight to a pipe, a terminal or a device.
    pub fn is_stream(&self) -> bool {
        matches!(self.delivery, Delivery::Direct)
    }

    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    /// What errors call [`Output::file`].
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Delivers what was written.
    pub fn commit(mut self) -> Result<()> {
        match self.delivery {
            Delivery::Direct => Ok(()),
            Delivery::Copy(mut stream, name) => {
                self.file.rewind().in_file(&self.name)?;
                // A file that the shell opened is left empty rather than half written.
                let copied =
                    io::copy(&mut self.file, &mut stream).inspect_err(|_| drop(stream.set_len(0)));
                copied.map(drop).in_file(&name)
            }
            Delivery::Rename(path, named) => {
                let temp =
                    named.map_or_else(|| give_name(&self.file, &path), Ok).in_file(&self.name)?;
                close(self.file).in_file(&self.name)?;
                temp.persist(&path).map_err(|failure| Error::io(&self.name, failure.error))
            }
        }
    }
}

/// A network file system may report a full disk only when the file is closed.
fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is ours, and is not used again.
    match unsafe { libc::close(std::os::fd::IntoRawFd::into_raw_fd(file)) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

fn temp_names() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".slog2-tools-").permissions(Permissions::from_mode(0o666));
    builder
}

/// A new file in the folder of `path`, or of what `path` links to.
fn beside(path: &Path, permissions: Option<Permissions>) -> io::Result<(File, Delivery)> {
    let mut path = path.to_owned();
    for _ in 0..40 {
        let Ok(target) = fs::read_link(&path) else { break };
        path = folder_of(&path).join(target);
    }
    let (file, named) = match nameless(folder_of(&path)) {
        Some(file) => (file, None),
        None => {
            // The crate's error would name the temporary file, which the user never heard of.
            let made = temp_names().tempfile_in(folder_of(&path)).map_err(|error| {
                io::Error::new(
                    error.kind(),
                    format!(
                        "cannot make a file in the folder {} ({})",
                        folder_of(&path).display(),
                        error.kind()
                    ),
                )
            })?;
            remove_on_signal(made.path());
            let (file, named) = made.into_parts();
            (file, Some(named))
        }
    };
    if let Some(permissions) = permissions {
        let _not_on_every_file_system = file.set_permissions(permissions);
    }
    Ok((file, Delivery::Rename(path, named)))
}

/// A file that has no name until it is whole, so that not even SIGKILL leaves litter.
#[cfg(target_os = "linux")]
fn nameless(folder: &Path) -> Option<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let mut options = OpenOptions::new();
    options.read(true).write(true).custom_flags(libc::O_TMPFILE);
    options.open(folder).ok().filter(|_| Path::new("/proc/self/fd").exists())
}

#[cfg(not(target_os = "linux"))]
fn nameless(_folder: &Path) -> Option<File> {
    None
}

fn give_name(file: &File, beside: &Path) -> io::Result<TempPath> {
    use std::ffi::CString;
    use std::os::{fd::AsRawFd, unix::ffi::OsStrExt};
    let from = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    let link = |path: &Path| {
        remove_on_signal(path);
        let to = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: both paths are C strings that outlive the call.
        match unsafe {
            libc::linkat(
                libc::AT_FDCWD,
                from.as_ptr(),
                libc::AT_FDCWD,
                to.as_ptr(),
                libc::AT_SYMLINK_FOLLOW,
            )
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    };
    Ok(temp_names().make_in(folder_of(beside), link)?.into_temp_path())
}
