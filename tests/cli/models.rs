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

#[test]
fn an_error_inside_a_success_is_treated_as_its_status() {
    let broke_off = |error| json!({"choices": [{"message": {"content": "The credit balance"}, "finish_reason": "error", "error": error}]});
    for body in [
        json!({"error": {"code": 429, "message": "Rate limited"}}),
        broke_off(json!({"code": 502, "message": "Provider disconnected"})),
        broke_off(json!(null)),
    ] {
        let shop = Shop::new();
        shop.model.queue([
            Reply::raw(200, body),
            read("shop/discount.py"),
            write_up(),
            Reply::text(draft()),
        ]);
        let finding =
            json_of(&mut shop.with_model("diagnose --format json --model-retries 1 report.md"));
        assert_eq!(finding["outcome"], "diagnosed");
        let requests = shop.model.requests();
        assert_eq!(requests[0].body, requests[1].body);
    }
    let shop = Shop::new();
    shop.model.queue([Reply::raw(
        200,
        broke_off(json!({"code": 402, "message": "Pay"})),
    )]);
    assert_fails(
        &mut shop.with_model("diagnose --model-retries 1 report.md"),
        1,
        &["no quota", "402"],
    );
}

#[test]
fn claude_behind_a_router_is_asked_to_cache_unless_the_router_objects() {
    for objects in [false, true] {
        let shop = Shop::new();
        if objects {
            shop.model.object(|request| {
                let is_marked = request.to_string().contains("cache_control");
                is_marked.then(|| Reply::error(400, "Unknown parameter: 'cache_control'."))
            });
        }
        shop.model
            .queue([read("shop/discount.py"), write_up(), Reply::text(draft())]);
        let mut command = shop.with_model("diagnose report.md --format json");
        command.env("BUGSLEUTH_EXPLORER", "chat:anthropic/claude-sonnet-5.6");
        assert_eq!(json_of(&mut command)["outcome"], "diagnosed");
        let second = &shop.model.requests()[1].body;
        for marked in [second, &second["messages"][0]["content"][0]] {
            assert_eq!(marked["cache_control"]["type"] == "ephemeral", !objects);
        }
    }
}

#[test]
fn moderation_is_no_bad_key() {
    let shop = Shop::new();
    let flagged = "a/b requires moderation on OpenAI. Your input was flagged for \"harassment\"";
    shop.model.queue([Reply::error(403, flagged)]);
    assert_fails(
        &mut shop.with_model("diagnose report.md"),
        1,
        &["declined to answer"],
    );
}

#[test]
fn azure_gets_the_reply_limit_by_its_new_name() {
    let shop = Shop::new();
    shop.model.object(|request| {
        let message = "Unsupported parameter: 'max_tokens' is not supported with this model. \
            Use 'max_completion_tokens' instead.";
        request
            .get("max_tokens")
            .map(|_| Reply::error(400, message))
    });
    let finding = shop.diagnose([read("shop/discount.py"), write_up(), Reply::text(draft())]);
    assert_eq!(finding["outcome"], "diagnosed");
    let requests = shop.model.requests();
    let limits: Vec<_> = requests
        .iter()
        .map(|request| request.body["max_completion_tokens"].as_u64())
        .collect();
    let limit = Some(32_000);
    assert_eq!(limits, [None, limit, limit, None, limit]);
}

#[test]
fn extra_headers_go_to_their_own_server_alone() {
    let shop = Shop::new();
    let other = ScriptedModel::start();
    for (structurer, own, expected) in [
        (&shop.model, "", Some("big-team")),
        (&other, "", None),
        (&other, "X-Workspace: small-team", Some("small-team")),
    ] {
        shop.model.queue([read("shop/discount.py"), write_up()]);
        structurer.queue([Reply::text(draft())]);
        json_of(
            shop.with_model("diagnose --format json --explorer-api-key sk-big report.md")
                .env(
                    "BUGSLEUTH_EXPLORER_HEADERS",
                    "X-Workspace: big-team\r\nAuthorization: Basic abc\n",
                )
                .env("BUGSLEUTH_STRUCTURER_URL", structurer.url())
                .env("BUGSLEUTH_STRUCTURER_HEADERS", own),
        );
        let headers = structurer.requests().pop().unwrap().headers;
        assert_eq!(
            headers
                .get("x-workspace")
                .map(|value| value.to_str().unwrap()),
            expected
        );
    }
    let headers = &shop.model.requests()[0].headers;
    assert_eq!(headers["x-workspace"], "big-team");
    assert!(headers.get_all("authorization").iter().eq(["Basic abc"]));
}

#[test]
fn no_error_shows_the_value_of_an_extra_header() {
    let shop = Shop::new();
    shop.model.queue([Reply::error(401, "Who is hush-hush?")]);
    for (headers, code, words) in [
        ("X-Gate: Bearer hush-hush", 1, "Who is [header]?"),
        (
            "A: b\nX-Gate=hush-hush",
            2,
            "BUGSLEUTH_EXPLORER_HEADERS: line 2: write each header as",
        ),
        ("X-Gate: hush-hush\u{a0}é", 2, "not printable ASCII"),
        ("Host: hush-hush", 2, "host is set by bugsleuth"),
    ] {
        let output = run(shop
            .with_model("diagnose report.md")
            .env("BUGSLEUTH_EXPLORER_HEADERS", headers));
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(code), "{stderr}");
        assert!(
            stderr.contains(words) && !stderr.contains("hush"),
            "{stderr}"
        );
    }
}
