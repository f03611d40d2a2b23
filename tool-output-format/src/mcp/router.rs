//! Wraps each route of an rmcp router in the adapter.
//!
//! A tool's code runs inside a [`CallScope`], and its result then goes through the same
//! [`ToolCall`] as in the proxy, as JSON.

use std::collections::BTreeSet;
use std::future::{poll_fn, ready};
use std::io::{self, Write};
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::ErrorData;
use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock, Tool};
use rmcp::service::MaybeSend;
use rmcp::task_manager::{TaskExit, TaskFuture};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[cfg(feature = "store")]
use super::READ_RESULT;
use super::adapter::Adapter;
use super::float_narrowing::FloatSchema;
use super::tool_call::{OutputMode, ToolCall, is_non_object_json};
use crate::call_scope::{self, CallScope, TextKind};

/// Makes the tools of an rmcp [`ToolRouter`] return markdown.
///
/// ```
/// use rmcp::handler::server::router::tool::ToolRouter;
/// use tool_output_format::{ToolOutputFormat, mcp::FormatRouter};
///
/// struct Server;
///
/// let tools = ToolRouter::<Server>::new(); // Usually `Server::tool_router()`.
/// let tools = tools.formatted(ToolOutputFormat::new().max_chars(8000));
/// ```
pub trait FormatRouter: Sized {
    /// Formats the results of every tool that the router has now. It takes a
    /// [`ToolOutputFormat`](crate::ToolOutputFormat), or an [`Adapter`] to give some tools options of their own.
    ///
    /// Structured content and JSON text become markdown, through the formatter registered under
    /// the tool's name if there is one. The size budgets apply to all the text of a result. A tool
    /// under `#[format_output]` keeps its own options, and gains these size budgets, `exclude` and
    /// `redact`.
    ///
    /// `structuredContent` and `outputSchema` are removed, since clients that get both show the
    /// model the JSON. Images and `_meta` only lose their secrets.
    ///
    /// A tool that the adapter names and the router lacks gives a warning on standard error.
    ///
    /// With a `result_store`, the router gains the tool `read_result`, unless it has its own.
    #[must_use]
    fn formatted(self, format: impl Into<Adapter>) -> Self;

    /// Like [`formatted`](Self::formatted), but leaves the named tools unformatted, for clients
    /// that read their structured content. `exclude` and `redact` still apply.
    ///
    /// ```
    /// # use rmcp::handler::server::router::tool::ToolRouter;
    /// # use tool_output_format::{ToolOutputFormat, mcp::FormatRouter};
    /// # let tools = ToolRouter::<()>::new();
    /// let tools = tools.formatted_except(ToolOutputFormat::new(), ["export_rows"]);
    /// ```
    #[must_use]
    fn formatted_except(
        self,
        format: impl Into<Adapter>,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let except = |adapter: Adapter, name: _| adapter.except(AsRef::<str>::as_ref(&name));
        self.formatted(names.into_iter().fold(format.into(), except))
    }
}

impl<S: MaybeSend + 'static> FormatRouter for ToolRouter<S> {
    fn formatted(mut self, format: impl Into<Adapter>) -> Self {
        let mut adapter = format.into();
        warn_about_missing_tools(&adapter, &self);
        #[cfg(feature = "store")]
        let read_result_route = build_read_result_route(&mut adapter, &self);
        for route in self.map.values_mut() {
            // An inner adapter's `read_result` is replaced below.
            #[cfg(feature = "store")]
            if read_result_route
                .as_ref()
                .is_some_and(|own| own.attr == route.attr)
            {
                continue;
            }
            wrap_route(route, &mut adapter);
        }
        #[cfg(feature = "store")]
        if let Some(route) = read_result_route {
            self.add_route(route);
        }
        self
    }
}

/// Makes the options of the adapter around a tool apply to the task that the tool starts.
///
/// A router never sees the result of a task, which your handler sends later. So pass the task's
/// future through this function, inside the tool. Outside an adapter it changes nothing.
///
/// ```
/// # use rmcp::model::{CallToolResult, Task};
/// # use rmcp::task_manager::{TaskManager, TaskOptions};
/// # use tool_output_format::mcp::format_task;
/// fn start_export(tasks: &TaskManager) -> Task {
///     tasks.spawn(TaskOptions::new(), |_| {
///         format_task(async { Ok(CallToolResult::structured(serde_json::json!({"rows": 7}))) })
///     })
/// }
/// ```
pub fn format_task(
    task: impl Future<Output = Result<CallToolResult, TaskExit>> + Send + 'static,
) -> TaskFuture {
    let Some(call) = call_scope::get_enclosing_call() else {
        return Box::pin(task);
    };
    Box::pin(async move {
        let mut scope = CallScope::new(Arc::clone(&call));
        let mut task = pin!(task);
        match poll_fn(|context| scope.enter(|| task.as_mut().poll(context))).await {
            Ok(result) => Ok(rewrite_result(&call, &scope, result)?),
            Err(TaskExit::Error(error)) => {
                Err(edit_as_json(error, |json| call.rewrite_error(json))?.into())
            }
            Err(cancelled) => Err(cancelled),
        }
    })
}

