//! Caps on tokens and cost, and small context windows.

use serde_json::{Value, json};

use crate::model::{Objection, Reply};
use crate::shop::{Shop, assert_fails, draft, json_of, read, stdout_of, write_up};

fn tokens_in(request: &Value) -> usize {
    request["messages"].to_string().len() / 3
}

#[test]
fn a_cap_sends_the_explorer_to_its_report_and_holds() {
    for cap in ["--max-tokens 30000", "--max-cost 0.03"] {
        let shop = Shop::new();
        shop.write(
            "prices.json",
            "\u{feff}{\"big\": {\"input\": 1, \"output\": 1}}\r\n",
        );
        shop.model.queue([
            read("shop/discount.py").using(9_000),
            write_up().using(9_500),
            Reply::text(draft()).using(1_000),
        ]);
        let finding = json_of(&mut shop.with_model(&format!(
            "diagnose --format json --prices prices.json {cap} report.md"
        )));
        assert_eq!(finding["outcome"], "diagnosed");
        assert!((finding["usage"]["cost_usd"].as_f64().unwrap() - 0.0195).abs() < 1e-9);
        assert!(shop.told(1, "user")[1].contains("Write your report now"));
        assert_eq!(shop.model.requests()[1].body["tool_choice"], "none");
    }
}

#[test]
fn a_call_that_a_cap_cannot_pay_for_is_not_made() {
    let shop = Shop::new();
    let diagnose = |cap: u32| {
        json_of(&mut shop.with_model(&format!(
            "diagnose --format json --max-tokens {cap} report.md"
        )))
    };
    assert_eq!(diagnose(500)["reason"], "budget");
    assert!(shop.model.requests().is_empty());

    shop.model.queue([write_up().using(3_900)]);
    assert_eq!(diagnose(4_000)["reason"], "budget");
    let request = &shop.model.requests()[0].body;
    assert!(tokens_in(request) + request["max_tokens"].as_u64().unwrap() as usize <= 4_000);
}

