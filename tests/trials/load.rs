//! 10,000 deliveries from 32 connections, while diagnoses run.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crate::rig::{self, Client, Database, Rig};
use crate::support::server::Server;

const DELIVERIES: u64 = 10_000;
const CONNECTIONS: usize = 32;
/// Keeps the workers busy from before the first delivery until after the last.
const BACKLOG: u64 = 2_000;
/// The time to each answer.
fn send(server: &Server, issues: std::ops::Range<u64>) -> Vec<Duration> {
    let deliveries: Vec<_> = issues
        .map(|issue| rig::delivery("labeled", "bug", issue + 1))
        .collect();
    let send_share = |share: &[Vec<u8>]| -> Vec<_> {
        let mut client = Client::connect(server);
        let timed = |delivery: &Vec<u8>| {
            let start = Instant::now();
            assert_eq!(client.send(delivery), 202);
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
    send(&server, 0..BACKLOG);
    let before = server.wait_for("done", 5) as u64;
    let mut stored = send(&server, BACKLOG..BACKLOG + DELIVERIES);
    drop(server);

    let during = rig.explorations.load(Ordering::Relaxed) - before;
    let kept = rig.jobs().len() as u64 - BACKLOG;
    stored.sort();
    let p99 = stored[stored.len() * 99 / 100];
    println!(
        "{database:?}: {kept} of {DELIVERIES} kept after a kill; 99% within {p99:.1?}; {during} diagnoses meanwhile"
    );
    assert!(kept == DELIVERIES && during > 0 && p99 <= Duration::from_millis(100));
}

#[test]
fn on_sqlite() {
    trial(Database::Sqlite);
}

#[test]
fn on_postgres() {
    trial(Database::Postgres);
}
