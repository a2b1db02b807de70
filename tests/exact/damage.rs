//! A SLOG2 file that is damaged or overwritten is never read as another trace.

use std::fs;
use std::path::Path;

use slog2_tools::{Order, Resources, Result};

use crate::common::traces::{Item, JOB, SEND, write};
use crate::common::{Shell, clog2};

/// What the tools take from a trace: its tables, and the times and lines of every drawable.
fn contents(path: &Path, memory: usize) -> Result<String> {
    let mut resources = Resources::default();
    resources.memory = memory;
    let reader = slog2_tools::open(path, &resources)?;
    let mut all = format!("{:?}", reader.metadata());
    reader.drawables(Order::Start).for_each(|one| {
        all += &format!("{} {:?} {:?}", one.category(), one.first(), one.last());
        Ok(())
    })?;
    Ok(all)
}

#[test]
fn a_zeroed_block_is_an_error_or_changes_nothing() {
    let shell = Shell::new();
    clog2::halo(&shell.path("log"), 4, 600);
    shell.ok("clog2-to-slog2 log --leaf-size 2K -o whole");
    let (whole, path) = (fs::read(shell.path("whole")).unwrap(), shell.path("damaged"));
    let expected = contents(&shell.path("whole"), 1 << 20).unwrap();
    let (mut tried, mut refused) = (0, 0);
    for (size, step) in [(4096, 1024), (512, 128)] {
        for at in (0..whole.len()).step_by(step) {
            let mut bytes = whole.clone();
            bytes[at..whole.len().min(at + size)].fill(0);
            fs::write(&path, bytes).unwrap();
            tried += 1;
            match contents(&path, 1 << 20) {
                Ok(read) => assert!(read == expected, "{size} zeros at byte {at}"),
                Err(_) => refused += 1,
            }
        }
    }
    // Only the previews may be damaged without harm.
    assert!(tried > 200 && refused > tried / 2, "{refused} of {tried}");
}

#[test]
fn a_node_whose_head_is_zeroed_is_missed_by_no_way_of_reading() {
    let shell = Shell::new();
    clog2::halo(&shell.path("log"), 4, 20_000);
    // The first node follows the header's 108 bytes. With little memory it is read in parts.
    shell.ok("clog2-to-slog2 log --leaf-size 300K -o t
              dd if=/dev/zero of=t bs=1 seek=108 count=4096 conv=notrunc status=none");
    for tool in
        ["slog2-filter -o copy", "slog2-print --memory 1M", "slog2-print --check", "trace-profile"]
    {
        shell.fails(
            1,
            &format!("{tool} t"),
            "node (0, 0) disagrees with its directory entry at byte 108",
        );
    }
    let err = shell.ok("slog2-filter --salvage t -o rest").err;
    assert!(err.contains("the first loss is at byte 108"), "{err}");
}

#[test]
fn a_trace_that_is_overwritten_while_it_is_open_is_an_error() {
    let shell = Shell::new();
    shell.ok("slog2-filter ring.slog2 -o a; slog2-edit ring.slog2 --rename MPI_Recv=MPI_Take -o b
              cp a c; touch -d yesterday a c");
    let [a, c] =
        ["a", "c"].map(|name| slog2_tools::open(shell.path(name), &Resources::default()).unwrap());
    shell.ok("cp b a; mv b c");
    let error = a.drawables(Order::Start).for_each(|_| Ok(())).unwrap_err().to_string();
    assert!(error.contains("/a: the file was overwritten"), "{error}");
    // A file that is only replaced stays whole for whoever has it open.
    c.drawables(Order::Start).for_each(|_| Ok(())).unwrap();
}

#[test]
fn a_category_keeps_one_shape_when_its_table_is_lost() {
    let shell = Shell::new();
    let arrow = Item { to: (4.0, 1), ..Item::state(SEND, 0, 3.0, 4.0, 0) };
    write(
        &shell.path("t"),
        &[Item::state(JOB, 0, 0.0, 1.0, 0), Item::state(JOB, 0, 1.0, 2.0, 0), arrow],
    );
    let mut bytes = fs::read(shell.path("t")).unwrap();
    // After the header (108), the head (34) and the count (4) comes the arrow of 37 bytes, and after
    // another count the first state. It gets another last line, and the second state the arrow's category.
    let states = 108 + 34 + 4 + 37 + 4;
    bytes[states + 36] = 9;
    bytes[states + 37 + 4] = SEND as u8;
    bytes.truncate(states + 2 * 37 + 4);
    fs::write(shell.path("cut"), bytes).unwrap();
    let err = shell.ok("slog2-filter --salvage cut -o rest").err;
    assert!(err.contains("1 drawable left out for having another shape"), "{err}");
    shell.ok("slog2-print --check rest");
    let shapes: Vec<_> = shell.rows("rest").into_iter().map(|row| row.topology).collect();
    assert_eq!(shapes, ["state", "arrow"]);
}

#[test]
fn zeros_in_the_last_block_of_a_log_are_not_its_end() {
    let shell = Shell::new();
    // The last of its blocks of 64 KiB starts at byte 197,632, and has records up to these.
    for block in [49, 53, 56] {
        let zero = format!(
            "cp halo.clog2 d; dd if=/dev/zero of=d bs=4096 seek={block} count=1 conv=notrunc status=none"
        );
        shell.fails(
            1,
            &format!("{zero}; trace-diagnose d"),
            "zeros stand in place of records at byte",
        );
        let ran = shell.ok("slog2-print --salvage --summary d");
        assert!(ran.err.contains("zeros stand in place of records"), "{}", ran.err);
    }
}

#[test]
fn zeros_among_stack_samples_are_damage() {
    let shell = Shell::new();
    // The second thread's samples start at byte 168.
    let script = "cp -rL hpctoolkit d
        dd if=/dev/zero of=d/trace.db bs=1 seek=168 count=30 conv=notrunc status=none; trace-profile d";
    shell.fails(1, script, "d/trace.db: zeros stand in place of samples at byte 168");
}
