//! Holds the source to the layers of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;
use syn::{Item, UseTree, Visibility};

/// From the bottom. A folder imports from the rows before its own.
const ROWS: &[&[&str]] = &[
    &["util"],
    &["index", "report", "repo"],
    &["locate", "history", "map", "model"],
    &["diagnosis", "explore"],
    &["render", "prove"],
    &["investigate", "forge", "store", "trigger"],
    &["config"],
    &["publish"],
    &["bot", "triage", "eval"],
    &["server"],
    &["cli"],
];
const WITHIN_A_ROW: &[(&str, &str)] = &[
    ("index", "repo"),
    ("map", "locate"),
    ("history", "locate"),
    ("diagnosis", "explore"),
    ("store", "investigate"),
    ("store", "forge"),
    ("store", "trigger"),
    ("trigger", "forge"),
    ("bot", "triage"),
];
/// Imports that the rows would allow, and that a folder's job rules out.
const RULED_OUT: &[(&str, &str)] = &[
    ("model", "index"),
    ("model", "repo"),
    ("model", "report"),
    ("forge", "diagnosis"),
    ("forge", "render"),
    ("forge", "model"),
];

/// Such as `["store", "queue"]`.
type Name = Vec<String>;
type Graph = BTreeMap<String, BTreeSet<String>>;

/// One source file, without its tests.
#[derive(Default)]
struct Module {
    /// What `use` brings in, by the name that it has here.
    imports: BTreeMap<String, Name>,
    /// The paths that its own code uses. What it only exports again is not among them.
    uses: Vec<Name>,
    /// Whether it has nothing but `mod` and `use` lines.
    is_index: bool,
}

fn flatten(tree: &UseTree, prefix: &[String], found: &mut Vec<(String, Name)>) {
    let joined = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(path) => flatten(&path.tree, &joined(&path.ident), found),
        UseTree::Group(group) => group
            .items
            .iter()
            .for_each(|tree| flatten(tree, prefix, found)),
        UseTree::Name(name) if name.ident == "self" => {
            found.push((prefix[prefix.len() - 1].clone(), prefix.into()))
        }
        UseTree::Name(name) => found.push((name.ident.to_string(), joined(&name.ident))),
        UseTree::Rename(name) => found.push((name.rename.to_string(), joined(&name.ident))),
        UseTree::Glob(_) => found.push(("*".into(), prefix.into())),
    }
}

fn read_module(source: &str) -> Module {
    let tests = Regex::new(r"(?s)#\[cfg\(test\)\]\s+(pub )?mod \w+ \{.*").unwrap();
    let source = tests.replace(source, "");
    let mut module = Module {
        is_index: true,
        ..Module::default()
    };
    let mut exported = Vec::new();
    for item in syn::parse_file(&source).unwrap().items {
        let Item::Use(line) = &item else {
            module.is_index &= matches!(item, Item::Mod(_));
            continue;
        };
        let mut found = Vec::new();
        flatten(&line.tree, &[], &mut found);
        match line.vis {
            Visibility::Inherited => module
                .uses
                .extend(found.iter().map(|(_, path)| path.clone())),
            _ => exported.extend(found.iter().map(|(name, _)| name.clone())),
        }
        module.imports.extend(found);
    }
    let not_code = Regex::new(r#"(?m)^\s*//.*|^(pub(\(\w+\))? )?(use|mod) [^;]*;"#).unwrap();
    let code = not_code.replace_all(&source, "");
    for path in Regex::new(r"\w+(::\w+)*").unwrap().find_iter(&code) {
        let path: Name = path.as_str().split("::").map(Into::into).collect();
        if path.len() > 1 || exported.contains(&path[0]) {
            module.uses.push(path);
        }
    }
    module
}

fn read_crate() -> BTreeMap<Name, Module> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&root) {
        let file = entry.unwrap().into_path();
        let relative = file.strip_prefix(&root).unwrap().with_extension("");
        let mut name: Name = relative
            .iter()
            .map(|part| part.display().to_string())
            .collect();
        name.retain(|part| part != "mod" && part != "main");
        let is_test = name.iter().any(|part| part == "tests" || part == "testing");
        if file.extension().is_some_and(|end| end == "rs") && !is_test {
            modules.insert(name, read_module(&std::fs::read_to_string(file).unwrap()));
        }
    }
    modules
}

