//! The other repositories whose files are in a snapshot.

use serde::{Deserialize, Serialize};

use super::web::WebPages;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// As OWNER/REPO, or the name of a folder on this machine.
    pub name: String,
    /// Where its files are in the snapshot: empty, or ending in a slash.
    pub folder: String,
    pub web: Option<WebPages>,
    pub commit: Option<String>,
    pub is_submodule: bool,
    /// Whether some who can read the issue may have no right to read this.
    pub is_private: bool,
}

impl Part {
    /// The part that holds a file of the snapshot, with the file's path in it.
    pub fn holding<'a, 'p>(parts: &'a [Self], path: &'p str) -> Option<(&'a Self, &'p str)> {
        let holders = parts
            .iter()
            .filter_map(|part| Some((part, path.strip_prefix(&part.folder)?)));
        holders.min_by_key(|(_, inside)| inside.len())
    }
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &*self.folder {
            "" => write!(f, "The files at the top are those of {}.", self.name),
            folder => write!(f, "The files below {folder} are those of {}.", self.name),
        }
    }
}
