//! The results that wait for review, sorted for someone with a long backlog, and deciding on them.

use axum::body::Bytes;
use axum::extract::Query;
use axum::http::HeaderMap;
use axum::response::Redirect;
use maud::{Markup, html};

use super::frame::{Admin, Page, PageError, Params, State, framed};
use crate::diagnosis::{Level, Record};
use crate::render::{self, html};
use crate::store::Job;
use crate::util::text::counted;

const DRAFTS: u32 = 250;

struct Draft {
    job: Job,
    record: Record,
}

impl Draft {
    fn looks_fixed(&self) -> bool {
        self.record.remarks.possibly_fixed.is_some()
    }

    fn is_cheap_and_sure(&self) -> bool {
        self.record.diagnosis().is_some_and(|diagnosis| {
            let is_sure = diagnosis.confidence == Level::High
                && diagnosis
                    .change_confidence
                    .is_none_or(|level| level == Level::High);
            is_sure
                && diagnosis.assessment.complexity == Level::Low
                && diagnosis.assessment.risk == Level::Low
        })
    }

    fn shares_lines_with(&self, other: &Self) -> bool {
        let place = |draft: &Self| {
            (
                draft.job.trigger.repository.id,
                draft
                    .record
                    .main_citation()
                    .map(|citation| citation.place.path.clone()),
            )
        };
        place(self) == place(other) && self.record.cites_the_same_as(&other.record)
    }
}

/// Each draft is in one section. Those that cite the same lines come first, the largest group at the top.
fn sections(drafts: Vec<Draft>) -> Vec<(String, Vec<Draft>)> {
    let mut groups: Vec<Vec<Draft>> = Vec::new();
    for draft in drafts {
        match groups
            .iter_mut()
            .find(|group| group.iter().any(|other| other.shares_lines_with(&draft)))
        {
            Some(group) => group.push(draft),
            None => groups.push(vec![draft]),
        }
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let (shared, single): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| group.len() > 1);
    let mut rest = [
        "Look fixed already",
        "Cheap and sure",
        "Other diagnoses",
        "Without a diagnosis",
    ]
    .map(|name| (name.to_owned(), Vec::new()));
    for draft in single.into_iter().flatten() {
        let fits = [
            draft.looks_fixed(),
            draft.is_cheap_and_sure(),
            draft.record.diagnosis().is_some(),
        ];
        rest[fits.iter().position(|&fits| fits).unwrap_or(3)]
            .1
            .push(draft);
    }
    let named = shared.into_iter().map(|group| {
        let path = group[0]
            .record
            .main_citation()
            .map_or("", |citation| &citation.place.path);
        (format!("The same lines of {path}"), group)
    });
    named
        .chain(rest)
        .filter(|(_, drafts)| !drafts.is_empty())
        .collect()
}

pub async fn page(admin: State, Query(params): Query<Params>) -> Page {
    let skip = params.parsed("skip")?.unwrap_or(0);
    let repository = params.text("repository");
    let repositories = admin.store.repository_names().await?;
    let jobs = admin.store.drafts(repository, skip, DRAFTS).await?;
    let ids: Vec<_> = jobs.iter().map(|job| job.lease.job).collect();
    let drafts = jobs.into_iter().map(|job| Draft {
        record: job.record().ok().flatten().unwrap_or_default(),
        job,
    });
    let body = html! {
        @if let Some(count @ 1..) = params.parsed::<usize>("published")? { p.good { (counted(count, "draft")) " queued to be posted." } }
        @if let Some(count @ 1..) = params.parsed::<usize>("discarded")? { p { (counted(count, "draft")) " discarded." } }
        @if repositories.len() > 1 {
            form.controls {
                (html::select("repository", "Repository", repository, repositories.iter().map(|name| (&**name, &**name))))
                button.small { "Filter" }
            }
        }
        @if ids.is_empty() {
            p.faint { "None is waiting. Drafts come from " code { "bugsleuth backlog" } ", and from repositories with " code { "review: true" } "." }
        } @else {
            p.faint { (counted(ids.len(), "draft")) " here. Publishing one posts it on its issue, which notifies everyone there." }
            (form(&admin, html! {
                input type="hidden" name="repository" value=[repository];
                .controls { (buttons(&[], " the ticked")) (buttons(&ids, &format!(" all {}", ids.len()))) }
                @for (name, drafts) in sections(drafts.collect()) {
                    h2 { (name) " " span.faint { (drafts.len()) } }
                    @for draft in &drafts { (row(&admin, draft)) }
                    @if drafts.len() > 1 && drafts.len() < ids.len() {
                        .controls { (buttons(&drafts.iter().map(|draft| draft.job.lease.job).collect::<Vec<_>>(), &format!(" these {}", drafts.len()))) }
                    }
                }
            }))
        }
        (params.pager(skip, DRAFTS, ids.len() == DRAFTS as usize))
    };
    framed("Drafts", "Drafts", body)
}

