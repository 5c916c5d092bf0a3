//! The steps of triage in order: read, sort, group, investigate and file.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};

use super::group::{self, Group};
use super::inbox::Inbox;
use super::item::Kind;
use super::memory::Memory;
use super::sources::Sources;
use super::tracker::{Filing, OpenFiling};
use super::{Sorted, judge};
use crate::config::RepoConfig;
use crate::investigate::{Code, Investigator, LocalCode, NoHooks, Payer, Request};
use crate::store::{Account, Caps, DailyCaps, Store};
use crate::util::data_dir::DataDir;
use crate::util::progress::Progress;
use crate::util::text::{self, counted};

pub struct Pipeline {
    pub investigator: Arc<Investigator>,
    /// Where the models' work is booked. It is there whenever a model is named.
    pub store: Option<Store>,
    pub caps: Caps,
    /// With none, nothing is located.
    pub code: Option<(LocalCode, DataDir)>,
    /// How many of the worst groups get their suspects, and how many a diagnosis.
    pub max_located: usize,
    pub max_diagnosed: usize,
    /// How many doubtful items the structurer may decide after one poll.
    pub max_model_items: usize,
    pub filing: Option<Filing>,
    /// Where the groups are shown, and handed to the bot.
    pub inbox: Option<Inbox>,
}

