//! Tests the layouts for nested and repetitive values, and the cases where each must not apply.

use crate::common::assert_lossless;
use serde_json::{Value, json};
use tool_output_format::{Keep, ToolOutputFormat};

#[track_caller]
fn format_losslessly(value: Value) -> String {
    assert_lossless(&value.to_string(), &ToolOutputFormat::new())
}

#[track_caller]
fn assert_contains_all(text: &str, substrings: &[&str]) {
    for substring in substrings {
        assert!(
            text.contains(substring),
            "expected {substring:?} in\n{text}"
        );
    }
}

fn build_rows(count: usize, row: impl Fn(usize) -> Value) -> Value {
    (0..count).map(row).collect()
}

fn build_address(street: usize) -> Value {
    json!({"city": "Coimbra", "country": "Portugal", "postcode": "3000-213", "street": format!("Rua da Sofia {street}")})
}

#[test]
fn columns_field_supplies_header_for_array_rows() {
    let rows = json!([[1, "Porto"], [2, {"a": 1}]]);
    let table = "|id|city|\n|-|-|\n|1|Porto|\n|2|{a: 1}|";
    assert_eq!(
        format_losslessly(json!({"columns": ["id", "city"], "rows": rows})),
        format!("## rows (2, named by columns)\n{table}")
    );
    assert_eq!(
        format_losslessly(json!({"data": rows, "fields": [{"name": "id"}, {"name": "city"}]})),
        format!("## data (2, named by fields[].name)\n{table}")
    );
    let typed = json!({"columns": [{"name": "id", "type": "int"}, {"name": "city", "type": "text"}], "rows": rows});
    assert_contains_all(&format_losslessly(typed.clone()), &["|city|text|", table]);
    assert_eq!(
        format_losslessly(json!([typed, typed, typed]))
            .matches("|id|city|")
            .count(),
        3
    );
}

#[test]
fn unrelated_string_list_of_row_length_is_not_used_as_header() {
    let text =
        format_losslessly(json!({"tags": ["a", "b"], "points": build_rows(5, |n| json!([n, n]))}));
    assert_contains_all(&text, &["- tags: [a, b]", "|[0]|[1]|"]);
}

#[test]
fn column_names_appear_on_every_page() {
    let value =
        json!({"columns": ["id", "city"], "rows": build_rows(9, |n| json!([n, format!("c{n}")]))});
    let page = ToolOutputFormat::new()
        .offset(4)
        .max_rows(1)
        .auto_format(&value);
    assert!(
        page.starts_with("## rows (1 of 9, named by columns)\n|id|city|\n|-|-|\n|4|c4|"),
        "{page}"
    );
}

#[test]
fn tree_formats_as_one_table_with_parent_column() {
    let leaf = |id: usize| json!({"id": id});
    let branch = |id: usize| json!({"id": id, "parts": [leaf(10 * id), leaf(10 * id + 1)]});
    assert_eq!(
        format_losslessly(json!([{"id": 1, "parts": [branch(2), branch(3)]}, leaf(4)])),
        "A tree of 8 rows: each row's parts are the rows that name it as their parent.\n\n\
         |(parent id)|id|\n|-|-|\n||1|\n|1|2|\n|2|20|\n|2|21|\n|1|3|\n|3|30|\n|3|31|\n||4|"
    );
}

#[test]
fn single_record_lists_are_flattened_into_columns() {
    let text = format_losslessly(build_rows(
        2,
        |n| json!({"id": n, "prices": [{"net": n + 5, "tax": n}]}),
    ));
    assert_eq!(
        text,
        "|id|prices[0].net|prices[0].tax|\n|-|-|-|\n|0|5|0|\n|1|6|1|"
    );
}

#[test]
fn name_value_pairs_format_as_fields() {
    let env = json!([{"name": "LANG", "value": "pt"}, {"name": "a.b", "value": 2}]);
    assert_eq!(
        format_losslessly(json!({"env": env})),
        r#"- env: (value by name) {LANG: pt, "a.b": 2}"#
    );
}

#[test]
fn repeated_large_value_references_first_occurrence() {
    let text = format_losslessly(
        json!({"billing": build_address(1), "order": {"n": 1, "pickup": build_address(2)}, "shipping": build_address(1)}),
    );
    assert_contains_all(&text, &["- shipping: (same as billing)", "Rua da Sofia 2"]);

    let advice = |n: usize| {
        format!(
            "Replace filter {} and run the pump for ten minutes before the next use, then check it again.",
            n % 2
        )
    };
    let text = format_losslessly(build_rows(
        12,
        |n| json!({"advice": advice(n).repeat(2), "id": 100 + n}),
    ));
    assert_contains_all(&text, &["|(same as where id is 101)|111|"]);
}

