//! The results that wait for review, sorted for someone with a long backlog.

use axum::extract::Query;
use maud::{Markup, html};
use serde_json::json;

use super::decide::{self, Choice, button};
use super::frame::{Admin, Page, Params, State, WantsJson, as_json, framed};
use super::standing::{self, Draft, Standing};
use crate::diagnosis::{Level, ProofStatus, ReportKind};
use crate::render::{self, html};
use crate::store::Pile;
use crate::util::text::{self, counted};

const DRAFTS: u32 = 250;

impl Draft {
    fn id(&self) -> i64 {
        self.job.lease.job
    }

    fn is_no_bug(&self) -> bool {
        (self.record.diagnosis()).is_some_and(|diagnosis| {
            diagnosis.kind != ReportKind::Bug && !diagnosis.kind.is_known_already()
        })
    }

    fn looks_fixed(&self) -> bool {
        self.record.remarks.possibly_fixed.is_some()
            || self
                .record
                .diagnosis()
                .is_some_and(|found| found.fixed_in.is_some())
            || self
                .record
                .proof()
                .is_some_and(|proof| proof.shows_it_fixed_already())
    }

    fn is_cheap_and_sure(&self) -> bool {
        self.record.diagnosis().is_some_and(|diagnosis| {
            let is_sure = diagnosis.confidence == Level::High
                && diagnosis
                    .change_confidence
                    .is_none_or(|level| level == Level::High);
            is_sure
                && diagnosis.kind == ReportKind::Bug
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
    let is_ready = |draft: &Draft| matches!(draft.standing, Standing::Ready | Standing::Unknown);
    let (drafts, changed): (Vec<_>, Vec<_>) = drafts.into_iter().partition(is_ready);
    let (no_bugs, drafts): (Vec<_>, Vec<_>) = drafts.into_iter().partition(Draft::is_no_bug);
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
        .chain([
            ("Not bugs".into(), no_bugs),
            ("Changed since".into(), changed),
        ])
        .filter(|(_, drafts)| !drafts.is_empty())
        .collect()
}

pub async fn page(admin: State, Query(params): Query<Params>, wants: WantsJson) -> Page {
    let store = &admin.store;
    let repository = params.text("repository");
    let pile = match params.text("pile") {
        Some("discarded") => Pile::Discarded,
        _ => Pile::Waiting,
    };
    let total = store.count_drafts(pile, repository).await? as u32;
    let discarded = store.count_drafts(Pile::Discarded, repository).await?;
    // The last page may just have been emptied.
    let last_page = total.saturating_sub(1) / DRAFTS * DRAFTS;
    let skip = params
        .parsed("skip")?
        .filter(|&skip| skip < total)
        .unwrap_or(match params.text("skip") {
            Some(_) => last_page,
            None => 0,
        });
    let repositories = store.repository_names().await?;
    let drafts = store.drafts(pile, repository, skip, DRAFTS).await?;
    let drafts = standing::look_up(&admin.context, drafts).await;
    if wants.0 {
        let entry = |draft: &Draft| {
            let trigger = &draft.job.trigger;
            json!({"id": draft.id(), "repository": trigger.repository.name, "issue": trigger.issue, "title": draft.record.report.title, "doubt": draft.standing.words()})
        };
        let next = (skip + DRAFTS < total)
            .then(|| format!("/admin/drafts{}", params.paged("skip", skip + DRAFTS)));
        return as_json(json!({"drafts": Vec::from_iter(drafts.iter().map(entry)), "next": next}));
    }
    let ids: Vec<_> = drafts.iter().map(Draft::id).collect();
    let other_pile = |name| {
        Params::default()
            .with("repository", repository.unwrap_or_default())
            .paged("pile", name)
    };
    let body = html! {
        @if repositories.len() > 1 {
            form.controls {
                (html::select("repository", "Repository", repository, repositories.iter().map(|name| (&**name, &**name))))
                input type="hidden" name="pile" value=[params.text("pile")];
                button.small { "Filter" }
            }
        }
        p.faint {
            @if total as usize > ids.len() { (skip + 1) " to " (skip as usize + ids.len()) " of " }
            @match pile {
                Pile::Discarded => {
                    (counted(total as usize, "discarded draft")) ". They are kept as long as other runs. "
                    a href=(other_pile("waiting")) { "Those that wait" }
                }
                Pile::Waiting => {
                    @if total == 0 {
                        "None is waiting. Drafts come from " code { "bugsleuth backlog" } ", and from repositories with " code { "review: true" } ". "
                    } @else {
                        (counted(total as usize, "draft")) ". Publishing one posts it on its issue, which notifies everyone there. "
                    }
                    @if discarded > 0 { a href=(other_pile("discarded")) { (discarded) " discarded" } }
                }
            }
        }
        (decide::form(&admin, &params, html! {
            (decide::outcome(&params)?)
            @if !ids.is_empty() { .controls { (buttons(pile, &[], "the ticked", None)) (buttons(pile, &ids, &format!("all {} here", ids.len()), None)) } }
            (listing(&admin, pile, sections(drafts)))
        }))
        (params.pager(skip, DRAFTS, skip + DRAFTS < total))
    };
    framed("Drafts", "Drafts", body)
}

/// A form leads back to the row before the first one that it takes away.
fn listing(admin: &Admin, pile: Pile, sections: Vec<(String, Vec<Draft>)>) -> Markup {
    let mut before = None;
    let mut step = |draft: &Draft| before.replace(format!("draft-{}", draft.id()));
    let count = sections.len();
    html! {
        @for (name, drafts) in &sections {
            h2 { (name) " " span.faint { (drafts.len()) } }
            @let places = Vec::from_iter(drafts.iter().map(&mut step));
            @for (draft, place) in drafts.iter().zip(&places) { (row(admin, pile, draft, place.as_deref())) }
            @if drafts.len() > 1 && count > 1 {
                @let ids = Vec::from_iter(drafts.iter().map(Draft::id));
                .controls { (buttons(pile, &ids, &format!("these {}", ids.len()), places[0].as_deref())) }
            }
        }
    }
}

fn row(admin: &Admin, pile: Pile, draft: &Draft, place: Option<&str>) -> Markup {
    let id = draft.id();
    let trigger = &draft.job.trigger;
    html! {
        .row id={ "draft-" (id) } {
            input type="checkbox" name="id" value=(id) aria-label={ "Draft " (id) };
            .main {
                a.title href={ "/admin/runs/" (id) } { (draft.job.title.as_ref().unwrap_or(&draft.record.report.title)) }
                .facts {
                    (admin.issue_link(&trigger.repository.name, trigger.issue))
                    @if draft.looks_fixed() { " " span.badge.good { "looks fixed" } }
                    @if draft.is_cheap_and_sure() { " " span.badge.good { "cheap and sure" } }
                    @if let Some(proof) = draft.record.proof() { " " span.badge.good[proof.status == ProofStatus::Fixed] { "proof: " (proof.status) } }
                    @if let Some(words) = draft.standing.words() { " " span.bad { (words) } }
                }
                .cause {
                    @match &draft.record.reply {
                        Some(reply) => { "An answer: " (text::clip(reply.text(), 220)) }
                        None => { (render::brief(&draft.record)) }
                    }
                }
            }
            @match pile {
                Pile::Waiting => (own_buttons(draft, place)),
                Pile::Discarded => (button(Choice::Restore, &[id], "Restore", place)),
            }
        }
    }
}

/// Only those that would do what they say.
pub fn own_buttons(draft: &Draft, place: Option<&str>) -> Markup {
    let button = |choice, text| button(choice, &[draft.id()], text, place);
    html! {
        @match draft.standing {
            Standing::Ready => (button(Choice::Publish, "Publish")),
            Standing::Edited => { (button(Choice::RunAgain, "Run again")) (button(Choice::PublishAnyway, "Publish anyway")) }
            Standing::Unknown => (button(Choice::PublishAnyway, "Publish anyway")),
            Standing::Blocked(_) => {}
        }
        (button(Choice::Discard, "Discard"))
    }
}

/// For these drafts, or with none for those that are ticked.
fn buttons(pile: Pile, ids: &[i64], which: &str, place: Option<&str>) -> Markup {
    let button = |choice, verb| button(choice, ids, &format!("{verb} {which}"), place);
    match pile {
        Pile::Waiting => {
            html! { (button(Choice::Publish, "Publish")) (button(Choice::Discard, "Discard")) }
        }
        Pile::Discarded => button(Choice::Restore, "Restore"),
    }
}
