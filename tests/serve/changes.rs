//! Files that change under a running server, and requests that nobody waits for.

use std::time::Duration;

use crate::client::Served;
use crate::common::{Shell, clog2};

const VIEW: &str = "api/view?width=500&exact=true";

/// Serves `run.slog2`, which is large enough for its index to be kept. `other.slog2` has 7 ranks.
fn serve_big() -> (Shell, Served) {
    let shell = Shell::new();
    clog2::halo(&shell.path("five"), 5, 40_000);
    clog2::halo(&shell.path("seven"), 7, 40_000);
    shell.ok("clog2-to-slog2 five -o run.slog2; clog2-to-slog2 seven -o other.slog2");
    // With so little memory, the index has other blocks than when it is built again.
    shell.ok("trace-project run.slog2 --memory 4K -o x; trace-project other.slog2 -o x");
    let served = Served::start(&shell.path(""), "exec trace-serve -q run.slog2");
    (shell, served)
}

#[test]
fn an_index_that_is_cut_or_copied_over_changes_no_view() {
    let (shell, served) = serve_big();
    let expected = served.get(VIEW).plain();
    for harm in ["truncate -s 5000", "cp other.slog2.index", "truncate -s 0", "cp ring.slog2"] {
        shell.ok(&format!("{harm} run.slog2.index"));
        assert!(served.get(VIEW).plain() == expected, "{harm}");
    }
    shell.ok("cmp ring.slog2 run.slog2.index");
}

#[test]
fn an_overwritten_trace_is_refused_until_the_page_is_loaded_again() {
    let (shell, served) = serve_big();
    assert_eq!(served.json("api/session")["edition"], 1);
    shell.ok("head -c 5000 other.slog2 > run.slog2");
    assert!(served.get("api/session").text().contains("cut short"));
    shell.ok("cp other.slog2 run.slog2");
    for route in [VIEW, "api/counts", "api/problems/found", "api/profile/data?input=0"] {
        let answer = served.get(route);
        assert!(answer.status == 409 && answer.text().contains("reload the page"), "{route}");
    }
    assert_eq!(served.json("api/session")["edition"], 2);
    assert_eq!(served.get(VIEW).rows().len(), 7);
    let of_old_page = served.request(VIEW).replace("\r\n\r\n", "\r\nX-Edition: 1\r\n\r\n");
    assert_eq!(crate::client::Answer::read(served.send(&of_old_page)).status, 410);
}

#[test]
fn a_replaced_trace_stays_whole_until_a_list_about_it_comes() {
    let (shell, served) = serve_big();
    shell.ok("slog2-filter other.slog2 -o run.slog2; trace-diagnose run.slog2 -o list.problems");
    assert_eq!(served.get(VIEW).rows().len(), 5);
    served.json("api/counts");
    shell.ok("trace-serve --notify list.problems");
    assert_eq!(served.get(VIEW).rows().len(), 7);
}

/// How many bytes a process has read.
fn bytes_read(served: &Served) -> u64 {
    let counts = std::fs::read_to_string(format!("/proc/{}/io", served.pid())).unwrap();
    counts.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
fn a_diagnosis_stops_when_its_client_leaves() {
    let shell = Shell::new();
    clog2::halo(&shell.path("log"), 8, 500_000);
    shell.ok("clog2-to-slog2 log -o run.slog2");
    let served = Served::start(&shell.path(""), "exec trace-serve -q -j 1 run.slog2");
    let size = std::fs::metadata(shell.path("run.slog2")).unwrap().len();
    // This waits for the index, whose reading must not count as the diagnosis's.
    served.json("api/rows");
    let before = bytes_read(&served);
    let client = served.send(&served.request("api/problems/found"));
    while bytes_read(&served) < before + 10_000 {
        std::thread::sleep(Duration::from_millis(1));
    }
    drop(client);
    // This one waits for the first. Had that been finished, it would be answered without reading.
    served.json("api/problems/found");
    let read = bytes_read(&served) - before;
    assert!(read > size + 10_000 && read < 2 * size, "{read} bytes of {size}");
}

#[test]
fn a_large_trace_is_served_while_its_index_is_built() {
    let shell = Shell::new();
    clog2::halo(&shell.path("log"), 5, 500_000);
    shell.ok("clog2-to-slog2 log -o run.slog2");
    let served = Served::start(&shell.path(""), "exec trace-serve -q run.slog2");
    assert_eq!(served.get("api/view?width=100&painted=true").rows().len(), 5);
    let mut done = 0.0;
    for news in std::iter::repeat_with(|| served.json("api/index"))
        .take_while(|news| news["ready"] == false)
    {
        assert!((done..=1.0).contains(&news["done"].as_f64().unwrap()), "{news} after {done}");
        done = news["done"].as_f64().unwrap();
    }
    shell.ok("test -s run.slog2.index");
    // The root, and the four nested states.
    assert_eq!(served.json("api/rows")["parents"], serde_json::json!([0, 0, 1, 1, 3]));
}
