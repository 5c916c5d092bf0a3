//! A group with its diagnosis, as both pages show it.

use maud::{Markup, html};
use serde_json::{Value, json};

use crate::diagnosis::Record;
use crate::render;
use crate::store::inbox::{Figures, GroupJob, StoredGroup};
use crate::store::{State, Store};
use crate::triage::group::Group;
use crate::triage::inbox;
use crate::triage::render::time;
use crate::triage::trend::Period;

pub struct Shown {
    pub group: Group,
    pub stored: StoredGroup,
    /// Oldest first.
    jobs: Vec<GroupJob>,
    suspects: Option<Record>,
}

impl Shown {
    pub async fn all(
        store: &Store,
        stored: Vec<StoredGroup>,
        period: &Period,
        first_day: i64,
    ) -> anyhow::Result<Vec<Self>> {
        let ids = Vec::from_iter(stored.iter().map(|group| group.id));
        let groups = inbox::load(store, &stored, period, first_day).await?;
        let (mut jobs, mut suspects) = (store.group_jobs(&ids).await?, store.suspects(&ids).await?);
        let shown = |(group, stored): (Group, _)| Self {
            jobs: jobs.remove(&group.id).unwrap_or_default(),
            suspects: suspects.remove(&group.id),
            group,
            stored,
        };
        Ok(groups.into_iter().zip(stored).map(shown).collect())
    }

    /// The latest with a diagnosis, or else the latest with any result. Those of merged groups come after its own.
    pub fn result(&self) -> Option<(&GroupJob, &Record)> {
        let results = self
            .jobs
            .iter()
            .filter_map(|job| Some((job, job.record.as_ref()?)));
        results.max_by_key(|(job, record)| (record.diagnosis().is_some(), job.is_the_heads, job.id))
    }

    pub fn record(&self) -> Option<&Record> {
        self.result()
            .map(|(_, record)| record)
            .or(self.suspects.as_ref())
    }

    /// Why a diagnosis that was asked for is not there.
    pub fn obstacle(&self) -> Option<Markup> {
        let run =
            |job: &GroupJob| html! { " See " a href={ "/admin/runs/" (job.id) } { "its run" } "." };
        Some(
            match (
                &self.stored.error,
                self.jobs.last().filter(|job| job.record.is_none()),
            ) {
                (Some(error), _) => html! { span.bad { "Not diagnosed: " (error) } },
                _ if self.stored.due.is_some() => {
                    html! { span.faint { "Waiting for a diagnosis." } }
                }
                (None, Some(job)) if job.is_under_way() => {
                    html! { span.faint { "Waiting for a diagnosis." (run(job)) } }
                }
                (None, Some(job)) => {
                    let words = if job.state == State::Failed {
                        "The diagnosis failed"
                    } else {
                        "Not diagnosed"
                    };
                    html! { span.bad { (words) @if let Some(error) = &job.error { ": " (error.trim_end_matches('.')) } "." (run(job)) } }
                }
                (None, None) => return None,
            },
        )
    }

    pub fn cause(&self) -> Markup {
        html! { @if let Some(obstacle) = self.obstacle() { div { (obstacle) } } @if let Some(record) = self.record() { (render::brief(record)) } }
    }

    pub fn to_json(&self, figures: &Figures) -> Value {
        let group = &self.group;
        json!({
            "id": group.id, "title": group.summary.title, "kind": group.kind(), "status": group.status(), "new_in": group.new_in,
            "count": figures.count(), "first": time(figures.first_at()), "last": time(figures.last_at()),
            "issue_url": group.issue().and(group.standing.link()).and_then(|link| link.url.as_ref()),
            "job": self.jobs.last().map(|job| job.id),
        })
    }
}
