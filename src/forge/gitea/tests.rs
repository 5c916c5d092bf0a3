//! The repository's API against the real Gitea of `.ci/with-gitea`.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use self::support::{Gitea as Server, Who};
use super::Gitea;
use crate::forge::Circle::{self, Developers, Everyone, Guests, SignedIn};
use crate::forge::{Forge, ForgeError, IssueFilter, IssueState, Repository, User};

#[allow(dead_code, reason = "the scenarios use the rest")]
#[path = "../../../tests/support/gitea.rs"]
mod support;

/// What that file takes from its neighbours, which need the built program.
mod repository {
    pub fn run(command: &mut std::process::Command) -> std::process::Output {
        command.output().unwrap()
    }
}

mod server {
    pub const WEBHOOK_SECRET: &str = "unused";

    pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
        let look = |_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            look()
        };
        (0..1200).find_map(look).expect("it never happened")
    }
}

/// The tests share one runtime, since they share the client's connections.
fn wait<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> =
        LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
    RUNTIME.block_on(future)
}

/// Also gives the repository's one commit.
fn start() -> (Server, String) {
    let folder = tempfile::tempdir().unwrap();
    let git = git2::Repository::init(folder.path()).unwrap();
    let mut tree = git.treebuilder(None).unwrap();
    tree.insert("a.py", git.blob(b"A = 1\n").unwrap(), 0o100_644)
        .unwrap();
    let tree = git.find_tree(tree.write().unwrap()).unwrap();
    let author = git2::Signature::now("A", "a@example.com").unwrap();
    let commit = git.commit(Some("HEAD"), &author, &author, "Start", &tree, &[]);
    (Server::new(folder.path()), commit.unwrap().to_string())
}

fn open(server: &Server, visitor: Option<&str>) -> Arc<dyn Repository> {
    let gitea = Gitea::new(&server.url, Some(server.bot_token.clone().into())).unwrap();
    wait(
        gitea
            .with_visitor(visitor.map(Into::into))
            .find(&server.repository()),
    )
    .unwrap()
}

