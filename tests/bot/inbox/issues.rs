//! A group and its issue: filed by a watch or by hand, linked, closed and deleted.

use serde_json::json;

use super::desk::{Desk, events, export};
use crate::scene::{ISSUE, whole_run};
use crate::support::database;
use crate::support::github::WORKFLOW_TOKEN;
use crate::support::model::Gate;
use crate::support::repository::run;
use crate::support::server::eventually;

const FILED: u64 = ISSUE + 1;

fn close(desk: &Desk, number: u64) {
    desk.scene
        .github
        .world()
        .issues
        .get_mut(&number)
        .unwrap()
        .fields["state"] = "closed".into();
}

fn body(desk: &Desk, number: u64) -> String {
    desk.scene.github.world().issues[&number]
        .body
        .clone()
        .unwrap()
}

fn by_hand_a_group_is_diagnosed_once_filed_closed_and_back(database: &str) {
    let desk = Desk::new(database);
    export(
        &desk.scene,
        "1.jsonl",
        &[
            events(3, "apply_discount", "shop@2.3.0-beta1", 9),
            events(1, "apply_discount", "till@9.0", 9),
        ]
        .concat(),
    );
    desk.poll("in");
    // It is filed while the model is still at work.
    let gate = Gate::default();
    let mut replies = whole_run("Asked for by hand", 3);
    desk.scene.model.queue(
        replies
            .next()
            .map(|first| gate.hold(first))
            .into_iter()
            .chain(replies),
    );
    desk.press("do=diagnose&id=1&repository=acme/shop");
    desk.press("do=file&id=1&repository=acme/shop");
    desk.shows("", "issue 8");
    gate.open();
    eventually(|| desk.scene.github.world().comments.pop())
        .body
        .find("Asked for by hand")
        .unwrap();
    assert!(
        body(&desk, FILED).contains("bugsleuth:diagnosed")
            && desk.scene.model.requests().len() == 3
    );

    close(&desk, FILED);
    desk.shows("", "</a> was closed");
    export(
        &desk.scene,
        "2.jsonl",
        &events(1, "apply_discount", "maps@10.0", 0),
    );
    desk.poll("in");
    eventually(|| body(&desk, FILED).contains("5 reports").then_some(()));
    assert_eq!(desk.group(1)["status"], "closed");
    export(
        &desk.scene,
        "3.jsonl",
        &events(1, "apply_discount", "shop@2.3.0", 0),
    );
    desk.poll("in");
    assert_eq!(desk.group(1)["status"], "back");
    eventually(|| {
        desk.scene
            .github
            .world()
            .comments
            .iter()
            .find(|comment| comment.body.contains("back in `2.3.0`"))
            .map(drop)
    });
}

#[test]
fn by_hand_a_group_is_filed_on_sqlite() {
    by_hand_a_group_is_diagnosed_once_filed_closed_and_back("");
}

#[test]
#[ignore = "needs .ci/with-postgres"]
fn by_hand_a_group_is_filed_on_postgres() {
    by_hand_a_group_is_diagnosed_once_filed_closed_and_back(&database::create(
        &database::postgres_server(),
    ));
}

#[test]
fn a_filed_group_stays_new_and_shows_what_the_bot_posted() {
    let desk = Desk::new("");
    desk.scene.model.queue(whole_run("Posted on the issue", 3));
    export(
        &desk.scene,
        "1.jsonl",
        &events(3, "apply_discount", "shop@2.0", 0),
    );
    for _ in 0..2 {
        desk.poll("in --file-issues acme/shop");
        desk.shows("/1", "Posted on the issue");
        assert_eq!(desk.group(1)["status"], "new");
    }
    desk.server.wait_for("done", 1);
    assert!(desk.scene.our_comment().issue == FILED && desk.scene.jobs().len() == 1);
}

#[test]
fn a_persons_issue_is_found_and_never_written_to() {
    for (what, title, text) in [
        (
            "Photo upload fails, please fix this bug",
            "Uploading photos is broken",
            "Steps: pick one",
        ),
        (
            "apply_discount",
            "ValueError in apply_discount",
            "See the log",
        ),
        (
            "apply_discount",
            "The till stops",
            "```\nTraceback (most recent call last):\n  File \"discount.py\", line 9, in apply_discount\nValueError: x\n```",
        ),
    ] {
        let desk = Desk::new("");
        desk.scene.write_issue(title, Some(text));
        export(&desk.scene, "1.jsonl", &events(3, what, "shop@2.0", 0));
        desk.poll("in --file-issues acme/shop --diagnose-in acme/none");
        desk.shows("", "issue 7");
        assert!(
            desk.filed().is_empty() && body(&desk, ISSUE) == text,
            "{title}"
        );

        desk.press("do=unlink&id=1");
        desk.poll("in --file-issues acme/shop --diagnose-in acme/none");
        assert!(desk.filed().is_empty() && desk.group(1)["issue_url"].is_null());
        desk.press("do=file&id=1&repository=acme/shop");
        desk.shows("", "issue 8");
    }
}

