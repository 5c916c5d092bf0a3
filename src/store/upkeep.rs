//! Which repositories we serve, and forgetting what we should no longer keep.

use std::time::Duration;

use sqlx::AssertSqlSafe;

use super::{Store, millis, now, sqlite_file};
use crate::forge::{Grant, RepositoryRef};

/// Each with its column for the issue.
const TABLES_OF_ISSUES: [(&str, &str); 7] = [
    ("pull_requests", "number"),
    ("notices", "number"),
    ("rejections", "number"),
    ("notes", "number"),
    ("scores", "number"),
    ("jobs", "issue_number"),
    ("issues", "number"),
];
/// The caps read one day's spend, and a notice is tried for a day, however soon runs expire.
const MIN_SPEND_AGE: Duration = Duration::from_hours(48);

impl Store {
    pub async fn register(&self, repository: &RepositoryRef) -> sqlx::Result<()> {
        let query = sqlx::query(
            "INSERT INTO repositories (id, installation_id, name) VALUES ($1, $2, $3)
             ON CONFLICT (id) DO UPDATE SET installation_id = $2, name = $3
             WHERE repositories.installation_id <> $2 OR repositories.name <> $3",
        );
        let query = query
            .bind(repository.id.cast_signed())
            .bind(repository.grant.0.cast_signed())
            .bind(&repository.name);
        query.execute(&self.pool).await.map(drop)
    }

    /// For a repository that GitHub has let us into, which a late event does not prove.
    pub async fn reinstate(&self, repository_id: u64) -> sqlx::Result<()> {
        let query = sqlx::query(
            "UPDATE repositories SET removed_at = NULL WHERE id = $1 AND removed_at IS NOT NULL",
        );
        query
            .bind(repository_id.cast_signed())
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// Deletes all that is stored of these repositories of the installation, or of all of them. One
    /// that has moved on to another installation is left alone.
    pub async fn remove(&self, grant: Grant, repositories: Option<&[u64]>) -> sqlx::Result<()> {
        let known = sqlx::query_scalar("SELECT id FROM repositories WHERE installation_id = $1");
        let mut removed: Vec<i64> = known
            .bind(grant.0.cast_signed())
            .fetch_all(&self.pool)
            .await?;
        removed.retain(|id| repositories.is_none_or(|named| named.contains(&id.cast_unsigned())));
        let mut transaction = self.exclusively().await?;
        for id in removed {
            let mark = sqlx::query(
                "UPDATE repositories SET removed_at = $2, name = '', circumstances = NULL WHERE id = $1",
            );
            mark.bind(id).bind(now()).execute(&mut *transaction).await?;
            let forget = sqlx::query("UPDATE spend SET reporter = NULL WHERE repository_id = $1");
            forget.bind(id).execute(&mut *transaction).await?;
            for table in TABLES_OF_ISSUES {
                let delete = sqlx::query(AssertSqlSafe(format!(
                    "DELETE FROM {} WHERE repository_id = $1",
                    table.0
                )));
                delete.bind(id).execute(&mut *transaction).await?;
            }
        }
        transaction.commit().await?;
        self.scrub().await
    }

    pub async fn remove_issue(&self, repository_id: u64, issue: u64) -> sqlx::Result<()> {
        for (table, number) in TABLES_OF_ISSUES {
            let delete = sqlx::query(AssertSqlSafe(format!(
                "DELETE FROM {table} WHERE repository_id = $1 AND {number} = $2"
            )));
            delete
                .bind(repository_id.cast_signed())
                .bind(issue.cast_signed())
                .execute(&self.pool)
                .await?;
        }
        self.scrub().await
    }

    /// SQLite's log keeps earlier versions of its pages.
    async fn scrub(&self) -> sqlx::Result<()> {
        if self.is_sqlite {
            sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)")
                .execute(&self.pool)
                .await?;
        }
        Ok(())
    }

    /// The repositories whose mirrors must go.
    pub async fn removed(&self) -> sqlx::Result<Vec<u64>> {
        let query = sqlx::query_scalar("SELECT id FROM repositories WHERE removed_at IS NOT NULL");
        let ids = query.fetch_all(&self.pool).await?;
        Ok(ids.into_iter().map(i64::cast_unsigned).collect())
    }

    /// Deletes the jobs that ended more than `age` ago, apart from those that wait for a person or for a
    /// later look, and the diagnoses of the inbox's groups. Old copies of the database go too.
    pub async fn expire(&self, age: Duration) -> sqlx::Result<()> {
        if let Some(file) = &self.sqlite_file {
            sqlite_file::expire_copies(file);
        }
        for (sql, age) in [
            (
                "DELETE FROM jobs WHERE finished_at < $1 AND state NOT IN ('draft', 'held')
                AND NOT EXISTS (SELECT 1 FROM issues WHERE issues.repository_id = jobs.repository_id AND number = issue_number AND look_at IS NOT NULL)
                AND group_id IS NULL
                AND NOT (finding IS NOT NULL AND EXISTS (
                    SELECT 1 FROM inbox_groups AS g WHERE g.issue_repository_id = jobs.repository_id AND g.issue_number = jobs.issue_number))",
                age,
            ),
            ("DELETE FROM notices WHERE created_at < $1", age.max(MIN_SPEND_AGE)),
            ("DELETE FROM spend WHERE at < $1", age.max(MIN_SPEND_AGE)),
        ] {
            sqlx::query(sql)
                .bind(now() - millis(age))
                .execute(&self.pool)
                .await?;
        }
        Ok(())
    }

    /// Ties the database to a kind of forge for good, since another's ids would name other repositories.
    pub async fn tie_to(&self, forge: &str) -> anyhow::Result<()> {
        let mut transaction = self.exclusively().await?;
        let tie = "INSERT INTO marks (name, at) SELECT $1, 0
                   WHERE NOT EXISTS (SELECT 1 FROM marks WHERE name LIKE 'forge %')";
        sqlx::query(tie)
            .bind(format!("forge {forge}"))
            .execute(&mut *transaction)
            .await?;
        let tied =
            sqlx::query_scalar("SELECT substr(name, 7) FROM marks WHERE name LIKE 'forge %'");
        let tied: String = tied.fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        anyhow::ensure!(
            tied == forge,
            "the database belongs to a bot on {tied}; give the one on {forge} a BUGSLEUTH_DATA_DIR or BUGSLEUTH_DATABASE_URL of its own"
        );
        Ok(())
    }

    pub async fn mark(&self, name: &str) -> sqlx::Result<Option<i64>> {
        let query = sqlx::query_scalar("SELECT at FROM marks WHERE name = $1");
        query.bind(name).fetch_optional(&self.pool).await
    }

    pub async fn set_mark(&self, name: &str, at: i64) -> sqlx::Result<()> {
        let query = sqlx::query(
            "INSERT INTO marks (name, at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET at = $2",
        );
        query
            .bind(name)
            .bind(at)
            .execute(&self.pool)
            .await
            .map(drop)
    }

    /// Whether it falls to this replica to do a chore that one of them should do every `interval`.
    pub async fn take_turn(&self, chore: &str, interval: Duration) -> sqlx::Result<bool> {
        let query = sqlx::query(
            "INSERT INTO marks (name, at) VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET at = $2 WHERE marks.at <= $3",
        );
        let query = query.bind(chore).bind(now()).bind(now() - millis(interval));
        Ok(query.execute(&self.pool).await?.rows_affected() > 0)
    }
}