/// The module that defines what `path` names in the module `from`, if this crate does.
fn resolve(modules: &BTreeMap<Name, Module>, from: &[String], path: &[String]) -> Option<Name> {
    let mut here = from.to_vec();
    for (position, part) in path.iter().enumerate() {
        let child = [&here, std::slice::from_ref(part)].concat();
        match part.as_str() {
            "crate" => here.clear(),
            "super" => here.truncate(here.len() - 1),
            "self" => {}
            // A function may have the name of the module that it is exported from.
            _ if modules.contains_key(&child) => here = child,
            _ => {
                return match modules[&here].imports.get(part) {
                    Some(import) if import[0] != *part => {
                        resolve(modules, &here, &[import, &path[position + 1..]].concat())
                    }
                    _ => (position > 0).then_some(here),
                };
            }
        }
    }
    Some(here)
}

/// Which file uses which.
fn file_graph() -> Graph {
    let modules = read_crate();
    let mut graph = Graph::new();
    for (name, module) in &modules {
        let used = module
            .uses
            .iter()
            .filter_map(|path| resolve(&modules, name, path));
        let used = used.filter(|other| other != name && !modules[other].is_index);
        graph.insert(name.join("/"), used.map(|other| other.join("/")).collect());
    }
    graph
}

/// The same between the folders and files that lie directly in the same folder, at any depth.
fn folder_graph(files: &Graph) -> Graph {
    let mut graph = Graph::new();
    for (from, used) in files {
        for to in used {
            let from: Vec<_> = from.split('/').collect();
            let to: Vec<_> = to.split('/').collect();
            if let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) {
                graph
                    .entry(from[..=fork].join("/"))
                    .or_default()
                    .insert(to[..=fork].join("/"));
            }
        }
    }
    graph
}

/// The edges that are part of a circle.
fn circles(graph: &Graph) -> Vec<String> {
    let leads_to = |start: &String, goal: &String| {
        let mut seen = BTreeSet::from([start]);
        let mut pending = vec![start];
        while let Some(node) = pending.pop() {
            pending.extend(
                graph
                    .get(node)
                    .into_iter()
                    .flatten()
                    .filter(|&next| seen.insert(next)),
            );
        }
        seen.contains(goal)
    };
    let edges = graph
        .iter()
        .flat_map(|(from, used)| used.iter().map(move |to| (from, to)));
    edges
        .filter(|(from, to)| leads_to(to, from))
        .map(|(from, to)| format!("{from} -> {to}"))
        .collect()
}

