//! A node that is being filled, or is on its way to the file.

use super::header::too_large;
use super::node::encode_drawable;
use super::preview::{Cell, Preview};
use crate::base::batch::{Key, Row, sort_rows};
use crate::base::budget::Share;
use crate::base::error::Result;
use crate::base::resources::Resources;
use crate::base::sorter::Sorter;
use crate::base::spool::Spool;
use crate::trace::category::Topology;
use crate::trace::drawable::Drawable;

#[derive(Default)]
pub struct Node {
    pub depth: i16,
    pub position: i32,
    pub start: f64,
    pub end: f64,
    /// The bytes that its drawables take in the file.
    pub size: usize,
    /// How many drawables each list has: events and arrows, then states and composites.
    pub counts: [i32; 2],
    /// Drawables as the file has them, and the rows of each list.
    bytes: Vec<u8>,
    lists: [Vec<Row>; 2],
    /// Each list, once the node is too large for the memory.
    spilled: Option<Box<[Sorter; 2]>>,
    /// A leaf's preview, which decides when it is full.
    pub preview: Preview,
    /// A higher node's own cells, which are summed only when it is written.
    pub cells: Spool,
}

impl Node {
    /// The node at position 0, whose start is not known until the end.
    pub fn first(depth: i16) -> Self {
        Self { depth, start: f64::NEG_INFINITY, ..Self::default() }
    }

    /// An empty node in the buffers of one that has been written.
    pub fn reused(mut self, depth: i16, position: i32, start: f64) -> Self {
        self.bytes.clear();
        self.lists.iter_mut().for_each(Vec::clear);
        self.preview.clear();
        Self { depth, position, start, size: 0, counts: [0; 2], ..self }
    }

    /// Adds a drawable under its key in start order.
    #[inline(always)]
    pub fn push(&mut self, key: Key, drawable: Drawable<'_>, resources: &Resources) -> Result<()> {
        let (at, list) = (self.bytes.len(), usize::from(drawable.topology() == Topology::State));
        encode_drawable(&mut self.bytes, drawable);
        let len = self.bytes.len() - at;
        self.lists[list].push(Row { key, at: at as u32, len: len as u32 });
        self.size += len;
        self.counts[list] += 1;
        if self.size > i32::MAX as usize {
            return Err(too_large("the drawables that overlap one instant"));
        }
        // Many higher nodes are open at once, so each gets less. Rows and sorting triple the bytes.
        let most = if self.spilled.is_some() {
            0
        } else if self.depth == 0 {
            resources.share(Share::Buffers)
        } else {
            resources.share(Share::HigherNode)
        };
        if self.bytes.len() > most.max(1 << 16) { self.spill(resources) } else { Ok(()) }
    }

    #[cold]
    fn spill(&mut self, resources: &Resources) -> Result<()> {
        let is_first = self.spilled.is_none();
        let sorters = self.spilled.get_or_insert_with(|| {
            Box::new([(); 2].map(|()| Sorter::new(resources, Share::HigherNode)))
        });
        for (rows, sorter) in self.lists.iter_mut().zip(&mut **sorters) {
            rows.drain(..).try_for_each(|row| sorter.push(row.key, [row.of(&self.bytes)]))?;
        }
        self.bytes.clear();
        if is_first {
            (self.bytes, self.lists) = Default::default();
        }
        Ok(())
    }

    #[inline(always)]
    pub fn add_cell(&mut self, cell: &Cell, resources: &Resources) -> Result<()> {
        if self.depth > 0 {
            return self.cells.push(&cell.to_bytes(), resources);
        }
        self.preview.add(cell);
        Ok(())
    }

    /// Hands on the two lists as the file has them: each one's count, and its drawables in start order.
    pub fn write_lists(
        &mut self,
        scratch: &mut Vec<Row>,
        resources: &Resources,
        mut put: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if self.spilled.is_some() {
            self.spill(resources)?;
        }
        let mut sorters = self.spilled.take().into_iter().flat_map(|sorters| *sorters);
        for (rows, count) in self.lists.iter_mut().zip(self.counts) {
            put(&count.to_be_bytes())?;
            sort_rows(rows, scratch);
            rows.iter().try_for_each(|row| put(row.of(&self.bytes)))?;
            sorters
                .next()
                .map_or(Ok(()), |sorter| sorter.finish()?.for_each(|_, bytes| put(bytes)))?;
        }
        Ok(())
    }
}
