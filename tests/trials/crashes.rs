//! 1,000 issues under 100 kills and 20 stalls, and 100 pull requests under 50 kills.

use std::sync::atomic::Ordering;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use crate::rig::{self, Client, Database, LEASE, Rig};
use crate::scene;
use crate::support::github::{APP_LOGIN, Fault};
use crate::support::server::Server;

const ISSUES: u64 = 1_000;
const KILLS: u64 = 100;
const FIXED_ISSUES: u64 = 100;
const FAULT_RATE: f64 = 0.04;

fn random_fault(random: &mut fastrand::Rng) -> Option<Fault> {
    (random.f64() < FAULT_RATE).then(|| match random.u8(..40) {
        0 => Fault::SecondaryLimit(1),
        1..10 => Fault::Status(500),
        10..20 => Fault::Reset,
        20..25 => Fault::LostAnswer,
        _ => Fault::LandsLate(Duration::from_millis(random.u64(..2_000))),
    })
}

fn trial(database: Database, has_faults: bool) {
    let rig = Rig::new(database, ISSUES, if has_faults { FAULT_RATE } else { 0.0 });
    let mut random = fastrand::Rng::with_seed(1);
    let mut faults = fastrand::Rng::with_seed(2);
    if has_faults {
        rig.scene.github.world().chaos = Some(Box::new(move || random_fault(&mut faults)));
    }
    let count = if database == Database::Sqlite { 1 } else { 3 };
    let mut replicas: Vec<_> = (0..count)
        .map(|replica| Server::start(&mut rig.serve(replica)))
        .collect();
    for round in 0..KILLS {
        for issue in (1..=ISSUES / KILLS).map(|offset| round * (ISSUES / KILLS) + offset) {
            for action in ["opened", "labeled"] {
                // As a redelivery would, until it is acknowledged.
                let delivery = rig::delivery(action, "bug", issue);
                while Client::connect(&replicas[random.usize(..count)]).send(&delivery) != 202 {}
            }
        }
        sleep(Duration::from_millis(random.u64(..150)));
        let victim = random.usize(..count);
        replicas[victim].signal(Signal::KILL);
        drop(replicas.remove(victim));
        replicas.insert(victim, Server::start(&mut rig.serve(victim)));
        sleep(Duration::from_millis(random.u64(..100)));
        if round % 5 == 0 {
            let stalled = &replicas[random.usize(..count)];
            stalled.signal(Signal::STOP);
            sleep(LEASE * 2);
            stalled.signal(Signal::CONT);
        } else if round % 10 == 3 && has_faults && database == Database::Postgres {
            rig::control_postgres("restart");
        }
    }
    rig.assert_one_comment_each(&replicas[0], 1..=ISSUES);

    let jobs = rig.jobs();
    let repeated: u64 = jobs
        .iter()
        .map(|job| job["attempts"].as_u64().unwrap().saturating_sub(1))
        .sum();
    let world = rig.scene.github.world();
    let diagnoses = world
        .comments
        .iter()
        .filter(|comment| comment.body.contains("Likely cause"))
        .count();
    println!(
        "{database:?}, faults: {has_faults}: one comment on each of {ISSUES} issues, {diagnoses} of them diagnoses; \
         {repeated} attempts repeated, {} explorations finished, {} second comments deleted",
        rig.explorations.load(Ordering::Relaxed),
        world.comments_made - ISSUES,
    );
}

/// Each issue gets `/bugsleuth fix` twice at once, and every other pair is followed by a kill.
fn trial_of_fix(database: Database) {
    let rig = Rig::new(database, FIXED_ISSUES, 0.0);
    let (mut random, mut faults) = (fastrand::Rng::with_seed(1), fastrand::Rng::with_seed(2));
    rig.scene.configure("pull_requests: true\n");
    rig.scene.github.world().app = serde_json::json!({"permissions": {"contents": "write", "pull_requests": "write", "metadata": "read"}});
    let count = if database == Database::Sqlite { 1 } else { 3 };
    let mut replicas =
        Vec::from_iter((0..count).map(|replica| Server::start(&mut rig.serve(replica))));
    for issue in 1..=FIXED_ISSUES {
        while Client::connect(&replicas[0]).send(&rig::delivery("labeled", "bug", issue)) != 202 {}
    }
    rig::wait_until_idle(&replicas[0]);
    rig.scene.github.world().chaos = Some(Box::new(move || random_fault(&mut faults)));
    for issue in 1..=FIXED_ISSUES {
        for _ in 0..2 {
            let comment =
                (rig.scene.github.world()).add_comment(issue, "maintainer", "/bugsleuth fix");
            let mut payload = scene::commented(&comment);
            payload["issue"]["number"] = issue.into();
            while replicas[random.usize(..count)].deliver("issue_comment", &payload) >= 300 {}
        }
        sleep(Duration::from_millis(random.u64(..600)));
        if issue % 2 == 0 {
            let victim = random.usize(..count);
            replicas[victim].signal(Signal::KILL);
            drop(replicas.remove(victim));
            replicas.insert(victim, Server::start(&mut rig.serve(victim)));
        }
    }
    rig.assert_one_comment_each(&replicas[0], 1..=FIXED_ISSUES);
    let jobs = rig.jobs();
    let repeated: u64 = jobs
        .iter()
        .map(|job| job["attempts"].as_u64().unwrap().saturating_sub(1))
        .sum();
    let failed = jobs.iter().filter(|job| job["state"] == "failed").count();
    let world = rig.scene.github.world();
    for issue in 1..=FIXED_ISSUES {
        let branch = format!("bugsleuth/issue-{issue}");
        let pulls = Vec::from_iter(
            world
                .pulls
                .iter()
                .filter(|pull| pull["head"]["ref"] == branch),
        );
        let ours = world
            .comments
            .iter()
            .find(|it| it.issue == issue && it.author == APP_LOGIN);
        let comment = &ours.unwrap().body;
        assert_eq!(pulls.len(), 1, "{comment}");
        assert!(
            comment.ends_with(&format!("#{} has this change.", pulls[0]["number"])),
            "{comment}"
        );
    }
    println!(
        "{database:?}: one linked pull request for each of {FIXED_ISSUES} issues; {repeated} attempts repeated, {failed} commands failed"
    );
}

#[test]
fn of_fix_on_sqlite() {
    trial_of_fix(Database::Sqlite);
}

#[test]
fn of_fix_on_three_replicas() {
    trial_of_fix(Database::Postgres);
}

#[test]
fn on_sqlite() {
    trial(Database::Sqlite, false);
}

#[test]
fn on_three_replicas() {
    trial(Database::Postgres, false);
}

#[test]
fn with_faults_on_sqlite() {
    trial(Database::Sqlite, true);
}

#[test]
fn with_faults_on_three_replicas() {
    trial(Database::Postgres, true);
}
