//! The Chat Completions format, as OpenAI and the servers compatible with it speak it.

use serde_json::{Value, json};

use super::adapter::{
    TurnRequest, WireFormat, arguments, bearer_header, billed_output, blames_schema, count,
    mend_arguments, missing, visible_text,
};
use crate::model::conversation::Turn;
use crate::model::error::{ModelErrorKind, RequestError};
use crate::model::{Completion, Stop, ToolCall, ToolUse, Usage};

pub const FORMAT: WireFormat = WireFormat {
    default_url: "https://api.openai.com/v1",
    key_variable: "OPENAI_API_KEY",
    path: |_| "chat/completions",
    add_headers: bearer_header,
    request,
    simplify,
    parse: |response, next| parse(response, next.conversation.turns().len()),
};

fn request(next: &TurnRequest) -> Value {
    let conversation = next.conversation;
    let mut messages = vec![json!({"role": "system", "content": conversation.system()})];
    messages.extend(conversation.turns().iter().map(|turn| match turn {
        Turn::User(text, images) if images.is_empty() => json!({"role": "user", "content": text}),
        Turn::User(text, images) => {
            let images = images
                .iter()
                .map(|image| json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
            let content: Value = images
                .chain([json!({"type": "text", "text": text})])
                .collect();
            json!({"role": "user", "content": content})
        }
        Turn::Assistant(raw) => raw.clone(),
        Turn::ToolResult { call_id, text } => {
            json!({"role": "tool", "tool_call_id": call_id, "content": text})
        }
    }));
    let mut request = json!({"model": next.model, "messages": messages});
    // OpenAI's reasoning models reject the old name, and Ollama ignores the new one.
    let is_openai = next.url.host() == FORMAT.default_url().host();
    if is_openai {
        request["max_completion_tokens"] = next.reply_tokens.into();
        request["prompt_cache_key"] = conversation.cache_key().into();
    } else {
        request["max_tokens"] = next.reply_tokens.into();
    }
    if !conversation.tools().is_empty() {
        let tools = conversation.tools().iter().map(|tool| {
            let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
            json!({"type": "function", "function": function})
        });
        request["tools"] = tools.collect();
        // Claude caches only where it is asked to, also behind a router. The marks are those of
        // the Messages format.
        if next.model.starts_with("anthropic/") {
            let mark = json!({"type": "ephemeral"});
            request["messages"][0]["content"] =
                json!([{"type": "text", "text": conversation.system(), "cache_control": mark}]);
            request["cache_control"] = mark;
        }
        if next.tool_use == ToolUse::Discouraged {
            request["tool_choice"] = "none".into();
        }
    }
    if let Some(schema) = conversation.schema() {
        let format = json!({"name": "answer", "strict": true, "schema": schema});
        request["response_format"] = json!({"type": "json_schema", "json_schema": format});
    }
    request
}

fn simplify(request: &mut Value, error_text: &str) -> bool {
    // Azure serves OpenAI's reasoning models under any host and name, so only its error tells.
    let wants_new_name = error_text.contains("max_completion_tokens")
        && error_text.to_lowercase().contains("unsupported");
    if wants_new_name
        && let Some(limit) = request
            .as_object_mut()
            .and_then(|fields| fields.shift_remove("max_tokens"))
    {
        request["max_completion_tokens"] = limit;
        return true;
    }
    if error_text.contains("cache_control")
        && (request.as_object_mut())
            .is_some_and(|fields| fields.shift_remove("cache_control").is_some())
    {
        let system = &mut request["messages"][0]["content"];
        *system = system[0]["text"].take();
        return true;
    }
    // Some servers have JSON output but no schemas; the prompt holds the schema too.
    let lacks_schemas =
        request["response_format"]["type"] == "json_schema" && blames_schema(error_text);
    if lacks_schemas {
        request["response_format"] = json!({"type": "json_object"});
    }
    lacks_schemas
}

/// `position` is the reply's place in the conversation, which makes ids for calls that lack one.
pub fn parse(response: &Value, position: usize) -> Result<Completion, RequestError> {
    let choice = &response["choices"][0];
    let Value::Object(mut message) = choice["message"].clone() else {
        return Err(missing(response, "choices"));
    };
    message.entry("role").or_insert("assistant".into());
    let mut message = Value::Object(message);
    if let Some(refusal) = message["refusal"]
        .as_str()
        .filter(|refusal| !refusal.is_empty())
    {
        return Err(ModelErrorKind::Refused.with(refusal));
    }
    let stop = match choice["finish_reason"].as_str() {
        Some("content_filter") => return Err(ModelErrorKind::Refused.with("content filter")),
        Some("length") => Stop::CutOff,
        _ => Stop::Finished,
    };
    let calls = message["tool_calls"]
        .as_array()
        .into_iter()
        .flatten()
        .enumerate();
    let calls = calls.map(|(index, call)| ToolCall {
        id: call["id"]
            .as_str()
            .map_or_else(|| format!("call_{position}_{index}"), Into::into),
        name: call["function"]["name"].as_str().unwrap_or_default().into(),
        arguments: arguments(&call["function"]["arguments"]),
    });
    let calls = calls.collect();
    let replayed = message.get_mut("tool_calls").and_then(Value::as_array_mut);
    for function in replayed
        .into_iter()
        .flatten()
        .filter_map(|call| call.get_mut("function"))
    {
        mend_arguments(function, "arguments", "{}".into());
    }
    let input_tokens = count(response, "/usage/prompt_tokens");
    let completion_tokens = count(response, "/usage/completion_tokens");
    Ok(Completion {
        text: visible_text(&message["content"]),
        calls,
        stop,
        usage: Usage {
            input_tokens,
            cached_tokens: count(response, "/usage/prompt_tokens_details/cached_tokens"),
            cache_write_tokens: count(response, "/usage/prompt_tokens_details/cache_write_tokens"),
            output_tokens: billed_output(response, input_tokens, completion_tokens),
            ..Usage::default()
        },
        raw: message,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_message(message: Value) -> Result<Completion, RequestError> {
        parse(&json!({"choices": [{"message": message}]}), 3)
    }

    #[test]
    fn choices_alone_are_enough() {
        let call = json!({"function": {"name": "grep", "arguments": {"pattern": "a"}}});
        let reply = parse_message(json!({"tool_calls": [call]})).unwrap();
        let expected = ToolCall {
            id: "call_3_0".into(),
            name: "grep".into(),
            arguments: r#"{"pattern":"a"}"#.into(),
        };
        assert_eq!(
            (reply.calls, reply.usage),
            (vec![expected], Usage::default())
        );
    }

    #[test]
    fn reasoning_is_kept_for_replay_but_is_not_the_answer() {
        let message = json!({"role": "assistant", "content": "<think>hm</think>\nDone", "reasoning_content": "r"});
        let reply = parse_message(message.clone()).unwrap();
        assert_eq!((&*reply.text, reply.raw), ("Done", message));
    }

    #[test]
    fn a_refusal_is_not_a_reply() {
        assert_eq!(
            parse_message(json!({"refusal": "No."})).unwrap_err().kind,
            ModelErrorKind::Refused
        );
    }
}
