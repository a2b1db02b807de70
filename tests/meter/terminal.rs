//! The graph and its keys, in a real terminal.

use crate::common::has_program;
use crate::{of, script, shell};

#[test]
fn every_key_works_and_output_scrolls_above() {
    if !has_program("tmux") {
        return;
    }
    let shell = shell();
    script(
        &shell,
        r#"open_terminal
        press "trace-meter -o a -- sh -c 'echo \$\$ > pid; seq 1000; read x; echo got \$x'; echo status \$?" Enter
        shows 'sh  cpu 0'; shows '│.*▁'; shows '^1000$'
        press m; shows 'sh  rss .*iB'
        press + threads Enter; shows 'sh  threads 1'
        press p; eventually stopped pid; shows PAUSED
        press p; eventually running pid; eventually off_screen PAUSED
        press s; shows 'STREAM OFF'; sleep 0.5
        press s; eventually off_screen 'STREAM OFF'
        press a 'cpus < 1' Enter; shows 'is no metric'
        press a 'cpu < 1' Enter 2 Enter; eventually stopped pid; shows 'alarm at .*: cpu < 1'
        press C-z; shows Stopped; eventually off_screen 'next metric'
        press fg Enter; shows 'next metric'; eventually running pid
        press i hello Enter; shows 'got hello'; shows 'threads  *mean 1'
        off_screen 'next metric'"#,
    );
    let rows = shell.rows("a");
    assert_eq!(of(&rows, "(paused)").len(), 2);
    assert!(
        of(&rows, "cpu").windows(2).any(|pair| pair[1].start - pair[0].end > 0.3),
        "the stream has a gap"
    );
}

#[test]
fn ctrl_c_ends_a_paused_program_and_a_killed_meter_gives_the_terminal_back() {
    if !has_program("tmux") {
        return;
    }
    script(
        &shell(),
        r#"open_terminal
        press "trace-meter --alarm 'rss > 0' -- ./work pid=pid until=go" Enter
        eventually stopped pid; press C-c; shows 'rss  *mean'
        press 'echo status $?' Enter; shows 'status 130'
        press "trace-meter --alarm 'rss > 0' -- ./work pid=second until=go" Enter
        eventually stopped second; shows PAUSED
        kill -KILL "$(sed -n 's/^PPid:\t//p' "/proc/$(<second)/status")"
        eventually running second; touch go; eventually off_screen 'next metric'
        test "$(terminal display -p '#{scroll_region_lower}')" = 23"#,
    );
}
