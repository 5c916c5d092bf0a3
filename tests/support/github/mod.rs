//! A stateful GitHub Enterprise Server on loopback, with issues in one repository: the REST API under
//! `/api/v3`, and git beside it. It checks the App's JWT, and grants only narrowed tokens.

mod app_api;
mod others;
mod pulls;
mod repository_api;
pub mod shapes;
pub mod traffic;
mod web;

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

pub use self::others::OtherRepository;
use super::{git_server, model};

pub const APP_ID: &str = "4242";
pub const CLIENT_ID: &str = "Iv23liTestClient";
pub const APP_LOGIN: &str = "sleuth-test[bot]";
pub const INSTALLATION_ID: u64 = 77;
pub const REPOSITORY_ID: u64 = 5_000_000_001;
pub const REPOSITORY: &str = "acme/shop";
/// A person's token, which can read the repository.
pub const USER_TOKEN: &str = "ghp_personal_test_token";
/// Can write as well.
pub const WORKFLOW_TOKEN: &str = "ghs_workflow_test_token";
/// An App's installation token that a workflow was handed. It writes as `APP_LOGIN`.
pub const APP_TOKEN: &str = "ghs_app_test_token";
/// It reaches all of the installation, but only the metadata.
const METADATA_TOKEN: &str = "ghs_metadata_test_token";

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub issue: u64,
    pub author: String,
    pub body: String,
    pub reactions: Vec<String>,
    pub created_at: jiff::Timestamp,
    pub updated_at: jiff::Timestamp,
}

/// What goes wrong with one request.
#[derive(Clone, Copy)]
pub enum Fault {
    Status(u16),
    /// The request takes effect, but its sender is told that it failed.
    LostAnswer,
    /// To the same path on another loopback port.
    RedirectTo(u16),
    /// The sender is told of a timeout, and the request takes effect this much later.
    LandsLate(Duration),
    /// The same, but only once another comment has been made.
    LandsAfterAnother,
    /// The connection closes with no answer.
    Reset,
    /// For this many seconds.
    SecondaryLimit(u64),
    /// The request succeeds, and is the last that the hourly limit allows for this many seconds.
    LastAllowed(i64),
    /// The limit on new content, which comes as a 422.
    TooQuick,
    /// The request takes effect and is answered only after this time.
    Slow(Duration),
}

/// For some time after an installation token is granted, it is refused on paths that hold a text.
pub struct TokenLag {
    pub paths: &'static str,
    pub status: u16,
    pub time: Duration,
}

pub type Chaos = Box<dyn FnMut() -> Option<Fault> + Send>;

#[derive(Clone, Default)]
pub struct Issue {
    pub title: String,
    pub body: Option<String>,
    /// Fields that add to or replace the usual ones, such as `"locked": true`.
    pub fields: Value,
}

#[derive(Default)]
pub struct World {
    git_dir: PathBuf,
    pub is_public: bool,
    /// Serve with git's own program, which can also cut history short.
    pub runs_git: bool,
    /// A request under any earlier name is redirected.
    pub name: String,
    pub installation_id: u64,
    /// Where the links to further pages lead.
    pub link_origin: String,
    /// Fields that add to the repository's usual ones.
    pub fields: Value,
    pub issues: BTreeMap<u64, Issue>,
    pub labels: Vec<&'static str>,
    pub others: Vec<OtherRepository>,
    /// Attempts to deliver a webhook, newest first, and the ids of those asked for again.
    pub attempts: Vec<Value>,
    pub redelivered: Vec<u64>,
    /// Served without a token, by path. A text that starts with `to ` is a redirect.
    pub files: BTreeMap<String, Vec<u8>>,
    /// Fields that replace those of a soundly registered App, and of its webhook.
    pub app: Value,
    pub webhook: Value,
    /// The manifest that a browser has posted.
    pub manifest: Value,
    /// Further answers to GET, by their path within the repository. `shapes::answer` completes them.
    pub answers: BTreeMap<String, Value>,
    pub comments_made: u64,
    /// Tokens before this position no longer work.
    pub revoked_tokens: usize,
    /// When each of the requests came.
    pub times: Vec<Instant>,
    /// Asked about every request that has no fault of its own.
    pub chaos: Option<Chaos>,
    pub comments: Vec<Comment>,
    /// Every JWT accepted and every installation token granted.
    pub jwts: Vec<String>,
    pub tokens: Vec<String>,
    /// For each token, the repository that it is narrowed to.
    token_repositories: Vec<u64>,
    token_permissions: BTreeMap<String, Value>,
    pub pulls: Vec<Value>,
    /// By the job's id.
    pub job_logs: BTreeMap<String, String>,
    /// Each with its issue.
    label_events: Vec<(u64, Value)>,
    /// As `METHOD path`.
    pub requests: Vec<String>,
    pub has_seen_credentials: bool,
    pub has_served_git_anonymously: bool,
    pub has_listed_pull_requests: bool,
    pub token_lag: Option<TokenLag>,
    last_grant: Option<Instant>,
    /// By issue, the pull request that GraphQL names as its closer.
    pub closers: BTreeMap<u64, u64>,
    /// The type of the error that GraphQL gives for `viewer`, such as `FORBIDDEN`. `RATE_LIMITED` passes at once.
    pub viewer_error: Option<&'static str>,
    /// Each is used up by the next request that contains its text. A `?` stands for the path's end.
    pub faults: VecDeque<(&'static str, Fault)>,
}

struct Request<'a> {
    method: &'a str,
    path: &'a [&'a str],
    query: BTreeMap<String, String>,
    token: Option<&'a str>,
    body: Value,
    /// Its address as links give it, less the query.
    link: String,
}

