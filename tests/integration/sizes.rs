//! Tests that output size is linear in adversarial input. `benches/` measures time and memory.

use crate::common::assert_lossless;
use serde_json::{Map, Value, json};
use tool_output_format::{Layout, TableStyle, ToolOutputFormat};

fn build_object(fields: impl Iterator<Item = (String, Value)>) -> Value {
    Value::Object(fields.collect::<Map<_, _>>())
}

fn build_adversarial_values(size: usize) -> Vec<Value> {
    let unique_key = |n: usize| build_object([(format!("k{n}"), json!(n))].into_iter());
    let many_keys = || build_object((0..size).map(|n| (format!("k{n}"), json!(n))));
    let url = |n: usize, row: usize| json!(format!("https://example.com/{n}/{row}"));
    let urls = |row| build_object((0..size).map(|n| (format!("u{n}"), url(n, row))));
    let prepend_to_small_rows = |first: Value| {
        std::iter::once(json!({"a": first}))
            .chain((0..size).map(|n| json!({"a": n})))
            .collect()
    };
    vec![
        (0..size).map(unique_key).collect(),
        (0..size).map(|n| json!({"id": n, "tags": unique_key(n)})).collect(),
        (0..3).map(urls).collect(),
        prepend_to_small_rows(json!("y".repeat(10 * size))),
        prepend_to_small_rows(many_keys()),
        json!([{"k".repeat(size): many_keys()}, {"k".repeat(size): many_keys()}]),
        json!({"k".repeat(size): build_object((0..size / 8).map(|n| (format!("k{n}"), json!([{"a": 1}, {"a": 2}]))))}),
        (0..size / 8).map(|n| json!({"id": if n == 0 { "i".repeat(size) } else { n.to_string() }, "rows": vec![json!({"a": 1, "b": 2, "c": 3}); if n == 0 { size } else { 1 }]})).collect(),
        build_object((0..200).map(|n| ("k".repeat(if n == 0 { size } else { n }), json!({"rows": vec![json!({"a": 1, "b": 2}); if n == 0 { 16 } else { 2 }]})))),
        json!([{"a": "`".repeat(size), "b": "|".repeat(size), "c": "*_<&".repeat(size)}]),
    ]
}

#[test]
fn adversarial_output_is_under_four_times_input_size() {
    let new = ToolOutputFormat::new;
    for value in build_adversarial_values(4000) {
        let json = value.to_string();
        for format in [
            new(),
            new().table_style(TableStyle::Aligned),
            new().layout(Layout::Table),
            new().layout(Layout::Records),
        ] {
            let text = format.auto_format(&value);
            assert!(
                text.len() < 4 * json.len(),
                "{} output bytes from {} input bytes for {:.80} with {format:?}",
                text.len(),
                json.len(),
                json
            );
        }
    }
}

#[test]
fn adversarial_input_round_trips() {
    for value in build_adversarial_values(300) {
        assert_lossless(&value.to_string(), &ToolOutputFormat::new());
    }
}
