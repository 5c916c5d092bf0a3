//! The command line: one file per subcommand. Results go to stdout and all else to stderr.

mod action;
mod apply;
mod backlog;
mod backtest;
mod backup;
mod config;
mod diagnose;
mod doctor;
mod eval;
mod input;
mod jobs;
mod locate;
mod map;
mod mcp;
mod output;
mod records;
mod runtime;
mod score;
mod serve;
mod settings;
mod setup;
mod supervise;
mod table;
mod train;
mod triage;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use self::output::{BadUsage, LogFormat, print};
use self::runtime::block_on;

/// Finds the cause of a bug from its report, and checks every path, line and quote against the code.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Diagnose(Box<diagnose::Args>),
    Apply(Box<apply::Args>),
    Locate(locate::Args),
    Map(map::Args),
    Mcp(Box<mcp::Args>),
    Triage(Box<triage::Args>),
    Backtest(Box<backtest::Args>),
    Setup(setup::Args),
    Doctor(Box<doctor::Args>),
    /// Run the bot for GitHub or Gitea: take webhooks, diagnose issues labelled `bug`, and post one comment each
    Serve(Box<serve::Args>),
    Jobs(jobs::Args),
    Backup(backup::Args),
    Backlog(Box<backlog::Args>),
    Config(config::Args),
    Score(score::Args),
    Action(Box<action::Args>),
    Eval(Box<eval::Args>),
    Train(train::Args),
    TrainClassifier(triage::TrainArgs),
    /// Print the script that completes commands and flags in a shell
    #[command(
        after_help = "Example:\n  bugsleuth completions fish > ~/.config/fish/completions/bugsleuth.fish"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    Supervise(supervise::Args),
}

pub fn main() -> ExitCode {
    let Err(error) = parse().and_then(run) else {
        return ExitCode::SUCCESS;
    };
    let red = anstyle::AnsiColor::Red.on_default().bold();
    anstream::eprintln!(
        "{red}error:{red:#} {}",
        crate::util::text::one_line(&format!("{error:#}"))
    );
    ExitCode::from(if error.is::<BadUsage>() { 2 } else { 1 })
}

/// Reads the secret files of the chosen subcommand alone, since its user may have no access to others.
fn parse() -> anyhow::Result<Command> {
    let mut matches = Cli::command().get_matches();
    let cli = Cli::command();
    if let Some((name, given)) = matches.subcommand()
        && let Some(chosen) = cli.find_subcommand(name)
        && let Some(filled) = settings::with_secret_files(chosen, given)?
    {
        matches = cli.mut_subcommand(name, |_| filled).get_matches();
    }
    Ok(Cli::from_arg_matches(&matches)?.command)
}

fn run(command: Command) -> anyhow::Result<()> {
    match &command {
        Command::Serve(args) => start_logging("bugsleuth=info", args.log_format),
        _ => start_logging("bugsleuth=warn", LogFormat::Text),
    }
    match command {
        Command::Diagnose(args) => block_on(diagnose::run(*args)),
        Command::Apply(args) => block_on(apply::run(*args)),
        Command::Locate(args) => locate::run(args),
        Command::Map(args) => map::run(args),
        Command::Mcp(args) => mcp::run(*args),
        Command::Serve(args) => block_on(serve::run(*args)),
        Command::Backlog(args) => block_on(backlog::run(*args)),
        Command::Backup(args) => block_on(backup::run(args)),
        Command::Config(args) => block_on(config::run(args)),
        Command::Jobs(args) => block_on(jobs::run(args)),
        Command::Triage(args) => block_on(triage::run(*args)),
        Command::TrainClassifier(args) => triage::train(args),
        Command::Backtest(args) => block_on(backtest::run(*args)),
        Command::Setup(args) => block_on(setup::run(args)),
        Command::Doctor(args) => block_on(doctor::run(*args)),
        Command::Score(args) => block_on(score::run(args)),
        Command::Action(args) => block_on(action::run(*args)),
        Command::Completions { shell } => print_completions(shell),
        Command::Eval(args) => eval::run(*args),
        Command::Train(args) => train::run(args),
        Command::Supervise(args) => supervise::run(args),
    }
}

fn start_logging(default: &str, format: LogFormat) {
    let filter = EnvFilter::try_from_env("BUGSLEUTH_LOG").unwrap_or_else(|_| default.into());
    let logger = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        // Its fallback for a log on a full disk is to panic.
        .log_internal_errors(false)
        .with_target(false);
    match format {
        LogFormat::Text => logger.with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => logger
            .json()
            .flatten_event(true)
            .with_span_list(false)
            .init(),
    }
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "bugsleuth", &mut script);
    print(&String::from_utf8(script)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A flag gets its `_FILE` form by hiding its value.
    #[test]
    fn every_flag_that_takes_a_secret_has_a_file_form() {
        let words = "key|token|secret|password|credentials|headers|dsn|database.url";
        let is_secret = regex::Regex::new(&format!("(?i)({words})$")).unwrap();
        let mut found = 0;
        for command in Cli::command().get_subcommands() {
            let own = command.get_arguments().map(|arg| (arg, true));
            // The files of a subcommand's subcommand are not read.
            let nested = command
                .get_subcommands()
                .flat_map(clap::Command::get_arguments);
            for (arg, is_read) in own.chain(nested.map(|arg| (arg, false))) {
                let variable = arg.get_env().unwrap_or_default().to_string_lossy();
                if is_secret.is_match(arg.get_id().as_str()) || is_secret.is_match(&variable) {
                    found += 1;
                    let has_file = is_read && settings::secret_variable(arg).is_some();
                    assert!(has_file, "{command}: {}", arg.get_id());
                }
            }
        }
        assert!(found > 0);
    }

    #[test]
    fn every_command_has_an_example() {
        for command in Cli::command()
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
        {
            let help = command
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            assert!(
                help.contains(&format!("bugsleuth {}", command.get_name())),
                "{command}"
            );
        }
    }
}
