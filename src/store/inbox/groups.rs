//! Finding groups, and keeping what is worked out from their items.

use sqlx::{AssertSqlSafe, FromRow};

use super::{GroupId, ItemFilter, ROWS_AT_ONCE, listed};
use crate::store::conditions::Conditions;
use crate::store::database::Store;

const COLUMNS: &str = "g.id, g.name, g.head, g.merged_into, g.changed_in, g.standing, g.summary, g.repository_name, g.due, g.queued,
    g.error, g.is_listed, g.kind, g.status, g.is_new_in_latest, g.urgency";
const BY_URGENCY: &str = "ORDER BY g.urgency DESC, g.last_at DESC, g.id DESC";

row! {
    pub struct StoredGroup {
        pub id: GroupId,
        pub name: String,
        pub head: GroupId,
        pub merged_into: Option<GroupId>,
        pub changed_in: i64,
        pub standing: String,
        pub summary: String,
        pub repository_name: Option<String>,
        pub due: Option<String>,
        pub queued: String,
        pub error: Option<String>,
        is_listed: i64,
        kind: String,
        status: String,
        is_new_in_latest: i64,
        urgency: i64,
    }
}

/// What a group is found and ordered by.
pub struct Rank {
    pub kind: &'static str,
    pub status: &'static str,
    pub is_new_in_latest: bool,
    /// A diagnosis that a watch has asked for is then called off.
    pub is_set_aside: bool,
    pub urgency: i64,
    pub last_at: i64,
}

pub struct Ranked<'a> {
    pub group: &'a StoredGroup,
    /// With none, it is not listed.
    pub rank: Option<Rank>,
    /// Its summary and its report as JSON, if they have changed.
    pub texts: Option<(String, Option<String>)>,
}

