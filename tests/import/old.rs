//! MPE's formats from before 2005, written here field by field: CLOG, and SLOG2 up to 2.0.5.

use crate::common::{Shell, checker, mpe};
use crate::{brief, with_file};

/// Big-endian fields, back to back.
#[derive(Default, Clone)]
struct Fields(Vec<u8>);

impl Fields {
    fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    fn short(self, number: usize) -> Self {
        self.bytes(&(number as i16).to_be_bytes())
    }

    fn ints(self, numbers: &[i32]) -> Self {
        numbers.iter().fold(self, |all, number| all.bytes(&number.to_be_bytes()))
    }

    fn long(self, number: usize) -> Self {
        self.bytes(&(number as i64).to_be_bytes())
    }

    fn times(self, times: &[f64]) -> Self {
        times.iter().fold(self, |all, time| all.bytes(&time.to_be_bytes()))
    }

    /// With its length before it.
    fn text(self, text: &str) -> Self {
        self.short(text.len()).bytes(text.as_bytes())
    }

    /// With zeros after it.
    fn padded(self, text: &str, size: usize) -> Self {
        self.bytes(text.as_bytes()).bytes(&vec![0; size - text.len()])
    }

    fn block(self, (offset, size): (usize, usize)) -> Self {
        self.long(offset).ints(&[size as i32])
    }

    fn primitive(self, category: i32, info: &[u8], vertices: [(f64, i32); 2]) -> Self {
        let start = self.ints(&[category]).short(info.len()).bytes(info).short(2);
        vertices.iter().fold(start, |all, &(time, line)| all.times(&[time]).ints(&[line]))
    }
}

/// What both formats hold: rank 0 solves twice, and sends rank 1 a message, for which that waits.
const RUN: [&str; 4] = [
    "wait 500000000..3000000000 1",
    "solve 1000000000..2000000000 0",
    r#"message 2250000000..2750000000 0>1 {"msg_size":64,"msg_tag":7}"#,
    "solve 4000000000..5000000000 0",
];

/// `RUN` in one leaf. Only 2.0.6 ends a category with two ratios and a count.
fn slog2(minor: u8) -> Vec<u8> {
    const HEADER: usize = 108;
    const HEAD: usize = 34;
    let span = [0.0, 6.0];
    let message = Fields::default().ints(&[7, 64]);
    let lists = (Fields::default().ints(&[1]))
        .bytes(&[0])
        .primitive(0, &message.0, [(2.25, 0), (2.75, 1)])
        .ints(&[3])
        .bytes(&[0])
        .primitive(2, &[], [(0.5, 1), (3.0, 1)])
        .bytes(&[0])
        .primitive(1, &[], [(1.0, 0), (2.0, 0)])
        .bytes(&[0])
        .primitive(1, &[], [(4.0, 0), (5.0, 0)])
        .ints(&[0]);
    let root = (HEADER, HEAD + lists.0.len());
    let node = Fields::default().times(&span).short(0).ints(&[0]).block(root).bytes(&lists.0);

    let mut categories = Fields::default().ints(&[3]);
    for (index, name, topology, count) in
        [(0, "message", 2, 1), (1, "solve", 1, 2), (2, "wait", 1, 1)]
    {
        categories =
            categories.ints(&[index]).text(name).ints(&[topology]).bytes(&[255, 255, 0, 0, 1, 1]);
        categories = match name {
            "message" => {
                categories.short(3).text("msg_tag=").text(", msg_size=").text("").text("dd")
            }
            _ => categories.short(0).text(""),
        }
        .short(0);
        if minor == 6 {
            categories = categories.ints(&[0, 0]).long(count);
        }
    }
    let map = Fields::default().ints(&[1]).text("Identity Map").ints(&[1]).text("LineID");
    let map = map.ints(&[2, 0, 0, 1, 1]).short(0);
    let directory = Fields::default().ints(&[1]).short(0).ints(&[0]).times(&span).block(root);

    let mut body = Vec::new();
    let [root, categories, map, directory] = [node, categories, map, directory].map(|part| {
        body.extend(&part.0);
        (HEADER + body.len() - part.0.len(), part.0.len())
    });
    let header = Fields::default().text(&format!("SLOG 2.0.{minor}")).short(2).ints(&[65_536]);
    let header = header.short(0).ints(&[root.1 as i32]);
    let blocks = [categories, (0, 0), map, root, directory, (0, 0), (0, 0)];
    blocks.into_iter().fold(header, Fields::block).bytes(&body).0
}

