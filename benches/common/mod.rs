//! Timing whole commands, ours beside their peers'.
//!
//! `BENCH_DIR` is where the generated traces go, `BENCH_SCALE` shrinks or grows them, and words
//! after `cargo bench --` choose sections by name.

#![allow(dead_code)] // Each benchmark uses its own part of this.

#[path = "../../tests/common/clog2.rs"]
pub mod clog2;
pub mod cores;
pub mod solver;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fmt, fs};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

/// The wall time of a command, and the peak resident memory of its largest process.
#[derive(Debug, Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub megabytes: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} s, {:.0} MB", self.seconds, self.megabytes)
    }
}

/// A scratch folder in which commands run, with our tools on the path.
pub struct Bench {
    dir: tempfile::TempDir,
}

/// Whether the command line asks for this section.
pub fn wanted(section: &str) -> bool {
    let words: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    words.is_empty() || words.iter().any(|word| section.contains(word))
}

/// `count` times `BENCH_SCALE`.
pub fn scaled(count: u64) -> u64 {
    let scale =
        env::var("BENCH_SCALE").map_or(1.0, |text| text.parse().expect("BENCH_SCALE is a number"));
    (count as f64 * scale) as u64
}

/// The command that runs one of MPE's jars, if `MPE_LIB` is set.
pub fn mpe(jar: &str) -> Option<String> {
    env::var("MPE_LIB").ok().map(|lib| format!("java -Xmx16g -jar '{lib}/{jar}.jar'"))
}

/// Prints a table's title and column heads.
pub fn table(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// Prints a table's row.
pub fn row(cells: &[&dyn fmt::Display]) {
    println!("| {} |", cells.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | "));
}

impl Bench {
    pub fn new() -> Self {
        let parent = env::var_os("BENCH_DIR")
            .map_or(PathBuf::from(env!("CARGO_TARGET_TMPDIR")), PathBuf::from);
        Self { dir: tempfile::tempdir_in(parent).expect("BENCH_DIR is a folder") }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// A file's size in MB.
    pub fn megabytes(&self, name: &str) -> f64 {
        fs::metadata(self.path(name)).unwrap().len() as f64 / 1e6
    }

    /// The seconds that `cp` takes for some files or folders, and their size in MB.
    pub fn copy(&self, names: &str) -> (f64, f64) {
        let copy = |_| {
            let seconds =
                self.once(&format!("mkdir copy && cp -r --reflink=never {names} copy")).seconds;
            self.once("find copy -type f -printf '%s\\n' > sizes; rm -r copy");
            seconds
        };
        let seconds = (0..2).map(copy).fold(f64::INFINITY, f64::min);
        let sizes = fs::read_to_string(self.path("sizes")).unwrap();
        (seconds, sizes.lines().map(|size| size.parse::<f64>().unwrap()).sum::<f64>() / 1e6)
    }

    /// Two cells: the size of an input, and the time that `cp` takes for it.
    pub fn input(&self, names: &str) -> String {
        let (seconds, megabytes) = self.copy(names);
        format!("{megabytes:.*} MB | {seconds:.2} s", usize::from(megabytes < 20.0))
    }

    fn command(&self, program: &str) -> Command {
        let tools = Path::new(env!("CARGO_BIN_EXE_slog2-print")).parent().unwrap();
        let path = format!("{}:{}", tools.display(), env::var("PATH").unwrap_or_default());
        let mut command = Command::new(program);
        command
            .current_dir(&self.dir)
            .env("PATH", path)
            .env("TMPDIR", self.dir.path())
            .stdout(Stdio::null());
        command
    }

    /// The CPU seconds of one tool's main thread, and of all its threads. It needs Linux.
    pub fn cpu_seconds(&self, tool: &str) -> (f64, f64) {
        /// The unit of times in `/proc`.
        const TICKS_PER_SECOND: f64 = 100.0;
        let mut child = self.command("sh").args(["-c", &format!("exec {tool}")]).spawn().unwrap();
        // Until it is reaped, its figures stay readable.
        waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
            .unwrap();
        let pid = child.id();
        let [main, all] = [format!("/proc/{pid}/task/{pid}/stat"), format!("/proc/{pid}/stat")]
            .map(|path| {
                let stat = fs::read_to_string(path).unwrap();
                let user_and_system = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
                user_and_system.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>()
                    / TICKS_PER_SECOND
            });
        assert!(child.wait().unwrap().success(), "{tool}");
        (main, all)
    }

    /// Runs a shell command once. Its standard output is dropped.
    pub fn once(&self, script: &str) -> Cost {
        // Writing back an earlier command's output must not be charged to this one.
        Command::new("sync").status().unwrap();
        // A process inherits its parent's peak, so a small one, GNU time, takes the measurement.
        let mut command = self.command("time");
        command.args(["-f", "%M", "-o", "peak", "sh", "-c", script]);
        let began = Instant::now();
        let output = command.output().expect("GNU time is installed");
        let seconds = began.elapsed().as_secs_f64();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        let kibibytes: f64 = fs::read_to_string(self.path("peak")).unwrap().trim().parse().unwrap();
        Cost { seconds, megabytes: kibibytes * 1024.0 / 1e6 }
    }

    /// The fastest of `runs` runs, with the most memory of any. `output` is removed before each.
    pub fn best(&self, runs: usize, script: &str, output: &str) -> Cost {
        let run = |_| {
            let _not_there_yet = fs::remove_file(self.path(output));
            self.once(script)
        };
        let better = |a: Cost, b: Cost| Cost {
            seconds: a.seconds.min(b.seconds),
            megabytes: a.megabytes.max(b.megabytes),
        };
        (0..runs).map(run).reduce(better).expect("at least one run")
    }
}

/// "5.80 s, 290 MB" and "21×" for a peer's cost beside ours, or dashes if the peer is absent.
pub fn beside(peer: Option<Cost>, ours: Cost) -> (String, String) {
    peer.map_or(("-".into(), "-".into()), |peer| {
        (peer.to_string(), format!("{:.1}×", peer.seconds / ours.seconds))
    })
}
