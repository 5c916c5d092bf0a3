//! Logs and metrics.

use serde_json::Value;

use crate::scene::{Scene, labeled, whole_run};
use crate::support::server::Server;

#[test]
fn json_logs_carry_the_ids_and_metrics_count_the_run() {
    let (scene, _) = Scene::new();
    std::fs::write(
        scene.path("prices.json"),
        r#"{"scripted": {"input": 125, "output": 0}}"#,
    )
    .unwrap();
    scene
        .model
        .queue(whole_run("A cause", 3).map(|reply| reply.using(1_000)));
    let mut command = scene.serve();
    let server = Server::start(
        command
            .env("BUGSLEUTH_LOG_FORMAT", "json")
            .env("BUGSLEUTH_PRICES", scene.path("prices.json")),
    );
    let headers = [
        ("x-github-event", "issues"),
        ("x-github-delivery", "guid-1"),
    ];
    server.post_signed(&headers, &labeled("bug").to_string());

    server.wait_for("done", 1);
    let (_, metrics) = server.get("/metrics");
    let log = server.into_log();
    let lines: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let done = lines
        .iter()
        .find(|line| line["message"] == "job done")
        .unwrap();
    assert!(
        done["span"]["id"] == 1 && done["span"]["delivery"] == "guid-1",
        "{done}"
    );
    assert!(
        lines
            .iter()
            .any(|line| line["message"] == "stored" && line["delivery"] == "guid-1")
    );

    for line in [
        r#"bugsleuth_queue_jobs{state="waiting"} 0"#,
        "bugsleuth_queue_oldest_seconds 0",
        r#"bugsleuth_step_seconds_count{step="model"} 1"#,
        r#"bugsleuth_outcomes_total{outcome="diagnosed"} 1"#,
        r#"bugsleuth_tokens_total{kind="input"} 3000"#,
        "bugsleuth_cost_usd_total 0.37",
    ] {
        assert!(metrics.contains(line), "no {line} in {metrics}");
    }
}
