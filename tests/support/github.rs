//! A stateful GitHub Enterprise Server on loopback, with one repository: the REST API under
//! `/api/v3`, and git beside it. It checks the App's JWT, and grants only narrowed tokens.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use jsonwebtoken::{Algorithm, Validation};
use serde_json::{Value, json};

use super::app_key::APP_KEY;
use super::{git_server, model};

pub const APP_ID: &str = "4242";
pub const APP_LOGIN: &str = "sleuth-test[bot]";
pub const INSTALLATION_ID: u64 = 77;
pub const REPOSITORY_ID: u64 = 5_000_000_001;
pub const REPOSITORY: &str = "acme/shop";
/// A person's token, which can read the repository.
pub const USER_TOKEN: &str = "ghp_personal_test_token";

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub issue: u64,
    pub author: String,
    pub body: String,
    pub reactions: Vec<String>,
}

/// What goes wrong with one request.
#[derive(Clone, Copy)]
pub enum Fault {
    Status(u16),
    /// The request takes effect, but its sender is told that it failed.
    LostAnswer,
    /// To the same path on another loopback port.
    RedirectTo(u16),
}

#[derive(Default)]
pub struct World {
    git_dir: PathBuf,
    pub is_public: bool,
    /// Serve with git's own program, which can also cut history short.
    pub runs_git: bool,
    /// Title and body by number.
    pub issues: BTreeMap<u64, (String, Option<String>)>,
    pub comments: Vec<Comment>,
    /// Every JWT accepted and every installation token granted.
    pub jwts: Vec<String>,
    pub tokens: Vec<String>,
    /// As `METHOD path`.
    pub requests: Vec<String>,
    pub has_seen_credentials: bool,
    /// Each is used up by the next request that contains its text.
    pub faults: VecDeque<(&'static str, Fault)>,
}

pub struct FakeGitHub {
    pub url: String,
    world: Arc<Mutex<World>>,
}

impl FakeGitHub {
    pub fn start(git_dir: &Path) -> Self {
        let world = Arc::new(Mutex::new(World {
            git_dir: git_dir.into(),
            ..World::default()
        }));
        let url = model::serve(Router::new().fallback(handle).with_state(world.clone()));
        Self { url, world }
    }

    pub fn api_url(&self) -> String {
        format!("{}/api/v3", self.url)
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }
}

impl Comment {
    pub fn to_json(&self) -> Value {
        let kind = if self.author.ends_with("[bot]") {
            "Bot"
        } else {
            "User"
        };
        json!({"id": self.id, "body": self.body, "user": {"login": self.author, "type": kind}})
    }
}

async fn handle(
    State(world): State<Arc<Mutex<World>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let mut world = world.lock().unwrap();
    let request = format!("{method} {}", uri.path());
    let fault = world
        .faults
        .iter()
        .position(|(text, _)| request.contains(text));
    let fault = fault.and_then(|position| world.faults.remove(position));
    world.requests.push(request);
    world.has_seen_credentials |= headers.contains_key(header::AUTHORIZATION);
    match fault {
        Some((_, Fault::Status(status))) => return error(status, "Something is wrong"),
        Some((_, Fault::RedirectTo(port))) => {
            return Redirect::temporary(&format!("http://127.0.0.1:{port}{uri}")).into_response();
        }
        _ => {}
    }
    let authorization = headers
        .get(header::AUTHORIZATION)
        .map(|value| value.to_str().unwrap());
    let response = match uri.path().strip_prefix("/api/v3/") {
        Some(_) if !headers.contains_key(header::USER_AGENT) => error(403, "No User-Agent"),
        Some(path) => {
            let token = authorization.and_then(|value| value.strip_prefix("Bearer "));
            let body = serde_json::from_str(&body).unwrap_or_default();
            match path.strip_prefix("app") {
                Some(path) => world.app_api(method.as_str(), path, token, &body),
                None => world.repository_api(method.as_str(), path, &uri, token, &body),
            }
        }
        None => world.git(uri.path(), authorization, &body),
    };
    if fault.is_some() {
        error(502, "Bad gateway")
    } else {
        response
    }
}

fn error(status: u16, message: &str) -> Response {
    (
        StatusCode::from_u16(status).unwrap(),
        Json(json!({"message": message})),
    )
        .into_response()
}

fn created(value: Value) -> Response {
    (StatusCode::CREATED, Json(value)).into_response()
}

fn is_valid_jwt(jwt: &str) -> bool {
    let mut validation = Validation::new(Algorithm::RS256);
    validation.set_issuer(&[APP_ID]);
    let now = jiff::Timestamp::now().as_second();
    jsonwebtoken::decode::<Value>(jwt, &APP_KEY.public, &validation).is_ok_and(|token| {
        token.claims["iat"]
            .as_i64()
            .is_some_and(|issued| issued <= now)
            && token.claims["exp"]
                .as_i64()
                .is_some_and(|expires| expires <= now + 600)
    })
}

impl World {
    pub fn add_comment(&mut self, issue: u64, author: &str, body: &str) -> Comment {
        let id = self
            .comments
            .last()
            .map_or(3_000_000_000, |last| last.id + 1);
        let comment = Comment {
            id,
            issue,
            author: author.into(),
            body: body.into(),
            reactions: vec![],
        };
        self.comments.push(comment.clone());
        comment
    }

