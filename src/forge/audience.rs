//! Who can read a repository's issues, and who can read its code.

use serde::{Deserialize, Serialize};

/// Each circle holds those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Circle {
    /// Only people who were given the code.
    Developers,
    /// Also people who were given the issues without the code.
    Guests,
    /// Any account on the server or in the enterprise.
    SignedIn,
    Everyone,
}

/// In doubt, `issues` is the wider circle and `code` the narrower, so that less is shown.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Audience {
    pub issues: Circle,
    pub code: Circle,
}

impl Audience {
    pub(super) fn of_both(circle: Circle) -> Self {
        Self {
            issues: circle,
            code: circle,
        }
    }

    /// Whether people who were not given the code can read the issues.
    pub fn has_outsiders(self) -> bool {
        self.issues > Circle::Developers
    }

    /// Whether the issues may show code that this circle can read.
    pub fn may_see(self, code: Circle) -> bool {
        self.issues <= code
    }
}
