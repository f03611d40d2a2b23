//! Rewrites the reply to one tool call.
//!
//! The model's texts are extracted from their blocks, formatted together with the structured
//! content, and put back in order. All other members only lose their secrets.

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::json;

use super::budget_allocation::{BLOCK_SEPARATOR, BlockTexts};
use super::deduplication::combine_sources;
use super::failure::GENERIC_FAILURE_MESSAGE;
use super::placeholders::Placeholders;
use super::protocol::ObjectType;
use super::raw_json::{self, LenientJson, RawObject};
use super::redaction::{EditResult, sanitize_object};
use super::result_block::{BlockKind, ResultBlock};
use super::text_source::{TextSource, has_json_file_argument};
use crate::call_scope::{self, TextKind};
use crate::truncate::Budget;
use crate::{Error, ErrorKind, ToolOutputFormat};

/// JSON-RPC's code for an internal error.
const INTERNAL_ERROR: i32 = -32603;

/// What the client gets of a tool's result. `exclude` and `redact` apply in every mode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum OutputMode {
    Markdown,
    MarkdownAndStructured,
    /// The structured content feeds a user interface (MCP Apps), which may parse the text too. So
    /// the text is formatted only if it is over the budget.
    UserInterface,
    Unformatted,
}

impl OutputMode {
    pub fn is_markdown(self) -> bool {
        matches!(self, Self::Markdown | Self::MarkdownAndStructured)
    }
}

/// Looks up the kind of a text that this library formatted during the call.
pub(super) type FindTextKind<'a> = &'a dyn Fn(&str) -> Option<TextKind>;

/// A call that awaits its reply. [`Adapter::call`](super::Adapter::call) makes one.
#[derive(Clone, Debug)]
pub struct ToolCall {
    pub(super) tool: String,
    pub(crate) format: Arc<ToolOutputFormat>,
    /// Size limits that apply to a failed call, in addition to those of `format`.
    pub(super) error_limits: Option<Arc<ToolOutputFormat>>,
    pub(super) mode: OutputMode,
    /// Whether JSON text in the result is a file to show exactly, and not data.
    pub(super) returns_file: bool,
    /// A read-only tool cannot overwrite a secret, so it may be passed a placeholder.
    pub(super) is_read_only: bool,
    /// Set on the copy that formats a failure.
    pub(super) is_error: bool,
    pub(crate) placeholders: Placeholders,
}

impl ToolCall {
    pub(super) fn with_arguments(mut self, arguments: &str) -> Self {
        let is_text = self.format.is_text_exact || has_json_file_argument(arguments);
        self.returns_file = is_text && !self.selects_data();
        self
    }

    /// The name of the tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// Rewrites the JSON of a tool result. `None` means that it is forwarded unchanged.
    ///
    /// Anything but a complete result, such as a new task or a request for input, only loses its
    /// secrets. A result that cannot be formatted is forwarded if it is within the budget. Where the
    /// options hide something, an error replaces such a result.
    pub fn rewrite_result(&self, result: &str) -> Option<String> {
        self.rewrite_in_scope(result, &|_| None)
    }

    /// Applies `exclude`, `redact` and the size budgets to the JSON of a JSON-RPC error. `None`
    /// means that it is forwarded unchanged.
    pub fn rewrite_error(&self, error: &str) -> Option<String> {
        let call = self.to_failed();
        let rewritten = self.placeholders.record_edit(&self.format, error, || {
            let sanitized = sanitize_object(error, ObjectType::Error, &self.format)?;
            let json = sanitized.as_deref().unwrap_or(error);
            Ok(call.truncate_protocol_error(json).or(sanitized))
        });
        rewritten.unwrap_or_else(|cause| {
            let message = format!("the call failed, and its error cannot be shown: {cause}");
            let message = call.fit_markdown(&message).into_text();
            Some(json!({"code": INTERNAL_ERROR, "message": message}).to_string())
        })
    }

