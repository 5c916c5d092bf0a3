//! The running score, and the figures by day.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::issue_key::{IssueKey, on_issue};
use super::{DAY_MS, Job, Store, millis, now};
use crate::diagnosis::ProofStatus;
use crate::trigger::Trigger;

/// Its fields are those of `bugsleuth score --format json`.
#[derive(Serialize)]
pub struct Score {
    pub repository: String,
    /// The issues that have a result, and those on which one has been posted.
    pub answered: i64,
    pub posted: i64,
    pub fixed: i64,
    /// The fix changed the first file that we named.
    pub hits: i64,
    pub hits_within_5: i64,
    pub thumbs_up: i64,
    pub thumbs_down: i64,
    /// The results that maintainers called wrong.
    pub rejected: i64,
    /// The issues, by the status of the proof in their latest posted result.
    pub proofs: BTreeMap<String, i64>,
    pub pull_requests: PullScore,
}

/// Ours, those of them that have closed their issue, and those of these that nobody had altered.
#[derive(Default, Serialize)]
pub struct PullScore {
    pub opened: i64,
    pub merged: i64,
    pub merged_unchanged: i64,
}

#[derive(Default)]
pub struct DaySpend {
    pub day: i64,
    pub spent_usd: f64,
    /// The most that the runs which are not settled may cost.
    pub booked_usd: f64,
    /// Runs with a model whose price is not known.
    pub unpriced: i64,
}

impl Score {
    pub const HEADINGS: [&str; 10] = [
        "Repository",
        "With a result",
        "Posted",
        "Fixed",
        "First file right",
        "Within five",
        "Thumbs",
        "Rejected",
        "Proofs",
        "Pull requests",
    ];

    pub fn cells(&self) -> [String; 10] {
        let proofs: Vec<_> = (self.proofs.iter())
            .map(|(status, count)| format!("{count} {status}"))
            .collect();
        [
            self.repository.clone(),
            self.answered.to_string(),
            self.posted.to_string(),
            self.fixed.to_string(),
            self.rate(self.hits),
            self.rate(self.hits_within_5),
            format!("{} up, {} down", self.thumbs_up, self.thumbs_down),
            self.rejected.to_string(),
            if proofs.is_empty() {
                "–".into()
            } else {
                proofs.join(", ")
            },
            match self.pull_requests {
                PullScore { opened: 0, .. } => "–".into(),
                PullScore {
                    opened,
                    merged,
                    merged_unchanged,
                } => format!("{merged} of {opened} merged, {merged_unchanged} unchanged"),
            },
        ]
    }

    /// Some of the fixed issues, in words.
    fn rate(&self, count: i64) -> String {
        match self.fixed {
            0 => "–".into(),
            fixed => format!(
                "{count} of {fixed} ({:.0}%)",
                100.0 * count as f64 / fixed as f64
            ),
        }
    }
}

