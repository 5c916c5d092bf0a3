//! An organisation of one test's own on the real Gitea of `.ci/with-gitea`. It has one private
//! repository, in which `maintainer` and the bot may write, and `reporter` may read.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::paging_proxy::{PagingProxy, client};
use super::repository::run;
use super::server::WEBHOOK_SECRET;

/// `.ci/with-gitea` gives it to `maintainer` and `reporter` too.
pub const PASSWORD: &str = "only-for-a-test";

/// To whom Settings > Public Access opens a part of a repository.
#[derive(Clone, Copy)]
pub enum Who {
    Anonymous,
    SignedIn,
    Nobody,
}

pub struct Gitea {
    pub url: String,
    /// All that our commands ask of Gitea goes through it.
    pub proxy: PagingProxy,
    pub admin_token: String,
    pub org: String,
    pub bot: String,
    pub bot_token: String,
}

fn variable(name: &str) -> String {
    std::env::var(name).expect("run this through .ci/with-gitea")
}

/// The status, and the body as JSON or else as a text.
fn send(request: RequestBuilder) -> (u16, Value) {
    browse(request, &mut BTreeMap::new())
}

/// The same, as a browser that keeps these cookies.
fn browse(mut request: RequestBuilder, cookies: &mut BTreeMap<String, String>) -> (u16, Value) {
    for (name, value) in &*cookies {
        request = request.header("cookie", format!("{name}={value}"));
    }
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(async {
        let response = request.send().await.unwrap();
        for cookie in response.headers().get_all("set-cookie") {
            let pair = cookie.to_str().unwrap().split(';').next().unwrap();
            let (name, value) = pair.split_once('=').unwrap();
            cookies.insert(name.into(), value.into());
        }
        let (status, text) = (response.status().as_u16(), response.text().await.unwrap());
        (status, serde_json::from_str(&text).unwrap_or(text.into()))
    })
}

fn with_file(request: RequestBuilder, field: &str, name: &str, content: &[u8]) -> RequestBuilder {
    let head = format!(
        "--cut\r\nContent-Disposition: form-data; name=\"{field}\"; filename=\"{name}\"\r\n\r\n"
    );
    request
        .header("content-type", "multipart/form-data; boundary=cut")
        .body([head.as_bytes(), content, b"\r\n--cut--\r\n"].concat())
}

/// Someone who is signed in to the pages, for what the API cannot do.
struct Session(BTreeMap<String, String>);

impl Session {
    fn of(url: &str, login: &str) -> Self {
        let (mut session, page) = (Self(BTreeMap::new()), format!("{url}/user/login"));
        let fields = [("user_name", login), ("password", PASSWORD)];
        assert_eq!(session.submit(&page, &page, fields), 303);
        session
    }

    /// Opens the page, and sends the request from there.
    fn send(&mut self, page: &str, request: RequestBuilder) -> (u16, Value) {
        assert_eq!(browse(client().get(page), &mut self.0).0, 200, "{page}");
        let token = self.0.get("_csrf").cloned().unwrap_or_default();
        browse(request.header("x-csrf-token", token), &mut self.0)
    }

    fn submit(&mut self, page: &str, target: &str, fields: [(&str, &str); 2]) -> u16 {
        let form = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .finish();
        let request = client()
            .post(target)
            .header("content-type", "application/x-www-form-urlencoded");
        self.send(page, request.body(form)).0
    }
}

impl Gitea {
    /// `suffix` tells this test's names from all others.
    pub fn with_suffix(suffix: &str, code: &Path) -> Self {
        let mut gitea = Self {
            url: variable("BUGSLEUTH_TEST_GITEA"),
            proxy: PagingProxy::start(&variable("BUGSLEUTH_TEST_GITEA")),
            admin_token: variable("BUGSLEUTH_TEST_GITEA_TOKEN"),
            org: format!("acme{suffix}"),
            bot: format!("bugsleuth{suffix}"),
            bot_token: String::new(),
        };
        let (org, bot) = (gitea.org.clone(), gitea.bot.clone());
        gitea.add_account(&bot);
        gitea.bot_token = gitea.token_with(&["write:issue", "read:repository", "read:user"]);
        gitea.api("operator", "POST", "orgs", json!({"username": org}));
        let repository = json!({"name": "shop", "private": true, "default_branch": "main"});
        gitea.api("operator", "POST", &format!("orgs/{org}/repos"), repository);
        for (user, permission) in [
            ("maintainer", "write"),
            (&bot, "write"),
            ("reporter", "read"),
        ] {
            gitea.set_role(user, permission);
        }
        for label in ["bug", "urgent"] {
            gitea.call(
                "operator",
                "POST",
                "/labels",
                json!({"name": label, "color": "#ee0701"}),
            );
        }
        gitea.push(code, "main");
        gitea
    }

    pub fn new(code: &Path) -> Self {
        Self::with_suffix(&fastrand::u32(..).to_string(), code)
    }

