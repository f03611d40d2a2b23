//! Fuzzes options and limits. The first two bytes seed their generator, and the rest is JSON text.
#![no_main]

#[path = "../../common/mod.rs"]
mod common;

use common::budget::assert_truncation_invariants;
use common::generate::ValueGenerator;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((seed, json)) = input.split_first_chunk() else {
        return;
    };
    let mut generator = ValueGenerator::new(u16::from_le_bytes(*seed).into());
    let text = String::from_utf8_lossy(json);
    assert_truncation_invariants(&text, &mut generator);
    // As a JSON string, any input also exercises text classification and truncation.
    assert_truncation_invariants(&serde_json::Value::from(text).to_string(), &mut generator);
});
