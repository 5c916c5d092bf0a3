//! A job's first step: whether the event asks for anything, and whether its sender may ask. The
//! commands that need no run are carried out here, without a place in the queue.

use std::sync::Arc;

use super::command::{self, Order};
use super::comment::Answer;
use super::config::Config;
use super::diagnose::Traits;
use super::post::Poster;
use super::{Bot, access, score, unlabelled};
use crate::github::{Reaction, Role};
use crate::render::inert;
use crate::store::{Cause, Command, Ending, Job};

pub async fn admit(bot: &Arc<Bot>, job: &Job) -> anyhow::Result<Ending> {
    let request = &job.request;
    if request.cause == Cause::Closed {
        return score::on_close(bot, job).await;
    } else if request.cause == Cause::Reply && !bot.store.take_question(job).await? {
        return Ok(Ending::Dropped);
    }
    let poster = Poster::enter(bot, job).await?;
    // A mistake is reported by the run, which asks no model. Until then the defaults apply.
    let loaded = Config::load(&poster.github)
        .await?
        .inspect_err(|mistake| tracing::warn!("{mistake}"));
    let config = loaded.clone().unwrap_or_default();
    if request.cause == Cause::Opened && request.labels.is_empty() {
        let is_bug = unlabelled::label_if_bug(bot, &poster, job, &config).await?;
        return Ok(if is_bug {
            Ending::Admitted {
                by_maintainer: false,
            }
        } else {
            Ending::Dropped
        });
    } else if !matches!(request.cause, Cause::Command | Cause::Reply)
        && !config.is_triggered_by(&request.labels)
    {
        return Ok(Ending::Dropped);
    }
    let role = match &request.actor {
        Some(actor) => poster.github.role(actor).await?,
        None => Some(Role::Triage),
    };
    let Some(command) = &request.command else {
        return Ok(Ending::Admitted {
            by_maintainer: role.is_some(),
        });
    };
    if role < Some(config.command_role) {
        poster.react(command.comment_id, Reaction::ThumbsDown).await;
        return Ok(Ending::Refused);
    }
    if loaded.is_err() && !bot.rules.is_shadow {
        // The file may ask for a higher role, so no command is obeyed: each gets the run's report.
        bot.store.set_spoken(request, false, None).await?;
        return Ok(Ending::Admitted {
            by_maintainer: true,
        });
    }
    obey(bot, job, &poster, command).await
}

async fn obey(bot: &Bot, job: &Job, poster: &Poster, command: &Command) -> anyhow::Result<Ending> {
    let request = &job.request;
    let order = Order::of(request);
    // A workflow has kept no result, so it finds one anew.
    if matches!(order, Order::Run { .. }) || (order == Order::Publish && bot.identity.is_workflow())
    {
        bot.store.set_spoken(request, false, None).await?;
        poster.react(command.comment_id, Reaction::Eyes).await;
        return Ok(Ending::Admitted {
            by_maintainer: true,
        });
    } else if bot.rules.is_shadow {
        return Ok(Ending::Silent {
            reason: "shadow mode".into(),
        });
    }
    access::open_issue(&poster.github, request).await?;
    let notify = async |notice: &str| poster.publish(&Answer::Notice(notice.into()), None).await;
    let mut reaction = Reaction::Rocket;
    match order {
        Order::Dismiss => {
            bot.store.set_spoken(request, true, Some(false)).await?;
            poster.withdraw().await?;
        }
        Order::Publish => match bot.store.held(request).await? {
            Some(held) => {
                let answer = serde_json::from_str(held.answer.as_deref().unwrap_or_default())?;
                poster
                    .publish(&answer, Some(Traits::of_job(&held).is_asking))
                    .await?;
                bot.store.mark_published(&held).await?;
            }
            None => {
                notify("**There is nothing to publish.** No result is held for this issue.").await?
            }
        },
        Order::Unknown(option) => {
            reaction = Reaction::Confused;
            let option = inert::code(&crate::util::text::clip(option, 60));
            notify(&format!(
                "**The command was not understood** at {option}. {}",
                command::HELP
            ))
            .await?;
        }
        Order::Help | Order::Run { .. } => notify(command::HELP).await?,
    }
    poster.react(command.comment_id, reaction).await;
    Ok(Ending::Done)
}
