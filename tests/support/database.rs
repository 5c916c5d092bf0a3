//! Throwaway PostgreSQL databases, and SQL on any database.

use sqlx::{AnyConnection, AssertSqlSafe, Connection};

pub fn postgres_server() -> String {
    std::env::var("BUGSLEUTH_TEST_POSTGRES")
        .expect("set BUGSLEUTH_TEST_POSTGRES to a server on loopback")
}

/// Returns its address.
pub fn create(server: &str) -> String {
    let name = format!("test_{}", fastrand::u64(..));
    execute(server, &format!("CREATE DATABASE {name}"));
    let mut url = url::Url::parse(server).unwrap();
    url.set_path(&name);
    url.into()
}

pub fn execute(url: &str, sql: &str) {
    sqlx::any::install_default_drivers();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut connection = AnyConnection::connect(url).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&mut connection)
            .await
            .unwrap();
        connection.close().await.unwrap();
    });
}

/// The first value of a query's first row.
pub fn number(url: &str, sql: &'static str) -> Option<i64> {
    sqlx::any::install_default_drivers();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut connection = AnyConnection::connect(url).await.unwrap();
        sqlx::query_scalar(sql)
            .fetch_optional(&mut connection)
            .await
            .unwrap()
    })
}

/// As if a day had passed: what was spent is older, and what waits is due.
pub fn pass_a_day(url: &str) {
    execute(
        url,
        "UPDATE spend SET at = at - 86400000; UPDATE jobs SET run_at = 0 WHERE state = 'waiting'",
    );
}
