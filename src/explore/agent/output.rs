//! Finds the answer, the usage and any error in what an agent printed.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::model::Usage;

/// JSON pointers into the output, in which `*` stands for every member. The output is one JSON
/// value or one on each line, and the last value that has a pointer counts.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutputLayout {
    /// Without this pointer, the whole output is the answer.
    answer: Option<String>,
    answer_when: BTreeMap<String, String>,
    error: Vec<String>,
    /// Words in the error of a run that ended at its turn cap.
    out_of_turns: Option<String>,
    turns: Vec<String>,
    input_tokens: Vec<String>,
    cached_tokens: Vec<String>,
    output_tokens: Vec<String>,
}

impl OutputLayout {
    pub fn answer(&self, stdout: &str) -> Option<String> {
        let answer = match &self.answer {
            None => stdout.to_owned(),
            Some(pointer) => {
                let mut values = json_values(stdout);
                values.retain(|value| {
                    self.answer_when
                        .iter()
                        .all(|(pointer, text)| value.pointer(pointer).is_some_and(|at| at == text))
                });
                last_text(&values, pointer)?
            }
        };
        Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty())
    }

    pub fn usage(&self, stdout: &str) -> Usage {
        let values = json_values(stdout);
        let sum = |pointers: &[String]| {
            let found = pointers.iter().flat_map(|pointer| last(&values, pointer));
            found.filter_map(Value::as_u64).fold(0, u64::saturating_add)
        };
        Usage {
            turns: sum(&self.turns).min(u32::MAX.into()),
            input_tokens: sum(&self.input_tokens),
            cached_tokens: sum(&self.cached_tokens),
            output_tokens: sum(&self.output_tokens),
            ..Usage::default()
        }
    }

    /// Why a run failed, in the agent's own words.
    pub fn error_text(&self, stdout: &str, stderr: &str) -> String {
        let values = json_values(stdout);
        self.error
            .iter()
            .find_map(|pointer| last_text(&values, pointer))
            .unwrap_or_else(|| stderr.trim().into())
    }

    pub fn is_out_of_turns(&self, error_text: &str) -> bool {
        self.out_of_turns
            .as_ref()
            .is_some_and(|words| error_text.contains(words))
    }
}

fn json_values(output: &str) -> Vec<Value> {
    serde_json::from_str(output).map_or_else(
        |_| output.lines().flat_map(serde_json::from_str).collect(),
        |whole| vec![whole],
    )
}

fn last_text(values: &[Value], pointer: &str) -> Option<String> {
    Some(last(values, pointer).last()?.as_str()?.into())
}

fn last<'a>(values: &'a [Value], pointer: &str) -> Vec<&'a Value> {
    let mut found = values.iter().rev().map(|value| select(value, pointer));
    found.find(|found| !found.is_empty()).unwrap_or_default()
}

fn select<'a>(value: &'a Value, pointer: &str) -> Vec<&'a Value> {
    let Some((parent, rest)) = pointer.split_once("/*") else {
        return value.pointer(pointer).into_iter().collect();
    };
    let members = match value.pointer(parent) {
        Some(Value::Object(members)) => members.values().collect(),
        Some(Value::Array(members)) => members.iter().collect(),
        _ => Vec::new(),
    };
    members
        .into_iter()
        .flat_map(|member| select(member, rest))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::preset::{BUILT_IN, Preset};

    /// The samples are cut down from what each program printed.
    #[test]
    fn each_built_in_preset_reads_its_agents_output() {
        let messages = r#"{"num_turns":3,"result":"Cause","usage":{"input_tokens":180,"cache_creation_input_tokens":0,"cache_read_input_tokens":120,"output_tokens":30}}"#;
        let samples = [
            messages,
            r#"{"item":{"type":"agent_message","text":"Let me look."}}
               {"item":{"type":"agent_message","text":"Cause"}}
               {"item":{"type":"reasoning","text":"Done."}}
               {"usage":{"input_tokens":300,"cached_input_tokens":120,"output_tokens":30}}"#,
            r#"{"response": "Cause", "stats": {"models": {
                 "small": {"tokens": {"prompt": 100, "cached": 40, "candidates": 10, "thoughts": 0}},
                 "large": {"tokens": {"prompt": 200, "cached": 80, "candidates": 15, "thoughts": 5}}}}}"#,
            &format!("{{\"type\":\"system\"}}\nnot JSON\n{messages}\n"),
        ];
        for ((name, preset), sample) in BUILT_IN.into_iter().zip(samples) {
            let layout = Preset::parse(preset).unwrap().output;
            let usage = layout.usage(sample);
            assert_eq!(layout.answer(sample).as_deref(), Some("Cause"), "{name}");
            assert_eq!(
                [usage.input_tokens, usage.cached_tokens, usage.output_tokens],
                [300, 120, 30],
                "{name}"
            );
        }
    }
}
