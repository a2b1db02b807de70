//! A simulated parallel machine: ranks with clocks, a network, noise, and faults to plant.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use indexmap::IndexSet;
use slog2_tools::{
    Builder, Category, Format, LineMap, Metadata, Resources, Topology, TreeOptions, Vertex, Writer,
};

#[derive(Debug, Clone)]
pub struct Random(pub u64);

impl Random {
    pub fn unit(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        (xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.unit()
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.unit() * count as f64) as usize
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// A log-normal factor around 1.
    pub fn jitter(&mut self, sigma: f64) -> f64 {
        (sigma
            * (-2.0 * (1.0 - self.unit()).ln()).sqrt()
            * (std::f64::consts::TAU * self.unit()).cos())
        .exp()
    }
}

/// A fault, with the rule that should find it.
#[derive(Debug, Clone)]
pub struct Fault {
    pub rule: &'static str,
    pub ranks: Vec<usize>,
    /// The step in which it strikes, if it strikes once.
    pub step: usize,
    /// Seconds, a factor or a count.
    pub size: f64,
    /// When it struck.
    pub span: Option<[f64; 2]>,
}

#[derive(Debug, Clone, Copy)]
struct Item {
    category: usize,
    from: (f64, usize),
    to: (f64, usize),
    value: i64,
}

/// A message on its way: its sender, when it left and arrives, and its size.
#[derive(Debug, Clone, Copy)]
pub struct Sent(usize, f64, f64, i64);

pub struct Machine {
    pub random: Random,
    pub clocks: Vec<f64>,
    pub faults: Vec<Fault>,
    pub step: usize,
    /// The region that faults strike, and the seconds of a typical step's work.
    pub kernel: &'static str,
    pub work: f64,
    /// Only MPI calls are traced.
    pub bare: bool,
    /// How many messages each pair has exchanged.
    pub traffic: BTreeMap<(usize, usize), usize>,
    speeds: Vec<f64>,
    sigma: f64,
    latency: f64,
    names: IndexSet<&'static str>,
    items: Vec<Item>,
}

impl Machine {
    pub fn new(
        seed: u64,
        ranks: usize,
        work: f64,
        kernel: &'static str,
        faults: Vec<Fault>,
    ) -> Self {
        let mut random = Random(seed);
        let speeds = (0..ranks).map(|_| random.between(0.98, 1.02)).collect();
        let clocks = (0..ranks).map(|_| random.between(0.0, 0.1 * work)).collect();
        let (sigma, latency) = (random.between(0.01, 0.07), work * random.between(0.0005, 0.004));
        let (traffic, names, items) =
            (BTreeMap::new(), IndexSet::from(["message", kernel]), Vec::new());
        Self {
            random,
            clocks,
            faults,
            step: 0,
            kernel,
            work,
            bare: false,
            traffic,
            speeds,
            sigma,
            latency,
            names,
            items,
        }
    }

    pub fn ranks(&self) -> std::ops::Range<usize> {
        0..self.clocks.len()
    }

    pub fn now(&self) -> f64 {
        self.clocks.iter().copied().fold(0.0, f64::max)
    }

    /// The size of a lasting fault on these ranks.
    fn lasting(&self, rule: &str, is_on: impl Fn(&[usize]) -> bool) -> Option<f64> {
        self.faults
            .iter()
            .find(|fault| fault.rule == rule && is_on(&fault.ranks))
            .map(|fault| fault.size)
    }

    /// The size of a fault that is due now on the first of `ranks`, which then has struck.
    fn strike(&mut self, rule: &str, ranks: &[usize]) -> Option<f64> {
        let is_due = |f: &&mut Fault| {
            f.rule == rule && f.ranks == ranks && f.step <= self.step && f.span.is_none()
        };
        let (fault, now) = (self.faults.iter_mut().find(is_due)?, self.clocks[ranks[0]]);
        fault.span = Some([
            now,
            now + if fault.size < 50.0 * self.work { fault.size } else { 0.0 } + self.work,
        ]);
        Some(fault.size)
    }

