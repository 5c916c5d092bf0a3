//! Where a name can be declared in C and C++, judged by its line alone.
//!
//! Parsing every file in Linux that calls `kfree` takes over half a minute. So the index notes the
//! names that a file may declare, and an outline holds no others: a file without the note need not
//! be parsed. The only symbols that this drops are the parser's guesses at code that macros
//! obscure.

use foldhash::HashSet;

use super::names::UNNAMED;
use crate::index::terms::{MAX_CODE_LINE_BYTES, identifiers};

/// Whether the index can rule this name out. It cannot for a name such as `operator+`, or for the
/// one given to unnamed definitions.
pub fn covers(name: &str) -> bool {
    identifiers(name).next() == Some((0, name)) && name != UNNAMED
}

/// Every name that stands somewhere in `text` as a declared one might.
pub fn names(text: &str) -> HashSet<&str> {
    let in_line = |line| {
        let mut previous = None;
        identifiers(line).filter_map(move |(offset, word)| {
            let previous = previous.replace((offset + word.len(), word));
            is_possible(line, previous, offset, word).then_some(word)
        })
    };
    text.lines().flat_map(in_line).collect()
}

/// Whether `word` may be declared here; in doubt, it may. `previous` is the word before it on its
/// line, with the offset of that word's end.
#[inline]
pub fn is_possible(line: &str, previous: Option<(usize, &str)>, offset: usize, word: &str) -> bool {
    let (gap_start, previous) = previous.unwrap_or_default();
    if previous == "define" || line.len() > MAX_CODE_LINE_BYTES {
        return true;
    }
    let gap = || line[gap_start..offset].trim_ascii();
    let is_indented = line.as_bytes()[0].is_ascii_whitespace();
    let after = line[offset + word.len()..].trim_ascii_start();
    let is_typedef = || line.contains("typedef") || line[..offset].contains('}');
    let ends_declarator = match after.as_bytes() {
        [b'=', b'=', ..] => false,
        [] | [b'{' | b':' | b'<' | b'/' | b'_', ..] | [b'\\'] => true,
        [b'=' | b'[', ..] => !previous.is_empty() || !is_indented,
        [b'(', ..] if !after.contains(");") || after.contains('{') || !is_indented => true,
        // `const Price total(4);` is a constant, where `total(4);` is a call.
        [b'(', ..] => is_typedef() || line[..offset].contains("const"),
        // The line may be the last of a long typedef.
        [b';', ..] => is_typedef() || previous.is_empty() || line.contains(['>', ':', ')']),
        [b')', ..] if gap().starts_with('(') && gap().ends_with('*') => {
            is_typedef() || !is_indented || after.contains('=')
        }
        // A macro may define a function, as in `TEST(Cart, total)`.
        [b')' | b',', ..] => {
            is_typedef() || (gap() == "(" && !is_indented && !line.starts_with('#'))
        }
        [next, ..] => next.is_ascii_uppercase() || after.starts_with("final"),
    };
    let is_operand = || {
        matches!(previous, "return" | "goto" | "case")
            || gap().ends_with("->")
            || gap().ends_with(['.', '=', '!', '+', '|', '?'])
    };
    ends_declarator && !is_operand() && !ends_in_comment_or_string(&line[..offset])
}

fn ends_in_comment_or_string(before: &str) -> bool {
    let start = before.trim_ascii_start().as_bytes();
    let continues_comment = start.len() < before.len() && matches!(start, [b'*', b' ' | b'\t', ..]);
    let code = before.rsplit_once("*/").map(|(_, code)| code);
    let rest = code.unwrap_or(before);
    (continues_comment && code.is_none())
        || (rest.contains('/') && (rest.contains("/*") || rest.contains("//")))
        || rest.bytes().filter(|&byte| byte == b'"').count() % 2 == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_uses_are_ruled_out() {
        for line in [
            "static int *total(void)",
            "total(int a,",
            "  int total() const { return sum(a); }",
            "#  define total 4096",
            "struct total {",
            "SYSCALL_DEFINE1(total, int, fd)",
            "class total final : public base",
            "} total, *total_pointer;",
            "    last } total;",
            "typedef int (*total)(void);",
            "int total __read_mostly = 1;",
            "/* inline */ char total[] = \"\";",
            "  static const Price total(4);",
        ] {
            assert!(names(line).contains("total"), "{line}");
        }
        for line in [
            "\ttotal(a);",
            "\ttotal = 1;",
            "\tif (cart->total(a))",
            "\t.total = sum,",
            "\treturn total;",
            "void f(struct total *t, int total)",
            " * total(): the sum",
            "// struct total {",
            "\tlog(\"no total: %d\", n); /* see total() */",
            "\tint (*total)(void);",
        ] {
            assert!(!names(line).contains("total"), "{line}");
        }
    }
}
