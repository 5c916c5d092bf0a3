//! The operator's pages with 200,000 items and 20,000 runs, beside the same with a tenth of them.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::rig::{Client, Database, Rig};
use crate::scene::label;
use crate::support::database;
use crate::support::repository::run;
use crate::support::server::{ADMIN_TOKEN, Server};

const PAGES: [&str; 13] = [
    "/admin",
    "/admin/inbox",
    "/admin/inbox?kind=bug&version=2.3&days=30",
    "/admin/inbox?kind=question",
    "/admin/inbox?days=7",
    "/admin/inbox?status=rising",
    "/admin/inbox/1",
    "/admin/runs",
    "/admin/runs?repository=acme/shop&issue=7",
    "/admin/runs?state=failed",
    "/admin/runs?q=coupon",
    "/admin/runs/1",
    "/admin/drafts",
];

fn reviews(count: u64) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut review = |id: u64| {
        // Most are about a few things, and the rest about ever more.
        let subject = (random.f64().powi(4) * count as f64 / 10.0) as u64;
        let words = [subject, subject + count].map(|seed| {
            let mut letters = fastrand::Rng::with_seed(seed);
            (0..7).map(|_| letters.lowercase()).collect::<String>()
        });
        let date =
            jiff::Timestamp::now() - jiff::SignedDuration::from_hours(random.i64(0..24 * 90));
        json!({"id": id, "rating": 1, "version": format!("2.{}", random.u8(..9)), "date": date, "text": format!("The {} does not work and it is broken, please fix this bug", words.join(" "))}).to_string() + "\n"
    };
    (0..count).map(&mut review).collect()
}

/// The runs are copies of a real one, spread over the 90 days that they are kept. A hundred are drafts.
fn filled(database: Database, runs: u64) -> (Rig, Server) {
    let rig = Rig::new(database, 0, 0.0);
    let server = Server::start(rig.serve(0).env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN));
    label(&server);
    server.wait_for("done", 1);
    std::fs::write(rig.scene.path("reviews.jsonl"), reviews(10 * runs)).unwrap();
    let mut triage = rig.scene.command("triage");
    triage
        .env("BUGSLEUTH_DATA_DIR", rig.scene.path("data0"))
        .env("BUGSLEUTH_DATABASE_URL", &rig.database_url);
    assert!(
        run(triage.arg(rig.scene.path("reviews.jsonl")).arg("--inbox"))
            .status
            .success()
    );

    let url = match database {
        Database::Sqlite => format!("sqlite:{}", rig.scene.path("data0/bugsleuth.db").display()),
        Database::Postgres => rig.database_url.clone(),
    };
    let same = "run_at, installation_id, repository_id, repository_name, cause, step, title, finding, exploration, answer, outcome, cited_path";
    let step = 89 * 86_400_000 / runs;
    database::execute(&url, &format!("
        WITH RECURSIVE numbers (n) AS (SELECT CAST(2 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {runs})
        INSERT INTO jobs ({same}, issue_number, created_at, finished_at, state)
        SELECT {same}, 10 + n, created_at - ({runs} - n) * {step}, finished_at - ({runs} - n) * {step},
            CASE WHEN n <= 101 THEN 'draft' WHEN n % 20 = 0 THEN 'failed' ELSE 'done' END
        FROM jobs, numbers WHERE id = 1 ORDER BY n;
        INSERT INTO spend (at, job_id, repository_id, runs, micro_usd, cost) SELECT created_at, id, repository_id, 1, 50000, 'known' FROM jobs WHERE id > 1;
        INSERT INTO scores (repository_id, number, repository_name, answered_at, counted_at, fix_commit, fix_rank, fixed_at)
        SELECT repository_id, issue_number, repository_name, created_at, created_at, 'commit', 1 + id % 3, finished_at FROM jobs WHERE id > 1;
        ANALYZE"));
    (rig, server)
}

fn median_time(server: &Server, path: &str) -> Duration {
    let request = format!(
        "GET {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {ADMIN_TOKEN}\r\n\r\n"
    );
    let mut client = Client::connect(server);
    let mut times = [(); 21].map(|()| {
        let start = Instant::now();
        assert_eq!(client.send(request.as_bytes()), 200, "{path}");
        start.elapsed()
    });
    times.sort();
    times[10]
}

#[test]
fn ten_times_the_data_takes_at_most_three_times_as_long() {
    let mut slow = Vec::new();
    for database in [Database::Sqlite, Database::Postgres] {
        let [(_small_rig, small), (_large_rig, large)] =
            [2_000, 20_000].map(|runs| filled(database, runs));
        for path in PAGES {
            let (before, after) = (median_time(&small, path), median_time(&large, path));
            let ratio = after.div_duration_f64(before);
            println!("{database:?}, {path}: {before:.1?} and {after:.1?}, {ratio:.1} times");
            slow.extend((ratio > 3.0).then_some((database, path)));
        }
    }
    assert_eq!(slow, []);
}

/// The server's processor time, which on SQLite includes the database's.
#[cfg(target_os = "linux")]
fn ticks_of_idle_polls(items: u64) -> u64 {
    let rig = Rig::new(Database::Sqlite, 0, 0.0);
    std::fs::write(rig.scene.path("reviews.jsonl"), reviews(items)).unwrap();
    let mut serve = rig.serve(0);
    serve.env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN);
    serve.args([
        "--watch",
        "reviews.jsonl",
        "--every",
        "20ms",
        "--max-model-items",
        "0",
    ]);
    serve.args([
        "--file-issues",
        "acme/shop",
        "--max-issues",
        "0",
        "--diagnose-in",
        "acme/none",
    ]);
    let start = Instant::now();
    let server = Server::start(&mut serve);
    let is_counted = || {
        server
            .page("/admin/inbox")
            .contains(&format!("{items} items"))
    };
    while !is_counted() {
        std::thread::sleep(Duration::from_millis(500));
    }
    println!("{items} items were taken in within {:.1?}", start.elapsed());
    let ticks = || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.id())).unwrap();
        let times = stat.split(' ').skip(13).take(2);
        times.map(|time| time.parse::<u64>().unwrap()).sum::<u64>()
    };
    let wait_for_requests = |count: usize| {
        let last = rig.scene.github.world().requests.len() + count;
        while rig.scene.github.world().requests.len() < last {
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    // The poll that took the items in is still at work when the page counts them.
    wait_for_requests(300);
    let before = ticks();
    wait_for_requests(3_000);
    ticks() - before
}

/// Each poll makes the same few requests to the forge, so those count the polls.
#[test]
#[cfg(target_os = "linux")]
fn a_poll_with_nothing_new_costs_no_more_with_ten_times_the_items() {
    let [small, large] = [20_000, 200_000].map(ticks_of_idle_polls);
    println!("The same number of polls took {small} and {large} ticks");
    assert!(large * 2 < small * 3);
}
