//! Pagination by `next_offset` shows every row or line exactly once, for any shape of value.

use std::iter;

use crate::common::words::{UniqueTokenGenerator, extract_token_ids};
use crate::common::{KEEP_MODES, get_seeds};
use serde_json::{Value, json};
use tool_output_format::{Formatted, ToolOutputFormat};

/// Returns `first_page` and the pages that follow it by `next_offset`.
fn collect_pages_from(
    first_page: Formatted,
    format: &ToolOutputFormat,
    value: &Value,
) -> Vec<Formatted> {
    iter::successors(Some(first_page), |page| {
        Some(format_page(format, value, page.next_offset()?))
    })
    .collect()
}

fn collect_pages(format: &ToolOutputFormat, value: &Value) -> Vec<Formatted> {
    collect_pages_from(format_page(format, value, 0), format, value)
}

fn format_page(format: &ToolOutputFormat, value: &Value, offset: usize) -> Formatted {
    format.clone().offset(offset).try_format(value).unwrap()
}

fn collect_sorted_token_ids(pages: &[Formatted]) -> Vec<usize> {
    let mut ids: Vec<usize> = pages
        .iter()
        .flat_map(|page| extract_token_ids(page.text()))
        .collect();
    ids.sort_unstable();
    ids
}

/// Asserts that every page reports `row_count` as the total, and that the pages' rows sum to it.
#[track_caller]
fn assert_row_counts(pages: &[Formatted], row_count: usize) {
    assert!(pages.iter().all(|page| page.rows_total() == row_count));
    assert_eq!(
        pages.iter().map(Formatted::rows_shown).sum::<usize>(),
        row_count
    );
}

/// Asserts that each `R<n>Z` token of `value` is on exactly one page. Returns the total row count.
#[track_caller]
fn assert_each_token_appears_once(format: &ToolOutputFormat, value: &Value) -> usize {
    let pages = collect_pages(format, value);
    let mut expected_ids = extract_token_ids(&value.to_string());
    expected_ids.sort_unstable();
    assert!(
        collect_sorted_token_ids(&pages) == expected_ids,
        "{format:?}\n{}\n\n{value}",
        pages[0]
    );
    let row_count = ToolOutputFormat::new()
        .try_format(value)
        .unwrap()
        .rows_total();
    assert_row_counts(&pages, row_count);
    row_count
}

fn build_map(entry_count: usize, build_entry: impl Fn(usize) -> (String, Value)) -> Value {
    Value::Object((0..entry_count).map(build_entry).collect())
}

#[test]
fn embedded_json_has_the_same_row_count_under_every_limit() {
    let rows: Value = (0..60).map(|n| json!({"id": n * 7})).collect();
    let pretty_json = serde_json::to_string_pretty(&rows).unwrap();
    for value in [
        json!(pretty_json),
        json!({"status": 200, "body": pretty_json}),
    ] {
        assert_eq!(
            ToolOutputFormat::new()
                .try_format(&value)
                .unwrap()
                .rows_total(),
            60
        );
        for format in [
            ToolOutputFormat::new().max_rows(7),
            ToolOutputFormat::new().max_chars(200),
            ToolOutputFormat::new().max_chars(9000),
        ] {
            assert_row_counts(&collect_pages(&format, &value), 60);
        }
    }
}

#[test]
fn pages_of_any_shape_show_each_token_once_and_report_the_same_total() {
    for seed in get_seeds(150) {
        let mut generator = UniqueTokenGenerator::new(seed);
        let value = generator.generate_pageable_value();
        let keep = KEEP_MODES[generator.rng.usize(..4)];
        let format = match generator.rng.u8(..3) {
            0 => ToolOutputFormat::new().max_rows(generator.rng.usize(5..40)),
            1 => ToolOutputFormat::new().max_by(40, |text| text.lines().count()),
            _ => ToolOutputFormat::new().max_chars(generator.rng.usize(700..1500)),
        };
        let row_count = assert_each_token_appears_once(&format.clone().keep(keep), &value);
        for format in [
            format,
            ToolOutputFormat::new().max_chars(generator.rng.usize(..400)),
        ] {
            assert_eq!(
                format.try_format(&value).unwrap().rows_total(),
                row_count,
                "{value}"
            );
        }
    }
}

