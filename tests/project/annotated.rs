//! Counters, names and partial traces.

use std::fs;

use slog2_tools::{Builder, Category, Format, LineMap, Metadata, Topology, Vertex};

use crate::common::Shell;
use crate::common::traces::make;
use crate::csv;

const ANNOTATIONS: &str = r#"{"version":1,"span":[0,8],"counters":[1],"partial":true,"lines":{
    "0":{"name":"=solver"},"1":{"name":"node","data_ends":6},"2":{"data_ends":4}}}"#;

/// Makes `metered.slog2`, which runs from 0 to 8 s. Line 1 is a counter, and line 2 dies at 4 s.
pub fn metered(shell: &Shell) {
    metered_with(shell, ANNOTATIONS);
}

fn metered_with(shell: &Shell, annotations: &str) {
    let mut metadata = Metadata::default();
    let names = (0..).zip(["<script>&\x1b[2J", "cpu", "wait"]);
    metadata.categories =
        names.map(|(at, name)| Category::new(at, name, Topology::State)).collect();
    metadata.categories[1].format = Format::new("value=%E");
    let mut map = LineMap::new("Process View", &["world_rank"]);
    map.paths.extend((0..3).map(|line| (line, vec![line])));
    metadata.line_maps.push(map);
    let states = [(0, 0.0, 8.0, 0.0), (1, 0.0, 1.0, 1.0), (1, 1.0, 2.0, 3.0), (1, 4.0, 6.0, 0.5)];
    let path = shell.path("metered.slog2");
    make(&path, |mut writer| {
        let mut builder = Builder::default();
        for (line, start, end, value) in states.into_iter().chain([(2, 0.0, 2.0, 0.0)]) {
            let info = f64::to_be_bytes(value);
            writer.push(builder.state(line, Vertex::new(start, line), end, &info)?)?;
        }
        writer.finish(metadata)
    });
    // The annotations end the file, and the header has their offset and size.
    let mut bytes = fs::read(&path).unwrap();
    let at = bytes.windows(11).rposition(|text| text == b"{\"version\":").unwrap();
    let block =
        |size: usize| [&(at as u64).to_be_bytes()[..], &(size as u32).to_be_bytes()].concat();
    let pointer = bytes.windows(12).position(|old| old == block(bytes.len() - at)).unwrap();
    bytes[pointer..pointer + 12].copy_from_slice(&block(annotations.len()));
    fs::write(path, [&bytes[..at], annotations.as_bytes()].concat()).unwrap();
}

#[test]
fn rows_have_names_values_and_an_end() {
    let shell = Shell::new();
    metered(&shell);
    let expected = |first: &str| {
        let solver = ",<script>&␛[2J".repeat(4);
        format!("'=solver{solver}\nnode cpu,{first},,0.5,(no data)\n2,wait,,(no data),(no data)\n")
    };
    assert_eq!(csv(&shell, "metered.slog2 --width 4"), expected("3.0"));
    assert_eq!(csv(&shell, "metered.slog2 --width 4 --exact"), expected("2.0"));
    shell.ok("trace-project metered.slog2 --width 4 -o s.slog2");
    assert_eq!(csv(&shell, "s.slog2 --width 4"), expected("3.0"));
}

#[test]
fn the_summary_leaves_counters_out_and_tells_missing_data_from_idle() {
    let shell = Shell::new();
    metered(&shell);
    let expected = "<script>&␛[2J,0.5,0.5\nwait,0.25,0.0\n(no data),0.0,0.5\n";
    assert_eq!(csv(&shell, "metered.slog2 --width 2 --view summary --exact"), expected);
}

#[test]
fn names_stay_text() {
    let shell = Shell::new();
    metered(&shell);
    let svg = shell.ok("trace-project metered.slog2 --format svg").out;
    assert!(svg.contains(r"<title>&lt;script&gt;&amp;\u{1b}[2J") && !svg.contains("<script"));
    assert!(svg.contains("url(#hatch)") && svg.contains("<title>cpu, 0 to 3</title>"));
    let text = shell.ok("NO_COLOR=1 trace-project metered.slog2 --format term --width 8").out;
    assert!(!text.contains('\x1b'));
    let rows = " =solver │########\nnode cpu │▃█  ▂▂//\n       2 │==  ////\n";
    assert!(text.starts_with(rows), "{text}");
}

#[test]
fn long_names_keep_what_tells_them_apart() {
    let shell = Shell::new();
    let name =
        |what| format!(r#"{{"name":"Process / accelerator:::{what}_percent_of_peak:device=0"}}"#);
    let [a, b, c] = ["read", "sent", "busy"].map(name);
    metered_with(
        &shell,
        &format!(r#"{{"version":1,"span":[0,8],"lines":{{"0":{a},"1":{b},"2":{c}}}}}"#),
    );
    let svg = shell.ok("trace-project metered.slog2 --format svg").out;
    let text = shell.ok("NO_COLOR=1 trace-project metered.slog2 --format term").out;
    for what in ["read", "sent", "busy"] {
        assert!(svg.contains(&format!("<title>…tor:::{what}_percent_of_peak:device=0</title>")));
        assert!(text.contains(&format!("…{what}_perc…:device=0 │")), "{text}");
    }
}
