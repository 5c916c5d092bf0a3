//! What a file is for, as far as its path tells. `index/roles.rs` corrects that.

use crate::util::text::WordList;
use crate::util::text::file_name;

/// How the names of files that list dependencies start or end.
const MANIFESTS: &str = "requirements pyproject.toml setup.py setup.cfg Pipfile .lock package.json \
    package-lock.json pnpm-lock.yaml go.mod go.sum go.work Cargo.toml rust-toolchain .gradle .gradle.kts \
    .versions.toml gradle-wrapper.properties pom.xml Gemfile .gemspec composer.json .csproj mix.exs pubspec.yaml .props";

macro_rules! is_one_of {
    ($word:expr, $list:expr $(,)?) => {{
        static LIST: WordList = WordList::new($list);
        LIST.contains($word)
    }};
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Source,
    /// Templates, styles, SQL, configuration, build files and other data.
    Resource,
    Test,
    Example,
    Doc,
    Vendored,
    Generated,
}

impl Role {
    /// Quickest where paths are sorted, since neighbours share their folder.
    pub fn for_paths<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<Self> {
        let mut last = ("", Folder::from_path(""));
        paths
            .map(split)
            .map(|(folder, name)| {
                if last.0 != folder {
                    last = (folder, Folder::from_path(folder));
                }
                last.1.role(name)
            })
            .collect()
    }
}

/// The shortest start of this folder's path that makes code in it anything but source.
pub fn deciding_folder(folder: &str) -> Option<&str> {
    let ends = folder
        .match_indices('/')
        .map(|(end, _)| end)
        .chain([folder.len()]);
    let mut starts = ends.map(|end| &folder[..end]);
    starts.find(|start| Folder::from_path(&format!("{start}/")).role("code.c") != Role::Source)
}

/// Whether a forge, a CI service or bugsleuth itself may act on the file. Nearly all of them look
/// under a name that starts with a dot.
pub fn steers_tools(path: &str) -> bool {
    const NAMES: &str = "ci jenkinsfile azure-pipelines bitbucket-pipelines appveyor buildspec cloudbuild \
        codemagic bitrise codeowners action.yml action.yaml bugsleuth.yml bugsleuth.yaml";
    path.to_lowercase().split('/').any(|name| {
        let stem = name.split('.').next().unwrap_or_default();
        stem.is_empty() || NAMES.split(' ').any(|known| known == stem || known == name)
    })
}

/// Whether it lists dependencies, or locks their versions.
pub fn is_manifest(path: &str) -> bool {
    (MANIFESTS.split(' ')).any(|name| {
        path.ends_with(name) || file_name(path).starts_with(name) || path.starts_with(name)
    })
}

fn split(path: &str) -> (&str, &str) {
    path.split_at(path.len() - file_name(path).len())
}

struct Folder {
    is_vendored: bool,
    holds_tests: bool,
    is_generated: bool,
    /// How deep the first documentation folder on the path lies.
    doc_depth: Option<usize>,
    holds_examples: bool,
}

impl Folder {
    fn from_path(path: &str) -> Self {
        let folders = path.to_ascii_lowercase();
        let names = || folders.split_terminator('/');
        Self {
            is_vendored: names().any(is_vendor_folder),
            holds_tests: has_test_folder(path),
            is_generated: names().any(is_generated_folder),
            doc_depth: names()
                .position(|name| is_one_of!(name, "doc docs documentation website man")),
            holds_examples: has_example_folder(&folders),
        }
    }

    fn role(&self, name: &str) -> Role {
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let extension = extension.to_ascii_lowercase();
        let is_code = is_code(&extension);
        // Code in a `docs` folder deep in the tree is usually a feature of the product, not its manual.
        let in_manual = self.doc_depth.is_some_and(|depth| depth == 0 || !is_code);
        if self.is_vendored {
            Role::Vendored
        } else if self.holds_tests || (is_code && is_test_name(stem)) {
            Role::Test
        } else if self.is_generated || is_generated_name(name) {
            Role::Generated
        } else if in_manual || is_doc_name(stem, &extension) {
            Role::Doc
        } else if self.holds_examples {
            Role::Example
        } else if is_code {
            Role::Source
        } else {
            Role::Resource
        }
    }
}

fn is_code(extension: &str) -> bool {
    is_one_of!(
        extension,
        "c h py java js ts rs go kt cs cpp hpp cc hh cxx hxx ipp inl jsx tsx mjs cjs mts cts swift \
         rb php dart scala m mm pyx pxd vue svelte astro ex exs erl hs ml mli clj cljs lua pl pm r \
         jl zig nim fs vb groovy sh bash ps1 y l cu f90 elm sol gd cr d jq el vim tcl pas",
    )
}

