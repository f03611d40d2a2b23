//! What `fields`, `exclude` or `redact` leaves out appears nowhere. `mcp.rs` has the adapter's part.

use std::collections::BTreeMap;

use crate::common::generate::ValueGenerator;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use tool_output_format::{
    JsonText, Keep, Layout, Registry, Report, TableStyle, ToolOutputFormat, format_output,
};

/// Rows whose hidden fields would be a shared value, a pattern's source and a link.
fn build_page() -> Value {
    let row = |n: usize| {
        let children: Vec<_> = (0..6)
            .map(|child| json!({"a": child, "b": n, "c": n * child, "hidden": "SECRET"}))
            .collect();
        json!({"id": format!("SECRET{n}"), "hidden": "SECRET in every row", "n": n, "children": children, "tags": ["SECRET"]})
    };
    json!({"hidden": "SECRET", "rows": (0..12).map(row).collect::<Vec<_>>()})
}

fn build_filtering_formats() -> [ToolOutputFormat; 2] {
    [
        ToolOutputFormat::new()
            .exclude(["hidden", "rows.id", "rows.tags"])
            .exclude(["rows.hidden", "rows.*.hidden"]),
        ToolOutputFormat::new().fields([
            "rows.n",
            "rows.children.a",
            "rows.children.b",
            "rows.children.c",
            "rows.id.deeper",
            "rows.tags.deeper",
        ]),
    ]
}

#[track_caller]
fn assert_no_secret(text: &str) {
    assert!(
        !text.contains("SECRET") && !text.to_lowercase().contains("hidden") && text.contains("11"),
        "{text}"
    );
}

#[test]
fn filtered_field_is_absent_in_every_layout_style_and_preset() {
    let json = build_page().to_string();
    for format in build_filtering_formats() {
        for layout in [Layout::Auto, Layout::Table, Layout::Records, Layout::Json] {
            for style in [TableStyle::Compact, TableStyle::Html] {
                let format = format.clone().layout(layout).table_style(style);
                assert_no_secret(&format.auto_format(&build_page()));
                assert_no_secret(&format.auto_format(&JsonText(&json)));
                assert_no_secret(
                    &format
                        .max_rows(12)
                        .max_chars(100_000)
                        .auto_format(&build_page()),
                );
            }
        }
        for text in [
            format.format_list(&build_page()),
            format.format_dict(&build_page()),
            format.format_table(&build_page()),
            format.format_json(&build_page()),
        ] {
            assert_no_secret(&text);
        }
        assert_no_secret(
            &format.auto_format(
                &Report::new()
                    .line("A report")
                    .value(&build_page())
                    .table(&build_page()),
            ),
        );
    }
}

#[test]
fn filtered_field_is_absent_from_the_truncation_notice() {
    for format in build_filtering_formats() {
        let untruncated_length = format.auto_format(&build_page()).chars().count();
        let format = format
            .low_priority(["hidden", "children"])
            .max_chars(untruncated_length - 1);
        let text = format.auto_format(&build_page());
        assert!(text.contains("given up: children"), "{text}");
        assert_no_secret(&text);
    }
}

#[test]
fn excluded_field_is_not_the_source_of_a_url_pattern() {
    let rows: Vec<_> = (0..12).map(|n| json!({"hidden": format!("u{n}"), "url": format!("https://example.com/users/u{n}/profile")})).collect();
    assert!(
        ToolOutputFormat::new()
            .auto_format(&rows)
            .contains("${hidden}")
    );
    assert_no_secret(
        &ToolOutputFormat::new()
            .exclude(["hidden"])
            .auto_format(&rows),
    );
}

#[test]
fn filtered_field_is_absent_from_errors() {
    struct Failing;
    impl Serialize for Failing {
        fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
            Err(serde::ser::Error::custom("SECRET"))
        }
    }
    #[derive(Serialize)]
    struct Row {
        n: u8,
        hidden: Failing,
    }
    let row = Row {
        n: 11,
        hidden: Failing,
    };
    assert_no_secret(
        &ToolOutputFormat::new()
            .exclude(["hidden"])
            .auto_format(&row),
    );
    assert_no_secret(&ToolOutputFormat::new().fields(["n"]).auto_format(&row));
    assert_no_secret(
        &ToolOutputFormat::new()
            .exclude(["hidden"])
            .fields(["n11"])
            .auto_format(&row),
    );
}

