//! Summing up a leaf: its preview, and what higher nodes must know of it. Leaves need no order for this.

use std::mem;

use super::nesting::{Nesting, Outermost};
use super::preview::{Cell, Preview};
use crate::base::batch::append;
use crate::trace::category::Topology;
use crate::trace::drawable::{Drawable, Primitives};

/// The cells and the open states of this many lines fit the processor's own cache.
const LINES_IN_CACHE: usize = 512;
/// The primitives of a wider leaf wait in queues, each of which has a few lines.
const LINES_PER_QUEUE: usize = 128;
const QUEUES: usize = 64;
const QUEUE_BYTES: usize = 64 << 10;

/// What the file needs of a leaf beside its drawables.
#[derive(Default)]
pub struct Summary {
    pub cells: Vec<Cell>,
    /// The preview as the leaf's parent has it.
    pub encoded: Vec<u8>,
    pub outermost: Outermost,
}

/// Sums up one leaf after another.
#[derive(Default)]
pub struct Summarizer {
    nesting: Nesting,
    preview: Preview,
    has_previews: bool,
    queues: Vec<Vec<u8>>,
}

/// Hands on a composite's members, which are in start order, with each after those that it contains.
pub fn in_end_order<'a>(
    members: impl Iterator<Item = Drawable<'a>>,
    open: &mut Vec<Drawable<'a>>,
    mut take: impl FnMut(Drawable<'a>),
) {
    for member in members {
        while let Some(done) = open.pop_if(|open| open.end() < member.end()) {
            take(done);
        }
        open.push(member);
    }
    open.drain(..).rev().for_each(take);
}

impl Summarizer {
    pub fn begin(&mut self, has_previews: bool) {
        self.nesting.begin_leaf();
        self.preview.ignore_lines(!has_previews);
        self.has_previews = has_previews;
        self.queues.resize_with(QUEUES, Vec::new);
    }

    /// Takes drawables that lie back to back in end order.
    pub fn add(&mut self, drawables: &[u8]) {
        let mut primitives = Primitives { rest: drawables, opened: 0 };
        let mut open = Vec::new();
        loop {
            if let Some(count) = primitives.enter_composite() {
                in_end_order(primitives.by_ref().take(count), &mut open, |member| {
                    self.queue(member)
                });
            } else if let Some(primitive) = primitives.next() {
                self.queue(primitive);
            } else {
                return;
            }
        }
    }

    #[inline(always)]
    fn queue(&mut self, primitive: Drawable<'_>) {
        if self.nesting.lines.len() <= LINES_IN_CACHE {
            return self.count(primitive);
        }
        let at = self.nesting.slot(primitive.first().line) / LINES_PER_QUEUE % QUEUES;
        append(&mut self.queues[at], primitive.bytes);
        if self.queues[at].len() >= QUEUE_BYTES {
            self.drain(at);
        }
    }

    #[inline(never)]
    fn drain(&mut self, at: usize) {
        let mut queue = mem::take(&mut self.queues[at]);
        Primitives { rest: &queue, opened: 0 }.for_each(|primitive| self.count(primitive));
        queue.clear();
        self.queues[at] = queue;
    }

    #[inline(always)]
    fn count(&mut self, primitive: Drawable<'_>) {
        let mut cell = Cell::of(primitive);
        for vertex in primitive.vertices() {
            self.nesting.slot(vertex.line);
        }
        if cell.topology == Topology::State {
            cell.exclusive = self.nesting.exclusive(cell.lines[0], cell.start, cell.end);
        }
        self.preview.add(&cell);
    }

    pub fn finish(&mut self) -> Summary {
        (0..QUEUES).for_each(|at| self.drain(at));
        let mut encoded = Vec::new();
        if self.has_previews {
            self.preview.encode(&mut encoded);
        }
        let cells = self.preview.cells.clone();
        self.preview.clear();
        Summary { cells, encoded, outermost: self.nesting.take_outermost() }
    }
}
