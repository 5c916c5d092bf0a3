//! What is said more clearly by an example than by a history.

use std::time::Duration;

use super::forge::{Fake, ISSUE};
use super::records::record;
use super::steps::{Found, Topic};
use crate::diagnosis::{Outcome, Policy, Reason};
use crate::forge::{Audience, Circle};
use crate::publish::comment::compose;
use crate::publish::status::HELD;
use crate::publish::*;
use crate::store::{Address, IssueKey, Store};
use crate::util::testing::for_mangled;

fn public(wants_review: bool) -> Circumstances {
    Circumstances {
        audience: Audience {
            issues: Circle::Everyone,
            code: Circle::Everyone,
        },
        policy: Some(Policy::default()),
        wants_review,
        labels: Some(Default::default()),
        others: Default::default(),
    }
}

#[test]
fn who_is_answered() {
    let found = |found| record(0, found, false).unwrap();
    let diagnosis = found(Found::Diagnosis(Topic::Plain));
    let question = found(Found::Little(Topic::Plain));
    let mut nothing = question.clone();
    nothing.outcome = Outcome::inconclusive(Reason::Budget);
    let flaw = found(Found::Diagnosis(Topic::Vulnerability));
    let private = found(Found::Diagnosis(Topic::OtherCode));
    // For a stranger, a maintainer's label, a command and the operator.
    for (record, state, expected) in [
        (&diagnosis, "open", "Posted Posted Posted Posted"),
        (&question, "open", "Posted Posted Posted Posted"),
        (&nothing, "open", "Silent Posted Posted Posted"),
        (&nothing, "review", "Silent Draft Draft Draft"),
        (&diagnosis, "review", "Draft Draft Draft Draft"),
        (
            &diagnosis,
            "closed",
            "Obstructed Obstructed Posted Obstructed",
        ),
        (
            &diagnosis,
            "locked",
            "Obstructed Obstructed Obstructed Obstructed",
        ),
        (&diagnosis, "security", "Held Held Held Held"),
        (&flaw, "review", "Held Held Held Held"),
        (
            &private,
            "security",
            "PrivateCode PrivateCode PrivateCode PrivateCode",
        ),
    ] {
        let issue = IssueNow {
            labels: vec![state.into()],
            is_closed: state == "closed",
            is_locked: state == "locked",
        };
        let askers = [
            Asker::Stranger,
            Asker::Maintainer,
            Asker::Command,
            Asker::Operator,
        ];
        let fates = askers.map(|asker| {
            let fate = preview(record.clone(), asker, &issue, &public(state == "review"));
            format!("{fate:?}").split('(').next().unwrap().to_owned()
        });
        assert_eq!(fates.join(" "), expected, "{state}");
    }
}

/// A sensitive diagnosis of the other repository's code, with a status line.
fn sample() -> (Posted, String) {
    let content = Content::from(record(0, Found::Diagnosis(Topic::OtherCode), false).unwrap());
    let posted = Posted {
        text: content.to_markdown(),
        is_diagnosis: true,
        basis: Basis {
            is_sensitive: true,
            ..content.basis().unwrap()
        },
    };
    let text = compose(Slot::First, Some(&posted.marked()), &[HELD.into()]).unwrap();
    (posted, text)
}

fn ours(text: &str) -> Option<OurComment> {
    Some(OurComment {
        id: 1,
        slot: Slot::marked_in(text)?,
        text: text.into(),
    })
}

#[test]
fn a_comment_that_a_browser_has_saved_reads_the_same() {
    let (posted, text) = sample();
    let saved = ours(&text.replace('\n', "\r\n")).unwrap();
    let read = saved.result().unwrap();
    assert!(read.is_diagnosis && read.basis.is_sensitive && saved.status_says(HELD));
    assert_eq!(read.basis.homes, posted.basis.homes);
    assert_eq!(
        read.basis.files,
        ours(&text).unwrap().result().unwrap().basis.files
    );
    assert!(text.contains("```diff") && !comment::without_diffs(&read.text).contains("```"));
    assert!(
        without_markers(&saved.text)
            .lines()
            .eq(without_markers(&text).lines())
    );
    assert!(without_markers(&saved.text).starts_with("**Likely cause:**"));
}

#[test]
fn a_mangled_comment_is_put_right_in_one_write() {
    let (_, sensitive) = sample();
    let open = sensitive
        .replace(" acme/core sensitive", "")
        .replace("acme/core", "acme/shop");
    let mut now = public(false);
    now.policy.as_mut().unwrap().show_changes = false;
    let terms = circumstances::Terms {
        readers: Circle::Everyone,
        agrees: true,
        policy: now.policy.clone(),
    };
    now.others.insert("acme/shop".into(), terms);
    let put_right = |text: &str| {
        let thread = Vec::from_iter(ours(text));
        let history = history::History::default();
        let mut wanted = wanted::wanted(&history, &thread, &IssueNow::default(), &now);
        wanted.comments.remove(&Slot::First)?.text
    };
    assert!(put_right(&open).unwrap().contains("Likely cause"));
    for sample in [&sensitive, &open] {
        for_mangled(300, sample, |text| {
            without_markers(text);
            if let Some(once) = put_right(text) {
                assert_eq!(put_right(&once), Some(once));
            }
        });
    }
}

#[tokio::test]
async fn an_early_look_does_not_stand_in_for_the_one_after_a_write() {
    let folder = tempfile::tempdir().unwrap();
    let address = Address::Sqlite(folder.path().join("test.db"));
    let store = Store::open(&address).await.unwrap();
    let (repository, long) = (Fake::new().reference(), Duration::from_hours(1));
    let issue = IssueKey::new(repository.id, ISSUE);
    store.register(&repository).await.unwrap();
    store.lock_comments(issue, 1, long).await.unwrap();
    let delay = Duration::from_secs(1);
    store.look_after(issue, delay).await.unwrap();
    store.observe(repository.id, "changed", true).await.unwrap();
    for wait in [Duration::ZERO, delay] {
        tokio::time::sleep(wait).await;
        let looks = store.claim_looks(long).await.unwrap().unwrap();
        store.looked(&looks, ISSUE).await.unwrap();
    }
    assert!(store.claim_looks(long).await.unwrap().is_none());
}
