//! What parsing finds in one file. It is cached, so a change here needs a new `symbols::VERSION`.

use serde::{Deserialize, Serialize};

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
    pub kind: SymbolKind,
    /// Counted from 1, and including decorators and annotations.
    pub start_line: u32,
    /// Inclusive.
    pub end_line: u32,
    /// The declaration up to its body, on one line of bounded length.
    pub signature: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SymbolKind {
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
