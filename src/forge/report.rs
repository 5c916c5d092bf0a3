//! From an issue to the report that an investigation starts with.

use indexmap::IndexMap;

use super::attachments::{Attachment, Unread};
use super::issue::Comment;
use super::repository::Repository;
use crate::report::{self, EmptyReport, Report};
use crate::util::{blocking, text};

const MAX_ATTACHMENTS: usize = 5;

/// The text, and the files that it links to or that come with it.
pub async fn read_report(
    repository: &dyn Repository,
    title: &str,
    body: &str,
    files: &[Attachment],
    comments: Vec<Comment>,
    hint: Option<&str>,
) -> Result<Report, EmptyReport> {
    let files = files
        .iter()
        .chain(comments.iter().flat_map(|comment| &comment.files))
        .cloned()
        .collect();
    let comments = comments.into_iter().map(|comment| report::Comment {
        author: comment.author.login,
        text: comment.text,
    });
    let (title, body, hint) = (title.to_owned(), body.to_owned(), hint.map(str::to_owned));
    let report =
        blocking::run(move || Report::new(&title, &body, comments.collect(), hint.as_deref()))
            .await?;
    Ok(with_attachments(repository, report, files).await)
}

async fn with_attachments(
    repository: &dyn Repository,
    mut report: Report,
    attached: Vec<Attachment>,
) -> Report {
    let mut files = IndexMap::new();
    let mut media = 0;
    let linked = [&report.body, &report.discussion].map(|text| repository.attachments(text));
    for attachment in linked.into_iter().flatten().chain(attached) {
        match attachment {
            Attachment::File { name, url } => drop(files.insert(url, name)),
            Attachment::Media => media += 1,
        }
    }
    // The newest come first, since the bot may have asked for them.
    for (count, (url, name)) in files
        .into_iter()
        .rev()
        .take(2 * MAX_ATTACHMENTS)
        .enumerate()
    {
        let log = if count < MAX_ATTACHMENTS {
            repository.download(&url).await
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
