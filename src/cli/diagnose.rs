//! `bugsleuth diagnose`

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, ensure};

use super::input::{RepoArgs, read_report, read_text};
use super::output::{BadUsage, SaveArgs};
use super::records::{DiagnosisFormat, print_record, read_records};
use super::settings::{ForgeArgs, ModelArgs, TestArgs};
use crate::bot;
use crate::bot::RunOptions;
use crate::bot::code::{OnDisk, Reader};
use crate::config::RepoConfig;
use crate::diagnosis::{Policy, Record, ReportKind};
use crate::forge::Repository;
use crate::investigate::{Code, Investigator, Request, Revision, Start};
use crate::publish::{self, Asker, Basis, Fate, IssueNow, Tracker};
use crate::render;
use crate::repo::parts::Part;
use crate::report::Report;
use crate::report::follow_up::{Exchange, Question};
use crate::util::file;
use crate::util::progress::Progress;

/// Diagnose a bug from its report; with no model, rank the suspects
#[derive(clap::Args)]
#[command(after_help = "Examples:
  bugsleuth diagnose --repo ~/src/shop report.md
  bugsleuth diagnose https://github.com/OWNER/REPO/issues/12
  bugsleuth diagnose https://github.com/OWNER/ISSUES/issues/12 --repo OWNER/APP,OWNER/LIBRARY
  bugsleuth diagnose report.md --test 'pytest -q {file}'
  bugsleuth diagnose report.md --save run.json
  bugsleuth diagnose --resume run.json --ask 'Who else calls it?'
  bugsleuth diagnose --resume run.json --format patch | git apply")]
pub struct Args {
    /// A file whose first line is the title, - for standard input, or the URL of an issue
    #[arg(required_unless_present = "resume")]
    report: Option<PathBuf>,
    /// Ask the model a question about the report and its saved diagnosis
    #[arg(long, value_name = "TEXT", conflicts_with = "explorer_report")]
    ask: Option<String>,
    /// Go on from the records that --save wrote. Without --ask, print their result again, or prove it with --test
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    #[command(flatten)]
    repo: RepoArgs,
    #[arg(long, env = "BUGSLEUTH_FORMAT", value_enum, default_value_t)]
    format: DiagnosisFormat,
    /// Structure and check this Markdown write-up instead of exploring
    #[arg(long, env = "BUGSLEUTH_EXPLORER_REPORT", value_name = "FILE")]
    explorer_report: Option<PathBuf>,
    /// Save the whole investigation here, as Markdown
    #[arg(long, env = "BUGSLEUTH_TRANSCRIPT", value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// With a test that fails, do not look for the commit at which it began to
    #[arg(long)]
    no_bisect: bool,
    #[command(flatten)]
    save: SaveArgs,
    #[command(flatten)]
    forge: ForgeArgs,
    #[command(flatten)]
    models: ModelArgs,
    #[command(flatten)]
    test: TestArgs,
}

impl Args {
    fn wants_the_saved_result(&self) -> bool {
        self.resume.is_some() && self.ask.is_none()
    }
}

pub async fn run(mut args: Args) -> anyhow::Result<()> {
    if args.explorer_report.is_some() {
        args.models = args.models.without_exploring()?;
    }
    let mut investigator = args.models.investigator()?;
    let is_saved = args.wants_the_saved_result();
    ensure!(
        !args.test.is_given() || is_saved || investigator.models.is_some(),
        BadUsage("with no model there is no test to run; set BUGSLEUTH_EXPLORER, or give --resume a saved diagnosis".into())
    );
    if let Some(path) = &args.transcript {
        ensure!(
            investigator.models.is_some(),
            BadUsage("with no model there is no transcript; set BUGSLEUTH_EXPLORER".into())
        );
        file::check_writable(path).context("there can be no transcript")?;
    }
    args.save.check()?;
    let mut records = args
        .resume
        .as_deref()
        .map_or(Ok(Vec::new()), read_records)?;
    let is_url = |text: &&str| text.starts_with("https://") || text.starts_with("http://");
    let url = args.report.as_deref().and_then(Path::to_str).filter(is_url);
    if is_saved {
        ensure!(
            args.report.is_none(),
            BadUsage("with a report, --resume needs --ask".into())
        );
        if !args.test.is_given() {
            let standing = Record::standing(records.iter().rev()).or(records.last());
            print_record(standing.context("the file holds no record")?, args.format)?;
            return args.save.write(&records);
        }
    }
    if let Some(question) = &args.ask {
        ensure!(
            !question.trim().is_empty(),
            BadUsage("give --ask a question".into())
        );
        ensure!(
            investigator.models.is_some(),
            BadUsage("a question needs a model; set BUGSLEUTH_EXPLORER".into())
        );
    }
    investigator.prover = args.test.prover(args.repo.data.open()?.root())?;
    let run = Run {
        args: &args,
        investigator: &investigator,
        earlier: &records,
    };
    let record = match (url, &args.report) {
        (Some(url), _) => run.on_issue(url).await?,
        (None, Some(path)) => run.on_report(read_report(path)?).await?,
        (None, None) => run.on_saved_report().await?,
    };
    // A saved result gains its proof in its place, so that its cost is not counted twice.
    let standing = Record::standing(records.iter().rev()).filter(|_| is_saved);
    match standing.and_then(|standing| records.element_offset(standing)) {
        Some(place) => records[place] = record.clone(),
        None => records.push(record.clone()),
    }
    // What is paid for is saved even if there is no patch to print.
    let saved = args.save.write(&records);
    print_record(&record, args.format).and(saved)
}

