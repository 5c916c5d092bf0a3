//! Runs a diagnosis's regression test before and after its change. The model only writes text: the
//! command is fixed, and runs on a throwaway copy in a sandbox.
//!
//! `steps.rs` decides what to run and what that shows, and `bisect.rs` does the same for earlier
//! commits. Both go through a `Rig`, which is all that knows the sandboxes.

mod bisect;
mod bubblewrap;
mod claim;
mod command;
mod container;
mod copy;
mod installed;
mod limits;
mod neighbours;
mod output;
mod process;
mod prover;
mod rig;
mod steps;

pub use self::claim::Claim;
pub use self::command::TestCommand;
pub use self::container::Containers;
pub use self::limits::ProofLimits;
pub use self::prover::{Engine, Plan, Prover, Subject};
pub use self::steps::Attempt;