/// `RUN` in one block. A record has a time, a type, its length in doubles, a rank and padding.
fn clog() -> Vec<u8> {
    const EVENT: i32 = 1;
    const COMMUNICATOR: i32 = 4;
    const STATE_DEFINITION: i32 = 6;
    const END_OF_LOG: i32 = -2;
    const SEND: i32 = -101;
    const RECEIVE: i32 = -102;
    // A message's data is its peer, and its text is its tag and size.
    let event = |id, data, text| Fields::default().ints(&[id, data, 0, 0]).padded(text, 16);
    let define = |state, start, name| {
        Fields::default().ints(&[state, start, start + 1, 0]).padded("red", 24).padded(name, 16)
    };
    let world = Fields::default().ints(&[101, -1, 91, 0]);
    let records = [
        (0.125, COMMUNICATOR, 0, world.clone()),
        (0.25, COMMUNICATOR, 1, world),
        (0.5, EVENT, 1, event(502, 0, "")),
        (1.0, EVENT, 0, event(500, 0, "")),
        (2.0, EVENT, 0, event(501, 0, "")),
        (2.25, EVENT, 0, event(SEND, 1, "7 64")),
        (2.75, EVENT, 1, event(RECEIVE, 0, "7 64")),
        (3.0, EVENT, 1, event(503, 0, "")),
        (4.0, EVENT, 0, event(500, 0, "")),
        (5.0, EVENT, 0, event(501, 0, "")),
        (5.5, STATE_DEFINITION, 0, define(200, 500, "solve")),
        (5.5, STATE_DEFINITION, 0, define(201, 502, "wait")),
        (6.0, END_OF_LOG, 0, Fields::default()),
    ];
    let mut log = Fields::default();
    for (time, kind, rank, body) in records {
        log = log.times(&[time]).ints(&[kind, 3 + body.0.len() as i32 / 8, rank, 0]).bytes(&body.0);
    }
    log.0.resize(65_536, 0);
    log.0
}

#[test]
fn every_version_of_slog2_opens_and_is_written_as_the_current() {
    assert_eq!(checker::Trace::read(&slog2(6)).unwrap().primitives.len(), RUN.len());
    for minor in 0..=6 {
        let shell = with_file("in", slog2(minor));
        assert_eq!(brief(&shell.rows("in")), RUN, "2.0.{minor}");
        assert_eq!(shell.ok("slog2-filter in -o out").err, "");
        shell.check("out");
        assert_eq!(brief(&shell.rows("out")), RUN, "2.0.{minor}");
    }
    with_file("in", slog2(5)).assert_is_fixture("in", "old-formats/2.0.5.slog2");
}

#[test]
fn clog_has_states_and_messages() {
    let shell = with_file("in", clog());
    assert_eq!(shell.ok("clog2-to-slog2 in -o out").err, "");
    shell.check("out");
    assert_eq!(brief(&shell.rows("out")), RUN);
    shell.assert_is_fixture("in", "old-formats/run.clog");
}

#[test]
fn mpe_reads_the_same_in_both() {
    let Some((convert, update)) = mpe("clogTOslog2").zip(mpe("slog2update205to206")) else {
        return;
    };
    let shell = Shell::new();
    shell.ok(&format!(
        "{convert} -o a.slog2 old-formats/run.clog; {update} -o b.slog2 old-formats/2.0.5.slog2"
    ));
    assert_eq!(brief(&shell.rows("a.slog2")), RUN);
    assert_eq!(brief(&shell.rows("b.slog2")), RUN);
}
