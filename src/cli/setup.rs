//! `bugsleuth setup`

use std::io::IsTerminal;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context, bail, ensure};
use url::Url;

use super::output::{BadUsage, print};
use super::settings::{CredentialsArgs, DataArgs, DatabaseArgs, ForgeArgs, NO_SECRET, given};
use crate::forge::Forge;
use crate::forge::gitea::{Gitea, HookOwner};
use crate::forge::github::manifest::{self, AddressError};
use crate::server::setup::{self, NewApp};
use crate::store::Store;
use crate::util::{environment, file};

/// Register the GitHub App with one click in a browser, or add the webhook on Gitea or Forgejo
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugsleuth setup --url https://bugs.example.org --org my-team")]
pub struct Args {
    /// The address at which the forge will reach `bugsleuth serve`
    #[arg(long, env = "BUGSLEUTH_PUBLIC_URL", value_name = "URL")]
    url: Option<String>,
    /// The organisation that gets the App instead of your own account, or on Gitea the webhook
    #[arg(long, value_name = "NAME")]
    org: Option<String>,
    /// On Gitea, the repository that gets the webhook
    #[arg(long, value_name = "OWNER/REPO", conflicts_with = "org")]
    repository: Option<String>,
    /// The App's name, which must be free on GitHub [default: bugsleuth and a few random letters]
    #[arg(long)]
    name: Option<String>,
    /// Also ask for what `/bugsleuth fix` takes: write access to the contents and to pull requests
    #[arg(long)]
    pull_requests: bool,
    /// Register another App although credentials are stored. The old file is kept beside the new
    #[arg(long)]
    replace: bool,
    /// Address of the page
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
    listen: String,
    #[command(flatten)]
    credentials: CredentialsArgs,
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    forge: ForgeArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    match args.forge.gitea_with_token()? {
        Some(gitea) => add_hook(&args, &gitea).await,
        None => register_app(args).await,
    }
}

async fn add_hook(args: &Args, gitea: &Gitea) -> anyhow::Result<()> {
    let repository = given(&args.repository).map(|text| gitea.site().parse_repository(text));
    let repository = repository.transpose()?;
    let (name, owner) = match (&repository, given(&args.org)) {
        (Some(name), _) => (&**name, HookOwner::Repository(name)),
        (None, Some(name)) => (name, HookOwner::Organisation(name)),
        (None, None) => bail!(BadUsage(
            "give --repository OWNER/REPO or --org NAME, to get the webhook".into()
        )),
    };
    let address = given(&args.url).ok_or_else(|| {
        BadUsage("give --url, the address at which Gitea will reach `bugsleuth serve`".into())
    })?;
    // Unlike GitHub, it may well run on the bot's own machine.
    let webhook = webhook_at(address, &"http://localhost".parse()?)?;
    let secret = environment::secret("BUGSLEUTH_WEBHOOK_SECRET")?.context(NO_SECRET)?;
    gitea.add_hook(owner, &webhook, &secret).await.with_context(|| format!("cannot add the webhook, which takes the token of an admin of {name} with the scope write:repository or write:organization"))?;
    if let Err(error) = mark_as_served(args, gitea, owner).await {
        tracing::warn!(
            "the bot will catch up on missed events in {name} only once a first delivery has reached it: {error:#}"
        );
    }
    if args.pull_requests {
        print("For pull requests, the bot's own token needs the scope write:repository.")?;
    }
    print(&format!(
        "{name} now sends its issues' events to {webhook}.\nIf that is a private address, Gitea's app.ini must allow it in [webhook] ALLOWED_HOST_LIST.\nRun `bugsleuth serve` with the bot's own token, and label an issue `bug`."
    ))
}

async fn mark_as_served(args: &Args, gitea: &Gitea, owner: HookOwner<'_>) -> anyhow::Result<()> {
    let id = gitea.id_of(owner).await?;
    let store = Store::open(&args.database.address(&args.data.open()?)?).await?;
    store.tie_to(gitea.name()).await?;
    match owner {
        HookOwner::Repository(_) => store.serve_repository(id).await?,
        HookOwner::Organisation(_) => store.serve_owner(id).await?,
    }
    Ok(())
}

async fn register_app(args: Args) -> anyhow::Result<()> {
    if args.repository.is_some() {
        bail!(BadUsage("--repository is for Gitea, which BUGSLEUTH_GITEA_URL names; a GitHub App is given its repositories as it is installed".into()));
    }
    let api = args.forge.api()?;
    let file = args.credentials.file(&args.data.open()?);
    ensure!(
        args.replace || !file.exists() || !args.pull_requests,
        "an App is registered already, and only its owner can widen it: in its settings, under Permissions & events, give it write access to Contents and to Pull requests, and accept that on each installation"
    );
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
        for_a_browser(listener.local_addr()?)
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
        opens_pull_requests: args.pull_requests,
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

/// In a container the page listens on every address, which is not one that a browser can open.
fn for_a_browser(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    address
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_is_announced_at_an_address_that_a_browser_opens() {
        let listening = ["0.0.0.0:3001", "[::]:3001", "192.0.2.1:3001"];
        let announced = listening.map(|text| for_a_browser(text.parse().unwrap()).to_string());
        assert_eq!(
            announced,
            ["127.0.0.1:3001", "[::1]:3001", "192.0.2.1:3001"]
        );
    }
}
