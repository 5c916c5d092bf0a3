//! The bundled bug, as the README runs it.

use crate::repository::bugsleuth;
use crate::shop::{json_of, stdout_of};

fn on_demo<T>(arguments: &str, finish: fn(&mut std::process::Command) -> T) -> T {
    let data = tempfile::tempdir().unwrap();
    finish(
        bugsleuth(data.path())
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(arguments.split(' '))
            .args(["--repo", "fixtures/demo/app", "fixtures/demo/report.md"]),
    )
}

#[test]
fn with_no_model_the_result_is_suspects_and_says_so() {
    let text = on_demo("diagnose", stdout_of);
    for expected in [
        "summarize  timecard/summary.py:17-25",
        "3. month_period  timecard/periods.py:24-27",
        "not a diagnosis",
        "BUGSLEUTH_EXPLORER",
    ] {
        assert!(text.contains(expected), "no `{expected}` in: {text}");
    }
    assert!(!text.contains('\u{1b}'), "colours in a pipe");

    let json = on_demo("diagnose --format json", json_of);
    assert_eq!(
        (&json["version"], &json["outcome"]),
        (&1.into(), &"suspects_only".into())
    );
    assert!(json["diagnosis"].is_null() && json["usage"]["tool_calls"] == 0);
    assert_eq!(
        json["suspects"],
        on_demo("locate --format json", json_of)["files"]
    );
}

#[test]
fn the_map_keeps_to_its_budget_and_shows_signatures_and_imports() {
    let map = on_demo("map", stdout_of);
    assert!(
        map.contains("24-27 def month_period(year: int, month: int) -> Period"),
        "{map}"
    );
    assert!(map.contains("timecard/summary.py -> "), "{map}");
    let small = on_demo("map --map-tokens 150 --format json", json_of);
    assert!(
        (50..=150).contains(&small["tokens"].as_u64().unwrap()),
        "{small}"
    );
}

#[test]
fn processes_that_fill_one_cache_together_agree_with_one_that_is_alone() {
    let locate = |data: &std::path::Path| {
        let mut command = bugsleuth(data);
        command.current_dir(env!("CARGO_MANIFEST_DIR")).args([
            "locate",
            "--format",
            "json",
            "--repo",
            "fixtures/demo/app",
        ]);
        json_of(command.arg("fixtures/demo/report.md"))
    };
    let [alone, shared] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let expected = locate(alone.path());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(locate(shared.path()), expected));
        }
    });
    assert_eq!(locate(shared.path()), expected);
}
