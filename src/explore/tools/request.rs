//! The tools as a model sees them, and its calls as checked values.

use std::fmt;

use serde_json::{Map, Value, json};

use crate::model::ToolSpec;
use crate::repo::snapshot::tidy_path;
use crate::util::text;

const GREP: &str = "grep";
pub const READ_FILE: &str = "read_file";
const LIST_DIR: &str = "list_dir";
const FIND_SYMBOL: &str = "find_symbol";

const MAX_ARGUMENT_CHARS: usize = 1_000;

/// An empty path is the top of the repository.
#[derive(Clone, Debug, PartialEq)]
pub enum ToolRequest {
    Grep {
        pattern: String,
        path: String,
    },
    ReadFile {
        path: String,
        start_line: Option<u32>,
        end_line: Option<u32>,
    },
    ListDir {
        path: String,
    },
    FindSymbol {
        name: String,
    },
}

pub fn specs() -> Vec<ToolSpec> {
    let spec = |name, description, properties, required: &[&str]| ToolSpec {
        name,
        description,
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    };
    let string = |description| json!({"type": "string", "description": description});
    let line = json!({"type": "integer"});
    vec![
        spec(
            GREP,
            "Search file contents line by line. Hits come by file, with their enclosing function.",
            json!({
                "pattern": string("A regular expression, with no lookaround. It ignores case, unless it has a capital and no `|`."),
                "path": string("A folder, a file or a glob such as *.py. Default: everywhere."),
            }),
            &["pattern"],
        ),
        spec(
            READ_FILE,
            "Read a file, or a range of its lines, with line numbers. A whole file is cut after about 280 lines, and a range after about 700.",
            json!({"path": string("Relative to the top of the repository. Or commit/HASH for a commit's message and diff, or issue/NUMBER for a listed issue."), "start_line": line, "end_line": line}),
            &["path"],
        ),
        spec(
            LIST_DIR,
            "List a folder.",
            json!({"path": string("Default: the top.")}),
            &[],
        ),
        spec(
            FIND_SYMBOL,
            "Show the code that defines a function, method, type or constant, and where it is used.",
            json!({"name": string("Such as total, or Cart.total.")}),
            &["name"],
        ),
    ]
}

impl ToolRequest {
    /// The error tells the model how to mend its call.
    pub fn parse(tool: &str, json: &str) -> Result<Self, String> {
        let json = if json.trim().is_empty() { "{}" } else { json };
        let arguments = || match serde_json::from_str(json) {
            Ok(Value::Object(arguments)) => Ok(Arguments(arguments)),
            Ok(_) => Err("The arguments must be a JSON object.".to_owned()),
            Err(error) => Err(format!("The arguments are not valid JSON: {error}.")),
        };
        match tool {
            GREP => {
                let arguments = arguments()?;
                Ok(Self::Grep {
                    pattern: arguments.required("pattern")?,
                    path: tidy_path(&arguments.text("path")?),
                })
            }
            READ_FILE => {
                let arguments = arguments()?;
                Ok(Self::ReadFile {
                    path: tidy_path(&arguments.required("path")?),
                    start_line: arguments.line("start_line")?,
                    end_line: arguments.line("end_line")?,
                })
            }
            LIST_DIR => Ok(Self::ListDir {
                path: tidy_path(&arguments()?.text("path")?),
            }),
            FIND_SYMBOL => Ok(Self::FindSymbol {
                name: arguments()?.required("name")?.trim().into(),
            }),
            _ => Err(format!(
                "There is no tool `{}`. The tools are {GREP}, {READ_FILE}, {LIST_DIR} and {FIND_SYMBOL}.",
                text::clip(tool, 60)
            )),
        }
    }
}

struct Arguments(Map<String, Value>);

impl Arguments {
    /// Empty where it is absent.
    fn text(&self, name: &str) -> Result<String, String> {
        match self.0.get(name).unwrap_or(&Value::Null) {
            Value::Null => Ok(String::new()),
            Value::String(text) if text.chars().count() <= MAX_ARGUMENT_CHARS => Ok(text.clone()),
            _ => Err(format!(
                "`{name}` must be a string of at most {MAX_ARGUMENT_CHARS} characters."
            )),
        }
    }

    fn required(&self, name: &str) -> Result<String, String> {
        let text = self.text(name)?;
        if text.trim().is_empty() {
            return Err(format!("The argument `{name}` is required."));
        }
        Ok(text)
    }

    /// Small models put numbers in quotes, and write 0 or -1 for "from the start" and "to the end".
    fn line(&self, name: &str) -> Result<Option<u32>, String> {
        let number = match self.0.get(name).unwrap_or(&Value::Null) {
            Value::Null => return Ok(None),
            Value::String(text) => text.trim().parse().ok(),
            other => other.as_f64(),
        };
        let number: f64 = number.ok_or_else(|| format!("`{name}` must be a line number."))?;
        Ok((number >= 1.0).then_some(number as u32))
    }
}

impl fmt::Display for ToolRequest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Grep { pattern, path } if path.is_empty() => write!(f, "{GREP} {pattern}"),
            Self::Grep { pattern, path } => write!(f, "{GREP} {pattern} in {path}"),
            Self::ReadFile {
                path,
                start_line: None,
                end_line: None,
            } => write!(f, "{READ_FILE} {path}"),
            Self::ReadFile {
                path,
                start_line,
                end_line,
            } => {
                let end = end_line.map(|line| line.to_string()).unwrap_or_default();
                write!(f, "{READ_FILE} {path}:{}-{end}", start_line.unwrap_or(1))
            }
            Self::ListDir { path } => write!(f, "{LIST_DIR} {path}/"),
            Self::FindSymbol { name } => write!(f, "{FIND_SYMBOL} {name}"),
        }
    }
}
