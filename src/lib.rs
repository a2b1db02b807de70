//! Read, write and transform SLOG2 traces.
//!
//! [`open`] gives a [`Reader`] for a trace in any format that the tools know. A [`Writer`] makes a
//! file that Jumpshot opens, and [`ops`] has one function for each tool that turns one into the other.
//!
//! ```
//! use slog2_tools::{Order, Resources, open};
//!
//! let trace = open("tests/fixtures/ring.clog2", &Resources::default())?;
//! let categories = &trace.metadata().categories;
//! let receive = categories.iter().find(|c| c.name == "MPI_Recv").unwrap().index;
//! let (mut calls, mut seconds) = (0, 0.0);
//! let mut drawables = trace.drawables(Order::Start);
//! while let Some(drawable) = drawables.next()? {
//!     if drawable.category() == receive {
//!         calls += 1;
//!         seconds += drawable.end() - drawable.start();
//!     }
//! }
//! println!("{calls} receives took {seconds} s");
//! # assert_eq!(calls, 12);
//! # Ok::<(), slog2_tools::Error>(())
//! ```
//!
//! What is documented here keeps working across releases, but the wording of errors and notes may
//! change. Options may gain fields, so start from their `default()` and set what you need.

#![warn(missing_docs)]

#[allow(missing_docs, reason = "only hidden items show any of it")]
mod analysis;
mod base;
#[doc(hidden)]
pub mod cli;
mod clog2;
mod formats;
#[cfg(target_os = "linux")]
#[doc(hidden)]
pub mod meter;
pub mod ops;
#[allow(missing_docs, reason = "only hidden items show any of it")]
mod sample;
mod slog2;
mod trace;
#[doc(hidden)]
pub mod view;

pub use base::error::{Error, Result};
pub use base::report::{Note, Report};
pub use base::resources::Resources;
pub use base::text::Text;
pub use clog2::convert::{ConvertOptions, Pairing, Unfinished};
pub use formats::{convert, open};
pub use slog2::cursor::Drawables;
pub use slog2::reader::Reader;
pub use slog2::writer::{TreeOptions, Writer};
pub use trace::category::{Category, Topology};
pub use trace::drawable::{Builder, Drawable, Primitives, Vertex};
pub use trace::info::{Format, Value};
pub use trace::line_map::LineMap;
pub use trace::metadata::Metadata;
pub use trace::order::Order;
pub use trace::palette::Palette;
pub use trace::select::Selection;

/// What only this package's programs need. It may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::base::error::InFile;
    pub use crate::base::units::parse_time;
    pub use crate::formats::convert_table;
    pub use crate::formats::export::{ExportFormat, ExportOptions, export};
    pub use crate::formats::print::{MpeFlags, PrintFormat, PrintOptions, PrintView, print};
    pub use crate::formats::table::{DateOrder, Decimal, TableOptions, Unit};
    pub use crate::slog2::check::check;
    pub use crate::trace::choice::{Choices, one_of};
    pub use crate::trace::color::parse_color;
    pub use crate::trace::palette::PALETTES;

    pub mod diagnose {
        pub use crate::analysis::diagnose::advise::advise;
        pub use crate::analysis::diagnose::learn::{features_table, learn};
        pub use crate::analysis::diagnose::{Problem, Rules, diagnose};
        pub use crate::analysis::table::TableFormat;
        pub use crate::base::units::parse_size;
        pub use crate::formats::problems::to_text as list_to_text;
    }

    /// For the fuzz targets.
    pub mod parsers {
        pub use crate::formats::mesh::{MeshOptions, read as read_mesh};
        pub use crate::formats::problems::read as read_problems;
        pub use crate::formats::profile::read as read_profile;
        pub use crate::formats::{Opened, open_any};
    }

    pub mod profile {
        pub use crate::analysis::profile::tables::SortBy;
        pub use crate::base::units::parse_percent;
    }
}
