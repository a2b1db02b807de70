//! Messages that must say what a file is, or where in it something happened.

use crate::common::Shell;
use crate::common::clog2::Log;
use crate::shell_with;

#[test]
fn the_printed_text_of_a_log_is_called_that() {
    let records = "ts=0.001 icomm=0 rank=0 thd=0 type=bare et=600\n".repeat(40);
    let dump = format!("CLOG-02.44\nis_big_endian = TRUE\nis_finalized = TRUE\n{records}");
    let shell = shell_with(&[("dump", dump)]);
    for input in ["dump", "<(head -3 dump | sed 's/$/\\r/')", "<(iconv -t UTF-16 dump)"] {
        shell.fails(
            1,
            &format!("slog2-print {input}"),
            "clog2_print makes of a log: give the binary",
        );
    }
}

#[test]
fn what_is_unmatched_in_a_log_has_its_rank() {
    let shell = Shell::new();
    let mut log = Log::create(&shell.path("log"), 4, 1);
    log.define_state((600, 601), "C", "");
    log.event(1.0, 0, 600);
    log.event(2.0, 1, 601);
    (0..40).for_each(|tag| log.send(3.0, 1 + tag % 2, 0, tag, 8));
    log.receive(4.0, 3, 0, 7, 8);
    log.finish();
    for memory in ["16K", "512M"] {
        let said = shell.ok(&format!("clog2-to-slog2 log --memory {memory} -o out")).err;
        for words in [
            "never end): C (1) on rank 0\n",
            "never started: C (1) on rank 1\n",
            "40 unmatched sends dropped for want of a receive, on ranks 1-2\n",
            "1 unmatched receive dropped for want of a send, on rank 3\n",
        ] {
            assert!(said.contains(words), "{words}: {said}");
        }
    }
}

#[test]
fn what_is_unmatched_in_json_has_its_thread() {
    let events = r#"[{"ph":"B","name":"C","ts":1,"pid":1,"tid":2},{"ph":"E","ts":2,"pid":1,"tid":3},
        {"ph":"s","id":1,"ts":1,"pid":"host","tid":"io"}]"#;
    let said = shell_with(&[("t", events)]).ok("trace-import t -o out").err;
    for words in [
        "with the trace, on process 1 / thread 2\n",
        "without a begin dropped, on process 1 / thread 3\n",
        "without a finish dropped, on host / io\n",
    ] {
        assert!(said.contains(words), "{words}: {said}");
    }
}
