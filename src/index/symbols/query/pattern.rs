//! The patterns of a query file, as `syntax.rs` reads them and the engine matches them.

use std::num::NonZeroU16;

pub struct Pattern {
    pub root: NodePattern,
    pub predicates: Vec<Predicate>,
}

pub struct NodePattern {
    pub shape: Shape,
    pub field: Option<NonZeroU16>,
    pub captures: Vec<&'static str>,
    pub is_optional: bool,
    /// No named sibling may stand between this node and the one before, or the parent's start.
    pub is_anchored: bool,
}

pub enum Shape {
    Node {
        /// `None` for any named node.
        kind: Option<u16>,
        children: Vec<NodePattern>,
        absent_fields: Vec<NonZeroU16>,
    },
    /// Any node, named or not.
    Any,
    OneOf(Vec<NodePattern>),
}

pub struct Predicate {
    pub capture: &'static str,
    pub condition: Condition,
}

pub enum Condition {
    AnyOf(Vec<String>),
    NotMatch(regex::Regex),
}

impl NodePattern {
    pub fn kinds(&self) -> Vec<u16> {
        match &self.shape {
            Shape::Node { kind, .. } => kind.iter().copied().collect(),
            Shape::Any => Vec::new(),
            Shape::OneOf(patterns) => patterns.iter().flat_map(NodePattern::kinds).collect(),
        }
    }
}
