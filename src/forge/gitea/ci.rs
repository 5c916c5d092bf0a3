//! The logs of a run of Gitea Actions.

use serde_json::Value;

use super::repository::GiteaRepository;
use crate::forge::ci::{self, CiRun, JobLog};
use crate::forge::{Repository, Unread};

const MAX_PAGES: u32 = 10;

impl GiteaRepository {
    pub(super) async fn logs_of(&self, run: &CiRun) -> Result<Vec<JobLog>, Unread> {
        let id = self.id_of(run).await?.ok_or(Unread::NoFailure)?;
        let listed: Value = self.get(&["actions", "runs", &id, "jobs"]).await?;
        // Releases differ in whether an address has a job's place or its id.
        let is_linked =
            |place, job: &Value| Some(place) == run.job || job["id"].as_u64() == run.job;
        let mut logs = Vec::new();
        for (id, name) in ci::failed_jobs(&listed, is_linked) {
            let url = self
                .gitea
                .url(&self.path(&["actions", "jobs", &id, "logs"]));
            logs.push((name, self.download(0, &url).await?));
        }
        Ok(logs)
    }

    /// The API knows a run by another number than its page may, so it is looked for by its page.
    async fn id_of(&self, run: &CiRun) -> Result<Option<String>, Unread> {
        let (path, end) = (
            self.path(&["actions", "runs"]),
            format!("/runs/{}", run.number),
        );
        for page in 1..=MAX_PAGES {
            let query = [
                ("status", "failure"),
                ("limit", "50"),
                ("page", &page.to_string()),
            ];
            let listed: Value = self.gitea.query(&path, &query).await?;
            let runs = listed["workflow_runs"]
                .as_array()
                .map_or(&[][..], Vec::as_slice);
            let is_linked = |run: &&Value| {
                run["html_url"]
                    .as_str()
                    .is_some_and(|url| url.ends_with(&end))
            };
            let found = runs.iter().find(is_linked);
            if found.is_some() || runs.is_empty() {
                return Ok(found.map(|run| run["id"].to_string()));
            }
        }
        Ok(None)
    }
}
