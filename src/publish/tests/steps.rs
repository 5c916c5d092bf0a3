//! What can happen on an issue, and random histories of it.

use fastrand::Rng;

use crate::forge::Circle;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// The run is queued, and the next one in the queue is done.
    Run(By, Found),
    Queue(By),
    /// The next run begins, and other things happen while it is under way.
    Begin,
    Finish(Found),
    Obey(Order),
    /// The operator's choices, each on the oldest or the newest result that it applies to.
    Approve(Which),
    Discard(Which),
    Restore(Which),
    /// Only questions run until the restart, so they overtake the others.
    Cap,
    Restart,
    /// Who reads the issues, and who the code.
    Audience(Circle, Circle),
    /// Who reads the other repository.
    Other(Circle),
    Toggle(Switch),
    /// By a person.
    DeleteFirst,
    DeleteReply,
    Edit,
    /// It befalls the next write that has none yet.
    Fail(Fault),
    /// All late writes land.
    Land,
    /// The later look, with whatever else is still going on.
    Look,
    Settle,
    /// Only the jobs that have ended before this will expire next.
    Age,
    Expire,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum By {
    Stranger,
    Label,
    Backlog,
    Command,
    Wrong,
    Question,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Dismiss,
    Publish,
    Help,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Which {
    Oldest,
    Newest,
}

/// What a run ends with, and what that touches on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Found {
    /// To a question, it is an answer that revises the diagnosis.
    Diagnosis(Topic),
    /// To a question, it is an answer and no more.
    Little(Topic),
    Failure,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Plain,
    Vulnerability,
    OtherCode,
    /// The file that `never_read` may come to name.
    Secret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Switch {
    Closed,
    Locked,
    SecurityLabel,
    NeverRead,
    NoChanges,
    Review,
    Broken,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// This write goes through, so that a later one fails.
    Spared,
    Refused,
    /// These four are answered with a timeout.
    Lost,
    Unanswered,
    /// It lands just before the next write.
    Slow,
    Late,
}

fn pick<T: Copy>(rng: &mut Rng, among: &[T]) -> T {
    among[rng.usize(..among.len())]
}

/// Each history keeps to a few switches, since with all of them hardly anything would be posted.
pub fn history(seed: u64) -> Vec<Step> {
    use self::{By::*, Fault::*, Step::*, Switch::*, Topic::*};
    use Circle::*;
    let rng = &mut Rng::with_seed(seed);
    let all = [
        Closed,
        Locked,
        SecurityLabel,
        NeverRead,
        NoChanges,
        Review,
        Broken,
    ];
    let switches = [(); 3].map(|()| pick(rng, &all));
    let rare = [Vulnerability, OtherCode, Secret];
    let topics = [Plain, Plain, pick(rng, &rare), pick(rng, &rare)];
    let audiences = [
        Audience(Everyone, Everyone),
        Audience(Everyone, Everyone),
        Audience(Developers, Developers),
        Audience(Developers, Developers),
        Audience(SignedIn, SignedIn),
        Audience(Everyone, Developers),
        Audience(Guests, Developers),
    ];
    let mut steps = vec![pick(rng, &audiences[..5])];
    for _ in 0..rng.usize(8..28) {
        let by = [
            Stranger, Label, Backlog, Command, Command, Wrong, Question, Question,
        ];
        let by = pick(rng, &by);
        let topic = pick(rng, &topics);
        let found = match rng.u8(..10) {
            0 => Found::Failure,
            1..4 => Found::Little(topic),
            _ => Found::Diagnosis(topic),
        };
        let which = pick(rng, &[Which::Oldest, Which::Newest]);
        let orders = [Order::Dismiss, Order::Publish, Order::Publish, Order::Help];
        steps.push(match rng.u8(..100) {
            0..27 => Run(by, found),
            27..32 => pick(rng, &[Queue(by), Queue(by), Begin, Cap, Restart]),
            32..36 => pick(rng, &[Begin, Finish(found)]),
            36..45 => Obey(pick(rng, &orders)),
            45..51 => pick(rng, &[Approve(which), Discard(which), Restore(which)]),
            51..59 => pick(rng, &audiences),
            59..62 => Other(pick(rng, &[Everyone, Developers])),
            62..74 => Toggle(pick(rng, &switches)),
            74..79 => pick(rng, &[DeleteFirst, DeleteReply, Edit]),
            79..89 => Fail(pick(
                rng,
                &[Spared, Refused, Lost, Unanswered, Slow, Late, Late],
            )),
            89..96 => pick(rng, &[Land, Look, Look, Settle, Settle]),
            _ => pick(rng, &[Age, Expire]),
        });
    }
    steps
}
