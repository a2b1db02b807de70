//! Expressions over one primitive: its own fields and its info values.

use std::collections::{BTreeMap, BTreeSet};

use super::parse_flag;
use crate::base::error::{Error, Result};
use crate::trace::category::Category;
use crate::trace::drawable::Drawable;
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
        let sources: BTreeMap<_, _> =
            sources.filter_map(|s| Some((s, timelines.source_label(s)?))).collect();
        let bound = Self { expr, fields, categories, hosts, sources };
        bound.check_constants(flag, metadata, finder)?;
        Ok(bound)
    }

    /// Refuses a comparison that could never hold, such as `duration > '1ms'` or `category == 'jbo'`.
    fn check_constants(
        &self,
        flag: &str,
        metadata: &Metadata,
        finder: &mut Finder<'_>,
    ) -> Result<()> {
        for (at, constant) in self.expr.comparisons() {
            let known: Option<Vec<String>> = match self.fields[at] {
                Field::Info => {
                    self.check_info(flag, at, constant, metadata, finder)?;
                    continue;
                }
                Field::Category => {
                    Some(metadata.categories.iter().map(|c| c.name.to_str().into()).collect())
                }
                Field::Topology => Some(["state", "event", "arrow"].map(Into::into).to_vec()),
                Field::Source => Some(self.sources.values().cloned().collect()),
                Field::Host => Some(self.hosts.values().cloned().collect()),
                _ => None,
            };
            let name = &self.expr.fields()[at];
            match (known, constant) {
                (Some(known), Datum::Text(text)) => {
                    let text = String::from_utf8_lossy(text);
                    if known.iter().all(|one| one.trim() != text.trim()) {
                        finder.missing(format!(
                            "{flag}: no {name} is exactly `{text}`; {}",
                            nearest(&text, known)
                        ))?;
                    }
                }
                (Some(_), _) => {
                    return Err(Error::Usage(format!(
                        "{flag}: {name} is text: compare it with text in quotes"
                    )));
                }
                (None, Datum::Text(_)) => {
                    return Err(Error::Usage(format!(
                        "{flag}: {name} is a number: compare it with one, without quotes"
                    )));
                }
                (None, _) => {}
            }
        }
        Ok(())
    }

    /// An info key may be text in one category and a number in another, and text may spell a number.
    fn check_info(
        &self,
        flag: &str,
        at: usize,
        constant: Datum<'_>,
        metadata: &Metadata,
        finder: &mut Finder<'_>,
    ) -> Result<()> {
        let name = &self.expr.fields()[at];
        let code = |category: &Category| {
            let position = self.categories.get(category.index)?.1[at]?;
            Some(category.format.codes[position])
        };
        let codes: BTreeSet<u8> = metadata.categories.iter().filter_map(code).collect();
        let is_ever_text = codes.contains(&b's');
        match constant {
            Datum::Text(_) if !is_ever_text && !codes.is_empty() && constant.number().is_none() => {
                finder.missing(format!("{flag}: {name} is a number: compare it with one"))?;
            }
            Datum::Int(_) | Datum::Float(_) if is_ever_text => {
                let what =
                    format!("{flag}: {name} is text: only values that spell a number are compared");
                if finder.report.notes().iter().all(|note| note.text != what) {
                    finder.report.say("text-as-number", what);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether it is true or false by its form.
    pub fn is_condition(&self) -> bool {
        self.expr.is_condition()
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
