//! What every tool promises on the command line.

use std::fs;

use crate::common::clog2::halo;
use crate::common::{Shell, has_program};

/// Each tool that writes a trace, with what it needs to run on `halo.clog2`.
const WRITERS: [&str; 7] = [
    "clog2-to-slog2",
    "slog2-merge",
    "slog2-composite --major iteration --minor compute,exchange",
    "slog2-lineidmap --states",
    "slog2-arrows",
    "slog2-filter --clip --time 1%:90%",
    "slog2-edit --shift 1s",
];

fn all_tools() -> impl Iterator<Item = &'static str> {
    WRITERS.into_iter().chain(["slog2-print"])
}

#[test]
fn help_examples_run_and_manuals_are_generated() {
    let shell = Shell::new();
    for tool in all_tools().map(|command| command.split(' ').next().unwrap()) {
        Shell::new().help_examples(tool);
        assert!(shell.ok(&format!("{tool} --version")).out.starts_with(tool));
        let man = shell.ok(&format!("{tool} --generate man")).out;
        assert!(
            ["OPTIONS", "EXAMPLES\n.nf", "\"EXIT STATUS"]
                .iter()
                .all(|title| man.contains(&format!(".SH {title}"))),
            "{man}"
        );
        assert!(shell.ok(&format!("{tool} --generate bash")).out.contains("--memory"));
        shell.fails(2, &format!("{tool} --no-such-flag"), "--help");
    }
}

#[test]
fn bad_input_gets_one_line_and_leaves_no_output() {
    let shell = Shell::new();
    shell
        .ok("mkdir out; : > empty; head -c 3000 ring.slog2 > cut1; head -c 30000 ring.clog2 > cut2
              gzip < ring.clog2 | head -c 900 > cut3; printf '\\x7fELF\\0\\1' > foreign");
    for tool in all_tools() {
        for (file, cause) in [
            ("empty", "empty"),
            ("cut1", "byte 3000"),
            ("cut2", "byte 30000"),
            ("cut3", "byte"),
            ("foreign", "not a trace"),
            ("absent", "No such file"),
        ] {
            let err = shell.fails(1, &format!("{tool} {file} -o out/x"), cause).err;
            assert!(err.lines().count() == 1 && err.contains(&format!(": {file}: ")), "{err}");
        }
    }
    assert_eq!(fs::read_dir(shell.path("out")).unwrap().count(), 0);
    shell.fails(1, "slog2-print < /dev/zero", "not a trace");
}

#[test]
fn the_bytes_depend_on_neither_threads_nor_memory_nor_the_way_in() {
    let shell = Shell::new();
    halo(&shell.path("log"), 6, 40_000);
    shell.ok("clog2-to-slog2 log -o in");
    let more = [
        "slog2-merge - in --offset 1=0.3ms",
        "slog2-merge - in",
        "slog2-composite --by-info msg_tag",
    ];
    for tool in WRITERS.into_iter().chain(more) {
        shell.ok(&format!(
            "{tool} -j 1 -o one < in; cat log | {tool} -j 8 --memory 100K | cmp - one"
        ));
    }
}

#[test]
fn nodes_larger_than_the_memory_give_the_same_bytes() {
    let shell = Shell::new();
    halo(&shell.path("log"), 600, 60_000);
    shell.ok(
        "clog2-to-slog2 log -o in; slog2-composite in --major iteration --minor compute -o grouped",
    );
    for (tool, input) in
        [("clog2-to-slog2", "log"), ("slog2-filter --time 1ms:", "in"), ("slog2-arrows", "grouped")]
    {
        shell.ok(&format!("{tool} {input} -o roomy; {tool} {input} --memory 300K | cmp - roomy"));
    }
    shell.check("roomy");
    // With tiny leaves nearly all is in higher nodes: megabytes pass between the threads.
    shell.ok("clog2-to-slog2 log --leaf-size 1 -j 1 -o one; clog2-to-slog2 log --leaf-size 1 -j 2 | cmp - one");
}

#[test]
fn compressed_input_is_told_by_content() {
    let shell = Shell::new();
    let plain = shell.rows("ring.slog2");
    assert_eq!(
        shell.rows("<(head -c 99 ring.slog2 | gzip; tail -c +100 ring.slog2 | gzip)"),
        plain
    );
    if has_program("zstd") {
        assert_eq!(
            shell.rows("<(head -c 99 ring.slog2 | zstd; tail -c +100 ring.slog2 | zstd)"),
            plain
        );
    }
}

#[test]
fn output_replaces_files_but_not_pipes_links_or_logs() {
    let shell = Shell::new();
    shell.ok("slog2-lineidmap --states pvfs2-server.slog2 > expected; chmod 640 pvfs2-server.slog2; ln -s pvfs2-server.slog2 link
              slog2-lineidmap --states link -o link; cmp expected pvfs2-server.slog2
              test -L link -a $(stat -c %a pvfs2-server.slog2) = 640
              mkfifo fifo; slog2-lineidmap --states link -o fifo & cmp fifo expected; wait $!; test -p fifo");
    shell.fails(2, "echo started > job.log; clog2-to-slog2 ring.clog2 >> job.log", "use -o");
    assert_eq!(fs::read_to_string(shell.path("job.log")).unwrap(), "started\n");
    if has_program("script") {
        let ran = shell.run("script -qec 'clog2-to-slog2 ring.clog2' /dev/null");
        assert!(ran.status == Some(2) && ran.out.contains("is a terminal"), "{ran:?}");
    }
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let ran = Shell::new().ok("slog2-print halo.clog2 --format csv | head -1; clog2-to-slog2 halo.clog2 | head -c 1 > /dev/null");
    assert_eq!((ran.out.lines().count(), &ran.err[..]), (1, ""));
}

/// Runs `script`, which fails to replace `out/x`, and checks that nothing has changed there.
fn leaves_the_old_file(status: i32, script: &str, words: &str) {
    let shell = Shell::new();
    shell.ok("mkdir out; echo old > out/x");
    shell.fails(status, &format!("export TMPDIR=out; {script}"), words);
    assert_eq!(shell.ok("ls -A out; cat out/x").out, "x\nold\n");
}

#[test]
fn a_full_disk_leaves_the_old_file() {
    for tool in all_tools() {
        leaves_the_old_file(
            1,
            &format!("clog2-to-slog2 halo.clog2 -o in; ulimit -f 40; {tool} in -o out/x"),
            "out/x: File too large",
        );
    }
    leaves_the_old_file(1, "clog2-to-slog2 halo.clog2 -o /dev/full", "No space left on device");
}

#[test]
fn a_signal_leaves_the_old_file() {
    // Opening the FIFO waits for the tool, which by then has opened its output.
    for (signal, status) in [("TERM", 143), ("KILL", 137)] {
        let script = format!(
            "mkfifo fifo; slog2-merge fifo -o out/x & exec 3> fifo; head -c 9000 halo.clog2 >&3; kill -{signal} $!; wait $!"
        );
        leaves_the_old_file(status, &script, "");
    }
}

#[test]
fn a_killed_upstream_stage_is_an_error_downstream() {
    let killed = "mkfifo fifo; clog2-to-slog2 fifo > >(slog2-lineidmap -o out/x || echo $? > status) &
                  exec 3> fifo; kill -KILL $!; until test -s status; do sleep 0.1; done; exit $(cat status)";
    leaves_the_old_file(1, killed, "did the step that made it fail?");
    leaves_the_old_file(
        1,
        "clog2-to-slog2 halo.clog2 | head -c 70000 | slog2-lineidmap -o out/x",
        "the file ends at byte 70000",
    );
}