    fn add_account(&self, login: &str) {
        let account = json!({"username": login, "email": format!("{login}@example.com"), "password": PASSWORD, "must_change_password": false});
        self.api("operator", "POST", "admin/users", account);
    }

    /// A new account with no access. Returns its login, which starts with `name`.
    pub fn add_user(&self, name: &str) -> String {
        let login = format!("{name}{}", fastrand::u32(..));
        self.add_account(&login);
        login
    }

    /// The login, and the token for `BUGSLEUTH_GITEA_VISITOR_TOKEN`.
    pub fn add_visitor(&self) -> (String, String) {
        let login = self.add_user("visitor");
        let token = self.token_of(&login, &["read:issue", "read:repository", "read:user"]);
        (login, token)
    }

    /// Another token of the bot's.
    pub fn token_with(&self, scopes: &[&str]) -> String {
        self.token_of(&self.bot, scopes)
    }

    /// For the bot, or an account of `add_user`.
    pub fn token_of(&self, login: &str, scopes: &[&str]) -> String {
        let request = client().post(format!("{}/api/v1/users/{login}/tokens", self.url));
        let wanted = json!({"name": scopes.concat(), "scopes": scopes});
        let (_, token) = send(request.basic_auth(login, Some(PASSWORD)).json(&wanted));
        token["sha1"].as_str().unwrap().into()
    }

    pub fn repository(&self) -> String {
        format!("{}/shop", self.org)
    }

    pub fn issue_url(&self, issue: u64) -> String {
        format!("{}/{}/issues/{issue}", self.url, self.repository())
    }

    pub fn set_role(&self, user: &str, permission: &str) {
        self.call(
            "operator",
            "PUT",
            &format!("/collaborators/{user}"),
            json!({"permission": permission}),
        );
    }

    pub fn make_public(&self) {
        self.call("operator", "PATCH", "", json!({"private": false}));
    }

    pub fn make_private(&self) {
        self.call("operator", "PATCH", "", json!({"private": true}));
    }

    /// The repository is then not private itself, but only members and collaborators can see it.
    pub fn make_org_private(&self) {
        self.set_org_visibility("private");
        self.make_public();
    }

    pub fn set_org_visibility(&self, visibility: &str) {
        let path = format!("orgs/{}", self.org);
        self.api(
            "operator",
            "PATCH",
            &path,
            json!({"visibility": visibility}),
        );
    }

    /// The code is then open to nobody.
    pub fn open_issues_to(&self, who: Who) {
        self.set_public_access(who, Who::Nobody);
    }

    /// The API has no route for this, so an admin of the repository fills in the form.
    pub fn set_public_access(&self, issues: Who, code: Who) {
        let admin = self.add_user("admin");
        self.set_role(&admin, "admin");
        let choice = |who| match who {
            Who::Anonymous => "anonymous-read",
            Who::SignedIn => "everyone-read",
            Who::Nobody => "not-set",
        };
        let mut session = Session::of(&self.url, &admin);
        let page = format!("{}/{}/settings/public_access", self.url, self.repository());
        let status = session.submit(
            &page,
            &page,
            [
                ("repo-unit-access-1", choice(code)),
                ("repo-unit-access-2", choice(issues)),
            ],
        );
        assert_eq!(status, 303);
    }

    /// `reporter` and `maintainer` keep the code, since they are collaborators.
    pub fn add_team_with_issues_only(&self, user: &str) {
        self.add_team(user, &["repo.issues"]);
    }

    /// A team of one, which may read these units of the repository.
    pub fn add_team(&self, user: &str, units: &[&str]) {
        let units = Value::from_iter(units.iter().map(|unit| (*unit, "read")));
        let team = json!({"name": user, "permission": "read", "units_map": units});
        let team = self.api(
            "operator",
            "POST",
            &format!("orgs/{}/teams", self.org),
            team,
        );
        for part in [
            format!("members/{user}"),
            format!("repos/{}", self.repository()),
        ] {
            self.api(
                "operator",
                "PUT",
                &format!("teams/{}/{part}", team["id"]),
                Value::Null,
            );
        }
    }

    /// One more of the organisation's, which the bot may read.
    pub fn add_repository(&self, name: &str, code: &Path, is_public: bool) {
        self.api(
            "operator",
            "POST",
            &format!("orgs/{}/repos", self.org),
            json!({"name": name, "private": !is_public, "default_branch": "main"}),
        );
        let name = format!("{}/{name}", self.org);
        self.api(
            "operator",
            "PUT",
            &format!("repos/{name}/collaborators/{}", self.bot),
            json!({"permission": "read"}),
        );
        self.push_to(&name, code, "main");
    }

    pub fn push(&self, code: &Path, branch: &str) {
        self.push_to(&self.repository(), code, branch);
    }

    /// With the right to push.
    pub fn git_address(&self, repository: &str) -> String {
        let with_token = (self.url).replace("://", &format!("://operator:{}@", self.admin_token));
        format!("{with_token}/{repository}.git")
    }

    /// The bot's token may then open pull requests.
    pub fn with_push_scope(mut self) -> Self {
        self.bot_token = self.token_with(&["write:issue", "write:repository", "read:user"]);
        self
    }

