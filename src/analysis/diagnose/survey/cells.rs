//! The executions of each call path on each timeline, however many such cells there are.
//!
//! Cells are tallied in memory while there is room. The executions of later ones go through the
//! sort, which hands them back cell by cell. Either way each cell sees its own in the same order,
//! so no result depends on `--memory`.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use byteorder::{ByteOrder, NativeEndian as Ne};
use foldhash::HashMap;

use super::{Execution, Run};
use crate::analysis::diagnose::roles::Role;
use crate::analysis::diagnose::stats::{Norm, Series, Top};
use crate::base::batch::Key;
use crate::base::budget::Share;
use crate::base::error::Result;
use crate::base::resources::Resources;
use crate::base::sorter::Sorter;
use crate::base::spool::Spool;
use crate::trace::call_path::PathId;

/// The executions of one call path on one timeline.
#[derive(Debug, Clone, Copy)]
pub struct Cell {
    pub timeline: u32,
    pub path: PathId,
    pub calls: u64,
    /// The sum of their self times, and what is usual for one.
    pub own: f64,
    pub norm: Norm,
    pub inclusive: f64,
    /// The start of the first and the end of the last.
    pub first: f64,
    pub last: f64,
}

impl Cell {
    const SIZE: usize = 64;

    fn encode(&self) -> [u8; Self::SIZE] {
        let Self { timeline, path, calls, own, norm, inclusive, first, last } = *self;
        let mut bytes = [0; Self::SIZE];
        Ne::write_u32_into(&[timeline, path], &mut bytes[..8]);
        Ne::write_u64(&mut bytes[8..], calls);
        Ne::write_f64_into(
            &[own, norm.median, norm.spread, inclusive, first, last],
            &mut bytes[16..],
        );
        bytes
    }

    fn decode(bytes: &[u8; Self::SIZE]) -> Self {
        let mut numbers = [0.0; 6];
        Ne::read_f64_into(&bytes[16..], &mut numbers);
        let [own, median, spread, inclusive, first, last] = numbers;
        Self {
            timeline: Ne::read_u32(bytes),
            path: Ne::read_u32(&bytes[4..]),
            calls: Ne::read_u64(&bytes[8..]),
            own,
            norm: Norm { median, spread },
            inclusive,
            first,
            last,
        }
    }
}

/// The single executions and the runs that stand out most.
#[derive(Default)]
pub struct Notable {
    pub executions: Top<Execution>,
    pub runs: Top<Run>,
}

/// A cell that is still growing.
struct Tally {
    own: Series,
    inclusive: f64,
    first: f64,
    run: Run,
}

impl Tally {
    fn new(first: &Execution, role: &Role) -> Self {
        let Execution { timeline, path, start, .. } = *first;
        let run = Run { timeline, path: Some(path), name: role.name, ..Run::default() };
        Self { own: Series::default(), inclusive: 0.0, first: start, run }
    }

    #[inline]
    fn add(
        &mut self,
        execution: Execution,
        role: &Role,
        sample_size: usize,
        notable: &mut Notable,
    ) {
        let Execution { start, end, own, .. } = execution;
        self.own.add(own, sample_size);
        self.inclusive += end - start;
        self.run.extend(start, end, role.close, &mut notable.runs);
        // Length counts a little, so that the long regions are kept even when they are regular.
        let weight = if role.tracer { own } else { (own - self.own.so_far).max(0.0) + 0.1 * own };
        let weight = if role.waits { 0.01 * weight } else { weight };
        notable.executions.offer(weight, Execution { number: self.own.count, ..execution }, drop);
    }

    fn finish(&self, path: PathId, notable: &mut Notable) -> Cell {
        self.run.finish(&mut notable.runs);
        Cell {
            timeline: self.run.timeline,
            path,
            calls: self.own.count,
            own: self.own.total,
            norm: self.own.norm(),
            inclusive: self.inclusive,
            first: self.first,
            last: self.run.end,
        }
    }
}

/// The order of the finished cells.
fn key(timeline: u32, path: PathId, role: &Role) -> Key {
    [role.name.into(), path.into(), timeline.into()]
}

