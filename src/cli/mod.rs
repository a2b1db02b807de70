//! What every tool shares: flags, messages, output files and exit codes (docs/command-line.md).

mod flags;
mod mesh_flags;
mod mpe_names;
mod output;
mod profiles;
mod progress;
mod signals;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Parser, ValueEnum};

use crate::clog2::convert::ConvertOptions;
use crate::slog2::reader::Reader;
use crate::slog2::writer::Writer;
use crate::trace::error::{Error, InFile, Result};
use crate::trace::report::Report;
use crate::trace::resources::Resources;
use crate::trace::source::Parking;
use crate::trace::text::for_terminal;
pub use flags::{Common, MapFlag, MissingFlag, SelectionFlags, WriteFlags};
pub use mesh_flags::MeshFlags;
pub use output::Output;
use progress::Bar;

/// The error that ends a tool with exit status 3: what the user asked to watch for has happened.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fired(pub String);

/// One run of a tool.
pub struct Session {
    tool: String,
    quiet: bool,
    /// How inputs are read.
    pub reading: ConvertOptions,
    bar: Option<Bar>,
    pub resources: Resources,
}

/// A tool's whole `main`: parses the flags, calls `work`, and turns its result into a status.
pub fn run<A: Parser>(
    common: fn(&A) -> &Common,
    work: fn(A, &Session) -> anyhow::Result<()>,
) -> ExitCode {
    let tool = A::command().get_name().to_owned();
    let result = mpe_names::translate(&tool, std::env::args_os().collect())
        .map_err(Into::into)
        .and_then(|words| match &words[..] {
            [_, flag, what] if flag == "--generate" => {
                generate(A::command(), &what.to_string_lossy())
            }
            _ => {
                let args = A::parse_from(words);
                signals::prepare();
                let session = Session::new(&tool, common(&args));
                work(args, &session)
            }
        });
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    let cause = match error.downcast_ref() {
        Some(Error::Io { cause, .. }) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    if cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    say(&tool, &format!("{error:#}"));
    match error.downcast_ref() {
        Some(Error::Usage(_)) => ExitCode::from(2),
        _ if error.is::<Fired>() => ExitCode::from(3),
        _ => ExitCode::FAILURE,
    }
}

/// Writes the man page, or the completions for a shell.
fn generate(mut command: clap::Command, what: &str) -> anyhow::Result<()> {
    let mut text = Vec::new();
    match clap_complete::Shell::from_str(what, true) {
        Ok(shell) => {
            let name = command.get_name().to_owned();
            clap_complete::generate(shell, &mut command, name, &mut text);
        }
        Err(_) if what == "man" => clap_mangen::Man::new(command).render(&mut text)?,
        Err(_) => Err(Error::Usage(format!("--generate {what}: expected man, bash, zsh or fish")))?,
    }
    Ok(io::stdout().write_all(&text)?)
}

/// One line on standard error, in one write so that the stages of a pipeline do not mix theirs.
fn say(tool: &str, text: &str) {
    let _nowhere_to_complain =
        io::stderr().write_all(format!("{tool}: {}\n", for_terminal(text)).as_bytes());
}

impl Session {
    fn new(tool: &str, common: &Common) -> Self {
        let resources = common.resources();
        let bar = (!common.quiet).then(|| Bar::start(tool, &resources)).flatten();
        Self {
            tool: tool.to_owned(),
            quiet: common.quiet,
            reading: ConvertOptions { salvage: common.salvage, ..ConvertOptions::default() },
            bar,
            resources,
        }
    }

    /// Tells the user something, unless `-q` was given.
    pub fn say(&self, text: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| say(&self.tool, text)),
            None if self.quiet => {}
            None => say(&self.tool, text),
        }
    }

    /// Tells the user something, even after `-q`.
    pub fn insist(&self, text: &str) {
        say(&self.tool, text);
    }

    /// Tells the user each note of a report about `file`, which is empty if it is about several.
    pub fn report(&self, file: &str, report: &Report) {
        let colon = if file.is_empty() { "" } else { ": " };
        report.notes().iter().for_each(|note| self.say(&format!("{file}{colon}{note}")));
    }

    /// Opens an input, and tells what that took.
    pub fn open(&self, path: &Path) -> Result<Reader> {
        let reader = crate::formats::open_with(path, &self.resources, &self.reading)?;
        self.report(reader.name(), reader.report());
        Ok(reader)
    }

    /// Opens any number of inputs, on a bounded number of file descriptors.
    pub fn open_all(&self, paths: &[PathBuf]) -> Result<Vec<Reader>> {
        let mut parking = Parking::new(&self.resources);
        let open = |path: &PathBuf| {
            let mut reader = self.open(path)?;
            parking.admit(&mut Arc::make_mut(&mut reader.nodes).source).map(|()| reader)
        };
        paths.iter().map(open).collect()
    }

    /// Text output to `-o`, else to standard output. It needs [`Output::commit`].
    pub fn text_output(&self, path: Option<&Path>) -> Result<Output> {
        let output = Output::text(path)?;
        // A bar would be drawn through the text, also where a pager or `head` shows it.
        self.bar.iter().filter(|_| output.is_stream()).for_each(Bar::hide);
        Ok(output)
    }

    /// Has `work` write a trace, and delivers it only if that succeeds. Notes are about `subject`.
    pub fn write(
        &self,
        flags: &WriteFlags,
        subject: &Path,
        work: impl FnOnce(Writer) -> Result<Report>,
    ) -> anyhow::Result<()> {
        let mut output = Output::binary(flags.output.as_deref(), &self.resources)?;
        let file = output.file().try_clone().in_file(output.name())?;
        let report = work(Writer::new(file, output.name(), &flags.tree(), &self.resources)?)?;
        self.report(&crate::formats::display_name(subject), &report);
        Ok(output.commit()?)
    }

    /// The whole work of a tool that reads one trace and writes another.
    pub fn transform<O>(
        &self,
        input: &Path,
        flags: &WriteFlags,
        operation: fn(&Reader, Writer, &O) -> Result<Report>,
        options: &O,
    ) -> anyhow::Result<()> {
        self.write(flags, input, |writer| operation(&self.open(input)?, writer, options))
    }
}

/// `paths`, with each `@FILE` replaced by the paths that it lists, one to a line.
pub fn expand_lists(paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for path in paths {
        match path.to_str().and_then(|text| text.strip_prefix('@')).filter(|_| !path.exists()) {
            Some(list) => {
                let listed = crate::trace::text_file::read(Path::new(list))?;
                let lines = listed
                    .lines()
                    .map(str::trim)
                    .filter(|line| !line.is_empty() && !line.starts_with('#'));
                all.extend(lines.map(|line| PathBuf::from(line.trim_matches('"'))));
            }
            None => all.push(path),
        }
    }
    if all.iter().filter(|path| *path == "-").count() > 1 {
        return Err(Error::Usage("standard input (-) can be read only once".to_owned()));
    }
    Ok(all)
}
