//! What people decide on the page outlasts polls, steers later items, and can be undone.

use std::collections::BTreeMap;

use super::desk::{Desk, Event, events, export};
use crate::scene::whole_run;
use crate::support::database;

const UPLOAD: &str = "Photo upload fails, please fix this bug";
const DARK: &str = "Please add a dark mode, it would be nice to have";

#[test]
fn a_decision_steers_the_items_that_come_later() {
    let desk = Desk::new("");
    let with_message = |message, events: Vec<Event>| {
        Vec::from_iter(events.into_iter().map(|event| Event { message, ..event }))
    };
    let day = |hours| {
        let odd = with_message(
            "no coupon",
            events(1, "apply_discount", "shop@2.0", hours + 1),
        );
        [
            events(2, "apply_discount", "shop@2.0", hours),
            odd,
            events(1, UPLOAD, "shop@2.0", hours),
            events(1, DARK, "shop@2.0", hours),
        ]
        .concat()
    };
    export(&desk.scene, "1.jsonl", &day(100));
    desk.poll("in");
    let (upload, dark) = match desk.group(2)["kind"] == "bug" {
        true => (2, 3),
        false => (3, 2),
    };
    let items = desk.group(1)["items"].take();
    let odd = items
        .as_array()
        .unwrap()
        .iter()
        .find(|item| item["text"] == "no coupon")
        .unwrap();
    desk.press(&format!("group=1&do=split&item={}", odd["id"]));
    desk.press(&format!("do=merge&id=1&id={upload}"));
    desk.press(&format!("do=change_kind&to_kind=bug&id={dark}"));
    desk.press("do=ignore&id=4");
    export(&desk.scene, "2.jsonl", &day(50));
    desk.poll("in");
    assert_eq!(desk.counts("kind=crash"), [(1, 6)].into());
    assert_eq!(desk.counts("kind=bug"), [(dark, 2)].into());
    assert_eq!(desk.counts("status=ignored"), [(4, 2)].into());
    assert_eq!(desk.group(1)["title"], "ValueError in apply_discount");

    desk.undo(dark);
    desk.undo(1);
    assert_eq!(desk.counts(""), [(1, 4), (upload, 2), (dark, 2)].into());
    desk.undo(1);
    assert_eq!(desk.counts("kind=crash"), [(1, 6)].into());
    assert_eq!(desk.counts("kind=feature"), [(dark, 2)].into());
}

#[test]
fn what_is_set_aside_is_neither_filed_nor_diagnosed_until_it_returns() {
    let desk = Desk::new("");
    export(
        &desk.scene,
        "1.jsonl",
        &[
            events(2, "apply_discount", "shop@2.0", 9),
            events(2, "other", "shop@2.0", 9),
        ]
        .concat(),
    );
    desk.poll("in");
    desk.press("do=resolve&id=1");
    desk.press("do=ignore&id=2");
    let later = [
        events(1, "apply_discount", "shop@2.0", 0),
        events(1, "apply_discount", "till@7.0", 0),
        events(9, "other", "shop@2.1", 0),
    ];
    export(&desk.scene, "2.jsonl", &later.concat());
    desk.poll("in --file-issues acme/shop");
    assert!(
        desk.group(1)["status"] == "resolved"
            && desk.filed().is_empty()
            && desk.scene.jobs().is_empty()
    );

    desk.scene.model.queue(whole_run("It is back", 3));
    export(
        &desk.scene,
        "3.jsonl",
        &events(1, "apply_discount", "shop@2.1", 0),
    );
    desk.poll("in --diagnose-in acme/shop");
    desk.shows("/1", "It is back");
    assert_eq!(desk.group(1)["status"], "back");
}

