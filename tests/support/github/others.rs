//! Repositories beside the one with the issues. They have only code.

use super::*;

pub struct OtherRepository {
    pub name: String,
    pub git_dir: PathBuf,
    pub is_public: bool,
    pub is_installed: bool,
}

impl World {
    /// With its id.
    pub(super) fn other(&self, name: &str) -> Option<(u64, &OtherRepository)> {
        (1..)
            .zip(&self.others)
            .find(|(_, other)| other.name == name)
    }

    pub(super) fn other_by_id(&self, id: &str) -> Option<String> {
        Some(
            self.others
                .get(id.parse::<usize>().ok()?.checked_sub(1)?)?
                .name
                .clone(),
        )
    }

    pub(super) fn is_installed_in(&self, name: &str) -> bool {
        [&self.name, REPOSITORY].contains(&name)
            || self
                .other(name)
                .is_some_and(|(_, other)| other.is_installed)
    }

    pub(super) fn reaches(&self, token: Option<&str>, repository: u64) -> bool {
        let mut granted = self.tokens.iter().zip(&self.token_repositories);
        [Some(USER_TOKEN), Some(APP_TOKEN)].contains(&token)
            || granted.any(|(granted, &id)| Some(&**granted) == token && id == repository)
    }

    fn other_json(&self, name: &str) -> Option<Value> {
        let (id, other) = self.other(name)?;
        Some(shapes::repository(
            &json!({"id": id, "full_name": name, "private": !other.is_public}),
        ))
    }

    pub(super) fn other_api(
        &self,
        request: &Request,
        name: &str,
        path: &[&str],
    ) -> Option<Response> {
        let (_, other) = self
            .other(name)
            .filter(|&(id, other)| other.is_public || self.reaches(request.token, id))?;
        let value = match (request.method, path) {
            ("GET", []) => self.other_json(name)?,
            ("GET", ["git", "commits", id]) => commit_in(&other.git_dir, id)?,
            ("GET", ["contents", path @ ..]) => file_in(&other.git_dir, path)?,
            _ => return None,
        };
        Some(Json(value).into_response())
    }

    pub(super) fn metadata_api(&self, request: &Request) -> Option<Response> {
        let value = match request.path {
            ["repos", owner, name] if format!("{owner}/{name}") == self.name => {
                self.repository_json()
            }
            ["repos", owner, name] => self.other_json(&format!("{owner}/{name}"))?,
            _ => json!({"total_count": 1, "repositories": [self.repository_json()]}),
        };
        Some(Json(value).into_response())
    }
}

pub(super) fn commit_in(git_dir: &Path, id: &str) -> Option<Value> {
    let repository = git2::Repository::open(git_dir).unwrap();
    let commit = repository.find_commit(id.parse().ok()?).ok()?;
    let mut found = shapes::commit(&json!({"sha": id}));
    found["committer"]["email"] = String::from_utf8_lossy(commit.committer().email_bytes()).into();
    Some(found)
}

pub(super) fn file_in(git_dir: &Path, path: &[&str]) -> Option<Value> {
    let repository = git2::Repository::open(git_dir).unwrap();
    let path = path.join("/");
    let blob = repository
        .revparse_single(&format!("HEAD:{path}"))
        .ok()?
        .into_blob()
        .ok()?;
    Some(shapes::file(
        &path,
        &blob,
        &BASE64_STANDARD.encode(blob.content()),
    ))
}
