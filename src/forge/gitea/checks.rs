//! What `doctor` checks of the token and the hooks, each with its remedy.

use anyhow::{Context, bail, ensure};
use http::{Method, StatusCode};
use serde::de::IgnoredAny;
use serde_json::json;

use super::audience::Survey;
use super::client::{Gitea, VISITOR_SETTING};
use super::hooks::{EVENTS, Hook, HookOwner};
use super::json::RepositoryJson;
use crate::forge::{Check, Circle, Finding};
use crate::util::text::counted;

const SCOPES: &str = "make a token with the scopes write:issue, read:repository and read:user";
/// Each takes a request or two.
const MAX_REPOSITORIES: usize = 50;

pub async fn run(gitea: &Gitea) -> Vec<Check> {
    let account = async {
        Ok::<_, crate::forge::ForgeError>((gitea.login().await?, gitea.own_repositories().await?))
    };
    let (login, repositories) = match account.await {
        Ok(account) => account,
        Err(error) if error.status() == Some(StatusCode::FORBIDDEN) => {
            return vec![("Token", Err(error).context(SCOPES))];
        }
        Err(error) => return vec![("Token", Err(error.into()))],
    };
    let token = (
        "Token",
        Ok(Finding::Good(format!("Gitea knows it as that of {login}"))),
    );
    let Some(first) = repositories.first() else {
        let remedy =
            anyhow::anyhow!("none: add {login} to a repository or a team, with write access");
        return vec![token, ("Repositories", Err(remedy))];
    };
    vec![
        token,
        ("Scopes", scopes(gitea, first).await.map(Finding::Good)),
        (
            "Repositories",
            Ok(Finding::Good(format!(
                "{login} is a member of {}",
                repositories.len()
            ))),
        ),
        ("Webhook", hooks(gitea, &repositories).await),
        ("Audience", audience(gitea, &repositories).await),
    ]
}

async fn audience(gitea: &Gitea, repositories: &[RepositoryJson]) -> anyhow::Result<Finding> {
    let is_hidden =
        |repository: &&RepositoryJson| repository.circle_by_visibility() == Circle::Developers;
    let mut in_doubt = Vec::new();
    for repository in repositories.iter().filter(is_hidden).take(MAX_REPOSITORIES) {
        if Survey::new(gitea.clone(), repository)
            .found()
            .await?
            .is_in_doubt
        {
            in_doubt.push(repository.full_name.to_string());
        }
    }
    let names = match &in_doubt[..] {
        [] => return Ok(Finding::Good("it can tell who reads the issues".into())),
        [only] => only.clone(),
        [first, others @ ..] => format!("{first} and {} more", others.len()),
    };
    Ok(Finding::Doubtful(match gitea.visitor() {
        Some(_) => format!(
            "the account of {VISITOR_SETTING} has access to {names}, and so cannot tell what a stranger reads there; take that access away"
        ),
        None => format!(
            "Gitea does not tell whether the issues of {names} are open to all signed-in users; set {VISITOR_SETTING} to a token of an account with no access, with the scopes read:issue, read:repository and read:user"
        ),
    }))
}

/// A token cannot be asked for its scopes. Gitea checks them before all else, so an empty comment
/// on an issue that cannot exist tells, and writes nothing.
async fn scopes(gitea: &Gitea, repository: &RepositoryJson) -> anyhow::Result<String> {
    let path = [
        &repository.full_name.api_path()[..],
        &["issues", "0", "comments"],
    ]
    .concat();
    match gitea
        .call::<IgnoredAny>(Method::POST, &path, Some(json!({})))
        .await
    {
        Err(error) if error.status() == Some(StatusCode::FORBIDDEN) => Err(error).context(SCOPES),
        Err(error) if error.is_transient() => Err(error.into()),
        _ => Ok("it can read code and comment on issues".into()),
    }
}

async fn hooks(gitea: &Gitea, repositories: &[RepositoryJson]) -> anyhow::Result<Finding> {
    let (mut served, mut unseen) = (0, 0);
    for repository in repositories.iter().take(MAX_REPOSITORIES) {
        let name = repository.full_name.to_string();
        let owner = repository.full_name.owner();
        let own = gitea.hooks(HookOwner::Repository(&name)).await.ok();
        let shared = match gitea.hooks(HookOwner::Organisation(owner)).await {
            // The owner is a person.
            Err(error) if error.is_gone() => Some(Vec::new()),
            hooks => hooks.ok(),
        };
        let is_ours = |hook: &&Hook| hook.config.url.ends_with("/webhook");
        let ours: Vec<_> = own
            .iter()
            .chain(&shared)
            .flatten()
            .filter(is_ours)
            .collect();
        let is_complete = |hook: &&Hook| {
            hook.active
                && EVENTS
                    .iter()
                    .all(|event| hook.events.iter().any(|own| own == event))
        };
        if ours.iter().any(is_complete) {
            served += 1;
            continue;
        }
        let remedy = format!("run `bugsleuth setup --repository {name}`");
        ensure!(
            ours.is_empty(),
            "that of {name} is off, or lacks one of the events {}; {remedy}",
            EVENTS.join(", ")
        );
        if own.is_some() && shared.is_some() {
            bail!("{name} has none that leads to /webhook; {remedy}");
        }
        unseen += 1;
    }
    Ok(match unseen {
        0 => Finding::Good(format!("{} in place", counted(served, "hook"))),
        _ => Finding::Doubtful(format!(
            "not checked for {unseen} of the repositories, since only an admin's token can see hooks; look under Settings > Webhooks there"
        )),
    })
}
