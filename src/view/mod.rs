//! Pictures of traces, and the processes that share the work of sampling them.

mod axis;
pub(crate) mod canvas;
mod csv;
mod draw;
mod figure;
#[cfg(target_os = "linux")]
pub mod live;
pub mod mesh;
#[cfg(feature = "mpi")]
mod mpi;
mod picture;
pub mod problems;
pub mod profile;
pub mod serve;
mod team;
mod term;

pub use crate::ops::project::grid::{Grid, spread};
pub use crate::ops::project::index::{Index, Indexer, Pick};
pub use crate::ops::project::rows::Row;
pub use crate::trace::palette::Palette;
pub use draw::{Drawing, Format, Look, View, draw};
pub use team::Team;
