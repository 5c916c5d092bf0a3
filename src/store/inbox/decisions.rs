//! Changes to groups, and the list of those that people have made.

use sqlx::{Any, AssertSqlSafe, Transaction};

use super::items::{add_groups, touch};
use super::{Due, GroupId, GroupRow, ItemId, listed};
use crate::store::database::{Store, now, storable};

pub struct StandingRow {
    pub json: String,
    /// The repository's id and the issue's number.
    pub issue: Option<(u64, u64)>,
    /// Whether that issue is one that triage has filed, and is open.
    pub is_issue_ours: bool,
    pub followed_in: Option<String>,
}

pub enum Edit {
    /// It fails unless the stored JSON is still `was`.
    Standing {
        group: GroupId,
        was: String,
        now: StandingRow,
    },
    /// It fails if that would close a circle.
    Merge {
        group: GroupId,
        into: Option<GroupId>,
    },
    /// A new group with the origins and the repository of another.
    Branch {
        group: GroupRow,
        from: GroupId,
    },
    Move {
        items: Vec<ItemId>,
        to: GroupId,
    },
    Diagnose {
        group: GroupId,
        repository: String,
    },
}

pub enum DecisionRow {
    New {
        words: String,
        undoing: Option<String>,
    },
    Undoes(i64),
}

row! {
    pub struct StoredDecision {
        pub id: i64,
        pub at: i64,
        pub words: String,
        pub undoing: Option<String>,
        pub is_undone: i64,
    }
}

impl Store {
    /// Makes all the edits or none, and returns the revision if it has.
    pub async fn edit_groups(
        &self,
        edits: &[Edit],
        decision: Option<&DecisionRow>,
    ) -> sqlx::Result<Option<i64>> {
        let (mut transaction, revision) = self.change_inbox(None).await?;
        let mut touched = Vec::new();
        for edit in edits {
            let Some(groups) = apply(&mut transaction, revision, edit).await? else {
                return Ok(None);
            };
            touched.extend(groups);
        }
        touch(&mut transaction, revision, touched.iter().copied()).await?;
        if let Some(decision) = decision {
            let query = match decision {
                DecisionRow::New { words, undoing } => sqlx::query(
                    "INSERT INTO inbox_decisions (id, at, words, undoing) VALUES ($1, $2, $3, $4)",
                )
                .bind(revision)
                .bind(now())
                .bind(storable(words))
                .bind(undoing),
                DecisionRow::Undoes(id) => {
                    touched.clear();
                    sqlx::query("UPDATE inbox_decisions SET undoing = NULL, is_undone = 1 WHERE id = $1 AND undoing IS NOT NULL").bind(id)
                }
            };
            if query.execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(None);
            }
            let sql = format!("
                INSERT INTO inbox_decided (group_id, decision_id) SELECT id, {revision} FROM inbox_groups WHERE id IN ({});
                UPDATE inbox SET decided = revision", listed(touched));
            sqlx::raw_sql(AssertSqlSafe(sql))
                .execute(&mut *transaction)
                .await?;
        }
        transaction.commit().await?;
        Ok(Some(revision))
    }

    pub async fn decision(&self, id: i64) -> sqlx::Result<Option<StoredDecision>> {
        sqlx::query_as("SELECT * FROM inbox_decisions WHERE id = $1")
            .bind(id)
            .fetch_optional(&self.pool)
            .await
    }

