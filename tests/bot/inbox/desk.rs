//! Events whose counts are known, and the inbox as a program reads and changes it.

use std::collections::BTreeMap;
use std::process::Output;

use serde_json::{Value, json};

use super::drop_file;
use crate::scene::Scene;
use crate::support::repository::run;
use crate::support::server::{ADMIN_TOKEN, Server, eventually};

#[derive(Clone, Debug)]
pub struct Event {
    pub id: String,
    /// The function that has crashed, or a review's text.
    pub what: &'static str,
    pub message: &'static str,
    pub app: &'static str,
    pub version: &'static str,
    pub hours_ago: i64,
}

/// `release` is `APP@VERSION`. They are five hours apart.
pub fn events(count: i64, what: &'static str, release: &'static str, hours_ago: i64) -> Vec<Event> {
    let (app, version) = release.split_once('@').unwrap();
    let event = |number| Event {
        id: format!("{release}-{hours_ago}-{number}-{}", what.replace(' ', "")),
        what,
        message: "no total",
        app,
        version,
        hours_ago: hours_ago + 5 * number,
    };
    (0..count).map(event).collect()
}

impl Event {
    fn to_json(&self) -> Value {
        let date =
            jiff::Timestamp::now() - jiff::SignedDuration::from_mins(60 * self.hours_ago + 30);
        let mut row =
            json!({"id": self.id, "app": self.app, "version": self.version, "date": date});
        if self.what.contains(' ') {
            (row["text"], row["rating"]) = (self.what.into(), 1.into());
        } else {
            row["traceback"] = format!(
                "Traceback (most recent call last):\n  File \"/app/shop/discount.py\", line 3, in {}\nValueError: {}\n",
                self.what, self.message
            )
            .into();
        }
        row
    }

    /// `query` is that of the list.
    pub fn fits(&self, query: &str) -> bool {
        query.split('&').all(|pair| match pair.split_once('=') {
            Some(("app", app)) => self.app == app,
            Some(("version", version)) => self.version == version,
            Some(("days", days)) => self.hours_ago < 24 * days.parse::<i64>().unwrap(),
            _ => true,
        })
    }
}

pub fn export(scene: &Scene, name: &str, events: &[Event]) {
    let lines = events
        .iter()
        .map(|event| event.to_json().to_string() + "\n");
    std::fs::create_dir_all(scene.path("in")).unwrap();
    drop_file(scene, name, &lines.collect::<String>());
}

/// A server with no watch of its own.
pub struct Desk {
    pub scene: Scene,
    pub server: Server,
    pub database: String,
}

impl Desk {
    pub fn new(database: &str) -> Self {
        Self::at(Scene::new().0, database)
    }

    pub fn at(scene: Scene, database: &str) -> Self {
        let mut serve = scene.serve();
        serve
            .env("BUGSLEUTH_DATABASE_URL", database)
            .env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN)
            .args(["--every", "1s"]);
        Self {
            server: Server::start(&mut serve),
            scene,
            database: database.into(),
        }
    }

    pub fn try_poll(&self, arguments: &str) -> Output {
        let mut triage = self.scene.as_app("triage");
        triage
            .env("BUGSLEUTH_DATABASE_URL", &self.database)
            .env("BUGSLEUTH_WRITE_INTERVAL", "0");
        run(triage.arg("--inbox").args(arguments.split(' ')))
    }

    #[track_caller]
    pub fn poll(&self, arguments: &str) {
        let output = self.try_poll(arguments);
        assert!(output.status.success(), "{output:?}");
    }

    pub fn json(&self, path: &str) -> Value {
        let separator = if path.contains('?') { '&' } else { '?' };
        serde_json::from_str(
            &self
                .server
                .page(&format!("/admin/inbox{path}{separator}format=json")),
        )
        .unwrap()
    }

    /// By id.
    pub fn counts(&self, query: &str) -> BTreeMap<u64, u64> {
        let groups = self.json(&format!("?{query}"))["groups"].take();
        let count = |group: &Value| {
            (
                group["id"].as_u64().unwrap(),
                group["count"].as_u64().unwrap(),
            )
        };
        groups.as_array().unwrap().iter().map(count).collect()
    }

    pub fn sizes(&self) -> Vec<u64> {
        self.counts("").into_values().collect()
    }

    pub fn group(&self, id: u64) -> Value {
        self.json(&format!("/{id}"))
    }

    pub fn try_press(&self, fields: &str) -> (u16, String) {
        self.server
            .submit("/admin/inbox", &format!("token=TOKEN&{fields}"), &[])
    }

    #[track_caller]
    pub fn press(&self, fields: &str) {
        let (status, page) = self.try_press(fields);
        assert_eq!(status, 303, "{fields}: {page}");
    }

    /// Those on the group that can be undone, the latest first.
    pub fn decisions(&self, id: u64) -> Vec<u64> {
        let page = self.server.page(&format!("/admin/inbox/{id}"));
        let values = page.split(r#"name="undo" value=""#).skip(1);
        values
            .map(|rest| rest.split('"').next().unwrap().parse().unwrap())
            .collect()
    }

    pub fn undo(&self, id: u64) {
        self.press(&format!("undo={}", self.decisions(id)[0]));
    }

    #[track_caller]
    pub fn shows(&self, path: &str, text: &str) {
        eventually(|| {
            self.server
                .page(&format!("/admin/inbox{path}"))
                .contains(text)
                .then_some(())
        });
    }

    /// The numbers of the issues that have been filed.
    pub fn filed(&self) -> Vec<u64> {
        let world = self.scene.github.world();
        let filed = world.issues.iter().filter(|(_, issue)| {
            issue
                .body
                .as_ref()
                .is_some_and(|body| body.contains("bugsleuth:group"))
        });
        filed.map(|(number, _)| *number).collect()
    }
}
