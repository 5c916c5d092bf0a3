//! The operator's pages.

use serde_json::json;

use crate::scene::{Scene, label, whole_run};
use crate::support::database;
use crate::support::model::Reply;
use crate::support::server::{ADMIN_TOKEN, Server};

const HOSTILE: &str = "</pre><script>alert(1)</script><img src=x>";

#[test]
fn they_are_off_without_a_token_and_keep_foreign_text_as_text() {
    let (scene, _) = Scene::new();
    let (status, text) =
        Server::start(scene.serve().env("BUGSLEUTH_ADMIN_TOKEN", "")).get("/admin/drafts");
    assert!(
        status == 404 && text.contains("BUGSLEUTH_ADMIN_TOKEN"),
        "{text}"
    );
    scene.write_issue(HOSTILE, Some("The coupon is wrong"));
    scene.model.queue(
        [Reply::calls(&[("grep", json!({"pattern": HOSTILE}))])]
            .into_iter()
            .chain(whole_run(HOSTILE, 3)),
    );
    let server = Server::start(scene.serve().env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN));
    label(&server);
    server.wait_for("done", 1);

    let bearer = format!("Bearer {ADMIN_TOKEN}");
    let get = |path, token| server.exchange("GET", path, &[("authorization", token)], "");
    for path in ["/admin", "/admin/runs/1"] {
        assert_eq!(
            [
                server.get(path).0,
                get(path, &bearer[..bearer.len() - 1]).0,
                get(path, "Basic YTphZG1pbi10ZXN0LXRva2Vu").0
            ],
            [401, 401, 200]
        );
    }
    assert_eq!(get("/admin/runs/2", &bearer).0, 404);
    let (_, page) = get("/admin/runs/1", &bearer);
    assert!(
        page.matches("&lt;script&gt;").count() >= 3
            && !page.contains("<script")
            && !page.contains("<img")
    );
    for part in [
        "# Repository map",
        "<h3>Explore</h3>",
        "read_file shop/discount.py",
        "subtracts the percentage itself",
        "match the code",
    ] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn runs_are_searched_and_paged_both_ways() {
    let (scene, _) = Scene::new();
    let server = Server::start(
        scene
            .serve_without_model()
            .env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN),
    );
    label(&server);
    server.wait_for("done", 1);
    database::execute(&scene.database_url(), "
        WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < 120)
        INSERT INTO jobs (created_at, run_at, installation_id, repository_id, repository_name, issue_number, cause, step, state, title)
        SELECT 1, 0, 1, 2, 'acme/other', n, 'labeled', 'diagnose', 'failed', '100% of ' || n FROM numbers");
    let ids = |query: &str| -> Vec<u32> {
        let page = server.page(&format!("/admin/runs?{query}"));
        page.split(r#"href="/admin/runs/"#)
            .skip(1)
            .map(|rest| rest.split('"').next().unwrap().parse().unwrap())
            .collect()
    };
    for query in [
        "q=COUPON+total",
        "q=acme/shop%237",
        "state=done&issue=&repository=",
        "repository=acme/shop&issue=7",
    ] {
        assert_eq!(ids(query), [1], "{query}");
    }
    assert_eq!(ids("issue=7"), [7, 1]);
    assert_eq!(ids("q=0%25+120"), [120]);
    assert_eq!(
        ids("state=failed&before=71"),
        (21..=70).rev().collect::<Vec<_>>()
    );
    assert_eq!(ids("state=failed&after=70"), ids("state=failed"));
    let middle = server.page("/admin/runs?state=failed&before=71");
    assert!(
        middle.contains("?state=failed&amp;after=70")
            && middle.contains("?state=failed&amp;before=21")
    );
}

#[test]
fn a_failed_run_shows_its_calls_who_asked_and_what_to_do() {
    let (scene, _) = Scene::new();
    scene.model.queue(
        whole_run("A cause", 3)
            .take(1)
            .map(|reply| reply.using(100))
            .chain([Reply::raw(401, "bad key")]),
    );
    let server = Server::start(scene.serve().env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN));
    label(&server);
    server.wait_for("failed", 1);
    scene.model.queue(whole_run("A cause", 3));
    scene.state_after_saying(&server, "triager", "/diagnose");
    let page = server.page("/admin/runs/1");
    for part in [
        "<h1>Cart total is wrong",
        "/acme/shop/issues/7",
        "maintainer labelled",
        " UTC",
        "cost unknown",
        "jobs retry 1",
        "read_file shop/discount.py",
        "/admin/runs/2",
    ] {
        assert!(page.contains(part), "{part} in {page}");
    }
    assert!(server.page("/admin").contains("2 runs of unknown cost"));
}
