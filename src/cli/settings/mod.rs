//! Flags that several commands share, and the checked values that they become.

mod agent;
mod app;
mod common;
mod forge;
mod model;
mod operation;
mod proof;
mod run;
mod secret_files;
mod sources;
mod triage;

pub use self::app::{AppArgs, CredentialsArgs, NO_SECRET};
pub use self::common::{DataArgs, given};
pub use self::forge::ForgeArgs;
pub use self::model::{FunnelArgs, MapArgs, ModelArgs};
pub use self::operation::{CapArgs, DatabaseArgs, LimitArgs, PaceArgs};
pub use self::proof::{BotProofArgs, ProofArgs, TestArgs};
#[cfg(test)]
pub use self::secret_files::secret_variable;
pub use self::secret_files::with_secret_files;
pub use self::sources::SourceArgs;
pub use self::triage::TriageArgs;
