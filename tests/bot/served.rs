//! Who gets the bot's work, and its pages.

use serde_json::Value;

use crate::scene::Scene;
use crate::stage::{BODY, TITLE};
use crate::support::database;
use crate::support::gitea::Gitea;
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

/// Nothing listens there, so every delivery is missed.
const NOWHERE: &str = "http://127.0.0.1:1";

/// A bot that is a member of the organisation's repository, which has no hook yet.
struct Member {
    scene: Scene,
    gitea: Gitea,
}

impl Member {
    fn new() -> Self {
        let (scene, _) = Scene::new();
        let gitea = Gitea::new(scene.repository.path());
        Self { scene, gitea }
    }

    /// Returns once it has caught up.
    fn serve(&self, owners: &str) -> Server {
        let mut command = self.scene.serve_without_model();
        command.envs([
            ("BUGSLEUTH_REDELIVER_EVERY", "100ms"),
            ("BUGSLEUTH_OWNERS", owners),
        ]);
        let server = Server::start(self.gitea.aim(&mut command));
        let looked_at = || self.number("SELECT at FROM marks WHERE name = 'deliveries settled'");
        for _ in 0..2 {
            let before = looked_at();
            eventually(|| (looked_at() > before).then_some(()));
        }
        server
    }

    /// Labels a new issue while the bot is down, and starts it.
    fn catches_up(&self, owners: &str) -> bool {
        let issue = self.gitea.open_issue(TITLE, BODY);
        self.gitea.label(issue, "bug");
        let _server = self.serve(owners);
        let has_job = self.scene.jobs().iter().any(|job| job["issue"] == issue);
        if has_job {
            eventually(|| self.gitea.our_comments(issue).pop());
        }
        has_job
    }

    /// Returns its warnings.
    fn set_up(&self, url: &str, place: [&str; 2], database: &str) -> String {
        let mut setup = self.scene.command("setup");
        self.gitea.aim(&mut setup).args(["--url", url]).args(place);
        setup.env("BUGSLEUTH_GITEA_TOKEN", &self.gitea.admin_token);
        let output = run(setup.env("BUGSLEUTH_DATABASE_URL", database));
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    fn number(&self, sql: &'static str) -> Option<i64> {
        database::number(&self.scene.database_url(), sql)
    }
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_adding_the_bot_to_a_repository_gets_no_run_unless_its_owner_is_named() {
    let member = Member::new();
    assert!(!member.catches_up("") && !member.catches_up("another"));
    assert!(member.catches_up(&member.gitea.org));
    assert!(!member.catches_up(""));
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_what_setup_or_backlog_has_named_is_caught_up_on() {
    let [by_name, by_org, by_backlog] = [(); 3].map(|()| Member::new());
    assert_eq!(
        by_name.set_up(NOWHERE, ["--repository", &by_name.gitea.repository()], ""),
        ""
    );
    assert_eq!(by_org.set_up(NOWHERE, ["--org", &by_org.gitea.org], ""), "");
    let mut backlog = by_backlog.scene.command("backlog");
    let output = run(by_backlog
        .gitea
        .aim(&mut backlog)
        .arg(by_backlog.gitea.repository()));
    assert!(output.status.success(), "{output:?}");
    for member in [by_name, by_org, by_backlog] {
        assert!(member.catches_up("") && !member.catches_up("another"));
    }
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_one_signed_delivery_is_remembered_until_the_repository_is_deleted() {
    let member = Member::new();
    let gitea = &member.gitea;
    let hook_up = || {
        let server = member.serve("");
        let warning = member.set_up(&server.url, ["--org", &gitea.org], "no database");
        assert!(warning.contains("first delivery"), "{warning}");
        server
    };
    let marked_at = || member.number("SELECT at FROM marks WHERE name LIKE 'served repository %'");
    let server = hook_up();
    let issue = gitea.open_issue(TITLE, BODY);
    let first = eventually(marked_at);
    gitea.label(issue, "bug");
    server.wait_for("done", 1);
    assert_eq!(marked_at(), Some(first));
    drop(server);
    assert!(member.catches_up(""));

    let _server = hook_up();
    gitea.call("operator", "DELETE", "", Value::Null);
    eventually(|| marked_at().is_none().then_some(()));
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_an_earlier_releases_job_counts_only_if_catching_up_could_not_have_made_it() {
    let member = Member::new();
    assert!(member.catches_up(&member.gitea.org));
    for (job, is_proof) in [
        ("cause = 'labeled'", false),
        ("cause = 'opened', labels = ''", false),
        ("cause = 'reply', delivery = 'comment 1'", false),
        ("cause = 'reply', delivery = 'the id of a delivery'", true),
        ("cause = 'opened', labels = 'bug'", true),
        ("cause = 'backlog', labels = ''", true),
    ] {
        let as_released = format!(
            "DELETE FROM marks WHERE name LIKE 'served %';
             UPDATE jobs SET {job}, state = 'done' WHERE id = (SELECT min(id) FROM jobs)"
        );
        database::execute(&member.scene.database_url(), &as_released);
        assert_eq!(member.catches_up(""), is_proof, "{job}");
    }
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_doctor_asks_for_a_visitor_where_a_repository_is_private() {
    let Member { scene, gitea } = Member::new();
    let says = |visitor: &str, mark: &str, words: &str| {
        let mut doctor = scene.command("doctor");
        let output = run(gitea
            .aim(&mut doctor)
            .env("BUGSLEUTH_GITEA_VISITOR_TOKEN", visitor));
        let said = String::from_utf8(output.stdout).unwrap();
        let line = said.lines().find(|line| line.contains("Audience"));
        assert!(
            line.is_some_and(|line| line.starts_with(mark) && line.contains(words)),
            "{said}"
        );
    };
    let (visitor, token) = gitea.add_visitor();
    says("", "warn", "set BUGSLEUTH_GITEA_VISITOR_TOKEN");
    says(
        "wrong",
        "FAIL",
        "BUGSLEUTH_GITEA_VISITOR_TOKEN to a valid token",
    );
    says(&token, "ok", "");
    gitea.set_role(&visitor, "read");
    says(&token, "warn", "take that access away");
    gitea.make_public();
    says("", "ok", "");
}

#[test]
fn a_short_admin_token_is_refused_at_start() {
    let (scene, _) = Scene::new();
    for short in ["a", " fifteen-letters ", "äöüäöüäöü"] {
        let output = run(scene.serve().env("BUGSLEUTH_ADMIN_TOKEN", short));
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && said.contains("openssl rand -hex 32"),
            "{output:?}"
        );
    }
}
