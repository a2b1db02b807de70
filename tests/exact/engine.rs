//! Threads, memory and the shape of the tree change no result.

use std::fs::{self, File};

use slog2_tools::{Builder, Metadata, Order, Resources, Result, TreeOptions, Vertex, Writer, open};

use crate::common::traces::{Item, JOB, STEP, write};
use crate::common::{Shell, clog2};

#[test]
fn default_settings_spill_nothing_on_a_wide_trace() {
    const LINES: i32 = 8192;
    const STATES: i32 = 135 * LINES;
    let shell = Shell::new();
    let path = shell.path("wide.slog2");
    let mut resources = Resources::default();
    resources.tmpdir = shell.path("no such folder");
    let file = File::options().read(true).write(true).create_new(true).open(&path).unwrap();
    let mut writer = Writer::new(file, "wide", &TreeOptions::default(), &resources).unwrap();
    let mut builder = Builder::default();
    for n in 0..STATES {
        let start = Vertex::new(n.into(), n % LINES);
        writer
            .push(builder.state(n / LINES % 20, start, start.time + 5000.0, &[]).unwrap())
            .unwrap();
    }
    writer.finish(Metadata::default()).unwrap();
    let largest_node = u32::from_be_bytes(fs::read(&path).unwrap()[20..24].try_into().unwrap());
    assert!(largest_node >= 32 << 20, "{largest_node}");
    let count = |resources: &Resources| -> Result<i32> {
        let mut count = 0;
        open(&path, resources)?.drawables(Order::End).for_each(|_| {
            count += 1;
            Ok(())
        })?;
        Ok(count)
    };
    assert_eq!(count(&resources).unwrap(), STATES);
    resources.memory = 64 << 20;
    assert!(count(&resources).unwrap_err().to_string().contains("--tmpdir"));
}

#[test]
fn a_wide_trace_gives_the_same_bytes_on_any_machine() {
    let shell = Shell::new();
    clog2::halo(&shell.path("log"), 700, 120_000);
    shell.ok(
        "clog2-to-slog2 log -o t.slog2; slog2-edit t.slog2 --counter message:msg_size -o c.slog2",
    );
    shell.check("t.slog2");
    for command in [
        "clog2-to-slog2 log",
        "trace-profile c.slog2 --format json",
        "trace-export t.slog2 --format folded",
        "trace-project - <c.slog2 --format csv --view summary --exact --width 50",
    ] {
        shell.ok(&format!(
            "{command} -j 1 >one; {command} -j 5 >many; {command} -j 3 --memory 16M >tight"
        ));
        shell.ok("test -s one; cmp one many; cmp one tight");
    }
    shell.ok("clog2-to-slog2 log --memory 1M | cmp - t.slog2");
}

#[test]
fn a_category_has_the_same_exclusive_time_however_leaves_cut_its_states() {
    let shell = Shell::new();
    clog2::halo(&shell.path("log"), 3, 3000);
    // One leaf, of which every state is in sight, and leaves of a few states each.
    let [whole, cut] = ["1G", "300"].map(|size| {
        let table = shell
            .ok(&format!(
                "clog2-to-slog2 log --leaf-size {size} | slog2-print --format mpe --mpe-flags=-c"
            ))
            .out;
        table.lines().filter(|line| line.contains("ratios=")).map(str::to_owned).collect::<Vec<_>>()
    });
    assert!(whole.len() >= 5, "{whole:?}");
    assert_eq!(whole, cut);
}

#[test]
fn an_edit_of_the_tables_gives_what_writing_anew_would() {
    let shell = Shell::new();
    clog2::halo(&shell.path("log"), 5, 20_000);
    let edit = "--rename compute=work --color exchange=blue --add-map host";
    shell.ok(&format!("clog2-to-slog2 log -o t.slog2; slog2-edit t.slog2 {edit} -o copied.slog2"));
    shell.ok(&format!("slog2-edit log {edit} | cmp - copied.slog2; slog2-edit - <t.slog2 {edit} | cmp - copied.slog2"));
    shell.check("copied.slog2");
    shell.ok(&format!("slog2-edit t.slog2 {edit} --leaf-size 1K -o small.slog2"));
    assert!(shell.ok("slog2-print --tree small.slog2").out.lines().count() > 500);
    shell.ok("dd if=/dev/zero of=t.slog2 bs=4096 seek=50 count=1 conv=notrunc");
    shell.fails(1, &format!("slog2-edit t.slog2 {edit} -o bad.slog2"), "--salvage");
    shell.ok("test ! -e bad.slog2");
}