    /// On the group and those merged into it, the latest first.
    pub async fn decisions_on(&self, head: GroupId) -> sqlx::Result<Vec<StoredDecision>> {
        let query = sqlx::query_as("
            SELECT * FROM inbox_decisions WHERE id IN (
                SELECT decision_id FROM inbox_groups AS part JOIN inbox_decided ON group_id = part.id WHERE part.head = $1)
            ORDER BY id DESC LIMIT 100");
        query.bind(head).fetch_all(&self.pool).await
    }
}

/// Returns the groups that it has changed.
async fn apply(
    transaction: &mut Transaction<'static, Any>,
    revision: i64,
    edit: &Edit,
) -> sqlx::Result<Option<Vec<GroupId>>> {
    match edit {
        Edit::Standing { group, was, now } => {
            let (repository, issue) = now
                .issue
                .map(|(id, number)| (id.cast_signed(), number.cast_signed()))
                .unzip();
            let query = sqlx::query("
                UPDATE inbox_groups SET standing = $3, issue_repository_id = $4, issue_number = $5, is_issue_ours = $6, followed_in = $7
                WHERE id = $1 AND standing = $2");
            let query = query
                .bind(group)
                .bind(was)
                .bind(&now.json)
                .bind(repository)
                .bind(issue)
                .bind(i64::from(now.is_issue_ours))
                .bind(&now.followed_in);
            Ok(
                (query.execute(&mut **transaction).await?.rows_affected() > 0)
                    .then(|| vec![*group]),
            )
        }
        &Edit::Merge { group, into } => {
            let family = sqlx::query_scalar("
                WITH RECURSIVE family (id) AS (
                    SELECT id FROM inbox_groups WHERE id = $1 UNION
                    SELECT part.id FROM inbox_groups AS part JOIN family ON part.merged_into = family.id
                    WHERE part.head = (SELECT head FROM inbox_groups WHERE id = $1))
                SELECT id FROM family");
            let family: Vec<GroupId> = family.bind(group).fetch_all(&mut **transaction).await?;
            if into.is_some_and(|into| family.contains(&into)) {
                return Ok(None);
            }
            // The head that it leaves loses items.
            touch(transaction, revision, [group]).await?;
            let head = into.map_or(group.to_string(), |into| {
                format!("(SELECT head FROM inbox_groups WHERE id = {into})")
            });
            let sql = format!(
                "
                UPDATE inbox_groups SET merged_into = {} WHERE id = {group};
                UPDATE inbox_groups SET head = {head} WHERE id IN ({})",
                listed(into),
                listed(family)
            );
            sqlx::raw_sql(AssertSqlSafe(sql))
                .execute(&mut **transaction)
                .await?;
            Ok(Some([group].into_iter().chain(into).collect()))
        }
        Edit::Branch { group, from } => {
            add_groups(transaction, std::slice::from_ref(group)).await?;
            let id = group.id;
            let sql = format!("
                UPDATE inbox_groups SET repository_name = (SELECT repository_name FROM inbox_groups WHERE id = {from}) WHERE id = {id};
                INSERT INTO inbox_origins (group_id, origin) SELECT DISTINCT {id}, origin
                    FROM inbox_groups AS part JOIN inbox_origins ON group_id = part.id WHERE part.head = {from}");
            sqlx::raw_sql(AssertSqlSafe(sql))
                .execute(&mut **transaction)
                .await?;
            Ok(Some(vec![id, *from]))
        }
        Edit::Move { items, to } => {
            let ids = listed(items.iter().copied());
            let before = sqlx::query_scalar(AssertSqlSafe(format!(
                "SELECT DISTINCT group_id FROM inbox_items WHERE id IN ({ids})"
            )));
            let mut groups: Vec<GroupId> = before.fetch_all(&mut **transaction).await?;
            let sql = format!("UPDATE inbox_items SET group_id = {to} WHERE id IN ({ids})");
            sqlx::query(AssertSqlSafe(sql))
                .execute(&mut **transaction)
                .await?;
            groups.push(*to);
            Ok(Some(groups))
        }
        Edit::Diagnose { group, repository } => {
            let query = sqlx::query(
                "UPDATE inbox_groups SET due = $2, repository_name = $3, error = NULL, retry_at = 0 WHERE id = $1",
            );
            query
                .bind(group)
                .bind(Due::Asked.to_string())
                .bind(repository)
                .execute(&mut **transaction)
                .await?;
            Ok(Some(vec![*group]))
        }
    }
}
