//! `bugsleuth apply`

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::output::print;
use super::settings::{DataArgs, ForgeArgs, TestArgs};
use crate::bot::posted::{self, PostedResult};
use crate::config::RepoConfig;
use crate::investigate::{Code, LocalCode};
use crate::prove::Claim;
use crate::publish::{self, Proposal};
use crate::render;
use crate::repo::patch;
use crate::repo::work_tree::WorkTree;
use crate::report::Report;
use crate::util::text;

/// Apply the change and the test that the bot has posted on an issue, on a new branch
#[derive(clap::Args)]
#[command(after_help = "Examples:
  bugsleuth apply https://github.com/OWNER/REPO/issues/12
  bugsleuth apply https://github.com/OWNER/REPO/issues/12 --test 'pytest -q {file}'")]
pub struct Args {
    issue_url: String,
    /// A checkout with no uncommitted changes
    #[arg(long, env = "BUGSLEUTH_REPO", value_name = "PATH", default_value = ".")]
    repo: PathBuf,
    /// The new branch [default: bugsleuth/issue-NUMBER]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Take this account's comment, where your token may not ask for its role
    #[arg(long, value_name = "LOGIN")]
    author: Option<String>,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    forge: ForgeArgs,
    #[command(flatten)]
    test: TestArgs,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let forge = args.forge.forge()?;
    let (name, number) = forge.site().parse_issue_url(&args.issue_url)?;
    let tree = WorkTree::open(&args.repo)?;
    let found = posted::find(&*forge, &name.to_string(), number, args.author.as_deref()).await?;
    let proposal = Proposal::in_result(&found.result.text);
    let commits = proposal.commits(number);
    let author = text::one_line(&found.author);
    ensure!(!commits.is_empty(), "the comment by {author} shows no diff");
    let branch = args.branch.clone().unwrap_or(publish::branch_for(number));
    let fallback = git2::Signature::now("bugsleuth", "applied@noreply.invalid")?;
    let tip = tree.prepare(&branch, &commits, &fallback)?;

    let diffs = text::printable(&proposal.diffs().replace("\r\n", "\n"));
    print(&format!(
        "From the comment by {author} on {name}#{number}:\n\n{diffs}"
    ))?;
    if proposal.is_partial {
        tracing::warn!("the diff is not the whole change; the comment has the rest in words");
    }
    if args.test.is_given() {
        print(&prove(&args, &tree, &found, &proposal).await?)?;
    }
    tree.switch_to_new(&branch, tip)?;
    print(&format!(
        "You are on the new branch {branch}, which has {}.",
        text::counted(commits.len(), "commit")
    ))
}

/// On a copy of the checkout as it is before the change.
async fn prove(
    args: &Args,
    tree: &WorkTree,
    PostedResult { issue, .. }: &PostedResult,
    proposal: &Proposal,
) -> anyhow::Result<String> {
    let data = args.data.open()?;
    let prover = args
        .test
        .prover(data.root())?
        .context("no test can be run")?;
    let plan = prover.plan.as_ref().context("no test command is given")?;
    let paths = |diff| {
        Vec::from_iter(
            patch::files(diff)
                .into_iter()
                .flatten()
                .map(|file| file.path),
        )
    };
    let (tests, changed) = (paths(&proposal.test), paths(&proposal.change));
    let claim = Claim {
        test: tests.first().map(|file| (&**file, &*proposal.test)),
        change: Some(&*proposal.change).filter(|diff| !diff.is_empty()),
        changed: changed.iter().map(String::as_str).collect(),
    };
    let local = LocalCode {
        path: tree.top().into(),
        revision: None,
        report_file: None,
    };
    let report = Report::new(&issue.title, &issue.body, Vec::new(), None)?;
    let policy = RepoConfig::read(tree.top())?.policy();
    let code = Code::local(local, &data);
    let proof = code.prove(&prover, &policy, plan, &claim, &report).await?;
    Ok(render::proof_alone(&proof, claim.change.is_some()))
}
