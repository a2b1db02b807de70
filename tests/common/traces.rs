//! Small traces as plain values, for tests through the library.

use std::fs::File;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use slog2_tools::{
    Builder, Category, Drawable, Format, LineMap, Metadata, Order, Reader, Report, Resources,
    Result, Topology, TreeOptions, Vertex, Writer,
};

/// The categories of a made trace, by index. All have the format `id=%d`.
pub const CATEGORIES: [(&str, Topology); 4] = [
    ("Job", Topology::State),
    ("Step", Topology::State),
    ("Tick", Topology::Event),
    ("Send", Topology::Arrow),
];
pub const JOB: i32 = 0;
pub const STEP: i32 = 1;
pub const TICK: i32 = 2;
pub const SEND: i32 = 3;

/// A primitive: its category, its first and last vertex as (time, line), and its `id`.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Item {
    pub category: i32,
    pub from: (f64, i32),
    pub to: (f64, i32),
    pub id: i32,
}

impl Item {
    pub fn state(category: i32, line: i32, start: f64, end: f64, id: i32) -> Self {
        Self { category, from: (start, line), to: (end, line), id }
    }

    pub fn of(primitive: Drawable<'_>) -> Self {
        let [from, to] = [primitive.first(), primitive.last()].map(|v| (v.time, v.line));
        let id = primitive.info().first_chunk().map_or(-1, |bytes| i32::from_be_bytes(*bytes));
        Self { category: primitive.category(), from, to, id }
    }

    pub fn start(&self) -> f64 {
        self.from.0.min(self.to.0)
    }

    pub fn end(&self) -> f64 {
        self.from.0.max(self.to.0)
    }
}

/// A few dozen cases from a fixed seed.
pub fn seeded() -> Config {
    Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Up to `most` primitives on lines 0 to 3, with many ties, at small, negative or epoch-sized times.
pub fn items(most: usize) -> impl Strategy<Value = Vec<Item>> {
    let one = (0..4, 0..4, 0..4, 0..60, prop_oneof![0..4, 0..40], 0..5, any::<bool>());
    (prop::collection::vec(one, 0..most), prop::sample::select(vec![0.0, -7.5, 1.7e9])).prop_map(
        |(all, base)| {
            let item = |(category, line, other, start, length, id, backward): (
                i32,
                i32,
                i32,
                i32,
                i32,
                i32,
                bool,
            )| {
                let (start, end) =
                    (base + f64::from(start) / 4.0, base + f64::from(start + length) / 4.0);
                match category {
                    TICK => Item::state(TICK, line, start, start, id),
                    SEND if backward => {
                        Item { category, from: (end, line), to: (start, other), id }
                    }
                    SEND => Item { category, from: (start, line), to: (end, other), id },
                    _ => Item::state(category, line, start, end, id),
                }
            };
            all.into_iter().map(item).collect()
        },
    )
}

pub fn sorted(mut items: Vec<Item>) -> Vec<Item> {
    items.sort_by(|a, b| a.partial_cmp(b).unwrap());
    items
}

/// Has `work` write `path` with tiny leaves, and opens the result.
pub fn make(path: &Path, work: impl FnOnce(Writer) -> Result<Report>) -> (Reader, Report) {
    let mut tree = TreeOptions::default();
    tree.leaf_size = Some(200);
    let file = File::options().read(true).write(true).create_new(true).open(path).unwrap();
    let report = work(Writer::new(file, "made", &tree, &Resources::default()).unwrap()).unwrap();
    (slog2_tools::open(path, &Resources::default()).unwrap(), report)
}

/// Writes `items` in the order given. Lines 0, 1 and 2 are ranks 0, 1 and 2, and line 3 is rank 0 too.
pub fn write(path: &Path, items: &[Item]) -> Reader {
    let mut metadata = Metadata::default();
    for (index, (name, topology)) in (0..).zip(CATEGORIES) {
        let mut category = Category::new(index, name, topology);
        category.format = Format::new("id=%d");
        metadata.categories.push(category);
    }
    let (mut ranks, mut lines) =
        (LineMap::new("Process View", &["world_rank"]), LineMap::new("Identity Map", &["LineID"]));
    for line in 0..4 {
        ranks.paths.insert(line, vec![line % 3]);
        lines.paths.insert(line, vec![line]);
    }
    metadata.line_maps = vec![ranks, lines];
    let work = |mut writer: Writer| {
        let mut builder = Builder::default();
        for item in items {
            let ([from, to], info) = (
                [item.from, item.to].map(|(time, line)| Vertex::new(time, line)),
                item.id.to_be_bytes(),
            );
            writer.push(match item.category {
                TICK => builder.event(TICK, from, &info)?,
                SEND => builder.arrow(SEND, from, to, &info)?,
                category => builder.state(category, from, to.time, &info)?,
            })?;
        }
        writer.finish(metadata)
    };
    make(path, work).0
}

/// Each drawable in start order: whether it is a composite, and its primitives.
pub fn read(reader: &Reader) -> Vec<(bool, Vec<Item>)> {
    let (mut all, mut drawables) = (Vec::new(), reader.drawables(Order::Start));
    while let Some(drawable) = drawables.next().unwrap() {
        all.push((drawable.is_composite(), drawable.primitives().map(Item::of).collect()));
    }
    all
}

/// Every primitive, sorted.
pub fn primitives(reader: &Reader) -> Vec<Item> {
    sorted(read(reader).into_iter().flat_map(|(_, items)| items).collect())
}
