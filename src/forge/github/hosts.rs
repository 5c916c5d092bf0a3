//! Addresses. Every one is built here from the operator's settings and a checked name, so that
//! nothing in a payload or an API answer can send a token elsewhere.

use std::fmt;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use url::Url;

#[derive(Clone, Debug)]
pub struct Hosts {
    api: Url,
    web: Url,
}

impl Hosts {
    /// Either address gives the other, so that a token meant for one GitHub never goes to the
    /// default one.
    pub fn new(api: Option<&str>, web: Option<&str>) -> anyhow::Result<Self> {
        let api = api
            .map(base_url)
            .transpose()
            .context("BUGSLEUTH_GITHUB_API_URL")?;
        let web = web
            .map(base_url)
            .transpose()
            .context("BUGSLEUTH_GITHUB_URL")?;
        let web = match (web, &api) {
            (Some(web), _) => web,
            (None, Some(api)) => web_beside(api)?,
            (None, None) => Url::parse("https://github.com")?,
        };
        let api = api.map_or_else(|| api_beside(&web), Ok)?;
        Ok(Self { api, web })
    }

    /// The web host, with its port where that is not the usual one.
    pub fn name(&self) -> &str {
        self.web.authority()
    }

    pub fn web(&self) -> &Url {
        &self.web
    }

    pub fn api_url(&self, path: &[&str]) -> Url {
        append(&self.api, path)
    }

    pub fn web_url(&self, repository: &RepositoryName) -> Url {
        append(&self.web, &[&repository.owner, &repository.name])
    }

    /// Beside the REST API's root on Enterprise Server, and below it elsewhere.
    pub fn graphql_url(&self) -> Url {
        let mut url = self.api.clone();
        url.set_path(&format!(
            "{}/graphql",
            self.api
                .path()
                .trim_end_matches('/')
                .trim_end_matches("/v3")
        ));
        url
    }

    pub fn new_app_url(&self, organisation: Option<&str>) -> Url {
        let owner = organisation
            .into_iter()
            .flat_map(|name| ["organizations", name]);
        append(
            &self.web,
            &owner.chain(["settings", "apps", "new"]).collect::<Vec<_>>(),
        )
    }

    pub fn install_url(&self, slug: &str) -> Url {
        let apps = if is_hosted_by_github(self.name()) {
            "apps"
        } else {
            "github-apps"
        };
        append(&self.web, &[apps, slug, "installations", "new"])
    }

    /// `OWNER/REPO`, or the repository's address.
    pub fn parse_repository(&self, text: &str) -> anyhow::Result<RepositoryName> {
        let name = text
            .trim()
            .strip_prefix(self.web.as_str())
            .unwrap_or(text.trim());
        let name = name.trim_matches('/').trim_end_matches(".git").to_owned();
        RepositoryName::try_from(name).ok().with_context(|| {
            format!(
                "{text:?} is no repository on {}; write OWNER/REPO",
                self.name()
            )
        })
    }

    pub fn git_url(&self, repository: &RepositoryName) -> Url {
        append(
            &self.web,
            &[&repository.owner, &format!("{}.git", repository.name)],
        )
    }

    /// The repository and number in an issue's address, as copied from a browser.
    pub fn parse_issue_url(&self, address: &str) -> anyhow::Result<(RepositoryName, u64)> {
        let expected = || {
            let example = append(&self.web, &["OWNER", "REPOSITORY", "issues", "NUMBER"]);
            format!("that is not an issue's address: give one like {example}")
        };
        let url = Url::parse(address).with_context(expected)?;
        let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
        ensure!(
            host == self.name() || host.strip_prefix("www.") == Some(self.name()),
            "the issue is on {host}, but bugsleuth is set up for {}: if {host} is a GitHub \
             Enterprise host, set BUGSLEUTH_GITHUB_API_URL to its API address",
            self.name()
        );
        let path = url
            .path()
            .strip_prefix(self.web.path())
            .with_context(expected)?;
        match path.trim_matches('/').split('/').collect::<Vec<_>>()[..] {
            [owner, name, "issues", number] => Ok((
                RepositoryName::try_from(format!("{owner}/{name}")).with_context(expected)?,
                number.parse().ok().with_context(expected)?,
            )),
            [_, _, "pull", ..] => bail!("that is a pull request: give the address of an issue"),
            _ => bail!(expected()),
        }
    }
}

