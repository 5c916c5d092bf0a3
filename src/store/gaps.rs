//! The repositories and issues on which catching up has failed, each with the time it must go back to.

use jiff::Timestamp;

use super::database::Store;
use crate::forge::{Gap, Scope};

/// It is followed by a repository's id, and perhaps by an issue's number.
const GAP: &str = "gap ";

impl Store {
    pub async fn gaps(&self) -> sqlx::Result<Vec<Gap>> {
        let marks = sqlx::query_as("SELECT name, at FROM marks WHERE name LIKE $1 ORDER BY at");
        let marks: Vec<(String, i64)> = marks.bind(format!("{GAP}%")).fetch_all(&self.pool).await?;
        let gap = |(name, at): (String, i64)| {
            let mut numbers = name.split(' ').filter_map(|word| word.parse().ok());
            Some(Gap {
                scope: Scope {
                    repository_id: numbers.next()?,
                    issue: numbers.next(),
                },
                since: Timestamp::from_millisecond(at).ok()?,
            })
        };
        Ok(marks.into_iter().filter_map(gap).collect())
    }

    /// Of two gaps with one scope, the earlier stays.
    pub async fn open_gap(&self, gap: Gap) -> sqlx::Result<()> {
        let query = sqlx::query(
            "INSERT INTO marks (name, at) VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET at = $2 WHERE marks.at > $2",
        );
        let query = query.bind(name(gap.scope)).bind(gap.since.as_millisecond());
        query.execute(&self.pool).await.map(drop)
    }

    pub async fn close_gap(&self, gap: Gap) -> sqlx::Result<()> {
        let query = sqlx::query("DELETE FROM marks WHERE name = $1 AND at >= $2");
        let query = query.bind(name(gap.scope)).bind(gap.since.as_millisecond());
        query.execute(&self.pool).await.map(drop)
    }
}

fn name(scope: Scope) -> String {
    match scope.issue {
        Some(issue) => format!("{GAP}{} {issue}", scope.repository_id),
        None => format!("{GAP}{}", scope.repository_id),
    }
}
