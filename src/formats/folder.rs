//! The file by which a folder is a trace.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::report::a_few;

/// `path`, or in a folder the anchor of its OTF2 archive or a file of its HPCToolkit database.
pub fn entry(path: &Path) -> Result<PathBuf> {
    let files = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut anchors: Vec<_> = files
        .filter(|file| file.extension().is_some_and(|e| e == "otf2") && file.is_file())
        .collect();
    if anchors.len() > 1 {
        anchors.sort();
        let what = format!(
            "it has several OTF2 archives: name one of {}",
            a_few(anchors.iter().map(|file| file.display()))
        );
        return Err(Error::input(&path.display().to_string(), what));
    }
    let database = ["meta.db", "experiment.xml", "trace.db"]
        .map(|name| path.join(name))
        .into_iter()
        .find(|file| file.is_file());
    Ok(anchors.pop().or(database).unwrap_or_else(|| path.to_owned()))
}
