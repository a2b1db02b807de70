//! The independent checker reads what MPE wrote, and refuses each kind of breach.

use std::fs;

use crate::common::checker::Trace;
use crate::common::{Shell, fixture};

/// Where the header has its blocks.
const CATEGORIES: usize = 24;
const LINE_MAPS: usize = 48;
const ROOT: usize = 60;
const DIRECTORY: usize = 72;
/// The size of a node's head, and of a directory entry.
const HEAD: usize = 34;
/// The first node follows the header.
const LEAF: usize = 108;

/// A root and two leaves. In the first leaf are the events `e` at 1 s and 2 s, and the state `s`.
fn sound() -> Vec<u8> {
    let shell = Shell::new();
    let rows = "start,end,category,rank,topology\n1,1,e,0,event\n2,2,e,0,event\n1,3,s,0,state\n4,5,s,0,state\n";
    fs::write(shell.path("t.csv"), rows).unwrap();
    shell.ok("trace-import t.csv --leaf-size 70 -o t");
    shell.check("t");
    fs::read(shell.path("t")).unwrap()
}

#[test]
fn it_reads_mpes_files_as_the_tools_do() {
    let shell = Shell::new();
    for (name, count) in [("ring.slog2", 72 + 8 + 12), ("halo-skewed.slog2", 2266 + 16 + 881)] {
        let trace = Trace::read(&fs::read(fixture(name)).unwrap()).unwrap();
        let ends =
            trace.primitives.iter().map(|one| [one.vertices[0], *one.vertices.last().unwrap()]);
        let rows = shell.rows(name).into_iter();
        let mut both = [
            Vec::from_iter(ends),
            rows.map(|row| [(row.start, row.line), (row.end, row.end_line)]).collect(),
        ];
        both.iter_mut().for_each(|all| all.sort_by(|a, b| a.partial_cmp(b).unwrap()));
        assert!(both[0].len() == count && both[0] == both[1], "{name}");
        assert!(trace.lapses.contains("a drawable lies on an edge"), "MPE does not pad the root");
    }
}

#[test]
fn it_names_each_breach() {
    let sound = sound();
    let number =
        |at: usize, size| sound[at..at + size].iter().fold(0, |n, &b| n << 8 | usize::from(b));
    let [categories, line_maps, root, directory] =
        [CATEGORIES, LINE_MAPS, ROOT, DIRECTORY].map(|block| number(block, 8));
    assert_eq!(number(directory, 4), 3);
    // An event has a tag, a category, two counts, a time and a line. A state has one more vertex.
    let event = LEAF + HEAD + 4;
    let state = event + 2 * 21 + 4;
    // The root has no drawables. A shadow starts with a primitive, which has no tag.
    let preview = root + HEAD + 12;
    let shadow_count = preview + HEAD + 4 + 20 + 16;
    // The first category has no keys and no methods, and ends with its count.
    let category_count = categories + 4 + 4 + 3 + 4 + 6 + 6 + 8;
    let time = |seconds: f64| seconds.to_be_bytes().to_vec();
    for (at, bytes, breach) in [
        (11, vec![b'5'], "version"),
        (13, vec![1], "fan-out"),
        (19, vec![2], "the header's root"),
        (20, vec![0, 0, 0, 99], "larger than the largest"),
        (CATEGORIES + 11, vec![sound[CATEGORIES + 11] + 1], "left over"),
        (category_count + 7, vec![9], "counts 9"),
        (line_maps, vec![0xff], "count is negative"),
        (directory + 4 + HEAD + 5, vec![1], "directory is out of order"),
        (directory + 4 + 2 * HEAD + 6, time(3.5), "leaves a gap"),
        (LEAF, time(0.0), "node's head"),
        (event, vec![2], "the tag 2"),
        (event + 4, vec![99], "category 99 is undefined"),
        (event + 1, sound[state + 1..state + 5].to_vec(), "do not fit the topology"),
        (event + 9, time(2.5), "drawables are out of order"),
        (event + 9, time(0.5), "drawable is outside its node"),
        (event + 9, time(f64::NAN), "a time is NaN"),
        (event + 20, vec![7], "lacks line 7"),
        (state + 32, vec![7], "do not fit the topology"),
        (preview, time(0.0), "preview's head"),
        (shadow_count + 7, vec![3], "shadow miscounts"),
    ] {
        let mut broken = sound.clone();
        broken[at..at + bytes.len()].copy_from_slice(&bytes);
        let found = Trace::read(&broken).err().unwrap_or_default();
        assert!(found.contains(breach), "expected `{breach}` of byte {at}, not `{found}`");
    }
    // The shadow agrees with itself, but not with the leaf.
    let mut broken = sound.clone();
    broken[shadow_count + 7] = 3;
    broken[shadow_count + 8 + 4 + 19] = 3;
    assert_eq!(Trace::read(&broken).err().unwrap(), "the preview of node (0, 0) miscounts");
}

#[test]
fn it_refuses_every_cut_and_every_zeroed_block() {
    let sound = sound();
    for size in 0..sound.len() {
        assert!(Trace::read(&sound[..size]).is_err(), "cut at {size}");
    }
    let large = fs::read(fixture("halo-skewed.slog2")).unwrap();
    for at in (0..large.len() - 4096).step_by(4096) {
        let mut broken = large.clone();
        broken[at..at + 4096].fill(0);
        assert!(Trace::read(&broken).is_err(), "zeros at {at}");
    }
}
