use super::language::GRAMMARS;
use super::*;

const SAMPLES: [(&str, &str); 21] = [
    ("cart.rs", include_str!("samples/rust.txt")),
    ("cart.py", include_str!("samples/python.txt")),
    ("cart.jsx", include_str!("samples/javascript.txt")),
    ("cart.ts", include_str!("samples/typescript.txt")),
    ("cart.tsx", include_str!("samples/tsx.txt")),
    ("cart.go", include_str!("samples/go.txt")),
    ("Cart.java", include_str!("samples/java.txt")),
    ("Cart.kt", include_str!("samples/kotlin.txt")),
    ("cart.swift", include_str!("samples/swift.txt")),
    ("cart.cs", include_str!("samples/csharp.txt")),
    ("cart.c", include_str!("samples/c.txt")),
    ("cart.hpp", include_str!("samples/cpp.txt")),
    ("cart.rb", include_str!("samples/ruby.txt")),
    ("cart.php", include_str!("samples/php.txt")),
    ("cart.dart", include_str!("samples/dart.txt")),
    ("cart.scala", include_str!("samples/scala.txt")),
    ("cart.lua", include_str!("samples/lua.txt")),
    ("cart.ex", include_str!("samples/elixir.txt")),
    ("cart.zig", include_str!("samples/zig.txt")),
    ("cart.sh", include_str!("samples/shell.txt")),
    ("cart.vue", include_str!("samples/component.txt")),
];

pub(super) fn samples() -> impl Iterator<Item = (Language, &'static str)> {
    SAMPLES
        .iter()
        .map(|&(path, text)| (Language::from_path(path).unwrap(), text))
}

fn names(language: Language, text: &str) -> Vec<String> {
    let symbols = extract(language, text).symbols;
    symbols.into_iter().map(|symbol| symbol.name).collect()
}

#[test]
fn each_language_outlines_its_sample() {
    for (language, text) in samples() {
        let outline = extract(language, text);
        let mut shown = format!("imports {}\n", outline.imports.join(" "));
        shown += "references";
        for reference in outline.references {
            shown += &format!(" {}:{}", reference.name, reference.line);
        }
        shown += "\n";
        for symbol in outline.symbols {
            shown += &format!(
                "{}-{} {:?} {} | {}\n",
                symbol.start_line, symbol.end_line, symbol.kind, symbol.name, symbol.signature
            );
        }
        insta::with_settings!({ prepend_module_to_snapshot => false, snapshot_path => "samples" }, {
            insta::assert_snapshot!(format!("{language:?}").to_lowercase(), shown);
        });
    }
}

#[test]
fn every_language_has_its_row_and_a_sample() {
    for (position, row) in GRAMMARS.iter().enumerate() {
        assert_eq!(row.language as usize, position);
        assert!(samples().any(|(language, _)| language == row.language));
    }
    assert_eq!(Language::from_path("Setup.PY"), Some(Language::Python));
    assert_eq!(Language::from_path("chart.js/LICENSE"), None);
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    for (language, text) in samples() {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(extract(language, &saved), extract(language, text));
    }
}

#[test]
fn the_innermost_symbol_encloses_a_line() {
    let text = "class Cart:\n    def total(self):\n        return 1\n    size = 2\n\nrun()\n";
    let outline = extract(Language::Python, text);
    let at = |line| outline.enclosing(line).map(Symbol::short_name);
    assert_eq!([at(3), at(4), at(6)], [Some("total"), Some("Cart"), None]);
}

#[test]
fn broken_source_keeps_what_parses() {
    let text = "fn before() {}\nfn broken( { let = ; }\nfn after() {}\n";
    let found = names(Language::Rust, text);
    assert!(found.contains(&"before".into()) && found.contains(&"after".into()));
}

#[test]
fn source_cut_off_anywhere_gives_lines_inside_it() {
    for (language, text) in samples() {
        for (end, _) in text.char_indices().step_by(11) {
            let lines = text[..end].lines().count() as u32;
            for symbol in extract(language, &text[..end]).symbols {
                assert!(symbol.start_line <= symbol.end_line && symbol.end_line <= lines);
            }
        }
    }
}

#[test]
fn kotlin_may_end_inside_an_annotation() {
    assert_eq!(names(Language::Kotlin, "class Cart\n@Inj"), ["Cart"]);
}

#[test]
fn minified_source_is_not_parsed() {
    let function = "function f(){}";
    assert!(names(Language::JavaScript, &function.repeat(500)).is_empty());
    let readable = format!("{function}\n").repeat(500);
    assert_eq!(names(Language::JavaScript, &readable).len(), 500);
}

#[test]
fn a_parse_over_budget_is_dropped_and_the_next_starts_afresh() {
    let rescanned = format!("fun first() {{}}\n{}", "/*\n".repeat(10_000));
    assert!(names(Language::Kotlin, &rescanned).is_empty());
    assert_eq!(names(Language::Kotlin, "fun next() {}"), ["next"]);
}

#[test]
fn deep_nesting_keeps_the_outer_levels() {
    let text = "function f() {\n".repeat(5_000) + &"}\n".repeat(5_000);
    assert_eq!(names(Language::JavaScript, &text).len(), MAX_NESTING);
}

#[test]
fn a_long_signature_is_cut_between_characters() {
    let text = format!("def f({}):\n    pass\n", "größe,\n".repeat(500));
    let signature = &extract(Language::Python, &text).symbols[0].signature;
    assert!(signature.starts_with("def f(größe, größe") && signature.ends_with('…'));
    assert_eq!(signature.chars().count(), 161);
}

#[test]
fn a_header_may_hold_c_that_is_not_valid_cpp() {
    let text = "static inline int swap(struct class *class, int new)\n{\n\treturn new;\n}\n\
                static inline void after(void) {}\n";
    assert_eq!(
        names(Language::from_path("cart.h").unwrap(), text),
        ["swap", "after"]
    );
}

proptest::proptest! {
    #[test]
    fn masking_macros_moves_no_line(
        text in r#"(#if 0|#if A|#else|#endif|#define |API|__x|int|a|R"|/\*|\*/|::|[é1 \n\r\\"'(){}<>,;:*]){0,60}"#
    ) {
        let line_ends = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).collect::<Vec<_>>();
        let masked = macros::mask(&text);
        assert_eq!(masked.len(), text.len());
        assert_eq!(line_ends(&masked), line_ends(text.as_bytes()));
    }
}

#[test]
fn the_symbols_of_mangled_source_lie_within_it() {
    for (language, sample) in samples() {
        crate::util::testing::for_mangled(15, sample, |text| {
            let lines = text.lines().count() as u32;
            let symbols = extract(language, text).symbols;
            assert!(
                symbols
                    .iter()
                    .all(|symbol| symbol.start_line <= symbol.end_line && symbol.end_line <= lines)
            );
        });
    }
}
