//! A running `bugsleuth serve`, its log, and deliveries to it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::JoinHandle;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;

use super::github::{shapes, traffic};
use super::repository::DEADLINE;

pub const WEBHOOK_SECRET: &str = "webhook-test-secret";
pub const ADMIN_TOKEN: &str = "admin-test-token";

/// Killed when dropped, with no chance to tidy up.
pub struct Server {
    child: Child,
    pub url: String,
    log: Arc<(Mutex<String>, Condvar)>,
    reader: Option<JoinHandle<()>>,
}

impl Server {
    pub fn start(command: &mut Command) -> Self {
        Self::announced_by("listening on ", command)
    }

    /// Any command that serves, and prints its address after these words.
    pub fn announced_by(words: &str, command: &mut Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        let log = Arc::<(Mutex<String>, Condvar)>::default();
        let shared = log.clone();
        let reader = std::thread::spawn(move || {
            for line in stderr.lines().map_while(Result::ok) {
                shared.0.lock().unwrap().push_str(&(line + "\n"));
                shared.1.notify_all();
            }
        });
        let mut server = Self {
            child,
            url: String::new(),
            log,
            reader: Some(reader),
        };
        let log = server.log_up_to(words);
        let address = log.split(words).nth(1).unwrap().split(['"', '\n']).next();
        server.url = address.unwrap().trim_end_matches('/').into();
        server
    }

    /// Waits until this process has ended that many attempts in this way, such as `done`, by its
    /// own metrics. Returns how many there are by then.
    #[track_caller]
    pub fn wait_for(&self, ending: &str, times: usize) -> usize {
        eventually(|| Some(self.attempts(ending)).filter(|&count| count >= times))
    }

    pub fn attempts(&self, ending: &str) -> usize {
        let log = self.log.0.lock().unwrap().clone();
        assert!(!log.contains("panicked"), "{log}");
        let name = format!("bugsleuth_attempts_total{{ending=\"{ending}\"}} ");
        let (_, page) = self.get("/metrics");
        let count = page.lines().find_map(|line| line.strip_prefix(&name));
        count.map_or(0, |count| count.parse().unwrap())
    }

    /// Kills it, and returns all that it has logged.
    pub fn into_log(mut self) -> String {
        self.child.kill().unwrap();
        self.reader.take().unwrap().join().unwrap();
        self.log.0.lock().unwrap().clone()
    }

    #[track_caller]
    fn log_up_to(&self, text: &str) -> String {
        let is_early = |log: &mut String| !log.contains(text);
        let (log, changed) = &*self.log;
        let (log, wait) = changed
            .wait_timeout_while(log.lock().unwrap(), DEADLINE, is_early)
            .unwrap();
        assert!(!wait.timed_out(), "waited for {text:?} in:\n{log}");
        assert!(!log.contains("panicked"), "{log}");
        log.clone()
    }

    /// Sends a signed delivery with an id of its own, and returns the status. The payload gets
    /// whatever else GitHub would send.
    pub fn deliver(&self, event: &str, payload: &Value) -> u16 {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let delivery = NEXT.fetch_add(1, Ordering::Relaxed).to_string();
        let headers = [("x-github-event", event), ("x-github-delivery", &delivery)];
        self.post_signed(&headers, &shapes::webhook(event, payload).to_string())
    }

    /// Sends the body as it is, which must fit GitHub's schema for its event.
    pub fn post_signed(&self, headers: &[(&str, &str)], body: &str) -> u16 {
        let event = headers.iter().find(|(name, _)| *name == "x-github-event");
        traffic::record_webhook(event.map_or("", |(_, event)| event), body);
        self.post_malformed(headers, body)
    }

    /// Signs and sends what GitHub never would, so it is not checked against the schemas.
    pub fn post_malformed(&self, headers: &[(&str, &str)], body: &str) -> u16 {
        let signature = sign(WEBHOOK_SECRET, body);
        self.request(
            "POST",
            "/webhook",
            &[headers, &[("x-hub-signature-256", &signature)]].concat(),
            body,
        )
    }

    pub fn request(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> u16 {
        self.exchange(method, path, headers, body).0
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        self.exchange("GET", path, &[], "")
    }

    /// One of the operator's pages.
    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        let (status, page) = self.exchange(
            "GET",
            path,
            &[("authorization", &format!("Bearer {ADMIN_TOKEN}"))],
            "",
        );
        assert_eq!(status, 200, "{page}");
        page
    }

    pub fn admin_url(&self, path: &str) -> String {
        self.url
            .replace("://", &format!("://operator:{ADMIN_TOKEN}@"))
            + path
    }

    /// Sends the form of the drafts' page with these fields, and returns the status.
    pub fn decide(&self, fields: &str, headers: &[(&str, &str)]) -> u16 {
        self.submit("/admin/drafts", fields, headers).0
    }

    /// In the fields, `TOKEN` stands for that of the pages' forms.
    pub fn submit(&self, path: &str, fields: &str, headers: &[(&str, &str)]) -> (u16, String) {
        let page = self.page("/admin/drafts");
        let token = page
            .split(r#"name="token" value=""#)
            .nth(1)
            .unwrap()
            .split('"')
            .next()
            .unwrap();
        let authorization = format!("Bearer {ADMIN_TOKEN}");
        self.exchange(
            "POST",
            path,
            &[headers, &[("authorization", &authorization)]].concat(),
            &fields.replace("TOKEN", token),
        )
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn exits_cleanly(mut self) -> bool {
        eventually(|| self.child.try_wait().unwrap()).success()
    }

    pub fn exchange(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> (u16, String) {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(reqwest::redirect::Policy::none())
            .timeout(DEADLINE);
        let request = client
            .build()
            .unwrap()
            .request(method.parse().unwrap(), self.url.clone() + path);
        let request = headers.iter().fold(request, |request, &(name, value)| {
            request.header(name, value)
        });
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        runtime.block_on(async {
            let response = request.body(body.to_owned()).send().await.unwrap();
            (response.status().as_u16(), response.text().await.unwrap())
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "{}",
                self.log
                    .0
                    .lock()
                    .unwrap_or_else(|poisoned| poisoned.into_inner())
            );
        }
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

/// Looks again and again until there is something to return.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = std::time::Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < DEADLINE, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

pub fn sign(secret: &str, body: &str) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    format!(
        "sha256={}",
        hex::encode(mac.chain_update(body).finalize().into_bytes())
    )
}
