//! The simulated programs. The rules were tuned on [`TUNING`] alone: keep it so, or the figures
//! for [`HELD_OUT`] mean nothing.

use super::machine::{Machine, Sent};

pub struct Program {
    pub name: &'static str,
    pub kernel: &'static str,
    pub ranks: &'static [usize],
    /// The least and most steps, and seconds of work in one.
    pub steps: [f64; 2],
    pub work: [f64; 2],
    /// Faults that cannot be planted in it.
    pub lacks: &'static [&'static str],
    pub step: fn(&mut Machine),
}

const NO_MESSAGES: &[&str] =
    &["late-sender", "slow-message", "slow-link", "slow-node", "clock-skew"];
const NO_REGIONS: &[&str] = &["irregular-duration", "irregular-counter", "call-burst"];

const fn tuning(
    name: &'static str,
    kernel: &'static str,
    lacks: &'static [&'static str],
    step: fn(&mut Machine),
) -> Program {
    Program {
        name,
        kernel,
        ranks: &[4, 8, 9, 16],
        steps: [20.0, 60.0],
        work: [5e-3, 50e-3],
        lacks,
        step,
    }
}

const fn held_out(
    name: &'static str,
    kernel: &'static str,
    ranks: &'static [usize],
    lacks: &'static [&'static str],
    step: fn(&mut Machine),
) -> Program {
    Program { name, kernel, ranks, steps: [12.0, 120.0], work: [2e-4, 1.0], lacks, step }
}

pub const TUNING: [Program; 5] = [
    tuning("ring", "compute", &[], ring),
    tuning("stencil", "update", &[], stencil),
    tuning("transpose", "fft", NO_MESSAGES, transpose),
    tuning("farm", "task", &["late-arrival", "slow-node", "slow-link", "irregular-counter"], farm),
    tuning("bare ring", "compute", NO_REGIONS, |machine| {
        machine.bare = true;
        ring(machine);
    }),
];

pub const HELD_OUT: [Program; 5] = [
    held_out("butterfly", "local_sort", &[2, 4, 32], &["late-arrival"], butterfly),
    held_out("multigrid", "relax_", &[3, 6, 12, 24], &[], multigrid),
    held_out(
        "row and column",
        "Matrix::apply(Vector const&)",
        &[6, 12, 20, 48],
        &["slow-node"],
        row_and_column,
    ),
    held_out("particles", "forces", &[5, 7, 27], &[], particles),
    held_out("wavefront", "sweep_block", &[3, 5, 10], &[], wavefront),
];

/// Every rank sends to `partner` of it and receives, in one call.
fn shift(machine: &mut Machine, bytes: i64, partner: impl Fn(usize) -> usize) {
    machine.ranks().for_each(|rank| machine.dawdle(rank));
    let sent: Vec<_> = machine
        .ranks()
        .map(|rank| (partner(rank), machine.post(rank, partner(rank), bytes)))
        .collect();
    sent.into_iter().for_each(|(to, sent)| machine.receive("MPI_Sendrecv", to, &[sent]));
}

/// Nonblocking sends to the ranks at these distances, `overlap`, and one wait for all.
fn neighbours(
    machine: &mut Machine,
    distances: &[usize],
    bytes: i64,
    overlap: impl FnOnce(&mut Machine),
) {
    let count = machine.clocks.len();
    let mut inboxes: Vec<Vec<Sent>> = vec![Vec::new(); count];
    for rank in machine.ranks() {
        for to in distances
            .iter()
            .flat_map(|&distance| [(rank + distance) % count, (rank + count - distance) % count])
        {
            inboxes[to].push(machine.send("MPI_Isend", rank, to, bytes));
        }
    }
    overlap(machine);
    machine.ranks().for_each(|rank| machine.receive("MPI_Waitall", rank, &inboxes[rank]));
}

fn ring(machine: &mut Machine) {
    let count = machine.clocks.len();
    machine.within("iteration", |machine| {
        machine.compute(machine.kernel, 1.0);
        machine.within("exchange", |machine| {
            shift(machine, 4096, |rank| (rank + 1) % count);
            shift(machine, 4096, |rank| (rank + count - 1) % count);
        });
        machine.all("MPI_Allreduce");
    });
}

fn stencil(machine: &mut Machine) {
    machine.within("step", |machine| {
        machine.compute(machine.kernel, 0.8);
        machine.compute("pack", 0.05);
        neighbours(machine, &[1, machine.clocks.len().isqrt()], 32768, |_| {});
        machine.compute("boundary", 0.15);
        if machine.step % 5 == 4 {
            machine.all("MPI_Allreduce");
        }
    });
}

