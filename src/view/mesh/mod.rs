//! A view of a profile on the mesh that the ranks compute.

pub mod look;
mod painter;
pub mod picture;
mod raster;
pub mod scene;

use std::io::{self, Write};

use crate::analysis::profile::tables::Shown;
use crate::formats::mesh::write;
use look::Per;
use scene::Scene;

/// The severity of each part of a scene. It is no number for one that the profile lacks.
fn severities(scene: &Scene, shown: &Shown<'_>, path: usize, per: Per) -> Vec<f64> {
    let sizes = scene.sizes(shown.profile);
    let of = |column: usize| {
        shown.row(path).value(column)
            / match per {
                Per::Rank => 1.0,
                Per::Element => sizes[column].0 as f64,
                Per::Area => sizes[column].1,
            }
    };
    scene.parts.iter().map(|part| part.column.map_or(f64::NAN, of)).collect()
}

/// Writes the mesh with the severities of one view on its cells.
pub fn write_vtu(
    scene: &Scene,
    shown: &Shown<'_>,
    path: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let arrays = [
        ("severity", Per::Rank),
        ("severity_per_element", Per::Element),
        ("severity_per_area", Per::Area),
    ];
    let arrays = arrays.map(|(name, per)| {
        let values = severities(scene, shown, path, per);
        let of_cell = |&rank: &i32| values[scene.parts.partition_point(|part| part.rank < rank)];
        (name, scene.mesh.ranks.iter().map(of_cell).collect())
    });
    write::vtu(&scene.mesh, &shown.title(path), &arrays, out)
}
