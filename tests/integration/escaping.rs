//! Tests that data is never parsed as markup, using two GFM parsers and an XML parser.

use crate::common::generate::ValueGenerator;
use crate::common::gfm::{self, Block, CODE_SPAN_SENTINELS, STRONG_SENTINEL};
use crate::common::{assert_lossless, format_json, get_seeds};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};
use tool_output_format::{Report, TableStyle, ToolOutputFormat};

/// Returns the markup elements that pulldown-cmark finds, excluding code spans and code blocks.
fn list_markup_elements(markdown: &str) -> Vec<String> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let element = |event| match event {
        Event::Text(_)
        | Event::Code(_)
        | Event::End(_)
        | Event::Start(Tag::CodeBlock(_) | Tag::Paragraph | Tag::List(None)) => None,
        other => Some(format!("{other:?}")),
    };
    Parser::new_ext(markdown, options)
        .filter_map(element)
        .collect()
}

#[test]
fn arbitrary_text_round_trips_as_cell_header_key_value_or_item() {
    let value_builders: [fn(&str, &str) -> Value; 6] = [
        |a, b| json!([{"p": a, "q": b}, {"p": b, "q": 1}]),
        |a, _| json!([{a: 1, "qq": 2}, {a: 3, "qq": 4}]),
        |a, b| json!({a: b, "qq": 1}),
        |a, b| json!([a, b]),
        |a, b| json!({"p": [a, b, {a: b}]}),
        |a, b| json!({a: [{"n": 1}, {"n": 2}], "qq": b}),
    ];
    for seed in get_seeds(6000) {
        let mut generator = ValueGenerator::new(seed);
        let a = generator.generate_text();
        let b = generator.generate_text();
        let build_value = generator.pick_one(&value_builders);
        let format = ToolOutputFormat::new()
            .exact_text(true)
            .table_style(generator.pick_one(&[TableStyle::Compact, TableStyle::Spaced]));
        let text = assert_lossless(&build_value(&a, &b).to_string(), &format);
        let baseline = assert_lossless(&build_value("a", "b").to_string(), &format);
        // Long or multi-line strings may be laid out as separate sections.
        let is_multiline = [&a, &b].iter().any(|text| text.trim().contains('\n'));
        assert!(
            a.len() + b.len() > 50
                || is_multiline
                || list_markup_elements(&text) == list_markup_elements(&baseline),
            "{text}"
        );
    }
}

/// Returns true if `rendered` is `text` or its JSON string literal, optionally in a code span.
fn represents_text(rendered: &str, text: &str) -> bool {
    let rendered = rendered
        .strip_prefix(CODE_SPAN_SENTINELS[0])
        .and_then(|rendered| rendered.strip_suffix(CODE_SPAN_SENTINELS[1]))
        .unwrap_or(rendered);
    rendered == text
        || serde_json::from_str::<String>(rendered).is_ok_and(|rendered| rendered == text)
}

/// Asserts that the first block of `markdown` matches `pattern`, in which `@` represents `expected`.
#[track_caller]
fn assert_first_line_matches(markdown: String, pattern: &str, expected: &str) {
    let blocks = gfm::parse_blocks(&markdown).unwrap_or_else(|error| panic!("{error}\n{markdown}"));
    let (Block::Heading(_, line) | Block::Paragraph(line)) = &blocks[0] else {
        panic!("expected a heading or paragraph:\n{markdown}")
    };
    let (prefix, suffix) = pattern.split_once('@').unwrap();
    let rendered = line
        .strip_prefix(prefix)
        .and_then(|line| line.strip_suffix(suffix));
    assert!(
        rendered.is_some_and(|rendered| represents_text(rendered, expected)),
        "{expected:?}\n{markdown}\n{line:?}"
    );
}

#[test]
fn arbitrary_text_round_trips_as_title_label_error_or_report_line() {
    let strong = |text: &str| format!("{STRONG_SENTINEL}{text}{STRONG_SENTINEL}");
    for seed in get_seeds(3000) {
        let text = ValueGenerator::new(seed).generate_text();
        if text.trim().is_empty() {
            continue;
        }
        let new_format = || ToolOutputFormat::new().exact_text(true);
        assert_first_line_matches(new_format().title(&text).auto_format(&1), "@", &text);
        assert_first_line_matches(
            new_format().title(&text).auto_format(&[1]),
            "@ (1 result)",
            &text,
        );
        assert_first_line_matches(
            new_format()
                .item_label(&text)
                .format_list(&json!([{"a": 1}])),
            &strong("@ 1: 1"),
            &text,
        );
        assert_first_line_matches(
            new_format().format_error("x", Some(&text)),
            &(strong("Error in @:") + " x"),
            &text,
        );
        assert_first_line_matches(
            new_format().auto_format(&Report::new().line(&text)),
            "@",
            &text,
        );
        assert_first_line_matches(
            new_format().auto_format(&Report::new().note(&text)),
            "\u{4}@\u{4}",
            &text,
        );
        if text.trim().contains('\n') {
            let blocks = gfm::parse_blocks(&new_format().format_error(&text, None)).unwrap();
            assert!(
                matches!(blocks.as_slice(), [Block::Paragraph(_), Block::Code(_)]),
                "{text:?}"
            );
        } else {
            assert_first_line_matches(
                new_format().format_list(&json!([{"a": text}])),
                &strong("Item 1: @"),
                &text,
            );
            assert_first_line_matches(
                new_format().format_error(&text, None),
                &(strong("Error:") + " @"),
                text.trim(),
            );
        }
        let bold_key = new_format().format_dict(&json!({&text: 1}));
        assert_eq!(
            list_markup_elements(&bold_key),
            ["Start(Item)", "Start(Strong)"],
            "{bold_key}"
        );
    }
}

