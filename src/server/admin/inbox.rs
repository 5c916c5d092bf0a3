//! The groups that triage has found, and each group's page.

use axum::extract::{Path, Query};
use maud::{Markup, html};
use serde_json::json;

use super::frame::{Admin, Page, PageError, Params, State, WantsJson, as_json, framed};
use crate::render::{self, Venue, html};
use crate::store::{self, DAY_MS, GroupFilter, StoredGroup};
use crate::triage::item::Kind;
use crate::triage::pages::{self, KINDS, PERIODS};
use crate::triage::view::{GroupView, Totals};
use crate::util::text::counted;

const GROUPS: u32 = 30;

pub async fn page(admin: State, Query(params): Query<Params>, wants: WantsJson) -> Page {
    let skip = params.parsed("skip")?.unwrap_or(0);
    let filter = GroupFilter {
        app: params.text("app"),
        kind: params.text("kind"),
        version: params.text("version"),
        since: params
            .parsed::<u16>("days")?
            .map(|days| store::now() - i64::from(days) * DAY_MS),
    };
    let groups = admin.store.groups(&filter, skip, GROUPS + 1).await?;
    if wants.0 {
        let next = (groups.len() > GROUPS as usize)
            .then(|| format!("/admin/inbox{}", params.paged("skip", skip + GROUPS)));
        let listed = groups.iter().take(GROUPS as usize).filter_map(entry);
        return as_json(json!({"groups": Vec::from_iter(listed), "next": next}));
    }
    let watches = admin.store.watch_totals().await?;
    let totals = watches
        .iter()
        .filter_map(|json| serde_json::from_str(json).ok())
        .fold(Totals::default(), Totals::and);
    let select = |name, label, choices: &[String]| html! { @if !choices.is_empty() { (html::select(name, label, params.text(name), choices.iter().map(|choice| (&**choice, &**choice)))) } };
    let body = html! {
        @if totals.items == 0 {
            p { "Nothing has come in yet. " code { "bugsleuth triage --watch FOLDER" } " fills this page, and so does " code { "bugsleuth serve --watch FOLDER" } "." }
        } @else {
            (pages::overview(&totals))
            form.controls {
                (select("app", "App", &totals.apps))
                (html::select("kind", "Kind", filter.kind, KINDS))
                (select("version", "Version", &totals.versions))
                (html::select("days", "Period", params.text("days"), PERIODS))
                button.small { "Filter" }
            }
            @if groups.is_empty() { p.faint { "No group fits." } }
            @for group in groups.iter().take(GROUPS as usize) {
                @if let Ok(view) = serde_json::from_str::<GroupView>(&group.view) {
                    (pages::row(&view, Some(&format!("/admin/inbox/{}", group.id)), cause(group), &totals))
                }
            }
            (params.pager(skip, GROUPS, groups.len() > GROUPS as usize))
        }
    };
    framed("Inbox", "Inbox", body)
}

fn entry(group: &StoredGroup) -> Option<serde_json::Value> {
    let view: GroupView = serde_json::from_str(&group.view).ok()?;
    Some(json!({
        "id": group.id, "title": view.title, "kind": view.kind, "status": view.status, "count": view.count,
        "first": view.first, "last": view.last, "issue_url": view.issue_url, "job": group.job,
    }))
}

fn cause(group: &StoredGroup) -> Markup {
    html! {
        @if let Some(record) = &group.record { (render::brief(record)) }
        @else if let Some(error) = &group.error { span.bad { "Not diagnosed: " (error) } }
        @else if let Some(job) = group.job { span.faint { "No diagnosis yet: see " a href={ "/admin/runs/" (job) } { "its run" } "." } }
        @else if group.is_due { span.faint { "Waiting for a diagnosis." } }
    }
}

pub async fn group_page(admin: State, Path(id): Path<i64>, wants: WantsJson) -> Page {
    const GONE: PageError =
        PageError::NotFound("There is no such group. It may have merged into another.");
    let group = admin.store.group(id).await?.ok_or(GONE)?;
    if wants.0 {
        let mut entry = entry(&group).ok_or(GONE)?;
        entry["result"] = group.record.as_ref().map(render::json).into();
        return as_json(entry);
    }
    let view: GroupView = serde_json::from_str(&group.view).map_err(|_| GONE)?;
    let body = html! {
        p { (pages::facts(&view)) span.faint { " · " (counted(view.count, "item")) @if let Some(first) = view.first { " since " (html::time(first)) } } }
        (pages::details(&view, diagnosis(&admin, &group, view.kind)))
    };
    framed("Inbox", &view.title, body)
}

fn diagnosis(admin: &Admin, group: &StoredGroup, kind: Kind) -> Markup {
    html! {
        @if let Some(record) = &group.record {
            (pages::result(record, Some(admin.site.url()), Venue::CommandLine))
            @if let Some(job) = group.job { p { a href={ "/admin/runs/" (job) } { "The run and its calls" } } }
        } @else if kind <= Kind::Bug {
            h2 { "Diagnosis" }
            @if group.job.is_some() || group.is_due { p { (cause(group)) } } @else {
                p.faint { "There is none. With " code { "--diagnose-in OWNER/REPO" } ", a watch has its crashes diagnosed, and the bugs that are new, rising, back or among the worst." }
            }
        }
    }
}
