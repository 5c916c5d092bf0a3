//! What people decide about groups. A decision is a list of changes, and making a change gives the
//! one that takes it back.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::figures::{load, refresh, totals};
use super::rows::standing_edit;
use crate::store::inbox::{DecisionRow, Edit, GroupId, GroupRow, ItemId, Selection};
use crate::store::{self, Store};
use crate::triage::group::Group;
use crate::triage::identity::digest;
use crate::triage::item::Kind;
use crate::triage::standing::{Link, LinkState, Standing, Tie, Verdict};
use crate::triage::versions::Known;
use crate::util::text::counted;

pub enum Choice {
    File {
        repository: String,
        allows_public: bool,
    },
    Link(Link),
    Unlink,
    Diagnose {
        repository: String,
    },
    Ignore,
    Resolve,
    Reopen,
    Merge,
    Kind(Kind),
    Split(Vec<ItemId>),
}

/// Why nothing was changed.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("Nothing was ticked.")]
    NoGroup,
    #[error("There is no such group.")]
    Unknown,
    #[error("Merging takes two groups or more.")]
    OneGroup,
    #[error("To split a group, tick some of its items, and leave at least one.")]
    NoSplit,
    #[error("That would change nothing.")]
    NoChange,
    #[error("That cannot be undone, or has been.")]
    Final,
    #[error("A group has changed in the meantime. Look at it again.")]
    Changed,
}

/// It is stored, as the way to undo a decision.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Change {
    Verdict(GroupId, Option<Verdict>),
    Kind(GroupId, Option<Kind>),
    Tie(GroupId, Tie),
    /// The issue is not the group's, or may be again.
    Unlinked(GroupId, u64, bool),
    /// Whether its diagnosis is to be published.
    Publishing(GroupId, bool),
    SplitOff(GroupId),
    MergedInto(GroupId, Option<GroupId>),
    Items(Vec<ItemId>, GroupId),
}

#[derive(Default)]
struct Plan {
    /// Those that no [`Change`] stands for. They are made first.
    edits: Vec<Edit>,
    changes: Vec<Change>,
    /// What takes back more than the changes' own opposites do.
    undoing: Vec<Change>,
}

/// Returns the decision's id. An error is a [`Refusal`], unless the database has failed.
pub async fn decide(store: &Store, ids: &[GroupId], choice: Choice) -> anyhow::Result<i64> {
    refresh(store).await?;
    let named = store.groups(Selection::Ids(ids)).await?;
    anyhow::ensure!(!ids.is_empty(), Refusal::NoGroup);
    let heads = Vec::from_iter(BTreeSet::from_iter(named.iter().map(|group| group.head)));
    let mut stored = store.groups(Selection::Ids(&heads)).await?;
    stored.retain(|group| group.is_listed());
    anyhow::ensure!(
        !stored.is_empty() && named.len() == BTreeSet::from_iter(ids).len(),
        Refusal::Unknown
    );
    let period = totals(store).await?.period;
    let mut groups = load(store, &stored, &period, period.first_day()).await?;
    groups.retain(|group| choice.applies_to(group));
    anyhow::ensure!(!groups.is_empty(), Refusal::NoChange);

    let (plan, words) = match &choice {
        Choice::Merge => merge(groups)?,
        Choice::Split(items) => split(store, &groups[0], items).await?,
        choice => {
            let mut plan = Plan::default();
            groups
                .iter()
                .for_each(|group| choice.plan_for(group, &mut plan));
            let subject = match &groups[..] {
                [only] => format!("group {}", only.id),
                several => counted(several.len(), "group"),
            };
            (plan, choice.words(&subject))
        }
    };
    let is_final = matches!(choice, Choice::Diagnose { .. });
    let row = |undoing: Vec<Change>| DecisionRow::New {
        words,
        undoing: (!is_final).then(|| serde_json::to_string(&undoing).expect("plain data")),
    };
    carry_out(store, plan, row).await
}

pub async fn undo(store: &Store, decision: i64) -> anyhow::Result<()> {
    let undoing = store
        .decision(decision)
        .await?
        .and_then(|stored| stored.undoing)
        .ok_or(Refusal::Final)?;
    let plan = Plan {
        changes: serde_json::from_str(&undoing)?,
        ..Plan::default()
    };
    carry_out(store, plan, |_| DecisionRow::Undoes(decision))
        .await
        .map(drop)
}

