//! Where an admitted trigger goes, so that an issue has one run under way and at most one waiting.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::database::{number, word};
use super::issues::on_issue;
use super::lease::under_lease;
use super::{Cause, Job, LeaseError, Store, now};

/// The events of an issue's creation arrive in any order, and at times minutes apart.
const CREATION_WINDOW_MS: i64 = 60 * 60 * 1000;

/// An earlier trigger on the same issue.
struct Sibling {
    /// The job that does its work: itself, or the one that it was merged into.
    run: i64,
    cause: Cause,
    by_maintainer: bool,
    created_at: i64,
    progress: RunProgress,
}

#[derive(Clone, Copy, PartialEq)]
enum RunProgress {
    /// It has paid for nothing, so it will read the issue when it starts, and then sees all that
    /// a later job would.
    Waiting,
    /// It is running, or waits for another attempt with a checkpoint. Either way it has read the
    /// issue and will not notice what was added since.
    UnderWay,
    FinishedAt(i64),
    Merged,
}

#[derive(Debug, PartialEq)]
enum Placement {
    Queue,
    /// That run answers this trigger too.
    Join(i64),
    /// This trigger answers that waiting one too.
    Replace(i64),
}

fn place(cause: Cause, by_maintainer: bool, created_at: i64, siblings: &[Sibling]) -> Placement {
    // Each question gets its own reply.
    if cause == Cause::Question {
        return Placement::Queue;
    }
    // A stranger's run may stay silent, so it cannot stand in for a maintainer's.
    let covers =
        |sibling: &Sibling| cause != Cause::Command && (sibling.by_maintainer || !by_maintainer);
    if let Some(waiting) = siblings
        .iter()
        .find(|sibling| sibling.progress == RunProgress::Waiting)
    {
        // A backlog's job is far back in the queue, and its result only a draft.
        return if covers(waiting) && waiting.cause != Cause::Backlog {
            Placement::Join(waiting.run)
        } else {
            Placement::Replace(waiting.run)
        };
    }
    if cause == Cause::Reply {
        return Placement::Queue;
    }
    let is_recent = |sibling: &Sibling| created_at - sibling.created_at < CREATION_WINDOW_MS;
    let has = |wanted| {
        siblings
            .iter()
            .any(|sibling| sibling.cause == wanted && is_recent(sibling))
    };
    // Creating a labelled issue sends several events, and all of them together ask for one run.
    let is_of_creation = !has(cause) && (cause == Cause::Opened || has(Cause::Opened));
    let overlaps = |sibling: &&Sibling| match sibling.progress {
        _ if sibling.cause == Cause::Backlog => false,
        // The issue's own events may come after the job that triage has queued for it.
        _ if sibling.cause == Cause::Filed && is_recent(sibling) => true,
        RunProgress::UnderWay => true,
        RunProgress::FinishedAt(end) if end > created_at => true,
        _ => is_of_creation && is_recent(sibling),
    };
    let run = siblings
        .iter()
        .filter(overlaps)
        .find(|sibling| covers(sibling));
    run.map_or(Placement::Queue, |sibling| Placement::Join(sibling.run))
}

/// The backlog's job that was queued after the label was applied. It has promised that nobody is
/// notified, and a delivery that comes late must not undo that.
fn later_backlog(labelled_at: Option<i64>, siblings: &[Sibling]) -> Option<Placement> {
    // A forge gives whole seconds.
    let at_latest = labelled_at? + 1000;
    let is_later =
        |sibling: &&Sibling| sibling.cause == Cause::Backlog && sibling.created_at >= at_latest;
    siblings
        .iter()
        .find(is_later)
        .map(|sibling| Placement::Join(sibling.run))
}

impl Sibling {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let progress = match &*row.try_get::<String, _>("state")? {
            "waiting" if number(row, "is_paid")? == 0 => RunProgress::Waiting,
            "waiting" | "running" => RunProgress::UnderWay,
            "merged" => RunProgress::Merged,
            _ => RunProgress::FinishedAt(row.try_get("finished_at")?),
        };
        Ok(Self {
            run: row.try_get("run")?,
            cause: word(row, "cause")?,
            by_maintainer: number(row, "by_maintainer")? != 0,
            created_at: row.try_get("created_at")?,
            progress,
        })
    }
}

