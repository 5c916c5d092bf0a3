//! Copies of the SQLite database, and who can read them.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Output;
use std::time::{Duration, SystemTime};

use crate::scene::{Scene, assert_fails, label_issue};
use crate::support::database;
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

const DATABASE: &str = "data/bugsleuth.db";
const COPY: &str = "data/bugsleuth.db.version-8";

/// With five jobs, in a file that anyone can read.
fn left_by_an_earlier_release() -> Scene {
    let (scene, _) = Scene::new();
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/databases/sqlite-8.db");
    fs::create_dir(scene.path("data")).unwrap();
    fs::copy(sample, scene.path(DATABASE)).unwrap();
    fs::set_permissions(scene.path(DATABASE), Permissions::from_mode(0o644)).unwrap();
    scene
}

fn number(scene: &Scene, file: &str, sql: &'static str) -> i64 {
    database::number(&format!("sqlite:{}", scene.path(file).display()), sql).unwrap()
}

fn version(scene: &Scene, file: &str) -> i64 {
    number(scene, file, "SELECT max(version) FROM _sqlx_migrations")
}

fn mode(scene: &Scene, file: &str) -> u32 {
    scene.path(file).metadata().unwrap().permissions().mode() & 0o777
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().flatten();
    let mut names = Vec::from_iter(entries.map(|entry| entry.file_name().display().to_string()));
    names.sort();
    names
}

fn back_up(scene: &Scene, file: &str) -> Output {
    run(scene.command("backup").arg(file))
}

#[test]
fn a_backup_beside_a_server_has_every_acknowledged_job_and_restores() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve_without_model());
    for issue in 1..=19 {
        scene.copy_issue(issue);
        label_issue(&server, issue);
    }
    let file = "a 'copy' ?#%20é.db";
    let output = back_up(&scene, file);
    assert!(output.status.success(), "{output:?}");
    for file in [
        file,
        DATABASE,
        "data/bugsleuth.db-wal",
        "data/bugsleuth.db-shm",
    ] {
        assert_eq!(mode(&scene, file), 0o600, "{file}");
    }
    assert_eq!(server.get("/readyz").0, 200);
    drop(server);

    fs::remove_dir_all(scene.path("data")).unwrap();
    fs::create_dir(scene.path("data")).unwrap();
    fs::rename(scene.path(file), scene.path(DATABASE)).unwrap();
    assert_eq!(scene.jobs().len(), 19);
    assert!(!names_in(&scene.path("data")).concat().contains("version"));
}

#[test]
fn a_backup_neither_migrates_nor_overwrites_nor_leaves_half_a_file() {
    let scene = left_by_an_earlier_release();
    fs::create_dir(scene.path("kept")).unwrap();
    assert!(back_up(&scene, "kept/first.db").status.success());
    assert_eq!(
        [version(&scene, DATABASE), version(&scene, "kept/first.db")],
        [8, 8]
    );

    for taken in ["kept/first.db", "kept", DATABASE] {
        assert_fails(&back_up(&scene, taken), &[taken, "exists already"]);
    }
    assert_fails(
        &back_up(&scene, "nowhere/a.db"),
        &["nowhere/a.db", "there is no folder"],
    );
    assert_fails(&back_up(&scene, "new/"), &["no name for a file"]);
    let mut damaged = fs::read(scene.path(DATABASE)).unwrap();
    let middle = damaged.len() / 2;
    damaged[middle..].fill(0xff);
    fs::write(scene.path(DATABASE), damaged).unwrap();
    assert_fails(&back_up(&scene, "kept/second.db"), &["cannot copy"]);
    assert_eq!(names_in(&scene.path("kept")), ["first.db"]);
}

#[test]
fn a_backup_needs_a_sqlite_database() {
    let (scene, _) = Scene::new();
    assert_fails(&back_up(&scene, "a.db"), &["there is no database"]);
    let flags = ["a.db", "--database-url", "postgres://127.0.0.1:1/none"];
    assert_fails(&run(scene.command("backup").args(flags)), &["pg_dump"]);
    assert!(!scene.path("a.db").exists() && !scene.path(DATABASE).exists());
}

#[test]
fn processes_that_start_together_keep_one_copy_and_migrate_once() {
    let scene = left_by_an_earlier_release();
    let outputs = std::thread::scope(|scope| {
        let commands = [(); 6].map(|()| scene.command("jobs"));
        let threads = commands.map(|mut command| scope.spawn(move || run(&mut command)));
        threads.map(|thread| thread.join().unwrap())
    });
    assert!(
        outputs.iter().all(|output| output.status.success()),
        "{outputs:?}"
    );
    let tells = |output: &&Output| String::from_utf8_lossy(&output.stderr).contains(COPY);
    assert_eq!(outputs.iter().filter(tells).count(), 1, "{outputs:?}");
    assert!(version(&scene, DATABASE) > 8 && version(&scene, COPY) == 8);
    assert_eq!(number(&scene, COPY, "SELECT count(*) FROM jobs"), 5);
    assert_eq!([mode(&scene, DATABASE), mode(&scene, COPY)], [0o600; 2]);
}

#[test]
fn a_second_upgrade_after_going_back_keeps_the_newer_data() {
    let scene = left_by_an_earlier_release();
    fs::write(scene.path(COPY), "from the first upgrade").unwrap();
    scene.jobs();
    assert_eq!(number(&scene, COPY, "SELECT count(*) FROM jobs"), 5);
}

#[test]
fn nothing_is_migrated_without_a_copy_or_under_an_older_server() {
    let scene = left_by_an_earlier_release();
    fs::create_dir(scene.path(COPY)).unwrap();
    assert_fails(&run(&mut scene.command("jobs")), &["left as it was", COPY]);
    assert!(
        !names_in(&scene.path("data"))
            .concat()
            .contains("unfinished")
    );
    fs::remove_dir(scene.path(COPY)).unwrap();

    let older_server = File::create(scene.path("data/bugsleuth.lock")).unwrap();
    older_server.lock().unwrap();
    assert_fails(&run(&mut scene.command("jobs")), &["older release", "stop"]);
    assert!(back_up(&scene, "a.db").status.success());
    assert_eq!(version(&scene, DATABASE), 8);
}

#[test]
fn the_copy_goes_after_a_week_and_a_backup_stays() {
    let scene = left_by_an_earlier_release();
    assert!(back_up(&scene, "data/bugsleuth.db.backup").status.success());
    let age = |file: &str, days: u64| {
        let time = SystemTime::now() - Duration::from_hours(24 * days);
        File::open(scene.path(file))
            .unwrap()
            .set_modified(time)
            .unwrap();
    };
    age("data/bugsleuth.db.backup", 8);
    let _server = Server::start(scene.serve_without_model().env("BUGSLEUTH_LEASE", "2s"));
    age(COPY, 6);
    scene.jobs();
    age(COPY, 8);
    eventually(|| (!scene.path(COPY).exists()).then_some(()));
    assert!(scene.path("data/bugsleuth.db.backup").exists());
}

#[test]
fn the_log_of_an_earlier_release_is_closed_to_others_too() {
    let (scene, _) = Scene::new();
    let _server = Server::start(&mut scene.serve_without_model());
    let files = ["", "-wal", "-shm"].map(|suffix| format!("{DATABASE}{suffix}"));
    for file in &files {
        fs::set_permissions(scene.path(file), Permissions::from_mode(0o644)).unwrap();
    }
    scene.jobs();
    assert_eq!(files.map(|file| mode(&scene, &file)), [0o600; 3]);
}
