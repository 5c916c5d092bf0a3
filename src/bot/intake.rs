//! From an issue on GitHub to what an investigation starts with, for the bot and for
//! `bugsleuth diagnose ISSUE_URL`.

use std::path::Path;

use anyhow::Context;

use super::command;
use crate::github::attachments::{self, Attachment, Unread};
use crate::github::{Closing, Hosts, Issue, IssueComment, RepositoryClient};
use crate::repo::fix::{self, Fix};
use crate::repo::mirror::{self, FetchError, Origin, Refs};
use crate::repo::releases::{Release, Releases};
use crate::repo::snapshot::Snapshot;
use crate::report::version::{self, Versions};
use crate::report::{Comment, Report};
use crate::util::data_dir::{DataDir, RemoteDirs};
use crate::util::progress::Progress;
use crate::util::{blocking, text};

const MAX_ATTACHMENTS: usize = 5;

/// The title, the body and what people have added, as they stand now.
pub async fn read_report(
    github: &RepositoryClient,
    number: u64,
    issue: &Issue,
    hint: Option<&str>,
) -> anyhow::Result<Report> {
    anyhow::ensure!(
        issue.pull_request.is_none(),
        "number {number} is a pull request, not an issue"
    );
    let comments = github
        .comments(number)
        .await?
        .iter()
        .filter(|comment| is_evidence(comment))
        .map(|comment| Comment {
            author: comment.author().into(),
            text: comment.text().into(),
        })
        .collect();
    let report = Report::new(
        &issue.title,
        issue.body.as_deref().unwrap_or_default(),
        comments,
        hint,
    )?;
    Ok(with_attachments(github.hosts(), report).await)
}

/// A command's hint reaches its own run as a hint, and no other run at all.
fn is_evidence(comment: &IssueComment) -> bool {
    let is_only_command =
        comment.text().trim().lines().count() == 1 && command::find(comment.text()).is_some();
    !comment.is_by_bot() && !is_only_command
}

async fn with_attachments(hosts: &Hosts, mut report: Report) -> Report {
    let mut files = indexmap::IndexMap::new();
    let mut media = 0;
    for attachment in [&report.body, &report.discussion]
        .into_iter()
        .flat_map(|text| attachments::find(hosts, text))
    {
        match attachment {
            Attachment::File { name, url } => drop(files.insert(url, name)),
            Attachment::Media => media += 1,
        }
    }
    // The newest first: that is the one that we asked for.
    for (count, (url, name)) in files
        .into_iter()
        .rev()
        .take(2 * MAX_ATTACHMENTS)
        .enumerate()
    {
        let log = if count < MAX_ATTACHMENTS {
            attachments::download(hosts, &url).await
        } else {
            Err(Unread::TooMany)
        };
        report = blocking::run(move || {
            match log {
                Ok(log) => report.attach(&name, &log),
                Err(why) => report
                    .unread
                    .push(format!("`{}` ({why})", name.replace('`', "'"))),
            }
            report
        })
        .await;
    }
    report.unread.extend(match media {
        0 => None,
        1 => Some("an image or video".into()),
        _ => Some(text::counted(media, "image") + " or videos"),
    });
    report
}

async fn origin(github: &RepositoryClient) -> anyhow::Result<Origin> {
    Ok(Origin {
        url: github.hosts().git_url(&github.repository().name),
        token: github.token().await?,
    })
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
    let data = data.clone();
    let host = github.hosts().name().to_owned();
    let id = repository.id;
    let origin = origin(github).await?;
    let progress = progress.clone();
    blocking::run(move || {
        let folders = data
            .remote(&host, id)
            .map_err(|error| FetchError::Storage(error.to_string()))?;
        let commit = mirror::fetch(&folders.mirror, &origin, refs, &progress)
            .with_context(|| format!("cannot fetch {}", origin.url))?;
        Ok((folders, commit))
    })
    .await
}

#[derive(Debug, thiserror::Error)]
#[error("there is no branch or tag {0:?}")]
pub struct UnknownRef(pub String);

/// Fetches a branch or a tag, and returns its commit.
pub async fn fetch_ref(
    github: &RepositoryClient,
    mirror: &Path,
    name: &str,
) -> anyhow::Result<String> {
    let origin = origin(github).await?;
    let mirror = mirror.to_owned();
    let name = name.to_owned();
    blocking::run(move || {
        let refs = mirror::list(&mirror, &origin)?;
        let found = ["refs/heads/", "refs/tags/"]
            .iter()
            .find_map(|kind| refs.get_key_value(&format!("{kind}{name}")));
        let (name, &id) = found.ok_or(UnknownRef(name))?;
        Ok(mirror::fetch_one(&mirror, &origin, name, id)?)
    })
    .await
}

/// The releases that the report names. A run can do without them, so a failure gives none.
pub async fn releases(github: &RepositoryClient, mirror: &Path, report: &Report) -> Releases {
    let project = github.repository().name.name().to_owned();
    let versions = Versions::from_report(report, &project);
    if versions == Versions::default() {
        return Releases::default();
    }
    let origin = origin(github).await;
    let mirror = mirror.to_owned();
    let fetched = blocking::run(move || {
        let origin = origin?;
        let refs = mirror::list(&mirror, &origin)?;
        let tags = || {
            refs.keys()
                .filter_map(|name| name.strip_prefix("refs/tags/"))
        };
        let tag_of = |version: &String| version::tag_of(version, &project, tags());
        let good = versions.good.iter().find_map(tag_of);
        let bad = versions
            .bad
            .iter()
            .filter_map(tag_of)
            .find(|&tag| Some(tag) != good);
        let release = |tag: &str| {
            let name = format!("refs/tags/{tag}");
            let commit = mirror::fetch_one(&mirror, &origin, &name, refs[&name])?;
            anyhow::Ok(Release {
                tag: tag.into(),
                snapshot: Snapshot::from_commit(&mirror, &commit)?,
            })
        };
        anyhow::Ok(Releases {
            reported: bad.map(release).transpose()?,
            last_good: good.map(release).transpose()?,
        })
    });
    fetched
        .await
        .inspect_err(|error| tracing::warn!("cannot fetch the reported version: {error:#}"))
        .unwrap_or_default()
}

/// The change that closed an issue, by GitHub's word or else by a commit's own. Blocks.
pub fn fix(mirror: &Path, issue: u64, closing: &Closing) -> anyhow::Result<Fix> {
    let commit = closing
        .commit
        .clone()
        .or_else(|| fix::announced(mirror, issue));
    let count = closing
        .pull_request
        .as_ref()
        .map_or(1, |pull| pull.landed_commits);
    Fix::read(
        mirror,
        &commit.context("no commit closed the issue")?,
        count,
    )
}
