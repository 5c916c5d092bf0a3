//! Headless Chromium, through Debian's `chromium-driver`. It can resolve no name, so it stays on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

pub struct Browser {
    driver: Child,
    session: String,
}

fn start_driver() -> Option<(Child, String)> {
    let mut driver = Command::new("chromedriver")
        .arg("--port=0")
        .stdout(Stdio::piped())
        .spawn()
        .expect("install chromium-driver");
    let mut lines = BufReader::new(driver.stdout.take().unwrap())
        .lines()
        .map_while(Result::ok);
    let port = lines.find_map(|line| {
        Some(
            line.split_once("successfully on port ")?
                .1
                .trim_end_matches('.')
                .to_owned(),
        )
    });
    std::thread::spawn(move || lines.count());
    let Some(port) = port else {
        driver.wait().unwrap();
        return None;
    };
    Some((driver, port))
}

impl Browser {
    pub fn start() -> Self {
        // The port that it picks for IPv6 may be taken for IPv4, and then it gives up.
        let (driver, port) = (0..5).find_map(|_| start_driver()).unwrap();
        let mut browser = Self {
            driver,
            session: format!("http://127.0.0.1:{port}/session"),
        };
        let arguments = [
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--hide-scrollbars",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        let wanted =
            json!({"goog:chromeOptions": {"args": arguments}, "timeouts": {"implicit": 20_000}});
        let started = browser.send("POST", "", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser
    }

    fn send(&self, method: &str, path: &str, body: Value) -> Value {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .build()
            .unwrap();
        let request = client
            .request(method.parse().unwrap(), format!("{}{path}", self.session))
            .json(&body);
        let mut answer: Value = tokio::runtime::Runtime::new()
            .unwrap()
            .block_on(async { request.send().await?.json().await })
            .unwrap();
        assert!(
            answer["value"]["error"].is_null(),
            "{path}: {}",
            answer["value"]["message"]
        );
        answer["value"].take()
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.send(
            "POST",
            "/goog/cdp/execute",
            json!({"cmd": command, "params": parameters}),
        )
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.send(
            "POST",
            "/execute/sync",
            json!({"script": format!("return {expression}"), "args": []}),
        )
    }

    pub fn text(&self) -> String {
        self.evaluate("document.body?.innerText ?? ''")
            .as_str()
            .unwrap()
            .into()
    }

    pub fn open(&self, url: &str) {
        self.send("POST", "/url", json!({"url": url}));
    }

    pub fn click(&self, selector: &str) {
        self.act_on(selector, "click", json!({}));
    }

    pub fn type_into(&self, selector: &str, text: &str) {
        self.act_on(selector, "value", json!({"text": text}));
    }

    fn act_on(&self, selector: &str, action: &str, body: Value) {
        let found = self.send(
            "POST",
            "/element",
            json!({"using": "css selector", "value": selector}),
        );
        let element = found
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()
            .as_str()
            .unwrap();
        self.send("POST", &format!("/element/{element}/{action}"), body);
    }

    /// What a click on the element puts on the clipboard.
    pub fn copied_by(&self, selector: &str) -> String {
        let permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"];
        self.devtools(
            "Browser.grantPermissions",
            json!({"permissions": permissions}),
        );
        // Such a button is hidden until the pointer is over its block.
        let button = format!("document.querySelector({selector:?})");
        super::server::eventually(|| {
            self.evaluate(&format!("!!{button}"))
                .as_bool()?
                .then_some(())
        });
        self.evaluate(&format!("{button}.style.visibility = 'visible'"));
        self.click(selector);
        super::server::eventually(|| {
            let text = self.evaluate("navigator.clipboard.readText()");
            text.as_str()
                .filter(|text| !text.is_empty())
                .map(Into::into)
        })
    }

    /// Waits for the text, and fails if the page is wider than a phone or a desktop. With
    /// `BUGSLEUTH_TEST_SCREENSHOTS` set to a folder, it leaves a picture of each there.
    #[track_caller]
    pub fn sees(&self, name: &str, text: &str) {
        self.sees_within(name, "html", text);
    }

    /// The same, for one element of the page.
    #[track_caller]
    pub fn sees_within(&self, name: &str, selector: &str, text: &str) {
        let element = format!("document.querySelector({selector:?})");
        super::server::eventually(|| {
            self.evaluate(&format!("{element}?.innerText"))
                .as_str()?
                .contains(text)
                .then_some(())
        });
        let is_whole = selector == "html";
        let views = if is_whole {
            [(390, 200, "dark"), (900, 200, "light")]
        } else {
            [(1150, 3000, "dark"), (1150, 3000, "light")]
        };
        for (width, height, scheme) in views {
            self.devtools(
                "Emulation.setDeviceMetricsOverride",
                json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}),
            );
            self.devtools(
                "Emulation.setEmulatedMedia",
                json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
            );
            let is_ours = self.evaluate("document.title.endsWith('bugsleuth')") == true;
            assert!(
                !is_ours || self.evaluate("document.documentElement.scrollWidth") == width,
                "{name} overflows {width}"
            );
            if let Some(folder) = std::env::var_os("BUGSLEUTH_TEST_SCREENSHOTS") {
                let place = format!("{element}.getBoundingClientRect()");
                let whole = self.evaluate(&format!("{{x: {place}.x + scrollX, y: {place}.y + scrollY, width: {place}.width, height: {element}.scrollHeight, scale: 1}}"));
                let picture = self.devtools(
                    "Page.captureScreenshot",
                    json!({"captureBeyondViewport": is_whole, "clip": whole}),
                );
                let file = std::path::Path::new(&folder).join(format!("{name}-{scheme}.png"));
                std::fs::write(
                    file,
                    BASE64_STANDARD
                        .decode(picture["data"].as_str().unwrap())
                        .unwrap(),
                )
                .unwrap();
            }
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.send("DELETE", "", json!({}));
        self.driver
            .kill()
            .and_then(|()| self.driver.wait())
            .unwrap();
    }
}
