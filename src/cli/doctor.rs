//! `bugsleuth doctor`

use anyhow::{Context, bail, ensure};
use bytesize::ByteSize;
use serde_json::{Value, json};

use super::app_settings::AppArgs;
use super::operation_settings::DatabaseArgs;
use super::settings::ModelArgs;
use crate::github::{App, manifest};
use crate::investigate::Explorer;
use crate::model::{Allowance, Conversation, Model, ToolSpec, ToolUse};
use crate::store::{self, Store};
use crate::util::data_dir::DataDir;
use crate::util::text::{self, counted};

const MIN_FREE: ByteSize = ByteSize::mb(500);

/// Check the App, its webhook, the database, the disk and the models, and say how to mend each fault
#[derive(clap::Args)]
#[command(after_help = "Example, with the settings that `serve` has:\n  bugsleuth doctor")]
pub struct Args {
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Default)]
struct Checks {
    failed: usize,
}

impl Checks {
    fn show(&mut self, name: &str, result: anyhow::Result<String>) {
        self.failed += usize::from(result.is_err());
        let (colour, mark, text) = match result {
            Ok(text) => (anstyle::AnsiColor::Green, "ok  ", text),
            Err(error) => (anstyle::AnsiColor::Red, "FAIL", format!("{error:#}")),
        };
        let style = colour.on_default().bold();
        super::print(&format!(
            "{style}{mark}{style:#}  {name:<12}  {}",
            text::one_line(&text)
        ))
        .ok();
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut checks = Checks::default();
    let data = args.database.data.open()?;
    match args.app.load(&data) {
        Ok(loaded) => check_app(&mut checks, &loaded.app).await,
        Err(error) => checks.show("Key", Err(error)),
    }
    checks.show("Database", database(&args.database, &data).await);
    checks.show("Disk", disk(&data));
    check_models(&mut checks, &args.model, &data).await;
    ensure!(
        checks.failed == 0,
        "{} failed",
        counted(checks.failed, "check")
    );
    Ok(())
}

async fn check_app(checks: &mut Checks, app: &App) {
    let about = match app.read(&["app"]).await {
        Ok(about) => about,
        Err(error) if error.status().is_some() => {
            let remedy = "check that the App still exists and has this key, and that this machine's clock is right";
            return checks.show("Key", Err(anyhow::anyhow!("{error}: {remedy}")));
        }
        Err(error) => return checks.show("Key", Err(error.into())),
    };
    let slug = about["slug"].as_str().unwrap_or_default();
    checks.show("Key", Ok(format!("GitHub knows it as that of {slug}")));
    checks.show("Permissions", permissions(&about));
    checks.show("Events", events(&about));
    checks.show(
        "Installed",
        match about["installations_count"].as_u64() {
            Some(0) => Err(anyhow::anyhow!(
                "nowhere yet: install it at {}",
                app.hosts().install_url(slug)
            )),
            count => Ok(count.map_or("GitHub does not say where".into(), |count| {
                format!("on {}", counted(count as usize, "account"))
            })),
        },
    );
    checks.show("Webhook", webhook(app).await);
    checks.show("Deliveries", deliveries(app).await);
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
    if let Some(why) = manifest::objection_to(&url, app.hosts().web()) {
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

async fn database(args: &DatabaseArgs, data: &DataDir) -> anyhow::Result<String> {
    let store = Store::open(&args.address(data)?).await?;
    store
        .set_mark("probe", store::now())
        .await
        .context("it takes no writes; check its disk and its permissions")?;
    let depth = store.depth().await?;
    Ok(format!(
        "it takes writes; {} waiting, {} running",
        depth.waiting, depth.running
    ))
}

fn disk(data: &DataDir) -> anyhow::Result<String> {
    let (folder, remedy) = (
        data.root().display(),
        "or set BUGSLEUTH_DATA_DIR to another folder",
    );
    tempfile::tempfile_in(data.root())
        .with_context(|| format!("cannot write to {folder}; mend its permissions, {remedy}"))?;
    let free = ByteSize(fs4::available_space(data.root())?);
    ensure!(
        free >= MIN_FREE,
        "only {free} free in {folder}; lower BUGSLEUTH_MAX_DISK, {remedy}"
    );
    Ok(format!("{free} free in {folder}"))
}

async fn check_models(checks: &mut Checks, args: &ModelArgs, data: &DataDir) {
    let mut investigator = match args.investigator() {
        Ok(investigator) => investigator,
        Err(error) => return checks.show("Models", Err(error)),
    };
    let agent = args.agent.secure(&mut investigator, &[data.root()]).await;
    let Some(models) = &investigator.models else {
        return checks.show(
            "Models",
            Ok("none, so the bot posts ranked suspects; BUGSLEUTH_EXPLORER names one".into()),
        );
    };
    checks.show(
        "Explorer",
        match &models.explorer {
            Explorer::Model(model) => call_a_tool(model, true).await,
            Explorer::Agent(program) => {
                agent.map(|()| format!("{} starts; its model was not asked", program.name()))
            }
        },
    );
    checks.show("Structurer", call_a_tool(&models.structurer, false).await);
}

async fn call_a_tool(model: &Model, needs_tools: bool) -> anyhow::Result<String> {
    let parameters = json!({"type": "object", "properties": {}});
    let tool = ToolSpec {
        name: "ping",
        description: "Confirms that tools work.",
        parameters,
    };
    let allowance = Allowance {
        tokens: Some(2_000),
        usd: None,
    };
    let mut conversation = Conversation::with_tools(
        "This is a test of tool calls.".into(),
        vec![tool],
        allowance,
    );
    conversation.say("Call the tool `ping`.".into());
    let has_called = model
        .reply(&mut conversation, ToolUse::Allowed)
        .await?
        .is_some_and(|reply| !reply.calls.is_empty());
    let name = model.name();
    ensure!(
        has_called || !needs_tools,
        "{name} answers but calls no tool; turn tool calls on in its server, or choose another model"
    );
    Ok(format!(
        "{name} {}",
        if has_called { "calls tools" } else { "answers" }
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_data_folder_that_takes_no_writes_is_named_with_its_remedy() {
        let folder = tempfile::tempdir().unwrap();
        let data = DataDir::open(folder.path().into()).unwrap();
        folder.close().unwrap();
        let message = disk(&data).unwrap_err().to_string();
        assert!(
            message.contains("cannot write to") && message.contains("BUGSLEUTH_DATA_DIR"),
            "{message}"
        );
    }
}