impl Request<'_> {
    /// One page of `items`. `counter` is the parameter that the link to the next page carries.
    fn page(&self, items: Vec<Value>, counter: &str) -> Response {
        let number = |name: &str, default| {
            self.query
                .get(name)
                .map_or(default, |text| text.parse().unwrap())
        };
        let size = number("per_page", 30usize).min(100);
        let page = number(counter, 1);
        let mut query = self.query.clone();
        query.insert(counter.into(), (page + 1).to_string());
        let next = url::Url::parse_with_params(&self.link, query).unwrap();
        let next = format!(r#"<{next}>; rel="next""#);
        let link = (items.len() > page * size).then_some([(header::LINK, next)]);
        let items: Vec<_> = items
            .into_iter()
            .skip((page - 1) * size)
            .take(size)
            .collect();
        (link, Json(items)).into_response()
    }
}

pub struct FakeGitHub {
    pub url: String,
    world: Arc<Mutex<World>>,
}

impl FakeGitHub {
    pub fn start(git_dir: &Path) -> Self {
        let world = Arc::new(Mutex::new(World {
            git_dir: git_dir.into(),
            name: REPOSITORY.into(),
            installation_id: INSTALLATION_ID,
            labels: vec!["bug"],
            ..World::default()
        }));
        let url = model::serve(Router::new().fallback(handle).with_state(world.clone()));
        world.lock().unwrap().link_origin = url.clone();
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
        let count = |wanted| {
            self.reactions
                .iter()
                .filter(|given| *given == wanted)
                .count()
        };
        shapes::comment(
            &json!({"id": self.id, "body": self.body, "user": {"login": self.author}, "created_at": self.created_at, "updated_at": self.updated_at,
               "reactions": {"+1": count("+1"), "-1": count("-1")}}),
        )
    }
}

