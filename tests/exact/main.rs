//! Nothing is lost and nothing is silently wrong, in any tool.

#[path = "../common/mod.rs"]
mod common;

mod damage;
mod diagnosis;
mod engine;
mod limits;
mod nesting;
mod outputs;
mod times;

use common::Shell;

/// A scratch folder that also has these files.
fn shell_with(files: &[(&str, &str)]) -> Shell {
    let shell = Shell::new();
    files.iter().for_each(|(name, text)| std::fs::write(shell.path(name), text).unwrap());
    shell
}
