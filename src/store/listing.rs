//! The queue as the operator sees it.

use anyhow::{bail, ensure};
use jiff::Timestamp;
use serde::Serialize;
use sqlx::Row;
use sqlx::any::AnyRow;
use unicode_normalization::UnicodeNormalization;

use super::conditions::Conditions;
use super::database::{number, word};
use super::{DecisionKind, Job, Store};
use crate::investigate::Cost;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    clap::ValueEnum,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Waiting,
    Running,
    Done,
    Held,
    Draft,
    Silent,
    Failed,
    Skipped,
    Refused,
    Merged,
}

/// Its fields are those of `bugsleuth jobs --format json`.
#[derive(Serialize)]
pub struct JobSummary {
    pub id: i64,
    pub delivery: Option<String>,
    pub repository: String,
    pub issue: u64,
    pub title: Option<String>,
    /// The triage group that it diagnoses, in place of an issue.
    pub group: Option<i64>,
    pub waits_for_cap: bool,
    pub cause: String,
    pub state: State,
    /// Of a finished run, as in `bugsleuth diagnose`.
    pub outcome: Option<String>,
    pub attempts: u64,
    pub error: Option<String>,
    pub merged_into: Option<i64>,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub decision: Option<DecisionKind>,
    pub decision_reason: Option<String>,
    /// Booked or settled, over all attempts.
    cost_usd: f64,
    #[serde(serialize_with = "name_of_cost")]
    pub cost: Cost,
}

#[derive(Default)]
pub struct QueueDepth {
    pub waiting: i64,
    pub running: i64,
    /// Those of the waiting ones that wait for a daily cap.
    pub capped: i64,
    /// When the oldest unfinished job was stored, of the live ones that no cap holds up.
    pub oldest: Option<i64>,
}

/// The jobs that wait for a person, each counted as far as [`Self::MOST`].
pub struct Attention {
    /// Since the time that was asked for.
    pub failed: i64,
    pub held: i64,
    pub drafts: i64,
}

impl Attention {
    pub const MOST: i64 = 1_000;
}

#[derive(Default)]
pub struct JobFilter<'a> {
    pub repository: Option<&'a str>,
    pub issue: Option<u64>,
    pub state: Option<State>,
    /// Whether to leave out the jobs that came to nothing of their own: merged, skipped and refused ones.
    pub only_runs: bool,
    /// Words of the title.
    pub words: Option<&'a str>,
    pub group: Option<i64>,
    pub before: Option<i64>,
    /// With this, the oldest that fit are listed, and not the newest.
    pub after: Option<i64>,
}

fn name_of_cost<S: serde::Serializer>(cost: &Cost, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(cost.into())
}

/// SQLite, and PostgreSQL in some locales, know the letter case of ASCII alone. So the word's other
/// letters are lowered one by one. None of them means anything in SQL.
fn title_lowered_for(word: &str) -> String {
    let letters = word
        .chars()
        .filter(|letter| !letter.is_ascii() && letter.is_lowercase());
    let letters: std::collections::BTreeSet<_> = letters.collect();
    letters
        .into_iter()
        .take(32)
        .fold("title".into(), |title, lower| {
            let upper = lower.to_uppercase().to_string();
            match upper.chars().count() == 1 && !upper.is_ascii() {
                true => format!("replace({title}, '{upper}', '{lower}')"),
                false => title,
            }
        })
}

fn time(millisecond: i64) -> Timestamp {
    Timestamp::from_millisecond(millisecond).unwrap_or_default()
}

