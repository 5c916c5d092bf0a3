use std::collections::BTreeSet;

use tree_sitter::{Parser, QueryCursor, StreamingIterator};

use super::TreeQuery;
use crate::index::symbols::tests::samples;

#[test]
fn queries_capture_what_tree_sitter_would() {
    for (language, text) in samples() {
        let grammar = language.grammar();
        let mut parser = Parser::new();
        parser.set_language(&(grammar.load)()).unwrap();
        let tree = parser.parse(text, None).unwrap();

        let mut ours = BTreeSet::new();
        for (pattern, captures) in grammar.query().matches(tree.root_node(), text) {
            for (name, node) in captures {
                ours.insert((pattern, name, node.start_byte(), &text[node.byte_range()]));
            }
        }

        let query = tree_sitter::Query::new(&(grammar.load)(), grammar.query_source)
            .unwrap_or_else(|error| panic!("{language:?}: {error}"));
        let mut theirs = BTreeSet::new();
        let mut cursor = QueryCursor::new();
        let mut matches = cursor.matches(&query, tree.root_node(), text.as_bytes());
        while let Some(matched) = matches.next() {
            for capture in matched.captures() {
                let name = query.capture_names()[capture.index as usize];
                let node = capture.node;
                let source = &text[node.byte_range()];
                theirs.insert((matched.pattern_index, name, node.start_byte(), source));
            }
        }
        let differences: Vec<_> = ours.symmetric_difference(&theirs).collect();
        assert!(differences.is_empty(), "{language:?}: {differences:?}");
    }
}

#[test]
fn an_invalid_query_is_refused() {
    for source in [
        "(no_such_node)",
        "(call no_such_field: (_))",
        "(call",
        "[(call)",
        "(_ (call))",
        "(expression)",
        "(call (_) @a (#eq? @a \"b\"))",
    ] {
        let query = TreeQuery::new(&tree_sitter_python::LANGUAGE.into(), source);
        assert!(query.is_err(), "{source}");
    }
}
