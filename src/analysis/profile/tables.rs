//! A profile's tables: the call tree, suggestions, and views by rank.

use std::io::{self, Write};

use super::variation::{Spread, View, repeats, views};
use crate::analysis::table::{Cell, Table, TableFormat, push_number, show_amount};
use crate::formats::print::csv_cell;
use crate::trace::profile::{ALL, Fold, Member, Profile, Row, value};
use crate::trace::report::{a_few, counted};
use crate::trace::timelines::Ranges;

/// The points of the curve that `--thresholds` gives.
const THRESHOLDS: [f64; 11] = [0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0];
const LONGEST_NAME: usize = 120;
/// How many characters text keeps of the start and of the end of a long path.
const PATH_ENDS: [usize; 2] = [24, 72];
const DEEPEST_INDENT: usize = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum SortBy {
    Total,
    #[value(name = "self")]
    Own,
    Q,
    Name,
    /// As first met in the input
    None,
}

/// What to show of a profile.
#[derive(Debug, Clone)]
pub struct Shown<'a> {
    pub profile: &'a Profile,
    /// The metric of a table that has only one.
    pub metric: usize,
    /// Those of a table that has several.
    pub metrics: Vec<usize>,
    /// Self values, not totals.
    pub own: bool,
    /// The values are differences from a baseline.
    pub is_change: bool,
    pub threshold: f64,
    pub sort: Option<SortBy>,
    pub depth: Option<usize>,
    /// The most rows of a ranked list.
    pub top: usize,
    pub format: TableFormat,
    /// `rank` or `host`.
    pub noun: &'static str,
}

/// Ranks as `--ranks` takes them, `0-3,8`, or hosts with commas between them.
pub fn show_ranks<'a>(ranks: impl IntoIterator<Item = &'a Member>) -> String {
    let ranks: Vec<_> = ranks.into_iter().collect();
    let Some(numbers) = ranks.iter().map(|rank| rank.number()).collect::<Option<Vec<_>>>() else {
        return ranks.iter().map(|rank| &rank.name[..]).collect::<Vec<_>>().join(",");
    };
    let sources = numbers.chunk_by(|a, b| a.0 == b.0);
    let lists = sources.map(|run| format!("{}{}", run[0].0, Ranges(run.iter().map(|rank| rank.1))));
    lists.collect::<Vec<_>>().join(",")
}

/// The start of a list that has commas between its items, if the whole is too long for a line.
pub fn shorten(list: &str) -> String {
    match list.len() > 40 {
        true => a_few(list.split(',')).replace(", ", ","),
        false => list.to_owned(),
    }
}

/// A name without the end of a long list of template arguments or parameters.
fn brief(name: &str) -> String {
    name.char_indices()
        .nth(LONGEST_NAME)
        .map_or(name.to_owned(), |(at, _)| format!("{}…", &name[..at]))
}

/// A path without its middle, if the whole is too long for a line.
pub fn short_path(path: &str) -> String {
    let ([head, tail], length) = (PATH_ENDS, path.chars().count());
    if length <= head + 1 + tail {
        return path.to_owned();
    }
    path.chars().take(head).chain(['…']).chain(path.chars().skip(length - tail)).collect()
}

/// A bar one character wide, as high as `share`.
fn glyph(share: f64) -> char {
    [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][((share * 8.0 - 1e-9).ceil() as usize).min(8)]
}

