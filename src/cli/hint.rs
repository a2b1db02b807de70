//! The hint that a slow conversion need not be repeated.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::base::text::for_shell;

/// A shorter wait is not worth a line, nor a second copy of the trace.
const MIN_WAIT: Duration = Duration::from_secs(2);

/// It is given once per run. Its clones know of each other.
#[derive(Clone, Default)]
pub struct ImportHint {
    is_spent: Arc<AtomicBool>,
}

impl ImportHint {
    /// Keeps it from being given.
    pub fn withhold(&self) {
        self.is_spent.store(true, Relaxed);
    }

    /// What to say after the conversion of `path` took so long, if anything.
    pub fn after(&self, path: &Path, took: Duration, salvage: bool) -> Option<String> {
        if took < MIN_WAIT || self.is_spent.swap(true, Relaxed) {
            return None;
        }
        // Without its last slash, the trace goes beside a folder and not into it.
        let file = path.components().as_path().display().to_string();
        let input = if file.starts_with(['-', '@']) { format!("./{file}") } else { file };
        let output = if path.file_name().is_some() { &input } else { "trace" };
        Some(format!(
            "{}: converting it took {} s, which `trace-import {}{} -o {}` would save next time",
            path.display(),
            took.as_secs(),
            for_shell(&input),
            if salvage { " --salvage" } else { "" },
            for_shell(&format!("{output}.slog2")),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_given_for_the_first_slow_conversion_only() {
        let hint = ImportHint::default();
        let after = |ms| hint.clone().after("run.json".as_ref(), Duration::from_millis(ms), false);
        assert_eq!(after(1999), None);
        assert_eq!(
            after(2000).unwrap(),
            "run.json: converting it took 2 s, which `trace-import run.json -o run.json.slog2` \
             would save next time"
        );
        assert_eq!(after(9000), None);
    }

    #[test]
    fn it_can_be_withheld() {
        let hint = ImportHint::default();
        hint.withhold();
        assert_eq!(hint.after("run.json".as_ref(), MIN_WAIT, false), None);
    }

    #[test]
    fn the_command_can_be_pasted() {
        for (path, salvage, words) in [
            ("runs/otf2/", false, "runs/otf2 -o runs/otf2.slog2"),
            (".", false, ". -o trace.slog2"),
            ("-x", false, "./-x -o ./-x.slog2"),
            ("my run", true, "'my run' --salvage -o 'my run.slog2'"),
        ] {
            let text = ImportHint::default().after(path.as_ref(), MIN_WAIT, salvage).unwrap();
            assert!(text.contains(&format!("`trace-import {words}`")), "{text}");
        }
    }
}
