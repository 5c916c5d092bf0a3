//! The definitions, references and imports of one source file, found with tree-sitter.
//!
//! One extractor serves every language. A language is a row in `language.rs`, a query file in
//! `queries/` (`captures.rs` says what a query may capture) and a test.

mod captures;
mod language;
mod macros;
mod names;
mod parse;
mod query;
mod references;
mod signature;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use super::declared;
use captures::Definition;
pub use language::Language;
pub(super) use names::UNNAMED;

/// Raise this whenever the same text could give a different outline: caches are keyed by it.
pub const VERSION: u32 = 4;

/// Definitions nested deeper than this are left out, which keeps qualified names short.
const MAX_NESTING: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// In source order, so a symbol comes before those inside it.
    pub symbols: Vec<Symbol>,
    /// In the language's own notation, one for each thing imported: `./cart`, `shop.cart.Cart`,
    /// `crate::cart::Cart`.
    pub imports: Vec<String>,
    /// In line order, and each name once for a line.
    pub references: Vec<Reference>,
}

/// A call of a function or method, or a type that is constructed or inherited from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    /// The last segment only: `total` for `shop.cart.total()`.
    pub name: String,
    /// Counted from 1.
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    /// Qualified with dots inside the file, as in `Cart.total`.
    pub name: String,
    pub kind: Kind,
    /// Counted from 1, and including decorators and annotations.
    pub start_line: u32,
    /// Inclusive.
    pub end_line: u32,
    /// The declaration up to its body, on one line of bounded length.
    pub signature: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Function,
    Type,
    Constant,
}

impl Outline {
    /// The innermost symbol that holds the line.
    pub fn enclosing(&self, line: u32) -> Option<&Symbol> {
        self.symbols
            .iter()
            .rfind(|symbol| (symbol.start_line..=symbol.end_line).contains(&line))
    }
}

impl Symbol {
    /// The name without what qualifies it: `total` for `Cart.total`.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or(&self.name)
    }
}

/// Broken source gives a partial outline. Minified source, and source that would take the parser
/// far longer than its size warrants, gives an empty one.
pub fn extract(language: Language, text: &str) -> Outline {
    let text = text.trim_start_matches('\u{feff}');
    if is_minified(text) {
        return Outline::default();
    }
    // Kotlin's scanner loops for ever on an annotation that the text ends in the middle of.
    let text = format!("{}\n", text.trim_end());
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
        parse::count_errors(
            Language::from_path(path)?.grammar(),
            &format!("{}\n", text.trim_end()),
        )
    };
    count(old)
        .zip(count(new))
        .is_some_and(|(old, new)| new > old)
}

/// Line numbers say nothing about such a file, so its symbols are not worth the parse.
fn is_minified(text: &str) -> bool {
    const LONGEST_MEAN_LINE: usize = 1_000;
    let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1;
    text.len() / lines > LONGEST_MEAN_LINE
}

/// Prefixes each name with those of the definitions around it. Expects source order.
fn qualify(definitions: Vec<Definition>) -> Vec<Symbol> {
    struct Scope {
        name: String,
        end_byte: usize,
        is_local: bool,
    }
    let mut open: Vec<Scope> = Vec::new();
    let mut symbols = Vec::new();
    for definition in definitions {
        while open
            .pop_if(|scope| scope.end_byte <= definition.bytes.start)
            .is_some()
        {}
        let is_local = open.last().is_some_and(|scope| scope.is_local);
        if open.len() >= MAX_NESTING || (is_local && definition.kind == Some(Kind::Constant)) {
            continue;
        }
        let name = match open.last() {
            Some(scope) => format!("{}.{}", scope.name, definition.name),
            None => definition.name,
        };
        open.push(Scope {
            name: name.clone(),
            end_byte: definition.bytes.end,
            is_local: is_local || definition.kind == Some(Kind::Function),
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
