//! What a simulated program is, and the exchanges that many have.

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

/// Every rank sends to `partner` of it and receives, in one call.
pub fn shift(machine: &mut Machine, bytes: i64, partner: impl Fn(usize) -> usize) {
    machine.ranks().for_each(|rank| machine.dawdle(rank));
    let sent: Vec<_> = machine
        .ranks()
        .map(|rank| (partner(rank), machine.post(rank, partner(rank), bytes)))
        .collect();
    sent.into_iter().for_each(|(to, sent)| machine.receive("MPI_Sendrecv", to, &[sent]));
}

/// Nonblocking sends to the ranks at these distances, `overlap`, and one wait for all.
pub(super) fn neighbours(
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
