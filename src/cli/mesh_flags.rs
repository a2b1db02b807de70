//! The flags that name a mesh, for `trace-profile` and `trace-serve`.

use std::path::PathBuf;

use clap::Args;

use super::Session;
use crate::base::error::Result;
use crate::formats::mesh::{self, Blocks, Mesh, MeshOptions};

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Mesh")]
pub struct MeshFlags {
    /// The geometry: VTK (.vtk, .vtu, .pvtu), OBJ or STL; several files are one for each rank
    #[arg(long, value_name = "FILE", num_args = 1..)]
    mesh: Vec<PathBuf>,
    /// The cell array that has the ranks [default: one called rank, partition or the like]
    #[arg(long, value_name = "NAME", requires = "mesh")]
    rank_field: Option<String>,
    /// A CSV of element and rank, or a list with one rank for each element
    #[arg(long, value_name = "FILE", requires = "mesh", conflicts_with = "rank_field")]
    rank_map: Option<PathBuf>,
    /// The number that the mesh gives rank 0
    #[arg(long, value_name = "N", default_value_t = 0, requires = "mesh")]
    rank_base: i32,
    /// In place of a mesh, a box with one block for each rank, such as 4x4x2; x varies fastest
    #[arg(long, value_name = "XxYxZ", conflicts_with = "mesh")]
    grid: Option<Blocks>,
}

impl MeshFlags {
    /// Gives back the inputs that `--mesh` took because they came right after its files.
    pub fn take_inputs(&mut self) -> Vec<PathBuf> {
        let is_like_first = |file: &&PathBuf| {
            let kind = file.extension().unwrap_or_default().to_ascii_lowercase();
            file.file_stem() != Some("-".as_ref())
                && (["vtk", "vtu", "pvtu", "obj", "stl"].iter().any(|known| kind == *known)
                    || file.extension() == self.mesh[0].extension())
        };
        let meshes = self.mesh.iter().take_while(is_like_first).count();
        self.mesh.split_off(meshes.max(1).min(self.mesh.len()))
    }

    pub fn is_given(&self) -> bool {
        !self.mesh.is_empty() || self.grid.is_some()
    }
}

impl Session {
    /// Reads the mesh that the flags name, if any, and tells what that took.
    pub fn mesh(&self, flags: MeshFlags) -> Result<Option<Mesh>> {
        if !flags.is_given() {
            return Ok(None);
        }
        let MeshFlags { mesh: files, rank_field, rank_map, rank_base, grid } = flags;
        let (mesh, report) =
            mesh::read(&MeshOptions { files, grid, rank_field, rank_map, rank_base })?;
        self.report(&mesh.name, &report);
        Ok(Some(mesh))
    }
}
