//! Fuzzes path syntax and key matching: an excluded value must never appear in the output.
//!
//! The first line is a path, the second is the secret's key, and the rest is a sibling JSON value.
#![no_main]

use serde_json::{Value, json};
use tool_output_format::ToolOutputFormat;

const SECRET: &str = "hunter2hunter2";

libfuzzer_sys::fuzz_target!(|input: &str| {
    if input.contains(SECRET) {
        return;
    }
    let mut parts = input.splitn(3, '\n');
    let path = parts.next().unwrap_or_default();
    let key = parts.next().unwrap_or_default();
    let json = parts.next().unwrap_or_default();
    let sibling: Value = serde_json::from_str(json).unwrap_or_default();
    let secret_object = json!({key: SECRET});
    let value = json!({"a": [secret_object, sibling], "b": {"c": secret_object}, "body": secret_object.to_string()});

    // A quoted key is matched literally.
    let base_format = ToolOutputFormat::new().exclude([Value::from(key).to_string()]);
    for format in [
        base_format.clone().exclude([path]),
        base_format.clone().fields([path]),
        base_format.low_priority([path]).max_chars(120),
    ] {
        let text = format.auto_format(&value);
        assert!(!text.contains(SECRET), "{format:?}\n{text}");
    }
});