async fn handle(
    State(world): State<Arc<Mutex<World>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    bytes: axum::body::Bytes,
) -> Response {
    let body = String::from_utf8_lossy(&bytes).into_owned();
    let fault = world.lock().unwrap().note(&method, &uri, &headers);
    let path = uri.to_string();
    let request = (method.clone(), uri.clone(), body);
    let watched = world.clone();
    let answer = move || {
        world
            .lock()
            .unwrap()
            .answer(&method, &uri, &headers, &bytes)
    };
    let response = match fault {
        None => answer(),
        Some(Fault::Status(status)) => error(status, "Something is wrong"),
        Some(Fault::LostAnswer) => {
            answer();
            error(502, "Bad gateway")
        }
        Some(Fault::RedirectTo(port)) => {
            Redirect::temporary(&format!("http://127.0.0.1:{port}{path}")).into_response()
        }
        Some(Fault::LandsLate(delay)) => {
            tokio::spawn(async move {
                tokio::time::sleep(delay).await;
                answer();
            });
            error(504, "We couldn't respond to your request in time")
        }
        Some(Fault::LandsAfterAnother) => {
            let made = move || watched.lock().unwrap().comments_made;
            let before = made();
            tokio::spawn(async move {
                while made() == before {
                    tokio::time::sleep(Duration::from_millis(300)).await;
                }
                answer();
            });
            error(504, "We couldn't respond to your request in time")
        }
        Some(Fault::TooQuick) => {
            let errors = json!([{"resource": "IssueComment", "code": "unprocessable", "field": "data", "message": "was submitted too quickly"}]);
            let refusal = json!({"message": "Validation Failed", "errors": errors});
            (StatusCode::UNPROCESSABLE_ENTITY, Json(refusal)).into_response()
        }
        Some(Fault::Slow(delay)) => {
            tokio::time::sleep(delay).await;
            answer()
        }
        Some(Fault::Reset) => std::panic::resume_unwind(Box::new(())),
        Some(Fault::SecondaryLimit(seconds)) => {
            let refusal = error(429, "You have exceeded a secondary rate limit");
            ([(header::RETRY_AFTER, seconds.to_string())], refusal).into_response()
        }
        Some(Fault::LastAllowed(seconds)) => {
            let reset = (jiff::Timestamp::now().as_second() + seconds).to_string();
            (
                [
                    ("x-ratelimit-remaining", "0"),
                    ("x-ratelimit-reset", &reset),
                ],
                answer(),
            )
                .into_response()
        }
    };
    let is_fault = !matches!(fault, None | Some(Fault::LastAllowed(_)));
    traffic::record_exchange(request, response, is_fault).await
}

fn with_fields(mut object: Value, fields: &Value) -> Value {
    object
        .as_object_mut()
        .unwrap()
        .extend(fields.as_object().cloned().unwrap_or_default());
    object
}

