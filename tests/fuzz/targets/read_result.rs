//! Any arguments for `read_result`, on a stored list, tree, log and map.
//!
//! Each line is one argument: its first character selects the name, and the rest is the value.
#![no_main]

use std::sync::LazyLock;

use serde_json::{Value, json};
use tool_output_format::{Error, ErrorKind, ResultStore, ToolOutputFormat};

const MAX_CHARS: usize = 700;
const SECRET: &str = "hunter2hunter2";
const NAMES: [&str; 8] = [
    "path", "where", "search", "sort", "fields", "offset", "id", "other",
];

/// A format with a store, and the id of the one result in it.
static STORED: LazyLock<(ToolOutputFormat, Value)> = LazyLock::new(|| {
    let build_row = |id: usize| {
        let user = json!({"name": format!("é{id}"), "key": SECRET});
        json!({"id": id, "ms": id as f64 / 4.0, "user": user, "at": format!("2021-04-{:02}T12:00:00+02:00", id % 28 + 1), "size": format!("{id} MB"), "tags": vec!["a"; id % 3]})
    };
    let result = json!({
        "rows": (0..30).map(build_row).collect::<Vec<_>>(),
        "map": {"a": build_row(1), "b.c": build_row(2), "": null},
        "tree": [{"id": 1, "children": [{"id": 2, "children": [build_row(3)]}]}],
        "table": {"columns": ["id", "key"], "rows": [[1, SECRET], [2, SECRET]]},
        "body": json!([{"id": 4, "key": SECRET}]).to_string(),
        "log": (0..40).map(|n| format!("step {n}\n")).collect::<String>() + &"é".repeat(900),
    });
    let format = ToolOutputFormat::new()
        .exclude(["key"])
        .max_chars(MAX_CHARS);
    let format = format.result_store(ResultStore::new());
    let id = parse_next_call(&format.auto_format(&result)).expect("a call")["id"].take();
    (format, id)
});

fn parse_next_call(text: &str) -> Option<Value> {
    let (_, arguments) = text.lines().last()?.split_once("read_result ")?;
    serde_json::from_str(arguments).ok()
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (format, id) = &*STORED;
    let mut arguments = json!({"id": id});
    for line in input.lines() {
        let mut chars = line.chars();
        let name = NAMES[chars.next().unwrap_or_default() as usize % NAMES.len()];
        let value = chars.as_str();
        arguments[name] = serde_json::from_str(value).unwrap_or_else(|_| value.into());
    }
    let mut reply = format.read_result(&arguments);
    // A page's next call must succeed, and must differ from the call that returned the page.
    for _ in 0..3 {
        let text = reply
            .as_ref()
            .map_or_else(ToString::to_string, Clone::clone);
        assert!(
            input.contains(SECRET) || !text.contains(SECRET),
            "{arguments}\n{text}"
        );
        if reply.is_err() {
            return assert!(text.len() < 2000, "{arguments}\n{text}");
        }
        assert!(text.chars().count() <= MAX_CHARS, "{arguments}\n{text}");
        let Some(next) = parse_next_call(&text) else {
            return;
        };
        assert_ne!(next, arguments, "{text}");
        (reply, arguments) = (format.read_result(&next), next);
        // Each page repeats the call, so a very long one may leave no capacity for a row.
        let call = text.lines().last().unwrap_or_default();
        let is_call_too_long =
            |error: &Error| error.kind() == ErrorKind::Limit && call.len() > MAX_CHARS / 2;
        assert!(
            reply.as_ref().err().is_none_or(is_call_too_long),
            "{arguments}\n{reply:?}"
        );
    }
});