#[test]
fn a_form_that_is_forged_or_wrong_changes_nothing() {
    let desk = Desk::new("");
    export(
        &desk.scene,
        "1.jsonl",
        &events(2, "apply_discount", "shop@2.0", 0),
    );
    desk.poll("in");
    let send = |fields, headers| desk.server.submit("/admin/inbox", fields, headers).0;
    assert_eq!(send("do=ignore&id=1", &[]), 403);
    assert_eq!(
        send(
            "token=TOKEN&do=ignore&id=1",
            &[("sec-fetch-site", "cross-site")]
        ),
        403
    );
    assert_eq!(
        desk.server
            .request("POST", "/admin/inbox", &[], "do=ignore&id=1"),
        401
    );
    for (fields, words) in [
        ("do=ignore", "Nothing was ticked"),
        ("do=ignore&id=1&id=9", "no such group"),
        ("do=ignore&id=0", "no such group"),
        ("do=ignore&id=%3Cb%3E", "&lt;b&gt;"),
        ("do=merge&id=1", "two groups"),
        ("do=split&group=1&item=1&item=2", "leave at least one"),
        ("do=change_kind&id=1&to_kind=other", "no kind"),
        ("do=file&id=1", "Give the repository"),
        (
            "do=diagnose&id=1&repository=acme/none",
            "Cannot open acme/none",
        ),
        ("do=link&id=1&repository=acme/shop&issue=99", "Cannot link"),
        ("undo=99", "cannot be undone"),
    ] {
        let (status, page) = desk.try_press(fields);
        assert!(
            status == 400 && page.contains(words),
            "{fields}: {status} {page}"
        );
    }
    assert!(desk.decisions(1).is_empty() && desk.sizes() == [2]);
}

/// Whatever is merged, split and undone, each group's count under each filter is that of its items, and
/// every item is in one group.
fn counts_are_those_of_the_items(database: &str) {
    let desk = Desk::new(database);
    let mut random = fastrand::Rng::with_seed(27);
    let (mut all, mut decisions) = (Vec::<Event>::new(), Vec::new());
    for step in 0..30 {
        let groups = Vec::from_iter(desk.counts("").into_keys());
        let mut any = || groups[random.usize(..groups.len())];
        match step % 5 {
            0 => {
                let mut new = Vec::new();
                for number in 0..6 {
                    let what = ["a", "b", "c", "d", UPLOAD][random.usize(..5)];
                    let release = ["shop@2.0", "shop@2.1", "till@2.0"][random.usize(..3)];
                    new.extend(events(
                        1,
                        what,
                        release,
                        48 * random.i64(0..5) + 6 * step / 5 + number,
                    ));
                }
                export(&desk.scene, &format!("{step}.jsonl"), &new);
                all.extend(new);
                desk.poll("in");
            }
            1 | 2 => {
                let group = any();
                let fields = match step % 5 {
                    1 => format!("do=merge&id={group}&id={}", any()),
                    _ => format!(
                        "do=split&group={group}&item={}",
                        desk.group(group)["items"][0]["id"]
                    ),
                };
                desk.try_press(&fields);
                decisions = desk
                    .counts("")
                    .into_keys()
                    .flat_map(|id| desk.decisions(id))
                    .collect();
            }
            _ if decisions.is_empty() || random.bool() => {}
            _ => drop(desk.try_press(&format!(
                "undo={}",
                decisions.swap_remove(random.usize(..decisions.len()))
            ))),
        }
        let mut members = BTreeMap::new();
        for id in desk.counts("").into_keys() {
            let items = desk.group(id)["items"].take();
            let event = |item: &serde_json::Value| {
                all.iter()
                    .find(|event| item["own_id"] == *event.id)
                    .unwrap()
            };
            members.insert(
                id,
                Vec::from_iter(items.as_array().unwrap().iter().map(event)),
            );
        }
        assert_eq!(
            members.values().map(Vec::len).sum::<usize>(),
            all.len(),
            "step {step}"
        );
        for query in [
            "",
            "app=shop",
            "version=2.0",
            "app=till&version=2.1",
            "days=1",
            "days=7&version=2.1",
        ] {
            let count = |(id, events): (&u64, &Vec<&Event>)| {
                (
                    *id,
                    events.iter().filter(|event| event.fits(query)).count() as u64,
                )
            };
            let wanted =
                BTreeMap::from_iter(members.iter().map(count).filter(|(_, count)| *count > 0));
            assert_eq!(desk.counts(query), wanted, "step {step}, {query}");
        }
    }
}

#[test]
fn counts_are_those_of_the_items_on_sqlite() {
    counts_are_those_of_the_items("");
}

#[test]
#[ignore = "needs .ci/with-postgres"]
fn counts_are_those_of_the_items_on_postgres() {
    counts_are_those_of_the_items(&database::create(&database::postgres_server()));
}
