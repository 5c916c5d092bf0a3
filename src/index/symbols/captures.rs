//! Runs a language's query and reads what it captured.
//!
//! | Capture | Meaning |
//! |---|---|
//! | `@function`, `@type`, `@constant` | A definition of that kind |
//! | `@scope` | Qualifies the names inside it, but is no symbol itself |
//! | `@name` | The name of either |
//! | `@declarator` | In place of `@name`, a C declarator with the name somewhere inside it |
//! | `@prefix` | What is put before the name, such as `operator` |
//! | `@owner` | A type that qualifies the name, such as a method's receiver |
//! | `@value` | What a name is bound to. Patterns that find the same value, or the same definition, give one symbol: that of the earliest pattern |
//! | `@import`, `@member` | A module, and a name taken from it |
//! | `@relative_import` | A path from the file's own folder that need not begin with `./` |
//! | `@reference` | What is called, constructed or inherited from, with or without its qualifiers and type arguments |
//! | `@items` | Brackets around code that the grammar leaves as tokens, to be parsed in turn |
//!
//! Other captures are for predicates.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashSet;
use tree_sitter::{Node, Tree};

use super::language::Grammar;
use super::outline::{Reference, SymbolKind};
use super::parse::{ParseBudget, parse};
use super::query::Captures;
use super::{macros, names, references, signature};

const MAX_NESTED_MACROS: usize = 4;
const MAX_IMPORTS: usize = 1_000;
/// Decorators, and comments between them, that are looked through above a definition.
const MAX_DECORATORS: usize = 16;

pub(super) struct Definition {
    /// Not yet qualified by the definitions around it.
    pub name: String,
    /// `None` for a scope.
    pub kind: Option<SymbolKind>,
    pub bytes: Range<usize>,
    pub start_line: u32,
    pub end_line: u32,
    pub signature: String,
}

#[derive(Default)]
pub(super) struct Extracted {
    pub definitions: Vec<Definition>,
    pub imports: Vec<String>,
    pub references: Vec<Reference>,
}

pub(super) fn find(grammar: &Grammar, text: &str) -> Extracted {
    let budget = ParseBudget::for_text(text);
    let mut found = Extracted::default();
    let masked = grammar.language.is_c_family().then(|| macros::mask(text));
    let parsed = masked.as_deref().unwrap_or(text.as_bytes());
    let mut parts = vec![None];
    for _ in 0..=MAX_NESTED_MACROS {
        parts = parts
            .into_iter()
            .map_while(|part| parse(grammar, parsed, part, &budget))
            .flat_map(|tree| search(grammar, text, &tree, &mut found))
            .map(Some)
            .collect();
    }
    found
        .definitions
        .sort_by_key(|definition| (definition.bytes.start, Reverse(definition.bytes.end)));
    let mut seen = HashSet::default();
    found.imports.retain(|import| seen.insert(import.clone()));
    found.imports.truncate(MAX_IMPORTS);
    found
        .references
        .sort_by(|a, b| (a.line, &a.name).cmp(&(b.line, &b.name)));
    found.references.dedup();
    found
}

