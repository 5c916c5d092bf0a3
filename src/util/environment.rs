//! Secret settings. Each is the variable `NAME`, or the file that `NAME_FILE` names.
//!
//! What a file holds is never put into the environment, so no child process inherits it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::text;

const MAX_SECRET_BYTES: u64 = 64 << 10;

/// None repeats the path, since that may be the secret itself, put in the wrong variable.
#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("both {0} and {0}_FILE are set; keep one")]
    Both(String),
    #[error("cannot read the file that {0}_FILE names: {1}")]
    Unreadable(String, io::Error),
}

pub fn secret(name: &str) -> Result<Option<String>, SecretError> {
    Ok(secret_in_file(name)?.or_else(|| variable(name)))
}

/// `None` where `NAME_FILE` is not set.
pub fn secret_in_file(name: &str) -> Result<Option<String>, SecretError> {
    // A pipe, such as the shell's `<(…)`, can be read only once.
    static READ: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let Some(path) = path_in(&format!("{name}_FILE")) else {
        return Ok(None);
    };
    if variable(name).is_some() {
        return Err(SecretError::Both(name.into()));
    }
    let mut read = READ.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    if !read.contains_key(name) {
        let value = read_secret(&path);
        let value = value.map_err(|error| SecretError::Unreadable(name.into(), error))?;
        read.insert(name.into(), value);
    }
    Ok(read.get(name).cloned())
}

/// The variables that name a file with a secret in it, ours or a provider's, and those files.
pub fn secret_files() -> impl Iterator<Item = (String, PathBuf)> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter_map(|name| {
        let setting = name.strip_suffix("_FILE")?;
        let is_secret = setting.starts_with("BUGSLEUTH_")
            || setting.ends_with("_KEY")
            || setting.ends_with("_TOKEN");
        let path = path_in(&name).filter(|_| is_secret)?;
        Some((name, path))
    })
}

/// Compose files and CI systems pass a variable that is not set as an empty one.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn path_in(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os(name).filter(|path| !path.is_empty());
    path.map(Into::into)
}

fn read_secret(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    let mut file = File::open(path)?.take(MAX_SECRET_BYTES);
    file.read_to_end(&mut bytes)?;
    if file.limit() == 0 {
        return Err(io::Error::other("it is too large to be a secret"));
    }
    match text::decode(&bytes).trim() {
        // To go on as if nothing were set would mean another database, or no key.
        "" => Err(io::Error::other("it is empty")),
        value if value.contains(['\0', char::REPLACEMENT_CHARACTER]) => {
            Err(io::Error::other("it is not text"))
        }
        value => Ok(value.into()),
    }
}
