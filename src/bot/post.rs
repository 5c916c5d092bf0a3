//! Writing to GitHub, so that an issue ends with one comment.
//!
//! A lease cannot stop a request that is already on its way, and a write that timed out may still
//! land. So we look for our comment before we write, again afterwards, and once more later, and
//! each time keep the oldest and delete the rest.

use std::sync::Arc;
use std::time::Duration;

use tracing::Instrument;

use super::comment::{self, Answer};
use super::speech::OurComment;
use super::{Bot, access, failure, worker};
use crate::github::{IssueComment, Reaction, RepositoryClient};
use crate::store::Job;

#[derive(Clone)]
pub struct Poster {
    bot: Arc<Bot>,
    job: Job,
    pub github: RepositoryClient,
}

impl Poster {
    pub async fn enter(bot: &Arc<Bot>, job: &Job) -> anyhow::Result<Self> {
        Ok(Self {
            github: access::enter(bot, &job.request).await?,
            bot: bot.clone(),
            job: job.clone(),
        })
    }

    pub async fn our_comment(&self) -> anyhow::Result<OurComment> {
        Ok(match self.bot.store.has_spoken(&self.job.request).await? {
            false => OurComment::NoneYet,
            true if self.ours().await?.is_empty() => OurComment::Removed,
            true => OurComment::Present,
        })
    }

    pub async fn withdraw(&self) -> anyhow::Result<()> {
        for comment in self.ours().await? {
            self.pace().await?;
            self.github.delete_comment(comment.id).await?;
        }
        Ok(())
    }

    /// `is_asking` is whether the comment now asks the reporter something, if the answer changes that.
    pub async fn publish(&self, answer: &Answer, is_asking: Option<bool>) -> anyhow::Result<()> {
        let publish = async {
            self.pace().await?;
            let Bot { store, rules, .. } = &*self.bot;
            store
                .intend_to_post(self.job.lease, rules.recheck_after)
                .await?;
            // Losing the lease ends the attempt, but must not part a write from the check after it.
            let poster = self.clone();
            let answer = answer.clone();
            tokio::spawn(async move { poster.write(&answer).await }.in_current_span()).await?
        };
        self.bot.metrics.time("post", publish).await?;
        Ok(self
            .bot
            .store
            .set_spoken(&self.job.request, true, is_asking)
            .await?)
    }

    async fn write(&self, answer: &Answer) -> anyhow::Result<()> {
        let Bot { store, rules, .. } = &*self.bot;
        let ours = self.ours().await?;
        // The look may have taken long. From here to the write, next to no time passes.
        store.renew(self.job.lease, rules.lease).await?;
        if self.update(&ours, answer).await? {
            return self.delete_all_but_oldest(&ours).await;
        }
        let body = comment::compose(None, answer);
        let created = self
            .github
            .create_comment(self.job.request.issue, &body)
            .await;
        worker::persist(async || {
            Ok(store
                .recheck_after(self.job.lease.job, rules.recheck_after)
                .await?)
        })
        .await?;
        created?;
        let ours = self.ours().await?;
        if ours.len() > 1 && store.renew(self.job.lease, rules.lease).await.is_ok() {
            self.pace().await?;
            self.update(&ours, answer).await?;
        }
        self.delete_all_but_oldest(&ours).await
    }

    /// Puts the answer into our oldest comment. Returns whether there is one.
    async fn update(&self, ours: &[IssueComment], answer: &Answer) -> anyhow::Result<bool> {
        let Some(oldest) = ours.first() else {
            return Ok(false);
        };
        let body = comment::compose(Some(oldest.text()), answer);
        if body == oldest.text() {
            return Ok(true);
        }
        match self.github.edit_comment(oldest.id, &body).await {
            Err(error) if error.is_gone() => Ok(false),
            edited => Ok(edited.map(|()| true)?),
        }
    }

    async fn delete_all_but_oldest(&self, ours: &[IssueComment]) -> anyhow::Result<()> {
        for extra in ours.iter().skip(1) {
            self.pace().await?;
            self.github.delete_comment(extra.id).await?;
            tracing::warn!("deleted a second comment of ours");
        }
        Ok(())
    }

    /// Oldest first. Anyone can write our marker, so the author counts too.
    pub async fn ours(&self) -> anyhow::Result<Vec<IssueComment>> {
        let mut marked = self.github.comments(self.job.request.issue).await?;
        marked.retain(|comment| comment::is_marked(comment.text()));
        if !marked.is_empty() {
            let login = self.bot.identity.login(&self.github).await?;
            marked.retain(|comment| comment.author().eq_ignore_ascii_case(&login));
        }
        Ok(marked)
    }

    /// A courtesy, so a deleted comment or a failed call does not stop the job.
    pub async fn react(&self, comment: u64, reaction: Reaction) {
        if self.bot.rules.is_shadow {
            return;
        }
        let reacted = async {
            self.pace().await?;
            anyhow::Ok(self.github.react(comment, reaction).await?)
        };
        if let Err(error) = reacted.await {
            tracing::warn!("cannot react to the command: {error}");
        }
    }

    pub async fn react_to_commands(&self, reaction: Reaction) {
        for comment in self
            .bot
            .store
            .commands_of(&self.job)
            .await
            .unwrap_or_default()
        {
            self.react(comment, reaction).await;
        }
    }

    pub async fn pace(&self) -> sqlx::Result<()> {
        pace(&self.bot, self.github.installation_id()).await
    }
}

/// Waits until the installation may write again.
pub async fn pace(bot: &Bot, installation_id: u64) -> sqlx::Result<()> {
    let wait = bot
        .store
        .book_write(installation_id, bot.rules.write_interval)
        .await?;
    if !wait.is_zero() {
        tokio::time::sleep(wait).await;
    }
    Ok(())
}

/// Takes the later look at each issue that we wrote to, or meant to.
pub async fn recheck(bot: Arc<Bot>) {
    let retry = bot.rules.recheck_after.max(Duration::from_secs(2));
    loop {
        let Ok(Some((job, again_at))) = bot.store.claim_recheck(retry).await else {
            tokio::time::sleep(worker::POLL).await;
            continue;
        };
        let look = {
            let bot = bot.clone();
            let job = job.clone();
            async move {
                let poster = Poster::enter(&bot, &job).await?;
                poster.delete_all_but_oldest(&poster.ours().await?).await
            }
        };
        let span = worker::span(&job);
        match worker::isolated(look).instrument(span.clone()).await {
            Err(error) if failure::next_attempt(&error, 1, retry).is_some() => {
                worker::share_rate_limit(&bot, &job, &error).await;
                tracing::warn!(parent: &span, "cannot check the comment yet: {error:#}");
            }
            _ => {
                bot.store.rechecked(job.lease.job, again_at).await.ok();
                tracing::debug!(parent: &span, "comment checked");
            }
        }
    }
}
