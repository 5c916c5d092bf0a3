//! The queue. An issue's jobs run one at a time and in order, so that an older result never
//! overwrites a newer one.

use std::time::Duration;

use sqlx::Row;
use sqlx::any::AnyRow;

use super::Store;

/// What a delivery asked for.
#[derive(Clone)]
pub struct Request {
    pub installation_id: u64,
    pub repository_id: u64,
    pub repository_name: String,
    pub issue: u64,
    /// `None` when a label or an issue type asked.
    pub command: Option<Command>,
}

#[derive(Clone)]
pub struct Command {
    pub comment_id: u64,
    pub author: String,
    pub hint: Option<String>,
}

#[derive(Clone)]
pub struct Job {
    pub id: i64,
    pub request: Request,
    /// Of the current step, this attempt included.
    pub attempts: u32,
    pub exploration: Option<String>,
    pub answer: Option<String>,
}

/// Each step has workers of its own, so a command is acknowledged while diagnoses are queued.
#[derive(Clone, Copy)]
pub enum Step {
    Authorize,
    Diagnose,
}

impl Step {
    fn name(self) -> &'static str {
        match self {
            Self::Authorize => "authorize",
            Self::Diagnose => "diagnose",
        }
    }
}

/// How an attempt ended.
#[derive(Debug, PartialEq)]
pub enum Ending {
    Authorized,
    Refused,
    Done,
    Retry { wait: Duration, error: String },
    Failed { error: String },
}

