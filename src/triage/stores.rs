//! Pulls reviews from Google Play and App Store Connect, and events from Sentry.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use reqwest::{RequestBuilder, header};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::identity::{digest, fingerprint};
use super::item::Item;
use super::memory::Memory;
use super::read::{self, Batch};
use crate::util::text;

/// Play allows 200 requests an hour, and `--watch` polls four times an hour by default.
const MAX_PAGES: usize = 50;
/// Sentry gives ten events to a page, and a page a second.
const MAX_SENTRY_PAGES: usize = 2_000;
/// An app sends a crash at its next start, and Sentry lists it by when it happened.
const LATENESS: jiff::SignedDuration = jiff::SignedDuration::from_hours(72);
const RATE_LIMIT_WAITS: u32 = 5;
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Feed {
    pub name: &'static str,
    app: String,
    first_page: Url,
    account: StoreAccount,
}

enum StoreAccount {
    Play {
        key: EncodingKey,
        account: String,
        token_url: String,
    },
    Apple {
        key: EncodingKey,
        issuer: String,
        key_id: String,
    },
    Sentry {
        token: SecretString,
    },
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
            first_page: url_under(
                base,
                &["androidpublisher", "v3", "applications", package, "reviews"],
                &[("maxResults", "100")],
            )?,
            app: package.into(),
            account: StoreAccount::Play {
                key: EncodingKey::from_rsa_pem(account.private_key.as_bytes())
                    .ok()
                    .with_context(unusable)?,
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
            first_page: url_under(
                base,
                &["v1", "apps", app, "customerReviews"],
                &[("sort", "-createdDate"), ("limit", "200")],
            )?,
            app: app.into(),
            account: StoreAccount::Apple {
                key: key.with_context(|| {
                    format!(
                        "{} is not the .p8 key from App Store Connect",
                        key_file.display()
                    )
                })?,
                issuer: issuer.into(),
                key_id: key_id.into(),
            },
        })
    }

    pub fn sentry(base: &Url, project: &str, token: SecretString) -> anyhow::Result<Self> {
        let (organisation, project) = project
            .split_once('/')
            .context("give Sentry's project as ORGANISATION/PROJECT")?;
        Ok(Self {
            name: "Sentry",
            app: project.into(),
            first_page: url_under(
                base,
                &["api", "0", "projects", organisation, project, "events", ""],
                &[("full", "true")],
            )?,
            account: StoreAccount::Sentry { token },
        })
    }

    /// Reads the newest reviews first, and stops at a page that has nothing new. What it has read
    /// is kept if a later page fails.
    pub async fn pull(
        &self,
        mapping: Option<&read::Mappings>,
        memory: &Memory,
    ) -> anyhow::Result<Batch> {
        let client = crate::util::http::builder().timeout(TIMEOUT).build()?;
        let token = self.token(&client).await?;
        let mut all = Batch::default();
        let mut url = self.first_page.clone();
        let is_sentry = matches!(self.account, StoreAccount::Sentry { .. });
        let max_pages = if is_sentry {
            MAX_SENTRY_PAGES
        } else {
            MAX_PAGES
        };
        let mut newest_seen = None;
        for number in 1..=max_pages {
            let (page, links) = match self.send(client.get(url).bearer_auth(&token)).await {
                Err(error) if number > 1 => {
                    all.problems.push(format!(
                        "{error:#}; page {number} and the rest are left out"
                    ));
                    return Ok(all);
                }
                answer => answer?,
            };
            let mut batch = match self.account {
                StoreAccount::Sentry { .. } => read::events(self.name, &page, mapping)?,
                _ => read::reviews(self.name, &page)?,
            };
            for item in &mut batch.items {
                item.app.get_or_insert_with(|| self.app.clone());
            }
            let known = memory
                .known_marks(&Vec::from_iter(batch.items.iter().map(fingerprint)))
                .await?;
            let is_old = |item: &Item| {
                let is_seen = known.contains_key(&fingerprint(item));
                newest_seen = newest_seen.max(item.date.filter(|_| is_seen));
                let age = item
                    .date
                    .zip(newest_seen)
                    .map(|(date, newest)| date.duration_until(newest));
                is_seen && (!is_sentry || age.is_none_or(|age| age > LATENESS))
            };
            let is_old = !batch.items.is_empty() && batch.items.iter().all(is_old);
            all.items.extend(batch.items);
            all.problems.extend(batch.problems);
            let Some(next) = self.next_page(&page, &links).filter(|_| !is_old) else {
                return Ok(all);
            };
            url = next;
        }
        all.problems.push(format!(
            "{}: only the newest {max_pages} pages were read",
            self.name
        ));
        Ok(all)
    }

    pub fn origin(&self) -> u64 {
        digest(&format!("{} {}", self.name, self.app))
    }

    /// Only the cursor is taken from an answer, so that none can send the token elsewhere.
    fn next_page(&self, page: &Value, links: &str) -> Option<Url> {
        let mut url = self.first_page.clone();
        if let StoreAccount::Play { .. } = self.account {
            url.query_pairs_mut()
                .append_pair("token", page["tokenPagination"]["nextPageToken"].as_str()?);
        } else if let StoreAccount::Sentry { .. } = self.account {
            let next = links.split('<').find(|link| {
                link.contains(r#"rel="next""#) && link.contains(r#"results="true""#)
            })?;
            url.query_pairs_mut().append_pair(
                "cursor",
                next.split_once(r#"; cursor=""#)?.1.split('"').next()?,
            );
        } else {
            url.set_query(Url::parse(page["links"]["next"].as_str()?).ok()?.query());
        }
        Some(url)
    }

    async fn token(&self, client: &reqwest::Client) -> anyhow::Result<String> {
        let now = jiff::Timestamp::now().as_second();
        match &self.account {
            StoreAccount::Sentry { token } => Ok(token.expose_secret().into()),
            StoreAccount::Apple {
                key,
                issuer,
                key_id,
            } => {
                let header = Header {
                    kid: Some(key_id.clone()),
                    ..Header::new(Algorithm::ES256)
                };
                // Apple refuses a token that lasts over twenty minutes.
                let claims = json!({"iss": issuer, "aud": "appstoreconnect-v1", "iat": now - 30, "exp": now + 900});
                Ok(jsonwebtoken::encode(&header, &claims, key)?)
            }
            StoreAccount::Play {
                key,
                account,
                token_url,
            } => {
                let scope = "https://www.googleapis.com/auth/androidpublisher";
                let claims = json!({"iss": account, "scope": scope, "aud": token_url, "iat": now - 30, "exp": now + 900});
                let form = url::form_urlencoded::Serializer::new(String::new())
                    .append_pair("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")
                    .append_pair(
                        "assertion",
                        &jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, key)?,
                    )
                    .finish();
                let request = client
                    .post(token_url)
                    .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
                Ok(self.send(request.body(form)).await?.0["access_token"]
                    .as_str()
                    .context("Google gave no access token")?
                    .into())
            }
        }
    }

    /// The answer, and its `Link` header.
    async fn send(&self, request: RequestBuilder) -> anyhow::Result<(Value, String)> {
        let mut waits = 0;
        let response = loop {
            let attempt = request
                .try_clone()
                .expect("the body is no stream")
                .send()
                .await;
            let response = attempt.with_context(|| format!("cannot reach {}", self.name))?;
            if response.status() != 429 || waits == RATE_LIMIT_WAITS {
                break response;
            }
            let told = (response.headers().get(header::RETRY_AFTER))
                .and_then(|value| value.to_str().ok()?.parse().ok());
            tokio::time::sleep(
                Duration::from_secs(told.unwrap_or(2 << waits)).min(MAX_RATE_LIMIT_WAIT),
            )
            .await;
            waits += 1;
        };
        let status = response.status();
        let remedy = match status.as_u16() {
            400 | 401 | 403 => {
                "check the key, and that its account may read this app's reviews or events"
            }
            404 => "check the app's id",
            _ => "try again later",
        };
        ensure!(
            status.is_success(),
            "{} answered {status}; {remedy}",
            self.name
        );
        let links = response
            .headers()
            .get(header::LINK)
            .and_then(|links| links.to_str().ok())
            .unwrap_or_default()
            .to_owned();
        Ok((
            response
                .json()
                .await
                .with_context(|| format!("the answer of {} is not JSON", self.name))?,
            links,
        ))
    }
}
