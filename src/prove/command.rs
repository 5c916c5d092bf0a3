//! The command that runs a test file. No shell ever reads it.

use std::fmt;
use std::str::FromStr;

use crate::util::text::file_name;

const PLACEHOLDERS: [&str; 3] = ["{file}", "{dir}", "{name}"];

#[derive(Clone, Debug, PartialEq)]
pub struct TestCommand(Vec<String>);

impl FromStr for TestCommand {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let words = shlex::split(line).ok_or("the command has a quote that is not closed")?;
        let command = Self(words);
        let program = command.program().ok_or("the command is empty")?;
        if has_placeholder(program) {
            return Err("the command must start with a test runner, and not with the test".into());
        }
        for word in &command.0 {
            if ["&&", "||", "|", ";", ">", "2>&1"].contains(&&**word) {
                return Err(format!(
                    "no shell reads the command, so `{word}` has no meaning; put the steps in a script that takes the file as its argument"
                ));
            }
            if has_placeholder(word) && word.contains(char::is_whitespace) {
                return Err("a placeholder must be an argument, and no part of a script; write sh -c 'pytest \"$0\"' {file}".into());
            }
            let rest =
                (PLACEHOLDERS.iter()).fold(word.clone(), |rest, name| rest.replace(name, ""));
            if rest.starts_with('{') && rest.ends_with('}') && !rest.contains([':', ',']) {
                return Err(format!("{word} is none of {}", PLACEHOLDERS.join(", ")));
            }
        }
        Ok(command)
    }
}

fn has_placeholder(word: &str) -> bool {
    PLACEHOLDERS.iter().any(|name| word.contains(name))
}

impl TestCommand {
    /// Variables may be set before it, as in `TZ=UTC pytest`.
    pub(super) fn program(&self) -> Option<&str> {
        self.0
            .iter()
            .map(|word| &**word)
            .find(|word| !word.contains('='))
    }

    /// Whether it runs that file alone, and so needs it to be there.
    pub(super) fn names_the_file(&self) -> bool {
        (self.0.iter()).any(|word| word.contains("{file}") || word.contains("{name}"))
    }

    /// No value starts with a sign that a runner could take for an option or a file of arguments.
    pub(super) fn for_file(&self, path: &str) -> Self {
        let is_plain = |c: char| c.is_alphanumeric() || c == '_';
        let file = match path.starts_with(is_plain) {
            true => path.to_owned(),
            false => format!("./{path}"),
        };
        let folder = path
            .rsplit_once('/')
            .map_or(".".into(), |(folder, _)| format!("./{folder}"));
        let name = file_name(path).trim_start_matches(|c| !is_plain(c));
        let name = name.split('.').next().unwrap_or_default();
        let fill = |word: &String| {
            let mut values = PLACEHOLDERS.iter().zip([&*file, &folder, name]);
            let found = values.find(|(placeholder, _)| word.contains(**placeholder));
            found.map_or(word.clone(), |(placeholder, value)| {
                word.replace(placeholder, value)
            })
        };
        Self(self.0.iter().map(fill).collect())
    }

    pub(super) fn words(&self) -> &[String] {
        &self.0
    }
}

impl fmt::Display for TestCommand {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let shown = self.0.iter().map(|word| {
            let is_plain = |c: char| c.is_alphanumeric() || "-_./=:{}".contains(c);
            match word.chars().all(is_plain) && !word.is_empty() {
                true => word.into(),
                false => shlex::try_quote(word).unwrap_or_default(),
            }
        });
        formatter.write_str(&shown.collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_one_argument_and_never_an_option() {
        let command: TestCommand = "run {file} {dir} --only={name} {name}".parse().unwrap();
        for (path, expected) in [
            (
                "t/a b;$(c).py",
                ["t/a b;$(c).py", "./t", "--only=a b;$(c)", "a b;$(c)"],
            ),
            ("--flag.py", ["./--flag.py", ".", "--only=flag", "flag"]),
            (
                "@x/{name}.test.js",
                ["./@x/{name}.test.js", "./@x", "--only=name}", "name}"],
            ),
        ] {
            assert_eq!(command.for_file(path).words()[1..], expected);
        }
    }

    #[test]
    fn a_command_that_expects_a_shell_is_refused_with_the_cause() {
        for (line, cause) in [
            ("cd app && pytest {file}", "no shell"),
            ("sh -c 'pytest {file}'", "no part of a script"),
            ("pytest '{file}", "not closed"),
            ("pytest {path}", "none of"),
            ("{file}", "a test runner"),
            ("A=1 ", "empty"),
        ] {
            assert!(
                line.parse::<TestCommand>().unwrap_err().contains(cause),
                "{line}"
            );
        }
    }
}
