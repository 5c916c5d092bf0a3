//! The table of languages.

use std::sync::OnceLock;

use super::query::TreeQuery;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    TypeScript,
    /// A grammar of its own, because `<T>value` is a cast in TypeScript and a tag here.
    Tsx,
    Go,
    Java,
    Kotlin,
    Swift,
    CSharp,
    C,
    /// Also every `.h` file: the grammar reads C as well.
    Cpp,
    Ruby,
    Php,
    Dart,
    Scala,
    Lua,
    Elixir,
    Zig,
    Shell,
    /// The scripts of a Vue or Svelte file.
    Component,
}

impl Language {
    pub fn from_path(path: &str) -> Option<Language> {
        let (_, extension) = path.rsplit_once('.')?;
        let row = GRAMMARS.iter().find(|row| {
            let mut known = row.extensions.iter();
            known.any(|known| known.eq_ignore_ascii_case(extension))
        });
        row.map(|row| row.language)
    }

    /// Of a script that has no extension, by its first line.
    pub fn from_interpreter(text: &str) -> Option<Language> {
        let line = text.lines().next()?.strip_prefix("#!")?;
        line.split(['/', ' ']).find_map(|word| {
            match word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
                "sh" | "bash" | "dash" | "ksh" | "zsh" => Some(Self::Shell),
                "python" => Some(Self::Python),
                "ruby" => Some(Self::Ruby),
                "node" => Some(Self::JavaScript),
                "php" => Some(Self::Php),
                "lua" => Some(Self::Lua),
                _ => None,
            }
        })
    }

    pub fn is_c_family(self) -> bool {
        matches!(self, Self::C | Self::Cpp)
    }

    pub fn name(self) -> &'static str {
        self.grammar().name
    }

    pub(super) fn grammar(self) -> &'static Grammar {
        super::memory::start_counting();
        &GRAMMARS[self as usize]
    }
}

pub(super) struct Grammar {
    pub language: Language,
    name: &'static str,
    extensions: &'static [&'static str],
    pub load: fn() -> tree_sitter::Language,
    pub query_source: &'static str,
    /// Kinds of node that count towards a definition's lines but not its signature.
    pub decorators: &'static [&'static str],
}

impl Grammar {
    /// Read on first use.
    pub fn query(&self) -> &'static TreeQuery {
        static QUERIES: [OnceLock<TreeQuery>; COUNT] = [const { OnceLock::new() }; COUNT];
        QUERIES[self.language as usize].get_or_init(|| {
            TreeQuery::new(&(self.load)(), self.query_source)
                .unwrap_or_else(|error| panic!("the built-in {} query: {error}", self.name))
        })
    }
}

const COUNT: usize = 21;

macro_rules! queries {
    ($($name:literal),+) => {
        concat!($(include_str!(concat!("queries/", $name, ".scm"))),+)
    };
}

