//! Acting as the App: its JWT, and the narrow tokens that the JWT buys.

use std::path::Path;

use anyhow::Context;
use http::Method;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;

use super::{Api, ApiError, Repository, RepositoryClient};

pub struct App {
    api: Api,
    id: String,
    key: EncodingKey,
}

impl App {
    /// Proves that the key can sign, and asks GitHub nothing.
    pub fn new(api: Api, id: &str, key_file: &Path) -> anyhow::Result<Self> {
        let remedy = "set BUGSLEUTH_PRIVATE_KEY_FILE to the .pem file from the App's settings page";
        let path = key_file.to_string_lossy();
        anyhow::ensure!(
            !path.contains("PRIVATE KEY"),
            "the key was given in place of its path: {remedy}"
        );
        let pem = std::fs::read(key_file).map_err(|error| {
            anyhow::anyhow!("cannot read the private key {path} ({error}): {remedy}")
        })?;
        let key = EncodingKey::from_rsa_pem(&pem)
            .ok()
            .filter(|key| sign(id, key).is_ok());
        let key = key.with_context(|| format!("{path} is not an RSA private key: {remedy}"))?;
        Ok(Self {
            api,
            id: id.to_owned(),
            key,
        })
    }

    /// A client whose token reaches this repository alone, whatever else the installation covers.
    pub async fn enter(
        &self,
        installation_id: u64,
        repository: &Repository,
    ) -> Result<RepositoryClient, ApiError> {
        #[derive(Deserialize)]
        struct Grant {
            token: String,
        }
        let path = [
            "app",
            "installations",
            &installation_id.to_string(),
            "access_tokens",
        ];
        let url = self.api.hosts().api_url(&path);
        let scope = json!({
            "repository_ids": [repository.id],
            "permissions": {"contents": "read", "issues": "write", "metadata": "read"},
        });
        let grant: Grant = self
            .api
            .send(Method::POST, url, Some(&self.jwt()), Some(scope))
            .await?
            .value;
        RepositoryClient::open(self.api.clone(), &repository.name, Some(grant.token.into())).await
    }

    /// The name under which the App's comments appear. It changes when the App is renamed.
    pub async fn login(&self) -> Result<String, ApiError> {
        #[derive(Deserialize)]
        struct Identity {
            slug: String,
        }
        let url = self.api.hosts().api_url(&["app"]);
        let app: Identity = self
            .api
            .send(Method::GET, url, Some(&self.jwt()), None)
            .await?
            .value;
        Ok(format!("{}[bot]", app.slug))
    }

    fn jwt(&self) -> SecretString {
        sign(&self.id, &self.key)
            .expect("the key signed when it was loaded")
            .into()
    }
}

fn sign(app_id: &str, key: &EncodingKey) -> jsonwebtoken::errors::Result<String> {
    // A minute's margin at both ends of GitHub's ten, for clocks that differ.
    let now = jiff::Timestamp::now().as_second();
    let claims = json!({"iss": app_id, "iat": now - 60, "exp": now + 540});
    jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, key)
}
