//! Starting and ending the server.

use crate::client::Served;
use crate::common::Shell;
use crate::serve;

#[test]
fn the_help_examples_serve() {
    let shell = Shell::new();
    let help = shell.ok("COLUMNS=500 trace-serve --help").out;
    let examples: Vec<_> = help.split_once("Examples:\n").unwrap().1.lines().collect();
    assert!(!examples.is_empty());
    for example in examples {
        assert!(
            !Served::start(&shell.path(""), example).get("api/view?width=10").rows().is_empty(),
            "{example}"
        );
    }
}

#[test]
fn it_prints_a_tunnel_and_ends_well_on_an_interrupt() {
    let shell = Shell::new();
    let host = shell.ok("uname -n").out;
    let start = |variables| {
        Served::start(
            &shell.path(""),
            &format!(
                "unset SLURM_SUBMIT_HOST PBS_O_HOST; USER=me {variables} exec trace-serve ring.slog2"
            ),
        )
    };
    let (mut plain, in_job) = (start(""), start("SLURM_SUBMIT_HOST=login-node"));
    assert!(
        plain.advice.ends_with(&format!(
            " ssh -L {0}:127.0.0.1:{0} -N me@{1}",
            plain.port,
            host.trim()
        )),
        "{}",
        plain.advice
    );
    assert!(
        in_job.advice.ends_with(&format!(" -N -J me@login-node me@{}", host.trim())),
        "{}",
        in_job.advice
    );
    assert_ne!(plain.token, in_job.token);
    assert_eq!(plain.interrupt().code(), Some(0));
}

#[test]
fn what_cannot_be_served_is_an_error_and_no_address() {
    let (shell, served) = serve("ring.slog2");
    assert_eq!(
        shell
            .fails(
                1,
                &format!("trace-serve ring.slog2 --port {}", served.port),
                "choose another --port"
            )
            .out,
        ""
    );
    assert_eq!(
        shell.fails(1, "trace-serve ring.slog2 absent.slog2", "absent.slog2: No such file").out,
        ""
    );
    assert_eq!(shell.fails(1, "head -c 3000 ring.slog2 | trace-serve", "cut short").out, "");
}

#[cfg(feature = "mpi")]
#[test]
fn three_ranks_send_the_same_bytes_as_one() {
    if !crate::common::has_program("mpiexec") {
        return;
    }
    let files = "halo.clog2 pvfs2-server.slog2 comms.slog2";
    let (shell, alone) = serve(files);
    let team = Served::start(&shell.path(""), &format!("exec mpiexec -n 3 trace-serve -q {files}"));
    for area in ["trace=0", "trace=0&from=0.4&to=0.6&rows=1,3-6", "trace=1", "trace=2&map=1"] {
        for route in ["rows?", "view?width=2560&", "view?width=333&exact=true&", "times?"] {
            let route = format!("api/{route}{area}");
            let expected = alone.get(&route);
            assert_eq!(expected.status, 200, "{route}");
            assert!(team.get(&route).body == expected.body, "{route}");
        }
    }
}
