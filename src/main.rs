//! bugsleuth: from a bug report to one checked diagnosis. `docs/architecture.md` is the guide.

mod bot;
mod cli;
mod credentials;
mod diagnosis;
mod eval;
mod explore;
mod github;
mod index;
mod investigate;
mod locate;
mod map;
mod model;
mod render;
mod repo;
mod report;
mod store;
mod triage;
mod util;

/// Indexing and parsing allocate from every thread at once.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