fn transpose(machine: &mut Machine) {
    machine.within("solve", |machine| {
        machine.compute(machine.kernel, 0.6);
        machine.all("MPI_Alltoall");
        machine.compute("scale", 0.4);
        machine.all("MPI_Barrier");
    });
}

/// Rank 0 only hands out tasks of uneven size, and collects the results.
fn farm(machine: &mut Machine) {
    let mut results = Vec::new();
    for worker in machine.ranks().skip(1) {
        let task = machine.send("MPI_Send", 0, worker, 512);
        machine.receive("MPI_Recv", worker, &[task]);
        let size = machine.random.between(0.8, 1.2);
        machine.compute_on(worker, machine.kernel, size);
        results.push(machine.send("MPI_Send", worker, 0, 2048));
    }
    results.sort_by(|a, b| Machine::arrival(a).total_cmp(&Machine::arrival(b)));
    results.into_iter().for_each(|result| machine.receive("MPI_Recv", 0, &[result]));
}

/// Recursive doubling, with no collective at all.
fn butterfly(machine: &mut Machine) {
    machine.within("round", |machine| {
        machine.compute(machine.kernel, 0.7);
        let stages = machine.clocks.len().ilog2();
        for stage in 0..stages {
            let sent: Vec<_> = machine
                .ranks()
                .map(|rank| machine.send("MPI_Send", rank, rank ^ 1 << stage, 1024 << stage))
                .collect();
            machine
                .ranks()
                .for_each(|rank| machine.receive("MPI_Recv", rank, &[sent[rank ^ 1 << stage]]));
            machine.compute("merge_keys", 0.3 / f64::from(stages));
        }
    });
}

/// A V-cycle whose levels call one another, so the same names have very different lengths.
fn multigrid(machine: &mut Machine) {
    fn level(machine: &mut Machine, depth: i32) {
        machine.within("vcycle_", |machine| {
            machine.compute(machine.kernel, 0.6 / 4f64.powi(depth));
            neighbours(machine, &[1], 65536 >> (2 * depth), |_| {});
            machine.compute("restrict_", 0.15 / 4f64.powi(depth));
            if depth < 2 {
                level(machine, depth + 1);
            }
        });
    }
    machine.within("mg_", |machine| {
        level(machine, 0);
        machine.all("MPI_Allreduce");
    });
}

/// Conjugate gradients on a grid of ranks, with collectives on its rows and its columns.
fn row_and_column(machine: &mut Machine) {
    let (count, width) = (machine.clocks.len(), machine.clocks.len().isqrt());
    machine.within("cg::iterate", |machine| {
        machine.compute(machine.kernel, 0.75);
        for row in 0..count / width {
            machine.collective(
                "MPI_Allgather",
                &(row * width..(row + 1) * width).collect::<Vec<_>>(),
                1 + row as i64,
            );
        }
        shift(machine, 16384, |rank| (rank + width) % count);
        machine.compute("axpy", 0.25);
        for column in 0..width {
            machine.collective(
                "MPI_Allreduce",
                &(column..count).step_by(width).collect::<Vec<_>>(),
                100 + column as i64,
            );
        }
    });
}

/// Work that drifts, communication under computation, a list rebuilt now and then, and checkpoints.
fn particles(machine: &mut Machine) {
    machine.within("timestep", |machine| {
        let drift = 1.0 + 0.2 * (machine.step as f64 / 9.0).sin();
        machine.compute(machine.kernel, 0.7 * drift);
        machine.compute("neighbor_list", if machine.step % 15 == 7 { 1.0 } else { 0.05 });
        let bytes = 2000 + machine.random.below(30000) as i64;
        neighbours(machine, &[1, 2], bytes, |machine| machine.compute("integrate", 0.02));
        machine.all("MPI_Reduce");
        if machine.step % 25 == 11 {
            machine.compute("checkpoint", 2.0);
            machine.all("MPI_Barrier");
        }
    });
}

/// A pipeline of blocks along the ranks.
fn wavefront(machine: &mut Machine) {
    machine.within("source_iteration", |machine| {
        for _ in 0..16 {
            let mut last = None;
            for rank in machine.ranks() {
                last.into_iter().for_each(|sent| machine.receive("MPI_Recv", rank, &[sent]));
                machine.compute_on(rank, machine.kernel, 1.0 / 16.0);
                last = (rank + 1 < machine.clocks.len())
                    .then(|| machine.send("MPI_Send", rank, rank + 1, 8000));
            }
        }
        machine.all("MPI_Allreduce");
    });
}
