//! What stands in for the outside world. All of it listens on loopback.

#[cfg(target_os = "linux")]
pub mod agent;
pub mod app_key;
pub mod browser;
pub mod daemon;
pub mod database;
pub mod engine;
mod git_server;
pub mod gitea;
pub mod github;
pub mod model;
mod paging_proxy;
pub mod repository;
pub mod server;
