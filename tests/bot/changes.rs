//! The change, the kind of answer and the language, as they stand in the comment.

use serde_json::{Value, json};

use crate::scene::{self, FAULTY_FILE, FAULTY_LINE, draft, exploration};
use crate::stage::{OnGitea, Stage, on_both_forges};
use crate::support::browser::Browser;
use crate::support::model::Reply;
use crate::support::repository::{TestRepository, run};

on_both_forges!(
    the_comments_diffs_apply_as_the_forge_gives_them_back,
    a_change_to_two_repositories_is_a_diff_for_each,
    an_unknown_name_lowers_confidence_in_a_partial_change,
    a_repository_can_have_changes_in_words_only,
    a_feature_request_and_intended_behaviour_have_short_forms,
    the_fixed_words_follow_the_language,
);

const TEST: &str = "from shop.discount import apply_discount\n\n\ndef test_nothing_off():\n    price = apply_discount(200, 0)\n    assert price == 200\n";

fn run_with(stage: &impl Stage, draft: Value) {
    stage
        .scene()
        .model
        .queue(exploration().into_iter().chain([Reply::text(draft)]));
    stage.tell("maintainer", "/diagnose", "done");
}

fn apply(scene: &scene::Scene, repository: &TestRepository, copied: &str) {
    std::fs::write(scene.path("copied.patch"), copied).unwrap();
    let applied = run(std::process::Command::new("git")
        .current_dir(repository.path())
        .arg("apply")
        .arg(scene.path("copied.patch")));
    assert!(applied.status.success(), "{applied:?}");
}

#[test]
#[ignore = "needs Gitea and Chromium"]
fn on_gitea_the_copy_button_gives_a_diff_that_applies() {
    let stage = OnGitea::start();
    stage.make_public();
    stage.diagnose("It subtracts the percentage.");
    let browser = Browser::start();
    browser.open(&stage.gitea.issue_url(stage.issue));
    let copied = browser.copied_by(":has(> pre > code.language-diff) .code-copy");
    apply(stage.scene(), &stage.scene().repository, &copied);
}

fn a_change_to_two_repositories_is_a_diff_for_each(stage: &impl Stage) {
    let engine = TestRepository::empty();
    engine.commit(&[("coupon.py", "COUPON = 1\n")]);
    stage.add_repository("engine", &engine, true);
    let owner = stage.owner();
    let config = format!("code: [{owner}/shop, {owner}/engine]");
    stage.commit(&[(".github/bugsleuth.yml", &config)]);
    let mut draft = draft("It subtracts the percentage.", 3);
    let path = format!("{owner}/engine/rates.py");
    let other = json!({"path": path, "description": "Name the whole.", "after": "WHOLE = 100", "new_file": true});
    draft["proposed_changes"]
        .as_array_mut()
        .unwrap()
        .push(other);
    run_with(stage, draft);

    let comment = stage.our_comment();
    assert!(
        comment.contains(&format!("In `{owner}/engine`:")),
        "{comment}"
    );
    let repositories = [&stage.scene().repository, &engine];
    for (block, repository) in comment.split("```diff\n").skip(1).zip(repositories) {
        apply(
            stage.scene(),
            repository,
            block.split("\n```").next().unwrap(),
        );
    }
    assert!(engine.path().join("rates.py").exists());
}

fn with_test(stage: &impl Stage) -> Value {
    stage.commit(&[("tests/test_discount.py", TEST)]);
    let mut draft = draft("It subtracts the percentage.", 3);
    draft["change_confidence"] = "medium".into();
    draft["regression_test"] = json!({
        "path": "tests/test_discount.py",
        "description": "Takes a tenth off.",
        "before": "    assert price == 200",
        "after": "    assert price == 200\n\n\ndef test_a_tenth_off():\n    assert apply_discount(200, 10) == 180",
    });
    draft
}

fn the_comments_diffs_apply_as_the_forge_gives_them_back(stage: &impl Stage) {
    let scene = stage.scene();
    stage.commit(&[(
        FAULTY_FILE,
        scene::DISCOUNT.replace('\n', "\r\n").trim_end(),
    )]);
    let mut draft = with_test(stage);
    let new_file = json!({"path": "shop/rates.py", "description": "Name the whole.", "after": "WHOLE = 100", "new_file": true});
    draft["proposed_changes"]
        .as_array_mut()
        .unwrap()
        .push(new_file);
    run_with(stage, draft);
    assert!(
        scene
            .last_briefing()
            .contains("# The nearest test\ntests/test_discount.py")
    );
    insta::assert_snapshot!("a_change_and_its_test", stage.snapshot());

    for block in stage.our_comment().split("```diff\n").skip(1) {
        apply(
            scene,
            &scene.repository,
            block.split("\n```").next().unwrap(),
        );
    }
    let read = |path| std::fs::read_to_string(scene.repository.path().join(path)).unwrap();
    assert!(read(FAULTY_FILE).ends_with("\r\n    return price * (100 - percent) / 100"));
    assert!(
        read("shop/rates.py") == "WHOLE = 100\n"
            && read("tests/test_discount.py").contains("== 180")
    );
}

fn an_unknown_name_lowers_confidence_in_a_partial_change(stage: &impl Stage) {
    let mut draft = draft("It subtracts the percentage.", 3);
    draft["proposed_changes"] = json!([
        {"path": FAULTY_FILE, "description": "Take a share.", "before": FAULTY_LINE, "after": "    return share_of(price, percent)"},
        {"path": "shop/cart.py", "description": "Round the total."},
    ]);
    run_with(stage, draft);
    insta::assert_snapshot!("a_warning", stage.snapshot());
}

fn a_repository_can_have_changes_in_words_only(stage: &impl Stage) {
    stage.commit(&[(".github/bugsleuth.yml", "show_changes: false\n")]);
    run_with(stage, with_test(stage));
    assert!(!stage.scene().last_briefing().contains("The nearest test"));
    insta::assert_snapshot!("words_only", stage.snapshot());
}

fn a_feature_request_and_intended_behaviour_have_short_forms(stage: &impl Stage) {
    for (kind, words) in [
        (
            "feature_request",
            "A second coupon would go in `apply_discount`.",
        ),
        ("intended_behaviour", "A coupon is an amount by design."),
    ] {
        let mut draft = draft(words, 3);
        draft["kind"] = kind.into();
        draft["proposed_changes"] = json!([]);
        run_with(stage, draft);
        insta::assert_snapshot!(kind, stage.snapshot());
    }
}

fn the_fixed_words_follow_the_language(stage: &impl Stage) {
    stage.commit(&[(".github/bugsleuth.yml", "language: German\n")]);
    let mut draft = draft("Der Prozentsatz wird abgezogen.", 3);
    draft["proposed_changes"][0]["description"] = "Einen Anteil abziehen.".into();
    draft["assessment"]["rationale"] = "Eine Zeile.".into();
    run_with(stage, draft);
    stage.scene().model.queue([
        Reply::text("Unklar."),
        Reply::text(json!({"affected_files": []})),
    ]);
    stage.tell("maintainer", "/diagnose", "done");
    stage.tell("maintainer", "/bugsleuth help", "done");
    insta::assert_snapshot!("a_diagnosis_in_german", stage.snapshot());

    stage.scene().model.queue([
        Reply::text("Unklar."),
        Reply::text(json!({"affected_files": []})),
    ]);
    stage.tell("maintainer", "/bugsleuth wrong", "done");
    insta::assert_snapshot!("suspects_in_german", stage.snapshot());
}
