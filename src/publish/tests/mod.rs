//! Random histories of an issue, played through the real `Thread` and both journals.
//! `BUGSLEUTH_TEST_HISTORIES` says how many. One that fails is cut down and printed.

mod action;
mod events;
mod forge;
mod oracle;
mod plain;
mod records;
mod server;
mod steps;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use self::steps::Step;

/// The Action spends most of its time waiting between attempts.
const THREADS: usize = 8;

type Play = fn(&[Step]) -> anyhow::Result<()>;

fn block_on<T>(work: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(work)
}

fn on_the_server(steps: &[Step]) -> anyhow::Result<()> {
    block_on(server::play(steps))
}

fn in_the_action(steps: &[Step]) -> anyhow::Result<()> {
    block_on(action::play(steps))
}

/// Leaves out each step without which it still fails.
fn shrink(
    mut steps: Vec<Step>,
    mut error: anyhow::Error,
    play: Play,
) -> (Vec<Step>, anyhow::Error) {
    for position in (0..steps.len()).rev() {
        let fewer = [&steps[..position], &steps[position + 1..]].concat();
        if let Err(other) = play(&fewer) {
            (steps, error) = (fewer, other);
        }
    }
    (steps, error)
}

fn play_random(default: u64, play: Play) {
    let count = std::env::var("BUGSLEUTH_TEST_HISTORIES");
    let count = count.map_or(default, |count| count.parse().unwrap());
    let (next, failures) = (AtomicU64::new(0), Mutex::new(BTreeMap::new()));
    let work = || {
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in seeds.take_while(|&seed| seed < count) {
            let steps = steps::history(seed);
            if let Err(error) = play(&steps) {
                let (steps, error) = shrink(steps, error, play);
                let failure = format!("seed {seed}: {steps:?}\n{error:#}");
                failures.lock().unwrap().insert(seed, failure);
                return;
            }
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(work))));
    let failures = Vec::from_iter(failures.into_inner().unwrap().into_values());
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn the_server_shows_what_it_may_and_must_after_any_history() {
    play_random(24, on_the_server);
}

#[test]
fn the_action_shows_what_it_may_and_must_after_any_history() {
    play_random(32, in_the_action);
}

/// Faults that need more coincidences than a few random histories bring.
#[test]
fn rare_histories_hold_too() {
    use self::steps::{By::*, Fault::*, Found::*, Order::*, Step::*, Switch::*, Topic::*};
    use crate::forge::Circle::*;
    let (private, public) = (
        Audience(Developers, Developers),
        Audience(Everyone, Everyone),
    );
    let (plain, secret) = (Diagnosis(Plain), Diagnosis(Secret));
    #[rustfmt::skip]
    let histories: [&[Step]; _] = [
        // Nothing but the repository's change brings on the look that takes these down.
        &[Run(Label, secret), Settle, Toggle(NeverRead)],
        &[Run(Label, plain), Settle, Toggle(NoChanges)],
        &[private, Run(Label, plain), Settle, Audience(Guests, Developers)],
        &[Other(Everyone), Run(Label, Diagnosis(OtherCode)), Settle, Other(Developers)],
        // A mistake in the configuration takes nothing down, and brings no diff back.
        &[Run(Label, plain), Run(Wrong, plain), Toggle(Broken)],
        &[Toggle(NoChanges), Run(Label, plain), Toggle(NoChanges), Toggle(Broken)],
        // A held answer stays withdrawn when nothing holds it any more.
        &[Run(Question, Diagnosis(Vulnerability)), Obey(Dismiss), private],
        // What has become a draft since it was sent waits like any other, and a notice stays.
        &[Fail(Late), Run(Command, plain), Toggle(Review)],
        &[Fail(Late), Run(Question, Little(Plain)), Toggle(Review)],
        &[Run(Command, Little(Vulnerability)), Settle, Run(Stranger, plain)],
        // A revised diagnosis outlasts its reply, and is taken down once.
        &[Run(Question, plain), DeleteReply, Toggle(Locked)],
        &[Run(Question, secret), Run(Command, plain), DeleteReply, Toggle(NeverRead)],
        // Our own deletion is not taken for a person's, on a locked issue or when it lands late.
        &[Run(Label, secret), Run(Command, plain), Toggle(Locked), Toggle(NeverRead), Settle, Toggle(Locked)],
        &[Run(Label, secret), Queue(Command), Toggle(NeverRead), Fail(Late), Begin, Toggle(NeverRead), Finish(plain)],
        // A comment that lands late is not edited, which would leave its text in an earlier version.
        &[private, Queue(Command), Begin, Fail(Slow), Finish(Diagnosis(OtherCode)), public, Obey(Help)],
        &[Queue(Command), Begin, Fail(Slow), Finish(plain), Toggle(SecurityLabel), Obey(Help)],
    ];
    let plays: [Play; _] = [on_the_server, in_the_action];
    let fails = |steps: &&[Step]| {
        let error = plays.iter().find_map(|play| play(steps).err())?;
        Some(format!("{steps:?}\n{error:#}"))
    };
    let failures = Vec::from_iter(histories.iter().filter_map(fails));
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

/// Only `fix` writes there, and no history has that command.
fn unused_data_dir() -> crate::util::data_dir::DataDir {
    crate::util::data_dir::DataDir::open(std::env::temp_dir()).unwrap()
}
