//! The two steps of a job. Either may be repeated after a crash or a failure at any point.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use http::StatusCode;

use super::comment::{self, Answer};
use super::{Bot, intake, retry, worker};
use crate::blocking;
use crate::diagnosis::render::{self, Venue};
use crate::diagnosis::{Finding, Outcome};
use crate::explore::Exploration;
use crate::github::{Reaction, Repository, RepositoryClient};
use crate::investigate::{Case, Failure, Start};
use crate::progress::Progress;
use crate::repo::mirror::{FetchError, Refs};
use crate::repo::snapshot::Snapshot;
use crate::report::EmptyReport;
use crate::store::{Ending, Job};

/// A fault that may pass is kept off the issue for this many attempts, a few seconds in all.
const QUIET_ATTEMPTS: u32 = 3;

/// Asks GitHub whether a command's author may give it, and shows them the answer.
pub async fn authorize(bot: &Bot, job: &Job) -> anyhow::Result<Ending> {
    let command = job
        .request
        .command
        .as_ref()
        .context("the job has no command")?;
    let github = enter(bot, job).await?;
    let (reaction, ending) = if github.can_triage(&command.author).await? {
        (Reaction::Eyes, Ending::Authorized)
    } else {
        (Reaction::ThumbsDown, Ending::Refused)
    };
    react(&github, job, reaction).await;
    Ok(ending)
}

/// Finds the answer, unless an earlier attempt stored one, and posts it.
pub async fn diagnose(bot: &Arc<Bot>, job: &Job) -> anyhow::Result<Ending> {
    let github = enter(bot, job).await?;
    let answer = match &job.answer {
        Some(stored) => serde_json::from_str(stored)?,
        None => find_answer(bot, &github, job).await?,
    };
    publish(bot, &github, job, &answer).await?;
    let (reaction, ending) = match answer {
        Answer::Failure(error) => (Reaction::Confused, Ending::Failed { error }),
        Answer::Diagnosis(_) | Answer::Suspects(_) => (Reaction::Rocket, Ending::Done),
    };
    react(&github, job, reaction).await;
    Ok(ending)
}

async fn enter(bot: &Bot, job: &Job) -> anyhow::Result<RepositoryClient> {
    let request = &job.request;
    let name = request.repository_name.clone().try_into()?;
    let repository = Repository {
        id: request.repository_id,
        name,
    };
    let github = bot.app.enter(request.installation_id, &repository).await.map_err(|error| {
        let advice = match error.status() {
            Some(StatusCode::UNAUTHORIZED) => {
                "check BUGSLEUTH_APP_ID, BUGSLEUTH_PRIVATE_KEY_FILE and this machine's clock"
            }
            Some(status) if status.is_client_error() => {
                "install the App on this repository, with write access to issues and read access to contents"
            }
            _ => "cannot reach the repository",
        };
        anyhow::Error::new(error).context(advice)
    })?;
    anyhow::ensure!(
        github.repository().id == repository.id,
        "the name now belongs to another repository: comment /diagnose on the issue again"
    );
    Ok(github)
}

/// Stores what it returns. An error means that the attempt should be made again.
async fn find_answer(
    bot: &Arc<Bot>,
    github: &RepositoryClient,
    job: &Job,
) -> anyhow::Result<Answer> {
    let run = worker::isolated(investigate(bot.clone(), github.clone(), job.clone()));
    let (answer, finding) = match run.await {
        Ok(finding) => (
            answer_for(&finding, github),
            Some(finding.to_json().to_string()),
        ),
        Err(error)
            if retry::passes_after(&error).is_some() && job.attempts < retry::MAX_ATTEMPTS =>
        {
            if job.attempts > QUIET_ATTEMPTS && error.is::<FetchError>() {
                publish(
                    bot,
                    github,
                    job,
                    &Answer::Failure(public_summary(&error).into()),
                )
                .await?;
            }
            return Err(error);
        }
        Err(error) => {
            tracing::error!("{error:#}");
            (Answer::Failure(public_summary(&error).into()), None)
        }
    };
    bot.store
        .save_answer(job.id, &serde_json::to_string(&answer)?, finding.as_deref())
        .await?;
    Ok(answer)
}

