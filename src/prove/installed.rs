//! What a developer has installed for a project: its dependencies, and the tools that run its tests.
//! The rest of the home folder and of the checkout's ignored files may hold secrets, and stays out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::prover::Subject;

/// Runners start these, whatever the command names.
const TOOLS: [&str; 7] = ["python3", "python", "node", "go", "cargo", "java", "ruby"];
/// Where packages are kept: a variable that moves the folder, its place in the home, and the part to show.
const STORES: [(&str, &str, &str); 7] = [
    ("CARGO_HOME", ".cargo", "registry"),
    ("CARGO_HOME", ".cargo", "git"),
    ("RUSTUP_HOME", ".rustup", ""),
    ("GOPATH", "go", "pkg/mod"),
    ("GOMODCACHE", "go/pkg/mod", ""),
    ("PYTHONUSERBASE", ".local", "lib"),
    ("JAVA_HOME", ".jdks", ""),
];
/// These say where tools are, and nothing else.
const VARIABLES: &str =
    "PATH HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION GOROOT RUSTUP_TOOLCHAIN";
const MAX_LINKS: usize = 8;

pub struct Installed {
    /// The copy takes the checkout's own place, so that an editable install or a workspace's link
    /// leads to the patched code.
    pub top: PathBuf,
    /// The folder that is tested: `top`, or one within it.
    pub start: PathBuf,
    /// Outside the checkout.
    pub tools: Vec<PathBuf>,
    /// Within it.
    pub dependencies: Vec<PathBuf>,
    /// What `never_read` hides among those.
    pub hidden: Vec<PathBuf>,
}

pub fn variables() -> impl Iterator<Item = (&'static str, std::ffi::OsString)> {
    let names = VARIABLES.split(' ').chain(STORES.map(|(name, ..)| name));
    names.filter_map(|name| Some((name, std::env::var_os(name)?)))
}

impl Installed {
    /// Blocks.
    pub fn find(subject: &Subject) -> Self {
        let snapshot = subject.codebase.snapshot();
        let is_checkout = |folder: &PathBuf| !folder.join("objects/pack").is_dir();
        let checkout = subject.folder.canonicalize().ok().filter(is_checkout);
        let start = checkout.clone().unwrap_or("/bugsleuth".into());
        let depth = checkout
            .as_ref()
            .map_or(0, |_| snapshot.prefix().matches('/').count());
        let top = start.ancestors().nth(depth).unwrap_or(&start).to_owned();

        let mut folders = BTreeSet::new();
        for file in snapshot.files().iter().filter(|_| checkout.is_some()) {
            let path = start.join(&file.path);
            let above = path
                .ancestors()
                .skip(1)
                .take_while(|folder| folder.starts_with(&top));
            folders.extend(above.map(Path::to_owned));
        }
        let entries = folders
            .iter()
            .flat_map(|folder| folder.read_dir())
            .flatten()
            .flatten();
        let is_listed = |path: &Path| {
            let inside = path.strip_prefix(&start).ok().and_then(Path::to_str);
            folders.contains(path) || inside.is_some_and(|path| snapshot.find(path).is_some())
        };
        let dependencies: Vec<_> = (entries.map(|entry| entry.path()))
            .filter(|path| is_dependency(path) && !path.is_symlink() && !is_listed(path))
            .collect();

        let program = subject.plan.run.program().into_iter();
        let named = program.chain(TOOLS).flat_map(which::which_global);
        let pythons = dependencies.iter().map(|folder| folder.join("bin/python"));
        let mut tools: Vec<_> = (named.chain(pythons))
            .flat_map(|program| installations(program, &top))
            .collect();
        tools.extend(STORES.iter().filter_map(|(variable, in_home, part)| {
            let moved = std::env::var_os(variable).map(PathBuf::from);
            Some(moved.or(Some(dirs::home_dir()?.join(in_home)))?.join(part))
        }));
        tools.retain(|path| path.is_absolute() && !path.starts_with(&top));
        Self {
            hidden: hidden_among(&dependencies, subject, [&top, &start]),
            top,
            start,
            tools,
            dependencies,
        }
    }
}

/// A folder of packages, or what an editable install builds among the sources.
fn is_dependency(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ["node_modules", "vendor", "_version.py"].contains(&&*name)
        || name.ends_with(".egg-info")
        || name.ends_with(".so")
        || path.join("pyvenv.cfg").exists()
}

/// Of the program, of all that its links lead to, and of the Python that a virtual environment has.
fn installations(program: PathBuf, checkout: &Path) -> Vec<PathBuf> {
    let python = program.with_file_name("python");
    let follow = |path: &PathBuf| {
        Some(
            path.parent()?
                .canonicalize()
                .ok()?
                .join(path.read_link().ok()?),
        )
    };
    let chain = |first| std::iter::successors(Some(first), follow).take(MAX_LINKS);
    let home = dirs::home_dir().unwrap_or_default();
    let installation = |program: PathBuf| {
        let folder = program.parent().filter(|_| program.exists())?;
        let packages = program
            .ancestors()
            .filter(|above| above.ends_with("node_modules"));
        let prefix = folder.parent().filter(|prefix| {
            let is_shared = home.starts_with(prefix) || *prefix == home.join(".local");
            let has_library = ["lib", "libexec", "pkg"]
                .iter()
                .any(|name| prefix.join(name).is_dir());
            has_library && !is_shared && !checkout.starts_with(prefix)
        });
        let holds_more = home.starts_with(folder) || checkout.starts_with(folder);
        let own = if holds_more { &program } else { folder };
        Some(packages.last().or(prefix).unwrap_or(own).to_owned())
    };
    let found = chain(program).chain(chain(python)).filter_map(installation);
    // A path may go up and down again, which a mount's cannot.
    found
        .flat_map(|path| {
            let is_plain = !path.iter().any(|name| name == "..");
            [path.canonicalize().ok(), is_plain.then_some(path)]
        })
        .flatten()
        .collect()
}

/// A pattern may start at either of `bases`.
fn hidden_among(dependencies: &[PathBuf], subject: &Subject, bases: [&Path; 2]) -> Vec<PathBuf> {
    let policy = &subject.policy;
    if policy.never_read.is_empty() && policy.others_never_read.is_empty() {
        return Vec::new();
    }
    let is_hidden = policy.hidden();
    let mut hidden = Vec::new();
    for dependency in dependencies {
        let kept = walkdir::WalkDir::new(dependency)
            .into_iter()
            .filter_entry(|entry| {
                let within = if entry.file_type().is_dir() { "/-" } else { "" };
                let goes = (bases
                    .iter()
                    .flat_map(|base| entry.path().strip_prefix(base)))
                .any(|path| is_hidden(&format!("{}{within}", path.display())));
                if goes && !entry.path_is_symlink() {
                    hidden.push(entry.path().to_owned());
                }
                !goes
            });
        kept.for_each(drop);
    }
    hidden
}
