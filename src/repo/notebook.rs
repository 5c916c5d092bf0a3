//! A Jupyter notebook as the text of its cells.

/// Notebooks are saved with one line of a cell on each line of the file. So each keeps its number, and a
/// link to it is right. Outputs and metadata become empty lines. `None` for one that is saved otherwise.
pub fn cells(json: &str) -> Option<String> {
    let (mut text, mut is_source, mut has_cell) = (String::new(), false, false);
    // An output may have fields of the same names, further in.
    let mut depth = None;
    for line in json.lines() {
        let field = line.trim().trim_end_matches(',');
        let indent = line.len() - line.trim_start().len();
        let string = |json: &str| serde_json::from_str::<String>(json.trim()).ok();
        let value_of = |name: &str| field.strip_prefix(name).filter(|_| depth == Some(indent));
        let shown = if is_source {
            is_source = field != "]";
            string(field)
        } else if let Some(kind) = field
            .strip_prefix("\"cell_type\":")
            .filter(|_| depth.is_none_or(|depth| depth == indent))
        {
            (depth, has_cell) = (Some(indent), true);
            string(kind).map(|kind| format!("# %% [{kind}]"))
        } else if let Some(source) = value_of("\"source\":") {
            is_source = source.trim() == "[";
            string(source)
        } else {
            None
        };
        text += &shown
            .unwrap_or_default()
            .trim_end()
            .replace(['\r', '\n'], " ⏎ ");
        text.push('\n');
    }
    has_cell.then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cells_lines_keep_their_numbers_and_outputs_are_left_out() {
        let output = serde_json::json!({"data": {"source": ["an image"]}});
        let cell = serde_json::json!({"cell_type": "code", "outputs": [output], "source": ["if a:\n", "    say(\"b\")"]});
        let json = serde_json::to_string_pretty(&serde_json::json!({"cells": [cell]})).unwrap();
        let text = cells(&json).unwrap();
        assert_eq!(
            Vec::from_iter(text.lines().filter(|line| !line.is_empty())),
            ["# %% [code]", "if a:", "    say(\"b\")"]
        );
        let number = |text: &str| text.lines().position(|line| line.contains("say("));
        assert_eq!(number(&text), number(&json));
    }
}
