//! One cheap pass over a file's text: its terms, and which of them stand in a definition or an
//! import. It guesses from the look of a line, in any language, because parsing costs ten times more.

use foldhash::HashMap;

use super::symbols::declared;
use super::terms::{Analyzer, Field, MAX_CODE_LINE_BYTES, Term, identifiers};

/// How often each term occurs in a text.
#[derive(Default)]
pub struct TermCounts {
    pub terms: HashMap<Term, u32>,
    /// The number of identifiers.
    pub length: u32,
}

impl TermCounts {
    /// Replaces the counts with those of `text`.
    pub fn scan(&mut self, text: &str, analyzer: &mut Analyzer) {
        // Clearing takes time in proportion to the table's capacity, so a large file must not leave
        // it large.
        self.terms.clear();
        self.terms.shrink_to(4096);
        self.length = 0;
        let mut words: HashMap<&str, ([u32; 3], bool)> = HashMap::default();
        words.reserve((text.len() / 40).min(4096));
        for line in text.lines() {
            let mut is_import = false;
            let mut previous = None;
            for (offset, word) in identifiers(line) {
                let (counts, is_declared) = words.entry(word).or_default();
                counts[Field::Text as usize] += 1;
                self.length += 1;
                *is_declared = *is_declared || declared::is_possible(line, previous, offset, word);
                if line.len() > MAX_CODE_LINE_BYTES {
                    continue;
                } else if previous.is_none() {
                    is_import = starts_import(line, offset, word);
                } else if is_import {
                    counts[Field::Import as usize] += 1;
                }
                if !is_import && is_defined(line, previous, offset, word) {
                    counts[Field::Definition as usize] += 1;
                }
                previous = Some((offset + word.len(), word));
            }
        }
        for (word, (counts, is_declared)) in words {
            if is_declared {
                self.terms.insert(Term::declaring(word), 1);
            }
            if counts[Field::Definition as usize] > 0 {
                self.terms.insert(Term::defining(word), 1);
            }
            analyzer.terms(word, |term| {
                for field in [Field::Text, Field::Definition, Field::Import] {
                    if counts[field as usize] > 0 {
                        *self.terms.entry(term.within(field)).or_default() +=
                            counts[field as usize];
                    }
                }
            });
        }
    }
}

fn starts_import(line: &str, offset: usize, first_word: &str) -> bool {
    let before = || line[..offset].trim_ascii();
    match first_word {
        "import" | "include" => matches!(before(), "" | "#"),
        "use" | "require" | "require_relative" | "require_once" | "include_once" | "autoload" => {
            before().is_empty()
        }
        // C# also opens a resource with it.
        "using" => before().is_empty() && !line.contains('(') && !line.contains("using var "),
        "global" => line[offset..].starts_with("global using "),
        "testable" | "_exported" | "preconcurrency" => before() == "@" && line.contains(" import "),
        "part" => ["part '", "part of '"]
            .iter()
            .any(|it| line.starts_with(it)),
        "from" => before() == "}" || line.contains(" import "),
        "pub" => line[offset..].starts_with("pub use "),
        "export" => line.contains(" from ") || line.starts_with("export '"),
        "const" | "var" | "let" => line.contains("require("),
        _ => false,
    }
}