fn is_vendor_folder(folder: &str) -> bool {
    is_one_of!(
        folder.trim_start_matches('_'),
        "vendor vendored vendors third_party third-party thirdparty 3rdparty node_modules \
         bower_components extern cextern externals pods site-packages dependencies deps",
    )
}

fn has_test_folder(path: &str) -> bool {
    const NAMES: &str = "test tests spec specs testdata fixtures mocks snapshots e2e selftests";
    let folders = path.to_ascii_lowercase();
    // Gradle names its source sets `androidTest`, `commonTest` and so on.
    let has_source_set = path
        .split('/')
        .any(|folder| folder.ends_with("Test") && path.contains(&format!("src/{folder}/")));
    has_source_set
        || folders.starts_with("testing/")
        || folders.split_terminator('/').any(|folder| {
            let suffix = folder.rsplit(['.', '-', '_']).next().unwrap_or(folder);
            is_one_of!(folder.trim_matches('_'), NAMES)
                || is_one_of!(suffix, "tests unittests integrationtests")
        })
}

fn is_test_name(stem: &str) -> bool {
    ["test_", "test-"]
        .iter()
        .any(|start| stem.starts_with(start))
        || [
            "_test",
            "_tests",
            ".test",
            ".spec",
            "_spec",
            "Test",
            "Tests",
            "_unittest",
        ]
        .iter()
        .any(|end| stem.ends_with(end))
        || is_one_of!(stem, "tests conftest")
}

fn is_generated_folder(folder: &str) -> bool {
    is_one_of!(
        folder,
        "dist generated __generated__ single_include singleheader amalgamation",
    )
}

pub fn is_lock_file(path: &str) -> bool {
    let endings = [
        ".lock",
        "-lock.json",
        "-lock.yaml",
        ".lock.json",
        ".lockfile",
        "-shrinkwrap.json",
        "go.sum",
    ];
    endings.iter().any(|ending| path.ends_with(ending))
}

fn is_generated_name(name: &str) -> bool {
    const ENDINGS: [&str; 10] = [
        ".min.js",
        ".min.css",
        ".map",
        ".pb.go",
        "_pb2.py",
        ".pb.cc",
        ".pb.h",
        ".g.dart",
        ".Designer.cs",
        ".svg",
    ];
    ENDINGS.iter().any(|end| name.ends_with(end))
        || name.contains(".generated.")
        || is_lock_file(name)
}

fn is_doc_name(stem: &str, extension: &str) -> bool {
    is_one_of!(extension, "md markdown mdx rst adoc rdoc")
        || (extension == "txt" && stem != "CMakeLists" && !stem.starts_with("requirements"))
        || is_one_of!(
            stem,
            "README LICENSE COPYING CHANGELOG CHANGES NEWS AUTHORS NOTICE ChangeLog",
        )
}

fn has_example_folder(folders: &str) -> bool {
    // Past `src`, folders spell a package such as `com/example`.
    folders
        .split_terminator('/')
        .take_while(|folder| !is_one_of!(folder, "src java kotlin"))
        .any(|folder| {
            is_one_of!(
                folder,
                "example examples sample samples demo demos tutorials bench benches benchmark \
                 benchmarks fuzz",
            )
        })
}

#[cfg(test)]
mod tests {
    use super::Role::{self, *};

    #[test]
    fn paths_get_their_role() {
        let cases = [
            ("src/cart.py", Source),
            ("app/src/main/java/com/example/Latest.java", Source),
            ("lib/contest.rb", Source),
            ("src/contest/ballots.py", Source),
            ("app/docs/render.py", Source),
            ("templates/cart.html", Resource),
            ("CMakeLists.txt", Resource),
            ("tests/cart.py", Test),
            ("app/src/androidTest/java/Main.java", Test),
            ("src/Shop.UnitTests/Cart.cs", Test),
            ("cart_test.go", Test),
            ("src/cart.spec.ts", Test),
            ("examples/hello.rs", Example),
            ("docs/conf.py", Doc),
            ("README.md", Doc),
            ("vendor/lib/tests/a.go", Vendored),
            ("static/app.min.js", Generated),
            ("package-lock.json", Generated),
        ];
        for (path, role) in cases {
            assert_eq!(Role::for_paths([path].into_iter()), [role], "{path}");
        }
    }
}
