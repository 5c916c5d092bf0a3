//! A `WHERE` clause of only the filters that are set, so that the database can choose an index.

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe};

use super::database::storable;

#[derive(Default)]
pub(super) struct Conditions {
    clauses: Vec<String>,
    values: Vec<Value>,
}

enum Value {
    Number(i64),
    Text(String),
}

impl Conditions {
    /// In `clause`, a question mark stands for the value.
    pub fn number(&mut self, clause: &str, value: Option<i64>) {
        self.add(clause, value.map(Value::Number));
    }

    pub fn text(&mut self, clause: &str, value: Option<&str>) {
        self.add(clause, value.map(|text| Value::Text(storable(text))));
    }

    /// Puts all the conditions so far where `clause` has `{}`.
    pub fn nest(&mut self, clause: &str) {
        self.clauses = vec![clause.replace("{}", &self.clauses.join(" AND "))];
    }

    fn add(&mut self, clause: &str, value: Option<Value>) {
        if let Some(value) = value {
            self.values.push(value);
            self.clauses
                .push(clause.replace('?', &format!("${}", self.values.len())));
        }
    }

    /// In `sql`, `{}` stands for the conditions.
    pub fn into_query(self, sql: &str) -> Query<'static, Any, AnyArguments> {
        let all = if self.clauses.is_empty() {
            "1 = 1".into()
        } else {
            self.clauses.join(" AND ")
        };
        self.values.into_iter().fold(
            sqlx::query(AssertSqlSafe(sql.replace("{}", &all))),
            |query, value| match value {
                Value::Number(number) => query.bind(number),
                Value::Text(text) => query.bind(text),
            },
        )
    }
}
