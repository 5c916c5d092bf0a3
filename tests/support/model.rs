//! A scripted Chat Completions server, as strict about history as the real providers.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::{Json, Router, routing};
use serde_json::{Value, json};

/// One answer, used once.
#[derive(Clone)]
pub struct Reply {
    status: u16,
    body: String,
    gate: Option<Gate>,
}

/// Holds a reply back until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(tokio_util::sync::CancellationToken);

#[allow(dead_code, reason = "only some of the test programs hold replies back")]
impl Gate {
    pub fn hold(&self, reply: Reply) -> Reply {
        Reply {
            gate: Some(self.clone()),
            ..reply
        }
    }

    pub fn open(&self) {
        self.0.cancel();
    }
}

impl Reply {
    /// Any status and body, for a server that misbehaves.
    pub fn raw(status: u16, body: impl ToString) -> Self {
        Self {
            status,
            body: body.to_string(),
            gate: None,
        }
    }

    #[allow(
        dead_code,
        reason = "only some of the test programs imitate a provider"
    )]
    pub fn error(status: u16, message: &str) -> Self {
        Self::raw(status, json!({"error": {"message": message}}))
    }

    pub fn text(content: impl ToString) -> Self {
        Self::message(
            json!({"role": "assistant", "content": content.to_string()}),
            "stop",
        )
    }

    /// One turn of tool calls. A JSON string is sent as it is, so arguments can be broken.
    pub fn calls(calls: &[(&str, Value)]) -> Self {
        let calls: Vec<Value> = calls
            .iter()
            .enumerate()
            .map(|(position, (name, arguments))| {
                let arguments = arguments
                    .as_str()
                    .map_or(arguments.to_string(), str::to_owned);
                json!({
                    "id": format!("call_{name}_{position}"),
                    "type": "function",
                    "function": {"name": name, "arguments": arguments},
                    // Providers add fields such as this one, and want them back.
                    "extra_content": {"signature": "opaque"},
                })
            })
            .collect();
        let message = json!({"role": "assistant", "content": null, "tool_calls": calls});
        Self::message(message, "tool_calls")
    }

    /// Billed as a prompt of this many tokens.
    pub fn using(self, tokens: u32) -> Self {
        self.with_usage(json!({"prompt_tokens": tokens}))
    }

    pub fn with_usage(self, usage: Value) -> Self {
        let mut body: Value = serde_json::from_str(&self.body).unwrap();
        body["usage"] = usage;
        Self::raw(self.status, body)
    }

    fn message(message: Value, finish_reason: &str) -> Self {
        let choice = json!({"message": message, "finish_reason": finish_reason});
        Self::raw(200, json!({"choices": [choice]}))
    }
}

#[derive(Clone)]
pub struct Request {
    pub body: Value,
    pub authorization: Option<String>,
    #[allow(dead_code, reason = "only some of the test programs read headers")]
    pub headers: HeaderMap,
}

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    requests: Vec<Request>,
    /// Each answered request, with the answer appended to its messages.
    conversations: Vec<Value>,
    faults: Vec<String>,
    objection: Option<Objection>,
}

/// Gives the error with which one kind of server refuses a request, if it does.
pub type Objection = fn(&Value) -> Option<Reply>;

/// Fails the test when dropped, if a request broke the protocol or found no reply queued.
pub struct ScriptedModel {
    url: String,
    script: Arc<Mutex<Script>>,
}

impl ScriptedModel {
    pub fn start() -> Self {
        let script = Arc::<Mutex<Script>>::default();
        let router = Router::new()
            .route("/v1/chat/completions", routing::post(complete))
            .with_state(script.clone());
        Self {
            url: format!("{}/v1", serve(router)),
            script,
        }
    }

    /// The base URL, up to `/v1`.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn queue(&self, replies: impl IntoIterator<Item = Reply>) {
        self.script.lock().unwrap().replies.extend(replies);
    }

    /// A request that is refused in this way uses up no queued reply.
    #[allow(
        dead_code,
        reason = "only some of the test programs imitate a provider"
    )]
    pub fn object(&self, objection: Objection) {
        self.script.lock().unwrap().objection = Some(objection);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.script.lock().unwrap().requests.clone()
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let faults = &self.script.lock().unwrap().faults;
            assert!(faults.is_empty(), "the model refused: {faults:#?}");
        }
    }
}

