use crate::{categories, shell_with, timeline_names};

/// The same states as CSV, JSON Lines, an array of rows and Chrome JSON. The first has `padding`
/// in a value, which moves the names further into the file.
fn formats(padding: usize, names: &[&str]) -> [String; 4] {
    let rows = |row: fn(usize, &str, &str) -> String, between: &str| {
        let pad = |at: usize| "x".repeat(if at == 0 { padding } else { 1 });
        let rows = names.iter().enumerate().map(|(at, name)| row(at, &pad(at), name));
        rows.collect::<Vec<_>>().join(between)
    };
    let object = |at, pad: &str, name: &str| {
        format!(r#"{{"start":{at},"end":99,"pad":"{pad}","name":"{name}"}}"#)
    };
    let event = |at, pad: &str, name: &str| {
        format!(r#"{{"ph":"X","ts":{at},"dur":1,"args":{{"pad":"{pad}"}},"name":"{name}"}}"#)
    };
    [
        format!(
            "start,end,pad,name\n{}",
            rows(|at, pad, name| format!("{at},99,{pad},{name}"), "\n")
        ),
        rows(object, "\n"),
        format!("[{}]", rows(object, ",")),
        format!("[{}]", rows(event, ",")),
    ]
}

/// Windows-1252 agrees with Unicode's first 256 characters, but for the euro and a few more.
fn western(text: &str) -> Vec<u8> {
    text.chars().map(|c| if c == '€' { 0x80 } else { u8::try_from(c).unwrap() }).collect()
}

fn encodings(text: &str) -> [Vec<u8>; 5] {
    let marked = format!("\u{feff}{text}");
    [
        text.into(),
        western(text),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ]
}

#[test]
fn every_format_reads_the_same_in_every_encoding() {
    let shell = shell_with::<&str>(&[]);
    for (padding, names) in [
        (1, &["é"][..]),
        (1, &["µs", "5 µs", "µm", "µs"]),
        (1, &["Größe", "20 °C", "naïve", "3 €"]),
        (300_000, &["é", "plain"]),
    ] {
        for bytes in formats(padding, names).iter().flat_map(|text| encodings(text)) {
            std::fs::write(shell.path("t"), &bytes).unwrap();
            assert_eq!(categories(&shell, "t"), names, "{}", bytes[..30].escape_ascii());
        }
    }
}

#[test]
fn a_character_may_straddle_any_boundary() {
    let shell = shell_with::<&str>(&[]);
    let head = "start (µs),end (µs),pad,name\n1,2,";
    for boundary in [4096, 1 << 16, 1 << 18] {
        for before in 1..3 {
            let padding = "x".repeat(boundary - before - head.len() - 1);
            std::fs::write(shell.path("t"), format!("{head}{padding},計\n")).unwrap();
            for input in ["t", "<(gzip <t)"] {
                let row = &shell.rows(input)[0];
                assert_eq!((row.end, &row.category[..]), (2e-6, "計"));
            }
        }
    }
}

#[test]
fn a_guess_is_reported() {
    let [utf8, guessed, utf16, ..] = encodings("start,end,name\n0,1,é\n");
    let shell = shell_with(&[("utf8", utf8), ("guessed", guessed), ("utf16", utf16)]);
    assert!(shell.ok("trace-import guessed -o out").err.contains("read as windows-1252"));
    assert_eq!(shell.ok("trace-import utf8 -o out; trace-import utf16 -o out").err, "");
}

#[test]
fn utf8_that_is_cut_inside_a_character_keeps_its_names() {
    let text = r#"[{"ph":"i","ts":1,"name":"é"},{"ph":"i","ts":2,"name":"ü"#;
    let shell = shell_with(&[("t", &text.as_bytes()[..text.len() - 1])]);
    assert_eq!(categories(&shell, "t --salvage"), ["é"]);
}

#[test]
fn side_tables_read_the_same_in_every_encoding() {
    for names in encodings("rank,name\r\n0,µs\r\n1,Größe\r\n") {
        let shell = shell_with(&[("t", &b"start,end,rank\n0,1,0\n0,1,1\n"[..]), ("names", &names)]);
        shell.ok("slog2-edit t --names names -o named");
        assert_eq!(timeline_names(&shell, "named"), ["µs", "Größe"]);
    }
}

#[test]
fn a_mesh_reads_the_same_in_every_encoding() {
    let legacy = "# vtk DataFile Version 3.0\nFlügel\nASCII\nDATASET POLYDATA\nPOINTS 3 float\n\
        0 0 0 1 0 0 0 1 0\nPOLYGONS 1 4\n3 0 1 2\nCELL_DATA 1\nSCALARS pièce int\nLOOKUP_TABLE default\n0\n";
    let array = |name: &str, values: &str| {
        format!(r#"<DataArray type="Int32" Name="{name}" format="ascii">{values}</DataArray>"#)
    };
    let xml = format!(
        r#"<VTKFile><UnstructuredGrid><Piece NumberOfPoints="3" NumberOfCells="1"><Points>{}</Points>
           <Cells>{}{}{}</Cells><CellData>{}</CellData></Piece></UnstructuredGrid></VTKFile>"#,
        array("points", "0 0 0 1 0 0 0 1 0"),
        array("connectivity", "0 1 2"),
        array("offsets", "3"),
        array("types", "5"),
        array("pièce", "0"),
    );
    for mesh in [legacy, &xml].into_iter().flat_map(encodings) {
        let shell = shell_with(&[("t", &b"start,end\n0,1\n"[..]), ("mesh", &mesh)]);
        shell.ok("trace-profile t --mesh mesh --rank-field pièce");
        shell.fails(1, "trace-profile t --mesh mesh --rank-field x", "its cell arrays: pièce");
    }
}
