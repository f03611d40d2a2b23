//! Tests the capture of strings: terminal output, embedded JSON, bytes and invalid JSON.

use std::ffi::CString;

use serde_json::{Value, json};
use tool_output_format::{
    ErrorKind, JsonText, Registry, Report, ToolOutputFormat, format_tool_output,
};

fn build_exact_format() -> ToolOutputFormat {
    ToolOutputFormat::new().exact_text(true)
}

fn build_parcels(count: usize) -> Vec<Value> {
    let build_parcel = |n: usize| json!({"id": n, "to": format!("Depot {}", n * 7), "kg": n * n});
    (0..count).map(build_parcel).collect()
}

fn build_json_lines(count: usize) -> String {
    build_parcels(count)
        .iter()
        .map(|row| format!("{row}\n"))
        .collect()
}

#[test]
fn terminal_output_is_emulated() {
    let output =
        "\x1b[32mok\x1b[0m parse\r\n 10%\r100%\n\x1b[1;31mFAILED\x1b[0m \x1b[2mtax\x1b[22m\n";
    let fenced = "```terminal\nok parse\n100%\nFAILED tax\n";
    for text in [
        format_tool_output(output),
        format_tool_output(&json!({"code": 1, "stdout": output})),
        ToolOutputFormat::new().format_error(output, None),
    ] {
        assert!(text.contains(fenced), "{text}");
    }
    let text = build_exact_format().auto_format(output);
    assert!(text.contains("[32mok") && text.contains("10%") && !text.contains("terminal"));
}

#[test]
fn line_endings_are_not_redraws() {
    for text in ["one\r\ntwo\r\n", "line 1\rline 2\rline 3\r", "10%\r90%"] {
        assert_eq!(
            format_tool_output(&[text]),
            build_exact_format().auto_format(&[text])
        );
    }
}

#[test]
fn single_line_json_field_is_parsed_if_cheaper() {
    let reply = json!({"result": json!(build_parcels(30)).to_string()});
    let text = format_tool_output(&reply);
    assert!(
        text.starts_with("## result.(json) (30)\n|id|") && text.contains("|Depot 203|"),
        "{text}"
    );
    assert!(text.len() < build_exact_format().auto_format(&reply).len() * 2 / 3);
    let pretty = serde_json::to_string_pretty(&build_parcels(30)).unwrap();
    for unparsed in [
        json!({"a": "{\"b\":1}"}),
        json!({"a": pretty}),
        reply["result"].clone(),
    ] {
        assert_eq!(
            format_tool_output(&unparsed),
            build_exact_format().auto_format(&unparsed)
        );
    }
}

#[test]
fn json_over_budget_is_parsed_on_every_page() {
    let lines = build_json_lines(60);
    let large_budget = ToolOutputFormat::new().max_chars(10_000);
    assert!(large_budget.auto_format(&lines).contains(&lines));
    for format in [ToolOutputFormat::new(), ToolOutputFormat::new().offset(58)] {
        let format = format.max_chars(400);
        assert_eq!(
            format.auto_format(&lines),
            format.auto_format(&build_parcels(60))
        );
        let file = format.try_format(&json!({"path": "a.jsonl", "content": lines}));
        assert!(file.unwrap().text().contains("content.(json)"));
        assert!(
            format
                .exact_text(true)
                .auto_format(&lines)
                .contains("\"id\":")
        );
    }
}

#[test]
fn fields_applies_to_embedded_json() {
    let reply = json!({"body": build_json_lines(2), "other": "text"});
    for path in ["body.to", "body.(json)[].to", "*.to"] {
        let text = ToolOutputFormat::new().fields([path]).auto_format(&reply);
        assert_eq!(text, "## body.(json) (2)\n|to|\n|-|\n|Depot 0|\n|Depot 7|");
    }
}

#[test]
fn embedded_json_over_depth_limit_stays_text() {
    let deep = json!({"a": "{\"b\":".repeat(200) + "1" + &"}".repeat(200)});
    assert_eq!(
        format_tool_output(&deep),
        build_exact_format().auto_format(&deep)
    );
}

#[test]
fn report_line_is_not_parsed_as_json() {
    let report = Report::new().line(json!(build_parcels(9)));
    assert_eq!(
        report.to_string(),
        build_exact_format().auto_format(&report)
    );
}

#[test]
fn bytes_are_text_or_base64() {
    assert_eq!(
        format_tool_output(&[c"größe", c"\xff\xfe"]),
        "- größe\n- (base64 bytes) //4="
    );
    let registry = Registry::new();
    registry.register_formatter("tool", |strings: &[CString; 2]| format!("{strings:?}"));
    assert_eq!(
        ToolOutputFormat::new()
            .registry(registry)
            .format_for_tool("tool", &[c"a", c"\xff"]),
        r#"["a", "\xff"]"#
    );
}

#[test]
fn lone_surrogate_stays_escaped() {
    let json = r#"["a \ud83d", "\udc00\ud83d\ude00\\ud83d\n", "fine"]"#;
    assert_eq!(
        format_tool_output(&JsonText(json)),
        format_tool_output(&["a \\ud83d", "\\udc00😀\\ud83d\n", "fine"])
    );
}

#[test]
fn blank_json_text_is_an_empty_result() {
    for body in ["", " \r\n", "\u{feff}"] {
        assert_eq!(format_tool_output(&JsonText(body)), "No results returned.");
    }
}

#[test]
fn invalid_json_error_quotes_input_unless_filtered() {
    let body = JsonText("503 Service\n  Unavailable");
    let report = Report::new().value(&body);
    let default_format = ToolOutputFormat::new();
    for error in [
        default_format.try_format(&body),
        default_format.try_format(&report),
    ]
    .map(Result::unwrap_err)
    {
        assert_eq!(error.kind(), ErrorKind::InvalidJson { line: 1, column: 5 });
        assert!(
            error
                .to_string()
                .ends_with("The text starts: 503 Service Unavailable")
        );
    }
    for format in [
        ToolOutputFormat::new().fields(["a"]),
        ToolOutputFormat::new().exclude(["a"]),
        ToolOutputFormat::new().redact(|text| text.into()),
    ] {
        for text in [format.auto_format(&body), format.auto_format(&report)] {
            assert!(text.ends_with("at line 1 column 5"), "{text}");
        }
    }
}

#[test]
fn empty_json_string_stays_text_under_budget() {
    let page = ToolOutputFormat::new()
        .max_chars(5)
        .try_format("[]")
        .unwrap();
    assert!(page.is_truncated() && page.rows_total() == 1, "{page}");
}
