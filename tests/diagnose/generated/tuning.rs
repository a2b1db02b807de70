//! The programs on which the rules are tuned. Tune on no others, or the held-out figures mean nothing.

use super::machine::Machine;
use super::programs::{Program, neighbours, shift};

const NO_MESSAGES: &[&str] =
    &["late-sender", "slow-message", "slow-link", "slow-node", "clock-skew"];
const NO_REGIONS: &[&str] = &["irregular-duration", "irregular-counter", "call-burst"];

const fn small(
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

const fn wide(
    name: &'static str,
    kernel: &'static str,
    ranks: &'static [usize],
    lacks: &'static [&'static str],
    step: fn(&mut Machine),
) -> Program {
    Program { name, kernel, ranks, steps: [12.0, 120.0], work: [2e-4, 1.0], lacks, step }
}

pub const TUNING: [Program; 19] = [
    small("ring", "compute", &[], ring),
    small("stencil", "update", &[], stencil),
    small("transpose", "fft", NO_MESSAGES, transpose),
    small("farm", "task", &["late-arrival", "slow-node", "slow-link", "irregular-counter"], farm),
    small("bare ring", "compute", NO_REGIONS, |machine| {
        machine.bare = true;
        ring(machine);
    }),
    wide("butterfly", "local_sort", &[2, 4, 32], &["late-arrival"], butterfly),
    wide("multigrid", "relax_", &[3, 6, 12, 24], &[], multigrid),
    wide(
        "row and column",
        "Matrix::apply(Vector const&)",
        &[6, 12, 20, 48],
        &["slow-node"],
        row_and_column,
    ),
    wide("particles", "forces", &[5, 7, 27], &[], particles),
    wide("wavefront", "sweep_block", &[3, 5, 10], &[], wavefront),
    wide("factorisation", "dgemm", &[2, 4, 8, 16], NO_MESSAGES, factorisation),
    wide("cube", "rhs", &[8, 18, 27, 64], &[], cube),
    wide("climate", "dynamics", &[4, 6, 16, 30], &[], climate),
    wide("histories", "transport", &[2, 3, 8, 40], NO_MESSAGES, histories),
    wide("training", "backward", &[2, 4, 8], NO_MESSAGES, training),
    wide("search", "expand_frontier", &[4, 7, 32], NO_MESSAGES, search),
    wide("cannon", "multiply", &[4, 9, 25], &["late-arrival"], cannon),
    wide("tree", "local_sum", &[4, 7, 16], &["late-arrival"], tree),
    wide("refinement", "advance_patch", &[3, 8, 20], &[], refinement),
];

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

/// Work that shrinks to a quarter and starts again, between broadcasts.
fn factorisation(machine: &mut Machine) {
    let left = 1.0 - (machine.step % 40) as f64 / 80.0;
    machine.compute("panel", 0.15 * left);
    machine.all("MPI_Bcast");
    machine.compute(machine.kernel, 1.4 * left * left);
    machine.all("MPI_Allreduce");
}

/// Three stages in a step, and a wait for each of six faces.
fn cube(machine: &mut Machine) {
    let count = machine.clocks.len();
    let side = (count as f64).cbrt() as usize;
    for _ in 0..3 {
        machine.within("stage", |machine| {
            for distance in [1, side, side * side] {
                let sent: Vec<_> = (machine.ranks())
                    .map(|rank| {
                        [distance, count - distance]
                            .map(|by| machine.send("MPI_Isend", rank, (rank + by) % count, 20000))
                    })
                    .collect();
                for rank in machine.ranks() {
                    machine.receive(
                        "MPI_Wait",
                        rank,
                        &[sent[(rank + count - distance) % count][0]],
                    );
                    machine.receive("MPI_Wait", rank, &[sent[(rank + distance) % count][1]]);
                }
            }
            machine.compute(machine.kernel, 0.3);
        });
    }
    machine.compute("time_step", 0.1);
    machine.all("MPI_Allreduce");
}