/// Warns once for each name, since a server may build a router for each session.
fn warn_about_missing_tools<S>(adapter: &Adapter, router: &ToolRouter<S>) {
    static REPORTED_NAMES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut reported_names = REPORTED_NAMES
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    for name in adapter.list_configured_tools() {
        if !router.map.contains_key(name.as_str()) && reported_names.insert(name.clone()) {
            // Unlike `eprintln!`, this does not panic when standard error is closed.
            let _ = writeln!(
                io::stderr(),
                "tool-output-format: the adapter has options for `{name}`, but the router has no such tool"
            );
        }
    }
}

fn wrap_route<S: 'static>(route: &mut ToolRoute<S>, adapter: &mut Adapter) {
    let schema = route.attr.output_schema.clone();
    rewrite_definition(&mut route.attr, adapter);
    let template = adapter.create_call(&route.attr.name);
    let floats = schema
        .filter(|_| template.mode.is_markdown())
        .and_then(|schema| FloatSchema::detect(&schema))
        .map(Arc::new);
    let run_tool = Arc::clone(&route.call);
    route.call = Arc::new(move |context| {
        let arguments = serde_json::to_string(&context.arguments).unwrap_or_default();
        if let Some(reason) = template.check_arguments(&arguments) {
            let result = CallToolResult::error(vec![ContentBlock::text(reason)]);
            return Box::pin(ready(Ok(result.into())));
        }
        let mut call = template.clone();
        call.format = call_scope::inherit_enclosing_format(&call.format);
        let call = Arc::new(call.with_arguments(&arguments));
        let mut scope = CallScope::new(Arc::clone(&call));
        let floats = floats.clone();
        // A synchronous tool runs here, not when its future is polled.
        let mut pending = scope.enter(|| run_tool(context));
        Box::pin(async move {
            match poll_fn(|task| scope.enter(|| pending.as_mut().poll(task))).await {
                Ok(CallToolResponse::Complete(mut result)) => {
                    if let Some(floats) = floats {
                        narrow_result_floats(&floats, &mut result);
                    }
                    rewrite_result(&call, &scope, result).map(Into::into)
                }
                Ok(CallToolResponse::InputRequired(request)) => {
                    edit_as_json(request, |json| call.rewrite_result(json))
                        .map(CallToolResponse::InputRequired)
                }
                Ok(CallToolResponse::Task(task)) => {
                    edit_as_json(task, |json| call.rewrite_result(json)).map(CallToolResponse::Task)
                }
                Ok(unknown) => Ok(unknown),
                Err(error) => Err(edit_as_json(error, |json| call.rewrite_error(json))?),
            }
        })
    });
}

/// Builds the route of `read_result`, unless `adapter` has no store or `router` has its own tool of
/// that name.
#[cfg(feature = "store")]
fn build_read_result_route<S: MaybeSend + 'static>(
    adapter: &mut Adapter,
    router: &ToolRouter<S>,
) -> Option<ToolRoute<S>> {
    let tool: Tool =
        serde_json::from_value(super::read_result_tool()).expect("the definition is a tool");
    let existing_route = router.map.get(READ_RESULT);
    if existing_route.is_some_and(|route| route.attr != tool) {
        adapter.register_server_tool(READ_RESULT);
    }
    let format = adapter.get_read_result_format()?;
    // An inner adapter's store has the results of the tools that this adapter leaves unformatted.
    let call_inner = existing_route.map(|route| route.call.clone());
    let adapter = adapter.clone();
    Some(ToolRoute::new_dyn(tool, move |context| {
        let format = call_scope::inherit_enclosing_format(&format);
        let arguments = Value::Object(context.arguments.clone().unwrap_or_default());
        let outcome = format.read_result(&arguments);
        if let (Err(error), Some(call_inner)) = (&outcome, &call_inner)
            && error.kind() == crate::ErrorKind::UnknownResult
        {
            return call_inner(context);
        }
        let result =
            serde_json::from_value::<CallToolResult>(adapter.build_page_result(outcome, &format));
        let result = result.map_err(|error| ErrorData::internal_error(error.to_string(), None));
        Box::pin(ready(result.map(Into::into)))
    }))
}