impl Choice {
    fn applies_to(&self, group: &Group) -> bool {
        let standing = &group.standing;
        match self {
            Self::File { .. } => group.issue().is_none(),
            Self::Unlink => standing.link().is_some() || matches!(standing.tie, Tie::Asked { .. }),
            Self::Ignore => standing.verdict != Some(Verdict::Ignored),
            Self::Reopen => standing.verdict.is_some(),
            Self::Kind(kind) => group.kind() != *kind,
            Self::Link(_)
            | Self::Diagnose { .. }
            | Self::Resolve
            | Self::Merge
            | Self::Split(_) => true,
        }
    }

    fn plan_for(&self, group: &Group, plan: &mut Plan) {
        let id = group.id;
        let known = |closed_at| {
            let mut known = Known {
                closed_at,
                ..Known::default()
            };
            known.add(&group.figures.tallies);
            known
        };
        let change = match self {
            Self::File {
                repository,
                allows_public,
            } => Change::Tie(
                id,
                Tie::Asked {
                    repository: repository.clone(),
                    allows_public: *allows_public,
                },
            ),
            Self::Link(link) => {
                plan.changes.push(Change::Publishing(id, false));
                Change::Tie(
                    id,
                    Tie::Issue(Link {
                        known: known(link.known.closed_at),
                        ..link.clone()
                    }),
                )
            }
            Self::Unlink => {
                plan.changes.extend(
                    group
                        .issue()
                        .map(|number| Change::Unlinked(id, number, true)),
                );
                Change::Tie(id, Tie::LeftUnfiled)
            }
            Self::Diagnose { repository } => {
                plan.edits.push(Edit::Diagnose {
                    group: id,
                    repository: repository.clone(),
                });
                let link = group.standing.link();
                Change::Publishing(
                    id,
                    link.is_some_and(|link| link.is_ours && link.state == LinkState::Open),
                )
            }
            Self::Ignore => Change::Verdict(id, Some(Verdict::Ignored)),
            Self::Resolve => {
                Change::Verdict(id, Some(Verdict::Resolved(known(Some(store::now())))))
            }
            Self::Reopen => Change::Verdict(id, None),
            Self::Kind(kind) => Change::Kind(id, Some(*kind)),
            Self::Merge | Self::Split(_) => return,
        };
        plan.changes.push(change);
    }

    fn words(&self, subject: &str) -> String {
        match self {
            Self::File { repository, .. } => {
                format!("Asked for {subject} to be filed in {repository}")
            }
            Self::Link(link) => format!("Linked {subject} to {}#{}", link.repository, link.number),
            Self::Unlink => format!("Took the issue from {subject}"),
            Self::Diagnose { repository } => {
                format!("Asked for {subject} to be diagnosed in {repository}")
            }
            Self::Ignore => format!("Ignored {subject}"),
            Self::Resolve => format!("Resolved {subject}"),
            Self::Reopen => format!("Reopened {subject}"),
            Self::Kind(kind) => format!("Made {subject} a {}", <&str>::from(*kind)),
            Self::Merge | Self::Split(_) => String::new(),
        }
    }
}

/// The others go into one that is still open, so that the merge hides none of them. Of those, it is
/// the one with an issue, then with a trace, then the largest.
fn merge(mut groups: Vec<Group>) -> Result<(Plan, String), Refusal> {
    groups.sort_by_key(|group| {
        let is_open = !group.status().is_set_aside();
        (
            is_open,
            group.issue().is_some(),
            group.summary.crash.is_some(),
            group.count(),
            -group.id,
        )
    });
    let head = groups
        .pop()
        .filter(|_| !groups.is_empty())
        .ok_or(Refusal::OneGroup)?
        .id;
    let changes = groups
        .iter()
        .map(|group| Change::MergedInto(group.id, Some(head)))
        .collect();
    let names = Vec::from_iter(groups.iter().map(|group| format!("group {}", group.id)));
    Ok((
        Plan {
            changes,
            ..Plan::default()
        },
        format!("Merged {} into group {head}", names.join(", ")),
    ))
}

