//! From reviews, crash logs and issues to a few groups: read, classify, group, and file.

mod assign;
pub mod classifier;
mod complaints;
mod earlier;
#[cfg(test)]
mod export_tests;
pub mod filing;
pub mod group;
mod identity;
pub mod inbox;
mod intake;
pub mod item;
mod judge;
mod language;
pub mod local;
pub mod memory;
pub mod one_file;
pub mod pages;
pub mod pipeline;
mod privacy;
pub mod read;
pub mod render;
pub mod sorted;
pub mod sources;
pub mod standing;
pub mod stores;
mod summary;
mod topics;
pub mod trend;
pub mod versions;
