//! What the trials share: a model with no script to run out of, a lean client, and the final count.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use axum::{Json, Router, routing};
use serde_json::{Value, json};

use crate::scene::{self, FAULTY_FILE, Scene};
use crate::support::github::APP_LOGIN;
use crate::support::repository::run;
use crate::support::server::{Server, WEBHOOK_SECRET, sign};
use crate::support::{database, model};

pub const LEASE: Duration = Duration::from_secs(2);
pub const RECHECK_AFTER: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Database {
    Sqlite,
    Postgres,
}

pub struct Rig {
    pub scene: Scene,
    /// How often the model has finished exploring.
    pub explorations: Arc<AtomicU64>,
    model_url: String,
    pub database_url: String,
}

impl Rig {
    /// The model fails this share of its requests.
    pub fn new(database: Database, issues: u64, fault_rate: f64) -> Self {
        let (scene, _) = Scene::new();
        (1..=issues).for_each(|number| scene.copy_issue(number));
        let explorations = Arc::<AtomicU64>::default();
        let counter = explorations.clone();
        let complete =
            move |Json(request): Json<Value>| complete(request, fault_rate, counter.clone());
        Self {
            scene,
            explorations,
            model_url: model::serve(
                Router::new().route("/v1/chat/completions", routing::post(complete)),
            ),
            database_url: match database {
                Database::Sqlite => String::new(),
                Database::Postgres => database::create(&database::postgres_server()),
            },
        }
    }

    pub fn serve(&self, replica: usize) -> Command {
        let mut command = self.scene.serve();
        command
            .env(
                "BUGSLEUTH_DATA_DIR",
                self.scene.path(&format!("data{replica}")),
            )
            .env("BUGSLEUTH_DATABASE_URL", &self.database_url)
            .env("BUGSLEUTH_EXPLORER_URL", format!("{}/v1", self.model_url))
            .env("BUGSLEUTH_MODEL_TIMEOUT", "1s")
            .env("BUGSLEUTH_LEASE", LEASE.as_secs().to_string())
            .env(
                "BUGSLEUTH_RECHECK_AFTER",
                RECHECK_AFTER.as_secs().to_string(),
            )
            .env("BUGSLEUTH_RETRY_WAIT", "20ms")
            .env("BUGSLEUTH_MAX_QUEUE", "20000")
            .env("BUGSLEUTH_DAILY_RUNS", "100000")
            .env("BUGSLEUTH_DAILY_RUNS_PER_REPOSITORY", "100000");
        command
    }

    pub fn jobs(&self) -> Vec<Value> {
        let mut command = self.scene.command("jobs");
        command
            .env("BUGSLEUTH_DATA_DIR", self.scene.path("data0"))
            .env("BUGSLEUTH_DATABASE_URL", &self.database_url);
        serde_json::from_slice(&run(command.args(["--format", "json"])).stdout).unwrap()
    }

    /// Waits for the queue and the later looks. Fails unless each issue then has one comment of ours.
    pub fn assert_one_comment_each(&self, server: &Server, issues: impl IntoIterator<Item = u64>) {
        wait_until_idle(server);
        // A look that fails is made again, so silence for longer than that means that all are done.
        let is_silent =
            || self.scene.github.world().times.last().unwrap().elapsed() > RECHECK_AFTER * 2;
        while !is_silent() {
            std::thread::sleep(Duration::from_millis(200));
        }
        let world = self.scene.github.world();
        let count = |issue| {
            world
                .comments
                .iter()
                .filter(|it| it.issue == issue && it.author == APP_LOGIN)
                .count()
        };
        let wrong: Vec<_> = issues
            .into_iter()
            .map(|issue| (issue, count(issue)))
            .filter(|(_, count)| *count != 1)
            .collect();
        assert_eq!(wrong, [], "issues with their number of comments");
    }
}

pub fn wait_until_idle(server: &Server) {
    let start = Instant::now();
    let is_idle = |page: String| {
        [
            "database_up 1",
            "{state=\"waiting\"} 0\n",
            "{state=\"running\"} 0\n",
        ]
        .iter()
        .all(|line| page.contains(line))
    };
    while !is_idle(server.get("/metrics").1) {
        assert!(
            start.elapsed() < Duration::from_mins(10),
            "the queue never empties"
        );
        std::thread::sleep(Duration::from_millis(200));
    }
}

async fn complete(
    request: Value,
    fault_rate: f64,
    explorations: Arc<AtomicU64>,
) -> (StatusCode, Json<Value>) {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(..20))).await;
    if fastrand::f64() < fault_rate {
        match fastrand::u8(..10) {
            0 => tokio::time::sleep(Duration::from_secs(2)).await,
            1..4 => std::panic::resume_unwind(Box::new(())),
            4..7 => return (StatusCode::TOO_MANY_REQUESTS, Json(json!({}))),
            _ => return (StatusCode::INTERNAL_SERVER_ERROR, Json(json!({}))),
        }
    }
    let has_read = request["messages"]
        .as_array()
        .unwrap()
        .iter()
        .any(|message| message["role"] == "tool");
    let message = if request["tools"].is_null() {
        json!({"content": scene::draft("The cause", 3).to_string()})
    } else if has_read {
        explorations.fetch_add(1, Ordering::Relaxed);
        json!({"content": "The report."})
    } else {
        let function =
            json!({"name": "read_file", "arguments": json!({"path": FAULTY_FILE}).to_string()});
        json!({"tool_calls": [{"id": "call", "function": function}]})
    };
    (
        StatusCode::OK,
        Json(json!({"choices": [{"message": message}]})),
    )
}

/// The bytes of a signed delivery, with all the fields of a real one.
pub fn delivery(action: &str, label: &str, issue: u64) -> Vec<u8> {
    let mut payload = scene::labeled(label);
    payload["action"] = action.into();
    payload["issue"]["number"] = issue.into();
    payload["issue"]["labels"] = json!([{"name": label}]);
    let body = payload.to_string();
    let length = body.len();
    let signature = sign(WEBHOOK_SECRET, &body);
    let head = format!(
        "POST /webhook HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\nx-github-event: issues\r\n\
         x-github-delivery: {action}-{label}-{issue}\r\nx-hub-signature-256: {signature}\r\n\r\n"
    );
    (head + &body).into_bytes()
}

/// One kept connection. It shares two cores with the server, so it does as little as it can.
pub struct Client(BufReader<TcpStream>);

impl Client {
    pub fn connect(server: &Server) -> Self {
        let stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn send(&mut self, request: &[u8]) -> u16 {
        self.0.get_mut().write_all(request).unwrap();
        let head: Vec<_> = (&mut self.0)
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        let length = head
            .iter()
            .find_map(|line| line.strip_prefix("content-length: "));
        self.0
            .read_exact(&mut vec![0; length.unwrap().parse().unwrap()])
            .unwrap();
        head[0][9..12].parse().unwrap()
    }
}

/// `start`, `stop` or `restart`. A stop is a crash: nothing is flushed and nobody is told.
pub fn control_postgres(action: &str) {
    let program =
        std::env::var("BUGSLEUTH_TEST_PG_CTL").expect("run the trials through .ci/with-postgres");
    let mut words = program.split(' ');
    let status = Command::new(words.next().unwrap())
        .args(words)
        .arg(action)
        .status();
    assert!(status.unwrap().success());
}
