//! Reads the part of tree-sitter's query language that our files use.
//!
//! ```text
//! pattern   = ["."] [field ":"] shape ["?"] {"@" capture}
//! shape     = "(" (kind | "_") {pattern | "!" field | predicate} ")" | "[" {pattern} "]" | string | "_"
//! predicate = "(#any-of?" "@" capture {string} ")" | "(#not-match?" "@" capture string ")"
//! ```

use std::num::NonZeroU16;

use anyhow::{Context, Result, bail, ensure};
use tree_sitter::Language;

use super::pattern::{Condition, NodePattern, Pattern, Predicate, Shape};

pub(super) fn read(language: &Language, source: &'static str) -> Result<Vec<Pattern>> {
    let mut parser = QueryParser {
        language,
        rest: source,
        predicates: Vec::new(),
    };
    let mut patterns = Vec::new();
    while !parser.upcoming().is_empty() {
        let root = parser.node_pattern()?;
        ensure!(!root.kinds().is_empty(), "a pattern starts at any node");
        let predicates = std::mem::take(&mut parser.predicates);
        patterns.push(Pattern { root, predicates });
    }
    Ok(patterns)
}

struct QueryParser<'a> {
    language: &'a Language,
    rest: &'static str,
    /// Those of the pattern that is being read.
    predicates: Vec<Predicate>,
}

impl QueryParser<'_> {
    fn node_pattern(&mut self) -> Result<NodePattern> {
        let is_anchored = self.skip(".");
        let mut field = None;
        if self.upcoming().starts_with(char::is_alphabetic) {
            field = Some(self.field()?);
            self.expect(":")?;
        }
        let shape = self.shape()?;
        let is_optional = self.skip("?");
        let mut captures = Vec::new();
        while self.skip("@") {
            captures.push(self.word());
        }
        Ok(NodePattern {
            shape,
            field,
            captures,
            is_optional,
            is_anchored,
        })
    }

    fn shape(&mut self) -> Result<Shape> {
        let mut children = Vec::new();
        let mut absent_fields = Vec::new();
        if self.skip("_") {
            return Ok(Shape::Any);
        }
        if self.skip("[") {
            while !self.skip("]") {
                children.push(self.node_pattern()?);
            }
            return Ok(Shape::OneOf(children));
        }
        let kind = if self.skip("(") {
            let name = self.word();
            while !self.skip(")") {
                if self.skip("!") {
                    absent_fields.push(self.field()?);
                } else if self.skip("(#") {
                    let predicate = self.predicate()?;
                    self.predicates.push(predicate);
                } else {
                    children.push(self.node_pattern()?);
                }
            }
            (name != "_").then(|| self.kind(name, true)).transpose()?
        } else {
            let token = self.string()?;
            Some(self.kind(&token, false)?)
        };
        Ok(Shape::Node {
            kind,
            children,
            absent_fields,
        })
    }

    fn predicate(&mut self) -> Result<Predicate> {
        let name = self.word();
        self.expect("?")?;
        self.expect("@")?;
        let capture = self.word();
        let mut strings = Vec::new();
        while !self.skip(")") {
            strings.push(self.string()?);
        }
        let condition = match (name, strings.as_slice()) {
            ("any-of", _) => Condition::AnyOf(strings),
            ("not-match", [regex]) => Condition::NotMatch(regex::Regex::new(regex)?),
            _ => bail!("unknown predicate {name}"),
        };
        Ok(Predicate { capture, condition })
    }

    fn kind(&self, name: &str, is_named: bool) -> Result<u16> {
        let kind = self.language.id_for_node_kind(name, is_named);
        let is_in_trees = kind != 0 && self.language.node_kind_is_visible(kind);
        ensure!(is_in_trees, "unknown kind of node {name}");
        Ok(kind)
    }

    fn field(&mut self) -> Result<NonZeroU16> {
        let name = self.word();
        self.language
            .field_id_for_name(name)
            .with_context(|| format!("unknown field {name}"))
    }

    /// Backslashes are doubled, and a string holds no quotation mark.
    fn string(&mut self) -> Result<String> {
        self.expect("\"")?;
        let (string, rest) = self.rest.split_once('"').context("a string is left open")?;
        self.rest = rest;
        Ok(string.replace("\\\\", "\\"))
    }

    fn word(&mut self) -> &'static str {
        let text = self.upcoming();
        self.rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '-');
        &text[..text.len() - self.rest.len()]
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        ensure!(self.skip(token), "expected {token} at {:.40}", self.rest);
        Ok(())
    }

    fn skip(&mut self, token: &str) -> bool {
        let after = self.upcoming().strip_prefix(token);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    /// Moves past space and comments.
    fn upcoming(&mut self) -> &'static str {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with(';') {
            let (_, after) = self.rest.split_once('\n').unwrap_or_default();
            self.rest = after.trim_start();
        }
        self.rest
    }
}