impl Pipeline {
    /// Goes through the steps once or, with a time to wait between polls, for ever. `show` gets
    /// all items, their groups and what went wrong, whenever there is news.
    pub async fn run(
        &self,
        mut sources: Sources,
        mut memory: Memory,
        watch_every: Option<Duration>,
        mut show: impl FnMut(&Memory, &[Group], &[String]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        // What a failure or a restart has cut short is done again, news or none.
        let mut is_unfinished = true;
        loop {
            let (has_news, problems) = self
                .take_in(&mut sources, &mut memory, watch_every.is_some())
                .await?;
            if has_news || is_unfinished {
                let mut groups = group::build(&memory.items);
                let followed = self.keep_and_follow_up(&mut groups, &mut memory).await;
                let has_diagnosed = groups
                    .iter()
                    .flat_map(|group| &group.record)
                    .any(|record| record.explorer.is_some());
                if watch_every.is_none() || has_news || has_diagnosed {
                    show(&memory, &groups, &problems)?;
                }
                if watch_every.is_none() {
                    return followed.map(drop);
                }
                is_unfinished = followed
                    .inspect_err(|error| tracing::warn!("{error:#}"))
                    .unwrap_or(true);
            }
            tokio::time::sleep(watch_every.unwrap_or_default()).await;
        }
    }

    /// Reads and sorts the new items. Returns whether there were any, and what went wrong.
    async fn take_in(
        &self,
        sources: &mut Sources,
        memory: &mut Memory,
        is_watching: bool,
    ) -> anyhow::Result<(bool, Vec<String>)> {
        let polled = sources.poll(memory, is_watching).await;
        if !is_watching && polled.sources_read == 0 {
            ensure!(polled.failures.is_empty(), polled.failures.join("; "));
            bail!("there is no file to read");
        }
        let mut problems = [polled.problems, polled.failures].concat();
        let mut new = super::sort(polled.items, sources.mapping.as_ref());
        problems.extend(self.judge(&mut new).await);
        for problem in &problems {
            anstream::eprintln!("warning: {}", text::one_line(problem));
        }
        let now = memory.is_kept().then(jiff::Timestamp::now);
        new.iter_mut()
            .filter(|sorted| sorted.item.date.is_none())
            .for_each(|sorted| sorted.seen_at = now);
        let has_news = !new.is_empty();
        memory.add(new);
        Ok((has_news, problems))
    }

    /// Of the repository that issues are filed in.
    pub fn tracker_page(&self) -> Option<url::Url> {
        self.filing
            .as_ref()
            .and_then(|filing| filing.forge.site().repository_page(&filing.repository))
    }

    fn is_dry_run(&self) -> bool {
        self.filing.as_ref().is_some_and(|filing| filing.is_dry_run)
    }

    fn ledger(&self, repository_id: u64) -> Option<DailyCaps> {
        let account = Account {
            repository_id,
            ..Account::default()
        };
        Some(DailyCaps {
            store: self.store.clone()?,
            caps: self.caps,
            account,
        })
    }

    /// Has a model decide the doubtful items. Returns what the user should know of those that stay in doubt.
    async fn judge(&self, items: &mut [Sorted]) -> Option<String> {
        let Some((models, ledger)) = self.investigator.models.as_ref().zip(self.ledger(0)) else {
            let foreign = items
                .iter()
                .filter(|sorted| sorted.kind == Kind::Unsorted)
                .count();
            return (foreign > 0).then(|| format!("{} left unsorted for not being in English; BUGSLEUTH_STRUCTURER names a model for that", counted(foreign, "item")));
        };
        if !items.iter().any(judge::is_doubtful) {
            return None;
        }
        if self.is_dry_run() {
            return Some(
                "a dry run asks no model, so a real run may sort the doubtful items otherwise"
                    .into(),
            );
        }
        let decided = models.pay_for(Payer::Operator(&ledger), 0, &NoHooks, |allowance| {
            judge::decide(&models.structurer, items, self.max_model_items, allowance)
        });
        let cause = match decided.await {
            Ok(Ok(Ok(0))) => return None,
            Ok(Ok(Ok(left))) => {
                return Some(format!(
                    "the model did not decide {}; see --max-model-items",
                    counted(left, "doubtful item")
                ));
            }
            Ok(Ok(Err(error))) => error.to_string(),
            Ok(Err(_)) => "a daily cap is reached".into(),
            Err(error) => error.to_string(),
        };
        Some(format!("doubtful items keep the built-in verdict: {cause}"))
    }

    /// The inbox gets the groups even if the forge or the code cannot be reached. Returns whether the
    /// issues must be looked at again.
    async fn keep_and_follow_up(
        &self,
        groups: &mut [Group],
        memory: &mut Memory,
    ) -> anyhow::Result<bool> {
        memory.save().await?;
        let followed = self.follow_up(groups, memory).await;
        if let Some(inbox) = self.inbox.as_ref().filter(|_| !self.is_dry_run()) {
            inbox
                .publish(
                    groups,
                    memory,
                    self.tracker_page(),
                    followed.is_ok() || self.filing.is_none(),
                )
                .await?;
        }
        followed
    }

    async fn follow_up(&self, groups: &mut [Group], memory: &mut Memory) -> anyhow::Result<bool> {
        let defects = groups.partition_point(Group::is_defect);
        let groups = &mut groups[..defects];
        let Some(filing) = &self.filing else {
            return self.investigate(groups, memory, None).await.map(|()| false);
        };
        let store = self.inbox.as_ref().map(|inbox| &inbox.store);
        if let Some(store) = store {
            store.tie_to(filing.forge.name()).await?;
        }
        let mut tracker = filing
            .open(store)
            .await
            .with_context(|| format!("cannot read {}", filing.repository))?;
        groups
            .iter_mut()
            .for_each(|group| tracker.filer.link(group, &memory.items));
        group::order(groups);
        if let Some(inbox) = &self.inbox {
            inbox
                .recall_diagnoses(groups, memory, tracker.repository().info())
                .await?;
        }
        self.investigate(groups, memory, Some(&tracker)).await?;
        tracker.file(groups, memory).await
    }

    async fn investigate(
        &self,
        groups: &mut [Group],
        memory: &mut Memory,
        tracker: Option<&OpenFiling<'_>>,
    ) -> anyhow::Result<()> {
        let Some((local, data)) = &self.code else {
            return Ok(());
        };
        let mut policy = RepoConfig::read(&local.path)?.policy();
        if let Some(tracker) = tracker {
            policy = tracker.config.policy().and(policy);
        }
        let repository = tracker.map(|tracker| tracker.repository().info());
        let ledger = self.ledger(repository.map_or(0, |info| info.reference.id));

        let progress = Progress::on_stderr();
        let code = match tracker {
            Some(tracker) => tracker.code(local, data).await?,
            None => Code::local(local.clone(), data),
        };
        code.open(&policy, None, &NoHooks, &progress).await?;
        let mut diagnoses_left = if self.is_dry_run() {
            0
        } else {
            self.max_diagnosed
        };
        for (rank, group) in groups.iter_mut().take(self.max_located).enumerate() {
            let Some(report) = group.report() else {
                continue;
            };
            let is_wanted = group.issue.is_none() && memory.diagnosis_of(group).is_none();
            let is_due = diagnoses_left > 0 && is_wanted && group.is_due(rank, self.max_diagnosed);
            diagnoses_left -= usize::from(is_due);
            let request = |payer| Request {
                web: repository.map(|info| info.web.clone()),
                payer,
                progress: progress.clone(),
                ..Request::new(report.clone(), &code, policy.clone())
            };
            let payer = ledger
                .as_ref()
                .filter(|_| is_due)
                .map_or(Payer::Nobody, |ledger| Payer::Operator(ledger));
            let record = match self.investigator.investigate(request(payer)).await {
                Ok(record) => record,
                Err(error) => {
                    tracing::warn!("cannot diagnose group {}: {error}", group.id);
                    self.investigator
                        .investigate(request(Payer::Nobody))
                        .await?
                }
            };
            if record.explorer.is_some() {
                memory.keep_diagnosis(group, &record);
                memory.save().await?;
            }
            group.record = Some(record);
        }
        progress.finish();
        Ok(())
    }
}
