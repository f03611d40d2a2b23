//! `tof FILE`: formats JSON, a sequence of JSON values, or else text.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use tool_output_format::mcp::{raw_json, try_format_text};
use tool_output_format::{ErrorKind, JsonText, ToolOutputFormat};

use crate::config::Config;
use crate::input::Input;
use crate::stderr;

/// A file with one of these extensions is refused if it is not JSON, and not shown as text.
const JSON_EXTENSIONS: [&str; 3] = ["json", "jsonl", "ndjson"];

pub fn run_filter(
    file: Option<&Path>,
    max_input_bytes: u64,
    config: &Config<'_>,
    prints_stats: bool,
) -> Result<()> {
    let format = config.build_format();
    let input = Input::read(file, max_input_bytes)?;
    let extension = file.and_then(Path::extension).unwrap_or_default();
    let must_be_json = !config.is_exact_text()
        && JSON_EXTENSIONS
            .iter()
            .any(|json| extension.eq_ignore_ascii_case(json));
    let (text, has_invalid_bytes) = if must_be_json {
        (input.decode()?, false)
    } else {
        input.decode_lossy()
    };
    if has_invalid_bytes {
        let name = &input.name;
        stderr::print_line(format_args!(
            "{name} is not all UTF-8; \u{fffd} replaces the invalid bytes"
        ));
    }

    let output = if config.is_exact_text() {
        try_format_text(&format, &text).map_err(Into::into)
    } else {
        format_json_or_text(&text, &format, must_be_json)
    };
    let output = output.with_context(|| input.name.clone())?;
    print_output(&output)?;
    if prints_stats {
        stderr::print_line(stderr::describe_token_change(&text, &output));
    }
    Ok(())
}

fn format_json_or_text(
    text: &str,
    format: &ToolOutputFormat,
    must_be_json: bool,
) -> Result<String> {
    if must_be_json && text.trim_ascii().is_empty() {
        bail!("invalid JSON: the file is empty");
    }
    match try_format_text(format, &JsonText(text)) {
        Err(error) if matches!(error.kind(), ErrorKind::InvalidJson { .. }) => {}
        outcome => return Ok(outcome?),
    }
    // JSON Lines, or the output of `jq '.[]'` or `gh api --paginate`. Lines of scalars are more
    // likely plain text.
    let rows: Result<Vec<_>, _> = raw_json::split_values(text)
        .map(|json| json.map(JsonText))
        .collect();
    let is_row = |row: &JsonText<&str>| must_be_json || row.0.starts_with(['{', '[']);
    match rows {
        Ok(rows) if rows.iter().all(is_row) => return Ok(try_format_text(format, &rows)?),
        Err(error) if must_be_json => bail!("invalid JSON: {}", describe_json_error(&error, text)),
        Err(error) if starts_like_json(text) => stderr::print_line(format_args!(
            "shown as text, since it is invalid JSON: {}",
            describe_json_error(&error, text)
        )),
        _ => {}
    }
    Ok(try_format_text(format, &text)?)
}

/// Whether `text` starts with an object's first key, which a log's `[INFO]` does not.
fn starts_like_json(text: &str) -> bool {
    let start = text.trim_start_matches(|c: char| c == '[' || c.is_ascii_whitespace());
    let inside = start.strip_prefix('{').unwrap_or_default();
    inside.trim_ascii_start().starts_with('"')
}

/// The parser's error, and the cause if it is a common one. It quotes none of the text,
/// which may hold a secret.
fn describe_json_error(error: &serde_json::Error, text: &str) -> String {
    const COMMON_CAUSES: [(&[&str], &str); 5] = [
        (&["```"], "a markdown fence"),
        (&["//", "/*", "#"], "a comment"),
        (&["NaN", "Infinity"], "NaN or Infinity"),
        (&["'"], "a single quote"),
        (&["]", "}"], "a trailing comma, or no value"),
    ];
    let line = text.lines().nth(error.line().saturating_sub(1));
    let rest = line.and_then(|line| line.get(error.column().saturating_sub(1)..));
    let is_at_error =
        |start: &&str| error.is_syntax() && rest.unwrap_or_default().starts_with(start);
    match COMMON_CAUSES
        .iter()
        .find(|(starts, _)| starts.iter().any(is_at_error))
    {
        Some((_, cause)) => format!("{error} ({cause})"),
        None => error.to_string(),
    }
}

fn print_output(text: &str) -> Result<()> {
    let line_end = if text.ends_with('\n') { "" } else { "\n" };
    match write!(io::stdout(), "{text}{line_end}") {
        // A reader such as `head` closes the pipe once it has enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write the output"),
    }
}
