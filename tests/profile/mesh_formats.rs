//! Each way to store a mesh, with sizes worked out by hand. tests/fixtures/README.md describes the files.

use crate::common::Shell;
use crate::mesh::sizes;

#[test]
fn every_format_gives_each_ranks_elements_and_area() {
    let shell = Shell::new();
    shell.ok("trace-profile threads.clog2 -o p.json");
    let faces = [[1.0, 2.0], [1.0, 6.0]];
    for (files, expected) in [
        ("grid.vtk", faces),
        ("binary-4.2.vtk", faces),
        ("binary-5.1.vtk", faces),
        ("polygons.vtk", faces),
        ("rectilinear.vtk", faces),
        ("structured.vtk", faces),
        ("ascii.vtu", faces),
        ("base64.vtu", faces),
        ("raw.vtu", faces),
        ("zlib.vtu", faces),
        ("faces.obj", faces),
        // One box has 2 (2 + 3 + 6). Two have twice that, less both sides of the face that they share.
        ("image.vtk", [[1.0, 2.0], [22.0, 32.0]]),
        ("pieces.pvtu", [[2.0, 4.0], [2.0, 12.0]]),
        // STL has the quad as two triangles.
        ("text?.stl", [[1.0, 3.0], [1.0, 6.0]]),
        ("binary?.stl", [[1.0, 3.0], [1.0, 6.0]]),
    ] {
        assert_eq!(sizes(&shell, &format!("p.json --mesh meshes/{files}")), expected, "{files}");
    }
}
