//! Rewrites the pages of `tools/list`, and records the hints of each tool.

use std::borrow::Cow;

use super::adapter::Adapter;
use super::output_schema::relax_output_schema;
use super::protocol::ObjectType;
use super::raw_json::{self, RawObject};
use super::redaction::{EditResult, sanitize_object};
use super::tool_call::OutputMode;
#[cfg(feature = "store")]
use super::{READ_RESULT, read_result_tool};

/// The properties of a tool's definition that affect its calls.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ToolHints {
    /// `_meta` names a user interface, under MCP Apps or one of its predecessors.
    pub has_ui: bool,
    pub is_read_only: bool,
}

impl ToolHints {
    fn from_definition(tool: &RawObject<'_>) -> Self {
        let meta = tool.get_object("_meta");
        Self {
            has_ui: meta.get_object("ui").get_string("resourceUri").is_some()
                || meta.get_string("ui/resourceUri").is_some()
                || meta.get_string("openai/outputTemplate").is_some(),
            is_read_only: tool.get_object("annotations").get("readOnlyHint") == Some("true"),
        }
    }
}

/// The state that the previous pages of the list established.
#[derive(Clone, Debug, Default)]
pub(super) struct ListState {
    /// The name of the first tool of the first page.
    first_tool: Option<String>,
    has_next_page: bool,
    /// Whether the first page got the adapter's `read_result`.
    #[cfg(feature = "store")]
    has_added_read_result: bool,
}

impl Adapter {
    /// Rewrites the JSON of one page of `tools/list`. Pass the pages in order. `None` means that
    /// the page is forwarded unchanged.
    ///
    /// A tool that is formatted loses its `outputSchema`, since the official clients reject a
    /// result that has a schema and no structured content. `read_result` is added to the first
    /// page, since some clients read no other. A page that `exclude` and `redact` cannot check
    /// is replaced by an empty one.
    pub fn rewrite_tool_list(&mut self, page: &str) -> Option<String> {
        let is_first_page =
            !self.list_state.has_next_page || find_first_tool(page) == self.list_state.first_tool;
        self.rewrite_tool_page(page, is_first_page)
            .unwrap_or_else(|_| Some(r#"{"tools":[],"resultType":"complete"}"#.to_owned()))
    }

    /// Like [`rewrite_tool_list`](Self::rewrite_tool_list), for a caller that saw the request.
    #[doc(hidden)]
    pub fn rewrite_tool_page(&mut self, json: &str, is_first_page: bool) -> EditResult {
        if is_first_page {
            self.list_state = ListState::default();
            self.list_state.first_tool = find_first_tool(json);
        }
        let sanitize = || sanitize_object(json, ObjectType::Result, &self.format);
        let sanitized = self
            .placeholders
            .record_edit(&self.format, json, sanitize)?;
        let json = sanitized.as_deref().unwrap_or(json);
        Ok(self.rewrite_tools(json, is_first_page).or(sanitized))
    }

    #[cfg_attr(not(feature = "store"), allow(unused_variables))]
    fn rewrite_tools(&mut self, json: &str, is_first_page: bool) -> Option<String> {
        let mut page = RawObject::parse(json)?;
        // An empty cursor is a cursor too.
        self.list_state.has_next_page = page.get_string("nextCursor").is_some();
        let listed = raw_json::parse_array(page.get("tools")?)?;
        let tools = listed
            .iter()
            .map(|&json| self.rewrite_tool(json).map_or(json.into(), Cow::Owned));
        let tools: Vec<Cow<'_, str>> = tools.collect();
        #[cfg(feature = "store")]
        let tools = self.list_read_result_once(tools, is_first_page);
        if tools != listed {
            page.set("tools", raw_json::build_array(&tools));
        }
        page.to_edited_json()
    }

    /// Applies the tool's own secrets to its definition, and adjusts its output schema.
    pub(super) fn rewrite_tool(&mut self, json: &str) -> Option<String> {
        let name = get_tool_name(json)?;
        let format = self.get_format(&name);
        let sanitize = || sanitize_object(json, ObjectType::Descriptor, &format);
        // The server's author wrote the definition, so one that cannot be checked is kept.
        let sanitized = self.placeholders.record_edit(&format, json, sanitize);
        let sanitized = sanitized.unwrap_or_default();
        let mut tool = RawObject::parse(sanitized.as_deref().unwrap_or(json))?;
        #[cfg(feature = "store")]
        self.register_server_tool(&name);
        self.tool_hints
            .insert(name.clone(), ToolHints::from_definition(&tool));
        if self.get_mode(&name) == OutputMode::Markdown {
            tool.remove("outputSchema");
        } else if let Some(schema) = tool.get("outputSchema")
            && let Some(relaxed) = relax_output_schema(schema, &format)
        {
            tool.set("outputSchema", relaxed);
        }
        tool.to_edited_json().or(sanitized)
    }

    /// Model APIs reject two tools of one name. So if the server's own `read_result` is on a later
    /// page, it takes over the entry on the first, and gets its own in the next listing.
    #[cfg(feature = "store")]
    fn list_read_result_once<'a>(
        &mut self,
        mut tools: Vec<Cow<'a, str>>,
        is_first_page: bool,
    ) -> Vec<Cow<'a, str>> {
        if is_first_page && self.get_read_result_format().is_some() {
            self.list_state.has_added_read_result = true;
            tools.push(read_result_tool().to_string().into());
        } else if self.list_state.has_added_read_result {
            tools.retain(|tool| get_tool_name(tool).is_none_or(|name| name != READ_RESULT));
        }
        tools
    }

    /// Whether the last listing showed the adapter's `read_result`, although the server has its own.
    /// The client should then get `notifications/tools/list_changed`.
    #[cfg(feature = "store")]
    #[doc(hidden)]
    pub fn is_tool_list_outdated(&self) -> bool {
        self.list_state.has_added_read_result && self.get_read_result_format().is_none()
    }
}

fn find_first_tool(page: &str) -> Option<String> {
    get_tool_name(RawObject::parse(page)?.get_array("tools").first()?)
}

fn get_tool_name(tool: &str) -> Option<String> {
    RawObject::parse(tool)?
        .get_string("name")
        .map(Cow::into_owned)
}