#[test]
fn a_cap_on_cost_needs_a_price_and_a_price_file_must_be_sound() {
    let shop = Shop::new();
    assert_fails(
        &mut shop.with_model("diagnose --max-cost 1 report.md"),
        2,
        &["price of big"],
    );
    shop.write("prices.json", r#"{"big": {"input": 1}}"#);
    assert_fails(
        &mut shop.with_model("diagnose --prices prices.json report.md"),
        1,
        &["prices.json", "output"],
    );

    shop.write("prices.json", r#"{"big": {"input": 2, "output": 8}}"#);
    shop.model
        .queue([write_up().using(1_000), Reply::text(draft()).using(1_000)]);
    assert!(
        stdout_of(&mut shop.with_model("diagnose --prices prices.json report.md"))
            .contains("$0.0040")
    );
}

#[test]
fn a_small_window_shrinks_the_run_whether_it_is_set_or_learned() {
    let complaint = json!({"error": {"message": "request (9000 tokens) exceeds the available context size (4096 tokens)"}});
    for is_set in [true, false] {
        let shop = Shop::new();
        let long: String = (0..2_000)
            .map(|number| format!("def coupon_{number}():\n    return {number}\n"))
            .collect();
        shop.repository.commit(&[("shop/long.py", &long)]);
        shop.model
            .queue((!is_set).then(|| Reply::raw(400, &complaint)));
        shop.model.queue([
            read("shop/long.py"),
            write_up(),
            Reply::text(json!({"affected_files": []})),
        ]);
        let flag = if is_set { " --context-tokens 4096" } else { "" };
        json_of(&mut shop.with_model(&format!("diagnose --format json report.md{flag}")));

        for request in &shop.model.requests()[usize::from(!is_set)..][..2] {
            assert!(
                tokens_in(&request.body) + request.body["max_tokens"].as_u64().unwrap() as usize
                    <= 4_096
            );
        }
    }
}

#[test]
fn a_window_too_small_for_any_run_is_named() {
    let shop = Shop::new();
    shop.model
        .queue(vec![Reply::raw(400, "Exceeds the context size"); 3]);
    assert_fails(
        &mut shop.with_model("diagnose report.md"),
        1,
        &["context window", "BUGSLEUTH_CONTEXT_TOKENS"],
    );
}

#[test]
fn the_map_and_the_funnel_can_be_switched_off() {
    let shop = Shop::new();
    let greps: Vec<_> = (0..51)
        .map(|number| ("grep", json!({"pattern": format!("x{number}")})))
        .collect();
    shop.model.queue([
        Reply::calls(&greps),
        write_up(),
        Reply::text(json!({"affected_files": []})),
    ]);
    json_of(&mut shop.with_model("diagnose --format json --no-map --no-funnel report.md"));
    assert!(!shop.told(0, "user")[0].contains("Repository map"));
    let refused = shop
        .told(1, "tool")
        .iter()
        .position(|result| result.contains("Refused"));
    assert_eq!(refused, Some(50));
}

/// As xAI and Gemini bill a reply: the reasoning is in the total alone.
fn after_thinking(reply: Reply) -> Reply {
    reply.with_usage(
        json!({"prompt_tokens": 2_000, "completion_tokens": 100, "total_tokens": 22_000}),
    )
}

#[test]
fn hidden_reasoning_is_paid_for_but_takes_no_room_in_the_window() {
    let shop = Shop::new();
    shop.model
        .queue([read("shop/discount.py"), write_up(), Reply::text(draft())].map(after_thinking));
    let finding = json_of(&mut shop.with_model(
        "diagnose --format json --explorer chat:grok-4.7 --context-tokens 22000 report.md",
    ));
    assert_eq!(finding["outcome"], "diagnosed");
    assert_eq!(finding["usage"]["output_tokens"], 60_000);
    assert!((finding["usage"]["cost_usd"].as_f64().unwrap() - 0.372).abs() < 1e-9);
}

#[test]
fn hidden_reasoning_counts_against_a_cap() {
    let shop = Shop::new();
    shop.model.queue([after_thinking(read("shop/discount.py"))]);
    let finding =
        json_of(&mut shop.with_model(
            "diagnose --format json --explorer chat:grok-4.7 --max-cost 0.125 report.md",
        ));
    assert_eq!(finding["reason"], "budget");
    let requests = shop.model.requests();
    assert_eq!(requests.len(), 1);
    assert!(requests[0].body["max_tokens"].as_f64().unwrap() * 6e-6 < 0.125);
}

#[test]
fn a_routers_dotted_name_and_cached_tokens_have_their_prices() {
    let usage = json!({"prompt_tokens": 1_000, "prompt_tokens_details": {"cached_tokens": 1_000}});
    for (model, cost) in [
        ("anthropic/claude-sonnet-5.6", 0.0004),
        ("x-ai/grok-4.7", 0.001),
    ] {
        let shop = Shop::new();
        let replies = [write_up(), Reply::text(json!({"affected_files": []}))];
        shop.model
            .queue(replies.map(|reply| reply.with_usage(usage.clone())));
        let arguments = format!("diagnose --format json --explorer chat:{model} report.md");
        let finding = json_of(&mut shop.with_model(&arguments));
        assert!((finding["usage"]["cost_usd"].as_f64().unwrap() - cost).abs() < 1e-9);
    }
}

#[test]
fn a_reply_has_room_to_think_unless_the_server_refuses_that_much() {
    fn over(request: &Value, most: u64, status: u16, message: &str) -> Option<Reply> {
        (request["max_tokens"].as_u64()? > most).then(|| Reply::error(status, message))
    }
    let servers: [(Objection, u64); 6] = [
        (|_| None, 32_000),
        (
            |request| {
                over(
                    request,
                    16_384,
                    400,
                    "max_tokens is too large: 32000. This model supports at most 16384 completion tokens",
                )
            },
            16_384,
        ),
        (
            |request| {
                over(
                    request,
                    4_096,
                    400,
                    "max_tokens: 32000 > 4096, which is the maximum allowed",
                )
            },
            4_096,
        ),
        (
            |request| {
                over(
                    request,
                    18_755,
                    402,
                    "This request requires more credits, or fewer max_tokens. You requested up to 32000 tokens, but can only afford 18755.",
                )
            },
            18_755,
        ),
        (
            |request| over(request, 9_000, 422, "Invalid max_tokens value"),
            8_192,
        ),
        // This server counts more tokens in the prompt than we estimate.
        (
            |request| {
                over(
                    request,
                    20_000,
                    400,
                    "This model's maximum context length is 32768 tokens",
                )
            },
            8_192,
        ),
    ];
    for (objection, limit) in servers {
        let shop = Shop::new();
        shop.model.object(objection);
        let finding = shop.diagnose([read("shop/discount.py"), write_up(), Reply::text(draft())]);
        assert_eq!(finding["outcome"], "diagnosed");
        let mut requests = shop.model.requests();
        requests.retain(|request| request.body["messages"][2]["role"] == "assistant");
        assert_eq!(requests.len(), 1);
        assert_eq!(requests[0].body["max_tokens"], limit);
    }
}

#[test]
fn not_everything_that_is_too_long_is_the_prompt() {
    let shop = Shop::new();
    shop.model
        .queue([Reply::error(400, "Invalid 'tool_call_id': string too long")]);
    assert_fails(
        &mut shop.with_model("diagnose report.md"),
        1,
        &["rejected the request"],
    );
}