/// Errors do not repeat the text, which may hold a password.
fn base_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text.trim().trim_end_matches('/')).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.context("give a whole address that starts with https://")?;
    ensure!(
        !url.authority().contains('@') && url.query().is_none() && url.fragment().is_none(),
        "give the address without a user name, password or query"
    );
    Ok(url)
}

/// GitHub's own hosts have their API at `api.HOST`; an Enterprise Server has it under `/api/v3`.
fn is_hosted_by_github(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

fn web_beside(api: &Url) -> anyhow::Result<Url> {
    let mut web = api.clone();
    match api.host_str().and_then(|host| host.strip_prefix("api.")) {
        Some(host) if is_hosted_by_github(host) => web.set_host(Some(host))?,
        _ => web.set_path(api.path().trim_end_matches("/api/v3")),
    }
    Ok(web)
}

fn api_beside(web: &Url) -> anyhow::Result<Url> {
    let Some(host) = web.host_str().filter(|host| is_hosted_by_github(host)) else {
        return Ok(append(web, &["api", "v3"]));
    };
    let mut api = web.clone();
    api.set_host(Some(&format!("api.{host}")))?;
    Ok(api)
}

fn append(base: &Url, segments: &[&str]) -> Url {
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
    fn either_address_gives_the_other() {
        for (api, web) in [
            ("https://api.github.com", "https://github.com"),
            ("https://api.acme.ghe.com", "https://acme.ghe.com"),
            ("https://git.example.com/api/v3", "https://git.example.com"),
            (
                "https://api.example.com:8443/api/v3",
                "https://api.example.com:8443",
            ),
        ] {
            let with_slash = format!("{api}/");
            for given in [
                (Some(api), None),
                (Some(&*with_slash), None),
                (None, Some(web)),
            ] {
                let hosts = Hosts::new(given.0, given.1).unwrap();
                let name = RepositoryName::try_from("a/b".to_owned()).unwrap();
                assert_eq!(hosts.api_url(&["app"]).as_str(), format!("{api}/app"));
                assert_eq!(hosts.git_url(&name).as_str(), format!("{web}/a/b.git"));
            }
        }
    }

    #[test]
    fn a_bad_address_names_its_setting_and_not_its_password() {
        for bad in [
            "git.example.com",
            "ftp://example.com",
            "https://me:hunter2@example.com",
        ] {
            let message = format!("{:#}", Hosts::new(Some(bad), None).unwrap_err());
            assert!(
                message.starts_with("BUGSLEUTH_GITHUB_API_URL: give"),
                "{message}"
            );
            assert!(!message.contains("hunter2"));
        }
    }

    #[test]
    fn issue_addresses_are_read_as_people_paste_them() {
        let hosts = Hosts::new(None, None).unwrap();
        for address in [
            "https://github.com/a/b.js/issues/7",
            "https://github.com/a/b.js/issues/7/",
            "http://www.GitHub.com/a/b.js/issues/7?q=1#issuecomment-9",
        ] {
            let (name, number) = hosts.parse_issue_url(address).unwrap();
            assert_eq!((&*name.to_string(), number), ("a/b.js", 7));
        }
        for address in [
            "https://github.com/a/b",
            "https://github.com.example.com/a/b/issues/7",
        ] {
            assert!(hosts.parse_issue_url(address).is_err(), "{address}");
        }
    }

    #[test]
    fn a_name_cannot_leave_its_place_in_an_address() {
        for bad in [
            "a",
            "a/",
            "../b",
            "a/..",
            "a/b/c",
            "a/b?c",
            "a@example.com/b",
        ] {
            assert!(RepositoryName::try_from(bad.to_owned()).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_mangled_issue_address_is_refused_or_stays_on_the_host() {
        let hosts = Hosts::new(None, Some("http://127.0.0.1:9")).unwrap();
        crate::util::testing::for_mangled(500, "http://127.0.0.1:9/a/b/issues/12#c", |address| {
            if let Ok((name, _)) = hosts.parse_issue_url(address) {
                assert_eq!(
                    hosts.web_url(&name).as_str(),
                    format!("http://127.0.0.1:9/{name}")
                );
            }
        });
    }
}