impl Store {
    /// An issue's triggers are admitted one at a time, so nothing else places one meanwhile.
    pub(super) async fn admit(&self, job: &Job, by_maintainer: bool) -> Result<(), LeaseError> {
        let trigger = &job.trigger;
        let of_issue = |sql| on_issue(trigger, sql);
        let siblings = of_issue(
            "SELECT coalesce(merged_into, id) AS run, cause, by_maintainer, created_at, finished_at, state,
                 CASE WHEN exploration IS NULL AND answer IS NULL THEN 0 ELSE 1 END AS is_paid
             FROM jobs WHERE repository_id = $1 AND issue_number = $2 AND step = 'diagnose' AND cause <> 'question'"
        );
        let siblings = siblings.fetch_all(&self.pool).await?;
        let siblings = siblings
            .iter()
            .map(Sibling::from_row)
            .collect::<Result<Vec<_>, _>>()?;
        let placement = later_backlog(trigger.labelled_at, &siblings)
            .unwrap_or_else(|| place(trigger.cause, by_maintainer, job.created_at, &siblings));
        let (state, joined) = match placement {
            Placement::Join(run) => ("merged", Some(run)),
            _ => ("waiting", None),
        };
        let update = job.lease
            .guard(
                "UPDATE jobs SET step = 'diagnose', attempts = 0, error = NULL, run_at = 0,
                     fence = fence + 1, state = $3, by_maintainer = $4, merged_into = $5, finished_at = $6",
            )
            .bind(state)
            .bind(i64::from(by_maintainer))
            .bind(joined)
            .bind(joined.map(|_| now()));
        if joined.is_some() || siblings.is_empty() {
            return under_lease(update, &self.pool).await;
        }
        let mut transaction = self.exclusively().await?;
        under_lease(update, &mut *transaction).await?;
        if let Placement::Replace(earlier) = placement {
            // If a worker has claimed it since, this one simply waits behind it.
            let replace = of_issue(
                "UPDATE jobs SET state = 'merged', merged_into = $3, finished_at = $5
                 WHERE repository_id = $1 AND issue_number = $2 AND (merged_into = $4
                     OR id = $4 AND state = 'waiting' AND exploration IS NULL AND answer IS NULL)",
            );
            let replace = replace.bind(job.lease.job).bind(earlier).bind(now());
            replace.execute(&mut *transaction).await?;
        }
        // Someone is waiting now, so a job in between attempts need not sit out its backoff.
        of_issue("UPDATE jobs SET run_at = 0 WHERE repository_id = $1 AND issue_number = $2 AND state = 'waiting'")
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }

    /// The comments whose commands this job answers: its own, and those that were merged into it.
    pub async fn commands_of(&self, job: &Job) -> sqlx::Result<Vec<u64>> {
        let query = sqlx::query_scalar(
            "SELECT command_comment_id FROM jobs
             WHERE repository_id = $1 AND issue_number = $2 AND $3 IN (id, merged_into) AND cause IN ('command', 'question')"
        );
        let query = query
            .bind(job.trigger.repository.id.cast_signed())
            .bind(job.trigger.issue.cast_signed())
            .bind(job.lease.job);
        let ids = query.fetch_all(&self.pool).await?;
        Ok(ids.into_iter().map(i64::cast_unsigned).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::Cause::*;
    use super::Placement::*;
    use super::RunProgress::*;
    use super::*;

    #[test]
    fn a_request_joins_replaces_or_queues() {
        let soon = 1_000;
        let later = 2 * CREATION_WINDOW_MS;
        // The earlier trigger and its progress; the new one and its time; `true` is a maintainer.
        for (earlier, progress, new, at, expected) in [
            ((Labeled, true), UnderWay, (Reply, false), soon, Queue),
            ((Opened, false), UnderWay, (Labeled, false), soon, Join(1)),
            (
                (Opened, false),
                FinishedAt(5),
                (Labeled, false),
                soon,
                Join(1),
            ),
            (
                (Labeled, true),
                FinishedAt(5),
                (Opened, true),
                soon,
                Join(1),
            ),
            ((Opened, true), FinishedAt(5), (Labeled, true), later, Queue),
            ((Labeled, true), FinishedAt(5), (Labeled, true), soon, Queue),
            (
                (Labeled, true),
                FinishedAt(later),
                (Labeled, true),
                soon,
                Join(1),
            ),
            ((Opened, false), UnderWay, (Typed, true), soon, Queue),
            ((Opened, false), Waiting, (Typed, true), soon, Replace(1)),
            ((Command, true), Waiting, (Labeled, true), soon, Join(1)),
            ((Command, true), Waiting, (Command, true), soon, Replace(1)),
            ((Labeled, true), UnderWay, (Command, true), soon, Queue),
        ] {
            let sibling = Sibling {
                run: 1,
                cause: earlier.0,
                by_maintainer: earlier.1,
                created_at: 0,
                progress,
            };
            assert_eq!(
                place(new.0, new.1, at, &[sibling]),
                expected,
                "{earlier:?} {new:?} {at}"
            );
        }
    }
}
