//! Makes a proposed replacement in the real file, with that file's indentation and line ends.

use super::matching::{FileText, Span};

/// The file with `span`, where `before` matched, replaced by `after`.
pub fn apply(source: &FileText, span: &Span, before: &str, after: &str) -> String {
    let before = without_blank_ends(before);
    let after = without_blank_ends(after);
    let line_start = source.line_start(span.first_line);
    let line_end = source.line_start(span.last_line + 1);
    let lead = &source.text[line_start..span.bytes.start];
    let rest = &source.text[span.bytes.end..line_end];
    let lines = if after.is_empty() && lead.trim().is_empty() && rest.trim().is_empty() {
        String::new()
    } else {
        let original = source.lines(span.first_line, span.last_line);
        let line_break = if original.contains("\r\n")
            || (!original.contains('\n') && source.text.contains("\r\n"))
        {
            "\r\n"
        } else {
            "\n"
        };
        let mut lines = after.lines();
        let first = lines.next().unwrap_or_default();
        let mut replaced = if lead.trim().is_empty() && !indent(before).is_empty() {
            reindent(first, indent(before), lead)
        } else {
            format!("{lead}{}", first.trim_start())
        };
        let (from, to) = indentation_shift(original, before, after);
        for line in lines {
            replaced += line_break;
            replaced += &reindent(line, from, to);
        }
        replaced + rest
    };
    [&source.text[..line_start], &lines, &source.text[line_end..]].concat()
}

/// Models often drop the indentation of a whole block, or of its first line alone. Returns an
/// indentation as the model writes it on later lines, and the same as the file has it.
fn indentation_shift<'a>(original: &'a str, before: &'a str, after: &'a str) -> (&'a str, &'a str) {
    let later_lines = |text: &'a str| {
        text.lines()
            .skip(1)
            .filter(|line| !line.trim().is_empty())
            .map(indent)
    };
    let shallowest = |text| later_lines(text).min_by_key(|indent| indent.len());
    match (shallowest(before), shallowest(original)) {
        (Some(written), Some(real)) => (written, real),
        _ if indent(before).is_empty() && is_at_file_depth(after, indent(original)) => ("", ""),
        _ => (indent(before), indent(original)),
    }
}

/// Whether the later lines of `after` already carry the indentation `depth` of its first one.
fn is_at_file_depth(after: &str, depth: &str) -> bool {
    let opens_block = after
        .lines()
        .next()
        .is_some_and(|line| line.trim_end().ends_with([':', '{', '(', '[']));
    let mut later = after
        .lines()
        .skip(1)
        .filter(|line| !line.trim().is_empty())
        .map(indent);
    later.clone().all(|indent| indent.starts_with(depth))
        && !(opens_block && later.next() == Some(depth))
}

fn reindent(line: &str, mut from: &str, mut to: &str) -> String {
    // Only the difference counts, so that a line shallower than `from` moves too.
    while let (Some(shorter_from), Some(shorter_to)) =
        (from.strip_suffix(' '), to.strip_suffix(' '))
    {
        (from, to) = (shorter_from, shorter_to);
    }
    match line.strip_prefix(from) {
        Some(rest) if !line.trim().is_empty() => format!("{to}{rest}"),
        _ => line.trim_end().to_owned(),
    }
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn without_blank_ends(text: &str) -> &str {
    let text = text.trim_end();
    let blank = &text[..text.len() - text.trim_start().len()];
    &text[blank.rfind('\n').map_or(0, |line_break| line_break + 1)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "def f(a):\n    if a:\n        return 1\n    return 2\n";

    fn edit(file: &str, before: &str, after: &str) -> String {
        let source = FileText::new(file.into());
        apply(
            &source,
            &source.find_from(1, before).next().unwrap(),
            before,
            after,
        )
    }

    #[test]
    fn any_indentation_of_a_block_gives_the_same_edit() {
        let expected = "def f(a):\n    if a > 0:\n        return 3\n    return 2\n";
        for (before, after) in [
            (
                "    if a:\n        return 1\n",
                "    if a > 0:\n        return 3\n",
            ),
            ("if a:\n    return 1", "if a > 0:\n    return 3"),
            ("\nif a:\n        return 1", "if a > 0:\n        return 3"),
        ] {
            assert_eq!(edit(FILE, before, after), expected, "{before:?}");
        }
    }

    #[test]
    fn one_line_can_become_a_block() {
        let expected =
            "def f(a):\n    if a:\n        return 1\n    if b:\n        log()\n    return 2\n";
        assert_eq!(
            edit(FILE, "return 2", "if b:\n    log()\nreturn 2"),
            expected
        );
        assert_eq!(
            edit(FILE, "return 2", "if b:\n        log()\n    return 2"),
            expected
        );
        assert_eq!(
            edit(
                FILE,
                "    return 2",
                "    if b:\n        log()\n    return 2"
            ),
            expected
        );
    }

    #[test]
    fn parts_of_lines_deletions_and_crlf_are_kept_apart() {
        assert_eq!(edit("x = f(a) + 1\n", "f(a)", "g(a)"), "x = g(a) + 1\n");
        assert_eq!(edit("a\r\n  b\r\nc\r\n", "b", ""), "a\r\nc\r\n");
        assert_eq!(edit("a\r\n\tb\r\n", "b", "b\nd"), "a\r\n\tb\r\n\td\r\n");
    }
}