/// Physics that is costly in every sixth step, and output in every twentieth.
fn climate(machine: &mut Machine) {
    machine.within("run_step", |machine| {
        machine.compute(machine.kernel, 0.6);
        neighbours(machine, &[1], 50000, |machine| machine.compute("interior", 0.1));
        machine.compute("physics", if machine.step % 6 == 0 { 0.9 } else { 0.15 });
        let all: Vec<_> = machine.ranks().collect();
        for (id, half) in (1..).zip(all.chunks(all.len() / 2)) {
            machine.collective("MPI_Allreduce", half, id);
        }
        if machine.step % 20 == 10 {
            machine.within("history", |machine| {
                machine.compute("write_fields", 1.5);
                machine.all("MPI_Barrier");
            });
        }
    });
}

/// Many short batches of random length, and a reduction that only its root waits for.
fn histories(machine: &mut Machine) {
    for rank in machine.ranks().flat_map(|rank| [rank; 12]) {
        let size = machine.random.between(0.06, 0.1);
        machine.compute_on(rank, machine.kernel, size);
    }
    machine.all("MPI_Reduce");
    machine.compute("source_bank", 0.04);
    machine.all("MPI_Bcast");
}

/// Layers of different sizes under one name, a slow first step, and validation now and then.
fn training(machine: &mut Machine) {
    const LAYERS: [f64; 4] = [0.06, 0.1, 0.25, 0.14];
    machine.within("train_step", |machine| {
        machine.compute("load_batch", if machine.step == 0 { 1.5 } else { 0.05 });
        LAYERS.iter().for_each(|share| machine.compute("forward", share / 2.0));
        for share in LAYERS {
            machine.compute(machine.kernel, share);
            machine.all("MPI_Allreduce");
        }
        machine.compute("optimizer", 0.1);
    });
    if machine.step % 30 == 9 {
        machine.compute("validate", 3.0);
    }
}

/// Levels of a graph, whose frontiers differ twentyfold on all ranks alike.
fn search(machine: &mut Machine) {
    let frontier = [0.1, 0.6, 2.2, 1.7, 0.4, 0.1][machine.step % 6] * machine.random.jitter(0.2);
    machine.within("level", |machine| {
        machine.compute(machine.kernel, 0.8 * frontier);
        machine.all("MPI_Alltoallv");
        machine.compute("visit", 0.2 * frontier);
        machine.all("MPI_Allreduce");
    });
}

/// Blocks that move left and up on a torus, with no collective.
fn cannon(machine: &mut Machine) {
    let (count, side) = (machine.clocks.len(), machine.clocks.len().isqrt());
    machine.compute(machine.kernel, 1.0);
    shift(machine, 500_000, |rank| rank / side * side + (rank + 1) % side);
    shift(machine, 500_000, |rank| (rank + side) % count);
}

/// A sum up a binary tree and down again, by sends and receives.
fn tree(machine: &mut Machine) {
    machine.compute(machine.kernel, 1.0);
    machine.within("global_sum", |machine| {
        let edges: Vec<_> = machine.ranks().skip(1).map(|child| (child, (child - 1) / 2)).collect();
        for (from, to) in edges.iter().rev().copied().chain(edges.iter().map(|&(a, b)| (b, a))) {
            let sent = machine.send("MPI_Send", from, to, 800);
            machine.receive("MPI_Recv", to, &[sent]);
        }
    });
}

/// More and larger patches as the run goes on, and a new grid in every tenth step.
fn refinement(machine: &mut Machine) {
    let grown = 1.0 + machine.step as f64 / 100.0;
    machine.within("coarse_step", |machine| {
        for _ in 0..2 + machine.step / 30 {
            machine.compute(machine.kernel, 0.25 * grown);
            neighbours(machine, &[1], (9000.0 * grown) as i64, |_| {});
        }
        if machine.step % 10 == 9 {
            machine.compute("regrid", 0.8 * grown);
            machine.all("MPI_Allgather");
        }
        machine.all("MPI_Allreduce");
    });
}
