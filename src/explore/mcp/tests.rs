use std::time::Duration;

use super::*;
use crate::locate::locate;
use crate::report::Report;
use crate::util::progress::Progress;
use crate::util::testing;

const LIMITS: Limits = Limits {
    explore_calls: 5,
    deep_dive_calls: 0,
    map_tokens: 50_000,
    result_tokens: 50_000,
    range_share: Limits::DEFAULT.range_share,
    time: Duration::MAX,
};

/// Runs `test` on the tools for a report about a file of 5,000 lines.
fn with_tools(body: &str, test: impl FnOnce(FunnelTools)) {
    let code = format!(
        "def cart_total(prices):\n{}",
        "    prices += 1\n".repeat(4_999)
    );
    let fixture = testing::codebase(&[("cart.py", &code)]);
    let report = Report::parse(&format!("`cart_total` in cart.py is wrong\n{body}")).unwrap();
    let suspects = locate(&fixture, &report);
    let codebase = Arc::new(fixture.codebase);
    test(FunnelTools::new(
        codebase,
        crate::explore::Findings {
            report,
            suspects,
            past: Arc::default(),
        },
        &LIMITS,
        Progress::hidden(),
    ));
}

fn call(tools: &mut FunnelTools, name: &str, arguments: Value, is_wanted: bool) -> String {
    let call = ToolCall {
        id: String::new(),
        name: name.into(),
        arguments: arguments.to_string(),
    };
    tools
        .call(&call, &|| is_wanted)
        .unwrap_or_else(|refusal| refusal)
}

#[test]
fn lines_are_shown_only_by_an_answer_that_was_delivered() {
    with_tools("", |mut tools| {
        let read = json!({"path": "cart.py", "start_line": 900, "end_line": 900});
        call(&mut tools, LOCATE, json!({}), false);
        call(&mut tools, "read_file", read.clone(), false);
        assert_eq!(tools.record().shown, Shown::default());

        assert!(call(&mut tools, "read_file", read, true).contains("900: "));
        let shown = tools.record().shown;
        assert!(shown.contains("cart.py", 900) && !shown.contains("cart.py", 1));
        call(&mut tools, LOCATE, json!({}), true);
        assert!(tools.record().shown.contains("cart.py", 1));
    });
}

#[test]
fn whatever_the_settings_a_result_fits_the_clients_caps() {
    with_tools(&"It is wrong again.\n".repeat(10_000), |mut tools| {
        let briefing = call(&mut tools, LOCATE, json!({}), true);
        assert!(briefing.len() <= MAX_RESULT_BYTES && briefing.contains("# Repository map"));

        let page = call(&mut tools, "read_file", json!({"path": "cart.py"}), true);
        assert!(page.len() <= MAX_RESULT_BYTES);
        let shown = tools.record().shown;
        for line in [500, 4_000] {
            assert_eq!(shown.contains("cart.py", line), line == 500);
            assert_eq!(page.contains(&format!("\n{line}: ")), line == 500);
        }
    });
}
