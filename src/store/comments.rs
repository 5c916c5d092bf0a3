//! What is remembered of our comments on an issue: who is writing them, what has been in them, and
//! when they are looked at again.

use std::time::Duration;

use super::database::{Store, after, millis, now, storable};
use super::issue_key::{IssueKey, on_issue};
use super::job::Job;
use crate::forge::{Grant, RepositoryRef};

/// They share one reading of the repository's audience and configuration.
const LOOKS_AT_ONCE: i64 = 25;
/// In place of the time of a repository's last check.
const CHECK_AT_ONCE: i64 = -1;

#[derive(Default)]
pub struct StoredHistory {
    /// Those that have something to say, oldest first.
    pub jobs: Vec<Job>,
    pub has_spoken: bool,
    /// The comment whose deletion was last in doubt.
    pub doomed: Option<u64>,
    pub had_sign: bool,
    /// The repository's issue on which maintainers are told of private code.
    pub told_in: Option<u64>,
}

/// Some issues of one repository. They come due again, unless each is marked as looked at.
pub struct Looks {
    pub repository: RepositoryRef,
    pub issues: Vec<u64>,
    claimed_at: i64,
    again_at: i64,
}

fn repository((id, name, grant): (i64, String, i64)) -> RepositoryRef {
    RepositoryRef {
        id: id.cast_unsigned(),
        name,
        grant: Grant(grant.cast_unsigned()),
    }
}

impl Store {
    pub async fn history(&self, issue: IssueKey) -> sqlx::Result<StoredHistory> {
        let jobs = on_issue(
            issue,
            "
            SELECT * FROM jobs WHERE repository_id = $1 AND issue_number = $2
                AND (finding IS NOT NULL OR answer IS NOT NULL OR status IS NOT NULL) ORDER BY id",
        );
        let jobs = jobs.fetch_all(&self.pool).await?;
        let flags = sqlx::query_as(
            "
            SELECT (SELECT has_spoken FROM issues WHERE repository_id = $1 AND number = $2),
                (SELECT doomed_comment FROM issues WHERE repository_id = $1 AND number = $2),
                (SELECT had_sign FROM issues WHERE repository_id = $1 AND number = $2),
                (SELECT told_in FROM repositories WHERE id = $1)",
        );
        let flags = flags.bind(issue.repository).bind(issue.number);
        let (has_spoken, doomed, had_sign, told_in): (
            Option<i64>,
            Option<i64>,
            Option<i64>,
            Option<i64>,
        ) = flags.fetch_one(&self.pool).await?;
        Ok(StoredHistory {
            jobs: jobs.iter().map(Job::from_row).collect::<Result<_, _>>()?,
            has_spoken: has_spoken == Some(1),
            had_sign: had_sign == Some(1),
            doomed: doomed.map(i64::cast_unsigned),
            told_in: told_in.map(i64::cast_unsigned),
        })
    }

    /// Takes the issue's comments for this writer, or keeps them, unless another one has them.
    pub async fn lock_comments(
        &self,
        issue: IssueKey,
        writer: i64,
        time: Duration,
    ) -> sqlx::Result<bool> {
        let query = on_issue(
            issue,
            "
            INSERT INTO issues (repository_id, number, writer, writer_until) VALUES ($1, $2, $3, $4)
            ON CONFLICT (repository_id, number) DO UPDATE SET writer = $3, writer_until = $4
            WHERE issues.writer = $3 OR issues.writer_until <= $5",
        );
        let query = query.bind(writer).bind(after(time)).bind(now());
        Ok(query.execute(&self.pool).await?.rows_affected() > 0)
    }

    pub async fn unlock_comments(&self, issue: IssueKey, writer: i64) -> sqlx::Result<()> {
        let query = on_issue(
            issue,
            "UPDATE issues SET writer = NULL, writer_until = 0 WHERE repository_id = $1 AND number = $2 AND writer = $3",
        );
        query.bind(writer).execute(&self.pool).await.map(drop)
    }

