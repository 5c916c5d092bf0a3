//! The Responses and Messages formats, against a server that rejects what their vendors reject.

use std::collections::VecDeque;
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::model::{Reply, is_json_object, serve};
use crate::shop::{Shop, assert_fails, draft, json_of};

#[derive(Default)]
struct Vendor {
    /// Status and body.
    replies: VecDeque<(u16, Value)>,
    requests: Vec<Value>,
    /// The last request with tools, and then its history with our reply added.
    last: Option<(Value, Vec<Value>)>,
}

type Shared = Arc<Mutex<Vendor>>;

fn explorer(
    shop: &Shop,
    model: &str,
    replies: impl IntoIterator<Item = (u16, Value)>,
) -> (Command, Shared) {
    let vendor = Shared::default();
    vendor.lock().unwrap().replies.extend(replies);
    let url = serve(Router::new().fallback(answer).with_state(vendor.clone()));
    let mut command = shop.command("diagnose --format json report.md");
    command
        .env("BUGSLEUTH_EXPLORER", model)
        .env("BUGSLEUTH_EXPLORER_URL", format!("{url}/v1"))
        .env("BUGSLEUTH_EXPLORER_API_KEY", "key");
    (command, vendor)
}

async fn answer(
    State(vendor): State<Shared>,
    uri: Uri,
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Response {
    let mut vendor = vendor.lock().unwrap();
    vendor.requests.push(request.clone());
    let has = |name: &str, value: &str| headers.get(name).is_some_and(|sent| sent == value);
    let (field, checked) = match uri.path() {
        "/v1/messages" if has("x-api-key", "key") && has("anthropic-version", "2023-06-01") => {
            ("messages", check_messages(&request))
        }
        "/v1/responses" if has("authorization", "Bearer key") => {
            ("input", check_responses(&request))
        }
        _ => return StatusCode::UNAUTHORIZED.into_response(),
    };
    let mut history = request[field].as_array().unwrap().clone();
    let is_altered = vendor
        .last
        .as_ref()
        .filter(|_| request["tools"].is_array())
        .is_some_and(|(last, earlier)| {
            !history.starts_with(earlier)
                || ["system", "instructions", "tools"]
                    .iter()
                    .any(|fixed| last[fixed] != request[fixed])
        });
    if let Err(fault) = checked.and(if is_altered {
        Err("the history or a signature was altered")
    } else {
        Ok(())
    }) {
        return (
            StatusCode::BAD_REQUEST,
            Json(json!({"error": {"message": fault}})),
        )
            .into_response();
    }
    let (status, reply) = vendor.replies.pop_front().expect("a reply is queued");
    if status == 200 {
        let items = reply["output"]
            .as_array()
            .filter(|items| items.last().is_some_and(|last| last["type"] != "reasoning"));
        history.extend(items.into_iter().flatten().cloned().map(|mut item| {
            if has_broken_arguments(&item) {
                item["arguments"] = "{}".into();
            }
            item
        }));
        if reply["content"][0].is_object() && reply["stop_reason"] != "schema_enforcement_failed" {
            history.push(json!({"role": "assistant", "content": reply["content"]}));
        }
        vendor.last = Some((request, history));
    }
    (
        StatusCode::from_u16(status).unwrap(),
        [("retry-after-ms", "1")],
        Json(reply),
    )
        .into_response()
}

fn check_messages(request: &Value) -> Result<(), &'static str> {
    let mut unanswered: Vec<&Value> = Vec::new();
    for message in request["messages"].as_array().unwrap() {
        let blocks = message["content"]
            .as_array()
            .filter(|blocks| !blocks.is_empty())
            .ok_or("a message is empty")?;
        let results = blocks
            .iter()
            .take_while(|block| block["type"] == "tool_result");
        if !results.map(|result| &result["tool_use_id"]).eq(unanswered) {
            return Err("tool results must open the very next message");
        }
        unanswered = blocks
            .iter()
            .filter(|block| block["type"] == "tool_use")
            .map(|call| &call["id"])
            .collect();
    }
    let forces_a_tool = ["any", "tool"]
        .iter()
        .any(|kind| request["tool_choice"]["type"] == *kind);
    (unanswered.is_empty() && request["max_tokens"].is_u64() && !forces_a_tool)
        .then_some(())
        .ok_or("invalid request")
}

fn has_broken_arguments(item: &Value) -> bool {
    item["type"] == "function_call" && !is_json_object(&item["arguments"])
}

