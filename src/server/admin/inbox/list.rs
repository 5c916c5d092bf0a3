//! The list of groups. A filter chooses items, and each group is counted by those that it leaves.

use axum::extract::Query;
use maud::{Markup, html};
use serde_json::json;

use super::forms;
use super::shown::Shown;
use crate::render::html;
use crate::server::admin::frame::{Page, Params, State, WantsJson, as_json, framed};
use crate::store::inbox::{GroupFilter, ItemFilter};
use crate::store::{self, DAY_MS};
use crate::triage::group::Totals;
use crate::triage::pages::{self, KINDS, PERIODS, TREND_DAYS};
use crate::triage::render::time;
use crate::triage::trend::Status;
use crate::triage::{inbox, versions};

const GROUPS: u32 = 30;
const MAX_VERSIONS: usize = 40;
const LATEST: &str = "new_in_latest";
const STATUSES: [(&str, &str); 8] = [
    (LATEST, "New in the latest release"),
    ("new", "New this week"),
    ("rising", "Rising"),
    ("back", "Back"),
    ("ongoing", "Ongoing"),
    ("closed", "Closed"),
    ("resolved", "Resolved"),
    ("ignored", "Ignored"),
];

pub async fn page(admin: State, Query(params): Query<Params>, wants: WantsJson) -> Page {
    let store = &admin.store;
    let skip = params.parsed("skip")?.unwrap_or(0);
    let status = params.text("status").filter(|&status| status != LATEST);
    let filter = GroupFilter {
        items: ItemFilter {
            app: params.text("app"),
            version: params.text("version"),
            since: (params.parsed::<u16>("days")?)
                .map(|days| store::now() - i64::from(days) * DAY_MS),
        },
        kind: params.text("kind"),
        status,
        except_status: status.is_none().then_some(Status::Ignored.into()),
        is_new_in_latest: params.text("status") == Some(LATEST),
    };
    let totals = inbox::totals(store).await?;
    let (last_day, first_day) = (
        totals.period.last_day(),
        totals.period.last_day() + 1 - TREND_DAYS,
    );
    let mut stored = store.find_groups(&filter, skip, GROUPS + 1).await?;
    let has_more = stored.len() > GROUPS as usize;
    stored.truncate(GROUPS as usize);
    let ids = Vec::from_iter(
        stored
            .iter()
            .filter(|_| filter.items.is_set())
            .map(|group| group.id),
    );
    let filtered = store.figures(&ids, filter.items, first_day).await?;
    let groups = Shown::all(store, stored, &totals.period, first_day).await?;
    let rows = Vec::from_iter(groups.iter().map(|shown| {
        (
            shown,
            filtered
                .get(&shown.group.id)
                .unwrap_or(&shown.group.figures),
        )
    }));
    let problems = store.problems().await?;
    if wants.0 {
        let next = has_more.then(|| format!("/admin/inbox{}", params.paged("skip", skip + GROUPS)));
        let listed = Vec::from_iter(rows.iter().map(|(shown, figures)| shown.to_json(figures)));
        return as_json(
            json!({"groups": listed, "next": next, "problems": Vec::from_iter(problems.iter().map(|(_, line)| line))}),
        );
    }
    let repository = groups
        .iter()
        .find_map(|shown| shown.stored.repository_name.as_deref());
    let body = html! {
        @if let Some(latest) = time(problems.iter().map(|(at, _)| *at).max()) {
            details.problems open[problems.len() <= 5] {
                summary.bad { "What went wrong at the last poll, on " (html::time(latest)) }
                ul { @for (_, line) in &problems { li { (line) } } }
            }
        }
        @if totals.items == 0 {
            p { "Nothing has come in yet. " code { "bugsleuth triage --watch FOLDER" } " fills this page, and so does " code { "bugsleuth serve --watch FOLDER" } "." }
        } @else {
            (pages::overview(&totals))
            (controls(&params, &totals))
            (forms::form(&admin, &params, None, html! {
                (forms::outcome(store, &params).await?)
                @if rows.is_empty() { p.faint { "No group fits." } } @else { (forms::buttons(None, repository)) }
                @for (shown, figures) in &rows {
                    @let group = &shown.group;
                    .row id={ "group-" (group.id) } {
                        input type="checkbox" name="id" value=(group.id) aria-label={ "Group " (group.id) };
                        (pages::row(group, figures, html! { a.title href={ "/admin/inbox/" (group.id) } { (group.summary.title) } " " span.faint.unbroken { "#" (group.id) } }, shown.cause(), last_day))
                        .count { (figures.count()) }
                    }
                }
            }))
            (params.pager(skip, GROUPS, has_more))
            @if totals.ignored > 0 && status.is_none() { p.faint { a href="/admin/inbox?status=ignored" { (totals.ignored) " ignored" } } }
        }
    };
    framed("Inbox", "Inbox", body)
}

fn controls(params: &Params, totals: &Totals) -> Markup {
    let all = &totals.period.versions;
    let apps = Vec::from_iter(all.keys().filter(|app| !app.is_empty()).cloned());
    let chosen = all
        .iter()
        .filter(|(app, _)| params.text("app").is_none_or(|chosen| chosen == *app));
    let latest = chosen.flat_map(|(_, own)| own.iter().rev().take(MAX_VERSIONS).cloned());
    let mut versions = versions::in_order(latest.chain(params.text("version").map(Into::into)));
    versions.reverse();
    let select = |name, label, choices: &[String]| {
        html! { @if !choices.is_empty() { (html::select(name, label, params.text(name), choices.iter().map(|choice| (&**choice, &**choice)))) } }
    };
    html! {
        form.controls {
            (select("app", "App", &apps))
            (html::select("kind", "Kind", params.text("kind"), KINDS))
            (select("version", "Version", &versions))
            (html::select("days", "Period", params.text("days"), PERIODS))
            (html::select("status", "Status", params.text("status"), STATUSES))
            button.small { "Filter" }
        }
    }
}
