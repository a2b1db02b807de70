//! Building the tree from drawables in end order. docs/formats.md gives the rules and their reasons.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::hint::black_box;
use std::mem;

use super::emit::{Emitter, Written};

use super::nesting::Nesting;
use super::open_node::Node;
use super::preview::Cell;
use super::writer::TreeOptions;
use crate::base::batch::Batch;
use crate::base::error::{Error, Result};
use crate::base::int_map::IntMap;
use crate::base::resources::Resources;
use crate::trace::category::Topology;
use crate::trace::drawable::Drawable;
use crate::trace::order::Order;
use crate::trace::split::part_of;

pub const SMALLEST_LEAF: usize = 64 << 10;
const LARGEST_LEAF: usize = 32 << 20;
/// A leaf is full at this many times the size of its preview.
const PREVIEW_FACTOR: usize = 12;
/// Leaves grow with the file, so that the directory stays small: each is at least this share of it.
const LEAVES_PER_FOLD: usize = 16_384;
const CELLS_AT_A_TIME: usize = 128;
/// The previews of this many lines fit the processor's own cache.
const LINES_IN_CACHE: usize = 512;

/// What the drawables showed, for the tables.
#[derive(Default)]
pub struct Contents {
    pub lines: Vec<i32>,
    pub span: Option<[f64; 2]>,
    pub composites: BTreeMap<i32, u64>,
    pub split_composites: bool,
}

pub struct Tree {
    /// The open node of each depth. Those at position 0 start at minus infinity until the end,
    /// when they all get the root's start.
    open: Vec<Node>,
    /// How many children of each open node are closed.
    closed_children: Vec<usize>,
    options: TreeOptions,
    least_start: f64,
    greatest_end: f64,
    leaf_bytes_so_far: usize,
    /// The leaf cannot be full with fewer bytes.
    check_at: usize,
    nesting: Nesting,
    /// Cells that are not in a preview yet, each with its node's depth.
    queued: Vec<(usize, Cell)>,
    members: Vec<Cell>,
    /// That of each category's first primitive.
    shapes: IntMap<Topology>,
    /// The split composites met, which count once each.
    wholes: BTreeSet<(i32, (i32, u64))>,
    resources: Resources,
    contents: Contents,
    emitter: Emitter,
}

impl Tree {
    pub fn new(
        file: File,
        name: &str,
        options: &TreeOptions,
        resources: &Resources,
    ) -> Result<Self> {
        Ok(Self {
            open: vec![Node::first(0)],
            closed_children: vec![0],
            options: options.clone(),
            least_start: f64::INFINITY,
            greatest_end: f64::NEG_INFINITY,
            leaf_bytes_so_far: 0,
            check_at: 1,
            nesting: Nesting::default(),
            queued: Vec::new(),
            members: Vec::new(),
            shapes: IntMap::default(),
            wholes: BTreeSet::new(),
            resources: resources.clone(),
            contents: Contents::default(),
            emitter: Emitter::new(file, name, resources)?,
        })
    }

