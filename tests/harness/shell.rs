//! No failure in a script goes unseen.

use crate::common::Shell;

#[test]
fn a_failure_in_a_substitution_fails_the_script() {
    let shell = Shell::new();
    for (status, script) in [
        (1, "cmp <(trace-import absent) <(trace-import absent -j 1)"),
        (2, "test \"$(slog2-print --wrong)\" = \"$(slog2-print --wrong)\""),
        (1, "for name in $(false); do false; done"),
        (1, "echo `false`"),
        (1, "word=$(false; echo later)"),
        (1, "cat <(false | cat)"),
        (1, "cat <(false | yes | head -1)"),
        (1, "cat <(cat <(false))"),
        (1, "f() { local word=$(false); }; f"),
        (1, "trap 'echo bye' EXIT; cd /; cat <(false)"),
        (7, "true > >(sleep 0.2; sh -c 'exit 7')"),
        (137, "cat <(sh -c 'kill -KILL $$')"),
    ] {
        shell.fails(status, script, "failed in a substitution");
    }
}

#[test]
fn a_failure_that_the_script_expects_is_none() {
    let shell = Shell::new();
    for (script, out) in [
        ("echo $(yes | head -2)", "y y\n"),
        ("head -1 <(yes)", "y\n"),
        ("echo $(false || echo $?)", "1\n"),
        ("cat <(if false; then echo a; else echo b; fi)", "b\n"),
        ("(false) || echo $(echo handled)", "handled\n"),
    ] {
        assert_eq!(shell.ok(script).out, out);
    }
    assert_eq!(shell.run("echo $(true); sh -c 'exit 3'; echo later").status, Some(3));
}
