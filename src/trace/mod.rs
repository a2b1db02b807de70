//! The model of a trace, and the means that every layer above shares.

pub mod annotations;
pub mod batch;

pub mod call_path;
pub mod category;
pub mod color;
pub mod drawable;
pub mod error;
pub mod expr;
pub mod info;
pub mod int_map;
pub mod line_map;
pub mod metadata;
pub mod names;
pub mod palette;
pub mod profile;
pub mod progress;
pub mod report;
pub mod resources;
pub mod select;
pub mod sorter;
pub mod source;
pub mod split;
pub mod spool;
pub mod system;
pub mod text;
pub mod text_file;
pub mod timelines;
pub mod units;
