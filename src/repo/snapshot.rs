//! The files of one commit or folder: all that an investigation can see.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, anyhow, ensure};
use git2::Oid;

use super::export::{self, Exported};
pub use super::file::{File, FileId, FileKind, LeftOut, Lines, MAX_FILE_BYTES};
use super::folder;
use super::git::{self, Git, SnapshotError};
use super::parts::Part;
use crate::util::secrets;
use crate::util::text::{self, file_name};

pub struct Snapshot {
    files: Vec<File>,
    source: Storage,
    commit: Option<Oid>,
    prefix: String,
    has_failed_read: AtomicBool,
    /// The sources of the files below these folders, which are other repositories'.
    added: Vec<(String, Storage)>,
    /// Empty where all the files are those of the report's own repository.
    pub parts: Vec<Part>,
    /// The submodules and the repositories that belong here, and could not be read.
    pub unread: Vec<String>,
    forbidden: Vec<Box<IsForbidden>>,
}

type IsForbidden = dyn Fn(&str, FileKind) -> bool + Send + Sync;

enum Storage {
    /// With the commit.
    Objects(Git, Oid),
    /// With the repository, if the folder is a work tree.
    Disk(PathBuf, Option<Git>),
}

impl Snapshot {
    /// Reads `revision` straight from the repository at `path`, with no checkout.
    pub fn from_commit(path: &Path, revision: &str) -> Result<Self, SnapshotError> {
        let git = Git::discover(&existing_folder(path)?)?.with_context(|| {
            format!(
                "{} is not a git repository; leave out --rev to read its files",
                path.display()
            )
        })?;
        let commit = git
            .resolve(revision)
            .map_err(|_| SnapshotError::NoSuchRevision {
                path: path.into(),
                revision: revision.into(),
            })?;
        Ok(Self::new(
            git.list(commit)?,
            Storage::Objects(git, commit),
            Some(commit),
        ))
    }

    /// Reads the files on disk; of a bare repository, which has none, its `HEAD`.
    pub fn from_folder(path: &Path) -> Result<Self, SnapshotError> {
        let root = existing_folder(path)?;
        let git = match Git::discover(&root) {
            Ok(git) => git,
            Err(error) => return Self::without_git(root, error),
        };
        if git.as_ref().is_some_and(|git| git.is_git_dir(&root)) {
            return Self::from_commit(path, "HEAD");
        }
        let files = folder::list(&root, git.as_ref())?;
        let commit = git.as_ref().and_then(|git| {
            let head = git.resolve("HEAD").ok()?;
            (git.list(head).ok()? == files).then_some(head)
        });
        Ok(Self::new(files, Storage::Disk(root, git), commit))
    }

    /// Reads the work tree of a repository that libgit2 refuses, such as one with SHA-256 or
    /// reftable, or one that belongs to another user.
    fn without_git(root: PathBuf, error: SnapshotError) -> Result<Self, SnapshotError> {
        let Some((_, prefix)) = git::work_tree_of(&root) else {
            return Err(error);
        };
        tracing::warn!("reading the files on disk, without history: {error}");
        let files = folder::list(&root, None)?;
        Ok(Self {
            prefix,
            ..Self::new(files, Storage::Disk(root, None), None)
        })
    }

    fn new(mut files: Vec<File>, source: Storage, commit: Option<Oid>) -> Self {
        for file in files
            .iter_mut()
            .filter(|file| secrets::is_secret_file(&file.path))
        {
            file.kind = FileKind::Secret;
        }
        let prefix = match &source {
            Storage::Objects(git, _) | Storage::Disk(_, Some(git)) => git.prefix.clone(),
            Storage::Disk(_, None) => String::new(),
        };
        Self {
            files,
            source,
            commit,
            prefix,
            has_failed_read: false.into(),
            added: Vec::new(),
            parts: Vec::new(),
            unread: Vec::new(),
            forbidden: Vec::new(),
        }
    }

    /// The commit that these files are, which a folder with uncommitted changes does not have.
    pub fn commit(&self) -> Option<String> {
        self.commit.map(|commit| commit.to_string())
    }

    /// The repository and the commit that these files are or grew from.
    pub(super) fn origin(&self) -> Option<(&Git, Oid)> {
        match &self.source {
            Storage::Objects(git, commit) => Some((git, *commit)),
            Storage::Disk(_, git) => Some((git.as_ref()?, git.as_ref()?.resolve("HEAD").ok()?)),
        }
    }

