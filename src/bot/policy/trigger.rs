//! Which events may ask for a diagnosis.

use super::command;
use super::command::SlashCommand;
use super::mention::{self, Wish};
use crate::forge::{Comment, Event, EventKind, User};
use crate::trigger::{Cause, Command, CommandForm, Trigger};

/// The job that an event may ask for, or why it asks for none. What takes the repository's
/// configuration, the sender's role or our memory of the issue is left to a worker.
pub fn from_event(delivery: Option<&str>, event: Event) -> Result<Trigger, &'static str> {
    let author = event.author.as_ref().map(|author| &*author.login);
    let is_reporter =
        |user: Option<&User>| user.is_some_and(|user| !user.is_bot && Some(&*user.login) == author);
    let mut login_to_check = doubtful_sender(event.sender.as_ref(), event.author.as_ref());
    let mut by_reporter = is_reporter(event.sender.as_ref());
    let mut comment_id = None;
    let (cause, labels, command) = match event.kind {
        EventKind::Opened(names) => (Cause::Opened, names, None),
        EventKind::Labeled(names) if !names.is_empty() => (Cause::Labeled, names, None),
        EventKind::Typed(names) if !names.is_empty() => (Cause::Typed, names, None),
        EventKind::Closed => (Cause::Closed, Vec::new(), None),
        EventKind::Reopened(names) => {
            login_to_check = event
                .sender
                .as_ref()
                .map(|sender| sender.login.clone())
                .or(login_to_check);
            (Cause::Reopened, names, None)
        }
        EventKind::Edited if event.sender.as_ref().is_some_and(|sender| !sender.is_bot) => {
            (Cause::Addition, Vec::new(), None)
        }
        EventKind::Commented(comment) if comment.author.is_bot => {
            return Err("a bot wrote the comment");
        }
        EventKind::Commented(comment) => {
            login_to_check = Some(comment.author.login.clone());
            by_reporter = is_reporter(Some(&comment.author));
            comment_id = Some(comment.id);
            let (cause, command) = in_comment(&comment);
            (cause, Vec::new(), command)
        }
        _ => return Err("the event asks for nothing"),
    };
    Ok(Trigger {
        delivery: event.id.or(delivery.map(Into::into)),
        repository: event.repository,
        issue: event.issue,
        sender: event.sender.map(|sender| sender.login),
        cause,
        labelled_at: event
            .at
            .filter(|_| !labels.is_empty())
            .map(jiff::Timestamp::as_millisecond),
        labels,
        login_to_check,
        comment: comment_id,
        command,
        by_reporter,
    })
}

pub fn in_comment(comment: &Comment) -> (Cause, Option<Command>) {
    let mention =
        || mention::has_any(&comment.text).then(|| (CommandForm::Mention, comment.text.trim()));
    asked_by(command::find(&comment.text).or_else(mention))
}

/// What a mention turns out to be once our login is known, unless it stays a question.
pub fn restated(mention: &str, own_login: &str) -> Option<(Cause, Option<Command>)> {
    match mention::wish(mention, own_login) {
        Some(Wish::Answer) => None,
        Some(Wish::Command(text)) => Some(asked_by(Some((CommandForm::Bugsleuth, text)))),
        None => Some(asked_by(None)),
    }
}

fn asked_by(command: Option<(CommandForm, &str)>) -> (Cause, Option<Command>) {
    let Some((form, text)) = command else {
        return (Cause::Addition, None);
    };
    let cause = match SlashCommand::new(form, text) {
        SlashCommand::Ask(_) => Cause::Question,
        _ => Cause::Command,
    };
    let text = text.into();
    (cause, Some(Command { form, text }))
}

/// Whether the trigger is for a run unless the repository has said otherwise.
pub fn is_plainly_for_us(trigger: &Trigger) -> bool {
    trigger
        .command
        .as_ref()
        .is_some_and(|command| command.form != CommandForm::Mention)
        || trigger
            .labels
            .iter()
            .any(|label| crate::config::is_bug_label(label))
}

/// The sender, if their role must be looked up. Labelling someone else's issue takes the triage
/// role, so the event itself proves it. But a template labels the reporter's own issue in their
/// name, and a bot labels whatever a stranger's words lead it to.
fn doubtful_sender(sender: Option<&User>, author: Option<&User>) -> Option<String> {
    let is_doubtful =
        |sender: &&User| sender.is_bot || author.is_none_or(|author| author.login == sender.login);
    sender
        .filter(is_doubtful)
        .or(author.filter(|_| sender.is_none()))
        .map(|user| user.login.clone())
}