fn check_responses(request: &Value) -> Result<(), &'static str> {
    let items = request["input"].as_array().unwrap();
    let ids = |kind: &'static str| {
        items
            .iter()
            .filter(move |item| item["type"] == kind)
            .map(|item| &item["call_id"])
    };
    if items.iter().any(has_broken_arguments) {
        return Err("failed to parse tool call arguments as JSON");
    }
    if !ids("function_call").eq(ids("function_call_output")) {
        return Err("no tool output found for a function call");
    }
    if items
        .windows(2)
        .any(|pair| pair[0]["type"] == "reasoning" && pair[1]["role"] == "user")
    {
        return Err("reasoning was provided without its required following item");
    }
    (request["store"] == false)
        .then_some(())
        .ok_or("the code would be stored")
}

fn message(content: Value, stop: &str) -> (u16, Value) {
    let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200, "output_tokens": 50});
    (
        200,
        json!({"content": content, "stop_reason": stop, "usage": usage}),
    )
}

fn message_text(text: impl ToString) -> (u16, Value) {
    message(
        json!([{"type": "text", "text": text.to_string()}]),
        "end_turn",
    )
}

fn message_calls() -> (u16, Value) {
    let call = |id, path| json!({"type": "tool_use", "id": id, "name": "read_file", "input": {"path": path}});
    let thoughts = [
        json!({"type": "thinking", "thinking": "", "signature": "s1"}),
        json!({"type": "redacted_thinking", "data": "s2"}),
    ];
    message(
        json!([
            thoughts[0],
            thoughts[1],
            call("a", "shop/cart.py"),
            call("b", "shop/discount.py")
        ]),
        "tool_use",
    )
}

fn reasoning() -> Value {
    json!({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "s1"})
}

fn response(item: Value) -> (u16, Value) {
    let usage = json!({"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 400}, "output_tokens": 100});
    (
        200,
        json!({"status": "completed", "error": null, "output": [reasoning(), item], "usage": usage}),
    )
}

fn response_text(text: impl ToString) -> (u16, Value) {
    response(
        json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text.to_string()}]}),
    )
}

