//! Benchmarks `read_result` on a stored list.

use serde_json::{Value, json};
use tool_output_format::{ResultStore, ToolOutputFormat};
use tool_output_format_benches::data;

use crate::timer::{Timer, consume_value};

pub const ROW_COUNT: usize = 100_000;

/// Returns the arguments of each query, and its time relative to parsing the rows with
/// `serde_json::from_str` into a `Value` and into structs.
pub fn measure_queries(timer: &mut Timer) -> Vec<(String, [f64; 2])> {
    let rows = data::generate_tickets(ROW_COUNT);
    let json = serde_json::to_string(&rows).expect("the data is valid JSON");
    let format = ToolOutputFormat::new()
        .max_chars(8000)
        .result_store(ResultStore::new());
    let first_page = format.auto_format(&rows);
    let (_, call) = first_page
        .rsplit_once("read_result ")
        .expect("the notice has a read_result call");
    let call: Value = serde_json::from_str(call).expect("the arguments are valid JSON");
    let queries = [
        json!({"offset": ROW_COUNT / 2}),
        json!({"where": ["id=177777"]}),
        json!({"where": ["state=open", "replies>=100"], "fields": ["id", "owner"]}),
        json!({"sort": "-priority"}),
        json!({"sort": "owner"}),
        json!({"search": "printer (offline|fails)"}),
    ];
    let mut results = Vec::new();
    for query in queries {
        let mut arguments = query.clone();
        arguments["id"] = call["id"].clone();
        let [ours, value, structs] = timer.measure_all([
            &|| consume_value(format.read_result(&arguments).expect("the query succeeds")),
            &|| consume_value(serde_json::from_str::<Value>(&json)),
            &|| consume_value(serde_json::from_str::<Vec<data::Ticket>>(&json)),
        ]);
        let label = query.to_string().replace('|', "\\|");
        results.push((label, [ours / value, ours / structs]));
    }
    results
}