    fn app_api(&mut self, method: &str, path: &str, jwt: Option<&str>, body: &Value) -> Response {
        let Some(jwt) = jwt.filter(|jwt| is_valid_jwt(jwt)) else {
            return error(401, "A JSON web token could not be decoded");
        };
        self.jwts.push(jwt.into());
        if (method, path) == ("GET", "") {
            return Json(json!({"slug": APP_LOGIN.trim_end_matches("[bot]")})).into_response();
        }
        if (method, path)
            != (
                "POST",
                &format!("/installations/{INSTALLATION_ID}/access_tokens"),
            )
        {
            return error(404, "Not Found");
        }
        let least = json!({"contents": "read", "issues": "write", "metadata": "read"});
        if body["repository_ids"] != json!([REPOSITORY_ID]) || body["permissions"] != least {
            return error(
                422,
                "The token is not narrowed to the repository and least permissions",
            );
        }
        self.tokens
            .push(format!("ghs_{APP_ID}_test.token.{}.end", self.tokens.len()));
        created(json!({"token": self.tokens.last(), "expires_at": "2100-01-01T00:00:00Z"}))
    }

    fn repository_api(
        &mut self,
        method: &str,
        path: &str,
        uri: &Uri,
        token: Option<&str>,
        body: &Value,
    ) -> Response {
        let is_app = self.tokens.iter().any(|granted| Some(&**granted) == token);
        if token.is_some_and(|token| token != USER_TOKEN) && !is_app {
            return error(401, "Bad credentials");
        }
        let may = is_app || method == "GET" && (self.is_public || token.is_some());
        let Some(path) = path
            .strip_prefix(&format!("repos/{REPOSITORY}"))
            .filter(|_| may)
        else {
            return error(404, "Not Found");
        };
        let path: Vec<&str> = path.split('/').skip(1).collect();
        self.route(method, &path, uri, body)
            .unwrap_or_else(|| error(404, "Not Found"))
    }

    fn route(&mut self, method: &str, path: &[&str], uri: &Uri, body: &Value) -> Option<Response> {
        let text = body["body"].as_str().unwrap_or_default();
        if text.chars().count() > 65_536 {
            return Some(error(422, "Body is too long"));
        }
        let value = match (method, path) {
            ("GET", []) => json!({"id": REPOSITORY_ID, "full_name": REPOSITORY}),
            ("GET", ["collaborators", login, "permission"]) => match *login {
                "maintainer" => json!({"permission": "write", "role_name": "maintain"}),
                "triager" => json!({"permission": "read", "role_name": "triage"}),
                "reader" => json!({"permission": "read", "role_name": "read"}),
                _ => return None,
            },
            ("GET", ["issues", number]) => {
                let (title, body) = self.issues.get(&number.parse().ok()?)?;
                json!({"title": title, "body": body})
            }
            ("GET", ["issues", number, "comments"]) => {
                return Some(self.page(number.parse().ok()?, uri));
            }
            ("POST", ["issues", number, "comments"]) => {
                let number = number
                    .parse()
                    .ok()
                    .filter(|number| self.issues.contains_key(number))?;
                return Some(created(self.add_comment(number, APP_LOGIN, text).to_json()));
            }
            // As on GitHub, write access is enough to edit anyone's comment.
            ("PATCH", ["issues", "comments", id]) => {
                let comment = self.comment(id)?;
                comment.body = text.into();
                comment.to_json()
            }
            ("POST", ["issues", "comments", id, "reactions"]) => {
                self.comment(id)?
                    .reactions
                    .push(body["content"].as_str()?.into());
                return Some(created(body.clone()));
            }
            _ => return None,
        };
        Some(Json(value).into_response())
    }

    fn comment(&mut self, id: &str) -> Option<&mut Comment> {
        self.comments
            .iter_mut()
            .find(|comment| comment.id.to_string() == id)
    }

    fn page(&self, issue: u64, uri: &Uri) -> Response {
        let Query(query) = Query::<BTreeMap<String, usize>>::try_from_uri(uri).unwrap();
        let size = *query.get("per_page").unwrap_or(&30).min(&100);
        let page = *query.get("page").unwrap_or(&1);
        let mut rest = self
            .comments
            .iter()
            .filter(|c| c.issue == issue)
            .skip((page - 1) * size);
        let comments: Vec<Value> = rest.by_ref().take(size).map(Comment::to_json).collect();
        let next = format!(
            r#"<{}?per_page={size}&page={}>; rel="next""#,
            uri.path(),
            page + 1
        );
        (rest.next().map(|_| [(header::LINK, next)]), Json(comments)).into_response()
    }

    fn git(&self, path: &str, authorization: Option<&str>, body: &str) -> Response {
        let basic = |token| {
            format!(
                "Basic {}",
                BASE64_STANDARD.encode(format!("x-access-token:{token}"))
            )
        };
        let mut tokens = self.tokens.iter().map(String::as_str).chain([USER_TOKEN]);
        if !self.is_public && !tokens.any(|token| Some(&*basic(token)) == authorization) {
            let challenge = [(header::WWW_AUTHENTICATE, r#"Basic realm="GitHub""#)];
            return (StatusCode::UNAUTHORIZED, challenge).into_response();
        }
        let (kind, answer) = match path.strip_prefix(&format!("/{REPOSITORY}.git/")) {
            Some("info/refs") if self.runs_git => {
                ("advertisement", git_server::run_git(&self.git_dir, None))
            }
            Some("git-upload-pack") if self.runs_git => {
                ("result", git_server::run_git(&self.git_dir, Some(body)))
            }
            Some("info/refs") => ("advertisement", git_server::advertise(&self.git_dir)),
            Some("git-upload-pack") => ("result", git_server::upload_pack(&self.git_dir, body)),
            _ => return error(404, "Not Found"),
        };
        let content_type = format!("application/x-git-upload-pack-{kind}");
        ([(header::CONTENT_TYPE, content_type)], answer).into_response()
    }
}
