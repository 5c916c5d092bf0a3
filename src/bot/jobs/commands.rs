//! Carrying out the commands that need a database and no model.

use super::earlier::EarlierRuns;
use super::poster::Poster;
use crate::bot::discussion;
use crate::bot::exit::EarlyExit;
use crate::bot::policy::command::SlashCommand;
use crate::bot::policy::comment::Answer;
use crate::bot::policy::posting::PostingFacts;
use crate::forge::Reaction;
use crate::render::{self, inert};
use crate::report::follow_up::Statement;
use crate::store::{Decision, DecisionKind, JobResult, MAX_NOTES, Note};
use crate::util::text;

const MAX_NOTE_CHARS: usize = 500;

pub async fn obey(poster: &Poster<'_>, command: SlashCommand<'_>) -> Result<JobResult, EarlyExit> {
    let Poster {
        thread, store, job, ..
    } = poster;
    thread.issue().await?;
    let mut written = None;
    let notice = match command {
        SlashCommand::Dismiss => {
            store.set_spoken(&job.trigger, true, Some(false)).await?;
            store.withdraw_results(&job.trigger).await?;
            thread.delete_our_comments().await?;
            None
        }
        SlashCommand::Publish => {
            written = publish(poster).await?;
            written.is_none().then(|| {
                "**There is nothing to publish.** No result is held for this issue.".into()
            })
        }
        SlashCommand::Remember(text) => remember(poster, text).await?,
        SlashCommand::Forget(which) => forget(poster, which).await?,
        SlashCommand::Help | SlashCommand::Unknown(_) => {
            Some(command.help(&thread.phrases().await))
        }
        SlashCommand::Run { .. } | SlashCommand::Ask(_) | SlashCommand::Wrong(_) => {
            unreachable!("these get a run")
        }
    };
    let has_failed = notice.is_some()
        && match command {
            SlashCommand::Remember(_) => true,
            // With nothing named, it only asks for the list.
            SlashCommand::Forget(which) => !which.is_empty(),
            _ => false,
        };
    if let Some(notice) = notice {
        written = Some(poster.write(Answer::Notice(notice), false).await?);
    }
    if written.is_some() {
        let decision = Decision {
            kind: DecisionKind::Posted,
            reason: "a maintainer asked".into(),
            written,
        };
        store.save_decision(job.lease, &decision).await?;
    }
    if has_failed {
        thread.react_to_command(Reaction::Confused).await;
    } else {
        thread.acknowledge(command).await;
    }
    Ok(JobResult::Done)
}

/// Takes the result out of the comment, and keeps the reason for all later runs.
pub async fn reject(poster: &Poster<'_>, why: &str) -> Result<(), EarlyExit> {
    let Poster {
        thread, store, job, ..
    } = poster;
    thread.issue().await?;
    let posted = thread
        .our_comments()
        .await?
        .first()
        .and_then(discussion::result_in);
    let is_posted = posted.is_some();
    let recorded = EarlierRuns::load(store, &job.trigger)
        .await?
        .fit_for(&*thread.repository)
        .standing()
        .map(render::earlier_result);
    let (author, comment) = source(poster);
    store
        .reject(
            &job.trigger,
            comment,
            &discussion::rejection(author, why, recorded.or(posted)),
        )
        .await?;
    if is_posted && !thread.is_shadow {
        poster.write(Answer::Withdrawn, false).await?;
    }
    Ok(())
}

/// Posts all that is held, and returns what was written last.
async fn publish(poster: &Poster<'_>) -> Result<Option<String>, EarlyExit> {
    let mut last = None;
    for held in poster.store.held(&poster.job.trigger).await? {
        let answer = serde_json::from_str(held.answer.as_deref().unwrap_or_default())?;
        let facts = PostingFacts::from_json(held.posting_facts.as_deref());
        // The repository may have become public since.
        if facts.would_leak(poster.thread.repository.info()) {
            continue;
        }
        let written = poster.write(answer, facts.is_asking).await?;
        let reason = format!("it was held, and job {} published it", poster.job.lease.job);
        poster
            .store
            .mark_published(&held, &reason, &written)
            .await?;
        last = Some(written);
    }
    if last.is_some() {
        poster.store.set_wanted(&poster.job.trigger).await?;
    }
    Ok(last)
}

/// Returns a notice if the note was not stored.
async fn remember(poster: &Poster<'_>, text: &str) -> Result<Option<String>, EarlyExit> {
    let (author, comment) = source(poster);
    let note = Statement::new(author, &text::one_line(text));
    if note.text.chars().count() > MAX_NOTE_CHARS {
        return Ok(Some(format!(
            "**The note was not stored.** It may have {MAX_NOTE_CHARS} characters at most."
        )));
    }
    let is_stored = poster
        .store
        .remember(&poster.job.trigger, comment, &note)
        .await?;
    Ok((!is_stored).then(|| format!("**The note was not stored.** The repository has {MAX_NOTES} already, and `/bugsleuth forget` lists them.")))
}

/// Returns a notice with the notes, unless the command names exactly one of them or all.
async fn forget(poster: &Poster<'_>, which: &str) -> Result<Option<String>, EarlyExit> {
    let notes = poster
        .store
        .notes(Some(poster.job.trigger.repository.id))
        .await?;
    let chosen = choose(&notes, which);
    for note in &chosen {
        poster.store.forget(note).await?;
    }
    if !chosen.is_empty() {
        return Ok(None);
    }
    let phrases = poster.thread.phrases().await;
    let listed: String = notes
        .iter()
        .map(|Note { id, statement, .. }| {
            format!(
                "\n- {id}, {}: {}",
                inert::code(&statement.author),
                inert::text(&text::clip(&statement.text, 100))
            )
        })
        .collect();
    Ok(Some(match &*listed {
        "" => phrases.say("**Nothing was forgotten.** The repository has no notes.").into(),
        _ => format!("{}\n{listed}", phrases.say("**Nothing was forgotten.** Give `/bugsleuth forget` the number of a note, words that only it has, or `all`.")),
    }))
}

fn choose<'a>(notes: &'a [Note], which: &str) -> Vec<&'a Note> {
    let which = text::one_line(which).to_lowercase();
    let matching: Vec<_> = match which.trim_start_matches('#').parse::<i64>() {
        _ if which == "all" => return notes.iter().collect(),
        _ if which.is_empty() => Vec::new(),
        Ok(id) => notes.iter().filter(|note| note.id == id).collect(),
        Err(_) => notes
            .iter()
            .filter(|note| note.statement.text.to_lowercase().contains(&which))
            .collect(),
    };
    if matching.len() == 1 {
        matching
    } else {
        Vec::new()
    }
}

/// The command's author and the id of its comment.
fn source<'a>(poster: &Poster<'a>) -> (&'a str, u64) {
    let trigger = &poster.job.trigger;
    (
        trigger.login_to_check.as_deref().unwrap_or_default(),
        trigger
            .command
            .as_ref()
            .map_or(0, |command| command.comment_id),
    )
}
