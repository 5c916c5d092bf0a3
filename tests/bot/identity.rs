//! Whose comments the Action takes for its own.

use crate::action::{command, labeled_by_maintainer};
use crate::scene::{Scene, whole_run};
use crate::support::github::APP_TOKEN;
use crate::support::repository::run;

#[test]
fn with_an_apps_token_the_action_edits_its_comment_and_waits_out_a_rate_limit() {
    let (scene, _) = Scene::new();
    let diagnose = |cause| {
        scene.model.queue(whole_run(cause, 3));
        let mut action = command(&scene, "issues", labeled_by_maintainer("bug"));
        run(action.env("GITHUB_TOKEN", APP_TOKEN)).status.success()
    };
    assert!(diagnose("The first") && diagnose("The second"));
    assert!(scene.our_comment().body.contains("The second"));

    scene.github.world().viewer_error = Some("RATE_LIMITED");
    scene.github.world().requests.clear();
    assert!(diagnose("The third"));
    assert!(scene.our_comment().body.contains("The third"));
    let requests = scene.github.world().requests.clone();
    let asked = requests.iter().filter(|path| path.ends_with("/graphql"));
    assert!(asked.count() > 1, "the refused request is made again");
}
