//! What is deleted, and what is rebuilt.

use std::path::PathBuf;

use serde_json::json;

use crate::scene::{Scene, label, payload, whole_run};
use crate::support::github::{INSTALLATION_ID, REPOSITORY_ID, USER_TOKEN};
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

fn mirrors(scene: &Scene) -> Vec<PathBuf> {
    let folders = std::fs::read_dir(scene.path("data/remote")).unwrap();
    folders
        .map(|folder| folder.unwrap().path().join("mirror.git"))
        .collect()
}

#[test]
fn losing_a_repository_deletes_its_mirror_and_its_text() {
    let installation = json!({"id": INSTALLATION_ID});
    let removed = |id: u64| json!({"action": "removed", "installation": installation, "repositories_removed": [{"id": id}]});
    for (event, payload) in [
        (
            "installation",
            json!({"action": "deleted", "installation": installation}),
        ),
        ("installation_repositories", removed(REPOSITORY_ID)),
        ("repository", payload("deleted")),
    ] {
        let (scene, _) = Scene::new();
        let server = scene.diagnosed("A private cause");
        assert_eq!(
            server.deliver("installation_repositories", &removed(1)),
            200
        );
        assert!(!scene.files_holding("A private cause").is_empty());

        assert_eq!(server.deliver(event, &payload), 200);
        eventually(|| mirrors(&scene).is_empty().then_some(()));
        assert!(scene.jobs().is_empty());
        assert_eq!(
            scene.files_holding("A private cause"),
            Vec::<PathBuf>::new()
        );
    }
}

#[test]
fn a_deleted_issue_takes_its_text_along() {
    let (scene, _) = Scene::new();
    let server = scene.diagnosed("A private cause");
    assert_eq!(server.deliver("issues", &payload("deleted")), 200);
    assert_eq!(
        scene.files_holding("A private cause"),
        Vec::<PathBuf>::new()
    );
}

#[test]
fn mirrors_over_the_cap_go_and_old_runs_expire() {
    let (scene, _) = Scene::new();
    let mut command = scene.serve_without_model();
    command
        .env("BUGSLEUTH_MAX_DISK", "1kB")
        .env("BUGSLEUTH_KEEP_RUNS", "1s");
    let server = Server::start(
        command
            .env("BUGSLEUTH_RECHECK_AFTER", "1ms")
            .env("BUGSLEUTH_LEASE", "2s"),
    );
    label(&server);
    server.wait_for("done", 1);
    eventually(|| (mirrors(&scene).is_empty() && scene.jobs().is_empty()).then_some(()));
    scene.our_comment();
}

#[test]
fn a_damaged_mirror_is_fetched_anew() {
    type Damage = fn(Vec<u8>) -> Vec<u8>;
    let damages: [(&str, Damage); 5] = [
        ("pack", |bytes| bytes[..bytes.len() / 2].to_vec()),
        ("pack", |mut bytes| {
            // The last object is a file's content, and the checksum after it stays as it was.
            let end = bytes.len() - 20;
            bytes[end - 30..end].fill(0);
            bytes
        }),
        ("idx", |_| Vec::new()),
        ("HEAD", |_| b"nonsense".to_vec()),
        ("config", |_| b"[nonsense".to_vec()),
    ];
    for (name, damage) in damages {
        let (scene, _) = Scene::new();
        drop(scene.diagnosed("Before"));
        let spoil = || {
            for file in walkdir::WalkDir::new(&mirrors(&scene)[0])
                .into_iter()
                .flatten()
            {
                if file.file_type().is_file() && file.path().to_string_lossy().ends_with(name) {
                    let bytes = damage(std::fs::read(file.path()).unwrap());
                    std::fs::remove_file(file.path()).unwrap();
                    std::fs::write(file.path(), bytes).unwrap();
                }
            }
        };
        spoil();
        let by_hand = run(scene
            .command("diagnose")
            .arg(scene.issue_url())
            .env("GITHUB_TOKEN", USER_TOKEN));
        assert!(
            String::from_utf8_lossy(&by_hand.stdout).contains("return price - percent"),
            "{name}: {by_hand:?}"
        );

        spoil();
        scene.model.queue(whole_run("After", 3));
        let server = Server::start(&mut scene.serve());
        scene.say(&server, "triager", "/diagnose");
        server.wait_for("done", 1);
        assert!(
            scene.our_comment().body.contains("After") && server.attempts("retry") == 0,
            "{name}"
        );
    }
}
