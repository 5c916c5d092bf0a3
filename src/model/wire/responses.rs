//! OpenAI's Responses format, with nothing stored on the server.

use serde_json::{Value, json};

use super::adapter::{
    TurnRequest, WireFormat, arguments, bearer_header, billed_output, count, mend_arguments,
    missing, visible_text,
};
use crate::model::conversation::Turn;
use crate::model::error::{ModelErrorKind, RequestError};
use crate::model::{Completion, Stop, ToolCall, ToolUse, Usage};

pub const FORMAT: WireFormat = WireFormat {
    default_url: "https://api.openai.com/v1",
    key_variable: "OPENAI_API_KEY",
    path: |_| "responses",
    add_headers: bearer_header,
    request,
    simplify,
    parse: |response, next| parse(response, next.reply_tokens),
};

fn request(next: &TurnRequest) -> Value {
    let conversation = next.conversation;
    let input = conversation.turns().iter().flat_map(|turn| match turn {
        Turn::User(text, images) if images.is_empty() => vec![json!({"role": "user", "content": text})],
        Turn::User(text, images) => {
            let images = images.iter().map(|image| json!({"type": "input_image", "image_url": image.data_url(), "detail": "auto"}));
            let content: Value = images.chain([json!({"type": "input_text", "text": text})]).collect();
            vec![json!({"role": "user", "content": content})]
        }
        Turn::Assistant(items) => items.as_array().cloned().unwrap_or_default(),
        Turn::ToolResult { call_id, text } => {
            vec![json!({"type": "function_call_output", "call_id": call_id, "output": text})]
        }
    });
    let mut request = json!({
        "model": next.model,
        "instructions": conversation.system(),
        "input": input.collect::<Value>(),
        "max_output_tokens": next.reply_tokens,
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": conversation.cache_key(),
    });
    if !conversation.tools().is_empty() {
        // Strict mode would make the optional arguments required.
        let tools = conversation.tools().iter().map(|tool| {
            json!({"type": "function", "name": tool.name, "description": tool.description,
                "parameters": tool.parameters, "strict": false})
        });
        request["tools"] = tools.collect();
        if next.tool_use == ToolUse::Discouraged {
            request["tool_choice"] = "none".into();
        }
    }
    if let Some(schema) = conversation.schema() {
        request["text"] = json!({"format": {"type": "json_schema", "name": "answer", "strict": true, "schema": schema}});
    }
    request
}

/// A model that does not reason has no reasoning to include, and says so.
fn simplify(request: &mut Value, error_text: &str) -> bool {
    error_text
        .to_lowercase()
        .contains("encrypted content is not supported")
        && request
            .as_object_mut()
            .is_some_and(|fields| fields.shift_remove("include").is_some())
}

pub fn parse(response: &Value, reply_tokens: u64) -> Result<Completion, RequestError> {
    let mut items = response["output"]
        .as_array()
        .ok_or_else(|| missing(response, "output"))?
        .clone();
    // The server rejects reasoning that no output follows, so what was cut off is dropped.
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    let with_type = |kind: &'static str| items.iter().filter(move |item| item["type"] == kind);
    let parts: Vec<_> = with_type("message")
        .filter_map(|item| item["content"].as_array())
        .flatten()
        .cloned()
        .collect();
    if let Some(refusal) = parts.iter().find_map(|part| part["refusal"].as_str()) {
        return Err(ModelErrorKind::Refused.with(refusal));
    }
    let input_tokens = count(response, "/usage/input_tokens");
    let output_tokens = count(response, "/usage/output_tokens");
    let usage = Usage {
        input_tokens,
        cached_tokens: count(response, "/usage/input_tokens_details/cached_tokens"),
        cache_write_tokens: count(response, "/usage/input_tokens_details/cache_write_tokens"),
        output_tokens: billed_output(response, input_tokens, output_tokens),
        ..Usage::default()
    };
    let stop = match response["incomplete_details"]["reason"].as_str() {
        Some("content_filter") => return Err(ModelErrorKind::Refused.with("content filter")),
        Some(_) => Stop::CutOff,
        // llama.cpp calls a cut-off reply completed.
        None if output_tokens >= reply_tokens => Stop::CutOff,
        None => Stop::Finished,
    };
    let calls = with_type("function_call").map(|call| ToolCall {
        id: call["call_id"].as_str().unwrap_or_default().into(),
        name: call["name"].as_str().unwrap_or_default().into(),
        arguments: arguments(&call["arguments"]),
    });
    let calls = calls.collect();
    for call in items
        .iter_mut()
        .filter(|item| item["type"] == "function_call")
    {
        mend_arguments(call, "arguments", "{}".into());
    }
    Ok(Completion {
        text: visible_text(&parts.into()),
        calls,
        stop,
        usage,
        raw: items.into(),
    })
}
