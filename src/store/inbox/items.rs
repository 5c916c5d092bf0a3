//! The items, and the marks by which they are recognised.

use foldhash::HashMap;
use sqlx::{Any, AssertSqlSafe, Transaction};

use super::{GroupId, ItemId, KEYS_AT_ONCE, ROWS_AT_ONCE, Turn, listed};
use crate::store::database::{Store, storable};

pub struct ItemRow {
    pub id: ItemId,
    pub group: GroupId,
    /// Whether it replaces a stored one, and has been sorted anew.
    pub leaves_its_group: bool,
    pub own_id: u64,
    pub print: u64,
    pub at: i64,
    pub kind: &'static str,
    pub app: String,
    pub version: String,
    pub json: String,
    pub marks: Vec<u64>,
}

pub struct GroupRow {
    pub id: GroupId,
    pub name: String,
    pub merged_into: Option<GroupId>,
}

row! {
    pub struct StoredItem {
        pub id: ItemId,
        pub group_id: GroupId,
        pub head: GroupId,
        pub item: String,
    }
}

const ITEMS: &str = "SELECT i.id, i.group_id, part.head, i.item FROM inbox_items AS i JOIN inbox_groups AS part ON part.id = i.group_id";

impl Store {
    async fn items_where(&self, rest: &str) -> sqlx::Result<Vec<StoredItem>> {
        sqlx::query_as(AssertSqlSafe(format!("{ITEMS} WHERE {rest}")))
            .fetch_all(&self.pool)
            .await
    }

    /// Those that are known, each with its item.
    pub async fn known_marks(&self, marks: &[u64]) -> sqlx::Result<HashMap<u64, ItemId>> {
        let mut known = HashMap::default();
        for marks in marks.chunks(KEYS_AT_ONCE) {
            let sql = format!(
                "SELECT mark, item_id FROM inbox_marks WHERE mark IN ({})",
                listed(marks.iter().copied())
            );
            let rows: Vec<(i64, ItemId)> = sqlx::query_as(AssertSqlSafe(sql))
                .fetch_all(&self.pool)
                .await?;
            known.extend(
                rows.into_iter()
                    .map(|(mark, item)| (mark.cast_unsigned(), item)),
            );
        }
        Ok(known)
    }

    pub async fn all_marks(&self) -> sqlx::Result<Vec<(i64, ItemId)>> {
        sqlx::query_as("SELECT mark, item_id FROM inbox_marks")
            .fetch_all(&self.pool)
            .await
    }

    pub async fn items_with_own_ids(&self, ids: &[u64]) -> sqlx::Result<Vec<StoredItem>> {
        let mut items = Vec::new();
        for ids in ids.chunks(KEYS_AT_ONCE) {
            items.extend(
                self.items_where(&format!("i.own_id IN ({})", listed(ids.iter().copied())))
                    .await?,
            );
        }
        Ok(items)
    }

    pub async fn items_with_ids(&self, ids: &[ItemId]) -> sqlx::Result<Vec<StoredItem>> {
        let mut items = Vec::new();
        for ids in ids.chunks(KEYS_AT_ONCE) {
            items.extend(
                self.items_where(&format!("i.id IN ({})", listed(ids.iter().copied())))
                    .await?,
            );
        }
        Ok(items)
    }

    /// The next few thousand, oldest first.
    pub async fn items_after(&self, id: ItemId) -> sqlx::Result<Vec<StoredItem>> {
        self.items_where(&format!("i.id > {id} ORDER BY i.id LIMIT 5000"))
            .await
    }

    pub async fn last_item(&self) -> sqlx::Result<ItemId> {
        sqlx::query_scalar("SELECT coalesce(max(id), 0) FROM inbox_items")
            .fetch_one(&self.pool)
            .await
    }

