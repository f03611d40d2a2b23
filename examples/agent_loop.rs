//! A tool dispatcher without a framework: it logs the raw value and sends markdown to the model.
//!
//! `cargo run --example agent_loop`
//!
//! The model's turns are scripted, so this runs with no API key.

use std::error::Error;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_output_format::{ResultStore, ToolOutputFormat, format_output, mcp};

#[derive(Serialize, Clone, Copy)]
struct Part {
    sku: &'static str,
    name: &'static str,
    in_stock: u32,
    unit_cost: f64,
}

#[rustfmt::skip]
const PARTS: [Part; 3] = [
    Part { sku: "B-6", name: "M6 bolt", in_stock: 240, unit_cost: 0.031 },
    Part { sku: "B-8", name: "M8 bolt", in_stock: 0, unit_cost: 0.047 },
    Part { sku: "W-6", name: "M6 washer", in_stock: 1200, unit_cost: 0.008 },
];

/// The format of everything sent to the model. `unit_cost` appears only in the log, and truncated
/// results are saved in the store.
static MODEL_FORMAT: LazyLock<ToolOutputFormat> = LazyLock::new(|| {
    ToolOutputFormat::new()
        .max_chars(500)
        .exclude(["unit_cost"])
        .result_store(ResultStore::new())
});

/// `find_parts` returns markdown, and the generated `find_parts_raw` returns the `Vec<Part>`.
#[format_output(base = MODEL_FORMAT, raw = find_parts_raw)]
fn find_parts(query: &str) -> Vec<Part> {
    let is_match = |part: &Part| part.name.contains(query);
    PARTS.into_iter().filter(is_match).collect()
}

fn get_part(sku: &str) -> Result<Part, String> {
    let part = PARTS.into_iter().find(|part| part.sku == sku);
    part.ok_or_else(|| format!("no part has the SKU {sku}"))
}

/// Returns more rows than fit in `max_chars`.
fn list_orders() -> Vec<Value> {
    let order = |id: usize| json!({"id": id, "sku": PARTS[id % 3].sku, "units": id * 37 % 500});
    (1..=400).map(order).collect()
}

#[derive(Deserialize)]
struct ToolUse {
    id: String,
    name: String,
    input: Value,
}

impl ToolUse {
    fn get_string_argument(&self, key: &str) -> Result<&str, String> {
        let text = self.input[key].as_str();
        text.ok_or_else(|| format!("the argument {key} must be a string"))
    }
}

/// Calls the raw function, so that one execution provides both the log entry and the markdown.
fn dispatch_call(call: &ToolUse) -> Result<String, Box<dyn Error>> {
    let tool = call.name.as_str();
    match tool {
        "find_parts" => log_and_format(tool, &find_parts_raw(call.get_string_argument("query")?)),
        "get_part" => log_and_format(tool, &get_part(call.get_string_argument("sku")?)?),
        "list_orders" => log_and_format(tool, &list_orders()),
        "read_result" => Ok(MODEL_FORMAT.read_result(&call.input)?),
        _ => Err("no such tool".into()),
    }
}

fn log_and_format(tool: &str, value: &impl Serialize) -> Result<String, Box<dyn Error>> {
    eprintln!("log: {tool} returned {}", serde_json::to_string(value)?);
    Ok(MODEL_FORMAT.format_for_tool(tool, value))
}

fn build_tool_result(call: &ToolUse) -> Value {
    let (content, is_error) = match dispatch_call(call) {
        Ok(markdown) => (markdown, false),
        Err(error) => (MODEL_FORMAT.format_error(error, Some(&call.name)), true),
    };
    json!({
        "type": "tool_result",
        "tool_use_id": call.id,
        "content": content,
        "is_error": is_error,
    })
}

/// Returns the tool calls of each turn, as a model would send them.
fn load_scripted_turns() -> serde_json::Result<Vec<Vec<ToolUse>>> {
    serde_json::from_value(json!([
        [{"id": "call_1", "name": "find_parts", "input": {"query": "bolt"}}],
        [
            {"id": "call_2", "name": "get_part", "input": {"sku": "W-6"}},
            {"id": "call_3", "name": "get_part", "input": {"sku": "W-8"}},
        ],
        [
            {"id": "call_4", "name": "get_part", "input": {"sku": 8}},
            {"id": "call_5", "name": "order_part", "input": {"sku": "B-8"}},
        ],
        [{"id": "call_6", "name": "list_orders", "input": {}}],
    ]))
}

/// Simulates a model that receives a truncated result: it adds a filter to the `read_result` call
/// in the truncation notice. Returns `None` if `result` was not truncated.
fn build_follow_up_call(result: &Value) -> Option<ToolUse> {
    let (_, call) = result["content"].as_str()?.rsplit_once("read_result ")?;
    let mut input: Value = serde_json::from_str(call).ok()?;
    input["where"] = json!(["id=317"]);
    Some(ToolUse {
        id: "call_7".to_owned(),
        name: "read_result".to_owned(),
        input,
    })
}

/// Prints the message that would be sent to the model.
fn send_message(content: &[Value]) {
    println!("{:#}", json!({"role": "user", "content": content}));
}

fn main() -> Result<(), Box<dyn Error>> {
    // A real loop sends this with the definitions of its own tools.
    eprintln!("log: offering {}", mcp::read_result_tool());

    let question = format!("Which washers go with these?\n\n{}", find_parts("M6 bolt"));
    send_message(&[json!({"type": "text", "text": question})]);

    for calls in load_scripted_turns()? {
        let results: Vec<Value> = calls.iter().map(build_tool_result).collect();
        send_message(&results);
        if let Some(call) = results.iter().find_map(build_follow_up_call) {
            send_message(&[build_tool_result(&call)]);
        }
    }
    Ok(())
}
