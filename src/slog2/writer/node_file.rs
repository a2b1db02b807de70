//! Writing nodes one after another, each with the previews of its children.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::mem;
use std::os::unix::fs::FileExt;

use super::nesting::Nesting;
use super::open_node::{Body, Place};
use super::preview::{Cell, Preview};
use super::summary::Summary;
use crate::base::budget::Share;
use crate::base::error::{Error, InFile, Result};
use crate::base::resources::Resources;
use crate::base::spool::Spool;
use crate::slog2::header::{Block, HEAD_SIZE, HEADER_SIZE, Head};
use crate::trace::category::Topology;

const WRITE_BYTES: usize = 256 << 10;
/// What a cell of a preview takes, with its index and its encoding.
const BYTES_PER_CELL: usize = 150;

/// A file whose nodes are all written.
pub struct Written {
    pub file: File,
    pub name: String,
    /// Children before parents, so the root is last.
    pub heads: Vec<Head>,
    /// The sum of each category's primitives.
    pub totals: BTreeMap<i32, Cell>,
    /// The lines that they use.
    pub lines: Vec<i32>,
}

/// A closed node, but for its drawables.
pub struct Closed {
    pub place: Place,
    /// The bytes of its drawables.
    pub size: usize,
    pub has_previews: bool,
    /// These two are empty unless it is a leaf.
    pub summary: Summary,
    pub passing: Spool,
}

/// What is known of the open node of one depth.
struct Level {
    /// How many previews of closed children there are, and those previews.
    count: i32,
    encoded: Spool,
    /// The cells in those, and one for each primitive of its own.
    cells: Spool,
}

impl Default for Level {
    fn default() -> Self {
        Self { count: 0, encoded: Spool::default(), cells: Spool::new(Share::Buffers) }
    }
}

pub struct NodeFile {
    out: BufWriter<File>,
    name: String,
    size: u64,
    heads: Vec<Head>,
    levels: Vec<Level>,
    nesting: Nesting,
    preview: Preview,
    /// Where the file has the start of a node at position 0.
    first_starts: Vec<u64>,
    resources: Resources,
}

impl NodeFile {
    /// `file` must be empty.
    pub fn new(mut file: File, name: &str, resources: &Resources) -> Result<Self> {
        // The header stays zero until the end, so an abandoned file never looks whole. It is not
        // buffered: a tree that is dropped would write it into the file of the next.
        file.write_all(&[0; HEADER_SIZE]).in_file(name)?;
        Ok(Self {
            out: BufWriter::with_capacity(WRITE_BYTES, file),
            name: name.to_owned(),
            size: HEADER_SIZE as u64,
            heads: Vec::new(),
            levels: Vec::new(),
            nesting: Nesting::default(),
            preview: Preview::default(),
            first_starts: Vec::new(),
            resources: resources.clone(),
        })
    }

    /// Takes nodes with children before their parents.
    pub fn write(&mut self, mut node: Closed, body: &mut Body) -> Result<()> {
        let depth = node.place.depth as usize;
        level(&mut self.levels, depth + 1);
        let head = self.write_bytes(&node, body)?;
        if depth == 0 {
            self.nesting.follow(mem::take(&mut node.summary.outermost));
            self.pass_up(&mut node.passing)?;
            return self.give_to_parent(head, &node.summary.cells, &node.summary.encoded);
        }
        let mut preview = mem::take(&mut self.preview);
        preview.ignore_lines(!node.has_previews);
        self.levels[depth].cells.drain(&self.resources, |bytes| {
            Cell::all_in(bytes).for_each(|cell| preview.add(&cell));
            let count = preview.cells.len();
            let what = || format!("the previews of over {count} pairs of a category and a line");
            self.resources.check_table(count * BYTES_PER_CELL, what).map_err(Error::Limit)
        })?;
        let mut encoded = Vec::new();
        if node.has_previews {
            preview.encode(&mut encoded);
        }
        self.give_to_parent(head, &preview.cells, &encoded)?;
        preview.clear();
        self.preview = preview;
        Ok(())
    }

