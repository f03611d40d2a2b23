//! Every count and range in a truncation notice agrees with the data.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use tool_output_format::ToolOutputFormat;

/// The summary of `column`: the text between its name and the next column or sentence.
fn find_summary<'a>(output: &'a str, column: &str) -> Option<&'a str> {
    let (_, summaries) = output.split_once("In all rows: ")?;
    let summaries = summaries.split(". ").next()?.trim_end_matches('.');
    let prefix = format!("{column} ");
    summaries
        .split("; ")
        .find_map(|summary| summary.strip_prefix(&prefix))
}

/// A value as a summary prints it.
fn format_label(value: Option<&Value>) -> String {
    match value {
        None => "(absent)".to_owned(),
        Some(Value::String(text)) if text.starts_with(char::is_alphabetic) => text.clone(),
        Some(value) => value.to_string(),
    }
}

fn parse_number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn generate_irregular_value(rng: &mut Rng) -> Option<Value> {
    let values = [
        json!(null),
        json!(""),
        json!([]),
        json!("unknown"),
        json!(true),
        json!({"nested": 1}),
    ];
    values.get(rng.usize(..=values.len())).cloned()
}

fn generate_rows(rng: &mut Rng) -> Vec<Value> {
    let irregular_percent = [0, 1, 10, 30][rng.usize(..4)];
    let string_percent = [0, 20, 100][rng.usize(..3)];
    let state_count = rng.usize(1..=9);
    let mut rows = Vec::new();
    for id in 0..rng.usize(200..700) {
        let cents = rng.i32(-5000..1_000_000);
        let amount = if rng.u32(..100) < string_percent {
            json!(format!("{:.2}", f64::from(cents) / 100.0))
        } else {
            json!(cents / 1000)
        };
        let state = json!(format!("stage{}", rng.usize(..state_count)));
        let mut row = json!({"id": id});
        for (key, regular) in [("amount", amount), ("state", state)] {
            let is_irregular = rng.u32(..100) < irregular_percent;
            let value = if is_irregular {
                generate_irregular_value(rng)
            } else {
                Some(regular)
            };
            if let Some(value) = value {
                row[key] = value;
            }
        }
        rows.push(row);
    }
    rows
}

fn assert_summary_matches(summary: &str, values: &[Option<&Value>]) {
    let mut unaccounted = BTreeMap::<String, usize>::new();
    let range = summary.split(", ").next().unwrap().split_once(" to ");
    let mut numbers = Vec::new();
    for &value in values {
        match value.and_then(parse_number).filter(|_| range.is_some()) {
            Some(number) => numbers.push(number),
            None => *unaccounted.entry(format_label(value)).or_default() += 1,
        }
    }
    if let Some((min, max)) = range {
        numbers.sort_by(f64::total_cmp);
        let bounds = [min, max].map(|bound| bound.trim_matches('"').parse::<f64>().unwrap());
        assert_eq!(
            bounds,
            [numbers[0], numbers[numbers.len() - 1]],
            "{summary}"
        );
    }
    let mut other_count = 0;
    for term in summary.split(", ").skip(usize::from(range.is_some())) {
        let (label, count) = term.rsplit_once(" ×").unwrap();
        let count: usize = count.parse().unwrap();
        if label == "(others)" {
            other_count = count;
        } else {
            assert_eq!(
                unaccounted.remove(label),
                Some(count),
                "{label} in {summary}"
            );
        }
    }
    assert_eq!(
        unaccounted.values().sum::<usize>(),
        other_count,
        "{summary}"
    );
}

#[test]
fn generated_counts_and_ranges_account_for_every_row() {
    let mut checked_count = 0;
    for seed in crate::common::get_seeds(60) {
        let mut rng = Rng::with_seed(seed);
        let rows = generate_rows(&mut rng);
        let output = ToolOutputFormat::new()
            .max_chars(rng.usize(900..2000))
            .auto_format(&rows);
        for column in ["amount", "state"] {
            if let Some(summary) = find_summary(&output, column) {
                assert_summary_matches(
                    summary,
                    &Vec::from_iter(rows.iter().map(|row| row.get(column))),
                );
                checked_count += 1;
            }
        }
    }
    assert!(checked_count > 80, "{checked_count}");
}

