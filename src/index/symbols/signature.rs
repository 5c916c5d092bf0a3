//! A definition's header as one line.

use tree_sitter::Node;

use super::language::Grammar;
use super::outline::SymbolKind;

const MAX_CHARS: usize = 160;
/// How much source is read for one signature, indentation included.
const MAX_SOURCE_BYTES: usize = 1_000;
const MAX_NODES: usize = 400;

pub(super) fn for_definition(
    grammar: &Grammar,
    node: Node,
    kind: SymbolKind,
    text: &str,
) -> String {
    let mut header = keywords_before(node, text).to_owned();
    header.push_str(&up_to_body(grammar, node, text));
    let header = match kind {
        SymbolKind::Constant => header.trim_start().lines().next().unwrap_or_default(),
        SymbolKind::Function | SymbolKind::Type => &header,
    };
    let line = header
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace("( ", "(")
        .replace(", )", ")")
        .replace(" )", ")");
    let line = line.trim_end_matches([' ', ':', ';', ',', '=', '(', '[', '{']);
    match line.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}

/// Words that open the line but belong to a parent node, such as `export const`.
fn keywords_before<'a>(node: Node, text: &'a str) -> &'a str {
    let start = node.start_byte();
    let column = node.start_position().column;
    let is_keywords = |before: &&str| {
        let mut bytes = before.bytes();
        bytes.all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_whitespace())
    };
    text.get(start.saturating_sub(column)..start)
        .filter(|before| before.len() <= MAX_CHARS)
        .filter(is_keywords)
        .unwrap_or_default()
}

/// The node's source as far as its body, less comments and decorators.
fn up_to_body(grammar: &Grammar, node: Node, text: &str) -> String {
    let mut header = String::new();
    let mut copied_to = node.start_byte();
    let mut copy = |from: usize, to: usize| {
        let bytes_left = MAX_SOURCE_BYTES.saturating_sub(header.len());
        let piece = text.get(from..to).unwrap_or_default();
        header.push_str(&piece[..piece.floor_char_boundary(bytes_left)]);
    };
    // Where the grammar names no body, the first brace outside parentheses opens it.
    let body = node.child_by_field_name("body");
    let mut parentheses = 0;
    let mut end = node.end_byte();
    let mut cursor = node.walk();
    'nodes: for _ in 0..MAX_NODES {
        let current = cursor.node();
        let kind = current.kind();
        match kind {
            "(" => parentheses += 1,
            ")" => parentheses -= 1,
            _ => {}
        }
        let is_body = match body {
            Some(body) => current == body,
            None => {
                cursor.field_name() == Some("body")
                    || kind.ends_with("_body")
                    || kind == "do_block"
                    || (kind == "{" && parentheses == 0)
            }
        };
        end = current.start_byte();
        if is_body {
            break;
        }
        if current.is_extra() || grammar.decorators.contains(&kind) {
            copy(copied_to, current.start_byte());
            copied_to = current.end_byte();
        } else if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                end = node.end_byte();
                break 'nodes;
            }
        }
    }
    copy(copied_to, end);
    header
}