async fn split(store: &Store, from: &Group, items: &[ItemId]) -> anyhow::Result<(Plan, String)> {
    let mut items = store.items_with_ids(items).await?;
    items.retain(|item| item.head == from.id);
    anyhow::ensure!(
        !items.is_empty() && items.len() < from.count(),
        Refusal::NoSplit
    );
    let id = store.reserve_groups(1).await? + 1;
    let name = format!("{:012x}", digest(&format!("{} {id}", from.name)));
    // The items that have joined the new group since go back with it.
    let mut undoing = vec![Change::MergedInto(id, Some(from.id))];
    let mut by_group = HashMap::<_, Vec<_>>::default();
    items
        .iter()
        .for_each(|item| by_group.entry(item.group_id).or_default().push(item.id));
    undoing.extend(
        by_group
            .into_iter()
            .map(|(group, items)| Change::Items(items, group)),
    );
    let plan = Plan {
        edits: vec![Edit::Branch {
            group: GroupRow {
                id,
                name,
                merged_into: None,
            },
            from: from.id,
        }],
        changes: vec![
            Change::SplitOff(id),
            Change::Items(items.iter().map(|item| item.id).collect(), id),
        ],
        undoing,
    };
    Ok((
        plan,
        format!(
            "Split {} off group {}, as group {id}",
            counted(items.len(), "item"),
            from.id
        ),
    ))
}

impl Change {
    fn group(&self) -> GroupId {
        match self {
            Self::Verdict(id, _)
            | Self::Kind(id, _)
            | Self::Tie(id, _)
            | Self::Unlinked(id, ..)
            | Self::Publishing(id, _)
            | Self::SplitOff(id)
            | Self::MergedInto(id, _)
            | Self::Items(_, id) => *id,
        }
    }

    /// Returns the change that takes it back.
    fn make(
        self,
        standing: &mut Standing,
        merged_into: Option<GroupId>,
        edits: &mut Vec<Edit>,
    ) -> Option<Self> {
        use std::mem::replace;
        match self {
            Self::Verdict(id, verdict) => {
                Some(Self::Verdict(id, replace(&mut standing.verdict, verdict)))
            }
            Self::Kind(id, kind) => Some(Self::Kind(id, replace(&mut standing.kind, kind))),
            Self::Tie(id, tie) => {
                standing.refusal = None;
                // Otherwise the next poll would give it the issue again.
                let before = Some(replace(&mut standing.tie, tie)).filter(|tie| *tie != Tie::None);
                Some(Self::Tie(id, before.unwrap_or(Tie::LeftUnfiled)))
            }
            Self::Unlinked(id, number, is_unlinked) => {
                standing.unlinked.retain(|&other| other != number);
                standing.unlinked.extend(is_unlinked.then_some(number));
                Some(Self::Unlinked(id, number, !is_unlinked))
            }
            Self::Publishing(id, is_due) => Some(Self::Publishing(
                id,
                replace(&mut standing.is_to_be_published, is_due),
            )),
            Self::SplitOff(_) => {
                standing.is_split_off = true;
                None
            }
            Self::MergedInto(group, into) => {
                edits.push(Edit::Merge { group, into });
                Some(Self::MergedInto(group, merged_into))
            }
            Self::Items(items, to) => {
                edits.push(Edit::Move { items, to });
                None
            }
        }
    }
}

async fn carry_out(
    store: &Store,
    plan: Plan,
    row: impl FnOnce(Vec<Change>) -> DecisionRow,
) -> anyhow::Result<i64> {
    let Plan {
        mut edits,
        changes,
        mut undoing,
    } = plan;
    let stored = store
        .groups(Selection::Ids(&Vec::from_iter(
            changes.iter().map(Change::group),
        )))
        .await?;
    let stored = HashMap::from_iter(stored.into_iter().map(|group| (group.id, group)));
    let mut standings = HashMap::<GroupId, (String, Standing)>::default();
    for change in changes {
        // A group that is being split off is not stored yet.
        let group = stored.get(&change.group());
        let was = group.map_or("{}", |group| &group.standing);
        let (_, standing) = standings
            .entry(change.group())
            .or_insert((was.into(), serde_json::from_str(was)?));
        undoing.extend(change.make(
            standing,
            group.and_then(|group| group.merged_into),
            &mut edits,
        ));
    }
    edits.extend(
        standings
            .iter()
            .map(|(id, (was, standing))| standing_edit(*id, was, standing)),
    );
    let decision = store
        .edit_groups(&edits, Some(&row(undoing)))
        .await?
        .ok_or(Refusal::Changed)?;
    refresh(store).await?;
    Ok(decision)
}
