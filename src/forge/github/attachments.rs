//! Files that people have attached to an issue. Their addresses come from strangers, so each one,
//! and each redirect, must be the configured GitHub's own. No token is ever sent.

use url::Url;

use super::hosts::Hosts;
use crate::forge::attachments::{self, Attachment, Unread};

/// Where github.com keeps the files.
const STORAGE: [&str; 5] = [
    "user-images.githubusercontent.com",
    "private-user-images.githubusercontent.com",
    "github-production-user-asset-6210df.s3.amazonaws.com",
    "objects.githubusercontent.com",
    "github-production-repository-file-5c1aeb.s3.amazonaws.com",
];

pub fn find(hosts: &Hosts, markdown: &str) -> Vec<Attachment> {
    attachments::addresses_in(markdown)
        .filter_map(|url| classify(hosts.web(), url))
        .collect()
}

fn classify(web: &Url, url: Url) -> Option<Attachment> {
    let path: Vec<_> = url.path_segments()?.collect();
    let name = *path.last()?;
    let is_number = |id: &str| id.parse::<u64>().is_ok();
    let is_ours = url.origin() == web.origin() && !url.authority().contains('@');
    match path[..] {
        [_, _] if url.host_str() == Some(STORAGE[0]) && is_storage(web, &url) => {
            Some(Attachment::named(name, url.clone()))
        }
        ["user-attachments", "assets", _] | [_, _, "assets", _, _] | ["storage", "user", ..]
            if is_ours =>
        {
            Some(Attachment::Image(url.clone()))
        }
        ["user-attachments", "files", id, _] | [_, _, "files", id, _]
            if is_ours && is_number(id) =>
        {
            let name = url::form_urlencoded::parse(name.as_bytes()).next()?.0;
            Some(Attachment::named(&name, url.clone()))
        }
        _ => attachments::is_media(name).then_some(Attachment::Media),
    }
}

/// Where an issue's HTML shows an upload from. Both addresses hold its id.
pub fn signed_address(hosts: &Hosts, upload: &Url, html: &str) -> Option<Url> {
    const ID_LENGTH: usize = 36;
    let id = upload
        .path_segments()?
        .next_back()
        .filter(|id| id.len() == ID_LENGTH)?;
    attachments::addresses_in(&html.replace("&amp;", "&")).find(|url| {
        url.path().contains(id) && url.query().is_some() && is_storage(hosts.web(), url)
    })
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

pub async fn download(hosts: &Hosts, url: &Url) -> Result<Vec<u8>, Unread> {
    let web = hosts.web().clone();
    attachments::download(url, None, move |target| is_storage(&web, target)).await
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
            Attachment::Image(_) => "image".into(),
            Attachment::Media => "media".into(),
        };
        assert_eq!(
            find(&hosts, sample)
                .into_iter()
                .map(name)
                .collect::<Vec<_>>(),
            ["my log.txt", "b.log", "image"]
        );
        crate::util::testing::for_mangled(500, sample, |text| {
            for attachment in find(&hosts, text) {
                assert!(
                    !matches!(attachment, Attachment::File { url, .. } | Attachment::Image(url) if url.origin() != hosts.web().origin())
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
