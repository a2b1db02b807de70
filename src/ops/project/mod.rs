//! Sampling a trace on a grid of pixels (docs/pictures.md).

pub(crate) mod grid;
pub(crate) mod index;
pub(crate) mod rows;