#[test]
fn range_of_decimal_strings_compares_all_digits() {
    let price = |id: u32| format!("12345678901234567.{:03}", (id * 7 + 500) % 1000);
    let rows = Vec::from_iter((0..1000).map(|id| json!({"id": id, "price": price(id)})));
    let output = ToolOutputFormat::new().max_chars(600).auto_format(&rows);
    let expected = r#""12345678901234567.000" to "12345678901234567.999""#;
    assert_eq!(find_summary(&output, "price"), Some(expected), "{output}");
}

#[test]
fn outlier_among_decimal_strings_is_shown() {
    let total = |id: u32| {
        if id == 311 {
            "98000.50".to_owned()
        } else {
            format!("{}.25", 10 + id % 37)
        }
    };
    let rows = Vec::from_iter((0..500).map(|id| json!({"id": id, "total": total(id)})));
    let output = ToolOutputFormat::new().max_chars(400).auto_format(&rows);
    assert!(output.contains("|312|311|"), "{output}");
}

#[test]
fn range_of_times_counts_nulls() {
    let closed_at =
        |id: u32| (!id.is_multiple_of(4)).then(|| format!("2026-03-{:02}", 1 + id % 27));
    let rows = Vec::from_iter((0..400).map(|id| json!({"id": id, "closed_at": closed_at(id)})));
    let output = ToolOutputFormat::new().max_chars(500).auto_format(&rows);
    assert_eq!(
        find_summary(&output, "closed_at"),
        Some("2026-03-01 to 2026-03-27, null ×100"),
        "{output}"
    );
}

#[test]
fn failure_in_the_last_of_many_named_columns_is_counted() {
    let mut columns = Vec::from_iter((0..40).map(|index| format!("m{index}")));
    columns.push("status".to_owned());
    let build_row = |id: usize| {
        let mut row = vec![json!(id % 7); 40];
        row.push(json!(if id == 211 { "failed" } else { "done" }));
        row
    };
    let table = json!({"columns": columns, "rows": Vec::from_iter((0..300).map(build_row))});
    let output = ToolOutputFormat::new().max_chars(1500).auto_format(&table);
    assert_eq!(
        find_summary(&output, "status"),
        Some("done ×299, failed ×1"),
        "{output}"
    );
}

/// Entries named `dir*` have children, and those named `file*` have none.
fn generate_directory(rng: &mut Rng, depth: usize, entry_count: &mut usize) -> Value {
    let mut entries = Vec::new();
    for index in 0..rng.usize(3..7) {
        *entry_count += 1;
        let number = *entry_count;
        entries.push(if depth < 4 && (index == 0 || rng.bool()) {
            let children = generate_directory(rng, depth + 1, entry_count);
            json!({"name": format!("dir{number}"), "children": children})
        } else {
            json!({"name": format!("file{number}"), "size": number})
        });
    }
    entries.into()
}

#[test]
fn truncated_tree_has_an_exact_total_and_marks_truncated_nodes() {
    for seed in crate::common::get_seeds(30) {
        let mut rng = Rng::with_seed(seed);
        let mut entry_count = 0;
        let tree = generate_directory(&mut rng, 0, &mut entry_count);
        let output = ToolOutputFormat::new()
            .max_chars(rng.usize(600..1500))
            .auto_format(&tree);
        if output.starts_with(&format!("A tree of {entry_count} rows")) {
            continue;
        }
        let rows = Vec::from_iter(output.lines().filter(|line| line.starts_with('|')).skip(2));
        assert!(
            rows.iter()
                .all(|row| row.contains("dir") || row.contains("file")),
            "{output}"
        );
        let Some(table_start) = output.find("|(parent name)|") else {
            assert!(
                output.contains(&format!(" of {entry_count} rows shown.")),
                "{output}"
            );
            continue;
        };
        let counts = format!("At all depths: {} of {entry_count} rows shown.", rows.len());
        assert!(output.contains(&counts), "{output}");
        assert!(!output[..table_start].contains("A tree of"), "{output}");
        for row in &rows {
            let name = row.split('|').nth(2).unwrap();
            let has_child_row = rows
                .iter()
                .any(|other| other.starts_with(&format!("|{name}|")));
            assert!(
                !name.starts_with("dir") || has_child_row || row.contains("(0 of "),
                "{name}\n{output}"
            );
        }
    }
}
