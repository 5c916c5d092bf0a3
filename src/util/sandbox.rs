//! The bubblewrap command line. It starts from an empty file system and adds what a program needs,
//! so a secret that nobody thought of is hidden too.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

const SYSTEM: [&str; 16] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/group",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/nsswitch.conf",
    "/etc/passwd",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/resolv.conf",
    "/etc/ssl/certs",
];

/// An agent keeps the network, since its model is on it.
const ISOLATION: &str = "--unshare-all --share-net --die-with-parent --new-session --cap-drop ALL \
    --proc /proc --remount-ro /proc --dev /dev --tmpfs /tmp";

pub struct Sandbox {
    pub bubblewrap: PathBuf,
    /// What the program may read besides the system's own folders.
    pub readable: Vec<PathBuf>,
    /// These are hidden even where they lie in a readable folder.
    pub hidden: Vec<PathBuf>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mount {
    Readable,
    EmptyFolder,
    EmptyFile,
}

impl Sandbox {
    /// The words to put before a command that may write only to `folder`, and starts in `start`.
    pub fn prefix(&self, folder: &Path, start: &Path) -> Vec<OsString> {
        let mut words = vec![self.bubblewrap.clone().into()];
        words.extend(ISOLATION.split(' ').map(OsString::from));
        words.extend(self.mount_words());
        words.extend(["--bind".into(), folder.into(), folder.into()]);
        words.extend(["--chdir".into(), start.into(), "--".into()]);
        words
    }

    /// The words that show what may be read, none of which can be written to.
    pub fn mount_words(&self) -> Vec<OsString> {
        let mut words = Vec::<OsString>::new();
        let mut covers = Vec::<OsString>::new();
        for (path, mount) in self.mounts() {
            match mount {
                Mount::Readable => words.extend(["--ro-bind".into(), path.clone().into()]),
                Mount::EmptyFolder => {
                    words.push("--tmpfs".into());
                    covers.extend(["--remount-ro".into(), path.clone().into()]);
                }
                Mount::EmptyFile => words.extend(["--ro-bind".into(), "/dev/null".into()]),
            }
            words.push(path.into());
        }
        [words, covers].concat()
    }

    /// Parents come first, so that the more specific rule wins.
    fn mounts(&self) -> Vec<(PathBuf, Mount)> {
        let hidden: Vec<_> = self
            .hidden
            .iter()
            .flat_map(|path| path.canonicalize())
            .collect();
        let mut mounts = Vec::new();
        let system = SYSTEM.iter().map(Path::new);
        for path in system.chain(self.readable.iter().map(PathBuf::as_path)) {
            let Ok(real) = path.canonicalize() else {
                continue;
            };
            mounts.push((path.to_owned(), Mount::Readable));
            // Through a link such as /lib, one secret can have two paths.
            for secret in &hidden {
                if let Ok(below) = secret.strip_prefix(&real) {
                    let cover = if secret.is_dir() {
                        Mount::EmptyFolder
                    } else {
                        Mount::EmptyFile
                    };
                    mounts.push((path.iter().chain(below).collect(), cover));
                }
            }
        }
        mounts.sort();
        mounts.dedup();
        // What lies in a readable folder is there already, and may be a link, which takes no mount.
        let mut kept = Vec::<(PathBuf, Mount)>::new();
        for (path, mount) in mounts {
            let above = kept.iter().rfind(|(folder, _)| path.starts_with(folder));
            if mount != Mount::Readable || above.is_none_or(|(_, above)| *above != Mount::Readable)
            {
                kept.push((path, mount));
            }
        }
        kept
    }
}

/// What a program needs of its own files: an npm package loads its neighbours.
pub fn installation(program: &Path) -> &Path {
    let packages = program
        .ancestors()
        .filter(|folder| folder.ends_with("node_modules"));
    packages.last().unwrap_or(program)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::testing;

    #[test]
    fn a_secret_in_a_readable_folder_is_covered_and_a_program_in_a_hidden_one_is_not() {
        let folder = testing::folder(&[("app.pem", ""), ("home/agent", "")]);
        let root = folder.path().canonicalize().unwrap();
        let sandbox = Sandbox {
            bubblewrap: "bwrap".into(),
            readable: vec![root.join("home/agent"), root.clone()],
            hidden: vec![root.join("home"), root.join("app.pem")],
        };
        let mut mounts = sandbox.mounts();
        mounts.retain(|(path, _)| path.starts_with(&root));
        let expected = [
            (root.clone(), Mount::Readable),
            (root.join("app.pem"), Mount::EmptyFile),
            (root.join("home"), Mount::EmptyFolder),
            (root.join("home/agent"), Mount::Readable),
        ];
        assert_eq!(mounts, expected);
    }
}
