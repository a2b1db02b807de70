//! `.ci/no-skips`, through which all of CI's output goes.

use crate::common::Shell;

const NO_SKIPS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/no-skips");
const PASSED: &str = "test result: ok. 10 passed; 0 failed; 0 ignored; 0 measured";

#[test]
fn only_what_needs_mpe_may_be_skipped() {
    let shell = Shell::new();
    let mpe = "SKIPPED a::b: needs MPE_LIB, the folder of MPE's jars";
    for (line, status) in [
        (PASSED, 0),
        (mpe, 0),
        ("SKIPPED a::b: needs the program tmux", 1),
        ("test a::c ... SKIPPED a::b: needs ../shared/traces", 1),
        ("test result: ok. 9 passed; 0 failed; 10 ignored; 0 measured", 1),
    ] {
        let log = format!("{mpe}\n{line}\n{PASSED}\n");
        std::fs::write(shell.path("log"), &log).unwrap();
        let ran = shell.run(&format!("bash '{NO_SKIPS}' <log"));
        assert_eq!((ran.status, &ran.out), (Some(status), &log));
        assert_eq!(ran.err.contains(line), status == 1, "{}", ran.err);
    }
}