impl JobSummary {
    /// The issue or the group that the job is for.
    pub fn subject(&self) -> String {
        match self.group {
            Some(group) => format!("{}, group {group}", self.repository),
            None => format!("{}#{}", self.repository, self.issue),
        }
    }

    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let cost_usd = number(row, "micro_usd")? as f64 / 1e6;
        let decision: Option<String> = row.try_get("decision")?;
        let inexact: Option<String> = row.try_get("inexact_cost")?;
        Ok(Self {
            id: row.try_get("id")?,
            delivery: row.try_get("delivery")?,
            repository: row.try_get("repository_name")?,
            issue: number(row, "issue_number")?,
            cause: row.try_get("cause")?,
            title: row.try_get("title")?,
            group: row.try_get("group_id")?,
            waits_for_cap: number(row, "waits_for_cap")? != 0
                && row.try_get::<String, _>("state")? == "waiting",
            state: word(row, "state")?,
            outcome: row.try_get("outcome")?,
            attempts: number(row, "attempts")?,
            error: row.try_get("error")?,
            merged_into: row.try_get("merged_into")?,
            created_at: time(row.try_get("created_at")?),
            finished_at: row.try_get::<Option<i64>, _>("finished_at")?.map(time),
            decision: decision.map(|_| word(row, "decision")).transpose()?,
            decision_reason: row.try_get("decision_reason")?,
            cost_usd,
            cost: match inexact.as_deref() {
                None => Cost::Known(cost_usd),
                Some("unknown") => Cost::Unknown(cost_usd),
                Some(_) => Cost::Booked(cost_usd),
            },
        })
    }
}

impl Store {
    /// The newest `limit` jobs, oldest first.
    pub async fn list(
        &self,
        state: Option<State>,
        limit: Option<u32>,
    ) -> sqlx::Result<Vec<JobSummary>> {
        self.search(
            &JobFilter {
                state,
                ..JobFilter::default()
            },
            limit,
        )
        .await
    }

    /// Oldest first.
    pub async fn search(
        &self,
        filter: &JobFilter<'_>,
        limit: Option<u32>,
    ) -> sqlx::Result<Vec<JobSummary>> {
        let mut conditions = Conditions::default();
        conditions.text("repository_name = ?", filter.repository);
        conditions.number("issue_number = ?", filter.issue.map(u64::cast_signed));
        conditions.text("state = ?", filter.state.map(<&str>::from));
        conditions.number("group_id = ?", filter.group);
        conditions.number("id < ?", filter.before);
        conditions.number("id > ?", filter.after);
        if filter.only_runs {
            conditions.text("state NOT IN ('merged', 'skipped', ?)", Some("refused"));
        }
        let words: String = filter.words.unwrap_or_default().nfc().collect();
        for word in words.to_lowercase().split_whitespace().take(8) {
            let escaped = word
                .replace('!', "!!")
                .replace('%', "!%")
                .replace('_', "!_");
            let like = if self.is_sqlite { "LIKE" } else { "ILIKE" };
            conditions.text(
                &format!(
                    "title IS NOT NULL AND {} {like} ? ESCAPE '!'",
                    title_lowered_for(word)
                ),
                Some(&format!("%{escaped}%")),
            );
        }
        let order = if filter.after.is_some() {
            "ASC"
        } else {
            "DESC"
        };
        let sql = format!("
            SELECT id, delivery, repository_name, issue_number, cause, state, attempts, error, merged_into, created_at, finished_at,
                outcome, decision, decision_reason, title, group_id, waits_for_cap,
                (SELECT max(cost) FROM spend WHERE job_id = jobs.id AND cost <> 'known') AS inexact_cost,
                (SELECT CAST(coalesce(sum(micro_usd), 0) AS BIGINT) FROM spend WHERE job_id = jobs.id) AS micro_usd
            FROM jobs WHERE id IN (SELECT id FROM jobs WHERE {{}} ORDER BY id {order} LIMIT {}) ORDER BY id",
            limit.map_or(i64::MAX, i64::from));
        conditions
            .into_query(&sql)
            .fetch_all(&self.pool)
            .await?
            .iter()
            .map(JobSummary::from_row)
            .collect()
    }

