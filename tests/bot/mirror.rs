//! How the mirror is fetched and kept.

use std::path::PathBuf;

use git2::{Repository, Signature};
use serde_json::{Value, json};

use crate::scene::{FAULTY_FILE, ISSUE, Scene};
use crate::support::github::{INSTALLATION_ID, REPOSITORY, REPOSITORY_ID};
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

fn public_scene() -> (Scene, String) {
    let (scene, commit) = Scene::new();
    let mut world = scene.github.world();
    (world.is_public, world.runs_git) = (true, true);
    drop(world);
    (scene, commit)
}

/// The commit that was read.
fn diagnose(scene: &Scene, arguments: &[&str]) -> String {
    let url = format!("{}/{REPOSITORY}/issues/{ISSUE}", scene.github.url);
    let output = run(scene
        .command("diagnose")
        .args([&url, "--format=json"])
        .args(arguments));
    assert_eq!(
        String::from_utf8_lossy(&output.stderr)
            .matches("cannot")
            .count(),
        0,
        "{output:?}"
    );
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(result["suspects"].to_string().contains(FAULTY_FILE));
    result["commit"].as_str().unwrap().into()
}

fn remote_folder(scene: &Scene) -> PathBuf {
    let mut folders = std::fs::read_dir(scene.path("data/remote")).unwrap();
    folders.next().unwrap().unwrap().path()
}

fn commits_in_mirror(scene: &Scene) -> usize {
    let mirror = Repository::open(remote_folder(scene).join("mirror.git")).unwrap();
    let mut walk = mirror.revwalk().unwrap();
    walk.push_head().unwrap();
    walk.count()
}

fn packs_in_mirror(scene: &Scene) -> usize {
    std::fs::read_dir(remote_folder(scene).join("mirror.git/objects/pack"))
        .unwrap()
        .count()
        / 2
}

#[test]
fn a_long_history_is_fetched_as_far_as_the_ranker_reads_or_a_revision_needs() {
    let (scene, first) = public_scene();
    let origin = Repository::open(scene.repository.path()).unwrap();
    let author = Signature::now("test", "test@example.com").unwrap();
    let mut tip = origin.head().unwrap().peel_to_commit().unwrap();
    for _ in 0..6_000 {
        let id = origin.commit(
            None,
            &author,
            &author,
            "Nothing",
            &tip.tree().unwrap(),
            &[&tip],
        );
        tip = origin.find_commit(id.unwrap()).unwrap();
    }
    origin
        .reference("refs/heads/main", tip.id(), true, "")
        .unwrap();

    assert_eq!(diagnose(&scene, &[]), tip.id().to_string());
    assert!((4_000..5_000).contains(&commits_in_mirror(&scene)));
    let packs = packs_in_mirror(&scene);
    diagnose(&scene, &[]);
    assert_eq!(packs_in_mirror(&scene), packs, "a fetch with nothing new");

    let newer = scene.repository.commit(&[("new.py", "pass")]);
    assert_eq!(diagnose(&scene, &[]), newer);
    assert!((4_000..5_000).contains(&commits_in_mirror(&scene)));

    assert_eq!(diagnose(&scene, &["--rev", &first]), first);
    assert_eq!(commits_in_mirror(&scene), 6_002);
}

#[test]
fn packs_do_not_pile_up() {
    let (scene, first) = public_scene();
    for round in 0..20 {
        let commit = scene
            .repository
            .commit(&[("count.txt", &format!("round{round}"))]);
        assert_eq!(diagnose(&scene, &[]), commit);
        assert!(packs_in_mirror(&scene) <= 16);
    }
    assert_eq!(diagnose(&scene, &["--rev", &first]), first);
}

#[test]
fn installing_the_app_fetches_and_indexes_the_repository() {
    for (event, action, field) in [
        ("installation", "created", "repositories"),
        ("installation_repositories", "added", "repositories_added"),
    ] {
        let (scene, _) = Scene::new();
        let server = Server::start(&mut scene.serve());
        let payload = json!({
            "action": action,
            "installation": {"id": INSTALLATION_ID},
            field: [{"id": REPOSITORY_ID, "full_name": REPOSITORY}],
        });
        assert_eq!(server.deliver(event, &payload), 200);
        eventually(|| {
            let folder = std::fs::read_dir(scene.path("data/remote"))
                .ok()?
                .next()?
                .ok()?
                .path();
            folder.join("cache/words").is_dir().then_some(())
        });
        assert_eq!(commits_in_mirror(&scene), 1);

        assert!(scene.github.world().comments.is_empty() && scene.prompts().is_empty());
    }
}

#[test]
fn a_public_repository_is_fetched_with_the_token_and_without_its_pull_requests() {
    let (scene, commit) = public_scene();
    scene.repository.set_ref("refs/pull/1/head", &commit);
    drop(scene.diagnosed("A cause"));
    let world = scene.github.world();
    assert!(!world.has_served_git_anonymously && !world.has_listed_pull_requests);
}

#[test]
fn what_a_killed_fetch_left_behind_is_mended() {
    for (file, content, is_kept) in [
        ("refs/mirror/default.lock", "", true),
        ("HEAD.lock", "", true),
        ("shallow", "junk\n", false),
        ("packed-refs", "junk\n", false),
    ] {
        let (scene, _) = public_scene();
        diagnose(&scene, &[]);
        let mirror = remote_folder(&scene).join("mirror.git");
        std::fs::write(mirror.join(file), content).unwrap();
        std::fs::write(mirror.join("witness"), "").unwrap();
        let newer = scene.repository.commit(&[("new.py", "pass")]);
        assert_eq!(diagnose(&scene, &[]), newer, "{file}");
        assert_eq!(mirror.join("witness").exists(), is_kept, "{file}");
    }
}

#[cfg(unix)]
#[test]
fn a_disk_that_takes_no_more_is_not_blamed_on_the_network() {
    let (scene, _) = public_scene();
    let mut random = fastrand::Rng::with_seed(1);
    let noise: String = std::iter::repeat_with(|| random.alphanumeric())
        .take(500_000)
        .collect();
    scene.repository.commit(&[("noise.txt", &noise)]);
    let diagnose = scene.command("diagnose");
    let mut limited = std::process::Command::new("/bin/sh");
    limited
        .args([
            "-c",
            "trap '' XFSZ; ulimit -f 100; exec \"$0\" diagnose \"$1\"",
        ])
        .arg(diagnose.get_program())
        .arg(scene.issue_url())
        .env_clear()
        .envs(
            diagnose
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
    crate::scene::assert_fails(&run(&mut limited), &["check the space"]);
}

#[test]
fn a_configuration_that_hides_everything_is_no_damage() {
    let (scene, _) = public_scene();
    scene.configure("never_read: ['*']");
    let output = run(scene.command("diagnose").arg(scene.issue_url()));
    crate::scene::assert_fails(&output, &["never_read"]);
    assert!(!String::from_utf8_lossy(&output.stderr).contains("damaged"));
    assert_eq!(commits_in_mirror(&scene), 2);
}
