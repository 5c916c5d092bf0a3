//! The way into GitHub's repositories, as the App or with a token.

use std::sync::Arc;

use async_trait::async_trait;
use http::{Method, StatusCode};
use secrecy::SecretString;

use super::api::{self, Api};
use super::app::App;
use super::caller::Caller;
use super::client::RepositoryClient;
use super::hosts::Hosts;
use super::installation::Installation;
use super::json::{Numbered, RepositoryJson};
use super::purpose::Purpose;
use crate::forge::site::{RepositoryName, Site};
use crate::forge::{Forge, ForgeError, Grant, Repository, RepositoryRef};

pub enum GitHub {
    App(App),
    /// A person's or a workflow's. With none, public repositories can be read.
    Token(Api, Option<SecretString>),
}

impl GitHub {
    fn hosts(&self) -> &Hosts {
        match self {
            Self::App(app) => app.hosts(),
            Self::Token(api, _) => api.hosts(),
        }
    }
}

#[async_trait]
impl Forge for GitHub {
    fn name(&self) -> &'static str {
        api::NAME
    }

    fn site(&self) -> &Site {
        self.hosts().site()
    }

    async fn find(&self, name: &str) -> Result<Arc<dyn Repository>, ForgeError> {
        Ok(Arc::new(match self {
            Self::Token(api, token) => {
                find_as(Caller::Token(api.clone(), token.clone()), name).await?
            }
            Self::App(app) => find_installed(app, name).await.map_err(with_app_remedy)?,
        }))
    }

    async fn installed(&self, limit: usize) -> Result<Vec<RepositoryRef>, ForgeError> {
        let Self::App(app) = self else {
            return Ok(Vec::new());
        };
        let get = |url| app.send(Method::GET, url, None);
        let installations =
            api::pages(app.url(&["app", "installations"]), 1, |_| true, get).await?;
        let mut all = Vec::new();
        for Numbered { id } in installations {
            // A suspended installation gives no token.
            if all.len() < limit
                && let Some(caller) = ForgeError::unless_refused(metadata_reader(app, id).await)?
            {
                let url = app.url(&["installation", "repositories"]);
                let get = |url| caller.send(Method::GET, url, None);
                let listed: Vec<RepositoryJson> = api::pages(url, 1, |_| true, get).await?;
                all.extend(listed.iter().map(|found| found.to_ref(Grant(id))));
            }
        }
        all.truncate(limit);
        Ok(all)
    }

    async fn open(&self, known: &RepositoryRef) -> Result<Arc<dyn Repository>, ForgeError> {
        let Self::App(app) = self else {
            return self.find(&known.name).await;
        };
        let name = RepositoryName::checked(&known.name)?;
        let mut opened = open_as(app, known.grant.0, known.id, &name).await;
        if opened.as_ref().is_err_and(|error| !error.is_transient()) {
            // A transfer to another owner puts the repository under that owner's installation.
            match app.installation_of(&name).await {
                Ok(id) if id != known.grant.0 => opened = open_as(app, id, known.id, &name).await,
                Err(error) if error.is_transient() => opened = Err(error),
                _ => {}
            }
        }
        Ok(Arc::new(opened.map_err(with_app_remedy)?))
    }
}

pub(super) async fn find_as(caller: Caller, name: &str) -> Result<RepositoryClient, ForgeError> {
    let found = caller
        .get(&RepositoryName::checked(name)?.api_path())
        .await?;
    Ok(RepositoryClient::new(caller, found))
}

pub(super) async fn find_installed(app: &App, name: &str) -> Result<RepositoryClient, ForgeError> {
    let name = RepositoryName::checked(name)?;
    let installation = app.installation_of(&name).await?;
    let url = app.url(&name.api_path());
    let found: RepositoryJson = metadata_reader(app, installation)
        .await?
        .send_to_known(Method::GET, url, None)
        .await?
        .value;
    open_as(app, installation, found.id, &found.full_name).await
}

/// Tokens that read code are narrowed to a repository's id. This one can learn the ids, and little else.
async fn metadata_reader(app: &App, installation: u64) -> Result<Caller, ForgeError> {
    let scope = serde_json::json!({"permissions": {"metadata": "read"}});
    let token = app.grant(installation, scope).await?;
    Ok(Caller::Token(app.api.clone(), Some(token.secret)))
}

/// The client's token reaches this repository alone, whatever else the installation covers. The
/// repository is looked up first, since its name may have changed and writes are not redirected.
async fn open_as(
    app: &App,
    installation_id: u64,
    repository_id: u64,
    name: &RepositoryName,
) -> Result<RepositoryClient, ForgeError> {
    let caller = Caller::Installation(Installation {
        app: app.clone(),
        id: installation_id,
        repository_id,
        purpose: Purpose::Issues,
    });
    caller.token().await?;
    let found = match caller.get::<RepositoryJson>(&name.api_path()).await {
        Ok(found) if found.id == repository_id => found,
        Err(error) if !error.is_gone() => return Err(error),
        // Another repository may have taken the name.
        _ => {
            caller
                .get(&["repositories", &repository_id.to_string()])
                .await?
        }
    };
    Ok(RepositoryClient::new(caller, found))
}

fn with_app_remedy(error: ForgeError) -> ForgeError {
    let remedy = match error.status() {
        Some(StatusCode::UNAUTHORIZED) => {
            "check BUGSLEUTH_APP_ID, BUGSLEUTH_PRIVATE_KEY_FILE and this machine's clock"
        }
        Some(status) if status.is_client_error() => {
            "install the App on this repository, with write access to issues and read access to contents"
        }
        _ => "cannot reach the repository",
    };
    ForgeError {
        message: format!("{remedy}: {error}"),
        ..error
    }
}
