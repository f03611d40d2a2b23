//! Measures how often truncation retains one anomalous row among thousands of generated rows.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::method::{Method, contains_word, grep_failures, print_header};

const ROW_COUNT: usize = 5000;
const MAX_TOKENS: usize = 600;
/// The number of trials for each anomaly and table, each with new rows and a new row index.
const TRIAL_COUNT: u64 = 8;
const ANOMALY_KINDS: [&str; 3] = ["a failure", "a rare value", "a far outlier"];

struct TableSpec {
    /// Generates the row with the given index. Its `id` is unique.
    generate_row: fn(usize, &mut Rng) -> Value,
    /// For each of `ANOMALY_KINDS`, a JSON pointer into a row and the value to assign there.
    anomalies: [(&'static str, Value); 3],
}

fn choose_string<const N: usize>(rng: &mut Rng, values: [&'static str; N]) -> &'static str {
    values[rng.usize(..N)]
}

fn build_table_specs() -> [TableSpec; 3] {
    let requests = TableSpec {
        generate_row: |index, rng| {
            json!({
                "id": 700_000 + index,
                "time": format!("{}:{:02}:{:02}", 10 + index / 3600, index / 60 % 60, index % 60),
                "method": choose_string(rng, ["GET", "GET", "POST"]),
                "path": choose_string(rng, ["/cart", "/login", "/search", "/pay"]),
                "status": 200 + rng.u8(..2),
                "ms": 12 + rng.u32(..60) + rng.u32(..60),
            })
        },
        anomalies: [
            ("/status", json!(500)),
            ("/method", json!("DELETE")),
            ("/ms", json!(9120)),
        ],
    };
    let workers = TableSpec {
        generate_row: |index, rng| {
            json!({
                "id": format!("worker-{index:04}-{:x}", rng.u16(4096..)),
                "zone": choose_string(rng, ["north", "south", "west"]),
                "image": "shop:4.2",
                "state": {"phase": "Running", "restarts": rng.u8(..3)},
                "memory_mb": 300 + rng.u32(..200),
            })
        },
        anomalies: [
            ("/state/phase", json!("CrashLoopBackOff")),
            ("/image", json!("shop:3.9")),
            ("/state/restarts", json!(412)),
        ],
    };
    let payments = TableSpec {
        generate_row: |index, rng| {
            let customer = format!(
                "{}{}",
                choose_string(rng, ["ana", "bo", "chen", "dev"]),
                rng.u16(..)
            );
            json!({
                "id": format!("pay_{index:04}{:08x}", rng.u32(..)),
                "customer": {"email": format!("{customer}@example.com"), "name": customer},
                // The distribution of normal amounts is long-tailed.
                "amount": (rng.f64().powi(4) * 90_000.0).round() / 100.0 + 5.0,
                "currency": choose_string(rng, ["EUR", "USD"]),
                "result": choose_string(rng, ["settled", "settled", "pending", "refunded"]),
                "note": choose_string(rng, ["Monthly plan", "Extra seats for the team", "Yearly plan"]),
                "receipt_url": format!("https://example.com/receipts/{:016x}", rng.u64(..)),
            })
        },
        anomalies: [
            ("/result", json!("failed")),
            ("/currency", json!("CHF")),
            ("/amount", json!(250_000.5)),
        ],
    };
    [requests, workers, payments]
}

pub fn print_report(verbose: bool) {
    let title = format!("One row planted among {ROW_COUNT}, shown at {MAX_TOKENS} tokens");
    print_header(&title, "planted", &Method::ALL);
    let tables = build_table_specs();
    let mut omissions = Vec::new();
    for (kind_index, name) in ANOMALY_KINDS.iter().enumerate() {
        let mut retained_counts = [0; 4];
        for (table, seed) in tables
            .iter()
            .flat_map(|table| (0..TRIAL_COUNT).map(move |seed| (table, seed)))
        {
            let rng = &mut Rng::with_seed(seed + TRIAL_COUNT * kind_index as u64);
            let mut rows: Vec<Value> = (0..ROW_COUNT)
                .map(|index| (table.generate_row)(index, rng))
                .collect();
            let row_index = rng.usize(..ROW_COUNT);
            let (pointer, value) = &table.anomalies[kind_index];
            *rows[row_index]
                .pointer_mut(pointer)
                .expect("the pointer matches a field") = value.clone();
            for (method, count) in Method::ALL.into_iter().zip(&mut retained_counts) {
                let text = truncate_rows(method, &rows);
                let is_retained =
                    |value: &Value| contains_word(&text, value.to_string().trim_matches('"'));
                // A column summary may contain the value, but only the `id` identifies the row.
                if is_retained(value) && is_retained(&rows[row_index]["id"]) {
                    *count += 1;
                } else if method == Method::DEFAULT {
                    omissions.push(format!(
                        "{pointer} in row {}, {}:\n\n{text}",
                        row_index + 1,
                        rows[row_index]
                    ));
                }
            }
        }
        let retained_counts = retained_counts.map(|count| count.to_string()).join("|");
        println!(
            "|{name}, of {}|{retained_counts}|",
            tables.len() as u64 * TRIAL_COUNT
        );
    }
    if let Some(first) = omissions.first().filter(|_| verbose) {
        println!(
            "\nThe first of {} that were lost is {first}",
            omissions.len()
        );
    }
}

fn truncate_rows(method: Method, rows: &[Value]) -> String {
    if method != Method::Grep {
        return method.truncate_value(&rows, MAX_TOKENS);
    }
    let json_lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
    method.truncate_value(&grep_failures(&json_lines), MAX_TOKENS)
}
