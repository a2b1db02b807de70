//! Files that hold a profile: Cube's, and our own JSON (docs/profile.md).

mod read;
mod write;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::cube;
use crate::base::error::Result;
use crate::base::report::Report;
use crate::base::resources::Resources;
use crate::base::source::Source;
use crate::base::text_file;
use crate::trace::profile::{Budget, Fold, Profile};
pub use write::Saving;

const FORMAT: &str = "slog2-tools profile";
const VERSION: u32 = 1;
/// The version in which a row may be an object with only some ranks. It is written only if needed.
const SPARSE_VERSION: u32 = 2;

/// Whether a file that starts so holds a profile.
pub fn is_profile(start: &[u8]) -> bool {
    cube::is_cube(start) || {
        let text = text_file::decode(start);
        text.trim_start().starts_with('{') && text.contains(&format!("\"{FORMAT}\""))
    }
}

/// A Cube profile, or one that `trace-profile` saved, in memory that other profiles share.
pub fn read_within(
    source: &Source,
    resources: &Resources,
    budget: &Budget,
) -> Result<(Profile, Report)> {
    let budget = &budget.for_file(source.name());
    if cube::is_cube(&source.bytes(0, 512)?) {
        return cube::read(source, resources, budget);
    }
    let (text, report) = text_file::decode_source(source.clone(), resources)?;
    Ok((read::read(&text, budget)?, report))
}

#[derive(Serialize, Deserialize)]
struct SavedMetric {
    name: String,
    parent: Option<String>,
    unit: String,
    fold: Fold,
}

#[derive(Serialize, Deserialize)]
struct SavedPath<'a> {
    name: Cow<'a, str>,
    parent: Option<usize>,
}