pub enum Selection<'a> {
    Listed,
    /// The listed ones with an item from one of these origins.
    From(&'a [u64]),
    /// Of those, the ones that have an issue.
    WithIssueFrom(&'a [u64]),
    /// The listed ones that a person has filed or linked in this repository.
    FollowedIn(&'a str),
    /// Listed or not.
    Ids(&'a [GroupId]),
    /// Listed or not, after this revision.
    ChangedAfter(i64),
}

#[derive(Default)]
pub struct GroupFilter<'a> {
    pub items: ItemFilter<'a>,
    pub kind: Option<&'a str>,
    pub status: Option<&'a str>,
    pub except_status: Option<&'a str>,
    pub is_new_in_latest: bool,
}

impl StoredGroup {
    /// Whether it is a head with items.
    pub fn is_listed(&self) -> bool {
        self.is_listed != 0
    }

    pub fn has_rank(&self, rank: &Rank) -> bool {
        (
            &*self.kind,
            &*self.status,
            self.is_new_in_latest != 0,
            self.urgency,
        ) == (rank.kind, rank.status, rank.is_new_in_latest, rank.urgency)
    }
}

/// A condition on the group `g`.
pub(super) fn has_origin(origins: &[u64]) -> String {
    format!("EXISTS (
        SELECT 1 FROM inbox_groups AS part JOIN inbox_origins AS o ON o.group_id = part.id WHERE part.head = g.head AND o.origin IN ({}))",
        listed(origins.iter().copied()))
}

impl Store {
    async fn groups_where(
        &self,
        conditions: Conditions,
        rest: &str,
    ) -> sqlx::Result<Vec<StoredGroup>> {
        let query = conditions.into_query(&format!(
            "SELECT {COLUMNS} FROM inbox_groups AS g WHERE {rest}"
        ));
        query
            .fetch_all(&self.pool)
            .await?
            .iter()
            .map(StoredGroup::from_row)
            .collect()
    }

    /// In no order.
    pub async fn groups(&self, selection: Selection<'_>) -> sqlx::Result<Vec<StoredGroup>> {
        let mut conditions = Conditions::default();
        let rest = match selection {
            Selection::Listed => "is_listed = 1".into(),
            Selection::From(origins) => format!("is_listed = 1 AND {}", has_origin(origins)),
            // The sum keeps the database from the index of all listed groups.
            Selection::WithIssueFrom(origins) => format!(
                "issue_repository_id >= 0 AND issue_number IS NOT NULL AND is_listed + 0 = 1 AND {}",
                has_origin(origins)
            ),
            Selection::FollowedIn(repository) => {
                conditions.text("followed_in = ? AND is_listed + 0 = 1", Some(repository));
                "{}".into()
            }
            Selection::Ids(ids) => format!("id IN ({})", listed(ids.iter().copied())),
            Selection::ChangedAfter(revision) => format!("changed_in > {revision}"),
        };
        self.groups_where(conditions, &rest).await
    }

    /// The listed groups with an item that fits, the most urgent first.
    pub async fn find_groups(
        &self,
        filter: &GroupFilter<'_>,
        skip: u32,
        limit: u32,
    ) -> sqlx::Result<Vec<StoredGroup>> {
        let mut conditions = filter.items.conditions();
        conditions.number("t.last_at >= ?", filter.items.since);
        if filter.items.is_set() {
            conditions
                .nest("EXISTS (SELECT 1 FROM inbox_tallies AS t WHERE t.group_id = g.id AND {})");
        }
        conditions.text("kind = ?", filter.kind);
        conditions.text("status = ?", filter.status);
        conditions.text("status <> ?", filter.except_status);
        conditions.number("is_new_in_latest = ?", filter.is_new_in_latest.then_some(1));
        self.groups_where(
            conditions,
            &format!("is_listed = 1 AND {{}} {BY_URGENCY} LIMIT {limit} OFFSET {skip}"),
        )
        .await
    }

    pub async fn count_groups(&self, status: Option<&str>) -> sqlx::Result<usize> {
        let mut conditions = Conditions::default();
        conditions.text("status = ?", status);
        let query =
            conditions.into_query("SELECT count(*) FROM inbox_groups WHERE is_listed = 1 AND {}");
        Ok(<(i64,)>::from_row(&query.fetch_one(&self.pool).await?)?.0 as usize)
    }

    /// The groups that other sources feed for another repository. They take no items from these origins.
    pub async fn foreign_groups(
        &self,
        repository: &str,
        origins: &[u64],
    ) -> sqlx::Result<Vec<GroupId>> {
        let sql = format!(
            "SELECT id FROM inbox_groups AS g WHERE lower(repository_name) <> lower($1) AND NOT {}",
            has_origin(origins)
        );
        sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(repository)
            .fetch_all(&self.pool)
            .await
    }

    pub async fn followed_repositories(&self) -> sqlx::Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT DISTINCT followed_in FROM inbox_groups WHERE followed_in IS NOT NULL",
        );
        query.fetch_all(&self.pool).await
    }

    /// A group that has changed since it was read is left for the next count.
    pub async fn save_ranks(&self, groups: &[Ranked<'_>]) -> sqlx::Result<()> {
        for groups in groups.chunks(ROWS_AT_ONCE / 2) {
            let mut transaction = self.own_transaction().await?;
            for Ranked { group, rank, texts } in groups {
                let query = match rank {
                    Some(_) => sqlx::query("
                        UPDATE inbox_groups SET is_listed = 1, kind = $3, status = $4, is_new_in_latest = $5, urgency = $6, last_at = $7,
                            summary = coalesce($8, summary), report = CASE WHEN $8 IS NULL THEN report ELSE $9 END,
                            due = CASE WHEN $10 = 1 AND due <> 'asked' THEN NULL ELSE due END
                        WHERE id = $1 AND changed_in = $2"),
                    None => sqlx::query("UPDATE inbox_groups SET is_listed = 0, due = NULL WHERE id = $1 AND changed_in = $2"),
                };
                let mut query = query.bind(group.id).bind(group.changed_in);
                if let Some(rank) = rank {
                    let (summary, report) = texts.clone().unzip();
                    query = query
                        .bind(rank.kind)
                        .bind(rank.status)
                        .bind(i64::from(rank.is_new_in_latest))
                        .bind(rank.urgency)
                        .bind(rank.last_at)
                        .bind(summary)
                        .bind(report.flatten())
                        .bind(i64::from(rank.is_set_aside));
                }
                query.execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}
