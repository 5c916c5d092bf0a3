//! Which server gets what, and what the user reads when one fails.

use std::net::TcpListener;

use serde_json::json;

use crate::model::{Reply, ScriptedModel};
use crate::repository::run;
use crate::shop::{Shop, assert_fails, draft, json_of, read, write_up};

#[test]
fn no_code_goes_to_a_model_that_was_not_named() {
    let shop = Shop::new();
    let mut command = shop.with_model("diagnose --format json report.md");
    command
        .env_remove("BUGSLEUTH_EXPLORER")
        .env("OPENAI_API_KEY", "sk-unused");
    assert_eq!(json_of(&mut command)["outcome"], "suspects_only");
    assert!(shop.model.requests().is_empty());
}

#[test]
fn the_structurer_gets_the_write_up_and_neither_the_code_nor_the_explorers_key() {
    let shop = Shop::new();
    let cheap = ScriptedModel::start();
    shop.model.queue([read("shop/discount.py"), write_up()]);
    cheap.queue([Reply::text(draft())]);
    let mut command = shop.with_model(
        "diagnose --format json --explorer-api-key sk-big --structurer chat:small report.md",
    );
    assert_eq!(
        json_of(command.args(["--structurer-url", cheap.url()]))["outcome"],
        "diagnosed"
    );

    assert_eq!(
        shop.model.requests()[0].authorization.as_deref(),
        Some("Bearer sk-big")
    );
    let request = &cheap.requests()[0];
    assert_eq!(
        (&request.body["model"], &request.authorization),
        (&json!("small"), &None)
    );
    let body = request.body.to_string();
    assert!(body.contains("subtracted as an amount") && !body.contains("price - percent"));
}

#[test]
fn each_failure_of_the_server_names_its_cause_and_remedy() {
    let error = |status, message: &str| Reply::raw(status, json!({"error": {"message": message}}));
    for (reply, words) in [
        (
            error(401, "Wrong key sk-big"),
            [
                "refused the key",
                "Wrong key [key]",
                "BUGSLEUTH_EXPLORER_API_KEY",
            ],
        ),
        (
            error(404, "No such model"),
            ["big", "was not found", "check the name"],
        ),
        (
            error(503, "Loading"),
            ["overloaded", "HTTP 503", "try again"],
        ),
        (
            Reply::raw(200, "<html>"),
            ["not a reply", "broken JSON", "BUGSLEUTH_EXPLORER_URL"],
        ),
        (
            Reply::raw(200, json!({"choices": []})),
            ["not a reply", "big", "BUGSLEUTH_EXPLORER_URL"],
        ),
    ] {
        let shop = Shop::new();
        shop.model.queue([reply]);
        assert_fails(
            &mut shop.with_model("diagnose --explorer-api-key sk-big report.md"),
            1,
            &words,
        );
    }
}

#[test]
fn a_busy_server_is_tried_again() {
    let shop = Shop::new();
    shop.model.queue([
        Reply::raw(503, ""),
        write_up(),
        Reply::text(json!({"affected_files": []})),
    ]);
    assert!(
        run(&mut shop.with_model("diagnose --model-retries 1 report.md"))
            .status
            .success()
    );
}

#[test]
fn a_server_that_is_silent_or_down_does_not_hang_the_run() {
    let shop = Shop::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let command =
        |flags: &str| shop.with_model(&format!("diagnose --explorer-url {url} {flags} report.md"));
    assert_fails(
        &mut command("--model-timeout 200ms"),
        1,
        &["did not answer in time"],
    );
    assert_eq!(
        json_of(&mut command("--explore-timeout 200ms --format json"))["reason"],
        "budget"
    );
    drop(listener);
    assert_fails(
        &mut command("--format json"),
        1,
        &["cannot be reached", "BUGSLEUTH_EXPLORER_URL"],
    );
}
