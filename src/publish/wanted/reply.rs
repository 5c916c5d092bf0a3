//! A question always gets its reply, if only to say why there is no answer.

use super::scene::{Run, Scene, WantedComment};
use crate::publish::comment::{self, OurComment};
use crate::publish::fate::Fate;
use crate::publish::history::Entry;
use crate::publish::status::{self, Status};

pub fn to_run(scene: &Scene, run: &Run) -> Option<WantedComment> {
    let mut reply = match run.fate {
        Fate::Posted(_) => {
            let answer = scene.rendered(run, run.entry.slot);
            to_entry(scene, run.entry, Some(&answer), None)
        }
        _ => to_entry(scene, run.entry, None, Some(notice(scene, &run.fate)?)),
    };
    reply.is_tainted = run.taints;
    Some(reply)
}

pub fn to_status(
    scene: &Scene,
    entry: &Entry,
    status: &Status,
    fate: &Fate,
) -> Option<WantedComment> {
    let text = (status.reply(&scene.phrases)).filter(|_| matches!(fate, Fate::Posted(_)))?;
    Some(to_entry(scene, entry, None, Some(text)))
}

/// A reply for which no entry is left stays as it is, if it may.
pub fn kept(scene: &Scene, reply: &OurComment, is_hold_over: bool) -> WantedComment {
    let is_given_up = is_hold_over && reply.status_says(status::HELD);
    let fate = (scene.objection_to(reply)).or(is_given_up.then_some(Fate::Withdrawn));
    WantedComment {
        text: match fate.and_then(|fate| notice(scene, &fate)) {
            Some(notice) => comment::compose(reply.slot, None, &[notice]),
            None => Some(reply.text.clone()),
        },
        ..WantedComment::default()
    }
}

fn to_entry(
    scene: &Scene,
    entry: &Entry,
    answer: Option<&str>,
    notice: Option<String>,
) -> WantedComment {
    let mut reply = WantedComment::default();
    // A reply that someone has deleted stays away.
    if !entry.is_written || scene.present(entry.slot).is_some() {
        reply.text = comment::compose(entry.slot, answer, notice.as_slice());
        match answer {
            Some(_) => reply.shows.push(entry.id),
            None => reply.mentions.push(entry.id),
        }
    }
    reply
}

fn notice(scene: &Scene, fate: &Fate) -> Option<String> {
    Some(scene.say(match fate {
        Fate::Held(_) | Fate::Draft => status::HELD,
        Fate::PrivateCode => status::PRIVATE,
        Fate::Outdated => status::SETTINGS,
        Fate::Withdrawn | Fate::Discarded => status::WITHDRAWN,
        _ => return None,
    }))
}
