//! The stage on the real Gitea.

use super::*;

pub struct OnGitea {
    pub scene: Scene,
    pub gitea: Gitea,
    pub server: Server,
    pub issue: u64,
}

impl OnGitea {
    pub fn start() -> Self {
        let (scene, _) = Scene::new();
        let gitea = Gitea::new(scene.repository.path());
        Self::with(scene, gitea, TITLE, BODY)
    }

    pub fn with(scene: Scene, gitea: Gitea, title: &str, body: &str) -> Self {
        let serve = scene.serve();
        Self::serving(scene, gitea, serve, title, body)
    }

    pub fn serving(
        scene: Scene,
        gitea: Gitea,
        mut serve: Command,
        title: &str,
        body: &str,
    ) -> Self {
        let issue = gitea.open_issue(title, body);
        let server = Server::start(gitea.aim(&mut serve).envs(SETTINGS));
        let stage = Self {
            scene,
            gitea,
            server,
            issue,
        };
        stage.add_hook(&["--repository", &stage.gitea.repository()]);
        stage
    }

    pub fn command(&self, name: &str) -> Command {
        let mut command = self.scene.command(name);
        self.gitea.aim(&mut command);
        command
    }

    pub fn add_hook(&self, place: &[&str]) {
        let mut setup = self.command("setup");
        setup.args(["--url", &self.server.url]).args(place);
        let output = run(setup.env("BUGSLEUTH_GITEA_TOKEN", &self.gitea.admin_token));
        assert!(output.status.success(), "{output:?}");
    }

    /// Waits until the bot has judged all that Gitea has sent so far: a refused command comes last.
    pub fn settle(&self) {
        let last = self.say("reporter", "/diagnose help");
        eventually(|| self.reactions(last).pop());
        eventually(|| {
            self.scene
                .jobs()
                .iter()
                .all(|job| job["finished_at"].is_string())
                .then_some(())
        });
    }
}

impl Stage for OnGitea {
    fn set_label(&self, name: &str, is_on: bool) {
        if is_on {
            return self.label(name);
        }
        let path = format!("/issues/{}/labels", self.issue);
        let label = self
            .gitea
            .list(&path)
            .into_iter()
            .find(|label| label["name"] == name);
        let path = format!("{path}/{}", label.unwrap()["id"]);
        self.gitea.call("maintainer", "DELETE", &path, Value::Null);
    }

    fn labels(&self) -> Vec<String> {
        names(&self.gitea.list(&format!("/issues/{}/labels", self.issue)))
    }

    fn owner(&self) -> String {
        self.gitea.org.clone()
    }

    fn add_repository(&self, name: &str, code: &TestRepository, is_public: bool) {
        self.gitea.add_repository(name, code.path(), is_public);
    }

    fn as_bot(&self, subcommand: &str) -> Command {
        self.command(subcommand)
    }

    fn scene(&self) -> &Scene {
        &self.scene
    }

    fn server(&self) -> &Server {
        &self.server
    }

    fn files_url(&self) -> String {
        format!("{}/{}/src/commit", self.gitea.url, self.gitea.repository())
    }

    fn label(&self, name: &str) {
        self.gitea.label(self.issue, name);
    }

    fn say(&self, user: &str, text: &str) -> u64 {
        self.gitea.say(self.issue, user, text)
    }

    fn say_with_file(&self, user: &str, line: &str, name: &str, content: &str) {
        self.gitea
            .say_with_file(self.issue, user, line, name, content);
    }

    fn bot_name(&self) -> String {
        self.gitea.bot.clone()
    }

    fn make_public(&self) {
        self.gitea.make_public();
    }

    fn commit(&self, files: &[(&str, &str)]) -> String {
        let commit = self.scene.repository.commit(files);
        self.gitea.push(self.scene.repository.path(), "main");
        commit
    }

    fn branch(&self, name: &str) {
        self.gitea.push(self.scene.repository.path(), name);
    }

    fn tag(&self, name: &str) {
        let tag = json!({"tag_name": name, "target": "main"});
        self.gitea.try_call("maintainer", "POST", "/tags", tag);
    }

    fn number(&self) -> u64 {
        self.issue
    }

    fn label_twin(&self) -> u64 {
        let number = self.gitea.open_issue(TITLE, BODY);
        self.gitea.label(number, "bug");
        number
    }

    fn edit_issue(&self, body: &str) {
        let path = format!("/issues/{}", self.issue);
        self.gitea
            .call("reporter", "PATCH", &path, json!({"body": body}));
    }

    fn lock(&self) {
        self.gitea.lock(self.issue);
    }

    fn all_comments(&self) -> Vec<(u64, String)> {
        let comments = self.gitea.list(&format!("/issues/{}/comments", self.issue));
        let both =
            |comment: &Value| Some((comment["id"].as_u64()?, comment["body"].as_str()?.into()));
        comments.iter().filter_map(both).collect()
    }

    fn our_comments_on(&self, issue: u64) -> Vec<(u64, String)> {
        self.gitea.our_comments(issue)
    }

    fn attach(&self, name: &str, content: impl AsRef<[u8]>) {
        self.gitea.attach(self.issue, name, content);
    }

    fn our_comments(&self) -> Vec<(u64, String)> {
        self.gitea.our_comments(self.issue)
    }

    fn reactions(&self, comment: u64) -> Vec<String> {
        let reactions = self
            .gitea
            .list(&format!("/issues/comments/{comment}/reactions"));
        let name = |reaction: &Value| reaction["content"].as_str().unwrap().into();
        reactions.iter().map(name).collect()
    }

    fn thumb_up(&self, comment: u64) {
        let path = format!("/issues/comments/{comment}/reactions");
        self.gitea
            .call("maintainer", "POST", &path, json!({"content": "+1"}));
    }

    fn reopen(&self, user: &str) {
        self.gitea.reopen(self.issue, user);
    }

    fn fix(&self, path: &str, content: &str) {
        let message = format!("Fixes #{}", self.issue);
        self.scene
            .repository
            .commit_as(&message, &[(path, content)]);
        self.gitea.push(self.scene.repository.path(), "main");
    }
}
