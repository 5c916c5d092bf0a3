//! Links to runs of the forge's own CI, whose logs a report may rest on.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use url::Url;

use super::attachments::{self, Unread};
use super::error::ForgeError;
use super::site::Site;

const MAX_JOBS: usize = 2;

/// The numbers are as the address has them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CiRun {
    pub repository: String,
    pub number: u64,
    pub job: Option<u64>,
}

/// A job's name, and its log.
pub type JobLog = (String, Vec<u8>);

pub(super) fn runs_in(site: &Site, markdown: &str) -> Vec<CiRun> {
    let run = |url: Url| {
        let path: Vec<_> = (url.path().strip_prefix(site.url().path())?)
            .trim_start_matches('/')
            .split('/')
            .collect();
        let [owner, name, "actions", "runs", number, rest @ ..] = &path[..] else {
            return None;
        };
        let job = match rest {
            ["job" | "jobs", job, ..] => job.parse().ok(),
            _ => None,
        };
        (url.origin() == site.url().origin()).then_some(CiRun {
            repository: format!("{owner}/{name}"),
            number: number.parse().ok()?,
            job,
        })
    };
    attachments::addresses_in(markdown)
        .filter_map(run)
        .collect()
}

/// The ids and names of those worth reading, the linked one first. Both forges list them alike.
pub(super) fn failed_jobs(
    listed: &Value,
    is_linked: impl Fn(u64, &Value) -> bool,
) -> Vec<(String, String)> {
    let jobs = (0..).zip(listed["jobs"].as_array().into_iter().flatten());
    let has_failed =
        |job: &Value| matches!(job["conclusion"].as_str(), Some("failure" | "timed_out"));
    let mut jobs: Vec<_> = jobs.filter(|(_, job)| has_failed(job)).collect();
    jobs.sort_by_key(|&(place, job)| !is_linked(place, job));
    let named = |(_, job): (_, &Value)| {
        let name = job["name"].as_str().unwrap_or_default();
        (job["id"].to_string(), name.to_owned())
    };
    jobs.into_iter().take(MAX_JOBS).map(named).collect()
}

/// A trace is known by how its lines start, and a runner puts the time there.
pub(super) fn without_times(log: &str) -> String {
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m-u)^\d{4}-\d\d-\d\dT[\d:.]+Z ?").expect("tested"));
    TIME.replace_all(log, "").into_owned()
}

impl From<ForgeError> for Unread {
    fn from(error: ForgeError) -> Self {
        match error.is_transient() {
            true => Self::Failed,
            false => Self::Private,
        }
    }
}