#[test]
fn no_files_or_folders_import_in_a_circle() {
    let files = file_graph();
    assert!(
        files["store/queue"].contains("store/job"),
        "an import was overlooked"
    );
    let found = [circles(&files), circles(&folder_graph(&files))].concat();
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_circle_is_found() {
    let edges = [("a/x", "b/x"), ("b/y", "a/y"), ("c", "a/x")];
    let files: Graph = edges
        .map(|(from, to)| (from.into(), [to.into()].into()))
        .into();
    assert!(circles(&files).is_empty());
    assert_eq!(circles(&folder_graph(&files)), ["a -> b", "b -> a"]);
}

#[test]
fn imports_point_down_the_layers() {
    let row = |folder| {
        let found = ROWS.iter().position(|row| row.contains(&folder));
        found.unwrap_or_else(|| panic!("src/{folder} is in no row"))
    };
    let mut wrong = Vec::new();
    for (from, used) in file_graph().iter().filter(|(from, _)| !from.is_empty()) {
        for to in used {
            let [ours, theirs] = [from, to].map(|file| file.split('/').next().unwrap());
            let points_down =
                ours == theirs || row(theirs) < row(ours) || WITHIN_A_ROW.contains(&(ours, theirs));
            // Only the code that sets a forge up may know which one it is.
            let names_a_forge = ["forge/github", "forge/gitea"].iter().any(|forge| {
                let may_know = [forge, "cli/settings", "cli/setup", "server/setup"];
                to.starts_with(forge) && !may_know.iter().any(|place| from.starts_with(place))
            });
            if !points_down || names_a_forge || RULED_OUT.contains(&(ours, theirs)) {
                wrong.push(format!("{from} -> {to}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn only_publish_writes_to_a_forge() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let traits = ["forge/repository.rs", "forge/pulls.rs"];
    let repository =
        (traits.map(|file| std::fs::read_to_string(root.join(file)).unwrap())).concat();
    // A new method of the trait is a write unless it is named here.
    let reads = "remote other labels file permission own_login is_own audience audience_with has_commit issue issues \
        was_ever_labelled closing was_edited_after comments thumbs download may_push pulls own_labels_on failed_logs \
        default_branch committer_of latest_from";
    let methods = Regex::new(r"async fn (\w+)").unwrap();
    let writes: Vec<_> = (methods
        .captures_iter(&repository)
        .map(|name| name[1].to_owned()))
    .filter(|name| !reads.split(' ').any(|read| read == name))
    .collect();
    assert!(writes.contains(&"create_comment".into()));
    let call = Regex::new(&format!(r"(\w+|\))\s*(?:\.|::)({})\(", writes.join("|"))).unwrap();
    let mut callers = BTreeSet::new();
    for entry in walkdir::WalkDir::new(&root) {
        let file = entry.unwrap().into_path();
        let source = std::fs::read_to_string(&file).unwrap_or_default();
        // `publish::Thread` has methods of the same names.
        if call
            .captures_iter(&source)
            .any(|found| &found[1] != "thread")
        {
            let folder = file.strip_prefix(&root).unwrap().iter().next().unwrap();
            callers.insert(folder.display().to_string());
        }
    }
    callers.remove("forge");
    assert_eq!(Vec::from_iter(callers), ["publish"]);
}

/// Every other variable is read by a flag or by `environment::secret`, and so a secret one has a `_FILE` form.
#[test]
fn no_secret_is_read_from_its_variable_alone() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let tests = Regex::new(r"(?s)#\[cfg\(test\)\]\s+(pub )?mod \w+ \{.*").unwrap();
    let read = Regex::new(r"(?:env::vars?(?:_os)?|[^\w.]variable)\(([^)]*)\)").unwrap();
    let mut found = BTreeSet::new();
    for entry in walkdir::WalkDir::new(&root) {
        let file = entry.unwrap().into_path();
        let is_test = file
            .strip_prefix(&root)
            .unwrap()
            .iter()
            .any(|name| name == "tests" || name == "tests.rs");
        if !file.ends_with("util/environment.rs") && !is_test {
            let source = std::fs::read_to_string(&file).unwrap_or_default();
            let source = tests.replace(&source, "");
            let name = file.strip_prefix(&root).unwrap().display();
            found.extend(
                read.captures_iter(&source)
                    .map(|call| format!("{name}: {}", &call[1])),
            );
        }
    }
    let no_secrets = [
        r#"cli/settings/forge.rs: "GITHUB_API_URL""#,
        r#"cli/settings/forge.rs: "GITHUB_SERVER_URL""#,
        r#"explore/agent/setup.rs: "PATH""#,
        // What a preset hands on, unchanged.
        "explore/agent/setup.rs: name",
        // What an engine's client needs, and where a developer's tools are.
        "prove/container.rs: ",
        "prove/installed.rs: name",
        "prove/installed.rs: variable",
    ];
    assert_eq!(Vec::from_iter(found), no_secrets);
}
