//! The real binary on the command line, alone or with a scripted model.

mod bad_input;
mod demo;
mod eval;
mod funnel;
mod models;
mod shop;
mod validation;

#[path = "../support/model.rs"]
mod model;
#[path = "../support/repository.rs"]
mod repository;
