//! Naming an issue in a query.

use sqlx::Any;
use sqlx::any::AnyArguments;
use sqlx::query::Query;

use crate::trigger::Trigger;

/// Which issue, as the tables have it.
#[derive(Clone, Copy)]
pub struct IssueKey {
    pub(super) repository: i64,
    pub(super) number: i64,
}

impl IssueKey {
    pub fn new(repository: u64, number: u64) -> Self {
        Self {
            repository: repository.cast_signed(),
            number: number.cast_signed(),
        }
    }

    pub fn number(self) -> u64 {
        self.number.cast_unsigned()
    }
}

impl From<&Trigger> for IssueKey {
    fn from(trigger: &Trigger) -> Self {
        Self::new(trigger.repository.id, trigger.issue)
    }
}

/// With the issue as `$1` and `$2`.
pub(super) fn on_issue(
    issue: impl Into<IssueKey>,
    sql: &'static str,
) -> Query<'static, Any, AnyArguments> {
    let issue = issue.into();
    sqlx::query(sql).bind(issue.repository).bind(issue.number)
}
