//! The groups of feedback, as the pages and the jobs read them.

use std::time::Duration;

use foldhash::HashMap;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::conditions::Conditions;
use super::database::{Store, after, now, storable};
use crate::diagnosis::Record;

/// A group's latest job: its own, or that of its issue.
const WITH_JOB: &str = "
    SELECT listed.*, jobs.finding FROM (
        SELECT g.id, g.summary, g.record, g.error, g.urgency, g.last_at, CASE WHEN g.due <> g.queued THEN 1 ELSE 0 END AS is_due, (
            SELECT max(id) FROM jobs WHERE jobs.repository_id = g.repository_id AND jobs.issue_number = g.issue_number
                AND step = 'diagnose' AND cause <> 'question' AND is_withdrawn = 0 AND coalesce(review, '') <> 'discarded'
                AND (finding IS NOT NULL OR finished_at IS NULL OR state = 'failed')
        ) AS issue_job, (SELECT max(id) FROM jobs WHERE group_id = g.id) AS group_job
        FROM feedback_groups AS g WHERE g.id IN (IDS)
    ) AS listed LEFT JOIN jobs ON jobs.id = CASE WHEN coalesce(issue_job, 0) > coalesce(group_job, 0) THEN issue_job ELSE group_job END
    ORDER BY listed.urgency DESC, listed.last_at DESC, listed.id DESC";

#[derive(Default)]
pub struct GroupFilter<'a> {
    pub app: Option<&'a str>,
    pub kind: Option<&'a str>,
    pub version: Option<&'a str>,
    /// Only those with an item since this time.
    pub since: Option<i64>,
}

pub struct StoredGroup {
    pub id: i64,
    pub view: String,
    /// That of its latest job, or else what triage itself has found.
    pub record: Option<Record>,
    pub job: Option<i64>,
    /// Whether it waits to be given a job.
    pub is_due: bool,
    /// Why it could not be given one.
    pub error: Option<String>,
}

pub struct DueGroup {
    pub id: i64,
    pub repository: String,
    pub issue: Option<u64>,
    pub(super) due: Due,
}

/// Why a group is to be diagnosed. It gets one job for each reason.
#[derive(Debug)]
pub enum Due {
    New,
    /// In this version.
    Back(String),
}

impl Due {
    fn from_stored(stored: &str) -> Self {
        let version = stored.strip_prefix("back in ");
        version.map_or(Self::New, |version| Self::Back(version.into()))
    }
}

impl std::fmt::Display for Due {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::New => f.write_str("new"),
            Self::Back(version) => write!(f, "back in {version}"),
        }
    }
}

impl StoredGroup {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let record = row
            .try_get::<Option<String>, _>("finding")?
            .or(row.try_get("record")?);
        Ok(Self {
            id: row.try_get("id")?,
            view: row.try_get("summary")?,
            record: record.and_then(|json| Record::from_json(&json).ok()),
            job: row
                .try_get::<Option<i64>, _>("issue_job")?
                .max(row.try_get("group_job")?),
            is_due: row.try_get::<i64, _>("is_due")? != 0,
            error: row.try_get("error")?,
        })
    }
}

impl DueGroup {
    /// A group that is back has a closed issue or none, so its job is its own.
    pub fn open_issue(&self) -> Option<u64> {
        self.issue.filter(|_| matches!(self.due, Due::New))
    }
}

