//! The models that the operator has named, and paying for their work.

use std::time::Instant;

use super::error::{Retry, RunError};
use super::hooks::Hooks;
use super::ledger::{Cost, Payer};
use crate::diagnosis::{NoModel, Trust};
use crate::explore::agent::Agent;
use crate::explore::mcp::FunnelTools;
use crate::explore::{self, Exploration, Paused, Task};
use crate::model::{Allowance, Model, Price, meter};
use crate::util::blocking;
use crate::util::progress::Progress;

/// Only a run with a maximum can be booked, so there is one even if the operator set none.
const DEFAULT_RUN_USD: f64 = 2.0;

pub struct Models {
    pub explorer: Explorer,
    pub structurer: Model,
    /// Of the model that an agent was told to use.
    pub agent_price: Option<Price>,
    /// The operator's caps on one run.
    pub allowance: Allowance,
    pub trust: Trust,
}

pub enum Explorer {
    Model(Box<Model>),
    Agent(Box<Agent>),
}

impl Models {
    /// Whether the cost of a run can be known.
    pub fn are_priced(&self) -> bool {
        let explorer_price = match &self.explorer {
            Explorer::Model(model) => model.price(),
            Explorer::Agent(_) => self.agent_price,
        };
        explorer_price.and(self.structurer.price()).is_some()
    }

    /// What a run books. `None` where a price is not known.
    pub fn max_usd(&self) -> Option<f64> {
        self.allowance
            .usd
            .or(self.are_priced().then_some(DEFAULT_RUN_USD))
    }

    /// Does paid work within what the payer allows, which counts as this many runs. Whatever it
    /// has spent is booked, however it ends. With no allowance it is not started.
    pub async fn pay_for<Work: Future>(
        &self,
        payer: Payer<'_>,
        runs: u64,
        hooks: &dyn Hooks,
        work: impl FnOnce(Allowance) -> Work,
    ) -> Result<Result<Work::Output, NoModel>, RunError> {
        let ledger = match payer {
            Payer::Nobody => return Ok(Err(NoModel::NoPayer)),
            Payer::User => return Ok(Ok(work(self.allowance).await)),
            Payer::Operator(ledger) => ledger,
        };
        let max_usd = self.max_usd();
        let booking = match ledger.book(runs, max_usd.unwrap_or(0.0)).await? {
            Ok(booking) => booking,
            Err(scope) => {
                tracing::warn!(
                    "the daily cap ({}) is reached, so no model is asked",
                    <&str>::from(scope)
                );
                return Ok(Err(NoModel::Capped(scope)));
            }
        };
        let start = Instant::now();
        let (result, spent) = meter::measure(work(Allowance {
            usd: max_usd.map(|_| booking.usd),
            ..self.allowance
        }))
        .await;
        hooks.step_took("model", start.elapsed());
        hooks.spent(spent);
        let cost = if spent.requests > 0 && !self.are_priced() {
            Cost::Unknown(spent.usd)
        } else if spent.unsettled > 0 {
            Cost::Booked(spent.usd)
        } else {
            Cost::Known(spent.usd)
        };
        if let Err(error) = ledger.settle(booking, runs.min(spent.requests), cost).await {
            tracing::warn!("the run stays booked at its maximum: {error}");
        }
        Ok(Ok(result))
    }

    /// The model that gives the second opinion.
    pub(super) fn critic(&self) -> &Model {
        match &self.explorer {
            Explorer::Model(model) => model,
            Explorer::Agent(_) => &self.structurer,
        }
    }

    pub(super) async fn explore(
        &self,
        task: Task,
        hooks: &dyn Hooks,
        progress: &Progress,
    ) -> Result<(Exploration, Option<(&Model, Paused)>), RunError> {
        match &self.explorer {
            Explorer::Model(model) => {
                progress.step(&format!("Exploring with {}", model.name()));
                match explore::explore(model, task, progress).await {
                    (exploration, Ok(paused)) => Ok((exploration, Some((model, paused)))),
                    (exploration, Err(error)) => {
                        hooks.keep_unfinished(&exploration).await;
                        Err(error.into())
                    }
                }
            }
            Explorer::Agent(agent) => {
                progress.step(&format!("Exploring with {}", agent.name()));
                Ok((
                    self.explore_with_agent(agent, task, progress.clone())
                        .await?,
                    None,
                ))
            }
        }
    }

    async fn explore_with_agent(
        &self,
        agent: &Agent,
        task: Task,
        progress: Progress,
    ) -> Result<Exploration, RunError> {
        let limits = task.limits;
        let pending = meter::Pending::book(task.allowance.usd.unwrap_or(0.0));
        let tools = blocking::run(move || {
            FunnelTools::new(task.codebase, task.findings, &limits, progress)
        });
        let mut exploration = agent.explore(tools.await, &limits).await.map_err(|error| {
            RunError::new(
                Retry::Never,
                "The coding agent failed. The operator's log has the cause.",
                error,
            )
        })?;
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
