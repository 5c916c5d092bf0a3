//! `bugsleuth triage`

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::app_key::APP_KEY;
use crate::model::{self, Reply, ScriptedModel};
use crate::repository::{bugsleuth, run};
use crate::shop::json_of;

pub fn triage(files: &[(&str, &str)]) -> (TempDir, Command) {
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
    // An ANR with no frames is told apart by its app and its reason, which the state does not have.
    for (result, anr) in [(fresh, "d54a0d9ecbc5"), (stored, "1d5ed44df52a")] {
        let groups = result["groups"].as_array().unwrap();
        let ids: Vec<_> = groups
            .iter()
            .flat_map(|group| group["id"].as_str())
            .collect();
        assert_eq!(ids.join(" "), IDS.replace("1d5ed44df52a", anr));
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

/// The titles of the groups, sorted, and how many items there are.
fn titles(name: &str, text: &str, flags: &[&str]) -> (Vec<String>, usize) {
    let (_folder, mut command) = triage(&[(name, text), ("app.js.map", SOURCE_MAP)]);
    let result = json_of(command.arg(name).args(flags));
    let mut titles: Vec<String> = result["groups"]
        .as_array()
        .unwrap()
        .iter()
        .map(|group| group["title"].as_str().unwrap().into())
        .collect();
    titles.sort();
    (titles, result["items"].as_array().unwrap().len())
}

/// Its one mapping leads from the start of the script to line 2 of the source.
const SOURCE_MAP: &str = r#"{"version": 3, "sources": ["../src/basket.js"], "sourcesContent": ["function basketTotal(items) {\n  return items[0].price;\n}\n"], "names": [], "mappings": "AACE"}"#;

#[test]
fn an_export_is_one_event_and_a_wrapper_is_not_the_crash() {
    let sample = |name| {
        std::fs::read_to_string(
            Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("fixtures/triage")
                .join(name),
        )
        .unwrap()
    };
    for (name, expected) in [
        (
            "crashlytics.txt",
            &["IllegalStateException in Basket.add"][..],
        ),
        ("anr-dump.txt", &["Basket.total"]),
        ("two-anrs.txt", &["ANR", "ANR"]),
        (
            "react-native.txt",
            &["RangeError in formatDelivery", "TypeError in basketTotal"],
        ),
    ] {
        let (titles, items) = titles(name, &sample(name), &[]);
        assert!(
            items == expected.len()
                && titles.len() == items
                && titles
                    .iter()
                    .zip(expected)
                    .all(|(title, words)| title.contains(words)),
            "{name}: {items} {titles:?}"
        );
    }
    let (_folder, mut command) = triage(&[("a.txt", &sample("crashlytics.txt"))]);
    let group = &json_of(command.arg("a.txt"))["groups"][0];
    assert!(
        group["versions"][0] == "2.1.0" && group["last_date"] == "2024-05-06T08:15:00Z",
        "{group:#}"
    );
}

#[test]
fn a_reporters_thread_another_process_and_a_suppressed_error_hide_no_crash() {
    let handled = "Crashed: com.google.firebase.crashlytics.ios.exception\n0  Shop  0x1 FIRCLSProcessRecordAllThreads + 392\n1  Shop  0x2 FIRCLSHandler + 34\n";
    let export = format!(
        "# Crashlytics - Stack trace\n# Platform: apple\n\nFatal Exception: NSRangeException\n0  CoreFoundation  0x3 __exceptionPreprocess\n1  Shop  0x4 Basket.total() + 31 (Basket.swift:31)\n\n{handled}"
    );
    assert_eq!(
        titles("a.txt", &export, &[]),
        (vec!["NSRangeException in Basket.total".into()], 1)
    );

    let logcat = |process: u32, tag: &str, text: &str| -> String {
        text.lines()
            .map(|line| format!("05-06 10:15:01.000  {process}  {process} E {tag}: {line}\n"))
            .collect()
    };
    let log = logcat(
        41,
        "AndroidRuntime",
        &format!("FATAL EXCEPTION: main\n{}", java("com.shop.Cart.total", 3)),
    ) + &logcat(52, "System.err", &java("com.maps.Route.plan", 8));
    assert_eq!(titles("a.txt", &log, &[]).1, 2);

    let error = |kind: &str, mechanism: Value| json!({"type": kind, "mechanism": mechanism, "stacktrace": {"frames": [{"module": "com.shop.Cart", "function": "total", "in_app": true}]}});
    let values = [
        error(
            "CloseFailed",
            json!({"type": "suppressed", "exception_id": 1, "parent_id": 0}),
        ),
        error("CartEmpty", json!({"type": "generic", "exception_id": 0})),
    ];
    let event = json!({"event_id": "e", "platform": "java", "exception": {"values": values}});
    assert_eq!(
        titles("a.json", &event.to_string(), &[]).0,
        ["CartEmpty in Cart.total"]
    );
}

#[test]
fn records_are_found_under_any_key_and_text_is_no_table() {
    let said = "The basket is empty after sign-in. This is broken, please fix. Call me on 0171 2345678 or (415) 555-0132";
    for export in [
        json!({"count": 1, "tickets": [{"id": 1, "subject": "Basket", "description": said}]}),
        json!({"total": 1, "issues": [{"key": "SHOP-1", "fields": {"summary": "Basket", "description": {"type": "doc", "content": [{"type": "paragraph", "content": [{"type": "text", "text": said}]}]}}}]}),
        json!({"type": "conversation.list", "conversations": [{"id": "1", "source": {"subject": "", "body": format!("<p>{said}</p>")}}]}),
    ] {
        let (titles, items) = titles("a.json", &export.to_string(), &[]);
        assert!(
            items == 1
                && titles[0].contains("The basket is empty")
                && !["2345", "555", "<p>"]
                    .iter()
                    .any(|text| titles[0].contains(text)),
            "{titles:?}"
        );
    }
    let (_folder, mut command) = triage(&[(
        "a.json",
        "{\n \"reviews\": [\n  {\"text\": \"It crashes\"\n",
    )]);
    let output = run(command.arg("a.json"));
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("JSON"),
        "{output:?}"
    );
}

#[test]
fn a_source_map_restores_a_minified_trace() {
    let trace = "TypeError: Cannot read properties of undefined (reading 'price')\n    at t (https://shop.example/app.js?v=3:1:40)\n";
    assert_eq!(
        titles("a.txt", trace, &["--mapping", "app.js.map"]).0,
        ["TypeError in basketTotal"]
    );
}

#[test]
fn with_no_model_what_cannot_be_read_is_unsorted() {
    let (_folder, mut command) = triage(&[(
        "a.csv",
        "rating,text\n1,결제 버튼을 누르면 아무 일도 없어요\n1,无法登录\n",
    )]);
    assert!(
        json_of(command.arg("a.csv"))["items"]
            .as_array()
            .unwrap()
            .iter()
            .all(|item| item["kind"] == "unsorted")
    );
}

#[test]
fn a_pull_from_sentry_outlasts_a_limit_and_finds_late_native_crashes() {
    use std::sync::atomic::{AtomicUsize, Ordering};
    static REQUESTS: AtomicUsize = AtomicUsize::new(0);
    const PAGES: usize = 60;
    let url = model::serve(Router::new().fallback(async |uri: Uri| {
        let request = REQUESTS.fetch_add(1, Ordering::SeqCst);
        let page = uri.query().unwrap().split_once("cursor=").map_or(0, |(_, page)| page.parse().unwrap());
        // Each start of the app loads its code at another address.
        let event = |id: usize| {
            let frame = json!({"instructionAddr": format!("{:#x}", (id << 20) + 64), "package": "Shop", "inApp": true});
            json!({"eventID": id.to_string(), "dateCreated": "2026-01-02T10:00:00Z", "release": "2.1", "entries": [
                {"type": "exception", "data": {"values": [{"type": "SIGSEGV", "stacktrace": {"frames": [frame]}}]}},
                {"type": "debugmeta", "data": {"images": [{"image_addr": format!("{:#x}", id << 20)}]}},
            ]})
        };
        let late = (request > PAGES && page == 5).then(|| event(1_000));
        let status = match request {
            3 => StatusCode::TOO_MANY_REQUESTS,
            _ if request > PAGES && page == 9 => StatusCode::BAD_GATEWAY,
            _ => StatusCode::OK,
        };
        let link = format!(r#"<answer:next>; rel="next"; results="{}"; cursor="{}""#, page + 1 < PAGES, page + 1);
        let events = Vec::from_iter([event(page + 1)].into_iter().chain(late));
        (status, [("link", link), ("retry-after", "0".into())], Json(events))
    }));
    let (folder, mut command) = triage(&[]);
    command
        .args([
            "--sentry-project",
            "acme/shop",
            "--sentry-url",
            &url,
            "--state",
        ])
        .arg(folder.path().join("state"))
        .env("BUGSLEUTH_SENTRY_TOKEN", "token");
    assert_eq!(json_of(&mut command)["groups"][0]["count"], PAGES);
    let second = json_of(&mut command);
    assert_eq!(second["groups"][0]["count"], PAGES + 1);
    assert!(second["problems"][0].as_str().unwrap().contains("page 10"));
}

#[test]
fn sentry_is_paged_by_its_cursor_and_not_by_its_address() {
    let url = model::serve(Router::new().fallback(async |uri: Uri, headers: HeaderMap| {
        assert!(uri.path() == "/api/0/projects/acme/shop/events/" && headers["authorization"] == "Bearer token");
        let is_first = !uri.query().unwrap().contains("cursor=0%3A1%3A0");
        let link = format!(r#"<answer:elsewhere>; rel="previous"; results="false"; cursor="0:0:1", <answer:elsewhere>; rel="next"; results="{is_first}"; cursor="0:1:0""#);
        let exception = json!({"type": "KeyError", "stacktrace": {"frames": [{"filename": "cart.py", "function": "total", "inApp": true}]}});
        ([("link", link)], Json(json!([{"eventID": is_first.to_string(), "entries": [{"type": "exception", "data": {"values": [exception]}}]}])))
    }));
    let (_folder, mut command) = triage(&[]);
    command
        .args(["--sentry-project", "acme/shop", "--sentry-url", &url])
        .env("BUGSLEUTH_SENTRY_TOKEN", "token");
    assert_eq!(json_of(&mut command)["groups"][0]["count"], 2);
}
