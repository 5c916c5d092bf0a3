//! The ways by which a result gets onto an issue: the server, the Action, and triage's filing.

use std::path::Path;

use serde_json::json;

use crate::action;
use crate::scene::{self, ISSUE, Scene};
use crate::stage::{OnGitHub, OnGitea, Stage};
use crate::support::github::{APP_TOKEN, WORKFLOW_TOKEN};
use crate::support::repository::run;
use crate::support::server::eventually;

pub const CRASH: &str = "It crashes, please fix\nTraceback (most recent call last):\n  File \"/app/shop/discount.py\", line 3, in apply_discount\nValueError: negative total\n";

pub trait Way {
    fn stage(&self) -> &dyn Stage;

    /// Has the issue diagnosed for the first time, with the replies that are queued. `code` is a
    /// checkout of what the run reads.
    fn start(&self, code: &Path);

    /// Gives it as a maintainer, and waits until it is carried out.
    fn command(&self, text: &str) {
        let stage = self.stage();
        let comment = stage.say("maintainer", text);
        eventually(|| {
            stage
                .reactions(comment)
                .into_iter()
                .find(|name| name != "eyes")
        });
        wait_until_idle(stage.scene());
    }

    fn scene(&self) -> &Scene {
        self.stage().scene()
    }

    fn diagnose(&self, cause: &str) {
        self.scene().model.queue(scene::whole_run(cause, 3));
        self.start(self.scene().repository.path());
    }

    /// Whoever has written them, each with its id.
    fn comments(&self) -> Vec<(u64, String)> {
        let mut comments = self.stage().all_comments();
        comments.retain(|(_, text)| text.starts_with("<!-- bugsleuth"));
        comments
    }

    fn text(&self) -> String {
        self.comments().into_iter().map(|(_, text)| text).collect()
    }
}

pub fn wait_until_idle(scene: &Scene) {
    let is_over = |job: &serde_json::Value| job["finished_at"].is_string();
    eventually(|| Some(scene.jobs()).filter(|jobs| !jobs.is_empty() && jobs.iter().all(is_over)));
}

pub struct Served<S>(pub S);

impl<S: Stage> Way for Served<S> {
    fn stage(&self) -> &dyn Stage {
        &self.0
    }

    fn start(&self, _: &Path) {
        self.0.label("bug");
        wait_until_idle(self.scene());
    }
}

/// With an App's token. The stage's server gets no delivery.
pub struct InAction(pub OnGitHub);

impl InAction {
    fn handle(&self, name: &str, event: serde_json::Value) {
        let output = run(action::command(self.scene(), name, event).env("GITHUB_TOKEN", APP_TOKEN));
        assert!(output.status.success(), "{output:?}");
    }
}

impl Way for InAction {
    fn stage(&self) -> &dyn Stage {
        &self.0
    }

    fn start(&self, _: &Path) {
        self.handle("issues", action::labeled_by_maintainer("bug"));
    }

    fn command(&self, text: &str) {
        let comment = self
            .scene()
            .github
            .world()
            .add_comment(ISSUE, "maintainer", text);
        self.handle("issue_comment", scene::commented(&comment));
    }
}

/// A one-off `triage` files the issue in someone else's name, and the server takes the commands.
pub struct Filed<S> {
    stage: S,
    token: (&'static str, String),
}

impl Filed<OnGitHub> {
    pub fn on_github() -> Self {
        let stage = OnGitHub::start();
        // The next issue then gets the stage's number.
        stage.scene().copy_issue(ISSUE - 1);
        stage.scene().github.world().issues.remove(&ISSUE);
        let token = ("GITHUB_TOKEN", WORKFLOW_TOKEN.into());
        Self { stage, token }
    }
}

impl Filed<OnGitea> {
    pub fn on_gitea() -> Self {
        let mut stage = OnGitea::start();
        stage.issue += 1;
        let token = ("BUGSLEUTH_GITEA_TOKEN", stage.gitea.admin_token.clone());
        Self { stage, token }
    }
}

impl<S: Stage> Way for Filed<S> {
    fn stage(&self) -> &dyn Stage {
        &self.stage
    }

    fn start(&self, code: &Path) {
        let scene = self.scene();
        let review = json!({"id": 1, "version": "1.0", "text": CRASH, "rating": 1});
        std::fs::write(scene.path("reviews.jsonl"), review.to_string()).unwrap();
        let mut triage = self.stage.as_bot("triage");
        let tracker = format!("{}/shop", self.stage.owner());
        triage
            .args(["reviews.jsonl", "--allow-public", "--max-model-items", "0"])
            .args(["--file-issues", &tracker, "--write-interval", "0", "--repo"])
            .arg(code)
            .env("BUGSLEUTH_DATA_DIR", scene.path("elsewhere"))
            .env(self.token.0, &self.token.1);
        let output = run(scene.name_model(&mut triage));
        assert!(output.status.success(), "{output:?}");
    }
}

/// Makes a test of each function that takes a [`Way`], for each way and each forge that it has.
macro_rules! in_every_way {
    ($($scenario:ident),* $(,)?) => {
        $(mod $scenario {
            use crate::stage::{OnGitHub, OnGitea};
            use crate::ways::{Filed, InAction, Served};

            #[test]
            fn served() {
                super::$scenario(&Served(OnGitHub::start()));
            }

            #[test]
            fn in_the_action() {
                super::$scenario(&InAction(OnGitHub::start()));
            }

            #[test]
            fn filed() {
                super::$scenario(&Filed::on_github());
            }

            #[test]
            #[ignore = "needs .ci/with-gitea"]
            fn served_on_gitea() {
                super::$scenario(&Served(OnGitea::start()));
            }

            #[test]
            #[ignore = "needs .ci/with-gitea"]
            fn filed_on_gitea() {
                super::$scenario(&Filed::on_gitea());
            }
        })*
    };
}
pub(crate) use in_every_way;
