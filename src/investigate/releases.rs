//! A project's releases among its tags: those that a report names, and the first that has a commit.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use git2::Oid;

use crate::history::{Landed, Shipped};
use crate::index::Codebase;
use crate::repo::mirror::{self, Origin};
use crate::repo::releases::{self, Release, Releases};
use crate::repo::snapshot::Snapshot;
use crate::report::Report;
use crate::report::version::{self, Versions};
use crate::util::text;

/// Counted back from the newest release.
const SPREAD: [usize; 5] = [0, 1, 3, 7, 15];

/// Where a checkout's tags are.
pub enum Tags {
    /// On the server, from which only those that are needed are fetched.
    Remote(Origin),
    Local,
    /// Those of the local ones that are no later than the commit. A later one may hold the fix.
    Earlier,
    Ignored,
}

/// All its methods block.
pub(super) struct ProjectTags<'a> {
    tags: &'a Tags,
    /// The name that its releases may carry.
    project: String,
    /// Holds the repository.
    folder: &'a Path,
    codebase: &'a Codebase,
}

/// By their short names.
type Listed = BTreeMap<String, Oid>;

impl<'a> ProjectTags<'a> {
    /// With no `repository` name, the project is called as its folder is.
    pub fn new(
        tags: &'a Tags,
        repository: Option<&str>,
        folder: &'a Path,
        codebase: &'a Codebase,
    ) -> Self {
        let project = repository.map_or_else(
            || {
                folder
                    .canonicalize()
                    .unwrap_or_default()
                    .file_name()
                    .unwrap_or_default()
                    .display()
                    .to_string()
            },
            |name| text::file_name(name).to_owned(),
        );
        Self {
            tags,
            project,
            folder,
            codebase,
        }
    }

    fn list(&self) -> anyhow::Result<Listed> {
        let today = self.codebase.snapshot();
        let refs = match self.tags {
            Tags::Ignored => BTreeMap::new(),
            Tags::Remote(origin) => mirror::list(self.folder, origin)?,
            Tags::Local | Tags::Earlier => releases::local_tags(today)?,
        };
        let tags = refs
            .into_iter()
            .filter_map(|(name, id)| Some((name.strip_prefix("refs/tags/")?.to_owned(), id)));
        let is_seen = |id| !matches!(self.tags, Tags::Earlier) || releases::is_earlier(id, today);
        Ok(tags.filter(|(_, id)| is_seen(*id)).collect())
    }

    /// The final releases, with the highest version first.
    fn numbered<'l>(&self, listed: &'l Listed) -> Vec<(Vec<u64>, &'l str)> {
        let numbered = listed.keys().filter_map(|tag| {
            let version = &tag[tag.find(|c: char| c.is_ascii_digit())?..];
            version::tag_of(version, &self.project, [&**tag].into_iter())?;
            let is_final = version.chars().all(|c| c.is_ascii_digit() || c == '.');
            is_final.then(|| (version::numbers(version), &**tag))
        });
        let mut numbered: Vec<_> = numbered.collect();
        numbered.sort_unstable_by(|a, b| b.cmp(a));
        numbered
    }

    fn commit_of(&self, tag: &str, listed: &Listed) -> anyhow::Result<String> {
        let name = format!("refs/tags/{tag}");
        match self.tags {
            Tags::Remote(origin) => Ok(mirror::fetch_one(self.folder, origin, &name, listed[tag])?),
            _ => releases::commit_of(self.codebase.snapshot(), &name)
                .context("a tag is of no commit"),
        }
    }

    /// A run can do without its releases, so a failure gives none.
    pub fn named_in(&self, report: &Report) -> Releases {
        self.find(&Versions::from_report(report, &self.project))
            .inspect_err(|error| tracing::warn!("cannot read the reported version: {error:#}"))
            .unwrap_or_default()
    }

    fn find(&self, versions: &Versions) -> anyhow::Result<Releases> {
        if *versions == Versions::default() {
            return Ok(Releases::default());
        }
        let listed = self.list()?;
        let tag_of = |version: &String| {
            version::tag_of(version, &self.project, listed.keys().map(String::as_str))
        };
        let named_good: Vec<_> = versions.good.iter().filter_map(tag_of).collect();
        let bad = (versions.bad.iter().filter_map(tag_of)).find(|tag| !named_good.contains(tag));
        // "It works on 2.0" of a bug in 1.9 tells of a fix, and of no regression.
        let is_older =
            |tag: &&str| bad.is_none_or(|bad| version::numbers(tag) < version::numbers(bad));
        let before_first_bad = || {
            let first_bad = version::numbers(versions.first_bad.iter().find_map(tag_of)?);
            let older = self
                .numbered(&listed)
                .into_iter()
                .find(|(numbers, _)| *numbers < first_bad);
            older.map(|(_, tag)| tag).filter(is_older)
        };
        let good =
            (named_good.into_iter().filter(is_older)).max_by_key(|tag| version::numbers(tag));
        let release = |tag: &str| {
            let snapshot = Snapshot::from_commit(self.folder, &self.commit_of(tag, &listed)?)?;
            anyhow::Ok(Release {
                tag: tag.into(),
                snapshot,
            })
        };
        Ok(Releases {
            reported: bad.map(release).transpose()?,
            last_good: good.or_else(before_first_bad).map(release).transpose()?,
        })
    }

    /// A few releases with their commits, ever further back.
    pub fn spread(&self) -> anyhow::Result<Vec<(String, String)>> {
        let mut listed = self.list()?;
        if matches!(self.tags, Tags::Local) {
            listed.retain(|_, tag| releases::is_earlier(*tag, self.codebase.snapshot()));
        }
        let numbered = self.numbered(&listed);
        // Where there are few, the oldest is among them.
        let mut places = SPREAD
            .map(|place| place.min(numbered.len().saturating_sub(1)))
            .to_vec();
        places.dedup();
        let chosen = places.into_iter().filter_map(|place| numbered.get(place));
        chosen
            .map(|&(_, tag)| Ok((tag.to_owned(), self.commit_of(tag, &listed)?)))
            .collect()
    }

    /// Each release that is tried may have to be fetched, so the search starts with the newest and
    /// doubles its step.
    pub fn add_first_release(&self, landed: &mut Landed) -> anyhow::Result<()> {
        let (listed, commit) = (self.list()?, landed.named.commit.parse()?);
        let numbered = self.numbered(&listed);
        let has_it = |place: usize| {
            let release = self.commit_of(numbered[place].1, &listed)?.parse()?;
            let shipped =
                (self.codebase.ancestors()).and_then(|ancestors| Shipped::at(ancestors, release));
            anyhow::Ok(shipped.context("a release cannot be read")?.has(commit))
        };
        // Those before `with` have it, and those from `without` on do not.
        let (mut with, mut without) = (0, numbered.len());
        while with < without {
            let place = (2 * with).min((with + without) / 2);
            match has_it(place)? {
                true => with = place + 1,
                false => without = place,
            }
        }
        landed.release = with
            .checked_sub(1)
            .map(|place| numbered[place].1.to_owned());
        landed.is_unreleased = with == 0 && !numbered.is_empty();
        Ok(())
    }
}
