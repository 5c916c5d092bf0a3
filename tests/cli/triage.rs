//! `bugsleuth triage`

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use axum::http::{HeaderMap, Uri};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::app_key::APP_KEY;
use crate::model::{self, Reply, ScriptedModel};
use crate::repository::{bugsleuth, run};
use crate::shop::json_of;

fn triage(files: &[(&str, &str)]) -> (TempDir, Command) {
    let folder = TempDir::new().unwrap();
    std::fs::create_dir(folder.path().join("in")).unwrap();
    files
        .iter()
        .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let mut command = bugsleuth(&folder.path().join("data"));
    command
        .current_dir(folder.path())
        .args(["triage", "--format", "json"]);
    (folder, command)
}

fn java(class: &str, line: u32) -> String {
    format!(
        "java.lang.IllegalStateException: item {line}\n\tat java.util.ArrayList.get(ArrayList.java:9)\n\tat {class}(Cart.java:{line})\n"
    )
}

#[test]
fn crashes_group_whatever_their_lines_and_are_located() {
    let logs = [
        java("com.shop.Cart.total", 3),
        java("com.shop.Cart.clear", 8),
        java("com.shop.Cart.total", 30),
    ];
    let code = "package com.shop;\nclass Cart {\n  int total() { return items.get(0); }\n}\n";
    let (folder, mut command) = triage(&[
        ("in/a.txt", &logs[0]),
        ("in/b.txt", &logs[1]),
        ("in/c.txt", &logs[2]),
        ("in/d.bin", "\0"),
    ]);
    std::fs::create_dir(folder.path().join("app")).unwrap();
    std::fs::write(folder.path().join("app/Cart.java"), code).unwrap();
    let result = json_of(command.args(["in", "--repo", "app"]));
    let worst = &result["groups"][0];
    let items = &result["items"];
    assert!(
        worst["title"] == "IllegalStateException in Cart.total" && worst["count"] == 2,
        "{result:#}"
    );
    assert!(
        items[0]["group"] == worst["id"]
            && items[2]["group"] == worst["id"]
            && items[1]["group"] != worst["id"]
    );
    assert!(
        worst["suspects"][0]["path"] == "Cart.java"
            && result["problems"][0].as_str().unwrap().contains("d.bin")
    );
}

/// The released program wrote `state-1.json` from these four samples, and gave these group ids.
#[test]
fn the_first_state_format_knows_its_items_and_its_crashes_are_located() {
    const SAMPLES: [&str; 4] = ["logcat.txt", "shop.crash", "traces.txt", "reviews.csv"];
    const IDS: &str = "e3a58e83f323 7d477aad3487 8ea98f7c8fda 5c8874c748d9 b745da4ecf09 \
        1d5ed44df52a 37a029a3d128 f2749c0730f2";
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/triage");
    let code = "package com.example.shop\nclass Cart {\n  fun total() = items[0]\n}\n";
    let (folder, mut command) = triage(&[("in/Cart.kt", code)]);
    for name in SAMPLES.iter().chain(&["state-1.json"]) {
        std::fs::copy(fixtures.join(name), folder.path().join(name)).unwrap();
    }
    let fresh = json_of(command.args(SAMPLES).args(["--repo", "in"]));
    let stored = json_of(command.args(["--state", "state-1.json"]));
    for result in [fresh, stored] {
        let groups = result["groups"].as_array().unwrap();
        let ids: Vec<_> = groups
            .iter()
            .flat_map(|group| group["id"].as_str())
            .collect();
        assert_eq!(ids.join(" "), IDS);
        // An item whose fingerprint had changed would be here twice.
        assert_eq!(result["items"].as_array().unwrap().len(), 9);
        let suspect = &groups[4]["suspects"][0];
        assert!(
            suspect["path"] == "Cart.kt" && suspect.to_string().contains("stack trace"),
            "{suspect:#}"
        );
    }
}

#[test]
fn obfuscated_names_merge_only_through_a_mapping() {
    let log = java("a.b.c", 1).replace("Cart.java", "SourceFile");
    let files = [
        ("in/v1.txt", &*log),
        ("in/v2.txt", &log),
        (
            "mapping.txt",
            "com.shop.Cart -> a.b:\n    1:1:int total():3:3 -> c\n",
        ),
    ];
    let (_folder, mut command) = triage(&files);
    let apart = json_of(command.arg("in"));
    assert!(
        apart["groups"][1]["note"]
            .as_str()
            .unwrap()
            .contains("--mapping"),
        "{apart:#}"
    );
    let merged = json_of(command.args(["--mapping", "mapping.txt"]));
    assert!(
        merged["groups"][0]["count"] == 2
            && merged["groups"][0]["title"] == "IllegalStateException in Cart.total",
        "{merged:#}"
    );
}