/// In the order of `Language`.
pub(super) static GRAMMARS: [Grammar; COUNT] = [
    Grammar {
        language: Language::Rust,
        name: "Rust",
        extensions: &["rs"],
        load: || tree_sitter_rust::LANGUAGE.into(),
        query_source: queries!("rust"),
        decorators: &["attribute_item"],
    },
    Grammar {
        language: Language::Python,
        name: "Python",
        extensions: &["py", "pyi", "pyw"],
        load: || tree_sitter_python::LANGUAGE.into(),
        query_source: queries!("python"),
        decorators: &["decorator"],
    },
    Grammar {
        language: Language::JavaScript,
        name: "JavaScript",
        extensions: &["js", "jsx", "mjs", "cjs"],
        load: || tree_sitter_javascript::LANGUAGE.into(),
        query_source: queries!("javascript", "ecmascript", "jsx"),
        decorators: &["decorator"],
    },
    Grammar {
        language: Language::TypeScript,
        name: "TypeScript",
        extensions: &["ts", "mts", "cts"],
        load: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        query_source: queries!("typescript", "ecmascript"),
        decorators: &["decorator"],
    },
    Grammar {
        language: Language::Tsx,
        name: "TSX",
        extensions: &["tsx"],
        load: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        query_source: queries!("typescript", "ecmascript", "jsx"),
        decorators: &["decorator"],
    },
    Grammar {
        language: Language::Go,
        name: "Go",
        extensions: &["go"],
        load: || tree_sitter_go::LANGUAGE.into(),
        query_source: queries!("go"),
        decorators: &[],
    },
    Grammar {
        language: Language::Java,
        name: "Java",
        extensions: &["java"],
        load: || tree_sitter_java::LANGUAGE.into(),
        query_source: queries!("java"),
        decorators: &["annotation", "marker_annotation"],
    },
    Grammar {
        language: Language::Kotlin,
        name: "Kotlin",
        extensions: &["kt", "kts"],
        load: || tree_sitter_kotlin_ng::LANGUAGE.into(),
        query_source: queries!("kotlin"),
        decorators: &["annotation"],
    },
    Grammar {
        language: Language::Swift,
        name: "Swift",
        extensions: &["swift"],
        load: || tree_sitter_swift::LANGUAGE.into(),
        query_source: queries!("swift"),
        decorators: &["attribute"],
    },
    Grammar {
        language: Language::CSharp,
        name: "C#",
        extensions: &["cs", "csx"],
        load: || tree_sitter_c_sharp::LANGUAGE.into(),
        query_source: queries!("csharp"),
        decorators: &["attribute_list"],
    },
    Grammar {
        language: Language::C,
        name: "C",
        extensions: &["c"],
        load: || tree_sitter_c::LANGUAGE.into(),
        query_source: queries!("c"),
        decorators: &[],
    },
    Grammar {
        language: Language::Cpp,
        name: "C++",
        extensions: &[
            "h", "cpp", "hpp", "cc", "hh", "cxx", "hxx", "inl", "ipp", "tpp",
        ],
        load: || tree_sitter_cpp::LANGUAGE.into(),
        query_source: queries!("c", "cpp"),
        decorators: &["template_parameter_list", "attribute_declaration"],
    },
    Grammar {
        language: Language::Ruby,
        name: "Ruby",
        extensions: &["rb", "rake", "gemspec"],
        load: || tree_sitter_ruby::LANGUAGE.into(),
        query_source: queries!("ruby"),
        decorators: &[],
    },
    Grammar {
        language: Language::Php,
        name: "PHP",
        extensions: &["php", "phtml"],
        load: || tree_sitter_php::LANGUAGE_PHP.into(),
        query_source: queries!("php"),
        decorators: &["attribute_list"],
    },
    Grammar {
        language: Language::Dart,
        name: "Dart",
        extensions: &["dart"],
        load: || tree_sitter_dart::LANGUAGE.into(),
        query_source: queries!("dart"),
        decorators: &["annotation"],
    },
    Grammar {
        language: Language::Scala,
        name: "Scala",
        extensions: &["scala", "sc"],
        load: || tree_sitter_scala::LANGUAGE.into(),
        query_source: queries!("scala"),
        decorators: &["annotation"],
    },
    Grammar {
        language: Language::Lua,
        name: "Lua",
        extensions: &["lua"],
        load: || tree_sitter_lua::LANGUAGE.into(),
        query_source: queries!("lua"),
        decorators: &[],
    },
    Grammar {
        language: Language::Elixir,
        name: "Elixir",
        extensions: &["ex", "exs"],
        load: || tree_sitter_elixir::LANGUAGE.into(),
        query_source: queries!("elixir"),
        decorators: &[],
    },
    Grammar {
        language: Language::Zig,
        name: "Zig",
        extensions: &["zig"],
        load: || tree_sitter_zig::LANGUAGE.into(),
        query_source: queries!("zig"),
        decorators: &[],
    },
    Grammar {
        language: Language::Shell,
        name: "Shell",
        extensions: &["sh", "bash", "zsh"],
        load: || tree_sitter_bash::LANGUAGE.into(),
        query_source: queries!("shell"),
        decorators: &[],
    },
    Grammar {
        language: Language::Component,
        name: "Component",
        extensions: &["vue", "svelte"],
        load: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        query_source: queries!("typescript", "ecmascript"),
        decorators: &[],
    },
];