fn owner_of(token: Option<&str>) -> &'static str {
    match token {
        Some(USER_TOKEN) => "token-owner",
        Some(WORKFLOW_TOKEN) => "github-actions[bot]",
        _ => APP_LOGIN,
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

impl World {
    pub fn add_comment(&mut self, issue: u64, author: &str, body: &str) -> Comment {
        self.comments_made += 1;
        let id = 3_000_000_000 + self.comments_made;
        let comment = Comment {
            id,
            issue,
            author: author.into(),
            body: body.into(),
            reactions: vec![],
            created_at: jiff::Timestamp::now(),
            updated_at: jiff::Timestamp::now(),
        };
        self.comments.push(comment.clone());
        comment
    }

    pub fn set_label(&mut self, issue: u64, name: &str, is_on: bool, by: &str) {
        let fields = &mut self.issues.get_mut(&issue).unwrap().fields;
        let mut labels = fields["labels"].as_array().cloned().unwrap_or_default();
        labels.retain(|label| label["name"] != name);
        labels.extend(is_on.then(|| json!({"name": name})));
        fields["labels"] = labels.into();
        let event = if is_on { "labeled" } else { "unlabeled" };
        let event = json!({"event": event, "label": {"name": name}, "actor": {"login": by}});
        self.label_events.push((issue, event));
    }

    fn note(&mut self, method: &Method, uri: &Uri, headers: &HeaderMap) -> Option<Fault> {
        let request = format!("{method} {}", uri.path());
        let fault = self
            .faults
            .iter()
            .position(|(text, _)| format!("{request}?").contains(text));
        self.requests.push(request);
        self.times.push(Instant::now());
        self.has_seen_credentials |= headers.contains_key(header::AUTHORIZATION);
        let is_new = |lag: &&TokenLag| {
            self.last_grant
                .is_some_and(|grant| grant.elapsed() < lag.time)
                && uri.path().contains(lag.paths)
                && !uri.path().starts_with("/api/v3/app")
        };
        if let Some(lag) = self.token_lag.as_ref().filter(is_new) {
            return Some(Fault::Status(lag.status));
        }
        let fault = fault.and_then(|position| self.faults.remove(position));
        fault
            .map(|(_, fault)| fault)
            .or_else(|| self.chaos.as_mut()?())
    }

    fn answer(
        &mut self,
        method: &Method,
        uri: &Uri,
        headers: &HeaderMap,
        bytes: &[u8],
    ) -> Response {
        let body = &*String::from_utf8_lossy(bytes);
        let authorization = headers
            .get(header::AUTHORIZATION)
            .map(|value| value.to_str().unwrap());
        if let Some(file) = self.files.get(uri.path()) {
            assert_eq!(authorization, None, "a token was sent with a download");
            let redirect = file
                .strip_prefix(b"to ")
                .map(|to| Redirect::temporary(str::from_utf8(to).unwrap()).into_response());
            return redirect.unwrap_or_else(|| file.clone().into_response());
        }
        let token = authorization.and_then(|value| value.strip_prefix("Bearer "));
        let Some(path) = uri.path().strip_prefix("/api/v3/") else {
            return self
                .web(uri, token, body)
                .unwrap_or_else(|| self.git(uri.path(), headers, bytes));
        };
        if !headers.contains_key(header::USER_AGENT) {
            return error(403, "No User-Agent");
        }
        let request = Request {
            method: method.as_str(),
            path: &path.split('/').collect::<Vec<_>>(),
            query: url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect(),
            token,
            body: serde_json::from_str(body).unwrap_or_default(),
            link: format!("{}{}", self.link_origin, uri.path()),
        };
        let answer = match request.path {
            ["app-manifests", code, "conversions"] => self.convert(code),
            ["user"] => Some(error(403, "Resource not accessible by integration")),
            ["app", ..] | ["repos", _, _, "installation"] => self.app_api(&request),
            ["installation", "repositories"] | ["repos", _, _]
                if request.token == Some(METADATA_TOKEN) =>
            {
                self.metadata_api(&request)
            }
            ["repos", owner, name, rest @ ..]
                if self.other(&format!("{owner}/{name}")).is_some() =>
            {
                self.other_api(&request, &format!("{owner}/{name}"), rest)
            }
            ["repositories", id] if *id != REPOSITORY_ID.to_string() => self
                .other_by_id(id)
                .and_then(|name| self.other_api(&request, &name, &[])),
            _ => self.repository_api(&request),
        };
        answer.unwrap_or_else(|| error(404, "Not Found"))
    }

    fn live_tokens(&self) -> impl Iterator<Item = &str> {
        self.tokens[self.revoked_tokens..]
            .iter()
            .map(String::as_str)
    }

    fn git(&mut self, path: &str, headers: &HeaderMap, bytes: &[u8]) -> Response {
        let body = &*String::from_utf8_lossy(bytes);
        let [authorization, protocol] = ["authorization", "git-protocol"]
            .map(|name| Some(headers.get(name)?.to_str().unwrap()));
        self.has_served_git_anonymously |= authorization.is_none();
        let basic = |token: &str| {
            format!(
                "Basic {}",
                BASE64_STANDARD.encode(format!("x-access-token:{token}"))
            )
        };
        let token = self
            .live_tokens()
            .chain([USER_TOKEN, WORKFLOW_TOKEN, APP_TOKEN])
            .find(|token| Some(&*basic(token)) == authorization);
        let (name, service) = path[1..].split_once(".git/").unwrap_or_default();
        let (git_dir, may_read) = match self.other(name) {
            Some((id, other)) => (
                other.git_dir.clone(),
                other.is_public || self.reaches(token, id),
            ),
            None => (self.git_dir.clone(), self.is_public || token.is_some()),
        };
        if !may_read {
            let challenge = [(header::WWW_AUTHENTICATE, r#"Basic realm="GitHub""#)];
            return (StatusCode::UNAUTHORIZED, challenge).into_response();
        }
        if service == "git-receive-pack" {
            return match self.permits(token, "contents", "write") {
                true => git_server::receive_pack(&git_dir, bytes).into_response(),
                false => error(403, "Write access to repository not granted"),
            };
        }
        let (kind, answer) =
            match Some(service).filter(|_| name == self.name || git_dir != self.git_dir) {
                Some("info/refs") if self.runs_git => (
                    "advertisement",
                    git_server::run_git(&git_dir, protocol, None),
                ),
                Some("git-upload-pack") if self.runs_git => (
                    "result",
                    git_server::run_git(&git_dir, protocol, Some(body)),
                ),
                Some("info/refs") => ("advertisement", git_server::advertise(&git_dir)),
                Some("git-upload-pack") => ("result", git_server::upload_pack(&git_dir, body)),
                _ => return error(404, "Not Found"),
            };
        self.has_listed_pull_requests |= memchr::memmem::find(&answer, b"refs/pull/").is_some();
        let content_type = format!("application/x-git-upload-pack-{kind}");
        ([(header::CONTENT_TYPE, content_type)], answer).into_response()
    }
}
