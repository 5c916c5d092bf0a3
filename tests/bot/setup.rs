//! `bugsleuth setup`, without a browser.

use std::io::Write;

use crate::scene::{Scene, assert_fails};
use crate::support::github::Fault;
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

#[test]
fn only_its_own_state_finishes_it_and_nothing_is_overwritten() {
    let (scene, _) = Scene::new();
    assert_fails(&run(&mut scene.command("serve")), &["bugsleuth setup"]);
    scene.github.world().manifest = serde_json::json!({});
    for flags in [&["--org", "acme"][..], &["--org", "acme", "--replace"]] {
        let setup = Server::announced_by(
            "browser: ",
            scene
                .command("setup")
                .args(["--url", "bugs.example/"])
                .args(flags),
        );
        let (_, page) = setup.get("/");
        assert!(
            page.contains("/organizations/acme/settings/apps/new?state=")
                && page.contains("https://bugs.example/webhook")
        );
        assert_eq!(
            setup.request("GET", "/", &[("host", "rebound.example")], ""),
            403
        );
        let state = &page.split("?state=").nth(1).unwrap()[..32];
        for (query, status) in [
            ("code=one-time-code".into(), 403),
            (format!("code=old&state={state}"), 502),
            (format!("code=one-time-code&state={state}"), 200),
        ] {
            assert_eq!(setup.get(&format!("/done?{query}")).0, status);
        }
        assert!(setup.exits_cleanly());
        assert_fails(
            &run(&mut scene.command("setup")),
            &["already holds", "--replace"],
        );
    }
    let files = scene.files_holding("PRIVATE KEY");
    assert_eq!(files.len(), 2);
    #[cfg(unix)]
    assert!(
        files.iter().all(
            |file| std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777 == 0o600
        )
    );
}

#[test]
fn the_app_asks_to_write_code_only_with_the_flag() {
    let asked = |flags: &[&str]| {
        let (scene, _) = Scene::new();
        let setup = Server::announced_by("browser: ", scene.command("setup").args(flags));
        let page = setup.get("/").1.replace("&quot;", "\"");
        [
            r#""contents":"read""#,
            r#""contents":"write""#,
            r#""pull_requests":"write""#,
        ]
        .map(|permission| page.contains(permission))
    };
    assert_eq!(asked(&[]), [true, false, false]);
    assert_eq!(asked(&["--pull-requests"]), [false, true, true]);
}

/// The process, and the path to which GitHub sends the browser back.
fn start(scene: &Scene) -> (Server, String) {
    scene.github.world().manifest = serde_json::json!({});
    let setup = Server::announced_by("browser: ", &mut scene.command("setup"));
    let (_, page) = setup.get("/");
    let state = &page.split("?state=").nth(1).unwrap()[..32];
    (setup, format!("/done?code=one-time-code&state={state}"))
}

#[test]
fn the_key_is_stored_although_the_tab_closes_and_other_tabs_learn_of_it() {
    let (scene, _) = Scene::new();
    let (setup, back) = start(&scene);
    let slow = Fault::Slow(std::time::Duration::from_secs(1));
    scene.github.world().faults.push_back(("conversions", slow));
    let mut tab = std::net::TcpStream::connect(setup.url.trim_start_matches("http://")).unwrap();
    write!(tab, "GET {back} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    eventually(|| scene.github.world().faults.is_empty().then_some(()));
    drop(tab);
    eventually(|| scene.path("data/credentials.json").exists().then_some(()));
    for path in [&*back, "/"] {
        assert!(setup.get(path).1.contains("The App is registered"));
    }
    assert!(setup.exits_cleanly());
}

#[test]
fn after_a_502_the_same_code_is_tried_again() {
    let (scene, _) = Scene::new();
    let (setup, back) = start(&scene);
    scene
        .github
        .world()
        .faults
        .extend([("conversions", Fault::Status(502)); 5]);
    let (status, page) = setup.get(&back);
    assert!(status == 502 && page.contains("Try again") && !page.contains("Start again"));
    assert!(setup.get("/").1.contains("The App is registered"));
}

#[test]
fn a_second_process_keeps_its_key_beside_the_firsts() {
    let (scene, _) = Scene::new();
    let (second, back) = start(&scene);
    let file = scene.path("data/credentials.json");
    std::fs::write(&file, "the first's").unwrap();
    assert!(second.get(&back).1.contains("stay in use"));
    assert!(!second.exits_cleanly());
    assert_eq!(std::fs::read_to_string(file).unwrap(), "the first's");
    assert_eq!(scene.files_holding("PRIVATE KEY").len(), 1);
}

#[test]
fn completions_name_the_commands() {
    let script = run(Scene::without_commits().command("completions").arg("bash")).stdout;
    assert!(String::from_utf8(script).unwrap().contains("--save-cases"));
}
