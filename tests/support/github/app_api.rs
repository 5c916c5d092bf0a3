//! The routes that take the App's JWT.

use jsonwebtoken::{Algorithm, Validation};

use super::*;
use crate::support::app_key::APP_KEY;

fn is_valid_jwt(jwt: &str) -> bool {
    let validation = Validation::new(Algorithm::RS256);
    let now = jiff::Timestamp::now().as_second();
    jsonwebtoken::decode::<Value>(jwt, &APP_KEY.public, &validation).is_ok_and(|token| {
        let issuer = &token.claims["iss"];
        (issuer == CLIENT_ID || *issuer == APP_ID.parse::<u64>().unwrap())
            && token.claims["iat"]
                .as_i64()
                .is_some_and(|issued| issued <= now)
            && token.claims["exp"]
                .as_i64()
                .is_some_and(|expires| expires <= now + 600)
    })
}

impl World {
    pub(super) fn app_api(&mut self, request: &Request) -> Option<Response> {
        let Some(jwt) = request.token.filter(|jwt| is_valid_jwt(jwt)) else {
            return Some(error(401, "A JSON web token could not be decoded"));
        };
        self.jwts.push(jwt.into());
        let value = match (request.method, request.path) {
            ("GET", ["app"]) => shapes::app(&self.app),
            ("GET", ["app", "hook", "config"]) => with_fields(
                json!({"url": "https://bugs.example/webhook", "secret": "********"}),
                &self.webhook,
            ),
            ("GET", ["app", "installations"]) => {
                json!([shapes::installation(&json!({"id": self.installation_id}))])
            }
            ("GET", ["repos", owner, name, _])
                if self.is_installed_in(&format!("{owner}/{name}")) =>
            {
                shapes::installation(&json!({"id": self.installation_id}))
            }
            ("GET", ["app", "hook", "deliveries"]) => {
                let attempts = self.attempts.iter().map(shapes::attempt).collect();
                return Some(request.page(attempts, "cursor"));
            }
            ("POST", ["app", "hook", "deliveries", id, "attempts"]) => {
                self.redelivered.push(id.parse().ok()?);
                return Some((StatusCode::ACCEPTED, Json(json!({}))).into_response());
            }
            ("POST", ["app", "installations", id, "access_tokens"])
                if *id == self.installation_id.to_string() =>
            {
                return Some(self.grant(&request.body));
            }
            _ => return None,
        };
        Some(Json(value).into_response())
    }

    fn grant(&mut self, scope: &Value) -> Response {
        let least = json!({"contents": "read", "issues": "write", "metadata": "read"});
        let expires_at = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
        if *scope == json!({"permissions": {"metadata": "read"}}) {
            return created(json!({"token": METADATA_TOKEN, "expires_at": expires_at}));
        }
        let id = scope["repository_ids"][0].as_u64().unwrap_or_default();
        let is_installed = id == REPOSITORY_ID
            || self
                .other_by_id(&id.to_string())
                .is_some_and(|name| self.is_installed_in(&name));
        let purposes = [
            least,
            json!({"contents": "write", "pull_requests": "write", "metadata": "read"}),
            json!({"actions": "read", "metadata": "read"}),
        ];
        let (wanted, own) = (&scope["permissions"], shapes::app(&self.app));
        let has = |(name, level): (&String, &Value)| {
            [level, &json!("write")].contains(&&own["permissions"][name])
        };
        if *wanted != purposes[0] && !wanted.as_object().unwrap().iter().all(has) {
            return error(
                422,
                "The permissions requested are not granted to this installation.",
            );
        }
        if !is_installed || scope["repository_ids"] != json!([id]) || !purposes.contains(wanted) {
            return error(
                422,
                "The token is not narrowed to the repository and least permissions",
            );
        }
        self.tokens
            .push(format!("ghs_{APP_ID}_test.token.{}.end", self.tokens.len()));
        self.token_repositories.push(id);
        let token = self.tokens.last().unwrap().clone();
        self.token_permissions.insert(token, wanted.clone());
        self.last_grant = Some(Instant::now());
        created(json!({"token": self.tokens.last(), "expires_at": expires_at}))
    }
}
