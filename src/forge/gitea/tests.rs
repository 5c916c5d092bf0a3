//! The repository's API against the real Gitea of `.ci/with-gitea`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};

use self::support::{Gitea as Server, Who};
use super::Gitea;
use crate::forge::Circle::{self, Developers, Everyone, Guests, SignedIn};
use crate::forge::{Forge, ForgeError, IssueFilter, IssueState, Repository, User};

#[allow(dead_code, reason = "the scenarios use the rest")]
#[path = "../../../tests/support/gitea.rs"]
mod support;

#[allow(dead_code, reason = "the scenarios use the rest")]
#[path = "../../../tests/support/paging_proxy.rs"]
mod paging_proxy;

/// What the first of these files takes from its neighbours, which need the built program.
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
    let gitea = Gitea::new(&server.proxy.url, Some(server.bot_token.clone().into())).unwrap();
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
fn on_gitea_an_edit_that_loses_a_race_is_made_again() {
    let (server, _) = start();
    let repository = open(&server, None);
    let issue = server.open_issue("A bug", "Old");
    wait(repository.create_comment(issue, "Old")).unwrap();
    let comment = server.our_comments(issue)[0].0;
    let lose_once = |answer: StatusCode| {
        let is_first = AtomicBool::new(true);
        server.proxy.set_fault(move |_, status, _| {
            if is_first.swap(false, Ordering::Relaxed) {
                *status = answer;
            }
        });
    };
    // These are what Gitea 1.25 answers the slower of two.
    lose_once(StatusCode::BAD_REQUEST);
    wait(repository.edit_issue(issue, "New")).unwrap();
    lose_once(StatusCode::INTERNAL_SERVER_ERROR);
    wait(repository.edit_comment(comment, "New")).unwrap();
    assert_eq!(server.our_comments(issue), [(comment, "New".into())]);

    lose_once(StatusCode::FORBIDDEN);
    assert!(wait(repository.edit_comment(comment, "Newer")).is_err());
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

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_every_list_is_read_whole_from_pages_of_one_entry() {
    let (server, _) = start();
    let issues = [(); 3].map(|()| server.open_issue("A bug", ""));
    let comments = ["One", "Two", "Three"].map(|text| server.say(1, "reporter", text));
    for (user, content) in [("reporter", "+1"), ("maintainer", "+1"), ("operator", "-1")] {
        let path = format!("/issues/comments/{}/reactions", comments[0]);
        server.call(user, "POST", &path, json!({"content": content}));
    }
    server.label(1, "bug");
    for name in ["first", "second"] {
        let config = json!({"url": format!("http://127.0.0.1:1/{name}"), "content_type": "json"});
        server.call(
            "operator",
            "POST",
            "/hooks",
            json!({"type": "gitea", "config": config}),
        );
    }
    server.proxy.set_max_page_size(1);
    let check = || {
        let repository = open(&server, None);
        let read = wait(repository.comments(1)).unwrap();
        assert_eq!(
            Vec::from_iter(read.iter().map(|comment| comment.id)),
            comments
        );
        assert_eq!(wait(repository.thumbs(1, comments[0])).unwrap(), (2, 1));
        assert_eq!(wait(repository.labels()).unwrap(), ["bug", "urgent"]);
        assert!(wait(repository.was_ever_labelled(1)).unwrap());
        assert!(wait(repository.permission("maintainer")).unwrap().is_some());
        assert_eq!(
            numbers(&*repository, IssueFilter::Open, 9).len(),
            issues.len()
        );
        let known = circles(&server, None, &["reporter", "maintainer"]);
        assert_eq!(known.unwrap(), (Developers, Developers));
    };
    check();
    // A later release may give pages to the routes that have none today.
    server.proxy.set_fault(|url, _, body| {
        let page = url
            .query_pairs()
            .find(|(name, _)| name == "page")
            .unwrap()
            .1;
        if let Some(all) = body.as_array_mut()
            && [
                "/comments",
                "/reactions",
                "/assignees",
                "/reviewers",
                "/teams",
            ]
            .iter()
            .any(|route| url.path().ends_with(route))
        {
            *all = Vec::from_iter(all.get(page.parse::<usize>().unwrap() - 1).cloned());
        }
    });
    check();
    server.add_team_with_issues_only(&server.add_user("reader"));
    assert_eq!(circles(&server, None, &[]).unwrap().0, Guests);
    let admin = Gitea::new(&server.proxy.url, Some(server.admin_token.clone().into())).unwrap();
    let hooks = wait(admin.hooks(super::HookOwner::Repository(&server.repository())));
    assert_eq!(hooks.unwrap().len(), 2);
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_bad_entry_is_left_out_unless_it_may_be_our_comment_or_a_team_of_guests() {
    let (server, _) = start();
    for _ in 0..2 {
        server.open_issue("A bug", "");
    }
    server.say(1, "reporter", "Theirs");
    server.say(1, &server.bot, "Ours");
    let repository = open(&server, None);
    let spoil = |route: &'static str, pointer: &'static str, value: Value| {
        server.proxy.set_fault(move |url, _, body| {
            if url.path().ends_with(route)
                && let Some(part) = body.pointer_mut(pointer)
            {
                *part = value.clone();
            }
        });
    };
    let count = || wait(repository.comments(1)).ok().map(|all| all.len());
    for (pointer, value, expected) in [
        ("/0/body", json!(7), Some(1)),
        ("/1/assets", json!([null]), Some(2)),
        ("/1/body", Value::Null, None),
        ("/1", Value::Null, None),
    ] {
        spoil("/comments", pointer, value);
        assert_eq!(count(), expected, "{pointer}");
    }
    for blank in [Value::Null, json!({"id": 0, "number": 0, "state": "open"})] {
        spoil("/issues", "/0", blank);
        assert_eq!(numbers(&*repository, IssueFilter::Open, 9), [1]);
    }
    spoil("/labels", "/0", Value::Null);
    assert_eq!(wait(repository.labels()).unwrap(), ["urgent"]);
    spoil("/teams", "/0", Value::Null);
    assert_eq!(circles(&server, None, &[]).unwrap().0, Guests);
}
