//! Pictures of traces, and the server that shows them.

mod axis;
pub(crate) mod canvas;
mod csv;
mod draw;
mod figure;
#[cfg(target_os = "linux")]
pub mod live;
pub mod mesh;
mod picture;
pub mod problems;
pub mod profile;
pub mod serve;
mod term;

pub use crate::sample::grid::{Grid, spread};
pub use crate::sample::index::Indexer;
pub use crate::sample::pixels::Pick;
pub use crate::sample::rows::Row;
pub use crate::sample::team::Team;
pub use crate::trace::palette::Palette;
pub use draw::{Drawing, Format, Look, View, draw};
