//! A record of what passes between bugsleuth and GitHub, for `.ci/check_github.py` to compare with
//! GitHub's schemas. It is kept only if `BUGSLEUTH_TEST_TRAFFIC` names a folder.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use axum::http::{Method, Uri};
use axum::response::Response;
use serde_json::{Value, json};

/// Each process has its own, so that lines never mix.
static FILE: LazyLock<Option<Mutex<File>>> = LazyLock::new(|| {
    let folder = std::env::var_os("BUGSLEUTH_TEST_TRAFFIC")?;
    std::fs::create_dir_all(&folder).unwrap();
    let path = Path::new(&folder).join(format!("{}.jsonl", std::process::id()));
    let file = File::options().create(true).append(true).open(path);
    Some(Mutex::new(file.unwrap()))
});

fn append(line: impl FnOnce() -> Value) {
    if let Some(file) = &*FILE {
        let line = format!("{}\n", line());
        file.lock().unwrap().write_all(line.as_bytes()).unwrap();
    }
}

/// Hands the response back, since reading its body uses it up.
pub(super) async fn record_exchange(
    (method, uri, body): (Method, Uri, String),
    response: Response,
    is_fault: bool,
) -> Response {
    if FILE.is_none() {
        return response;
    }
    let (head, reply) = response.into_parts();
    let reply = axum::body::to_bytes(reply, usize::MAX).await.unwrap();
    append(|| {
        // Packs and downloads are large, and have no schema.
        let text = str::from_utf8(&reply).ok();
        json!({
            "method": method.as_str(), "uri": uri.to_string(), "body": body,
            "status": head.status.as_u16(), "is_fault": is_fault,
            "reply": text.filter(|_| uri.path().starts_with("/api/")),
        })
    });
    Response::from_parts(head, reply.into())
}

pub fn record_webhook(event: &str, body: &str) {
    append(|| json!({"event": event, "body": body, "test": std::thread::current().name()}));
}
