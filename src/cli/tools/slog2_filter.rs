//! `slog2-filter`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::{self, Common, SelectionFlags, Session, WriteFlags};
use crate::ops::{FilterOptions, filter};

const EXAMPLES: &str = "\
Called as slog2filter, it takes MPE's -o, -r, -nc, -ls, -tc and -tcc, and writes beside the input.

Examples:
  slog2-filter halo.clog2 --time 0.8s:1.1s --ranks 5-7 --clip -o outlier.slog2
  slog2-filter halo.clog2 --exclude 'MPI_*' --where 'duration > 1ms' | slog2-print --summary";

/// Write part of a trace as a trace of its own
#[derive(Parser)]
#[command(name = "slog2-filter", version, after_help = EXAMPLES)]
struct Args {
    /// The trace; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Cut states at the ends of --time
    #[arg(long, requires = "time")]
    clip: bool,
    /// Remove the categories with these indices, and their drawables
    #[arg(long, value_name = "INDEX,...", value_delimiter = ',')]
    remove: Vec<i32>,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    common: Common,
}

fn work(args: Args, session: &Session) -> anyhow::Result<()> {
    let options =
        FilterOptions { selection: args.selection.into(), clip: args.clip, remove: args.remove };
    session.transform(&args.input, &args.write, filter, &options)
}

pub fn main() -> ExitCode {
    cli::run(|args: &Args| &args.common, work)
}
