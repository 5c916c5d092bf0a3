//! A week of an app's developer, in a browser. After each step, every count on the page is compared
//! with one worked out from the files.

use std::collections::BTreeMap;

use serde_json::json;

use super::desk::{Event, events, export};
use crate::scene::{Scene, whole_run};
use crate::support::browser::Browser;
use crate::support::gitea::Gitea;
use crate::support::server::{ADMIN_TOKEN, Server, eventually};

const LOGIN: &str = "Login fails with an error, please fix this bug";
const UPLOAD: &str = "Photo upload fails, please fix this bug";
const GALLERY: &str = "My gallery is blank and does not work, please fix this bug";
const QUERIES: [&str; 7] = [
    "",
    "app=shop",
    "app=till",
    "version=2.2.0",
    "app=till&version=2.2.0",
    "days=1",
    "days=7&app=shop&version=2.3.0",
];

/// Smallest first.
pub fn counts_shown(browser: &Browser) -> Vec<usize> {
    let shown = browser.evaluate("[...document.querySelectorAll('.count')].filter(count => count.checkVisibility()).map(count => +count.innerText)");
    let mut counts: Vec<usize> = serde_json::from_value(shown).unwrap();
    counts.sort_unstable();
    counts
}

struct Week {
    scene: Scene,
    gitea: Gitea,
    browser: Browser,
    server: Option<Server>,
    events: Vec<Event>,
    /// The group that an event should be in, by a word of its title. An ignored one is in none.
    group_of: fn(&Event) -> Option<&'static str>,
}

impl Week {
    /// The one before is killed.
    fn serve(&mut self, paths: &[&str]) {
        self.server = None;
        let mut serve = self.scene.serve();
        self.gitea
            .aim(&mut serve)
            .env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN);
        self.server = Some(Server::start(
            serve
                .args(["--every", "200ms", "--max-model-items", "0", "--watch"])
                .args(paths),
        ));
    }

    fn arrives(&mut self, name: &str, events: &[Vec<Event>]) {
        export(&self.scene, name, &events.concat());
        self.events.extend(events.concat());
    }

    fn open(&self, path: &str) {
        self.browser.open(
            &self
                .server
                .as_ref()
                .unwrap()
                .admin_url(&format!("/admin/inbox{path}")),
        );
    }

    fn reload_until(&self, path: &str, text: &str) {
        eventually(|| {
            self.open(path);
            self.browser.text().contains(text).then_some(())
        });
    }

    fn id_of(&self, title: &str) -> String {
        self.open("");
        let row = format!(
            "[...document.querySelectorAll('.row')].find(row => row.innerText.includes({title:?}))"
        );
        self.browser
            .evaluate(&format!("{row}.querySelector('input').value"))
            .as_str()
            .unwrap()
            .into()
    }

    fn press(&self, button: &str, outcome: &str) {
        self.browser.click(&format!("button[value={button}]"));
        self.browser.sees(button, outcome);
    }

    #[track_caller]
    fn check(&self) {
        self.reload_until("", &format!("In all, {} items", self.events.len()));
        for query in QUERIES {
            let mut wanted = BTreeMap::<_, usize>::new();
            for group in self
                .events
                .iter()
                .filter(|event| event.fits(query))
                .filter_map(self.group_of)
            {
                *wanted.entry(group).or_default() += 1;
            }
            self.open(&format!("?{query}"));
            let rows = self.browser.evaluate("[...document.querySelectorAll('.row')].map(row => [row.querySelector('.title').innerText, +row.querySelector('.count').innerText])");
            let rows: Vec<(String, usize)> = serde_json::from_value(rows).unwrap();
            let mut shown = Vec::from_iter(rows.iter().map(|(title, count)| {
                (
                    wanted
                        .keys()
                        .copied()
                        .find(|word| title.contains(word.split('/').next().unwrap()))
                        .map(|word| word.split('/').next().unwrap()),
                    *count,
                )
            }));
            let mut wanted = Vec::from_iter(
                wanted
                    .iter()
                    .map(|(word, count)| (word.split('/').next(), *count)),
            );
            shown.sort_unstable();
            wanted.sort_unstable();
            assert_eq!(shown, wanted, "{query}: {rows:?}");
        }
    }

    /// The bars of a group's page.
    fn check_versions(&self, id: &str, what: &str) {
        self.open(&format!("/{id}"));
        let bars = self
            .browser
            .evaluate("[...document.querySelectorAll('.bars span')].map(span => span.innerText)");
        let bars: Vec<String> = serde_json::from_value(bars).unwrap();
        let mut wanted = BTreeMap::<_, usize>::new();
        for event in self
            .events
            .iter()
            .filter(|event| (self.group_of)(event) == Some(what))
        {
            *wanted
                .entry(format!("{} {}", event.app, event.version))
                .or_default() += 1;
        }
        assert_eq!(
            BTreeMap::from_iter(
                bars.chunks(2)
                    .map(|bar| (bar[0].clone(), bar[1].parse().unwrap()))
            ),
            wanted
        );
    }
}

fn with_a_coupon(events: Vec<Event>) -> Vec<Event> {
    events
        .into_iter()
        .map(|event| Event {
            message: "no such coupon",
            ..event
        })
        .collect()
}