fn response_call() -> (u16, Value) {
    response(
        json!({"type": "function_call", "call_id": "a", "name": "read_file", "arguments": r#"{"path": "shop/discount.py"}"#}),
    )
}

fn error(status: u16, message: &str) -> (u16, Value) {
    (status, json!({"error": {"message": message}}))
}

fn failed_response(code: &str) -> (u16, Value) {
    (
        200,
        json!({"status": "failed", "error": {"code": code, "message": "Failed"}, "output": []}),
    )
}

fn failed_message(kind: &str) -> (u16, Value) {
    (
        200,
        json!({"type": "error", "error": {"type": kind, "message": "Failed"}}),
    )
}

#[test]
fn every_format_survives_an_error_inside_a_success_and_a_broken_call() {
    let broken = json!({"type": "function_call", "call_id": "b", "name": "grep", "arguments": "{"});
    let responses = vec![
        failed_response("server_error"),
        response(broken),
        response_call(),
        response_text("The write-up."),
        response_text(draft()),
    ];
    let messages = vec![
        failed_message("overloaded_error"),
        message_calls(),
        message_text("The write-up."),
        message_text(draft()),
    ];
    for (model, replies) in [("openai:a", responses), ("anthropic:a", messages)] {
        let shop = Shop::new();
        let (mut command, _) = explorer(&shop, model, replies);
        assert_eq!(json_of(&mut command)["outcome"], "diagnosed");
    }
}

#[test]
fn messages_survive_overload_and_empty_discarded_and_cut_off_replies() {
    let shop = Shop::new();
    let replies = [
        error(529, "Overloaded"),
        message_calls(),
        message(json!([]), "end_turn"),
        message(
            json!([{"type": "text", "text": "The cause is"}]),
            "max_tokens",
        ),
        message_text("The write-up."),
        message(
            json!([{"type": "text", "text": "{"}]),
            "schema_enforcement_failed",
        ),
        message_text(draft()),
    ];
    let (mut command, vendor) = explorer(&shop, "anthropic:claude-sonnet-5-6", replies);
    let finding = json_of(&mut command);
    assert_eq!(finding["outcome"], "diagnosed");
    assert_eq!(
        (
            &finding["usage"]["input_tokens"],
            &finding["usage"]["cached_tokens"]
        ),
        (&json!(7_800), &json!(6_000))
    );
    assert!((finding["usage"]["cost_usd"].as_f64().unwrap() - 0.0084).abs() < 1e-9);

    let requests = &vendor.lock().unwrap().requests;
    assert!(
        requests[1]["cache_control"].is_object()
            && requests[1]["system"][0]["cache_control"].is_object()
    );
    assert_eq!(
        requests[5]["messages"][0]["content"][0]["text"],
        "The write-up."
    );
    assert_eq!(
        requests[5]["output_config"]["format"]["schema"]["additionalProperties"],
        false
    );
}

#[test]
fn a_schema_that_is_too_much_for_the_server_is_left_out() {
    for complaint in [
        "The compiled grammar is too large, which would cause performance issues.",
        "Schema is too complex for compilation.",
    ] {
        let shop = Shop::new();
        let replies = [
            message_calls(),
            message_text("The write-up."),
            error(400, complaint),
            message_text(draft()),
        ];
        let (mut command, vendor) = explorer(&shop, "anthropic:a", replies);
        assert_eq!(json_of(&mut command)["outcome"], "diagnosed");
        assert!(vendor.lock().unwrap().requests[3]["output_config"].is_null());
    }
}

#[test]
fn responses_replay_reasoning_but_not_what_was_cut_off() {
    let shop = Shop::new();
    let cut_off = json!({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "output": [reasoning()]});
    let replies = [
        error(429, "Slow down"),
        response_call(),
        (200, cut_off),
        response_text("The write-up."),
        response_text(draft()),
    ];
    let (mut command, vendor) = explorer(&shop, "openai:gpt-6.2-sol", replies);
    assert_eq!(json_of(&mut command)["usage"]["cached_tokens"], 1_200);

    let requests = &vendor.lock().unwrap().requests;
    assert_eq!(
        requests[1]["include"],
        json!(["reasoning.encrypted_content"])
    );
    assert!(requests[3]["input"].to_string().contains("cut off"));
    assert_eq!(requests[4]["text"]["format"]["strict"], true);
}

#[test]
fn the_structurer_may_be_another_providers_and_gets_no_key_of_the_explorers() {
    let shop = Shop::new();
    shop.model.queue([Reply::text(draft())]);
    let (mut command, _) = explorer(
        &shop,
        "anthropic:big",
        [message_calls(), message_text("The write-up.")],
    );
    command
        .env("BUGSLEUTH_STRUCTURER", "chat:small")
        .env("BUGSLEUTH_STRUCTURER_URL", shop.model.url());
    assert_eq!(json_of(&mut command)["outcome"], "diagnosed");
    assert_eq!(shop.model.requests()[0].authorization, None);
}

#[test]
fn a_refusal_a_spent_quota_and_a_bad_key_are_named_and_not_retried() {
    let refusal =
        response(json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}));
    for (model, reply, words) in [
        ("anthropic:a", message(json!([]), "refusal"), "declined"),
        (
            "anthropic:a",
            error(400, "Your credit balance is too low"),
            "no quota",
        ),
        (
            "anthropic:a",
            error(401, "invalid x-api-key"),
            "refused the key",
        ),
        ("openai:a", refusal, "declined"),
        (
            "openai:a",
            failed_response("insufficient_quota"),
            "no quota",
        ),
        (
            "anthropic:a",
            failed_message("authentication_error"),
            "refused the key",
        ),
        (
            "openai:a",
            (429, json!({"error": {"type": "insufficient_quota"}})),
            "no quota",
        ),
    ] {
        let shop = Shop::new();
        let (mut command, vendor) = explorer(&shop, model, [reply]);
        assert_fails(&mut command, 1, &[words]);
        assert_eq!(vendor.lock().unwrap().requests.len(), 1);
    }
}

#[test]
fn the_fake_rejects_a_dropped_signature_and_an_unanswered_call() {
    let (_, reply) = message_calls();
    let asked = json!({"role": "assistant", "content": reply["content"]});
    assert!(check_messages(&json!({"max_tokens": 1, "messages": [asked]})).is_err());
    assert!(
        check_responses(&json!({"store": false, "input": response_call().1["output"]})).is_err()
    );

    let shop = Shop::new();
    let (mut command, vendor) = explorer(&shop, "anthropic:a", []);
    vendor.lock().unwrap().last = Some((Value::Null, vec![asked]));
    assert_fails(&mut command, 1, &["signature was altered"]);
}
