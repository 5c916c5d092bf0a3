//! Pulls reviews from Google Play and App Store Connect.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use reqwest::{RequestBuilder, header};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::item::Item;
use super::read::{self, Batch};
use crate::util::text;

/// Play allows 200 requests an hour, and `--watch` polls four times an hour by default.
const MAX_PAGES: usize = 50;
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Feed {
    pub name: &'static str,
    reviews: Url,
    key: EncodingKey,
    account: StoreAccount,
}

enum StoreAccount {
    Play { account: String, token_url: String },
    Apple { issuer: String, key_id: String },
}

fn read_key(file: &Path) -> anyhow::Result<String> {
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(text::decode(&bytes).into_owned())
}

fn url_under(base: &Url, path: &[&str], query: &[(&str, &str)]) -> anyhow::Result<Url> {
    let mut url = base.clone();
    url.path_segments_mut()
        .map_err(|()| anyhow!("{base} is no HTTP address"))?
        .pop_if_empty()
        .extend(path);
    url.query_pairs_mut().extend_pairs(query);
    Ok(url)
}

impl Feed {
    pub fn google_play(base: &Url, package: &str, key_file: &Path) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct ServiceAccount {
            client_email: String,
            private_key: String,
            token_uri: String,
        }
        let unusable = || {
            format!(
                "{} is not the JSON key of a Google service account",
                key_file.display()
            )
        };
        let account: ServiceAccount = serde_json::from_str(&read_key(key_file)?)
            .ok()
            .with_context(unusable)?;
        Ok(Self {
            name: "Google Play",
            reviews: url_under(
                base,
                &["androidpublisher", "v3", "applications", package, "reviews"],
                &[("maxResults", "100")],
            )?,
            key: EncodingKey::from_rsa_pem(account.private_key.as_bytes())
                .ok()
                .with_context(unusable)?,
            account: StoreAccount::Play {
                account: account.client_email,
                token_url: account.token_uri,
            },
        })
    }

    pub fn app_store(
        base: &Url,
        app: &str,
        key_file: &Path,
        key_id: &str,
        issuer: &str,
    ) -> anyhow::Result<Self> {
        let key = EncodingKey::from_ec_pem(read_key(key_file)?.as_bytes()).ok();
        Ok(Self {
            name: "App Store Connect",
            reviews: url_under(
                base,
                &["v1", "apps", app, "customerReviews"],
                &[("sort", "-createdDate"), ("limit", "200")],
            )?,
            key: key.with_context(|| {
                format!(
                    "{} is not the .p8 key from App Store Connect",
                    key_file.display()
                )
            })?,
            account: StoreAccount::Apple {
                issuer: issuer.into(),
                key_id: key_id.into(),
            },
        })
    }

    /// Reads the newest reviews first, and stops at a page that has nothing new.
    pub async fn pull(&self, has_seen: impl Fn(&Item) -> bool) -> anyhow::Result<Batch> {
        let client = crate::util::http::builder().timeout(TIMEOUT).build()?;
        let token = self.token(&client).await?;
        let mut all = Batch::default();
        let mut url = self.reviews.clone();
        for _ in 0..MAX_PAGES {
            let page = self.send(client.get(url).bearer_auth(&token)).await?;
            let batch = read::reviews(self.name, &page)?;
            let is_old = !batch.items.is_empty() && batch.items.iter().all(&has_seen);
            all.items.extend(batch.items);
            all.problems.extend(batch.problems);
            let Some(next) = self.next_page(&page).filter(|_| !is_old) else {
                return Ok(all);
            };
            url = next;
        }
        all.problems.push(format!(
            "{}: only the newest {MAX_PAGES} pages were read",
            self.name
        ));
        Ok(all)
    }

    /// Only the cursor is taken from an answer, so that none can send the token elsewhere.
    fn next_page(&self, page: &Value) -> Option<Url> {
        let mut url = self.reviews.clone();
        if let StoreAccount::Play { .. } = self.account {
            url.query_pairs_mut()
                .append_pair("token", page["tokenPagination"]["nextPageToken"].as_str()?);
        } else {
            url.set_query(Url::parse(page["links"]["next"].as_str()?).ok()?.query());
        }
        Some(url)
    }

    async fn token(&self, client: &reqwest::Client) -> anyhow::Result<String> {
        let now = jiff::Timestamp::now().as_second();
        match &self.account {
            StoreAccount::Apple { issuer, key_id } => {
                let header = Header {
                    kid: Some(key_id.clone()),
                    ..Header::new(Algorithm::ES256)
                };
                // Apple refuses a token that lasts over twenty minutes.
                let claims = json!({"iss": issuer, "aud": "appstoreconnect-v1", "iat": now - 30, "exp": now + 900});
                Ok(jsonwebtoken::encode(&header, &claims, &self.key)?)
            }
            StoreAccount::Play { account, token_url } => {
                let scope = "https://www.googleapis.com/auth/androidpublisher";
                let claims = json!({"iss": account, "scope": scope, "aud": token_url, "iat": now - 30, "exp": now + 900});
                let form = url::form_urlencoded::Serializer::new(String::new())
                    .append_pair("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")
                    .append_pair(
                        "assertion",
                        &jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &self.key)?,
                    )
                    .finish();
                let request = client
                    .post(token_url)
                    .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
                Ok(self.send(request.body(form)).await?["access_token"]
                    .as_str()
                    .context("Google gave no access token")?
                    .into())
            }
        }
    }

    async fn send(&self, request: RequestBuilder) -> anyhow::Result<Value> {
        let response = request
            .send()
            .await
            .with_context(|| format!("cannot reach {}", self.name))?;
        let status = response.status();
        let remedy = match status.as_u16() {
            400 | 401 | 403 => "check the key, and that its account may read this app's reviews",
            404 => "check the app's id",
            _ => "try again later",
        };
        ensure!(
            status.is_success(),
            "{} answered {status}; {remedy}",
            self.name
        );
        response
            .json()
            .await
            .with_context(|| format!("the answer of {} is not JSON", self.name))
    }
}
