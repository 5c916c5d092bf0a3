//! How many items a group has, of which app and version, and when.

use std::collections::BTreeMap;

use foldhash::HashMap;
use sqlx::{AssertSqlSafe, FromRow};

use super::{GroupId, KEYS_AT_ONCE, listed};
use crate::store::conditions::Conditions;
use crate::store::database::{DAY_MS, Store};

/// The items of one version of one app. Either is empty if it is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub app: String,
    pub version: String,
    pub items: usize,
    pub first_at: Option<i64>,
    pub last_at: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures {
    pub tallies: Vec<Tally>,
    /// By days since 1970.
    pub by_day: BTreeMap<i64, usize>,
}

#[derive(Clone, Copy, Default)]
pub struct ItemFilter<'a> {
    pub app: Option<&'a str>,
    pub version: Option<&'a str>,
    pub since: Option<i64>,
}

type TallyRow = (GroupId, String, String, i64, Option<i64>, Option<i64>);

const SUMS: &str = "app, version, CAST(sum(items) AS BIGINT), min(first_at), max(last_at)";
const COUNTS: &str = "i.app, i.version, count(*), min(nullif(i.at, 0)), max(nullif(i.at, 0))";
const PARTS: &str = "inbox_groups AS part JOIN inbox_items AS i ON i.group_id = part.id";

impl Figures {
    pub fn add(&mut self, new: Tally) {
        let is_same = |tally: &&mut Tally| tally.app == new.app && tally.version == new.version;
        let Some(tally) = self.tallies.iter_mut().find(is_same) else {
            return self.tallies.push(new);
        };
        tally.items += new.items;
        tally.first_at = tally.first_at.into_iter().chain(new.first_at).min();
        tally.last_at = tally.last_at.max(new.last_at);
    }

    pub fn count(&self) -> usize {
        self.tallies.iter().map(|tally| tally.items).sum()
    }

    pub fn first_at(&self) -> Option<i64> {
        self.tallies.iter().filter_map(|tally| tally.first_at).min()
    }

    pub fn last_at(&self) -> Option<i64> {
        self.tallies.iter().filter_map(|tally| tally.last_at).max()
    }
}

impl ItemFilter<'_> {
    pub fn is_set(&self) -> bool {
        self.app.is_some() || self.version.is_some() || self.since.is_some()
    }

    /// Without the time.
    pub(super) fn conditions(&self) -> Conditions {
        let mut conditions = Conditions::default();
        conditions.text("app = ?", self.app);
        conditions.text("version = ?", self.version);
        conditions
    }
}

fn tally((_, app, version, items, first_at, last_at): TallyRow) -> Tally {
    Tally {
        app,
        version,
        items: items as usize,
        first_at,
        last_at,
    }
}

impl Store {
    /// Counts the items of these groups again.
    pub async fn recount(&self, groups: &[GroupId]) -> sqlx::Result<()> {
        let ids = listed(groups.iter().copied());
        let sql = format!("
            DELETE FROM inbox_tallies WHERE group_id IN ({ids});
            DELETE FROM inbox_days WHERE group_id IN ({ids});
            INSERT INTO inbox_tallies SELECT part.head, {COUNTS} FROM {PARTS} WHERE part.head IN ({ids}) GROUP BY 1, 2, 3;
            INSERT INTO inbox_days SELECT part.head, i.at / {DAY_MS}, {COUNTS} FROM {PARTS}
                WHERE part.head IN ({ids}) AND i.at > 0 GROUP BY 1, 2, 3, 4");
        let mut transaction = self.exclusively().await?;
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await
    }

    /// Of all items.
    pub async fn all_tallies(&self) -> sqlx::Result<Vec<Tally>> {
        let sql =
            format!("SELECT CAST(0 AS BIGINT), {SUMS} FROM inbox_tallies GROUP BY app, version");
        let rows = sqlx::query_as(AssertSqlSafe(sql))
            .fetch_all(&self.pool)
            .await?;
        Ok(rows.into_iter().map(tally).collect())
    }

    /// Of the items that fit the filter. The days start at `first_day`.
    pub async fn figures(
        &self,
        heads: &[GroupId],
        filter: ItemFilter<'_>,
        first_day: i64,
    ) -> sqlx::Result<HashMap<GroupId, Figures>> {
        let mut all = HashMap::<_, Figures>::default();
        let rows = async |sql: String| {
            filter
                .conditions()
                .into_query(&sql)
                .fetch_all(&self.pool)
                .await
        };
        let whole_days = filter.since.map_or(0, |since| since / DAY_MS + 1);
        for heads in heads.chunks(KEYS_AT_ONCE) {
            let ids = listed(heads.iter().copied());
            let table = match filter.since {
                Some(_) => format!("inbox_days WHERE day >= {whole_days} AND"),
                None => "inbox_tallies WHERE".into(),
            };
            for row in rows(format!(
                "SELECT group_id, {SUMS} FROM {table} group_id IN ({ids}) AND {{}} GROUP BY 1, 2, 3"
            ))
            .await?
            {
                let row = TallyRow::from_row(&row)?;
                all.entry(row.0).or_default().tallies.push(tally(row));
            }
            let days = format!(
                "
                SELECT group_id, day, CAST(sum(items) AS BIGINT) FROM inbox_days
                WHERE group_id IN ({ids}) AND day >= {} AND {{}} GROUP BY 1, 2",
                first_day.max(whole_days)
            );
            for row in rows(days).await? {
                let (head, day, items) = <(GroupId, i64, i64)>::from_row(&row)?;
                all.entry(head)
                    .or_default()
                    .by_day
                    .insert(day, items as usize);
            }
            let Some(since) = filter.since else { continue };
            // The period starts in the middle of a day, and only the items know the hour.
            let rest = format!(
                "
                SELECT part.head, {COUNTS} FROM {PARTS}
                WHERE part.head IN ({ids}) AND i.at >= {} AND i.at < {} AND {{}} GROUP BY 1, 2, 3",
                since.max(1),
                whole_days * DAY_MS
            );
            for row in rows(rest).await? {
                let row = TallyRow::from_row(&row)?;
                let figures = all.entry(row.0).or_default();
                *figures.by_day.entry(whole_days - 1).or_default() += row.3 as usize;
                figures.add(tally(row));
            }
        }
        Ok(all)
    }
}
