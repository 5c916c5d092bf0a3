//! The kinds of value that the configuration's keys take.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::diagnosis::path_matcher;
use crate::forge::RepositoryName;
use crate::prove::TestCommand;

const MAX_CODE_REPOSITORIES: usize = 5;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a text or a list of texts")]
pub enum List {
    #[schemars(with = "Vec<String>")]
    Many(#[serde(deserialize_with = "texts")] Vec<String>),
    One(String),
    Empty,
}

impl List {
    pub fn items(&self) -> &[String] {
        match self {
            Self::Many(items) => items,
            Self::One(item) => std::slice::from_ref(item),
            Self::Empty => &[],
        }
    }

    pub fn holds(&self, name: &str) -> bool {
        self.items()
            .iter()
            .any(|item| item.to_lowercase() == name.to_lowercase())
    }
}

/// Without quotes, YAML takes a label such as `type: bug` for a key and its value.
fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Item {
        Text(String),
        Pairs(BTreeMap<String, String>),
    }
    let as_texts = |item| match item {
        Item::Text(text) => vec![text],
        Item::Pairs(pairs) => pairs
            .iter()
            .map(|(key, value)| format!("{key}: {value}"))
            .collect(),
    };
    Ok(Vec::deserialize(deserializer)?
        .into_iter()
        .flat_map(as_texts)
        .collect())
}

/// A key with no value is an empty list, and not the default.
pub fn given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<List>, D::Error> {
    List::deserialize(deserializer).map(Some)
}

pub fn patterns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<List, D::Error> {
    let list = List::deserialize(deserializer)?;
    path_matcher(list.items()).map_err(Error::custom)?;
    Ok(list)
}

pub fn repositories<'de, D: Deserializer<'de>>(deserializer: D) -> Result<List, D::Error> {
    let list = List::deserialize(deserializer)?;
    for name in list.items() {
        RepositoryName::try_from(name.clone())
            .map_err(|error| Error::custom(format!("{error}; write OWNER/REPO")))?;
    }
    Ok(list)
}

pub fn few_repositories<'de, D: Deserializer<'de>>(deserializer: D) -> Result<List, D::Error> {
    let list = repositories(deserializer)?;
    if list.items().len() > MAX_CODE_REPOSITORIES {
        return Err(Error::custom("at most five repositories can be read"));
    }
    Ok(list)
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, extend("maxLength" = MAX))]
pub struct Text<const MAX: usize>(pub String);

impl<const MAX: usize> TryFrom<String> for Text<MAX> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.chars().count() > MAX {
            return Err(format!("the text is longer than {MAX} characters"));
        }
        Ok(Self(text))
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "the keys `run`, `image` and `setup`")]
pub struct TestBlock {
    /// The command for one test file, such as `pytest -q {file}`. `{dir}` is the file's folder, and `{name}` its name up to the first dot. No shell reads it.
    #[serde(deserialize_with = "command")]
    #[schemars(with = "String")]
    pub run: TestCommand,
    /// The container image, which must be one that the operator allows.
    pub image: Option<String>,
    /// A shell command that installs the dependencies in that image. It alone has the network.
    pub setup: Option<String>,
}

fn command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<TestCommand, D::Error> {
    String::deserialize(deserializer)?
        .parse()
        .map_err(Error::custom)
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    JsonSchema,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LabelFor {
    NeedsInformation,
    Diagnosed,
    Reproduced,
    AlreadyFixed,
    Duplicate,
}

pub type Labels = BTreeMap<LabelFor, String>;

/// An outcome that is left blank gets none.
pub fn labels<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Labels, D::Error> {
    let given = Option::<BTreeMap<LabelFor, Option<Text<50>>>>::deserialize(deserializer)?;
    let named = (given.into_iter().flatten())
        .filter_map(|(outcome, label)| Some((outcome, label?.0.trim().to_owned())));
    Ok(named.filter(|(_, label)| !label.is_empty()).collect())
}

/// Whether its last word is `bug`, and no word before that denies it.
pub fn is_bug_label(label: &str) -> bool {
    let label = label.to_lowercase();
    let mut words = label
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.next_back() == Some("bug")
        && !words.any(|word| matches!(word, "not" | "no" | "non" | "isn" | "isnt" | "never"))
}
