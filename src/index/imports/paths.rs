//! Takes a repository's paths apart and joins them, without looking at any file.

pub const SCRIPT_EXTENSIONS: [&str; 9] =
    ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts", "d.ts"];

/// The word that other files use to import this one.
pub fn import_name(path: &str) -> &str {
    let module = module_path(path);
    split_folder(module.strip_suffix("/src").unwrap_or(module)).1
}

/// The folder that holds a path, which is empty at the root, and the name inside it.
pub fn split_folder(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The path that an import of this file spells out: no extension, and no `index` or its like.
pub fn module_path(path: &str) -> &str {
    let (folder, name) = split_folder(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    match (stem, extension) {
        (_, "go") | ("__init__", _) | ("mod" | "lib", "rs") => folder,
        ("index", _) if SCRIPT_EXTENSIONS.contains(&extension) => folder,
        _ => &path[..path.len() - name.len() + stem.len()],
    }
}

/// What is left of `path` when it ends in the whole segments of `tail`.
pub fn root_of<'p>(path: &'p str, tail: &str) -> Option<&'p str> {
    path.strip_suffix(tail)
        .filter(|root| root.is_empty() || root.ends_with('/'))
}

/// The path itself and then each folder above it, ending with the empty path.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| {
        (!path.is_empty()).then(|| split_folder(path).0)
    })
}

/// `None` for a path that climbs out of the repository.
pub fn join(folder: &str, relative: &str) -> Option<String> {
    let mut segments = Vec::new();
    for segment in folder.split('/').chain(relative.split('/')) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()?),
            _ => segments.push(segment),
        }
    }
    Some(segments.join("/"))
}
