//! What follows the sorting: suspects, diagnoses and issues.

use std::sync::Arc;

use anyhow::{Context, ensure};

use crate::bot::{Config, vulnerability};
use crate::cli::input::RepoArgs;
use crate::cli::issue::{self, GitHubArgs};
use crate::cli::settings::ModelArgs;
use crate::diagnosis::Finding;
use crate::github::RepositoryClient;
use crate::index::Codebase;
use crate::investigate::{Investigator, Start, Survey};
use crate::locate::locate;
use crate::triage::filing::Filer;
use crate::triage::group::Group;
use crate::triage::memory::{Memory, StoredDiagnosis};
use crate::triage::{Sorted, fingerprint, judge, render};
use crate::util::data_dir::DataDir;
use crate::util::progress::Progress;
use crate::util::text::counted;

#[derive(clap::Args)]
pub struct RoundArgs {
    #[command(flatten)]
    repo: RepoArgs,
    /// With --repo, how many of the worst bugs get their suspects
    #[arg(long, value_name = "N", default_value_t = 500)]
    locate: usize,
    /// With --repo and a model, how many of the worst bugs get a diagnosis
    #[arg(long, value_name = "N", default_value_t = 3)]
    diagnose: usize,
    /// How many doubtful items the structurer may decide in one round
    #[arg(long, value_name = "N", default_value_t = 1_000)]
    max_model_items: usize,
    /// Open an issue for each bug and crash group, with GITHUB_TOKEN
    #[arg(long, value_name = "OWNER/REPO", help_heading = "Filing")]
    file_issues: Option<String>,
    /// Say what would be filed, and write nothing
    #[arg(long, requires = "file_issues", help_heading = "Filing")]
    dry_run: bool,
    /// Only this many of the worst groups are filed
    #[arg(long, value_name = "N", default_value_t = 10, help_heading = "Filing")]
    max_issues: usize,
    /// File in a public repository, where no logs are included
    #[arg(long, requires = "file_issues", help_heading = "Filing")]
    allow_public: bool,
    #[command(flatten)]
    github: GitHubArgs,
    #[command(flatten)]
    models: ModelArgs,
}

pub struct Round {
    args: RoundArgs,
    investigator: Investigator,
    /// A structurer alone sorts items, and diagnoses nothing.
    has_explorer: bool,
}

/// The repository that issues are filed in.
struct Target {
    filer: Filer,
    config: Config,
    is_public: bool,
    address: url::Url,
}

impl Round {
    pub fn new(mut args: RoundArgs) -> anyhow::Result<Self> {
        let has_explorer = args.models.has_explorer();
        if !has_explorer && args.models.has_structurer() {
            args.models = args.models.without_exploring()?;
        }
        Ok(Self {
            investigator: args.models.investigator()?,
            has_explorer,
            args,
        })
    }

    pub fn data(&self) -> anyhow::Result<DataDir> {
        self.args.repo.data.open()
    }

    /// Returns what the user should know of the items that stay in doubt.
    pub async fn judge(&self, items: &mut [Sorted]) -> Option<String> {
        let Some(models) = &self.investigator.models else {
            let foreign = items
                .iter()
                .filter(|sorted| judge::is_foreign(&sorted.item))
                .count();
            return (foreign > 0).then(|| format!("{} may be sorted wrongly for not being in English; BUGSLEUTH_STRUCTURER names a model for that", counted(foreign, "item")));
        };
        match judge::decide(
            &models.structurer,
            items,
            self.args.max_model_items,
            models.allowance,
        )
        .await
        {
            Ok(0) => None,
            Ok(left) => Some(format!(
                "the model did not decide {}; see --max-model-items",
                counted(left, "doubtful item")
            )),
            Err(error) => Some(format!("doubtful items keep the built-in verdict: {error}")),
        }
    }

    pub async fn follow_up(&self, groups: &mut [Group], memory: &mut Memory) -> anyhow::Result<()> {
        let defects = groups.partition_point(Group::is_defect);
        let groups = &mut groups[..defects];
        let mut target = match &self.args.file_issues {
            Some(name) => Some(
                self.target(name)
                    .await
                    .map_err(|error| issue::explained(name, &error))?,
            ),
            None => None,
        };
        if let Some(target) = &target {
            groups
                .iter_mut()
                .for_each(|group| group.issue = target.filer.find(group, &memory.items));
        }
        if self.args.repo.repo.is_some() {
            self.investigate(groups, memory, target.as_ref()).await?;
        }
        match &mut target {
            Some(target) => self.file(target, groups, memory).await,
            None => Ok(()),
        }
    }