impl Store {
    pub async fn open_score(&self, trigger: &Trigger) -> sqlx::Result<()> {
        let query = on_issue(
            trigger,
            "INSERT INTO scores (repository_id, number, repository_name, answered_at, counted_at) VALUES ($1, $2, $3, $4, $4)
             ON CONFLICT (repository_id, number) DO UPDATE SET repository_name = $3, answered_at = $4",
        );
        query
            .bind(&trigger.repository.name)
            .bind(now())
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn score_as_posted(&self, issue: IssueKey, repository: &str) -> sqlx::Result<()> {
        let query = on_issue(issue, "
            INSERT INTO scores (repository_id, number, repository_name, answered_at, counted_at, is_posted) VALUES ($1, $2, $3, $4, $4, 1)
            ON CONFLICT (repository_id, number) DO UPDATE SET is_posted = 1, answered_at = $4 WHERE scores.is_posted = 0");
        query
            .bind(repository)
            .bind(now())
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// Unless the issue has been reopened since the job `closing` came.
    pub async fn record_fix(
        &self,
        trigger: &Trigger,
        closing: i64,
        commit: &str,
        rank: Option<usize>,
    ) -> sqlx::Result<()> {
        let query = on_issue(
            trigger,
            "UPDATE scores SET fix_commit = $3, fix_rank = $4, fixed_at = $5 WHERE repository_id = $1 AND number = $2
             AND NOT EXISTS (SELECT 1 FROM jobs WHERE repository_id = $1 AND issue_number = $2 AND cause = 'reopened' AND id > $6)",
        );
        query
            .bind(commit)
            .bind(rank.map(|rank| rank as i64))
            .bind(now())
            .bind(closing)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn record_pull(
        &self,
        trigger: &Trigger,
        number: u64,
        effect: Option<&str>,
    ) -> sqlx::Result<()> {
        let query = on_issue(
            trigger,
            "INSERT INTO pull_requests (repository_id, number, pull, effect) VALUES ($1, $2, $3, $4)
             ON CONFLICT (repository_id, pull) DO UPDATE SET effect = $4",
        );
        let query = query
            .bind(number.cast_signed())
            .bind(effect.unwrap_or_default());
        query.execute(&self.pool).await.map(drop)
    }

    /// The pull request with this number has closed the issue. It need not be ours.
    pub async fn record_merge(
        &self,
        trigger: &Trigger,
        number: u64,
        effect: Option<&str>,
    ) -> sqlx::Result<()> {
        let query = on_issue(
            trigger,
            "UPDATE pull_requests SET merged = CASE WHEN effect = $4 THEN 'unchanged' ELSE 'changed' END
             WHERE repository_id = $1 AND number = $2 AND pull = $3",
        );
        let query = query
            .bind(number.cast_signed())
            .bind(effect.unwrap_or("unknown"));
        query.execute(&self.pool).await.map(drop)
    }

    pub async fn forget_fix(&self, trigger: &Trigger) -> sqlx::Result<()> {
        let query = on_issue(
            trigger,
            "UPDATE scores SET fix_commit = NULL, fix_rank = NULL, fixed_at = NULL WHERE repository_id = $1 AND number = $2",
        );
        query.execute(&self.pool).await.map(drop)
    }

    pub async fn record_proof(
        &self,
        trigger: &Trigger,
        status: Option<ProofStatus>,
    ) -> sqlx::Result<()> {
        let sql = "UPDATE scores SET proof = $3 WHERE repository_id = $1 AND number = $2";
        let query = on_issue(trigger, sql).bind(status.map(<&str>::from));
        query.execute(&self.pool).await.map(drop)
    }

    pub async fn record_thumbs(&self, trigger: &Trigger, up: u32, down: u32) -> sqlx::Result<()> {
        let query = on_issue(
            trigger,
            "UPDATE scores SET thumbs_up = $3, thumbs_down = $4 WHERE repository_id = $1 AND number = $2",
        );
        query
            .bind(i64::from(up))
            .bind(i64::from(down))
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// A job of an issue that was answered within `recent`, and whose thumbs were not counted within `every`.
    pub async fn claim_count(
        &self,
        recent: Duration,
        every: Duration,
    ) -> sqlx::Result<Option<Job>> {
        let due = sqlx::query_as(
            "UPDATE scores SET counted_at = $1 WHERE counted_at <= $3 AND (repository_id, number) = (
                 SELECT repository_id, number FROM scores WHERE answered_at > $2 AND counted_at <= $3
                     AND EXISTS (SELECT 1 FROM issues WHERE issues.repository_id = scores.repository_id
                         AND issues.number = scores.number AND has_spoken = 1)
                 ORDER BY counted_at LIMIT 1)
             RETURNING repository_id, number",
        );
        let due = due
            .bind(now())
            .bind(now() - millis(recent))
            .bind(now() - millis(every));
        let Some((repository_id, number)): Option<(i64, i64)> =
            due.fetch_all(&self.pool).await?.pop()
        else {
            return Ok(None);
        };
        let job = sqlx::query(
            "SELECT * FROM jobs WHERE repository_id = $1 AND issue_number = $2 ORDER BY id DESC LIMIT 1",
        );
        job.bind(repository_id)
            .bind(number)
            .fetch_optional(&self.pool)
            .await?
            .as_ref()
            .map(Job::from_row)
            .transpose()
    }

    pub async fn scores(&self) -> sqlx::Result<Vec<Score>> {
        let proofs = "SELECT repository_id, proof, count(*) FROM scores WHERE proof IS NOT NULL GROUP BY 1, 2";
        let proofs: Vec<(i64, String, i64)> = sqlx::query_as(proofs).fetch_all(&self.pool).await?;
        let pulls = "SELECT repository_id, count(*), count(merged), count(CASE WHEN merged = 'unchanged' THEN 1 END)
            FROM pull_requests GROUP BY 1";
        let pulls: Vec<(i64, i64, i64, i64)> = sqlx::query_as(pulls).fetch_all(&self.pool).await?;
        let pulls_in = |repository: i64| {
            let own = pulls.iter().find(|(id, ..)| *id == repository);
            own.map(|&(_, opened, merged, merged_unchanged)| PullScore {
                opened,
                merged,
                merged_unchanged,
            })
        };
        let proofs_in = |repository: i64| {
            let own = proofs.iter().filter(|(id, ..)| *id == repository);
            own.map(|(_, status, count)| (status.clone(), *count))
                .collect()
        };
        let query = sqlx::query_as(
            "WITH outcomes AS (
                 SELECT repository_id, is_posted, fix_rank, count(*) AS issues, count(fix_commit) AS fixed FROM scores GROUP BY 1, 2, 3),
             opinions AS (
                 SELECT repository_id, sum(thumbs_up) AS up, sum(thumbs_down) AS down, sum(rejections) AS rejected
                 FROM scores WHERE thumbs_up + thumbs_down + rejections > 0 GROUP BY 1)
             SELECT (SELECT repository_name FROM scores WHERE repository_id = outcomes.repository_id ORDER BY answered_at DESC LIMIT 1),
                 CAST(sum(issues) AS BIGINT), CAST(sum(fixed) AS BIGINT),
                 CAST(sum(CASE WHEN fix_rank = 1 THEN issues ELSE 0 END) AS BIGINT),
                 CAST(sum(CASE WHEN fix_rank <= 5 THEN issues ELSE 0 END) AS BIGINT),
                 CAST(coalesce(max(up), 0) AS BIGINT), CAST(coalesce(max(down), 0) AS BIGINT), CAST(coalesce(max(rejected), 0) AS BIGINT),
                 CAST(sum(is_posted * issues) AS BIGINT), outcomes.repository_id
             FROM outcomes LEFT JOIN opinions ON opinions.repository_id = outcomes.repository_id
             GROUP BY outcomes.repository_id ORDER BY 1",
        );
        let score = |(
            repository,
            answered,
            fixed,
            hits,
            hits_within_5,
            thumbs_up,
            thumbs_down,
            rejected,
            posted,
            id,
        )| Score {
            repository,
            answered,
            fixed,
            hits,
            hits_within_5,
            thumbs_up,
            thumbs_down,
            rejected,
            posted,
            proofs: proofs_in(id),
            pull_requests: pulls_in(id).unwrap_or_default(),
        };
        Ok(query
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .map(score)
            .collect())
    }

    /// From this day on, in days since 1970.
    pub async fn spend_by_day(&self, first: i64) -> sqlx::Result<Vec<DaySpend>> {
        let query = sqlx::query_as("
            SELECT at / $1, CAST(sum(CASE WHEN cost = 'booked' THEN 0 ELSE micro_usd END) AS BIGINT),
                CAST(sum(CASE WHEN cost = 'booked' THEN micro_usd ELSE 0 END) AS BIGINT), count(CASE WHEN cost = 'unknown' THEN 1 END)
            FROM spend WHERE at >= $2 GROUP BY 1");
        let rows: Vec<(i64, i64, i64, i64)> = query
            .bind(DAY_MS)
            .bind(first * DAY_MS)
            .fetch_all(&self.pool)
            .await?;
        let day = |(day, spent, booked, unpriced)| DaySpend {
            day,
            spent_usd: spent as f64 / 1e6,
            booked_usd: booked as f64 / 1e6,
            unpriced,
        };
        Ok(rows.into_iter().map(day).collect())
    }

    /// Days since 1970, each with its fixes and its hits.
    pub async fn hits_by_day(&self, first: i64) -> sqlx::Result<Vec<(i64, i64, i64)>> {
        // The day is spelled as in its index.
        let query = sqlx::query_as(
            "SELECT fixed_at / 86400000, count(*), count(CASE WHEN fix_rank = 1 THEN 1 END)
             FROM scores WHERE fixed_at / 86400000 >= $1 GROUP BY 1",
        );
        query.bind(first).fetch_all(&self.pool).await
    }
}