async fn investigate(bot: Arc<Bot>, github: RepositoryClient, job: Job) -> anyhow::Result<Finding> {
    let progress = Progress::hidden();
    let hint = job
        .request
        .command
        .as_ref()
        .and_then(|command| command.hint.as_deref());
    let report = intake::read_report(&github, job.request.issue, hint).await?;
    let (folders, newest) =
        intake::fetch(&github, Refs::DefaultBranch, &bot.data, &progress).await?;
    let checkpoint = job
        .exploration
        .and_then(|json| serde_json::from_str(&json).ok());
    let (snapshot, start) =
        blocking::run(move || snapshot_for(&folders.mirror, &newest, checkpoint)).await?;
    let case = Case {
        report,
        snapshot,
        cache: folders.cache,
        start,
    };
    let store = &bot.store;
    let save = |exploration: Exploration| async move {
        Ok(store
            .save_exploration(job.id, &serde_json::to_string(&exploration)?)
            .await?)
    };
    let finding = bot.investigator.investigate(case, save, &progress).await?;
    tracing::info!("used {}", render::effort_and_cost(&finding));
    Ok(finding)
}

/// A checkpoint holds only for the commit that was explored, so that commit is used while the
/// mirror has it.
fn snapshot_for(
    mirror: &Path,
    newest: &str,
    checkpoint: Option<Exploration>,
) -> anyhow::Result<(Snapshot, Start)> {
    let resumed = checkpoint.and_then(|exploration| {
        let snapshot = Snapshot::of_commit(mirror, exploration.commit.as_deref()?).ok()?;
        Some((snapshot, Start::Resume(Box::new(exploration))))
    });
    resumed.map_or_else(
        || Ok((Snapshot::of_commit(mirror, newest)?, Start::Afresh)),
        Ok,
    )
}

fn answer_for(finding: &Finding, github: &RepositoryClient) -> Answer {
    let context = render::Context {
        repository_url: Some(github.hosts().web_url(&github.repository().name)),
        date: jiff::Timestamp::now()
            .to_zoned_datetime(jiff::tz::TimeZone::UTC)
            .date(),
        venue: Venue::Issue,
    };
    let markdown = render::markdown(finding, &context);
    match finding.outcome {
        Outcome::Diagnosed(_) => Answer::Diagnosis(markdown),
        _ => Answer::Suspects(markdown),
    }
}

/// Fixed words only: an error's own text may hold paths, addresses or a server's reply.
fn public_summary(error: &anyhow::Error) -> &'static str {
    if let Some(failure) = error.downcast_ref::<Failure>() {
        return failure.public_summary();
    }
    match error.downcast_ref() {
        Some(FetchError::Empty) => "The repository has no commits, so there is no code to read.",
        Some(FetchError::Missing | FetchError::Refused) => {
            "GitHub would not hand over the code. The App needs read access to the contents."
        }
        Some(FetchError::Unreachable(_) | FetchError::Storage(_)) => {
            "The code could not be fetched. The operator's log has the reason."
        }
        None if error.is::<EmptyReport>() => "The issue has no text. Describe the bug in it.",
        None => "Something went wrong in bugsleuth. The operator's log has the reason.",
    }
}

/// Looks for our comment each time, since a write that timed out may still have landed.
async fn publish(
    bot: &Bot,
    github: &RepositoryClient,
    job: &Job,
    answer: &Answer,
) -> anyhow::Result<()> {
    let issue = job.request.issue;
    let mut marked = github.comments(issue).await?;
    marked.retain(|comment| comment::is_marked(comment.text()));
    if !marked.is_empty() {
        let login = bot.app.login().await?;
        marked.retain(|comment| comment.author().eq_ignore_ascii_case(&login));
    }
    match marked.first() {
        Some(ours) => {
            github
                .edit_comment(ours.id, &comment::compose(Some(ours.text()), answer))
                .await?
        }
        None => {
            github
                .create_comment(issue, &comment::compose(None, answer))
                .await?
        }
    }
    Ok(())
}

/// A courtesy, so a deleted comment or a failed call does not stop the job.
async fn react(github: &RepositoryClient, job: &Job, reaction: Reaction) {
    if let Some(command) = &job.request.command
        && let Err(error) = github.react(command.comment_id, reaction).await
    {
        tracing::warn!("cannot react to the command: {error}");
    }
}
