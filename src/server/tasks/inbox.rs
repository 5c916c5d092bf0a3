//! Files the groups that people have asked for on the page, keeps their issues up to date, and finishes
//! what a watch or an earlier release has left undone.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use tokio_util::sync::CancellationToken;

use crate::bot::jobs::JobContext;
use crate::bot::jobs::group::find;
use crate::store::inbox::Problems;
use crate::triage::filing::{Filing, Mandate};
use crate::triage::inbox::{self, Inbox, Scope};
use crate::triage::memory::Memory;
use crate::util::text;

const TICK: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_mins(1);

/// The issues are looked at after any change to the inbox, and at least this often. Carrying a large inbox
/// over takes seconds at a time, which would hold up deliveries on one of the runtime's threads.
pub fn start(context: Arc<JobContext>, every: Duration, stopping: CancellationToken) {
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || runtime.block_on(keep_up(&context, every, &stopping)));
}

async fn keep_up(context: &JobContext, every: Duration, stopping: &CancellationToken) {
    let mut last: Option<(i64, Instant)> = None;
    while !stopping.is_cancelled() {
        if let Ok(state) = context.store.inbox_state().await
            && last
                .is_none_or(|(revision, due)| revision != state.revision || due <= Instant::now())
        {
            let lines = round(context)
                .await
                .unwrap_or_else(|error| vec![format!("{error:#}")]);
            let lines = Vec::from_iter(lines.iter().map(|line| text::one_line(line)));
            lines.iter().for_each(|line| tracing::warn!("{line}"));
            let wait = if lines.is_empty() {
                every
            } else {
                every.min(RETRY_AFTER)
            };
            last = Some((state.revision, Instant::now() + wait));
            context
                .store
                .save_problems(
                    "page",
                    &[Problems { origin: 0, lines }],
                    every + RETRY_AFTER,
                )
                .await
                .ok();
        }
        tokio::time::sleep(TICK).await;
    }
}

/// Returns what went wrong with single repositories.
async fn round(context: &JobContext) -> anyhow::Result<Vec<String>> {
    let store = &context.store;
    let mut repositories = store.followed_repositories().await?;
    repositories.retain(|_| !context.settings.is_shadow);
    let state = store.inbox_state().await?;
    if repositories.is_empty()
        && state.counted == state.revision
        && !store.has_earlier_watch().await?
    {
        return Ok(Vec::new());
    }
    let mut inbox = Inbox::new(store.clone(), Vec::new(), None);
    inbox.begin_turn().await?;
    inbox::carry_over(&inbox).await?;
    let mut memory = Memory::Inbox(inbox);
    let mut problems = Vec::new();
    for name in repositories {
        let followed = follow(context, &name, &mut memory)
            .await
            .with_context(|| format!("cannot file or update the issues of {name}"));
        problems.extend(followed.err().map(|error| format!("{error:#}")));
    }
    inbox::refresh(store).await?;
    if let Memory::Inbox(inbox) = &mut memory {
        inbox.end_turn().await;
    }
    Ok(problems)
}

async fn follow(context: &JobContext, name: &str, memory: &mut Memory) -> anyhow::Result<()> {
    let mut groups = memory.groups(Scope::FollowedIn(name), Some(name)).await?;
    if groups.is_empty() {
        return Ok(());
    }
    find(context, name).await?;
    let filing = Filing {
        forge: context.forge.clone(),
        repository: name.into(),
        is_dry_run: false,
        mandate: Mandate::Asked,
        pace: context.settings.pace,
        ledgers: None,
    };
    let mut tracker = filing.open(Some(&context.store)).await?;
    let linked = tracker.link(&mut groups, memory).await;
    tracker.file(&mut groups, memory).await?;
    linked
}
