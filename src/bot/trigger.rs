//! Which events ask for a diagnosis.

use super::command;
use crate::github::event::{Change, Event};
use crate::store::{Command, Request};

/// The label, and the issue type, in any letter case.
const BUG: &str = "bug";

/// The job that an event asks for, or why it asks for none. Whether a command's author may give
/// it is asked of GitHub later, by a worker.
pub fn request(event: Event) -> Result<Request, &'static str> {
    let command = match event.change {
        Change::Classified(names) if names.iter().any(|name| name.eq_ignore_ascii_case(BUG)) => {
            None
        }
        Change::Classified(_) => return Err("the label or issue type is not `bug`"),
        Change::Commented(comment) if comment.is_by_bot() => return Err("a bot wrote the comment"),
        Change::Commented(comment) => {
            let hint = command::find(comment.text()).ok_or("the comment holds no command")?;
            Some(Command {
                comment_id: comment.id,
                author: comment.author().to_owned(),
                hint: (!hint.is_empty()).then(|| hint.to_owned()),
            })
        }
    };
    Ok(Request {
        installation_id: event
            .installation_id
            .ok_or("no installation: set the webhook on the GitHub App, not on the repository")?,
        repository_id: event.repository.id,
        repository_name: event.repository.name.to_string(),
        issue: event.issue,
        command,
    })
}
