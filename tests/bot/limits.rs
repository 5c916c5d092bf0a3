//! Who is served, how much is taken on, and what is never passed on.

use serde_json::json;

use crate::scene::{self, DISCOUNT, FAULTY_FILE, Scene, label, labeled};
use crate::support::github::Fault;
use crate::support::model::Reply;
use crate::support::server::Server;

#[test]
fn only_listed_owners_are_served() {
    let (scene, _) = Scene::new();
    let server = Server::start(
        scene
            .serve_without_model()
            .env("BUGSLEUTH_OWNERS", "other, acme-2"),
    );
    assert_eq!(server.deliver("issues", &labeled("bug")), 200);
    drop(server);

    let server = Server::start(
        scene
            .serve_without_model()
            .env("BUGSLEUTH_OWNERS", "other, ACME"),
    );
    scene.github.world().name = "elsewhere/shop".into();
    label(&server);
    let job = scene.job_with_error("not in BUGSLEUTH_OWNERS");
    assert_eq!(job["state"], "skipped");
}

#[test]
fn a_full_queue_refuses_new_deliveries_but_not_repeated_ones() {
    let (scene, _) = Scene::new();
    scene.github.world().chaos = Some(Box::new(|| Some(Fault::Status(503))));
    let server = Server::start(scene.serve().env("BUGSLEUTH_MAX_QUEUE", "2"));
    let statuses = [1, 2, 3, 1].map(|number| {
        let headers = [
            ("x-github-event", "issues"),
            ("x-github-delivery", &number.to_string()),
        ];
        server.post_signed(&headers, &scene::labeled_by_reporter(number).to_string())
    });
    assert_eq!(statuses, [202, 202, 429, 202]);
}

#[test]
fn a_repository_over_the_limit_is_not_fetched() {
    let (scene, _) = Scene::new();
    scene.github.world().fields = json!({"size": 11_000_000});
    let server = Server::start(&mut scene.serve());
    label(&server);
    server.wait_for("failed", 1);
    assert!(
        scene
            .our_comment()
            .body
            .contains("larger than the operator's limit")
    );
    assert!(
        !scene
            .github
            .world()
            .requests
            .iter()
            .any(|request| request.contains(".git/"))
    );
}

#[test]
fn secrets_in_files_reports_and_answers_reach_no_model_and_no_comment() {
    let (scene, _) = Scene::new();
    let [in_file, in_code, in_report, in_answer] =
        ["F", "C", "R", "A"].map(|letter| letter.repeat(36));
    let code = format!("{DISCOUNT}\nDISCOUNT_API = 'ghp_{in_code}'\n");
    scene
        .repository
        .commit(&[(".env", &format!("COUPON={in_file}")), (FAULTY_FILE, &code)]);
    scene.write_issue(
        "Wrong discount with a coupon",
        Some(&format!("`cart_total` with ghp_{in_report}")),
    );
    scene.model.queue([
        Reply::calls(&[
            ("read_file", json!({"path": ".env"})),
            ("grep", json!({"pattern": "COUPON=|ghp_C"})),
            ("read_file", json!({"path": FAULTY_FILE})),
        ]),
        Reply::text("The report."),
        Reply::text(scene::draft(&format!("It uses ghp_{in_answer}."), 3)),
    ]);
    let server = Server::start(&mut scene.serve());
    label(&server);
    server.wait_for("done", 1);

    let prompts = scene.prompts();
    let body = scene.our_comment().body;
    assert!(
        prompts.contains(".env is left out: it is withheld")
            && prompts.contains("DISCOUNT_API = '[secret withheld]'")
    );
    assert!(body.contains("Likely cause"), "{body}");
    for secret in [in_file, in_code, in_report, in_answer] {
        assert!(
            !prompts.contains(&secret) && !body.contains(&secret),
            "{secret}"
        );
    }
}
