//! Who said what in an issue's thread: the evidence, the maintainers' words, and our own.

use foldhash::HashMap;

use super::policy::command::{self, SlashCommand};
use super::policy::mention::{self, Wish};
use crate::forge::{Comment, Issue, Permission, Repository};
use crate::investigate::RunError;
use crate::publish::{self, Circumstances, OurComment, Posted, Slot};
use crate::render;
use crate::report::follow_up::{EarlierResult, Exchange, FollowUp, Question, Rejection, Statement};
use crate::report::visible;
use crate::util::text;

const MAX_REJECTED_CHARS: usize = 4_000;

/// A role takes a request, so only the latest few commenters are looked up.
pub const MAX_ROLES: usize = 12;

/// Ours, or an empty one where no comment needs it or the token cannot tell.
pub async fn own_login(repository: &dyn Repository, comments: &[Comment]) -> String {
    let has_mention = |comment: &Comment| !comment.author.is_bot && mention::has_any(&comment.text);
    match comments.iter().any(has_mention) {
        true => repository.own_login().await.unwrap_or_default(),
        false => String::new(),
    }
}

fn command_in<'a>(comment: &'a Comment, own_login: &str) -> Option<SlashCommand<'a>> {
    if let Some((form, text)) = command::find(&comment.text) {
        return Some(SlashCommand::new(form, text));
    }
    match mention::wish(&comment.text, own_login)? {
        Wish::Command(text) => Some(SlashCommand::after_name(text)),
        Wish::Answer => None,
    }
}

/// A command's words reach its own run, and no other as evidence. Our own comments are known by
/// their markers, since with a personal token their author is no bot.
pub fn is_evidence(comment: &Comment, own_login: &str) -> bool {
    let is_only_command =
        comment.text.trim().lines().count() == 1 && command_in(comment, own_login).is_some();
    !comment.author.is_bot && !is_only_command && Slot::marked_in(&comment.text).is_none()
}

/// The comments that belong in the report, and all else that the thread itself can tell. A caller
/// with a database knows more.
pub async fn read(
    repository: &dyn Repository,
    issue: &Issue,
    comments: &[Comment],
    command_role: Permission,
    question: Option<&str>,
) -> Result<(Vec<Comment>, FollowUp), RunError> {
    let own_login = own_login(repository, comments).await;
    let mut evidence = Vec::new();
    let mut follow_up = FollowUp::default();
    let mut roles = HashMap::default();
    for comment in comments
        .iter()
        .rev()
        .filter(|comment| !comment.author.is_bot && Slot::marked_in(&comment.text).is_none())
    {
        let login = &comment.author.login;
        let command = command_in(comment, &own_login);
        let mut files = Vec::new();
        if is_evidence(comment, &own_login) {
            evidence.push(comment.clone());
        } else {
            files = [repository.attachments(&comment.text), comment.files.clone()].concat();
        }
        if files.is_empty() && !matches!(command, None | Some(SlashCommand::Wrong(_))) {
            continue;
        }
        if !roles.contains_key(login) && roles.len() < MAX_ROLES {
            // Someone whose role we may not ask for is a stranger.
            roles.insert(login, repository.permission(login).await.ok().flatten());
        }
        let role = roles.get(login).copied().flatten();
        let may_command = role >= Some(command_role);
        if may_command && !files.is_empty() {
            evidence.push(Comment {
                text: String::new(),
                files,
                ..comment.clone()
            });
        }
        match command {
            Some(SlashCommand::Wrong(why)) if may_command => {
                follow_up.rejections.insert(
                    0,
                    Rejection {
                        why: Statement::new(login, why),
                        cause: None,
                        place: None,
                    },
                );
            }
            None if role.is_some() => follow_up
                .from_maintainers
                .insert(0, Statement::new(login, &visible(&comment.text))),
            _ => {}
        }
    }
    evidence.reverse();
    if let Some(question) = question {
        let ours = publish::our_comments(repository, issue, comments).await?;
        follow_up.exchanges = ours
            .iter()
            .filter_map(|reply| exchange(reply, comments))
            .collect();
        let about = first_result(&ours).map(|posted| render::earlier_result_in(&posted.text));
        follow_up.question = Some(Question::new(question, about));
    }
    Ok((evidence, follow_up))
}

fn first_result(ours: &[OurComment]) -> Option<Posted> {
    ours.iter().find(|ours| ours.slot == Slot::First)?.result()
}

/// The result in our first comment, if it has one that a model may be reminded of.
pub fn result_in(ours: &[OurComment], now: &Circumstances) -> Option<EarlierResult> {
    let posted = first_result(ours).filter(|posted| now.allows(&posted.basis))?;
    Some(render::earlier_result_in(&posted.text))
}

pub fn rejection(author: &str, why: &str, rejected: Option<EarlierResult>) -> Rejection {
    let cause = rejected
        .as_ref()
        .map(|result| text::clip(&result.text, MAX_REJECTED_CHARS).into());
    Rejection {
        why: Statement::new(author, why),
        cause,
        place: rejected.and_then(|result| result.places.into_iter().next()),
    }
}

fn exchange(reply: &OurComment, comments: &[Comment]) -> Option<Exchange> {
    let question = comments
        .iter()
        .find(|comment| reply.slot == Slot::ReplyTo(comment.id))?;
    Some(Exchange::new(
        &question.text,
        &render::earlier_result_in(&publish::without_markers(&reply.text)).text,
    ))
}