    /// Takes drawables that [`Batch::keep`] kept in end order.
    pub fn extend(&mut self, batch: &Batch) -> Result<()> {
        for row in &batch.rows {
            let drawable = Order::Start.drawable(row.key, row.of(&batch.bytes));
            let (start, end) = (drawable.start(), drawable.end());
            if self.open[0].size >= self.check_at && end > self.greatest_end {
                self.close_leaf_if_full(end)?;
            }
            self.greatest_end = end;
            self.least_start = if start < self.least_start { start } else { self.least_start };
            let depth = self.open.iter().position(|node| node.start <= start && node.start < end);
            let depth = depth.unwrap_or(self.open.len() - 1);
            self.open[depth].push(row.key, drawable, &self.resources)?;
            if drawable.is_composite() {
                self.queue_members(depth, drawable);
            } else if self.queued.is_empty() && self.nesting.lines.len() <= LINES_IN_CACHE {
                let cell = self.cell_of(drawable);
                self.preview(depth, cell)?;
            } else {
                let cell = self.cell_of(drawable);
                self.queued.push((depth, cell));
            }
            if self.queued.len() >= CELLS_AT_A_TIME {
                self.preview_queued()?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn cell_of(&mut self, primitive: Drawable<'_>) -> Cell {
        for vertex in primitive.vertices().skip(1) {
            self.nesting.slot(vertex.line);
        }
        Cell::of(primitive)
    }

    fn queue_members(&mut self, depth: usize, composite: Drawable<'_>) {
        let part = part_of(composite);
        let is_new = part.is_none_or(|id| self.wholes.insert((composite.first().line, id)));
        *self.contents.composites.entry(composite.category()).or_default() += u64::from(is_new);
        self.contents.split_composites |= part.is_some();
        // Members are in start order, and exclusive times need end order: a stack turns it round.
        for member in composite.primitives() {
            while let Some(done) = self.members.pop_if(|open| open.end < member.end()) {
                self.queued.push((depth, done));
            }
            let cell = self.cell_of(member);
            self.members.push(cell);
        }
        self.queued.extend(self.members.drain(..).rev().map(|cell| (depth, cell)));
    }

    /// Adds the queued cells to their nodes' previews.
    fn preview_queued(&mut self) -> Result<()> {
        // With many lines each cell misses the cache several times. A loop that only loads lets
        // the processor wait for many misses at once.
        if self.nesting.lines.len() > LINES_IN_CACHE {
            black_box(
                self.queued.iter().map(|(_, cell)| self.nesting.warm(cell.lines[0])).sum::<f64>(),
            );
            black_box(
                self.queued.iter().map(|(_, cell)| self.open[0].preview.warm(cell)).sum::<f64>(),
            );
        }
        for at in 0..self.queued.len() {
            let (depth, cell) = self.queued[at];
            self.preview(depth, cell)?;
        }
        self.queued.clear();
        Ok(())
    }

    #[inline(always)]
    fn preview(&mut self, depth: usize, mut cell: Cell) -> Result<()> {
        let shape = self.shapes.get_or_insert_with(cell.category, || cell.topology);
        if shape != cell.topology {
            return Err(two_shapes(cell.category, [shape, cell.topology]));
        }
        match cell.topology {
            Topology::State => {
                cell.exclusive = self.nesting.exclusive(cell.lines[0], cell.start, cell.end)
            }
            _ => _ = self.nesting.slot(cell.lines[0]),
        }
        self.open[depth].add_cell(&cell, &self.resources)
    }

    fn close_leaf_if_full(&mut self, next_end: f64) -> Result<()> {
        self.preview_queued()?;
        let floor = (self.leaf_bytes_so_far / LEAVES_PER_FOLD).max(SMALLEST_LEAF);
        let fitting = (PREVIEW_FACTOR * self.open[0].preview.size()).max(floor).min(LARGEST_LEAF);
        self.check_at = self.options.leaf_size.unwrap_or(fitting).max(1);
        if self.open[0].size < self.check_at {
            return Ok(());
        }
        self.leaf_bytes_so_far += self.open[0].size;
        self.check_at = 1;
        let above = self.greatest_end.next_up();
        let boundary = if above < next_end { above } else { self.greatest_end };
        for depth in 0.. {
            let mut closed = mem::take(&mut self.open[depth]);
            let position = closed.position + 1;
            closed.end = boundary;
            self.emitter.emit(closed)?;
            self.open[depth] = self.emitter.fresh(depth as i16, position, boundary);
            self.closed_children[depth] = 0;
            if depth + 1 == self.open.len() {
                self.open.push(Node::first(depth as i16 + 1));
                self.closed_children.push(0);
            }
            self.closed_children[depth + 1] += 1;
            if self.closed_children[depth + 1] < usize::from(self.options.fan_out) {
                break;
            }
        }
        Ok(())
    }

    /// Closes and writes the open nodes.
    pub fn finish(mut self) -> Result<(Written, Contents)> {
        self.preview_queued()?;
        let (start, end) = (self.least_start, self.greatest_end);
        self.contents.span = (start <= end).then_some([start, end]);
        self.contents.lines = self.nesting.lines;
        let pad = 4.0 * f64::EPSILON * start.abs().max(end.abs());
        let pad = pad.max(if start == end { 1e-6 } else { f64::MIN_POSITIVE });
        let (start, end) = if start <= end { (start - pad, end + pad) } else { (0.0, 1.0) };
        for mut node in self.open {
            node.end = end;
            self.emitter.emit(node)?;
        }
        Ok((self.emitter.finish(start)?, self.contents))
    }
}

/// A file gives the shape only in the category, so one of the two would be read as the other.
#[cold]
fn two_shapes(category: i32, shapes: [Topology; 2]) -> Error {
    let [first, second] = shapes.map(Topology::name);
    Error::Limit(format!(
        "category {category} has both {first}s and {second}s, and SLOG2 allows it one shape: if the input is damaged, use --salvage"
    ))
}
