//! Gives a `_FILE` form to every flag that hides its variable's value from the help.

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

use crate::util::environment::{self, SecretError};

/// The variable of a flag that takes a secret. One that takes a key's file needs no other form.
pub fn secret_variable(arg: &Arg) -> Option<&str> {
    let name = arg.get_env()?.to_str()?;
    (arg.is_hide_env_values_set() && !name.ends_with("_FILE")).then_some(name)
}

/// The command with each secret file's text in place of its variable. A flag that is `given` wins,
/// so its file is not read. `None` where no file is.
pub fn with_secret_files(
    command: &Command,
    given: &ArgMatches,
) -> Result<Option<Command>, SecretError> {
    let mut filled = None;
    for arg in command.get_arguments() {
        let is_given =
            || given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
        let variable = secret_variable(arg).filter(|_| !is_given());
        let value = variable.map_or(Ok(None), environment::secret_in_file)?;
        if let Some(value) = value {
            // clap takes only a default that lives as long as the process.
            let value: &str = value.leak();
            let fill = |arg: Arg| arg.env(None).default_value(value).hide_default_value(true);
            let so_far = filled.unwrap_or_else(|| command.clone());
            filled = Some(so_far.mut_arg(arg.get_id(), fill));
        }
    }
    Ok(filled)
}
