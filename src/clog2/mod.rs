//! MPE's CLOG2 logs: their records, and pairing those into drawables.

mod catalog;
pub mod convert;
mod lines;
mod messages;
pub mod preamble;
mod record;
mod states;