#[test]
fn a_wide_log_is_paired_as_a_narrow_one_is() {
    const RANKS: i32 = 2000;
    let shell = Shell::new();
    let mut log = clog2::Log::create(&shell.path("log"), RANKS, 1);
    // On each rank jobs 1 and 2 cross, an end has no start, job 3 never ends, and a message goes to the next.
    let job = |number: i32, rank: i32| (10 * rank + number).to_be_bytes();
    for step in 0..9 {
        for rank in 0..RANKS {
            let time = f64::from(step * RANKS + rank);
            match step {
                0 | 1 => log.event_with(time, rank, 600, &job(step + 1, rank)),
                2 | 3 => log.event_with(time, rank, 601, &job(step - 1, rank)),
                4 => log.event(time, rank, 601),
                5 => log.send(time, rank, (rank + 1) % RANKS, 1, 8),
                6 => log.receive(time, rank, (rank + RANKS - 1) % RANKS, 1, 8),
                7 => log.event_with(time, rank, 5000, &job(7, rank)),
                _ => log.event_with(time, rank, 600, &job(3, rank)),
            }
        }
    }
    log.define_state((600, 601), "Job", "jid=%d");
    log.define_event(5000, "Tick", "jid=%d");
    log.finish();
    let notes = shell.ok("clog2-to-slog2 log -o t.slog2").err;
    assert!(
        notes.contains("2000 unmatched starts") && notes.contains("2000 unmatched ends"),
        "{notes}"
    );
    shell.ok("clog2-to-slog2 log -j 1 --memory 16M | cmp - t.slog2; clog2-to-slog2 log -j 7 | cmp - t.slog2");
    let rows = shell.rows("t.slog2");
    assert_eq!(rows.len(), 4 * RANKS as usize);
    for row in rows {
        let at = |step: i64, rank: i32| (step * i64::from(RANKS) + i64::from(rank)) as f64;
        let steps = match row.info["jid"].as_i64().map(|jid| jid - 10 * i64::from(row.line)) {
            Some(number @ (1 | 2)) => [number - 1, number + 1],
            Some(number) => [number; 2],
            None => [5, 6],
        };
        assert_eq!(
            [row.start, row.end],
            [at(steps[0], row.line), at(steps[1], row.end_line)],
            "{row:?}"
        );
    }
}

#[test]
fn nodes_that_do_not_fit_their_tables_are_written_anew_and_not_copied() {
    let shell = Shell::new();
    let items: Vec<_> =
        (0..3).map(|n| Item::state(JOB, 1, n.into(), f64::from(n) + 0.5, 0)).collect();
    write(&shell.path("small.slog2"), &items);
    shell.ok("slog2-filter small.slog2 -o t.slog2");
    let whole = fs::read(shell.path("t.slog2")).unwrap();
    // After the header, the node's head and the two counts: a tag, a category, 4 bytes of info with
    // their size, a count, and two vertices of a time and a line.
    let first = 108 + 34 + 4 + 4;
    let (category, start, line) = (first + 1, first + 13, first + 21);
    for (at, bytes) in [
        (category, &STEP.to_be_bytes()[..]),
        (category, &77i32.to_be_bytes()),
        (start, &(-5f64).to_be_bytes()),
        (start, &1.25f64.to_be_bytes()),
        (line, &9i32.to_be_bytes()),
    ] {
        let mut damaged = whole.clone();
        damaged[at..][..bytes.len()].copy_from_slice(bytes);
        // The second start also moves the end, so that the state lies after the next.
        if bytes == 1.25f64.to_be_bytes() {
            damaged[at + 12..][..8].copy_from_slice(&1.75f64.to_be_bytes());
        }
        fs::write(shell.path("bad.slog2"), damaged).unwrap();
        shell.fails(1, "slog2-print --check bad.slog2", "breaches");
        shell.ok(
            "slog2-edit bad.slog2 --rename Job=Task -o out.slog2; slog2-print --check out.slog2",
        );
    }
}
