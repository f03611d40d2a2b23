//! Text is rendered exactly, or with a label that names the change.

use crate::common::assert_lossless;
use serde_json::{Value, json};
use tool_output_format::{Keep, TableStyle, ToolOutputFormat, format_tool_output};

#[track_caller]
fn format_losslessly(value: Value) -> String {
    assert_lossless(&value.to_string(), &ToolOutputFormat::new())
}

#[test]
fn prose_and_markdown_pass_through() {
    let texts = [
        "Done",
        "Saved 3 files (2 new).",
        "The meeting moved to 14:30:00; bring the report, the slides, and a pen.",
        "First paragraph, with a comma.\n\nSecond paragraph, with another.\n",
        "Call foo() to start, then set x = 3 in the config.",
        "Status: ok\nOwner: the platform team",
        "Dear team,\nThe import finished without errors.\nRegards,\nOperations",
        "東京の天気は晴れです。\n明日は雨でしょう。",
        "Windows line ends are fine.\r\nThey stay as they are.",
        "import duties rose by 4% in the last quarter.",
        "# Title\n\nSome *text* with a [link](https://example.com).\n\n- one\n  - nested\n- two",
        "1. Open the lid\n2. Remove the tray\n3. Close the lid",
        "Run this:\n\n```rust\nfn main() {\n    println!(\"hi\");\n}\n```\n",
        "|a|b|\n|-|-|\n|1|2|",
        "Name | Size\n--- | ---\na.txt | 12",
        "> A quotation\n> of two lines",
        "[1] A cited work, 2nd edition",
        "https://example.com/a?b=1",
    ];
    for text in texts {
        assert_eq!(format_tool_output(text), text);
    }
}

#[test]
fn raw_data_is_fenced() {
    let texts = [
        ("json", "{\"a\": [1, 2]}"),
        ("json", "[\n  1,\n  2\n]"),
        ("", "{\"a\":1}\n{\"a\":2}"),
        (
            "diff",
            "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+new",
        ),
        ("diff", "@@ -1,2 +1,2 @@\n- item one\n+ item two"),
        ("", "fn main() {\n    println!(\"hi\");\n}"),
        ("", "# Add two numbers\ndef add(a, b):\n    return a + b"),
        ("", "const x = 1;\nconsole.log(x);"),
        ("", "#!/bin/sh\necho hi"),
        ("", "SELECT id, name\nFROM users\nWHERE id = 1"),
        ("", "<html>\n<body><p>Hi</p></body>\n</html>"),
        ("", "<script>alert(1)</script>"),
        ("", "[package]\nname = \"x\"\nversion = \"1\""),
        ("", "server:\n  port: 80\n  host: local"),
        ("", "HOME=/home/me\nSHELL=/bin/sh"),
        (
            "",
            "2026-04-13T15:10:33Z INFO started the server on port 80.\n2026-04-13T15:10:34Z WARN the disk is nearly full.",
        ),
        ("", "Apr 13 15:10:33 host sshd[1]: accepted key"),
        ("", "[INFO] building\n[ERROR] failed"),
        (
            "",
            "Traceback (most recent call last):\n  File \"a.py\", line 1\nValueError: bad",
        ),
        (
            "",
            "error[E0308]: mismatched types\n --> src/main.rs:2:5\n  |\n2 |     1\n  |     ^ expected `()`",
        ),
        ("", "src/a.rs:10:let x = 1\nsrc/b.rs:4:a match"),
        ("", "id,name,city\n1,\"Doe, J\",Porto\n2,Li,Oslo"),
        ("", "id;price\n1;2,50\n2;3,00"),
        ("", "id\tname\n1\tLi"),
        ("", "PID   TTY   CMD\n1     ?     init"),
        ("", "Cargo.toml\nsrc/__init__.py\nREADME.md"),
    ];
    for (language, text) in texts {
        assert_eq!(
            format_tool_output(text),
            format!("```{language}\n{text}\n```")
        );
    }
}

#[test]
fn unclosed_fence_and_bare_punctuation_are_fenced() {
    assert_eq!(
        format_tool_output("Run:\n```sh\nls"),
        "````\nRun:\n```sh\nls\n````"
    );
    assert_eq!(format_tool_output("---"), "```\n---\n```");
}

#[test]
fn control_characters_are_escaped() {
    assert_eq!(
        format_tool_output("fail\0 \\u"),
        "```escaped\nfail\\u0000 \\u005cu\n```"
    );
}

