//! Carrying out the commands that need no model. Each changes the history, and publishes.

use super::discussion;
use super::earlier::EarlierRuns;
use super::policy::command::SlashCommand;
use crate::forge::Reaction;
use crate::publish::{
    Content, EarlyExit, Fate, FixCommand, MAX_NOTE_CHARS, Refusal, Status, Thread,
};
use crate::render;
use crate::report::follow_up::{Rejection, Statement};
use crate::store::{Job, Note, Review, Store};
use crate::trigger::Trigger;
use crate::util::data_dir::DataDir;
use crate::util::text;

/// The database and the command's job in it. A workflow has neither.
pub type InStore<'a> = Option<(&'a Store, &'a Job)>;

pub async fn obey(
    thread: &Thread,
    trigger: &Trigger,
    command: SlashCommand<'_>,
    stored: InStore<'_>,
    data: &DataDir,
) -> Result<(), EarlyExit> {
    let status = match (
        stored.and_then(|(_, job)| Content::of_job(job)),
        command,
        stored,
    ) {
        // An earlier attempt has carried it out, and a second would find nothing left to do.
        (Some(Content::Status(status)), ..) => status,
        (_, SlashCommand::Dismiss, _) => Status::Dismissed,
        (_, SlashCommand::Unknown(words), _) => Status::Help(Some(words.into())),
        (_, SlashCommand::Remember(_) | SlashCommand::Forget(_), None) => Status::NoNotesKept,
        (_, SlashCommand::Remember(text), Some((store, _))) => {
            remember(store, trigger, text).await?
        }
        (_, SlashCommand::Forget(which), Some((store, _))) => forget(store, trigger, which).await?,
        (_, SlashCommand::Publish, Some((store, job))) => let_out(thread, store, job).await?,
        (_, SlashCommand::Fix, _) => fix(thread, trigger, stored, data).await?,
        _ => Status::Help(None),
    };
    if status.wants_a_comment() {
        thread.speak_again().await?;
    }
    let reaction = match (&status, command) {
        // With nothing named, it only asks for the list.
        (Status::Notes, SlashCommand::Forget("")) => Reaction::Rocket,
        (Status::Notes | Status::NoteTooLong | Status::TooManyNotes, _) => Reaction::Confused,
        (Status::NoNotesKept | Status::Help(Some(_)) | Status::NotProposed(_), _) => {
            Reaction::Confused
        }
        _ => Reaction::Rocket,
    };
    thread.report(status).await?;
    thread.react(trigger.comment, reaction).await;
    Ok(())
}

/// Takes the result out of the comment. A database keeps the reason for all later runs.
pub async fn reject(
    thread: &Thread,
    trigger: &Trigger,
    why: &str,
    store: Option<&Store>,
) -> Result<Rejection, EarlyExit> {
    let seen = thread.read().await?;
    let mut rejected = discussion::result_in(&seen.ours, &seen.now);
    if let Some(store) = store {
        let earlier = EarlierRuns::load(store, trigger).await?.allowed(&seen.now);
        rejected = earlier.standing().map(render::earlier_result).or(rejected);
    }
    let rejection = discussion::rejection(author(trigger), why, rejected);
    if let Some(store) = store {
        let comment = trigger.comment.unwrap_or_default();
        store.reject(trigger, comment, &rejection).await?;
    }
    thread.note(&Status::Rejected).await?;
    Ok(rejection)
}

async fn fix(
    thread: &Thread,
    trigger: &Trigger,
    stored: InStore<'_>,
    data: &DataDir,
) -> Result<Status, EarlyExit> {
    let config = thread.tracker.config().await?;
    if !config.as_ref().is_ok_and(|config| config.pull_requests) {
        return Ok(Status::NotProposed(Refusal::TurnedOff));
    }
    if !thread.repository().may_push(author(trigger)).await? {
        return Ok(Status::NotProposed(Refusal::Role));
    }
    let received_at =
        stored.and_then(|(_, job)| jiff::Timestamp::from_millisecond(job.created_at).ok());
    let command = FixCommand {
        comment: trigger.comment.unwrap_or_default(),
        received_at,
        data: data.clone(),
    };
    let status = thread.propose(command).await?;
    if let (Status::Proposed { number, effect, .. }, Some((store, _))) = (&status, stored) {
        store
            .record_pull(trigger, *number, effect.as_deref())
            .await?;
    }
    Ok(status)
}

/// Lets out all that is held or waits for review.
async fn let_out(thread: &Thread, store: &Store, job: &Job) -> Result<Status, EarlyExit> {
    thread.speak_again().await?;
    let fates = thread.publish().await?.wanted.fates;
    let review = |(id, fate)| match fate {
        Fate::Held(_) => Some((id, Review::Released)),
        Fate::Draft => Some((id, Review::Approved)),
        _ => None,
    };
    let waiting: Vec<_> = fates.into_iter().filter_map(review).collect();
    if waiting.is_empty() {
        return Ok(Status::NothingToPublish);
    }
    store
        .let_out(job.lease, &Status::Published.to_json(), &waiting)
        .await?;
    Ok(Status::Published)
}

async fn remember(store: &Store, trigger: &Trigger, text: &str) -> sqlx::Result<Status> {
    let note = Statement::new(author(trigger), &text::one_line(text));
    if note.text.chars().count() > MAX_NOTE_CHARS {
        return Ok(Status::NoteTooLong);
    }
    if !store
        .remember(trigger, trigger.comment.unwrap_or_default(), &note)
        .await?
    {
        return Ok(Status::TooManyNotes);
    }
    notes_have_changed(store, trigger).await
}

/// The notes are listed unless the command names exactly one of them, or all.
async fn forget(store: &Store, trigger: &Trigger, which: &str) -> sqlx::Result<Status> {
    let notes = store.notes(Some(trigger.repository.id)).await?;
    let chosen = choose(&notes, which);
    if chosen.is_empty() {
        return Ok(Status::Notes);
    }
    for note in chosen {
        store.forget(note).await?;
    }
    notes_have_changed(store, trigger).await
}

/// Other issues may list them.
async fn notes_have_changed(store: &Store, trigger: &Trigger) -> sqlx::Result<Status> {
    store
        .look_at_those_with(trigger.repository.id, &Status::Notes.to_json())
        .await?;
    Ok(Status::Done)
}

fn author(trigger: &Trigger) -> &str {
    trigger.login_to_check.as_deref().unwrap_or_default()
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
