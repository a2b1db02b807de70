//! A profile: a value for each metric, call path and rank.

use std::ops::{Deref, Range};
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::resources::Resources;
use super::units::show_size;

/// The path that holds all others. It is first in every profile.
pub const ALL: usize = 0;
/// The name of the path that has the time outside every state.
pub const UNTRACED: &str = "(untraced)";
/// The metric that tools show unless told otherwise.
pub const TIME: &str = "time";
/// The unit of times.
pub const SECONDS: &str = "s";
/// The unit of sizes.
pub const BYTES: &str = "bytes";

/// One value for each rank, or `None` where all are zero. Views that are equal share their row.
pub type Row = Option<Numbers>;

/// A stretch of a block of numbers. A large file's rows are loaded into one block.
#[derive(Debug, Clone)]
pub struct Numbers {
    block: Arc<Vec<f64>>,
    range: Range<usize>,
}

impl Numbers {
    pub fn new(block: &Arc<Vec<f64>>, range: Range<usize>) -> Self {
        Self { block: block.clone(), range }
    }

    /// Copies them first if the block is shared.
    fn make_mut(&mut self) -> &mut [f64] {
        if Arc::get_mut(&mut self.block).is_none() {
            *self = self.to_vec().into();
        }
        &mut Arc::make_mut(&mut self.block)[self.range.clone()]
    }
}

impl From<Vec<f64>> for Numbers {
    fn from(values: Vec<f64>) -> Self {
        Self { range: 0..values.len(), block: values.into() }
    }
}

impl Deref for Numbers {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.block[self.range.clone()]
    }
}

impl PartialEq for Numbers {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    /// What messages call it.
    pub name: String,
    /// How long the run took.
    pub seconds: f64,
    pub ranks: Vec<Member>,
    pub paths: PathTree,
    /// Each comes after its parent, and has a name of its own.
    pub metrics: Vec<Metric>,
}

/// A rank, or a host in a profile that is summed by host.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// `3`, `server:3`, or a host's name.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

impl Member {
    /// The source with its colon, which is empty in a trace never merged, and the rank's number.
    pub fn number(&self) -> Option<(&str, i32)> {
        let (source, number) = self.name.split_at(self.name.rfind(':').map_or(0, |at| at + 1));
        Some((source, number.parse().ok()?))
    }
}

/// How two values of a metric become one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fold {
    #[default]
    Sum,
    /// Zero stands for no value.
    Min,
    Max,
}

impl Fold {
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Min if a != 0.0 && b != 0.0 => a.min(b),
            Self::Max if a != 0.0 && b != 0.0 => a.max(b),
            _ => a + b,
        }
    }

    /// Folds `row` into `sum`.
    pub fn add(self, sum: &mut Row, row: &Row) {
        match (sum.as_mut(), row) {
            (_, None) => {}
            (None, _) => sum.clone_from(row),
            (Some(sum), Some(row)) => {
                let pairs = sum.make_mut().iter_mut().zip(row.iter());
                match self {
                    // Apart, so that it is done several values at a time.
                    Self::Sum => pairs.for_each(|(sum, &value)| *sum += value),
                    _ => pairs.for_each(|(sum, &value)| *sum = self.apply(*sum, value)),
                }
            }
        }
    }
}

/// A metric with its values, which include those of its child metrics.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Metric {
    pub name: String,
    pub parent: Option<usize>,
    pub unit: String,
    pub fold: Fold,
    /// By path, with what it calls.
    pub total: Vec<Row>,
    /// By path, without what it calls.
    pub own: Vec<Row>,
}

impl Metric {
    /// A summed metric that has no values yet.
    pub fn new(name: &str, unit: &str) -> Self {
        Self { name: name.to_owned(), unit: unit.to_owned(), ..Self::default() }
    }

    /// Sets the self values, and the totals that follow from them.
    #[must_use]
    pub fn with_own(mut self, own: Vec<Row>, paths: &PathTree) -> Self {
        self.total = own.clone();
        for path in (1..own.len()).rev() {
            let (before, rest) = self.total.split_at_mut(path);
            self.fold.add(&mut before[paths.parent(path)], &rest[0]);
        }
        Self { own, ..self }
    }

    /// The self values or the totals.
    pub fn rows(&self, own: bool) -> &[Row] {
        if own { &self.own } else { &self.total }
    }
}

