//! One group: its figures, its diagnosis, its items and what has been decided about it.

use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};
use serde_json::json;

use super::forms;
use super::shown::Shown;
use crate::render::{self, Venue, html};
use crate::server::admin::frame::{
    Admin, Page, PageError, Params, State, WantsJson, as_json, framed,
};
use crate::store::inbox::{GroupId, Selection, Tally};
use crate::triage::item::Kind;
use crate::triage::render::time;
use crate::triage::sorted::Entry;
use crate::triage::{inbox, pages};
use crate::util::text::counted;

const ITEMS: u32 = 50;

pub async fn page(
    admin: State,
    Path(id): Path<GroupId>,
    Query(params): Query<Params>,
    wants: WantsJson,
) -> Page {
    let store = &admin.store;
    let skip = params.parsed("skip")?.unwrap_or(0);
    let stored = store.groups(Selection::Ids(&[id])).await?;
    match stored.first() {
        Some(group) if group.head != id => {
            let query = if wants.0 { "?format=json" } else { "" };
            return Ok(Redirect::to(&format!("/admin/inbox/{}{query}", group.head)).into_response());
        }
        Some(group) if group.is_listed() => {}
        _ => return Err(PageError::NotFound("There is no such group.")),
    }
    let shown = Shown::all(store, stored, &inbox::totals(store).await?.period, 0)
        .await?
        .remove(0);
    let group = &shown.group;
    let mut items = inbox::entries(&store.items_in(id, skip, ITEMS + 1).await?)?;
    let has_more = items.len() > ITEMS as usize;
    items.truncate(ITEMS as usize);
    if wants.0 {
        let item = |Entry { id, sorted, .. }: &Entry| {
            let item = &sorted.item;
            json!({"id": id, "own_id": item.id, "text": sorted.said(), "app": item.app, "version": item.version, "date": time(sorted.at())})
        };
        let mut entry = shown.to_json(&group.figures);
        entry["result"] = shown.record().map(render::json).into();
        entry["items"] = items.iter().map(item).collect();
        entry["next"] = has_more
            .then(|| format!("/admin/inbox/{id}{}", params.paged("skip", skip + ITEMS)))
            .into();
        return as_json(entry);
    }
    let decisions = store.decisions_on(id).await?;
    let repository = group
        .standing
        .link()
        .map(|link| &*link.repository)
        .or(shown.stored.repository_name.as_deref());
    let body = html! {
        p {
            (pages::facts(group, &group.figures))
            span.faint {
                " · group " (id) " · " span #count { (counted(group.count(), "item")) }
                @if let Some(first) = time(group.figures.first_at()) { " since " (html::time(first)) }
            }
        }
        (forms::form(&admin, &params, Some(id), html! {
            (forms::outcome(store, &params).await?)
            (forms::buttons(Some(group), repository))
            (pages::details(group, diagnosis(&admin, &shown)))
            h2 #items { "Items" }
            @if group.count() > 1 { .controls { (forms::split_button()) } }
            @for entry in &items { (item_row(entry)) }
            (params.pager(skip, ITEMS, has_more))
            @if !decisions.is_empty() { h2 { "Decisions" } }
            @for decision in &decisions {
                .row {
                    .main { (forms::told(decision)) @if let Some(at) = time(Some(decision.at)) { " " span.faint { (html::time(at)) } } }
                    (forms::undo_button(decision))
                }
            }
        }))
    };
    framed("Inbox", &group.summary.title, body)
}

fn item_row(Entry { id, sorted, .. }: &Entry) -> Markup {
    let Tally { app, version, .. } = sorted.tally();
    let date = match time(sorted.at()) {
        _ if sorted.has_wrong_clock => "an impossible date".into(),
        date => date.map(html::time).unwrap_or_default(),
    };
    let own_id = sorted
        .item
        .id
        .as_str()
        .map_or_else(|| sorted.item.id.to_string(), Into::into);
    let frames = sorted
        .item
        .crash
        .iter()
        .flat_map(|crash| &crash.frames)
        .filter_map(|frame| frame.function.as_deref());
    let facts = [app, version, date, own_id]
        .into_iter()
        .filter(|fact| !fact.is_empty());
    html! {
        label.row {
            input type="checkbox" name="item" value=(id);
            .main {
                (sorted.said())
                .facts { code { (Vec::from_iter(frames.take(6)).join(" < ")) } }
                .facts.faint { (Vec::from_iter(facts).join(" · ")) }
            }
        }
    }
}

fn diagnosis(admin: &Admin, shown: &Shown) -> Markup {
    let site = Some(admin.site.url());
    let old_text = shown
        .group
        .diagnosis
        .as_ref()
        .filter(|_| shown.result().is_none());
    html! {
        @if let Some(text) = old_text {
            h2 { "Diagnosis" }
            (html::comment(&text.to_markdown(), site))
        } @else if let Some(record) = shown.record() {
            (pages::result(record, site, Venue::CommandLine))
            @if let Some((job, _)) = shown.result() { p { a href={ "/admin/runs/" (job.id) } { "The run and its calls" } } }
        } @else if shown.group.kind() <= Kind::Bug || shown.obstacle().is_some() {
            h2 { "Diagnosis" }
            @if shown.obstacle().is_none() {
                p.faint { "There is none. Press Diagnose to ask for one." }
            }
        }
        @if let Some(obstacle) = shown.obstacle() { p { (obstacle) } }
    }
}