    /// A state from `start` to the rank's clock.
    pub fn state(&mut self, rank: usize, name: &'static str, start: f64, value: i64) {
        if !self.bare || name.starts_with("MPI_") || name.starts_with("CLOG_") {
            let category = self.names.insert_full(name).0;
            self.items.push(Item {
                category,
                from: (start, rank),
                to: (self.clocks[rank], rank),
                value,
            });
        }
        self.clocks[rank] += 1e-5 * self.work;
    }

    pub fn spend(&mut self, rank: usize, name: &'static str, seconds: f64, value: i64) {
        let start = self.clocks[rank];
        self.clocks[rank] += seconds;
        self.state(rank, name, start, value);
    }

    /// A state on every rank around `body`.
    pub fn within(&mut self, name: &'static str, body: impl FnOnce(&mut Self)) {
        let starts = self.clocks.clone();
        self.clocks.iter_mut().for_each(|clock| *clock += 1e-5 * self.work);
        body(self);
        self.ranks().for_each(|rank| self.state(rank, name, starts[rank], 0));
    }

    /// `share` of a step's work on one rank, with jitter and now and then an interruption.
    pub fn compute_on(&mut self, rank: usize, name: &'static str, share: f64) {
        let mut seconds = share * self.work * self.speeds[rank] * self.random.jitter(self.sigma);
        if self.random.unit() < 0.02 {
            seconds += 0.05 * self.work * -(1.0 - self.random.unit()).ln();
        }
        let mut misses = 1e6 * share * self.random.jitter(0.1);
        if name == self.kernel {
            seconds *= self.lasting("load-imbalance", |ranks| ranks.contains(&rank)).unwrap_or(1.0);
            seconds += self.strike("irregular-duration", &[rank]).unwrap_or(0.0);
            misses *= self.strike("irregular-counter", &[rank]).map_or(1.0, |_| 12.0);
        }
        self.spend(rank, name, seconds, misses as i64);
        if let Some(seconds) = self.strike("tracer-flush", &[rank]) {
            self.spend(rank, "CLOG_Buffer_write2disk", seconds, 0);
        }
        for _ in 0..self.strike("call-burst", &[rank]).unwrap_or(0.0) as usize {
            self.spend(rank, "lookup_entry", 1e-4 * self.work, 0);
        }
    }

    pub fn compute(&mut self, name: &'static str, share: f64) {
        self.ranks().for_each(|rank| self.compute_on(rank, name, share));
    }

    /// Untraced time before a rank's next send, if it is to be a late sender now.
    pub fn dawdle(&mut self, rank: usize) {
        self.clocks[rank] += self.strike("late-sender", &[rank]).unwrap_or(0.0);
    }

    /// Puts a message on the network.
    pub fn post(&mut self, from: usize, to: usize, bytes: i64) -> Sent {
        let mut transit = self.latency * (1.0 + bytes as f64 / 65536.0) * self.random.jitter(0.25);
        transit *= if self.random.unit() < 0.01 { 6.0 } else { 1.0 };
        transit += self.lasting("slow-link", |ranks| ranks == [from, to]).unwrap_or(0.0);
        transit +=
            self.lasting("slow-node", |ranks| ranks == [from] || ranks == [to]).unwrap_or(0.0);
        transit += self.strike("slow-message", &[from, to]).unwrap_or(0.0);
        *self.traffic.entry((from, to)).or_default() += 1;
        let now = self.clocks[from] + 0.01 * self.latency;
        Sent(from, now, now + transit, bytes)
    }

    pub fn send(&mut self, call: &'static str, from: usize, to: usize, bytes: i64) -> Sent {
        self.dawdle(from);
        let sent = self.post(from, to, bytes);
        self.spend(from, call, 0.1 * self.latency, 0);
        sent
    }

    /// A call that ends once all of `messages` have come. As in real tracers, all are stamped then.
    pub fn receive(&mut self, call: &'static str, rank: usize, messages: &[Sent]) {
        let start = self.clocks[rank];
        let end = messages.iter().map(|sent| sent.2).fold(start + 0.1 * self.latency, f64::max);
        for &Sent(from, left, _, value) in messages {
            self.items.push(Item { category: 0, from: (left, from), to: (end, rank), value });
        }
        self.clocks[rank] = end + 0.01 * self.latency;
        self.state(rank, call, start, 0);
    }

