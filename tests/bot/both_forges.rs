//! The main scenarios, written once.

use serde_json::Value;

use crate::scene::{FAULTY_FILE, whole_run};
use crate::stage::{Stage, on_both_forges};
use crate::support::repository::run;

on_both_forges!(
    a_label_in_a_private_repository_gets_one_comment_with_permalinks,
    a_maintainers_command_edits_the_comment_and_a_strangers_is_refused,
    an_attached_log_reaches_the_model,
    a_dismissed_comment_stays_away_until_a_command,
    the_fix_and_the_thumbs_are_scored,
);

fn a_label_in_a_private_repository_gets_one_comment_with_permalinks(stage: &impl Stage) {
    stage.diagnose("The cause");
    let commit = git2::Repository::open(stage.scene().repository.path())
        .unwrap()
        .refname_to_id("HEAD")
        .unwrap();
    let comment = stage.our_comment();
    let permalink = format!("\n{}/{commit}/{FAULTY_FILE}#L3\n", stage.files_url());
    assert!(
        comment.contains("The cause") && comment.contains(&permalink),
        "{comment}"
    );
}

fn a_maintainers_command_edits_the_comment_and_a_strangers_is_refused(stage: &impl Stage) {
    stage.diagnose("The first");
    let first = stage.our_comments()[0].0;
    let refused = stage.say("reporter", "/diagnose");
    stage.server().wait_for("refused", 1);
    assert_eq!(stage.reactions(refused), ["-1"]);

    stage.scene().model.queue(whole_run("The second", 3));
    let obeyed = stage.say("maintainer", "/diagnose look at the rounding");
    stage.server().wait_for("done", 2);
    assert!(stage.our_comment().contains("The second") && stage.our_comments()[0].0 == first);
    assert_eq!(stage.reactions(obeyed), ["eyes", "rocket"]);
    let prompts = stage.scene().prompts();
    assert!(prompts.contains("look at the rounding") && !prompts.contains("The first"));
}

fn an_attached_log_reaches_the_model(stage: &impl Stage) {
    let trace = "Traceback (most recent call last):\n  File \"/app/shop/discount.py\", line 3, in apply_discount\nValueError: only in the log\n";
    stage.attach("app.log", trace);
    stage.diagnose("The cause");
    assert!(
        stage
            .scene()
            .prompts()
            .contains("ValueError: only in the log")
    );
}

fn a_dismissed_comment_stays_away_until_a_command(stage: &impl Stage) {
    stage.diagnose("The first");
    stage.say("maintainer", "/diagnose dismiss");
    stage.server().wait_for("done", 2);
    assert_eq!(stage.our_comments(), []);

    stage.scene().model.queue(whole_run("The second", 3));
    stage.say("maintainer", "/diagnose");
    stage.server().wait_for("done", 3);
    assert!(stage.our_comment().contains("The second"));
}

fn the_fix_and_the_thumbs_are_scored(stage: &impl Stage) {
    stage.diagnose("The cause");
    stage.thumb_up(stage.our_comments()[0].0);
    stage.fix(FAULTY_FILE, "mended = True\n");
    stage.server().wait_for("done", 2);
    let output = run(stage.scene().command("score").args(["--format", "json"]));
    let scores: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        ["fixed", "hits", "thumbs_up"].map(|name| &scores[0][name]),
        [1, 1, 1]
    );
}