    /// Returns an error text if `arguments` contain one of the adapter's placeholders.
    pub(super) fn check_arguments(&self, arguments: &str) -> Option<String> {
        if self.is_read_only {
            return None;
        }
        let placeholder = self.placeholders.find_in_arguments(&self.tool, arguments)?;
        let message = format!(
            "the call was not run, since its arguments contain {placeholder}. That placeholder \
             hides a secret in an earlier result, and writing it back would overwrite the real \
             value. Leave that part out, for example by editing only the other lines."
        );
        Some(self.format_own_error(&message))
    }

    pub(super) fn rewrite_in_scope(&self, json: &str, find_kind: FindTextKind) -> Option<String> {
        let rewrite = || self.try_rewrite(json, find_kind);
        match self.placeholders.record_edit(&self.format, json, rewrite) {
            Ok(output) => output,
            Err(_) if !self.may_hide_data() => None,
            Err(error) => Some(self.build_withheld_result(&error)),
        }
    }

    fn try_rewrite(&self, json: &str, find_kind: FindTextKind) -> EditResult {
        let Some(result) = RawObject::parse(json).filter(is_complete) else {
            return sanitize_object(json, ObjectType::Result, &self.format);
        };
        let failed_call = is_error_result(&result).then(|| self.to_failed());
        let call = failed_call.as_ref().unwrap_or(self);
        if !self.mode.is_markdown() {
            let sanitized = sanitize_object(json, ObjectType::ToolResult, &self.format)?;
            let json = sanitized.as_deref().unwrap_or(json);
            if self.mode == OutputMode::Unformatted || call.can_keep_texts(json, find_kind) {
                return Ok(sanitized);
            }
        }
        let formatted = call.format_result(result, find_kind)?;
        let json = formatted.as_deref().unwrap_or(json);
        Ok(sanitize_object(json, ObjectType::FormattedToolResult, &self.format)?.or(formatted))
    }

    /// Whether the texts for the model fit the budget unchanged, and none is a format failure.
    fn can_keep_texts(&self, json: &str, find_kind: FindTextKind) -> bool {
        let result = RawObject::parse_or_empty(json);
        let blocks = parse_blocks(&result);
        let mut texts = collect_texts(&blocks, BlockKind::ModelText);
        texts.extend(collect_texts(&blocks, BlockKind::ModelResource));
        let is_failure = |text: &Cow<'_, str>| find_kind(text) == Some(TextKind::FormatFailure);
        self.format.fits(&texts.join(BLOCK_SEPARATOR)) && !texts.iter().any(is_failure)
    }

    fn format_result(&self, mut result: RawObject<'_>, find_kind: FindTextKind) -> EditResult {
        let blocks = parse_blocks(&result);
        let block_count = blocks.len();
        let input_texts = collect_texts(&blocks, BlockKind::ModelText);
        let kinds = Vec::from_iter(input_texts.iter().map(|text| find_kind(text)));
        if kinds.contains(&Some(TextKind::FormatFailure)) && !self.is_error {
            result.set("isError", true.to_string());
            return self.to_failed().format_result(result, find_kind);
        }
        let has_formatted_input = kinds.iter().any(Option::is_some);
        let sources = input_texts.iter().zip(kinds);
        let sources = sources.map(|(text, kind)| self.classify_text(text, kind));

        let structured = result.get("structuredContent");
        let shown_structured = structured.filter(|_| self.mode.is_markdown());
        let sources = combine_sources(sources.collect(), &blocks, shown_structured);
        let (texts, resources) = self.format_texts(sources, &blocks)?;
        let blocks = self.replace_texts(blocks, texts, resources);
        let has_edited_block = blocks.iter().any(ResultBlock::is_edited);

        let kept_structured = match structured {
            Some(json) if self.mode != OutputMode::Markdown => Some(json.to_owned()),
            // The client would get the same from the server directly.
            None if !has_formatted_input && !has_edited_block => None,
            _ => self.select_structured_fallback(&blocks, structured),
        };
        if blocks.len() != block_count || has_edited_block {
            let blocks = Vec::from_iter(blocks.into_iter().map(ResultBlock::into_json));
            result.set("content", raw_json::build_array(&blocks));
        }
        match kept_structured {
            Some(json) => result.set("structuredContent", json),
            None => result.remove("structuredContent"),
        }
        Ok(result.to_edited_json())
    }

