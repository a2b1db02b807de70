//! Opening several inputs side by side.

use std::path::PathBuf;
use std::sync::Arc;

use super::input::is_stream;
use super::{Opened, open_any};
use crate::base::cancel::Cancellation;
use crate::base::error::Result;
use crate::base::pool::Ordered;
use crate::base::resources::Resources;
use crate::clog2::convert::ConvertOptions;

/// So many inputs may be under way. Each holds some file descriptors, and a crashed run's folder
/// dozens. A conversion uses the pool too, so further threads are not idle.
const MAX_UNDER_WAY: usize = 8;

/// Hands each input to `take`, in order, while later ones are converted on the pool. The error is
/// that of the first input that fails, and nothing after it is handed on.
///
/// A stream is opened only in its turn. Otherwise an error could have to wait for the end of a
/// later pipe, and a program that fills one FIFO after another could find no reader.
pub fn open_each(
    paths: &[PathBuf],
    resources: &Resources,
    options: &ConvertOptions,
    mut take: impl FnMut(Opened) -> Result<()>,
) -> Result<()> {
    let pool = resources.pool();
    let part = resources.part(pool.threads().min(paths.len()).clamp(1, MAX_UNDER_WAY));
    let cancellations: Arc<[_]> = paths.iter().map(|_| Cancellation::default()).collect();
    let job = |number: usize| {
        let path = paths[number].clone();
        let part = part.clone();
        let options = options.clone();
        let cancellations = cancellations.clone();
        move || {
            let open = || (!is_stream(&path)).then(|| open_any(&path, &part, &options)).transpose();
            // The thread that would tell of the error may be busy with a later input.
            let cancel_later =
                |_: &_| cancellations[number..].iter().for_each(Cancellation::cancel);
            cancellations[number].clone().run(open).inspect_err(cancel_later)
        }
    };
    let mut jobs = Ordered::new(pool, usize::MAX);
    let mut unstarted = 0..paths.len();
    let taken = paths.iter().enumerate().try_for_each(|(number, path)| {
        while unstarted.start < number + MAX_UNDER_WAY
            && let Some(next) = unstarted.next()
        {
            jobs.push(0, job(next));
        }
        let ahead = jobs.pop().transpose()?.flatten();
        let mut opened = ahead.map_or_else(|| open_any(path, &part, options), Ok)?;
        if let Opened::Trace(reader) = &mut opened {
            reader.resources = resources.clone();
        }
        take(opened)
    });
    cancellations.iter().for_each(Cancellation::cancel);
    taken
}
