//! Finding the releases that a report names among the repository's tags.

use std::path::Path;

use crate::repo::mirror::{self, Origin};
use crate::repo::releases::{self, Release, Releases};
use crate::repo::snapshot::Snapshot;
use crate::report::Report;
use crate::report::version::{self, Versions};

/// Counted back from the newest release.
const SPREAD: [usize; 5] = [0, 1, 3, 7, 15];

/// Where a checkout's tags are.
pub enum Tags {
    /// On the server, from which only those that are named are fetched.
    Remote(Origin),
    Local,
    /// Those of the local ones that are no later than the commit. A later one may hold the fix.
    Earlier,
    Ignored,
}

impl Tags {
    /// `folder` holds the repository of `today`. A run can do without its releases, so a failure
    /// gives none. Blocks.
    pub fn named_in(
        &self,
        report: &Report,
        project: &str,
        folder: &Path,
        today: &Snapshot,
    ) -> Releases {
        self.find(
            &Versions::from_report(report, project),
            project,
            folder,
            today,
        )
        .inspect_err(|error| tracing::warn!("cannot read the reported version: {error:#}"))
        .unwrap_or_default()
    }

    /// A few of the project's releases with their commits, ever further back. Blocks.
    pub fn spread(
        &self,
        project: &str,
        folder: &Path,
        today: &Snapshot,
    ) -> anyhow::Result<Vec<(String, String)>> {
        let mut refs = match self {
            Self::Ignored => return Ok(Vec::new()),
            Self::Remote(origin) => mirror::list(folder, origin)?,
            Self::Local | Self::Earlier => releases::local_tags(today)?,
        };
        if !matches!(self, Self::Remote(_)) {
            refs.retain(|_, tag| releases::is_earlier(*tag, today));
        }
        let numbered = refs.iter().filter_map(|(name, id)| {
            let tag = name.strip_prefix("refs/tags/")?;
            let version = &tag[tag.find(|c: char| c.is_ascii_digit())?..];
            version::tag_of(version, project, [tag].into_iter())?;
            let numbers: Option<Vec<u64>> = version
                .split('.')
                .map(|number| number.parse().ok())
                .collect();
            Some((numbers?, tag, name, *id))
        });
        let mut numbered: Vec<_> = numbered.collect();
        numbered.sort_unstable_by(|a, b| b.cmp(a));
        // Where there are few, the oldest is among them.
        let mut places = SPREAD
            .map(|place| place.min(numbered.len().saturating_sub(1)))
            .to_vec();
        places.dedup();
        let chosen = places.into_iter().filter_map(|place| numbered.get(place));
        chosen
            .map(|&(_, tag, name, id)| {
                let commit = match self {
                    Self::Remote(origin) => Some(mirror::fetch_one(folder, origin, name, id)?),
                    _ => Snapshot::from_commit(folder, name)?.commit(),
                };
                Ok((tag.to_owned(), commit.unwrap_or_default()))
            })
            .collect()
    }

    fn find(
        &self,
        versions: &Versions,
        project: &str,
        folder: &Path,
        today: &Snapshot,
    ) -> anyhow::Result<Releases> {
        let refs = match self {
            _ if *versions == Versions::default() => return Ok(Releases::default()),
            Self::Ignored => return Ok(Releases::default()),
            Self::Remote(origin) => mirror::list(folder, origin)?,
            Self::Local | Self::Earlier => releases::local_tags(today)?,
        };
        let full_name = |tag: &str| format!("refs/tags/{tag}");
        let tag_of = |version: &String| {
            let tags = refs
                .keys()
                .filter_map(|name| name.strip_prefix("refs/tags/"));
            let tag = version::tag_of(version, project, tags)?;
            let is_too_late = matches!(self, Self::Earlier)
                && !releases::is_earlier(refs[&full_name(tag)], today);
            (!is_too_late).then_some(tag)
        };
        let release = |tag: &str| {
            let name = full_name(tag);
            let commit = match self {
                Self::Remote(origin) => mirror::fetch_one(folder, origin, &name, refs[&name])?,
                _ => name,
            };
            anyhow::Ok(Release {
                tag: tag.into(),
                snapshot: Snapshot::from_commit(folder, &commit)?,
            })
        };
        let good = versions.good.iter().find_map(tag_of);
        let bad = versions
            .bad
            .iter()
            .filter_map(tag_of)
            .find(|&tag| Some(tag) != good);
        Ok(Releases {
            reported: bad.map(release).transpose()?,
            last_good: good.map(release).transpose()?,
        })
    }
}
