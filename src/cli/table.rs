//! Rows of text for the terminal or as Markdown.

use super::output::Format;
use crate::render::inert;
use crate::util::text;

pub fn render<const N: usize>(
    format: Format,
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    if let Format::Markdown = format {
        let row = |cells: [String; N]| {
            format!("| {} |\n", cells.map(|cell| inert::cell(&cell)).join(" | "))
        };
        return format!(
            "| {} |\n|{}\n{}",
            headings.join(" | "),
            "---|".repeat(N),
            rows.map(row).collect::<String>()
        );
    }
    let rows = rows.map(|cells| cells.map(|cell| text::one_line(&cell)));
    let rows: Vec<_> = std::iter::once(headings.map(String::from))
        .chain(rows)
        .collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let padded: String = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect();
        format!("{}\n", padded.trim_end())
    };
    rows.iter().map(line).collect()
}
