//! The real binary between a fake GitHub, a git server and a scripted model.

#[cfg(target_os = "linux")]
mod agents;
mod commands;
mod deliveries;
mod diagnosis;
mod issue_url;
mod mirror;
mod recovery;
mod safety;
mod scene;
mod start_up;
#[path = "../support/mod.rs"]
mod support;
