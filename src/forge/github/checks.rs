//! What `doctor` checks of the App, each with its remedy.

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::app::App;
use super::manifest;
use crate::forge::{Check, Finding};
use crate::util::text::counted;

/// An App that lacks it still answers every issue.
const OPTIONAL_EVENT: &str = "public";

pub async fn run(app: &App) -> Vec<Check> {
    let about = match app.read(&["app"]).await {
        Ok(about) => about,
        Err(error) if error.status().is_some() => {
            let remedy = "check that the App still exists and has this key, and that this machine's clock is right";
            return vec![("Key", Err(error.with_remedy(remedy).into()))];
        }
        Err(error) => return vec![("Key", Err(error.into()))],
    };
    let slug = about["slug"].as_str().unwrap_or_default();
    let checks = [
        ("Key", Ok(format!("GitHub knows it as that of {slug}"))),
        ("Permissions", permissions(&about)),
        ("Events", events(&about)),
        ("Installed", installations(app, &about, slug)),
        ("Webhook", webhook(app).await),
        ("Deliveries", deliveries(app).await),
    ];
    checks
        .map(|(name, found)| (name, found.map(Finding::Good)))
        .into()
}

fn installations(app: &App, about: &Value, slug: &str) -> anyhow::Result<String> {
    match about["installations_count"].as_u64() {
        Some(0) => bail!(
            "nowhere yet: install it at {}",
            app.hosts().install_url(slug)
        ),
        Some(count) => Ok(format!("on {}", counted(count as usize, "account"))),
        None => Ok("GitHub does not say where".into()),
    }
}

fn permissions(about: &Value) -> anyhow::Result<String> {
    let wanted = manifest::template()["default_permissions"].take();
    let wanted = wanted.as_object().into_iter().flatten();
    let lacks = |(name, level): &(&String, &Value)| {
        ![*level, &json!("write")].contains(&&about["permissions"][*name])
    };
    let missing: Vec<_> = wanted
        .filter(lacks)
        .map(|(name, level)| format!("{name}: {}", level.as_str().unwrap_or_default()))
        .collect();
    ensure!(
        missing.is_empty(),
        "it lacks {}; grant that under Permissions & events in the App's settings, and accept it on each installation",
        missing.join(", ")
    );
    Ok("it can read code and comment on issues".into())
}

fn events(about: &Value) -> anyhow::Result<String> {
    let wanted = manifest::template()["default_events"].take();
    let is_missing = |event: &&Value| {
        about["events"]
            .as_array()
            .is_none_or(|events| !events.contains(event))
    };
    let missing: Vec<_> = wanted
        .as_array()
        .into_iter()
        .flatten()
        .filter(is_missing)
        .filter_map(Value::as_str)
        .filter(|event| *event != OPTIONAL_EVENT)
        .collect();
    ensure!(
        missing.is_empty(),
        "it lacks {}; subscribe under Permissions & events in the App's settings",
        missing.join(", ")
    );
    Ok("it hears of issues and their comments".into())
}

async fn webhook(app: &App) -> anyhow::Result<String> {
    const REMEDY: &str =
        "in the App's settings, switch the webhook on and set its URL to https://YOUR_HOST/webhook";
    let config = app.read(&["app", "hook", "config"]).await.context(REMEDY)?;
    let url: url::Url = config["url"]
        .as_str()
        .and_then(|url| url.parse().ok())
        .context(REMEDY)?;
    if let Err(why) = manifest::check_address(&url, app.hosts().web()) {
        bail!("{url} will not do, since {why}; {REMEDY}");
    }
    ensure!(
        config["secret"].is_string(),
        "it has no secret; set the one of BUGSLEUTH_WEBHOOK_SECRET in the App's settings"
    );
    let has_path = url.path().ends_with("/webhook");
    ensure!(
        has_path || url.path() != "/",
        "{url} lacks the path; {REMEDY}"
    );
    Ok(if has_path {
        url.into()
    } else {
        format!("{url}, which something must forward to /webhook")
    })
}

async fn deliveries(app: &App) -> anyhow::Result<String> {
    let attempts = app
        .attempts(jiff::Timestamp::MAX)
        .await
        .context("check that the App's webhook is switched on")?;
    // GitHub pings a new App before `serve` can be running.
    let attempts: Vec<_> = attempts
        .iter()
        .filter(|attempt| attempt.event != "ping" || attempt.status_code == 200)
        .collect();
    let Some(last) = attempts.first() else {
        return Ok("none yet".into());
    };
    let remedy = match last.status_code {
        200..300 => {
            let taken = attempts
                .iter()
                .filter(|attempt| (200..300).contains(&attempt.status_code))
                .count();
            return Ok(format!(
                "the latest was taken, as were {taken} of the last {}",
                attempts.len()
            ));
        }
        401 => "the App's webhook secret must equal the one that `serve` has",
        404 | 405 => "the webhook's URL must lead to /webhook",
        429 => "a repository's queue is full: see `bugsleuth jobs`, or raise BUGSLEUTH_MAX_QUEUE",
        _ => {
            "check that `bugsleuth serve` runs and that GitHub can reach it; it then asks for missed deliveries again"
        }
    };
    bail!(
        "the latest, at {}, got status {}: {remedy}",
        last.delivered_at,
        last.status_code
    )
}
