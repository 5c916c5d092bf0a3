//! `bugsleuth setup`

use std::io::IsTerminal;

use anyhow::{Context, ensure};
use url::Url;

use super::output::{BadUsage, print};
use super::settings::{CredentialsArgs, DataArgs, ForgeArgs, given};
use crate::forge::github::manifest::{self, AddressError};
use crate::server::setup::{self, NewApp};
use crate::util::file;

/// Register the GitHub App with one click in a browser, and store its credentials
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugsleuth setup --url https://bugs.example.org --org my-team")]
pub struct Args {
    /// The address at which GitHub will reach `bugsleuth serve`
    #[arg(long, env = "BUGSLEUTH_PUBLIC_URL", value_name = "URL")]
    url: Option<String>,
    /// Register it for this organisation instead of your own account
    #[arg(long, value_name = "NAME")]
    org: Option<String>,
    /// The App's name, which must be free on GitHub [default: bugsleuth and a few random letters]
    #[arg(long)]
    name: Option<String>,
    /// Register another App although credentials are stored. The old file is kept beside the new
    #[arg(long)]
    replace: bool,
    /// Address of the page
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
    listen: String,
    #[command(flatten)]
    credentials: CredentialsArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    forge: ForgeArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let api = args.forge.api()?;
    let file = args.credentials.file(&args.data.open()?);
    ensure!(
        args.replace || !file.exists(),
        "{} already holds an App's credentials; `bugsleuth doctor` checks them, and --replace registers another App",
        file.display()
    );
    // GitHub hands the key out once, so a folder that cannot take it must show now.
    file::check_writable(&file)?;
    let address = given(&args.url).map(str::to_owned).or_else(ask_for_address);
    let webhook = address
        .map(|address| webhook_at(&address, api.hosts().web()))
        .transpose()?;
    let listener = tokio::net::TcpListener::bind(&args.listen)
        .await
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    anstream::eprintln!(
        "Open this page in a browser: http://{}/",
        listener.local_addr()?
    );
    let inactive = if webhook.is_none() {
        "Its webhook is off: give it your server's address in the App's settings.\n"
    } else {
        ""
    };
    let org = given(&args.org).map(|org| org.trim_start_matches('@').into());
    let app = NewApp {
        api,
        name: args.name,
        org,
        webhook,
        file: file.clone(),
        replace: args.replace,
    };
    let stored = setup::register(app, listener).await?;
    print(&format!(
        "The App is registered, and its credentials are in {}.\n{inactive}Run `bugsleuth serve`, and install the App on your repositories:\n{}",
        stored.file.display(),
        stored.install_url,
    ))?;
    // This is the time for a reload or another tab to learn that it is done.
    tokio::time::sleep(2 * setup::REFRESH).await;
    ensure!(
        stored.file == file,
        "{} has meanwhile got another App's credentials, which stay in use; to use the new App, move {} there",
        file.display(),
        stored.file.display()
    );
    Ok(())
}

fn ask_for_address() -> Option<String> {
    std::io::stdin().is_terminal().then_some(())?;
    anstream::eprint!("At which address will GitHub reach this server? (Enter to set it later) ");
    std::io::stdin()
        .lines()
        .next()?
        .ok()
        .filter(|line| !line.trim().is_empty())
}

fn webhook_at(address: &str, github: &Url) -> Result<Url, BadUsage> {
    let base = address
        .trim()
        .trim_end_matches('/')
        .trim_end_matches("/webhook");
    let scheme = if base.contains("://") { "" } else { "https://" };
    let refuse = |why: &str| {
        BadUsage(format!(
            "--url will not do, since {why}; give the server's public address, or a tunnel's"
        ))
    };
    let webhook = format!("{scheme}{base}/webhook")
        .parse()
        .map_err(|_| refuse("it is no address"))?;
    match manifest::check_address(&webhook, github) {
        Ok(()) | Err(AddressError::Placeholder) => Ok(webhook),
        Err(why) => Err(refuse(&why.to_string())),
    }
}
