//! Checkouts that libgit2 cannot read whole.

use std::path::PathBuf;
use std::process::Command;

use crate::action;
use crate::scene::{FAULTY_FILE, Scene, whole_run};
use crate::support::repository::run;

fn checkout(scene: &Scene) -> PathBuf {
    scene.path("checkout")
}

fn git(scene: &Scene, arguments: &str) {
    let output = run(Command::new("git")
        .current_dir(checkout(scene))
        .args(arguments.split(' ')));
    assert!(output.status.success(), "{output:?}");
}

/// Runs the Action, and `locate` in a folder below the top. Returns what the latter says.
fn assert_is_read(scene: &Scene) -> String {
    scene.model.queue(whole_run("From the disk", 3));
    let event = action::labeled_by_maintainer("bug");
    let output =
        run(action::command(scene, "issues", event).env("GITHUB_WORKSPACE", checkout(scene)));
    assert!(output.status.success(), "{output:?}");
    let comment = scene.github.world().comments[0].body.clone();
    assert!(
        comment.contains("From the disk") && comment.contains(FAULTY_FILE),
        "{comment}"
    );

    std::fs::write(scene.path("report.md"), "cart_total calls apply_discount").unwrap();
    let mut locate = scene.command("locate");
    locate.arg(scene.path("report.md")).arg("--repo");
    let output = run(locate.arg(checkout(scene).join("shop")));
    let found = String::from_utf8_lossy(&output.stdout);
    assert!(
        found.contains("discount.py") && !found.contains("cart.py"),
        "{output:?}"
    );
    String::from_utf8(output.stderr).unwrap()
}

fn scene() -> Scene {
    let (scene, _) = Scene::new();
    scene.configure("never_read: [/shop/cart.py]");
    scene
        .repository
        .commit(&[("docs/deep/guide.md", "A guide")]);
    std::fs::create_dir(checkout(&scene)).unwrap();
    git(
        &scene,
        &format!("clone {} .", scene.repository.path().display()),
    );
    scene
}

#[test]
fn a_split_or_sparse_index_is_done_without() {
    for change in [
        "update-index --split-index",
        "sparse-checkout set --cone --sparse-index shop .github",
    ] {
        let scene = scene();
        git(&scene, change);
        assert!(
            assert_is_read(&scene).contains("without git's index"),
            "{change}"
        );
    }
}

/// Only the settings are changed, which is all that libgit2 looks at, so any version of git will do.
#[test]
fn with_reftable_or_sha256_the_files_are_read_without_history() {
    for extension in [
        "extensions.refstorage reftable",
        "extensions.objectformat sha256",
    ] {
        let scene = scene();
        git(&scene, "config core.repositoryformatversion 1");
        git(&scene, &format!("config {extension}"));
        assert!(
            assert_is_read(&scene).contains("without history"),
            "{extension}"
        );
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs root"]
fn as_root_another_users_checkout_is_read_without_history() {
    let scene = scene();
    std::os::unix::fs::chown(checkout(&scene), Some(1001), None).unwrap();
    let said = assert_is_read(&scene);
    assert!(
        said.contains("without history") && said.contains("safe.directory"),
        "{said}"
    );
}
