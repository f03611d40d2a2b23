//! The options for a server's tools, and the adapter's session state.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::READ_RESULT;
use super::overrides::OptionSet;
use super::placeholders::Placeholders;
use super::protocol::ObjectType;
use super::raw_json::RawObject;
use super::redaction::sanitize_object_except;
use super::tool_call::{OutputMode, ToolCall};
use super::tool_list::{ListState, ToolHints};
use crate::{Error, ToolOutputFormat};

/// The wildcard for every tool in [`Adapter::keep_structured_content`].
const ALL_TOOLS: &str = "*";

/// Makes the tools of one server return markdown, each with its own options if needed.
///
/// Give it to `FormatRouter::formatted`, or pass messages through it yourself. It works on JSON
/// text, and what it does not edit keeps its key order, its digits and its unknown fields.
///
/// ```
/// use tool_output_format::{ToolOutputFormat, mcp::Adapter};
///
/// let adapter = Adapter::new(ToolOutputFormat::new().max_chars(8000))
///     .tool("get_user", |format| format.fields(["name"]))
///     .except("export_rows");
///
/// let call = adapter.call("get_user", r#"{"id": 7}"#).unwrap();
/// assert_eq!(
///     call.rewrite_result(r#"{"content": [], "structuredContent": {"id": 7, "name": "Ines"}}"#),
///     Some(r#"{"content":[{"type":"text","text":"- name: Ines"}]}"#.to_owned()),
/// );
/// assert!(adapter.call("export_rows", "{}").is_none());
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Adapter {
    pub(super) format: Arc<ToolOutputFormat>,
    tool_formats: BTreeMap<String, Arc<ToolOutputFormat>>,
    /// The secrets of the server and of every tool.
    pub(super) all_secrets: Arc<ToolOutputFormat>,
    unformatted_tools: BTreeSet<String>,
    structured_tools: BTreeSet<String>,
    pub(super) tool_hints: BTreeMap<String, ToolHints>,
    pub(super) list_state: ListState,
    default_limits: Option<DefaultLimits>,
    pub(super) placeholders: Placeholders,
}

/// The size limits for a tool whose options have none.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct DefaultLimits {
    pub result: Arc<ToolOutputFormat>,
    /// Additional limits for a failed call.
    pub error: Arc<ToolOutputFormat>,
}

impl Adapter {
    /// Formats the results of every tool with these options. If they have a `result_store`, the
    /// server gains the tool `read_result`, unless it has its own of that name.
    pub fn new(mut format: ToolOutputFormat) -> Self {
        format.assigned = OptionSet::default();
        Self {
            all_secrets: Arc::new(format.clone_redaction()),
            format: Arc::new(format),
            tool_formats: BTreeMap::new(),
            unformatted_tools: BTreeSet::new(),
            structured_tools: BTreeSet::new(),
            tool_hints: BTreeMap::new(),
            list_state: ListState::default(),
            default_limits: None,
            placeholders: Placeholders::default(),
        }
    }

    /// Gives one tool options of its own. `adjust` gets those of the whole server to start from,
    /// and each option that it sets replaces that of the tool's `#[format_output]`.
    /// The `result_store` stays the server's, which is the one that `read_result` reads.
    pub fn tool(
        mut self,
        name: impl Into<String>,
        adjust: impl FnOnce(ToolOutputFormat) -> ToolOutputFormat,
    ) -> Self {
        let format = adjust(ToolOutputFormat::clone(&self.format));
        #[cfg(feature = "store")]
        let format = ToolOutputFormat {
            store: self.format.store.clone(),
            ..format
        };
        let name = name.into();
        Arc::make_mut(&mut self.all_secrets).add_redaction(&format);
        self.unformatted_tools.remove(&name);
        self.tool_formats.insert(name, Arc::new(format));
        self
    }

    /// Leaves one tool unformatted, for programs that read its results. Only `exclude` and `redact`
    /// apply to it.
    pub fn except(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        #[cfg(feature = "store")]
        self.register_server_tool(&name);
        self.unformatted_tools.insert(name);
        self
    }

