//! The addresses of one GitHub: its pages and its API.

use anyhow::Context;
use url::Url;

use crate::forge::site::{Site, append, base_url};

#[derive(Clone, Debug)]
pub struct Hosts {
    api: Url,
    site: Site,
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
        Ok(Self {
            api,
            site: Site::new(web.as_str())?,
        })
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    pub fn web(&self) -> &Url {
        self.site.url()
    }

    pub fn api_url(&self, path: &[&str]) -> Url {
        append(&self.api, path)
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
            self.web(),
            &owner.chain(["settings", "apps", "new"]).collect::<Vec<_>>(),
        )
    }

    pub fn install_url(&self, slug: &str) -> Url {
        let apps = if is_hosted_by_github(self.site.host()) {
            "apps"
        } else {
            "github-apps"
        };
        append(self.web(), &[apps, slug, "installations", "new"])
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forge::site::RepositoryName;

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
                assert_eq!(
                    hosts.site().git_url(&name).as_str(),
                    format!("{web}/a/b.git")
                );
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
            let (name, number) = hosts.site().parse_issue_url(address).unwrap();
            assert_eq!((&*name.to_string(), number), ("a/b.js", 7));
        }
        for address in [
            "https://github.com/a/b",
            "https://github.com.example.com/a/b/issues/7",
        ] {
            assert!(hosts.site().parse_issue_url(address).is_err(), "{address}");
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
            if let Ok((name, _)) = hosts.site().parse_issue_url(address) {
                assert_eq!(
                    hosts.site().repository_url(&name).as_str(),
                    format!("http://127.0.0.1:9/{name}")
                );
            }
        });
    }
}
