//! Attachments, versions, and the lines that save a lookup.

use std::net::TcpListener;

use insta::assert_snapshot;

use crate::scene::{DISCOUNT, FAULTY_FILE, ISSUE, Scene, label, label_issue, whole_run};
use crate::support::server::Server;

fn trace(line: u32) -> String {
    format!(
        "Traceback (most recent call last):\n  File \"/app/shop/discount.py\", line {line}, in apply_discount\nValueError: negative\n"
    )
}

#[test]
fn attached_logs_are_read_from_github_alone_and_the_rest_is_named() {
    let (scene, _) = Scene::new();
    let elsewhere = TcpListener::bind("127.0.0.1:0").unwrap();
    elsewhere.set_nonblocking(true).unwrap();
    let other = format!(
        "http://{}/user-attachments/files/9/other.log",
        elsewhere.local_addr().unwrap()
    );
    let noise = "INFO served a request\n".repeat(20_000);
    scene.github.world().files.extend(
        [
            (
                "/user-attachments/files/1/app.log".into(),
                "to /storage/1".into(),
            ),
            ("/storage/1".into(), [&*noise, &trace(3), &noise].concat()),
            (
                "/user-attachments/files/2/away.log".into(),
                format!("to {other}"),
            ),
            (
                "/user-attachments/files/3/huge.log".into(),
                "x".repeat(9 << 20),
            ),
            ("/user-attachments/files/4/core.log".into(), "\0ELF".into()),
        ]
        .map(|(path, file): (String, String)| (path, file.into_bytes())),
    );
    let link = |path| format!("[file]({}/user-attachments/{path})\n", scene.github.url);
    let links = [
        "files/2/away.log",
        "files/3/huge.log",
        "files/4/core.log",
        "files/5/private.log",
        "assets/0a-1b",
    ];
    scene.write_issue("It crashes", Some(&(links.map(link).concat() + &other)));
    scene
        .github
        .world()
        .add_comment(ISSUE, "reporter", &link("files/1/app.log"));
    drop(scene.diagnosed("A cause."));

    let first = scene.model.requests()[0].body.to_string();
    assert!(
        first.contains("ValueError: negative") && first.matches("served a request").count() < 20
    );
    assert!(
        first.contains("of the stack trace")
            && first.contains(r"you cannot see it:\n<report>\n`private.log`"),
        "{first}"
    );
    assert!(elsewhere.accept().is_err());
    assert_snapshot!(scene.snapshot());
}

#[test]
fn a_traces_lines_are_moved_from_the_reported_version_to_today() {
    let (scene, release) = Scene::new();
    scene.repository.set_ref("refs/tags/v1.2.0", &release);
    scene
        .repository
        .commit(&[(FAULTY_FILE, &format!("import math\n\n{DISCOUNT}"))]);
    scene.write_issue(
        "It crashes",
        Some(&format!("Python 3.1, shop 1.2\n{}", trace(3))),
    );
    scene.model.queue(whole_run("A cause.", 5));
    let server = Server::start(&mut scene.serve());
    label(&server);
    server.wait_for("done", 1);
    assert!(
        scene
            .prompts()
            .contains("shop/discount.py:3 of v1.2.0 is now line 5.")
    );
    assert!(!scene.our_comment().body.contains("already fixed"));
    assert_snapshot!(scene.snapshot());
}

#[test]
fn lines_that_changed_since_the_reported_version_are_possibly_fixed() {
    for has_model in [true, false] {
        let (scene, _) = Scene::new();
        let release = scene
            .repository
            .commit(&[(FAULTY_FILE, &DISCOUNT.replace("- percent", "/ percent"))]);
        scene.repository.set_ref("refs/tags/v1.2.0", &release);
        let fix = scene.repository.commit(&[(FAULTY_FILE, DISCOUNT)]);
        scene.repository.commit(&[("README", "Later")]);
        scene.write_issue("It crashes", Some(&format!("Version: 1.2.0\n{}", trace(3))));
        scene.model.queue(whole_run("A cause.", 3));
        let server = Server::start(&mut if has_model {
            scene.serve()
        } else {
            scene.serve_without_model()
        });
        label(&server);
        server.wait_for("done", 1);
        assert!(scene.our_comment().body.contains(&format!("/commit/{fix}")));
        assert_snapshot!(
            format!("possibly_fixed_with_model_{has_model}"),
            scene.snapshot()
        );
    }
}

