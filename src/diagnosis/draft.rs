//! What the structurer is asked for. Its doc comments are the schema's descriptions.

use serde::Deserializer;
use std::fmt;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Draft {
    /// What the write-up takes the report for. Null means a bug.
    pub kind: Option<ReportKind>,
    /// Two or three sentences: what the code does wrong, and how that produces the symptom. For a
    /// feature request, where it would go. For any other kind or a cause elsewhere, why.
    pub root_cause: String,
    /// The cause first. Empty if the investigation names no cause.
    pub affected_files: Vec<AffectedFile>,
    /// The other places that the write-up says have the same mistake.
    #[serde(default, deserialize_with = "or_default")]
    pub same_mistake: Vec<AffectedFile>,
    /// The hash of the commit that has fixed it already, or that introduced the bug; or null.
    pub commit: Option<String>,
    /// The number of the earlier issue that reports the same, or null.
    pub issue: Option<u64>,
    pub proposed_changes: Vec<ProposedChange>,
    /// The changes to existing tests that expect the old behaviour.
    #[serde(default, deserialize_with = "or_default")]
    pub updated_tests: Vec<ProposedChange>,
    /// One sentence on what the change leaves unmended, or null.
    pub limits: Option<String>,
    pub assessment: Assessment,
    /// In the cause.
    pub confidence: Level,
    /// In the proposed change, or null if the write-up does not say.
    pub change_confidence: Option<Level>,
    /// The write-up's regression test, or null.
    #[serde(default, deserialize_with = "or_none")]
    pub regression_test: Option<ProposedChange>,
    /// One sentence on what the cause rests on that was inferred and not seen, or null.
    pub caveat: Option<String>,
    /// True if the write-up describes a flaw that an attacker could use.
    pub possible_vulnerability: Option<bool>,
}

