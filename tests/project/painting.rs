//! A painted picture has the bytes of one from the index, which `--depth` asks for.

use crate::annotated::metered;
use crate::common::{Shell, clog2, shared};

#[track_caller]
fn assert_alike(shell: &Shell, arguments: &str) {
    shell.ok(&format!(
        "trace-project {arguments} -o painted; trace-project {arguments} --depth 9999 -o indexed"
    ));
    shell.ok("test -s painted; cmp painted indexed; rm -f ./*.index");
}

#[test]
fn with_counters_composites_selections_and_measures() {
    let shell = Shell::new();
    metered(&shell);
    shell.ok("slog2-composite pvfs2-server.clog2 --major Job --minor BMI,Trove,Flow -o jobs.slog2");
    shell.ok("slog2-edit halo.clog2 --counter message:msg_size -o counted.slog2");
    for arguments in [
        "metered.slog2 --format svg",
        "metered.slog2 --format csv --time 3:7",
        "counted.slog2 --format csv",
        "jobs.slog2 --format svg --category Job --color-by duration --height-by jid",
        "jobs.slog2 --format csv --view summary --where 'duration > 1ms'",
        "pvfs2-server.slog2 --format png --width 300",
        "halo.clog2 --format svg --time 50%:52% --ranks 2-5",
        "halo.clog2 --format svg --time 0%:0.1% --height 8",
    ] {
        assert_alike(&shell, arguments);
    }
}

#[test]
fn in_several_bands_and_passes() {
    let shell = Shell::new();
    clog2::halo(&shell.path("wide.clog2"), 600, 30_000);
    assert_alike(&shell, "wide.clog2 --format png --width 1300 --color-by duration --memory 1M");
}

#[test]
fn on_traces_that_others_made() {
    let Some(traces) = shared("traces") else { return };
    let shell = Shell::new();
    for name in [
        "apps/lulesh-hybrid-ezt",
        "apps/lmp-moving-mpe.clog2.gz",
        "public/pyotr777--tau.slog2",
        "public/JulianKunkel--result.slog2",
    ] {
        // A copy, since an index goes beside its trace.
        shell.ok(&format!("cp -r '{}' real", traces.join(name).display()));
        assert_alike(&shell, "real --format svg --width 500");
        shell.ok("rm -r real");
    }
}
