//! Stopping a tree of processes in such a way that it is never left stopped.

use std::io;

use indexmap::IndexSet;
use rustix::process::Signal;

use super::source::tree::Tree;
use super::system::signal;
use super::watchdog::Watchdog;

/// Dropped, it resumes.
#[derive(Default)]
pub struct Pause {
    watchdog: Option<Watchdog>,
    /// Parents first.
    stopped: IndexSet<i32>,
    root_was_stopped: bool,
}

impl Pause {
    pub fn is_on(&self) -> bool {
        !self.stopped.is_empty()
    }

    /// Stops every member that is not yet stopped, and any that they start meanwhile.
    pub fn hold(&mut self, tree: &mut Tree) -> io::Result<()> {
        if !self.watchdog.as_mut().is_some_and(Watchdog::is_alive) {
            self.watchdog = Some(Watchdog::new("kill -CONT $words 2>/dev/null")?);
            self.tell_watchdog()?;
        }
        // Members that cannot be stopped might start others for ever.
        for _ in 0..100 {
            tree.discover(!self.is_on());
            let known = self.stopped.len();
            self.stopped.extend(tree.living().map(|process| process.pid));
            if self.stopped.len() == known {
                break;
            }
            self.tell_watchdog()?;
            for &pid in &self.stopped[known..] {
                match signal(pid, Signal::STOP) {
                    Err(error) if tree.root().is_some_and(|root| root.pid == pid) => {
                        return Err(error);
                    }
                    _gone_or_not_ours => {}
                }
            }
        }
        Ok(())
    }

    /// Whether someone else has continued the root since it stopped.
    pub fn was_lifted(&mut self, tree: &Tree) -> bool {
        let is_stopped = tree.root().is_some_and(|root| matches!(root.stat.state, b'T' | b't'));
        std::mem::replace(&mut self.root_was_stopped, is_stopped) && !is_stopped
    }

    pub fn resume(&mut self) {
        // Children first, so that no parent finds its child stopped.
        self.stopped.drain(..).rev().for_each(|pid| drop(signal(pid, Signal::CONT)));
        self.root_was_stopped = false;
        let _nothing_is_left_for_it = self.tell_watchdog();
    }

    fn tell_watchdog(&mut self) -> io::Result<()> {
        let pids: Vec<_> = self.stopped.iter().rev().map(i32::to_string).collect();
        self.watchdog.as_mut().map_or(Ok(()), |watchdog| watchdog.set(&pids.join(" ")))
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        self.resume();
    }
}
