//! Fuzzes the round trip of JSON text through the default format and the test reader.
#![no_main]

#[path = "../../common/mod.rs"]
mod common;

use common::tree::Tree;
use tool_output_format::{JsonText, ToolOutputFormat};

libfuzzer_sys::fuzz_target!(|json: &str| {
    let format = ToolOutputFormat::new();
    if format.try_format(&JsonText(json)).is_err() {
        return;
    }
    // Only non-empty arrays and objects are expected to round-trip.
    match Tree::parse(json) {
        Some(Tree::List(items)) if !items.is_empty() => {}
        Some(Tree::Object(fields)) if !fields.is_empty() => {}
        _ => return,
    }
    common::assert_lossless_in_both_text_modes(json, &format);
});
