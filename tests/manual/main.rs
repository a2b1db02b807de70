//! The README and docs/ tell the truth: their commands run, and their links lead somewhere.
//! docs/architecture.md says how to write a block.

#[path = "../common/mod.rs"]
mod common;

mod commands;
mod example;
mod links;
mod page;
mod shown;
