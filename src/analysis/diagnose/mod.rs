//! What is wrong with a run, where, and what to do (docs/diagnose.md).
//!
//! One pass makes a [survey](survey). [`examine`] turns that into examples with [features], and the
//! [judge](judge) gives each to the first of the [rules] that holds for it.

pub mod advise;
mod examine;
mod features;
mod judge;
pub mod learn;
mod marked;
mod present;
mod roles;
mod rules;
mod stats;
mod survey;

use std::ops::RangeInclusive;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::slog2::reader::Reader;
use crate::trace::category::Category;
use crate::trace::error::Result;
use crate::trace::report::Report;
use crate::trace::select::Selection;
pub use rules::Rules;
use survey::Survey;

/// One thing that the rules were tried on.
#[derive(Debug, Clone, Serialize)]
pub struct Example {
    pub on: &'static str,
    /// The rule that took it.
    pub rule: Option<String>,
    #[serde(serialize_with = "in_order")]
    pub features: IndexMap<&'static str, Value>,
}

fn in_order<S: Serializer>(map: &IndexMap<&'static str, Value>, out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(map)
}

/// The repeats of one cause. This is also the form of `--format json`.
#[derive(Debug, Clone, Serialize)]
pub struct Problem {
    pub rule: String,
    pub name: String,
    pub text: String,
    pub remedy: String,
    pub category: String,
    /// The culprits.
    pub ranks: Vec<i32>,
    /// Of the worst occurrence.
    pub start: f64,
    pub end: f64,
    pub cost: f64,
    pub share: f64,
    pub count: u64,
    pub path: Vec<String>,
    /// The costliest few, in order of time.
    pub occurrences: Vec<[f64; 2]>,
    pub timelines: Vec<u32>,
    /// The culprits and a rank that they affect, as `--ranks` spells them.
    pub involved: Vec<String>,
    pub command: String,
    /// The worst occurrence.
    pub example: Example,
    /// A line of each timeline that is involved.
    #[serde(skip)]
    pub lines: Vec<i32>,
    /// The position of its rule.
    #[serde(skip)]
    pub class: usize,
}

#[derive(Debug, Clone)]
pub struct Diagnosis {
    /// The costliest first.
    pub problems: Vec<Problem>,
    pub examples: Vec<Example>,
    pub span: RangeInclusive<f64>,
    pub timelines: usize,
    pub report: Report,
}

/// Finds the problems in the selected part of a trace, and up to `most_examples` examples of each
/// kind. `--category` and `--exclude` choose among these, since causes are traced through all states.
pub fn diagnose(
    reader: &Reader,
    rules: &Rules,
    selection: &Selection,
    most_examples: usize,
) -> Result<Diagnosis> {
    let mut finder = reader.finder(selection.allow_missing);
    let wanted = finder.categories("--category", &selection.category)?;
    let excluded = finder.any_categories("--exclude", &selection.exclude);
    let part = Selection { category: Vec::new(), exclude: Vec::new(), ..selection.clone() };
    let selector = reader.selector(&part)?;
    let mut survey = Survey::of(reader, &selector, !part.is_everything())?;
    let (mut problems, mut examples) =
        examine::examine(reader, &selector, &mut survey, rules, most_examples)?;
    let is_chosen = |name: &str| {
        let is_in =
            |list: &[&Category]| list.iter().any(|category| category.name.to_str().trim() == name);
        (selection.category.is_empty() || is_in(&wanted)) && !is_in(&excluded)
    };
    problems.retain(|problem| is_chosen(&problem.category));
    examples.retain(|example| is_chosen(example.features["category"].as_str().unwrap_or_default()));
    let timelines = survey.timelines.iter().filter(|own| own.first.is_finite()).count();
    let mut report = finder.report.and(selector.report);
    report.tally("unseen", survey.unseen, "drawable", "not examined, since the trace has more call paths and pairs of ranks than fit: raise --memory, or choose --ranks");
    let mut diagnosis =
        Diagnosis { problems, examples, span: survey.start..=survey.end, timelines, report };
    diagnosis.add_commands(reader);
    Ok(diagnosis)
}