    async fn target(&self, name: &str) -> anyhow::Result<Target> {
        let api = self.args.github.api()?;
        let token = issue::token();
        ensure!(
            token.is_some() || self.args.dry_run,
            "set GITHUB_TOKEN to a token that can write its issues"
        );
        let github =
            RepositoryClient::open(api.clone(), &api.hosts().parse_repository(name)?, token)
                .await?;
        let is_public = !github.repository().private;
        ensure!(
            !is_public || self.args.allow_public,
            "it is public, so anyone could read these reports; add --allow-public to file them without logs"
        );
        let config = Config::load(&github).await??;
        Ok(Target {
            address: github.hosts().web_url(&github.repository().name),
            filer: Filer::open(github, self.args.dry_run).await?,
            config,
            is_public,
        })
    }

    async fn investigate(
        &self,
        groups: &mut [Group],
        memory: &mut Memory,
        target: Option<&Target>,
    ) -> anyhow::Result<()> {
        let (mut snapshot, cache) = self.args.repo.snapshot(None)?;
        let config = target.map(|target| &target.config);
        config.inspect(|config| config.hide_in(&mut snapshot));
        let progress = Progress::on_stderr();
        let codebase = Arc::new(Codebase::open(snapshot, &cache, &progress)?);
        let may_pay =
            self.has_explorer && !self.args.dry_run && config.is_none_or(|config| config.use_model);
        for (rank, group) in groups.iter_mut().take(self.args.locate).enumerate() {
            let Some(report) = group.report() else {
                continue;
            };
            let suspects = || Finding::of_suspects(locate(&codebase, &report), codebase.snapshot());
            let is_due = || {
                rank < self.args.diagnose
                    && group.issue.is_none()
                    && memory.paid_for(group).is_none()
            };
            let Some(models) = self
                .investigator
                .models
                .as_ref()
                .filter(|_| may_pay && is_due())
            else {
                group.finding = Some(suspects());
                continue;
            };
            let survey = Survey {
                report: report.clone(),
                codebase: codebase.clone(),
                finding: suspects(),
                start: Start::Afresh,
            };
            let diagnosis = models
                .diagnose(
                    survey,
                    self.investigator.limits,
                    models.allowance,
                    models.trust,
                    async |_| Ok(()),
                    &progress,
                )
                .await;
            if let Ok(finding) = &diagnosis {
                let paid = StoredDiagnosis {
                    markdown: render::finding_in_markdown(
                        finding,
                        target.map(|target| target.address.clone()),
                    ),
                    is_sensitive: vulnerability::is_in_finding(finding),
                };
                memory
                    .diagnosed
                    .insert(fingerprint(&memory.items[group.members[0]].item), paid);
                memory.save()?;
            }
            let diagnosis = diagnosis
                .inspect_err(|error| tracing::warn!("cannot diagnose group {}: {error}", group.id));
            group.finding = Some(diagnosis.unwrap_or_else(|_| suspects()));
        }
        progress.finish();
        Ok(())
    }

    async fn file(
        &self,
        target: &mut Target,
        groups: &mut [Group],
        memory: &Memory,
    ) -> anyhow::Result<()> {
        let items = &memory.items;
        for (rank, group) in groups.iter_mut().enumerate() {
            // An issue that was opened a moment ago may stand for this group as well.
            group.issue = group.issue.or_else(|| target.filer.find(group, items));
            let said = match group.issue {
                Some(number) => target.filer.update(number, group, items).await,
                None if rank >= self.args.max_issues => Ok(None),
                None => {
                    let paid = memory.paid_for(group);
                    let is_sensitive = group
                        .report()
                        .is_some_and(|report| vulnerability::is_in_report(&report))
                        || paid.is_some_and(|paid| paid.is_sensitive);
                    if is_sensitive && target.is_public {
                        Ok(Some(format!(
                            "Not filed in public, as a possible vulnerability: {}",
                            group.title
                        )))
                    } else {
                        target.filer.create(group, paid, items).await.map(|number| {
                            group.issue = number;
                            Some(format!(
                                "{}: {}",
                                number.map_or("Would file".into(), |number| format!(
                                    "Filed issue {number}"
                                )),
                                group.title
                            ))
                        })
                    }
                }
            };
            if let Some(said) = said.with_context(|| format!("cannot file group {}", group.id))? {
                anstream::eprintln!("{said}");
            }
        }
        let over = groups
            .iter()
            .skip(self.args.max_issues)
            .filter(|group| group.issue.is_none())
            .count();
        if over > 0 {
            anstream::eprintln!(
                "Past --max-issues, and not filed: {}.",
                counted(over, "group")
            );
        }
        Ok(())
    }
}
