//! What the explorer can reach, and how its run ends. The scripted model itself refuses any
//! request that alters an earlier message or the tool list.

use serde_json::json;

use crate::model::Reply;
use crate::shop::{Shop, draft, json_of, read, write_up};

fn grep(pattern: &str) -> Reply {
    Reply::calls(&[("grep", json!({"pattern": pattern}))])
}

#[test]
fn the_funnel_narrows_to_read_file_and_then_closes() {
    let shop = Shop::new();
    shop.model.queue([
        Reply::calls(&[
            ("list_dir", json!({})),
            ("find_symbol", json!({"name": "apply_discount"})),
        ]),
        grep("percent"),
        read("shop/cart.py"),
        read("shop/discount.py"),
        write_up(),
        Reply::text(draft()),
    ]);
    let arguments = "diagnose --format json --explore-calls 2 --deep-dive-calls 2 report.md";
    assert_eq!(
        json_of(&mut shop.with_model(arguments))["outcome"],
        "diagnosed"
    );

    let results = shop.told(4, "tool");
    let expected = [
        "shop/",
        "[Deep dive phase",
        "Refused: only read_file",
        "[Report phase",
        "Refused: no calls",
    ];
    assert_eq!(results.len(), expected.len());
    for (result, expected) in results.iter().zip(expected) {
        assert!(result.contains(expected), "no `{expected}` in: {result}");
    }
}

#[test]
fn a_model_that_loops_ends_as_inconclusive() {
    let shop = Shop::new();
    let finding = shop.diagnose(vec![grep("percent"); 100]);
    assert_eq!(
        (&finding["outcome"], &finding["reason"]),
        (&json!("inconclusive"), &json!("budget"))
    );
    // Twelve calls, one turn after the tools close, and two reminders.
    assert_eq!(shop.model.requests().len(), 15);
    assert!(shop.told(2, "tool")[1].contains("repeats call 1"));
}

#[test]
fn a_model_that_says_nothing_ends_as_inconclusive() {
    let shop = Shop::new();
    let replies = [
        Reply::text(""),
        Reply::text("<tool_call>{}</tool_call>"),
        Reply::text(" "),
    ];
    assert_eq!(shop.diagnose(replies)["reason"], "budget");
}

#[test]
fn broken_calls_go_back_to_the_model_as_results() {
    let shop = Shop::new();
    let broken = Reply::calls(&[
        ("grep", json!("{\"pattern\": ")),
        ("read_file", json!({"start_line": 1})),
        ("bash", json!({"command": "ls"})),
        ("read_file", json!({"path": "shop/discounts.py"})),
        ("grep", json!("[1]")),
        ("list_dir", json!("")),
    ]);
    let finding = shop.diagnose([
        broken,
        read("shop/discount.py"),
        write_up(),
        Reply::text(draft()),
    ]);
    assert_eq!(finding["outcome"], "diagnosed");
    for (result, expected) in shop.told(1, "tool").iter().zip([
        "JSON",
        "path",
        "find_symbol",
        "Nearest: shop/discount.py",
        "JSON object",
        "shop/",
    ]) {
        assert!(result.contains(expected), "no `{expected}` in: {result}");
    }
}

#[cfg(unix)]
#[test]
fn the_tools_reach_nothing_outside_the_snapshot() {
    let shop = Shop::new();
    let outside = shop.write("outside.txt", "hidden treasure");
    std::os::unix::fs::symlink(&outside, shop.repository.path().join("link")).unwrap();
    std::fs::write(shop.repository.path().join(".git/note"), "hidden treasure").unwrap();
    let climbing = format!("{}{}", "../".repeat(12), outside.display());
    let paths = [outside.to_str().unwrap(), &climbing, "link", ".git/note"];
    let mut calls = paths
        .map(|path| ("read_file", json!({"path": path})))
        .to_vec();
    calls.push(("grep", json!({"pattern": "hidden"})));
    shop.diagnose([
        Reply::calls(&calls),
        write_up(),
        Reply::text(json!({"affected_files": []})),
    ]);

    let results = shop.told(1, "tool");
    assert!(
        results[2].contains("symbolic link") && results[4].contains("No match"),
        "{results:?}"
    );
    assert!(
        !shop.model.requests()[1]
            .body
            .to_string()
            .contains("treasure")
    );
}

#[test]
fn a_revision_is_read_from_the_commit_and_not_from_the_disk() {
    let shop = Shop::new();
    shop.repository
        .commit(&[("shop/discount.py", "def mended(): pass\n")]);
    shop.model
        .queue([read("shop/discount.py"), write_up(), Reply::text(draft())]);
    let finding = json_of(&mut shop.with_model("diagnose --format json --rev HEAD~1 report.md"));
    assert_eq!(
        (&finding["outcome"], &finding["commit"]),
        (&json!("diagnosed"), &json!(shop.commit))
    );
}

/// What `find_symbol` answers for each name, in a shop with these further files.
fn symbols(files: &[(&str, &str)], names: &[&str]) -> Vec<String> {
    let shop = Shop::new();
    shop.repository.commit(files);
    let calls: Vec<_> = names
        .iter()
        .map(|name| ("find_symbol", json!({"name": name})))
        .collect();
    shop.diagnose([
        Reply::calls(&calls),
        write_up(),
        Reply::text(json!({"affected_files": []})),
    ]);
    shop.told(1, "tool")
}

#[test]
fn find_symbol_takes_names_as_traces_and_signatures_spell_them() {
    let files = [
        (
            "a.go",
            "package a\nfunc (s *Server) Serve() {}\nfunc (p *Proxy) Serve() {}\n",
        ),
        (
            "b.cpp",
            "struct Foo {\n  int operator()(int a) { return a; }\n  void bar(int) {}\n};\n",
        ),
        ("c.rb", "class Coin\n  def <=>(other)\n    0\n  end\nend\n"),
    ];
    let cases = [
        ("net/http.(*Server).Serve", "a.go: Server.Serve (lines 2-2)"),
        ("operator()", "b.cpp: Foo.operator() (lines 2-2)"),
        ("void Foo::bar(int) const", "b.cpp: Foo.bar (lines 3-3)"),
        ("Foo<T>.bar", "b.cpp: Foo.bar (lines 3-3)"),
        ("Coin#<=>", "c.rb: Coin.<=> (lines 2-4)"),
        ("(int)", "That holds no name"),
    ];
    let results = symbols(&files, &cases.map(|(name, _)| name));
    assert_eq!(results.len(), cases.len());
    for (result, (_, expected)) in results.iter().zip(cases) {
        assert!(result.contains(expected), "no `{expected}` in: {result}");
    }
    assert!(!results[0].contains("a.go: Proxy.Serve"), "{}", results[0]);
}

#[test]
fn a_file_that_would_take_the_parser_too_much_memory_is_searched_as_text() {
    // The comment buys the file all the steps that it needs, so that only its memory stops it.
    let comment = "// Generated, and not to be edited by hand.\n".repeat(10_000);
    let nested = ["A<\n".repeat(45_000), ">\n".repeat(45_000)].join("int");
    let text = format!("void first_one() {{}}\n{comment}void f() {{ {nested} x; }}\n");
    let results = symbols(&[("deep.cpp", &text)], &["first_one"]);
    assert!(
        results[0].starts_with("deep.cpp: first_one, by its look"),
        "{results:?}"
    );
}
