//! Formats the two kinds of failure: a result with `isError`, and a JSON-RPC error.

use super::budget_allocation::{BLOCK_SEPARATOR, BlockTexts, join_blocks};
use super::raw_json::{self, RawObject};
use super::text_source::TextSource;
use super::tool_call::ToolCall;
use crate::Error;
use crate::call_scope::TextKind;

/// The code of an error whose `data` the client must act on.
const URL_ELICITATION_REQUIRED: &str = "-32042";
pub(super) const GENERIC_FAILURE_MESSAGE: &str = "the call failed";

impl ToolCall {
    /// Like `fit_sources`, but the first text of a failed call starts by reporting the failure,
    /// since some hosts do not pass `isError` to the model.
    pub(super) fn fit_with_status(&self, sources: &[TextSource<'_>]) -> Result<BlockTexts, Error> {
        if !self.is_error {
            return self.fit_sources(sources);
        }
        let format_error = |message| Ok(vec![Some(self.format_error(message))]);
        let mut inputs = sources.iter().map(TextSource::as_str);
        if inputs.all(raw_json::is_blank) {
            return format_error("the call failed, and the tool gave no reason");
        }
        let texts = self.fit_sources(sources)?;
        if let Some(Some(first_text)) = texts.first()
            && reports_failure(&sources[0])
            && preserves_first_word(sources[0].as_str(), first_text)
        {
            return Ok(texts);
        }
        if let [TextSource::Text(text)] = sources {
            return format_error(text);
        }

        let prefix = self.format_own_error(GENERIC_FAILURE_MESSAGE);
        let remaining = self.adjust_format(|format| format.budget.subtract_block(&prefix));
        let mut texts = remaining.fit_sources(sources)?;
        if let Some(first_text) = texts.iter_mut().flatten().next() {
            *first_text = [&prefix, BLOCK_SEPARATOR, first_text].concat();
        }
        if !self.format.fits(&join_blocks(&texts)) {
            return format_error(GENERIC_FAILURE_MESSAGE);
        }
        Ok(texts)
    }

    pub(super) fn format_error(&self, message: &str) -> String {
        self.format.format_error(message, Some(&self.tool))
    }

    /// Like `format_error`, without the budget and `redact`.
    pub(super) fn format_own_error(&self, message: &str) -> String {
        let format = self.format.clone_table_style();
        format.format_error(message, Some(&self.tool))
    }

    /// Truncates the sanitized JSON-RPC error `json`. Returns `None` if it fits the budget.
    ///
    /// Hosts show the model `message`, and some also `data`. Large `data` moves into `message`,
    /// where a notice can explain how to read the omitted part.
    pub(super) fn truncate_protocol_error(&self, json: &str) -> Option<String> {
        let mut error = RawObject::parse(json)?;
        let message = error.get_string("message").unwrap_or_default();
        let is_protocol_data = error.get("code") == Some(URL_ELICITATION_REQUIRED);
        let data = error.get("data").filter(|_| !is_protocol_data);
        let full_text = Vec::from_iter([&*message].into_iter().chain(data)).join(BLOCK_SEPARATOR);
        if self.format.fits(&full_text) {
            return None;
        }

        // `data` stays if it takes at most half of the budget.
        let Some(data) = data.filter(|data| !self.format.fits(&data.repeat(2))) else {
            let remaining = self.adjust_format(|format| {
                data.inspect(|data| format.budget.subtract_block(data));
            });
            let message = remaining.fit_markdown(&message);
            error.set_string("message", message.text());
            return error.to_edited_json();
        };
        let sources = [TextSource::Summary(&message), TextSource::Data(data.into())];
        let message = match self.fit_sources(&sources) {
            Ok(texts) => join_blocks(&texts),
            Err(_) => self.fit_markdown(&full_text).into_text(),
        };
        error.set_string("message", &message);
        error.remove("data");
        error.to_edited_json()
    }
}

fn reports_failure(source: &TextSource<'_>) -> bool {
    match source {
        TextSource::Formatted(_, kind) => matches!(kind, TextKind::Error | TextKind::FormatFailure),
        _ => starts_with_error_word(source.as_str()),
    }
}

/// Whether a server's `text` starts like the SDKs' error messages, with or without markup.
fn starts_with_error_word(mut text: &str) -> bool {
    for prefix in ["<p>", "<strong>", "**", "MCP "] {
        text = text.strip_prefix(prefix).unwrap_or(text);
    }
    let word = text.split([' ', ':']).next().unwrap_or_default();
    word.eq_ignore_ascii_case("error") || word.eq_ignore_ascii_case("failed")
}

/// Whether the first word of `input` is on the first line of `output`. Truncation can drop it, and
/// a code fence moves it to the second line.
fn preserves_first_word(input: &str, output: &str) -> bool {
    let first_word = input.split_whitespace().next().unwrap_or_default();
    let first_line = output.lines().next().unwrap_or_default();
    first_line.contains(first_word.trim_start_matches('*'))
}