#[test]
fn filtered_field_is_not_passed_to_a_closure_or_template() {
    let registry = Registry::new();
    registry.register_formatter("tool", |value: &Value| value.to_string());
    assert_no_secret(
        &build_filtering_formats()[0]
            .clone()
            .registry(registry.clone())
            .format_for_tool("tool", &build_page()),
    );
    #[cfg(feature = "templates")]
    for format in build_filtering_formats() {
        registry.register_template("tool", "{{ value }}").unwrap();
        assert_no_secret(
            &format
                .registry(registry.clone())
                .format_for_tool("tool", &build_page()),
        );
    }
}

#[test]
fn exclude_applies_to_map_values_and_enum_variants() {
    #[derive(Serialize)]
    struct User {
        n: u8,
        hidden: &'static str,
    }
    #[derive(Serialize)]
    enum Event {
        Login { n: u8, hidden: &'static str },
        Hidden(&'static str, u8),
    }
    let users = BTreeMap::from(["a", "b"].map(|name| {
        (
            name,
            User {
                n: 11,
                hidden: "SECRET",
            },
        )
    }));
    assert_no_secret(
        &ToolOutputFormat::new()
            .exclude(["hidden"])
            .auto_format(&users),
    );
    assert_no_secret(
        &ToolOutputFormat::new()
            .exclude(["*.hidden"])
            .auto_format(&json!(users)),
    );
    let events = [
        Event::Login {
            n: 11,
            hidden: "SECRET",
        },
        Event::Hidden("SECRET", 1),
    ];
    assert_no_secret(
        &ToolOutputFormat::new()
            .exclude(["Login.hidden", "Hidden"])
            .auto_format(&events),
    );
}

fn build_excluding_format(paths: &[&str]) -> ToolOutputFormat {
    ToolOutputFormat::new().exclude(paths)
}

fn build_redacting_format() -> ToolOutputFormat {
    ToolOutputFormat::new().redact(|text| text.replace("SECRET", "gone").into())
}

#[test]
fn exclude_matches_at_any_depth_and_in_any_case_style() {
    let service = json!({
        "Passphrase": "SECRET",
        "cache": {"standby": {"ROOT-PASSPHRASE": "SECRET", "port": 6379}},
        "sessionCookie": "SECRET",
        "spring.mail.passphrase": "SECRET",
        "hosts": [{"id": 1, "login": {"cookie": "SECRET"}}],
    });
    let text = build_excluding_format(&["*passphrase", "*cookie"]).format_json(&service);
    let expected = json!({"cache": {"standby": {"port": 6379}}, "hosts": [{"id": 1, "login": {}}]});
    assert_eq!(text, ToolOutputFormat::new().format_json(&expected));
}

#[test]
fn exclude_accepts_paths_as_the_output_prints_them() {
    let value = json!({
        "prefs": {"sync.code": "SECRET", "n": 11},
        "carts": [{"pin": "SECRET", "body": r#"{"card": "SECRET"}"#}],
    });
    for carts in ["carts[]", "$.carts", "carts[0]", "carts[*]"] {
        let (pin, card) = (format!("{carts}.pin"), format!("{carts}.body.(json).card"));
        assert_no_secret(
            &build_excluding_format(&["prefs.\"sync.code\"", &pin, &card]).auto_format(&value),
        );
    }
    let error = build_excluding_format(&["[1]"]).auto_format(&[["a", "SECRET"]]);
    assert!(error.starts_with("**Error:** a path of exclude is only a position"));
}

#[test]
fn exclude_keeps_fields_that_no_path_matches() {
    let value = json!({"id": 1, "_id": 2, "paid": 3, "user": {"id": 4, "org_id": 5}});
    assert_eq!(
        build_excluding_format(&["$.id", "*_id"]).auto_format(&value),
        "- paid: 3\n- user.id: 4"
    );
    assert_eq!(
        build_excluding_format(&["id"]).auto_format(&value),
        "- _id: 2\n- paid: 3\n- user.org_id: 5"
    );
}

#[test]
fn exclude_applies_inside_every_rust_container() {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
    struct User {
        n: u8,
        hidden: &'static str,
    }
    #[derive(Serialize)]
    enum Event {
        Newtype(User),
        Tuple(u8, User),
        Struct { user: User },
    }
    #[derive(Serialize)]
    struct Flat<T> {
        id: u8,
        #[serde(flatten)]
        rest: T,
    }
    let user = User {
        n: 11,
        hidden: "SECRET",
    };
    let raw = serde_json::value::to_raw_value(&user).unwrap();
    let all = (
        [
            Event::Newtype(user),
            Event::Tuple(1, user),
            Event::Struct { user },
        ],
        vec![Ok(user), Err(Box::new(user))],
        BTreeMap::from([("a", vec![Some(user)])]),
        BTreeMap::from([(1, BTreeMap::from([("b", user)]))]),
        BTreeMap::from([(user, "a struct as a key")]),
        (Flat { id: 1, rest: user }, Flat { id: 1, rest: &raw }, &raw),
        Report::new().table(&[user]),
    );
    let format = build_excluding_format(&["hidden"]);
    assert_no_secret(&format.auto_format(&all));
    assert_no_secret(&format.auto_format(&Report::new().table(&[user]).value(&all)));
}

#[test]
fn exclude_hides_the_value_of_a_pair_whose_name_is_filtered() {
    let pairs = JsonText(
        r#"[{"name": "DB_PIN", "value": "SECRET"}, {"Value": {"s": "SECRET"}, "Key": "dbPin"},
            {"name": "PORT", "value": 11}]"#,
    );
    let format = build_excluding_format(&["*pin"]);
    assert_eq!(
        format.auto_format(&pairs),
        format.auto_format(
            &json!([{"name": "DB_PIN"}, {"Key": "dbPin"}, {"name": "PORT", "value": 11}])
        )
    );
    assert_no_secret(
        &format
            .clone()
            .fields(["value", "Value"])
            .auto_format(&pairs),
    );
    assert_no_secret(&format.exclude(["name", "key"]).auto_format(&pairs));
}

#[test]
fn exclude_removes_a_column_of_a_header_table() {
    let rows = json!([[11, "SECRET", "a"], [12, "SECRET", "b"]]);
    let shown = json!({"columns": ["n", "tag"], "rows": [[11, "a"], [12, "b"]]});
    let format = build_excluding_format(&["hidden"]);
    assert_eq!(
        format.auto_format(&json!({"columns": ["n", "hidden", "tag"], "rows": rows})),
        format.auto_format(&shown)
    );
    let typed =
        json!({"data": rows, "fields": [{"name": "n"}, {"name": "Hidden"}, {"name": "tag"}]});
    assert_no_secret(&format.auto_format(&typed));
    assert_no_secret(&format.fields(["data"]).auto_format(&typed));
}

/// Embeds `json` in text. `embedding` is less than `EMBEDDING_COUNT`.
fn embed_json(json: &Value, embedding: usize) -> String {
    let pretty = serde_json::to_string_pretty(json).unwrap();
    match embedding {
        0 => json.to_string(),
        1 => pretty,
        2 => format!("{json}\r\n{json}\r\n"),
        3 => format!("It's a 3\" reply:\n```json\n{pretty}\n```"),
        4 => format!("12:00 WARN body={json} took 3 ms"),
        5 => format!(r#"{{"ratio": NaN, "rest": {json}, "cut": "o"#),
        6 => format!("sent {}", Value::from(Value::from(pretty).to_string())),
        7 => json.to_string().replace(":\"", "\x1b[0m:\x1b[32m\""),
        _ => format!("\u{feff}[{json}]"),
    }
}

const EMBEDDING_COUNT: usize = 9;

#[test]
fn exclude_applies_to_json_inside_text() {
    let registry = Registry::new();
    registry.register_formatter("echo", |text: &String| text.clone());
    let json = json!({"n": 11, "hidden": "SECRET"});
    let highlighted = "{\"n\": 11, \"\x1b[01;31m\x1b[Khidden\x1b[m\x1b[K\": \"SECRET\"}";
    let others = [highlighted, "{'n': 11, 'hidden': 'SECRET'}"].map(str::to_owned);
    for text in (0..EMBEDDING_COUNT)
        .map(|embedding| embed_json(&json, embedding))
        .chain(others)
    {
        for is_exact in [false, true] {
            let format = build_excluding_format(&["hidden"])
                .exact_text(is_exact)
                .registry(registry.clone());
            assert_no_secret(&format.auto_format(&text));
            assert_no_secret(&format.auto_format(&json!({"body": text, text.clone(): 1})));
            assert_no_secret(&format.auto_format(&Report::new().heading(1, &text).line(&text)));
            assert_no_secret(&format.format_error(&text, None));
            assert_no_secret(&format.format_success(&text));
            assert_no_secret(&format.format_for_tool("echo", &text));
        }
    }
}

#[test]
fn excluded_json_member_is_removed_from_data_and_marked_in_exact_text() {
    let (format, body) = (
        build_excluding_format(&["pin"]),
        r#"{"id": 1, "pin": 1234}"#,
    );
    assert_eq!(format.auto_format(body), "- id: 1");
    assert_eq!(
        format.auto_format(&json!({"body": body})),
        "- body.(json).id: 1"
    );
    assert_eq!(
        format.exact_text(true).auto_format(body),
        "```json\n{\"id\": 1, \"(excluded)\": null}\n```"
    );
}

#[test]
fn json_stays_valid_and_malformed_fragments_cause_no_panic() {
    #[rustfmt::skip]
    const FRAGMENTS: &[&str] = &[
        "\"", "\\\"", "\\\\", "\\", "'", "{", "}", "[", "]", ":", ",", " ", "\n", "\r", "é", "1", "\\u0022",
        "\"pin\":", "'pin':", "\\\"pin\\\":", "\"name\":\"pin\"", "\"value\":", "\x1b[", "\x1b]8;", "m", "2A", "\x1b[K",
    ];
    let registry = Registry::new();
    registry.register_formatter("valid", |text: &String| {
        serde_json::from_str::<Value>(text).is_ok().to_string()
    });
    let format = build_excluding_format(&["pin"]).registry(registry);
    for seed in crate::common::get_seeds(1000) {
        let generator = &mut ValueGenerator::new(seed);
        let mut generate_fragments = || {
            (0..8)
                .map(|_| generator.pick_one(FRAGMENTS))
                .collect::<String>()
        };
        let (a, b) = (generate_fragments(), generate_fragments());
        assert!(!format.auto_format(&[format!("{a}{b}")]).is_empty());
        let json = json!({"a": a, "pin": b, "b": [a, b]}).to_string();
        assert_eq!(format.format_for_tool("valid", &json), "true", "{json}");
    }
}

#[test]
fn redact_sees_every_string_key_and_message() {
    struct Failing;
    impl Serialize for Failing {
        fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
            Err(serde::ser::Error::custom("no SECRET here"))
        }
    }
    let format = build_redacting_format();
    assert_eq!(
        format.auto_format(&json!({"SECRET": ["a SECRET"]})),
        "- gone: [a gone]"
    );
    assert_eq!(format.auto_format(c"SECRET"), "gone");
    assert_eq!(
        format.auto_format(&[c"SECRET\xff"]),
        format.auto_format(&[c"gone\xff"])
    );
    assert_eq!(
        format.format_error("bad SECRET", None),
        "**Error:** bad gone"
    );
    assert!(
        format
            .try_format(&Failing)
            .unwrap_err()
            .to_string()
            .ends_with("no gone here")
    );
    let unknown = format
        .clone()
        .fields(["a"])
        .try_format(&json!({"SECRET": 1}));
    assert!(
        unknown
            .unwrap_err()
            .to_string()
            .ends_with("the fields are gone")
    );
    for is_exact in [false, true] {
        let text = format
            .clone()
            .exact_text(is_exact)
            .auto_format("SEC\x1b[1mRET");
        assert!(text.contains("gone") && !text.contains("RET"), "{text}");
    }
}

#[test]
fn exclude_and_redact_apply_to_formatter_output() {
    #[format_output(base = build_excluding_format(&["hidden"]), redact = |text| text.replace("abc", "").into(), with = |n: &u8| format!(r#"{{"n": {n}, "hidden": "SECRET"}} abc"#))]
    fn get_count() -> u8 {
        11
    }
    assert_eq!(get_count(), r#"{"n": 11, "(excluded)": null} "#);
    let registry = Registry::new();
    registry.register_formatter("tool", |seen: &String| format!("{} SECRET", seen.len()));
    assert_eq!(
        build_redacting_format()
            .registry(registry)
            .format_for_tool("tool", "SECRET"),
        "4 gone"
    );
}

#[test]
fn fully_excluded_result_does_not_use_the_empty_message() {
    let format = build_excluding_format(&["pin"]).empty_message("Nothing found.");
    for text in [
        format.auto_format(&json!({"pin": 1})),
        format.auto_format(r#"{"pin": 1}"#),
    ] {
        assert_eq!(text, "The result has only fields that are excluded.");
    }
    assert_eq!(format.auto_format(&json!({})), "Nothing found.");
}

/// A secret that `exclude` names, wrapped in containers and texts.
fn generate_secret(generator: &mut ValueGenerator) -> Value {
    let name = generator.pick_one(&["api_key", "apiKey", "API-KEY", "db.api_key", "root_pin"]);
    let hidden = match generator.0.u8(..3) {
        0 => json!(format!(
            "{}SECRET{}",
            generator.generate_text(),
            generator.generate_text()
        )),
        1 => json!([generator.generate_text(), {"a": "SECRET"}]),
        _ => json!({generator.generate_text(): generator.generate_text(), "SECRET": 1}),
    };
    let mut value = match generator.0.u8(..4) {
        0 => json!({"name": name, "value": hidden}),
        1 => json!({"Value": hidden, "id": generator.generate_text(), "key": name}),
        2 => json!({"owner": [{"a": generator.generate_text(), "mail": hidden}]}),
        _ => json!({"a": generator.generate_text(), name: hidden}),
    };
    for _ in 0..generator.0.u8(..4) {
        value = match generator.0.u8(..3) {
            0 => json!([generator.generate_text(), value]),
            1 => json!({"a": generator.generate_text(), generator.generate_text(): value}),
            _ => json!(embed_json(&value, generator.0.usize(..EMBEDDING_COUNT))),
        };
    }
    value
}

/// Replaces a random node of `value` with `planted`.
fn insert_at_random_position(generator: &mut ValueGenerator, value: &mut Value, planted: Value) {
    let mut children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    if children.is_empty() || generator.0.u8(..8) == 0 {
        *value = planted;
    } else {
        let child = children.swap_remove(generator.0.usize(..children.len()));
        insert_at_random_position(generator, child, planted);
    }
}

fn add_random_options(
    generator: &mut ValueGenerator,
    format: ToolOutputFormat,
) -> ToolOutputFormat {
    let format = format
        .layout(generator.pick_one(&[Layout::Auto, Layout::Table, Layout::Records, Layout::Json]))
        .table_style(generator.pick_one(&[TableStyle::Compact, TableStyle::Html]))
        .keep(generator.pick_one(&[Keep::Auto, Keep::Head, Keep::Tail, Keep::Ends]))
        .fields(generator.pick_one(&[
            &[][..],
            &[],
            &["*"],
            &["*.*"],
            &["*alue", "*.*alue", "*.*.*alue"],
        ]))
        .exclude(generator.pick_one(&[&[][..], &["name", "key"]]))
        .exact_text(generator.0.bool());
    match generator.0.u8(..4) {
        0 => format
            .max_chars(generator.0.usize(..3000))
            .low_priority(["a"]),
        1 => format.max_rows(3).offset(generator.0.usize(..3)),
        _ => format,
    }
}

#[test]
fn secret_at_a_random_position_appears_in_no_output() {
    let registry = Registry::new();
    registry.register_formatter("closure", |value: &Value| format!("{value:?}"));
    #[cfg(feature = "templates")]
    registry
        .register_template("template", "{{ value }}")
        .unwrap();
    for seed in crate::common::get_seeds(150) {
        let generator = &mut ValueGenerator::new(seed);
        let (planted, format) = match generator.0.u8(..5) {
            0 => (
                json!({"the SECRET": embed_json(&json!("a SECRET"), generator.0.usize(..EMBEDDING_COUNT))}),
                build_redacting_format(),
            ),
            _ => (
                generate_secret(generator),
                build_excluding_format(&["api_key", "*_pin", "owner.mail"]),
            ),
        };
        let mut value = generator.generate_value();
        insert_at_random_position(generator, &mut value, planted.clone());
        let format = add_random_options(generator, format).registry(registry.clone());
        for text in [
            format.auto_format(&value),
            format.auto_format(&JsonText(value.to_string())),
            format.auto_format(&Report::new().line(&planted).table(&value)),
            format.format_for_tool("closure", &value),
            format.format_for_tool("template", &value),
            format.format_error(&value, None),
        ] {
            assert!(!text.contains("SECRET"), "seed {seed}: {planted}\n\n{text}");
        }
    }
}

#[test]
fn exclude_matches_an_escaped_name_in_text() {
    for name in [r#""a\b""#, r#""a\u001b[1mb""#, r#""C:\\dir\\""#, r#""\\""#] {
        let text = ToolOutputFormat::new()
            .exclude([name])
            .auto_format(&format!(r#"got {{{name}:"SECRET"}}"#));
        assert_eq!(text, "```\ngot {\"(excluded)\":null}\n```", "{name}");
    }
}
