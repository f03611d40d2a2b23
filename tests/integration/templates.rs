//! Tests registered templates.
#![cfg(feature = "templates")]

use crate::common::generate::ValueGenerator;
use crate::common::gfm::{self, Block};
use serde_json::{Value, json};
use tool_output_format::{ErrorKind, JsonText, Registry, TableStyle, ToolOutputFormat};

fn build_format_with_template(source: &str) -> ToolOutputFormat {
    let registry = Registry::new();
    registry.register_template("tool", source).unwrap();
    ToolOutputFormat::new().registry(registry)
}

fn render_template(source: &str, value: Value) -> String {
    build_format_with_template(source).format_for_tool("tool", &value)
}

#[test]
fn template_context_binds_fields_and_value() {
    assert_eq!(
        render_template(
            "{{ a }} {{ value.b }} {{ c }} {{ d }}",
            json!({"a": 0.5, "b": "x_y", "c": null, "d": true})
        ),
        "0.5 x_y null true"
    );
    assert_eq!(
        render_template(
            "{% for row in value %}- {{ row.id }}\n{% endfor %}",
            json!([{"id": 1}, {"id": 2}])
        ),
        "- 1\n- 2\n"
    );
    assert_eq!(render_template("{{ value }}", json!({"value": 7})), "7");
    assert_eq!(
        render_template("{% if absent %}x{% endif %}", json!({})),
        "No results returned."
    );
}

#[test]
fn template_objects_preserve_key_order_and_last_duplicate_value() {
    let source = "{{ value | length }} {{ value | first }} {{ value | list | last }} {{ z }} {{ value['k1'] }} \
                  {{ value[1] is defined }} {{ (value | items | first)[1] }}";
    for field_count in [2, 30, 31, 200] {
        let fields: String = (1..=field_count)
            .map(|n| format!(r#""k{n}":{n},"#))
            .collect();
        let json = JsonText(format!(r#"{{"z":"old",{fields}"z":"new"}}"#));
        assert_eq!(
            build_format_with_template(source).format_for_tool("tool", &json),
            format!("{} z k{field_count} new 1 false new", field_count + 1)
        );
    }
}

#[test]
fn helpers_are_available_as_template_filters() {
    let source = "{{ 1 | badge(1, 2) }} {{ 2 | liquidity_badge }} {{ a | fmt_slippage }} {{ b | fmt_slippage }} {{ a | fmt_signed_percent(1) }}";
    assert_eq!(
        render_template(source, json!({"a": -0.25, "b": null})),
        "🟡 🔴 -0.250% — -0.2%"
    );
    #[cfg(feature = "time")]
    assert_eq!(
        render_template("{{ value | fmt_timestamp }}", json!("2026-04-13T15:10:33Z")),
        "2026-04-13 15:10:33 UTC"
    );
}

#[test]
fn template_errors_include_tool_name_and_line_number() {
    let error = Registry::new()
        .register_template("tool", "ok\n{% if %}")
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Formatter);
    assert!(
        error
            .to_string()
            .starts_with("the template for tool is invalid at line 2: syntax error"),
        "{error}"
    );
    let text = render_template("a\nb\n{{ nmae }}", json!({"name": "x"}));
    assert!(
        text.starts_with("**Error in tool:** ")
            && text.contains("its template failed at line 3: undefined value"),
        "{text}"
    );
}

#[test]
fn template_values_are_escaped_for_surrounding_syntax() {
    let cases = [
        ("{{ value }}", "# a", "`# a`"),
        ("{{ value | safe }}", "**a**", "**a**"),
        ("a {{ value }}", "b | c", "a b | c"),
        ("|{{ value }}|", "b | c", r"|b \| c|"),
        ("`{{ value }}`", "Vec<u8>", "`Vec<u8>`"),
        (
            "[x]({{ value }})",
            "https://example.com/a_(b) c",
            "[x](https://example.com/a_%28b%29%20c)",
        ),
        ("```\n{{ value }}\n```", "a\n*b*", "```\na\n*b*\n```"),
        (
            "{% macro m(v) %}**{{ v }}**{% endmacro %}{{ m(value) }}",
            "<b>",
            "**`<b>`**",
        ),
    ];
    for (source, value, expected) in cases {
        assert_eq!(render_template(source, json!(value)), expected);
    }
    assert_eq!(
        build_format_with_template("<i>{{ value }}")
            .table_style(TableStyle::Html)
            .format_for_tool("tool", "x"),
        "<p>&lt;i&gt;x</p>"
    );
}

#[test]
fn arbitrary_values_do_not_change_template_structure() {
    let source = "## {{ a }}\n\n{{ a }}{{ b }} and {{ b }}\n{{ a }}\n\n- {{ a }}: {{ b }}\n- `x{{ a }}` y\n\n|k|v|\n|-|-|\n|{{ a }}|{{ b }}|\n\n```\n{{ a }}\n```\n\nEnd";
    let format = build_format_with_template(source);
    for seed in crate::common::get_seeds(3000) {
        let mut generator = ValueGenerator::new(seed);
        let a = generator.generate_text();
        let b = generator.generate_text();
        if a.is_empty() || b.is_empty() {
            continue;
        }
        let text = format.format_for_tool("tool", &json!({"a": a, "b": b}));
        let blocks = gfm::parse_blocks(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let [
            Block::Heading(2, _),
            Block::Paragraph(_),
            Block::Bullets(bullets),
            Block::Table(lines),
            Block::Code(_),
            Block::Paragraph(_),
        ] = &blocks[..]
        else {
            panic!("{text}")
        };
        let is_plain = |bullet: &gfm::Bullet| bullet.children.is_empty() && bullet.code.is_none();
        assert!(
            bullets.len() == 2
                && bullets.iter().all(is_plain)
                && lines.len() == 2
                && !lines[1][1].is_empty(),
            "{text}"
        );
        assert!(
            !format!("{blocks:?}").contains(r"\u{3}") && !format!("{blocks:?}").contains(r"\u{4}"),
            "{text}"
        );
    }
}
