//! `slog2-arrows`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::{self, Common, MapFlag, MissingFlag, Session, WriteFlags};
use crate::ops::{ArrowOptions, arrows};
use crate::trace::color::parse_color;

const EXAMPLES: &str = "Examples:
  slog2-composite pvfs2-server.clog2 --by-info jid | slog2-lineidmap | slog2-arrows -o chain.slog2
  slog2-arrows pvfs2-server.clog2 --from BMI --to Trove --match jid,rank --color cyan -o links.slog2";

/// Add an arrow from each composite to the next, or between drawables that share info values
#[derive(Parser)]
#[command(name = "slog2-arrows", version, after_help = EXAMPLES)]
struct Args {
    /// The trace; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Link drawables of these categories ...
    #[arg(long, value_name = "GLOB,...", requires_all = ["to", "match_keys"])]
    from: Vec<String>,
    /// ... to those of these, on any timeline, one to many ...
    #[arg(long, value_name = "GLOB,...", requires = "from")]
    to: Vec<String>,
    /// ... where these info values are equal; `rank` also means the rank
    #[arg(long = "match", value_name = "KEY,...", value_delimiter = ',', requires = "from")]
    match_keys: Vec<String>,
    /// The name of the arrows' category [default: next, or link with --from]
    #[arg(long)]
    name: Option<String>,
    /// Their colour: an X11 name or #rrggbb [default: orange]
    #[arg(long, value_parser = parse_color)]
    color: Option<u32>,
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
    let options = ArrowOptions {
        from: args.from,
        to: args.to,
        match_keys: args.match_keys,
        name: args.name,
        color: args.color,
        map: args.map.map,
        allow_missing: args.missing.allow_missing,
    };
    session.transform(&args.input, &args.write, arrows, &options)
}

pub fn main() -> ExitCode {
    cli::run(|args: &Args| &args.common, work)
}