    /// Makes one tool keep `structuredContent` and `outputSchema` beside its markdown, for hosts
    /// that call tools from code. `*` names all tools.
    ///
    /// `exclude` and `redact` apply to the structured content. `fields` and the budgets do not.
    ///
    /// ```
    /// # use tool_output_format::{ToolOutputFormat, mcp::Adapter};
    /// let adapter =
    ///     Adapter::new(ToolOutputFormat::new().exclude(["*password"])).keep_structured_content("*");
    /// let call = adapter.call("get_user", "{}").unwrap();
    /// let result = call.rewrite_result(r#"{"structuredContent":{"id":7,"password":"x"}}"#);
    /// assert_eq!(
    ///     result.unwrap(),
    ///     r#"{"structuredContent":{"id":7},"content":[{"type":"text","text":"- id: 7"}]}"#,
    /// );
    /// ```
    pub fn keep_structured_content(mut self, tool: impl Into<String>) -> Self {
        self.structured_tools.insert(tool.into());
        self
    }

    /// Starts a call, from the JSON of its arguments. `None` means that the tool is left
    /// unformatted and has no secrets to hide.
    pub fn call(&self, tool: &str, arguments: &str) -> Option<ToolCall> {
        let call = self.create_call(tool).with_arguments(arguments);
        (call.mode != OutputMode::Unformatted || !call.format.redaction.is_empty()).then_some(call)
    }

    /// The JSON of an error result, if `arguments` contain a placeholder that this adapter put in
    /// place of a secret. Send it to the client and do not run the tool, which could overwrite the
    /// secret with the placeholder. A search pattern may contain one, and so may any argument of a
    /// tool that was listed with `readOnlyHint`.
    ///
    /// ```
    /// # use tool_output_format::{ToolOutputFormat, mcp::Adapter};
    /// let format = ToolOutputFormat::new().redact(|text| text.replace("hunter2", "[key]").into());
    /// let adapter = Adapter::new(format);
    /// let arguments = r#"{"content": "key=[key]"}"#;
    /// assert_eq!(adapter.refuse_call("write_file", arguments), None);
    ///
    /// let call = adapter.call("read_file", "{}").unwrap();
    /// call.rewrite_result(r#"{"content": [{"type": "text", "text": "key=hunter2"}]}"#);
    /// assert!(adapter.refuse_call("write_file", arguments).is_some());
    /// ```
    pub fn refuse_call(&self, tool: &str, arguments: &str) -> Option<String> {
        let reason = self.create_call(tool).check_arguments(arguments)?;
        Some(super::error_result(reason).to_string())
    }

    /// Applies `exclude` and `redact` to the JSON of any JSON-RPC message from the server. `None`
    /// means that it contains no secret.
    ///
    /// The protocol's own members, such as ids, cursors and progress tokens, stay. A request or a
    /// notification may come from any tool, so the secrets of every tool apply to it.
    ///
    /// # Errors
    ///
    /// If there are secrets to hide and the message is not JSON, repeats a key of the protocol, or
    /// is nested too deeply. Do not forward it.
    pub fn sanitize_message(&self, message: &str) -> Result<Option<String>, Error> {
        self.sanitize_message_except(message, None)
    }

    /// Like [`sanitize_message`](Self::sanitize_message), but skips `rewritten`, a value inside
    /// `message` that the adapter has rewritten already.
    #[doc(hidden)]
    pub fn sanitize_message_except(
        &self,
        message: &str,
        rewritten: Option<&str>,
    ) -> Result<Option<String>, Error> {
        if !self.has_secrets() {
            return Ok(None);
        }
        let object = RawObject::parse_or_empty(message);
        let is_task = object.get_object("result").get("taskId").is_some();
        let may_be_from_tool = is_task || object.get("method").is_some();
        let format = if may_be_from_tool {
            &self.all_secrets
        } else {
            &self.format
        };
        let sanitize = || sanitize_object_except(message, ObjectType::Message, format, rewritten);
        self.placeholders.record_edit(format, message, sanitize)
    }

