//! Writing a table's rows as drawables, and reporting what was assumed.

use super::TableOptions;
use super::cells::Form;
use super::columns::{Role, Unit};
use super::composites::Composites;
use super::lines::{Lines, Repeats, whole};
use super::meaning::Table;
use crate::base::error::Result;
use crate::base::report::Report;
use crate::base::source::Source;
use crate::base::text_file::line_at;
use crate::formats::import::categories::Categories;
use crate::slog2::writer::Writer;
use crate::trace::category::Topology;
use crate::trace::drawable::{Builder, Vertex};

/// The numbers by which a spreadsheet knows the years 2000 to 2049.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 36_526.0..54_789.0;

pub fn import(source: Source, mut writer: Writer, options: &TableOptions) -> Result<Report> {
    let resources = writer.resources().clone();
    let table = Table::open(source, options)?;
    let mut categories = Categories::new(table.source.name(), &resources);
    let mut lines = Lines::new(match table.layout.has(Role::EndLine) {
        _ if table.is_printed => Repeats::Same,
        true => Repeats::Refused,
        false => Repeats::Apart,
    });
    if let Some(like) = &options.like {
        categories.borrow(like, |name| table.spell(name));
    }
    let (mut composites, mut builder) =
        (Composites::new(options.like.as_ref(), &resources), Builder::default());
    let (mut done, mut backward, mut endless) = (0, 0, 0);
    let (mut nameless, mut totals, mut ends_in_total, mut unused_date) = (0, 0u64, false, None);
    let mut may_be_days = !table.is_printed
        && options.unit.is_none()
        && table.units[0] == Unit::S
        && table.origin.is_none();
    writer.expect_any_order();
    resources.progress.expect(table.source.len());
    let skipped = table.rows(|row| {
        if done == 0 {
            unused_date = table.unused_date(row);
        }
        ends_in_total = table.says_total(row);
        totals += u64::from(ends_in_total);
        nameless += u64::from(table.is_nameless(row));
        resources.progress.advance(row.at - std::mem::replace(&mut done, row.at));
        let ((start, end), [first, last]) = (table.interval(row, writer.rounding())?, table.lines(row, &mut lines)?);
        categories.check_names(lines.name_bytes)?;
        let topology = match &table.cell(row, Role::Topology)[..] {
            "" if first != last => Topology::Arrow,
            "" if end.is_none() => Topology::Event,
            "" => Topology::State,
            word => Topology::named(word.as_bytes())
                .ok_or_else(|| table.bad(row, Role::Topology, "expected state, event or arrow"))?,
        };
        endless += u64::from(
            end.is_none() && (table.layout.has(Role::End) || table.layout.has(Role::Duration)),
        );
        let ends = [Vertex::new(start, first), Vertex::new(end.unwrap_or(start), last)];
        backward += u64::from(topology == Topology::State && ends[1].time < start);
        may_be_days &= ends.iter().all(|end| SPREADSHEET_DAYS.contains(&end.time));
        let category = table.category(row, topology, &mut categories)?;
        let drawable = match topology {
            Topology::Event if ends[0] == ends[1] => {
                builder.event(category, ends[0], &categories.info)?
            }
            Topology::Event => {
                return Err(table.bad(row, Role::End, "an event ends when and where it starts: leave its end empty, or make it a state"));
            }
            _ => builder.primitive(topology, category, &categories.info, ends)?,
        };
        match &table.cell(row, Role::Composite)[..] {
            "" => writer.push(drawable)?,
            serial => composites.add(
                whole(serial)
                    .ok_or_else(|| table.bad(row, Role::Composite, "expected a whole number"))?,
                drawable,
            )?,
        }
        Ok(true)
    })?;
    resources.progress.advance(table.source.len() - done);
    composites.finish(&mut categories, &mut writer)?;

    let (mut metadata, mut report) = (options.like.clone().unwrap_or_default(), Report::default());
    if options.like.is_none() {
        lines.describe(&mut metadata);
        metadata.annotations.origin_ns = table.origin;
    }
    if may_be_days && done > 0 {
        report.say("time-unit", "the times were taken as seconds: if they are a spreadsheet's dates, give --time-unit d");
    }
    let is_assumed = options.unit.is_none() && !table.saw(Form::Date) && !table.saw(Form::Clock);
    if let Some(heading) =
        table.unknown_unit().filter(|_| is_assumed && table.units == [Unit::S; 3])
    {
        report.say("time-unit", format!("`{heading}` names no known unit, so its numbers were taken as seconds: --time-unit gives another"));
    }
    if let Some(heading) = unused_date.filter(|_| table.saw(Form::Clock)) {
        report.say("unused-date", format!("the times of day were all put on one day, without the column `{heading}`: to use it, put the date in each start and end"));
    }
    if let Some((at, what)) = skipped.first_damage {
        let what = format!("skipped; the first: line {}: {what}", line_at(&table.source, at));
        report.tally("damaged-rows", skipped.damaged, "damaged row", &what);
        metadata.annotations.partial = true;
    }
    report.tally("total-rows", skipped.totals, "row", "of totals skipped");
    if ends_in_total && totals == 1 {
        report.say(
            "total-rows",
            "the last row was kept, but may be a total of the others: if so, remove it",
        );
    }
    report.tally("nameless-rows", nameless, "row", "without a category: kept under an empty name");
    report.tally("endless-rows", endless, "row", "without an end: kept as instants");
    report.tally(
        "backward-states",
        backward,
        "state",
        "with the end before the start: kept as given",
    );
    categories.finish(&mut metadata, &mut report);
    metadata.annotations.record("import", options);
    Ok(report.and(writer.finish(metadata)?))
}
