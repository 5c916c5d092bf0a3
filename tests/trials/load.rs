//! 10,000 deliveries from 32 connections, while diagnoses run.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crate::rig::{self, Client, Database, Rig};
use crate::support::server::Server;

const DELIVERIES: u64 = 10_000;
const CONNECTIONS: usize = 32;
/// Keeps the workers busy from before the first delivery until after the last.
const BACKLOG: u64 = 2_000;
/// The two kinds take turns, so that both meet the same machine.
const ROUNDS: u64 = 5;

/// The time to each answer.
fn send(server: &Server, action: &str, issues: std::ops::Range<u64>, status: u16) -> Vec<Duration> {
    let deliveries: Vec<_> = issues
        .map(|issue| rig::delivery(action, "bug", issue + 1))
        .collect();
    let send_share = |share: &[Vec<u8>]| -> Vec<_> {
        let mut client = Client::connect(server);
        let timed = |delivery: &Vec<u8>| {
            let start = Instant::now();
            assert_eq!(client.send(delivery), status);
            start.elapsed()
        };
        share.iter().map(timed).collect()
    };
    std::thread::scope(|scope| {
        let shares = deliveries.chunks(deliveries.len().div_ceil(CONNECTIONS));
        let threads: Vec<_> = shares
            .map(|share| scope.spawn(|| send_share(share)))
            .collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    })
}

fn trial(database: Database) {
    let rig = Rig::new(database, BACKLOG + DELIVERIES, 0.0);
    let server = Server::start(&mut rig.serve(0));
    send(&server, "labeled", 0..BACKLOG, 202);
    let before = server.wait_for("job done", 5).matches("job done").count() as u64;
    let mut ignored = Vec::new();
    let mut stored = Vec::new();
    for round in 0..ROUNDS {
        let issues =
            BACKLOG + round * DELIVERIES / ROUNDS..BACKLOG + (round + 1) * DELIVERIES / ROUNDS;
        ignored.extend(send(&server, "assigned", issues.clone(), 200));
        stored.extend(send(&server, "labeled", issues, 202));
    }
    drop(server);

    let during = rig.explorations.load(Ordering::Relaxed) - before;
    let kept = rig.jobs().len() as u64 - BACKLOG;
    let mean = |times: &[Duration]| times.iter().sum::<Duration>() / times.len() as u32;
    let ratio = mean(&stored).div_duration_f64(mean(&ignored));
    stored.sort();
    let p99 = stored[stored.len() * 99 / 100];
    println!(
        "{database:?}: {kept} of {DELIVERIES} kept after a kill; stored in {:.2?}, ignored in {:.2?}, ratio {ratio:.2}; \
         99% within {p99:.1?}; {during} diagnoses meanwhile",
        mean(&stored),
        mean(&ignored),
    );
    assert!(kept == DELIVERIES && during > 0 && ratio <= 3.0 && p99 <= Duration::from_millis(100));
}

#[test]
fn on_sqlite() {
    trial(Database::Sqlite);
}

#[test]
fn on_postgres() {
    trial(Database::Postgres);
}