/// `previous` is the word before this one on its line, with the offset of its end.
fn is_defined(line: &str, previous: Option<(usize, &str)>, offset: usize, word: &str) -> bool {
    let is_called = line.as_bytes().get(offset + word.len()) == Some(&b'(');
    let Some((previous_end, previous)) = previous else {
        // A JavaScript method, or a C function whose type stands on the line above.
        let opens_block =
            || line.trim_ascii_end().ends_with(") {") && line[..offset].trim_ascii().is_empty();
        return is_called
            && !is_statement(word)
            && (opens_block() || (offset == 0 && line.ends_with(')')));
    };
    let gap = &line[previous_end..offset];
    match (previous, gap) {
        ("self", ".") => return line[..previous_end].ends_with("def self"),
        ("define", " ") => return is_called && line.starts_with('#'),
        _ => {}
    }
    if is_called {
        let follows_type = matches!(
            gap,
            " " | " *" | "* " | "> " | "[] " | "& " | " &" | "? " | ">> "
        );
        let is_method = matches!(gap, "::" | ") " | ".") && starts_method(line, gap);
        return (follows_type || is_method) && !is_statement(previous) && !is_statement(word);
    }
    gap == " "
        && matches!(
            previous,
            "class" | "def" | "fn" | "func" | "fun" | "function" | "interface" | "enum" | "trait"
                | "type" | "object" | "module" | "record" | "protocol" | "struct" | "mixin" | "actor"
        )
        // In C, `struct name` far more often uses a type than defines it.
        && (previous != "struct" || !line.contains(['*', ';']))
        && !line.trim_ascii_start().starts_with(['#', '/', '*'])
}

/// Go's `func (r T) Name(`, Kotlin's `fun T.name(` and C++'s `void T::name(`.
fn starts_method(line: &str, gap: &str) -> bool {
    match gap {
        ") " => line.starts_with("func "),
        "." => line.starts_with("fun "),
        _ => !line.starts_with([' ', '\t']),
    }
}

fn is_statement(word: &str) -> bool {
    matches!(
        word,
        "return"
            | "new"
            | "if"
            | "else"
            | "elif"
            | "for"
            | "while"
            | "switch"
            | "catch"
            | "await"
            | "throw"
            | "raise"
            | "yield"
            | "in"
            | "and"
            | "or"
            | "not"
            | "assert"
            | "with"
            | "match"
            | "case"
            | "go"
            | "defer"
            | "is"
            | "the"
            | "to"
            | "of"
            | "a"
            | "from"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has(text: &str, field: Field, word: &str) -> bool {
        let mut counts = TermCounts::default();
        let mut analyzer = Analyzer::default();
        counts.scan(text, &mut analyzer);
        counts
            .terms
            .contains_key(&analyzer.whole(word).unwrap().within(field))
    }

    #[test]
    fn definitions_are_told_from_calls() {
        for line in [
            "def total(self):",
            "class Total:",
            "    public List<Item> total(int a) {",
            "func (c *Cart) Total() int {",
            "static int *total(void)",
            "int Cart::total() const {",
            "  total(items) {",
            "  def self.total",
            "#define TOTAL(x) (x)",
            "mixin Total {",
        ] {
            assert!(has(line, Field::Definition, "total"), "{line}");
        }
        for line in [
            "x = total(a)",
            "return total(a);",
            "  total(a);",
            "  self.total(a)",
            "struct total *t;",
        ] {
            assert!(!has(line, Field::Definition, "total"), "{line}");
        }
    }

    #[test]
    fn a_minified_line_has_words_but_defines_nothing() {
        let line = "function total(){} ".repeat(100);
        assert!(has(&line, Field::Text, "total") && !has(&line, Field::Definition, "total"));
    }

    #[test]
    fn imports_are_told_from_prose() {
        for line in [
            "from shop.cart import x",
            "#include \"cart.h\"",
            "const c = require('./cart')",
            "#  include <shop/cart.hpp>",
            "global using Shop.Cart;",
            "@testable import Cart",
            "require_relative 'cart'",
            "  autoload :Basket, 'shop/cart'",
            "use Shop\\Cart;",
            "include_once 'cart.php';",
            "export 'cart.dart';",
            "part 'cart.dart';",
            "import shop.{Cart, Item}",
        ] {
            assert!(has(line, Field::Import, "cart"), "{line}");
        }
        for line in [
            "// use the cart",
            "using (var cart = Open())",
            "part of a cart",
        ] {
            assert!(!has(line, Field::Import, "cart"), "{line}");
        }
    }
}
