//! Trace in, findings out.

pub mod compare;
pub mod diagnose;
pub mod mpi;
pub mod profile;
pub mod table;
