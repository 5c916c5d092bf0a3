//! Whose name is on what we write.

use super::caller::Caller;
use super::json::UserJson;
use crate::forge::{ForgeError, User};

/// The author of what is written with a workflow's own token.
const ACTIONS_LOGIN: &str = "github-actions[bot]";

pub enum Identity {
    /// A person, or the App whose key we hold.
    Account(String),
    /// A bot whose token we were handed. A workflow that has an App's token may have used its own before.
    BotToken(String),
    Unknown,
}

impl Identity {
    /// Only GraphQL tells an App's token whose it is.
    pub async fn of(caller: &Caller) -> Result<Self, ForgeError> {
        if let Caller::Installation(installation) = caller {
            return Ok(Self::Account(installation.app.login().await?));
        }
        if caller.is_anonymous() {
            return Ok(Self::Unknown);
        }
        let query = serde_json::json!({"query": "query { viewer { login } }"});
        let data = caller.graphql(query).await?;
        Ok(match data["viewer"]["login"].as_str() {
            Some(login) if login.ends_with("[bot]") => Self::BotToken(login.into()),
            Some(login) => Self::Account(login.into()),
            None => ForgeError::unless_refused(caller.get::<UserJson>(&["user"]).await)?
                .map_or(Self::Unknown, |user| Self::Account(user.login)),
        })
    }

    pub fn login(&self) -> &str {
        match self {
            Self::Account(login) | Self::BotToken(login) => login,
            Self::Unknown => ACTIONS_LOGIN,
        }
    }

    pub fn includes(&self, author: &User) -> bool {
        let is = |login: &str| author.login.eq_ignore_ascii_case(login);
        match self {
            Self::Account(login) => is(login),
            Self::BotToken(login) => is(login) || is(ACTIONS_LOGIN),
            Self::Unknown => author.is_bot,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_persons_comment_is_ours_only_with_their_own_token() {
        let authors = ["Ada", "app[bot]", "github-actions[bot]", "other[bot]"].map(|login| User {
            login: login.into(),
            is_bot: login.ends_with("[bot]"),
        });
        let ours = |identity: Identity| authors.each_ref().map(|author| identity.includes(author));
        let app = || String::from("app[bot]");
        assert_eq!(
            ours(Identity::Account("ada".into())),
            [true, false, false, false]
        );
        assert_eq!(ours(Identity::Account(app())), [false, true, false, false]);
        assert_eq!(ours(Identity::BotToken(app())), [false, true, true, false]);
        assert_eq!(ours(Identity::Unknown), [false, true, true, true]);
    }
}