    /// Where these files lie in their repository: empty, or ending in a slash.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// Makes files unknown to everything that reads this snapshot.
    pub fn hide(&mut self, is_hidden: impl Fn(&File) -> bool) {
        self.files.retain(|file| !is_hidden(file));
    }

    /// Hides files today, and whatever an earlier commit had at such a path.
    pub fn forbid(
        &mut self,
        is_forbidden: impl Fn(&str, FileKind) -> bool + Send + Sync + 'static,
    ) {
        self.hide(|file| is_forbidden(&file.path, file.kind));
        self.forbidden.push(Box::new(is_forbidden));
    }

    /// Whether a file at this path may not be read, in whatever commit.
    pub fn forbids(&self, path: &str) -> bool {
        let kind = FileKind::Regular(Oid::ZERO_SHA1);
        secrets::is_secret_file(path)
            || self
                .forbidden
                .iter()
                .any(|is_forbidden| is_forbidden(path, kind))
    }

    pub fn forbids_any(&self) -> bool {
        !self.forbidden.is_empty() || self.files.iter().any(|file| file.kind == FileKind::Secret)
    }

    /// Puts the files of `other` at `path`, in place of whatever is there.
    pub fn add_at(&mut self, path: &str, other: Self) -> Result<(), SnapshotError> {
        if self.files.len() + other.files.len() > git::MAX_FILES {
            return Err(SnapshotError::TooManyFiles);
        }
        let folder = format!("{path}/");
        let below = |path: String| format!("{folder}{path}");
        self.hide(|file| file.path == path || file.path.starts_with(&folder));
        self.files.extend(other.files.into_iter().map(|file| File {
            path: below(file.path),
            ..file
        }));
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
        self.added.push((folder.clone(), other.source));
        self.added.extend(
            other
                .added
                .into_iter()
                .map(|(inner, source)| (below(inner), source)),
        );
        self.parts.extend(other.parts.into_iter().map(|part| Part {
            folder: below(part.folder),
            ..part
        }));
        self.unread.extend(other.unread.into_iter().map(below));
        Ok(())
    }

    /// Whether the file is in another repository than the one whose history is read.
    pub fn is_added(&self, file: FileId) -> bool {
        self.added
            .iter()
            .any(|(folder, _)| self.path(file).starts_with(folder))
    }

    /// Sorted by path, with those that [`Self::read`] leaves out.
    pub fn files(&self) -> &[File] {
        &self.files
    }

    pub fn path(&self, file: FileId) -> &str {
        &self.files[file].path
    }

    pub fn find(&self, path: &str) -> Option<FileId> {
        self.files
            .binary_search_by(|file| file.path.as_str().cmp(path))
            .ok()
    }

    /// The files at any depth below `folder`, where the empty name is the top.
    pub fn below(&self, folder: &str) -> Range<FileId> {
        if folder.is_empty() {
            return 0..self.files.len();
        }
        let prefix = format!("{folder}/");
        let start = self.files.partition_point(|file| file.path < prefix);
        start..start + self.files[start..].partition_point(|file| file.path.starts_with(&prefix))
    }

    pub fn content_id(&self, file: FileId) -> Option<Oid> {
        match self.files[file].kind {
            FileKind::Regular(id) => Some(id),
            _ => None,
        }
    }

    /// With its credentials withheld, a notebook as its cells, and every line at its number.
    pub fn read(&self, file: FileId) -> Result<String, LeftOut> {
        self.read_with_secrets(file).map(secrets::withhold)
    }

    /// For passes over every file, where nothing of the text is shown.
    pub fn read_with_secrets(&self, file: FileId) -> Result<String, LeftOut> {
        let text = self.read_as(file, as_text)?;
        let cells = self
            .path(file)
            .ends_with(".ipynb")
            .then(|| super::notebook::cells(&text));
        Ok(cells.flatten().unwrap_or(text))
    }

    /// With its byte-order mark and its credentials, for checking that a patch fits it.
    pub fn read_bytes(&self, file: FileId) -> Result<Vec<u8>, LeftOut> {
        self.read_as(file, |bytes| Ok(bytes.to_vec()))
    }

