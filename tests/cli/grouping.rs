//! Which items `triage` puts together.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::model::{Reply, ScriptedModel};
use crate::shop::json_of;
use crate::triage::triage;

/// Each group's id, with its items' ids.
fn members(result: &Value) -> BTreeMap<String, BTreeSet<String>> {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    for item in result["items"].as_array().unwrap() {
        assert!(
            groups
                .entry(item["group"].to_string())
                .or_default()
                .insert(item["id"].to_string())
        );
    }
    for group in result["groups"].as_array().unwrap() {
        assert_eq!(group["count"], groups[&group["id"].to_string()].len());
    }
    groups
}

#[test]
fn crashes_in_any_order_and_any_batches_give_the_same_groups() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let event = |id: u32| {
            let frames = (0..random.usize(1..5)).map(|_| {
                format!(
                    "\tat com.shop.Cart.{}(Cart.java:{})\n",
                    ["add", "total"][random.usize(..2)],
                    random.u8(1..)
                )
            });
            let frames: String = frames.collect();
            let trace = format!(
                "java.lang.{}: item {}\n{frames}",
                ["IllegalStateException", "NullPointerException"][random.usize(..2)],
                random.lowercase()
            );
            json!({"id": id, "version": format!("1.{}", random.u8(..3)), "date": format!("2026-01-{}", random.u8(10..29)), "stack trace": trace}).to_string() + "\n"
        };
        let mut events = Vec::from_iter((0..40).map(event));
        let (_folder, mut at_once) = triage(&[("all.jsonl", &events.concat())]);
        let wanted = members(&json_of(at_once.arg("all.jsonl")));
        assert!((5..40).contains(&wanted.len()));

        random.shuffle(&mut events);
        let (folder, mut in_batches) = triage(&[]);
        in_batches.arg("in").args(if seed % 2 == 0 {
            &["--inbox"][..]
        } else {
            &["--state", "state"]
        });
        let (mut done, mut result) = (0, Value::Null);
        while done < events.len() {
            // Exports overlap, and one may take the name of the last.
            let (start, end) = (random.usize(..=done), random.usize(done + 1..=events.len()));
            std::fs::write(
                folder.path().join(format!("in/{}.jsonl", random.u8(..2))),
                events[start..end].concat(),
            )
            .unwrap();
            (done, result) = (end, json_of(&mut in_batches));
        }
        assert_eq!(members(&result), wanted, "seed {seed}");
    }
}

#[test]
fn a_structurer_settles_the_doubtful_pairs() {
    let texts = [
        "Photo upload fails, please fix this bug",
        "Photo upload to the shared album takes ages on wifi, please fix this bug",
    ];
    let reviews = texts
        .map(|text| json!({"text": text, "rating": 1}).to_string() + "\n")
        .concat();
    for is_same in [false, true] {
        let (_folder, mut command) = triage(&[("reviews.jsonl", &reviews)]);
        assert_eq!(members(&json_of(command.arg("reviews.jsonl"))).len(), 2);
        let model = ScriptedModel::start();
        model.queue([Reply::text(
            json!({"items": [{"number": 1, "is_same": is_same}]}),
        )]);
        let result = json_of(command.args([
            "--structurer",
            "chat:scripted",
            "--structurer-url",
            model.url(),
        ]));
        let asked = model.requests()[0].body.to_string();
        assert!(texts.iter().all(|text| asked.contains(text)), "{asked}");
        assert_eq!(
            members(&result).len(),
            if is_same { 1 } else { 2 },
            "{result:#}"
        );
    }
}
