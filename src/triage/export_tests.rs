//! Files as people really export them, from the bytes to the groups' titles.

use serde_json::json;

use super::read::{Batch, Options, file};
use crate::triage::assign::group_name;
use crate::triage::item::{Kind, Source};
use crate::triage::sorted::sort;
use crate::triage::summary::Summary;

fn read(bytes: impl AsRef<[u8]>) -> Batch {
    file("f", bytes.as_ref(), &Options::default()).unwrap()
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!(
        "{}/fixtures/triage/exports/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn titles(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let batch = read(bytes);
    assert!(batch.problems.is_empty(), "{:?}", batch.problems);
    let items = sort(batch.items, None);
    let groups = std::collections::BTreeMap::from_iter(
        items.iter().map(|sorted| (group_name(sorted), sorted)),
    );
    let mut titles = Vec::from_iter(
        groups
            .values()
            .map(|sorted| Summary::of(&[sorted], &mut Default::default()).title),
    );
    titles.sort();
    titles
}

#[test]
fn a_crash_is_named_by_its_error_and_the_apps_own_code() {
    let cases: [(_, &[&str]); 8] = [
        (
            "anonymous.log",
            &["ReferenceError in fares.js", "ReferenceError in notices.js"],
        ),
        ("app.log.1.gz", &["KeyError in load_batch"]),
        ("bugsnag.json", &["IllegalStateException in Shelf.restock"]),
        (
            "jdbc.log",
            &[
                "PSQLException in PlotStore.insert",
                "PSQLException in RentReport.overdue",
            ],
        ),
        (
            "laravel.log",
            &[
                r"DivisionByZeroError in App\Services\Schedule->slots",
                r"ErrorException in App\Services\Schedule->slots",
            ],
        ),
        (
            "lines.log",
            &["RangeError in Receipt.stamp", "TypeError in Ledger.post"],
        ),
        ("metrickit.json", &["SIGSEGV in Tidewatch+0xbc54"]),
        ("unity.log", &["NullReferenceException in Cart.Tip"]),
    ];
    for (name, expected) in cases {
        assert_eq!(titles(fixture(name)), expected, "{name}");
        crate::util::testing::for_mangled(50, &String::from_utf8_lossy(&fixture(name)), |text| {
            file("f", text.as_bytes(), &Options::default()).ok();
        });
    }
    let unknown_driver = String::from_utf8(fixture("jdbc.log"))
        .unwrap()
        .replace("org.postgresql", "org.somesql");
    assert_eq!(titles(unknown_driver), titles(fixture("jdbc.log")));
}

#[test]
fn a_record_that_holds_a_trace_is_a_crash_wherever_it_holds_it() {
    let python = "Traceback (most recent call last):\n  File \"shop/cart.py\", line 3, in total\nKeyError: 'tax'";
    let frames = [("shop/web.py", "post"), ("shop/cart.py", "total")]
        .map(|(filename, method)| json!({"filename": filename, "lineno": 3, "method": method}));
    let rollbar = json!({"data": {"level": "error", "body": {"trace": {"exception": {"class": "KeyError", "message": "tax"}, "frames": frames}}}});
    let crashlytics = json!({"events": [{"eventId": "1", "version": {"displayVersion": "2.1"}, "exceptions": [
        {"type": "KeyError", "exceptionMessage": "tax", "frames": [{"symbol": "total", "file": "cart.py", "line": "3", "owner": "DEVELOPER"}]}
    ]}]});
    let logged = json!({"levelname": "ERROR", "msg": "failed", "exc_info": python});
    let chatter = json!({"level": "info", "message": "Please add a dark theme"});
    let apart = json!({"level": 50, "err": {"type": "KeyError", "stack": ["at total (cart.js:3:1)", "at post (web.js:9:1)"]}});
    let ticket = json!({"tickets": [{"id": 1, "subject": "An idea", "description": "Here you are.", "fields": {"log": python}}]});
    let pasted =
        json!([{"title": "Please add taxes", "body": format!("It would be nice.\n{python}")}]);
    let files = [rollbar, crashlytics, apart, ticket, pasted].map(|record| record.to_string());
    let others = [
        format!("{chatter}\n{logged}\n{chatter}"),
        format!(
            "message,stack trace\nfailed,\"{}\"",
            python.replace('"', "\"\"")
        ),
    ];
    for text in files.iter().chain(&others) {
        assert_eq!(
            (titles(text), read(text).items.len()),
            (vec!["KeyError in total".into()], 1),
            "{text}"
        );
    }
    assert_eq!(
        read(format!("{chatter}\n{chatter}")).problems,
        ["f: the log holds no crash"]
    );
}

#[test]
fn rails_names_its_error_below_a_requests_tag() {
    let log = "F, [2026-01-02T10:00:00.1 #7] FATAL -- : [a1]\n[a1] ActiveRecord::RecordNotFound (Couldn't find Cart (id 3)):\n[a1]\n\
        [a1] activerecord (7.1.0) lib/active_record/core.rb:253:in `find'\n[a1] app/models/cart.rb:12:in `total'\n";
    assert_eq!(titles(log), ["ActiveRecord::RecordNotFound in total"]);
    assert_eq!(
        read(log).items[0].crash.as_ref().unwrap().message,
        "Couldn't find Cart (id 3)"
    );
}

#[test]
fn a_spreadsheet_is_a_table_and_another_archive_is_refused() {
    let items = read(fixture("reviews.xlsx")).items;
    let first = &items[0];
    assert_eq!(
        (items.len(), &first.id, first.rating),
        (2, &json!("7"), Some(1))
    );
    assert_eq!(first.text, "Login fails, with \"error 5\"\nevery time");
    assert_eq!(first.date, "2024-03-31T10:00:00Z".parse().ok());
    let cut = |name| {
        file("f", &fixture(name)[..100], &Options::default())
            .unwrap_err()
            .to_string()
    };
    assert!(
        cut("reviews.xlsx").contains("zip archive") && cut("app.log.1.gz").contains("cut short")
    );
}

#[test]
fn bare_texts_and_rows_under_the_products_name_are_reviews() {
    let texts = [
        "Lovely art.",
        "My kids adore it.",
        "Please add a dark theme.",
    ];
    let titled = texts.map(|text| json!({"title": "Lantern Valley", "text": text}));
    for list in [json!(texts), json!({"reviews": texts}), json!(titled)] {
        let items = read(list.to_string()).items;
        assert_eq!(Vec::from_iter(items.iter().map(|item| &item.text)), texts);
        assert!(
            items
                .iter()
                .all(|item| item.title.is_empty() && item.source == Source::Reviews)
        );
    }
}

#[test]
fn a_short_issue_with_no_accent_is_still_not_english() {
    let issues = json!([
        {"title": "Modo escuro na agenda", "body": "Adicionar tema escuro"},
        {"title": "Lembretes por email", "body": "Enviar lembretes semanais"},
        {"title": "Erro ao salvar cadastro", "body": "Tela de clientes"},
        {"title": "Exportar tarefas em PDF", "body": "Permitir exportar tarefas"},
        {"title": "Export tasks as PDF", "body": "Allow exporting tasks"},
    ]);
    let sorted = sort(read(issues.to_string()).items, None);
    let is_unsorted = Vec::from_iter(sorted.iter().map(|it| it.kind == Kind::Unsorted));
    assert_eq!(is_unsorted, [true, true, true, true, false]);
}

#[test]
fn a_flat_record_keeps_its_app_and_its_version_but_not_that_of_its_format() {
    let stack = "TypeError: no\n    at total (/srv/cart.js:4:7)\n";
    let item = |record: serde_json::Value| read(record.to_string()).items.remove(0);
    let own = item(json!({"app": "shop", "version": "2.1", "stack": stack}));
    assert_eq!([own.app, own.version].map(Option::unwrap), ["shop", "2.1"]);
    assert_eq!(item(json!({"@version": "1", "stack": stack})).version, None);
}
