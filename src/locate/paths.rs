//! The repository's files that a path from another machine may mean.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::repo::snapshot::{FileId, Snapshot};
use crate::util::text::file_name;

pub struct Paths<'a> {
    snapshot: &'a Snapshot,
    /// Built on first use, since many reports name no path.
    names: OnceLock<Names>,
}

/// Files of one name are chained, which spares an allocation for each name.
struct Names {
    /// By the name's hash; borrowed keys would make `Paths` invariant over its lifetime.
    first: HashMap<u64, FileId>,
    next: Vec<Option<FileId>>,
}

impl<'a> Paths<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            names: OnceLock::new(),
        }
    }

    /// The files that share the longest ending with `path`, in whole names; sorted.
    pub fn matching(&self, path: &str) -> Vec<FileId> {
        let path = normalize(path);
        let shared = |file: FileId| shared_names(&path, self.snapshot.path(file));
        let mut files = self.named(file_name(&path));
        let longest = files.iter().map(|&file| shared(file)).max();
        files.retain(|&file| Some(shared(file)) == longest);
        files
    }

    /// The files of this name in any folder; sorted.
    pub fn named(&self, name: &str) -> Vec<FileId> {
        let Names { first, next } = self.names.get_or_init(|| Names::new(self.snapshot));
        std::iter::successors(first.get(&hash(name)).copied(), |&file| next[file])
            .filter(|&file| file_name(self.snapshot.path(file)) == name)
            .collect()
    }
}

impl Names {
    fn new(snapshot: &Snapshot) -> Self {
        let files = snapshot.files();
        let mut first = HashMap::default();
        first.reserve(files.len());
        let mut next = vec![None; files.len()];
        for (id, file) in files.iter().enumerate().rev() {
            next[id] = first.insert(hash(file_name(&file.path)), id);
        }
        Self { first, next }
    }
}

fn hash(name: &str) -> u64 {
    FixedState::default().hash_one(name)
}

/// `path` with single forward slashes, and without an address's query or a line number.
pub fn normalize(path: &str) -> String {
    let path = path.trim().replace("%20", " ");
    // Dart leaves `lib` out of the address of a package's file.
    let path = match path
        .strip_prefix("package:")
        .and_then(|rest| rest.split_once('/'))
    {
        Some((package, file)) => format!("package:/{package}/lib/{file}"),
        None => path,
    };
    let mut names = Vec::new();
    for name in path.split('?').next().unwrap_or(&path).split(['/', '\\']) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    if let Some(name) = names.last_mut() {
        *name = name.split([':', '#']).next().unwrap_or(name);
    }
    names.join("/")
}

/// How many names the two paths end in alike.
pub fn shared_names(one: &str, other: &str) -> usize {
    one.rsplit('/')
        .zip(other.rsplit('/'))
        .take_while(|(one, other)| one.eq_ignore_ascii_case(other))
        .count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::testing;

    #[test]
    fn the_longest_shared_ending_wins() {
        let files = [
            "lib/cart.dart",
            "shop/cart/util.py",
            "shop/tax/util.py",
            "web/cart.dart",
        ];
        let folder = testing::folder(&files.map(|path| (path, "")));
        let snapshot = Snapshot::from_folder(folder.path()).unwrap();
        let paths = Paths::new(&snapshot);
        let cases: [(&str, &[FileId]); 9] = [
            ("/home/ann/shop/cart/util.py", &[1]),
            (r"C:\work\Shop\tax\util.py:12:3", &[2]),
            (
                "https://example.com/a/b/blob/main/shop/tax/util.py#L3-L9",
                &[2],
            ),
            ("http://localhost:3000/cart/util.py?v=1/2", &[1]),
            ("./shop/cart/../tax//util.py", &[2]),
            ("package:shop/cart.dart", &[0]),
            ("util.py", &[1, 2]),
            ("til.py", &[]),
            ("", &[]),
        ];
        for (path, expected) in cases {
            assert_eq!(paths.matching(path), expected, "{path}");
        }
    }
}
