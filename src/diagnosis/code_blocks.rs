//! The write-up's code blocks. The structurer names them by number, which costs less than typing them
//! again, and cannot go wrong by a letter.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::Value;

pub struct CodeBlocks {
    /// The write-up, with each block's number above it.
    pub labelled: String,
    blocks: Vec<Block>,
}

struct Block {
    code: String,
    is_diff: bool,
}

impl CodeBlocks {
    pub fn new(markdown: &str) -> Self {
        let (mut labelled, mut blocks) = (String::new(), Vec::new());
        let (mut copied, mut is_inside) = (0, false);
        for (event, range) in Parser::new(markdown).into_offset_iter() {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                    blocks.push(Block {
                        code: String::new(),
                        is_diff: &*language == "diff",
                    });
                    labelled += &format!(
                        "{}[block {}]\n",
                        &markdown[copied..range.start],
                        blocks.len()
                    );
                    (copied, is_inside) = (range.start, true);
                }
                Event::Text(text) if is_inside => blocks
                    .last_mut()
                    .into_iter()
                    .for_each(|block| block.code += &text),
                Event::End(TagEnd::CodeBlock) => is_inside = false,
                _ => {}
            }
        }
        Self {
            labelled: labelled + &markdown[copied..],
            blocks,
        }
    }

    /// Puts the code in the place of each `[block N]` in a reply's fields for code.
    pub fn fill_in(&self, value: &mut Value) -> Result<(), String> {
        match value {
            Value::Array(all) => all.iter_mut().try_for_each(|value| self.fill_in(value)),
            Value::Object(fields) => fields.iter_mut().try_for_each(|(name, value)| {
                let number = value.as_str().and_then(|text| {
                    text.trim()
                        .trim_matches(['[', ']'])
                        .strip_prefix("block ")?
                        .parse::<usize>()
                        .ok()
                });
                let Some(number) =
                    number.filter(|_| matches!(&**name, "quote" | "before" | "after"))
                else {
                    return self.fill_in(value);
                };
                let block = self
                    .blocks
                    .get(number.wrapping_sub(1))
                    .ok_or(format!("The write-up has no block {number}."))?;
                *value = block.side(if name == "after" { '+' } else { '-' }).into();
                Ok(())
            }),
            _ => Ok(()),
        }
    }
}

impl Block {
    /// A diff has both the code before and the code after.
    fn side(&self, sign: char) -> String {
        if !self.is_diff {
            return self.code.trim_end_matches('\n').into();
        }
        let is_heading = |line: &&str| {
            ["diff ", "--- ", "+++ ", "@@"]
                .iter()
                .any(|start| line.starts_with(start))
        };
        let lines = self.code.lines().skip_while(is_heading);
        Vec::from_iter(lines.filter_map(|line| {
            line.strip_prefix([sign, ' '])
                .or(line.is_empty().then_some(""))
        }))
        .join("\n")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_number_stands_for_its_block_and_for_one_side_of_a_diff() {
        let blocks = CodeBlocks::new(
            "- At:\n  ```py\n  if a:\n      say(\"\\n\")\n  ```\n\n```diff\n@@ -1 +1 @@\n a\n-b\n+c\n```\n",
        );
        assert!(blocks.labelled.contains("[block 2]\n```diff"));
        let mut reply = json!({"files": [{"quote": "[block 1]", "reason": "block 1"}], "before": "block 2", "after": "[block 2]"});
        blocks.fill_in(&mut reply).unwrap();
        assert_eq!(
            reply,
            json!({"files": [{"quote": "if a:\n    say(\"\\n\")", "reason": "block 1"}], "before": "a\nb", "after": "a\nc"})
        );
        assert!(blocks.fill_in(&mut json!({"quote": "[block 0]"})).is_err());
    }
}
