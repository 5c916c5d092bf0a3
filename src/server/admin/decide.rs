//! The forms that publish, discard and restore results. Each leads back to its page, and says what it did.

use axum::body::Bytes;
use axum::extract::Query;
use axum::http::HeaderMap;
use axum::response::Redirect;
use maud::{Markup, html};
use strum::{EnumString, IntoStaticStr};

use super::frame::{Admin, Form, PageError, Params, State};
use super::standing::{self, Standing};
use crate::util::text::counted;

/// Each is the name of a button, whose value lists the jobs. With none, it is for those that are ticked.
#[derive(Clone, Copy, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Choice {
    Publish,
    /// Though the issue was edited since.
    PublishAnyway,
    RunAgain,
    Discard,
    Restore,
}

pub fn form(admin: &Admin, params: &Params, fields: Markup) -> Markup {
    html! {
        form method="post" action="/admin/drafts" {
            (Form::start(admin))
            @for name in PLACE { @if let Some(value) = params.text(name) { input type="hidden" name=(name) value=(value); } }
            (fields)
        }
    }
}

/// The parameters that say which page the form is on.
const PLACE: [&str; 4] = ["repository", "skip", "pile", "run"];

/// `place` is the id of the element to come back to.
pub fn button(choice: Choice, ids: &[i64], text: &str, place: Option<&str>) -> Markup {
    let is_good = matches!(choice, Choice::Publish);
    html! {
        button.small.good[is_good] name=(<&str>::from(choice)) value=(listed(ids))
            formaction=[place.map(|place| format!("/admin/drafts?at={place}"))] { (text) }
    }
}

fn listed(ids: &[i64]) -> String {
    ids.iter().map(i64::to_string).collect::<Vec<_>>().join(",")
}

fn parse_ids<'a>(ids: impl Iterator<Item = &'a str>) -> Result<Vec<i64>, PageError> {
    let ids = ids
        .flat_map(|list| list.split(','))
        .filter(|id| !id.is_empty());
    ids.map(str::parse)
        .collect::<Result<_, _>>()
        .map_err(|_| PageError::BadRequest("That is no draft's number.".into()))
}

/// What the last form did, for within [`form`].
pub fn outcome(params: &Params) -> Result<Markup, PageError> {
    let Some(choice) = params.parsed::<Choice>("did")? else {
        return Ok(html! {});
    };
    let done = parse_ids(params.text("done").into_iter())?;
    let left = params.parsed("left")?.unwrap_or(0);
    let (what, why_not) = match choice {
        Choice::Publish | Choice::PublishAnyway => (
            "queued to be posted",
            "not published: see the reason beside each that still waits",
        ),
        Choice::RunAgain => (
            "queued to be run again",
            "left, since a run is under way or it no longer waits",
        ),
        Choice::Discard => ("discarded", "no longer waited"),
        Choice::Restore => ("restored", "could not be restored"),
    };
    Ok(html! {
        .outcome role="status" {
            @if done.is_empty() && left == 0 { "Nothing was ticked." }
            @if !done.is_empty() { (counted(done.len(), "draft")) " " (what) ". " }
            @if left > 0 { span.bad { (counted(left, "draft")) " " (why_not) ". " } }
            @if choice == Choice::Discard && !done.is_empty() { (button(Choice::Restore, &done, "Undo", params.text("at"))) }
        }
    })
}

pub async fn decide(
    admin: State,
    Query(params): Query<Params>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Redirect, PageError> {
    let form = Form::ours(&admin, &headers, &body)?;
    let values = |name: &'static str| form.values(name);
    let mut choices = form
        .fields()
        .filter_map(|(name, ids)| Some((name.parse::<Choice>().ok()?, ids)));
    let (Some((choice, named)), None) = (choices.next(), choices.next()) else {
        return Err(PageError::BadRequest(
            "Say either `publish` or `discard`.".into(),
        ));
    };
    let ids = match named {
        "" => parse_ids(values("id"))?,
        named => parse_ids([named].into_iter())?,
    };
    let done = carry_out(&admin, choice, &ids).await?;
    admin.queue_changed.notify_waiters();

    let mut query = url::form_urlencoded::Serializer::new(String::new());
    for name in PLACE.into_iter().filter(|name| *name != "run") {
        query.extend_pairs(values(name).map(|value| (name, value)));
    }
    let place = params
        .text("at")
        .filter(|place| place.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
    let query = query
        .append_pair("did", choice.into())
        .append_pair("done", &listed(&done))
        .append_pair("left", &(ids.len() - done.len()).to_string())
        .extend_pairs(place.map(|place| ("at", place)))
        .finish();
    Ok(Redirect::to(&match parse_ids(values("run"))?.first() {
        Some(run) => format!("/admin/runs/{run}?{query}"),
        None => format!("/admin/drafts?{query}#{}", place.unwrap_or_default()),
    }))
}

/// Returns the jobs that it changed.
async fn carry_out(admin: &Admin, choice: Choice, ids: &[i64]) -> sqlx::Result<Vec<i64>> {
    let store = &admin.store;
    let mut ids = ids.to_vec();
    if matches!(choice, Choice::Publish | Choice::PublishAnyway) {
        let drafts = standing::look_up(&admin.context, store.drafts_with(&ids).await?).await;
        let may_go = |standing: &Standing| match standing {
            Standing::Ready => true,
            Standing::Edited | Standing::Unknown => choice == Choice::PublishAnyway,
            Standing::Blocked(_) => false,
        };
        let drafts = drafts.iter().filter(|draft| may_go(&draft.standing));
        ids = drafts.map(|draft| draft.job.lease.job).collect();
    }
    let mut done = Vec::new();
    for id in ids {
        let is_changed = match choice {
            Choice::Publish | Choice::PublishAnyway => store.approve_draft(id).await?,
            Choice::RunAgain => store.run_again(id).await?,
            Choice::Discard => store.discard(id).await?,
            Choice::Restore => store.restore(id).await?,
        };
        done.extend(is_changed.then_some(id));
    }
    Ok(done)
}
