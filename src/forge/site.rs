//! A forge's addresses. Every one is built from the operator's settings and a checked name, so that
//! nothing in a payload or an API answer can send a token elsewhere.

use std::fmt;

use anyhow::{Context, bail, ensure};
use http::StatusCode;
use serde::Deserialize;
use url::Url;

use super::error::{ForgeError, ForgeErrorKind};

/// The forge as a browser sees it.
#[derive(Clone, Debug)]
pub struct Site {
    url: Url,
}

impl Site {
    pub(super) fn new(url: &str) -> anyhow::Result<Self> {
        Ok(Self {
            url: base_url(url)?,
        })
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// With its port where that is not the usual one.
    pub fn host(&self) -> &str {
        self.url.authority()
    }

    pub(super) fn join(&self, path: &[&str]) -> Url {
        append(&self.url, path)
    }

    pub(super) fn repository_url(&self, repository: &RepositoryName) -> Url {
        self.join(&[&repository.owner, &repository.name])
    }

    /// Where a browser sees a repository that is given by its name or its address.
    pub fn repository_page(&self, text: &str) -> Option<Url> {
        Some(self.repository_url(&self.parse_repository(text).ok()?.try_into().ok()?))
    }

    /// `OWNER/REPO`, or the repository's address.
    pub fn parse_repository(&self, text: &str) -> anyhow::Result<String> {
        let name = text
            .trim()
            .strip_prefix(self.url.as_str())
            .unwrap_or(text.trim());
        let name = name.trim_matches('/').trim_end_matches(".git").to_owned();
        RepositoryName::try_from(name)
            .ok()
            .map(|name| name.to_string())
            .with_context(|| {
                format!(
                    "{text:?} is no repository on {}; write OWNER/REPO",
                    self.host()
                )
            })
    }

    /// The repository that a submodule's address names, if that is on this forge. A relative address
    /// starts from the repository `parent`.
    pub fn submodule_repository(&self, parent: &str, address: &str) -> Option<String> {
        let url = if address.starts_with('.') {
            self.url
                .join(&format!(
                    "{}/{parent}/",
                    self.url.path().trim_end_matches('/')
                ))
                .ok()?
                .join(address)
                .ok()?
        } else if address.contains("://") {
            Url::parse(address).ok()?
        } else {
            Url::parse(&format!("ssh://{}", address.replacen(':', "/", 1))).ok()?
        };
        let path = match url.scheme() {
            "http" | "https" if url.port() == self.url.port() => url
                .path()
                .strip_prefix(self.url.path().trim_end_matches('/'))?,
            "ssh" | "git" => url.path(),
            _ => return None,
        };
        let is_here = url.host_str()?.eq_ignore_ascii_case(self.url.host_str()?);
        self.parse_repository(path).ok().filter(|_| is_here)
    }

    pub fn git_url(&self, repository: &RepositoryName) -> Url {
        append(
            &self.url,
            &[&repository.owner, &format!("{}.git", repository.name)],
        )
    }

    /// The repository and number in an issue's address, as copied from a browser.
    pub fn parse_issue_url(&self, address: &str) -> anyhow::Result<(RepositoryName, u64)> {
        let expected = || {
            let example = append(&self.url, &["OWNER", "REPOSITORY", "issues", "NUMBER"]);
            format!("that is not an issue's address: give one like {example}")
        };
        let url = Url::parse(address).with_context(expected)?;
        let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
        ensure!(
            host == self.host() || host.strip_prefix("www.") == Some(self.host()),
            "the issue is on {host}, but bugsleuth is set up for {}: set BUGSLEUTH_GITHUB_API_URL \
             for GitHub Enterprise, or BUGSLEUTH_GITEA_URL for Gitea or Forgejo",
            self.host()
        );
        let path = url
            .path()
            .strip_prefix(self.url.path())
            .with_context(expected)?;
        match path.trim_matches('/').split('/').collect::<Vec<_>>()[..] {
            [owner, name, "issues", number] => Ok((
                RepositoryName::try_from(format!("{owner}/{name}")).with_context(expected)?,
                number.parse().ok().with_context(expected)?,
            )),
            [_, _, "pull" | "pulls", ..] => {
                bail!("that is a pull request: give the address of an issue")
            }
            _ => bail!(expected()),
        }
    }
}

/// Errors do not repeat the text, which may hold a password.
pub(super) fn base_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text.trim().trim_end_matches('/')).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.context("give a whole address that starts with https://")?;
    ensure!(
        !url.authority().contains('@') && url.query().is_none() && url.fragment().is_none(),
        "give the address without a user name, password or query"
    );
    Ok(url)
}

pub(super) fn append(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    url.path_segments_mut()
        .expect("an http address has a path")
        .pop_if_empty()
        .extend(segments);
    url
}

/// `owner/name`, of characters that mean nothing in an address or a path.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct RepositoryName {
    owner: String,
    name: String,
}

impl RepositoryName {
    /// No repository has a name that fails the check.
    pub(super) fn checked(name: &str) -> Result<Self, ForgeError> {
        Self::try_from(name.to_owned()).map_err(|error| ForgeError {
            kind: ForgeErrorKind::Rejected(StatusCode::NOT_FOUND),
            message: error.to_string(),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub(super) fn api_path(&self) -> [&str; 3] {
        ["repos", &self.owner, &self.name]
    }
}

impl TryFrom<String> for RepositoryName {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        let is_plain = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        match text.split_once('/') {
            Some((owner, name)) if is_plain(owner) && is_plain(name) => Ok(Self {
                owner: owner.into(),
                name: name.into(),
            }),
            _ => bail!("{text:?} is not a repository's name"),
        }
    }
}

impl fmt::Display for RepositoryName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_submodule_is_on_this_forge_or_nowhere() {
        let site = Site::new("https://git.example/code").unwrap();
        for address in [
            "../lib.git",
            "../../acme/lib",
            "https://git.example/code/acme/lib/",
            "git@git.example:acme/lib.git",
            "ssh://git@GIT.example:2222/acme/lib.git",
        ] {
            assert_eq!(
                site.submodule_repository("acme/shop", address).as_deref(),
                Some("acme/lib"),
                "{address}"
            );
        }
        for address in [
            "https://other.example/code/acme/lib",
            "https://git.example:8443/code/acme/lib",
            "file:///acme/lib",
            "/acme/lib",
            "./lib",
            "../../../lib",
            "",
        ] {
            assert_eq!(
                site.submodule_repository("acme/shop", address),
                None,
                "{address}"
            );
        }
    }
}
