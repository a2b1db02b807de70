//! Reading primitives that are to be grouped anew, and sorting them into their groups.

use foldhash::HashSet;

use crate::base::batch::Key;
use crate::base::error::Result;
use crate::base::report::Report;
use crate::base::sorter::Sorter;
use crate::slog2::reader::Reader;
use crate::slog2::unpack::unpack;
use crate::trace::drawable::{Drawable, Primitives};
use crate::trace::order::Order;
use crate::trace::split::part_of;

/// Reads in start order, with the composites that hold a category being grouped taken apart.
pub fn read_loose(
    reader: &Reader,
    is_grouped: impl Fn(i32) -> bool,
    mut take: impl FnMut(Drawable<'_>) -> Result<()>,
) -> Result<Report> {
    let holds_one = |composite: Drawable<'_>| {
        composite.primitives().any(|member| is_grouped(member.category()))
    };
    // If one part of a split composite goes, all of them do.
    let mut doomed = HashSet::default();
    if reader.metadata().annotations.split_composites {
        reader.drawables(Order::Start).for_each(|drawable| {
            doomed.extend(part_of(drawable).filter(|_| holds_one(drawable)));
            Ok(())
        })?;
    }
    let mut count = 0;
    let open = |composite: Drawable<'_>| {
        let goes =
            holds_one(composite) || part_of(composite).is_some_and(|id| doomed.contains(&id));
        goes.then(|| count += 1)
    };
    unpack(reader.drawables(Order::Start), open, |drawable, _| take(drawable))?;
    let mut report = Report::default();
    report.tally(
        "opened-composites",
        count,
        "composite",
        "of the input taken apart for holding a category being grouped",
    );
    Ok(report)
}

/// Sorts a primitive under the key of its group.
pub fn shelve(sorter: &mut Sorter, group: Key, primitive: Drawable<'_>) -> Result<()> {
    sorter.push(group, [&primitive.stamp.opened.to_ne_bytes(), primitive.bytes])
}

/// The primitive in a record that [`shelve`] made.
pub fn unshelve(record: &[u8]) -> Option<Drawable<'_>> {
    let (opened, rest) = record.split_first_chunk()?;
    Primitives { rest, opened: u64::from_ne_bytes(*opened) }.next()
}
