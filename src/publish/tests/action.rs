//! A history in the Action: one event after another, each with a fresh journal, as in `bot/action.rs`.

use std::collections::VecDeque;

use anyhow::{Result, anyhow, ensure};

use super::events::{PACE, asking, ordering};
use super::forge::{Fake, ISSUE};
use super::oracle::{Oracle, comment_id, has_outsiders};
use super::records::record;
use super::steps::{By, Found, Order, Step, Switch, Topic};
use crate::bot::commands;
use crate::bot::policy::command::SlashCommand;
use crate::publish::{Asker, EarlyExit, Fate, IssueNow, Passing, Slot, Status, with_retries};
use crate::trigger::Trigger;

struct Action {
    forge: Fake,
    oracle: Oracle,
    /// Whether the issue has been told of a held vulnerability, and nobody has deleted that.
    is_holding: bool,
}

/// The steps that need a database do nothing here.
pub async fn play(steps: &[Step]) -> Result<()> {
    let mut action = Action {
        forge: Fake::new(),
        oracle: Oracle::default(),
        is_holding: false,
    };
    let mut queue = VecDeque::new();
    let mut latest = Found::Diagnosis(Topic::Plain);
    for &step in steps {
        action.forge.world().take(step);
        let is_locked = action.forge.world().is(Switch::Locked);
        if let Step::Run(by, _) | Step::Queue(by) = step {
            queue.push_back(by);
        }
        match step {
            Step::Run(_, found) | Step::Finish(found) => {
                latest = found;
                if let Some(by) = queue.pop_front().filter(|_| !is_locked) {
                    action.run(by, found, false).await?;
                }
            }
            Step::Obey(Order::Publish | Order::Help) if is_locked => {}
            Step::Obey(Order::Publish) => action.run(By::Command, latest, true).await?,
            Step::Obey(order) => action.obey(order).await?,
            Step::DeleteFirst | Step::DeleteReply => action.is_holding = false,
            _ => {}
        }
        let world = &mut action.forge.world();
        for run in &mut action.oracle.runs {
            run.may_lack_reply |= step == Step::DeleteReply || is_locked;
        }
        // The notice of a draft is that of a hold, so the next event must take it for one.
        action.oracle.has_had_sign |= world.is(Switch::Review);
        action.oracle.check_sent(world)?;
    }
    Ok(())
}

impl Action {
    async fn run(&mut self, by: By, found: Found, is_released: bool) -> Result<()> {
        let number = self.oracle.ask(by);
        let trigger = asking(&self.forge, by, comment_id(number));
        let journal = Passing::new(Slot::for_trigger(&trigger), PACE);
        let thread = journal.thread(self.forge.tracker(), ISSUE);
        let run = &mut self.oracle.runs[number];
        (run.is_released, run.is_approved) = (is_released, is_released);
        run.follows_hold = self.is_holding;
        let handled = async {
            if by == By::Wrong {
                with_retries(|| commands::reject(&thread, &trigger, "", None)).await?;
            }
            journal.set_asker(Asker::new(trigger.cause, by != By::Stranger));
            let seen = with_retries(|| thread.publish()).await?;
            let obstacle = IssueNow::from(&seen.issue).obstacle(trigger.cause.is_command());
            if obstacle.is_some() {
                return Ok(None);
            }
            run.found = Some(found);
            let Some(record) = record(number, found, run.is_question) else {
                with_retries(|| thread.report(Status::Failure("No model.".into()))).await?;
                return Ok(None);
            };
            let fate = journal.publish(&thread, record.into(), is_released).await;
            fate.map(Some)
        };
        let fate = handled.await.map_err(fatal)?;
        if is_released && matches!(fate, Some(Fate::Posted(_))) {
            self.is_holding = false;
        } else if matches!(fate, Some(Fate::Held(_))) && trigger.cause.is_command() {
            self.is_holding |= has_outsiders(&self.forge.world());
        }
        self.end(&journal, &trigger).await?;
        self.oracle.runs[number].is_forgotten = true;
        self.check_at_rest().await
    }

    async fn obey(&mut self, order: Order) -> Result<()> {
        if order == Order::Dismiss {
            self.oracle.withdraw();
        }
        let trigger = ordering(&self.forge, order);
        let journal = Passing::new(Slot::First, PACE);
        let thread = journal.thread(self.forge.tracker(), ISSUE);
        let command = SlashCommand::from_trigger(&trigger);
        let data = super::unused_data_dir();
        let obeyed = with_retries(|| commands::obey(&thread, &trigger, command, None, &data));
        obeyed.await.map_err(fatal)?;
        self.end(&journal, &trigger).await?;
        self.check_at_rest().await
    }

    /// The wait for the later look takes no time here, so its own writes cannot be late.
    async fn end(&mut self, journal: &std::sync::Arc<Passing>, trigger: &Trigger) -> Result<()> {
        self.forge.world().take(Step::Land);
        let faults = std::mem::take(&mut self.forge.world().faults);
        let thread = journal.thread(self.forge.tracker(), trigger.issue);
        journal.look_later(&thread).await.map_err(fatal)?;
        self.oracle.check_sent(&mut self.forge.world())?;
        self.oracle.check_settled(&self.forge.world())?;
        thread.publish().await.map_err(fatal)?;
        self.forge.world().faults = faults;
        Ok(())
    }

    /// Neither the event's own journal nor one that knows nothing finds anything to write.
    async fn check_at_rest(&mut self) -> Result<()> {
        let faults = std::mem::take(&mut self.forge.world().faults);
        let thread = Passing::new(Slot::First, PACE).thread(self.forge.tracker(), ISSUE);
        thread.publish().await.map_err(fatal)?;
        let world = &mut self.forge.world();
        world.faults = faults;
        ensure!(
            world.sent.is_empty(),
            "publishing again wrote {:?}",
            world.sent
        );
        Ok(())
    }
}

fn fatal(exit: EarlyExit) -> anyhow::Error {
    anyhow!("the event failed: {exit}")
}