#[test]
fn map_is_paginated_by_entry_regardless_of_its_values() {
    let users = build_map(300, |n| {
        let tag_count = if n == 250 { 20 } else { 2 };
        (
            format!("R{n}Z"),
            json!({"n": n, "tags": vec!["t"; tag_count]}),
        )
    });
    assert_eq!(
        assert_each_token_appears_once(&ToolOutputFormat::new().max_chars(900), &users),
        300
    );

    let mut mixed_entries = build_map(300, |n| (format!("R{n}Z"), json!({"a": n})));
    mixed_entries["warnings"] = json!([]);
    assert_eq!(
        assert_each_token_appears_once(&ToolOutputFormat::new().max_chars(400), &mixed_entries),
        301
    );

    let scalars = build_map(100, |n| (format!("R{n}Z"), json!(format!("value {n}"))));
    assert_eq!(
        assert_each_token_appears_once(&ToolOutputFormat::new().max_chars(400), &scalars),
        100
    );

    let lists = build_map(100, |n| {
        (
            format!("k{n}"),
            json!([format!("R{n}Z"), format!("R{}Z", n + 100)]),
        )
    });
    assert_eq!(
        assert_each_token_appears_once(&ToolOutputFormat::new().max_chars(900), &lists),
        100
    );
}

#[test]
fn pagination_does_not_truncate_a_long_text_in_a_row() {
    let mut generator = UniqueTokenGenerator::new(0);
    let mut rows = Vec::new();
    for id in 0..20 {
        let body: String = (0..50).map(|_| generator.generate_token() + " ").collect();
        rows.push(json!({"id": id, "body": body}));
    }
    assert_each_token_appears_once(
        &ToolOutputFormat::new().max_chars(1000),
        &Value::Array(rows),
    );
}

#[test]
fn text_field_is_paginated_by_line_and_keeps_its_sibling_fields() {
    let content: String = (1..=300).map(|n| format!("let v{n} = {n};\n")).collect();
    let file = json!({"content": content, "path": "a.rs"});
    let page = ToolOutputFormat::new()
        .max_rows(2)
        .offset(10)
        .auto_format(&file);
    assert_eq!(
        page,
        "- content:\n```excerpt\nlet v11 = 11;\nlet v12 = 12;\n```\n- path: a.rs\n\n\
         Showing 2 of 300 lines in content (lines 11-12; 298 left out). Next offset: 12."
    );
}

#[test]
fn notice_reports_the_next_offset_or_the_last_page() {
    let rows: Value = (0..60).map(|id| json!({"id": id})).collect();
    let format = ToolOutputFormat::new().max_rows(10);

    let first_page = format_page(&format, &rows, 0);
    assert_eq!(
        first_page.text().lines().last(),
        Some("Showing 10 of 60 rows (50 left out). Next offset: 10.")
    );
    assert_eq!(first_page.next_offset(), Some(10));

    let last_page = format_page(&format, &rows, 58);
    assert_eq!(
        last_page.text().lines().last(),
        Some("Showing 2 of 60 rows (rows 59-60). This is the end.")
    );
    assert_eq!(last_page.next_offset(), None);

    assert_eq!(format_page(&format, &rows, 60).next_offset(), None);
}

#[test]
fn page_that_fits_no_row_has_no_next_offset() {
    let page = ToolOutputFormat::new()
        .max_chars(10)
        .offset(0)
        .try_format(&[[1; 9]; 9])
        .unwrap();
    assert_eq!((page.rows_shown(), page.next_offset()), (0, None));
}

#[test]
fn column_names_are_on_every_page() {
    let rows: Vec<_> = (0..9).map(|id| json!([id, format!("c{id}")])).collect();
    let result = json!({"columns": [{"name": "id"}, {"name": "city"}], "rows": rows});
    let pages = collect_pages(&ToolOutputFormat::new().max_rows(3), &result);
    assert_eq!(pages.len(), 3);
    assert!(
        pages.iter().all(|page| page.text().contains("city")),
        "{pages:?}"
    );
}

#[test]
fn pagination_after_ranked_truncation_shows_every_remaining_token() {
    for seed in get_seeds(60) {
        let value = UniqueTokenGenerator::new(seed).generate_pageable_value();
        let format = ToolOutputFormat::new().max_chars(900);
        let first_page = format.try_format(&value).unwrap();
        let mut shown_ids =
            collect_sorted_token_ids(&collect_pages_from(first_page, &format, &value));
        shown_ids.dedup();
        assert_eq!(
            shown_ids.len(),
            extract_token_ids(&value.to_string()).len(),
            "{value}"
        );
    }
}

#[test]
fn hash_map_has_the_same_pages_in_every_call() {
    let format = ToolOutputFormat::new().max_chars(300).offset(20);
    let entries = || (0..500).map(|index| (format!("key{index:03}"), index));
    assert_eq!(
        format.auto_format(&std::collections::HashMap::<_, _>::from_iter(entries())),
        format.auto_format(&std::collections::BTreeMap::from_iter(entries())),
    );
}
