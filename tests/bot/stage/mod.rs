//! A running bot on either forge, and what people do there.

mod on_gitea;

use std::process::Command;

use serde_json::{Value, json};

pub use self::on_gitea::OnGitea;
use crate::scene::{self, ISSUE, Scene, payload};
use crate::support::gitea::Gitea;
use crate::support::github::{APP_LOGIN, OtherRepository, REPOSITORY};
use crate::support::repository::{TestRepository, run};
use crate::support::server::{ADMIN_TOKEN, Server, eventually};

pub const TITLE: &str = "Cart total is wrong with a coupon";
pub const BODY: &str =
    "With a 10 percent discount coupon, `cart_total` of 200 is 190 instead of 180.";

/// The later look comes within most scenarios, so they also show that it changes nothing.
const SETTINGS: [(&str, &str); 2] = [
    ("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN),
    ("BUGSLEUTH_RECHECK_AFTER", "2s"),
];

/// Each has a private repository with the scene's code, and one issue by `reporter`.
pub trait Stage {
    fn scene(&self) -> &Scene;
    fn server(&self) -> &Server;
    /// Where the repository's files of a commit are shown.
    fn files_url(&self) -> String;
    /// As `maintainer`.
    fn label(&self, name: &str);
    /// As `maintainer`, with a label that starts no run.
    fn set_label(&self, name: &str, is_on: bool);
    /// In the order of the alphabet.
    fn labels(&self) -> Vec<String>;
    /// Returns the comment's id.
    fn say(&self, user: &str, text: &str) -> u64;
    fn attach(&self, name: &str, content: impl AsRef<[u8]>)
    where
        Self: Sized;
    /// One line, with a text file attached as the forge does it.
    fn say_with_file(&self, user: &str, line: &str, name: &str, content: &str);
    fn bot_name(&self) -> String;
    fn make_public(&self);
    /// The owner of the repository.
    fn owner(&self) -> String;
    /// Another repository of that owner's, to which the bot has access.
    fn add_repository(&self, name: &str, code: &TestRepository, is_public: bool);
    /// A command with the bot's own settings.
    fn as_bot(&self, subcommand: &str) -> Command;
    /// Lands a commit on the default branch, and returns it.
    fn commit(&self, files: &[(&str, &str)]) -> String;
    /// Gives the default branch's commit another name.
    fn branch(&self, name: &str);
    /// Tags the default branch's commit.
    fn tag(&self, name: &str);
    /// Of the issue.
    fn number(&self) -> u64;
    /// Another issue with the same report, labelled `bug`. Returns its number.
    fn label_twin(&self) -> u64;
    fn edit_issue(&self, body: &str);
    fn lock(&self);
    /// Each with its id.
    fn all_comments(&self) -> Vec<(u64, String)>;
    fn our_comments(&self) -> Vec<(u64, String)>;
    fn our_comments_on(&self, issue: u64) -> Vec<(u64, String)>;
    fn reactions(&self, comment: u64) -> Vec<String>;
    fn thumb_up(&self, comment: u64);
    /// Lands a commit that closes the issue.
    fn fix(&self, path: &str, content: &str);
    /// The issue, which has the label `bug`. It is closed first if it is open.
    fn reopen(&self, user: &str);

    #[track_caller]
    fn our_comment(&self) -> String {
        let mut ours = self.our_comments();
        assert_eq!(ours.len(), 1, "{ours:#?}");
        ours.remove(0).1
    }

    /// Returns our comments on a twin once there are any.
    fn diagnose_twin(&self) -> Vec<String> {
        let twin = self.label_twin();
        let ours = eventually(|| Some(self.our_comments_on(twin)).filter(|ours| !ours.is_empty()));
        ours.into_iter().map(|(_, text)| text).collect()
    }

    /// Says it, and waits until one more job has ended in this way.
    #[track_caller]
    fn tell(&self, user: &str, text: &str, ending: &str) -> u64 {
        let before = self.server().attempts(ending);
        let comment = self.say(user, text);
        self.server().wait_for(ending, before + 1);
        comment
    }

    /// All our comments, without what differs between forges and runs.
    fn snapshot(&self) -> String {
        let comments: Vec<_> = self
            .our_comments()
            .into_iter()
            .map(|(_, text)| text)
            .collect();
        let files = self.files_url();
        let home = files
            .trim_end_matches("/blob")
            .trim_end_matches("/src/commit");
        let text = comments
            .join("\n\n=====\n\n")
            .replace(&files, "FILES")
            .replace(home, "HOME");
        let varying =
            regex::Regex::new(r"\b[0-9a-f]{40}\b|`[0-9a-f]{7}`|\d{4}-\d\d-\d\d|(reply )\d+")
                .unwrap();
        varying.replace_all(&text, "$1…").into_owned()
    }

    /// Has the issue labelled and diagnosed with this cause.
    fn diagnose(&self, cause: &str) {
        self.scene().model.queue(scene::whole_run(cause, 3));
        self.label("bug");
        self.server().wait_for("done", 1);
    }
}

pub struct OnGitHub {
    scene: Scene,
    server: Server,
}

impl OnGitHub {
    pub fn start() -> Self {
        let (scene, _) = Scene::new();
        let server = Server::start(scene.serve().envs(SETTINGS));
        Self { scene, server }
    }
}

fn names(labels: &[Value]) -> Vec<String> {
    let mut names = Vec::from_iter(
        labels
            .iter()
            .map(|label| label["name"].as_str().unwrap().to_owned()),
    );
    names.sort();
    names
}

impl Stage for OnGitHub {
    fn set_label(&self, name: &str, is_on: bool) {
        (self.scene.github.world()).set_label(ISSUE, name, is_on, "maintainer");
    }

    fn labels(&self) -> Vec<String> {
        let labels = self.scene.github.world().issues[&ISSUE].fields["labels"].clone();
        names(labels.as_array().map_or(&[], Vec::as_slice))
    }

    fn owner(&self) -> String {
        "acme".into()
    }

    fn add_repository(&self, name: &str, code: &TestRepository, is_public: bool) {
        let other = OtherRepository {
            name: format!("acme/{name}"),
            git_dir: code.path().into(),
            is_public,
            is_installed: !is_public,
        };
        self.scene.github.world().others.push(other);
    }

    fn as_bot(&self, subcommand: &str) -> Command {
        self.scene.as_app(subcommand)
    }

    fn scene(&self) -> &Scene {
        &self.scene
    }

    fn server(&self) -> &Server {
        &self.server
    }

    fn files_url(&self) -> String {
        format!("{}/{REPOSITORY}/blob", self.scene.github.url)
    }

    fn label(&self, name: &str) {
        assert!(self.server.deliver("issues", &scene::labeled(name)) < 300);
    }

    fn say(&self, user: &str, text: &str) -> u64 {
        self.scene.say(&self.server, user, text)
    }

    fn say_with_file(&self, user: &str, line: &str, name: &str, content: &str) {
        let path = format!("/user-attachments/files/2/{name}");
        let text = format!("{line} [{name}]({}{path})", self.scene.github.url);
        self.scene.github.world().files.insert(path, content.into());
        self.say(user, &text);
    }

    fn bot_name(&self) -> String {
        APP_LOGIN.trim_end_matches("[bot]").into()
    }

    fn make_public(&self) {
        self.scene.github.world().is_public = true;
    }

    fn commit(&self, files: &[(&str, &str)]) -> String {
        self.scene.repository.commit(files)
    }

    fn branch(&self, name: &str) {
        let head = self.scene.repository.commit(&[]);
        self.scene
            .repository
            .set_ref(&format!("refs/heads/{name}"), &head);
    }

    fn tag(&self, name: &str) {
        let repository = git2::Repository::open(self.scene.repository.path()).unwrap();
        let head = repository.refname_to_id("HEAD").unwrap().to_string();
        self.scene
            .repository
            .set_ref(&format!("refs/tags/{name}"), &head);
    }

    fn number(&self) -> u64 {
        ISSUE
    }

    fn label_twin(&self) -> u64 {
        let number = self.scene.github.world().issues.keys().last().unwrap() + 1;
        self.scene.copy_issue(number);
        self.scene
            .github
            .world()
            .issues
            .get_mut(&number)
            .unwrap()
            .fields["state"] = "open".into();
        scene::label_issue(&self.server, number);
        number
    }

    fn edit_issue(&self, body: &str) {
        self.scene.write_issue(TITLE, Some(body));
    }

    fn lock(&self) {
        self.scene.set_on_issue("locked", true.into());
    }

    fn all_comments(&self) -> Vec<(u64, String)> {
        let comments = self.scene.github.world().comments.clone().into_iter();
        comments.map(|comment| (comment.id, comment.body)).collect()
    }

    fn attach(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = format!("/user-attachments/files/1/{name}");
        let link = format!("[{name}]({}{path})", self.scene.github.url);
        self.scene
            .github
            .world()
            .files
            .insert(path, content.as_ref().into());
        let body = self.scene.github.world().issues[&ISSUE].body.clone();
        let body = format!("{}\n\n{link}", body.unwrap_or_default());
        self.scene.write_issue(TITLE, Some(&body));
    }

    fn our_comments(&self) -> Vec<(u64, String)> {
        self.our_comments_on(ISSUE)
    }

    fn our_comments_on(&self, issue: u64) -> Vec<(u64, String)> {
        let comments = self.scene.github.world().comments.clone();
        let ours = comments
            .into_iter()
            .filter(|comment| comment.author == APP_LOGIN && comment.issue == issue);
        ours.map(|comment| (comment.id, comment.body)).collect()
    }

    fn reactions(&self, comment: u64) -> Vec<String> {
        self.scene.reactions(comment)
    }

    fn thumb_up(&self, comment: u64) {
        let mut world = self.scene.github.world();
        let found = world.comments.iter_mut().find(|other| other.id == comment);
        found.unwrap().reactions.push("+1".into());
    }

    fn reopen(&self, user: &str) {
        self.scene.set_on_issue("state", "open".into());
        assert!(self.server.deliver("issues", &scene::reopened(user)) < 300);
    }

    fn fix(&self, path: &str, content: &str) {
        let commit = self.scene.repository.commit(&[(path, content)]);
        self.scene.set_on_issue("state", "closed".into());
        let timeline = json!([{"event": "closed", "commit_id": commit}]);
        self.scene
            .github
            .world()
            .answers
            .insert(format!("issues/{ISSUE}/timeline"), timeline);
        assert!(self.server.deliver("issues", &payload("closed")) < 300);
    }
}

/// Makes two tests of each function that takes a [`Stage`].
macro_rules! on_both_forges {
    ($($scenario:ident),* $(,)?) => {
        mod on_the_fake_github {
            $(#[test]
            fn $scenario() {
                super::$scenario(&crate::stage::OnGitHub::start());
            })*
        }

        mod on_gitea {
            $(#[test]
            #[ignore = "needs .ci/with-gitea"]
            fn $scenario() {
                super::$scenario(&crate::stage::OnGitea::start());
            })*
        }
    };
}
pub(crate) use on_both_forges;
