//! A thread that owns one stage of the writer, and hands each job back so that its buffers serve again.

use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::thread::{self, JoinHandle};

use crate::base::error::{Error, Result};

const JOBS_IN_FLIGHT: usize = 16;

/// The error for going on after an error.
pub fn spent() -> Error {
    Error::Usage("the writer was used after an error".to_owned())
}

pub struct Worker<Stage, Job> {
    /// Sending fails once the stage has failed. [`Worker::join`] then says why.
    pub jobs: SyncSender<Job>,
    pub done: Receiver<Job>,
    thread: JoinHandle<Result<Box<Stage>>>,
}

impl<Stage: Send + 'static, Job: Send + 'static> Worker<Stage, Job> {
    pub fn spawn(mut stage: Box<Stage>, work: fn(&mut Stage, &mut Job) -> Result<()>) -> Self {
        let ((jobs, inbox), (outbox, done)) = (sync_channel(JOBS_IN_FLIGHT), channel());
        let thread = thread::spawn(move || {
            for mut job in inbox {
                work(&mut stage, &mut job)?;
                let _nobody_listens_at_the_end = outbox.send(job);
            }
            Ok(stage)
        });
        Self { jobs, done, thread }
    }

    /// The stage, once it has done every job.
    pub fn join(self) -> Result<Box<Stage>> {
        drop(self.jobs);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
