//! Who can read a repository on Gitea. Its API does not show Settings > Public Access, so we ask
//! as a stranger would: with no token, and with that of a visitor if there is one.

use http::StatusCode;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::client::{Gitea, VISITOR_SETTING};
use super::json::{GHOST, RepositoryJson, TeamJson, UserJson};
use super::lists::readable;
use crate::forge::site::RepositoryName;
use crate::forge::{Audience, Circle, ForgeError, User};

/// The answer to a request with no token where `REQUIRE_SIGNIN_VIEW` is on.
const SIGN_IN_REQUIRED: &str = "Only signed in user";
/// The lists of people who were given access, the fullest first.
const MEMBER_LISTS: [&str; 3] = ["reviewers", "collaborators", "assignees"];

#[derive(Clone, Copy)]
enum Unit {
    Issues,
    Code,
}

/// Each answer is asked for once.
pub struct Survey {
    gitea: Gitea,
    id: u64,
    name: RepositoryName,
    is_private: bool,
    by_visibility: Circle,
    found: OnceCell<Found>,
    members: [OnceCell<Vec<UserJson>>; MEMBER_LISTS.len()],
}

#[derive(Clone, Copy)]
pub struct Found {
    pub audience: Audience,
    /// Whether the issues may be open to signed-in users for all that we could learn.
    pub is_in_doubt: bool,
}

impl Survey {
    pub fn new(gitea: Gitea, repository: &RepositoryJson) -> Self {
        Self {
            gitea,
            id: repository.id,
            name: repository.full_name.clone(),
            is_private: repository.private,
            by_visibility: repository.circle_by_visibility(),
            found: OnceCell::new(),
            members: Default::default(),
        }
    }

    pub async fn found(&self) -> Result<Found, ForgeError> {
        self.found.get_or_try_init(|| self.find()).await.copied()
    }

    /// Someone who was given no access can have written on an issue only if the issues are open.
    pub async fn with(&self, people: &[&User]) -> Result<Audience, ForgeError> {
        let Found {
            mut audience,
            is_in_doubt,
        } = self.found().await?;
        // Where it is not private, all of its organisation can read it, and no list names them.
        if is_in_doubt && self.is_private && self.has_stranger_among(people).await? {
            audience.issues = Circle::SignedIn;
        }
        Ok(audience)
    }

    async fn find(&self) -> Result<Found, ForgeError> {
        let certain = |audience| Found {
            audience,
            is_in_doubt: false,
        };
        if self.by_visibility == Circle::Everyone {
            let circle = match self.read(&self.gitea.anonymous(), Unit::Issues).await {
                Err(error) if error.message.contains(SIGN_IN_REQUIRED) => Circle::SignedIn,
                Err(error) if !is_turned_away(&error) => return Err(error),
                _ => Circle::Everyone,
            };
            return Ok(certain(Audience::of_both(circle)));
        }
        let mut audience = Audience {
            issues: self.circle_without_visitor(Unit::Issues).await?,
            code: self.circle_without_visitor(Unit::Code).await?,
        };
        if audience.issues.min(audience.code) >= Circle::SignedIn {
            return Ok(certain(audience));
        }
        let visited = self.visit().await?;
        if let Some(visited) = visited {
            audience.issues = audience.issues.max(visited.issues);
            audience.code = audience.code.max(visited.code);
        }
        if audience.issues == Circle::Developers && self.has_guests().await? {
            audience.issues = Circle::Guests;
        }
        Ok(Found {
            audience,
            is_in_doubt: visited.is_none() && audience.issues < Circle::SignedIn,
        })
    }

    async fn circle_without_visitor(&self, unit: Unit) -> Result<Circle, ForgeError> {
        match self.read(&self.gitea.anonymous(), unit).await {
            Ok(()) => Ok(Circle::Everyone),
            Err(error) if is_turned_away(&error) => Ok(self.by_visibility),
            Err(error) => Err(error),
        }
    }

