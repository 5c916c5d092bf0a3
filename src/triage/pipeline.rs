//! The steps of triage in order: read, sort, group, investigate and file.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};

use super::filing::{Filing, OpenFiling};
use super::group::{Group, Listing};
use super::identity::digest;
use super::inbox::{self, Scope};
use super::judge::Judge;
use super::local::StateFile;
use super::memory::Memory;
use super::sources::Sources;
use super::{earlier, intake};
use crate::config::RepoConfig;
use crate::investigate::{Code, Investigator, LocalCode, NoHooks, Payer, Request};
use crate::store::inbox::{GroupId, GroupRow, Problems};
use crate::store::{Account, Caps, DailyCaps, Store};
use crate::util::data_dir::DataDir;
use crate::util::progress::Progress;
use crate::util::text;

/// The page shows what went wrong until the next poll, which for a run from cron may be this far off.
const LONGEST_INTERVAL: Duration = Duration::from_hours(48);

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
    /// How many of the worst the bot is to diagnose, beside the crashes and the news.
    pub max_handed_over: usize,
    /// How many doubtful items the structurer may decide after one poll.
    pub max_model_items: usize,
    pub filing: Option<Filing>,
}

pub type Show<'a> = &'a mut (dyn FnMut(&Listing) -> anyhow::Result<()> + Send);

/// One process's polls.
pub struct Polls<'a> {
    pub sources: Sources,
    pub memory: Memory,
    /// Whether an item with no date is dated by when it is first seen.
    pub is_monitor: bool,
    /// With none, there is one poll.
    pub every: Option<Duration>,
    /// A state file that is kept up beside the inbox.
    pub copy: Option<StateFile>,
    /// Where an earlier release may have left a state file.
    pub earlier_state: Option<std::path::PathBuf>,
    /// A later poll under the same name replaces what this one has said went wrong.
    pub name: String,
    /// It is called whenever there is news.
    pub show: Option<Show<'a>>,
}

/// What one poll leaves to the next.
#[derive(Default)]
struct Leftovers {
    has_carried_over: bool,
    /// The inbox's last decision, when all groups were last gone through without a failure.
    finished_at: Option<i64>,
    /// Why a model could not be asked at the last news.
    model_problems: Vec<String>,
}

impl Pipeline {
    pub async fn run(&self, mut polls: Polls<'_>) -> anyhow::Result<()> {
        let mut left = Leftovers::default();
        loop {
            let polled = self.poll(&mut polls, &mut left).await;
            if let Memory::Inbox(inbox) = &mut polls.memory {
                let mut problems = polls.sources.problems();
                let failure = polled
                    .as_ref()
                    .err()
                    .filter(|_| polls.sources.has_read_any())
                    .map(|error| format!("{error:#}"));
                let lines = left
                    .model_problems
                    .iter()
                    .cloned()
                    .chain(failure)
                    .map(|line| text::one_line(&line))
                    .collect();
                problems.push(Problems {
                    origin: digest(&polls.name),
                    lines,
                });
                let shown_for = polls
                    .every
                    .map_or(LONGEST_INTERVAL, |every| every * 2 + Duration::from_mins(1));
                if let Err(error) = inbox
                    .store
                    .save_problems(&polls.name, &problems, shown_for)
                    .await
                {
                    tracing::warn!("cannot store what went wrong: {error}");
                }
                inbox.end_turn().await;
            }
            let Some(every) = polls.every else {
                return polled;
            };
            if let Err(error) = polled {
                tracing::warn!("{error:#}");
            }
            tokio::time::sleep(every).await;
        }
    }

    async fn poll(&self, polls: &mut Polls<'_>, left: &mut Leftovers) -> anyhow::Result<()> {
        // What a failure or a restart has cut short is done again, news or none.
        let finished_at = left.finished_at.take();
        let mut decided = 0;
        if let Memory::Inbox(inbox) = &mut polls.memory {
            inbox.begin_turn().await?;
            decided = inbox.store.inbox_state().await?.decided;
        }
        if !left.has_carried_over {
            carry_over(polls).await?;
            left.has_carried_over = true;
        }
        let (has_news, problems) = self.take_in(polls, left).await?;
        let memory = &mut polls.memory;
        let tracker = self.filing.as_ref().map(|filing| &*filing.repository);
        if !has_news && finished_at == Some(decided) {
            let is_unchanged = self.look_at_issues(memory, tracker).await?;
            left.finished_at = finished_at.filter(|_| is_unchanged);
            return Ok(());
        }

        let mut groups = memory.groups(Scope::All, tracker).await?;
        let followed = self.follow_up(&mut groups, memory).await;
        memory.save()?;
        if let Memory::Inbox(inbox) = memory {
            inbox.hand_over(&groups, self.max_handed_over).await?;
            inbox::refresh(&inbox.store).await?;
            if let Some(file) = &polls.copy {
                file.write(&inbox.to_local().await?)?;
            }
        }
        let has_diagnosed = groups
            .iter()
            .flat_map(|group| &group.record)
            .any(|record| record.explorer.is_some());
        if let Some(show) = polls
            .show
            .as_mut()
            .filter(|_| polls.every.is_none() || has_news || has_diagnosed)
        {
            let listing = Listing {
                entries: &memory.entries().await?,
                groups: &groups,
                problems: &problems,
            };
            show(&listing)?;
        }
        let has_opened_an_issue = followed?;
        left.finished_at = (!has_opened_an_issue).then_some(decided);
        Ok(())
    }