#[test]
fn a_link_follows_its_issue_and_can_be_undone() {
    let desk = Desk::new("");
    export(
        &desk.scene,
        "1.jsonl",
        &[events(1, "a", "shop@2.0", 0), events(1, "b", "shop@2.0", 0)].concat(),
    );
    desk.poll("in");
    let address =
        url::form_urlencoded::byte_serialize(desk.scene.issue_url().as_bytes()).collect::<String>();
    desk.press(&format!("do=link&id=1&id=2&issue={address}"));
    close(&desk, ISSUE);
    eventually(|| (desk.counts("status=closed").len() == 2).then_some(()));
    desk.undo(1);
    assert_eq!(desk.counts("status=new").len(), 2);
    assert!(desk.scene.github.world().comments.is_empty());
}

#[test]
fn a_public_repository_takes_a_tick() {
    let desk = Desk::new("");
    desk.scene.github.world().is_public = true;
    export(
        &desk.scene,
        "1.jsonl",
        &events(1, "apply_discount", "shop@2.0", 0),
    );
    desk.poll("in");
    desk.press("do=file&id=1&repository=acme/shop");
    desk.shows("", "not its developers");
    assert!(desk.filed().is_empty());
    desk.press("do=file&id=1&repository=acme/shop&public=on");
    desk.shows("", "issue 8");
    assert!(!body(&desk, FILED).contains("no total"));
}

#[test]
fn what_is_split_off_a_filed_group_gets_an_issue_of_its_own() {
    let desk = Desk::new("");
    export(
        &desk.scene,
        "1.jsonl",
        &events(5, "Photo upload fails, please fix this bug", "shop@2.0", 0),
    );
    let poll = || desk.poll("in --file-issues acme/shop --diagnose-in acme/none");
    poll();
    desk.press("do=split&group=1&item=1&item=2");
    (0..2).for_each(|_| poll());
    assert_eq!(desk.filed(), [FILED, FILED + 1]);
    assert!(
        body(&desk, FILED).contains("3 reports") && body(&desk, FILED + 1).contains("2 reports")
    );
}

#[test]
fn a_deleted_issue_is_not_filed_again() {
    for flags in [
        &[][..],
        &["--state", "state.json"],
        &["--inbox", "--diagnose-in", "acme/none"],
    ] {
        let desk = Desk::new("");
        for round in 0..3 {
            export(
                &desk.scene,
                "1.jsonl",
                &events(2 + round, "apply_discount", "shop@2.0", 0),
            );
            let mut triage = desk.scene.command("triage");
            triage
                .env("GITHUB_TOKEN", WORKFLOW_TOKEN)
                .env("BUGSLEUTH_WRITE_INTERVAL", "0");
            let output = run(triage
                .args(["in", "--file-issues", "acme/shop"])
                .args(flags));
            assert!(output.status.success(), "{output:?}");
            assert_eq!(
                desk.scene.github.world().issues.remove(&FILED).is_some(),
                round == 0,
                "{flags:?}"
            );
        }
    }
}

#[test]
fn a_watch_files_only_its_own_sources_groups() {
    let desk = Desk::new("");
    export(
        &desk.scene,
        "1.jsonl",
        &events(2, "apply_discount", "till@9.0", 0),
    );
    std::fs::rename(desk.scene.path("in"), desk.scene.path("till")).unwrap();
    desk.poll("till --diagnose-in acme/till");
    export(
        &desk.scene,
        "1.jsonl",
        &events(3, "apply_discount", "shop@2.0", 0),
    );
    desk.scene.model.queue(whole_run("A cause", 3));
    let output = desk.try_poll("in --file-issues acme/shop --format json");
    let printed: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        json!([
            printed["groups"][0]["count"],
            printed["groups"][1],
            printed["items"][3]
        ]),
        json!([3, null, null])
    );
    assert!(
        desk.sizes() == [2, 3]
            && desk.filed() == [FILED]
            && body(&desk, FILED).contains("3 reports")
    );
}

#[test]
fn an_issue_counts_each_tickets_log_with_no_state_too() {
    let desk = Desk::new("");
    for tickets in [1..4, 3..6] {
        std::fs::remove_dir_all(desk.scene.path("in")).ok();
        for ticket in tickets {
            let folder = desk.scene.path(&format!("in/{ticket}"));
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join("crash.txt"), super::counts::TRACE).unwrap();
        }
        let mut triage = desk.scene.command("triage");
        assert!(
            run(triage.env("GITHUB_TOKEN", WORKFLOW_TOKEN).args([
                "in",
                "--file-issues",
                "acme/shop"
            ]))
            .status
            .success()
        );
    }
    assert!(body(&desk, FILED).contains("5 reports"));
}

#[test]
fn a_merged_group_keeps_its_own_diagnosis_and_its_issue_gets_the_sum() {
    let desk = Desk::new("");
    export(
        &desk.scene,
        "1.jsonl",
        &[
            events(3, "apply_discount", "shop@2.0", 0),
            events(2, "other", "shop@2.0", 0),
        ]
        .concat(),
    );
    desk.poll("in");
    for (id, cause) in [(1, "Its own cause"), (2, "The other cause")] {
        desk.scene.model.queue(whole_run(cause, 3));
        desk.press(&format!("do=diagnose&id={id}&repository=acme/shop"));
        desk.shows("", cause);
    }
    desk.press("do=file&id=1&repository=acme/shop");
    desk.shows("", "issue 8");
    desk.press("do=merge&id=1&id=2");
    eventually(|| body(&desk, FILED).contains("5 reports").then_some(()));
    desk.shows("/1", "Its own cause");
}