fn row(admin: &Admin, draft: &Draft) -> Markup {
    let id = draft.job.lease.job;
    let trigger = &draft.job.trigger;
    html! {
        .row {
            input type="checkbox" name="id" value=(id) aria-label={ "Draft " (id) };
            .main {
                a.title href={ "/admin/runs/" (id) } { (draft.job.title.as_ref().unwrap_or(&draft.record.report.title)) }
                .facts {
                    (admin.issue_link(&trigger.repository.name, trigger.issue))
                    @if draft.looks_fixed() { " " span.badge.good { "looks fixed" } }
                    @if draft.is_cheap_and_sure() { " " span.badge.good { "cheap and sure" } }
                }
                .cause {
                    @match &draft.record.reply {
                        Some(reply) => { "An answer: " (crate::util::text::clip(reply.text(), 220)) }
                        None => { (render::brief(&draft.record)) }
                    }
                }
            }
            (buttons(&[id], ""))
        }
    }
}

pub fn form(admin: &Admin, fields: Markup) -> Markup {
    html! {
        form method="post" action="/admin/drafts" {
            // Enter presses a form's first button, which must not publish anything.
            button hidden disabled {}
            input type="hidden" name="token" value=(admin.guard.form_token);
            (fields)
        }
    }
}

/// For these drafts, or with none for those that are ticked.
pub fn buttons(ids: &[i64], which: &str) -> Markup {
    let ids = ids.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
    html! {
        button.small.good name="publish" value=(ids) { "Publish" (which) }
        button.small name="discard" value=(ids) { "Discard" (which) }
    }
}

pub async fn decide(admin: State, headers: HeaderMap, body: Bytes) -> Result<Redirect, PageError> {
    let fields: Vec<_> = url::form_urlencoded::parse(&body).collect();
    let values = |wanted: &'static str| {
        fields
            .iter()
            .filter(move |(name, _)| name == wanted)
            .map(|(_, value)| &**value)
    };
    if !admin
        .guard
        .is_our_form(&headers, values("token").next().unwrap_or_default())
    {
        return Err(PageError::Forged);
    }
    let (publishes, named) = match (values("publish").next(), values("discard").next()) {
        (Some(ids), None) => (true, ids),
        (None, Some(ids)) => (false, ids),
        _ => {
            return Err(PageError::BadRequest(
                "Say either `publish` or `discard`.".into(),
            ));
        }
    };
    let ids: Vec<_> = if named.is_empty() {
        values("id").collect()
    } else {
        named.split(',').collect()
    };
    let ids: Vec<i64> = ids
        .into_iter()
        .map(str::parse)
        .collect::<Result<_, _>>()
        .map_err(|_| PageError::BadRequest("That is no draft's number.".into()))?;
    let mut count = 0;
    for id in ids {
        let was_a_draft = if publishes {
            admin.store.approve_draft(id).await?
        } else {
            admin.store.discard_draft(id).await?
        };
        count += usize::from(was_a_draft);
    }
    admin.queue_changed.notify_waiters();
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(
        values("repository")
            .filter(|name| !name.is_empty())
            .map(|name| ("repository", name)),
    );
    query.append_pair(
        if publishes { "published" } else { "discarded" },
        &count.to_string(),
    );
    Ok(Redirect::to(&format!("/admin/drafts?{}", query.finish())))
}
