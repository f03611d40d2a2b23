//! Ranked truncation: which rows, fields and lines `Keep::Auto` keeps when a result is over budget.

use std::collections::BTreeMap;

use crate::common::get_seeds;
use fastrand::Rng;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use tool_output_format::{Keep, Report, ToolOutputFormat};

fn build_format_with_limit(max_chars: usize) -> ToolOutputFormat {
    ToolOutputFormat::new().max_chars(max_chars)
}

#[track_caller]
fn assert_contains_all(text: &str, expected_substrings: &[&str]) {
    for expected in expected_substrings {
        assert!(
            text.contains(expected),
            "{expected:?} not found in:\n{text}"
        );
    }
}

fn build_request(id: usize, rng: &mut Rng) -> Value {
    let path = ["/cart", "/login", "/pay"][rng.usize(..3)];
    json!({"id": id, "ms": rng.u32(20..90), "path": path, "status": 200})
}

fn build_requests(count: usize, rng: &mut Rng) -> Vec<Value> {
    (0..count).map(|id| build_request(id, rng)).collect()
}

fn build_url(resource: &str, ticket_index: usize) -> String {
    let id = ticket_index * 7919 + resource.len() * 104_729;
    format!("https://example.com/{resource}/{id:x}")
}

fn build_ticket(index: usize) -> Value {
    json!({
        "api_url": build_url("api", index),
        "author": {"avatar": build_url("faces", index), "login": format!("user{}", index % 7)},
        "body": format!("Step {index} of a long story. ").repeat(20),
        "checksum": format!("{:064x}", index * 31),
        "closed_at": null,
        "events_url": build_url("event", index),
        "locked": false,
        "number": 500 + index,
        "state": (["open", "closed"][index % 2]),
        "title": format!("Ticket about topic {index}"),
    })
}

fn build_tickets(count: usize) -> Vec<Value> {
    (0..count).map(build_ticket).collect()
}

#[test]
fn fields_are_dropped_before_rows() {
    let page = build_format_with_limit(1300)
        .try_format(&build_tickets(20))
        .unwrap();
    assert_eq!(page.rows_shown(), 20, "{page}");
    assert_contains_all(
        page.text(),
        &[
            "519",
            "Ticket about topic 19",
            "closed",
            "user5",
            "Fields left out: body",
        ],
    );
    assert!(!page.text().contains("https://"), "{page}");
}

#[test]
fn remaining_budget_is_allocated_to_text_before_urls() {
    let text = build_format_with_limit(6000).auto_format(&build_tickets(20));
    assert_contains_all(&text, &["Step 19 of a long story. Step 19"]);
    assert!(text.len() > 5000 && !text.contains("https://"), "{text}");
}

#[test]
fn selected_fields_and_fields_of_a_narrow_table_are_not_dropped() {
    let selected_fields = [
        "number",
        "title",
        "state",
        "locked",
        "closed_at",
        "checksum",
        "api_url",
        "events_url",
        "author",
    ];
    let text = build_format_with_limit(1500)
        .fields(selected_fields)
        .auto_format(&build_tickets(20));
    assert_contains_all(
        &text,
        &["checksum", "events_url", "author.avatar", " of 20 rows"],
    );

    let narrow_rows: Vec<_> = (0..99)
        .map(|n| json!({"link": format!("https://a.example/{}", n * n), "n": n}))
        .collect();
    assert_contains_all(
        &build_format_with_limit(300).auto_format(&narrow_rows),
        &["link", "|n|"],
    );
}

#[test]
fn positional_truncation_keeps_every_field() {
    for format in [
        build_format_with_limit(2000).keep(Keep::Head),
        build_format_with_limit(2000).offset(0),
    ] {
        assert_contains_all(
            &format.auto_format(&build_tickets(20)),
            &["checksum", "events_url"],
        );
    }
}

