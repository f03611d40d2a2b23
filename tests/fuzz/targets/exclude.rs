//! Any text under `exclude`: hiding causes no panic, and a second pass changes nothing.
#![no_main]

use tool_output_format::{Layout, ToolOutputFormat};

/// `Layout::Json` shows the text as one JSON string, which can be decoded exactly.
fn hide_excluded(text: &str) -> String {
    let format = ToolOutputFormat::new()
        .exclude(["pw", "*_key", "*password", "a.b"])
        .layout(Layout::Json);
    let block = format.auto_format(text);
    let json = block.lines().nth(1).expect("a fenced JSON string");
    serde_json::from_str(json).expect("a valid JSON string")
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let hidden = hide_excluded(text);
    assert_eq!(hide_excluded(&hidden), hidden);
});
