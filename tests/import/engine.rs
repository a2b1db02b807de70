//! Finding Perfetto's engine, which `.ci/checks/import` installs.

use std::env;
use std::path::{Path, PathBuf};

/// The command that loads a trace and runs queries on it, if the engine is installed.
pub fn perfetto() -> Option<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = env::var_os("PERFETTO_ENGINE").map_or(root.join("target/perfetto"), PathBuf::from);
    let driver = root.join("tests/import/perfetto.mjs");
    let command = format!("node '{}' '{}'", driver.display(), folder.display());
    folder.join("engine_bundle.js").exists().then_some(command)
}
