//! What one proof may take.

use std::time::Duration;

/// Threads count too.
pub(super) const MAX_PROCESSES: u64 = 1_024;

#[derive(Clone, Copy)]
pub struct ProofLimits {
    /// For all the runs of one proof, or of one bisection.
    pub time: Duration,
    pub memory: u64,
}

impl ProofLimits {
    /// The size of each folder that a test can write to. They are kept in memory.
    pub(super) fn folder(self) -> u64 {
        self.memory / 2
    }
}