/// `values` as a row.
pub fn row(values: impl IntoIterator<Item = f64>) -> Row {
    Some(Vec::from_iter(values)).filter(|row| row.iter().any(|&v| v != 0.0)).map(Numbers::from)
}

/// One value of a row.
pub fn value(row: &Row, rank: usize) -> f64 {
    row.as_ref().map_or(0.0, |row| row[rank])
}

/// Call paths by name. A path's number is greater than its parent's.
#[derive(Debug, Clone, PartialEq)]
pub struct PathTree {
    nodes: Vec<Node>,
    numbers: HashMap<(usize, String), usize>,
}

#[derive(Debug, Clone, PartialEq)]
struct Node {
    name: String,
    parent: usize,
    children: Vec<usize>,
}

impl Default for PathTree {
    fn default() -> Self {
        let all = Node { name: "(all)".to_owned(), parent: ALL, children: Vec::new() };
        Self { nodes: vec![all], numbers: HashMap::default() }
    }
}

impl PathTree {
    /// The path `name` in `parent`, which is made if it is new.
    pub fn child(&mut self, parent: usize, name: &str) -> usize {
        *self.numbers.entry((parent, name.to_owned())).or_insert_with(|| {
            let number = self.nodes.len();
            self.nodes[parent].children.push(number);
            self.nodes.push(Node { name: name.to_owned(), parent, children: Vec::new() });
            number
        })
    }

    /// How many paths there are, with [`ALL`].
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The last name of a path.
    pub fn name(&self, path: usize) -> &str {
        &self.nodes[path].name
    }

    pub fn parent(&self, path: usize) -> usize {
        self.nodes[path].parent
    }

    pub fn children(&self, path: usize) -> &[usize] {
        &self.nodes[path].children
    }

    /// `path`, its parent and so on, without [`ALL`].
    pub fn ancestry(&self, path: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(path), |&at| Some(self.parent(at))).take_while(|&at| at != ALL)
    }

    /// `a/b/c`.
    pub fn full_name(&self, path: usize) -> String {
        let mut names: Vec<_> = self.ancestry(path).map(|at| self.name(at)).collect();
        names.reverse();
        if path == ALL { self.name(ALL).to_owned() } else { names.join("/") }
    }

    /// Every path with its depth, each before its children, which come in the order that
    /// `arrange` leaves them in.
    pub fn walk(&self, mut arrange: impl FnMut(&mut Vec<usize>)) -> Vec<(usize, usize)> {
        let (mut order, mut stack) = (Vec::new(), vec![(ALL, 0)]);
        while let Some((path, depth)) = stack.pop() {
            order.push((path, depth));
            let mut children = self.children(path).to_vec();
            arrange(&mut children);
            stack.extend(children.into_iter().rev().map(|child| (child, depth + 1)));
        }
        order
    }
}

impl Profile {
    /// Adds a metric, with a number after its name if that is taken.
    pub fn add_metric(&mut self, mut metric: Metric) -> usize {
        let plain = metric.name.clone();
        let mut copies = 1;
        while self.metric(&metric.name).is_some() {
            copies += 1;
            metric.name = format!("{plain} ({copies})");
        }
        self.metrics.push(metric);
        self.metrics.len() - 1
    }

    /// The metric of exactly this name.
    pub fn metric(&self, name: &str) -> Option<usize> {
        self.metrics.iter().position(|metric| metric.name == name)
    }

    /// `metric`, its parent and so on.
    pub fn lineage(&self, metric: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(metric), |&at| self.metrics[at].parent)
    }

    /// Every metric, each followed by its children.
    pub fn metric_order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.metrics.len()).collect();
        order.sort_by_cached_key(|&metric| {
            let mut lineage: Vec<_> = self.lineage(metric).collect();
            lineage.reverse();
            lineage
        });
        order
    }
}

/// Refuses a profile of this many values if it is past the limit: 2 GiB, or `--memory` if more.
pub fn check_size(file: &str, values: usize, resources: &Resources) -> Result<()> {
    let limit = resources.memory.max(2 << 30);
    if values <= limit / size_of::<f64>() {
        return Ok(());
    }
    let limit = show_size(limit as u64);
    let what =
        format!("its profile takes more than {limit}: choose fewer --ranks, or raise --memory");
    Err(Error::input(file, what))
}
