//! The tools with no report and no funnel, for a person who edits the files meanwhile.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{GET_DIAGNOSIS, LOCATE, MAP, Toolbox, cut_to_cap, within_client_caps};
use crate::explore::briefing::{caveats, list_files};
use crate::explore::tools::{ToolRequest, Tools};
use crate::explore::{Limits, Shown};
use crate::index::Codebase;
use crate::locate::{Suspects, locate};
use crate::map;
use crate::model::{ToolCall, ToolSpec};
use crate::repo::snapshot::Snapshot;
use crate::report::Report;
use crate::util::progress::Progress;

const LISTED_SUSPECTS: usize = 10;

/// Gives the files as they are now, and their cache folder.
type OpenSnapshot = dyn Fn() -> anyhow::Result<(Snapshot, PathBuf)> + Send;

/// Gives the result that is posted on the issue with this address or number.
type GetDiagnosis = dyn Fn(&str) -> anyhow::Result<String> + Send;

pub struct EditorTools {
    get_diagnosis: Box<GetDiagnosis>,
    open_snapshot: Box<OpenSnapshot>,
    codebase: Option<Arc<Codebase>>,
    limits: Limits,
}

impl EditorTools {
    pub fn new(
        open_snapshot: Box<OpenSnapshot>,
        get_diagnosis: Box<GetDiagnosis>,
        limits: &Limits,
    ) -> Self {
        Self {
            get_diagnosis,
            open_snapshot,
            codebase: None,
            limits: within_client_caps(limits),
        }
    }

    /// Listing the files is cheap; the index is opened again only if one has changed.
    fn current(&mut self) -> anyhow::Result<Arc<Codebase>> {
        let (snapshot, cache) = (self.open_snapshot)()?;
        let unchanged = self.codebase.take().filter(|known| {
            known.snapshot().files() == snapshot.files()
                && known.snapshot().commit() == snapshot.commit()
        });
        let codebase = match unchanged {
            Some(known) => known,
            None => Arc::new(Codebase::open(snapshot, &cache, &Progress::hidden())?),
        };
        Ok(self.codebase.insert(codebase).clone())
    }
}

impl Toolbox for EditorTools {
    fn instructions(&self) -> String {
        "Read-only tools for one repository. For a bug with an issue, try `get_diagnosis` first. Otherwise give its report to `locate`.".into()
    }

    fn locate_spec(&self) -> ToolSpec {
        let report = json!({
            "type": "string",
            "description": "The whole report: a title line, then the text, errors and stack traces.",
        });
        ToolSpec {
            name: LOCATE,
            description: "Rank the files and functions most likely to hold a bug, from its report.",
            parameters: json!({"type": "object", "properties": {"report": report}, "required": ["report"]}),
        }
    }

    fn further_specs(&self) -> Vec<ToolSpec> {
        let issue = json!({"type": "string", "description": "Its address, or its number."});
        vec![ToolSpec {
            name: GET_DIAGNOSIS,
            description: "Get the diagnosis that bugsleuth has posted on an issue: the cause, the checked lines, the patch and its test.",
            parameters: json!({"type": "object", "properties": {"issue": issue}, "required": ["issue"]}),
        }]
    }

    fn call(&mut self, call: &ToolCall, _: &dyn Fn() -> bool) -> Result<String, String> {
        let codebase = self.current().map_err(|error| format!("{error:#}"))?;
        let mut text = match call.name.as_str() {
            GET_DIAGNOSIS => (self.get_diagnosis)(&issue_in(&call.arguments)?)
                .map_err(|error| format!("{error:#}"))?,
            LOCATE => list(&locate(&codebase, &report_in(&call.arguments)?)),
            MAP => map::render(&codebase, None, self.limits.map_tokens).text,
            tool => {
                let request = ToolRequest::parse(tool, &call.arguments)?;
                let tools = Tools::new(codebase, &[], self.limits.result_tokens);
                tools.run(&request).0
            }
        };
        cut_to_cap(&mut text, &mut Shown::default());
        Ok(text)
    }
}

fn issue_in(arguments: &str) -> Result<String, String> {
    match &serde_json::from_str::<Value>(arguments).unwrap_or_default()["issue"] {
        Value::String(text) => Ok(text.trim().into()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err("The argument `issue` is required: its address, or its number.".into()),
    }
}

fn report_in(arguments: &str) -> Result<Report, String> {
    let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
    arguments["report"]
        .as_str()
        .and_then(|text| Report::parse(text).ok())
        .ok_or_else(|| "The argument `report` is required: the bug report's text.".into())
}

fn list(suspects: &Suspects) -> String {
    let files = list_files(suspects, LISTED_SUSPECTS);
    let mut text = format!("{}# Files\n{files}# Functions\n", caveats(suspects));
    for (rank, symbol) in (1..=LISTED_SUSPECTS).zip(&suspects.symbols) {
        let _ = writeln!(
            text,
            "{rank}. {}:{}-{} {}",
            symbol.path, symbol.start_line, symbol.end_line, symbol.name
        );
    }
    text
}
