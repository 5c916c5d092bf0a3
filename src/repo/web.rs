//! Where a browser sees a repository.

use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct WebPages {
    /// Such as `https://github.com/owner/name`.
    pub url: Url,
    /// What stands between that and a commit in a file's address.
    pub files: String,
    /// The query that shows a file's lines where the forge would render it.
    pub source_query: String,
}

impl WebPages {
    pub fn on_github(url: Url) -> Self {
        Self {
            url,
            files: "blob".into(),
            source_query: "plain=1".into(),
        }
    }
}
