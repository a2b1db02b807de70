//! What a category means for a diagnosis, as far as its name and format tell.

use indexmap::IndexSet;

use crate::analysis::mpi::{MpiKind, can_wait};
use crate::base::int_map::IntMap;
use crate::trace::category::{Category, Topology};
use crate::trace::metadata::Metadata;

/// The position of a name in [`Roles::names`].
pub type Name = u32;

/// The name of the time that no state covers.
pub const UNTRACED: Name = 0;

const TRACER: [&str; 5] =
    ["write2disk", "buffer flush", "buffer_flush", "tau_flush", "trace flush"];
const ALWAYS_WAITS: [&str; 6] =
    ["barrier", "synchronize", "omp idle", "omp wait", "taskwait", "nccl"];
/// In a trace without MPI calls, the program's own names are all there is.
const MAY_WAIT: [&str; 14] = [
    "wait",
    "recv",
    "receive",
    "send",
    "sync",
    "idle",
    "exchange",
    "halo",
    "reduce",
    "gather",
    "bcast",
    "broadcast",
    "alltoall",
    "communicat",
];
const MEETS_ALL: [&str; 6] = ["barrier", "allreduce", "allgather", "alltoall", "fence", "finalize"];

#[derive(Debug, Clone, Copy, Default)]
pub struct Role {
    pub name: Name,
    /// It lasts longer when another rank or thread is late.
    pub waits: bool,
    pub mpi: bool,
    pub collective: bool,
    /// A collective that nobody leaves before all have come.
    pub meets: bool,
    /// Its members are the threads of one rank.
    pub local: bool,
    pub probes: bool,
    pub sends: bool,
    pub tracer: bool,
    pub finalizes: bool,
    /// A crash left it open, so its length means nothing.
    pub unfinished: bool,
    /// A counter's sample, or the mark of an earlier diagnosis.
    pub ignored: bool,
    pub message: bool,
    /// Where a message's size or a collective's communicator is among its info values.
    pub key: Option<u16>,
    /// Calls that follow each other within this many seconds form a run.
    pub close: f32,
}

pub struct Roles {
    pub names: IndexSet<String>,
    pub of: IntMap<Role>,
}

impl Roles {
    /// `close` gives [`Role::close`] for a count of drawables.
    pub fn new(metadata: &Metadata, close: impl Fn(i64) -> f64) -> Self {
        let mut names = IndexSet::from(["(untraced)".to_owned()]);
        let is_mpi = |c: &Category| c.totals.count > 0 && MpiKind::of(&c.name.to_str()).is_some();
        let has_mpi = metadata.categories.iter().any(is_mpi);
        let role = |category: &Category| {
            let name = category.name.to_str().trim().to_owned();
            let role = Role {
                ignored: metadata.annotations.counters.contains(&category.index)
                    || name.starts_with(super::marked::PREFIX),
                close: close(category.totals.count) as f32,
                ..classify(category, &name, has_mpi)
            };
            (category.index, Role { name: names.insert_full(name).0 as Name, ..role })
        };
        let of = metadata.categories.iter().map(role).collect();
        Self { names, of }
    }

    pub fn name(&self, name: Name) -> &str {
        &self.names[name as usize]
    }
}

fn classify(category: &Category, name: &str, has_mpi: bool) -> Role {
    let (lower, kind) = (name.to_lowercase(), MpiKind::of(name));
    let has = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    let position = |keys: &[&str]| {
        keys.iter().find_map(|&key| Some(category.format.positions(&[key.to_owned()])?[0] as u16))
    };
    if category.topology == Topology::Arrow {
        let key = position(&["msg_size", "size", "bytes"]);
        return Role { message: key.is_some() || has(&["message", "msg"]), key, ..Role::default() };
    }
    let is_leaf = category.totals.exclusive_ratio >= 0.9 * category.totals.inclusive_ratio;
    let joint_io =
        kind == Some(MpiKind::Io) && has(&["_all", "_open", "_close", "_ordered", "_set_view"]);
    let waits =
        can_wait(name) || joint_io || has(&ALWAYS_WAITS) || !has_mpi && is_leaf && has(&MAY_WAIT);
    let meets = waits && has(&MEETS_ALL) && !has(&["neighbor", "mpi_i"]);
    Role {
        waits,
        mpi: kind.is_some(),
        collective: meets || joint_io || kind == Some(MpiKind::Collective),
        meets,
        local: kind.is_none() && has(&["omp", "pthread"]),
        probes: waits && has(&["_probe", "_mprobe"]),
        sends: waits && has(&["send"]),
        tracer: has(&TRACER),
        finalizes: has(&["finalize"]),
        unfinished: category.format.to_string().starts_with("unfinished=%d"),
        key: position(&["comm"]),
        ..Role::default()
    }
}