    /// Whole and with its credentials, unless it is a secret file or has more than `limit` bytes.
    pub fn export(&self, file: FileId, limit: u64) -> std::io::Result<Exported> {
        match (self.files[file].kind, self.stored_as(file)) {
            (FileKind::Secret | FileKind::Submodule, _) => Err(std::io::ErrorKind::NotFound.into()),
            (_, (path, Storage::Objects(git, commit))) => {
                export::from_objects(git, *commit, path, limit)
            }
            (_, (path, Storage::Disk(root, _))) => export::from_disk(&root.join(path), limit),
        }
    }

    /// The file's source, and its path there.
    fn stored_as(&self, file: FileId) -> (&str, &Storage) {
        let path = self.path(file);
        // A folder that was added later lies within the earlier ones, or has replaced them.
        (self.added.iter().rev())
            .find_map(|(folder, source)| Some((path.strip_prefix(folder)?, source)))
            .unwrap_or((path, &self.source))
    }

    fn read_as<T>(
        &self,
        file: FileId,
        convert: fn(&[u8]) -> Result<T, LeftOut>,
    ) -> Result<T, LeftOut> {
        let (path, source) = self.stored_as(file);
        match (self.files[file].kind, source) {
            (FileKind::Regular(id), Storage::Objects(git, _)) => {
                let text = git.read_blob(id, convert).flatten();
                if matches!(text, Err(LeftOut::Unreadable)) {
                    self.has_failed_read.store(true, Ordering::Relaxed);
                }
                text
            }
            (FileKind::Regular(_), Storage::Disk(root, _)) => {
                convert(&read_from_disk(&root.join(path))?)
            }
            (FileKind::Symlink, _) => Err(LeftOut::Symlink),
            (FileKind::Submodule, _) => Err(LeftOut::Submodule),
            (FileKind::TooLarge, _) => Err(LeftOut::TooLarge),
            (FileKind::Unreadable, _) => Err(LeftOut::Unreadable),
            (FileKind::Secret, _) => Err(LeftOut::Secret),
        }
    }

    /// Whether git has failed to hand over a file that the commit lists.
    pub fn is_damaged(&self) -> bool {
        self.has_failed_read.load(Ordering::Relaxed)
    }

    /// Up to three real paths that `wrong` may have meant.
    pub fn nearest(&self, wrong: &str) -> Vec<&str> {
        let wrong = text::clip(wrong, 300).to_lowercase();
        let mut scored: Vec<_> = self
            .files
            .iter()
            .filter_map(|file| {
                let path = file.path.to_lowercase();
                let name = strsim::sorensen_dice(file_name(&wrong), file_name(&path));
                (name >= 0.5).then(|| (name + strsim::sorensen_dice(&wrong, &path), &*file.path))
            })
            .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().take(3).map(|(_, path)| path).collect()
    }
}

/// A path as models and people write it, in the snapshot's spelling.
pub fn tidy_path(path: &str) -> String {
    let names = path
        .trim()
        .split('/')
        .filter(|name| !name.is_empty() && *name != ".");
    names.collect::<Vec<_>>().join("/")
}

fn existing_folder(path: &Path) -> anyhow::Result<PathBuf> {
    const REMEDY: &str = "give --repo a work tree, a bare repository or a folder";
    let folder = path.canonicalize().map_err(|error| {
        anyhow!(
            "cannot open the repository {}: {error}; {REMEDY}",
            path.display()
        )
    })?;
    ensure!(folder.is_dir(), "{} is a file; {REMEDY}", path.display());
    Ok(folder)
}

fn read_from_disk(path: &Path) -> Result<Vec<u8>, LeftOut> {
    // The folder is live: what was a file when it was listed may be a link by now.
    if !folder::is_canonical(path) {
        return Err(LeftOut::Unreadable);
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|_| LeftOut::Unreadable)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(LeftOut::TooLarge);
    }
    Ok(bytes)
}

pub(super) fn as_text(bytes: &[u8]) -> Result<String, LeftOut> {
    let text = text::decode(bytes);
    if memchr::memchr(0, text.as_bytes()).is_some() {
        return Err(LeftOut::Binary);
    }
    Ok(text.into_owned())
}

#[cfg(test)]
mod tests {
    use git2::{IndexAddOption, Repository, Signature};

    use super::*;
    use crate::util::testing;

