//! 200 issues under 20 kills, on the real Gitea of `.ci/with-gitea`.

use std::thread::sleep;
use std::time::Duration;

use crate::rig::{Database, RECHECK_AFTER, Rig};
use crate::support::gitea::Gitea;
use crate::support::repository::run;
use crate::support::server::Server;

const ISSUES: u64 = 200;
const KILLS: u64 = 20;

#[test]
fn each_issue_gets_one_comment() {
    let rig = Rig::new(Database::Sqlite, 0, 0.0);
    let gitea = Gitea::new(rig.scene.repository.path());
    let serve = |address: &str| {
        let mut command = rig.serve(0);
        gitea.aim(&mut command).env("BUGSLEUTH_LISTEN", address);
        Server::start(command.env("BUGSLEUTH_REDELIVER_EVERY", "10m"))
    };
    let mut server = serve("127.0.0.1:0");
    let address = server.url.replace("http://", "");
    let mut setup = rig.scene.command("setup");
    gitea
        .aim(&mut setup)
        .env("BUGSLEUTH_GITEA_TOKEN", &gitea.admin_token);
    assert!(
        run(setup.args(["--url", &server.url, "--repository", &gitea.repository()]))
            .status
            .success()
    );

    let report = |count| {
        for _ in 0..count {
            let issue = gitea.open_issue(
                "Cart total is wrong with a coupon",
                "`cart_total` takes 10 off.",
            );
            gitea.label(issue, "bug");
        }
    };
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..KILLS {
        let while_down = random.u64(1..4);
        report(ISSUES / KILLS - while_down);
        sleep(Duration::from_millis(random.u64(..1500)));
        drop(server);
        report(while_down);
        server = serve(&address);
    }
    let counts = || {
        (1..=ISSUES)
            .map(|issue| gitea.our_comments(issue).len())
            .collect::<Vec<_>>()
    };
    // The deadline is for a hang, and all the issues together may take longer.
    for issue in 1..=ISSUES {
        crate::support::server::eventually(|| gitea.our_comments(issue).pop());
    }
    crate::rig::wait_until_idle(&server);
    sleep(RECHECK_AFTER * 2);
    assert_eq!(counts(), [1; ISSUES as usize]);
    let jobs = rig.jobs();
    let repeated = jobs
        .iter()
        .filter(|job| job["attempts"].as_u64() > Some(1))
        .count();
    println!(
        "Gitea: one comment on each of {ISSUES} issues; {repeated} jobs were cut short, {:?} explorations finished",
        rig.explorations
    );
}
