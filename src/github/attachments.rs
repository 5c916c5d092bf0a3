//! Files that people have attached to an issue. Their addresses come from strangers, so each one,
//! and each redirect, must be the configured GitHub's own. No token is ever sent.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use reqwest::{StatusCode, header, redirect};
use url::Url;

use super::Hosts;
use crate::util::text::{self, WordList};

const MAX_BYTES: usize = 8 << 20;
const MAX_REDIRECTS: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(20);
/// Where github.com keeps the files.
const STORAGE: [&str; 2] = [
    "objects.githubusercontent.com",
    "github-production-repository-file-5c1aeb.s3.amazonaws.com",
];

static MEDIA: WordList =
    WordList::new("png jpg jpeg gif webp svg bmp heic mp4 mov webm mkv avi mp3 wav");
static BINARY: WordList =
    WordList::new("zip gz tgz tar xz bz2 zst 7z rar pdf docx xlsx pptx apk jar dmp db");

#[derive(Debug, PartialEq)]
pub enum Attachment {
    File { name: String, url: Url },
    Media,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unread {
    #[error("not text")]
    NotText,
    #[error("over {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("private or deleted")]
    Private,
    #[error("not stored on GitHub")]
    Elsewhere,
    #[error("the download failed")]
    Failed,
    #[error("one attachment too many")]
    TooMany,
}

pub fn find(hosts: &Hosts, markdown: &str) -> Vec<Attachment> {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"https?://[^\s<>"'`)\]]+"#).expect("tested"));
    let addresses = ADDRESS
        .find_iter(markdown)
        .map(|found| found.as_str().trim_end_matches(['.', ',']));
    addresses
        .filter_map(|address| classify(hosts.web(), address.parse().ok()?))
        .collect()
}

fn classify(web: &Url, url: Url) -> Option<Attachment> {
    let path: Vec<_> = url.path_segments()?.collect();
    let name = *path.last()?;
    let is_number = |id: &str| id.parse::<u64>().is_ok();
    let is_ours = url.origin() == web.origin() && !url.authority().contains('@');
    match path[..] {
        _ if MEDIA.contains(&extension(name)) => Some(Attachment::Media),
        _ if !is_ours => None,
        ["user-attachments", "assets", _] | [_, _, "assets", _, _] | ["storage", "user", ..] => {
            Some(Attachment::Media)
        }
        ["user-attachments", "files", id, _] | [_, _, "files", id, _] if is_number(id) => {
            let name = url::form_urlencoded::parse(name.as_bytes()).next()?.0;
            Some(Attachment::File {
                name: text::clip(&text::one_line(&name), 80).into(),
                url,
            })
        }
        _ => None,
    }
}

fn extension(name: &str) -> String {
    name.rsplit_once('.')
        .map_or("", |(_, end)| end)
        .to_lowercase()
}

/// Enterprise Server stores on its own host or at `media.HOST`, and data residency below its host.
fn is_storage(web: &Url, url: &Url) -> bool {
    let own = web.host_str().unwrap_or_default();
    let host = url.host_str().unwrap_or_default();
    let is_known = host == own
        || (own == "github.com" && STORAGE.contains(&host))
        || host.strip_prefix("media.") == Some(own)
        || (own.ends_with(".ghe.com") && host.ends_with(&format!(".{own}")));
    is_known
        && (url.scheme(), url.port()) == (web.scheme(), web.port())
        && !url.authority().contains('@')
}

pub async fn download(hosts: &Hosts, url: &Url) -> Result<String, Unread> {
    if BINARY.contains(&extension(url.path())) {
        return Err(Unread::NotText);
    }
    let web = hosts.web().clone();
    let policy = redirect::Policy::custom(move |hop| {
        if hop.previous().len() <= MAX_REDIRECTS && is_storage(&web, hop.url()) {
            hop.follow()
        } else {
            hop.stop()
        }
    });
    let client = reqwest::Client::builder()
        .no_proxy()
        .referer(false)
        .user_agent("bugsleuth");
    let client = client
        .redirect(policy)
        .timeout(TIMEOUT)
        .build()
        .map_err(|_| Unread::Failed)?;
    let mut response = client
        .get(url.clone())
        .send()
        .await
        .map_err(|_| Unread::Failed)?;
    let kind = response
        .headers()
        .get(header::CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok())
        .unwrap_or_default();
    match response.status() {
        status if status.is_redirection() => return Err(Unread::Elsewhere),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
            return Err(Unread::Private);
        }
        status if !status.is_success() => return Err(Unread::Failed),
        // The sign-in page.
        _ if kind.starts_with("text/html") => return Err(Unread::Private),
        _ if ["image/", "video/", "audio/"]
            .iter()
            .any(|media| kind.starts_with(media)) =>
        {
            return Err(Unread::NotText);
        }
        _ => {}
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|_| Unread::Failed)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_BYTES {
            return Err(Unread::TooLarge);
        }
    }
    Some(text::decode(&bytes).into_owned())
        .filter(|text| !text.contains('\0'))
        .ok_or(Unread::NotText)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_githubs_attachment_addresses_are_files() {
        let hosts = Hosts::new(None, Some("https://git.example")).unwrap();
        let sample = "[a](https://git.example/user-attachments/files/1/my%20log.txt) https://git.example/o/r/files/2/b.log. \
            https://git.example/user-attachments/assets/0a-1 https://git.example/settings/keys \
            https://git.example.evil.example/user-attachments/files/1/c.txt https://a@git.example/o/r/files/1/d.txt \
            https://git.example/user-attachments/files/1/../../../api/v3/user http://git.example/o/r/files/1/e.txt";
        let name = |attachment| match attachment {
            Attachment::File { name, .. } => name,
            Attachment::Media => "media".into(),
        };
        assert_eq!(
            find(&hosts, sample)
                .into_iter()
                .map(name)
                .collect::<Vec<_>>(),
            ["my log.txt", "b.log", "media"]
        );
        crate::util::testing::for_mangled(500, sample, |text| {
            for attachment in find(&hosts, text) {
                assert!(
                    !matches!(attachment, Attachment::File { url, .. } if url.origin() != hosts.web().origin())
                );
            }
        });
    }

    #[test]
    fn storage_is_that_of_the_configured_github() {
        let allows =
            |web: &str, url: &str| is_storage(&web.parse().unwrap(), &url.parse().unwrap());
        assert!(allows(
            "https://github.com",
            "https://objects.githubusercontent.com/a"
        ));
        assert!(allows("https://git.example", "https://media.git.example/a"));
        assert!(!allows(
            "https://git.example",
            "https://objects.githubusercontent.com/a"
        ));
        assert!(!allows(
            "https://github.com",
            "http://objects.githubusercontent.com/a"
        ));
        assert!(!allows(
            "https://github.com",
            "https://raw.githubusercontent.com/a"
        ));
        assert!(!allows("https://git.example", "https://git.example:8443/a"));
    }
}
