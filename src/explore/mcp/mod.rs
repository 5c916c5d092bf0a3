//! The tools over the Model Context Protocol, for an editor or for a coding agent that explores.

mod editor_tools;
mod funnel_tools;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

pub use self::editor_tools::EditorTools;
pub use self::funnel_tools::FunnelTools;
use super::{Limits, Shown, tools};
use crate::model::{ToolCall, ToolSpec};
use crate::util::blocking;

const LOCATE: &str = "locate";
const MAP: &str = "map";
const GET_DIAGNOSIS: &str = "get_diagnosis";

/// Clients cut long results without telling us; Grok Build, the strictest, does so at 20,000 bytes.
/// The margin is for the note that announces a change of phase.
const MAX_RESULT_BYTES: usize = 19_000;
/// Leaves room under [`MAX_RESULT_BYTES`] for the remarks that a full page still takes.
const MAX_RESULT_TOKENS: usize = 5_500;

/// What answers the calls.
pub trait Toolbox: Send + 'static {
    fn instructions(&self) -> String;

    fn locate_spec(&self) -> ToolSpec;

    fn further_specs(&self) -> Vec<ToolSpec> {
        Vec::new()
    }

    /// The error is also text for the model. `is_wanted` says whether the client still waits.
    fn call(&mut self, call: &ToolCall, is_wanted: &dyn Fn() -> bool) -> Result<String, String>;
}

/// Its clones share one toolbox, so a client gains no calls by connecting again.
pub struct Server<T> {
    toolbox: Arc<Mutex<T>>,
    config: ServerConfig,
    tools: Vec<Tool>,
}

impl<T> Clone for Server<T> {
    fn clone(&self) -> Self {
        Self {
            toolbox: self.toolbox.clone(),
            config: self.config.clone(),
            tools: self.tools.clone(),
        }
    }
}

impl<T: Toolbox> Server<T> {
    pub fn new(toolbox: T) -> Self {
        let map = ToolSpec {
            name: MAP,
            description: "Show the repository's folders, key files and dependencies.",
            parameters: json!({"type": "object", "properties": {}}),
        };
        let specs = tools::specs()
            .into_iter()
            .chain([toolbox.locate_spec(), map])
            .chain(toolbox.further_specs());
        Self {
            config: ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
                .with_server_info(Implementation::new("bugsleuth", env!("CARGO_PKG_VERSION")))
                .with_instructions(toolbox.instructions()),
            tools: specs.map(read_only_tool).collect(),
            toolbox: Arc::new(Mutex::new(toolbox)),
        }
    }

    /// Serves one client until it leaves.
    pub async fn talk(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> anyhow::Result<()> {
        self.serve((input, output)).await?.waiting().await?;
        Ok(())
    }

    /// Blocks while a call is under way.
    pub fn toolbox(&self) -> MutexGuard<'_, T> {
        self.toolbox.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Toolbox> ServerHandler for Server<T> {
    fn get_info(&self) -> ServerConfig {
        self.config.clone()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = ToolCall {
            id: context.id.to_string(),
            name: request.name.into(),
            arguments: Value::Object(request.arguments.unwrap_or_default()).to_string(),
        };
        let server = self.clone();
        let is_wanted = move || !context.ct.is_cancelled();
        let answer = blocking::run(move || server.toolbox().call(&call, &is_wanted)).await;
        Ok(CallToolResponse::Complete(match answer {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        }))
    }
}

fn read_only_tool(spec: ToolSpec) -> Tool {
    let schema = spec.parameters.as_object().cloned().unwrap_or_default();
    let annotations = ToolAnnotations::new()
        .read_only(true)
        .destructive(false)
        .open_world(spec.name == GET_DIAGNOSIS);
    Tool::new(spec.name, spec.description, schema).with_annotations(annotations)
}

fn within_client_caps(limits: &Limits) -> Limits {
    Limits {
        map_tokens: limits.map_tokens.min(MAX_RESULT_TOKENS),
        result_tokens: limits.result_tokens.min(MAX_RESULT_TOKENS),
        ..*limits
    }
}

/// Cuts a result that is too long in spite of its budget. Which lines survive the cut is not known
/// here, so none counts as shown.
fn cut_to_cap(text: &mut String, shown: &mut Shown) {
    if text.len() > MAX_RESULT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_RESULT_BYTES));
        *text += "\n[Cut. Read any line again before you quote it.]";
        *shown = Shown::default();
    }
}
