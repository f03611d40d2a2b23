//! Tests `Report` and the formatting helpers.

use serde_json::json;
use tool_output_format::helpers::{badge, fmt_signed_percent, fmt_slippage, liquidity_badge};
use tool_output_format::{Report, TableStyle, ToolOutputFormat, format_output};

fn add_market_section(report: Report, name: &str) -> Report {
    let rows: Vec<_> = (0..6)
        .map(|size| json!({"size": size, "cost": size * 3}))
        .collect();
    report
        .heading(3, name)
        .line("Bid 1, ask 2")
        .table(&rows)
        .rule()
}

#[test]
fn annotated_tool_can_return_report() {
    #[format_output(exclude = ["secret"])]
    fn get_status() -> Report {
        let details = Report::new().line("- not a bullet");
        Report::new()
            .heading(2, "Status")
            .value(&json!({"up": true, "secret": 1, "disks": [{"n": 1}, {"n": 2}]}))
            .value(&details)
    }
    assert_eq!(
        get_status(),
        "## Status\n\n- up: true\n\n### disks (2)\n|n|\n|-|\n|1|\n|2|\n\n`- not a bullet`"
    );
    assert_eq!(Report::new().to_string(), "No results returned.");
    assert_eq!(Report::new().table(&[0; 0]).to_string(), "[]");
}

#[test]
fn report_uses_configured_table_style() {
    let report = Report::new()
        .note("<b>")
        .rule()
        .table(&json!([{"a": "<b>"}]));
    assert_eq!(
        ToolOutputFormat::new()
            .table_style(TableStyle::Html)
            .auto_format(&report),
        "<p><em>&lt;b&gt;</em></p>\n<hr/>\n<table>\n<thead><tr><th>a</th></tr></thead>\n<tbody>\n<tr><td>&lt;b&gt;</td></tr>\n</tbody>\n</table>"
    );
}

#[test]
fn report_tables_share_one_budget() {
    let report = ["ABC", "DEF"]
        .into_iter()
        .fold(Report::new().heading(2, "Markets"), add_market_section);
    let text = ToolOutputFormat::new().max_rows(1).auto_format(&report);
    assert_eq!(text.matches("|0|0|\n\n---").count(), 2, "{text}");
    assert!(
        text.ends_with("Showing 2 of 12 rows in 2 lists (10 left out of this page)."),
        "{text}"
    );
    for max_chars in 0..250 {
        let text = ToolOutputFormat::new()
            .max_chars(max_chars)
            .auto_format(&report);
        assert!(
            text.chars().count() <= max_chars && (max_chars < 90 || text.starts_with("## Markets")),
            "{text}"
        );
        crate::common::gfm::parse_blocks(&text).unwrap();
    }
}

#[test]
fn capture_error_makes_entire_report_an_error() {
    let text = Report::new()
        .line("a")
        .table(&tool_output_format::JsonText("[1,"))
        .to_string();
    assert_eq!(
        text,
        "**Error:** invalid JSON: EOF while parsing a value at line 1 column 3"
    );
}

#[test]
fn helpers_apply_badge_thresholds_and_sign_percentages() {
    assert_eq!(
        [0.49, 0.5, 1.99, 2.0, f64::NAN].map(liquidity_badge),
        ["✅", "🟡", "🟡", "🔴", "🔴"]
    );
    assert_eq!(badge(-1.0, 0.0, 1.0), "✅");
    assert_eq!(
        [Some(0.0521), Some(-0.008), Some(-0.0001), None].map(fmt_slippage),
        ["+0.052%", "-0.008%", "+0.000%", "—"]
    );
    assert_eq!(fmt_signed_percent(f64::NAN, 1), "NaN");
}

#[cfg(feature = "time")]
#[test]
fn fmt_timestamp_converts_only_instants_to_utc() {
    use tool_output_format::helpers::fmt_timestamp;
    for instant in [
        "2026-04-13T15:10:33Z",
        "2026-04-13T15:10:33.987+00:00",
        "2026-04-14 00:40:33+09:30",
        "20260413T151033Z",
    ] {
        assert_eq!(fmt_timestamp(instant), "2026-04-13 15:10:33 UTC");
    }
    for non_instant in [
        "2026-04-13T15:10:33",
        "2026-04-13",
        "2026-02-30T00:00:00Z",
        "soon",
        "",
    ] {
        assert_eq!(fmt_timestamp(non_instant), non_instant);
    }
}

#[test]
fn report_line_with_terminal_sequences_is_labelled_terminal() {
    let report = Report::new()
        .line("10%\r50%\r100%")
        .note("\u{1b}[1mdone\u{1b}[0m");
    assert_eq!(report.to_string(), "(terminal) 100%\n\n*(terminal) done*");
}
