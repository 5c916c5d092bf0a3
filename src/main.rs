//! bugsleuth: from a bug report to one checked diagnosis. `docs/architecture.md` is the guide.

mod bot;
mod cli;
mod config;
mod diagnosis;
mod eval;
mod explore;
mod forge;
mod history;
mod index;
mod investigate;
mod locate;
mod map;
mod model;
mod prove;
mod publish;
mod render;
mod repo;
mod report;
mod server;
mod store;
mod triage;
mod trigger;
mod util;

/// Indexing and parsing allocate from every thread at once.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
