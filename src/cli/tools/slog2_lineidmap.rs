//! `slog2-lineidmap`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::{self, Common, MapFlag, Session, WriteFlags};
use crate::ops::{LaneOptions, lanes};

const EXAMPLES: &str = "Examples:
  slog2-composite pvfs2-server.clog2 --by-info jid | slog2-lineidmap -o lanes.slog2
  slog2-lineidmap pvfs2-server.clog2 --states | slog2-print --summary";

/// Move overlapping composites to lanes, so that none hides another
#[derive(Parser)]
#[command(name = "slog2-lineidmap", version, after_help = EXAMPLES)]
struct Args {
    /// The trace; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Also separate plain states that overlap without nesting
    #[arg(long)]
    states: bool,
    #[command(flatten)]
    map: MapFlag,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    common: Common,
}

fn work(args: Args, session: &Session) -> anyhow::Result<()> {
    let options = LaneOptions { states: args.states, map: args.map.map };
    session.transform(&args.input, &args.write, lanes, &options)
}

pub fn main() -> ExitCode {
    cli::run(|args: &Args| &args.common, work)
}
