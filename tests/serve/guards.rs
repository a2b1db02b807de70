//! What the server refuses, and that one client holds up no other.

use std::io::Read;

use crate::client::{Answer, Served};
use crate::common::Shell;
use crate::serve;

const ROUTES: [&str; 10] = [
    "",
    "main.js",
    "style.css",
    "api/session",
    "api/rows",
    "api/view?width=9",
    "api/marks",
    "api/drawables?row=0&time=0",
    "api/times",
    "api/counts",
];

fn ask(served: &Served, first_line: &str, headers: &str) -> Answer {
    Answer::read(
        served.send(&format!("{first_line} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n")),
    )
}

#[test]
fn every_route_needs_the_token() {
    let (_shell, served) = serve("ring.slog2");
    let token = &served.token;
    assert_eq!(token.len(), 32);
    let one_off = format!("/{}{}", &token[..31], if token.ends_with('0') { 1 } else { 0 });
    for route in ROUTES {
        let answer = served.get(route);
        assert_eq!(answer.status, 200, "{route}");
        assert!(
            answer.head.contains("default-src 'self'")
                && answer.head.contains("referrer-policy: no-referrer"),
            "{route}"
        );
        for prefix in [
            "",
            &one_off,
            &format!("/{}", &token[..31]),
            &format!("/{token}0"),
            &format!("//{token}"),
        ] {
            let refusal = ask(&served, &format!("GET {prefix}/{route}"), "Host: localhost\r\n");
            assert_eq!(refusal.status, 403, "{prefix}/{route}");
            assert!(!(refusal.text() + &refusal.head).contains(&token[..31]));
        }
    }
    let without_slash = ask(&served, &format!("GET /{token}"), "Host: localhost\r\n");
    assert!(without_slash.head.contains(&format!("location: /{token}/")));
}

#[test]
fn only_loopback_names_and_the_pages_own_origin_pass() {
    let (_shell, served) = serve("ring.slog2");
    let status =
        |headers: &str| ask(&served, &format!("GET /{}/api/session", served.token), headers).status;
    for host in ["localhost", "LocalHost:9000", "127.0.0.1:1", "[::1]:8080"] {
        assert_eq!(status(&format!("Host: {host}\r\nOrigin: http://{host}\r\n")), 200, "{host}");
    }
    for host in [
        "other.invalid",
        "localhost.other.invalid:80",
        "localhost:80@other.invalid",
        "",
        "localhost\r\nHost: other.invalid",
    ] {
        assert_eq!(status(&format!("Host: {host}\r\n")), 403, "{host}");
    }
    assert_eq!(status(""), 403);
    assert_eq!(status("Host: localhost:80\r\nOrigin: http://localhost:81\r\n"), 403);
}

#[cfg(target_os = "linux")]
#[test]
fn it_listens_on_loopback_alone() {
    let (_shell, served) = serve("ring.slog2");
    let table = std::fs::read_to_string("/proc/net/tcp").unwrap();
    let port = format!(":{:04X}", served.port);
    let addresses =
        table.lines().filter_map(|line| line.split_whitespace().nth(1)?.strip_suffix(&port));
    assert_eq!(
        addresses.collect::<Vec<_>>(),
        [format!("{:08X}", u32::from_ne_bytes([127, 0, 0, 1]))]
    );
}

#[test]
fn no_file_is_served() {
    let (_shell, served) = serve("ring.slog2");
    for path in [
        "ring.slog2",
        "halo.clog2",
        "../halo.clog2",
        "%2e%2e/halo.clog2",
        "draw/../main.js",
        "package.json",
    ] {
        assert_eq!(served.get(path).status, 404, "{path}");
    }
}

#[test]
fn requests_are_bounded() {
    let (_shell, served) = serve("ring.slog2");
    let (get, post) =
        (format!("GET /{}/", served.token), format!("POST /{}/api/session", served.token));
    assert_eq!(
        ask(&served, &get, &format!("Host: localhost\r\nLong: {}\r\n", "x".repeat(200_000))).status,
        431
    );
    assert_eq!(
        ask(&served, &post, "Host: localhost\r\nContent-Length: 1000000000\r\n").status,
        413
    );
    assert_eq!(
        ask(&served, &post, "Host: localhost\r\nTransfer-Encoding: chunked\r\n").status,
        413
    );
    assert_eq!(ask(&served, &post, "Host: localhost\r\n").status, 405);
}

#[test]
fn a_senseless_request_gets_its_reason() {
    let (_shell, served) = serve("ring.slog2");
    for (route, words) in [
        ("view?width=0", "1 to 8192 columns"),
        ("view?width=8193", "1 to 8192 columns"),
        ("view", "missing field `width`"),
        ("view?width=5&from=1&to=1", "is empty"),
        ("view?width=5&from=NaN", "is empty"),
        ("view?width=5&to=inf", "past the limit"),
        ("view?width=5&rows=0-4000000000", "rows below 4"),
        ("view?width=5&rows=1,1", "at `1`: expected ascending"),
        ("rows?trace=1", "no trace 1"),
        ("rows?map=99", "line map 99"),
        ("drawables?row=4&time=0", "no row 4"),
        ("marks?from=2&to=1", "is empty"),
        ("times?from=2&to=1", "is empty"),
        ("counts?from=2&to=1", "is empty"),
    ] {
        let answer = served.get(&format!("api/{route}"));
        assert!(
            answer.status == 400 && answer.text().contains(words),
            "{route}: {} {}",
            answer.status,
            answer.text()
        );
    }
}

#[test]
fn slow_and_vanished_clients_hold_up_nobody() {
    let shell = Shell::new();
    shell.ok("slog2-merge $(yes halo-skewed.slog2 | head -40) -o wide.slog2");
    let served = Served::start(&shell.path(""), "exec trace-serve -j 1 wide.slog2");
    let view = "api/view?width=8192";
    let expected = served.get(view).body;
    // More of each than the server has threads.
    let silent: Vec<_> = (0..8).map(|_| served.send("GET /")).collect();
    let not_reading: Vec<_> = (0..8).map(|_| served.send(&served.request(view))).collect();
    for _ in 0..8 {
        served.send(&served.request(view)).read_exact(&mut [0; 100]).unwrap();
    }
    assert!(served.get(view).body == expected);
    assert!(not_reading.into_iter().all(|stream| Answer::read(stream).body == expected));
    for mut stream in silent {
        stream
            .read_to_end(&mut Vec::new())
            .expect("the server hangs up on a request that never ends");
    }
}
