//! Crashed runs, damaged files and old formats.

use std::fs;

use crate::common::clog2::Log;
use crate::common::{Shell, mpe, shared};
use crate::{count, unordered};

/// Writes a copy of `from` with `bytes` at offset `at`.
fn spoil(shell: &Shell, from: &str, to: &str, at: usize, bytes: &[u8]) {
    let mut all = fs::read(shell.path(from)).unwrap();
    all[at..at + bytes.len()].copy_from_slice(bytes);
    fs::write(shell.path(to), all).unwrap();
}

#[test]
fn the_ranks_files_give_what_mpes_merge_gave() {
    let shell = Shell::new();
    let merged = unordered(&shell.rows("per-rank/merged.clog2"));
    assert_eq!(merged.len(), 1208 + 408 + 400);
    for inputs in
        ["per-rank", "per-rank/*1 per-rank/*0", "<(gzip < per-rank/*0) <(cat per-rank/*1)"]
    {
        assert_eq!(shell.ok(&format!("clog2-to-slog2 {inputs} -o out")).err, "");
        assert_eq!(unordered(&shell.rows("out")), merged);
        shell.check("out");
    }
    let maps = |file| shell.ok(&format!("slog2-print {file} | sed -n '/^line map/,/start/p'")).out;
    assert!(maps("out").contains("world_rank"));
    assert_eq!(maps("out"), maps("per-rank/merged.clog2"));
    assert!(!shell.ok("slog2-print --summary out").out.contains("partial"));
}

#[test]
fn a_killed_run_is_named_closed_and_marked() {
    let shell = Shell::new();
    let err = shell.ok("clog2-to-slog2 killed -o out").err;
    assert!(
        err.contains("2 ranks without an end-of-log record") && err.contains("unfinished state"),
        "{err}"
    );
    shell.check("out");
    let rows = shell.rows("out");
    assert!((5700..5740).contains(&count(&rows, "MPI_Sendrecv_replace")));
    assert!(!rows.iter().any(|row| row.category.starts_with("Unknown")));
    assert_eq!(
        shell.ok("slog2-print out --summary").out.matches("MPI_Sendrecv_replace").count(),
        1
    );
    let unfinished = shell.rows("out --where 'unfinished == 1'");
    assert!(!unfinished.is_empty());
    for state in &unfinished {
        assert!(rows.iter().all(|row| row.rank != state.rank || row.start <= state.end));
    }
    assert_eq!(
        shell.rows("<(clog2-to-slog2 killed --unfinished drop)").len(),
        rows.len() - unfinished.len()
    );
    assert!(shell.ok("slog2-print --summary out").out.contains("partial"));
}

#[test]
fn a_ranks_file_may_stop_anywhere_or_be_missing() {
    let shell = Shell::new();
    let mut last = 0;
    for size in [0, 700, 1024, 1100, 1500, 30_001, 66_560, 70_003] {
        let err = shell
            .ok(&format!("head -c {size} per-rank/*1 > cut; clog2-to-slog2 per-rank/*0 cut -o out"))
            .err;
        assert_eq!(err.contains("1 rank of 2 missing: 1"), size <= 1100, "{size}: {err}");
        let rows = shell.rows("out").len();
        assert!(rows >= last.max(800));
        last = rows;
    }
    shell.fails(1, "clog2-to-slog2 per-rank/*0 killed/*1 -o out", "from another run");
    shell.fails(1, "clog2-to-slog2 killed/*0 killed/*0 -o out", "name each rank once");
    shell.fails(1, "clog2-to-slog2 ring.clog2 halo.clog2 -o out", "slog2-merge");
}

#[test]
fn unfinished_states_of_a_finished_log_are_kept_on_request() {
    let shell = Shell::new();
    let mut log = Log::create(&shell.path("log"), 2, 1);
    log.event_with(1.0, 0, 600, &[0, 0, 0, 7]);
    log.event(4.0, 0, 5000);
    log.event(9.0, 1, 5000);
    log.define_state((600, 601), "Job", "jid=%d");
    log.finish();
    assert_eq!(count(&shell.rows("log"), "Job"), 0);
    let job = &shell.rows("<(clog2-to-slog2 log --unfinished keep) --category Job")[0];
    assert_eq!(
        (job.start, job.end, &job.info),
        (1.0, 4.0, &serde_json::json!({"unfinished": 1, "jid": 7}))
    );
}

#[test]
fn a_damaged_log_is_located_and_salvaged() {
    let shell = Shell::new();
    let whole = unordered(&shell.rows("halo.clog2 --category message"));
    spoil(&shell, "halo.clog2", "type", 66_560 + 20, &[0x7f; 4]);
    spoil(&shell, "halo.clog2", "zeros", 66_560, &[0; 4096]);
    shell.ok("head -c 100000 halo.clog2 > cut");
    for (file, place) in [
        ("type", "unknown type 2139062143 at byte 66560"),
        ("zeros", "at byte 66560"),
        ("cut", "at byte 100000"),
    ] {
        assert!(
            shell
                .fails(1, &format!("clog2-to-slog2 {file} -o {file}.out"), place)
                .err
                .contains("--salvage")
        );
        assert!(!shell.path(&format!("{file}.out")).exists());
        assert!(shell.ok(&format!("clog2-to-slog2 {file} --salvage -o out")).err.contains("byte"));
        shell.check("out");
        assert!(count(&shell.rows("out"), "MPI_Sendrecv") > 150);
        assert!(shell.ok("slog2-print out --summary").out.contains("partial"));
    }
    let kept = unordered(&shell.rows("cut --salvage --category message"));
    assert!(kept.len() > 150 && kept.iter().all(|row| whole.contains(row)));
    assert!(shell.rows("<(gzip < halo.clog2 | head -c 30000) --salvage").len() > 500);
}

