//! What a file is for, judged by its path.

use super::snapshot::file_name;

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
    pub fn of(path: &str) -> Self {
        let name = file_name(path);
        let folders = path[..path.len() - name.len()].to_ascii_lowercase();
        let in_folder = |is_match: fn(&str) -> bool| folders.split_terminator('/').any(is_match);
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let extension = extension.to_ascii_lowercase();
        let is_code = is_code(&extension);
        if in_folder(is_vendor_folder) {
            Self::Vendored
        } else if has_test_folder(&folders) || (is_code && is_test_name(stem)) {
            Self::Test
        } else if in_folder(is_generated_folder) || is_generated_name(name) {
            Self::Generated
        } else if is_doc_name(stem, &extension) || has_doc_folder(&folders, is_code) {
            Self::Doc
        } else if has_example_folder(&folders) {
            Self::Example
        } else if is_code {
            Self::Source
        } else {
            Self::Resource
        }
    }
}

fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_code(extension: &str) -> bool {
    is_one_of(
        extension,
        "c h py java js ts rs go kt cs cpp hpp cc hh cxx hxx ipp inl jsx tsx mjs cjs mts cts swift \
         rb php dart scala m mm pyx pxd vue svelte astro ex exs erl hs ml mli clj cljs lua pl pm r \
         jl zig nim fs vb groovy sh bash ps1 y l cu f90 elm sol gd cr d jq el vim tcl pas",
    )
}

fn is_vendor_folder(folder: &str) -> bool {
    is_one_of(
        folder.trim_start_matches('_'),
        "vendor vendored vendors third_party third-party thirdparty 3rdparty node_modules \
         bower_components extern cextern externals pods site-packages dependencies deps",
    )
}

fn has_test_folder(folders: &str) -> bool {
    const NAMES: &str = "test tests spec specs testdata fixtures mocks snapshots e2e selftests";
    folders.split_terminator('/').any(|folder| {
        let suffix = folder.rsplit(['.', '-', '_']).next().unwrap_or(folder);
        // Gradle names its source sets `androidTest`, `commonTest` and so on.
        let is_source_set = folder.ends_with("test") && folders.contains(&format!("src/{folder}/"));
        is_one_of(folder.trim_matches('_'), NAMES)
            || is_one_of(suffix, "tests unittests integrationtests")
            || is_source_set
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
        || is_one_of(stem, "tests conftest")
}

fn is_generated_folder(folder: &str) -> bool {
    is_one_of(
        folder,
        "dist generated __generated__ single_include singleheader amalgamation",
    )
}

fn is_generated_name(name: &str) -> bool {
    const ENDINGS: [&str; 14] = [
        ".min.js",
        ".min.css",
        ".map",
        ".lock",
        "-lock.json",
        "-lock.yaml",
        "go.sum",
        ".pb.go",
        "_pb2.py",
        ".pb.cc",
        ".pb.h",
        ".g.dart",
        ".Designer.cs",
        ".svg",
    ];
    ENDINGS.iter().any(|end| name.ends_with(end)) || name.contains(".generated.")
}

fn is_doc_name(stem: &str, extension: &str) -> bool {
    is_one_of(extension, "md markdown mdx rst adoc rdoc")
        || (extension == "txt" && stem != "CMakeLists" && !stem.starts_with("requirements"))
        || is_one_of(
            stem,
            "README LICENSE COPYING CHANGELOG CHANGES NEWS AUTHORS NOTICE ChangeLog",
        )
}

/// Code in a `docs` folder deep in the tree is usually a feature of the product, not its manual.
fn has_doc_folder(folders: &str, is_code: bool) -> bool {
    let depth = if is_code { 1 } else { usize::MAX };
    (folders.split_terminator('/').take(depth))
        .any(|folder| is_one_of(folder, "doc docs documentation website man"))
}

fn has_example_folder(folders: &str) -> bool {
    // Past `src`, folders spell a package such as `com/example`.
    (folders
        .split_terminator('/')
        .take_while(|folder| !is_one_of(folder, "src java kotlin")))
    .any(|folder| {
        is_one_of(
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
            assert_eq!(Role::of(path), role, "{path}");
        }
    }
}
