//! Tests the exact output of the documented formats.

use crate::common::format_json;
use serde::Serialize;
use tool_output_format::{
    ErrorKind, JsonText, Labels, Layout, TableStyle, ToolOutputFormat, format_tool_output,
};

#[derive(Serialize)]
struct Ticket {
    subject: &'static str,
    priority: f32,
    opened_by: &'static str,
}

const TICKETS: [Ticket; 2] = [
    Ticket {
        subject: "Printer offline",
        priority: 0.92,
        opened_by: "Ines",
    },
    Ticket {
        subject: "Cannot log in",
        priority: 0.4,
        opened_by: "Tom",
    },
];

fn new_format() -> ToolOutputFormat {
    ToolOutputFormat::new()
}

#[test]
fn simple_values_format_as_tables_bullets_or_scalars() {
    let rows = r#"[{"id":"t_7","subject":"Printer offline","state":"open"},{"id":"t_9","subject":"Cannot log in","state":"open"}]"#;
    assert_eq!(
        format_json(rows),
        "|id|subject|state|\n|-|-|-|\n|t_7|Printer offline|open|\n|t_9|Cannot log in|open|"
    );
    assert_eq!(
        format_json(r#"{"region":"eu-west","retries":3,"ratio":0.3}"#),
        "- region: eu-west\n- retries: 3\n- ratio: 0.3"
    );
    assert_eq!(format_json(r#"["alpha","beta"]"#), "- alpha\n- beta");
    assert_eq!(format_json(r#"{"tags":["a","b"]}"#), "- tags: [a, b]");
    assert_eq!(
        format_json(r#"{"ring":[[1,2],[3,4],[5],[6,7]]}"#),
        "- ring: [[1,2],[3,4],[5],[6,7]]"
    );
    assert_eq!(format_json("42"), "42");
}

#[test]
fn list_dict_and_table_presets_match_documented_output() {
    assert_eq!(
        new_format()
            .title("Tickets")
            .item_label("Ticket")
            .format_list(&TICKETS),
        "## Tickets (2 results)\n\n**Ticket 1: Printer offline**\n- Priority: 0.92\n- Opened By: Ines\n\n\
         **Ticket 2: Cannot log in**\n- Priority: 0.4\n- Opened By: Tom"
    );
    let disk = JsonText(r#"{"mount_point":"/data","free_gb":12}"#);
    assert_eq!(
        new_format().title("Disk").format_dict(&disk),
        "## Disk\n\n- **Mount Point**: /data\n- **Free Gb**: 12"
    );
    assert_eq!(
        new_format()
            .fields(["subject", "priority"])
            .format_table(&TICKETS),
        "Subject | Priority\n--- | ---\nPrinter offline | 0.92\nCannot log in | 0.4"
    );
    assert_eq!(
        new_format().format_table(&disk),
        "Mount Point | Free Gb\n--- | ---\n/data | 12"
    );
    assert_eq!(new_format().format_list(&["a", "b"]), "- a\n- b");
}

#[test]
fn error_and_success_messages_have_documented_prefixes() {
    assert_eq!(
        new_format().format_error("no such user", Some("lookup")),
        "**Error in lookup:** no such user"
    );
    assert_eq!(
        new_format().format_error("no such user", None),
        "**Error:** no such user"
    );
    assert_eq!(
        new_format().format_error("first\n# second", None),
        "**Error:**\n\n```\nfirst\n# second\n```"
    );
    assert_eq!(new_format().format_success("saved"), "Success: saved");
}

#[test]
fn empty_values_give_empty_message_and_unit_gives_success() {
    for json in ["[]", "{}", r#""""#, r#"" \n""#, "null"] {
        assert_eq!(format_json(json), "No results returned.");
    }
    assert_eq!(format_tool_output(&None::<u8>), "No results returned.");
    assert_eq!(
        format_tool_output(&serde_json::Value::Null),
        "No results returned."
    );
    assert_eq!(
        new_format()
            .title("T")
            .empty_message("None.")
            .format_table(&[0; 0]),
        "None."
    );
    assert_eq!(format_tool_output(&()), "Success.");
}

#[test]
fn spaced_aligned_and_html_tables_match_documented_output() {
    let rows = JsonText(r#"[{"city":"東京","n":1},{"n":22}]"#);
    assert_eq!(
        new_format()
            .table_style(TableStyle::Spaced)
            .auto_format(&rows),
        "| city | n |\n| --- | --- |\n| 東京 | 1 |\n|  | 22 |"
    );
    assert_eq!(
        new_format()
            .table_style(TableStyle::Aligned)
            .auto_format(&rows),
        "| city | n   |\n| ---- | --- |\n| 東京 | 1   |\n|      | 22  |"
    );
    assert_eq!(
        new_format()
            .table_style(TableStyle::Html)
            .title("<T>")
            .auto_format(&rows),
        "<h2>&lt;T&gt; (2 results)</h2>\n<table>\n<thead><tr><th>city</th><th>n</th></tr></thead>\n<tbody>\n\
         <tr><td>東京</td><td>1</td></tr>\n<tr><td></td><td>22</td></tr>\n</tbody>\n</table>"
    );
}

#[test]
fn records_table_and_json_layouts_override_automatic_layout() {
    let orders = JsonText(r#"[{"id":1,"items":[{"sku":"a"},{"sku":"b"}]}]"#);
    assert_eq!(
        new_format().layout(Layout::Records).auto_format(&orders),
        "## Item 1\n- id: 1\n\n### items (2)\n|sku|\n|-|\n|a|\n|b|"
    );
    assert_eq!(
        new_format().layout(Layout::Table).auto_format(&[1, 2]),
        "|(value)|\n|-|\n|1|\n|2|"
    );
    let json = JsonText(r#"{"a":[1.10,"```"],"b":{}}"#);
    let block = "````json\n{\n  \"a\": [\n    1.10,\n    \"```\"\n  ],\n  \"b\": {}\n}\n````";
    assert_eq!(new_format().format_json(&json), block);
    assert_eq!(new_format().layout(Layout::Json).auto_format(&json), block);
    assert_eq!(
        new_format().format_json(&[f64::NAN]),
        "```json\n[\n  \"NaN\"\n]\n```"
    );
}

#[test]
fn title_case_converts_keys_and_precision_rounds_numbers() {
    let record = JsonText(
        r#"{"last_updated":1.23456,"httpStatus":200,"tiny":-1e-9,"whole":2.0,"text":"1.23456"}"#,
    );
    assert_eq!(
        new_format()
            .labels(Labels::TitleCase)
            .precision(2)
            .auto_format(&record),
        "- Last Updated: 1.23\n- Http Status: 200\n- Tiny: 0\n- Whole: 2.0\n- Text: \"1.23456\""
    );
    assert_eq!(
        new_format().precision(0).auto_format(&[99.5f32, 100.25]),
        "- 100\n- 100"
    );
}

#[test]
fn fields_option_selects_and_orders_nested_fields() {
    let page = JsonText(
        r#"{"total":2,"items":[{"id":1,"user":{"id":7,"login":"a"}},{"title":"t","id":2,"user":{"id":8,"login":"b"}}]}"#,
    );
    assert_eq!(
        new_format()
            .fields(["items.user.login", "items.title", "items.user.id", "absent"])
            .auto_format(&page),
        "No field matches absent.\n\n## items (2)\n|user.login|title|user.id|\n|-|-|-|\n|a||7|\n|b|t|8|"
    );
    assert_eq!(
        new_format()
            .fields(["b", "a.c"])
            .auto_format(&JsonText(r#"{"a.c":1,"z":0,"b":2}"#)),
        "- b: 2\n- \"a.c\": 1"
    );
    assert_eq!(
        new_format()
            .fields(["items.id"])
            .auto_format(&JsonText(r#"{"n":0,"items":[]}"#)),
        "- items: []"
    );

    let error = new_format()
        .fields(["items.nmae"])
        .exclude(["items.title"])
        .try_format(&page)
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UnknownFields);
    assert_eq!(
        error.to_string(),
        "no field matches items.nmae; the fields are total, items.id, items.user"
    );
}

#[test]
fn constant_and_derived_columns_are_factored_unless_disabled() {
    let build_member = |login: &str| {
        format!(
            r#"{{"login":"{login}","type":"Organization","bio":null,"url":"https://example.com/users/{login}{{/tab}}"}}"#
        )
    };
    let members = format!(
        "[{}]",
        ["ab", "cd", "ef", "gh", "ij", "kl"]
            .map(build_member)
            .join(",")
    );
    assert_eq!(
        format_json(&members),
        "Same in every row:\n- type: Organization\n- bio: null\n\nBuilt from each row's columns:\n\
         - url: `https://example.com/users/${login}{/tab}`\n\n|login|\n|-|\n|ab|\n|cd|\n|ef|\n|gh|\n|ij|\n|kl|"
    );
    let unfactored = new_format().factor(false).auto_format(&JsonText(&members));
    assert!(unfactored.starts_with("|login|type|bio|url|\n|-|-|-|-|\n|ab|Organization|null|https://example.com/users/ab{/tab}|"), "{unfactored}");
}

#[test]
fn maps_matrices_and_wrapped_lists_format_as_tables() {
    assert_eq!(
        format_json(r#"{"eu":{"up":1,"down":0},"us":{"up":3,"down":2}}"#),
        "|(key)|up|down|\n|-|-|-|\n|eu|1|0|\n|us|3|2|"
    );
    assert_eq!(
        format_json(r#"[[1,"2.50"],[3,"4.00"]]"#),
        "|[0]|[1] (text)|\n|-|-|\n|1|2.50|\n|3|4.00|"
    );
    assert_eq!(
        format_json(r#"{"rows":[{"a":{"b":1}},{"a":{"b":2}}],"next":"c2"}"#),
        "- next: c2\n\n## rows (2)\n|a.b|\n|-|\n|1|\n|2|"
    );
}

#[test]
fn wide_table_is_split_into_tables_of_under_twenty_columns() {
    let row = |row: usize| {
        (0..70)
            .map(|column| (format!("c{column}"), row + column))
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    let text = format_tool_output(&(1..10).map(row).collect::<Vec<_>>());
    let column_counts: Vec<usize> = text
        .lines()
        .filter(|line| line.starts_with("|-"))
        .map(|line| line.len() / 2)
        .collect();
    assert_eq!(column_counts, [18, 19, 19, 18]);
}
