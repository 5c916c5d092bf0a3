//! The data that describes an agent, and the command line, environment and files that it becomes.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::sync::LazyLock;

use anyhow::{Context, ensure};
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;

use super::output::OutputLayout;

pub const BUILT_IN: [(&str, &str); 4] = [
    ("claude-code", include_str!("presets/claude-code.toml")),
    ("codex", include_str!("presets/codex.toml")),
    ("gemini", include_str!("presets/gemini.toml")),
    ("grok-build", include_str!("presets/grok-build.toml")),
];

const PLACEHOLDERS: [&str; 11] = [
    "home",
    "key",
    "max_turns",
    "model",
    "prompt",
    "server",
    "server_arguments",
    "socket",
    "system_prompt",
    "url",
    "url_without_version",
];

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{(\w+)(\|json)?\}\}").expect("a constant"));

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    pub command: String,
    pub install: Option<String>,
    /// The provider's usual key variable, which may go to its own URL only.
    pub key_variable: Option<String>,
    /// Arguments with which the command succeeds at once, asking no model.
    pub check_arguments: Option<Vec<String>>,
    #[serde(default)]
    arguments: Vec<Argument>,
    #[serde(default)]
    environment: BTreeMap<String, String>,
    #[serde(default)]
    pub pass_environment: Vec<String>,
    /// The text of each file to write, by its path below the throwaway home.
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    pub output: OutputLayout,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a string or a list of strings")]
enum Argument {
    One(String),
    Group(Vec<String>),
}

impl Argument {
    fn words(&self) -> &[String] {
        match self {
            Self::One(word) => std::slice::from_ref(word),
            Self::Group(words) => words,
        }
    }
}

/// A preset with its placeholders filled.
#[derive(Debug, Default, PartialEq)]
pub struct Launch {
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub files: Vec<(String, String)>,
}

impl Preset {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        // The error's own text quotes the line, which may hold a key.
        let preset: Self = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start));
            let line = before.unwrap_or_default().matches('\n').count() + 1;
            anyhow::anyhow!("line {line}: {}", error.message())
        })?;
        let unknown = preset
            .templates()
            .flat_map(placeholders)
            .find(|name| !PLACEHOLDERS.contains(name));
        if let Some(name) = unknown {
            anyhow::bail!("{{{{{name}}}}} is none of {}", PLACEHOLDERS.join(", "));
        }
        ensure!(
            !(preset.words().flat_map(placeholders)).any(|name| name == "key"),
            "other users can see arguments; put {{{{key}}}} in [environment] or [files]"
        );
        for path in preset.files.keys() {
            let mut parts = Path::new(path).components();
            parts
                .all(|part| matches!(part, Component::Normal(_)))
                .then_some(())
                .with_context(|| format!("the file `{path}` must be a path below the home"))?;
        }
        Ok(preset)
    }

    pub fn uses(&self, placeholder: &str) -> bool {
        self.templates()
            .flat_map(placeholders)
            .any(|name| name == placeholder)
    }

    /// An argument group, a variable or a file's line is left out if it names a value that is null.
    pub fn fill(&self, values: &Value) -> Launch {
        let fill = |template: &str| fill(template, values);
        let group = |argument: &Argument| -> Option<Vec<_>> {
            argument.words().iter().map(|word| fill(word)).collect()
        };
        let file = |text: &str| text.split_inclusive('\n').filter_map(fill).collect();
        Launch {
            arguments: self.arguments.iter().filter_map(group).flatten().collect(),
            environment: self
                .environment
                .iter()
                .filter_map(|(name, value)| Some((name.clone(), fill(value)?)))
                .collect(),
            files: self
                .files
                .iter()
                .map(|(path, text)| (path.clone(), file(text)))
                .collect(),
        }
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.arguments
            .iter()
            .flat_map(Argument::words)
            .map(String::as_str)
    }

    fn templates(&self) -> impl Iterator<Item = &str> {
        let others = self.environment.values().chain(self.files.values());
        self.words().chain(others.map(String::as_str))
    }
}

fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER
        .captures_iter(template)
        .filter_map(|found| Some(found.get(1)?.as_str()))
}

/// Replaces all placeholders in one pass, so that a value is never read as a template.
fn fill(template: &str, values: &Value) -> Option<String> {
    if placeholders(template).any(|name| values[name].is_null()) {
        return None;
    }
    let value = |found: &Captures| match &values[&found[1]] {
        Value::String(text) if found.get(2).is_none() => text.clone(),
        value => value.to_string(),
    };
    Some(PLACEHOLDER.replace_all(template, value).into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn whatever_names_a_missing_value_is_left_out() {
        let preset = r#"
            command = "a"
            arguments = ["run", ["--model", "{{model}}"], ["--home", "{{home}}"]]
            environment = { URL = "{{url}}", TURNS = "{{max_turns}}" }
            files = { config = "url = {{url|json}}\nhome = {{home|json}}\n" }
        "#;
        let values = json!({"home": "/a \"{{key}}\"", "key": "secret", "max_turns": 3});
        let expected = Launch {
            arguments: ["run", "--home", "/a \"{{key}}\""].map(Into::into).into(),
            environment: vec![("TURNS".into(), "3".into())],
            files: vec![("config".into(), "home = \"/a \\\"{{key}}\\\"\"\n".into())],
        };
        assert_eq!(Preset::parse(preset).unwrap().fill(&values), expected);
    }

    #[test]
    fn errors_are_named() {
        for (line, expected) in [
            ("argument = []", "line 2: unknown field `argument`"),
            ("arguments = ['{{modle}}']", "{{modle}} is none of"),
            ("arguments = ['--key={{key}}']", "other users can see"),
            ("files = { '../a' = '' }", "below the home"),
        ] {
            let error = Preset::parse(&format!("command = 'a'\n{line}")).unwrap_err();
            assert!(error.to_string().contains(expected), "{error}");
        }
    }

    #[test]
    fn the_built_in_presets_write_well_formed_files_with_or_without_options() {
        let awkward = json!("a \"b\" \\c");
        let all = PLACEHOLDERS.map(|name| (name.to_owned(), awkward.clone()));
        let mut all = Value::Object(all.into_iter().collect());
        all["max_turns"] = json!(20);
        let mut fewest = all.clone();
        for optional in ["model", "url", "url_without_version"] {
            fewest[optional] = Value::Null;
        }
        for (name, text) in BUILT_IN {
            let preset = Preset::parse(text).unwrap();
            assert!(preset.uses("model") && preset.uses("key"), "{name}");
            for (path, text) in [&all, &fewest]
                .iter()
                .flat_map(|values| preset.fill(values).files)
            {
                if path.ends_with(".json") {
                    serde_json::from_str::<Value>(&text).unwrap();
                } else if path.ends_with(".toml") {
                    toml::from_str::<Value>(&text).unwrap();
                }
            }
        }
    }

    #[test]
    fn a_mangled_preset_is_refused_or_reads_any_output() {
        for (_, sample) in BUILT_IN {
            crate::util::testing::for_mangled(60, sample, |text| {
                if let Ok(preset) = Preset::parse(text) {
                    preset.fill(&Value::Null);
                    assert_eq!(preset.output.usage(text).tokens(), 0);
                }
            });
        }
    }
}
