//! Building the tree from drawables in end order. docs/formats.md gives the rules and their reasons.

use std::collections::BTreeMap;
use std::fs::File;
use std::mem;
use std::ops::Range;

use super::emit::{Emitter, Node, Written};
use super::header::too_large;
use super::nesting::Nesting;
use super::node::encode_drawable;
use super::preview::{Cell, Preview};
use super::writer::TreeOptions;
use crate::trace::batch::{Order, Row};
use crate::trace::category::Topology;
use crate::trace::drawable::{Drawable, Stamp};
use crate::trace::error::Result;
use crate::trace::resources::Resources;
use crate::trace::split::part_of;

pub const SMALLEST_LEAF: usize = 64 << 10;
const LARGEST_LEAF: usize = 32 << 20;
/// A leaf is full at this many times the size of its preview.
const PREVIEW_FACTOR: usize = 12;
/// Leaves grow with the file, so that the directory stays small: each is at least this share of it.
const LEAVES_PER_FOLD: usize = 16_384;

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
    members: Vec<(Stamp, Range<usize>)>,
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
            members: Vec::new(),
            contents: Contents::default(),
            emitter: Emitter::new(file, name, resources)?,
        })
    }

    /// Whether a drawable that ends at `end` is still in order.
    #[inline]
    pub fn accepts(&self, end: f64) -> bool {
        end >= self.greatest_end
    }

    #[inline]
    pub fn push(&mut self, drawable: Drawable<'_>) -> Result<()> {
        let (start, end) = (drawable.start(), drawable.end());
        if self.open[0].bytes.len() >= self.check_at && end > self.greatest_end {
            self.close_leaf_if_full(end)?;
        }
        self.greatest_end = end;
        self.least_start = if start < self.least_start { start } else { self.least_start };
        let depth = self.open.iter().position(|node| node.start <= start && node.start < end);
        let depth = depth.unwrap_or(self.open.len() - 1);
        let node = &mut self.open[depth];
        let at = node.bytes.len();
        encode_drawable(&mut node.bytes, drawable);
        if node.bytes.len() > i32::MAX as usize {
            return Err(too_large("the drawables that overlap one instant"));
        }
        let row = Row {
            key: Order::Start.key(drawable.stamp),
            at: at as u32,
            len: (node.bytes.len() - at) as u32,
        };
        node.lists[usize::from(drawable.topology() == Topology::State)].push(row);
        if drawable.is_composite() {
            self.preview_members(depth, drawable);
        } else {
            add_to_preview(drawable, &mut node.preview, &mut self.nesting);
        }
        Ok(())
    }

    fn preview_members(&mut self, depth: usize, composite: Drawable<'_>) {
        *self.contents.composites.entry(composite.category()).or_default() += 1;
        self.contents.split_composites |= part_of(composite).is_some();
        // Members are in start order, and exclusive times need end order: a stack turns it round.
        let (preview, nesting) = (&mut self.open[depth].preview, &mut self.nesting);
        let all = composite.primitives().rest;
        let mut close = |(stamp, place): (Stamp, Range<usize>)| {
            add_to_preview(Drawable { stamp, bytes: &all[place] }, preview, nesting);
        };
        let mut at = 0;
        for member in composite.primitives() {
            while let Some(done) = self.members.pop_if(|(open, _)| open.end < member.end()) {
                close(done);
            }
            self.members.push((member.stamp, at..at + member.bytes.len()));
            at += member.bytes.len();
        }
        self.members.drain(..).rev().for_each(close);
    }

    fn close_leaf_if_full(&mut self, next_end: f64) -> Result<()> {
        let floor = (self.leaf_bytes_so_far / LEAVES_PER_FOLD).max(SMALLEST_LEAF);
        let fitting = (PREVIEW_FACTOR * self.open[0].preview.size()).max(floor).min(LARGEST_LEAF);
        self.check_at = self.options.leaf_size.unwrap_or(fitting).max(1);
        if self.open[0].bytes.len() < self.check_at {
            return Ok(());
        }
        self.leaf_bytes_so_far += self.open[0].bytes.len();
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

#[inline(always)]
fn add_to_preview(primitive: Drawable<'_>, preview: &mut Preview, nesting: &mut Nesting) {
    let exclusive = match primitive.topology() {
        Topology::State => {
            nesting.exclusive(primitive.first().line, primitive.start(), primitive.end())
        }
        _ => 0.0,
    };
    primitive.vertices().for_each(|vertex| _ = nesting.slot(vertex.line));
    preview.add(&Cell::of(primitive, exclusive));
}