#[test]
fn leading_rows_are_followed_by_anomalous_rows_and_a_summary() {
    let mut rows: Vec<_> = (0..5000)
        .map(|id| json!({"id": id, "ms": 12 + id % 40, "status": 200}))
        .collect();
    rows[3172]["status"] = json!(500);
    rows[4019]["ms"] = json!(9120);
    let page = build_format_with_limit(265).try_format(&rows).unwrap();
    assert_eq!(
        page.text(),
        "|id|ms|status|\n|-|-|-|\n|0|12|200|\n|1|13|200|\n|2|14|200|\n\nRows that stand out:\n\n\
         |(row)|id|ms|status|\n|-|-|-|-|\n|3173|3172|24|500|\n|4020|4019|9120|200|\n\n\
         Showing the first 3 of 5000 rows, and 2 that stand out. \
         In all rows: status 200 ×4999, 500 ×1; ms 12 to 9120."
    );
    assert_eq!((page.rows_shown(), page.next_offset()), (3, Some(3)));
}

#[test]
fn anomalous_row_is_shown_at_any_index() {
    let anomalies = [
        ("status", json!(503)),
        ("status", json!("CrashLoopBackOff")),
        ("path", json!("/admin")),
        ("ms", json!(88_000)),
        ("ms", json!(-4000)),
        ("ms", json!("n/a")),
        ("ms", json!(null)),
        ("error", json!({"message": "the disk is full"})),
        ("retried", json!(true)),
    ];
    for seed in get_seeds(36) {
        let mut rng = Rng::with_seed(seed);
        let mut rows = build_requests(2000, &mut rng);
        let anomaly_index = rng.usize(100..2000);
        let (field, value) = &anomalies[seed as usize % anomalies.len()];
        rows[anomaly_index][field] = value.clone();
        let value = match rng.u8(..3) {
            0 => json!({"data": {"items": rows}, "next": "c"}),
            1 => Value::Object(
                rows.into_iter()
                    .enumerate()
                    .map(|(n, row)| (format!("k{n:04}"), row))
                    .collect(),
            ),
            _ => json!(rows),
        };
        let text = build_format_with_limit(1200).auto_format(&value);
        let (_, anomalous_rows) = text
            .split_once("stand out:")
            .unwrap_or_else(|| panic!("{field}\n{text}"));
        assert_contains_all(anomalous_rows, &[&anomaly_index.to_string()]);
    }
}

#[test]
fn anomalous_row_keeps_its_anomalous_field() {
    let mut rows = build_tickets(300);
    rows[250]["checks"] = json!({"lint": {"result": "failed"}});
    assert_contains_all(
        &build_format_with_limit(1500).auto_format(&rows),
        &["Ticket about topic 250", "failed"],
    );
}

#[test]
fn anomalous_array_row_is_shown_with_its_column_names() {
    let mut rows: Vec<_> = (0..900)
        .map(|id| json!([id, "done", id % 9, "a", "b", "c", "d", "e", "f", "last"]))
        .collect();
    rows[700][1] = json!("failed");
    let columns = [
        "id", "state", "c2", "c3", "c4", "c5", "c6", "c7", "c8", "c9",
    ];
    let result = json!({"columns": columns, "rows": rows});
    let text = build_format_with_limit(1200)
        .factor(false)
        .auto_format(&result);
    assert_contains_all(
        &text,
        &[
            "|700|failed|7|a|b|c|d|e|f|last|",
            "state done ×899, failed ×1",
            "c9",
        ],
    );
    assert!(!text.contains("nested item"), "{text}");
}

#[test]
fn truncation_keeps_a_failure_in_a_nested_list() {
    let mut jobs = Vec::new();
    for (id, step_count) in [60, 90, 60].into_iter().enumerate() {
        let steps: Value = (0..step_count)
            .map(|n| json!({"name": format!("step number {n}"), "state": "passed"}))
            .collect();
        jobs.push(json!({"id": id, "steps": steps}));
    }
    jobs[1]["steps"][70]["state"] = json!("failed");
    assert_contains_all(
        &build_format_with_limit(1000).auto_format(&jobs),
        &["step number 70", "failed"],
    );
}

#[test]
fn max_rows_notice_reports_a_failure_in_the_omitted_rows() {
    let mut rows = build_requests(100, &mut Rng::with_seed(1));
    let format = ToolOutputFormat::new().max_rows(3);
    assert_eq!(
        format.auto_format(&rows).lines().last(),
        Some("Showing 3 of 100 rows (97 left out).")
    );
    rows[50]["status"] = json!(500);
    assert_eq!(
        format.auto_format(&rows).lines().last(),
        Some("Showing 3 of 100 rows (97 left out). In all rows: status 200 ×99, 500 ×1.")
    );
}

