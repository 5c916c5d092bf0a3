//! A group's diagnosis is always the record of a job: its own, or its issue's.

use std::time::Duration;

use foldhash::HashMap;
use sqlx::{AssertSqlSafe, Row};

use super::groups::has_origin;
use super::items::touch;
use super::{GroupId, KEYS_AT_ONCE, listed};
use crate::diagnosis::Record;
use crate::forge::RepositoryRef;
use crate::store::State;
use crate::store::background::insert;
use crate::store::database::{Store, after, now, storable, word};
use crate::trigger::Cause;

/// Why a group is to be diagnosed. A watch gets it one job for each reason.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Due {
    New,
    /// In this version.
    Back(String),
    /// By a person.
    Asked,
}

pub struct DueGroup {
    pub id: GroupId,
    pub repository: String,
    /// The repository's id and the number of an open issue that triage has filed.
    own_issue: Option<(i64, i64)>,
    due: Due,
}

pub struct GroupJob {
    pub id: i64,
    pub state: State,
    pub is_on_the_issue: bool,
    /// Or else it is of a group that has been merged into the head.
    pub is_the_heads: bool,
    pub error: Option<String>,
    pub record: Option<Record>,
}

impl GroupJob {
    pub fn is_under_way(&self) -> bool {
        self.record.is_none() && matches!(self.state, State::Waiting | State::Running)
    }
}

impl Due {
    fn from_stored(stored: &str) -> Self {
        match stored.strip_prefix("back in ") {
            Some(version) => Self::Back(version.into()),
            None if stored == "asked" => Self::Asked,
            None => Self::New,
        }
    }
}

impl std::fmt::Display for Due {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::New => f.write_str("new"),
            Self::Back(version) => write!(f, "back in {version}"),
            Self::Asked => f.write_str("asked"),
        }
    }
}

