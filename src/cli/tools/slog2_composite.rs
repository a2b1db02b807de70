//! `slog2-composite`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Parser};

use crate::cli::{self, Common, MapFlag, MissingFlag, Session, WriteFlags};
use crate::ops::{CompositeOptions, composite};

const EXAMPLES: &str = "\
It also takes -c1 MAJOR, -c2 MINOR... and -idorder (the key is the first integer info value).

Examples:
  slog2-composite pvfs2-server.clog2 --major Job --minor BMI,Trove,Flow --same jid -o jobs.slog2
  slog2-composite pvfs2-server.clog2 --by-info jid --unless -1 | slog2-print --time :5ms";

/// Group drawables that belong together into composites
#[derive(Parser)]
#[command(name = "slog2-composite", version, after_help = EXAMPLES)]
#[command(group(ArgGroup::new("how").required(true).args(["major", "by_info"])))]
struct Args {
    /// The trace; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The states that each become a composite
    #[arg(long, value_name = "GLOB,...")]
    major: Vec<String>,
    /// The drawables that join the major they lie within
    #[arg(long, value_name = "GLOB,...", conflicts_with = "by_info")]
    minor: Vec<String>,
    /// Info values that a minor must share with its major
    #[arg(long, value_name = "KEY,...", value_delimiter = ',', conflicts_with = "by_info")]
    same: Vec<String>,
    /// Instead, group all primitives of a timeline that have the same value of KEY
    #[arg(long, value_name = "KEY")]
    by_info: Option<String>,
    /// Values of KEY that mean none
    #[arg(
        long,
        value_name = "VALUE,...",
        value_delimiter = ',',
        allow_hyphen_values = true,
        conflicts_with = "major"
    )]
    unless: Vec<String>,
    #[command(flatten)]
    map: MapFlag,
    #[command(flatten)]
    missing: MissingFlag,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    common: Common,
}

fn work(args: Args, session: &Session) -> anyhow::Result<()> {
    let options = CompositeOptions {
        major: args.major,
        minor: args.minor,
        same: args.same,
        by_info: args.by_info,
        unless: args.unless,
        map: args.map.map,
        allow_missing: args.missing.allow_missing,
    };
    session.transform(&args.input, &args.write, composite, &options)
}

pub fn main() -> ExitCode {
    cli::run(|args: &Args| &args.common, work)
}
