//! One issue's thread, and writing to it so that it ends with one comment of ours, and one
//! reply to each question.
//!
//! A lease cannot stop a request that is already on its way, and a write that timed out may still
//! land. So we look for our comment before we write, again afterwards, and once more later, and
//! each time keep the oldest and delete the rest.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::OnceCell;

use super::exit::EarlyExit;
use super::policy::admit;
use super::policy::command::SlashCommand;
use super::policy::comment::Slot;
use super::policy::comment::{self, Answer};
use crate::config::ConfigError;
use crate::config::RepoConfig;
use crate::forge::{Comment, Issue, Reaction, Repository};
use crate::investigate::RunError;
use crate::render::Phrases;
use crate::store::Trigger;

/// What a caller must do around each write.
#[async_trait]
pub trait WriteGuard: Send + Sync {
    /// Waits until the forge's limits allow another write.
    async fn wait_for_turn(&self) -> Result<(), RunError>;

    /// Fails if someone else has taken the work over.
    async fn confirm(&self) -> Result<(), RunError> {
        Ok(())
    }

    /// Called once a new comment has been asked for, whatever the answer was.
    async fn after_create(&self) -> Result<(), RunError> {
        Ok(())
    }
}

#[derive(Clone)]
pub struct Thread {
    pub repository: Arc<dyn Repository>,
    pub trigger: Trigger,
    pub guard: Arc<dyn WriteGuard>,
    /// In shadow mode no reaction or label is written.
    pub is_shadow: bool,
    /// Read once for each attempt.
    pub config: Arc<OnceCell<Result<RepoConfig, ConfigError>>>,
}

impl Thread {
    /// The issue as it stands, unless no comment can or should go on it.
    pub async fn issue(&self) -> Result<Issue, EarlyExit> {
        let issue = match self.repository.issue(self.trigger.issue).await {
            Err(error) if error.is_gone() => {
                return Err(EarlyExit::Skip("the issue was deleted or transferred"));
            }
            issue => issue?,
        };
        match admit::obstacle(&self.trigger, self.repository.info(), &issue) {
            Some(reason) => Err(EarlyExit::Skip(reason)),
            None => Ok(issue),
        }
    }

    /// Those with our result, oldest first.
    pub async fn our_comments(&self) -> Result<Vec<Comment>, RunError> {
        self.ours_in(Slot::Result).await
    }

    pub async fn ours_in(&self, slot: Slot) -> Result<Vec<Comment>, RunError> {
        ours_on(&*self.repository, self.trigger.issue, slot).await
    }

    pub async fn config(&self) -> Result<&Result<RepoConfig, ConfigError>, RunError> {
        Ok(self
            .config
            .get_or_try_init(|| RepoConfig::load(&*self.repository))
            .await?)
    }

    pub async fn wants_review(&self) -> Result<bool, RunError> {
        Ok(self
            .config()
            .await?
            .as_ref()
            .is_ok_and(|config| config.review))
    }

    /// A mistake in the configuration must not keep it from being reported, so then it is English.
    pub async fn phrases(&self) -> Phrases {
        let config = self
            .config()
            .await
            .ok()
            .and_then(|config| config.as_ref().ok());
        Phrases::new(
            config
                .and_then(|config| config.policy().language)
                .as_deref(),
        )
    }

    /// Puts the answer into its comment, and returns that comment's whole text.
    pub async fn write(&self, answer: &Answer) -> Result<String, RunError> {
        let phrases = match answer {
            Answer::Diagnosis(_) => Phrases::default(),
            _ => self.phrases().await,
        };
        // The first comment is mended first, since the reply says that it has been.
        if let Answer::Reply {
            revised: Some(revised),
            ..
        } = answer
            && (matches!(**revised, Answer::Diagnosis(_)) || !self.our_comments().await?.is_empty())
        {
            self.write_one(revised, &phrases).await?;
        }
        self.write_one(answer, &phrases).await
    }

