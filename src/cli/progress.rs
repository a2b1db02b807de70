//! The progress bar, for work that lasts on a terminal.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::trace::resources::Resources;

/// Work that is over sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

pub struct Bar {
    bar: ProgressBar,
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Bar {
    /// `None` unless standard error is a terminal.
    pub fn start(tool: &str, resources: &Resources) -> Option<Self> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let style =
            ProgressStyle::with_template("{prefix} [{bar:30}] {percent}% of {total_bytes}").ok()?;
        let bar = ProgressBar::hidden()
            .with_style(style.progress_chars("=> "))
            .with_prefix(tool.to_owned());
        let ((stop, stopped), shown, progress) =
            (channel(), bar.clone(), resources.progress.clone());
        let thread = thread::spawn(move || {
            let mut wait = PATIENCE;
            while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                wait = TICK;
                // A stage that waits for its input leaves the line to the stage at work.
                let (done, total @ 1..) = progress.get() else { continue };
                if shown.is_hidden() {
                    shown.set_draw_target(ProgressDrawTarget::stderr());
                }
                shown.set_length(total);
                shown.set_position(done);
            }
            shown.finish_and_clear();
        });
        Some(Self { bar, stop, thread: Some(thread) })
    }

    /// Takes the bar off the screen while `write` runs.
    pub fn suspend(&self, write: impl FnOnce()) {
        self.bar.suspend(write);
    }

    /// Takes the bar off the screen for good.
    pub fn hide(&self) {
        let _already_stopped = self.stop.send(());
        self.bar.finish_and_clear();
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.hide();
        let _only_drew = self.thread.take().map(JoinHandle::join);
    }
}
