//! GitHub's objects, with every field that its schemas require. Each function takes the fields that
//! a test cares about and adds the rest. The addresses lead nowhere, since none may be used.

use serde_json::{Value, json};

use super::{APP_ID, APP_LOGIN, INSTALLATION_ID, REPOSITORY, REPOSITORY_ID, with_fields};

/// No later than any commit that a test makes, or a backtest would leave the issue out.
const LONG_AGO: &str = "1970-01-01T00:00:00Z";
const NOWHERE: &str = "payload:nowhere";
const SHA: &str = "0123456789abcdef0123456789abcdef01234567";

/// What nearly every object has, then its `NAME_url` for each of `links`, `usual` and `given`.
fn object(links: &str, usual: Value, given: &Value) -> Value {
    let mut object = json!({"id": 1, "node_id": "node", "url": NOWHERE});
    for name in links.split_whitespace() {
        object[format!("{name}_url")] = NOWHERE.into();
    }
    with_fields(with_fields(object, &usual), given)
}

fn dated(mut object: Value) -> Value {
    for field in ["created_at", "updated_at"] {
        if object.get(field).is_none() {
            object[field] = LONG_AGO.into();
        }
    }
    object
}

type Shape = fn(&Value) -> Value;

/// Completes the object, or each object of the list, at each of these JSON pointers.
fn with_parts(mut whole: Value, parts: &[(&str, Shape)]) -> Value {
    for &(pointer, shape) in parts {
        if let Some(part) = whole.pointer_mut(pointer) {
            *part = each(part, shape);
        }
    }
    whole
}

fn each(given: &Value, shape: Shape) -> Value {
    match given {
        Value::Array(items) => items.iter().map(|item| each(item, shape)).collect(),
        Value::Object(_) => shape(given),
        _ => given.clone(),
    }
}

pub fn user(given: &Value) -> Value {
    let links = "avatar events followers following gists html organizations received_events repos \
                 starred subscriptions";
    let login = given["login"].as_str().unwrap_or("maintainer");
    let kind = if login.ends_with("[bot]") {
        "Bot"
    } else {
        "User"
    };
    let usual = json!({"login": login, "type": kind, "gravatar_id": "", "site_admin": false});
    object(links, usual, given)
}

fn organization() -> Value {
    user(&json!({"login": "acme", "type": "Organization"}))
}

pub fn repository(given: &Value) -> Value {
    let links = "archive assignees blobs branches clone collaborators comments commits compare \
                 contents contributors deployments downloads events forks git git_commits git_refs \
                 git_tags hooks html issue_comment issue_events issues keys labels languages merges \
                 milestones notifications pulls releases ssh stargazers statuses subscribers \
                 subscription svn tags teams trees";
    let full_name = given["full_name"].as_str().unwrap_or(REPOSITORY);
    let usual = json!({
        "id": REPOSITORY_ID, "full_name": full_name, "name": full_name.rsplit('/').next(),
        "owner": organization(), "default_branch": "main", "pushed_at": LONG_AGO,
        "private": true, "fork": false, "archived": false, "disabled": false,
        "description": null, "homepage": null, "language": null, "license": null, "mirror_url": null,
        "has_issues": true, "has_discussions": false, "has_downloads": false, "has_pages": false,
        "has_projects": false, "has_wiki": false,
        "size": 0, "forks": 0, "forks_count": 0, "network_count": 0, "open_issues": 0,
        "open_issues_count": 0, "stargazers_count": 0, "subscribers_count": 0, "watchers": 0,
        "watchers_count": 0,
    });
    dated(object(links, usual, given))
}

/// As the events of an installation list it.
fn listed_repository(given: &Value) -> Value {
    let full = repository(given);
    let fields = ["id", "node_id", "name", "full_name", "private"];
    Value::from_iter(fields.map(|field| (field, full[field].clone())))
}

pub fn label(given: &Value) -> Value {
    let usual = json!({
        "name": "bug", "color": "d73a4a", "default": false, "description": null,
        "archived_at": null, "archived_by": null,
    });
    object("", usual, given)
}

fn issue_type(given: &Value) -> Value {
    object("", json!({"name": "Bug", "description": null}), given)
}

/// The count of each reaction.
fn reactions(given: &Value) -> Value {
    let mut counts = json!({"url": NOWHERE});
    let mut total = 0;
    for name in "+1 -1 laugh confused heart hooray eyes rocket".split(' ') {
        let count = given[name].as_u64().unwrap_or_default();
        counts[name] = count.into();
        total += count;
    }
    with_fields(counts, &json!({"total_count": total}))
}

