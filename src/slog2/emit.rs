//! Sorting, encoding and writing closed nodes, on a thread of their own where there is one.

use std::fs::File;
use std::io::Write;
use std::mem;
use std::os::unix::fs::FileExt;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use super::codec::Encode;
use super::header::{Block, HEAD_SIZE, HEADER_SIZE, Head};
use super::preview::Preview;
use crate::trace::batch::{Row, sort_rows};
use crate::trace::error::{Error, InFile, Result};
use crate::trace::resources::Resources;

/// Nodes cross threads in groups of about this many bytes, to keep wake-ups rare.
const GROUP_BYTES: usize = 512 << 10;
/// The builder waits while more than this is on its way to the file.
const MOST_IN_FLIGHT: usize = 4 * GROUP_BYTES;
const WRITE_BYTES: usize = 256 << 10;

/// A node that is being filled, or is on its way to the file.
#[derive(Default)]
pub struct Node {
    pub depth: i16,
    pub position: i32,
    pub start: f64,
    pub end: f64,
    /// Drawables as the file has them.
    pub bytes: Vec<u8>,
    /// Events and arrows, then states and composites.
    pub lists: [Vec<Row>; 2],
    /// Of its own drawables.
    pub preview: Preview,
}

impl Node {
    /// The node at position 0, whose start is not known until the end.
    pub fn first(depth: i16) -> Self {
        Self { depth, start: f64::NEG_INFINITY, ..Self::default() }
    }

    fn weight(&self) -> usize {
        self.bytes.len() + 1024
    }
}

/// A file whose nodes are all written.
pub struct Written {
    pub file: File,
    pub name: String,
    pub size: u64,
    /// Children before parents, so the root is last.
    pub heads: Vec<Head>,
    /// Of the whole trace.
    pub preview: Preview,
}

/// The closed children of the open node of one depth.
#[derive(Default)]
struct Children {
    count: i32,
    encoded: Vec<u8>,
    sum: Preview,
}

/// The file's end of the work.
struct Encoder {
    out: Written,
    buffer: Vec<u8>,
    scratch: Vec<Row>,
    children: Vec<Children>,
    /// Where the file has the start of a node at position 0.
    first_starts: Vec<u64>,
}

impl Encoder {
    fn write(&mut self, node: &mut Node) -> Result<()> {
        let depth = node.depth as usize;
        self.children.resize_with(self.children.len().max(depth + 2), Children::default);
        let mut children = mem::take(&mut self.children[depth]);
        let size = HEAD_SIZE + 3 * 4 + node.bytes.len() + children.encoded.len();
        let block = Block::new(self.out.size, size, "a node with its previews")?;
        let Node { position, start, end, .. } = *node;
        let head = Head { depth: node.depth, position, start, end, block };
        self.out.heads.push(head);
        self.out.size = block.end();
        if position == 0 {
            self.first_starts.push(block.offset);
            self.first_starts
                .extend((depth > 0).then(|| block.end() - children.encoded.len() as u64));
        }

        head.encode(&mut self.buffer);
        for rows in &mut node.lists {
            sort_rows(rows, &mut self.scratch);
            self.buffer.put((rows.len() as i32).to_be_bytes());
            for some in rows.chunks(256) {
                some.iter().for_each(|row| self.buffer.extend_from_slice(row.of(&node.bytes)));
                self.flush_past(WRITE_BYTES)?;
            }
            rows.clear();
        }
        self.buffer.put(children.count.to_be_bytes());
        for some in children.encoded.chunks(WRITE_BYTES) {
            self.buffer.extend_from_slice(some);
            self.flush_past(WRITE_BYTES)?;
        }

        let whole = if depth == 0 {
            &mut node.preview
        } else {
            children.sum.absorb(&node.preview);
            &mut children.sum
        };
        let parent = &mut self.children[depth + 1];
        head.encode(&mut parent.encoded);
        whole.encode(&mut parent.encoded);
        match parent.count {
            0 => mem::swap(&mut parent.sum, whole),
            _ => parent.sum.absorb(whole),
        }
        parent.count += 1;
        node.preview.clear();
        Ok(())
    }

