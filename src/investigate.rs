//! The five steps in order: locate, map, explore, structure, validate.

use std::path::PathBuf;
use std::sync::Arc;

use crate::blocking;
use crate::diagnosis::{Finding, Judge, Trust};
use crate::explore::agent::Agent;
use crate::explore::mcp::Guided;
use crate::explore::{self, Exploration, Limits, Task};
use crate::index::Codebase;
use crate::locate::locate;
use crate::model::{Allowance, Fault, Model, ModelError, Price};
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
    /// Of the model that an agent was told to use.
    pub agent_price: Option<Price>,
    pub allowance: Allowance,
    pub trust: Trust,
}

pub enum Explorer {
    Model(Box<Model>),
    Agent(Box<Agent>),
}

pub struct Case {
    pub report: Report,
    pub snapshot: Snapshot,
    pub cache: PathBuf,
    pub start: Start,
}

pub enum Start {
    Afresh,
    /// From an earlier attempt's checkpoint, if it is of the snapshot's commit.
    Resume(Box<Exploration>),
    /// From a Markdown report that something else wrote.
    WriteUp(String),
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
            start,
        } = case;
        let (indexing, located) = (progress.clone(), report.clone());
        let (codebase, mut finding) = blocking::run(move || {
            let codebase = Codebase::open(snapshot, &cache, &indexing)?;
            let finding = Finding::of_suspects(locate(&codebase, &located), codebase.snapshot());
            anyhow::Ok((Arc::new(codebase), finding))
        })
        .await?;
        let Some(models) = &self.models else {
            return Ok(finding);
        };
        let exploration = match start {
            Start::Resume(earlier) if earlier.commit == finding.commit => *earlier,
            Start::WriteUp(markdown) => {
                finding.is_outside = true;
                let exploration = Exploration::of_write_up(markdown, finding.commit.clone());
                checkpoint(exploration.clone()).await?;
                exploration
            }
            Start::Afresh | Start::Resume(_) => {
                let task = Task {
                    codebase: codebase.clone(),
                    report: report.clone(),
                    suspects: finding.suspects.clone(),
                    limits: self.limits,
                    allowance: models.allowance,
                };
                let exploration = models.explore(task, progress).await?;
                checkpoint(exploration.clone()).await?;
                exploration
            }
        };
        Ok(models
            .judge(progress)
            .conclude(finding, &exploration, report, &codebase)
            .await?)
    }
}

impl Models {
    async fn explore(&self, task: Task, progress: &Progress) -> Result<Exploration, Failure> {
        match &self.explorer {
            Explorer::Model(model) => {
                progress.step(&format!("Exploring with {}", model.name()));
                Ok(explore::explore(model, task, progress).await?)
            }
            Explorer::Agent(agent) => {
                progress.step(&format!("Exploring with {}", agent.name()));
                let (limits, notes) = (task.limits, progress.clone());
                let guide =
                    move || Guided::new(task.codebase, &task.report, task.suspects, &limits, notes);
                let explored = agent.explore(blocking::run(guide).await, &limits).await;
                let mut exploration = explored.map_err(Failure::Agent)?;
                let price = self
                    .agent_price
                    .filter(|_| exploration.usage.input_tokens > 0);
                exploration.usage.cost_usd = price.map(|price| price.of(&exploration.usage));
                Ok(exploration)
            }
        }
    }

    fn judge<'a>(&'a self, progress: &'a Progress) -> Judge<'a> {
        Judge {
            structurer: &self.structurer,
            critic: match &self.explorer {
                Explorer::Model(model) => model,
                Explorer::Agent(_) => &self.structurer,
            },
            trust: self.trust,
            allowance: self.allowance,
            progress,
        }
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