#[test]
fn ids_names_and_paths_are_written_verbatim() {
    let path = |n: usize| {
        format!("/srv/builds/a-project-with-a-long-name/4f6a9c0e71d2b8a35/src/m{n}/lib.rs")
    };
    let value = build_rows(20, |n| {
        json!({
            "config": path(n % 2),
            "id": format!("https://ids.example.com/works/{n}"),
            "module": format!("m{n}"),
            "name": format!("projects/large-project/modules/m{n}"),
            "source": path(n),
        })
    });
    let text = format_losslessly(value.clone());
    for (row, line) in value.as_array().unwrap().iter().zip(text.lines().skip(4)) {
        let cells: Vec<_> = row
            .as_object()
            .unwrap()
            .values()
            .filter_map(Value::as_str)
            .collect();
        assert_eq!(line, format!("|{}|", cells.join("|")));
    }
}

#[test]
fn url_is_derived_from_sibling_field() {
    let url = "https://api.example.com/v3/projects/4711";
    let mut project = json!({"home": "${HOME}/bin", "url": url});
    for substring in ["builds", "issues", "members", "tags"] {
        project[format!("{substring}_url")] = json!(format!("{url}/{substring}"));
    }
    project["other_url"] = json!(format!("{url}0"));
    assert_contains_all(
        &format_losslessly(project),
        &[
            "- tags_url: ${url}/tags",
            "- home: \"${HOME}/bin\"",
            "projects/47110",
        ],
    );
}

#[test]
fn coincidental_matches_are_not_factored() {
    let text = format_losslessly(build_rows(9, |n| {
        json!({
            "due": format!("2026-05-0{}T08:00:00Z", n + 1),
            "page": format!("https://example.com/v{}/start", n + 1),
            "size": n + 1,
            "weight": n + 1,
        })
    }));
    assert!(
        !text.contains("${measure_output}")
            && !text.contains("${weight}")
            && !text.contains("same as"),
        "{text}"
    );
}

#[test]
fn duplicate_columns_are_factored_out() {
    let time = |n: usize| format!("2026-05-01T08:0{n}:00Z");
    let text = format_losslessly(build_rows(
        4,
        |n| json!({"created": time(n), "n": n, "seen": time(n), "updated": time(n)}),
    ));
    assert_contains_all(
        &text,
        &["- seen, updated: (same as created)", "|created|n|\n"],
    );
}

#[test]
fn constant_fields_of_optional_object_are_factored_out() {
    let text = format_losslessly(build_rows(20, |n| match n % 2 {
        0 => json!({"id": n}),
        _ => json!({"id": n, "plan": {"currency": "EUR", "period": "monthly", "seats": n}}),
    }));
    assert_contains_all(
        &text,
        &[
            "Same in every row that has plan:\n- plan:\n  - currency: EUR",
            "|id|plan.seats|\n",
        ],
    );
}

#[test]
fn factored_columns_describe_only_shown_rows() {
    let value = build_rows(30, |n| match n {
        ..10 => {
            json!({"id": n, "region": "europe-west-4", "url": format!("https://example.com/hosts/{n}")})
        }
        _ => json!({"id": n, "region": "other", "url": "none"}),
    });
    let text = ToolOutputFormat::new()
        .keep(Keep::Head)
        .max_rows(8)
        .auto_format(&value);
    assert_contains_all(
        &text,
        &[
            "Same in every row shown:",
            "Built from the columns of each row shown:",
        ],
    );
}

#[test]
fn shared_objects_move_to_linked_table() {
    let owner = |n: usize| json!({"email": format!("team{n}@example.com"), "login": format!("team{n}"), "office": format!("Building {n}, floor 3")});
    let text = format_losslessly(build_rows(30, |n| json!({"id": n, "owner": owner(n % 3)})));
    assert_contains_all(
        &text,
        &[
            "|id|owner (link to login)|",
            "|29|team2|",
            "## [].owner (3 distinct)",
        ],
    );
}

#[test]
fn sparse_fields_are_merged_into_other_fields_column() {
    let text = format_losslessly(build_rows(
        8,
        |n| json!({"id": n, "note": format!("Sensor {n} reported again"), "site": 100 + n, format!("x{n}"): 1}),
    ));
    assert_contains_all(&text, &["|id|note|site|(other fields)|", "|107|{x7: 1}|"]);
}