#[test]
fn a_structurer_decides_other_languages_in_one_batch_and_ids_are_kept() {
    let reviews = "{\"id\": 7, \"text\": \"Ich kann mich nicht anmelden und das ist schlecht\"}\n{\"id\": \"b\", \"text\": \"ログインできません\"}\n{\"id\": 9, \"text\": \"Great app, I love it!\"}\n";
    let (_folder, mut command) = triage(&[("reviews.jsonl", reviews)]);
    assert!(
        json_of(command.arg("reviews.jsonl"))["problems"][0]
            .as_str()
            .unwrap()
            .contains("2 items")
    );
    let model = ScriptedModel::start();
    let verdicts =
        [1, 2].map(|number| json!({"number": number, "kind": "bug", "gist": "cannot log in"}));
    model.queue([Reply::text(json!({"items": verdicts}))]);
    let result = json_of(command.args([
        "--structurer",
        "chat:scripted",
        "--structurer-url",
        model.url(),
    ]));
    let kinds: Vec<_> = result["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| json!([item["id"], item["kind"]]))
        .collect();
    assert_eq!(
        json!(kinds),
        json!([[7, "bug"], ["b", "bug"], [9, "other"]])
    );
    assert!(
        result["groups"][0]["count"] == 2 && !model.requests()[0].body.to_string().contains("love")
    );
}

#[test]
fn a_watch_reports_new_logs_and_remembers_old_ones_across_a_restart() {
    let (folder, mut command) = triage(&[]);
    command
        .args(["in", "--watch", "--every", "50ms"])
        .stdout(Stdio::piped());
    for count in 1..=2 {
        let mut watch = command.spawn().unwrap();
        std::fs::write(
            folder.path().join(format!("in/{count}.txt")),
            java("com.shop.Cart.total", count),
        )
        .unwrap();
        let mut lines = BufReader::new(watch.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let reported = lines.find(|line| line.contains("\"count\""));
        watch.kill().and_then(|()| watch.wait()).unwrap();
        assert_eq!(reported.unwrap().trim(), format!("\"count\": {count},"));
        std::fs::remove_file(folder.path().join(format!("in/{count}.txt"))).unwrap();
    }
}

#[test]
fn both_stores_are_paged_with_their_own_tokens_until_nothing_is_new() {
    let apple_key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
    let apple_public = DecodingKey::from_ec_der(apple_key.public_key().as_ref());
    let pages = Arc::new(Mutex::new(0));
    let counter = pages.clone();
    let url = model::serve(Router::new().fallback(async move |uri: Uri, headers: HeaderMap, body: String| {
        let claims = |token: &str, key: &DecodingKey, algorithm| {
            let mut validation = Validation::new(algorithm);
            validation.validate_aud = false;
            jsonwebtoken::decode::<Value>(token, key, &validation).unwrap().claims
        };
        if uri.path() == "/token" {
            assert_eq!(claims(body.split_once("assertion=").unwrap().1, &APP_KEY.public, Algorithm::RS256)["iss"], "robot");
            return Json(json!({"access_token": "granted"}));
        }
        *counter.lock().unwrap() += 1;
        let token = headers["authorization"].to_str().unwrap().strip_prefix("Bearer ").unwrap();
        let is_first = !uri.query().unwrap().contains("=second");
        Json(if uri.path() == "/androidpublisher/v3/applications/com.shop/reviews" {
            assert_eq!(token, "granted");
            let review = json!({"reviewId": format!("play-{is_first}"), "comments": [{"userComment": {"text": "Nice", "starRating": 5}}]});
            json!({"reviews": [review], "tokenPagination": {"nextPageToken": is_first.then_some("second")}})
        } else {
            assert!(uri.path() == "/v1/apps/12/customerReviews" && claims(token, &apple_public, Algorithm::ES256)["aud"] == "appstoreconnect-v1");
            let review = json!({"type": "customerReviews", "id": format!("apple-{is_first}"), "attributes": {"body": "Nice", "rating": 5}});
            json!({"data": [review], "links": {"next": is_first.then_some("answer:elsewhere?cursor=second")}})
        })
    }));
    let account = json!({"client_email": "robot", "private_key": APP_KEY.pem, "token_uri": format!("{url}/token")}).to_string();
    let encoded = BASE64_STANDARD.encode(apple_key.to_pkcs8v1().unwrap());
    let pem = format!(
        "-----BEGIN {0}-----\n{encoded}\n-----END {0}-----\n",
        "PRIVATE KEY"
    );
    let (_folder, mut command) = triage(&[("account.json", &account), ("key.p8", &pem)]);
    command
        .args(["--play-url", &url, "--app-store-url", &url])
        .args(
            "--state state.json --play-package com.shop --play-key-file account.json \
         --app-store-app 12 --app-store-key-file key.p8 --app-store-key-id K --app-store-issuer I"
                .split_whitespace(),
        );
    for requests in [4, 6] {
        assert_eq!(json_of(&mut command)["items"].as_array().unwrap().len(), 4);
        assert_eq!(*pages.lock().unwrap(), requests);
    }
}

#[test]
fn a_file_with_no_text_column_is_refused_with_the_cause() {
    let (_folder, mut command) = triage(&[("a.csv", "price,amount\n1,2\n")]);
    let output = run(command.arg("a.csv"));
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("a.csv")
    );
}