#[test]
fn markdown_syntax_is_escaped_at_every_offset_of_long_text() {
    for syntax in [
        "*a*", " _a_ ", "`a`", "<b>", "&amp;", "[a](b)", "|", "\\|", ", ", "\0", "\u{2028}",
    ] {
        for prefix_len in 0..100 {
            for suffix_len in [0, 1, 40] {
                let text = format!(
                    "{}{syntax}{}",
                    "w".repeat(prefix_len),
                    "x".repeat(suffix_len)
                );
                for value in [
                    json!([{"p": text, "q": "*"}, {"p": "a", "q": 1}]),
                    json!({"p": text, "q": [text, 1, 2, 3]}),
                ] {
                    assert_lossless(&value.to_string(), &ToolOutputFormat::new());
                }
            }
        }
    }
}

#[test]
fn only_active_markdown_syntax_is_wrapped_in_code_span() {
    for inert in [
        "snake_case",
        "*.rs",
        "a[0]",
        r"C:\Users\me",
        "https://example.com/a_b?x=1&y=2",
        "a < b > c",
        "~/a ~/b",
        "-v",
    ] {
        assert_eq!(
            format_json(&json!([inert]).to_string()),
            format!("- {inert}")
        );
    }
    for syntax in [
        "__init__",
        "Vec<u8>",
        "HEAD~1..HEAD~2",
        "&amp;",
        "![p](u)",
        "# a",
        "1. a",
        r"C:\tmp\",
    ] {
        assert_eq!(
            format_json(&json!([syntax]).to_string()),
            format!("- `{syntax}`")
        );
    }
}

#[test]
fn list_at_line_start_is_not_parsed_as_link_definition_or_task() {
    for json in [
        r#"[["a]: b"],1]"#,
        r#"[[{"a]:b":1}],1]"#,
        r#"[["x"],["X"]]"#,
    ] {
        assert_lossless(json, &ToolOutputFormat::new());
    }
}

#[test]
fn backtick_runs_beyond_parser_limits_round_trip() {
    let every_length: String = (1..90).map(|len| "`".repeat(len) + "a").collect();
    let multiline = format!("{0}\n{0}\n{1}\n", "`".repeat(300), "~".repeat(300));
    for text in [
        "`".repeat(2000),
        every_length,
        format!("a\n{}\nb", "`".repeat(300)),
        multiline,
    ] {
        assert_lossless(
            &json!({"k": text, &text: [{"c": text}, {"c": 1}]}).to_string(),
            &ToolOutputFormat::new(),
        );
    }
}

#[test]
fn html_is_well_formed_and_contains_only_allowed_tags_at_any_budget() {
    const ALLOWED_TAGS: &str =
        "root h2 h3 h4 h5 h6 p ul li pre code strong table thead tbody tr th td";
    for seed in get_seeds(400) {
        let mut generator = ValueGenerator::new(seed);
        let value = if seed % 8 == 0 {
            json!(generator.generate_text() + "<script>'\"")
        } else {
            generator.generate_value()
        };
        let format = ToolOutputFormat::new()
            .table_style(TableStyle::Html)
            .title(generator.generate_text())
            .truncation_hint("<i>");
        let html = format
            .max_chars(generator.pick_one(&[30, 200, 900, usize::MAX]))
            .auto_format(&value);
        let wrapped = format!("<root>{html}</root>");
        let document =
            roxmltree::Document::parse(&wrapped).unwrap_or_else(|error| panic!("{error}\n{html}"));
        for node in document
            .descendants()
            .filter(|node| !node.is_text() && !node.is_root())
        {
            assert!(
                ALLOWED_TAGS
                    .split(' ')
                    .any(|tag| tag == node.tag_name().name())
                    && node.attributes().len() == 0,
                "{html}"
            );
        }
        assert!(!html.contains('"'), "{html}");
    }
}
