//! The routes within the repository.

use super::*;

impl World {
    pub(super) fn repository_api(&mut self, request: &Request) -> Option<Response> {
        let is_app = self
            .live_tokens()
            .chain([WORKFLOW_TOKEN, APP_TOKEN])
            .any(|granted| Some(granted) == request.token);
        if request.token.is_some_and(|token| token != USER_TOKEN) && !is_app {
            return Some(error(401, "Bad credentials"));
        }
        let may = is_app || request.method == "GET" && (self.is_public || request.token.is_some());
        match request.path {
            _ if !may => None,
            ["repositories", id, rest @ ..] if *id == REPOSITORY_ID.to_string() => {
                self.route(request, rest)
            }
            ["repos", owner, name, rest @ ..] if format!("{owner}/{name}") == self.name => {
                self.route(request, rest)
            }
            ["repos", owner, name] if format!("{owner}/{name}") == REPOSITORY => {
                let moved = [(
                    header::LOCATION,
                    format!("/api/v3/repositories/{REPOSITORY_ID}"),
                )];
                Some((StatusCode::MOVED_PERMANENTLY, moved).into_response())
            }
            _ => None,
        }
    }

    fn route(&mut self, request: &Request, path: &[&str]) -> Option<Response> {
        let text = request.body["body"].as_str().unwrap_or_default();
        if text.chars().count() > 65_536 {
            return Some(error(422, "Body is too long"));
        }
        let author = owner_of(request.token);
        let value = match (request.method, path) {
            (_, ["actions", ..]) if !self.permits(request.token, "actions", "read") => {
                return Some(error(403, "Resource not accessible by integration"));
            }
            ("GET", ["actions", "jobs", id, "logs"]) => {
                // As on GitHub, the log is on another host, which must get no token.
                let log = self.job_logs.get(*id)?.clone();
                let storage =
                    model::serve(Router::new().fallback(async move |headers: HeaderMap| {
                        assert!(!headers.contains_key(header::AUTHORIZATION));
                        log
                    }));
                return Some((StatusCode::FOUND, [(header::LOCATION, storage)]).into_response());
            }
            (_, ["pulls", rest @ ..]) if request.method != "GET" || rest.is_empty() => {
                return self.pulls_api(request, rest);
            }
            ("GET", _) if self.answers.contains_key(&path.join("/")) => {
                shapes::answer(path, &self.answers[&path.join("/")])
            }
            ("GET", ["issues", number, "timeline"]) => {
                let own = self
                    .label_events
                    .iter()
                    .filter(|(issue, _)| issue.to_string() == *number);
                shapes::answer(path, &own.map(|(_, event)| event.clone()).collect())
            }
            ("POST", ["issues"]) => {
                let number = self.issues.keys().last().map_or(1, |last| last + 1);
                let labels: Vec<_> = request.body["labels"]
                    .as_array()?
                    .iter()
                    .map(|name| json!({"name": name}))
                    .collect();
                let title = request.body["title"].as_str()?.into();
                self.issues.insert(
                    number,
                    Issue {
                        title,
                        body: Some(text.into()),
                        fields: json!({"labels": labels, "user": {"login": author}}),
                    },
                );
                return Some(created(self.issue_json(number)?));
            }
            ("PATCH", ["issues", number]) => {
                let issue = self.issues.get_mut(&number.parse().ok()?)?;
                issue.body = Some(text.into());
                for field in ["state", "state_reason"] {
                    if let Some(value) = request.body.get(field) {
                        issue.fields[field] = value.clone();
                    }
                }
                self.issue_json(number.parse().ok()?)?
            }
            ("POST", ["issues", number, "labels"]) => {
                let number = number.parse().ok()?;
                self.set_label(number, request.body["labels"][0].as_str()?, true, author);
                self.issue_json(number)?["labels"].take()
            }
            ("DELETE", ["issues", number, "labels", name]) => {
                let number = number.parse().ok()?;
                self.set_label(number, &name.replace("%20", " "), false, author);
                self.issue_json(number)?["labels"].take()
            }
            ("GET", ["issues"]) => {
                let all = self
                    .issues
                    .keys()
                    .rev()
                    .filter_map(|&number| self.issue_json(number));
                let is_wanted = |issue: &Value| {
                    let has = |label: &String| {
                        issue["labels"]
                            .as_array()
                            .into_iter()
                            .flatten()
                            .filter_map(|own| own["name"].as_str())
                            .any(|own| own.eq_ignore_ascii_case(label))
                    };
                    request
                        .query
                        .get("state")
                        .is_some_and(|state| state == "all" || issue["state"] == **state)
                        && request.query.get("labels").is_none_or(has)
                };
                return Some(request.page(all.filter(is_wanted).collect(), "page"));
            }
            ("GET", []) => self.repository_json(),
            ("GET", ["labels"]) => self
                .labels
                .iter()
                .map(|name| shapes::label(&json!({"name": name})))
                .collect(),
            ("GET", ["collaborators", login, "permission"]) => match *login {
                "maintainer" => shapes::permission(login, "write", "maintain"),
                "triager" => shapes::permission(login, "read", "triage"),
                "reader" => shapes::permission(login, "read", "read"),
                _ => return None,
            },
            ("GET", ["git", "commits", id]) => others::commit_in(&self.git_dir, id)?,
            ("GET", ["contents", path @ ..]) => others::file_in(&self.git_dir, path)?,
            ("GET", ["issues", number]) => self.issue_json(number.parse().ok()?)?,
            ("GET", ["issues", number, "comments"]) => {
                let number = number
                    .parse()
                    .ok()
                    .filter(|number| self.issues.contains_key(number))?;
                let comments = self
                    .comments
                    .iter()
                    .filter(|comment| comment.issue == number);
                return Some(request.page(comments.map(Comment::to_json).collect(), "page"));
            }
            ("POST", ["issues", number, "comments"]) => {
                let number = number.parse().ok()?;
                if self.issues.get(&number)?.fields["locked"] == true {
                    return Some(error(
                        403,
                        "Unable to create comment because issue is locked.",
                    ));
                }
                return Some(created(self.add_comment(number, author, text).to_json()));
            }
            // As on GitHub, write access is enough to edit or delete anyone's comment.
            ("PATCH", ["issues", "comments", id]) => {
                let comment = self.comment(id)?;
                comment.body = text.into();
                comment.updated_at = jiff::Timestamp::now();
                comment.to_json()
            }
            ("DELETE", ["issues", "comments", id]) => {
                let id = self.comment(id)?.id;
                self.comments.retain(|comment| comment.id != id);
                return Some(StatusCode::NO_CONTENT.into_response());
            }
            ("POST", ["issues", "comments", id, "reactions"]) => {
                self.comment(id)?
                    .reactions
                    .push(request.body["content"].as_str()?.into());
                return Some(created(shapes::reaction(&request.body)));
            }
            _ => return None,
        };
        Some(Json(value).into_response())
    }

    pub(super) fn repository_json(&self) -> Value {
        let repository =
            json!({"id": REPOSITORY_ID, "full_name": self.name, "private": !self.is_public});
        shapes::repository(&with_fields(repository, &self.fields))
    }

    fn issue_json(&self, number: u64) -> Option<Value> {
        let Issue {
            title,
            body,
            fields,
        } = self.issues.get(&number)?;
        let issue = json!({
            "number": number, "title": title, "body": body,
            "repository_url": format!("payload:api/repos/{}", self.name),
        });
        Some(shapes::issue(&with_fields(issue, fields)))
    }

    fn comment(&mut self, id: &str) -> Option<&mut Comment> {
        let id: u64 = id.parse().ok()?;
        self.comments.iter_mut().find(|comment| comment.id == id)
    }
}