struct Run<'a> {
    args: &'a Args,
    investigator: &'a Investigator,
    /// Oldest first.
    earlier: &'a [Record],
}

impl Run<'_> {
    async fn on_report(&self, report: Report) -> anyhow::Result<Record> {
        let repo = &self.args.repo;
        let own_file = self.args.report.as_deref().or(self.args.resume.as_deref());
        let policy = repo.policy()?;
        let code = self.local_code(own_file, &policy)?;
        self.investigate(Request::new(report, &code, policy)).await
    }

    fn local_code(&self, report_file: Option<&Path>, policy: &Policy) -> anyhow::Result<Code> {
        let local = self.args.repo.code(report_file);
        let submodules = OnDisk {
            folder: local.path.clone(),
            uses_model: policy.use_model && self.investigator.models.is_some(),
        };
        Ok(Code::local(local, &self.args.repo.data.open()?).with_submodules(submodules))
    }

    /// What the bot would read for this repository, unless --repo names other code.
    async fn code_for(
        &self,
        repository: &Arc<dyn Repository>,
        config: &RepoConfig,
        reference: Option<String>,
    ) -> anyhow::Result<(Code, Policy)> {
        let repo = &self.args.repo;
        let names = match &repo.repo {
            None => config.code().to_vec(),
            Some(path) if path.exists() => {
                let policy = config.policy().and(repo.policy()?);
                let name = path
                    .canonicalize()?
                    .file_name()
                    .unwrap_or_default()
                    .display()
                    .to_string();
                // The forge may not have this commit, so nothing is linked.
                let part = Part {
                    name,
                    folder: String::new(),
                    web: None,
                    commit: None,
                    is_submodule: false,
                    is_private: false,
                };
                return Ok((
                    self.local_code(None, &policy)?
                        .foreign(part, Policy::default()),
                    policy,
                ));
            }
            Some(names) => {
                let parse = |name| {
                    repository
                        .site()
                        .parse_repository(name)
                        .map_err(|error| BadUsage(format!("--repo is no folder, and {error}")))
                };
                names
                    .to_string_lossy()
                    .split(',')
                    .map(parse)
                    .collect::<Result<_, _>>()?
            }
        };
        let revision = repo
            .rev
            .clone()
            .map(Revision::Any)
            .or(reference.map(Revision::BranchOrTag));
        let own = Code::remote(
            repository.remote().await?,
            revision.unwrap_or(Revision::DefaultBranch),
            &repo.data.open()?,
        );
        let reader = Reader {
            needs_consent: repo.repo.is_none(),
            ..Reader::new(repository.clone(), None)
        };
        Ok(reader.code(own, &names, config.policy()).await?)
    }

    /// The record of an issue knows its repository, unless the user names a copy of it.
    async fn on_saved_report(&self) -> anyhow::Result<Record> {
        let saved = self.earlier.last().context("there is no report")?;
        let Some(web) = saved.web.as_ref().filter(|_| {
            self.args
                .repo
                .repo
                .as_ref()
                .is_none_or(|path| !path.exists())
        }) else {
            return self.on_report(saved.report.clone()).await;
        };
        let forge = self.args.forge.forge()?;
        let repository = forge
            .find(&forge.site().parse_repository(web.url.as_str())?)
            .await?;
        let config = RepoConfig::load(&*repository).await??;
        let (code, policy) = self
            .code_for(&repository, &config, saved.reference.clone())
            .await?;
        self.investigate(Request {
            web: Some(web.clone()),
            ..Request::new(saved.report.clone(), &code, policy)
        })
        .await
    }

    /// Runs it as the bot would, and posts nothing.
    async fn on_issue(&self, url: &str) -> anyhow::Result<Record> {
        let args = self.args;
        let forge = args.forge.forge()?;
        let (name, number) = forge.site().parse_issue_url(url)?;
        let cannot_read = || format!("cannot read {name}#{number}");
        let repository = forge
            .find(&name.to_string())
            .await
            .with_context(cannot_read)?;
        let issue = repository.issue(number).await.with_context(cannot_read)?;
        ensure!(
            !issue.is_pull_request,
            "number {number} is a pull request, not an issue"
        );
        let config = RepoConfig::load(&*repository)
            .await
            .with_context(cannot_read)??;
        let (code, policy) = self.code_for(&repository, &config, None).await?;
        let request = bot::request_for(
            &*repository,
            &issue,
            &RunOptions::default(),
            &config,
            &code,
            policy,
            self.investigator,
        )
        .await;
        let record = self.investigate(request.with_context(cannot_read)?).await?;
        let tracker = Tracker::new(forge, repository);
        // A folder that the user has named stands in for the repository's own code.
        let mut as_bot = record.clone();
        as_bot.parts.retain(|part| part.web.is_some());
        let now = tracker
            .circumstances_of(&[Basis::of_record(&as_bot)])
            .await?;
        match publish::preview(as_bot, Asker::Command, &IssueNow::from(&issue), &now) {
            Fate::Posted(_) => {}
            fate @ Fate::Held(_) => {
                anstream::eprintln!("The bot would hold this as {}.", fate.reason())
            }
            fate => anstream::eprintln!("The bot would not post this, since {}.", fate.reason()),
        }
        Ok(record)
    }

    async fn investigate(&self, mut request: Request<'_>) -> anyhow::Result<Record> {
        let Self {
            args,
            investigator,
            earlier,
        } = self;
        if let Some(question) = &args.ask {
            let follow_up = &mut request.report.follow_up;
            follow_up.question = Some(Question::new(
                question,
                Record::standing(earlier.iter().rev()).map(render::earlier_result),
            ));
            let exchange = |record: &Record| {
                Some(Exchange::new(
                    &record.report.follow_up.question.as_ref()?.text,
                    record.reply.as_ref()?.text(),
                ))
            };
            follow_up.exchanges = earlier.iter().filter_map(exchange).collect();
        }

        if args.wants_the_saved_result() {
            return self.prove_saved(request).await;
        }
        let start = args
            .explorer_report
            .as_deref()
            .map_or(Ok(Start::Afresh), read_write_up)?;
        // Only now, since the progress line would write over a report that is being typed.
        let progress = Progress::on_stderr();
        let explored = Mutex::default();
        let later = Request {
            test: request.test.clone(),
            progress: progress.clone(),
            ..Request::new(Report::default(), request.code, request.policy.clone())
        };
        let mut record = investigator
            .investigate(Request {
                start,
                hooks: &explored,
                progress: progress.clone(),
                ..request
            })
            .await;
        if let (Ok(record), false) = (&mut record, args.no_bisect) {
            investigator.bisect(&later, record).await;
        }
        progress.finish();
        // Also when a later step failed, which is when it is wanted most.
        if let (Some(path), Ok(Some(exploration))) = (&args.transcript, explored.into_inner()) {
            let checks = record.as_ref().map_or(&[][..], |record| &record.checks);
            if let Err(error) = file::replace(path, render::transcript(&exploration, checks)) {
                tracing::warn!("{error:#}");
            }
        }
        Ok(record?)
    }

    async fn prove_saved(&self, mut request: Request<'_>) -> anyhow::Result<Record> {
        let has_bug = |record: &&Record| {
            record
                .diagnosis()
                .is_some_and(|found| found.kind == ReportKind::Bug)
        };
        let standing = Record::standing(self.earlier.iter().rev()).filter(has_bug);
        let mut record = standing
            .context("the saved result has no diagnosis of a bug to prove")?
            .clone();
        ensure!(
            request.policy.show_changes,
            "there is nothing to run, since the repository has `show_changes: false`"
        );
        request.progress = Progress::on_stderr();
        let proved = self.investigator.prove_again(&request, &mut record).await;
        if proved.is_ok() && !self.args.no_bisect {
            self.investigator.bisect(&request, &mut record).await;
        }
        request.progress.finish();
        proved?;
        Ok(record)
    }
}

fn read_write_up(path: &Path) -> anyhow::Result<Start> {
    let (name, text) = read_text(path)?;
    ensure!(
        !text.trim().is_empty(),
        "{name} is empty; give --explorer-report a write-up of the cause"
    );
    Ok(Start::WriteUp(text.lines().collect::<Vec<_>>().join("\n")))
}
