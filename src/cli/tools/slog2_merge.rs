//! `slog2-merge`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::base::units::parse_time;
use crate::cli::{self, Common, MissingFlag, Session, WriteFlags};
use crate::ops::{Align, MergeOptions, merge};

const EXAMPLES: &str = "Examples:
  slog2-merge mpi-write-test.clog2 pvfs2-server.clog2 --label client,server -o both.slog2
  slog2-merge ring.slog2 threads.slog2 --offset 1=30ms --prefix | slog2-print --summary
  slog2-merge halo.clog2 halo-skewed.clog2 --align MPI_Allreduce -o aligned.slog2";

/// Join traces into one, each under its own source
#[derive(Parser)]
#[command(name = "slog2-merge", version, after_help = EXAMPLES)]
struct Args {
    /// The traces; - is standard input, and @FILE a list of paths
    #[arg(default_value = "-")]
    inputs: Vec<PathBuf>,
    /// The inputs' labels, in order [default: the files' names]
    #[arg(long, value_name = "LABEL,...", value_delimiter = ',')]
    label: Vec<String>,
    /// Keep the inputs' categories apart, as LABEL:NAME
    #[arg(long)]
    prefix: bool,
    /// Add TIME to the Nth input, counted from 0, such as 1=-2.5ms
    #[arg(long, value_name = "N=TIME", value_delimiter = ',', value_parser = parse_offset)]
    offset: Vec<(usize, f64)>,
    /// Start all inputs with the first, or correct offset and drift from the ends of a state that all share
    #[arg(long, value_name = "start|CATEGORY")]
    align: Option<String>,
    #[command(flatten)]
    missing: MissingFlag,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    common: Common,
}

fn parse_offset(text: &str) -> Result<(usize, f64), String> {
    let parts =
        text.split_once('=').and_then(|(number, time)| Some((number.trim().parse().ok()?, time)));
    let (number, time) = parts.ok_or("expected N=TIME, such as 1=-2.5ms")?;
    Ok((number, parse_time(time)?))
}

fn work(args: Args, session: &Session) -> anyhow::Result<()> {
    let options = MergeOptions {
        labels: args.label,
        prefix: args.prefix,
        offsets: args.offset,
        align: args
            .align
            .map(|what| if what == "start" { Align::Start } else { Align::Category(what) }),
        allow_missing: args.missing.allow_missing,
    };
    let inputs = cli::expand_lists(args.inputs)?;
    session.rewrite(&args.write, &inputs, |writer| {
        merge(&session.open_all(&inputs)?, writer, &options)
    })
}

pub fn main() -> ExitCode {
    cli::run(|args: &Args| &args.common, work)
}
