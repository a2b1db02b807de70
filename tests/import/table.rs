use crate::common::Shell;
use crate::{brief, damage, with_file};

/// Printing, importing and printing again gives the same text, with `--like` and without.
fn comes_back(shell: &Shell, trace: &str) {
    for (format, like) in
        [("csv", ""), ("jsonl", ""), ("csv", "--like before"), ("jsonl", "--like before")]
    {
        let printed = shell
            .ok(&format!("cp {trace} before; slog2-print before --format {format} | tee printed"))
            .out;
        let again = shell
            .ok(&format!(
                "trace-import printed {like} -o after; slog2-print after --format {format}"
            ))
            .out;
        let difference = printed.lines().zip(again.lines()).find(|(before, after)| before != after);
        assert_eq!((difference, printed.len()), (None, again.len()), "{format} {like}");
        assert_eq!(shell.ok("slog2-print --check after").err, "");
    }
}

#[test]
fn every_printed_column_comes_back() {
    let shell = Shell::new();
    shell.ok(
        "slog2-merge mpi-write-test.clog2 pvfs2-server.clog2 info.clog2 comms.clog2 threads.clog2 --label=-a:b |
         slog2-composite --major Job --minor BMI,Trove,Flow --same jid | slog2-lineidmap | slog2-arrows -o all",
    );
    comes_back(&shell, "all");
    let [before, after] = ["before", "after"].map(|name| {
        let trace = slog2_tools::open(shell.path(name), &Default::default()).unwrap();
        let (mut all, mut drawables) = (Vec::new(), trace.drawables(slog2_tools::Order::Start));
        while let Some(drawable) = drawables.next().unwrap() {
            let category = trace.metadata().category(drawable.category()).unwrap();
            all.push((category.name.clone(), category.color, category.format.clone()));
        }
        (all, trace.metadata().line_maps.clone())
    });
    assert!(before == after);
}

#[test]
fn odd_names_and_values_come_back() {
    let names = ["=1+1", "'=1", "'tis", " a, \"b\"\n", "\u{1b}[2J\r", "", "#start", "é␊"];
    let row = |(n, name): (usize, &&str)| {
        let info = serde_json::json!({"0": name, "big": u64::MAX, "x": ([serde_json::json!(1e-300), "NaN".into(), "-inf".into()][n % 3])});
        format!(
            r#"{{"start":-{n}.1e-9,"end":1.7e9,"topology":"state","category":{},"line":-{n},"end_line":-{n},"info":{info}}}"#,
            serde_json::json!(name)
        )
    };
    let shell = with_file("rows", names.iter().enumerate().map(row).collect::<Vec<_>>().join("\n"));
    shell.ok("trace-import rows -o t");
    comes_back(&shell, "t");
    let back = shell.rows("<(slog2-print t --format csv)");
    assert_eq!(back.iter().rev().map(|row| &row.category[..]).collect::<Vec<_>>(), names);
}

#[test]
fn a_composite_too_large_for_slog2_is_split_and_stays_one() {
    let rows: String = (0..40_000).map(|n| format!("{n},{},a,7\n", n + 1)).collect();
    let shell = with_file("rows", format!("start,end,category,composite\n{rows}"));
    let serials =
        shell.ok("trace-import rows | slog2-print --format csv | cut -d, -f8 | uniq -c").out;
    assert_eq!(serials.split_whitespace().collect::<Vec<_>>(), ["1", "composite", "40000", "1"]);
}

