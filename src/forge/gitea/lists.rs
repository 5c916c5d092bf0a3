//! Reading a list to its end.
//!
//! Which routes have pages differs between releases, the server sets the size of a page, and the
//! headers that tell of a next page are missing or wrong on several routes. So every list is asked
//! for page by page, until a page brings nothing new.

use foldhash::HashSet;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::client::Gitea;
use crate::forge::{ForgeError, ForgeErrorKind};

/// The most that Gitea hands out by default. A server that is set to less just takes more pages.
const PAGE_SIZE: usize = 50;
/// No answer tells a stretch of hidden entries from the end, so this many pages of it are the end.
const MAX_BARREN_PAGES: usize = 4;

/// Whether the route drops entries that we may not see after it has cut a page.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hiding {
    BeforePaging,
    AfterPaging,
}

impl Gitea {
    /// All the entries that can be read.
    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Vec<T>, ForgeError> {
        let keep = |entry: Value| readable(&entry);
        self.list_with(path, query, Hiding::BeforePaging, usize::MAX, keep)
            .await
    }

    /// For a list in which an entry that cannot be read must not pass for none.
    pub(super) async fn raw_list(&self, path: &[&str]) -> Result<Vec<Value>, ForgeError> {
        self.list_with(path, &[], Hiding::BeforePaging, usize::MAX, Some)
            .await
    }

    /// What `keep` makes of the entries, until the list ends or that is at least `limit`.
    pub(super) async fn list_with<T>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        hiding: Hiding,
        limit: usize,
        keep: impl Fn(Value) -> Option<T>,
    ) -> Result<Vec<T>, ForgeError> {
        let mut walk = Walk::new(hiding);
        let mut kept = Vec::new();
        while !walk.has_ended && kept.len() < limit {
            let (size, number) = (PAGE_SIZE.to_string(), walk.next_page.to_string());
            let query = [query, &[("limit", &size), ("page", &number)]].concat();
            // An empty list may be `null`.
            let page: Option<Vec<Value>> = self.query(path, &query).await?;
            let new = walk.take(page.unwrap_or_default());
            kept.extend(new.into_iter().filter_map(&keep));
        }
        Ok(kept)
    }
}

/// `None` for an entry that Gitea could not load, or that has a form unknown to us.
pub(super) fn readable<T: DeserializeOwned>(entry: &Value) -> Option<T> {
    identity(entry)?;
    T::deserialize(entry)
        .inspect_err(|error| {
            tracing::warn!("an entry of one of Gitea's lists is left out: {error}")
        })
        .ok()
}

pub(super) fn unreadable(what: &str) -> ForgeError {
    ForgeError {
        kind: ForgeErrorKind::NoAnswer,
        message: format!("Gitea sent {what} in a form that cannot be read: look in its log"),
    }
}

/// What tells an entry from the others of its list. In place of one that it cannot load, such as a
/// mention in a comment that was deleted, Gitea writes `null` or an object with the id 0.
fn identity(entry: &Value) -> Option<String> {
    match entry.as_object()?.get("id").or(entry.get("sha")) {
        Some(id) => (id != 0).then(|| id.to_string()),
        // A reaction has no id.
        None => Some(json!([entry["user"]["id"], entry["content"]]).to_string()),
    }
}

struct Walk {
    hiding: Hiding,
    next_page: usize,
    seen: HashSet<String>,
    /// How many pages in a row have brought nothing new.
    barren_pages: usize,
    has_ended: bool,
}

impl Walk {
    fn new(hiding: Hiding) -> Self {
        Self {
            hiding,
            next_page: 1,
            seen: HashSet::default(),
            barren_pages: 0,
            has_ended: false,
        }
    }

    /// Returns the entries that no earlier page had.
    fn take(&mut self, mut page: Vec<Value>) -> Vec<Value> {
        let length = page.len();
        page.retain(|entry| identity(entry).is_none_or(|id| !self.seen.contains(&id)));
        let known = self.seen.len();
        self.seen.extend(page.iter().filter_map(identity));
        let is_barren = self.seen.len() == known;
        self.barren_pages = if is_barren { self.barren_pages + 1 } else { 0 };
        let ignores_paging = length > PAGE_SIZE || (is_barren && page.len() < length);
        self.has_ended = ignores_paging
            || (length == 0 && self.hiding == Hiding::BeforePaging)
            || self.barren_pages == MAX_BARREN_PAGES;
        self.next_page += 1;
        page
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ids that were read, and how many pages that took. The id 0 stands for a `null`.
    fn walk(hiding: Hiding, page: impl Fn(usize) -> Vec<u64>) -> (Vec<u64>, usize) {
        let mut walk = Walk::new(hiding);
        let mut ids = Vec::new();
        while !walk.has_ended {
            let entry = |id| json!((id != 0).then(|| json!({"id": id})));
            let new = walk.take(page(walk.next_page).into_iter().map(entry).collect());
            ids.extend(new.iter().filter_map(|entry| entry["id"].as_u64()));
        }
        (ids, walk.next_page - 1)
    }

    fn pages(all: &'static [&[u64]]) -> impl Fn(usize) -> Vec<u64> {
        |number| all.get(number - 1).copied().unwrap_or_default().into()
    }

    #[test]
    fn a_list_is_read_whole_at_any_size_of_page() {
        for size in [1, 7, 30, PAGE_SIZE] {
            for length in [0, 1, 30, 50, 101] {
                let all: Vec<u64> = (1..=length).collect();
                let page = |number: usize| all.chunks(size).nth(number - 1).unwrap_or(&[]).into();
                assert_eq!(walk(Hiding::BeforePaging, page).0, all);
            }
        }
    }

    #[test]
    fn a_route_without_pages_is_read_once_and_left() {
        for (length, requests) in [(0, 1), (3, 2), (50, 2), (51, 1)] {
            let all: Vec<u64> = (1..=length).collect();
            let read = walk(Hiding::BeforePaging, |_| all.clone());
            assert_eq!(read, (all, requests));
        }
        assert_eq!(walk(Hiding::AfterPaging, |_| vec![0, 1]), (vec![1], 2));
        assert_eq!(walk(Hiding::AfterPaging, |_| vec![0]).1, MAX_BARREN_PAGES);
    }

    #[test]
    fn pages_that_are_short_hidden_unreadable_or_shifted_are_not_the_last() {
        let hidden = pages(&[&[], &[1], &[], &[], &[], &[2]]);
        assert_eq!(walk(Hiding::AfterPaging, hidden).0, [1, 2]);
        let shifted = pages(&[&[5, 4], &[4, 3], &[0, 0], &[1]]);
        assert_eq!(walk(Hiding::BeforePaging, shifted).0, [5, 4, 3, 1]);
    }
}