    fn commit_all(folder: &Path) -> String {
        let repository = Repository::init(folder).unwrap();
        let mut index = repository.index().unwrap();
        index.add_all(["*"], IndexAddOption::FORCE, None).unwrap();
        index.write().unwrap();
        let tree = repository.find_tree(index.write_tree().unwrap()).unwrap();
        let author = Signature::now("test", "test@example.com").unwrap();
        let commit = repository.commit(Some("HEAD"), &author, &author, "Start", &tree, &[]);
        commit.unwrap().to_string()
    }

    fn paths(snapshot: &Snapshot) -> Vec<&str> {
        snapshot
            .files()
            .iter()
            .map(|file| file.path.as_str())
            .collect()
    }

    #[test]
    fn a_tracked_file_counts_even_where_it_is_ignored() {
        let folder =
            testing::folder(&[(".gitignore", "*.log\n"), ("kept.log", "a"), ("a.py", "b")]);
        let plain = Snapshot::from_folder(folder.path()).unwrap();
        assert_eq!(paths(&plain), [".gitignore", "a.py"]);

        commit_all(folder.path());
        std::fs::write(folder.path().join("untracked.log"), "c").unwrap();
        let work_tree = Snapshot::from_folder(folder.path()).unwrap();
        assert_eq!(paths(&work_tree), [".gitignore", "a.py", "kept.log"]);
    }

    #[test]
    fn only_a_clean_work_tree_claims_its_commit() {
        let folder = testing::folder(&[("src/a.py", "old")]);
        let commit = commit_all(folder.path());
        assert_eq!(
            Snapshot::from_folder(folder.path()).unwrap().commit(),
            Some(commit)
        );

        std::fs::write(folder.path().join("src/a.py"), "new").unwrap();
        let on_disk = Snapshot::from_folder(folder.path()).unwrap();
        assert_eq!(
            (on_disk.commit(), on_disk.read(0)),
            (None, Ok("new".into()))
        );
        let committed = Snapshot::from_commit(&folder.path().join("src"), "HEAD").unwrap();
        assert_eq!(
            (committed.path(0), committed.read(0)),
            ("a.py", Ok("old".into()))
        );
    }

    #[cfg(unix)]
    #[test]
    fn links_binaries_and_large_files_are_listed_but_have_no_text() {
        let large = "x".repeat(MAX_FILE_BYTES as usize + 1);
        let folder = testing::folder(&[("binary", "a\0b"), ("large", &large)]);
        std::os::unix::fs::symlink("binary", folder.path().join("link")).unwrap();
        let plain = Snapshot::from_folder(folder.path()).unwrap();
        commit_all(folder.path());
        for snapshot in [plain, Snapshot::from_commit(folder.path(), "HEAD").unwrap()] {
            let reasons = [0, 1, 2].map(|file| snapshot.read(file).unwrap_err());
            assert_eq!(
                reasons,
                [LeftOut::Binary, LeftOut::TooLarge, LeftOut::Symlink]
            );
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_tracked_folder_that_became_a_link_is_not_entered() {
        let outside = testing::folder(&[("a.py", "secret")]);
        let folder = testing::folder(&[("src/a.py", "code")]);
        commit_all(folder.path());
        let before = Snapshot::from_folder(folder.path()).unwrap();
        std::fs::remove_dir_all(folder.path().join("src")).unwrap();
        std::os::unix::fs::symlink(outside.path(), folder.path().join("src")).unwrap();
        assert_eq!(before.read(0), Err(LeftOut::Unreadable));
        assert_eq!(
            paths(&Snapshot::from_folder(folder.path()).unwrap()),
            ["src"]
        );
    }

    #[test]
    fn a_git_directory_of_any_name_is_read_whole() {
        let folder = testing::folder(&[("a.py", "code")]);
        commit_all(folder.path());
        let renamed = folder.path().join("repo");
        std::fs::rename(folder.path().join(".git"), &renamed).unwrap();
        assert_eq!(paths(&Snapshot::from_folder(&renamed).unwrap()), ["a.py"]);
    }

    #[test]
    fn a_nested_repository_is_a_submodule() {
        let folder = testing::folder(&[("lib/a.py", "code")]);
        commit_all(&folder.path().join("lib"));
        let snapshot = Snapshot::from_folder(folder.path()).unwrap();
        assert_eq!(
            (paths(&snapshot), snapshot.read(0)),
            (vec!["lib"], Err(LeftOut::Submodule))
        );
    }
}