pub fn reaction(given: &Value) -> Value {
    let usual = json!({"user": user(&json!({"login": APP_LOGIN})), "created_at": LONG_AGO});
    object("", usual, given)
}

pub fn issue(given: &Value) -> Value {
    let usual = json!({
        "number": 1, "title": "A title", "body": null, "user": {"login": "reporter"},
        "author_association": "NONE", "repository_url": format!("payload:api/repos/{REPOSITORY}"),
        "state": "open", "closed_at": (given["state"] == "closed").then_some(LONG_AGO),
        "locked": false, "active_lock_reason": null, "labels": [], "milestone": null,
        "assignee": null, "assignees": [], "comments": 0, "reactions": {},
    });
    let pull_request: Shape = |given| object("diff html patch", json!({}), given);
    with_parts(
        dated(object("comments events html labels", usual, given)),
        &[
            ("/user", user),
            ("/assignee", user),
            ("/assignees", user),
            ("/labels", label),
            ("/type", issue_type),
            ("/reactions", reactions),
            ("/pull_request", pull_request),
        ],
    )
}

pub fn comment(given: &Value) -> Value {
    let usual = json!({
        "body": "", "user": {}, "author_association": "NONE", "performed_via_github_app": null,
        "reactions": {},
    });
    let comment = dated(object("html issue", usual, given));
    with_parts(comment, &[("/user", user), ("/reactions", reactions)])
}

pub fn pull_request(given: &Value) -> Value {
    let links = "comments commits diff html issue patch review_comment review_comments statuses";
    let related = "comments commits html issue review_comment review_comments self statuses";
    let related = related
        .split(' ')
        .map(|name| (name, json!({"href": NOWHERE})));
    let usual = json!({
        "number": 1, "title": "A fix", "body": null, "user": {}, "author_association": "MEMBER",
        "state": "closed", "closed_at": LONG_AGO, "locked": false, "labels": [], "assignee": null,
        "milestone": null, "base": {}, "head": {}, "_links": Value::from_iter(related),
        "merged": true, "merged_at": LONG_AGO, "merged_by": {}, "merge_commit_sha": SHA,
        "mergeable": null, "mergeable_state": "unknown", "auto_merge": null,
        "maintainer_can_modify": false, "commits": 1, "changed_files": 1, "additions": 1,
        "deletions": 1, "comments": 0, "review_comments": 0,
    });
    with_parts(
        dated(object(links, usual, given)),
        &[
            ("/user", user),
            ("/merged_by", user),
            ("/labels", label),
            ("/base", branch),
            ("/head", branch),
        ],
    )
}

/// Of a run of GitHub Actions.
pub fn job(given: &Value) -> Value {
    let usual = json!({
        "run_id": 1, "name": "test", "status": "completed", "conclusion": "failure", "head_sha": SHA,
        "head_branch": "main", "workflow_name": "CI", "labels": [], "created_at": LONG_AGO,
        "started_at": LONG_AGO, "completed_at": LONG_AGO, "runner_id": null, "runner_name": null,
        "runner_group_id": null, "runner_group_name": null,
    });
    object("check_run html run", usual, given)
}

fn branch(given: &Value) -> Value {
    let usual = json!({"label": "acme:main", "ref": "main", "sha": SHA, "user": organization(), "repo": {}});
    with_parts(with_fields(usual, given), &[("/repo", repository)])
}

pub fn commit(given: &Value) -> Value {
    let person =
        json!({"name": "A maintainer", "email": "maintainer@example.com", "date": LONG_AGO});
    let usual = json!({
        "sha": SHA, "message": "A fix", "author": person, "committer": person, "parents": [],
        "tree": {"sha": SHA, "url": NOWHERE},
        "verification": {
            "verified": false, "reason": "unsigned", "signature": null, "payload": null, "verified_at": null,
        },
    });
    object("html", usual, given)
}

fn timeline_event(given: &Value) -> Value {
    let mut usual = json!({
        "actor": {}, "commit_id": null, "commit_url": null, "performed_via_github_app": null,
    });
    let parts: &[&str] = match given["event"].as_str().unwrap() {
        "labeled" | "unlabeled" => &["label"],
        "issue_type_added" => &["issue_type"],
        "issue_type_changed" => &["issue_type", "prev_issue_type"],
        "issue_type_removed" => &["prev_issue_type"],
        "closed" | "reopened" | "renamed" | "cross-referenced" => &[],
        // The schemas take any name, so they would not notice an invented one.
        other => panic!("`{other}` is not known as an event of the timeline"),
    };
    for part in parts {
        usual[part] = json!({});
    }
    with_parts(
        dated(object("", usual, given)),
        &[
            ("/actor", user),
            ("/label", label),
            ("/issue_type", issue_type),
            ("/prev_issue_type", issue_type),
            ("/source/issue", issue),
        ],
    )
}

