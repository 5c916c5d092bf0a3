//! The five steps in order: locate, map, explore, structure, validate.

use std::path::PathBuf;
use std::sync::Arc;

use crate::diagnosis::{Finding, Judge, Trust};
use crate::explore::agent::Agent;
use crate::explore::mcp::FunnelTools;
use crate::explore::{self, Exploration, Limits, Task};
use crate::index::Codebase;
use crate::locate::locate_across;
use crate::model::{Allowance, Model, ModelError, ModelErrorKind, Price, meter};
use crate::repo::releases::Releases;
use crate::repo::snapshot::Snapshot;
use crate::report::Report;
use crate::util::blocking;
use crate::util::progress::Progress;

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
    pub releases: Arc<Releases>,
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

/// A case with its suspects: all that can be had for free.
pub struct Survey {
    pub report: Report,
    pub codebase: Arc<Codebase>,
    pub finding: Finding,
    pub start: Start,
}

impl Case {
    pub async fn survey(self, progress: &Progress) -> anyhow::Result<Survey> {
        let Self {
            report,
            snapshot,
            releases,
            cache,
            start,
        } = self;
        let progress = progress.clone();
        blocking::run(move || {
            let codebase = Arc::new(Codebase::open(snapshot, &cache, &progress)?);
            let suspects = locate_across(&codebase, &report, &releases);
            let mut finding = Finding::of_suspects(suspects, codebase.snapshot());
            finding.remarks.unread.clone_from(&report.unread);
            Ok(Survey {
                report,
                codebase,
                finding,
                start,
            })
        })
        .await
    }
}

impl Investigator {
    /// `checkpoint` gets a new exploration as soon as it is paid for.
    pub async fn investigate<Stored: Future<Output = anyhow::Result<()>>>(
        &self,
        case: Case,
        checkpoint: impl FnOnce(Exploration) -> Stored,
        progress: &Progress,
    ) -> Result<Finding, Failure> {
        let survey = case.survey(progress).await?;
        match &self.models {
            Some(models) => {
                models
                    .diagnose(
                        survey,
                        self.limits,
                        models.allowance,
                        models.trust,
                        checkpoint,
                        progress,
                    )
                    .await
            }
            None => Ok(survey.finding),
        }
    }
}

impl Models {
    /// The steps that cost money.
    pub async fn diagnose<Stored: Future<Output = anyhow::Result<()>>>(
        &self,
        survey: Survey,
        limits: Limits,
        allowance: Allowance,
        trust: Trust,
        checkpoint: impl FnOnce(Exploration) -> Stored,
        progress: &Progress,
    ) -> Result<Finding, Failure> {
        let Survey {
            report,
            codebase,
            mut finding,
            start,
        } = survey;
        let exploration = match start {
            Start::Resume(earlier) if earlier.commit == finding.commit => *earlier,
            Start::WriteUp(markdown) => {
                finding.is_outside = true;
                let exploration = Exploration::from_write_up(markdown, finding.commit.clone());
                checkpoint(exploration.clone()).await?;
                exploration
            }
            Start::Afresh | Start::Resume(_) => {
                let task = Task {
                    codebase: codebase.clone(),
                    report: report.clone(),
                    suspects: finding.suspects.clone(),
                    limits,
                    allowance,
                };
                let exploration = self.explore(task, progress).await?;
                checkpoint(exploration.clone()).await?;
                exploration
            }
        };
        let judge = self.judge(allowance, trust, progress);
        Ok(judge
            .conclude(finding, &exploration, report, &codebase)
            .await?)
    }

    /// Whether the cost of a run can be known.
    pub fn are_priced(&self) -> bool {
        let explorer_price = match &self.explorer {
            Explorer::Model(model) => model.price(),
            Explorer::Agent(_) => self.agent_price,
        };
        explorer_price.and(self.structurer.price()).is_some()
    }

    async fn explore(&self, task: Task, progress: &Progress) -> Result<Exploration, Failure> {
        match &self.explorer {
            Explorer::Model(model) => {
                progress.step(&format!("Exploring with {}", model.name()));
                Ok(explore::explore(model, task, progress).await?)
            }
            Explorer::Agent(agent) => {
                progress.step(&format!("Exploring with {}", agent.name()));
                let limits = task.limits;
                let notes = progress.clone();
                let guide = move || {
                    FunnelTools::new(task.codebase, &task.report, task.suspects, &limits, notes)
                };
                let pending = meter::Pending::book(task.allowance.usd.unwrap_or(0.0));
                let explored = agent.explore(blocking::run(guide).await, &limits).await;
                let mut exploration = explored.map_err(Failure::Agent)?;
                let price = self
                    .agent_price
                    .filter(|_| exploration.usage.input_tokens > 0);
                exploration.usage.cost_usd = price.map(|price| price.cost(&exploration.usage));
                if let Some(usd) = exploration.usage.cost_usd {
                    pending.settle(&exploration.usage, usd);
                }
                Ok(exploration)
            }
        }
    }

    fn judge<'a>(
        &'a self,
        allowance: Allowance,
        trust: Trust,
        progress: &'a Progress,
    ) -> Judge<'a> {
        Judge {
            structurer: &self.structurer,
            critic: match &self.explorer {
                Explorer::Model(model) => model,
                Explorer::Agent(_) => &self.structurer,
            },
            trust,
            allowance,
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
        match error.kind {
            ModelErrorKind::Unreachable | ModelErrorKind::TimedOut | ModelErrorKind::Busy => {
                "The model did not answer."
            }
            ModelErrorKind::BadKey => {
                "The model's provider refused the key. The operator needs to check it."
            }
            ModelErrorKind::NoQuota => {
                "The model's quota is spent. The operator needs to add credit."
            }
            ModelErrorKind::UnknownModel => {
                "The model was not found. The operator needs to check its name and URL."
            }
            ModelErrorKind::ContextTooSmall => {
                "The model's context window is too small. The operator's log says what to change."
            }
            ModelErrorKind::Rejected | ModelErrorKind::Garbled => {
                "The model's server gave no usable answer. The operator's log has the cause."
            }
            ModelErrorKind::Refused => {
                "The model declined to answer. The operator can choose another."
            }
        }
    }
}
