//! Gives each new item its group, once: that of the earlier item that is most like it.

use foldhash::HashMap;
use rayon::prelude::*;

use super::complaints::{Complaints, Likeness, Subject};
use super::identity::digest;
use super::item::{Crash, Kind};
use super::sorted::{Entry, Sorted};
use crate::index::terms::Analyzer;
use crate::store::inbox::{GroupId, UNGROUPED};
use crate::util::text::{self, file_name};

const SIGNATURE_FRAMES: usize = 3;
/// No digest is this large.
const BARE_CRASH: u64 = u64::MAX;

/// What an item is grouped by.
pub enum Topic {
    /// The variant is of all its frames and its message. It counts only once people have split the group.
    Crash {
        signature: u64,
        variant: u64,
    },
    Complaint(Kind, Subject),
    /// A complaint that says only that the app crashes.
    BareCrash(Subject),
    /// One that names no subject at all. Two such may be about anything, so this is a digest of its very words.
    Vague(u64),
    None,
}

/// All that is needed of the earlier items.
#[derive(Default)]
pub struct Assigner {
    /// By signature, by variant, or by a vague complaint's words. Of several groups, the oldest.
    exact: HashMap<u64, GroupId>,
    complaints: HashMap<Kind, Complaints>,
    /// What each group's first complaint has said.
    said: HashMap<GroupId, String>,
}

/// Until it is stored, the group at position `n` among these has the id `-1 - n`.
pub struct NewGroup {
    pub name: String,
    /// An earlier group that may be about the same, and what the two say.
    pub doubt: Option<(GroupId, [String; 2])>,
}

impl Topic {
    pub fn of(sorted: &Sorted, analyzer: &mut Analyzer) -> Self {
        if let Some(crash) = &sorted.item.crash {
            let signature = digest(&signature(crash, sorted));
            let functions = Vec::from_iter(crash.frames.iter().map(|frame| &frame.function));
            let message = crash.message.replace(|c: char| c.is_ascii_digit(), "");
            return Self::Crash {
                signature,
                variant: digest(&format!("{signature} {functions:?} {message}")),
            };
        }
        if sorted.kind >= Kind::Other {
            return Self::None;
        }
        let subject = Subject::of(&sorted.words(), analyzer);
        match subject.words().is_empty() {
            true if sorted.kind == Kind::Crash => Self::BareCrash(subject),
            true => Self::Vague(digest(
                &sorted
                    .words()
                    .to_lowercase()
                    .replace(|c: char| !c.is_alphanumeric(), ""),
            )),
            // One person says "crashes" where the next says "fails".
            false => Self::Complaint(sorted.kind.max(Kind::Bug), subject),
        }
    }

    fn of_all<'a>(items: impl IndexedParallelIterator<Item = &'a Sorted>) -> Vec<Self> {
        items
            .map_init(Analyzer::default, |analyzer, sorted| {
                Self::of(sorted, analyzer)
            })
            .collect()
    }
}

/// Whether an edited item is still about the same.
pub fn keeps_its_topic(old: &Sorted, new: &Sorted) -> bool {
    let mut analyzer = Analyzer::default();
    match [old, new].map(|sorted| Topic::of(sorted, &mut analyzer)) {
        [
            Topic::Crash { signature: old, .. },
            Topic::Crash { signature: new, .. },
        ] => old == new,
        [Topic::Complaint(_, old), Topic::Complaint(_, new)] => old
            .words()
            .iter()
            .any(|(term, _)| new.words().iter().any(|(other, _)| term == other)),
        [Topic::Vague(_), Topic::Vague(_)] | [Topic::BareCrash(_), Topic::BareCrash(_)] => true,
        _ => false,
    }
}

/// The id of a group that starts with this item, as the output gives it.
pub fn group_name(first: &Sorted) -> String {
    let key = match &first.item.crash {
        Some(crash) => signature(crash, first),
        None => format!(
            "{} {}",
            first.item.id,
            first.gist.clone().unwrap_or_else(|| first.said())
        ),
    };
    format!("{:012x}", digest(&key))
}

impl Assigner {
    /// Oldest first.
    pub fn learn_all(&mut self, entries: &[&Entry]) {
        let topics = Topic::of_all(entries.par_iter().map(|entry| &entry.sorted));
        for (entry, topic) in entries
            .iter()
            .zip(topics)
            .filter(|(entry, _)| entry.group != UNGROUPED)
        {
            self.learn(&topic, &entry.sorted, entry.group);
        }
    }

