//! `bugsleuth diagnose ISSUE_URL`

use std::process::Command;

use serde_json::Value;

use crate::scene::{FAULTY_FILE, ISSUE, Scene, assert_fails, whole_run};
use crate::support::github::{FakeGitHub, Fault, USER_TOKEN};
use crate::support::repository::run;

fn diagnose_at(scene: &Scene, url: &str) -> Command {
    let mut command = scene.command("diagnose");
    command
        .args([url, "--format", "json"])
        .env("GITHUB_TOKEN", USER_TOKEN);
    command
}

fn diagnose(scene: &Scene) -> Command {
    diagnose_at(
        scene,
        &format!(
            "{}/acme/shop/issues/{ISSUE}#issuecomment-1",
            scene.github.url
        ),
    )
}

#[track_caller]
fn result(command: &mut Command) -> Value {
    let output = run(command);
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_private_issue_is_diagnosed_and_nothing_is_posted() {
    let (scene, commit) = Scene::new();
    scene
        .github
        .world()
        .add_comment(ISSUE, "reader", "Only with coupons");
    scene.model.queue(whole_run("A cause", 3));
    let result = result(
        diagnose(&scene)
            .env("BUGSLEUTH_EXPLORER", "chat:scripted")
            .env("BUGSLEUTH_EXPLORER_URL", scene.model.url()),
    );

    assert_eq!(
        (&result["outcome"], &result["commit"]),
        (&"diagnosed".into(), &commit.into())
    );
    assert!(scene.prompts().contains("Only with coupons"));
    let only_reads =
        |request: &String| request.starts_with("GET") || request.ends_with("git-upload-pack");
    assert!(scene.github.world().requests.iter().all(only_reads));
}

#[test]
fn a_public_issue_needs_no_token_and_takes_any_revision() {
    let (scene, first) = Scene::new();
    scene.github.world().is_public = true;
    let repository = git2::Repository::open(scene.repository.path()).unwrap();
    repository
        .tag_lightweight("v1", &repository.revparse_single("HEAD").unwrap(), false)
        .unwrap();
    let second = scene.repository.commit(&[(FAULTY_FILE, "# Gone.\n")]);
    let commit_at =
        |rev: &[&str]| result(diagnose(&scene).env("GITHUB_TOKEN", "").args(rev))["commit"].take();

    assert_eq!(commit_at(&[]), second);
    for revision in ["v1", "main~1", "HEAD^", &first] {
        assert_eq!(commit_at(&["--rev", revision]), first, "{revision}");
    }
    assert_fails(&run(diagnose(&scene).args(["--rev", "v9"])), &["v9"]);

    let rewound = repository.reference(
        "refs/heads/main",
        first.parse().unwrap(),
        true,
        "force-push",
    );
    rewound.unwrap();
    assert_eq!(commit_at(&[]), first);
}

#[test]
fn what_cannot_be_read_gets_a_cause_and_a_remedy() {
    let scene = Scene::without_commits();
    assert_fails(&run(&mut diagnose(&scene)), &["no commits"]);
    assert_fails(
        &run(diagnose(&scene).env_remove("GITHUB_TOKEN")),
        &["404", "set GITHUB_TOKEN"],
    );
    assert_fails(
        &run(diagnose(&scene).env("GITHUB_TOKEN", "expired")),
        &["401", "valid token"],
    );
    scene
        .github
        .world()
        .faults
        .push_back(("repos", Fault::Status(429)));
    assert_fails(
        &run(diagnose(&scene).env_remove("GITHUB_TOKEN")),
        &["rate limit", "GITHUB_TOKEN"],
    );
    for (path, words) in [
        ("acme/shop/issues/99", "check the address"),
        ("acme/absent/issues/7", "check the address"),
        ("acme/shop/pull/7", "pull request"),
        ("acme/shop", "issues/NUMBER"),
    ] {
        assert_fails(
            &run(&mut diagnose_at(
                &scene,
                &format!("{}/{path}", scene.github.url),
            )),
            &[words],
        );
    }
}

#[test]
fn the_token_goes_to_the_configured_host_alone() {
    let (scene, _) = Scene::new();
    let other = FakeGitHub::start(scene.repository.path());
    let on_other_host = format!("{}/acme/shop/issues/{ISSUE}", other.url);
    assert_fails(
        &run(&mut diagnose_at(&scene, &on_other_host)),
        &["BUGSLEUTH_GITHUB_API_URL"],
    );

    let rewrite = format!(
        "[url \"{}\"]\ninsteadOf = {}\n",
        other.url, scene.github.url
    );
    std::fs::write(scene.path(".gitconfig"), rewrite).unwrap();
    result(diagnose(&scene).env("HOME", scene.path("")));

    let port = url::Url::parse(&other.url).unwrap().port().unwrap();
    for redirected in ["info/refs", "issues/7"] {
        scene
            .github
            .world()
            .faults
            .push_back((redirected, Fault::RedirectTo(port)));
        assert_eq!(run(&mut diagnose(&scene)).status.code(), Some(1));
    }

    scene.github.world().link_origin = other.url.clone();
    for _ in 0..101 {
        scene
            .github
            .world()
            .add_comment(ISSUE, "reporter", "Here too.");
    }
    scene.github.world().requests.clear();
    result(&mut diagnose(&scene));
    let requests = scene.github.world().requests.clone();
    let pages = requests.iter().filter(|it| it.ends_with("/comments"));
    assert!(pages.count() >= 2 && other.world().requests.is_empty());
}
