//! The trials of `docs/operations.md`: the release binary under crashes, faults and load, all on
//! loopback. Each prints its figures, and fails where they miss.
#![cfg(target_os = "linux")]
#![allow(
    dead_code,
    reason = "the quick tests use the rest of the shared helpers"
)]

mod backlog;
mod crashes;
mod endurance;
mod gitea;
mod load;
mod outages;
mod pages;
mod rig;
#[path = "../bot/scene.rs"]
mod scene;
#[path = "../support/mod.rs"]
mod support;
