//! Runs the query files over a syntax tree.
//!
//! tree-sitter has an engine for this, but it analyses the grammar's whole parse table to compile
//! even one pattern, which for the larger grammars takes longer than all the rest of a run. This
//! one only looks names up. `syntax.rs` says which part of the query language it reads, and a
//! test holds the files to being valid for tree-sitter too.

mod pattern;
mod syntax;
#[cfg(test)]
mod tests;

use std::num::NonZeroU16;

use tree_sitter::{Language, Node};

use self::pattern::{Condition, NodePattern, Pattern, Predicate, Shape};

/// Levels of the syntax tree that are searched; only generated code goes deeper.
const MAX_DEPTH: u32 = 100;
/// How far apart two siblings of one match may be. It keeps long lists from taking squared time.
const MAX_SIBLING_GAP: usize = 1_000;

pub(super) type Captures<'tree> = Vec<(&'static str, Node<'tree>)>;

pub(super) struct TreeQuery {
    patterns: Vec<Pattern>,
    /// For each kind of node, the positions of the patterns that can start at it.
    by_kind: Vec<Vec<usize>>,
}

struct Child<'tree> {
    node: Node<'tree>,
    field: Option<NonZeroU16>,
}

impl TreeQuery {
    pub fn new(language: &Language, source: &'static str) -> anyhow::Result<Self> {
        let patterns = syntax::read(language, source)?;
        let mut by_kind = vec![Vec::new(); language.node_kind_count()];
        for (position, pattern) in patterns.iter().enumerate() {
            for kind in pattern.root.kinds() {
                by_kind[usize::from(kind)].push(position);
            }
        }
        by_kind.iter_mut().for_each(Vec::dedup);
        Ok(Self { patterns, by_kind })
    }

    /// Each match, with the position of its pattern in the query. Outer nodes come first.
    pub fn matches<'tree>(&self, root: Node<'tree>, text: &str) -> Vec<(usize, Captures<'tree>)> {
        let mut found = Vec::new();
        let mut cursor = root.walk();
        let mut depth = 0;
        loop {
            let node = cursor.node();
            let positions = self.by_kind.get(usize::from(node.kind_id()));
            for &position in positions.into_iter().flatten() {
                let Pattern { root, predicates } = &self.patterns[position];
                let accepted = root
                    .matches(node)
                    .into_iter()
                    .filter(|captures| predicates.iter().all(|it| it.accepts(captures, text)));
                found.extend(accepted.map(|captures| (position, captures)));
            }
            if depth < MAX_DEPTH && cursor.goto_first_child() {
                depth += 1;
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return found;
                }
                depth -= 1;
            }
        }
    }
}

impl NodePattern {
    /// The captures of each way in which the node fits.
    fn matches<'tree>(&self, node: Node<'tree>) -> Vec<Captures<'tree>> {
        let mut ways = match &self.shape {
            Shape::Any => vec![Vec::new()],
            Shape::OneOf(patterns) => patterns
                .iter()
                .flat_map(|pattern| pattern.matches(node))
                .collect(),
            Shape::Node {
                kind,
                children,
                absent_fields,
            } => {
                let has = |field: &NonZeroU16| node.child_by_field_id(field.get()).is_some();
                let is_of_kind = match kind {
                    Some(kind) => node.kind_id() == *kind,
                    None => node.is_named() && !node.is_error(),
                };
                if !is_of_kind || absent_fields.iter().any(has) {
                    Vec::new()
                } else if children.is_empty() {
                    vec![Vec::new()]
                } else {
                    match_in_order(children, &children_of(node), usize::MAX)
                }
            }
        };
        for captures in &mut ways {
            captures.extend(self.captures.iter().map(|&name| (name, node)));
        }
        ways
    }
}

fn children_of(node: Node) -> Vec<Child> {
    let mut children = Vec::with_capacity(node.child_count() as usize);
    let mut cursor = node.walk();
    let mut has_more = cursor.goto_first_child();
    while has_more {
        let node = cursor.node();
        let field = cursor.field_id();
        if !node.is_extra() {
            children.push(Child { node, field });
        }
        has_more = cursor.goto_next_sibling();
    }
    children
}

/// `reach` is the number of siblings among which the first pattern is sought.
fn match_in_order<'tree>(
    patterns: &[NodePattern],
    siblings: &[Child<'tree>],
    reach: usize,
) -> Vec<Captures<'tree>> {
    let Some((pattern, later_patterns)) = patterns.split_first() else {
        return vec![Vec::new()];
    };
    let mut ways = Vec::new();
    for (position, sibling) in siblings.iter().enumerate().take(reach) {
        if pattern.field.is_none() || pattern.field == sibling.field {
            for first in pattern.matches(sibling.node) {
                let rest =
                    match_in_order(later_patterns, &siblings[position + 1..], MAX_SIBLING_GAP);
                ways.extend(rest.iter().map(|rest| [first.as_slice(), rest].concat()));
                // A later sibling could only repeat these matches.
                if first.is_empty() && !later_patterns.first().is_some_and(|next| next.is_anchored)
                {
                    return ways;
                }
            }
        }
        if pattern.is_anchored && sibling.node.is_named() {
            break;
        }
    }
    if ways.is_empty() && pattern.is_optional {
        return match_in_order(later_patterns, siblings, reach);
    }
    ways
}

impl Predicate {
    fn accepts(&self, captures: &Captures, text: &str) -> bool {
        let mut tested = captures.iter().filter(|(name, _)| *name == self.capture);
        tested.all(|(_, node)| {
            let source = text.get(node.byte_range()).unwrap_or_default();
            match &self.condition {
                Condition::AnyOf(words) => words.iter().any(|word| word == source),
                Condition::NotMatch(regex) => !regex.is_match(source),
            }
        })
    }
}
