//! The result that stands on an issue, for someone who is not the bot. Anyone can write our
//! markers, so it counts only from an App or from someone who may write to the repository.

use anyhow::{Context, bail, ensure};

use crate::forge::{Forge, Issue, Repository};
use crate::publish::{OurComment, Posted, Slot};

pub struct PostedResult {
    pub repository: std::sync::Arc<dyn Repository>,
    pub issue: Issue,
    pub author: String,
    pub result: Posted,
}

/// With `author`, only that account's comment counts, whatever its role.
pub async fn find(
    forge: &dyn Forge,
    name: &str,
    number: u64,
    author: Option<&str>,
) -> anyhow::Result<PostedResult> {
    let cannot_read = || format!("cannot read {name}#{number}");
    let repository = forge.find(name).await.with_context(cannot_read)?;
    let issue = repository.issue(number).await.with_context(cannot_read)?;
    let comments = repository
        .comments(number)
        .await
        .with_context(cannot_read)?;
    let mut doubted = indexmap::IndexSet::new();
    for comment in comments {
        let (slot, login) = (Slot::marked_in(&comment.text), comment.author.login);
        let ours = slot
            .filter(|&slot| slot == Slot::First)
            .map(|slot| OurComment {
                id: comment.id,
                slot,
                text: comment.text,
            });
        let Some(result) = ours.and_then(|ours| ours.result()) else {
            continue;
        };
        let is_trusted = match author {
            Some(author) => author.eq_ignore_ascii_case(&login),
            None if comment.author.is_bot => true,
            None => match repository.may_push(&login).await {
                Err(error) if error.is_transient() && !error.lacks_a_token() => Err(error)?,
                may_push => may_push.unwrap_or(false),
            },
        };
        if is_trusted {
            return Ok(PostedResult {
                repository,
                issue,
                author: login,
                result,
            });
        }
        doubted.insert(login);
    }
    ensure!(
        !doubted.is_empty(),
        "{name}#{number} has no result of bugsleuth's"
    );
    bail!(
        "what looks like a result on {name}#{number} is by {}, who is no App and is not known to have the write role; your token may not be allowed to ask, and `bugsleuth apply --author LOGIN` names the bot's account",
        Vec::from_iter(doubted).join(" or ")
    )
}
