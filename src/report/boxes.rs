//! Text that a program has drawn a box around, as Rich does with a traceback.

const SIDES: [char; 3] = ['│', '┃', '|'];

fn inside(line: &str) -> Option<&str> {
    line.trim().strip_prefix(SIDES)?.strip_suffix(SIDES)
}

/// Joins the paths that a box has broken at its edge. Every line stays at its number.
pub fn unwrapped(text: &str) -> String {
    let mut lines: Vec<String> = text.lines().map(Into::into).collect();
    for at in (1..lines.len()).rev() {
        let Some((first, second)) = inside(&lines[at - 1]).zip(inside(&lines[at])) else {
            continue;
        };
        let reaches_the_edge = first.len() - first.trim_end().len() <= 1;
        let word = first.split_whitespace().next_back().unwrap_or_default();
        let is_whole = word
            .rsplit_once(':')
            .is_some_and(|(_, line)| line.parse::<u32>().is_ok());
        let goes_on = !is_whole
            || second
                .trim_start()
                .starts_with(|c: char| c.is_ascii_digit());
        if reaches_the_edge
            && word.contains(['/', '\\'])
            && goes_on
            && !first.contains(SIDES)
            && !second.contains(SIDES)
        {
            lines[at - 1] = format!("│{}{}│", first.trim_end(), second.trim_start());
            lines[at].clear();
        }
    }
    lines.join("\n")
}

/// Whether the line is part of a box or of numbered source, neither of which ends a list of places.
pub fn is_filling(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_whitespace() || "❱>→".contains(c));
    let after_number = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    inside(line).is_some()
        || (after_number.len() < rest.len() && after_number.trim_start().starts_with(SIDES))
}
