//! The trace that views are timed on: a time-stepping solver on 8,192 ranks.
//!
//! Each step has three phases of kernels in random order and of random length, so neither
//! neighbouring ranks nor neighbouring pixels repeat each other, and a view compresses poorly.

use std::fs::File;
use std::path::Path;

use slog2_tools::{
    Builder, Category, LineMap, Metadata, Resources, Topology, TreeOptions, Vertex, Writer,
};
use xxhash_rust::xxh3::xxh3_64;

pub const RANKS: i32 = 8192;
/// So many steps make 5 GB.
pub const STEPS: u64 = 382;

/// Each phase, and then its kernels.
const PHASES: [[&str; 5]; 3] = [
    ["assemble", "quadrature", "gather", "scatter", "boundary"],
    ["solve", "spmv", "smooth", "restrict", "dot"],
    ["update", "flux", "limit", "advect", "pack"],
];
const OTHERS: [&str; 5] = ["main", "step", "MPI_Waitall", "MPI_Allreduce", "message"];
const MAIN: i32 = 0;
const STEP: i32 = 1;
const WAIT: i32 = 2;
const REDUCE: i32 = 3;
const MESSAGE: i32 = 4;
const KERNELS_PER_PHASE: usize = 10;
/// In seconds.
const MEAN_KERNEL: f64 = 1e-3;

/// The end, the start, the rank and the category.
type Item = (f64, f64, i32, i32);

pub fn write(path: &Path, steps: u64) {
    let mut draws = 0u64;
    let mut random = move || {
        draws += 1;
        (xxh3_64(&draws.to_le_bytes()) >> 11) as f64 / (1u64 << 53) as f64
    };
    let file = File::options().read(true).write(true).create_new(true).open(path).unwrap();
    let mut writer =
        Writer::new(file, "solver", &TreeOptions::default(), &Resources::default()).unwrap();
    let (mut builder, mut items, mut now) = (Builder::default(), Vec::new(), 0.0);
    for step in 0..steps.max(1) {
        let arrivals: Vec<_> =
            (0..RANKS).map(|rank| compute(rank, now, &mut random, &mut items)).collect();
        let end = arrivals.iter().copied().fold(now, f64::max) + MEAN_KERNEL;
        for (rank, arrival) in (0..).zip(arrivals) {
            items.extend([(end, arrival, rank, REDUCE), (end, now, rank, STEP)]);
            items.extend((step + 1 >= steps).then_some((end + MEAN_KERNEL, 0.0, rank, MAIN)));
        }
        items.sort_unstable_by_key(|item| item.0.to_bits());
        for (end, start, rank, category) in items.drain(..) {
            let from = Vertex::new(start, rank);
            let drawable = match category {
                MESSAGE => builder.arrow(MESSAGE, from, Vertex::new(end, (rank + 1) % RANKS), &[]),
                _ => builder.state(category, from, end, &[]),
            };
            writer.push(drawable.unwrap()).unwrap();
        }
        now = end;
    }
    writer.finish(metadata()).unwrap();
}

/// Adds one rank's phases of one step, and returns when it is through them.
fn compute(
    rank: i32,
    mut now: f64,
    random: &mut impl FnMut() -> f64,
    items: &mut Vec<Item>,
) -> f64 {
    let load = if (3000..3200).contains(&rank) { 1.3 } else { 1.0 };
    for phase in (OTHERS.len() as i32..).step_by(PHASES[0].len()).take(PHASES.len()) {
        let began = now;
        for call in 0..=KERNELS_PER_PHASE {
            let category =
                if call < KERNELS_PER_PHASE { phase + 1 + (4.0 * random()) as i32 } else { WAIT };
            let start = now + 0.02 * MEAN_KERNEL;
            now = start + load * MEAN_KERNEL * (0.2 + 1.6 * random());
            items.push((now, start, rank, category));
        }
        items.push((now, began, rank, phase));
    }
    items.push((now + 0.1 * MEAN_KERNEL, now, rank, MESSAGE));
    now
}

fn metadata() -> Metadata {
    let mut metadata = Metadata::default();
    for (index, &name) in (0..).zip(OTHERS.iter().chain(PHASES.as_flattened())) {
        let topology = if index == MESSAGE { Topology::Arrow } else { Topology::State };
        metadata.categories.push(Category::new(index, name, topology));
    }
    let mut map = LineMap::new("Process View", &["world_rank"]);
    map.paths.extend((0..RANKS).map(|rank| (rank, vec![rank])));
    metadata.line_maps.push(map);
    metadata
}