    fn write_bytes(&mut self, node: &Closed, body: &mut Body) -> Result<Head> {
        let Place { depth, position, start, end } = node.place;
        let own = &mut self.levels[depth as usize];
        let size = HEAD_SIZE + 3 * size_of::<i32>() + node.size + own.encoded.len();
        let block = Block::new(self.size, size, "a node with its previews")?;
        let head = Head { depth, position, start, end, block };
        self.heads.push(head);
        self.size = block.end();
        if position == 0 {
            self.first_starts.push(block.offset);
            self.first_starts
                .extend((own.count > 0).then(|| block.end() - own.encoded.len() as u64));
        }
        let mut put = |bytes: &[u8]| self.out.write_all(bytes).in_file(&self.name);
        put(&encoded(head))?;
        match body {
            Body::Encoded(bytes) => put(bytes)?,
            Body::Spilled(lists) => {
                for (count, drawables) in lists.drain(..) {
                    put(&count.to_be_bytes())?;
                    drawables.for_each(|_, bytes| put(bytes))?;
                }
            }
        }
        put(&mem::take(&mut own.count).to_be_bytes())?;
        own.encoded.drain(&self.resources, put)?;
        Ok(head)
    }

    /// Gives the cells that a leaf carries their exclusive times, and hands them to their nodes.
    fn pass_up(&mut self, passing: &mut Spool) -> Result<()> {
        passing.drain(&self.resources, |bytes| {
            Cell::all_in(bytes).try_for_each(|mut cell| {
                cell.lines.iter().for_each(|&line| _ = self.nesting.slot(line));
                if cell.topology == Topology::State {
                    self.nesting.catch_up(cell.lines[0], cell.end);
                    cell.exclusive = self.nesting.exclusive(cell.lines[0], cell.start, cell.end);
                }
                level(&mut self.levels, cell.depth as usize)
                    .cells
                    .push(&cell.to_bytes(), &self.resources)
            })
        })
    }

    /// `preview` is empty if the file gets none.
    fn give_to_parent(&mut self, child: Head, cells: &[Cell], preview: &[u8]) -> Result<()> {
        let parent = &mut self.levels[child.depth as usize + 1];
        if !preview.is_empty() {
            parent.encoded.push(&encoded(child), &self.resources)?;
            parent.encoded.push(preview, &self.resources)?;
            parent.count += 1;
        }
        cells.iter().try_for_each(|cell| parent.cells.push(&cell.to_bytes(), &self.resources))
    }

    /// The root must have been the last node.
    pub fn finish(self, root_start: f64) -> Result<Written> {
        let Self { out, name, mut heads, mut levels, .. } = self;
        let file = out.into_inner().map_err(|failure| failure.into_error()).in_file(&name)?;
        for &at in &self.first_starts {
            file.write_all_at(&root_start.to_be_bytes(), at).in_file(&name)?;
        }
        heads.iter_mut().filter(|head| head.position == 0).for_each(|head| head.start = root_start);
        let mut totals = BTreeMap::<i32, Cell>::new();
        levels.pop().unwrap_or_default().cells.drain(&self.resources, |bytes| {
            for cell in Cell::all_in(bytes) {
                let sum =
                    totals.entry(cell.category).and_modify(|sum| sum.absorb(&cell)).or_insert(cell);
                if sum.topology != cell.topology {
                    return Err(two_shapes(cell.category, [sum.topology, cell.topology]));
                }
            }
            Ok(())
        })?;
        Ok(Written { file, name, heads, totals, lines: self.nesting.lines })
    }
}

fn level(levels: &mut Vec<Level>, depth: usize) -> &mut Level {
    levels.resize_with(levels.len().max(depth + 1), Level::default);
    &mut levels[depth]
}

fn encoded(head: Head) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(HEAD_SIZE);
    head.encode(&mut bytes);
    bytes
}

/// A file gives the shape only in the category, so one of the two would be read as the other.
#[cold]
fn two_shapes(category: i32, shapes: [Topology; 2]) -> Error {
    let [first, second] = shapes.map(Topology::name);
    Error::Limit(format!(
        "category {category} has both {first}s and {second}s, and SLOG2 allows it one shape: if the input is damaged, use --salvage"
    ))
}