/// Generates a row in which each field except `id` is absent with probability 1/20.
fn generate_sparse_row(
    id: usize,
    state_count: usize,
    size_scale: f64,
    rng: &mut Rng,
) -> Map<String, Value> {
    let state = match rng.usize(..state_count).min(rng.usize(..state_count)) {
        7 => "failed".to_owned(),
        state_index => format!("s{state_index}"),
    };
    let fields = [
        ("state", json!(state)),
        ("size", json!(f64::from(rng.i16(..)) * size_scale)),
        ("serial", json!(u64::MAX - rng.u64(..1000))),
        (
            "seen_at",
            json!(format!("2026-{:02}-{:02}", rng.u8(1..13), rng.u8(1..29))),
        ),
        ("paid", json!(rng.bool())),
    ];
    let mut row = Map::from_iter([("id".to_owned(), json!(id))]);
    for (key, value) in fields {
        if rng.u8(..20) > 0 {
            row.insert(key.to_owned(), value);
        }
    }
    row
}

fn to_unquoted_string(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), str::to_owned)
}

/// Returns the minimum and maximum of `values`. Ties as `f64`, and strings, are ordered as text.
fn compute_range(values: &[&Value]) -> (String, String) {
    let mut sort_keys: Vec<_> = values
        .iter()
        .map(|value| (value.as_f64(), to_unquoted_string(value)))
        .collect();
    sort_keys.sort_by(|left, right| left.partial_cmp(right).unwrap());
    let (_, min) = sort_keys.first().unwrap();
    let (_, max) = sort_keys.last().unwrap();
    (min.clone(), max.clone())
}

/// Asserts that `reported_counts`, such as `a ×3, (others) ×2`, accounts for all of `values`.
#[track_caller]
fn assert_value_counts(reported_counts: &str, values: &[&Value], output: &str) {
    let mut remaining_counts = BTreeMap::new();
    for value in values {
        *remaining_counts
            .entry(to_unquoted_string(value))
            .or_insert(0) += 1;
    }
    for entry in reported_counts.split(", ") {
        let (value, count) = entry.split_once(" ×").unwrap();
        let expected = match value {
            "(others)" => std::mem::take(&mut remaining_counts).values().sum(),
            _ => remaining_counts.remove(value).unwrap(),
        };
        assert_eq!(count.parse(), Ok(expected), "{output}");
    }
    assert!(remaining_counts.is_empty(), "{output}");
}

#[test]
fn summary_ranges_and_value_counts_match_the_data() {
    let mut checked_ranges = 0;
    let mut checked_value_counts = 0;
    for seed in get_seeds(150) {
        let mut rng = Rng::with_seed(seed);
        let state_count = rng.usize(1..10);
        let size_scale = [1.0, 0.125, 1e6][rng.usize(..3)];
        let rows: Vec<_> = (0..rng.usize(60..900))
            .map(|id| generate_sparse_row(id, state_count, size_scale, &mut rng))
            .collect();
        let text = build_format_with_limit(rng.usize(400..2500)).auto_format(&rows);
        let Some((_, summary)) = text.split_once("In all rows: ") else {
            continue;
        };
        let summary = summary.split(". ").next().unwrap().trim_end_matches('.');
        for column_summary in summary.split("; ") {
            let (column, aggregate) = column_summary.split_once(' ').unwrap();
            let values: Vec<&Value> = rows.iter().filter_map(|row| row.get(column)).collect();
            let (aggregate, absent_count) = aggregate
                .split_once(", (absent) ×")
                .unwrap_or((aggregate, "0"));
            assert_eq!(
                absent_count.parse(),
                Ok(rows.len() - values.len()),
                "{text}"
            );
            if let Some((min, max)) = aggregate.split_once(" to ") {
                assert_eq!(
                    (min.to_owned(), max.to_owned()),
                    compute_range(&values),
                    "{text}"
                );
                checked_ranges += 1;
            } else {
                assert_value_counts(aggregate, &values, &text);
                checked_value_counts += 1;
            }
        }
    }
    assert!(checked_ranges > 100, "{checked_ranges}");
    assert!(checked_value_counts > 100, "{checked_value_counts}");
}

#[test]
fn summary_of_a_large_list_reports_how_many_rows_it_covers() {
    struct LazySequence;
    impl Serialize for LazySequence {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(0..3_000_000)
        }
    }
    assert_contains_all(
        &build_format_with_limit(400).auto_format(&LazySequence),
        &[
            " of 3000000 rows",
            "In the first 250000 rows: (value) 0 to 249999.",
        ],
    );
}

