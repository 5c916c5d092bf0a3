//! What the operator allows, and what it is used on.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::command::TestCommand;
use super::container::Containers;
use super::limits::ProofLimits;
use crate::diagnosis::Policy;
use crate::index::Codebase;
use crate::util::progress::Progress;

/// Each may take all the memory that the limit allows.
const PROOFS_AT_ONCE: usize = 2;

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
    pub(super) turns: Semaphore,
}

pub enum Engine {
    Bubblewrap {
        program: PathBuf,
        /// Our own files, in case they lie among those that a test may read.
        hidden: Vec<PathBuf>,
    },
    Containers(Containers),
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