    /// Of the group and those merged into it, the latest first.
    pub async fn items_in(
        &self,
        head: GroupId,
        skip: u32,
        limit: u32,
    ) -> sqlx::Result<Vec<StoredItem>> {
        let parts = sqlx::query_scalar::<_, GroupId>("SELECT id FROM inbox_groups WHERE head = $1")
            .bind(head);
        let mut latest = Vec::new();
        // Each part's are one range of an index, so that a large group is not sorted.
        for part in parts.fetch_all(&self.pool).await? {
            let query = sqlx::query_as::<_, (i64, ItemId)>(
                "SELECT at, id FROM inbox_items WHERE group_id = $1 ORDER BY at DESC, id DESC LIMIT $2",
            );
            latest.extend(
                query
                    .bind(part)
                    .bind(i64::from(skip) + i64::from(limit))
                    .fetch_all(&self.pool)
                    .await?,
            );
        }
        latest.sort_by(|a, b| b.cmp(a));
        let ids = Vec::from_iter(
            latest
                .iter()
                .skip(skip as usize)
                .take(limit as usize)
                .map(|(_, id)| *id),
        );
        let mut items = self.items_with_ids(&ids).await?;
        items.sort_by_cached_key(|item| ids.iter().position(|&id| id == item.id));
        Ok(items)
    }

    /// Up to `limit` for each head: its own before those merged into it, and the latest first.
    pub async fn sample_items(
        &self,
        heads: &[GroupId],
        limit: usize,
    ) -> sqlx::Result<Vec<StoredItem>> {
        let ids = ranked(
            "i.id",
            heads,
            "part.id <> part.head, i.at DESC, i.id DESC",
            limit,
        );
        self.items_where(&format!(
            "i.id IN (SELECT value FROM ({ids}) AS sample) ORDER BY i.id"
        ))
        .await
    }

    /// The smallest `limit` fingerprints of each head.
    pub async fn smallest_prints(
        &self,
        heads: &[GroupId],
        limit: usize,
    ) -> sqlx::Result<Vec<(GroupId, i64)>> {
        let mut prints = Vec::new();
        for heads in heads.chunks(KEYS_AT_ONCE) {
            let query = sqlx::query_as::<_, (GroupId, i64)>(AssertSqlSafe(ranked(
                "i.print", heads, "i.print", limit,
            )));
            prints.extend(query.fetch_all(&self.pool).await?);
        }
        Ok(prints)
    }

    /// How many there are, and the latest few.
    pub async fn unsorted_items(&self, limit: usize) -> sqlx::Result<(usize, Vec<StoredItem>)> {
        let count = sqlx::query_scalar("SELECT count(*) FROM inbox_items WHERE kind = 'unsorted'");
        let count: i64 = count.fetch_one(&self.pool).await?;
        let latest = self
            .items_where(&format!(
                "i.kind = 'unsorted' ORDER BY i.id DESC LIMIT {limit}"
            ))
            .await?;
        Ok((count as usize, latest))
    }

    /// One transaction, for no more than [`ROWS_AT_ONCE`] of each. A group that exists is left as it is.
    pub async fn add_items(
        &self,
        turn: &Turn,
        groups: &[GroupRow],
        items: &[ItemRow],
    ) -> sqlx::Result<()> {
        let (mut transaction, revision) = self.change_inbox(Some(turn)).await?;
        add_groups(&mut transaction, groups).await?;
        let ids = listed(items.iter().map(|item| item.id));
        let before = sqlx::query_scalar(AssertSqlSafe(format!(
            "SELECT group_id FROM inbox_items WHERE id IN ({ids})"
        )));
        let before: Vec<GroupId> = before.fetch_all(&mut *transaction).await?;
        if !items.is_empty() {
            let row = |(at, item): (usize, &ItemRow)| {
                let ItemRow {
                    id,
                    group,
                    own_id,
                    print,
                    kind,
                    ..
                } = item;
                format!(
                    "({id}, {group}, {own_id}, {print}, {}, '{kind}', ${}, ${}, ${})",
                    item.at,
                    3 * at + 1,
                    3 * at + 2,
                    3 * at + 3
                )
            };
            // A person may have moved an item since it was read.
            let sql = format!("
                INSERT INTO inbox_items (id, group_id, own_id, print, at, kind, app, version, item) VALUES {}
                ON CONFLICT (id) DO UPDATE SET at = excluded.at, kind = excluded.kind, app = excluded.app, version = excluded.version,
                    item = excluded.item, group_id = CASE WHEN excluded.id IN ({}) THEN excluded.group_id ELSE inbox_items.group_id END",
                Vec::from_iter(items.iter().enumerate().map(row)).join(", "),
                listed(items.iter().filter(|item| item.leaves_its_group).map(|item| item.id)));
            let query = items
                .iter()
                .fold(sqlx::query(AssertSqlSafe(sql)), |query, item| {
                    query
                        .bind(storable(&item.app))
                        .bind(storable(&item.version))
                        .bind(&item.json)
                });
            query.execute(&mut *transaction).await?;
        }
        let marks = items
            .iter()
            .flat_map(|item| item.marks.iter().map(|&mark| (mark, item.id)));
        add_marks(&mut transaction, &Vec::from_iter(marks)).await?;
        let touched = items.iter().map(|item| item.group).chain(before);
        touch(
            &mut transaction,
            revision,
            touched.chain(groups.iter().map(|group| group.id)),
        )
        .await?;
        transaction.commit().await
    }

