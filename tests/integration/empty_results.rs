//! The sentence that opens a result that is empty, or that lacks a requested field.

use tool_output_format::{JsonText, ToolOutputFormat};

const MESSAGE: &str = "No ticket matched.";

fn format_with_message(json: &str) -> String {
    ToolOutputFormat::new()
        .empty_message(MESSAGE)
        .auto_format(&JsonText(json))
}

fn format_without_message(json: &str) -> String {
    ToolOutputFormat::new().auto_format(&JsonText(json))
}

#[test]
fn message_opens_a_record_that_only_wraps_an_empty_list() {
    for json in [
        r#"{"tickets": []}"#,
        r#"{"tickets": [], "total": 0, "next_cursor": null}"#,
        r#"{"columns": ["id", "subject"], "rows": [], "row_count": 0}"#,
        r#"{"ok": true, "query": "printer", "items": [], "page": 1, "per_page": 30, "has_more": false}"#,
        r#"{"data": {"issues": {"nodes": [], "pageInfo": {"hasNextPage": false, "endCursor": null}}}}"#,
    ] {
        let expected = format!("{MESSAGE}\n\n{}", format_without_message(json));
        assert_eq!(format_with_message(json), expected);
    }
}

#[test]
fn record_with_other_data_is_not_empty() {
    for json in [
        r#"{"status": "ok", "errors": []}"#,
        r#"{"ok": true, "warnings": []}"#,
        r#"{"ok": false, "tickets": []}"#,
        r#"{"id": 7, "tags": []}"#,
        r#"{"tickets": [], "total": 57}"#,
        r#"{"tickets": [], "next_page": 3}"#,
        r#"{"tickets": [], "has_more": true}"#,
        r#"{"tickets": [], "error": "timeout"}"#,
        r#"{"tickets": [], "users": ["ab"]}"#,
        r#"{"total": 0}"#,
    ] {
        assert_eq!(format_with_message(json), format_without_message(json));
    }
}

#[test]
fn output_names_a_path_of_fields_that_matches_nothing() {
    let rows = JsonText(r#"[{"id": 1, "subject": "Printer offline"}]"#);
    let format = ToolOutputFormat::new().fields(["id", "subjcet"]);
    assert_eq!(
        format.auto_format(&rows),
        "No field matches subjcet.\n\n|id|\n|-|\n|1|"
    );
}
