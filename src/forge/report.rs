//! From an issue to the report that an investigation starts with.

use indexmap::{IndexMap, IndexSet};
use url::Url;

use super::attachments::{Attachment, Unread};
use super::ci::{self, CiRun, JobLog};
use super::evidence::evidence;
use super::issue::IssueText;
use super::repository::Repository;
use crate::report::{self, EmptyReport, Report};
use crate::util::image::Image;
use crate::util::{archive, blocking, secrets, text};

const MAX_FILES: usize = 5;
const MAX_CI_RUNS: usize = 2;
const MAX_IMAGES: usize = 4;
const MAX_LOGS_OF_AN_ARCHIVE: usize = 3;

/// The text, and the files that it links to or that come with it.
pub async fn read_report(
    repository: &dyn Repository,
    issue: IssueText<'_>,
    hint: Option<&str>,
    with_images: bool,
) -> Result<Report, EmptyReport> {
    let evidence = evidence(repository, &issue);
    let attached: Vec<_> = issue
        .files
        .iter()
        .chain(issue.comments.iter().flat_map(|comment| &comment.files))
        .cloned()
        .collect();
    let comments = issue.comments.into_iter().map(|comment| report::Comment {
        author: comment.author.login,
        text: comment.text,
    });
    let (title, body, hint) = (
        issue.title.to_owned(),
        issue.body.to_owned(),
        hint.map(str::to_owned),
    );
    let mut report =
        blocking::run(move || Report::new(&title, &body, comments.collect(), hint.as_deref()))
            .await?;

    report.evidence = evidence;
    let mut files = IndexMap::new();
    let mut images = IndexSet::new();
    let mut unseen = 0;
    let linked = [&report.body, &report.discussion].map(|text| repository.attachments(text));
    for attachment in linked.into_iter().flatten().chain(attached) {
        match attachment {
            Attachment::File { name, url } => drop(files.insert(url, name)),
            Attachment::Image(url) => drop(images.insert(url)),
            Attachment::Media => unseen += 1,
        }
    }
    let unnamed = files.len().saturating_sub(2 * MAX_FILES);
    // The newest come first, since the bot may have asked for them.
    for (count, (url, name)) in files.into_iter().rev().take(2 * MAX_FILES).enumerate() {
        let file = if count < MAX_FILES {
            repository.download(issue.number, &url).await
        } else {
            Err(Unread::TooMany)
        };
        report = blocking::run(move || {
            if let Err(why) = file.and_then(|bytes| attach(&mut report, &name, &bytes)) {
                report
                    .unread
                    .push(format!("`{}` ({why})", name.replace('`', "'")));
            }
            report
        })
        .await;
    }
    if unnamed > 0 {
        report.unread.push(format!("{unnamed} more"));
    }
    let runs = [&report.body, &report.discussion].map(|text| ci::runs_in(repository.site(), text));
    let mut runs = IndexSet::<_>::from_iter(runs.into_iter().flatten());
    runs = runs.split_off(runs.len().saturating_sub(2 * MAX_CI_RUNS));
    for (count, run) in runs.iter().rev().enumerate() {
        let logs = match count < MAX_CI_RUNS {
            true => read_ci(repository, run).await,
            false => Err(Unread::TooMany),
        };
        let name = format!("CI run {}", run.number);
        report = blocking::run(move || {
            report
                .unread
                .extend(logs.as_ref().err().map(|why| format!("{name} ({why})")));
            for (job, log) in logs.into_iter().flatten() {
                let name = format!("{name}, job {}", text::clip(&text::one_line(&job), 80));
                report.attach(&name, &ci::without_times(&text::decode(&log)));
            }
            report
        })
        .await;
    }
    if with_images {
        report.images = download_images(repository, issue.number, &images).await;
    }
    report
        .unread
        .extend(match unseen + images.len() - report.images.len() {
            0 => None,
            1 => Some("an image or video".into()),
            count => Some(format!("{count} images or videos")),
        });
    Ok(report)
}

/// A log shows code, and our token may open more than the issue's readers can.
async fn read_ci(repository: &dyn Repository, run: &CiRun) -> Result<Vec<JobLog>, Unread> {
    if !(run.repository).eq_ignore_ascii_case(&repository.info().reference.name) {
        return Err(Unread::OtherRepository);
    }
    let audience = repository.audience().await?;
    if !audience.may_see(audience.code) {
        return Err(Unread::Private);
    }
    let logs = repository.failed_logs(run).await?;
    (!logs.is_empty()).then_some(logs).ok_or(Unread::NoFailure)
}

/// The newest, in the order of the thread.
async fn download_images(
    repository: &dyn Repository,
    issue: u64,
    addresses: &IndexSet<Url>,
) -> Vec<Image> {
    let mut images = Vec::new();
    for url in addresses.iter().rev().take(2 * MAX_IMAGES) {
        if images.len() < MAX_IMAGES
            && let Ok(bytes) = repository.download(issue, url).await
        {
            images.extend(
                Image::new(&bytes)
                    .inspect_err(|error| tracing::debug!("an image is left out: {error}")),
            );
        }
    }
    images.reverse();
    images
}

/// Adds a text file, or the likeliest logs of an archive, but no file of secrets.
fn attach(report: &mut Report, name: &str, bytes: &[u8]) -> Result<(), Unread> {
    let archive::Unpacked {
        mut texts,
        is_partial,
    } = archive::texts(name, bytes);
    let unpacked = texts.len();
    texts.retain(|(path, _)| !secrets::is_secret_attachment(path));
    texts.sort_by_cached_key(|(path, text)| {
        let own_name = text::file_name(path).to_lowercase();
        let is_named_as_log = ["log", "crash", "trace", "err", ".txt", ".ips"]
            .iter()
            .any(|word| own_name.contains(word));
        let has_failure = ["Exception", "Error", "ERROR", "FATAL", "panic"]
            .iter()
            .any(|word| text.contains(word));
        (!is_named_as_log, !has_failure)
    });
    for (path, text) in texts.iter().take(MAX_LOGS_OF_AN_ARCHIVE) {
        report.attach(&text::clip(&text::one_line(path), 160), text);
    }
    match texts.len() {
        0 if unpacked > 0 => Err(Unread::Secret),
        0 if !is_partial => Err(Unread::NotText),
        count if is_partial || count.min(MAX_LOGS_OF_AN_ARCHIVE) < unpacked => {
            Err(Unread::PartOfArchive)
        }
        _ => Ok(()),
    }
}