    fn push_to(&self, repository: &str, code: &Path, branch: &str) {
        let mut git = Command::new("git");
        git.current_dir(code).env("no_proxy", "*").arg("push");
        let output = run(git.args([
            self.git_address(repository),
            format!("HEAD:refs/heads/{branch}"),
        ]));
        assert!(output.status.success(), "{output:?}");
        // Gitea takes note of a push a moment later.
        let path = format!("repos/{repository}/branches/{branch}");
        super::server::eventually(|| {
            (send(self.request("operator", "GET", &path)).0 == 200).then_some(())
        });
    }

    /// Points a command of ours at this server, as the bot.
    pub fn aim<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env_remove("BUGSLEUTH_GITHUB_API_URL")
            .env_remove("BUGSLEUTH_APP_ID")
            .env_remove("BUGSLEUTH_PRIVATE_KEY_FILE")
            .env("HTTP_PROXY", &self.proxy.url)
            .env("BUGSLEUTH_GITEA_URL", &self.url)
            .env("BUGSLEUTH_GITEA_TOKEN", &self.bot_token)
            .env("BUGSLEUTH_WEBHOOK_SECRET", WEBHOOK_SECRET)
    }

    fn request(&self, user: &str, method: &str, path: &str) -> RequestBuilder {
        let request = client().request(
            method.parse().unwrap(),
            format!("{}/api/v1/{path}", self.url),
        );
        request.bearer_auth(&self.admin_token).header("sudo", user)
    }

    #[track_caller]
    pub fn api(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = send(self.request(user, method, path).json(&body));
        assert!(status < 300, "{method} {path}: {status} {answer}");
        answer
    }

    /// Below the repository's address.
    #[track_caller]
    pub fn call(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        self.api(
            user,
            method,
            &format!("repos/{}{path}", self.repository()),
            body,
        )
    }

    /// It is closed first if it is open.
    pub fn reopen(&self, issue: u64, user: &str) {
        for state in ["closed", "open"] {
            self.call(
                user,
                "PATCH",
                &format!("/issues/{issue}"),
                json!({"state": state}),
            );
        }
    }

    pub fn try_call(&self, user: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
        send(
            self.request(user, method, &format!("repos/{}{path}", self.repository()))
                .json(&body),
        )
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        let listed = self.call("operator", "GET", path, Value::Null);
        listed.as_array().cloned().unwrap_or_default()
    }

    pub fn open_issue(&self, title: &str, body: &str) -> u64 {
        let issue = self.call(
            "reporter",
            "POST",
            "/issues",
            json!({"title": title, "body": body}),
        );
        issue["number"].as_u64().unwrap()
    }

    pub fn label(&self, issue: u64, label: &str) {
        self.call(
            "maintainer",
            "POST",
            &format!("/issues/{issue}/labels"),
            json!({"labels": [label]}),
        );
    }

    pub fn lock(&self, issue: u64) {
        let path = format!("/issues/{issue}/lock");
        self.call("operator", "PUT", &path, json!({"lock_reason": "Resolved"}));
    }

    pub fn say(&self, issue: u64, user: &str, text: &str) -> u64 {
        let comment = self.call(
            user,
            "POST",
            &format!("/issues/{issue}/comments"),
            json!({"body": text}),
        );
        comment["id"].as_u64().unwrap()
    }

    /// Returns the file's address.
    pub fn attach(&self, issue: u64, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = format!("repos/{}/issues/{issue}/assets", self.repository());
        let request = self.request("reporter", "POST", &path);
        let (_, asset) = send(with_file(request, "attachment", name, content.as_ref()));
        asset["browser_download_url"].as_str().unwrap().into()
    }

    /// As a browser does it. The API can only add the file later, which is an edit.
    pub fn say_with_file(&self, issue: u64, user: &str, text: &str, name: &str, content: &str) {
        let (mut session, page) = (Session::of(&self.url, user), self.issue_url(issue));
        let upload = client().post(format!(
            "{}/{}/issues/attachments",
            self.url,
            self.repository()
        ));
        let (_, file) = session.send(&page, with_file(upload, "file", name, content.as_bytes()));
        let fields = [("content", text), ("files", file["uuid"].as_str().unwrap())];
        assert_eq!(
            session.submit(&page, &format!("{page}/comments"), fields),
            200
        );
    }

    pub fn our_comments(&self, issue: u64) -> Vec<(u64, String)> {
        let comments = self.list(&format!("/issues/{issue}/comments"));
        let ours = comments
            .iter()
            .filter(|comment| comment["user"]["login"] == self.bot);
        ours.map(|comment| {
            (
                comment["id"].as_u64().unwrap(),
                comment["body"].as_str().unwrap().into(),
            )
        })
        .collect()
    }

    /// The issue's page as a stranger's browser gets it.
    pub fn page(&self, issue: u64) -> String {
        send(client().get(self.issue_url(issue)))
            .1
            .as_str()
            .unwrap()
            .into()
    }
}
