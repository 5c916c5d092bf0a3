//! The Chat Completions format, as OpenAI and the servers compatible with it speak it.

use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::conversation::Turn;
use super::error::{Fault, Problem};
use super::{Conversation, Model, Reply, Stop, ToolCall, ToolUse, Usage, Wire, http};

pub async fn reply(
    model: &Model,
    conversation: &Conversation,
    tool_use: ToolUse,
) -> Result<Reply, Problem> {
    let mut request = request(model, conversation, tool_use);
    let response = match post(model, &request).await {
        // Some servers have JSON output but no schemas; the prompt holds the schema too.
        Err(problem) if conversation.schema().is_some() && lacks_schemas(&problem) => {
            request["response_format"] = json!({"type": "json_object"});
            post(model, &request).await
        }
        response => response,
    };
    parse(response?, conversation.turns().len())
}

async fn post(model: &Model, request: &Value) -> Result<Value, Problem> {
    let authorize = |request: reqwest::RequestBuilder| match &model.endpoint.key {
        Some(key) => request.bearer_auth(key.expose_secret()),
        None => request,
    };
    model
        .http
        .post(&model.endpoint.url, "chat/completions", request, authorize)
        .await
}

fn lacks_schemas(problem: &Problem) -> bool {
    problem.fault == Fault::Rejected
        && ["response_format", "json_schema"]
            .iter()
            .any(|field| problem.detail.contains(field))
}

fn request(model: &Model, conversation: &Conversation, tool_use: ToolUse) -> Value {
    let mut messages = vec![json!({"role": "system", "content": conversation.system()})];
    messages.extend(conversation.turns().iter().map(|turn| match turn {
        Turn::User(text) => json!({"role": "user", "content": text}),
        Turn::Assistant(raw) => raw.clone(),
        Turn::ToolResult { call_id, text } => {
            json!({"role": "tool", "tool_call_id": call_id, "content": text})
        }
    }));
    let mut request = json!({"model": model.name(), "messages": messages});
    // OpenAI's reasoning models reject the old name, and Ollama ignores the new one.
    let is_openai = model.endpoint.url.host() == Wire::Chat.default_url().host();
    request[if is_openai {
        "max_completion_tokens"
    } else {
        "max_tokens"
    }] = model.reply_tokens.into();
    if !conversation.tools().is_empty() {
        let tools = conversation.tools().iter().map(|tool| {
            let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
            json!({"type": "function", "function": function})
        });
        request["tools"] = tools.collect();
        if tool_use == ToolUse::Discouraged {
            request["tool_choice"] = "none".into();
        }
    }
    if let Some(schema) = conversation.schema() {
        let format = json!({"name": "answer", "strict": true, "schema": schema});
        request["response_format"] = json!({"type": "json_schema", "json_schema": format});
    }
    request
}

/// `position` is the reply's place in the conversation, which makes ids for calls that lack one.
fn parse(response: Value, position: usize) -> Result<Reply, Problem> {
    let choice = &response["choices"][0];
    let Value::Object(mut message) = choice["message"].clone() else {
        return Err(
            Fault::Garbled.with(http::error_message(&response).unwrap_or("it has no `choices`"))
        );
    };
    message.entry("role").or_insert("assistant".into());
    let message = Value::Object(message);
    if let Some(refusal) = message["refusal"]
        .as_str()
        .filter(|refusal| !refusal.is_empty())
    {
        return Err(Fault::Refused.with(refusal));
    }
    let stop = match choice["finish_reason"].as_str() {
        Some("content_filter") => return Err(Fault::Refused.with("content filter")),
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
        arguments: match &call["function"]["arguments"] {
            Value::String(json) => json.clone(),
            Value::Null => String::new(),
            object => object.to_string(),
        },
    });
    let count = |pointer| {
        response
            .pointer(pointer)
            .and_then(Value::as_u64)
            .unwrap_or(0)
    };
    Ok(Reply {
        text: visible_text(&message["content"]),
        calls: calls.collect(),
        stop,
        usage: Usage {
            input_tokens: count("/usage/prompt_tokens"),
            cached_tokens: count("/usage/prompt_tokens_details/cached_tokens"),
            output_tokens: count("/usage/completion_tokens"),
            ..Usage::default()
        },
        raw: message,
    })
}

/// Local servers often leave the model's reasoning at the start of the content.
fn visible_text(content: &Value) -> String {
    let text: String = match content {
        Value::Array(parts) => parts
            .iter()
            .filter_map(|part| part["text"].as_str())
            .collect(),
        other => other.as_str().unwrap_or_default().into(),
    };
    let answer = match text.trim_start().strip_prefix("<think>") {
        Some(rest) => rest.split_once("</think>").map_or("", |(_, answer)| answer),
        None => &text,
    };
    answer.trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_message(message: Value) -> Result<Reply, Problem> {
        parse(json!({"choices": [{"message": message}]}), 3)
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
            parse_message(json!({"refusal": "No."})).unwrap_err().fault,
            Fault::Refused
        );
    }
}
