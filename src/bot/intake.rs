//! From an issue on GitHub to what an investigation starts with, for the bot and for
//! `bugsleuth diagnose ISSUE_URL`.

use anyhow::Context;

use super::command;
use crate::blocking;
use crate::data_dir::{DataDir, RemoteDirs};
use crate::github::{IssueComment, RepositoryClient};
use crate::progress::Progress;
use crate::repo::mirror::{self, Refs};
use crate::report::{Comment, Report};

/// The title, the body and what people have added, as they stand now.
pub async fn read_report(
    github: &RepositoryClient,
    number: u64,
    hint: Option<&str>,
) -> anyhow::Result<Report> {
    let issue = github.issue(number).await?;
    anyhow::ensure!(
        issue.pull_request.is_none(),
        "number {number} is a pull request, not an issue"
    );
    let comments = (github.comments(number).await?.iter())
        .filter(|comment| is_evidence(comment))
        .map(|comment| Comment {
            author: comment.author().into(),
            text: comment.text().into(),
        })
        .collect();
    Ok(Report::new(
        &issue.title,
        &issue.body.unwrap_or_default(),
        comments,
        hint,
    )?)
}

fn is_evidence(comment: &IssueComment) -> bool {
    !comment.is_by_bot() && !comment.text().trim().eq_ignore_ascii_case(command::NAME)
}

/// Updates the repository's mirror. Returns its folders and the default branch's newest commit.
pub async fn fetch(
    github: &RepositoryClient,
    refs: Refs,
    data: &DataDir,
    progress: &Progress,
) -> anyhow::Result<(RemoteDirs, String)> {
    let repository = github.repository();
    progress.step(&format!("Fetching {}", repository.name));
    let folders = data.remote(github.hosts().name(), repository.id);
    let url = github.hosts().git_url(&repository.name);
    let (token, progress) = (github.token().cloned(), progress.clone());
    blocking::run(move || {
        let commit = mirror::fetch(&folders.mirror, &url, token.as_ref(), refs, &progress)
            .with_context(|| format!("cannot fetch {url}"))?;
        Ok((folders, commit))
    })
    .await
}
