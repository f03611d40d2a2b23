//! The kinds of input that a text block is formatted from.

use std::borrow::Cow;

use serde::Serialize;

use super::raw_json::{self, LenientJson, RawObject};
use super::tool_call::ToolCall;
use crate::call_scope::TextKind;
use crate::pipeline::Pipeline;
use crate::truncate::BudgetChecker;
use crate::{Error, ErrorKind, Formatted, TableStyle, ToolOutputFormat};

/// Extensions of JSON files, besides those that contain `json`.
const JSON_EXTENSIONS: [&str; 7] = [
    "avsc",
    "har",
    "ipynb",
    "lock",
    "map",
    "tfstate",
    "webmanifest",
];

pub(super) enum TextSource<'a> {
    /// Text that this library formatted during the call.
    Formatted(&'a str, TextKind),
    /// Valid JSON.
    Data(Cow<'a, str>),
    /// The contents of a file, which must stay exact so that an agent can edit it.
    File(&'a str),
    /// The text of an embedded resource.
    Resource { uri: &'a str, text: &'a str },
    /// Other text, in a result that has only such text.
    Text(&'a str),
    /// Other text, in a result that also has data.
    Summary(&'a str),
}

impl TextSource<'_> {
    /// The unformatted text.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Data(json) => json,
            Self::Formatted(text, _)
            | Self::Resource { text, .. }
            | Self::File(text)
            | Self::Text(text)
            | Self::Summary(text) => text,
        }
    }
}

impl ToolCall {
    /// `kind` is set if this library formatted `text` during the call.
    pub(super) fn classify_text<'a>(
        &self,
        text: &'a str,
        kind: Option<TextKind>,
    ) -> TextSource<'a> {
        let is_container = raw_json::trim_text(text).starts_with(['{', '[']);
        if let Some(kind) = kind {
            TextSource::Formatted(text, kind)
        } else if is_container && self.returns_file && !self.is_error {
            TextSource::File(text)
        } else if is_container && let Some(json) = raw_json::validate(text) {
            TextSource::Data(json.into())
        } else {
            TextSource::Text(text)
        }
    }

    pub(super) fn format_source(&self, source: &TextSource<'_>) -> Result<Formatted, Error> {
        match source {
            TextSource::Formatted(text, _) => Ok(self.fit_markdown(text)),
            TextSource::File(text) => self.format_file(text),
            TextSource::Resource { text, .. } => {
                // A resource has its own media type, so it is never rendered as HTML.
                let call = self.adjust_format(|format| format.table_style = None);
                call.format_file(text)
            }
            TextSource::Data(json) if self.is_error => self.format_error_data(json),
            TextSource::Data(json) => self.format_primary_value(&LenientJson(json)),
            TextSource::Text(text) if !self.is_error => self.format_primary_value(text),
            TextSource::Text(text) | TextSource::Summary(text) => self.format_message(text),
        }
    }

    /// Formats the result of a successful call, with the tool's formatter if it has one.
    pub(super) fn format_primary_value(&self, value: &impl Serialize) -> Result<Formatted, Error> {
        match self.format.try_format_uncounted(Some(&self.tool), value) {
            // One `fields` list applies to all tools, so a mismatch is not an error of this tool.
            Err(error) if error.kind() == ErrorKind::UnknownFields => {
                let message = format!("the result is not shown, since {error}");
                Ok(Formatted::untruncated(
                    self.format.format_success(message),
                    0,
                ))
            }
            outcome => outcome,
        }
    }

    /// Formats `value` without a formatter, title, `offset` or `max_rows`.
    fn format_secondary_value(&self, value: &impl Serialize) -> Result<Formatted, Error> {
        let mut format = self.format.clone_without_row_limits();
        format.title = None;
        format.try_format_uncounted(None, value)
    }

    /// Formats an error message or a summary. If `fields` cannot be applied to the records in
    /// `text`, the reason replaces it, so that the other blocks are still shown.
    fn format_message(&self, text: &str) -> Result<Formatted, Error> {
        match self.format_secondary_value(&text) {
            Err(error) if error.kind() == ErrorKind::UnknownFields => {
                self.format_secondary_value(&format!("A text is not shown, since {error}."))
            }
            outcome => outcome,
        }
    }

    /// Formats the data of a failed call. If `fields` matches nothing, the message is still shown.
    fn format_error_data(&self, json: &str) -> Result<Formatted, Error> {
        let error = match self.format_secondary_value(&LenientJson(json)) {
            Err(error) if error.kind() == ErrorKind::UnknownFields => error,
            outcome => return outcome,
        };
        let data = RawObject::parse_or_empty(json);
        let nested = data.get_object("error");
        let messages = [
            ("message", data.get_string("message")),
            ("error", data.get_string("error")),
            ("error.message", nested.get_string("message")),
        ];
        let Some((path, _)) = messages.iter().find(|(_, message)| message.is_some()) else {
            return self.format_secondary_value(&format!("Its data is not shown, since {error}."));
        };
        let call = self.adjust_format(|format| *format = format.clone().fields([path]));
        call.format_secondary_value(&LenientJson(json))
    }

    /// A file that fits the budget is unchanged except for its secrets.
    fn format_file(&self, text: &str) -> Result<Formatted, Error> {
        const JSON_HINT: &str = "It is JSON, so path, where, sort and fields work on it.";
        let sanitized = self.format.redaction.sanitize_text(text);
        if self.format.table_style != Some(TableStyle::Html) && self.format.fits(&sanitized) {
            return Ok(Formatted::untruncated(sanitized.into_owned(), 0));
        }
        let call = self.adjust_format(|format| {
            format.is_text_exact = true;
            if format.has_store() && raw_json::validate(&sanitized).is_some() {
                format.budget.hint.get_or_insert(JSON_HINT.to_owned());
            }
        });
        call.format_secondary_value(&text)
    }

    /// Truncates formatted `text` if it exceeds a size limit.
    pub(super) fn fit_markdown(&self, text: &str) -> Formatted {
        if self.format.fits(text) {
            return Formatted::untruncated(text.to_owned(), 0);
        }
        Pipeline::new(&self.format.clone_without_row_limits(), None).fit_markdown(text)
    }
}

/// Whether a member of `arguments`, or an item of one, ends with the name of a JSON file. A false
/// positive costs only tokens.
pub(super) fn has_json_file_argument(arguments: &str) -> bool {
    let arguments = RawObject::parse_or_empty(arguments);
    let values = arguments
        .iter_members()
        .flat_map(|(_, json)| raw_json::flatten_array(json));
    values
        .filter_map(raw_json::parse_string)
        .any(|path| is_json_file_path(&path))
}

fn is_json_file_path(path: &str) -> bool {
    let file_name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let Some((stem, extension)) = file_name.rsplit_once('.') else {
        return false;
    };
    let extension = extension.to_ascii_lowercase();
    let is_rc_file = stem.is_empty() && extension.ends_with("rc");
    extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && (extension.contains("json") || is_rc_file || JSON_EXTENSIONS.contains(&&*extension))
}

impl ToolOutputFormat {
    /// Whether `text` is within the size limits.
    pub(super) fn fits(&self, text: &str) -> bool {
        BudgetChecker::new(&self.budget).fits(text)
    }

    pub(super) fn clone_without_row_limits(&self) -> Self {
        let mut format = self.clone();
        format.budget = self.budget.without_row_limits();
        format
    }

    /// The options for the adapter's own messages, which no budget or `redact` may change.
    pub(super) fn clone_table_style(&self) -> Self {
        let mut format = Self::new();
        format.table_style = self.table_style;
        format
    }
}
