//! Finds the name in an expression that is called, constructed or inherited from.

use tree_sitter::Node;

use super::names::MAX_NAME_BYTES;
use super::outline::Reference;

/// Qualifiers and type arguments that are looked through.
const MAX_DEPTH: usize = 8;

/// `None` where what is called has no name, as in `handlers[0]()`.
pub(super) fn from_expression(expression: Node, text: &str) -> Option<Reference> {
    let last = std::iter::successors(Some(expression), |&node| last_segment(node))
        .take(MAX_DEPTH)
        .last()?;
    let name = text.get(last.byte_range())?;
    is_name(name).then(|| Reference {
        name: name.to_owned(),
        line: last.start_position().row as u32 + 1,
    })
}

fn last_segment(node: Node) -> Option<Node> {
    let kind = node.kind();
    if ["subscript", "index", "element_access"]
        .iter()
        .any(|word| kind.starts_with(word))
    {
        return None;
    }
    let mut children = (0..node.named_child_count() as u32)
        .rev()
        .filter_map(|position| node.named_child(position));
    children.find(|child| !child.is_extra() && !child.kind().contains("argument"))
}

fn is_name(text: &str) -> bool {
    let is_letter = |c: char| c.is_alphabetic() || matches!(c, '_' | '$' | '#');
    text.len() <= MAX_NAME_BYTES
        && text.starts_with(is_letter)
        && text
            .chars()
            .all(|c| is_letter(c) || c.is_numeric() || matches!(c, '?' | '!'))
        && !matches!(text, "this" | "self" | "super" | "import")
}
