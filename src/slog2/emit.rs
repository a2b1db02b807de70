//! Sorting, encoding and writing closed nodes, on a thread of their own where there is one.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::mem;
use std::os::unix::fs::FileExt;

use super::header::{Block, HEAD_SIZE, HEADER_SIZE, Head};
use super::open_node::Node;
use super::preview::{Cell, Preview};
use super::worker::{Worker, spent};
use crate::base::batch::{Row, append};
use crate::base::error::{Error, InFile, Result};
use crate::base::resources::Resources;
use crate::base::spool::Spool;

/// Nodes cross threads in groups of about this many bytes, to keep wake-ups rare.
const GROUP_BYTES: usize = 512 << 10;
/// The builder waits while more than this is on its way to the file.
const MOST_IN_FLIGHT: usize = 4 * GROUP_BYTES;
const WRITE_BYTES: usize = 256 << 10;
/// A leaf's preview serves the next leaf, unless it is so large that its memory is worth more.
const MAX_REUSED_CELLS: usize = 1 << 18;
/// What a cell of a preview takes, with its index and its encoding.
const BYTES_PER_CELL: usize = 150;

/// A file whose nodes are all written.
pub struct Written {
    pub file: File,
    pub name: String,
    pub size: u64,
    /// Children before parents, so the root is last.
    pub heads: Vec<Head>,
    /// The sum of each category's primitives.
    pub totals: BTreeMap<i32, Cell>,
}

/// The closed children of the open node of one depth: their previews, and the cells in those.
#[derive(Default)]
struct Children {
    count: i32,
    encoded: Spool,
    cells: Spool,
}

/// The file's end of the work.
struct Encoder {
    out: Written,
    resources: Resources,
    buffer: Vec<u8>,
    scratch: Vec<Row>,
    children: Vec<Children>,
    /// Where the file has the start of a node at position 0.
    first_starts: Vec<u64>,
}

/// What a node weighs on its way between threads.
fn weight(node: &Node) -> usize {
    node.size + node.cells.len() + 1024
}

impl Encoder {
    fn write(&mut self, node: &mut Node) -> Result<()> {
        let Self { out, resources, buffer, scratch, children, first_starts } = self;
        let depth = node.depth as usize;
        children.resize_with(children.len().max(depth + 2), Children::default);
        let [own, parent, ..] = &mut children[depth..] else { return Ok(()) };
        let size = HEAD_SIZE + 3 * 4 + node.size + own.encoded.len();
        let block = Block::new(out.size, size, "a node with its previews")?;
        let Node { position, start, end, .. } = *node;
        let head = Head { depth: node.depth, position, start, end, block };
        out.heads.push(head);
        out.size = block.end();
        if position == 0 {
            first_starts.push(block.offset);
            first_starts.extend((depth > 0).then(|| block.end() - own.encoded.len() as u64));
        }

        head.encode(buffer);
        let mut put = |bytes: &[u8]| {
            append(buffer, bytes);
            if buffer.len() >= WRITE_BYTES {
                out.file.write_all(buffer).in_file(&out.name)?;
                buffer.clear();
            }
            Ok(())
        };
        node.write_lists(scratch, resources, &mut put)?;
        put(&mem::take(&mut own.count).to_be_bytes())?;
        own.encoded.drain(resources, put)?;

        let preview = &mut node.preview;
        for cells in [&mut own.cells, &mut node.cells] {
            cells.drain(resources, |bytes| {
                Cell::all_in(bytes).for_each(|cell| preview.add(&cell));
                let count = preview.cells.len();
                let what =
                    || format!("the previews of over {count} pairs of a category and a line");
                resources.check_table(count * BYTES_PER_CELL, what).map_err(Error::Limit)
            })?;
        }
        let mut encoded = Vec::new();
        head.encode(&mut encoded);
        preview.encode(&mut encoded);
        parent.encoded.push(&encoded, resources)?;
        preview.cells.iter().try_for_each(|cell| parent.cells.push(&cell.to_bytes(), resources))?;
        parent.count += 1;
        if depth > 0 || preview.cells.len() > MAX_REUSED_CELLS {
            node.preview = Preview::default();
        }
        Ok(())
    }

    fn finish(self, root_start: f64) -> Result<Written> {
        let Self { mut out, mut children, .. } = self;
        out.file.write_all(&self.buffer).in_file(&out.name)?;
        for &at in &self.first_starts {
            out.file.write_all_at(&root_start.to_be_bytes(), at).in_file(&out.name)?;
        }
        out.heads
            .iter_mut()
            .filter(|head| head.position == 0)
            .for_each(|head| head.start = root_start);
        children.pop().unwrap_or_default().cells.drain(&self.resources, |bytes| {
            for cell in Cell::all_in(bytes) {
                out.totals.entry(cell.category).and_modify(|sum| sum.absorb(&cell)).or_insert(cell);
            }
            Ok(())
        })?;
        Ok(out)
    }
}

