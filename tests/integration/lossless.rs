//! Round-trip tests: the test reader reconstructs every value from its untruncated output.

use std::collections::BTreeSet;

use crate::common::generate::ValueGenerator;
use crate::common::{assert_lossless, assert_lossless_in_both_text_modes, get_seeds};
use serde_json::json;
use tool_output_format::{Layout, TableStyle, ToolOutputFormat};

#[test]
fn generated_values_round_trip_and_cover_every_layout_rule() {
    // Each string is the notation of a layout rule, and must occur in at least one output.
    let rule_markers = [
        "Same in every row:",
        "Same in every item:",
        "'s columns:",
        "'s fields:",
        " (end)|",
        " (text)|",
        "|(key)|",
        "|(value)|",
        "|[0]|",
        "|(row)|",
        "(parent ",
        " (link to ",
        " distinct)",
        " rows)|",
        "- except where ",
        "- except in ",
        "(absent)",
        "More columns of",
        "```crlf",
        "```escaped",
        "|(below)|",
        "|(other fields)|",
        "|(same as where ",
        "|(same as in row ",
        ": (same as in item ",
        "[item ",
        " that has ",
        "second: (same as ",
        "[0].",
        "A tree of ",
        ", named by columns)",
        ", named by columns[].name)",
        "(Value by Name) {",
        ": ${",
    ];
    let mut missing_markers = BTreeSet::from(rule_markers);
    for seed in get_seeds(1200) {
        let text = assert_lossless_in_both_text_modes(
            &ValueGenerator::new(seed).generate_value().to_string(),
            &ToolOutputFormat::new(),
        );
        missing_markers.retain(|marker| !text.contains(marker));
    }
    assert_eq!(missing_markers, BTreeSet::new());
}

#[test]
fn generated_values_round_trip_in_non_default_styles_and_layouts() {
    let formats = [
        ToolOutputFormat::new().factor(false),
        ToolOutputFormat::new().table_style(TableStyle::Spaced),
        ToolOutputFormat::new().table_style(TableStyle::Aligned),
        ToolOutputFormat::new().layout(Layout::Records),
    ];
    for (seed, format) in get_seeds(400).zip(formats.iter().cycle()) {
        assert_lossless_in_both_text_modes(
            &ValueGenerator::new(seed + 1_000_000)
                .generate_value()
                .to_string(),
            format,
        );
    }
}

#[test]
fn keys_that_differ_only_in_the_middle_are_different_columns() {
    let key_a = "shipping_a_address";
    let key_b = "shipping_b_address";
    let json = format!(
        r#"[{{"{key_a}":1,"n":2}},{{"{key_b}":3,"n":4}},{{"n":5,"{key_b}":6,"{key_a}":7}}]"#
    );
    assert_eq!(
        assert_lossless(&json, &ToolOutputFormat::new()),
        format!("|{key_a}|n|{key_b}|\n|-|-|-|\n|1|2||\n||4|3|\n|7|5|6|")
    );
}

#[test]
fn aligned_table_with_wide_characters_has_lines_of_equal_width() {
    let build_cell = |index: usize| ["a", "é", "漢"][index % 3].repeat(1 + index % 23);
    let rows: Vec<_> = (0..400)
        .map(|index| json!({"p": build_cell(index), "q": build_cell(7 * index + 1)}))
        .collect();
    let format = ToolOutputFormat::new().table_style(TableStyle::Aligned);
    let text = assert_lossless(&json!(rows).to_string(), &format);
    let get_display_width = |line: &str| line.chars().count() + line.matches('漢').count();
    let widths: BTreeSet<usize> = text.lines().skip(2).map(get_display_width).collect();
    assert_eq!(widths, BTreeSet::from([2 * 46 + 7]));
}

#[test]
fn irregular_matrix_row_keeps_its_objects_in_their_cells() {
    let text = assert_lossless(
        r#"[[1,2],[3,{"a":4},5],[6,7],[8,9],[1,0]]"#,
        &ToolOutputFormat::new(),
    );
    assert!(text.contains("|3|{a: 4}|5|"), "{text}");
}

#[test]
fn values_at_the_maximum_nesting_depth_round_trip() {
    for (open, close) in [
        ("[", "]"),
        (r#"{"a":"#, "}"),
        (r#"{"n":1,"a":"#, "}"),
        (r#"[{"n":1},{"n":2,"a":"#, "}]"),
    ] {
        let repeat_count = 128 / close.len();
        assert_lossless(
            &format!(
                "{}7{}",
                open.repeat(repeat_count),
                close.repeat(repeat_count)
            ),
            &ToolOutputFormat::new(),
        );
    }
}
