//! A git repository in a temporary folder, and the real binary to run on it.

use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use git2::{Repository, RepositoryInitOptions, Signature, Time};
use tempfile::TempDir;

/// How long a test waits for anything. Only a hang comes near it.
pub const DEADLINE: Duration = Duration::from_secs(120);

pub struct TestRepository {
    folder: TempDir,
}

impl TestRepository {
    /// A work tree on the branch `main`, with no commit yet.
    pub fn empty() -> Self {
        let folder = TempDir::new().unwrap();
        let mut options = RepositoryInitOptions::new();
        options.initial_head("main").external_template(false);
        Repository::init_opts(folder.path(), &options).unwrap();
        Self { folder }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A branch or a tag, by its full name.
    #[allow(dead_code, reason = "only the bot's tests read other refs")]
    pub fn set_ref(&self, name: &str, commit: &str) {
        let repository = Repository::open(self.path()).unwrap();
        repository
            .reference(name, commit.parse().unwrap(), true, "")
            .unwrap();
    }

    /// Writes the files and commits them, even ignored ones. Returns the commit's id, which is
    /// the same on every run.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        self.commit_as("Change", files)
    }

    /// Pins a submodule, with the next commit.
    #[allow(dead_code, reason = "only the bot's tests have submodules")]
    pub fn pin(&self, path: &str, commit: &str) {
        let entry = format!("160000,{commit},{path}");
        assert!(
            run(Command::new("git").current_dir(self.path()).args([
                "update-index",
                "--add",
                "--cacheinfo",
                &entry
            ]))
            .status
            .success()
        );
    }

    pub fn commit_as(&self, message: &str, files: &[(&str, &str)]) -> String {
        let repository = Repository::open(self.path()).unwrap();
        let mut index = repository.index().unwrap();
        for (path, content) in files {
            let file = self.path().join(path);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, content).unwrap();
            index.add_path(Path::new(path)).unwrap();
        }
        index.write().unwrap();
        let tree = repository.find_tree(index.write_tree().unwrap()).unwrap();
        let author = Signature::new("test", "test@example.com", &Time::new(0, 0)).unwrap();
        let parent = repository
            .head()
            .and_then(|head| head.peel_to_commit())
            .ok();
        let parents: Vec<_> = parent.iter().collect();
        let commit = repository.commit(Some("HEAD"), &author, &author, message, &tree, &parents);
        commit.unwrap().to_string()
    }
}

/// The real binary, which inherits no setting, key or proxy from whoever runs the tests.
pub fn bugsleuth(data_dir: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bugsleuth"));
    command
        .env_clear()
        .env("BUGSLEUTH_DATA_DIR", data_dir)
        .stdin(Stdio::null());
    command
}

/// Runs a command to its end, or fails the test at the deadline.
pub fn run(command: &mut Command) -> Output {
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    receiver
        .recv_timeout(DEADLINE)
        .expect("the command hangs")
        .unwrap()
}
