//! The five steps in order: locate, map, explore, structure, validate.

use std::path::PathBuf;
use std::sync::Arc;

use crate::blocking;
use crate::diagnosis::{self, Finding};
use crate::explore::agent::Agent;
use crate::explore::mcp::Guided;
use crate::explore::{self, Exploration, Limits};
use crate::index::Codebase;
use crate::locate::locate;
use crate::model::{Fault, Model, ModelError};
use crate::progress::Progress;
use crate::repo::snapshot::Snapshot;
use crate::report::Report;

pub struct Investigator {
    /// With none, no code leaves the machine and the result is the suspects.
    pub models: Option<Models>,
    pub limits: Limits,
}

pub struct Models {
    pub explorer: Explorer,
    pub structurer: Model,
}

pub enum Explorer {
    Model(Model),
    Agent(Box<Agent>),
}

pub struct Case {
    pub report: Report,
    pub snapshot: Snapshot,
    pub cache: PathBuf,
    /// An earlier attempt's checkpoint. It is used only if it is of the snapshot's commit.
    pub resume: Option<Exploration>,
}

impl Investigator {
    /// `checkpoint` gets a new exploration as soon as it is paid for.
    pub async fn investigate<Stored: Future<Output = anyhow::Result<()>>>(
        &self,
        case: Case,
        checkpoint: impl FnOnce(Exploration) -> Stored,
        progress: &Progress,
    ) -> Result<Finding, Failure> {
        let Case {
            report,
            snapshot,
            cache,
            resume,
        } = case;
        let (indexing, located) = (progress.clone(), report.clone());
        let (codebase, finding) = blocking::run(move || {
            let codebase = Codebase::open(snapshot, &cache, &indexing)?;
            let finding = Finding::of_suspects(locate(&codebase, &located), codebase.snapshot());
            anyhow::Ok((Arc::new(codebase), finding))
        })
        .await?;
        let Some(Models {
            explorer,
            structurer,
        }) = &self.models
        else {
            return Ok(finding);
        };
        let exploration = match resume.filter(|earlier| earlier.commit == finding.commit) {
            Some(exploration) => exploration,
            None => {
                let (mapped, suspects, limits) =
                    (codebase.clone(), finding.suspects.clone(), self.limits);
                let exploration = match explorer {
                    Explorer::Model(model) => {
                        let brief = move || explore::briefing(&mapped, &report, &suspects, &limits);
                        let briefing = blocking::run(brief).await;
                        progress.step(&format!("Exploring with {}", model.name()));
                        explore::explore(model, codebase.clone(), briefing, &limits, progress)
                            .await?
                    }
                    Explorer::Agent(agent) => {
                        let notes = progress.clone();
                        let guide = move || Guided::new(mapped, &report, suspects, &limits, notes);
                        let tools = blocking::run(guide).await;
                        progress.step(&format!("Exploring with {}", agent.name()));
                        let explored = agent.explore(tools, &limits).await;
                        explored.map_err(Failure::Agent)?
                    }
                };
                checkpoint(exploration.clone()).await?;
                exploration
            }
        };
        let (outcome, mut usage) =
            diagnosis::conclude(structurer, &exploration, &codebase, progress).await?;
        usage += exploration.usage;
        Ok(Finding {
            outcome,
            usage,
            steps: exploration.steps(),
            explorer: Some(exploration.explorer),
            ..finding
        })
    }
}

/// Its `Display` is for the operator, and may name hosts and quote servers.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Agent(anyhow::Error),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

impl Failure {
    /// The cause and the remedy, in words that are safe to post.
    pub fn public_summary(&self) -> &'static str {
        if let Self::Agent(_) = self {
            return "The coding agent failed. The operator's log has the cause.";
        }
        let Self::Model(error) = self else {
            return "The repository could not be analysed. The operator's log has the cause.";
        };
        match error.fault {
            Fault::Unreachable | Fault::TimedOut | Fault::Busy => {
                "The model did not answer. Try again later."
            }
            Fault::BadKey => {
                "The model's provider refused the key. The operator needs to check it."
            }
            Fault::NoQuota => "The model's quota is spent. The operator needs to add credit.",
            Fault::UnknownModel => {
                "The model was not found. The operator needs to check its name and URL."
            }
            Fault::ContextTooSmall => {
                "The model's context window is too small. The operator's log says what to change."
            }
            Fault::Rejected | Fault::Garbled => {
                "The model's server gave no usable answer. The operator's log has the cause."
            }
            Fault::Refused => "The model declined to answer. The operator can choose another.",
        }
    }
}
