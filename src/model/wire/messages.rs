//! Anthropic's Messages format.

use reqwest::RequestBuilder;
use serde_json::{Value, json};
use url::Url;

use super::adapter::{
    TurnRequest, WireFormat, arguments, blames_schema, count, mend_arguments, missing, visible_text,
};
use crate::model::conversation::Turn;
use crate::model::error::{ModelErrorKind, RequestError};
use crate::model::{Completion, Stop, ToolCall, ToolUse, Usage};

pub const FORMAT: WireFormat = WireFormat {
    default_url: "https://api.anthropic.com/v1",
    key_variable: "ANTHROPIC_API_KEY",
    path,
    add_headers,
    request,
    simplify,
    parse: |response, _| parse(response),
};

/// Anthropic's own clients take the address without its `/v1`, so operators give it either way.
fn path(base: &Url) -> &'static str {
    if base.path().ends_with("/v1") {
        "messages"
    } else {
        "v1/messages"
    }
}

fn add_headers(request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
    let request = request.header("anthropic-version", "2023-06-01");
    match key {
        Some(key) => request.header("x-api-key", key),
        None => request,
    }
}

fn request(next: &TurnRequest) -> Value {
    let conversation = next.conversation;
    let mut request = json!({
        "model": next.model,
        "max_tokens": next.reply_tokens,
        "system": [{"type": "text", "text": conversation.system()}],
        "messages": messages(conversation.turns()),
    });
    // Writing the cache costs extra, which only a conversation of several turns earns back.
    if !conversation.tools().is_empty() {
        // The first cache mark ends the part that all runs share. The server moves the second along
        // as the conversation grows.
        request["system"][0]["cache_control"] = json!({"type": "ephemeral"});
        request["cache_control"] = json!({"type": "ephemeral"});
        let tools = conversation.tools().iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
        });
        request["tools"] = tools.collect();
        if next.tool_use == ToolUse::Discouraged {
            request["tool_choice"] = json!({"type": "none"});
        }
    }
    if let Some(schema) = conversation.schema() {
        request["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
    }
    request
}

/// All that we say between two replies is one message, since tool results must share the next one.
fn messages(turns: &[Turn]) -> Vec<Value> {
    let is_ours = |turn: &Turn| !matches!(turn, Turn::Assistant(_));
    let blocks = |turn: &Turn| match turn {
        Turn::User(text, images) => {
            let images = images.iter().map(|image| {
                let source = json!({"type": "base64", "media_type": image.media_type, "data": &*image.base64});
                json!({"type": "image", "source": source})
            });
            images
                .chain([json!({"type": "text", "text": text})])
                .collect()
        }
        Turn::ToolResult { call_id, text } => {
            vec![json!({"type": "tool_result", "tool_use_id": call_id, "content": text})]
        }
        Turn::Assistant(content) => vec![content.clone()],
    };
    let message = |turns: &[Turn]| match turns {
        // The server may send an empty reply, but rejects a request that holds one.
        [Turn::Assistant(content)] if *content == json!([]) => None,
        [Turn::Assistant(content)] => Some(json!({"role": "assistant", "content": content})),
        ours => Some(
            json!({"role": "user", "content": ours.iter().flat_map(blocks).collect::<Value>()}),
        ),
    };
    turns
        .chunk_by(|a, b| is_ours(a) && is_ours(b))
        .filter_map(message)
        .collect()
}

/// Older models and compatible servers have no schema mode; the prompt holds the schema too.
fn simplify(request: &mut Value, error_text: &str) -> bool {
    blames_schema(error_text)
        && request
            .as_object_mut()
            .is_some_and(|fields| fields.shift_remove("output_config").is_some())
}

pub fn parse(response: &Value) -> Result<Completion, RequestError> {
    let mut blocks = response["content"]
        .as_array()
        .ok_or_else(|| missing(response, "content"))?
        .clone();
    let stop = match response["stop_reason"].as_str() {
        Some("refusal") => return Err(ModelErrorKind::Refused.with("refusal")),
        Some("max_tokens" | "model_context_window_exceeded") => Stop::CutOff,
        Some("schema_enforcement_failed") => {
            blocks.clear();
            Stop::Finished
        }
        _ => Stop::Finished,
    };
    let calls = blocks
        .iter()
        .filter(|block| block["type"] == "tool_use")
        .map(|call| ToolCall {
            id: call["id"].as_str().unwrap_or_default().into(),
            name: call["name"].as_str().unwrap_or_default().into(),
            arguments: arguments(&call["input"]),
        });
    let calls = calls.collect();
    for call in blocks
        .iter_mut()
        .filter(|block| block["type"] == "tool_use")
    {
        mend_arguments(call, "input", json!({}));
    }
    let cached_tokens = count(response, "/usage/cache_read_input_tokens");
    let cache_write_tokens = count(response, "/usage/cache_creation_input_tokens");
    let raw = Value::from(blocks);
    Ok(Completion {
        text: visible_text(&raw),
        calls,
        stop,
        usage: Usage {
            // Unlike OpenAI's, this count leaves out what the cache read or wrote.
            input_tokens: count(response, "/usage/input_tokens")
                .saturating_add(cached_tokens)
                .saturating_add(cache_write_tokens),
            cached_tokens,
            cache_write_tokens,
            output_tokens: count(response, "/usage/output_tokens"),
            ..Usage::default()
        },
        raw,
    })
}
