//! Fuzzes `Keep::Auto` with input that is embedded in a long log or among many rows.
//!
//! The first two bytes select `max_chars`. The rest is JSON if it parses, and text otherwise.
#![no_main]

use serde_json::{Value, json};
use tool_output_format::ToolOutputFormat;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((limit_bytes, text_bytes)) = input.split_first_chunk() else {
        return;
    };
    let max_chars = usize::from(u16::from_le_bytes(*limit_bytes)) % 3000;
    let text = String::from_utf8_lossy(text_bytes);
    match serde_json::from_str(&text) {
        Ok(value) => check_json_input(&value, max_chars),
        Err(_) => check_text_input(&text, max_chars),
    }
});

fn check_json_input(value: &Value, max_chars: usize) {
    let mut rows: Vec<Value> = (0..40)
        .map(|id| json!({"id": id, "status": "ok", "ms": id % 7}))
        .collect();
    rows[17] = value.clone();
    rows[23] = json!({"id": 23, "status": value, "ms": value});
    let envelope = json!({"rows": rows, "next": value});
    assert_truncation_invariants(max_chars, |format| format.auto_format(&envelope));
    assert_truncation_invariants(max_chars, |format| format.auto_format(&vec![value; 12]));
}

fn check_text_input(text: &str, max_chars: usize) {
    let info_lines: String = (0..12)
        .map(|n| format!("10:00:{n:02} INFO step {n}\n"))
        .collect();
    let log = format!("{info_lines}{text}\n{info_lines}{text}");
    let command_result = json!({"exit_code": 1, "stdout": log});
    assert_truncation_invariants(max_chars, |format| format.auto_format(text));
    assert_truncation_invariants(max_chars, |format| format.auto_format(&command_result));
    assert_truncation_invariants(max_chars, |format| format.format_error(&log, None));
}

/// Asserts that the output of `render` fits `max_chars`, is truncated only if necessary, and is
/// deterministic.
fn assert_truncation_invariants(max_chars: usize, render: impl Fn(ToolOutputFormat) -> String) {
    let untruncated = render(ToolOutputFormat::new());
    let output = render(ToolOutputFormat::new().max_chars(max_chars));
    assert!(
        output.chars().count() <= max_chars,
        "output exceeds max_chars = {max_chars}:\n{output}"
    );
    assert!(
        output == untruncated || untruncated.chars().count() > max_chars,
        "{output}"
    );
    assert_eq!(output, render(ToolOutputFormat::new().max_chars(max_chars)));
}