    /// Applies the secrets of every tool to plain text, such as the server's standard error.
    #[doc(hidden)]
    pub fn sanitize_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.all_secrets.redaction.sanitize_text(text)
    }

    /// Whether any tool has `exclude` or `redact`.
    #[doc(hidden)]
    pub fn has_secrets(&self) -> bool {
        !self.all_secrets.redaction.is_empty()
    }

    #[doc(hidden)]
    pub fn set_default_limits(&mut self, limits: DefaultLimits) {
        self.default_limits = Some(limits);
    }

    /// The names that were given to `tool`, `except` and `keep_structured_content`.
    #[doc(hidden)]
    pub fn list_configured_tools(&self) -> BTreeSet<String> {
        let mut names = &self.unformatted_tools | &self.structured_tools;
        names.extend(self.tool_formats.keys().cloned());
        names.retain(|name| name != ALL_TOOLS && name != READ_RESULT);
        names
    }

    /// A call of `tool` with no arguments.
    pub(super) fn create_call(&self, tool: &str) -> ToolCall {
        let mode = self.get_mode(tool);
        let mut format = self.get_format(tool);
        let mut error_limits = None;
        if mode == OutputMode::Unformatted {
            format = Arc::new(format.clone_redaction());
        } else if let Some(limits) = &self.default_limits
            && !format.budget.limits_size()
        {
            let budget = &mut Arc::make_mut(&mut format).budget;
            budget.add_size_limits(&limits.result.budget);
            error_limits = Some(Arc::clone(&limits.error));
        }
        ToolCall {
            tool: tool.to_owned(),
            format,
            error_limits,
            mode,
            returns_file: false,
            is_read_only: tool == READ_RESULT || self.get_hints(tool).is_read_only,
            is_error: false,
            placeholders: self.placeholders.clone(),
        }
    }

    fn get_hints(&self, tool: &str) -> ToolHints {
        self.tool_hints.get(tool).copied().unwrap_or_default()
    }

    pub(super) fn get_format(&self, tool: &str) -> Arc<ToolOutputFormat> {
        Arc::clone(self.tool_formats.get(tool).unwrap_or(&self.format))
    }

    pub(super) fn get_mode(&self, tool: &str) -> OutputMode {
        if self.unformatted_tools.contains(tool) {
            OutputMode::Unformatted
        } else if self.get_hints(tool).has_ui {
            OutputMode::UserInterface
        } else if self.structured_tools.contains(tool) || self.structured_tools.contains(ALL_TOOLS)
        {
            OutputMode::MarkdownAndStructured
        } else {
            OutputMode::Markdown
        }
    }
}

#[cfg(feature = "store")]
impl Adapter {
    /// The JSON of the result, if this is a call of `read_result` and that tool is the adapter's.
    /// Any other call is for the server.
    pub fn answer(&self, tool: &str, arguments: &str) -> Option<String> {
        let format = (tool == READ_RESULT).then(|| self.get_read_result_format())??;
        // Invalid JSON becomes null, whose error explains how to call the tool.
        let arguments = serde_json::from_str(arguments).unwrap_or_default();
        let result = self.build_page_result(format.read_result(&arguments), &format);
        Some(result.to_string())
    }

    /// Converts the `outcome` of `read_result` to a tool result.
    pub(super) fn build_page_result(
        &self,
        outcome: Result<String, Error>,
        format: &ToolOutputFormat,
    ) -> serde_json::Value {
        match outcome {
            Ok(page) => {
                super::record_exclusions(&self.placeholders, &self.all_secrets, None, &page);
                super::text_result(page)
            }
            Err(error) => super::error_result(format.format_error(error, Some(READ_RESULT))),
        }
    }

    /// The options for `read_result`, if the adapter serves it.
    pub(super) fn get_read_result_format(&self) -> Option<Arc<ToolOutputFormat>> {
        Some(self.create_call(READ_RESULT).format).filter(|format| format.store.is_some())
    }

    /// Disables the store if the server has its own `read_result`, so that no notice refers to it.
    pub(super) fn register_server_tool(&mut self, name: &str) {
        if name == READ_RESULT {
            for format in self.tool_formats.values_mut().chain([&mut self.format]) {
                Arc::make_mut(format).store = None;
            }
        }
    }
}

impl From<ToolOutputFormat> for Adapter {
    fn from(format: ToolOutputFormat) -> Self {
        Self::new(format)
    }
}