#[test]
fn base64_blob_is_replaced_by_a_placeholder() {
    let data_url = format!("data:image/png;base64,{}", "aGk0".repeat(9000));
    let text =
        build_format_with_limit(4000).auto_format(&json!({"page": "cart", "shot": data_url}));
    assert_eq!(
        text,
        "- page: cart\n- shot: …[27000 bytes of image/png cut]\n\nLeft out: 36022 characters."
    );
}

#[test]
fn cursor_is_not_truncated_under_any_key() {
    let wide_row = Value::Object(
        (0..60)
            .map(|n| (format!("f{n}"), json!(format!("v{n}"))))
            .collect(),
    );
    let next_url = "https://api.example.com/v1/things?page=2&per_page=100";
    assert_contains_all(
        &build_format_with_limit(500).auto_format(&json!({"items": [wide_row], "next": next_url})),
        &[next_url, "f0"],
    );

    let cursor = "eyJwYWdl".repeat(50);
    for key in ["continuation", "resume"] {
        let page = json!({"items": build_requests(300, &mut Rng::with_seed(2)), key: cursor, "total": 9000});
        assert_contains_all(
            &build_format_with_limit(1000).auto_format(&page),
            &[&cursor, "total: 9000"],
        );
    }
}

#[test]
fn file_path_with_spaces_is_not_truncated() {
    let directory = format!(
        "/home/ines/My Documents/Tax returns and other papers/{}",
        "an old folder/".repeat(9)
    );
    let build_path = |year| format!("{directory}year {year}.pdf");
    let files: Vec<_> = (0..40)
        .map(|n| json!({"found": build_path(n * n), "n": n}))
        .collect();
    for format in [
        build_format_with_limit(900),
        build_format_with_limit(900).keep(Keep::Head),
    ] {
        let text = format.factor(false).auto_format(&files);
        assert!(
            text.contains(&build_path(1)) && !text.contains("characters"),
            "{text}"
        );
    }
}

#[test]
fn long_text_in_a_constant_column_appears_once() {
    let disclaimer = "It comes with no warranty of any kind. ".repeat(8) + "Really.";
    let rows: Vec<_> = (0..400)
        .map(|id| json!({"id": id, "notice": disclaimer}))
        .collect();
    for format in [
        build_format_with_limit(2000),
        build_format_with_limit(2000).keep(Keep::Head),
    ] {
        let page = format.try_format(&rows).unwrap();
        assert!(
            page.rows_shown() > 100 && page.text().matches(&disclaimer).count() == 1,
            "{page}"
        );
    }
}

#[test]
fn truncated_log_keeps_its_error_line_at_top_level_and_when_nested() {
    let mut lines: Vec<_> = (1..=400)
        .map(|n| format!("[{n:03}/400] cc -c src/unit_{n}.c\n"))
        .collect();
    lines[209] = "src/unit_210.c:14:5: error: 'count' undeclared\n".to_owned();
    let log = lines.concat();
    let format = build_format_with_limit(1500);
    for text in [
        format.auto_format(&log),
        format.auto_format(&json!({"exit_code": 2, "stdout": log})),
        format.auto_format(&json!([{"job": 1, "log": log}, {"job": 2, "log": "ok"}])),
        format.auto_format(
            &Report::new()
                .heading(2, "Build")
                .value(&json!({"log": log})),
        ),
        format.format_error(&log, Some("build")),
    ] {
        assert_contains_all(&text, &["error: 'count' undeclared", "left out"]);
    }
}

#[test]
fn source_code_in_a_field_keeps_its_head_and_is_truncated_at_a_line_boundary() {
    let content: String = (1..=300)
        .map(|n| format!("let v{n} = parse(\"error {n}\")?;\n"))
        .collect();
    let page = build_format_with_limit(400)
        .try_format(&json!({"content": content, "path": "a.rs"}))
        .unwrap();
    let shown_count = page.rows_shown();
    assert_contains_all(
        page.text(),
        &[
            "```excerpt\nlet v1 =",
            &format!("?;\n… lines {}-300 left out\n", shown_count + 1),
            &format!("Showing {shown_count} of 300 lines in content"),
        ],
    );
}