#[test]
fn a_time_that_is_no_number_is_located_and_costs_one_record() {
    let shell = Shell::new();
    let mut log = Log::create(&shell.path("log"), 1, 0);
    [1.0, f64::NAN, 3.0].iter().for_each(|&time| log.event(time, 0, 5000));
    log.finish();
    // The preamble, two communicator records of 72 bytes, and one event of 32.
    shell.fails(1, "clog2-to-slog2 log -o out", "impossible time NaN at byte 1200");
    assert_eq!(shell.rows("log --salvage").len(), 2);
    // The header, the node's head and count, and the first drawable's tag, category and two counts.
    spoil(&shell, "ring.slog2", "nan", 108 + 34 + 4 + 9, &f64::NAN.to_be_bytes());
    shell.fails(1, "slog2-print nan --format csv", "not a number within ±1e30 at byte 155");
}

#[test]
fn a_damaged_slog2_is_located_and_salvaged() {
    let shell = Shell::new();
    shell.ok("clog2-to-slog2 halo.clog2 --leaf-size 4K -o whole; head -c 60000 whole > cut");
    spoil(&shell, "whole", "hole", 30_000, &[0xee; 500]);
    let whole = shell.rows("whole");
    assert_eq!(whole.len(), 2266 + 16 + 881);
    assert_eq!(shell.ok("slog2-print whole --salvage --check").err, "");
    assert_eq!(unordered(&shell.rows("whole --salvage")), unordered(&whole));
    for (file, least, note) in
        [("cut", 800, "category table is lost"), ("hole", 2900, "whole nodes of")]
    {
        shell.fails(1, &format!("slog2-merge {file} -o out"), "--salvage");
        assert!(shell.ok(&format!("slog2-merge {file} --salvage -o out")).err.contains(note));
        shell.check("out");
        let rows = shell.rows("out");
        assert!((least..whole.len()).contains(&rows.len()), "{file}: {}", rows.len());
        let place = |row: &crate::common::Row| {
            (row.start, row.end, row.line, row.end_line, row.topology.clone())
        };
        assert!(rows.iter().all(|row| {
            whole
                .iter()
                .any(|original| original.start == row.start && place(original) == place(row))
        }));
    }
}

#[test]
fn early_clog2_has_its_own_record_layout() {
    let shell = Shell::new();
    let mut bytes = b"CLOG-02.10\0is_big_endian=\0TRUE \0block_size=\x004096\0".to_vec();
    bytes.resize(1024, 0);
    // (time, [type, rank, body...]); a message's body is kind, tag, peer, communicator, size, pad.
    let records: [(f64, &[i32]); 6] = [
        (0.5, &[9, 0, 101, -1, 91, 0]),
        (1.0, &[5, 3, 600, 0]),
        (2.0, &[7, 3, -101, 7, 1, 91, 64, 0]),
        (3.0, &[7, 1, -102, 7, 3, 91, 64, 0]),
        (4.0, &[5, 3, 601, 0]),
        (5.0, &[0, 0]),
    ];
    for (time, words) in records {
        bytes.extend(
            time.to_be_bytes().into_iter().chain(words.iter().flat_map(|word| word.to_be_bytes())),
        );
    }
    bytes.resize(1024 + 4096, 0);
    fs::write(shell.path("log"), bytes).unwrap();
    let expected = "1.0,4.0,state,UnknownType-301,3,3,3,,{}\n2.0,3.0,arrow,message,3,1,3,,\"{\"\"msg_tag\"\":7,\"\"msg_size\"\":64}\"\n";
    assert_eq!(shell.ok("slog2-print log --format csv | tail -n +2").out, expected);
}

#[test]
fn every_public_sample_passes_through_whole() {
    let (Some(public), Some(checker)) = (shared("traces/public"), shared("tools/slog2_inspect.py"))
    else {
        return;
    };
    let shell = Shell::new();
    let dump = |file: &str| shell.ok(&format!("python3 {} dump {file}", checker.display())).out;
    let mut fpilogs = Vec::new();
    for path in
        fs::read_dir(public).unwrap().map(|entry| entry.unwrap().path().display().to_string())
    {
        if !path.ends_with(".tsv") {
            shell.ok(&format!("slog2-filter {path} -o out"));
            shell.check("out");
            if path.ends_with(".slog2") && !path.contains("raffenet") {
                assert_eq!(dump("out"), dump(&path), "{path}");
            }
            let rows = shell.rows("out");
            fpilogs.extend(
                path.contains("fpilog").then(|| (count(&rows, "state"), count(&rows, "arrow"))),
            );
        }
    }
    // One program's log, in CLOG and in seven versions of SLOG2.
    assert_eq!(fpilogs, [fpilogs[0]; 8]);
}

#[test]
fn clog_converts_as_mpe_does() {
    let (Some(log), Some(convert)) =
        (shared("traces/public/pmodels--fpilog.clog"), mpe("clogTOslog2"))
    else {
        return;
    };
    let shell = Shell::new();
    shell.ok(&format!("{convert} -o mpe.slog2 {}", log.display()));
    assert_eq!(
        unordered(&shell.rows(&log.display().to_string())),
        unordered(&shell.rows("mpe.slog2"))
    );
}
