//! `clog2-to-slog2`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::choice::{Choices, one_of};
use crate::cli::{self, Common, MissingFlag, Session, WriteFlags};
use crate::clog2::convert::{Pairing, Unfinished};
use crate::formats::convert;

const EXAMPLES: &str = "\
Called as clog2TOslog2, it takes MPE's -o, -nc, -ls, -tc and -tcc, and writes beside the input.

Examples:
  clog2-to-slog2 ring.clog2 -o ring.slog2
  clog2-to-slog2 pvfs2-server.clog2 --pair-by jid | slog2-print --summary
  clog2-to-slog2 killed/ -o crash.slog2
  head -c 100000 halo.clog2 | clog2-to-slog2 --salvage -o rest.slog2";

const PAIRINGS: Choices<Pairing> = &[
    (
        Pairing::Auto,
        &["auto"],
        "The innermost whose info values equal the end event's, else the innermost",
    ),
    (Pairing::Lifo, &["lifo"], "The innermost"),
    (Pairing::Fifo, &["fifo"], "The oldest, as MPE does"),
];
const UNFINISHED: Choices<Unfinished> = &[
    (
        Unfinished::Keep,
        &["keep"],
        "Close them at their rank's last time, with the info unfinished=1",
    ),
    (Unfinished::Drop, &["drop"], "Count them and leave them out"),
];

/// Convert an MPE log to SLOG2, and report whatever does not pair up
#[derive(Parser)]
#[command(name = "clog2-to-slog2", version, after_help = EXAMPLES)]
struct Args {
    /// The log; or the files that a crashed run's ranks left, or their folder; - is standard input, and @FILE a list of paths
    #[arg(default_value = "-")]
    inputs: Vec<PathBuf>,
    /// Which open state an end event closes
    #[arg(long, value_name = "RULE", value_parser = one_of(PAIRINGS), default_value = "auto")]
    pairing: Pairing,
    /// Compare only these info values when pairing
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    pair_by: Vec<String>,
    /// States that never end [default: keep for a crashed run or a salvaged log, else drop]
    #[arg(long, value_name = "ACTION", value_parser = one_of(UNFINISHED))]
    unfinished: Option<Unfinished>,
    #[command(flatten)]
    missing: MissingFlag,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    common: Common,
}

fn work(args: Args, session: &Session) -> anyhow::Result<()> {
    let mut options = session.reading.clone();
    options.unfinished = args.unfinished;
    options.pairing = args.pairing;
    options.pair_by = args.pair_by;
    options.allow_missing = args.missing.allow_missing;
    let inputs = cli::expand_lists(args.inputs)?;
    session.rewrite(&args.write, &inputs, |writer| convert(&inputs, writer, &options))
}

pub fn main() -> ExitCode {
    cli::run(|args: &Args| &args.common, work)
}