#[test]
fn multiline_string_is_fenced_unindented_and_unchanged() {
    for text in [
        "all:\n\tzig build\n",
        "a\nb",
        "x = 1\r\ny = 2\r\n",
        "mixed\r\nends\n",
        "\u{feff}a\u{200b}\n\u{e0b0}b",
    ] {
        for value in [
            json!({"name": "f", "content": text}),
            json!({"a": {"n": 1, "b": {"content": text, "n": 2}}, "z": 3}),
            json!({"notes": ["short", text]}),
            json!([text, 1]),
            json!([{"content": text}, 1, 2]),
        ] {
            let output = format_losslessly(value);
            assert!(output.contains(&format!("\n{text}\n```")), "{output}");
        }
    }
    assert_eq!(
        format_losslessly(json!({"a": "one line\n"})),
        r#"- a: "one line\n""#
    );
}

#[test]
fn crlf_is_preserved_and_labelled() {
    assert_eq!(
        format_tool_output("x = 1\r\ny = 2\r\n"),
        "```crlf\nx = 1\r\ny = 2\r\n```"
    );
    assert_eq!(
        format_losslessly(json!({"a": "x\r\ny"})),
        "- a:\n```crlf\nx\r\ny\n```"
    );
}

#[test]
fn invisible_characters_are_escaped() {
    for (text, expected) in [
        (
            "Agenda\u{e0068}\u{e0069}",
            r"Agenda\udb40\udc68\udb40\udc69",
        ),
        ("🏴\u{e0068}\u{e007f}", r"🏴\udb40\udc68\udb40\udc7f"),
        ("photo\u{202e}gpj.exe", r"photo\u202egpj.exe"),
        ("ad\u{200b}min", r"ad\u200bmin"),
        ("ad\u{200d}min", r"ad\u200dmin"),
        ("\u{e5ff}", r"\ue5ff"),
    ] {
        assert_eq!(
            format_losslessly(json!({text: text})),
            format!("- \"{expected}\": \"{expected}\"")
        );
    }
    assert_eq!(
        format_losslessly(json!({"a": "x\n\u{2066}y \\u1"})),
        "- a:\n```escaped\nx\n\\u2066y \\u005cu1\n```"
    );
    assert_eq!(format_tool_output("Agenda\u{e0068}"), r"Agenda\udb40\udc68");
}

#[test]
fn invisible_character_is_escaped_at_any_offset() {
    for offset in 0..200 {
        for (invisible, escape) in [('\u{202e}', r"\u202e"), ('\u{7}', r"\u0007")] {
            let line = format!(
                "it’s {}{invisible}{}",
                "a".repeat(offset),
                "b".repeat(200 - offset)
            );
            for text in [format!("first\n{line}"), line] {
                let output = format_losslessly(json!({"a": text}));
                assert!(
                    output.contains(escape) && !output.contains(invisible),
                    "{output}"
                );
            }
        }
    }
}

#[test]
fn emoji_flags_and_script_joiners_are_preserved() {
    let scotland = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
    for text in [
        "👩\u{200d}🚀",
        "❤\u{fe0f}",
        "🇵🇹",
        scotland,
        "می\u{200c}روم",
        "क्\u{200d}ष",
    ] {
        assert_eq!(
            format_losslessly(json!({"a": text})),
            format!("- a: {text}")
        );
        assert_eq!(format_tool_output(text), text);
    }
}

#[test]
fn data_that_imitates_a_gap_marker_is_escaped_or_fenced() {
    for data in [
        "ab…[40 characters cut]",
        "… 7 left out",
        "… lines 2-9 left out",
    ] {
        for value in [
            json!({"a": data}),
            json!(["a", data]),
            json!({"a": [1, data], "b": {data: 1, "c": 2}}),
            json!([{"a": data}, {"a": "b"}]),
        ] {
            let html = ToolOutputFormat::new()
                .table_style(TableStyle::Html)
                .auto_format(&value);
            let json = ToolOutputFormat::new().format_json(&value);
            for output in [html, json, format_losslessly(value)] {
                assert!(
                    !output.contains('…') && output.contains(r"\u2026"),
                    "{output}"
                );
            }
        }
        // Only a fence that is labelled as an excerpt contains gap markers.
        assert_eq!(format_tool_output(data), format!("```\n{data}\n```"));
        let lines = format!("first\n{data}");
        assert_eq!(
            format_losslessly(json!({"a": lines})),
            format!("- a:\n```\n{lines}\n```")
        );
    }
}

#[test]
fn gap_marker_differs_from_an_adjacent_imitation() {
    let value = json!({"a": format!("…[5 characters cut] {}", "word ".repeat(200))});
    let output = ToolOutputFormat::new()
        .keep(Keep::Head)
        .max_chars(200)
        .auto_format(&value);
    assert!(
        output.starts_with(r#"- a: "\u2026[5 characters cut] word"#),
        "{output}"
    );
    assert_eq!(output.matches("…[").count(), 1, "{output}");
}

#[test]
fn data_that_imitates_a_text_label_is_quoted() {
    assert_eq!(
        format_losslessly(json!({"a": "(terminal) ok"})),
        r#"- a: "(terminal) ok""#
    );
}