    /// Formats `sources` and the text resources of `blocks` within one budget, and returns the
    /// texts of each.
    fn format_texts(
        &self,
        sources: Vec<TextSource<'_>>,
        blocks: &[ResultBlock<'_>],
    ) -> Result<(BlockTexts, BlockTexts), Error> {
        if !self.is_error && sources.is_empty() && blocks.is_empty() {
            return Ok((vec![Some(self.format.format_success(""))], Vec::new()));
        }
        let mut resources = Vec::new();
        for block in blocks {
            if block.kind == BlockKind::ModelResource {
                resources.push((block.get_resource_uri(), block.get_text()));
            }
        }
        let error_text;
        // The new binding lets `sources` borrow from the locals above.
        let mut sources = sources;
        if self.is_error && sources.is_empty() && !resources.is_empty() {
            // A resource is a file, so it must not be the text that reports the failure.
            error_text = self.format_own_error(GENERIC_FAILURE_MESSAGE);
            sources.push(TextSource::Formatted(&error_text, TextKind::Error));
        }
        let text_count = sources.len();
        for (uri, text) in &resources {
            sources.push(TextSource::Resource { uri, text });
        }

        let mut texts = self.fit_with_status(&sources).or_else(|error| {
            let texts = Vec::from_iter(sources.iter().map(TextSource::as_str));
            if self.may_hide_data() || self.format.fits(&texts.join(BLOCK_SEPARATOR)) {
                return Err(error);
            }
            // The unformatted result exceeds the budget, so it is truncated as plain text.
            self.fit_with_status(&Vec::from_iter(texts.into_iter().map(TextSource::File)))
        })?;
        // Sources that were merged into one text make a text block.
        let is_merged = texts.len() != sources.len();
        let resources = texts.split_off(if is_merged { texts.len() } else { text_count });
        Ok((texts, resources))
    }

    /// Fills the model's blocks in order, drops those with no text, and appends the remaining texts.
    fn replace_texts<'a>(
        &self,
        mut blocks: Vec<ResultBlock<'a>>,
        texts: BlockTexts,
        resources: BlockTexts,
    ) -> Vec<ResultBlock<'a>> {
        // An enclosing adapter must not format them again.
        for (index, text) in texts.iter().flatten().enumerate() {
            if self.is_error && index == 0 {
                call_scope::record_as(text, TextKind::Error);
            } else {
                call_scope::record(text);
            }
        }
        let mut texts = texts.into_iter();
        let mut resources = resources.into_iter();
        blocks.retain_mut(|block| {
            let text = match block.kind {
                BlockKind::ModelText => texts.next().flatten(),
                BlockKind::ModelResource => resources.next().flatten(),
                BlockKind::UserText => Some(self.format_for_user(&block.get_text())),
                BlockKind::Other => return true,
            };
            text.inspect(|text| block.set_text(text)).is_some()
        });
        blocks.extend(texts.flatten().map(|text| ResultBlock::with_text(&text)));
        blocks
    }

    /// Data for the user becomes markdown too, outside the budget.
    fn format_for_user(&self, text: &str) -> String {
        let mut call = self.adjust_format(|format| format.budget = Budget::default());
        call.is_error = false;
        if let TextSource::Data(json) = call.classify_text(text, None)
            && let Ok(formatted) = call.format.try_format_uncounted(None, &LenientJson(&json))
        {
            return formatted.into_text();
        }
        self.format.redaction.sanitize_text(text).into_owned()
    }

    /// Selects the structured content that a result needs in addition to its text. Without any,
    /// Gemini CLI parses the first text as JSON, and fails unless that is an object.
    fn select_structured_fallback(
        &self,
        blocks: &[ResultBlock<'_>],
        original: Option<&str>,
    ) -> Option<String> {
        let first_block = blocks.first()?;
        let is_text = first_block.kind == BlockKind::ModelText;
        if !is_text || !is_non_object_json(&first_block.get_text()) {
            return None;
        }
        // Some hosts show the structured content in place of the text, so it must not reveal more.
        if let Some(json) = original
            && json.starts_with('{')
            && !self.selects_data()
            && self.format.fits(json)
        {
            return Some(json.to_owned());
        }
        let value = match &collect_texts(blocks, BlockKind::ModelText)[..] {
            // A JSON-RPC message must be on one line. A valid string has no raw line break.
            [text] => text.trim_ascii().replace(['\r', '\n'], ""),
            texts => raw_json::quote_string(&texts.join(BLOCK_SEPARATOR)),
        };
        Some(format!(r#"{{"result":{value}}}"#))
    }

    /// A copy of this call whose options `adjust` has changed.
    pub(super) fn adjust_format(&self, adjust: impl FnOnce(&mut ToolOutputFormat)) -> Self {
        let mut call = self.clone();
        adjust(Arc::make_mut(&mut call.format));
        call
    }

    fn to_failed(&self) -> Self {
        let mut call = self.adjust_format(|format| {
            if let Some(limits) = &self.error_limits {
                format.budget.add_size_limits(&limits.budget);
            }
        });
        call.is_error = true;
        call
    }

    /// Whether the options may hide data, so that an unformatted result must not be forwarded.
    fn may_hide_data(&self) -> bool {
        !self.format.redaction.is_empty() || self.selects_data()
    }

    /// Whether `fields` or a formatter chooses what is shown of the tool's data, and hides the rest.
    fn selects_data(&self) -> bool {
        !self.format.fields.is_empty() || self.format.get_registry().has_formatter(&self.tool)
    }

    /// Builds the error result that replaces a result which must not be forwarded.
    fn build_withheld_result(&self, error: &Error) -> String {
        // An agent that took this for a failure of the tool might repeat its side effects.
        let message = match error.kind() {
            ErrorKind::Formatter => error.to_string(),
            _ => format!("the tool ran, but its result cannot be shown: {error}"),
        };
        super::error_result(self.to_failed().format_error(&message)).to_string()
    }
}

fn parse_blocks<'a>(result: &'a RawObject<'_>) -> Vec<ResultBlock<'a>> {
    let blocks = result.get_array("content");
    blocks.into_iter().map(ResultBlock::parse).collect()
}

fn collect_texts<'a>(blocks: &'a [ResultBlock<'_>], kind: BlockKind) -> Vec<Cow<'a, str>> {
    let blocks = blocks.iter().filter(|block| block.kind == kind);
    blocks.map(ResultBlock::get_text).collect()
}

/// The Python client also takes `1` and `"true"` for true.
fn is_error_result(result: &RawObject<'_>) -> bool {
    matches!(result.get("isError"), Some("true" | "1" | r#""true""#))
}

/// Whether a text parses as a JSON number, string, list, boolean or null.
pub(super) fn is_non_object_json(text: &str) -> bool {
    // Fast path: the parser's error is costly.
    let may_be_json = matches!(
        text.trim_ascii().as_bytes(),
        [b'[' | b'"' | b't' | b'f' | b'n' | b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..]
    );
    may_be_json && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Whether an object is a tool's final result, and not a task or a request for input.
fn is_complete(result: &RawObject<'_>) -> bool {
    let has_content = match result.get_non_null("content") {
        Some(content) => content.starts_with('['),
        None => result.get("structuredContent").is_some() || result.get("isError").is_some(),
    };
    let result_type = result.get_string("resultType");
    has_content && result_type.is_none_or(|name| name == "complete")
}