    /// A comment is named by the id of the question that it replies to, and the first one by 0.
    pub async fn forget_comment(&self, issue: IssueKey, question: u64) -> sqlx::Result<()> {
        let query = on_issue(issue, "
            UPDATE jobs SET exposure = 'earlier' WHERE repository_id = $1 AND issue_number = $2 AND exposure = 'in_comment'
                AND $3 = CASE cause WHEN 'question' THEN command_comment_id ELSE 0 END");
        query
            .bind(question.cast_signed())
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn save_sign(&self, issue: IssueKey, had_sign: bool) -> sqlx::Result<()> {
        let sql = "UPDATE issues SET had_sign = $3 WHERE repository_id = $1 AND number = $2";
        let query = on_issue(issue, sql).bind(i64::from(had_sign));
        query.execute(&self.pool).await.map(drop)
    }

    pub async fn doom_comment(&self, issue: IssueKey, comment: u64) -> sqlx::Result<()> {
        let sql = "UPDATE issues SET doomed_comment = $3 WHERE repository_id = $1 AND number = $2";
        let query = on_issue(issue, sql).bind(comment.cast_signed());
        query.execute(&self.pool).await.map(drop)
    }

    /// Stores the intent to write the content of the jobs in `shown`, and that the comment `may_miss`
    /// need not be there. Whatever becomes of the writer, the issue is then looked at again after
    /// `delay`. Returns whether the writer still has the lock.
    pub async fn intend_to_write(
        &self,
        issue: IssueKey,
        writer: i64,
        delay: Duration,
        shown: &[i64],
        may_miss: Option<u64>,
    ) -> sqlx::Result<bool> {
        let mut transaction = self.exclusively().await?;
        let intend = on_issue(
            issue,
            "
            UPDATE issues SET look_at = $4, landed_by = $4, has_spoken = CASE WHEN $5 = 1 THEN 0 ELSE has_spoken END
            WHERE repository_id = $1 AND number = $2 AND writer = $3",
        );
        let intend = (intend.bind(writer).bind(after(delay))).bind(i64::from(may_miss == Some(0)));
        if intend.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        if let Some(question) = may_miss {
            on_issue(
                issue,
                "
                UPDATE jobs SET written = NULL WHERE repository_id = $1 AND issue_number = $2
                    AND $3 = CASE cause WHEN 'question' THEN command_comment_id ELSE 0 END",
            )
            .bind(question.cast_signed())
            .execute(&mut *transaction)
            .await?;
        }
        for job in shown {
            let expose = sqlx::query("UPDATE jobs SET exposure = 'in_comment' WHERE id = $1");
            expose.bind(job).execute(&mut *transaction).await?;
        }
        transaction.commit().await.map(|()| true)
    }

    /// The whole comment that tells of this job.
    pub async fn save_written(&self, job: i64, text: &str) -> sqlx::Result<()> {
        let query = sqlx::query(
            "UPDATE jobs SET written = $2 WHERE id = $1 AND coalesce(written, '') <> $2",
        );
        query
            .bind(job)
            .bind(storable(text))
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// `asking` is the job whose result asks the reporter something. Each question gets one run.
    pub async fn save_spoken(
        &self,
        issue: IssueKey,
        has_spoken: bool,
        asking: Option<i64>,
    ) -> sqlx::Result<()> {
        let query = on_issue(issue, "
            UPDATE issues SET has_spoken = $3, is_asking = CASE WHEN $4 >= coalesce(answered_by, 0) THEN 1 ELSE 0 END
            WHERE repository_id = $1 AND number = $2");
        let query = query.bind(i64::from(has_spoken)).bind(asking.unwrap_or(-1));
        query.execute(&self.pool).await.map(drop)
    }

    /// After our comment was dismissed or deleted. What it held stays away, and what waits goes on waiting.
    pub async fn start_afresh(&self, issue: IssueKey) -> sqlx::Result<()> {
        let mut transaction = self.exclusively().await?;
        for sql in [
            "UPDATE jobs SET is_withdrawn = 1 WHERE repository_id = $1 AND issue_number = $2
                AND state IN ('done', 'silent', 'failed', 'skipped', 'merged')",
            "UPDATE issues SET has_spoken = 0 WHERE repository_id = $1 AND number = $2",
        ] {
            on_issue(issue, sql).execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }

    /// Returns whether the repository's maintainers have yet to be told of private code.
    pub async fn start_telling(&self, issue: IssueKey) -> sqlx::Result<bool> {
        let query = on_issue(
            issue,
            "UPDATE repositories SET told_in = $2 WHERE id = $1 AND told_in IS NULL",
        );
        Ok(query.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// Has all the repository's issues looked at if its circumstances have changed. Where none were
    /// stored yet, `is_suspect` says whether the comments of an earlier release may show too much.
    pub async fn observe(
        &self,
        repository: u64,
        digest: &str,
        is_suspect: bool,
    ) -> sqlx::Result<()> {
        let id = repository.cast_signed();
        let seen =
            sqlx::query_scalar("SELECT circumstances FROM repositories WHERE id = $1").bind(id);
        let seen: Option<String> = seen.fetch_optional(&self.pool).await?.flatten();
        if seen.as_deref() == Some(digest) {
            return Ok(());
        }
        let mut transaction = self.exclusively().await?;
        let note = sqlx::query(
            "UPDATE repositories SET circumstances = $3, told_in = NULL, checked_at = $2 WHERE id = $1",
        );
        note.bind(id)
            .bind(now())
            .bind(digest)
            .execute(&mut *transaction)
            .await?;
        if seen.is_some() || is_suspect {
            let look = sqlx::query("UPDATE issues SET look_at = $2 WHERE repository_id = $1");
            look.bind(id).bind(now()).execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }

    /// This needs no lock, because a writer that has lost it is the very one whose write may be stale.
    pub async fn look_after(&self, issue: IssueKey, delay: Duration) -> sqlx::Result<()> {
        let query = on_issue(
            issue,
            "UPDATE issues SET look_at = $3, landed_by = CASE WHEN landed_by > $3 THEN landed_by ELSE $3 END
             WHERE repository_id = $1 AND number = $2",
        );
        query.bind(after(delay)).execute(&self.pool).await.map(drop)
    }

    /// Has those of the repository's issues looked at on which a job has this status.
    pub async fn look_at_those_with(&self, repository: u64, status: &str) -> sqlx::Result<()> {
        let query = sqlx::query("
            UPDATE issues SET look_at = $3 WHERE repository_id = $1
                AND number IN (SELECT issue_number FROM jobs WHERE repository_id = $1 AND status = $2)");
        let query = query
            .bind(repository.cast_signed())
            .bind(status)
            .bind(now());
        query.execute(&self.pool).await.map(drop)
    }

    pub async fn claim_looks(&self, retry: Duration) -> sqlx::Result<Option<Looks>> {
        let due = sqlx::query_as("
            SELECT id, name, installation_id FROM issues JOIN repositories ON id = repository_id
            WHERE look_at <= $1 AND installation_id NOT IN (SELECT id FROM installations WHERE paused_until > $1)
            ORDER BY look_at LIMIT 1");
        let Some(found) = due
            .bind(now())
            .fetch_optional(&self.pool)
            .await?
            .map(repository)
        else {
            return Ok(None);
        };
        let (claimed_at, again_at) = (now(), after(retry));
        let claim = sqlx::query_scalar("
            UPDATE issues SET look_at = $3 WHERE repository_id = $1 AND look_at <= $2 AND number IN (
                SELECT number FROM issues WHERE repository_id = $1 AND look_at <= $2 ORDER BY look_at LIMIT $4)
            RETURNING number");
        let claim = claim
            .bind(found.id.cast_signed())
            .bind(claimed_at)
            .bind(again_at);
        let issues = claim.bind(LOOKS_AT_ONCE).fetch_all(&self.pool).await?;
        Ok(Some(Looks {
            repository: found,
            issues: issues.into_iter().map(i64::cast_unsigned).collect(),
            claimed_at,
            again_at,
        }))
    }

    /// Unless another look has been asked for since this one was claimed. One that came early does
    /// not stand in for the look after a write.
    pub async fn looked(&self, looks: &Looks, issue: u64) -> sqlx::Result<()> {
        let key = IssueKey::new(looks.repository.id, issue);
        let query = on_issue(
            key,
            "UPDATE issues SET look_at = CASE WHEN landed_by > $4 THEN landed_by END
             WHERE repository_id = $1 AND number = $2 AND look_at = $3",
        );
        query
            .bind(looks.again_at)
            .bind(looks.claimed_at)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// The forge has said that the repository has changed.
    pub async fn check_soon(&self, repository: u64) -> sqlx::Result<()> {
        let query = sqlx::query("UPDATE repositories SET checked_at = $2 WHERE id = $1");
        let query = query.bind(repository.cast_signed()).bind(CHECK_AT_ONCE);
        query.execute(&self.pool).await.map(drop)
    }

    /// A repository with issues of ours that has changed, or that has not been checked for this long.
    pub async fn claim_check(&self, age: Option<Duration>) -> sqlx::Result<Option<RepositoryRef>> {
        let query = sqlx::query_as("
            UPDATE repositories SET checked_at = $2 WHERE checked_at <= $1 AND id = (
                SELECT id FROM repositories WHERE checked_at <= $1 AND removed_at IS NULL
                    AND EXISTS (SELECT 1 FROM issues WHERE repository_id = repositories.id)
                    AND installation_id NOT IN (SELECT id FROM installations WHERE paused_until > $2)
                ORDER BY checked_at LIMIT 1)
            RETURNING id, name, installation_id");
        let query = query.bind(age.map_or(CHECK_AT_ONCE, |age| now() - millis(age)));
        Ok(query
            .bind(now())
            .fetch_all(&self.pool)
            .await?
            .pop()
            .map(repository))
    }
}