impl Shown<'_> {
    fn is_text(&self) -> bool {
        self.format == TableFormat::Text
    }

    fn rank(&self, rank: usize) -> Cell {
        Cell::text(&self.profile.ranks[rank].name)
    }

    /// "time of a/b" or "self time of a/b".
    pub fn title(&self, path: usize) -> String {
        format!("{} of {}", self.subject(), short_path(&self.profile.paths.full_name(path)))
    }

    /// What the values are, such as "self time".
    pub fn subject(&self) -> String {
        let (own, metric) =
            (if self.own { "self " } else { "" }, &self.profile.metrics[self.metric]);
        let change = if self.is_change { "change in " } else { "" };
        format!("{change}{own}{}", metric.name)
    }

    /// The values of one path.
    pub fn row(&self, path: usize) -> &Row {
        &self.profile.metrics[self.metric].rows(self.own)[path]
    }

    /// The path whose view of the metric is suggested first, or else the whole.
    pub fn most_uneven(&self) -> usize {
        let all = views(self.profile, &[self.metric], self.own);
        all.iter().find(|view| self.varies(&view.spread)).map_or(ALL, |view| view.path)
    }

    fn varies(&self, spread: &Spread) -> bool {
        spread.q >= self.threshold
    }

    /// The call tree of one metric.
    pub fn tree(&self) -> Table {
        let (paths, metric) = (&self.profile.paths, &self.profile.metrics[self.metric]);
        let spreads =
            |rows: &[Row]| rows.iter().map(|row| Spread::of(row, metric.fold)).collect::<Vec<_>>();
        let (total, own) = (spreads(&metric.total), spreads(&metric.own));
        let chosen = if self.own { &own } else { &total };
        let varies = |path: usize| self.row(path).is_some() && self.varies(&chosen[path]);
        let mut varies_below = vec![false; paths.len()];
        for path in (1..paths.len()).rev() {
            varies_below[paths.parent(path)] |= varies_below[path] || varies(path);
        }
        let order = paths.walk(|children| {
            children.retain(|&child| metric.total[child].is_some() || metric.own[child].is_some());
            children.sort_by(|&a, &b| match self.sort {
                None => chosen[b].whole.total_cmp(&chosen[a].whole),
                Some(SortBy::Total) => total[b].whole.total_cmp(&total[a].whole),
                Some(SortBy::Own) => own[b].whole.total_cmp(&own[a].whole),
                Some(SortBy::Q) => chosen[b].q.total_cmp(&chosen[a].q),
                Some(SortBy::Name) => paths.name(a).cmp(paths.name(b)),
                Some(SortBy::None) => a.cmp(&b),
            });
        });
        let mut table = Table::new(match self.is_text() {
            true => "total,self,q,worst,call path",
            false => "metric,path,depth,total,self,q,worst,varies,varies_below",
        });
        for (path, depth) in
            order.into_iter().filter(|at| self.depth.is_none_or(|most| at.1 <= most))
        {
            let worst =
                self.row(path).as_ref().map_or(Cell::Empty, |_| self.rank(chosen[path].worst));
            let [all, alone] = [&total, &own].map(|of| Cell::amount(of[path].whole, &metric.unit));
            let q = Cell::ratio(chosen[path].q);
            if self.is_text() {
                let bar = glyph(chosen[path].whole / total[paths.parent(path)].whole);
                let marks = [(varies(path), " ~"), (varies_below[path], " *")];
                let marks: String = marks.iter().filter(|mark| mark.0).map(|mark| mark.1).collect();
                let indent = "  ".repeat(depth.min(DEEPEST_INDENT));
                let name = Cell::text(format!("{indent}{bar} {}{marks}", brief(paths.name(path))));
                table.rows.push(vec![all, alone, q, worst, name]);
            } else if path != ALL {
                let [name, full] = [metric.name.clone(), paths.full_name(path)].map(Cell::Text);
                let [here, below] =
                    [varies(path), varies_below[path]].map(|is| Cell::count(is.into()));
                table.rows.push(vec![
                    name,
                    full,
                    Cell::count(depth),
                    all,
                    alone,
                    q,
                    worst,
                    here,
                    below,
                ]);
            }
        }
        let how = match metric.fold {
            Fold::Sum => "summed over",
            Fold::Min => "the least of",
            Fold::Max => "the greatest of",
        };
        let ranks = counted(self.profile.ranks.len() as u64, self.noun);
        table.before = vec![format!("{}: {}, {how} {ranks}", self.profile.name, metric.name)];
        let metrics = self.profile.metric_order().into_iter().map(|at| &self.profile.metrics[at]);
        let metrics: Vec<_> =
            metrics.filter(|m| m.total[ALL].is_some()).map(|m| &m.name[..]).collect();
        table.after = vec![
            format!(
                "~ varies across {}s (q >= {}); * a path below does. --suggest ranks them.",
                self.noun, self.threshold
            ),
            format!("--metric: {}", metrics.join(", ")),
        ];
        table
    }

    /// The views that vary, the most rewarding first.
    pub fn suggestions(&self) -> Table {
        let all = views(self.profile, &self.metrics, self.own);
        let varying: Vec<_> = all.iter().filter(|view| self.varies(&view.spread)).collect();
        let is_new = |view: &&&View| {
            !self.is_text() || !repeats(self.profile, view, &self.metrics, self.own)
        };
        let distinct: Vec<_> = varying.iter().filter(is_new).collect();
        let mut table = Table::new("saving,mean,max,q,highest,metric,path");
        for view in distinct.iter().take(self.top) {
            let (metric, spread) = (&self.profile.metrics[view.metric], view.spread);
            let row = &metric.rows(self.own)[view.path];
            let is_high = |rank: &usize| value(row, *rank) >= spread.mean + spread.saving() / 2.0;
            let high = show_ranks(
                (0..self.profile.ranks.len()).filter(is_high).map(|at| &self.profile.ranks[at]),
            );
            let mut cells = [spread.saving(), spread.mean, spread.max]
                .map(|v| Cell::amount(v, &metric.unit))
                .to_vec();
            cells.push(Cell::ratio(spread.q));
            let path = self.profile.paths.full_name(view.path);
            let (high, path) =
                if self.is_text() { (shorten(&high), short_path(&path)) } else { (high, path) };
            cells.extend([high, metric.name.clone(), path].map(Cell::Text));
            table.rows.push(cells);
        }
        let removed = share(all.len() - varying.len(), all.len());
        table.after.push(format!(
            "{} of {} non-zero views vary (q >= {}): the threshold removed {:.1}%.",
            varying.len(),
            all.len(),
            self.threshold,
            removed * 100.0
        ));
        if table.rows.len() < varying.len() {
            let (same, more) = (varying.len() - distinct.len(), distinct.len() - table.rows.len());
            let parts = [(same, "that repeat another's values"), (more, "past --top")];
            let some = parts.iter().filter(|(count, _)| *count > 0);
            let some: Vec<_> = some.map(|(count, why)| format!("{count} {why}")).collect();
            table.after.push(format!("Not shown: {}.", some.join(", and ")));
        }
        table.facts = vec![
            ("threshold", Cell::ratio(self.threshold)),
            ("views", Cell::count(all.len())),
            ("suggested", Cell::count(varying.len())),
            ("removed", Cell::share(removed)),
        ];
        table
    }

    /// How many views each threshold leaves.
    pub fn thresholds(&self) -> Table {
        let all = views(self.profile, &self.metrics, self.own);
        let mut points = THRESHOLDS.to_vec();
        points.push(self.threshold);
        points.sort_by(f64::total_cmp);
        points.dedup();
        let mut table = Table::new("threshold,suggested,views,removed");
        for point in points {
            let left = all.iter().filter(|view| view.spread.q >= point).count();
            let removed = Cell::share(share(all.len() - left, all.len()));
            table.rows.push(vec![
                Cell::Number(point, point.to_string()),
                Cell::count(left),
                Cell::count(all.len()),
                removed,
            ]);
        }
        table
    }

    /// One view by rank. `parts` has the element count and surface area of each rank in a mesh.
    pub fn by_rank(&self, path: usize, parts: Option<&[(usize, f64)]>) -> Table {
        let metric = &self.profile.metrics[self.metric];
        let (row, amount) = (self.row(path), |value| Cell::amount(value, &metric.unit));
        let spread = Spread::of(row, metric.fold);
        let mut order: Vec<_> = (0..self.profile.ranks.len()).collect();
        if matches!(self.sort, Some(SortBy::Total | SortBy::Own)) {
            let by = &metric.rows(self.sort == Some(SortBy::Own))[path];
            order.sort_by(|&a, &b| value(by, b).total_cmp(&value(by, a)));
        }
        let mut table = Table::new(match parts {
            Some(_) => "rank,host,severity,elements,area,per_element,per_area,",
            None => "rank,host,total,self,",
        });
        for rank in order {
            let host = self.profile.ranks[rank].host.clone().map_or(Cell::Empty, Cell::Text);
            let (mut cells, severity) = (vec![self.rank(rank), host], value(row, rank));
            let per = |size: f64| if size > 0.0 { amount(severity / size) } else { Cell::Empty };
            match parts.map(|parts| parts[rank]) {
                Some((elements, area)) => cells.extend([
                    amount(severity),
                    Cell::count(elements),
                    Cell::amount(area, ""),
                    per(elements as f64),
                    per(area),
                ]),
                None => cells.extend(
                    [&metric.total, &metric.own].map(|rows| amount(value(&rows[path], rank))),
                ),
            }
            cells.push(Cell::text(
                "█".repeat((severity / spread.max * 24.0).round().clamp(0.0, 24.0) as usize),
            ));
            table.rows.push(cells);
        }
        if self.noun == "host" {
            table.remove("host");
            table.columns[0] = "host";
        }
        if !self.is_text() {
            table.remove("");
        }
        let [mean, max] = [spread.mean, spread.max].map(|value| show_amount(value, &metric.unit));
        let worst = self.profile.ranks.get(spread.worst).map_or("-", |rank| &rank.name);
        table.before.push(format!(
            "{}: mean {mean}, max {max} on {} {worst}, q {:.3}",
            self.title(path),
            self.noun,
            spread.q
        ));
        table.facts = vec![
            ("metric", Cell::text(&metric.name)),
            ("unit", Cell::text(&metric.unit)),
            ("path", Cell::text(self.profile.paths.full_name(path))),
            ("mean", amount(spread.mean)),
            ("max", amount(spread.max)),
            ("q", Cell::ratio(spread.q)),
        ];
        table
    }

    /// Every non-zero view, a line for each rank. It is written as it is made, being long.
    pub fn write_views(&self, out: &mut dyn Write) -> io::Result<()> {
        let (paths, is_text) = (&self.profile.paths, self.is_text());
        let quote = |text: &str| {
            if is_text {
                crate::trace::text::for_terminal(text).into_owned()
            } else {
                csv_cell(text)
            }
        };
        let gap = if is_text { "\t" } else { "," };
        writeln!(out, "{}", ["metric", "path", self.noun, "total", "self"].join(gap))?;
        let ranks: Vec<_> = self.profile.ranks.iter().map(|rank| quote(&rank.name)).collect();
        let order = paths.walk(|_| ());
        let mut text = String::new();
        for metric in self.metrics.iter().map(|&metric| &self.profile.metrics[metric]) {
            for &(path, depth) in &order[1..] {
                let rows = [&metric.total[path], &metric.own[path]];
                if rows == [&None; 2] || self.depth.is_some_and(|most| depth > most) {
                    continue;
                }
                let start = [&quote(&metric.name), &quote(&paths.full_name(path)), ""].join(gap);
                text.clear();
                for (rank, name) in ranks.iter().enumerate() {
                    text.extend([&start[..], name]);
                    for row in rows {
                        text.push_str(gap);
                        push_number(&mut text, value(row, rank));
                    }
                    text.push('\n');
                }
                out.write_all(text.as_bytes())?;
            }
        }
        Ok(())
    }
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}
