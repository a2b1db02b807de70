//! Programs written without sight of the rules or of their findings. Do not tune the rules on
//! them, or the figures for [`HELD_OUT`] mean nothing.

use super::machine::{Machine, Random, Sent};
use super::programs::{Program, shift};

pub const HELD_OUT: [Program; 6] = [
    Program {
        name: "lattice",
        kernel: "dslash_fn_field",
        ranks: &[8, 18, 36, 64],
        steps: [24.0, 56.0],
        work: [1.5e-3, 2e-2],
        lacks: &[],
        step: lattice,
    },
    Program {
        name: "climate",
        kernel: "tracer_advection",
        ranks: &[6, 14, 22, 40],
        steps: [36.0, 144.0],
        work: [4e-2, 0.9],
        lacks: &[],
        step: climate,
    },
    Program {
        name: "purification",
        kernel: "multiply_stacks",
        ranks: &[4, 9, 25, 49],
        steps: [16.0, 42.0],
        work: [0.2, 2.5],
        lacks: &[],
        step: purification,
    },
    Program {
        name: "training",
        kernel: "autograd::backward",
        ranks: &[2, 3, 6, 8],
        steps: [70.0, 190.0],
        work: [2e-2, 0.4],
        lacks: &[],
        step: training,
    },
    Program {
        name: "unstructured",
        kernel: "lduMatrix::Amul",
        ranks: &[7, 11, 19, 30],
        steps: [18.0, 64.0],
        work: [6e-3, 0.25],
        lacks: &[],
        step: unstructured,
    },
    Program {
        name: "clustering",
        kernel: "assign_points",
        ranks: &[5, 13, 21, 32],
        steps: [45.0, 200.0],
        work: [6e-4, 3e-2],
        lacks: &["irregular-duration", "irregular-counter", "call-burst"],
        step: clustering,
    },
];

/// Nonblocking sends along `routes` (sender, receiver, bytes), and what each rank is to receive.
fn start_sends(machine: &mut Machine, routes: &[(usize, usize, i64)]) -> Vec<Vec<Sent>> {
    let mut inboxes = vec![Vec::new(); machine.clocks.len()];
    for &(from, to, bytes) in routes {
        inboxes[to].push(machine.send("MPI_Isend", from, to, bytes));
    }
    inboxes
}

/// One call for each message, in the order of the inbox.
fn wait_for_each(machine: &mut Machine, call: &'static str, inboxes: &[Vec<Sent>]) {
    for (rank, inbox) in inboxes.iter().enumerate() {
        inbox.iter().for_each(|&sent| machine.receive(call, rank, &[sent]));
    }
}

/// One call for all messages of a rank.
fn wait_for_all(machine: &mut Machine, inboxes: &[Vec<Sent>]) {
    for (rank, inbox) in inboxes.iter().enumerate() {
        machine.receive("MPI_Waitall", rank, inbox);
    }
}

/// Lattice QCD after MILC: an even-odd solver on a torus of three dimensions, whose faces travel
/// one dimension after another, and an update of the gauge field between solves.
fn lattice(machine: &mut Machine) {
    let extents: [usize; 3] = match machine.clocks.len() {
        8 => [2, 2, 2],
        18 => [3, 3, 2],
        36 => [4, 3, 3],
        64 => [4, 4, 4],
        count => panic!("no torus is laid out for {count} ranks"),
    };
    machine.within("ks_congrad", |machine| {
        for _parity in 0..2 {
            machine.compute(machine.kernel, 0.42);
            let mut stride = 1;
            for (extent, bytes) in extents.into_iter().zip([18_432, 24_576, 36_864]) {
                let mut routes = Vec::new();
                for rank in machine.ranks() {
                    let place = rank / stride % extent;
                    for hop in [1, extent - 1] {
                        let to = rank - place * stride + (place + hop) % extent * stride;
                        routes.push((rank, to, bytes));
                    }
                }
                let inboxes = start_sends(machine, &routes);
                wait_for_each(machine, "MPI_Wait", &inboxes);
                stride *= extent;
            }
        }
        machine.compute("scalar_mult_add", 0.16);
        machine.all("MPI_Allreduce");
    });
    if machine.step % 14 == 13 {
        machine.within("update_h", |machine| {
            machine.compute("imp_gauge_force", 1.1);
            machine.compute("reunitarize", 0.2);
            machine.all("MPI_Allreduce");
        });
    }
}

/// A coupled model after CESM: half of the ranks are the atmosphere and half the ocean. Each half
/// is a row of latitude bands with a communicator of its own, and the two swap fluxes.
fn climate(machine: &mut Machine) {
    let count = machine.clocks.len();
    let half = count / 2;
    if machine.step == 0 {
        machine.within("model_init", |machine| {
            machine.compute("read_restart", 1.4);
            machine.all("MPI_Comm_split");
        });
    }
    machine.within("component_run", |machine| {
        machine.compute(machine.kernel, 0.62);
        machine.within("halo_update", |machine| {
            let routes: Vec<_> = (1..count)
                .filter(|&rank| rank != half)
                .flat_map(|rank| {
                    let bytes = if rank < half { 46_080 } else { 38_400 };
                    [(rank - 1, rank, bytes), (rank, rank - 1, bytes)]
                })
                .collect();
            let inboxes = start_sends(machine, &routes);
            wait_for_all(machine, &inboxes);
        });
        for (first, region, communicator) in [(0, "atm_physics", 3), (half, "ocn_vmix", 4)] {
            let members: Vec<_> = (first..first + half).collect();
            members.iter().for_each(|&rank| machine.compute_on(rank, region, 0.33));
            machine.collective("MPI_Allreduce", &members, communicator);
        }
    });
    machine.within("coupler_run", |machine| {
        shift(machine, 12_288, |rank| (rank + half) % count);
        machine.compute("merge_fluxes", 0.05);
    });
    if machine.step % 24 == 23 {
        machine.within("history_write", |machine| {
            machine.compute("time_average", 0.45);
            machine.all("MPI_Alltoallv");
        });
    }
}

