//! Tests the capture of the serde data model, and of faulty `Serialize` implementations.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Number, Value, json};
use tool_output_format::{ErrorKind, JsonText, ToolOutputFormat, format_tool_output};

fn get_format_error<T: Serialize>(value: &T) -> (ErrorKind, String) {
    let error = ToolOutputFormat::new().try_format(value).unwrap_err();
    assert!(format_tool_output(value).starts_with("**Error:** "));
    (error.kind(), error.to_string())
}

#[test]
fn numbers_are_exact() {
    let numbers = (
        0.92f32,
        u128::MAX,
        i128::MIN,
        f64::NAN,
        f32::NEG_INFINITY,
        1e300,
        -0.0,
        json!(5),
    );
    assert_eq!(
        format_tool_output(&numbers),
        format!(
            "- 0.92\n- {}\n- {}\n- NaN\n- -Infinity\n- 1e+300\n- -0.0\n- 5",
            u128::MAX,
            i128::MIN
        )
    );
}

#[test]
fn all_serde_enum_representations_are_supported() {
    macro_rules! format_variants {
        ($($attribute:tt)*) => {{
            #[derive(Serialize)]
            #[serde($($attribute)*)]
            enum Shape { Dot, Circle { radius: u8 } }
            [format_tool_output(&[Shape::Dot]), format_tool_output(&Shape::Circle { radius: 2 })]
        }};
    }
    assert_eq!(format_variants!(), ["- Dot", "- Circle.radius: 2"]);
    assert_eq!(
        format_variants!(tag = "t"),
        ["|t|\n|-|\n|Dot|", "- t: Circle\n- radius: 2"]
    );
    assert_eq!(
        format_variants!(tag = "t", content = "c"),
        ["|t|\n|-|\n|Dot|", "- t: Circle\n- c.radius: 2"]
    );
    assert_eq!(format_variants!(untagged), ["- null", "- radius: 2"]);

    #[derive(Serialize)]
    enum Step {
        Move(i8, i8),
        Wait(u8),
    }
    assert_eq!(format_tool_output(&Step::Move(1, -1)), "- Move: [1, -1]");
    assert_eq!(format_tool_output(&Step::Wait(3)), "- Wait: 3");
}

#[test]
fn non_string_map_keys_are_formatted() {
    assert_eq!(
        format_tool_output(&BTreeMap::from([(1, 'a'), (2, 'b')])),
        "- 1: a\n- 2: b"
    );
    assert_eq!(
        format_tool_output(&BTreeMap::from([(Some(true), 1), (None, 2)])),
        "- null: 2\n- true: 1"
    );
    assert_eq!(
        format_tool_output(&BTreeMap::from([((1, "x"), 5)])),
        r#"- `"[1,\"x\"]"`: 5"#
    );
}

#[test]
fn bytes_skipped_fields_and_duplicate_keys_are_captured() {
    #[derive(Serialize)]
    struct Row {
        id: u8,
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<&'static std::ffi::CStr>,
        #[serde(flatten)]
        extra: BTreeMap<&'static str, u8>,
    }
    let build_row = |id, name| Row {
        id,
        name,
        extra: BTreeMap::from([("id", id + 1)]),
    };
    assert_eq!(
        format_tool_output(&build_row(1, Some(c"hi"))),
        "- id: 1\n- name: hi\n- id: 2"
    );
    assert_eq!(
        format_tool_output(&[build_row(1, None), build_row(3, Some(c"a"))]),
        "|id|id|name|\n|-|-|-|\n|1|2||\n|3|4|a|"
    );
}