/// A diagnosis is not worth a repair for the sake of its test.
fn or_none<'de, D: Deserializer<'de>>(field: D) -> Result<Option<ProposedChange>, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(field)?).ok())
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> Result<Vec<T>, D::Error> {
    Ok(Option::deserialize(field)?.unwrap_or_default())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportKind {
    #[default]
    Bug,
    FeatureRequest,
    IntendedBehaviour,
    AlreadyFixed,
    Duplicate,
}

impl ReportKind {
    /// Such an answer rests on a commit or an issue, and need cite no code.
    pub fn is_known_already(self) -> bool {
        matches!(self, Self::AlreadyFixed | Self::Duplicate)
    }
}

// The object that the structurer sends. It is parsed in parts, so that a reply that names no cause
// needs no other field.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct DiagnosisSchema {
    #[schemars(flatten)]
    draft: Draft,
    /// Only where affected_files is empty.
    reason: Option<Doubt>,
    /// Only where affected_files is empty: what to ask the reporter.
    question: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AffectedFile {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
    /// `[block N]`; or else consecutive lines of code, letter for letter, without line numbers.
    pub quote: String,
    /// One short sentence on why these lines matter.
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProposedChange {
    pub path: String,
    pub description: String,
    /// The code to replace, as `[block N]` or letter for letter; or null.
    pub before: Option<String>,
    /// The line at which the write-up has `before` start, or null.
    #[serde(default, skip_serializing)]
    pub line: Option<u32>,
    /// The code that replaces it, in the same way; or null.
    pub after: Option<String>,
    /// True if the file does not exist yet; `after` is then its content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_file: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Assessment {
    pub complexity: Level,
    pub risk: Level,
    /// One sentence.
    pub rationale: String,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[serde(alias = "Low")]
    Low,
    #[serde(alias = "Medium")]
    Medium,
    #[serde(alias = "High")]
    High,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// The answer to a maintainer's question.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ReplyDraft {
    /// The write-up's answer, in at most five sentences and with no code block.
    pub answer: String,
    /// Up to three places that it rests on. It may be empty.
    #[serde(default)]
    pub citations: Vec<AffectedFile>,
    /// True only if the write-up has a revised diagnosis.
    pub revises_diagnosis: Option<bool>,
    /// True if the write-up describes a flaw that an attacker could use.
    pub possible_vulnerability: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    #[default]
    NeedsInformation,
    NotThisCode,
}

#[derive(Debug)]
pub enum ParsedReply {
    Draft(Box<Draft>),
    /// The structurer found no cause in the report.
    Inconclusive {
        doubt: Doubt,
        question: Option<String>,
        explanation: Option<String>,
    },
}

pub fn schema() -> Value {
    strict_schema::<DiagnosisSchema>()
}

/// The schema in the dialect of strict structured output: every property required, none added,
/// and no references or numeric bounds.
pub fn strict_schema<T: JsonSchema>() -> Value {
    let strict = RecursiveTransform(|schema: &mut schemars::Schema| {
        for keyword in ["format", "minimum", "default", "title"] {
            schema.remove(keyword);
        }
        // Anthropic rejects an enumeration that has two types.
        if schema.get("type").is_some_and(Value::is_array)
            && let Some(Value::Array(mut names)) = schema.remove("enum")
        {
            names.retain(Value::is_string);
            schema.remove("type");
            schema.insert(
                "anyOf".into(),
                json!([{"type": "string", "enum": names}, {"type": "null"}]),
            );
        }
        if let Some(Value::Object(properties)) = schema.get("properties") {
            let names = properties.keys().cloned().collect();
            schema.insert("required".into(), names);
            schema.insert("additionalProperties".into(), false.into());
        }
    });
    let settings = SchemaSettings::draft2020_12()
        .with_transform(strict)
        .with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
    settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

/// The JSON object in a reply, whatever fence or chatter surrounds it.
pub fn object_in(reply: &str) -> Result<Value, String> {
    let start = reply.find('{').ok_or("The reply holds no JSON object.")?;
    Value::deserialize(&mut serde_json::Deserializer::from_str(&reply[start..]))
        .map_err(|error| format!("The reply is not valid JSON: {error}."))
}

pub fn parse(object: Value) -> Result<ParsedReply, String> {
    let is_known = ReportKind::deserialize(&object["kind"]).is_ok_and(ReportKind::is_known_already);
    if !is_known
        && object["affected_files"]
            .as_array()
            .is_some_and(Vec::is_empty)
    {
        let words = |field: &str| {
            object[field]
                .as_str()
                .map(str::trim)
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        return Ok(ParsedReply::Inconclusive {
            doubt: Doubt::deserialize(&object["reason"]).unwrap_or_default(),
            question: words("question"),
            explanation: words("root_cause"),
        });
    }
    from_object(object).map(ParsedReply::Draft)
}

pub fn from_object<T: serde::de::DeserializeOwned>(object: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(object)
        .map_err(|error| format!("The JSON does not follow the schema: {error}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(reply: &str) -> Result<ParsedReply, String> {
        super::parse(object_in(reply)?)
    }

    #[test]
    fn the_schema_is_strict() {
        let schema = schema();
        let change = &schema["properties"]["proposed_changes"]["items"];
        assert_eq!(
            change["required"],
            serde_json::json!(["path", "description", "before", "line", "after", "new_file"])
        );
        assert_eq!(schema["required"].as_array().unwrap().len(), 17);
        assert_eq!(
            (
                &schema["additionalProperties"],
                &change["additionalProperties"]
            ),
            (&false.into(), &false.into())
        );
        for keyword in ["$ref", "allOf", "minimum", "format\""] {
            assert!(!schema.to_string().contains(keyword), "{keyword}");
        }
    }

    #[test]
    fn no_affected_files_is_inconclusive_whatever_else_is_missing() {
        let reply = "Here:\n```json\n{\"affected_files\": [], \"reason\": \"not_this_code\"}\n```";
        assert!(matches!(
            parse(reply),
            Ok(ParsedReply::Inconclusive {
                doubt: Doubt::NotThisCode,
                question: None,
                ..
            })
        ));
    }

    #[test]
    fn an_error_names_the_field() {
        let error = parse(r#"{"root_cause": "x", "affected_files": [{"path": "a"}]}"#).unwrap_err();
        assert!(
            error.contains("affected_files[0]: missing field `start_line`"),
            "{error}"
        );
    }

    #[test]
    fn a_mangled_reply_is_read_or_gets_a_complaint() {
        let sample = format!(
            "```json\n{}\n```",
            crate::diagnosis::validate::tests::sound_draft()
        );
        crate::util::testing::for_mangled(500, &sample, |reply| match parse(reply) {
            Ok(ParsedReply::Draft(draft)) => assert!(!draft.affected_files.is_empty()),
            Ok(ParsedReply::Inconclusive { .. }) => {}
            Err(complaint) => assert!(!complaint.is_empty()),
        });
    }
}