/// Edits a tool's definition as the proxy would in `tools/list`.
fn rewrite_definition(tool: &mut Tool, adapter: &mut Adapter) {
    let rewritten = edit_as_json(tool.clone(), |json| adapter.rewrite_tool(json));
    match rewritten {
        Ok(rewritten) => *tool = rewritten,
        Err(_) => tool.output_schema = None,
    }
}

fn rewrite_result(
    call: &ToolCall,
    scope: &CallScope,
    mut result: CallToolResult,
) -> Result<CallToolResult, ErrorData> {
    if !call.mode.is_markdown() {
        // An enclosing adapter must still know which texts the library wrote.
        for block in result.content.iter().filter_map(ContentBlock::as_text) {
            if let Some(kind) = scope.find_text_kind(&block.text) {
                call_scope::record_as(&block.text, kind);
            }
        }
    }
    let is_passed_through =
        call.mode == OutputMode::Unformatted && call.format.redaction.is_empty();
    if is_passed_through || try_format_single_block(call, scope, &mut result).is_some() {
        return Ok(result);
    }
    edit_as_json(result, |json| {
        call.rewrite_in_scope(json, &|text| scope.find_text_kind(text))
    })
}

/// Narrows the floats of the structured content, and of the text that rmcp wrote from it.
fn narrow_result_floats(floats: &FloatSchema, result: &mut CallToolResult) {
    let Some(value) = &mut result.structured_content else {
        return;
    };
    let copy = result.content.iter_mut().find_map(|block| match block {
        ContentBlock::Text(block) if is_serialization_of(&block.text, value) => Some(block),
        _ => None,
    });
    floats.narrow_floats(value);
    if let Some(block) = copy {
        block.text = value.to_string();
    }
}

/// Edits one of rmcp's values as JSON text.
fn edit_as_json<T: Serialize + DeserializeOwned>(
    value: T,
    rewrite: impl FnOnce(&str) -> Option<String>,
) -> Result<T, ErrorData> {
    let edited = serde_json::to_string(&value).and_then(|json| match rewrite(&json) {
        Some(json) => serde_json::from_str(&json),
        None => Ok(value),
    });
    edited.map_err(|error| {
        let message = format!("the tool ran, but its result cannot be shown: {error}");
        ErrorData::internal_error(message, None)
    })
}

/// Fast path that formats the two most common results in place: a single text, and rmcp's encoding
/// of `Json<T>`, a value with its compact JSON. It returns `None` for any other result or an error.
///
/// The general path gives the same text, but its round trip through JSON is three times as slow.
fn try_format_single_block(
    call: &ToolCall,
    scope: &CallScope,
    result: &mut CallToolResult,
) -> Option<()> {
    let [ContentBlock::Text(block)] = &mut result.content[..] else {
        return None;
    };
    let kind = scope.find_text_kind(&block.text);
    let is_plain = block.annotations.is_none() && block.meta.is_none();
    let is_error = result.is_error == Some(true) || kind == Some(TextKind::FormatFailure);
    let has_unchecked_meta = result.meta.is_some() && !call.format.redaction.is_empty();
    if !is_plain || is_error || has_unchecked_meta || call.mode != OutputMode::Markdown {
        return None;
    }
    let format_block = || {
        let formatted = match &result.structured_content {
            None => call.format_source(&call.classify_text(&block.text, kind))?,
            Some(value) if is_serialization_of(&block.text, value) => {
                call.format_primary_value(value)?
            }
            Some(_) => return Ok(None),
        };
        Ok(Some(formatted.into_text()))
    };
    let text = call
        .placeholders
        .record_edit(&call.format, &block.text, format_block);
    block.text = text.ok()?.filter(|text| !is_non_object_json(text))?;
    call_scope::record_as(&block.text, kind.unwrap_or(TextKind::Value));
    result.structured_content = None;
    Some(())
}

/// Whether `text` is exactly what serde_json writes for `value`.
fn is_serialization_of(text: &str, value: &Value) -> bool {
    serde_json::to_string(value).is_ok_and(|json| json == text)
}
