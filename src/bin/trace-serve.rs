use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use slog2_tools::Error;
use slog2_tools::cli::{self, Common, MeshFlags, Session};
use slog2_tools::view::Team;
use slog2_tools::view::serve::{PortFlag, Server};

const EXAMPLES: &str = "Examples:
  trace-serve halo.clog2
  trace-serve calm.clog2 halo.clog2
  trace-serve halo.clog2 --grid 4x2
  slog2-lineidmap pvfs2-server.slog2 | trace-serve";

/// Show traces in a browser, from anywhere
///
/// Prints the page's address, and the ssh line that makes it work on another machine. Whoever has
/// the address can read the traces. Ctrl-C ends it.
#[derive(Parser)]
#[command(name = "trace-serve", version, after_help = EXAMPLES)]
struct Args {
    /// The traces, of which the first two open side by side, or profiles [default: standard input]
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    port: PortFlag,
    #[command(flatten)]
    mesh: MeshFlags,
    #[command(flatten)]
    common: Common,
}

fn work(mut args: Args, session: &Session) -> anyhow::Result<()> {
    let Some(team) = Team::join(&session.resources)? else { return Ok(()) };
    let server = Server::bind(&args.port)?;
    args.inputs.extend(args.mesh.take_inputs());
    let inputs = if args.inputs.is_empty() { vec!["-".into()] } else { args.inputs };
    let site = session.site(&cli::expand_lists(inputs)?, args.mesh)?;
    let lines = format!("{}\nFrom another machine, first run: {}\n", server.url(), server.tunnel());
    server.serve(site, team.indexer(), &session.resources, || {
        let mut output = session.text_output(None)?;
        output
            .file()
            .write_all(lines.as_bytes())
            .map_err(|cause| Error::Io { file: output.name().to_owned(), cause })?;
        output.commit()
    })?;
    Ok(())
}

fn main() -> ExitCode {
    cli::run(|args: &Args| &args.common, work)
}
