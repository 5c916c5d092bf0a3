//! `bugsleuth backup`

use std::path::PathBuf;

use anyhow::{Context, bail};

use super::output::{BadUsage, print};
use super::runtime::stop_signal;
use super::settings::{DataArgs, DatabaseArgs};
use crate::store::{self, Address};

/// Copy the SQLite database to a new file, also while `serve` runs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugsleuth backup \"bugsleuth-$(date +%F).db\"")]
pub struct Args {
    /// The copy, which must not exist yet
    file: PathBuf,
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    data: DataArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    if args.file.as_os_str() == "-" {
        bail!(BadUsage(
            "a backup cannot go to standard output; name a file".into()
        ));
    }
    let Address::Sqlite(database) = args.database.existing_address(&args.data)? else {
        bail!("BUGSLEUTH_DATABASE_URL names PostgreSQL: back that up with `pg_dump`");
    };
    let mut stop = stop_signal()?;
    let copied = tokio::select! {
        copied = store::back_up(&database, &args.file) => copied,
        // Dropping the work deletes the unfinished copy.
        () = stop() => Err(anyhow::anyhow!("it was interrupted")),
    };
    let (database, file) = (database.display(), args.file.display());
    copied.with_context(|| format!("cannot copy {database} to {file}"))?;
    print(&format!("Copied {database} to {file}."))
}
