//! `bugsleuth mcp`, as a client sees it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::repository::DEADLINE;
use crate::shop::{FAULTY_LINE, REPORT, Shop, assert_fails};

struct Client {
    server: Child,
    lines: Receiver<String>,
    requests: u64,
}

impl Client {
    fn start(mut command: Command) -> Self {
        command.env("BUGSLEUTH_LOG", "trace").stderr(Stdio::null());
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            output
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        let mut client = Self {
            server,
            lines,
            requests: 0,
        };
        let us = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": us});
        assert_eq!(
            client.ask("initialize", hello)["serverInfo"]["name"],
            "bugsleuth"
        );
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    /// Fails on any line that is not the answer, so nothing else may reach stdout.
    fn ask(&mut self, method: &str, parameters: Value) -> Value {
        self.requests += 1;
        let id = self.requests;
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": parameters}));
        let line = self.lines.recv_timeout(DEADLINE).unwrap();
        let mut answer: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(answer["id"], id);
        answer["result"].take()
    }

    #[track_caller]
    fn expect(&mut self, tool: &str, arguments: Value, expected: &str) -> Value {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap();
        assert!(text.contains(expected), "no `{expected}` in: {text}");
        result
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes its input, which must be enough to end it.
        let status = self.server.wait().unwrap();
        assert!(status.success() || std::thread::panicking());
    }
}

#[test]
fn the_read_only_tools_are_listed_and_answer() {
    let shop = Shop::new();
    let mut client = Client::start(shop.command("mcp"));
    let listed = client.ask("tools/list", json!({}));
    let tools = listed["tools"].as_array().unwrap();
    let names: Vec<_> = tools.iter().map(|tool| &tool["name"]).collect();
    assert_eq!(
        names,
        [
            "grep",
            "read_file",
            "list_dir",
            "find_symbol",
            "locate",
            "map",
            "get_diagnosis"
        ]
    );
    assert!(
        tools
            .iter()
            .all(|tool| tool["annotations"]["readOnlyHint"] == true)
    );

    client.expect(
        "locate",
        json!({"report": REPORT}),
        "shop/cart.py:4-5 cart_total",
    );
    client.expect("map", json!({}), "discount.py");
    client.expect("list_dir", json!({}), "shop/");
    client.expect(
        "find_symbol",
        json!({"name": "apply_discount"}),
        FAULTY_LINE,
    );
    for _ in 0..15 {
        client.expect("grep", json!({"pattern": "percent"}), FAULTY_LINE);
    }
    for (tool, problem) in [
        ("locate", "`report`"),
        ("read_file", "`path`"),
        ("edit", "no tool"),
    ] {
        assert_eq!(client.expect(tool, json!({}), problem)["isError"], true);
    }
}

#[test]
fn answers_follow_the_files_on_disk_unless_a_revision_is_named() {
    let shop = Shop::new();
    let mut live = Client::start(shop.command("mcp"));
    let mut fixed = Client::start(shop.command("mcp --rev HEAD"));
    live.expect(
        "find_symbol",
        json!({"name": "apply_discount"}),
        FAULTY_LINE,
    );

    let folder = shop.repository.path().join("shop");
    std::fs::write(
        folder.join("discount.py"),
        "\n\ndef apply_discount():\n    mended()\n",
    )
    .unwrap();
    std::fs::write(folder.join("tax.py"), "def add_tax():\n    pass\n").unwrap();
    std::fs::remove_file(folder.join("cart.py")).unwrap();
    live.expect(
        "find_symbol",
        json!({"name": "apply_discount"}),
        "4:     mended()",
    );
    live.expect("find_symbol", json!({"name": "add_tax"}), "shop/tax.py");
    live.expect(
        "read_file",
        json!({"path": "shop/cart.py"}),
        "not in this repository",
    );
    fixed.expect(
        "read_file",
        json!({"path": "shop/discount.py"}),
        FAULTY_LINE,
    );
}

#[test]
fn a_report_brings_the_briefing_and_the_funnel() {
    let shop = Shop::new();
    let mut client =
        Client::start(shop.command("mcp --explore-calls 1 --deep-dive-calls 4 report.md"));
    let cart = json!({"path": "shop/cart.py"});
    client.expect("read_file", cart.clone(), "Call `locate`");
    client.expect("locate", json!({}), "190 instead of 180");
    client.expect("read_file", cart.clone(), "repeats call 1");
    client.expect("map", json!({}), "[Deep dive phase: 2 calls left");
    client.expect("locate", json!({}), "Refused: only read_file");
    client.expect(
        "read_file",
        json!({"path": "shop/discount.py"}),
        "[Report phase",
    );
    client.expect("read_file", cart, "Refused: no calls");
}

#[test]
fn a_wrong_start_is_explained() {
    let shop = Shop::new();
    assert_fails(&mut shop.command("mcp -"), 2, &["as a file"]);
    assert_fails(&mut shop.command("mcp --repo absent"), 1, &["absent"]);
    assert_fails(&mut shop.command("mcp"), 1, &["no MCP client"]);
}
