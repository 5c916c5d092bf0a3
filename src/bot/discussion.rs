//! Who said what in an issue's thread: the evidence, the maintainers' words, and our own.

use foldhash::HashMap;

use super::policy::command::{self, SlashCommand};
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

/// A command reaches its own run, and no other as evidence. Our own comments are known by their
/// markers, since with a personal token their author is no bot.
pub fn is_evidence(comment: &Comment) -> bool {
    let is_only_command =
        comment.text.trim().lines().count() == 1 && command::find(&comment.text).is_some();
    !comment.author.is_bot && !is_only_command && Slot::marked_in(&comment.text).is_none()
}

/// All that the thread itself can tell. A caller with a database knows more.
pub async fn follow_up(
    repository: &dyn Repository,
    issue: &Issue,
    comments: &[Comment],
    command_role: Permission,
    question: Option<&str>,
) -> Result<FollowUp, RunError> {
    let mut follow_up = FollowUp::default();
    let mut roles = HashMap::default();
    for comment in comments
        .iter()
        .rev()
        .filter(|comment| !comment.author.is_bot)
    {
        let login = &comment.author.login;
        let why_wrong =
            match command::find(&comment.text).map(|(form, text)| SlashCommand::new(form, text)) {
                Some(SlashCommand::Wrong(why)) => Some(why),
                None if is_evidence(comment) => None,
                _ => continue,
            };
        if !roles.contains_key(login) && roles.len() < MAX_ROLES {
            // Someone whose role we may not ask for is a stranger.
            roles.insert(login, repository.permission(login).await.ok().flatten());
        }
        let role = roles.get(login).copied().flatten();
        match why_wrong {
            Some(why) if role >= Some(command_role) => {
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
    if let Some(question) = question {
        let ours = publish::our_comments(repository, issue, comments).await?;
        follow_up.exchanges = ours
            .iter()
            .filter_map(|reply| exchange(reply, comments))
            .collect();
        let about = first_result(&ours).map(|posted| render::earlier_result_in(&posted.text));
        follow_up.question = Some(Question::new(question, about));
    }
    Ok(follow_up)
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
