//! The real binary on the command line, alone or with a scripted model.

#[cfg(unix)]
mod agents;
mod bad_input;
mod caps;
mod demo;
mod eval;
mod funnel;
mod mcp;
mod models;
mod patch;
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
#[path = "../support/model.rs"]
mod model;
#[path = "../support/repository.rs"]
mod repository;