/// Serves on loopback from a thread of its own, so that tests may block. Returns the base URL.
pub fn serve(router: Router) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build().unwrap().block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            axum::serve(listener, router).await.unwrap();
        });
    });
    url
}

async fn complete(
    State(script): State<Arc<Mutex<Script>>>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> (StatusCode, String) {
    let reply = next_reply(&mut script.lock().unwrap(), &headers, body);
    if let Some(gate) = &reply.gate {
        gate.0.cancelled().await;
    }
    (StatusCode::from_u16(reply.status).unwrap(), reply.body)
}

fn next_reply(script: &mut Script, headers: &HeaderMap, mut body: Value) -> Reply {
    let authorization = headers.get(header::AUTHORIZATION);
    script.requests.push(Request {
        body: body.clone(),
        authorization: authorization.map(|value| value.to_str().unwrap().to_owned()),
        headers: headers.clone(),
    });
    if let Some(refusal) = script.objection.and_then(|objection| objection(&body)) {
        return refusal;
    }
    let reply = check_arguments(messages(&body))
        .and_then(|()| check_history(&body, &script.conversations))
        .and_then(|()| check_tool_results(messages(&body)))
        .and_then(|()| script.replies.pop_front().ok_or("no reply is queued"));
    match reply {
        Ok(reply) => {
            let parsed: Value = serde_json::from_str(&reply.body).unwrap_or_default();
            if let Some(message) = parsed.pointer("/choices/0/message") {
                body["messages"]
                    .as_array_mut()
                    .unwrap()
                    .push(as_replayed(message.clone()));
                script.conversations.push(body);
            }
            reply
        }
        Err(fault) => {
            let number = script.requests.len();
            script.faults.push(format!("request {number}: {fault}"));
            Reply::raw(400, json!({"error": {"message": fault}}))
        }
    }
}

fn messages(request: &Value) -> &[Value] {
    request["messages"].as_array().map_or(&[], Vec::as_slice)
}

pub fn is_json_object(arguments: &Value) -> bool {
    let parsed = serde_json::from_str::<Value>(arguments.as_str().unwrap_or_default());
    parsed.is_ok_and(|parsed| parsed.is_object())
}

/// Ollama and llama.cpp parse the arguments of every earlier call.
fn check_arguments(messages: &[Value]) -> Result<(), &'static str> {
    messages
        .iter()
        .filter_map(|message| message["tool_calls"].as_array())
        .flatten()
        .all(|call| is_json_object(&call["function"]["arguments"]))
        .then_some(())
        .ok_or("invalid tool call arguments")
}

/// Broken arguments are the one part of a reply that may come back changed.
fn as_replayed(mut message: Value) -> Value {
    let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut);
    for call in calls.into_iter().flatten() {
        if !is_json_object(&call["function"]["arguments"]) {
            call["function"]["arguments"] = "{}".into();
        }
    }
    message
}

/// Everything up to the last assistant turn must be a conversation that really took place.
fn check_history(request: &Value, conversations: &[Value]) -> Result<(), &'static str> {
    let sent = messages(request);
    let Some(last_turn) = sent
        .iter()
        .rposition(|message| message["role"] == "assistant")
    else {
        return Ok(());
    };
    conversations
        .iter()
        .any(|earlier| {
            messages(earlier) == &sent[..=last_turn] && earlier["tools"] == request["tools"]
        })
        .then_some(())
        .ok_or("earlier messages or the tool list were altered")
}

/// Each tool call must be answered, before any other message.
fn check_tool_results(messages: &[Value]) -> Result<(), &'static str> {
    let mut unanswered: Vec<&Value> = Vec::new();
    for message in messages {
        if message["role"] == "tool" {
            let call = unanswered
                .iter()
                .position(|id| **id == message["tool_call_id"]);
            unanswered.remove(call.ok_or("a tool result answers no call")?);
        } else if unanswered.is_empty() {
            let calls = message["tool_calls"].as_array().into_iter().flatten();
            unanswered = calls.map(|call| &call["id"]).collect();
        } else {
            break;
        }
    }
    unanswered
        .is_empty()
        .then_some(())
        .ok_or("a tool call was not answered")
}
