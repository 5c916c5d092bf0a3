//! The definitions, references and imports of one source file, found with tree-sitter.
//!
//! One extractor serves every language. A language is a row in `language.rs`, a query file in
//! `queries/` (`captures.rs` says what a query may capture) and a test.

mod captures;
pub mod declared;
mod language;
mod macros;
mod memory;
mod names;
mod outline;
mod parse;
mod query;
mod references;
mod signature;
mod spelling;
#[cfg(test)]
mod tests;
mod uses;

use captures::Definition;
pub use language::Language;
pub use outline::{Outline, Symbol, SymbolKind};
pub use spelling::outline_name;
pub use uses::{NameUse, name_uses};

/// Raise this whenever the same text could give a different outline: caches are keyed by it.
pub const VERSION: u32 = 6;

/// Definitions nested deeper than this are left out, which keeps qualified names short.
const MAX_NESTING: usize = 8;

/// Broken source gives a partial outline. Minified source, and source that would take the parser
/// far longer than its size warrants or too much memory, gives an empty one.
pub fn extract(language: Language, text: &str) -> Outline {
    let text = text.trim_start_matches('\u{feff}');
    if is_minified(text) {
        return Outline::default();
    }
    let text = code_in(language, text);
    let found = captures::find(language.grammar(), &text);
    let mut symbols = qualify(found.definitions);
    if language.is_c_family() {
        let names = declared::names(&text);
        symbols.retain(|symbol| {
            !declared::covers(symbol.short_name()) || names.contains(symbol.short_name())
        });
    }
    Outline {
        symbols,
        imports: found.imports,
        references: found.references,
    }
}

/// Whether `new` has more syntax errors than `old`, which may have some that only our grammar sees.
/// False where that cannot be told.
pub fn adds_syntax_errors(path: &str, old: &str, new: &str) -> bool {
    let count = |text: &str| {
        let language = Language::from_path(path)?;
        parse::count_errors(language.grammar(), &code_in(language, text))
    };
    count(old)
        .zip(count(new))
        .is_some_and(|(old, new)| new > old)
}

/// What the grammar is to read, with every line at its number.
fn code_in(language: Language, text: &str) -> String {
    if language != Language::Component {
        // Kotlin's scanner loops for ever on an annotation that the text ends in the middle of.
        return format!("{}\n", text.trim_end());
    }
    let line_ends = |skipped: &str| "\n".repeat(skipped.matches('\n').count());
    let mut code = String::new();
    for piece in text.split_inclusive("</script>") {
        // A tag's attribute may hold a `>`, but hardly at the end of a line.
        let start = piece.find("<script").and_then(|tag| {
            let rest = &piece[tag..];
            let first_line_end = [">\n", ">\r\n"]
                .iter()
                .find_map(|end| rest.find(end))
                .filter(|&end| !rest[..end].contains("</"));
            Some(tag + first_line_end.or(rest.find('>'))? + 1)
        });
        let (markup, script) = piece.split_at(start.unwrap_or(piece.len()));
        code += &line_ends(markup);
        code += script.trim_end_matches("</script>");
    }
    code + "\n"
}

/// Line numbers say nothing about such a file, so its symbols are not worth the parse.
fn is_minified(text: &str) -> bool {
    const LONGEST_MEAN_LINE: usize = 1_000;
    let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1;
    text.len() / lines > LONGEST_MEAN_LINE
}

/// Prefixes each name with those of the definitions around it. Expects source order.
fn qualify(definitions: Vec<Definition>) -> Vec<Symbol> {
    struct OpenDefinition {
        name: String,
        end_byte: usize,
        is_local: bool,
    }
    let mut open: Vec<OpenDefinition> = Vec::new();
    let mut symbols = Vec::new();
    for definition in definitions {
        while open
            .pop_if(|scope| scope.end_byte <= definition.bytes.start)
            .is_some()
        {}
        let is_local = open.last().is_some_and(|scope| scope.is_local);
        if open.len() >= MAX_NESTING || (is_local && definition.kind == Some(SymbolKind::Constant))
        {
            continue;
        }
        let name = match open.last() {
            Some(scope) => format!("{}.{}", scope.name, definition.name),
            None => definition.name,
        };
        open.push(OpenDefinition {
            name: name.clone(),
            end_byte: definition.bytes.end,
            is_local: is_local || definition.kind == Some(SymbolKind::Function),
        });
        if let Some(kind) = definition.kind {
            symbols.push(Symbol {
                name,
                kind,
                start_line: definition.start_line,
                end_line: definition.end_line,
                signature: definition.signature,
            });
        }
    }
    symbols
}
