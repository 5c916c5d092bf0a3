//! `bugsleuth score`

use super::output::{Format, print, print_json};
use super::settings::{DataArgs, DatabaseArgs};
use super::table;
use crate::store::Score;

/// Show how often the bot named the file that the fix then changed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugsleuth score --format json")]
pub struct Args {
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    data: DataArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let scores = args
        .database
        .open_existing(&args.data)
        .await?
        .scores()
        .await?;
    let rows = scores.iter().map(Score::cells);
    match args.format {
        Format::Json => print_json(&scores),
        _ if scores.is_empty() => print("Nothing has been answered yet."),
        format => print(&table::render(format, Score::HEADINGS, rows)),
    }
}