    pub async fn summary(&self, id: i64) -> sqlx::Result<Option<JobSummary>> {
        let filter = JobFilter {
            before: id.checked_add(1),
            ..JobFilter::default()
        };
        Ok(self
            .search(&filter, Some(1))
            .await?
            .pop()
            .filter(|job| job.id == id))
    }

    /// Of the repositories that have jobs. Each is found by one step in the index.
    pub async fn repository_names(&self) -> sqlx::Result<Vec<String>> {
        let query = sqlx::query_scalar("
            WITH RECURSIVE names (name) AS (
                SELECT min(repository_name) FROM jobs
                UNION ALL SELECT (SELECT min(repository_name) FROM jobs WHERE repository_name > name) FROM names WHERE name IS NOT NULL)
            SELECT name FROM names WHERE name IS NOT NULL LIMIT 500");
        query.fetch_all(&self.pool).await
    }

    pub async fn job(&self, id: i64) -> sqlx::Result<Option<Job>> {
        let row = sqlx::query("SELECT * FROM jobs WHERE id = $1")
            .bind(id)
            .fetch_optional(&self.pool)
            .await?;
        row.as_ref().map(Job::from_row).transpose()
    }

    /// Queues a failed or skipped job again, with whatever it has paid for.
    pub async fn retry(&self, id: i64) -> anyhow::Result<()> {
        let found = sqlx::query_as(
            "SELECT state, (
                 SELECT max(id) FROM jobs AS other
                 WHERE other.repository_id = jobs.repository_id AND other.issue_number = jobs.issue_number
                     AND other.id > jobs.id AND other.step = 'diagnose' AND other.group_id IS NULL
                AND 'question' NOT IN (other.cause, jobs.cause)
                     AND other.state IN ('waiting', 'running', 'done', 'held', 'draft'))
             FROM jobs WHERE id = $1",
        );
        let (state, newer): (String, Option<i64>) =
            match found.bind(id).fetch_optional(&self.pool).await? {
                Some(found) => found,
                None => bail!("there is no job {id}"),
            };
        ensure!(
            matches!(&*state, "failed" | "skipped"),
            "job {id} is {state}; only a failed or skipped one can be retried"
        );
        if let Some(newer) = newer {
            bail!("job {id} would overwrite the answer of job {newer}, which came later");
        }
        let query = sqlx::query(
            "UPDATE jobs SET state = 'waiting', attempts = 0, run_at = 0, finished_at = NULL,
                 status = CASE step WHEN 'diagnose' THEN NULL ELSE status END, review = nullif(review, 'never')
             WHERE id = $1 AND state = $2",
        );
        query.bind(id).bind(state).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn attention(&self, failed_since: i64) -> sqlx::Result<Attention> {
        let query = sqlx::query_as("SELECT
            (SELECT count(*) FROM (SELECT 1 FROM jobs WHERE state = 'failed' AND finished_at >= $2 LIMIT $1) AS failed),
            (SELECT count(*) FROM (SELECT 1 FROM jobs WHERE state = 'held' LIMIT $1) AS held),
            (SELECT count(*) FROM (SELECT 1 FROM jobs WHERE state = 'draft' LIMIT $1) AS drafts)");
        let query = query.bind(Attention::MOST).bind(failed_since);
        let (failed, held, drafts) = query.fetch_one(&self.pool).await?;
        Ok(Attention {
            failed,
            held,
            drafts,
        })
    }

    pub async fn depth(&self) -> sqlx::Result<QueueDepth> {
        let (all, running, capped, oldest): (i64, i64, _, _) = sqlx::query_as(
            "SELECT count(*), count(CASE WHEN state = 'running' THEN 1 END), count(CASE WHEN waits_for_cap = 1 AND state = 'waiting' THEN 1 END),
                min(CASE WHEN priority + waits_for_cap = 0 THEN created_at END) FROM jobs WHERE state IN ('waiting', 'running')",
        )
        .fetch_one(&self.pool)
        .await?;
        Ok(QueueDepth {
            waiting: all - running,
            running,
            capped,
            oldest,
        })
    }
}