    /// Reads, sorts and groups the new items. Returns whether there were any, and what went wrong.
    async fn take_in(
        &self,
        polls: &mut Polls<'_>,
        left: &mut Leftovers,
    ) -> anyhow::Result<(bool, Vec<String>)> {
        let now = polls.is_monitor.then(jiff::Timestamp::now);
        let Polls {
            sources,
            memory,
            every,
            ..
        } = polls;
        let polled = sources.poll(memory, every.is_some()).await;
        if every.is_none() && !sources.has_read_any() {
            ensure!(polled.problems.is_empty(), polled.problems.join("; "));
            bail!("there is no file to read");
        }
        let (mut additions, remarks) =
            intake::take_in(polled.hauls, memory, sources.mapping.as_ref(), now).await?;
        let has_news = !additions.arrivals.is_empty();
        let mut judge = Judge::new(
            &self.investigator,
            self.ledger(0),
            self.max_model_items,
            self.is_dry_run(),
        );
        let unplaced = additions
            .arrivals
            .iter_mut()
            .filter(|arrival| !arrival.is_placed);
        let mut unplaced = Vec::from_iter(unplaced.map(|arrival| &mut arrival.entry));
        if !unplaced.is_empty() {
            judge
                .sort(unplaced.iter_mut().map(|entry| &mut entry.sorted).collect())
                .await;
            let new = memory.assigner().await?.assign(&mut unplaced);
            let joins = judge.settle(&new).await;
            let mut id = memory
                .reserve_groups(joins.iter().filter(|other| other.is_none()).count())
                .await?;
            let mut ids = Vec::<GroupId>::new();
            let lasting = |group: GroupId, ids: &[GroupId]| {
                if group < 0 {
                    ids[(-1 - group) as usize]
                } else {
                    group
                }
            };
            for (group, other) in new.into_iter().zip(joins) {
                if other.is_none() {
                    id += 1;
                    additions.groups.push(GroupRow {
                        id,
                        name: group.name,
                        merged_into: None,
                    });
                }
                ids.push(other.map_or(id, |other| lasting(other, &ids)));
            }
            unplaced
                .iter_mut()
                .for_each(|entry| entry.group = lasting(entry.group, &ids));
            left.model_problems.clone_from(&judge.failures);
        }
        if !additions.origins.is_empty() {
            memory.add(additions).await?;
        }
        sources.note_stored(polled.files);
        let problems = [polled.problems, remarks, judge.remarks, judge.failures].concat();
        for problem in &problems {
            anstream::eprintln!("warning: {}", text::one_line(problem));
        }
        Ok((has_news, problems))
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

    async fn open_tracker(&self, memory: &Memory) -> anyhow::Result<Option<OpenFiling<'_>>> {
        let Some(filing) = &self.filing else {
            return Ok(None);
        };
        let tracker = filing.open(memory.store()).await;
        Ok(Some(tracker.with_context(|| {
            format!("cannot read {}", filing.repository)
        })?))
    }

    /// All that a poll with nothing new does. Returns whether every group's status is as it was.
    async fn look_at_issues(
        &self,
        memory: &mut Memory,
        tracker: Option<&str>,
    ) -> anyhow::Result<bool> {
        let Some(store) = memory.store().filter(|_| tracker.is_some()).cloned() else {
            return Ok(true);
        };
        let mut groups = memory.groups(Scope::WithIssue, tracker).await?;
        let statuses = |groups: &[Group]| {
            Vec::from_iter(groups.iter().map(|group| (group.id, group.status())))
        };
        let before = statuses(&groups);
        if let Some(mut tracker) = self.open_tracker(memory).await? {
            tracker.link(&mut groups, memory).await?;
        }
        inbox::refresh(&store).await?;
        Ok(statuses(&groups) == before)
    }

    /// Returns whether an issue was opened.
    async fn follow_up(&self, groups: &mut [Group], memory: &mut Memory) -> anyhow::Result<bool> {
        let Some(mut tracker) = self.open_tracker(memory).await? else {
            return self.investigate(groups, memory, None).await.map(|()| false);
        };
        let linked = tracker.link(groups, memory).await;
        self.investigate(groups, memory, Some(&tracker)).await?;
        let has_opened = tracker.file(groups, memory).await?;
        linked.map(|()| has_opened)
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
        let defects = groups.iter_mut().filter(|group| group.is_defect());
        for (rank, group) in defects.take(self.max_located).enumerate() {
            let Some(report) = group.summary.report() else {
                continue;
            };
            let is_wanted = group.issue().is_none() && group.lacks_a_diagnosis();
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
                    tracing::warn!("cannot diagnose group {}: {error}", group.name);
                    memory.note_failure(group, &error.to_string()).await?;
                    self.investigator
                        .investigate(request(Payer::Nobody))
                        .await?
                }
            };
            memory.keep(group, record).await?;
        }
        progress.finish();
        Ok(())
    }
}

async fn carry_over(polls: &Polls<'_>) -> anyhow::Result<()> {
    let Memory::Inbox(inbox) = &polls.memory else {
        return Ok(());
    };
    inbox::carry_over(inbox).await?;
    if let Some(file) = &polls.copy {
        inbox.take_state(earlier::read_state(&file.path)?).await?;
    }
    if let Some(file) = polls.earlier_state.as_ref().filter(|file| file.exists()) {
        inbox.take_state(earlier::read_state(file)?).await?;
        std::fs::rename(file, file.with_added_extension("imported"))?;
    }
    Ok(())
}