/// Adds what one tree holds, and returns the parts of it that need a parse of their own.
fn search(
    grammar: &Grammar,
    text: &str,
    tree: &Tree,
    found: &mut Extracted,
) -> Vec<tree_sitter::Range> {
    let source = |node: Node| text.get(node.byte_range()).unwrap_or_default();
    let mut candidates = Vec::new();
    let mut parts = Vec::new();
    for (pattern, captures) in grammar.query().matches(tree.root_node(), text) {
        let captured = Captured::new(captures);
        parts.extend(captured.items.and_then(inside_brackets));
        let reference = captured
            .reference
            .and_then(|node| references::from_expression(node, text));
        found.references.extend(reference);
        if let Some(module) = captured.import
            && found.imports.len() < MAX_IMPORTS
        {
            let member = captured.member.map(source);
            found.imports.extend(names::imports(source(module), member));
        }
        if let Some(path) = captured.relative_import {
            let paths = names::imports(source(path), None).into_iter();
            found.imports.extend(paths.map(|path| format!("./{path}")));
        }
        if let Some((node, kind)) = captured.definition {
            let prefix = captured.prefix.map(source).unwrap_or_default();
            let name = captured.name.map(|name| [prefix, source(name)].concat());
            let name = names::definition(captured.owner.map(source), name.as_deref());
            let rank = (name.is_none(), pattern);
            candidates.push((rank, captured.value.unwrap_or(node).id(), node, kind, name));
        }
    }

    candidates.sort_by_key(|&(rank, ..)| rank);
    let mut seen = HashSet::default();
    for (_, identity, node, kind, name) in candidates {
        if seen.insert(identity) {
            found.definitions.push(Definition {
                name: name.unwrap_or_else(|| names::UNNAMED.to_owned()),
                kind,
                bytes: node.byte_range(),
                start_line: first_line(grammar, node),
                end_line: last_line(node),
                signature: kind
                    .map(|kind| signature::for_definition(grammar, node, kind, text))
                    .unwrap_or_default(),
            });
        }
    }
    parts
}

#[derive(Default)]
struct Captured<'tree> {
    definition: Option<(Node<'tree>, Option<SymbolKind>)>,
    name: Option<Node<'tree>>,
    prefix: Option<Node<'tree>>,
    owner: Option<Node<'tree>>,
    value: Option<Node<'tree>>,
    import: Option<Node<'tree>>,
    relative_import: Option<Node<'tree>>,
    member: Option<Node<'tree>>,
    reference: Option<Node<'tree>>,
    items: Option<Node<'tree>>,
}

impl<'tree> Captured<'tree> {
    fn new(captures: Captures<'tree>) -> Self {
        let mut captured = Self::default();
        for (name, node) in captures {
            match name {
                "function" => captured.definition = Some((node, Some(SymbolKind::Function))),
                "type" => captured.definition = Some((node, Some(SymbolKind::Type))),
                "constant" => captured.definition = Some((node, Some(SymbolKind::Constant))),
                "scope" => captured.definition = Some((node, None)),
                "name" => captured.name = Some(node),
                "declarator" => captured.name = Some(declared_name(node)),
                "prefix" => captured.prefix = Some(node),
                "relative_import" => captured.relative_import = Some(node),
                "owner" => captured.owner = Some(node),
                "value" => captured.value = Some(node),
                "import" => captured.import = Some(node),
                "member" => captured.member = Some(node),
                "reference" => captured.reference = Some(node),
                "items" => captured.items = Some(node),
                _ => {}
            }
        }
        captured
    }
}

/// `total` in `*(*total(int count))[2]`.
fn declared_name(declarator: Node) -> Node {
    let inwards = std::iter::successors(Some(declarator), |node| {
        let inner = || {
            node.child_by_field_name("declarator")
                .or_else(|| node.named_child(0))
        };
        node.kind().ends_with("_declarator").then(inner)?
    });
    inwards.last().unwrap_or(declarator)
}

fn inside_brackets(node: Node) -> Option<tree_sitter::Range> {
    let open = node.child(0)?;
    let close = node.child(node.child_count() - 1)?;
    (open.end_byte() < close.start_byte()).then(|| tree_sitter::Range {
        start_byte: open.end_byte(),
        end_byte: close.start_byte(),
        start_point: open.end_position(),
        end_point: close.start_position(),
    })
}

/// Some grammars put decorators inside the definition and some put them before it.
fn first_line(grammar: &Grammar, node: Node) -> u32 {
    let is_decorator = |node: &Node| grammar.decorators.contains(&node.kind());
    let first = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling)
        .take(MAX_DECORATORS)
        .take_while(|before| is_decorator(before) || before.is_extra())
        .filter(is_decorator)
        .last();
    first.unwrap_or(node).start_position().row as u32 + 1
}

fn last_line(node: Node) -> u32 {
    let start = node.start_position();
    let end = node.end_position();
    let ends_with_line_break = end.column == 0 && end.row > start.row;
    end.row as u32 + u32::from(!ends_with_line_break)
}