    pub async fn add_marks(&self, marks: &[(u64, ItemId)]) -> sqlx::Result<()> {
        for marks in marks.chunks(KEYS_AT_ONCE) {
            add_marks(&mut *self.pool.acquire().await?, marks).await?;
        }
        Ok(())
    }

    /// Notes that the groups of these items have this origin.
    pub async fn add_origin(&self, origin: u64, items: &[ItemId]) -> sqlx::Result<()> {
        for items in items.chunks(ROWS_AT_ONCE * 5) {
            let sql = format!("
                INSERT INTO inbox_origins (group_id, origin) SELECT DISTINCT group_id, {origin} FROM inbox_items WHERE id IN ({})
                ON CONFLICT DO NOTHING", listed(items.iter().copied()));
            sqlx::query(AssertSqlSafe(sql)).execute(&self.pool).await?;
        }
        Ok(())
    }
}

/// A query of `head` and `value`, with the first `limit` items of each head.
fn ranked(value: &str, heads: &[GroupId], order: &str, limit: usize) -> String {
    format!("
        SELECT head, value FROM (
            SELECT part.head, {value} AS value, row_number() OVER (PARTITION BY part.head ORDER BY {order}) AS place
            FROM inbox_groups AS part JOIN inbox_items AS i ON i.group_id = part.id WHERE part.head IN ({})
        ) AS ranked WHERE place <= {limit}", listed(heads.iter().copied()))
}

async fn add_marks(
    connection: &mut sqlx::AnyConnection,
    marks: &[(u64, ItemId)],
) -> sqlx::Result<()> {
    if marks.is_empty() {
        return Ok(());
    }
    let rows = Vec::from_iter(marks.iter().map(|(mark, item)| format!("({mark}, {item})")));
    let sql = format!(
        "INSERT INTO inbox_marks (mark, item_id) VALUES {} ON CONFLICT DO NOTHING",
        rows.join(", ")
    );
    sqlx::query(AssertSqlSafe(sql))
        .execute(connection)
        .await
        .map(drop)
}

pub(super) async fn add_groups(
    transaction: &mut Transaction<'static, Any>,
    groups: &[GroupRow],
) -> sqlx::Result<()> {
    if groups.is_empty() {
        return Ok(());
    }
    let row = |(at, group): (usize, &GroupRow)| {
        let (id, into) = (group.id, group.merged_into);
        format!(
            "({id}, ${}, {}, {}, 0)",
            at + 1,
            listed(into),
            into.unwrap_or(id)
        )
    };
    let sql = format!(
        "INSERT INTO inbox_groups (id, name, merged_into, head, changed_in) VALUES {} ON CONFLICT DO NOTHING",
        Vec::from_iter(groups.iter().enumerate().map(row)).join(", ")
    );
    let query = groups
        .iter()
        .fold(sqlx::query(AssertSqlSafe(sql)), |query, group| {
            query.bind(&group.name)
        });
    query.execute(&mut **transaction).await.map(drop)
}

/// Has these groups and their heads counted again.
pub(super) async fn touch(
    transaction: &mut Transaction<'static, Any>,
    revision: i64,
    groups: impl IntoIterator<Item = GroupId>,
) -> sqlx::Result<()> {
    let ids = listed(std::collections::BTreeSet::from_iter(groups));
    let sql = format!("
        UPDATE inbox_groups SET changed_in = {revision}
        WHERE id IN (SELECT head FROM inbox_groups WHERE id IN ({ids}) UNION SELECT id FROM inbox_groups WHERE id IN ({ids}))");
    sqlx::query(AssertSqlSafe(sql))
        .execute(&mut **transaction)
        .await
        .map(drop)
}
