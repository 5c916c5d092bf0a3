//! A run's figures for people: Markdown tables, aligned so that they read well in a terminal too.

use super::summary::{Diagnoses, Figure, FileScores, Scores, Summary, is_right};
use super::train::GroupContribution;
use super::verdict::{Judged, Scored};
use crate::render::inert;
use crate::util::text::counted;

pub fn summary(summary: &Summary) -> String {
    let header = [
        "",
        "Cases",
        "File@1",
        "File@5",
        "File@10",
        "MRR",
        "All files@5",
        "Function@10",
        "All functions@10",
    ];
    let scores = |name: &str, scores: &Scores| {
        let mut row = file_cells(name, scores.cases, &scores.files);
        row.extend(
            [
                scores.all_files_at_5,
                scores.function_hit_at_10,
                scores.all_functions_at_10,
            ]
            .map(percent),
        );
        row
    };
    let mut rows = vec![
        scores("Overall", &summary.overall),
        file_cells("Plain BM25", summary.overall.cases, &summary.bm25),
    ];
    rows.extend(
        summary
            .by_language
            .iter()
            .map(|(language, figures)| scores(&inert::text(language).replace('|', "/"), figures)),
    );

    let hits = |name: String, figure: Option<Figure>| {
        vec![
            name,
            figure.map_or(0, |figure| figure.cases).to_string(),
            percent(figure),
        ]
    };
    let mut confidence = vec![hits("Highest third".into(), summary.confident_third)];
    confidence.extend(summary.calibration.iter().map(|band| {
        hits(
            format!("About {:.2}", band.confidence),
            Some(band.file_hit_at_1),
        )
    }));
    confidence.push(hits("Posted unasked".into(), summary.posted_unasked));
    confidence.push(hits("Called vague".into(), summary.vague));

    let mut parts = vec![
        table(&header, &rows),
        format!(
            "Percentages, with 95% intervals. All functions@10 counts the {} whose fix changes a function.",
            counted(
                summary
                    .overall
                    .all_functions_at_10
                    .map_or(0, |figure| figure.cases),
                "case"
            )
        ),
        table(&["Confidence", "Cases", "File@1"], &confidence),
        format!(
            "The explorer's first message shows a changed line in {}, at a median of {} tokens.",
            percent(summary.first_message_shows_fix),
            summary.first_message_median_tokens
        ),
    ];
    parts.extend(summary.first_message_shows_test.map(|figure| {
        format!("Its test is in a file that the fix changed in {} of the {} whose fix changed an existing test.", percent(Some(figure)), counted(figure.cases, "case"))
    }));
    parts.extend(summary.diagnoses.as_ref().map(diagnoses));
    parts.extend(summary.proofs_in_words());
    let mut failures = summary
        .cases
        .iter()
        .filter_map(|score| score.error.as_ref());
    parts.extend(failures.next().map(|error| {
        format!(
            "Counted as misses: {} that failed, the first because {}",
            counted(summary.overall.failed, "case"),
            inert::text(error)
        )
    }));
    parts.join("\n\n")
}

/// A row for each bug, the misses first.
pub fn verdicts(scored: &Scored) -> String {
    let cell = |text: &str| inert::cell(&crate::util::text::clip(text, 50));
    let rows = scored.misses_first().into_iter().map(|(judged, score)| {
        let Judged {
            case,
            verdict,
            posting,
            ..
        } = judged;
        let unranked = if score.best_files.is_empty() {
            "-"
        } else {
            "not listed"
        };
        let rank = score
            .file_rank
            .map_or(unranked.into(), |rank| rank.to_string());
        let number = case.id.rsplit('#').next().unwrap_or_default();
        vec![
            number.into(),
            cell(&case.title),
            verdict.to_string(),
            score.error.as_deref().map_or(rank, cell),
            posting.as_ref().map_or("-".into(), ToString::to_string),
        ]
    });
    table(
        &[
            "Issue",
            "Title",
            "Verdict",
            "Rank of the fixed file",
            "Would be",
        ],
        &rows.collect::<Vec<_>>(),
    )
}

pub fn misses(summary: &Summary) -> String {
    let lines = summary
        .cases
        .iter()
        .filter(|score| !is_right(score))
        .map(|score| {
            let outcome = match (&score.error, score.best_files.first()) {
                (Some(error), _) => format!("failed: {}", inert::text(error)),
                (None, first) => format!(
                    "{} is {}; first is {}",
                    inert::code(&score.gold_files.join(", ")),
                    score
                        .file_rank
                        .map_or("not listed".into(), |rank| format!("at rank {rank}")),
                    inert::code(first.map_or("nothing", String::as_str))
                ),
            };
            format!("- {}: {outcome}\n", inert::code(&score.id))
        });
    format!("Misses at rank 1:\n\n{}", lines.collect::<String>())
}

pub fn contributions(groups: &[GroupContribution]) -> String {
    let rows: Vec<_> = groups
        .iter()
        .map(|group| {
            let mut row = vec![format!("{:?}", group.group)];
            row.extend(
                [
                    group.file_hit_at_1,
                    group.file_hit_at_5,
                    group.mrr,
                    group.function_mrr,
                ]
                .map(|loss| format!("{:.1}", 100.0 * loss)),
            );
            row
        })
        .collect();
    table(
        &[
            "Points lost without",
            "File@1",
            "File@5",
            "MRR",
            "MRR of functions in their file",
        ],
        &rows,
    )
}

fn diagnoses(diagnoses: &Diagnoses) -> String {
    let row = vec![
        percent(diagnoses.diagnosed),
        percent(diagnoses.names_gold_file),
        percent(diagnoses.names_gold_lines),
        cell(diagnoses.tool_calls, 1.0),
        cell(diagnoses.tokens, 1.0),
        cell(diagnoses.cost_usd, 100.0),
    ];
    table(
        &[
            "Diagnosed",
            "Of those, gold file",
            "Of those, gold lines",
            "Tool calls",
            "Tokens",
            "US cents",
        ],
        &[row],
    )
}

fn file_cells(name: &str, cases: usize, scores: &FileScores) -> Vec<String> {
    let mut cells = vec![name.to_owned(), cases.to_string()];
    cells.extend(
        [
            scores.file_hit_at_1,
            scores.file_hit_at_5,
            scores.file_hit_at_10,
            scores.mrr,
        ]
        .map(percent),
    );
    cells
}

fn percent(figure: Option<Figure>) -> String {
    cell(figure, 100.0)
}

fn cell(figure: Option<Figure>, factor: f64) -> String {
    figure.map_or(
        "-".into(),
        |Figure {
             value, low, high, ..
         }| {
            format!(
                "{:.1} ({:.0}-{:.0})",
                value * factor,
                low * factor,
                high * factor
            )
        },
    )
}

fn table(header: &[&str], rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells
            .map(|cell| cell.chars().count())
            .fold(header[column].len().max(3), usize::max)
    };
    let line = |cell: &dyn Fn(usize) -> String| {
        let cells: Vec<_> = (0..header.len())
            .map(|column| format!("{:1$}", cell(column), width(column)))
            .collect();
        format!("| {} |", cells.join(" | "))
    };
    let mut lines = vec![
        line(&|column| header[column].into()),
        line(&|column| "-".repeat(width(column))),
    ];
    lines.extend(
        rows.iter()
            .map(|row| line(&|column| row.get(column).cloned().unwrap_or_default())),
    );
    lines.join("\n")
}