/// Density matrix purification after CP2K: Cannon's multiplication on a square of ranks. The
/// sparse matrices fill in, so work and messages grow until the next cycle starts afresh.
fn purification(machine: &mut Machine) {
    let side = machine.clocks.len().isqrt();
    let fill = 0.8 + 0.07 * (machine.step % 7) as f64;
    let bytes = (fill * 90_000.0) as i64;
    machine.within("density_matrix_trs4", |machine| {
        machine.within("multiply_cannon", |machine| {
            for _tick in 0..side {
                machine.compute(machine.kernel, 0.88 * fill / side as f64);
                let routes: Vec<_> = machine
                    .ranks()
                    .flat_map(|rank| {
                        let (row, column) = (rank / side, rank % side);
                        let left = row * side + (column + side - 1) % side;
                        let above = (row + side - 1) % side * side + column;
                        [(rank, left, bytes), (rank, above, bytes)]
                    })
                    .collect();
                let inboxes = start_sends(machine, &routes);
                wait_for_all(machine, &inboxes);
            }
        });
        machine.compute("filter_blocks", 0.12 * fill);
        machine.all("MPI_Allreduce");
    });
    if machine.step % 7 == 6 {
        machine.compute("build_ks_matrix", 0.7);
        machine.all("MPI_Allgatherv");
    }
}

/// Data-parallel training after Horovod: gradients are summed by a reduce-scatter and an allgather
/// around a ring. Batches differ in length, but all ranks draw from the same bucket.
fn training(machine: &mut Machine) {
    let count = machine.clocks.len();
    let length = Random(machine.step as u64).pick(&[0.85, 1.0, 1.0, 1.2]);
    machine.within("train_step", |machine| {
        machine.compute("next_batch", 0.04);
        machine.compute("Module::forward", 0.29 * length);
        machine.compute(machine.kernel, 0.59 * length);
        for phase in ["reduce_scatter", "allgather"] {
            machine.within(phase, |machine| {
                for _ in 1..count {
                    shift(machine, 196_608 / count as i64, |rank| (rank + 1) % count);
                }
            });
        }
        machine.compute("Adam::step", 0.08);
    });
    if machine.step % 4 == 3 {
        machine.within("log_metrics", |machine| machine.all("MPI_Allreduce"));
    }
    if machine.step % 40 == 39 {
        machine.within("validate", |machine| {
            (0..5).for_each(|_| machine.compute("Module::forward", 0.29));
            machine.all("MPI_Allgather");
        });
    }
}

/// Finite volumes after OpenFOAM: the parts of the mesh have different numbers of neighbours and
/// faces of different sizes, and the pressure solver takes a varying number of iterations.
fn unstructured(machine: &mut Machine) {
    let count = machine.clocks.len();
    let (mut mesh, mut routes) = (Random(count as u64), Vec::new());
    for rank in 1..count {
        let parent = rank - 1 - mesh.below(rank.min(3));
        for other in 0..rank {
            if other == parent || mesh.unit() < 2.2 / count as f64 {
                let bytes = 8 * mesh.between(400.0, 5000.0) as i64;
                routes.extend([(rank, other, bytes), (other, rank, bytes)]);
            }
        }
    }
    let iterations = 2 + Random(1000 + machine.step as u64).below(3);
    machine.within("pimple.loop", |machine| {
        machine.compute("fvMatrix::assemble", 0.22);
        machine.within("PCG::solve", |machine| {
            for _ in 0..iterations {
                machine.compute(machine.kernel, 0.2);
                machine.within("updateMatrixInterfaces", |machine| {
                    let mut inboxes = start_sends(machine, &routes);
                    for inbox in &mut inboxes {
                        inbox.sort_by(|a, b| Machine::arrival(a).total_cmp(&Machine::arrival(b)));
                    }
                    wait_for_each(machine, "MPI_Waitany", &inboxes);
                });
                machine.compute("DIC::precondition", 0.05);
                machine.all("MPI_Allreduce");
            }
        });
        machine.compute("turbulence::correct", 0.08);
    });
}

/// K-means traced at its MPI calls only. The centroids are summed up a binomial tree and handed
/// down it again, and a test for convergence follows now and then.
fn clustering(machine: &mut Machine) {
    machine.bare = true;
    let count = machine.clocks.len();
    let edges: Vec<_> = (0..count.next_power_of_two().ilog2())
        .map(|level| 1 << level)
        .flat_map(|gap| (gap..count).step_by(2 * gap).map(move |child| (child, child - gap)))
        .collect();
    machine.compute(machine.kernel, 0.94);
    let down = edges.iter().rev().map(|&(child, parent)| (parent, child));
    for (from, to) in edges.iter().copied().chain(down) {
        let sent = machine.send("MPI_Send", from, to, 10_240);
        machine.receive("MPI_Recv", to, &[sent]);
    }
    machine.compute("move_centroids", 0.06);
    if machine.step % 3 == 2 {
        machine.all("MPI_Allreduce");
    }
}
