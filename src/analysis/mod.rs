//! Trace in, findings out.

pub mod compare;
pub mod mpi;
pub mod profile;
pub mod table;
