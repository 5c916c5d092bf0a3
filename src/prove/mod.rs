//! Runs a diagnosis's regression test before and after its change. The model only writes text: the
//! command is fixed, and runs on a throwaway copy in a sandbox.
//!
//! `steps.rs` decides what to run and what that shows, and `bisect.rs` does the same for earlier
//! commits. Both go through a `Rig`, which is all that knows the sandboxes.

mod bisect;
mod bubblewrap;
mod command;
mod container;
mod copy;
mod installed;
mod output;
mod process;
mod rig;
mod steps;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

pub use self::command::TestCommand;
pub use self::container::Containers;
use crate::diagnosis::Policy;
use crate::index::Codebase;
use crate::util::progress::Progress;

/// Each may take all the memory that the limit allows.
const PROOFS_AT_ONCE: usize = 2;
/// Threads count too.
const MAX_PROCESSES: u64 = 1_024;

/// How a project's tests are run.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub run: TestCommand,
    pub image: Option<String>,
    /// A shell command, which prepares the image.
    pub setup: Option<String>,
}

/// What the operator allows. With none, nothing is run.
pub struct Prover {
    pub engine: Engine,
    /// From the command line. It takes the place of a repository's own.
    pub plan: Option<Plan>,
    pub limits: ProofLimits,
    pub serves_strangers: bool,
    turns: Semaphore,
}

pub enum Engine {
    Bubblewrap {
        program: PathBuf,
        /// Our own files, in case they lie among those that a test may read.
        hidden: Vec<PathBuf>,
    },
    Containers(Containers),
}

#[derive(Clone, Copy)]
pub struct ProofLimits {
    /// For all the runs of one proof, or of one bisection.
    pub time: Duration,
    pub memory: u64,
}

/// The code that is tested.
#[derive(Clone)]
pub struct Subject {
    pub codebase: Arc<Codebase>,
    /// Holds its repository: a checkout, or a mirror.
    pub folder: PathBuf,
    /// Whether the files are of another branch than the one on which a set-up may run.
    pub is_branch: bool,
    pub policy: Policy,
    pub plan: Plan,
    pub progress: Progress,
}

impl Prover {
    pub fn new(engine: Engine, limits: ProofLimits) -> Self {
        Self {
            engine,
            plan: None,
            limits,
            serves_strangers: false,
            turns: Semaphore::new(PROOFS_AT_ONCE),
        }
    }
}

impl ProofLimits {
    /// The size of each folder that a test can write to. They are kept in memory.
    fn folder(self) -> u64 {
        self.memory / 2
    }
}
