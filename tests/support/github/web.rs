//! The pages that a person sees, and GraphQL.

use super::*;
use crate::support::app_key::APP_KEY;
use crate::support::server::WEBHOOK_SECRET;

const CODE: &str = "one-time-code";

fn page(body: &str) -> Option<Response> {
    let style = "body {font: 14px/1.5 sans-serif; margin: 16px} pre {background: #f6f8fa; padding: 12px} a {color: #0969da}";
    Some(
        axum::response::Html(format!(
            "<!doctype html><meta charset=utf-8><style>{style}</style>{body}"
        ))
        .into_response(),
    )
}

impl World {
    pub(super) fn web(&mut self, uri: &Uri, token: Option<&str>, body: &str) -> Option<Response> {
        match uri.path().split('/').skip(1).collect::<Vec<_>>()[..] {
            [.., "settings", "apps", "new"] => {
                let (_, manifest) = url::form_urlencoded::parse(body.as_bytes())
                    .find(|(name, _)| name == "manifest")?;
                self.manifest = serde_json::from_str(&manifest).unwrap();
                let back = format!(
                    "{}?code={CODE}&{}",
                    self.manifest["redirect_url"].as_str()?,
                    uri.query()?
                );
                page(&format!(
                    r#"<a id="create" href="{back}">Create GitHub App</a>"#
                ))
            }
            ["github-apps", _, "installations", "new"] => page("<p id=installed>Installed"),
            [_, _, "issues", number] => {
                let comment = self
                    .comments
                    .iter()
                    .find(|it| it.issue.to_string() == number && it.author == APP_LOGIN)?;
                let mut html = String::new();
                pulldown_cmark::html::push_html(
                    &mut html,
                    pulldown_cmark::Parser::new(&comment.body),
                );
                page(&html)
            }
            ["api", "graphql"] if body.contains("viewer") => {
                let answer = match self.viewer_error {
                    Some(kind) => json!({"errors": [{"type": kind, "message": "No answer"}]}),
                    None => json!({"data": {"viewer": {"login": owner_of(token)}}}),
                };
                let limit = self.viewer_error.take_if(|kind| *kind == "RATE_LIMITED");
                let headers =
                    limit.map(|_| [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "0")]);
                Some((headers, Json(answer)).into_response())
            }
            ["api", "graphql"] => {
                let number =
                    serde_json::from_str::<Value>(body).unwrap()["variables"]["number"].as_u64()?;
                let issue = if body.contains("closer") {
                    let closer = self.closers.get(&number).map(|pull| json!({"__typename": "PullRequest", "number": pull, "repository": {"nameWithOwner": self.name}}));
                    json!({"timelineItems": {"nodes": [{"closer": closer}]}})
                } else {
                    json!({"lastEditedAt": self.issues[&number].fields["lastEditedAt"]})
                };
                Some(Json(json!({"data": {"repository": {"issue": issue}}})).into_response())
            }
            _ => None,
        }
    }

    pub(super) fn convert(&mut self, code: &str) -> Option<Response> {
        let app = shapes::app(&json!({
            "pem": APP_KEY.pem, "webhook_secret": WEBHOOK_SECRET,
            "client_id": "Iv1.test", "client_secret": "client-test-secret",
        }));
        (code == CODE && self.manifest.is_object()).then(|| created(app))
    }
}