pub fn file(path: &str, blob: &git2::Blob, base64: &str) -> Value {
    json!({
        "type": "file", "path": path, "name": path.rsplit('/').next(), "size": blob.size(),
        "sha": blob.id().to_string(), "encoding": "base64", "content": format!("{base64}\n"),
        "url": NOWHERE, "git_url": NOWHERE, "html_url": NOWHERE, "download_url": NOWHERE,
        "_links": {"self": NOWHERE, "git": NOWHERE, "html": NOWHERE},
    })
}

pub fn permission(login: &str, permission: &str, role: &str) -> Value {
    let user = user(&json!({"login": login, "role_name": role}));
    json!({"permission": permission, "role_name": role, "user": user})
}

/// A soundly registered App.
pub fn app(given: &Value) -> Value {
    let slug = APP_LOGIN.trim_end_matches("[bot]");
    let usual = json!({
        "id": APP_ID.parse::<u64>().unwrap(), "slug": slug, "name": slug, "description": null,
        "owner": organization(), "installations_count": 1, "events": ["issue_comment", "issues"],
        "permissions": {"contents": "read", "issues": "write", "metadata": "read"},
    });
    dated(object("external html", usual, given))
}

pub fn installation(given: &Value) -> Value {
    let app = app(&Value::Null);
    // The REST schema wants an account to have the fields of an enterprise as well as a user's.
    let account = with_fields(organization(), &json!({"name": "Acme", "slug": "acme"}));
    let usual = json!({
        "id": INSTALLATION_ID, "app_id": app["id"], "app_slug": app["slug"],
        "events": app["events"], "permissions": app["permissions"], "account": dated(account),
        "target_id": 1, "target_type": "Organization", "repository_selection": "selected",
        "single_file_name": null, "suspended_at": null, "suspended_by": null,
    });
    dated(object("access_tokens html repositories", usual, given))
}

/// An attempt to deliver a webhook.
pub fn attempt(given: &Value) -> Value {
    let status = match given["status_code"].as_u64().unwrap_or(202) {
        0 => "failed to connect to host".into(),
        200..300 => "OK".into(),
        code => format!("Invalid HTTP Response: {code}"),
    };
    let usual = json!({
        "id": 1, "guid": "guid", "delivered_at": LONG_AGO, "redelivery": false, "duration": 0.1,
        "status": status, "status_code": 202, "event": "issues", "action": null,
        "installation_id": INSTALLATION_ID, "repository_id": REPOSITORY_ID,
    });
    with_fields(usual, given)
}

/// One of `World::answers`, by its path within the repository.
pub fn answer(path: &[&str], given: &Value) -> Value {
    match path {
        ["issues", _, "timeline"] => each(given, timeline_event),
        ["issues", _, "comments"] | ["issues", "comments", _] => each(given, comment),
        ["issues"] | ["issues", _] => each(given, issue),
        ["pulls"] | ["pulls", _] | ["commits", _, "pulls"] => each(given, pull_request),
        ["git", "commits", _] => each(given, commit),
        _ => given.clone(),
    }
}

/// The payload of an event. Unless it says otherwise, its sender is the comment's author or else a
/// maintainer. A null installation is left out, as when no App is behind the delivery.
pub fn webhook(event: &str, given: &Value) -> Value {
    let is_about_access = event.starts_with("installation");
    let mut usual = match (event, given["action"].as_str()) {
        ("issues" | "issue_comment", Some("edited")) => json!({"changes": {}}),
        ("installation_repositories", _) => json!({
            "repositories_added": [], "repositories_removed": [], "requester": null,
            "repository_selection": "selected",
        }),
        _ => json!({}),
    };
    usual["sender"] = with_fields(json!({}), &given["comment"]["user"]);
    let mut payload = with_fields(usual, given);
    if payload["installation"].is_null() {
        payload.as_object_mut().unwrap().remove("installation");
    }
    let installation: Shape = match is_about_access {
        true => installation,
        false => |given| with_fields(json!({"node_id": "node"}), given),
    };
    with_parts(
        payload,
        &[
            ("/sender", user),
            ("/installation", installation),
            ("/repository", repository),
            ("/issue", issue),
            ("/comment", comment),
            ("/label", label),
            ("/type", issue_type),
            ("/repositories", listed_repository),
            ("/repositories_added", listed_repository),
            ("/repositories_removed", listed_repository),
        ],
    )
}
