//! What all the operator's pages share: their state, their menu, their queries and their errors.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::str::FromStr;
use std::sync::Arc;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};
use tokio::sync::Notify;

use super::guard::Guard;
use crate::bot::jobs::JobContext;
use crate::forge::Site;
use crate::render::html;
use crate::store::Store;

/// The parameters with which a page is told what a form has done.
const OUTCOME: [&str; 4] = ["did", "done", "left", "at"];
const MENU: [(&str, &str); 4] = [
    ("Overview", "/admin"),
    ("Inbox", "/admin/inbox"),
    ("Drafts", "/admin/drafts"),
    ("Runs", "/admin/runs"),
];

pub struct Admin {
    pub store: Store,
    pub site: Site,
    pub context: Arc<JobContext>,
    pub guard: Arc<Guard>,
    pub queue_changed: Arc<Notify>,
}

pub type State = axum::extract::State<Arc<Admin>>;
pub type Page = Result<Response, PageError>;

impl Admin {
    pub fn issue_link(&self, repository: &str, issue: u64) -> Markup {
        let name = format!("{repository}#{issue}");
        html! {
            @if let Some(page) = self.site.repository_page(repository) { a href={ (page) "/issues/" (issue) } { (name) } } @else { (name) }
        }
    }
}

/// `section` is the entry of the menu that the page belongs to.
pub fn framed(section: &str, title: &str, body: Markup) -> Page {
    let body = html! {
        nav { @for (name, path) in MENU { a href=(path) aria-current=[(name == section).then_some("page")] { (name) } } }
        h1 { (title) }
        (body)
    };
    Ok(Html(html::page(title, body)).into_response())
}

pub fn as_json(value: serde_json::Value) -> Page {
    Ok(Json(value).into_response())
}

/// Whether a program asks, by `Accept` or by `?format=json`.
pub struct WantsJson(pub bool);

impl<S: Sync> FromRequestParts<S> for WantsJson {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let accepts = parts
            .headers
            .get(header::ACCEPT)
            .and_then(|kinds| kinds.to_str().ok());
        let mut query = parts.uri.query().unwrap_or_default().split('&');
        Ok(Self(
            accepts.is_some_and(|kinds| kinds.starts_with("application/json"))
                || query.any(|pair| pair == "format=json"),
        ))
    }
}

/// A form sends its empty fields too, and those count as absent.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(transparent)]
pub struct Params(BTreeMap<String, String>);

impl Params {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0
            .get(name)
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.insert(name.into(), value.to_string());
        self
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Result<Option<T>, PageError> {
        let parse = |value: &str| {
            value
                .trim_start_matches('#')
                .parse()
                .map_err(|_| PageError::BadRequest(format!("That is no value for `{name}`.")))
        };
        self.text(name).map(parse).transpose()
    }

    /// The query for another page of the same list.
    pub fn paged(&self, name: &str, value: impl ToString) -> String {
        let filters = self.0.iter().filter(|(name, value)| {
            !value.is_empty()
                && !["before", "after", "skip"]
                    .iter()
                    .chain(&OUTCOME)
                    .any(|other| other == name)
        });
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        format!(
            "?{}",
            query
                .extend_pairs(filters)
                .append_pair(name, &value.to_string())
                .finish()
        )
    }

    /// Links to the pages before and after, in a list that is paged by position.
    pub fn pager(&self, skip: u32, size: u32, has_more: bool) -> Markup {
        html! {
            p.ends {
                span { @if skip > 0 { a href=(self.paged("skip", skip.saturating_sub(size))) { "Previous" } } }
                @if has_more { a href=(self.paged("skip", skip.saturating_add(size))) { "Next" } }
            }
        }
    }
}

/// The fields of a form that one of our pages has sent.
pub struct Form(Vec<(String, String)>);

impl Form {
    /// What every form starts with.
    pub fn start(admin: &Admin) -> Markup {
        html! {
            // Enter presses a form's first button, which must not change anything.
            button hidden disabled {}
            input type="hidden" name="token" value=(admin.guard.form_token);
        }
    }

    pub fn ours(admin: &Admin, headers: &HeaderMap, body: &[u8]) -> Result<Self, PageError> {
        let form = Self(url::form_urlencoded::parse(body).into_owned().collect());
        let is_ours = admin
            .guard
            .is_our_form(headers, form.text("token").unwrap_or_default());
        is_ours.then_some(form).ok_or(PageError::Forged)
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, value.trim()))
    }

    pub fn values(&self, wanted: &str) -> impl Iterator<Item = &str> {
        self.fields()
            .filter(move |(name, _)| *name == wanted)
            .map(|(_, value)| value)
    }

    /// An empty field counts as absent.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.values(name).find(|value| !value.is_empty())
    }
}

pub enum PageError {
    NotFound(&'static str),
    BadRequest(String),
    Forged,
    Database(anyhow::Error),
}

impl From<sqlx::Error> for PageError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error.into())
    }
}

impl From<anyhow::Error> for PageError {
    fn from(error: anyhow::Error) -> Self {
        Self::Database(error)
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let (status, text) = match &self {
            Self::NotFound(text) => (StatusCode::NOT_FOUND, *text),
            Self::BadRequest(text) => (StatusCode::BAD_REQUEST, text.as_str()),
            Self::Forged => (
                StatusCode::FORBIDDEN,
                "This did not come from the page's own form. Reload the page, and try again.",
            ),
            Self::Database(error) => {
                tracing::error!("cannot read the database: {error}");
                (
                    StatusCode::SERVICE_UNAVAILABLE,
                    "The database does not answer.",
                )
            }
        };
        (status, format!("{text}\n")).into_response()
    }
}