/// Nodes that cross threads together, and what they weighed when they were sent.
type Group = (Vec<Node>, usize);

/// Takes closed nodes, children before parents, and gives back their buffers.
pub struct Emitter {
    /// Here until there is work enough for a worker, which then has it.
    encoder: Option<Box<Encoder>>,
    worker: Option<Worker<Encoder, Group>>,
    threaded: bool,
    memory: usize,
    group: Vec<Node>,
    group_bytes: usize,
    in_flight: usize,
    /// Written leaves, whose buffers serve again.
    spare: Vec<Node>,
}

impl Emitter {
    /// `file` must be empty.
    pub fn new(file: File, name: &str, resources: &Resources) -> Result<Self> {
        let (name, size) = (name.to_owned(), HEADER_SIZE as u64);
        let out = Written { file, name, size, heads: Vec::new(), totals: BTreeMap::new() };
        // The header stays zero until the end, so an abandoned file never looks whole.
        let (buffer, scratch, children, first_starts) =
            (vec![0; HEADER_SIZE], vec![], vec![], vec![]);
        Ok(Self {
            encoder: Some(Box::new(Encoder {
                out,
                resources: resources.clone(),
                buffer,
                scratch,
                children,
                first_starts,
            })),
            worker: None,
            threaded: resources.threads > 1,
            memory: resources.memory,
            group: Vec::new(),
            group_bytes: 0,
            in_flight: 0,
            spare: Vec::new(),
        })
    }

    /// An empty node.
    pub fn fresh(&mut self, depth: i16, position: i32, start: f64) -> Node {
        if depth == 0 { self.spare.pop() } else { None }
            .unwrap_or_default()
            .reused(depth, position, start)
    }

    pub fn emit(&mut self, mut node: Node) -> Result<()> {
        if let Some(encoder) = self.encoder.as_mut().filter(|_| !self.threaded) {
            encoder.write(&mut node)?;
            self.spare.extend((node.depth == 0).then_some(node));
            return Ok(());
        }
        self.group_bytes += weight(&node);
        self.group.push(node);
        if self.group_bytes < GROUP_BYTES {
            return Ok(());
        }
        if let Some(encoder) = self.encoder.take() {
            self.worker = Some(Worker::spawn(encoder, |encoder, (nodes, _)| {
                nodes.iter_mut().try_for_each(|node| encoder.write(node))
            }));
        }
        let bytes = mem::take(&mut self.group_bytes);
        self.wait_until(MOST_IN_FLIGHT)?;
        if let Some(worker) = &self.worker {
            // A worker that has failed says why when it is joined.
            let _ = worker.jobs.send((mem::take(&mut self.group), bytes));
            self.in_flight += bytes;
        }
        let tight = bytes > MOST_IN_FLIGHT && 20 * bytes > self.memory;
        self.wait_until(if tight { 0 } else { usize::MAX })
    }

    /// Takes back what is written, and waits until no more than `most` bytes are in flight.
    fn wait_until(&mut self, most: usize) -> Result<()> {
        while let Some(worker) = &self.worker {
            let (group, bytes) = match worker.done.try_recv() {
                Ok(group) => group,
                Err(_) if self.in_flight <= most => break,
                Err(_) => match worker.done.recv() {
                    Ok(group) => group,
                    Err(_) => return self.stop_worker(),
                },
            };
            self.in_flight -= bytes;
            self.spare.extend(group.into_iter().filter(|node| node.depth == 0));
        }
        Ok(())
    }

    fn stop_worker(&mut self) -> Result<()> {
        if let Some(worker) = self.worker.take() {
            self.encoder = Some(worker.join()?);
        }
        Ok(())
    }

    /// Writes what is left. The root must have been the last node.
    pub fn finish(mut self, root_start: f64) -> Result<Written> {
        self.spare.clear();
        self.stop_worker()?;

        let mut encoder = self.encoder.take().ok_or_else(spent)?;
        self.group.drain(..).try_for_each(|mut node| encoder.write(&mut node))?;
        encoder.finish(root_start)
    }
}

impl Drop for Emitter {
    /// Nothing may be written to an abandoned file once its owner has it back.
    fn drop(&mut self) {
        let _abandoned_anyway = self.stop_worker();
    }
}
