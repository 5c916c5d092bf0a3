//! What each wire format must supply, and the helpers that the formats share.

use reqwest::RequestBuilder;
use serde_json::Value;
use url::Url;

use crate::model::error::{ModelErrorKind, RequestError};
use crate::model::{Completion, Conversation, ToolUse, http};

pub struct WireFormat {
    pub default_url: &'static str,
    pub key_variable: &'static str,
    /// Gives the path to post to, below the endpoint's URL.
    pub path: fn(&Url) -> &'static str,
    /// Adds the format's headers, and the key if there is one.
    pub add_headers: fn(RequestBuilder, Option<&str>) -> RequestBuilder,
    pub request: fn(&TurnRequest) -> Value,
    /// Takes out of a rejected request the option that the server's error names. Returns whether
    /// that changed the request, which is then sent again. So no change may be made twice.
    pub simplify: fn(&mut Value, &str) -> bool,
    pub parse: fn(&Value, &TurnRequest) -> Result<Completion, RequestError>,
}

impl WireFormat {
    pub fn default_url(&self) -> Url {
        self.default_url.parse().expect("a constant")
    }
}

/// A request for the model's next turn, before it is put into a wire format.
pub struct TurnRequest<'a> {
    pub model: &'a str,
    pub url: &'a Url,
    pub conversation: &'a Conversation,
    pub tool_use: ToolUse,
    pub reply_tokens: u64,
}

/// Whether a server has no schema mode, or finds our schema too much for it.
pub fn blames_schema(error_text: &str) -> bool {
    let error_text = error_text.to_lowercase();
    [
        "schema",
        "grammar",
        "response_format",
        "output_config",
        "output format",
    ]
    .iter()
    .any(|word| error_text.contains(word))
}

pub fn bearer_header(request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
    match key {
        Some(key) => request.bearer_auth(key),
        None => request,
    }
}

pub fn missing(response: &Value, field: &str) -> RequestError {
    ModelErrorKind::Garbled.with(
        http::error_message(response).map_or_else(|| format!("it has no `{field}`"), Into::into),
    )
}

pub fn count(response: &Value, pointer: &str) -> u64 {
    response
        .pointer(pointer)
        .and_then(Value::as_u64)
        .unwrap_or(0)
}

/// The output that is billed. xAI and Gemini count reasoning only in the total.
pub fn billed_output(response: &Value, input: u64, output: u64) -> u64 {
    // Without the prompt's count, the total does not tell how much of it is output.
    match input {
        0 => output,
        _ => output.max(count(response, "/usage/total_tokens").saturating_sub(input)),
    }
}

/// Ollama, llama.cpp and vLLM parse the arguments of earlier calls, and refuse the whole
/// conversation over one that is no JSON object. Such a call is replayed with `empty` in their
/// place, and its result tells the model what was wrong.
pub fn mend_arguments(call: &mut Value, field: &str, empty: Value) {
    let is_sound = serde_json::from_str::<Value>(&arguments(&call[field]))
        .is_ok_and(|parsed| parsed.is_object());
    if let Some(call) = call.as_object_mut().filter(|_| !is_sound) {
        call.insert(field.into(), empty);
    }
}

/// A call's arguments as JSON text, whether the server sends that or an object.
pub fn arguments(sent: &Value) -> String {
    match sent {
        Value::String(json) => json.clone(),
        Value::Null => String::new(),
        object => object.to_string(),
    }
}

/// Local servers often leave the model's reasoning at the start of the content.
pub fn visible_text(content: &Value) -> String {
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
