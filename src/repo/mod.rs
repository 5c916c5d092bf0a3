//! Git mirrors, and the files of one commit or folder.

pub mod ancestors;
pub mod ancestry;
pub mod export;
mod file;
pub mod fix;
mod folder;
mod git;
pub mod history;
mod ls_refs;
pub mod mirror;
mod notebook;
pub mod owners;
mod packs;
pub mod parts;
pub mod patch;
pub mod push;
pub mod releases;
pub mod remote;
pub mod role;
pub mod snapshot;
pub mod submodules;
mod transport;
pub mod web;
pub mod work_tree;

pub use git::{SnapshotError, read_top_file};