#[test]
fn private_structs_of_serde_json_and_toml_are_unwrapped() {
    #[derive(Serialize)]
    struct Flat<T> {
        id: u8,
        #[serde(flatten)]
        rest: T,
    }
    #[derive(Serialize)]
    #[serde(tag = "t")]
    enum Tagged<T> {
        It(T),
    }
    let build_raw = |json: &str| RawValue::from_string(json.to_owned()).unwrap();
    assert_eq!(
        format_tool_output(&[build_raw(r#"{"a":1.50}"#), build_raw(r#"{"a":[2]}"#)]),
        "|a|\n|-|\n|1.50|\n|[2]|"
    );
    assert_eq!(
        format_tool_output(&(build_raw("[1,[]]"), build_raw(r#""s""#), Number::from(5))),
        "- [1, []]\n- s\n- 5"
    );
    assert_eq!(
        format_tool_output(&Flat {
            id: 1,
            rest: build_raw(r#"{"a":2}"#)
        }),
        "- id: 1\n- a: 2"
    );
    assert_eq!(
        format_tool_output(&Flat {
            id: 1,
            rest: json!({"n": 2.5})
        }),
        "- id: 1\n- n: 2.5"
    );
    assert_eq!(
        format_tool_output(&Tagged::It(build_raw("7"))),
        "- t: It\n- value: 7"
    );
    assert_eq!(
        format_tool_output(&Tagged::It(json!({"n": 7}))),
        "- t: It\n- n: 7"
    );
    #[cfg(feature = "arbitrary_precision")]
    assert_eq!(
        format_tool_output(&Flat {
            id: 1,
            rest: Number::from(5)
        }),
        "- id: 1\n- value: 5"
    );

    let config: toml::Table = "at = 2026-04-13T15:10:33Z".parse().unwrap();
    assert_eq!(format_tool_output(&config), "- at: 2026-04-13T15:10:33Z");
    let private_key_as_data = JsonText(r#"{"$serde_json::private::Number":"5"}"#);
    assert_eq!(
        format_tool_output(&private_key_as_data),
        "- $serde_json::private::Number: \"5\""
    );
}

#[test]
fn value_is_serialized_once() {
    struct SingleUse(Cell<Option<std::ops::Range<u32>>>);
    impl Serialize for SingleUse {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(self.0.take().expect("serialized once"))
        }
    }
    let text = ToolOutputFormat::new()
        .max_chars(50)
        .auto_format(&SingleUse(Cell::new(Some(0..500))));
    assert_eq!(
        text,
        "- 0\n- 1\n- 2\n\nShowing 3 of 500 rows (497 left out)."
    );
}

#[test]
fn serialization_error_includes_its_cause() {
    struct FailingDisplay;
    impl fmt::Display for FailingDisplay {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            Err(fmt::Error)
        }
    }
    assert_eq!(
        get_format_error(&[format_args!("{FailingDisplay}")]),
        (
            ErrorKind::Serialize,
            "cannot serialize the result: a Display implementation failed".into()
        )
    );
    let borrowed = RefCell::new(1);
    let _guard = borrowed.borrow_mut();
    assert_eq!(
        get_format_error(&borrowed).1,
        "cannot serialize the result: already mutably borrowed"
    );
    assert!(
        get_format_error(&JsonText("{\n  \"a\": 1,\n}"))
            .1
            .ends_with("at line 3 column 1")
    );
}

#[test]
fn child_with_ignored_error_is_not_counted() {
    use serde::ser::{SerializeMap, SerializeSeq, SerializeStruct};

    #[derive(Clone, Copy)]
    enum IgnoresErrors {
        Struct,
        Map,
        List,
    }
    impl Serialize for IgnoresErrors {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let children =
                [("a", "1"), ("b", "invalid"), ("c", "2")].map(|(key, json)| (key, JsonText(json)));
            match self {
                IgnoresErrors::Struct => {
                    let mut fields = serializer.serialize_struct("IgnoresErrors", 3)?;
                    for (key, value) in children {
                        _ = fields.serialize_field(key, &value);
                    }
                    fields.end()
                }
                IgnoresErrors::Map => {
                    let mut entries = serializer.serialize_map(None)?;
                    for (key, value) in children {
                        _ = entries.serialize_entry(key, &value);
                    }
                    entries.end()
                }
                IgnoresErrors::List => {
                    let mut items = serializer.serialize_seq(None)?;
                    for (_, value) in children {
                        _ = items.serialize_element(&value);
                    }
                    items.end()
                }
            }
        }
    }
    for row in [IgnoresErrors::Struct, IgnoresErrors::Map] {
        assert_eq!(format_tool_output(&[row; 2]), "|a|c|\n|-|-|\n|1|2|\n|1|2|");
    }
    assert_eq!(
        ToolOutputFormat::new()
            .title("T")
            .auto_format(&IgnoresErrors::List),
        "## T (2 results)\n\n- 1\n- 2"
    );
}

#[test]
fn excessive_depth_and_cycles_are_limit_errors() {
    #[derive(Serialize)]
    struct Branch(RefCell<Vec<Rc<Branch>>>);
    #[derive(Serialize)]
    struct Chain(RefCell<Option<Rc<Chain>>>);
    let expected_error = (
        ErrorKind::Limit,
        "the result is nested more than 128 levels deep, or contains a cycle".to_owned(),
    );

    let branch = Rc::new(Branch(RefCell::default()));
    branch.0.replace(vec![branch.clone(), branch.clone()]);
    assert_eq!(get_format_error(&branch), expected_error);
    let chain = Rc::new(Chain(RefCell::default()));
    chain.0.replace(Some(chain.clone()));
    assert_eq!(get_format_error(&chain), expected_error);
    for depth in [129, 1_000_000] {
        assert_eq!(
            get_format_error(&JsonText("[".repeat(depth) + &"]".repeat(depth))),
            expected_error
        );
    }
}

#[test]
fn json_text_ignores_byte_order_mark_and_whitespace() {
    let expected = format_tool_output(&JsonText(r#"{"z":"größe 東京","a":[1e2,-0,1.10]}"#));
    assert_eq!(expected, "- z: größe 東京\n- a: [1e2, -0, 1.10]");
    let padded = "\u{feff}{\r\n\t\"z\" : \"gr\\u00f6\\u00dfe 東京\",\r\n\t\"a\" : [ 1e2 , -0 ,\r\n1.10 ]\r\n}\r\n";
    assert_eq!(format_tool_output(&JsonText(padded)), expected);
}

#[test]
fn json_text_round_trips_through_serde_json() {
    let json = r#"{"a":[1,-2,2.5,null,true,"s",18446744073709551616]}"#;
    assert_eq!(serde_json::to_string(&JsonText(json)).unwrap(), json);
}

#[test]
fn precision_preserves_integer_digits() {
    let format_rounded = |json, decimals| {
        ToolOutputFormat::new()
            .precision(decimals)
            .auto_format(&JsonText(json))
    };
    assert_eq!(
        format_rounded("18014398509481985.254", 2),
        "18014398509481985.25"
    );
    assert_eq!(
        format_rounded("-123456789012345678901.096", 2),
        "-123456789012345678901.1"
    );
    assert_eq!(
        format_rounded("1.80143985094819854e16", 0),
        "18014398509481985"
    );
    assert_eq!(
        format_rounded("99999999999999999.996", 2),
        "100000000000000000"
    );
    assert_eq!(
        format_rounded("[100.004, -0.004, 1e-7, 5e20]", 2),
        "- 100\n- 0\n- 0\n- 5e20"
    );
}

#[test]
fn fields_matches_key_present_only_in_skipped_row() {
    let mut rows: Vec<_> = (0..40).map(|id| json!({"id": id})).collect();
    let format = ToolOutputFormat::new()
        .fields(["fault"])
        .max_rows(3)
        .offset(0);
    assert_eq!(
        format.try_format(&rows).unwrap_err().kind(),
        ErrorKind::UnknownFields
    );
    rows[30]["fault"] = json!("jam");
    assert_eq!(format.try_format(&rows).unwrap().rows_total(), 40);
    assert_eq!(
        format
            .try_format(&JsonText(json!(rows).to_string()))
            .unwrap()
            .rows_total(),
        40
    );
}

#[test]
fn row_skipping_bounds_serialized_item_count() {
    struct Counted<'a>(&'a Cell<usize>);
    impl Serialize for Counted<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_u8(self.0.replace(self.0.get() + 1) as u8)
        }
    }
    struct Lazy(Cell<usize>);
    impl Serialize for Lazy {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq((0..20_000_000).map(|_| Counted(&self.0)))
        }
    }
    let ranked = ToolOutputFormat::new().max_chars(200);
    for (format, expected_count) in [(ranked.clone().offset(0), 101), (ranked, 250_000)] {
        let rows = Lazy(Cell::new(0));
        assert_eq!(format.try_format(&rows).unwrap().rows_total(), 20_000_000);
        assert_eq!(rows.0.get(), expected_count);
    }

    #[cfg(feature = "store")]
    {
        let store = tool_output_format::ResultStore::new().max_bytes(100_000);
        let format = ToolOutputFormat::new()
            .max_chars(200)
            .offset(0)
            .result_store(store);
        assert!(format.auto_format(&[7; 1000][..]).contains("read_result"));
        let rows = Lazy(Cell::new(0));
        let text = format.auto_format(&rows);
        assert!(
            text.contains("of 20000000") && !text.contains("read_result"),
            "{text}"
        );
        assert!(rows.0.get() < 10_000, "{}", rows.0.get());
    }
}

fn build_statement(names: [&str; 2], rows: Value) -> Value {
    let columns = names.map(|name| json!({"name": name}));
    json!({"manifest": {"schema": {"columns": columns}}, "result": {"data_array": rows}})
}

#[test]
fn exclude_removes_column_whose_header_is_not_a_sibling() {
    let format = ToolOutputFormat::new().exclude(["password"]);
    let statement = build_statement(["id", "password"], json!([[1, "SECRET"], [2, "SECRET"]]));
    let expected = json!({
        "manifest": {"schema": {"columns": [{"name": "id"}]}},
        "result": {"data_array": [[1], [2]]},
    });
    assert_eq!(
        format.auto_format(&statement),
        format_tool_output(&expected)
    );

    let output = format.auto_format(&format!("12:00 WARN body={statement} took 3 ms"));
    assert!(!output.contains("SECRET"), "{output}");

    let header_last = r#"{"a": {"extents": [[0, 9]]}, "pages": [{"data": [["SECRET", 1]]},
        {"data": [["SECRET", 2]]}], "meta": {"ranges": [[0, 9]], "schema": {"cols": ["password", "id"]}}}"#;
    let output = format.auto_format(&JsonText(header_last));
    assert!(
        !output.contains("SECRET") && output.contains("id"),
        "{output}"
    );
}

#[test]
fn exclude_removes_column_whose_header_is_not_selected() {
    let statements = [
        build_statement(["id", "city"], json!([[1, "Lyon"]])),
        build_statement(["password", "id"], json!([["SECRET", 2]])),
    ];
    let expected =
        [json!([[1, "Lyon"]]), json!([[2]])].map(|rows| json!({"result": {"data_array": rows}}));
    for paths in [&["result"][..], &["result", "manifest.schema.absent"]] {
        let format = ToolOutputFormat::new().exclude(["password"]).fields(paths);
        assert_eq!(
            format.auto_format(&statements),
            ToolOutputFormat::new().fields(paths).auto_format(&expected)
        );
    }
}

#[test]
fn excluded_column_does_not_affect_other_lists() {
    let format = ToolOutputFormat::new().exclude(["password"]);
    let unrelated = [
        json!([
            build_statement(["id", "password"], json!([])),
            build_statement(["id", "city"], json!([[1, "Lyon"]])),
        ]),
        json!({"meta": {"columns": ["id", "password"]}, "users": [{"id": 1, "city": "Lyon"}]}),
        json!({"meta": {"columns": ["id", "password"]}, "points": [[1, 2, 3]]}),
    ];
    for value in unrelated {
        assert_eq!(format.auto_format(&value), format_tool_output(&value));
    }
    let table = json!({"columns": ["id", "password"], "rows": [[1, "SECRET"]]});
    let expected = json!({"table": {"columns": ["id"], "rows": [[1]]}, "points": [[3, 4]]});
    assert_eq!(
        format.auto_format(&json!({"table": table, "points": [[3, 4]]})),
        format_tool_output(&expected)
    );
}

#[test]
fn unselected_field_may_exceed_depth_limit() {
    let nested = "[".repeat(200) + &"]".repeat(200);
    let json = JsonText(format!(r#"{{"nested": {{"a": {nested}}}, "id": 1}}"#));
    let format = ToolOutputFormat::new().exclude(["password"]).fields(["id"]);
    assert_eq!(format.auto_format(&json), "- id: 1");
}
