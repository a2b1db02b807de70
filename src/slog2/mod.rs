//! The SLOG2 tree-directory format (docs/formats.md).

pub mod check;
pub mod codec;
pub mod cursor;
mod emit;
mod feed;
pub mod header;
mod nesting;
pub mod node;
mod open_node;
mod preview;
pub mod reader;
pub mod salvage;
pub mod tables;
mod tree;
pub mod unpack;
mod worker;
pub mod writer;