/// The circles of the issues and of the code, where these people have written.
fn circles(
    server: &Server,
    visitor: Option<&str>,
    logins: &[&str],
) -> Result<(Circle, Circle), ForgeError> {
    let user = |login: &&str| User {
        login: login.to_string(),
        is_bot: *login == "gitea-actions",
    };
    let people: Vec<_> = logins.iter().map(user).collect();
    let audience = wait(open(server, visitor).audience_with(&Vec::from_iter(&people)))?;
    Ok((audience.issues, audience.code))
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_the_audience_follows_the_visibility_of_the_repository_and_its_owner() {
    let (server, _) = start();
    let now = || circles(&server, None, &[]).unwrap();
    assert_eq!(now(), (Developers, Developers));
    server.make_public();
    assert_eq!(now(), (Everyone, Everyone));
    server.set_org_visibility("limited");
    assert_eq!(now(), (SignedIn, SignedIn));
    server.open_issues_to(Who::Anonymous);
    assert_eq!(now(), (Everyone, SignedIn));
    server.make_org_private();
    assert_eq!(now(), (Everyone, Developers));
    server.open_issues_to(Who::Nobody);
    assert_eq!(now(), (Developers, Developers));
    server.make_private();
    server.add_team_with_issues_only(&server.add_user("guest"));
    assert_eq!(now(), (Guests, Developers));
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_persons_private_repository_is_for_its_developers() {
    let (mut server, _) = start();
    let owner = server.add_user("owner");
    server.call("operator", "POST", "/transfer", json!({"new_owner": owner}));
    server.org = owner.clone();
    assert_eq!(
        circles(&server, None, &[&owner, "reporter"]).unwrap(),
        (Developers, Developers)
    );
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_public_access_is_seen_with_no_token_and_asked_for_anew() {
    let (server, _) = start();
    let before = open(&server, None);
    assert!(!wait(before.audience()).unwrap().has_outsiders());
    server.open_issues_to(Who::Anonymous);
    assert!(!wait(before.audience()).unwrap().has_outsiders());
    let audience = wait(open(&server, None).audience()).unwrap();
    assert_eq!((audience.issues, audience.code), (Everyone, Developers));
    assert!(audience.has_outsiders() && !audience.may_see(audience.code));
    server.set_public_access(Who::Anonymous, Who::Anonymous);
    assert_eq!(circles(&server, None, &[]).unwrap(), (Everyone, Everyone));
    server.set_public_access(Who::Nobody, Who::Anonymous);
    assert_eq!(circles(&server, None, &[]).unwrap(), (Developers, Everyone));
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_stranger_who_has_written_shows_that_the_issues_are_open() {
    let (server, _) = start();
    let (stranger, member) = (server.add_user("stranger"), server.add_user("member"));
    server.add_team(&member, &["repo.code", "repo.issues", "repo.pulls"]);
    server.open_issues_to(Who::SignedIn);
    server.say(server.open_issue("A bug", ""), &stranger, "Me too");
    let known = [
        "Reporter",
        "maintainer",
        "operator",
        &member,
        "Ghost",
        "gitea-actions",
    ];
    assert_eq!(
        circles(&server, None, &known).unwrap(),
        (Developers, Developers)
    );
    assert_eq!(
        circles(&server, None, &["reporter", &stranger]).unwrap(),
        (SignedIn, Developers)
    );
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_visitor_tells_exactly_unless_it_has_been_given_access() {
    let (server, _) = start();
    let (visitor, token) = server.add_visitor();
    let now = || circles(&server, Some(&token), &["someone-who-left"]).unwrap();
    assert_eq!(now(), (Developers, Developers));
    server.open_issues_to(Who::SignedIn);
    assert_eq!(now(), (SignedIn, Developers));
    server.set_public_access(Who::Anonymous, Who::SignedIn);
    assert_eq!(now(), (Everyone, SignedIn));

    server.open_issues_to(Who::Nobody);
    server.add_team(&visitor, &["repo.code", "repo.issues"]);
    for token in [&token, &server.admin_token] {
        assert_eq!(
            circles(&server, Some(token), &[]).unwrap(),
            (Developers, Developers)
        );
    }
    for unfit in ["wrong", &server.token_of(&visitor, &["read:user"])] {
        let error = circles(&server, Some(unfit), &[]).unwrap_err().to_string();
        assert!(error.contains("BUGSLEUTH_GITEA_VISITOR_TOKEN"), "{error}");
    }
}

fn numbers(repository: &dyn Repository, filter: IssueFilter, limit: u32) -> Vec<u64> {
    let issues = wait(repository.issues(filter, limit)).unwrap();
    issues.iter().map(|issue| issue.number).collect()
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_locking_closing_and_editing_count_as_changes() {
    let (server, commit) = start();
    let repository = open(&server, None);
    let [locked, closed, edited, _] = [(); 4].map(|()| server.open_issue("A bug", "Old"));
    // Gitea keeps times in whole seconds.
    std::thread::sleep(Duration::from_millis(1100));
    let changed = IssueFilter::ChangedSince(Timestamp::now());
    assert!(numbers(&*repository, changed, 100).is_empty());
    server.lock(locked);
    wait(repository.close_issue(closed, "A double")).unwrap();
    wait(repository.edit_issue(edited, "New")).unwrap();
    assert_eq!(
        numbers(&*repository, changed, 100),
        [edited, closed, locked]
    );
    let closed = wait(repository.issue(closed)).unwrap();
    assert!(closed.state == IssueState::Closed && closed.body == "A double");

    let has = |commit: &str| wait(repository.has_commit(commit)).unwrap();
    assert_eq!(
        [&commit, &"1".repeat(40), "main", ""].map(has),
        [true, false, false, false]
    );
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_label_is_found_in_any_case_twice_over_and_in_the_organisation() {
    let (mut server, _) = start();
    let (own, shared) = (
        format!("repos/{}/labels", server.repository()),
        format!("orgs/{}/labels", server.org),
    );
    for (place, name) in [
        (&own, "BugSleuth"),
        (&own, "twice"),
        (&own, "twice"),
        (&shared, "shared"),
        (&own, "both"),
        (&shared, "Both"),
    ] {
        let label: Value = server.api(
            "operator",
            "POST",
            place,
            json!({"name": name, "color": "#ffffff"}),
        );
        server.call(
            "maintainer",
            "POST",
            "/issues",
            json!({"title": name, "labels": [label["id"]]}),
        );
    }
    // These fill the first page.
    for _ in 0..50 {
        server.open_issue("Another", "");
    }
    for token in [server.bot_token.clone(), server.token_with(&["all"])] {
        server.bot_token = token;
        let repository = open(&server, None);
        let labelled = |name| numbers(&*repository, IssueFilter::Labelled(name), 2);
        assert_eq!(
            ["bugsleuth", "twice", "shared", "both", "unknown"].map(labelled),
            [&[1][..], &[3, 2], &[4], &[6, 5], &[]]
        );
    }
}
