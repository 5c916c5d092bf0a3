//! A backlog of 200 bugs under a cap of 50 a day, on the real Gitea of `.ci/with-gitea`.

use serde_json::{Value, json};

use crate::rig::{Database, Rig};
use crate::support::database;
use crate::support::gitea::Gitea;
use crate::support::repository::run;
use crate::support::server::{ADMIN_TOKEN, Server, eventually};

const ISSUES: usize = 200;

/// The first of the cases in `BUGSLEUTH_TEST_REPORTS`, or else copies of one report.
fn reports() -> Vec<Value> {
    let Some(file) = std::env::var_os("BUGSLEUTH_TEST_REPORTS") else {
        return vec![
            json!({"title": "Cart total is wrong with a coupon", "body": "`cart_total` takes 10 off."});
            ISSUES
        ];
    };
    std::fs::read_to_string(file)
        .unwrap()
        .lines()
        .take(ISSUES)
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn all_become_drafts_as_the_days_pass_and_nobody_is_notified() {
    let rig = Rig::new(Database::Postgres, 0, 0.0);
    let gitea = Gitea::new(rig.scene.repository.path());
    for report in reports() {
        let title: String = report["title"]
            .as_str()
            .unwrap()
            .chars()
            .take(200)
            .collect();
        gitea.label(
            gitea.open_issue(&title, report["body"].as_str().unwrap_or_default()),
            "bug",
        );
    }
    let mut serve = rig.serve(0);
    gitea
        .aim(&mut serve)
        .env("BUGSLEUTH_DAILY_RUNS_PER_REPOSITORY", "50")
        .env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN)
        .env("BUGSLEUTH_LEASE", "30");
    let server = Server::start(&mut serve);
    let mut backlog = rig.scene.command("backlog");
    backlog
        .envs(
            serve
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        )
        .env_remove("BUGSLEUTH_GITHUB_API_URL");
    let output = run(backlog.args([&gitea.repository(), "--yes"]));
    assert!(output.status.success(), "{output:?}");
    print!("{}", String::from_utf8_lossy(&output.stdout));

    let count = |sql| database::number(&rig.database_url, sql).unwrap() as usize;
    let mut by_day = Vec::new();
    while by_day.iter().sum::<usize>() < ISSUES {
        eventually(|| {
            (count("SELECT count(*) FROM jobs WHERE state = 'running' OR state = 'waiting' AND run_at < 1000 * extract(epoch FROM now()) + 1000") == 0).then_some(())
        });
        let new =
            count("SELECT count(*) FROM jobs WHERE state = 'draft'") - by_day.iter().sum::<usize>();
        assert!((1..=50).contains(&new), "{new} after {by_day:?}");
        by_day.push(new);
        database::pass_a_day(&rig.database_url);
    }
    assert!(
        gitea.list("/issues/comments").is_empty()
            && server.page("/admin/drafts").contains("200 drafts")
    );
    println!("Backlog: drafts by day {by_day:?}, and no comment");
}