impl Store {
    /// Durable once it returns. A delivery seen before adds nothing, and a label joins the run
    /// that its issue already has under way.
    pub async fn enqueue(&self, delivery: Option<&str>, request: &Request) -> sqlx::Result<()> {
        let command = request.command.as_ref();
        let step = if command.is_some() {
            Step::Authorize
        } else {
            Step::Diagnose
        };
        sqlx::query(
            "INSERT INTO jobs (delivery, installation_id, repository_id, repository_name,
                 issue_number, command_comment_id, command_author, command_hint, step, created_at,
                 run_at, state)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10,
                 CASE WHEN $9 = 'diagnose' AND EXISTS (
                     SELECT 1 FROM jobs
                     WHERE repository_id = $3 AND issue_number = $5 AND step = 'diagnose'
                         AND state IN ('waiting', 'running'))
                 THEN 'merged' ELSE 'waiting' END)
             ON CONFLICT (delivery) DO NOTHING",
        )
        .bind(delivery)
        .bind(request.installation_id.cast_signed())
        .bind(request.repository_id.cast_signed())
        .bind(&request.repository_name)
        .bind(request.issue.cast_signed())
        .bind(command.map(|command| command.comment_id.cast_signed()))
        .bind(command.map(|command| command.author.as_str()))
        .bind(command.and_then(|command| command.hint.as_deref()))
        .bind(step.name())
        .bind(now())
        .execute(&self.pool)
        .await
        .map(drop)
    }

    /// Takes the oldest job that is due. The attempt counts from here, so a job that kills the
    /// process runs out of attempts like any other.
    pub async fn claim(&self, step: Step) -> sqlx::Result<Option<Job>> {
        let rows = sqlx::query(
            "UPDATE jobs SET state = 'running', attempts = attempts + 1
             WHERE id = (
                 SELECT id FROM jobs AS job
                 WHERE state = 'waiting' AND step = $1 AND run_at <= $2 AND NOT EXISTS (
                     SELECT 1 FROM jobs AS other
                     WHERE other.repository_id = job.repository_id
                         AND other.issue_number = job.issue_number AND other.step = job.step
                         AND (other.state = 'running'
                             OR other.state = 'waiting' AND other.id < job.id))
                 ORDER BY id LIMIT 1)
             RETURNING *",
        )
        .bind(step.name())
        .bind(now())
        // Read to the end, where a failed commit would show.
        .fetch_all(&self.pool)
        .await?;
        rows.first().map(job_from).transpose()
    }

    pub async fn save_exploration(&self, job: i64, exploration: &str) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE jobs SET exploration = $2 WHERE id = $1");
        query
            .bind(job)
            .bind(exploration)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn save_answer(
        &self,
        job: i64,
        answer: &str,
        finding: Option<&str>,
    ) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE jobs SET answer = $2, finding = $3 WHERE id = $1");
        query
            .bind(job)
            .bind(answer)
            .bind(finding)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn end_attempt(&self, job: i64, ending: &Ending) -> sqlx::Result<()> {
        let finish = |state, error| {
            sqlx::query("UPDATE jobs SET state = $1, error = $2, finished_at = $3 WHERE id = $4")
                .bind::<&str>(state)
                .bind::<Option<&String>>(error)
                .bind(now())
        };
        let query = match ending {
            Ending::Authorized => sqlx::query(
                "UPDATE jobs SET state = 'waiting', step = 'diagnose', attempts = 0, error = NULL
                 WHERE id = $1",
            ),
            Ending::Retry { wait, error } => sqlx::query(
                "UPDATE jobs SET state = 'waiting', error = $1, run_at = $2 WHERE id = $3",
            )
            .bind(error)
            .bind(now().saturating_add_unsigned(wait.as_secs())),
            Ending::Refused => finish("refused", None),
            Ending::Done => finish("done", None),
            Ending::Failed { error } => finish("failed", Some(error)),
        };
        query.bind(job).execute(&self.pool).await.map(drop)
    }

    pub(super) async fn requeue_running(&self) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE jobs SET state = 'waiting' WHERE state = 'running'");
        query.execute(&self.pool).await.map(drop)
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn job_from(row: &AnyRow) -> sqlx::Result<Job> {
    let number = |column| row.try_get::<i64, _>(column).map(i64::cast_unsigned);
    let command = match row.try_get("command_author")? {
        Some(author) => Some(Command {
            comment_id: number("command_comment_id")?,
            author,
            hint: row.try_get("command_hint")?,
        }),
        None => None,
    };
    Ok(Job {
        id: row.try_get("id")?,
        request: Request {
            installation_id: number("installation_id")?,
            repository_id: number("repository_id")?,
            repository_name: row.try_get("repository_name")?,
            issue: number("issue_number")?,
            command,
        },
        attempts: number("attempts")?.try_into().unwrap_or(u32::MAX),
        exploration: row.try_get("exploration")?,
        answer: row.try_get("answer")?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(issue: u64) -> Request {
        Request {
            installation_id: 1,
            repository_id: 5_000_000_000,
            repository_name: "acme/shop".into(),
            issue,
            command: None,
        }
    }

    async fn next(store: &Store) -> Option<Job> {
        store.claim(Step::Diagnose).await.unwrap()
    }

    #[tokio::test]
    async fn a_repeated_delivery_and_a_second_label_are_one_job() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("a ?#%20é.db"))
            .await
            .unwrap();
        store.enqueue(Some("opened"), &label(1)).await.unwrap();
        store.enqueue(Some("labeled"), &label(1)).await.unwrap();
        let job = next(&store).await.unwrap();
        assert_eq!(job.request.repository_id, 5_000_000_000);
        store.end_attempt(job.id, &Ending::Done).await.unwrap();
        store.enqueue(Some("opened"), &label(1)).await.unwrap();
        store.enqueue(Some("labeled"), &label(1)).await.unwrap();
        assert!(next(&store).await.is_none());

        store
            .enqueue(Some("labeled again"), &label(1))
            .await
            .unwrap();
        assert!(next(&store).await.is_some());
    }

    #[tokio::test]
    async fn a_command_waits_for_its_issues_earlier_job_and_other_issues_do_not() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        let command = Some(Command {
            comment_id: 9,
            author: "triager".into(),
            hint: None,
        });
        store.enqueue(None, &label(1)).await.unwrap();
        store
            .enqueue(
                None,
                &Request {
                    command,
                    ..label(1)
                },
            )
            .await
            .unwrap();
        store.enqueue(None, &label(2)).await.unwrap();
        let first = next(&store).await.unwrap();
        let second = store.claim(Step::Authorize).await.unwrap().unwrap();
        store
            .end_attempt(second.id, &Ending::Authorized)
            .await
            .unwrap();
        assert_eq!(next(&store).await.unwrap().request.issue, 2);

        let retry = Ending::Retry {
            wait: Duration::from_secs(3600),
            error: "down".into(),
        };
        store.end_attempt(first.id, &retry).await.unwrap();
        assert!(next(&store).await.is_none());
        store.end_attempt(first.id, &Ending::Done).await.unwrap();
        assert_eq!(next(&store).await.unwrap().id, second.id);
    }

    #[tokio::test]
    async fn an_interrupted_job_comes_back_with_its_checkpoint_and_its_count() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("db");
        let store = Store::open(&file).await.unwrap();
        store.enqueue(None, &label(1)).await.unwrap();
        store
            .save_exploration(next(&store).await.unwrap().id, "{}")
            .await
            .unwrap();
        drop(store);

        let job = next(&Store::open(&file).await.unwrap()).await.unwrap();
        assert_eq!((job.attempts, job.exploration.as_deref()), (2, Some("{}")));
    }
}