#[test]
#[ignore = "needs .ci/with-gitea and chromium-driver"]
fn on_gitea_every_count_of_a_week_is_that_of_the_files() {
    let (scene, _) = Scene::new();
    let gitea = Gitea::new(scene.repository.path());
    let mut week = Week {
        scene,
        gitea,
        browser: Browser::start(),
        server: None,
        events: Vec::new(),
        group_of: |event| Some(event.what),
    };
    week.arrives(
        "monday.jsonl",
        &[
            events(12, "apply_discount", "shop@2.1.0", 150),
            events(2, "apply_discount", "till@9.0", 150),
            events(4, "noisy_timer", "till@9.0", 140),
            events(5, UPLOAD, "shop@2.1.0", 160),
            events(2, GALLERY, "shop@2.1.0", 145),
        ],
    );
    week.serve(&["in"]);
    week.check();

    // A second release, and the watch is spelled anew and gets another folder.
    std::fs::create_dir(week.scene.path("support")).unwrap();
    week.serve(&["in/", "support"]);
    week.arrives(
        "tuesday.jsonl",
        &[
            events(2, "apply_discount", "shop@2.2.0", 110),
            with_a_coupon(events(3, "apply_discount", "shop@2.2.0", 100)),
            events(3, LOGIN, "shop@2.2.0", 100),
        ],
    );
    week.check();

    // The server is killed while it stores a large export.
    let flood = (0..40).flat_map(|batch| events(50, "noisy_timer", "till@9.0", 60 + batch));
    week.arrives("wednesday.jsonl", &[flood.collect()]);
    let database = week.scene.database_url();
    eventually(|| {
        (crate::support::database::number(&database, "SELECT count(*) FROM inbox_items") > Some(33))
            .then_some(())
    });
    week.serve(&["./in", "support"]);
    week.check();

    let [crash, noise, upload, gallery] =
        ["apply_discount", "noisy_timer", UPLOAD, GALLERY].map(|title| week.id_of(title));
    week.browser.click(&format!("#group-{noise} input"));
    week.press("ignore", "Ignored group");
    week.group_of = |event| Some(event.what).filter(|&what| what != "noisy_timer");
    week.check();

    week.open("");
    [&upload, &gallery]
        .iter()
        .for_each(|id| week.browser.click(&format!("#group-{id} input")));
    week.press("merge", "Merged group");
    week.open(&format!("/{crash}"));
    week.browser.evaluate("[...document.querySelectorAll('label.row')].filter(row => row.innerText.includes('coupon')).forEach(row => row.click())");
    week.press("split", "Split 3 items off");
    week.group_of = |event| match (event.what, event.message) {
        ("noisy_timer", _) => None,
        (GALLERY, _) => Some(UPLOAD),
        (_, "no such coupon") => Some("apply_discount/coupon"),
        (what, _) => Some(what),
    };
    week.check();
    week.arrives(
        "thursday.jsonl",
        &[
            with_a_coupon(events(2, "apply_discount", "shop@2.2.0", 50)),
            events(1, "apply_discount", "shop@2.2.0", 45),
            events(2, GALLERY, "shop@2.2.0", 40),
            events(3, "noisy_timer", "till@9.0", 30),
        ],
    );
    week.check();

    week.scene
        .model
        .queue(whole_run("The percentage is taken for an amount", 3));
    week.open(&format!("/{crash}"));
    week.browser
        .type_into("input[name=repository]", &week.gitea.repository());
    week.press("diagnose", "to be diagnosed");
    week.reload_until(&format!("/{crash}"), "taken for an amount");
    week.press("file", "to be filed");
    week.reload_until("", "issue 1");
    assert!(
        eventually(|| week.gitea.our_comments(1).pop())
            .1
            .contains("taken for an amount")
    );
    week.gitea
        .call("operator", "PATCH", "/issues/1", json!({"state": "closed"}));
    week.reload_until("?status=closed", "issue 1 was closed");
    week.check();

    // The third release brings it back, and brings a new crash.
    week.arrives(
        "sunday.jsonl",
        &[
            events(3, "apply_discount", "shop@2.3.0", 2),
            events(6, "round_total", "shop@2.3.0", 1),
        ],
    );
    week.check();
    week.check_versions(&crash, "apply_discount");
    week.reload_until("?status=back", "issue 1 was closed");
    week.open("?status=new_in_latest");
    week.browser.sees("latest", "round_total");
    assert_eq!(counts_shown(&week.browser), [6]);
    eventually(|| {
        week.gitea
            .list("/issues/1/comments")
            .iter()
            .find(|comment| {
                comment["body"]
                    .as_str()
                    .unwrap()
                    .contains("back in `2.3.0`")
            })
            .map(drop)
    });
    eventually(|| {
        week.gitea.list("/issues?state=all")[0]["body"]
            .as_str()
            .unwrap()
            .contains("20 reports")
            .then_some(())
    });
    assert_eq!(
        (
            week.gitea.list("/issues?state=all").len(),
            week.scene.model.requests().len()
        ),
        (1, 3)
    );
    week.open("");
    week.browser.sees("week", "1 ignored");
}
