//! Checks against pycubexr, VTK and meshio, which .ci/checks/profile installs.

use std::collections::BTreeMap;
use std::path::Path;

use crate::common::{Shell, shared, skip};
use crate::cube::small;
use crate::mesh::sizes;
use crate::{assert_close, assert_same, parse_views, views};

/// The command that runs peers.py.
fn peers() -> Option<String> {
    let root = env!("CARGO_MANIFEST_DIR");
    let python = format!("{root}/target/profile-peers/bin/python");
    if !Path::new(&python).exists() {
        skip("pycubexr, VTK and meshio: run .ci/checks/profile");
        return None;
    }
    Some(format!("'{python}' '{root}/tests/profile/peers.py'"))
}

fn agrees_with_pycubexr(shell: &Shell, peers: &str, file: &str) {
    let theirs = parse_views(&shell.ok(&format!("{peers} cube {file}")).out);
    let mut ours = views(shell, file);
    ours.retain(|key, _| theirs.keys().any(|known| known.0 == key.0));
    assert!(theirs.len() > 10);
    assert_same(&ours, &theirs);
}

#[test]
fn made_profiles_read_as_in_pycubexr() {
    let (Some(peers), shell) = (peers(), Shell::new()) else { return };
    for is_other in [false, true] {
        small(is_other, is_other).write(&shell.path("p.cubex"));
        agrees_with_pycubexr(&shell, &peers, "p.cubex");
    }
}

#[test]
fn score_p_profiles_read_as_in_pycubexr() {
    let Some((peers, folder)) = peers().zip(shared("traces/other/cube")) else { return };
    for sample in ["call_tree_test", "kripke-p8", "bt-mz-p2"] {
        agrees_with_pycubexr(
            &Shell::new(),
            &peers,
            &format!("{}/{sample}.cubex", folder.display()),
        );
    }
}

#[test]
fn meshes_that_vtk_and_meshio_write_have_their_sizes() {
    let (Some(peers), shell) = (peers(), Shell::new()) else { return };
    let made = shell.ok(&format!("{peers} meshes; trace-profile threads.clog2 -o p.json")).out;
    let expected: BTreeMap<String, [Vec<f64>; 2]> = serde_json::from_str(&made).unwrap();
    assert!(expected.len() > 30);
    for (files, expected) in expected {
        println!("{files}");
        assert_close(
            &sizes(&shell, &format!("p.json --mesh {files}")).concat(),
            &expected.concat(),
            1e-4,
        );
    }
}

#[test]
fn vtk_and_meshio_read_our_output() {
    let (Some(peers), shell) = (peers(), Shell::new()) else { return };
    let read = shell
        .ok(&format!(
            "trace-profile halo.clog2 --grid 2x2x2 -o view.vtu; {peers} severities view.vtu"
        ))
        .out;
    let [volumes, ranks, severities, per_area]: [Vec<f64>; 4] =
        serde_json::from_str(&read).unwrap();
    assert_close(&volumes, &[1.0; 8], 1e-9);
    assert_eq!(ranks, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    assert_close(
        &[severities[1], severities[6], per_area[3] * 6.0],
        &[1.2029, 0.8015, 1.2040],
        5e-5,
    );
}