pub struct Tallies {
    held: HashMap<(u32, PathId), Tally>,
    max_held: usize,
    overflow: Sorter,
    sample_size: usize,
}

impl Tallies {
    pub fn new(sample_size: usize, resources: &Resources) -> Self {
        // A table that grows has its old and its new buckets at once.
        let bytes_each = 3 * size_of::<Tally>() + size_of::<f32>() * (sample_size + 1);
        Self {
            held: HashMap::default(),
            max_held: resources.share(Share::Paired) / bytes_each,
            overflow: Sorter::new(resources, Share::SideSort),
            sample_size,
        }
    }

    #[inline]
    pub fn add(&mut self, execution: Execution, role: &Role, notable: &mut Notable) -> Result<()> {
        let Execution { timeline, path, start, end, own, .. } = execution;
        let tally = match self.held.len() < self.max_held {
            true => Some(match self.held.entry((timeline, path)) {
                Entry::Occupied(tally) => tally.into_mut(),
                Entry::Vacant(place) => place.insert(Tally::new(&execution, role)),
            }),
            false => self.held.get_mut(&(timeline, path)),
        };
        let Some(tally) = tally else {
            let times = [start, end, own].map(f64::to_ne_bytes);
            return self.overflow.push(key(timeline, path, role), [times.as_flattened()]);
        };
        tally.add(execution, role, self.sample_size, notable);
        Ok(())
    }

    /// `roles` are by path.
    pub fn finish(
        self,
        roles: &[Role],
        notable: &mut Notable,
        resources: &Resources,
    ) -> Result<Cells> {
        let key_of = |cell: &Cell| key(cell.timeline, cell.path, &roles[cell.path as usize]);
        let held = self.held.into_iter().map(|((_, path), tally)| tally.finish(path, notable));
        let mut held: Vec<_> = held.collect();
        held.sort_unstable_by_key(key_of);
        let mut held = held.into_iter().peekable();
        let mut spool = Spool::new(Share::Buffers);
        let mut sorted = self.overflow.finish()?;
        while let Some((own_key, _)) = sorted.peek() {
            let (path, timeline) = (own_key[1] as PathId, own_key[2] as u32);
            let role = &roles[path as usize];
            let mut tally = None;
            while let Some((_, bytes)) = sorted.peek().filter(|next| next.0 == own_key) {
                let [start, end, own] = [0, 8, 16].map(|at| Ne::read_f64(&bytes[at..]));
                let execution = Execution { timeline, path, start, end, own, number: 0 };
                let tally = tally.get_or_insert_with(|| Tally::new(&execution, role));
                tally.add(execution, role, self.sample_size, notable);
                sorted.advance()?;
            }
            let earlier = std::iter::from_fn(|| held.next_if(|cell| key_of(cell) < own_key));
            for cell in earlier.chain(tally.map(|tally| tally.finish(path, notable))) {
                spool.push(&cell.encode(), resources)?;
            }
        }
        held.try_for_each(|cell| spool.push(&cell.encode(), resources))?;
        Ok(Cells { spool: spool.into(), resources: resources.clone() })
    }
}

/// The finished cells.
pub struct Cells {
    spool: RefCell<Spool>,
    resources: Resources,
}

impl Cells {
    /// Hands on the cells of one path after another, by timeline. The paths come by name.
    pub fn for_each_path(&self, mut take: impl FnMut(PathId, &[Cell])) -> Result<()> {
        const { assert!(Spool::CHUNK.is_multiple_of(Cell::SIZE)) };
        let mut cells = Vec::<Cell>::new();
        self.spool.borrow_mut().read(&self.resources, |bytes| {
            for cell in bytes.as_chunks().0.iter().map(Cell::decode) {
                if let Some(last) = cells.last().filter(|last| last.path != cell.path) {
                    take(last.path, &cells);
                    cells.clear();
                }
                cells.push(cell);
            }
            crate::base::cancel::check()
        })?;
        cells.last().inspect(|last| take(last.path, &cells));
        Ok(())
    }
}
