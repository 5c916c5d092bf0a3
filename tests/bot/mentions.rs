//! What the bot makes of its own name in a comment.

use crate::scene::{answer, whole_answer, whole_run};
use crate::stage::{Stage, on_both_forges};

on_both_forges!(
    a_mention_is_a_question_only_from_a_maintainer_and_only_of_us,
    a_mention_is_the_command_that_it_names_and_thanks_cost_nothing,
);

fn a_mention_is_a_question_only_from_a_maintainer_and_only_of_us(stage: &impl Stage) {
    stage.diagnose("The cause");
    let mention = format!("@{} is it the rounding?", stage.bot_name());
    stage.tell("maintainer", "@reporter is it the rounding?", "dropped");
    stage.tell("maintainer", &format!("> {mention}"), "dropped");
    stage.tell("reporter", &mention, "dropped");
    stage.tell("reporter", "/bugsleuth ask Why?", "refused");
    assert_eq!(stage.our_comments().len(), 1);

    stage
        .scene()
        .model
        .queue(whole_answer(answer("It is not the rounding.")));
    stage.tell("maintainer", &mention, "done");
    assert!(
        stage.our_comments()[1]
            .1
            .contains("It is not the rounding.")
    );
}

fn a_mention_is_the_command_that_it_names_and_thanks_cost_nothing(stage: &impl Stage) {
    let scene = stage.scene();
    let tell = |user, text: &str, ending| {
        stage.tell(user, &text.replace("BOT", &stage.bot_name()), ending)
    };
    stage.diagnose("The first");
    for remark in ["Thanks @BOT", "As @BOT said, it rounds. Shall we fix it?"] {
        let said = tell("maintainer", remark, "dropped");
        assert!(stage.reactions(said).is_empty());
    }
    tell("reporter", "@BOT dismiss", "refused");
    tell("maintainer", "@BOT help", "done");
    assert!(stage.our_comment().contains("/diagnose dismiss"));
    tell("maintainer", "@BOT dismiss", "done");
    assert_eq!(
        (stage.our_comments(), scene.model.requests().len()),
        (vec![], 3)
    );

    scene
        .model
        .queue(whole_run("The second", 3).chain(whole_run("An attacker pays nothing", 3)));
    tell("maintainer", "@BOT diagnose", "done");
    assert!(
        stage.our_comment().contains("The second") && !scene.last_briefing().contains("dismiss")
    );
    stage.make_public();
    tell("maintainer", "@BOT wrong, it is the tax", "held");
    assert!(
        scene
            .last_briefing()
            .contains("</earlier>\n- maintainer: it is the tax")
    );
    tell("maintainer", "@BOT publish", "done");
    assert!(stage.our_comment().contains("attacker"));
}