impl Store {
    /// By head, oldest first. Those of merged groups are among them.
    pub async fn group_jobs(
        &self,
        heads: &[GroupId],
    ) -> sqlx::Result<HashMap<GroupId, Vec<GroupJob>>> {
        const JOB: &str = "SELECT g.head, jobs.id, state, jobs.issue_number, jobs.error, finding, g.merged_into FROM inbox_groups AS g JOIN jobs";
        let mut all = HashMap::<_, Vec<_>>::default();
        for heads in heads.chunks(KEYS_AT_ONCE) {
            let ids = listed(heads.iter().copied());
            let sql = format!("
                {JOB} ON jobs.group_id = g.id WHERE g.head IN ({ids}) UNION ALL
                {JOB} ON jobs.repository_id = g.issue_repository_id AND jobs.issue_number = g.issue_number
                WHERE g.id IN ({ids}) AND step = 'diagnose' AND cause <> 'question' AND is_withdrawn = 0
                    AND coalesce(review, '') <> 'discarded' AND (finding IS NOT NULL OR state IN ('waiting', 'running', 'failed'))
                ORDER BY 2");
            for row in sqlx::query(AssertSqlSafe(sql))
                .fetch_all(&self.pool)
                .await?
            {
                let record: Option<String> = row.try_get("finding")?;
                all.entry(row.try_get("head")?).or_default().push(GroupJob {
                    id: row.try_get("id")?,
                    state: word(&row, "state")?,
                    is_on_the_issue: row.try_get::<i64, _>("issue_number")? != 0,
                    is_the_heads: row.try_get::<Option<i64>, _>("merged_into")?.is_none(),
                    error: row.try_get("error")?,
                    record: record.and_then(|json| Record::from_json(&json).ok()),
                });
            }
        }
        Ok(all)
    }

    /// Keeps a record that was made outside the queue, as a finished job in no repository.
    pub async fn add_group_record(&self, group: GroupId, record: &Record) -> sqlx::Result<()> {
        let query = sqlx::query("
            INSERT INTO jobs (created_at, finished_at, run_at, installation_id, repository_id, repository_name, issue_number, group_id,
                title, finding, outcome, cited_path, cause, priority, labels, step, state)
            VALUES ($1, $1, 0, 0, 0, 'triage', 0, $2, $3, $4, $5, $6, 'group', 1, '', 'diagnose', 'done')");
        let query = query
            .bind(now())
            .bind(group)
            .bind(storable(&record.report.title))
            .bind(record.to_json())
            .bind(record.outcome.name())
            .bind(record.main_citation().map(|citation| &citation.place.path));
        query.execute(&self.pool).await?;
        let clear = sqlx::query("UPDATE inbox_groups SET error = NULL WHERE id = $1");
        clear.bind(group).execute(&self.pool).await.map(drop)
    }

    /// What the locator alone has found, which is shown until there is a diagnosis.
    pub async fn save_suspects(&self, group: GroupId, record: &Record) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE inbox_groups SET suspects = $2 WHERE id = $1");
        query
            .bind(group)
            .bind(record.to_json())
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn suspects(&self, groups: &[GroupId]) -> sqlx::Result<HashMap<GroupId, Record>> {
        let sql = format!(
            "SELECT id, suspects FROM inbox_groups WHERE suspects IS NOT NULL AND id IN ({})",
            listed(groups.iter().copied())
        );
        let rows: Vec<(GroupId, String)> = sqlx::query_as(AssertSqlSafe(sql))
            .fetch_all(&self.pool)
            .await?;
        Ok(rows
            .into_iter()
            .filter_map(|(id, json)| Some((id, Record::from_json(&json).ok()?)))
            .collect())
    }

    /// As JSON.
    pub async fn group_report(&self, id: GroupId) -> sqlx::Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT report FROM inbox_groups WHERE id = $1").bind(id);
        Ok(query.fetch_optional(&self.pool).await?.flatten())
    }

    /// Tells whoever keeps up the group's issue that its job has a result.
    pub async fn note_diagnosed(&self, group: GroupId) -> sqlx::Result<()> {
        let (mut transaction, revision) = self.change_inbox(None).await?;
        touch(&mut transaction, revision, [group]).await?;
        sqlx::query("UPDATE inbox SET decided = revision")
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await
    }

    /// For the groups from these origins.
    pub async fn set_repository(&self, origins: &[u64], repository: &str) -> sqlx::Result<()> {
        let sql = format!("
            UPDATE inbox_groups AS g SET repository_name = $1, error = NULL, retry_at = 0
            WHERE id <> 0 AND coalesce(repository_name, '') <> $1 AND coalesce(due, '') <> $2 AND {}", has_origin(origins));
        let query = sqlx::query(AssertSqlSafe(sql))
            .bind(repository)
            .bind(Due::Asked.to_string());
        query.execute(&self.pool).await.map(drop)
    }

    /// If they are `done` already, the reason is only noted. Marked one by one, each would have the
    /// server try its repository anew.
    pub async fn set_due(&self, groups: &[GroupId], due: &Due, done: bool) -> sqlx::Result<()> {
        let column = if done { "queued" } else { "due" };
        for groups in groups.chunks(KEYS_AT_ONCE) {
            let sql = format!(
                "UPDATE inbox_groups SET {column} = $1 WHERE id IN ({}) AND due IS NULL AND queued <> $1 AND repository_name IS NOT NULL",
                listed(groups.iter().copied())
            );
            let query = sqlx::query(AssertSqlSafe(sql)).bind(storable(&due.to_string()));
            query.execute(&self.pool).await?;
        }
        Ok(())
    }

    /// The most urgent of those that are to be given a job.
    pub async fn due_groups(&self) -> sqlx::Result<Vec<DueGroup>> {
        let query = sqlx::query_as("
            SELECT id, repository_name, due, issue_repository_id, CASE WHEN is_issue_ours = 1 THEN issue_number END FROM inbox_groups
            WHERE due IS NOT NULL AND retry_at <= $1 ORDER BY urgency DESC, id LIMIT 100");
        let rows: Vec<(_, _, String, Option<i64>, Option<i64>)> =
            query.bind(now()).fetch_all(&self.pool).await?;
        let group =
            |(id, repository, due, tracker, issue): (_, _, String, Option<i64>, _)| DueGroup {
                id,
                repository,
                own_issue: tracker.zip(issue),
                due: Due::from_stored(&due),
            };
        Ok(rows.into_iter().map(group).collect())
    }

    /// Gives the group a job, or a new group's open issue. Of several replicas, one does.
    pub async fn queue_group(
        &self,
        group: &DueGroup,
        repository: &RepositoryRef,
    ) -> sqlx::Result<()> {
        self.register(repository).await?;
        let mut transaction = self.exclusively().await?;
        let take = sqlx::query("
            UPDATE inbox_groups SET due = NULL, error = NULL, queued = CASE WHEN due = $3 AND queued <> '' THEN queued ELSE due END
            WHERE id = $1 AND due = $2");
        let take = take
            .bind(group.id)
            .bind(group.due.to_string())
            .bind(Due::Asked.to_string());
        let is_taken = take.execute(&mut *transaction).await?.rows_affected() > 0;
        let under_way = sqlx::query(
            "SELECT id FROM jobs WHERE group_id = $1 AND state IN ('waiting', 'running')",
        )
        .bind(group.id);
        if is_taken && under_way.fetch_all(&mut *transaction).await?.is_empty() {
            let issue = (group.own_issue)
                .filter(|(tracker, _)| {
                    group.due == Due::New && *tracker == repository.id.cast_signed()
                })
                .map(|(_, number)| number);
            let query = insert(repository, issue.map_or(Cause::Group, |_| Cause::Filed))
                .bind(issue.unwrap_or(0))
                .bind(issue.is_none().then_some(group.id))
                .bind(None::<String>)
                .bind(None::<String>);
            query.execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }

    pub async fn save_group_error(&self, group: GroupId, error: &str) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE inbox_groups SET error = $2 WHERE id = $1");
        query
            .bind(group)
            .bind(storable(error))
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// For all the due groups of a repository that cannot be opened.
    pub async fn postpone_groups(
        &self,
        repository: &str,
        error: &str,
        wait: Duration,
    ) -> sqlx::Result<()> {
        let query = sqlx::query(
            "UPDATE inbox_groups SET error = $2, retry_at = $3 WHERE due IS NOT NULL AND repository_name = $1",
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
