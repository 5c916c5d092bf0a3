//! Where an admitted trigger goes, so that an issue has one run under way and at most one waiting.

use super::Cause;

/// The events of an issue's creation arrive in any order, and at times minutes apart.
const CREATION_WINDOW_MS: i64 = 60 * 60 * 1000;

/// An earlier trigger on the same issue.
pub struct Sibling {
    /// The job that does its work: itself, or the one that it was merged into.
    pub run: i64,
    pub cause: Cause,
    pub by_maintainer: bool,
    pub created_at: i64,
    pub progress: RunProgress,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RunProgress {
    /// It has paid for nothing, so it will read the issue when it starts, and then sees all that
    /// a later job would.
    Waiting,
    /// It is running, or waits for another attempt with a checkpoint. Either way it has read the
    /// issue and will not notice what was added since.
    UnderWay,
    FinishedAt(i64),
    Merged,
}

#[derive(Debug, PartialEq)]
pub enum Placement {
    Queue,
    /// That run answers this trigger too.
    Join(i64),
    /// This trigger answers that waiting one too.
    Replace(i64),
}

pub fn place(
    cause: Cause,
    by_maintainer: bool,
    created_at: i64,
    siblings: &[Sibling],
) -> Placement {
    // Each question gets its own reply.
    if cause == Cause::Question {
        return Placement::Queue;
    }
    // A stranger's run may stay silent, so it cannot stand in for a maintainer's.
    let covers =
        |sibling: &Sibling| cause != Cause::Command && (sibling.by_maintainer || !by_maintainer);
    if let Some(waiting) = siblings
        .iter()
        .find(|sibling| sibling.progress == RunProgress::Waiting)
    {
        let is_as_firm =
            (waiting.by_maintainer, firmness(waiting.cause)) >= (by_maintainer, firmness(cause));
        // A backlog's job is far back in the queue, and its result only a draft.
        return if covers(waiting) && is_as_firm && waiting.cause != Cause::Backlog {
            Placement::Join(waiting.run)
        } else {
            Placement::Replace(waiting.run)
        };
    }
    // These look for themselves whether a run under way has seen all that there is.
    if matches!(cause, Cause::Addition | Cause::Reopened) {
        return Placement::Queue;
    }
    let is_recent = |sibling: &Sibling| created_at - sibling.created_at < CREATION_WINDOW_MS;
    let has = |wanted| {
        siblings
            .iter()
            .any(|sibling| sibling.cause == wanted && is_recent(sibling))
    };
    // Creating a labelled issue sends several events, and all of them together ask for one run.
    let is_of_creation = !has(cause) && (cause == Cause::Opened || has(Cause::Opened));
    let overlaps = |sibling: &&Sibling| match sibling.progress {
        _ if sibling.cause == Cause::Backlog => false,
        // The issue's own events may come after the job that triage has queued for it.
        _ if sibling.cause == Cause::Filed && is_recent(sibling) => true,
        RunProgress::UnderWay => true,
        RunProgress::FinishedAt(end) if end > created_at => true,
        _ => is_of_creation && is_recent(sibling),
    };
    let run = siblings
        .iter()
        .filter(overlaps)
        .find(|sibling| covers(sibling));
    run.map_or(Placement::Queue, |sibling| Placement::Join(sibling.run))
}

/// An addition gets a run only for news in the report, and a reopening also for news in the code.
fn firmness(cause: Cause) -> u8 {
    match cause {
        Cause::Addition => 0,
        Cause::Reopened => 1,
        _ => 2,
    }
}

/// The backlog's job that was queued after the label was applied. It has promised that nobody is
/// notified, and a delivery that comes late must not undo that.
pub fn later_backlog(labelled_at: Option<i64>, siblings: &[Sibling]) -> Option<Placement> {
    // A forge gives whole seconds.
    let at_latest = labelled_at? + 1000;
    let is_later =
        |sibling: &&Sibling| sibling.cause == Cause::Backlog && sibling.created_at >= at_latest;
    siblings
        .iter()
        .find(is_later)
        .map(|sibling| Placement::Join(sibling.run))
}

#[cfg(test)]
mod tests {
    use super::Cause::*;
    use super::Placement::*;
    use super::RunProgress::*;
    use super::*;

    #[test]
    fn a_request_joins_replaces_or_queues() {
        let soon = 1_000;
        let later = 2 * CREATION_WINDOW_MS;
        // The earlier trigger and its progress; the new one and its time; `true` is a maintainer.
        for (earlier, progress, new, at, expected) in [
            ((Labeled, true), UnderWay, (Addition, false), soon, Queue),
            ((Labeled, true), UnderWay, (Reopened, true), soon, Queue),
            ((Labeled, true), Waiting, (Reopened, true), soon, Join(1)),
            ((Reopened, true), Waiting, (Labeled, true), soon, Replace(1)),
            ((Reopened, true), Waiting, (Labeled, false), soon, Join(1)),
            (
                (Addition, false),
                Waiting,
                (Reopened, false),
                soon,
                Replace(1),
            ),
            ((Opened, false), UnderWay, (Labeled, false), soon, Join(1)),
            (
                (Opened, false),
                FinishedAt(5),
                (Labeled, false),
                soon,
                Join(1),
            ),
            (
                (Labeled, true),
                FinishedAt(5),
                (Opened, true),
                soon,
                Join(1),
            ),
            ((Opened, true), FinishedAt(5), (Labeled, true), later, Queue),
            ((Labeled, true), FinishedAt(5), (Labeled, true), soon, Queue),
            (
                (Labeled, true),
                FinishedAt(later),
                (Labeled, true),
                soon,
                Join(1),
            ),
            ((Opened, false), UnderWay, (Typed, true), soon, Queue),
            ((Opened, false), Waiting, (Typed, true), soon, Replace(1)),
            ((Command, true), Waiting, (Labeled, true), soon, Join(1)),
            ((Command, true), Waiting, (Command, true), soon, Replace(1)),
            ((Labeled, true), UnderWay, (Command, true), soon, Queue),
        ] {
            let sibling = Sibling {
                run: 1,
                cause: earlier.0,
                by_maintainer: earlier.1,
                created_at: 0,
                progress,
            };
            assert_eq!(
                place(new.0, new.1, at, &[sibling]),
                expected,
                "{earlier:?} {new:?} {at}"
            );
        }
    }
}
