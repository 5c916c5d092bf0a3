//! `fixtures/inbox` has what the release with SQLite migration 8 made of the files in `in`. It watched
//! `in`, filed the newest crash, and then watched `in/`, which doubled everything.

use serde_json::json;

use super::desk::Desk;
use crate::formats::{fixture, load_postgres, load_sqlite};
use crate::scene::{ISSUE, Scene};

fn assert_is_carried_over(scene: Scene, database: &str) {
    scene.copy_issue(ISSUE + 1);
    let mut world = scene.github.world();
    let filed = world.issues.get_mut(&(ISSUE + 1)).unwrap();
    filed.body = Some(std::fs::read_to_string(fixture("inbox/issue.md")).unwrap());
    filed.fields["labels"] = json!([{"name": "bug"}, {"name": "bugsleuth"}]);
    drop(world);
    let desk = Desk::at(scene, database);
    // Of the 13 items that it counted, one was a copy of a log.
    desk.shows("", "12 items");
    assert_eq!(desk.counts(""), [(1, 1), (2, 5), (3, 4), (4, 1)].into());
    for (id, kind) in (1..).zip(["crash", "crash", "bug", "feature"]) {
        let group = desk.group(id);
        assert!(
            group["kind"] == kind && group["issue_url"].is_string() == (id == 1),
            "{group}"
        );
        assert_eq!(
            group["result"].to_string().contains("Paid for"),
            kind == "crash",
            "{group}"
        );
    }
    let double = "/admin/inbox/7";
    let authorization = format!("Bearer {}", crate::support::server::ADMIN_TOKEN);
    assert_eq!(
        desk.server
            .request("GET", double, &[("authorization", &authorization)], ""),
        303
    );

    // Only the second ticket's log is new, and nothing is filed or paid for again.
    let jobs = desk.server.page("/admin/runs?format=json");
    for _ in 0..2 {
        desk.poll(&format!(
            "{} --file-issues acme/shop --max-issues 0 --diagnose 0",
            fixture("inbox/in").display()
        ));
        desk.shows("", "13 items in 4 groups");
    }
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert!(desk.filed() == [ISSUE + 1] && desk.server.page("/admin/runs?format=json") == jobs);
    assert_eq!(desk.scene.prompts(), "");
}

#[test]
fn a_released_inbox_is_carried_over_and_its_double_merged() {
    let (scene, _) = Scene::new();
    let database = load_sqlite(&scene, &fixture("inbox/sqlite-8.db"));
    assert_is_carried_over(scene, &database);
}

#[test]
#[ignore = "needs .ci/with-postgres"]
fn on_postgres_a_released_inbox_is_carried_over_and_its_double_merged() {
    assert_is_carried_over(
        Scene::new().0,
        &load_postgres(&fixture("inbox/postgres-7.sql")),
    );
}