    fn flush_past(&mut self, size: usize) -> Result<()> {
        if self.buffer.len() > size {
            self.out.file.write_all(&self.buffer).in_file(&self.out.name)?;
            self.buffer.clear();
        }
        Ok(())
    }

    fn finish(mut self, root_start: f64) -> Result<Written> {
        self.flush_past(0)?;
        for &at in &self.first_starts {
            self.out.file.write_all_at(&root_start.to_be_bytes(), at).in_file(&self.out.name)?;
        }
        self.out
            .heads
            .iter_mut()
            .filter(|head| head.position == 0)
            .for_each(|head| head.start = root_start);
        self.out.preview = self.children.pop().unwrap_or_default().sum;
        Ok(self.out)
    }
}

struct Worker {
    groups: Sender<Vec<Node>>,
    returns: Receiver<Vec<Node>>,
    thread: JoinHandle<Result<Box<Encoder>>>,
}

impl Worker {
    fn spawn(mut encoder: Box<Encoder>) -> Self {
        let ((groups, inbox), (outbox, returns)) = (channel::<Vec<Node>>(), channel());
        let thread = thread::spawn(move || {
            for mut group in inbox {
                group.iter_mut().try_for_each(|node| encoder.write(node))?;
                // Nobody listens once the builder has given up.
                let _ = outbox.send(group);
            }
            Ok(encoder)
        });
        Self { groups, returns, thread }
    }

    fn join(self) -> Result<Box<Encoder>> {
        drop(self.groups);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Takes closed nodes, children before parents, and gives back their buffers.
pub struct Emitter {
    /// Here until there is work enough for a worker, which then has it.
    encoder: Option<Box<Encoder>>,
    worker: Option<Worker>,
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
        let out = Written { file, name, size, heads: Vec::new(), preview: Preview::default() };
        // The header stays zero until the end, so an abandoned file never looks whole.
        let (buffer, scratch, children, first_starts) =
            (vec![0; HEADER_SIZE], vec![], vec![], vec![]);
        Ok(Self {
            encoder: Some(Box::new(Encoder { out, buffer, scratch, children, first_starts })),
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
        let mut node = if depth == 0 { self.spare.pop() } else { None }.unwrap_or_default();
        node.bytes.clear();
        Node { depth, position, start, ..node }
    }

    pub fn emit(&mut self, mut node: Node) -> Result<()> {
        if let Some(encoder) = self.encoder.as_mut().filter(|_| !self.threaded) {
            encoder.write(&mut node)?;
            self.spare.extend((node.depth == 0).then_some(node));
            return Ok(());
        }
        self.group_bytes += node.weight();
        self.group.push(node);
        if self.group_bytes < GROUP_BYTES {
            return Ok(());
        }
        self.worker = self.encoder.take().map(Worker::spawn).or(self.worker.take());
        let bytes = mem::take(&mut self.group_bytes);
        self.wait_until(MOST_IN_FLIGHT)?;
        if let Some(worker) = &self.worker {
            // A worker that has failed says why when it is joined.
            let _ = worker.groups.send(mem::take(&mut self.group));
            self.in_flight += bytes;
        }
        let tight = bytes > MOST_IN_FLIGHT && 12 * bytes > self.memory;
        self.wait_until(if tight { 0 } else { usize::MAX })
    }

    /// Takes back what is written, and waits until no more than `most` bytes are in flight.
    fn wait_until(&mut self, most: usize) -> Result<()> {
        while let Some(worker) = &self.worker {
            let group = match worker.returns.try_recv() {
                Ok(group) => group,
                Err(_) if self.in_flight <= most => break,
                Err(_) => match worker.returns.recv() {
                    Ok(group) => group,
                    Err(_) => return self.stop_worker(),
                },
            };
            self.in_flight -= group.iter().map(Node::weight).sum::<usize>();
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
        let failed = || Error::Usage("the writer was used after an error".into());
        let mut encoder = self.encoder.take().ok_or_else(failed)?;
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
