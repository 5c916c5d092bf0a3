//! The issues that people have opened, one of which may be about a group already.

use crate::forge::Issue;
use crate::index::terms::Analyzer;
use crate::publish::filed;
use crate::triage::assign::{Assigner, Topic};
use crate::triage::complaints::{Likeness, Subject};
use crate::triage::group::Group;
use crate::triage::item::{Item, Kind, Source};
use crate::triage::sorted::{Entry, Sorted, sort};
use crate::triage::summary::names_of;

pub struct Opened {
    /// Each issue is a group of its own, by its number.
    assigner: Assigner,
    titles: Vec<(u64, String)>,
}

impl Opened {
    pub fn new(mut issues: Vec<Issue>) -> Self {
        issues.retain(|issue| !filed::is_filed(issue));
        let item = |issue: &Issue| Item {
            source: Source::Issues,
            title: issue.title.clone(),
            text: issue.body.clone(),
            ..Item::default()
        };
        let mut entries = Vec::new();
        for (issue, sorted) in issues
            .iter()
            .zip(sort(issues.iter().map(item).collect(), None))
        {
            let is_labelled_a_bug = issue
                .labels
                .iter()
                .any(|label| label.to_lowercase().contains("bug"));
            let kind = if sorted.kind == Kind::Feature && !is_labelled_a_bug {
                Kind::Feature
            } else {
                Kind::Bug
            };
            // A body is mostly its template, so a complaint is known by its title.
            let title = Sorted::new(
                Item {
                    title: sorted.item.title.clone(),
                    ..Item::default()
                },
                kind,
                1.0,
            );
            let both = [title]
                .into_iter()
                .chain(sorted.item.crash.is_some().then_some(sorted));
            entries.extend(both.map(|sorted| Entry {
                id: 0,
                group: issue.number.cast_signed(),
                sorted,
            }));
        }
        let mut assigner = Assigner::default();
        assigner.learn_all(&Vec::from_iter(&entries));
        Self {
            assigner,
            titles: issues
                .into_iter()
                .map(|issue| (issue.number, issue.title))
                .collect(),
        }
    }

    pub fn find(&self, group: &Group) -> Option<u64> {
        let mut analyzer = Analyzer::default();
        let summary = &group.summary;
        let topics = match &summary.crash {
            Some(crash) => {
                let item = Item {
                    crash: Some(crash.clone()),
                    version: group.versions().pop(),
                    ..Item::default()
                };
                vec![Topic::of(
                    &Sorted::new(item, Kind::Crash, 1.0),
                    &mut analyzer,
                )]
            }
            None => {
                let texts = [&summary.title].into_iter().chain(&summary.examples);
                texts
                    .map(|text| {
                        Topic::Complaint(
                            group.kind().max(Kind::Bug),
                            Subject::of(text, &mut analyzer),
                        )
                    })
                    .collect()
            }
        };
        let alike = topics
            .iter()
            .filter_map(|topic| match self.assigner.find(topic) {
                Likeness::Same(number) => Some(number.cast_unsigned()),
                Likeness::Doubtful(_) | Likeness::Unlike => None,
            });
        let naming = self.titles.iter().filter(|(_, title)| {
            let words = || title.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).map(|word| word.trim_matches('.'));
            let has = |name: &str| words().any(|word| word == name || word.ends_with(&format!(".{name}")));
            matches!(summary.crash.as_ref().map(names_of), Some((exception, Some(place))) if has(exception) && has(place))
        });
        alike
            .chain(naming.map(|(number, _)| *number))
            .find(|number| !group.standing.unlinked.contains(number))
    }
}
