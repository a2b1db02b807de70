//! The tools under the names of MPE's scripts.

use crate::common::{Shell, mpe, shared};
use crate::count;

fn with_links() -> Shell {
    let shell = Shell::new();
    shell.ok("ln -s $(which clog2-to-slog2) clog2TOslog2; ln -s $(which slog2-print) slog2print; ln -s $(which slog2-filter) slog2filter");
    shell
}

#[test]
fn output_goes_beside_the_input() {
    let shell = with_links();
    shell.ok("./clog2TOslog2 -tc -nc 3 -ls 2k halo.clog2; ./slog2filter -tcc -r 0,301 halo.slog2; ./slog2filter -o same.slog2 halo.slog2");
    assert!(
        shell
            .ok("./slog2print -c halo.slog2")
            .out
            .contains("NumOfChildrenPerNode = 3\nTreeLeafByteSize = 2048\n")
    );
    let rest = shell.rows("halo.slog2.slog2");
    assert_eq!((count(&rest, "arrow"), count(&rest, "state")), (0, 2266 - 240));
    assert_eq!(shell.rows("same.slog2"), shell.rows("halo.slog2"));
    assert_eq!(
        shell.ok("./slog2print -a -de ring.slog2").out.matches("Primitive[").count(),
        12 + 8
    );
    shell.fails(2, "./slog2print -z ring.slog2", "has no -z");
}

#[test]
fn composite_takes_the_short_flags() {
    let shell = Shell::new();
    let rows = |flags: &str| {
        let rows = shell.rows(&format!("<(slog2-composite {flags})"));
        assert!(rows.iter().any(|row| row.composite.is_some()), "{flags}");
        rows
    };
    assert_eq!(
        rows("-c1 Job -c2 BMI Trove pvfs2-server.clog2"),
        rows("--major Job --minor BMI,Trove pvfs2-server.clog2")
    );
    assert_eq!(rows("-idorder pvfs2-server.clog2"), rows("--by-info jid pvfs2-server.clog2"));
}

#[test]
fn slog2print_prints_mpes_text() {
    let Some(theirs) = mpe("slog2printserial") else { return };
    let shell = with_links();
    shell.ok(crate::PIPELINE);
    shell.ok("clog2-to-slog2 halo.clog2 --leaf-size 4K -o halo.slog2");
    let mut cases =
        ["ring", "info", "comms", "threads", "out"].map(|name| format!("{name}.slog2")).to_vec();
    let flags = ["-c", "-d", "-y", "-s -ds", "-a -ie", "-de", "-ts 0.25 -tf 0.5", "-ie -ts 0.5"];
    cases.extend(flags.map(|flags| format!("{flags} halo.slog2")));
    cases
        .extend(shared("traces/public/pmodels--data.slog2").map(|path| path.display().to_string()));
    for case in cases {
        let (ours, theirs) = (
            shell.ok(&format!("./slog2print {case}")).out,
            shell.ok(&format!("{theirs} {case}")).out,
        );
        ours.lines()
            .zip(theirs.lines())
            .for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{case}"));
        // In MPE's own files its reader skips what lies on the root's last instant.
        let skipped = ours.lines().count() - theirs.lines().count();
        assert!(
            skipped <= usize::from(!case.ends_with("halo.slog2") && case != "out.slog2"),
            "{case}"
        );
    }
}