    pub fn arrival(sent: &Sent) -> f64 {
        sent.2
    }

    /// A collective on a communicator. In `MPI_Reduce` only the first member waits.
    pub fn collective(&mut self, call: &'static str, members: &[usize], communicator: i64) {
        for &rank in members
            .iter()
            .filter(|&&rank| call != "MPI_Reduce" || rank != members[0])
            .collect::<Vec<_>>()
        {
            self.clocks[rank] += self.strike("late-arrival", &[rank]).unwrap_or(0.0);
        }
        let last = members.iter().map(|&rank| self.clocks[rank]).fold(0.0, f64::max);
        for &rank in members {
            let (start, cost) = (self.clocks[rank], 3.0 * self.latency * self.random.jitter(0.2));
            self.clocks[rank] =
                cost + if call == "MPI_Reduce" && rank != members[0] { start } else { last };
            self.state(rank, call, start, communicator);
        }
    }

    pub fn all(&mut self, call: &'static str) {
        self.collective(call, &self.ranks().collect::<Vec<_>>(), 0);
    }

    /// The faults that are extra traffic, between steps.
    pub fn chatter(&mut self) {
        for from in self.ranks() {
            let to = (from + 1) % self.clocks.len();
            for _ in 0..self.strike("message-burst", &[from]).unwrap_or(0.0) as usize {
                let start = self.clocks[from];
                self.spend(from, "MPI_Send", 2e-4 * self.work, 0);
                self.receive("MPI_Recv", to, &[Sent(from, start, start + 1e-4 * self.work, 8)]);
            }
        }
    }

    /// Applies the faults of the measurement, and writes the trace.
    pub fn write(&mut self, path: &Path) {
        let (length, mut offsets) = (self.now(), vec![0.0; self.clocks.len()]);
        for fault in &mut self.faults {
            let rank = fault.ranks[0];
            if fault.rule == "clock-skew" {
                offsets[rank] = fault.size * self.latency;
            } else if fault.rule == "data-ends-early" {
                let cut = fault.size * length;
                self.items.retain(|item| {
                    [item.from, item.to].iter().all(|&(time, own)| own != rank || time < cut)
                });
                fault.span = Some([cut, length]);
            }
        }
        let mut metadata = Metadata::default();
        for (index, &name) in (0..).zip(&self.names) {
            let mut category = Category::new(
                index,
                name,
                if index == 0 { Topology::Arrow } else { Topology::State },
            );
            let key = ["msg_size=%l", "cache_misses=%l"].get(index as usize).copied();
            category.format =
                Format::new(key.unwrap_or(if name.starts_with("MPI_") { "comm=%l" } else { "" }));
            metadata.categories.push(category);
        }
        let mut map = LineMap::new("Process View", &["world_rank"]);
        map.paths.extend(self.ranks().map(|rank| (rank as i32, vec![rank as i32])));
        metadata.line_maps.push(map);
        let file =
            File::options().read(true).write(true).create(true).truncate(true).open(path).unwrap();
        let mut writer =
            Writer::new(file, "generated", &TreeOptions::default(), &Resources::default()).unwrap();
        let vertex = |(time, rank): (f64, usize)| Vertex::new(time + offsets[rank], rank as i32);
        let end = |item: &Item| vertex(item.from).time.max(vertex(item.to).time);
        self.items.sort_by(|a, b| end(a).total_cmp(&end(b)));
        let mut builder = Builder::default();
        for &Item { category, from, to, value } in &self.items {
            let (info, has_info) =
                (value.to_be_bytes(), category < 2 || self.names[category].starts_with("MPI_"));
            let drawable = match category {
                0 => builder.arrow(0, vertex(from), vertex(to), &info),
                _ => builder.state(
                    category as i32,
                    vertex(from),
                    vertex(to).time,
                    if has_info { &info } else { &[] },
                ),
            };
            writer.push(drawable.unwrap()).unwrap();
        }
        writer.finish(metadata).unwrap();
    }
}