    async fn write_one(&self, answer: &Answer, phrases: &Phrases) -> Result<String, RunError> {
        self.guard.wait_for_turn().await?;
        let ours = self.ours_in(answer.slot()).await?;
        // Reading the comments may have taken long, and from here to the write next to no time passes.
        self.guard.confirm().await?;
        if let Some(body) = self.edit_oldest(&ours, answer, phrases).await? {
            self.delete_all_but_oldest(&ours).await?;
            return Ok(body);
        }
        let mut body = comment::compose(None, answer, phrases);
        let created = self
            .repository
            .create_comment(self.trigger.issue, &body)
            .await;
        self.guard.after_create().await?;
        created?;
        let ours = self.ours_in(answer.slot()).await?;
        if ours.len() > 1 && self.guard.confirm().await.is_ok() {
            self.guard.wait_for_turn().await?;
            body = self
                .edit_oldest(&ours, answer, phrases)
                .await?
                .unwrap_or(body);
        }
        self.delete_all_but_oldest(&ours).await?;
        Ok(body)
    }

    /// Returns the comment's new text, or `None` if there is no comment to edit.
    async fn edit_oldest(
        &self,
        ours: &[Comment],
        answer: &Answer,
        phrases: &Phrases,
    ) -> Result<Option<String>, RunError> {
        let Some(oldest) = ours.first() else {
            return Ok(None);
        };
        let body = comment::compose(Some(&oldest.text), answer, phrases);
        if body != oldest.text {
            match self.repository.edit_comment(oldest.id, &body).await {
                Err(error) if error.is_gone() => return Ok(None),
                edited => edited?,
            }
        }
        Ok(Some(body))
    }

    pub async fn delete_all_but_oldest(&self, ours: &[Comment]) -> Result<(), RunError> {
        for extra in ours.iter().skip(1) {
            self.delete(extra).await?;
            tracing::warn!("deleted a second comment of ours");
        }
        Ok(())
    }

    pub async fn delete_our_comments(&self) -> Result<(), RunError> {
        for comment in self.our_comments().await? {
            self.delete(&comment).await?;
        }
        Ok(())
    }

    async fn delete(&self, comment: &Comment) -> Result<(), RunError> {
        self.guard.wait_for_turn().await?;
        match self.repository.delete_comment(comment.id).await {
            Err(error) if !error.is_gone() => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// A courtesy, so a deleted comment or a failed call does not stop the job.
    pub async fn react(&self, comment: u64, reaction: Reaction) {
        if self.is_shadow {
            return;
        }
        let reacted = async {
            self.guard.wait_for_turn().await?;
            Ok::<_, RunError>(self.repository.react(comment, reaction).await?)
        };
        if let Err(error) = reacted.await {
            tracing::warn!("cannot react to the command: {error}");
        }
    }

    /// Reacts to the comment that gave the trigger's command, if one did.
    pub async fn react_to_command(&self, reaction: Reaction) {
        if let Some(command) = &self.trigger.command {
            self.react(command.comment_id, reaction).await;
        }
    }

    /// Shows that a command which needs no run has been dealt with.
    pub async fn acknowledge(&self, command: SlashCommand<'_>) {
        let reaction = match command {
            SlashCommand::Unknown(_) => Reaction::Confused,
            _ => Reaction::Rocket,
        };
        self.react_to_command(reaction).await;
    }
}

/// Our comments in one slot of an issue, oldest first. Anyone can write our marker, so the author counts too.
pub async fn ours_on(
    repository: &dyn Repository,
    issue: u64,
    slot: Slot,
) -> Result<Vec<Comment>, RunError> {
    let mut marked = repository.comments(issue).await?;
    marked.retain(|comment| Slot::marked_in(&comment.text) == Some(slot));
    if !marked.is_empty() {
        let login = repository.own_login().await?;
        marked.retain(|comment| comment.author.login.eq_ignore_ascii_case(&login));
    }
    Ok(marked)
}
