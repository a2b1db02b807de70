//! What the other tests rely on can fail: the shell, the independent checker, and CI's refusal of skips.

#[path = "../common/mod.rs"]
mod common;

mod checker;
mod shell;
mod skips;
