//! Gitea's events, from a delivery or from an issue's timeline.
//!
//! A delivery about labels does not say which one changed, or whether it came or went, and a missed
//! delivery cannot be listed. The timeline has both. So an event is named after what happened, not
//! after its delivery, and is stored once by whichever way it reaches us.

use jiff::Timestamp;
use serde::Deserialize;

use super::json::{CommentJson, IssueJson, Reader, RepositoryJson, UserJson};
use super::timeline::Entry;
use crate::forge::{Event, EventKind};

#[derive(Deserialize)]
pub struct Payload {
    pub repository: RepositoryJson,
    pub issue: Option<IssueJson>,
    pub comment: Option<CommentJson>,
    pub sender: Option<UserJson>,
}

/// Makes the events of one issue.
pub struct Events<'a> {
    pub reader: Reader<'a>,
    pub repository: &'a RepositoryJson,
    pub issue: &'a IssueJson,
}

impl Events<'_> {
    pub fn opened(&self) -> Event {
        let id = format!("issue {} opened", self.issue.id);
        self.event(
            Some(id),
            self.issue.user.as_ref(),
            EventKind::Opened(self.issue.labels()),
        )
    }

    pub fn edited(&self, sender: Option<&UserJson>) -> Event {
        self.event(None, sender, EventKind::Edited)
    }

    pub fn closed(&self) -> Event {
        let time = self.issue.closed_at.unwrap_or_default();
        self.event(
            Some(format!("issue {} closed {time}", self.issue.id)),
            None,
            EventKind::Closed,
        )
    }

    pub fn commented(&self, comment: CommentJson) -> Event {
        let (id, author) = (format!("comment {}", comment.id), comment.user.clone());
        self.event(
            Some(id),
            author.as_ref(),
            EventKind::Commented(self.reader.comment(comment)),
        )
    }

    /// One for each label that was put on since then, and is still on.
    pub fn labelled_since(&self, timeline: &[Entry], since: Timestamp) -> Vec<Event> {
        let labelled = |(index, entry): (usize, &Entry)| {
            let label = entry.label.as_ref()?;
            let is_same = |later: &Entry| {
                later
                    .label
                    .as_ref()
                    .is_some_and(|other| other.id == label.id)
            };
            let stands = entry.is_addition()
                && entry.created_at >= since
                && !timeline[index + 1..].iter().any(is_same);
            let id = format!("label {}", entry.comment.id);
            stands.then(|| Event {
                at: Some(entry.created_at),
                ..self.event(
                    Some(id),
                    entry.comment.user.as_ref(),
                    EventKind::Labeled(vec![label.name.clone()]),
                )
            })
        };
        timeline.iter().enumerate().filter_map(labelled).collect()
    }

    /// If it was reopened since then, and is still open.
    pub fn reopened_since(&self, timeline: &[Entry], since: Timestamp) -> Option<Event> {
        let last = (timeline.iter())
            .rfind(|entry| entry.kind == "close" || entry.kind == "reopen")
            .filter(|entry| entry.kind == "reopen" && entry.created_at >= since)?;
        let id = format!("reopening {}", last.comment.id);
        Some(Event {
            at: Some(last.created_at),
            sender: Some(self.reader.user(last.comment.user.as_ref())),
            ..self.event(Some(id), None, EventKind::Reopened(self.issue.labels()))
        })
    }

    /// All that deliveries would have told since then, less edits.
    pub fn all_since(&self, timeline: Vec<Entry>, since: Timestamp) -> Vec<Event> {
        let is_new = |time: Option<Timestamp>| time.is_some_and(|time| time >= since);
        // The labels are today's, not those that it was opened with, and each has its own event.
        let is_unlabelled = is_new(self.issue.created_at) && self.issue.labels().is_empty();
        let mut events = Vec::from_iter(is_unlabelled.then(|| self.opened()));
        events.extend(self.labelled_since(&timeline, since));
        events.extend(self.reopened_since(&timeline, since));
        let comments = timeline
            .into_iter()
            .filter(|entry| entry.kind == "comment" && entry.created_at >= since);
        events.extend(comments.map(|entry| self.commented(entry.comment)));
        events.extend(is_new(self.issue.closed_at).then(|| self.closed()));
        events
    }

    fn event(&self, id: Option<String>, sender: Option<&UserJson>, kind: EventKind) -> Event {
        Event {
            id,
            repository: self.repository.to_ref(),
            issue: self.issue.number,
            author: Some(self.reader.user(self.issue.user.as_ref())),
            sender: sender.map(|sender| self.reader.user(Some(sender))),
            kind,
            at: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::forge::site::Site;

    #[test]
    fn only_a_label_that_is_new_and_still_on_is_an_event() {
        let entry = |id: u64, minute: u64, label: u64, body: &str| {
            json!({"id": id, "type": "label", "body": body, "created_at": format!("2026-01-01T00:0{minute}:00Z"),
                   "label": {"id": label, "name": label.to_string()}})
        };
        let timeline = [
            entry(1, 0, 10, "1"),
            entry(2, 5, 20, "1"),
            entry(3, 5, 30, "1"),
            entry(4, 6, 20, ""),
            entry(5, 6, 30, ""),
            entry(6, 7, 30, "1"),
        ];
        let events = Events {
            reader: Reader {
                site: &Site::new("https://git.example").unwrap(),
                own_login: "bot",
            },
            repository: &from_value(json!({"id": 1, "full_name": "a/b"})).unwrap(),
            issue: &from_value(json!({"id": 1, "number": 1})).unwrap(),
        };
        let timeline: Vec<Entry> = from_value(json!(timeline)).unwrap();
        let labelled = events.labelled_since(&timeline, "2026-01-01T00:01:00Z".parse().unwrap());
        let ids: Vec<_> = labelled.into_iter().filter_map(|event| event.id).collect();
        assert_eq!(ids, ["label 6"]);
    }
}
