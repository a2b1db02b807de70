//! What kind of MPI call a name stands for.

use crate::trace::names::bare;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum MpiKind {
    /// Sends, receives, probes, the waits and tests that complete them, and one-sided transfers.
    PointToPoint,
    Collective,
    /// Barriers, and the calls that open and close an epoch on a window.
    Synchronisation,
    /// `MPI_File_*`.
    Io,
    /// Starting and ending, communicators, datatypes and the rest.
    Other,
}

const POINT_TO_POINT: &str = "send ssend bsend rsend recv mrecv sendrecv sendrecv_replace probe \
    mprobe psend precv pready pready_list pready_range parrived wait waitall waitany waitsome \
    test testall testany testsome start startall put get accumulate get_accumulate rput rget \
    raccumulate rget_accumulate fetch_and_op compare_and_swap";
const COLLECTIVE: &str = "bcast reduce allreduce reduce_scatter reduce_scatter_block scan exscan \
    gather gatherv allgather allgatherv scatter scatterv alltoall alltoallv alltoallw \
    neighbor_allgather neighbor_allgatherv neighbor_alltoall neighbor_alltoallv neighbor_alltoallw";
const SYNCHRONISATION: &str = "barrier win_fence win_start win_complete win_post win_wait win_test \
    win_lock win_lock_all win_unlock win_unlock_all win_flush win_flush_all win_flush_local \
    win_flush_local_all win_sync";

impl MpiKind {
    /// The kind of `MPI_Recv`, and of its spellings in profilers and Fortran: `PMPI_Recv`,
    /// `mpi_recv_`, `MPI_Recv()`, `MPI_Recv [libmpi.so]`. `None` if it is no MPI call.
    pub fn of(name: &str) -> Option<Self> {
        let word = bare(name).split([' ', '(', '@']).next()?.rsplit(':').next()?;
        let word = word.strip_prefix(['P', 'p']).unwrap_or(word);
        let lower = word.to_ascii_lowercase();
        let call = lower.strip_prefix("mpi_")?.trim_end_matches('_');
        let call = (["_f08", "_c", "_init"].iter())
            .fold(call, |call, suffix| call.strip_suffix(suffix).unwrap_or(call));
        let among = |calls: &str| {
            calls.split(' ').any(|known| known == call || Some(known) == call.strip_prefix('i'))
        };
        match call {
            _ if among(POINT_TO_POINT) => Some(Self::PointToPoint),
            _ if among(COLLECTIVE) => Some(Self::Collective),
            _ if among(SYNCHRONISATION) => Some(Self::Synchronisation),
            _ if call.starts_with("file_") => Some(Self::Io),
            "init" | "init_thread" | "finalize" => Some(Self::Other),
            // In lower case, it is as likely a function of the program's own.
            _ => word.starts_with("MPI_").then_some(Self::Other),
        }
    }
}

/// Whether a call of this name lasts longer when another rank or thread is late.
pub fn can_wait(name: &str) -> bool {
    match MpiKind::of(name) {
        Some(kind) => kind != MpiKind::Io,
        None => {
            let is_openmp =
                ["!$omp", "<omp", "__kmp", "GOMP_"].iter().any(|start| name.starts_with(start));
            is_openmp && name.contains("barrier") || name.starts_with("nccl")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::MpiKind::*;
    use super::*;

    #[test]
    fn calls_are_known_in_any_spelling() {
        for (kind, names) in [
            (Some(PointToPoint), "MPI_Isend,PMPI_Recv [libmpi.so.12],mpi_waitall_,MPI_Send_init"),
            (Some(Collective), "MPI_Iallreduce,MPI_Bcast_c,MPI_ALLTOALLV,client:MPI_Scan"),
            (Some(Synchronisation), "MPI_Barrier()  ,MPI_Ibarrier,MPI_Win_fence"),
            (Some(Io), "MPI_File_write_at_all,MPI_File_open"),
            (Some(Other), "MPI_Init,mpi_finalize_,MPI_Comm_split,MPI_Get_count"),
            (None, "compute,mpi_setup,MPE_Comm_init,MPIDI_progress,"),
        ] {
            names.split(',').for_each(|name| assert_eq!(MpiKind::of(name), kind, "{name}"));
        }
    }
}
