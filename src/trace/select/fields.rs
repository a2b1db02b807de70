//! Expressions over one primitive: its own fields and its info values.

use std::collections::BTreeMap;

use super::parse_flag;
use crate::trace::category::Category;
use crate::trace::drawable::Drawable;
use crate::trace::error::Result;
use crate::trace::expr::{Datum, Expr};
use crate::trace::metadata::{Metadata, PerCategory};
use crate::trace::names::{Finder, nearest};
use crate::trace::timelines::Timelines;

#[derive(Debug, Clone, Copy)]
enum Field {
    Start,
    End,
    Duration,
    Category,
    Topology,
    Line,
    EndLine,
    Rank,
    EndRank,
    Lane,
    Source,
    Host,
    Info,
}

const OWN_FIELDS: [(&str, Field); 12] = [
    ("start", Field::Start),
    ("end", Field::End),
    ("duration", Field::Duration),
    ("category", Field::Category),
    ("topology", Field::Topology),
    ("line", Field::Line),
    ("end_line", Field::EndLine),
    ("rank", Field::Rank),
    ("end_rank", Field::EndRank),
    ("lane", Field::Lane),
    ("source", Field::Source),
    ("host", Field::Host),
];

/// An expression bound to the categories and lines of one trace.
#[derive(Debug, Clone)]
pub struct DrawableExpr {
    expr: Expr,
    fields: Vec<Field>,
    /// Each category, and for each field its position among the category's info values.
    categories: PerCategory<(Category, Vec<Option<usize>>)>,
    hosts: BTreeMap<i32, String>,
    sources: BTreeMap<i32, String>,
}

fn info_position(category: &Category, name: &str) -> Option<usize> {
    let key = name.strip_prefix("info.").unwrap_or(name).to_owned();
    Some(category.format.positions(&[key])?[0])
}

impl DrawableExpr {
    /// Parses `text`, the value of `flag`, and checks that the trace has its fields.
    pub fn new(
        flag: &str,
        text: &str,
        metadata: &Metadata,
        timelines: &Timelines,
        finder: &mut Finder<'_>,
    ) -> Result<Self> {
        let expr: Expr = parse_flag(flag, text)?;
        let mut fields = Vec::new();
        for name in expr.fields() {
            let own = OWN_FIELDS.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
            if own.is_none() && metadata.categories.iter().all(|c| info_position(c, name).is_none())
            {
                let keys = metadata.categories.iter().flat_map(|c| c.format.keys());
                let hint = nearest(name, keys.chain(OWN_FIELDS.map(|(own, _)| own.to_owned())));
                finder.missing(format!(
                    "{flag}: `{name}` is no field or info key (text needs quotes); {hint}"
                ))?;
            }
            fields.push(own.map_or(Field::Info, |&(_, field)| field));
        }
        let positions =
            |c: &Category| expr.fields().iter().map(|name| info_position(c, name)).collect();
        let categories =
            PerCategory::new(&metadata.categories, |c| Some((c.clone(), positions(c))));
        let lines = metadata.annotations.lines.iter();
        let hosts = lines.filter_map(|(&line, notes)| Some((line, notes.host.clone()?))).collect();
        let sources = timelines.places().map(|(_, place)| place.rank.source);
        let sources = sources.filter_map(|s| Some((s, timelines.source_label(s)?))).collect();
        Ok(Self { expr, fields, categories, hosts, sources })
    }

    /// The expression's value for one primitive.
    pub fn eval<'a>(&'a self, primitive: Drawable<'a>, timelines: &Timelines) -> Datum<'a> {
        self.expr.eval(&|at| self.field(at, primitive, timelines).unwrap_or(Datum::Missing))
    }

    fn field<'a>(
        &'a self,
        at: usize,
        primitive: Drawable<'a>,
        timelines: &Timelines,
    ) -> Option<Datum<'a>> {
        let times = || primitive.times();
        let place = || timelines.get(primitive.first().line);
        let category = || self.categories.get(primitive.category());
        Some(match self.fields[at] {
            Field::Start => Datum::Float(times().0),
            Field::End => Datum::Float(times().1),
            Field::Duration => Datum::Float(times().1 - times().0),
            Field::Category => Datum::Text(category()?.0.name.as_bytes()),
            Field::Topology => Datum::Text(primitive.topology().name().as_bytes()),
            Field::Line => Datum::Int(primitive.first().line.into()),
            Field::EndLine => Datum::Int(primitive.last().line.into()),
            Field::Rank => Datum::Int(place()?.rank.number.into()),
            Field::EndRank => Datum::Int(timelines.get(primitive.last().line)?.rank.number.into()),
            Field::Lane => Datum::Int(place()?.lane.into()),
            Field::Source => Datum::Text(self.sources.get(&place()?.rank.source)?.as_bytes()),
            Field::Host => Datum::Text(self.hosts.get(&primitive.first().line)?.as_bytes()),
            Field::Info => {
                let (category, positions) = category()?;
                category.format.values(primitive.info()).nth(positions[at]?)?.into()
            }
        })
    }
}
