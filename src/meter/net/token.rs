//! The secret that a sender shows its collector. It is never on a command line, where other users
//! could read it: it is in a variable, or in a private file that is named after the port.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use tempfile::{NamedTempFile, TempPath};

use crate::base::resources::cache_folder;
use crate::base::token::random;

pub const VARIABLE: &str = "TRACE_METER_TOKEN";

fn given() -> Option<String> {
    env::var(VARIABLE).ok().filter(|token| !token.is_empty())
}

fn path(port: u16) -> io::Result<PathBuf> {
    let folder = cache_folder().ok_or_else(|| io::Error::other("HOME is not set"))?;
    Ok(folder.join(format!("meter-{port}.token")))
}

/// The token that the user gave, or else a new one.
pub fn choose() -> io::Result<String> {
    given().map_or_else(random, Ok)
}

/// Leaves a new token where senders look, until the result is dropped.
pub fn publish(token: &str, port: u16) -> io::Result<Option<TempPath>> {
    if given().is_some() {
        return Ok(None);
    }
    let path = path(port)?;
    let folder = path.parent().expect("the file is in a folder");
    fs::create_dir_all(folder)?;
    let mut private = NamedTempFile::new_in(folder)?;
    private.write_all(token.as_bytes())?;
    private.persist(&path)?;
    TempPath::try_from_path(path).map(Some)
}

/// The token for the collector on a port.
pub fn find(port: u16) -> io::Result<String> {
    let none = |_| {
        let what = format!(
            "no collector of yours has left a token for port {port}, and {VARIABLE} is not set: start the collector first, or set that at both ends"
        );
        io::Error::other(what)
    };
    given().map_or_else(|| path(port).and_then(fs::read_to_string).map_err(none), Ok)
}
