//! Comparing the output that a page shows with the real one.

/// Each stands for any text within a line. All but the first differ from run to run.
const PLACEHOLDERS: [&str; 5] = ["...", "PORT", "TOKEN", "USER", "HOST"];

/// Whether `shown` is how `real` begins, where a line `...` stands for any number of lines.
pub fn lines_fit(shown: &[&str], real: &[&str]) -> bool {
    match shown {
        [] => true,
        [gap, rest @ ..] if gap.trim() == "..." => {
            (0..=real.len()).any(|skipped| lines_fit(rest, &real[skipped..]))
        }
        [line, rest @ ..] => real.split_first().is_some_and(|(first, others)| {
            line_fits(line.trim_end(), first.trim_end()) && lines_fit(rest, others)
        }),
    }
}

fn line_fits(shown: &str, real: &str) -> bool {
    let found = PLACEHOLDERS.iter().filter_map(|word| shown.split_once(word));
    let Some((before, after)) = found.min_by_key(|(before, _)| before.len()) else {
        return shown == real;
    };
    real.strip_prefix(before).is_some_and(|rest| {
        (0..=rest.len()).filter_map(|at| rest.get(at..)).any(|tail| line_fits(after, tail))
    })
}

#[test]
fn only_what_is_marked_may_differ() {
    let real = ["took 15 µs", "on 127.0.0.1:80/", "done  "];
    assert!(lines_fit(&["took 15 µs", "on 127.0.0.1:PORT/", "done"], &real));
    assert!(lines_fit(&["took ...s", "...", "done", "..."], &real));
    for wrong in [
        &["took 16 µs", "..."][..],
        &["took 15", "..."],
        &["took ... ms", "..."],
        &["took 15 µs", "done"],
        &["done"],
        &["...", "done", "...", "took 15 µs", "..."],
    ] {
        assert!(!lines_fit(wrong, &real), "{wrong:?}");
    }
}
