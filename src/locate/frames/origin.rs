//! Tells the repository's own code from a library's code of the same name.

use super::name::FunctionName;
use crate::repo::snapshot::{FileId, Snapshot};
use crate::util::text::file_name;

pub(super) enum FrameOrigin<'a> {
    /// A standard library or runtime.
    Platform,
    /// A package that may be this repository's.
    Installed(InstalledPackage<'a>),
    Unknown,
}

pub(super) enum InstalledPackage<'a> {
    /// With the file's path from the folder that packages are installed in.
    Python(&'a str),
    /// With the file's path as an import would spell it, apart from a version.
    Go(&'a str),
    Gem(&'a str),
    Manifest {
        file: &'static str,
        name: &'a str,
    },
}

impl<'a> FrameOrigin<'a> {
    /// Expects a normalised path.
    pub fn from_path(path: &'a str) -> Self {
        match InstalledPackage::from_path(path) {
            Some(package) => Self::Installed(package),
            None if is_platform(path) => Self::Platform,
            None => Self::Unknown,
        }
    }
}

impl<'a> InstalledPackage<'a> {
    fn from_path(path: &'a str) -> Option<Self> {
        let manifest = |file, name| Some(Self::Manifest { file, name });
        let below = |folder| below(path, folder);
        if let Some(file) = below("site-packages").or_else(|| below("dist-packages")) {
            return Some(Self::Python(
                file.split_once(".egg/").map_or(file, |(_, file)| file),
            ));
        }
        if let Some(file) = below("node_modules") {
            return manifest(
                "package.json",
                first_names(file, 1 + usize::from(file.starts_with('@'))),
            );
        }
        match path.rsplit('.').next()? {
            "go" => below("pkg/mod")
                .or_else(|| below("vendor"))
                .or_else(|| below("src").filter(|file| first_names(file, 1).ends_with(".com")))
                .map(Self::Go),
            "rb" => Some(Self::Gem(without_version(first_names(below("gems")?, 1)))),
            "php" => manifest("composer.json", first_names(below("vendor")?, 2)),
            "dart" => manifest("pubspec.yaml", first_names(below("package:")?, 1)),
            "rs" => manifest(
                "Cargo.toml",
                without_version(below("registry/src")?.split('/').nth(1)?),
            ),
            _ => None,
        }
    }

    pub fn holds(&self, snapshot: &Snapshot, file: FileId) -> bool {
        let path = snapshot.path(file);
        match *self {
            // A subpackage or a bundled copy of that name is not what was installed.
            Self::Python(installed) => path.strip_suffix(installed).is_some_and(|root| {
                (root.is_empty() || root.ends_with('/'))
                    && snapshot.find(&format!("{root}__init__.py")).is_none()
            }),
            Self::Go(installed) => match nearest(snapshot, path, "go.mod") {
                Some(manifest) => manifest.lines().any(|line| {
                    // The module cache spells a capital as `!` and a small letter.
                    let installed = installed.replace('!', "").to_ascii_lowercase();
                    line.strip_prefix("module ")
                        .and_then(|module| {
                            installed.strip_prefix(&module.trim().to_ascii_lowercase())
                        })
                        .is_some_and(|rest| rest.starts_with(['@', '/']))
                }),
                None => installed.ends_with(&format!("/{path}")),
            },
            Self::Gem(name) => nearest(snapshot, path, &format!("{name}.gemspec")).is_some(),
            Self::Manifest { file, name } => {
                nearest(snapshot, path, file).is_some_and(|manifest| is_named(&manifest, name))
            }
        }
    }
}

fn is_platform(path: &str) -> bool {
    const GO_ROOTS: &str = "runtime testing reflect sync net os io fmt encoding database crypto \
        internal context time strings bytes bufio sort syscall text html log";
    let is_below = |folders: &[&str]| folders.iter().any(|folder| below(path, folder).is_some());
    let has_versioned = |language: &str| {
        path.to_ascii_lowercase().split('/').any(|name| {
            name.strip_prefix(language)
                .is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
        })
    };
    if ["node:", "dart:", "<"]
        .iter()
        .any(|start| path.starts_with(start))
    {
        return true;
    }
    match path.rsplit('.').next().unwrap_or_default() {
        "py" => is_below(&["Lib"]) || (is_below(&["lib", "lib64"]) && has_versioned("python")),
        "rs" => is_below(&["rustc", "rustlib"]) || path.starts_with("library/"),
        "rb" => is_below(&["lib/ruby"]),
        "js" => path.starts_with("internal/"),
        "go" => {
            let file = below(path, "src").unwrap_or(path);
            let root = first_names(file, 1);
            let is_toolchain = is_below(&["go", "libexec", "golang", "Go"]) || root == "runtime";
            is_toolchain && GO_ROOTS.split(' ').any(|standard| standard == root)
        }
        _ => is_below(&[
            "include/c++",
            "sysdeps",
            "compiler-rt",
            "libsanitizer",
            "csu",
            "nptl",
        ]),
    }
}

pub(super) fn is_jvm(path: &str) -> bool {
    matches!(
        path.rsplit('.').next(),
        Some("java" | "kt" | "scala" | "groovy")
    )
}

/// Shading puts a prefix before the package that the source declares.
pub(super) fn is_in_package(source: &str, package: &str) -> bool {
    let declared = declared(source, "package ").collect::<Vec<_>>().join(".");
    declared == package || (declared.contains('.') && package.ends_with(&format!(".{declared}")))
}

/// Whether the source is the same product's and has the method, though in another package.
pub(super) fn has_moved(source: &str, function: &str) -> bool {
    // As in `com.example.shop`.
    const PRODUCT_SEGMENTS: usize = 3;
    let product = || function.split('.').take(PRODUCT_SEGMENTS);
    let method = function.rsplit('.').next().unwrap_or(function);
    declared(source, "package ")
        .any(|package| package.split('.').take(PRODUCT_SEGMENTS).eq(product()))
        && source.contains(&format!("{method}("))
}

/// Whether the file's package, namespace or crate is the one that `name` starts with.
pub(super) fn declares(snapshot: &Snapshot, file: FileId, name: &FunctionName) -> bool {
    let path = snapshot.path(file);
    let source = snapshot.read(file).unwrap_or_default();
    let (Some(&root), Some(function)) = (name.segments.first(), name.last()) else {
        return false;
    };
    // The word index does not tell spellings apart.
    if !source.contains(function) {
        return false;
    }
    let continues_with_a_type = |scope: &str| {
        let scope: Vec<_> = scope.split(['.', '\\']).collect();
        name.segments
            .strip_prefix(scope.as_slice())
            .and_then(<[_]>::first)
            .is_some_and(|owner| {
                let stem = owner.strip_suffix("Kt").unwrap_or(owner);
                file_name(path).starts_with(stem)
                    || [
                        "class",
                        "struct",
                        "record",
                        "interface",
                        "object",
                        "enum",
                        "trait",
                    ]
                    .iter()
                    .any(|keyword| source.contains(&format!("{keyword} {owner}")))
            })
    };
    match path.rsplit('.').next().unwrap_or_default() {
        _ if is_jvm(path) => declared(&source, "package ").any(continues_with_a_type),
        "cs" | "php" => {
            let mut namespaces = declared(&source, "namespace ").peekable();
            (namespaces.peek().is_none() && source.contains(&format!("class {root}")))
                || namespaces.any(continues_with_a_type)
        }
        "rs" => {
            nearest(snapshot, path, "Cargo.toml").is_some_and(|manifest| is_named(&manifest, root))
        }
        "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "m" | "mm" | "swift" => {
            root != "std" && (source.contains(root) || path.split('/').any(|folder| folder == root))
        }
        _ => false,
    }
}

fn declared<'a>(source: &'a str, keyword: &'a str) -> impl Iterator<Item = &'a str> {
    source.lines().filter_map(move |line| {
        let rest = line
            .trim_start_matches(['\u{feff}', ' ', '\t'])
            .strip_prefix(keyword)?;
        rest.trim_start().split([';', ' ', '{']).next()
    })
}

/// Reads `name = "shop"`, `"name": "shop"` and `name: shop` alike.
fn is_named(manifest: &str, name: &str) -> bool {
    let is_punctuation = |c: char| c.is_whitespace() || "\"'=:,{}".contains(c);
    manifest.split(['\n', ',']).any(|line| {
        let mut words = line.split(is_punctuation).filter(|word| !word.is_empty());
        words.next() == Some("name")
            && words
                .next()
                .is_some_and(|word| word.replace('-', "_") == name.replace('-', "_"))
    })
}

/// The text of the closest file called `name` in the folders above `path`.
fn nearest(snapshot: &Snapshot, path: &str, name: &str) -> Option<String> {
    let folders = path.rmatch_indices('/').map(|(at, _)| &path[..=at]);
    let file = folders
        .chain([""])
        .find_map(|folder| snapshot.find(&format!("{folder}{name}")))?;
    snapshot.read(file).ok()
}

/// What follows the last `folder` in `path`.
fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.rmatch_indices(folder)
        .filter(|&(at, _)| at == 0 || path[..at].ends_with('/'))
        .find_map(|(at, _)| path[at + folder.len()..].strip_prefix('/'))
}

fn first_names(path: &str, count: usize) -> &str {
    path.match_indices('/')
        .nth(count - 1)
        .map_or(path, |(at, _)| &path[..at])
}

/// `shop-core` for `shop-core-1.2.0-beta`.
fn without_version(folder: &str) -> &str {
    let starts_version = |rest: &str| {
        rest.split_once('.')
            .is_some_and(|(major, _)| major.parse::<u32>().is_ok())
    };
    folder
        .match_indices('-')
        .find(|&(at, _)| starts_version(&folder[at + 1..]))
        .map_or(folder, |(at, _)| &folder[..at])
}