#[test]
fn multiline_text_is_written_after_its_table() {
    let value = build_rows(
        6,
        |n| json!({"id": n, "log": if n == 4 { "one\n\ttwo" } else { "-" }}),
    );
    assert_contains_all(
        &format_losslessly(value.clone()),
        &[
            "|4|(below)|",
            "Text where id is 4:\n- log:\n```\none\n\ttwo\n```",
        ],
    );
    let unfactored = ToolOutputFormat::new().factor(false).auto_format(&value);
    assert_contains_all(&unfactored, &["## Item 5\n- id: 4\n- log:\n```\none"]);

    let many = build_rows(60, |n| json!({"id": n, "log": format!("one\n{n}")}));
    assert_contains_all(&format_losslessly(many), &[r#"|59|"one\n59"|"#]);
}

#[test]
fn heterogeneous_blocks_preserve_their_order() {
    let block = |n: usize| {
        let span = |span_index: usize| json!({"bold": span_index == 1, "colour": format!("c{n}{span_index}"), "text": format!("Part {n}.{span_index} of the page")});
        let kind = ["heading", "paragraph", "quote"][n % 3];
        json!({"id": n, "type": kind, kind: {"spans": build_rows(2 + n % 4, span)}})
    };
    let text = format_losslessly(build_rows(18, block));
    let offsets: Vec<_> = (0..18)
        .map(|n| text.find(&format!("Part {n}.0")).unwrap())
        .collect();
    assert!(offsets.is_sorted(), "{text}");
}

#[test]
fn deeply_nested_rows_format_as_records_instead_of_linked_tables() {
    let step = |n: usize| json!({"run": format!("make target-{n} --keep-going"), "seconds": n});
    let job = |n: usize| json!({"os": "linux", "steps": build_rows(24, |step_number| step(n + step_number))});
    let text = format_losslessly(build_rows(
        8,
        |n| json!({"branch": format!("b{}", n % 2), "jobs": build_rows(2, |job_index| job(100 * n + 30 * job_index))}),
    ));
    assert!(
        text.starts_with("## Item 1\n") && !text.contains("(parent"),
        "{text}"
    );
}

#[test]
fn output_has_no_tables_or_headings_without_data() {
    let only_lists = build_rows(
        8,
        |n| json!({"points": build_rows(9, |index| json!({"x": index * n, "y": index + n, "z": n}))}),
    );
    let identical_rows = build_rows(
        30,
        |_| json!({"state": "waiting for review", "team": "platform"}),
    );
    let empty_objects = json!([{}, {"text": "long ".repeat(40)}, {}, 1]);
    for value in [only_lists, identical_rows, empty_objects] {
        let text = format_losslessly(value);
        assert!(
            !text.contains("|(row)|\n") && !text.contains("Item 1\n\n## Item 2"),
            "{text}"
        );
    }
}

#[test]
fn disabling_factor_writes_every_value_in_its_row() {
    let value = build_rows(12, |n| {
        json!({
            "a": "2026-05-01T08:00:00Z",
            "b": build_address(n % 2),
            "c": format!("https://example.com/things/{n}"),
            "d": format!("https://example.com/things/{n}"),
            "e": [{"key": "k", "value": n}],
        })
    });
    let text = assert_lossless(&value.to_string(), &ToolOutputFormat::new().factor(false));
    let last = "|2026-05-01T08:00:00Z|Coimbra|Portugal|3000-213|Rua da Sofia 1|https://example.com/things/11|https://example.com/things/11|[{key: k, value: 11}]|";
    assert!(text.lines().count() == 14 && text.ends_with(last), "{text}");
}

/// Builds rows with `10 * scale` URL columns that derive from a key of `100 * scale` bytes.
fn build_rows_with_long_key(scale: usize) -> Value {
    build_rows(6, |n| {
        let mut row = serde_json::Map::new();
        for column in 0..10 * scale {
            let url = format!("https://example.com/{column}/u{n}/x{column}");
            row.insert(format!("c{column}"), json!(url));
        }
        row.insert("k".repeat(100 * scale), json!(format!("u{n}")));
        Value::Object(row)
    })
}

#[test]
fn long_key_is_not_repeated_in_patterns() {
    let measure_output = |scale| format_losslessly(build_rows_with_long_key(scale)).len();
    assert!(measure_output(10) < 12 * measure_output(1));
}
