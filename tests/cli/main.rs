//! The real binary on the command line, alone or with a scripted model.

#[cfg(unix)]
mod agents;
mod bad_input;
mod caps;
#[cfg(target_os = "linux")]
mod confinement;
mod demo;
mod eval;
mod funnel;
mod grouping;
mod history;
mod mcp;
mod models;
mod patch;
#[cfg(target_os = "linux")]
mod proof;
mod resume;
mod shop;
mod triage;
mod trust;
mod validation;
mod vendors;

#[cfg(unix)]
#[path = "../support/agent.rs"]
mod agent;
#[path = "../support/app_key.rs"]
mod app_key;
#[cfg(target_os = "linux")]
#[path = "../support/engine.rs"]
mod engine;
#[path = "../support/model.rs"]
mod model;
#[path = "../support/repository.rs"]
mod repository;
