//! Pull requests and pushes, which take wider permissions than the App has at first.

use super::*;

impl World {
    /// A workflow's token has whatever its workflow asks for.
    pub(super) fn permits(&self, token: Option<&str>, permission: &str, level: &str) -> bool {
        let granted = self.token_permissions.get(token.unwrap_or_default());
        token == Some(WORKFLOW_TOKEN) || granted.is_some_and(|granted| granted[permission] == level)
    }

    pub(super) fn pulls_api(&mut self, request: &Request, path: &[&str]) -> Option<Response> {
        if !self.permits(request.token, "pull_requests", "write") {
            return Some(error(403, "Resource not accessible by integration"));
        }
        let body = &request.body;
        match (request.method, path) {
            ("GET", []) => {
                let is_from = |pull: &&Value| pull["head"]["label"] == request.query["head"];
                let pulls = self.pulls.iter().rev().filter(is_from);
                Some(request.page(pulls.map(shapes::pull_request).collect(), "page"))
            }
            ("POST", []) => {
                let branch = body["head"].as_str()?;
                let is_doubled =
                    |pull: &Value| pull["head"]["ref"] == branch && pull["state"] == "open";
                let repository = git2::Repository::open(&self.git_dir).unwrap();
                let has_branch = repository
                    .find_branch(branch, git2::BranchType::Local)
                    .is_ok();
                if !has_branch || self.pulls.iter().any(is_doubled) {
                    return Some(error(422, "Validation Failed"));
                }
                self.pulls.push(json!({
                    "number": 5_000 + self.pulls.len(), "state": "open", "draft": body["draft"],
                    "title": body["title"], "body": body["body"], "base": {"ref": body["base"]},
                    "head": {"ref": branch, "label": format!("acme:{branch}")},
                }));
                Some(created(shapes::pull_request(self.pulls.last()?)))
            }
            ("PATCH", [number]) => {
                let pull = self
                    .pulls
                    .get_mut(number.parse::<usize>().ok()?.checked_sub(5_000)?)?;
                (pull["body"], pull["base"]["ref"]) = (body["body"].clone(), body["base"].clone());
                Some(Json(shapes::pull_request(pull)).into_response())
            }
            _ => None,
        }
    }
}
