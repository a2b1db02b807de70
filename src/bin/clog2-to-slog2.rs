use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use slog2_tools::cli::{self, Common, MissingFlag, Session, WriteFlags};
use slog2_tools::{ConvertOptions, Pairing, convert};

const EXAMPLES: &str = "Examples:
  clog2-to-slog2 ring.clog2 -o ring.slog2
  clog2-to-slog2 pvfs2-server.clog2 --pair-by jid | slog2-print --summary";

/// Convert an MPE log to SLOG2, and report whatever does not pair up
#[derive(Parser)]
#[command(name = "clog2-to-slog2", version, after_help = EXAMPLES)]
struct Args {
    /// The log; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Which open state an end event closes
    #[arg(long, value_name = "RULE", value_enum, default_value_t)]
    pairing: Pairing,
    /// Compare only these info values when pairing
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    pair_by: Vec<String>,
    #[command(flatten)]
    missing: MissingFlag,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    common: Common,
}

fn work(args: Args, session: &Session) -> anyhow::Result<()> {
    let mut options = ConvertOptions::default();
    options.pairing = args.pairing;
    options.pair_by = args.pair_by;
    options.allow_missing = args.missing.allow_missing;
    session.write(&args.write, &args.input, |writer| convert(&args.input, writer, &options))
}

fn main() -> ExitCode {
    cli::run(|args: &Args| &args.common, work)
}