#[test]
fn anyones_table_with_dates_and_named_lines() {
    let shell = Shell::new();
    shell.ok(
        "trace-import jobs.csv --columns start=Submitted,end=Done,category=step,line=2 -o jobs",
    );
    assert_eq!(
        brief(&shell.rows("jobs --lines 1")),
        [
            r#"solve 750000000000..6005000000000 1 {"Megabytes":48000.25}"#,
            r#"plot, and archive 6060000000000..6195000000000 1 {"Megabytes":310.5}"#
        ]
    );
    assert!(shell.ok("slog2-print jobs --summary").out.contains("1710406800000000000"));
    assert!(shell.ok("trace-export jobs").out.contains(r#""args":{"name":"birch"}"#));
    shell.fails(1, "trace-import jobs.csv", "trace-import --columns");
    shell.fails(1, "trace-import jobs.csv --columns start=Submited", "Submitted");
    shell.fails(2, "trace-import jobs.csv --columns begin=1", "expected ROLE=COLUMN");
    shell.fails(2, "trace-import ring.slog2 --time-unit ms", "is no table");
}

#[test]
fn a_table_as_people_save_it_gives_the_same_trace() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for (text, flags) in [
        (&b"start,end,name\n0.5,1234.5,\xc3\xa9\n"[..], ""),
        (
            b"\xef\xbb\xbfRun of Monday;;\r\n\r\nStart;End;Name\r\n0,5;1.234,5;\xc3\xa9\r\n;;\r\n",
            "",
        ),
        (b"name, start (ms), duration [s]\r\xe9, 500,\"1,234.0\"\r", ""),
        (&utf16("\u{feff}start\tend\tname\n00:00:00.5\t0:20:34.5\té\n"), ""),
        (b"500000|1234500000|\xc3\xa9", "--columns start=1,end=2,category=3 --time-unit us"),
        (
            b"{\"t\":\"500 ms\",\"stop\":1234.5,\"name\":\"\\u00e9\",\"note\":null}",
            "--columns start=t",
        ),
    ] {
        let shell = with_file("t", text);
        shell.ok(&format!("gzip <t | trace-import {flags} -o out"));
        assert_eq!(
            brief(&shell.rows("out")),
            ["é 500000000..1234500000000 0"],
            "{}",
            text.escape_ascii()
        );
    }
    let numbers = with_file("t", "start;end;rank;topology;size\n45365;45366; 2;torus;1.5\n");
    assert!(numbers.ok("trace-import t --columns topology= -o out").err.contains("--time-unit d"));
    numbers.ok("trace-import t --columns topology= --time-unit d -o out");
    assert_eq!(
        brief(&numbers.rows("out")),
        [r#"state 0..86400000000000 2 {"size":1.5,"topology":"torus"}"#]
    );
    let epoch = with_file("t", "start_ns,dur\n1700000000000000051,50\n1700000000000000001,50\n");
    assert_eq!(brief(&epoch.rows("t")), ["state 0..50 0", "state 50..100 0"]);
}

#[test]
fn a_bad_or_ambiguous_cell_is_an_error_that_names_its_line() {
    for (text, words) in [
        ("start,end\r\n1,2\r\n\r\n3,soon\r\n", "t: line 4: end is `soon`"),
        ("start,end\n1,2,5\n", "line 2: the row has 3 cells"),
        ("start,end\nnan,2\n", "line 2: start is `nan`"),
        ("start,end\n1,1e99\n", "past the limit"),
        ("start;end\n1.234;2.345\n", "give --decimal"),
        ("start,end\n01/02/2024,01/03/2024\n", "give --dates"),
        ("start,end,info\n1,2,{a}\n", "expected one JSON object"),
        ("start,end,category\n1,2,a\n3,4", "line 3: the row has 2 cells"),
        ("start,end,category\n1,2,\"a\n3,4,b\n", "line 2: a quote"),
        ("{\"start\":1,\"end\":2}\n{\"start\":1,", "line 2: bad JSON"),
    ] {
        with_file("t", text).fails(1, "trace-import t -o out", words);
    }
    let shell = Shell::new();
    shell.ok("slog2-print info.slog2 --format csv | sed -n 1,12p >t.csv");
    damage(&shell.path("t.csv"), &shell.path("t.csv"));
}

/// The rows of a table, and what the import said.
fn import(text: &str, flags: &str) -> (Vec<String>, String) {
    let shell = with_file("t", text);
    let said = shell.ok(&format!("trace-import t {flags} -o out")).err;
    (brief(&shell.rows("out")), said)
}

#[test]
fn each_rank_has_its_own_threads() {
    for [a, b] in [["0", "1"], ["main", "io"]] {
        let rows = format!("0,1,a,0,{a}\n1,2,b,1,{a}\n2,3,c,1,{b}\n3,4,d,0,{b}\n4,5,e,1,{a}\n");
        let shell = with_file("t", format!("start,end,name,rank,thread\n{rows}"));
        let places: Vec<_> =
            shell.rows("t").iter().map(|row| (row.rank.as_i64().unwrap(), row.line)).collect();
        assert_eq!(places, [(0, 0), (1, 1), (1, 2), (0, 3), (1, 1)]);
        let trace = slog2_tools::open(shell.path("t"), &Default::default()).unwrap();
        let paths: Vec<_> = trace.metadata().line_maps[0].paths.values().cloned().collect();
        assert_eq!(paths, [[0, 0], [1, 0], [1, 1], [0, 1]]);
        assert!(shell.ok("trace-export t").out.contains(&format!("rank 1 / {b}")));
    }
    let arrows = with_file("t", "start,end,rank,line,end_line\n0,1,0,0,1\n0,1,1,0,1\n");
    arrows.fails(1, "trace-import t -o out", "line 3: rank is `1`: a row above");
}

#[test]
fn durations_with_colons_are_read_or_refused() {
    let table = |cell| format!("start,elapsed\n0,{cell}\n");
    for (cell, flags, seconds) in [
        ("05:30", "--time-unit min", 330),
        ("05:30", "--time-unit h", 19_800),
        ("75:30.0", "", 4530),
        ("25:00:01", "", 90_001),
        ("2-01:00:05", "", 176_405),
    ] {
        assert_eq!(import(&table(cell), flags).0, [format!("state 0..{seconds}000000000 0")]);
    }
    for (cell, words) in [
        ("05:30", "line 2: duration is `05:30`: it may be minutes:seconds"),
        ("2024-03-14", "D-HH:MM:SS"),
        ("2024-03-14 09:00:00", "D-HH:MM:SS"),
    ] {
        with_file("t", table(cell)).fails(1, "trace-import t -o out", words);
    }
}

#[test]
fn headings_give_their_units() {
    for (header, size) in [
        ("BeginNs,EndNs", 1),
        ("STARTNS,ENDNS", 1),
        ("start [usec],end [usec]", 1000),
        ("StartTimeMicros,end/µs", 1000),
        ("Begin (in milliseconds),end in ms", 1_000_000),
    ] {
        let rows = vec![format!("state {size}..{} 0", 3 * size)];
        assert_eq!(import(&format!("{header}\n1,3\n"), ""), (rows, String::new()), "{header}");
    }
    let said = import("t [cycles],end\n1,3\n", "--columns 'start=t [cycles]'").1;
    assert!(said.contains("`t [cycles]` names no known unit"), "{said}");
}

#[test]
fn times_without_a_date_do_not_mix_with_dates() {
    for (rows, place) in [
        ("2024-03-14 23:00,23:30", "line 2: end is `23:30`"),
        ("23:00,2024-03-14 23:30", "line 2: end is `2024-03-14 23:30`"),
        ("2024-03-14,2024-03-15\n9:00,9:30", "line 3: start is `9:00`"),
        ("2024-03-14,30", "line 2: end is `30`"),
    ] {
        let words = format!("{place}: the table mixes dates");
        with_file("t", format!("start,end\n{rows}\n")).fails(1, "trace-import t -o out", &words);
    }
    let said = import("When,start,end\n2024-03-14,9:00,9:30\n", "").1;
    assert!(said.contains("without the column `When`"), "{said}");
}

#[test]
fn totals_are_skipped_or_pointed_out() {
    for (last, kept, words) in [
        ("Total,,1,2", 1, "1 row of totals skipped"),
        (",Sum:,,2", 1, "1 row of totals skipped"),
        ("b,TOTAL,1,2", 2, "may be a total"),
        ("Gesamt,,1,2", 2, "1 row without a category"),
    ] {
        let (rows, said) = import(&format!("host,name,start,end\na,read,1,2\n{last}\n"), "");
        assert!(rows.len() == kept && said.contains(words), "{last}: {rows:?} {said}");
    }
}

#[test]
fn like_refuses_a_table_of_another_trace() {
    for (row, words) in [
        ("1,1,2", "line 2: rank is `2`: the trace of --like has line 1 under rank 1"),
        ("1,1,a:1", "rank is `a:1`"),
        ("99,1,", "line is `99`: the trace of --like has no such line"),
        ("1,99,1", "end_line is `99`"),
    ] {
        let shell = with_file("t", format!("start,end,line,end_line,rank\n0,1,{row}\n"));
        shell.ok("printf 'start,end,rank\\n0,1,0\\n0,1,1\\n' | trace-import -o two");
        shell.fails(1, "trace-import t --like two -o out", words);
    }
}