    /// What any account can read, or `None` if we have no visitor who is a stranger here.
    async fn visit(&self) -> Result<Option<Audience>, ForgeError> {
        let Some(visitor) = self.gitea.visitor() else {
            return Ok(None);
        };
        let issues = match self.read(&visitor, Unit::Issues).await {
            Ok(()) => Circle::SignedIn,
            // Closed issues give a 404. A 403 is about the token, and must not pass for that.
            Err(error) if error.is_gone() => Circle::Developers,
            Err(error) => return Err(error),
        };
        let code = match ForgeError::unless_refused(self.read(&visitor, Unit::Code).await)? {
            Some(()) => Circle::SignedIn,
            None => Circle::Developers,
        };
        if issues.max(code) == Circle::SignedIn && self.was_given_to(&visitor).await? {
            tracing::warn!(
                "the account of {VISITOR_SETTING} has access to {}, and so tells nothing of it",
                self.name
            );
            return Ok(None);
        }
        Ok(Some(Audience { issues, code }))
    }

    /// The role misses some teams, and the list misses the server's admins.
    async fn was_given_to(&self, visitor: &Gitea) -> Result<bool, ForgeError> {
        let path = self.path(&["collaborators", visitor.login().await?, "permission"]);
        if visitor.get::<Value>(&path).await?["permission"] != "none" {
            return Ok(true);
        }
        let given = visitor.raw_list(&["user", "repos"]).await?;
        let may_be_this = |entry: &Value| entry["id"].as_u64().is_none_or(|id| id == self.id);
        Ok(given.iter().any(may_be_this))
    }

    /// Makes a small request that takes read access to that unit and no other.
    async fn read(&self, reader: &Gitea, unit: Unit) -> Result<(), ForgeError> {
        let (route, query): (_, &[_]) = match unit {
            Unit::Issues => ("issues", &[("type", "issues"), ("limit", "1")]),
            Unit::Code => ("languages", &[]),
        };
        let answer = reader
            .query::<IgnoredAny>(&self.path(&[route]), query)
            .await;
        answer.map(drop)
    }

    async fn has_guests(&self) -> Result<bool, ForgeError> {
        // Only an account may see the teams.
        if self.gitea.token.is_none() {
            return Ok(true);
        }
        let may_be_guests = |team: &Value| {
            readable::<TeamJson>(team).is_none_or(|team| team.has_issues_without_code())
        };
        match self.gitea.raw_list(&self.path(&["teams"])).await {
            Ok(teams) => Ok(teams.iter().any(may_be_guests)),
            Err(error) if error.is_transient() => Err(error),
            // This is the answer where the owner is a person. Any other leaves the teams unknown.
            Err(error) => Ok(error.status() != Some(StatusCode::METHOD_NOT_ALLOWED)),
        }
    }

    async fn has_stranger_among(&self, people: &[&User]) -> Result<bool, ForgeError> {
        let mut unknown = people.to_vec();
        unknown.retain(|person| {
            let is = |login: &str| person.login.eq_ignore_ascii_case(login);
            !(person.is_bot || is(GHOST) || is(self.name.owner()))
        });
        for (list, members) in MEMBER_LISTS.into_iter().zip(&self.members) {
            if unknown.is_empty() {
                break;
            }
            for member in members.get_or_try_init(|| self.members_in(list)).await? {
                unknown.retain(|person| !person.login.eq_ignore_ascii_case(&member.login));
            }
        }
        Ok(!unknown.is_empty())
    }

    async fn members_in(&self, list: &str) -> Result<Vec<UserJson>, ForgeError> {
        let members = self.gitea.list(&self.path(&[list]), &[]).await;
        Ok(ForgeError::unless_refused(members)?.unwrap_or_default())
    }

    fn path<'a>(&'a self, below: &[&'a str]) -> Vec<&'a str> {
        [&self.name.api_path(), below].concat()
    }
}

/// For a request with no token, a 401 or the way to a sign-in page is a refusal like any other.
fn is_turned_away(error: &ForgeError) -> bool {
    !error.is_transient()
        || error
            .status()
            .is_some_and(|status| status == StatusCode::UNAUTHORIZED || status.is_redirection())
}
