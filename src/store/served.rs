//! The repositories that are known to be meant for us. On Gitea anyone can add the bot to one of
//! their own, so being a member proves nothing.

use foldhash::HashSet;

use super::database::{Store, now};
use crate::forge::Grant;

/// Each of these is followed by an id, which unlike a name cannot pass to someone else.
const REPOSITORY: &str = "served repository ";
const OWNER: &str = "served owner ";
/// Set once the jobs from before there were such marks have been looked through.
const JOBS_READ: &str = "served by earlier jobs";

pub struct Served {
    marks: HashSet<String>,
}

impl Served {
    pub fn includes(&self, repository_id: u64, owner_id: u64) -> bool {
        self.marks.contains(&format!("{REPOSITORY}{repository_id}"))
            || self.marks.contains(&format!("{OWNER}{owner_id}"))
    }
}

impl Store {
    pub async fn serve_repository(&self, id: u64) -> sqlx::Result<()> {
        self.set_mark(&format!("{REPOSITORY}{id}"), now()).await
    }

    /// With the repositories that it gets later.
    pub async fn serve_owner(&self, id: u64) -> sqlx::Result<()> {
        self.set_mark(&format!("{OWNER}{id}"), now()).await
    }

    /// Forgets these repositories or, with none named, all of the grant.
    pub async fn stop_serving(
        &self,
        grant: Grant,
        repositories: Option<&[u64]>,
    ) -> sqlx::Result<()> {
        let ids: Vec<i64> = match repositories {
            Some(named) => named.iter().map(|id| id.cast_signed()).collect(),
            None => {
                let all =
                    sqlx::query_scalar("SELECT id FROM repositories WHERE installation_id = $1");
                all.bind(grant.0.cast_signed())
                    .fetch_all(&self.pool)
                    .await?
            }
        };
        for id in ids {
            let delete = sqlx::query("DELETE FROM marks WHERE name = $1");
            delete
                .bind(format!("{REPOSITORY}{id}"))
                .execute(&self.pool)
                .await?;
        }
        Ok(())
    }

    pub async fn served(&self) -> sqlx::Result<Served> {
        if self.mark(JOBS_READ).await?.is_none() {
            self.serve_what_jobs_prove().await?;
            self.set_mark(JOBS_READ, now()).await?;
        }
        let marks = sqlx::query_scalar("SELECT name FROM marks WHERE name LIKE 'served %'");
        let marks: Vec<String> = marks.fetch_all(&self.pool).await?;
        Ok(Served {
            marks: marks.into_iter().collect(),
        })
    }

    /// Only a job that catching up could not have made counts. That does store a comment with a
    /// mention, which becomes a reply if it is of someone else, so of the replies only edits count.
    async fn serve_what_jobs_prove(&self) -> sqlx::Result<()> {
        let proven = sqlx::query_scalar(
            "SELECT DISTINCT repository_id FROM jobs WHERE cause = 'backlog'
             OR cause = 'opened' AND labels <> '' OR cause = 'reply' AND delivery NOT LIKE 'comment %'",
        );
        let proven: Vec<i64> = proven.fetch_all(&self.pool).await?;
        for id in proven {
            self.serve_repository(id.cast_unsigned()).await?;
        }
        Ok(())
    }
}