impl Store {
    /// The most urgent first.
    pub async fn groups(
        &self,
        filter: &GroupFilter<'_>,
        skip: u32,
        limit: u32,
    ) -> sqlx::Result<Vec<StoredGroup>> {
        let mut conditions = Conditions::default();
        let mut facets = [("version", filter.version), ("app", filter.app)]
            .into_iter()
            .filter(|(_, value)| value.is_some());
        let (table, id) = match facets.next() {
            Some((facet, value)) => {
                conditions.text(&format!("facet = '{facet}' AND value = ?"), value);
                conditions.text(
                    "(SELECT kind FROM feedback_groups WHERE id = own.group_id) = ?",
                    filter.kind,
                );
                ("feedback_facets", "group_id")
            }
            None => {
                conditions.text("kind = ?", filter.kind);
                ("feedback_groups", "id")
            }
        };
        for (facet, value) in facets {
            conditions.text(&format!("EXISTS (SELECT 1 FROM feedback_facets WHERE group_id = own.group_id AND facet = '{facet}' AND value = ?)"), value);
        }
        conditions.number("last_at >= ?", filter.since);
        let ids = format!(
            "SELECT {id} FROM {table} AS own WHERE {{}} ORDER BY urgency DESC, last_at DESC, {id} DESC LIMIT {limit} OFFSET {skip}"
        );
        let rows = conditions
            .into_query(&WITH_JOB.replace("IDS", &ids))
            .fetch_all(&self.pool)
            .await?;
        rows.iter().map(StoredGroup::from_row).collect()
    }

    pub async fn group(&self, id: i64) -> sqlx::Result<Option<StoredGroup>> {
        let query = sqlx::query(sqlx::AssertSqlSafe(WITH_JOB.replace("IDS", "$1"))).bind(id);
        query
            .fetch_optional(&self.pool)
            .await?
            .as_ref()
            .map(StoredGroup::from_row)
            .transpose()
    }

    /// As JSON, one for each watch.
    pub async fn watch_totals(&self) -> sqlx::Result<Vec<String>> {
        sqlx::query_scalar("SELECT totals FROM watches ORDER BY name")
            .fetch_all(&self.pool)
            .await
    }

    /// As JSON. `None` if the group is gone.
    pub async fn group_report(&self, id: i64) -> sqlx::Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT report FROM feedback_groups WHERE id = $1").bind(id);
        Ok(query.fetch_optional(&self.pool).await?.flatten())
    }

    /// What the groups' own jobs have last found in this repository, by the groups' keys. Groups
    /// that have an issue are left out.
    pub async fn group_records(
        &self,
        watch: &str,
        repository_id: u64,
    ) -> sqlx::Result<HashMap<String, Record>> {
        let query = sqlx::query_as("
            SELECT g.name, jobs.finding FROM jobs JOIN feedback_groups AS g ON g.id = jobs.group_id
            WHERE g.watch = $1 AND g.issue_number IS NULL AND jobs.repository_id = $2 AND jobs.issue_number = 0 AND finding IS NOT NULL
            ORDER BY jobs.id");
        let rows: Vec<(String, String)> = query
            .bind(watch)
            .bind(repository_id.cast_signed())
            .fetch_all(&self.pool)
            .await?;
        Ok(rows
            .into_iter()
            .filter_map(|(key, json)| Some((key, Record::from_json(&json).ok()?)))
            .collect())
    }

    /// The most urgent of those that are to be given a job.
    pub async fn due_groups(&self) -> sqlx::Result<Vec<DueGroup>> {
        let query = sqlx::query_as("
            SELECT id, repository_name, issue_number, due FROM feedback_groups WHERE due <> queued AND retry_at <= $1
            ORDER BY urgency DESC, id LIMIT 100");
        let rows: Vec<(_, _, Option<i64>, String)> =
            query.bind(now()).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(id, repository, issue, due)| DueGroup {
                id,
                repository,
                issue: issue.map(i64::cast_unsigned),
                due: Due::from_stored(&due),
            })
            .collect())
    }

    /// For all the due groups of a repository that cannot be opened.
    pub async fn postpone_groups(
        &self,
        repository: &str,
        error: &str,
        wait: Duration,
    ) -> sqlx::Result<()> {
        let query = sqlx::query(
            "UPDATE feedback_groups SET error = $2, retry_at = $3 WHERE due <> queued AND repository_name = $1",
        );
        query
            .bind(repository)
            .bind(storable(error))
            .bind(after(wait))
            .execute(&self.pool)
            .await
            .map(drop)
    }
}
