//! What a token is for. It has the permissions that this needs, and no others.

use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    Issues,
    PullRequests,
    Logs,
}

/// The installation, the repository and the purpose.
pub(super) type TokenKey = (u64, u64, Purpose);

impl Purpose {
    pub fn permissions(self) -> Value {
        match self {
            Self::Issues => json!({"contents": "read", "issues": "write", "metadata": "read"}),
            Self::PullRequests => {
                json!({"contents": "write", "pull_requests": "write", "metadata": "read"})
            }
            Self::Logs => json!({"actions": "read", "metadata": "read"}),
        }
    }
}
