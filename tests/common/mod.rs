//! Shared test helpers. Each test crate uses only some of them.
#![allow(dead_code)]

pub mod budget;
pub mod generate;
pub mod gfm;
pub mod reader;
pub mod tree;
pub mod words;

use std::env;
use std::ops::Range;
use std::path::PathBuf;

use tool_output_format::{JsonText, Keep, ToolOutputFormat};
use tree::Tree;

pub const KEEP_MODES: [Keep; 4] = [Keep::Auto, Keep::Head, Keep::Tail, Keep::Ends];

/// Formats `json` with the default options.
pub fn format_json(json: &str) -> String {
    ToolOutputFormat::new().auto_format(&JsonText(json))
}

/// Asserts that the test reader recovers every leaf of `json` from the output. Returns the output.
#[track_caller]
pub fn assert_lossless(json: &str, format: &ToolOutputFormat) -> String {
    let text = format.auto_format(&JsonText(json));
    let mut expected = Tree::parse(json).expect("valid JSON with no duplicate key");
    let actual = reader::read(&text).unwrap_or_else(|error| panic!("{error}\n\n{text}\n\n{json}"));
    expected.parse_embedded_json_like(&actual);
    assert!(
        actual == expected,
        "{}\n\n{text}\n\n{json}",
        expected.describe_difference(&actual)
    );
    text
}

/// Asserts that `json` round-trips under `format`, with and without `exact_text`.
///
/// Without `exact_text`, terminal output is labelled and rendered lossily. If `json` contains any,
/// its control characters are replaced for that check. Returns the output with `exact_text`.
#[track_caller]
pub fn assert_lossless_in_both_text_modes(json: &str, format: &ToolOutputFormat) -> String {
    let exact_output = assert_lossless(json, &format.clone().exact_text(true));
    let default_output = format.auto_format(&JsonText(json));
    if default_output.matches("terminal").count() <= exact_output.matches("terminal").count() {
        assert_lossless(json, format);
    } else if let Some(json) = replace_terminal_controls(json) {
        assert_lossless(&json, format);
    }
    exact_output
}

/// Replaces each escaped ESC, CR and backspace in `json` with a letter. Returns `None` if that
/// produces duplicate keys.
fn replace_terminal_controls(json: &str) -> Option<String> {
    const CONTROL_ESCAPES: [&str; 7] = [
        r"\u001b", r"\u001B", r"\u000d", r"\u000D", r"\u0008", r"\r", r"\b",
    ];
    // Split at escaped backslashes, so that `\\r` is not matched as `\r`.
    let mut segments: Vec<String> = json.split(r"\\").map(str::to_owned).collect();
    for segment in &mut segments {
        for escape in CONTROL_ESCAPES {
            *segment = segment.replace(escape, "ç");
        }
    }
    let json = segments.join(r"\\");
    Tree::parse(&json).map(|_| json)
}

/// Returns the seeds of a property test: `base_count` times the environment variable `CASES`, whose
/// default is 1.
pub fn get_seeds(base_count: u64) -> Range<u64> {
    let multiplier =
        env::var("CASES").map_or(1, |value| value.parse().expect("CASES must be an integer"));
    0..base_count * multiplier
}

/// Resolves `relative_path` against the directory in the environment variable `SHARED_DATA`.
pub fn get_shared_path(relative_path: &str) -> PathBuf {
    let directory =
        env::var_os("SHARED_DATA").expect("SHARED_DATA must be the path of the data directory");
    PathBuf::from(directory).join(relative_path)
}
