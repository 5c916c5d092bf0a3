//! `bugsleuth locate`

use std::path::PathBuf;

use super::input::{RepoArgs, read_report};
use super::output::{Format, print, print_json};
use crate::locate::{Suspects, locate_across};
use crate::render::{self, inert};
use crate::util::text;

const LISTED: usize = 10;

/// Rank the files and functions that a report points to, with no model
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  bugsleuth locate --repo ~/src/shop --rev v2.1 --format json report.md"
)]
pub struct Args {
    /// A file whose first line is the title, or - for standard input
    report: PathBuf,
    #[command(flatten)]
    repo: RepoArgs,
    #[arg(long, env = "BUGSLEUTH_FORMAT", value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let report = read_report(&args.report)?;
    let codebase = args.repo.codebase(Some(&args.report))?;
    let releases = args.repo.code(None).releases(&report, &codebase);
    let suspects = locate_across(&codebase, &report, &releases);
    let result = match args.format {
        Format::Json => return print_json(&suspects),
        _ if suspects.vague => format!(
            "{} What would help: {}\n\n",
            render::TOO_VAGUE,
            render::WHAT_WOULD_HELP
        ),
        Format::Text => list(&suspects, terminal_heading, terminal_row),
        Format::Markdown => list(
            &suspects,
            |heading| format!("### {heading}\n\n"),
            markdown_row,
        ),
    };
    print(&(result + &suspects.notes.join("\n")))
}

struct Row<'a> {
    rank: usize,
    score: f64,
    place: String,
    reasons: &'a [String],
}

fn list(suspects: &Suspects, heading: fn(&str) -> String, row: fn(Row) -> String) -> String {
    let files = suspects
        .files
        .iter()
        .map(|file| (file.score, file.path.clone(), &file.reasons));
    let symbols = suspects.symbols.iter().map(|symbol| {
        let place = format!(
            "{}:{}-{} {}",
            symbol.path, symbol.start_line, symbol.end_line, symbol.name
        );
        (symbol.score, place, &symbol.reasons)
    });
    let mut output = String::new();
    for (title, entries) in [
        ("Files", files.collect::<Vec<_>>()),
        ("Functions", symbols.collect()),
    ] {
        let explained = entries
            .into_iter()
            .filter(|(_, _, reasons)| !reasons.is_empty())
            .take(LISTED);
        let rows: String = (1..)
            .zip(explained)
            .map(|(rank, (score, place, reasons))| {
                row(Row {
                    rank,
                    score,
                    place,
                    reasons,
                })
            })
            .collect();
        if !rows.is_empty() {
            output += &format!("{}{rows}\n", heading(title));
        }
    }
    output
}

fn terminal_heading(heading: &str) -> String {
    let bold = anstyle::Style::new().bold();
    format!("{bold}{heading}{bold:#}\n")
}

fn terminal_row(
    Row {
        rank,
        score,
        place,
        reasons,
    }: Row,
) -> String {
    let cyan = anstyle::AnsiColor::Cyan.on_default();
    let faint = anstyle::Style::new().dimmed();
    let place = text::one_line(&place);
    let reasons = text::one_line(&reasons.join("; "));
    format!("{rank:>3}. {score:.2}  {cyan}{place}{cyan:#}\n           {faint}{reasons}{faint:#}\n")
}

fn markdown_row(
    Row {
        rank,
        score,
        place,
        reasons,
    }: Row,
) -> String {
    format!(
        "{rank}. {} ({score:.2}): {}\n",
        inert::code(&place),
        inert::text(&reasons.join("; "))
    )
}
