//! Every name in a file's code, without those in its comments and strings.

use super::language::Language;
use super::parse::{ParseBudget, parse};

pub struct NameUse<'a> {
    pub name: &'a str,
    /// The rest of its line, on either side.
    pub before: &'a str,
    pub after: &'a str,
    pub line: u32,
}

/// Empty where the file cannot be parsed.
pub fn name_uses(language: Language, text: &str) -> Vec<NameUse<'_>> {
    let Some(tree) = parse(
        language.grammar(),
        format!("{text}\n").as_bytes(),
        None,
        &ParseBudget::for_text(text),
    ) else {
        return Vec::new();
    };
    let mut uses = Vec::new();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let kind = node.kind();
        let is_name = node.child_count() == 0
            && (kind.contains("identifier") || matches!(kind, "constant" | "name"));
        let range = node.byte_range();
        if is_name && let Some(name) = text.get(range.clone()) {
            uses.push(NameUse {
                name,
                before: text[..range.start].rsplit('\n').next().unwrap_or_default(),
                after: text[range.end..].split('\n').next().unwrap_or_default(),
                line: node.start_position().row as u32 + 1,
            });
        }
        pending.extend(node.children(&mut node.walk()));
    }
    uses
}
