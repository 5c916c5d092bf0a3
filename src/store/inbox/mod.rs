//! The inbox's items and groups. `migrations/both/inbox.sql` explains the columns.

/// A struct whose fields are a row's columns. sqlx's own derive would have sqlx compiled twice.
macro_rules! row {
    (pub struct $name:ident { $($visibility:vis $field:ident: $type:ty,)* }) => {
        pub struct $name { $($visibility $field: $type,)* }

        impl sqlx::FromRow<'_, sqlx::any::AnyRow> for $name {
            fn from_row(row: &sqlx::any::AnyRow) -> sqlx::Result<Self> {
                Ok(Self { $($field: sqlx::Row::try_get(row, stringify!($field))?,)* })
            }
        }
    };
}

mod decisions;
mod diagnoses;
mod earlier;
mod figures;
mod groups;
mod items;
mod problems;
mod turn;

pub use self::decisions::{DecisionRow, Edit, StandingRow, StoredDecision};
pub use self::diagnoses::{Due, GroupJob};
pub use self::earlier::{EarlierGroup, EarlierWatch};
pub use self::figures::{Figures, ItemFilter, Tally};
pub use self::groups::{GroupFilter, Rank, Ranked, Selection, StoredGroup};
pub use self::items::{GroupRow, ItemRow, StoredItem};
pub use self::problems::Problems;
pub use self::turn::Turn;

pub type GroupId = i64;
pub type ItemId = i64;

/// The group of the items that are in none.
pub const UNGROUPED: GroupId = 0;

/// Writes come in short transactions, since SQLite has one writer and a delivery may be waiting.
pub const ROWS_AT_ONCE: usize = 200;
const KEYS_AT_ONCE: usize = 2_000;

/// For `IN (…)`, which may not be empty.
fn listed<T: std::fmt::Display + Into<i128>>(numbers: impl IntoIterator<Item = T>) -> String {
    let numbers = Vec::from_iter(numbers.into_iter().map(|number| number.to_string()));
    match numbers.is_empty() {
        true => "NULL".into(),
        false => numbers.join(", "),
    }
}
