//! Writes CLOG2 logs as MPE's logging library does, for tests and benchmarks.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

const BLOCK: usize = 65_536;
const HEAD: usize = 24;

/// A finished, big-endian log whose records are all on `MPI_COMM_WORLD`.
pub struct Log {
    out: BufWriter<File>,
    block: Vec<u8>,
}

fn field(text: &[u8], size: usize) -> Vec<u8> {
    let mut bytes = text.to_vec();
    bytes.resize(size, 0);
    bytes
}

impl Log {
    /// `states` user states are reserved, with the event ids 600 and 601, 602 and 603, and so on.
    pub fn create(path: &Path, ranks: i32, states: i32) -> Self {
        let preamble = format!(
            "CLOG-02.44|is_big_endian=|TRUE |is_finalzed=|TRUE |block_size=|{BLOCK}|\
             num_buffered_blocks=|128|max_comm_world_size=|{ranks}|max_thread_count=|1|\
             known_eventID_start=|0|user_eventID_start=|600|known_solo_eventID_start=|-10|\
             user_solo_eventID_start=|5000|known_stateID_count=|300|user_stateID_count=|{states}|\
             known_solo_eventID_count=|2|user_solo_eventID_count=|0|commtable_fptr=|0|1073741824|0|"
        );
        let mut out = BufWriter::new(File::create(path).unwrap());
        out.write_all(&field(preamble.replace('|', "\0").as_bytes(), 1024)).unwrap();
        let mut log = Self { out, block: Vec::new() };
        for rank in 0..ranks {
            let id = [&[0; 12][..], &field(format!("node{}", rank / 32).as_bytes(), 20)].concat();
            log.record(0.0, rank, 9, &[0, 0, rank, rank], &id);
            log.record(0.0, rank, 9, &[1, 1 + rank, 0, rank], &id);
        }
        log
    }

    pub fn record(&mut self, time: f64, rank: i32, kind: i32, ints: &[i32], bytes: &[u8]) {
        if kind > 1 && self.block.len() + 2 * HEAD + 4 * ints.len() + bytes.len() > BLOCK {
            self.end_block(1);
        }
        self.block.extend(time.to_be_bytes());
        for int in [0, rank, 0, kind].iter().chain(ints) {
            self.block.extend(int.to_be_bytes());
        }
        self.block.extend(bytes);
    }

    fn end_block(&mut self, kind: i32) {
        self.record(0.0, 0, kind, &[], &[]);
        self.block.resize(BLOCK, 0);
        self.out.write_all(&self.block).unwrap();
        self.block.clear();
    }

    pub fn define_state(&mut self, events: (i32, i32), name: impl AsRef<[u8]>, format: &str) {
        let texts = [field(b"red", 24), field(name.as_ref(), 32), field(format.as_bytes(), 40)];
        self.record(0.0, 0, 2, &[0, events.0, events.1, 0], &texts.concat());
    }

    pub fn define_event(&mut self, event: i32, name: &str, format: &str) {
        let texts = [field(b"blue", 24), field(name.as_bytes(), 32), field(format.as_bytes(), 40)];
        self.record(0.0, 0, 3, &[event, 0], &texts.concat());
    }

    pub fn event(&mut self, time: f64, rank: i32, event: i32) {
        self.record(time, rank, 5, &[event, 0], &[]);
    }

    pub fn event_with(&mut self, time: f64, rank: i32, event: i32, info: &[u8]) {
        self.record(time, rank, 6, &[event, 0], &field(info, 32));
    }

    pub fn send(&mut self, time: f64, rank: i32, to: i32, tag: i32, size: i32) {
        self.record(time, rank, 7, &[-101, 0, to, tag, size, 0], &[]);
    }

    pub fn receive(&mut self, time: f64, rank: i32, from: i32, tag: i32, size: i32) {
        self.record(time, rank, 7, &[-102, 0, from, tag, size, 0], &[]);
    }

    pub fn finish(mut self) {
        self.end_block(0);
        self.out.flush().unwrap();
    }
}

/// A halo exchange of about `drawables` drawables: per rank and step, an `iteration` that holds
/// `compute` and an `exchange` around `MPI_Sendrecv`, and a message to the next rank.
pub fn halo(path: &Path, ranks: i32, drawables: u64) {
    let mut log = Log::create(path, ranks, 4);
    let mut noise = 1u64;
    // (share of the step, event id), where 0 is the send and 1 the receive.
    let plan = [
        (0.0, 600),
        (0.02, 602),
        (0.5, 603),
        (0.55, 604),
        (0.6, 606),
        (0.62, 0),
        (0.8, 1),
        (0.85, 607),
        (0.9, 605),
        (0.95, 601),
    ];
    let mut records = Vec::new();
    for step in 0..drawables / 5 / ranks as u64 {
        for rank in 0..ranks {
            for (share, what) in plan {
                noise = noise
                    .wrapping_mul(6_364_136_223_846_793_005)
                    .wrapping_add(1_442_695_040_888_963_407);
                let jitter = (noise >> 40) as f64 / f64::from(1 << 24) * 0.019;
                records.push(((step as f64 + share + jitter) * 1e-3, rank, what));
            }
        }
        records.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        for (time, rank, what) in records.drain(..) {
            match what {
                0 => log.send(time, rank, (rank + 1) % ranks, 1, 4096),
                1 => log.receive(time, rank, (rank + ranks - 1) % ranks, 1, 4096),
                event => log.event(time, rank, event),
            }
        }
    }
    for (event, name) in
        (600..).step_by(2).zip(["iteration", "compute", "exchange", "MPI_Sendrecv"])
    {
        log.define_state((event, event + 1), name, "");
    }
    log.finish();
}
