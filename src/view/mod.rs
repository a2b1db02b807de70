//! Pictures of traces, and the processes that share the work of sampling them.

pub mod mesh;
#[cfg(feature = "mpi")]
mod mpi;
pub mod profile;
pub mod serve;
mod team;

pub use crate::ops::project::grid::{Grid, spread};
pub use crate::ops::project::index::{Index, Indexer, Pick};
pub use crate::ops::project::rows::Row;
pub use crate::trace::palette::Palette;
pub use team::Team;
