//! An item counts once, however often and under whatever name it is read.

use serde_json::json;

use super::desk::{Desk, events, export};
use super::drop_file;
use crate::scene::whole_run;
use crate::support::database;
use crate::support::github::Fault;
use crate::support::model::Reply;

pub const TRACE: &str = "Traceback (most recent call last):\n  File \"/app/shop/cart.py\", line 5, in cart_total\nKeyError: price\n";
const LOGIN: &str = "Login fails with an error, please fix this bug";
const SYNC: &str = "Sync is broken and does not work, please fix this bug";

fn write(desk: &Desk, path: &str, text: &str) {
    let path = desk.scene.path(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

fn a_changed_watch_and_a_second_replica_double_nothing(database: &str) {
    let desk = Desk::new(database);
    desk.scene.model.queue(whole_run("Paid once", 3));
    export(
        &desk.scene,
        "a.jsonl",
        &events(450, "apply_discount", "shop@2.0", 0),
    );
    write(
        &desk,
        "more/b.jsonl",
        &json!({"text": "Great app, I love it"}).to_string(),
    );
    std::thread::scope(|threads| {
        drop([(); 3].map(|()| threads.spawn(|| desk.poll("in --diagnose-in acme/shop"))))
    });
    desk.server.wait_for("done", 1);
    let absolute = desk.scene.path("in").display().to_string();
    for paths in ["in/", "./in more", &absolute, "more/../in/a.jsonl"] {
        desk.poll(&format!("{paths} --diagnose-in acme/shop"));
        assert_eq!(desk.sizes(), [450], "{paths}");
    }
    desk.shows("", "451 items in 1 group");
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert_eq!(desk.scene.model.requests().len(), 3);
}

#[test]
fn a_changed_watch_doubles_nothing_on_sqlite() {
    a_changed_watch_and_a_second_replica_double_nothing("");
}

#[test]
#[ignore = "needs .ci/with-postgres"]
fn a_changed_watch_doubles_nothing_on_postgres() {
    a_changed_watch_and_a_second_replica_double_nothing(&database::create(
        &database::postgres_server(),
    ));
}

#[test]
fn each_tickets_log_counts_and_a_copy_does_not() {
    let desk = Desk::new("");
    for ticket in 0..50 {
        write(&desk, &format!("in/{ticket}/files/crash.txt"), TRACE);
    }
    write(&desk, "in/7/files/crash (1).txt", TRACE);
    write(&desk, "in/8/files/crash - Copy.txt", TRACE);
    let logcat = |time: &str| {
        let lines = [
            "FATAL EXCEPTION: main",
            "java.lang.IllegalStateException: no",
            "\tat com.shop.Cart.total(Cart.java:3)",
        ];
        lines
            .map(|line| format!("05-06 {time}.000  41  41 E AndroidRuntime: {line}\n"))
            .concat()
    };
    write(&desk, "in/logcat.txt", &logcat("10:15:01"));
    write(&desk, "in/logcat (1).txt", &logcat("10:15:01"));
    // A browser gives that name to another download, too. This one has an earlier crash and a new one.
    write(
        &desk,
        "in/logcat (2).txt",
        &(logcat("10:15:01") + &logcat("11:00:00")),
    );
    for paths in ["in", "in/7 in/8", "in/9/files/crash.txt"] {
        desk.poll(paths);
        assert_eq!(desk.sizes(), [50, 2], "{paths}");
    }
    std::fs::create_dir(desk.scene.path("moved")).unwrap();
    std::fs::rename(desk.scene.path("in"), desk.scene.path("moved/in")).unwrap();
    write(&desk, "moved/in/50/files/crash.txt", TRACE);
    desk.poll("moved/in");
    assert_eq!(desk.sizes(), [51, 2]);
}

#[test]
fn an_edit_replaces_its_item_and_another_exports_numbers_do_not() {
    let desk = Desk::new("");
    let rows = |rows: &[(u32, &str, &str, u32)]| {
        let row = |&(id, text, version, day): &(u32, &str, &str, u32)| {
            json!({"id": id, "text": text, "rating": 1, "version": version, "date": format!("2026-01-0{day}")}).to_string() + "\n"
        };
        rows.iter().map(row).collect::<String>()
    };
    write(
        &desk,
        "in/monday.jsonl",
        &rows(&[
            (1, LOGIN, "1.0", 1),
            (2, LOGIN, "1.0", 1),
            (3, LOGIN, "1.0", 1),
        ]),
    );
    desk.poll("in");
    let longer = format!("{LOGIN}. It is still so in the new version");
    drop_file(
        &desk.scene,
        "friday.jsonl",
        &rows(&[
            (1, LOGIN, "1.0", 1),
            (2, &longer, "1.1", 5),
            (3, SYNC, "1.1", 5),
        ]),
    );
    for _ in 0..2 {
        desk.poll("in");
        assert_eq!(
            (desk.sizes(), desk.counts("version=1.1").len()),
            (vec![2, 1], 2)
        );
    }
    // Read at once, the older export comes last.
    let at_once = Desk::new("");
    at_once.poll(&desk.scene.path("in").display().to_string());
    at_once.shows("", "3 items in 2 groups");
    assert_eq!(at_once.counts("version=1.1").len(), 2);

    let other = "No sound in videos, it does not work";
    drop_file(
        &desk.scene,
        "support.jsonl",
        &rows(&[(1, other, "1.0", 6), (2, other, "1.0", 6)]),
    );
    desk.poll("in");
    desk.shows("", "5 items");
}

#[test]
fn versions_belong_to_an_app_and_a_wrong_clock_to_no_day() {
    let desk = Desk::new("");
    let mut all = [
        events(3, "old", "shop@2.1.0", 900),
        events(1, "old", "till@9.0", 2),
        events(2, "steady", "shop@2.2.0", 600),
        events(2, "steady", "shop@2.3.0", 500),
        events(1, "fresh", "shop@2.3.0-beta1", 60),
        events(3, "fresh", "shop@2.3.0", 1),
    ]
    .concat();
    all.extend(events(1, "fresh", "shop@2.3.0", -24 * 3_000));
    export(&desk.scene, "a.jsonl", &all);
    desk.poll("in");
    assert_eq!(
        [1, 2, 3].map(|id| desk.group(id)["status"].take()),
        ["ongoing", "ongoing", "new"]
    );
    assert_eq!(
        Vec::from_iter(desk.counts("status=new_in_latest")),
        [(3, 5)]
    );
    assert_eq!(desk.counts("days=7")[&3], 4);
    let page = desk.server.page("/admin/inbox/3");
    assert!(
        page.contains("new in 2.3.0-beta1") && page.contains("an impossible date"),
        "{page}"
    );
    assert!(desk.group(3)["last"].as_str().unwrap() < &*jiff::Timestamp::now().to_string());
}

#[test]
fn the_page_tells_what_went_wrong_until_it_is_mended() {
    let desk = Desk::new("");
    export(
        &desk.scene,
        "a.jsonl",
        &events(2, "apply_discount", "shop@2.0", 0),
    );
    write(&desk, "in/<b>.pdf", "%PDF");
    desk.scene.model.queue([Reply::raw(401, "bad key")]);
    desk.poll("in gone --diagnose-in acme/shop");
    for words in [
        "in/&lt;b&gt;.pdf: it is a PDF",
        "cannot read gone",
        "The diagnosis failed",
    ] {
        desk.shows("", words);
    }

    std::fs::remove_file(desk.scene.path("in/<b>.pdf")).unwrap();
    std::fs::create_dir(desk.scene.path("gone")).unwrap();
    export(
        &desk.scene,
        "b.jsonl",
        &events(3, "apply_discount", "shop@2.1", 0),
    );
    desk.scene
        .github
        .world()
        .faults
        .push_back(("GET /api/v3/repos/acme/shop/issues?", Fault::Status(422)));
    assert!(
        !desk
            .try_poll("in gone --file-issues acme/shop")
            .status
            .success()
    );
    let problems = desk.json("")["problems"].to_string();
    assert!(
        problems.contains("cannot read acme/shop")
            && !problems.contains("gone")
            && !problems.contains("pdf"),
        "{problems}"
    );
    assert_eq!(desk.sizes(), [5]);
    desk.poll("in gone --file-issues acme/shop");
    assert_eq!(desk.json("")["problems"], json!([]));
}
