//! Grouping primitives into composites.

mod by_info;
mod by_major;

use serde::Serialize;

use crate::base::batch::Batch;
use crate::base::error::{Error, Result};
use crate::base::report::Report;
use crate::slog2::reader::Reader;
use crate::slog2::writer::Writer;
use crate::trace::drawable::{Builder, Drawable};
use crate::trace::info::Format;
use crate::trace::split::part_info;

/// The name of a composite's category starts with this.
const PREFIX: &str = "COMP_TYP";

/// What to group: either `major`, or `by_info`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CompositeOptions {
    /// Globs for the states that each become a composite.
    pub major: Vec<String>,
    /// Globs for the drawables that join the major they lie within.
    pub minor: Vec<String>,
    /// Info keys whose values a minor must share with its major.
    pub same: Vec<String>,
    /// Group all primitives of a timeline that have the same value of this info key.
    pub by_info: Option<String>,
    /// Values of `by_info` that mean none.
    pub unless: Vec<String>,
    /// The line map that defines timelines, by title or number.
    pub map: Option<String>,
    /// A name that matches nothing is a warning, not an error.
    #[serde(skip)]
    pub allow_missing: bool,
}

/// Copies a trace with some of its primitives grouped into composites.
pub fn composite(
    reader: &Reader,
    mut writer: Writer,
    options: &CompositeOptions,
) -> Result<Report> {
    let by_major =
        !(options.minor.is_empty() && options.same.is_empty() && options.major.is_empty());
    let misuse = match &options.by_info {
        Some(_) if by_major => Some("--by-info goes without --major, --minor and --same"),
        None if options.major.is_empty() => {
            Some("say what to group, with --major CATEGORY or --by-info KEY")
        }
        None if !options.unless.is_empty() => Some("--unless goes only with --by-info"),
        _ => None,
    };
    if let Some(misuse) = misuse {
        return Err(Error::Usage(misuse.to_owned()));
    }
    let mut metadata = reader.metadata().clone();
    metadata.annotations.record("composite", options);
    writer.expect_any_order();
    let mut output = Output { writer, builder: Builder::default(), splits: 0 };
    let mut report = match &options.by_info {
        Some(key) => by_info::group(reader, key, options, &mut metadata, &mut output)?,
        None => by_major::group(reader, options, &mut metadata, &mut output)?,
    };
    let what =
        "split into parts for having more than 32,767 members; later tools keep the parts together";
    report.tally("split-composites", output.splits, "composite", what);
    Ok(report.and(output.writer.finish(metadata)?))
}

/// A composite that is gathering its members.
#[derive(Debug, Default)]
struct Gathering {
    category: i32,
    info: Vec<u8>,
    members: Batch,
    /// Parts of it have been written, and `info` says so.
    is_split: bool,
}

impl Gathering {
    fn begin(&mut self, category: i32, info: &[u8]) {
        info.clone_into(&mut self.info);
        (self.category, self.is_split) = (category, false);
    }
}

struct Output {
    writer: Writer,
    builder: Builder,
    splits: u64,
}

impl Output {
    /// Writes the members so far as a part, when more are to come than one composite holds.
    fn write_part(&mut self, gathering: &mut Gathering, format: &Format) -> Result<()> {
        if !gathering.is_split {
            gathering.info = part_info(format, &gathering.info, self.splits);
            gathering.is_split = true;
            self.splits += 1;
        }
        self.write(gathering, None)
    }

    /// Writes the members so far, and `head` before them.
    fn write(&mut self, gathering: &mut Gathering, head: Option<Drawable<'_>>) -> Result<()> {
        let members = head.into_iter().chain(gathering.members.drawables());
        self.writer.push(self.builder.composite(
            gathering.category,
            &gathering.info,
            members,
        )?)?;
        gathering.members.clear();
        Ok(())
    }
}
