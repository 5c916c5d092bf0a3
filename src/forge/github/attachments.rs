//! Files that people have attached to an issue. Their addresses come from strangers, so each one,
//! and each redirect, must be the configured GitHub's own. No token is ever sent.

use url::Url;

use super::hosts::Hosts;
use crate::forge::attachments::{self, Attachment, Unread};

/// Where github.com keeps the files.
const STORAGE: [&str; 2] = [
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
        _ if attachments::is_media(name) => Some(Attachment::Media),
        _ if !is_ours => None,
        ["user-attachments", "assets", _] | [_, _, "assets", _, _] | ["storage", "user", ..] => {
            Some(Attachment::Media)
        }
        ["user-attachments", "files", id, _] | [_, _, "files", id, _] if is_number(id) => {
            let name = url::form_urlencoded::parse(name.as_bytes()).next()?.0;
            Some(Attachment::named(&name, url.clone()))
        }
        _ => None,
    }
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