    fn learn(&mut self, topic: &Topic, sorted: &Sorted, group: GroupId) {
        let keep_oldest = |known: &mut GroupId| *known = group.min(*known);
        match topic {
            &Topic::Crash { signature, variant } => {
                for key in [signature, variant] {
                    keep_oldest(self.exact.entry(key).or_insert(group));
                }
            }
            Topic::Complaint(kind, subject) => {
                self.complaints
                    .entry(*kind)
                    .or_default()
                    .learn(subject, group);
                self.said
                    .entry(group)
                    .or_insert_with(|| text::clip(&sorted.words(), 400).into());
            }
            Topic::BareCrash(subject) => {
                keep_oldest(self.exact.entry(BARE_CRASH).or_insert(group));
                self.learn(&Topic::Complaint(Kind::Bug, subject.clone()), sorted, group);
            }
            Topic::Vague(words) => keep_oldest(self.exact.entry(*words).or_insert(group)),
            Topic::None => {}
        }
    }

    pub fn find(&self, topic: &Topic) -> Likeness {
        let group = match topic {
            Topic::Crash { signature, variant } => {
                self.exact.get(variant).or(self.exact.get(signature))
            }
            Topic::Complaint(kind, subject) => {
                return (self.complaints.get(kind))
                    .map_or(Likeness::Unlike, |known| known.nearest(subject));
            }
            Topic::BareCrash(_) => self.exact.get(&BARE_CRASH),
            Topic::Vague(words) => self.exact.get(words),
            Topic::None => Some(&UNGROUPED),
        };
        group.map_or(Likeness::Unlike, |&group| Likeness::Same(group))
    }

    pub fn assign(mut self, entries: &mut [&mut Entry]) -> Vec<NewGroup> {
        let topics = Topic::of_all(entries.par_iter().map(|entry| &entry.sorted));
        let mut all = Vec::from_iter(entries.iter_mut().zip(topics));
        // A short complaint is about one thing, which makes it the better start of a group.
        all.sort_by_key(|(_, topic)| match topic {
            Topic::Crash { .. } => 0,
            Topic::Complaint(_, subject) => 1 + subject.words().len(),
            Topic::BareCrash(_) | Topic::Vague(_) | Topic::None => 1,
        });
        let mut groups = Vec::new();
        for (entry, topic) in all {
            let mut start = |doubt| {
                groups.push(NewGroup {
                    name: group_name(&entry.sorted),
                    doubt,
                });
                -(groups.len() as GroupId)
            };
            let group = match self.find(&topic) {
                Likeness::Same(group) => group,
                Likeness::Doubtful(other) => start(Some((
                    other,
                    [
                        self.said[&other].clone(),
                        text::clip(&entry.sorted.words(), 400).into(),
                    ],
                ))),
                Likeness::Unlike => start(None),
            };
            entry.group = group;
            self.learn(&topic, &entry.sorted, group);
        }
        groups
    }
}

/// The text that all crashes of one group share. Obscured names mean something only within one
/// build, so for them it includes the version. Filed issues record its digest: it must not change.
fn signature(crash: &Crash, sorted: &Sorted) -> String {
    let frames = crash
        .frames
        .iter()
        .take(SIGNATURE_FRAMES)
        .enumerate()
        .map(|(depth, frame)| match &frame.function {
            Some(function)
                if function.contains(['.', ':']) && (depth > 0 || is_a_name(function)) =>
            {
                function.clone()
            }
            function => format!(
                "{} {}",
                file_name(frame.path.as_deref().unwrap_or_default()),
                function.as_deref().unwrap_or_default()
            ),
        });
    let file = || {
        sorted
            .item
            .id
            .as_str()
            .and_then(|id| Some(id.rsplit_once(':')?.0.to_owned()))
    };
    let build = crash
        .is_obscured
        .then(|| sorted.item.version.clone().or_else(file));
    let detail = crash.detail.as_deref().unwrap_or_default();
    format!(
        "{} {:?} {build:?}{detail}",
        crash.exception,
        frames.collect::<Vec<_>>()
    )
}

/// Such as `Object.<anonymous>` and Python's `<module>` are the same in every file.
pub fn is_a_name(function: &str) -> bool {
    ![
        "<anonymous>",
        "<module>",
        "<main>",
        "{closure}",
        "<top (required)>",
    ]
    .iter()
    .any(|end| function.ends_with(end))
}
