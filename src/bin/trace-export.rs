use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use flate2::{Compression, write::GzEncoder};
use slog2_tools::Error;
use slog2_tools::cli::{self, Common, SelectionFlags, Session};
use slog2_tools::unstable::{ExportFormat, ExportOptions, export};

const EXAMPLES: &str = "Examples:
  trace-export ring.slog2 -o ring.json.gz
  trace-export ring.slog2 --ranks 0-1 --time 10%:20% -o part.json
  trace-export ring.slog2 --format folded --by-rank";

/// Write a trace for Perfetto, or as folded stacks for a flame graph
#[derive(Parser)]
#[command(name = "trace-export", version, after_help = EXAMPLES)]
struct Args {
    /// The trace; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// What to write [default: folded if FILE ends in .folded, else chrome]
    #[arg(long, value_enum)]
    format: Option<ExportFormat>,
    /// Start each folded stack with its rank, instead of summing the ranks
    #[arg(long)]
    by_rank: bool,
    /// Write to FILE, whole or not at all, with gzip if it ends in .gz [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    common: Common,
}

fn work(args: Args, session: &Session) -> anyhow::Result<()> {
    let path = args
        .output
        .as_deref()
        .map(|path| path.to_string_lossy().to_lowercase())
        .unwrap_or_default();
    let packings = [".zst", ".zstd", ".xz", ".bz2", ".lz4", ".br", ".zip", ".7z", ".tgz"];
    if let Some(ending) = packings.iter().find(|&ending| path.ends_with(ending)) {
        let what = format!(
            "-o: cannot write {ending}: end the name in .gz, or pipe the output to a packer"
        );
        Err(Error::Usage(what))?;
    }
    let is_folded = path.trim_end_matches(".gz").ends_with(".folded");
    let format = args.format.or(is_folded.then_some(ExportFormat::Folded)).unwrap_or_default();
    if args.by_rank && format != ExportFormat::Folded {
        Err(Error::Usage("--by-rank goes only with --format folded".to_owned()))?;
    }
    let options = ExportOptions { format, by_rank: args.by_rank, selection: args.selection.into() };
    let reader = session.open(&args.input)?;
    let mut output = session.text_output(args.output.as_deref())?;
    let name = output.name().to_owned();
    let report = if path.ends_with(".gz") {
        let mut packer = GzEncoder::new(output.file(), Compression::new(2));
        let report = export(&reader, &mut packer, &name, &options)?;
        packer.finish().context(name)?;
        report
    } else {
        export(&reader, output.file(), &name, &options)?
    };
    session.report(reader.name(), &report);
    Ok(output.commit()?)
}

fn main() -> ExitCode {
    cli::run(|args: &Args| &args.common, work)
}