#[test]
fn what_changed_between_a_good_and_a_bad_version_is_evidence() {
    for (changed, other) in [("a", "b"), ("b", "a")] {
        let (scene, _) = Scene::new();
        let path = |name| format!("{name}/tax.py");
        let code = |rate| format!("def round_tax(amount):\n    return amount * {rate}\n");
        let good = scene
            .repository
            .commit(&[(&path(changed), &code(1)), (&path(other), &code(2))]);
        let bad = scene.repository.commit(&[(&path(changed), &code(3))]);
        scene.repository.commit(&[(&path(other), &code(4))]);
        scene.repository.set_ref("refs/tags/1.0", &good);
        scene.repository.set_ref("refs/tags/1.1", &bad);
        scene.write_issue(
            "`round_tax` gives the wrong amount",
            Some("It worked in 1.0, but not in 1.1."),
        );
        let server = Server::start(&mut scene.serve_without_model());
        label(&server);
        server.wait_for("done", 1);
        let body = scene.our_comment().body;
        let first = body.lines().find(|line| line.starts_with("1. ")).unwrap();
        assert!(
            first.contains(&path(changed)) && first.contains("changed between 1.0 and 1.1"),
            "{body}"
        );
        assert_snapshot!(
            format!("changed_between_versions_in_{changed}"),
            scene.snapshot()
        );
    }
}

#[test]
fn the_last_change_the_owners_and_an_earlier_issue_get_a_line_each() {
    let (scene, _) = Scene::new();
    scene
        .repository
        .commit(&[(".github/CODEOWNERS", "* @everyone\n/shop/ @acme/checkout\n")]);
    scene.copy_issue(3);
    scene
        .model
        .queue(whole_run("A cause.", 3).chain(whole_run("The same cause.", 3)));
    let server = Server::start(&mut scene.serve());
    label_issue(&server, 3);
    server.wait_for("done", 1);
    assert!(
        !scene
            .github
            .world()
            .comments
            .remove(0)
            .body
            .contains("duplicate")
    );
    label(&server);
    server.wait_for("done", 2);
    assert_snapshot!(scene.snapshot());
}

#[test]
fn where_the_history_is_cut_short_the_last_change_is_not_claimed() {
    let (scene, _) = Scene::new();
    let boundary = scene.repository.commit(&[("README", "One")]);
    scene.repository.commit(&[("README", "Two")]);
    let server = scene.diagnosed("A cause.");
    assert!(scene.our_comment().body.contains("last changed in"));
    let folder = std::fs::read_dir(scene.path("data/remote"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    std::fs::write(folder.path().join("mirror.git/shallow"), boundary + "\n").unwrap();
    scene.model.queue(whole_run("A cause.", 3));
    scene.state_after_saying(&server, "triager", "/diagnose");
    assert_snapshot!(scene.snapshot());
}

#[test]
fn our_comment_is_no_evidence_even_in_a_persons_name() {
    let (scene, _) = Scene::new();
    let ours = "<!-- bugsleuth -->\n\nOur earlier guess";
    scene.github.world().add_comment(ISSUE, "maintainer", ours);
    scene
        .github
        .world()
        .add_comment(ISSUE, "maintainer", "Their own remark");
    drop(scene.diagnosed("A cause"));
    assert!(
        scene.prompts().contains("Their own remark") && !scene.prompts().contains("earlier guess")
    );
}
