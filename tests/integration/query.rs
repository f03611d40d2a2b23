//! The semantics of `where`, `search`, `sort` and `fields` in `read_result`.
#![cfg(feature = "store")]

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::common::generate::ValueGenerator;
use crate::common::{get_seeds, gfm};
use serde_json::{Value, json};
use tool_output_format::{Labels, ResultStore, ToolOutputFormat};

/// A stored value, and a format that answers queries on it with few limits.
struct StoredValue {
    format: ToolOutputFormat,
    id: Value,
}

impl StoredValue {
    fn new(value: &Value) -> Self {
        Self::with_format(value, ToolOutputFormat::new().factor(false))
    }

    fn with_format(value: &Value, format: ToolOutputFormat) -> Self {
        Self::try_store(value, format).expect("the value exceeds 60 characters")
    }

    fn try_store(value: &Value, format: ToolOutputFormat) -> Option<Self> {
        let format = format.result_store(ResultStore::new());
        let reply = format.clone().max_chars(60).auto_format(value);
        let call: Value = serde_json::from_str(reply.rsplit_once("read_result ")?.1).unwrap();
        Some(Self {
            format: format.max_chars(100_000),
            id: call["id"].clone(),
        })
    }

    /// The reply, or the error's message after `error: `.
    fn run_query(&self, mut arguments: Value) -> String {
        arguments["id"] = self.id.clone();
        self.format
            .read_result(&arguments)
            .unwrap_or_else(|error| format!("error: {error}"))
    }

    /// The last line of the reply to `where: [condition]`.
    fn get_summary(&self, condition: &str) -> String {
        self.run_query(json!({"where": [condition]}))
            .lines()
            .last()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    fn assert_counts(&self, expected: &[(&str, &str)]) {
        for (condition, count) in expected {
            let summary = self.get_summary(condition);
            assert!(
                summary.starts_with(&format!("{count} row")),
                "{condition}: {summary}"
            );
        }
    }
}

/// Stores rows `{n, x}`, in which `n` is the index and `x` is each of `values`.
fn store_column(values: Value) -> StoredValue {
    let values = values.as_array().unwrap().iter().enumerate();
    StoredValue::new(
        &values
            .map(|(n, x)| json!({"n": n, "x": x, "padding": "p".repeat(60)}))
            .collect(),
    )
}

/// The cells of the first column in the first table of `reply`.
fn parse_first_column(reply: &str) -> Vec<&str> {
    let rows = reply.lines().filter(|line| line.starts_with('|')).skip(2);
    rows.map(|row| row.split('|').nth(1).unwrap()).collect()
}

fn select_indexes(column: &StoredValue, mut arguments: Value) -> String {
    arguments["fields"] = json!(["n"]);
    let reply = column.run_query(arguments);
    assert!(!reply.starts_with("error: "), "{reply}");
    parse_first_column(&reply).join(" ")
}

#[track_caller]
fn assert_matches(values: Value, expected: &[(&str, &str)]) {
    let column = store_column(values);
    for (condition, indexes) in expected {
        assert_eq!(
            select_indexes(&column, json!({"where": [condition]})),
            *indexes,
            "{condition}"
        );
    }
}

#[track_caller]
fn assert_order(values: Value, expected: &str) {
    assert_eq!(
        select_indexes(&store_column(values), json!({"sort": "x"})),
        expected
    );
}

fn build_orders() -> Value {
    let orders = (0..6).map(|id| {
        let items: Value = (1..=3).map(|n| json!({"sku": format!("s{id}{n}"), "qty": n * id})).collect();
        json!({"id": id, "customer": {"login": format!("u{}", id % 2), "city": "Oslo"}, "items": items})
    });
    json!({"orders": orders.collect::<Value>()})
}

fn build_tree() -> Value {
    json!({"name": "root", "type": "dir", "children": [
        {"name": "src", "type": "dir", "children": [
            {"name": "models", "type": "dir", "children": [{"name": "user.rs", "type": "file", "size": 30}]},
            {"name": "lib.rs", "type": "file", "size": 10},
        ]},
        {"name": "README", "type": "file", "size": 20},
    ]})
}

#[test]
fn where_searches_sibling_lists() {
    let open: Value = (0..20).map(|id| json!({"id": id, "state": "ok"})).collect();
    let closed =
        json!([{"id": 20, "state": "ok", "reason": "done"}, {"id": 21, "state": "failed"}]);
    let stored = StoredValue::new(&json!({"open": open, "closed": closed}));
    assert_eq!(
        stored.run_query(json!({"where": ["state=failed"]})),
        "|(path)|id|state|\n|-|-|-|\n|closed[1]|21|failed|\n\n1 of 22 rows matches."
    );
    assert_eq!(
        stored.run_query(json!({"where": ["id>=19"], "sort": "-id", "fields": ["id"]})),
        "|(path)|id|\n|-|-|\n|closed[1]|21|\n|closed[0]|20|\n|open[19]|19|\n\n3 of 22 rows match."
    );
    let reply =
        stored.run_query(json!({"where": ["id<11", "id>8"], "sort": "-(path)", "fields": ["id"]}));
    assert_eq!(parse_first_column(&reply), ["open[10]", "open[9]"]);
    stored.assert_counts(&[
        ("closed.state=ok", "1 of 2"),
        ("reason=null", "21 of 22"),
        ("(path)=open[3]", "1 of 22"),
    ]);
    assert!(
        stored
            .run_query(json!({"where": ["reason=done"]}))
            .contains("|closed[0]|")
    );
}

#[test]
fn columns_follow_the_order_of_fields_in_sparse_rows() {
    let rows = json!([{"c": 1, "b": 1}, {"c": 2, "b": 2, "a": 2}, {"c": 3, "a": 3, "padding": "p".repeat(60)}]);
    let reply = StoredValue::new(&rows).run_query(json!({"fields": ["a", "b", "c"]}));
    assert!(reply.starts_with("|a|b|c|"), "{reply}");
}

#[test]
fn where_searches_lists_nested_in_rows() {
    let stored = StoredValue::new(&build_orders());
    assert_eq!(
        stored.run_query(json!({"where": ["qty>12"]})),
        "|(path)|sku|qty|\n|-|-|-|\n|orders[5].items[2]|s53|15|\n\n1 of 18 rows matches."
    );
    stored.assert_counts(&[
        ("items.qty>9", "2 of 6"),
        ("orders[].items[].qty>9", "2 of 6"),
        ("(parent id)=2", "3 of 18"),
        ("login=u1", "3 of 6"),
        ("customer (link to login)=u1", "3 of 6"),
        ("customer (link to row)=2", "3 of 6"),
    ]);
    let reply = stored
        .run_query(json!({"path": "orders[].items (18)", "where": ["(parent id)=2", "qty>2"]}));
    assert_eq!(
        parse_first_column(&reply),
        ["orders[2].items[1]", "orders[2].items[2]"]
    );
    let reply = stored.run_query(json!({"where": ["id<5", "qty>9"], "fields": ["id"]}));
    assert_eq!(reply, "|id|\n|-|\n|4|\n\n1 of 6 rows matches.");
}

#[test]
fn where_searches_every_level_of_a_tree() {
    let stored = StoredValue::new(&build_tree());
    assert_eq!(
        stored.run_query(json!({"where": ["name=models"]})),
        "|(path)|name|type|children|\n|-|-|-|-|\n|children[0].children[0]|models|dir|1 nested row|\n\n1 of 6 rows matches."
    );
    stored.assert_counts(&[
        ("name=root", "1 of 6"),
        ("size=null", "3 of 6"),
        ("(parent name)=src", "2 of 6"),
    ]);
    let reply = stored.run_query(json!({"search": r"\.rs", "sort": "-size", "fields": ["name"]}));
    assert_eq!(
        parse_first_column(&reply),
        [
            "children[0].children[0].children[0]",
            "children[0].children[1]"
        ]
    );
    StoredValue::new(&build_tree()["children"]).assert_counts(&[("size!=20", "4 of 5")]);
}

#[test]
fn where_searches_maps_named_columns_and_json_strings() {
    let lockfile = json!({"deps": {
        "a": {"version": 1, "deps": {"c": {"version": 3}}},
        "b.js": {"version": 2, "deps": {"d": {"version": 3}, "e": {"version": 1}}},
    }});
    let reply = StoredValue::new(&lockfile).run_query(json!({"where": ["version=3"]}));
    assert_eq!(
        parse_first_column(&reply),
        ["deps.a.deps.c", r#"deps."b.js".deps.d"#],
        "{reply}"
    );
    assert!(reply.ends_with("2 of 5 rows match."), "{reply}");

    let table = json!({"columns": ["id", "city"], "rows": [[1, "Oslo"], [2, "Lima"]]});
    let stored = StoredValue::new(&json!({"results": [table, table]}));
    stored.assert_counts(&[("city=Lima", "2 of 4"), ("[1]=Lima", "2 of 4")]);
    assert_eq!(
        stored.run_query(json!({"path": "results[1].rows[1]"})),
        "- id: 2\n- city: Lima"
    );

    let long_meta = json!({"a": 1, "b": 2, "c": 3, "d": 4, "e": 5, "f": 6}).to_string();
    store_column(json!([r#"{"a": 1}"#, long_meta, r#"{"a": 2}"#]))
        .assert_counts(&[("x.a=1", "2 of 3"), ("x.(json).a=1", "2 of 3")]);
    let stored = store_column(json!([r#"[{"k": 1}]"#, r#"[{"k": 2}, {"k": 1}]"#]));
    stored.assert_counts(&[("k=1", "2 of 3")]);
    assert_eq!(stored.run_query(json!({"path": "$[1].x[0]"})), "- k: 2");
    StoredValue::new(&json!([[{"a": "x".repeat(70)}], [{"a": 1}, {"a": 1}]]))
        .assert_counts(&[("a=1", "2 of 3")]);
}

#[test]
fn nested_object_takes_precedence_over_a_pair_with_the_same_name() {
    let env = json!([{"name": "phase", "value": "test"}, {"name": "TZ", "value": "UTC"}]);
    let pods = ["Running", "Pending"].map(|phase| json!({"env": env, "status": {"phase": phase}}));
    StoredValue::new(&json!(pods)).assert_counts(&[
        ("phase=Running", "1 of 2"),
        ("env.phase=test", "2 of 2"),
        ("TZ=UTC", "2 of 4"),
    ]);
}

#[test]
fn key_of_a_nested_list_of_scalars_denotes_its_items() {
    let value = json!({"units": {"wind": "km/h"}, "hourly": {"wind": Vec::from_iter(0..50), "rain": vec![0; 70]}});
    let reply = StoredValue::new(&value).run_query(json!({"where": ["wind>48"]}));
    assert_eq!(
        reply,
        "|(path)|(value)|\n|-|-|\n|hourly.wind[49]|49|\n\n1 of 50 rows matches."
    );
}

#[test]
fn synthetic_columns_are_distinct_from_keys_with_the_same_name() {
    let rows = json!([{"(path)": "a", "padding": "p".repeat(60)}, {"(path)": "b"}]);
    let arguments =
        json!({"where": [r#""(path)"=b"#], "fields": ["(row)", "(path)", r#""(path)""#]});
    let reply = StoredValue::new(&rows).run_query(arguments);
    assert!(
        reply.starts_with("|(row)|(path)|\"(path)\"|\n|-|-|-|\n|2|$[1]|b|"),
        "{reply}"
    );
}

#[test]
fn name_in_nested_objects_is_tested_in_outer_and_inner_rows() {
    let lines = json!([{"tax": {"total": 1}}, {"tax": {"total": 2}}]);
    let invoices = [10, 20].map(|total| json!({"payout": {"total": total}, "lines": lines}));
    StoredValue::new(&json!(invoices))
        .assert_counts(&[("total=10", "1 of 6"), ("total=1", "2 of 6")]);
}

#[test]
fn fields_that_name_entries_of_a_map_omit_the_other_entries() {
    let map: Value = (0..30)
        .map(|n| (format!("k{n}"), json!({"a": n, "b": n})))
        .collect();
    let reply = StoredValue::new(&map).run_query(json!({"fields": ["k7.a"]}));
    assert_eq!(reply, "- k7.a: 7");
}

#[test]
fn zero_rows_reports_a_matching_object_that_is_not_a_row() {
    let stored = store_column(json!([{"n": 7}, {"n": 8}]));
    assert_eq!(
        stored.get_summary("n=8"),
        r#"0 of 2 rows match. The conditions hold for 1 other object, such as path "$[1].x"."#
    );
}

/// Generates lists, maps and records at any depth. Every row has a unique `serial`.
fn generate_rows(rng: &mut fastrand::Rng, depth: usize, row_count: &mut usize) -> Value {
    let mut rows = Vec::new();
    for _ in 0..rng.usize(2..4) {
        let mut row = json!({"serial": *row_count, "kind": "row", "label": "x".repeat(30)});
        *row_count += 1;
        if depth > 0 && rng.bool() {
            row[["children", "a.b", "c d"][rng.usize(..3)]] =
                generate_rows(rng, depth - 1, row_count);
        }
        rows.push(row);
    }
    match rng.u8(..4) {
        0 => Value::Object(
            rows.into_iter()
                .enumerate()
                .map(|(n, row)| (format!("k[{n}]"), row))
                .collect(),
        ),
        1 => json!({"wrapper": rows, "count": 1}),
        _ => Value::Array(rows),
    }
}

#[test]
fn totals_are_exact_and_each_path_leads_to_its_row() {
    for seed in get_seeds(60) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut row_count = 0;
        let value = json!({"first": generate_rows(&mut rng, 3, &mut row_count), "second": generate_rows(&mut rng, 2, &mut row_count)});
        let stored = StoredValue::new(&value);
        let reply = stored
            .run_query(json!({"where": ["serial>=0"], "sort": "serial", "fields": ["serial"]}));
        assert!(
            reply.ends_with(&format!("\n{row_count} of {row_count} rows match.")),
            "{reply}\n{value}"
        );
        for (serial, cell) in parse_first_column(&reply).into_iter().enumerate() {
            let row = stored.run_query(json!({"path": cell, "fields": ["serial"]}));
            assert_eq!(row, format!("- serial: {serial}"), "{cell}\n{value}");
        }
    }
}

#[test]
fn partial_date_is_a_period() {
    assert_matches(
        json!([
            "2020-12-31T23:59:59Z",
            "2021-04-05T12:00:00Z",
            "2021-04-30T23:00:00.5Z",
            "2021-05-01",
            null
        ]),
        &[
            ("x>=2021", "1 2 3"),
            ("x=2021", "1 2 3"),
            ("x>2021", ""),
            ("x=2021-04-05", "1"),
            ("x='2021-04-05'", "1"),
            ("x=2021/4/5", "1"),
            ("x<=2021-04", "0 1 2"),
            ("x>2021-04", "3"),
            ("x!=2021-04", "0 3 4"),
            ("x=2021-04-30 23:00", "2"),
        ],
    );
}

#[test]
fn times_compare_and_sort_as_instants() {
    let times = json!([
        "2021-04-05T13:00:00+02:00",
        "2021-04-05T12:00:00.5Z",
        "2021-04-05T12:00:00Z",
        "2021-04-05 06:30:00 -0500",
        "Mon, 05 Apr 2021 10:00:00 GMT",
        "2021-04-05 12:00:00.000 UTC",
    ]);
    assert_matches(
        times.clone(),
        &[
            ("x=2021-04-05T14:00:00+02:00", "2 5"),
            ("x>2021-04-05T12:00:00Z", "1"),
        ],
    );
    assert_order(times.clone(), "4 0 3 2 5 1");
    assert!(
        store_column(times)
            .get_summary("x=2021-04-05")
            .ends_with("is read as UTC.")
    );
    assert_matches(
        json!(["2021-04-05T23:00:00-05:00", "2021-04-06T01:00:00-05:00"]),
        &[("x=2021-04-05", "0")],
    );
}

#[test]
fn unix_times_compare_with_dates() {
    for scale in [1_i64, 1000, 1_000_000, 1_000_000_000] {
        let times = [1_577_836_799 * scale, 1_617_624_000 * scale];
        assert_matches(
            json!(times),
            &[
                ("x>=2020-01-01", "1"),
                ("x=2019-12", "0"),
                ("x=2021-04-05T14:00:00+02:00", "1"),
            ],
        );
        let rows =
            times.map(|time| json!({"created_at": time, "size": time, "padding": "p".repeat(60)}));
        let stored = StoredValue::new(&json!(rows));
        stored.assert_counts(&[
            ("created_at<2021", "1 of 2"),
            ("created_at=2021", "1 of 2"),
            ("size>2021", "2 of 2"),
        ]);
        assert!(
            stored
                .get_summary("size<2021")
                .ends_with("use a date such as 2021-01-01.")
        );
    }
}

#[test]
fn pre_releases_clock_times_and_month_names_are_not_ordered_as_text() {
    let versions = json!([
        "1.10.0",
        "1.10.0-rc10",
        "2.0.0+b",
        "1.2.0-beta",
        "1.10.0-rc2"
    ]);
    assert_matches(
        versions.clone(),
        &[("x>=1.10.0", "0 2"), ("x>1.10.0-rc2", "0 1 2")],
    );
    assert_order(versions, "3 4 1 0 2");
    let times = json!(["10:15", "9:30", "1:05"]);
    assert_matches(times.clone(), &[("x>9:00", "0 1")]);
    assert_order(times, "2 1 0");
    let dates = json!(["Apr 3, 2022", "December 9, 2019", "1 Feb 2020"]);
    assert_matches(dates.clone(), &[("x>Jan 1, 2020", "0 2"), ("x=2019", "1")]);
    assert_order(dates, "1 2 0");
}

#[test]
fn operand_that_equals_no_value_is_explained() {
    for (values, condition, notice) in [
        (json!(["open", "closed"]), "x!=Open", "in another case"),
        (
            json!(["open", "closed"]),
            "x!=open|closed",
            "takes one value",
        ),
        (json!([1, 2]), "x=1,2", "takes one value"),
        (json!([[], ["a"]]), "x=null", "Empty values are [] here."),
        (json!([null, "a"]), r#"x="""#, "Empty values are null here."),
    ] {
        let summary = store_column(values).get_summary(condition);
        assert!(summary.contains(notice), "{condition}: {summary}");
    }
    let reply = store_column(json!([1, 2])).run_query(json!({"where": ["x=1", "x=2"]}));
    assert!(reply.contains("must meet all conditions"), "{reply}");
}

#[test]
fn formatted_numbers_compare_by_value() {
    assert_matches(
        json!(["9%", "85%", "100 %"]),
        &[("x>80", "1 2"), ("x>80%", "1 2"), ("x=85", "1")],
    );
    assert_matches(
        json!(["$1,200.50", "$99", "-$5", "$1.2M"]),
        &[("x>100", "0 3"), ("x<0", "2"), ("x=$1200.5", "0")],
    );
    assert_matches(
        json!(["1.234,50 €", "12,5 €", "1 000 €"]),
        &[("x>999", "0 2"), ("x=12.5", "1")],
    );
    assert_matches(
        json!(["1,000", 999, "12k"]),
        &[("x>=1,000", "0 2"), ("x=1000", "0")],
    );
    assert_matches(
        json!(["19.90", "01234", 1234]),
        &[("x=19.9", "0"), (r#"x="19.9""#, ""), ("x=1234", "2")],
    );
    assert_matches(
        json!([9007199254740993_u64, "1.000000000000000001", 1]),
        &[
            ("x>9007199254740992", "0"),
            ("x=9007199254740992", ""),
            ("x>1", "0 1"),
            ("x=1.0", "2"),
        ],
    );
    assert_matches(
        json!(["1.9.0", "1.10.2", "v2.0.0"]),
        &[("x>=1.10", "1 2"), ("x<1.10.0", "0")],
    );
    assert_order(json!(["1.10.2", "1.9", "1.9.1"]), "1 2 0");
}

#[test]
fn different_units_are_converted_or_rejected() {
    let sizes = json!(["2 GB", "500 MB", "1.5GiB", "0", "n/a"]);
    assert_matches(
        sizes.clone(),
        &[("x>1GB", "0 2"), ("x=0.5 gb", "1"), ("x<600MB", "1 3")],
    );
    assert_order(sizes.clone(), "3 1 2 0 4");
    assert_eq!(
        store_column(sizes).get_summary("x>1GB"),
        r#"2 of 5 rows match. 1 value could not be compared with "1GB", such as "n/a"."#
    );
    assert_order(json!(["1h30m", "45s", "2d", "900ms", "5m"]), "3 1 4 0 2");
    for values in [
        json!(["2 GB", "500 MB"]),
        json!(["2 GB", "500 MB", "0"]),
        json!(["$5", "€20"]),
    ] {
        assert!(
            store_column(values)
                .get_summary("x>10")
                .starts_with("error: ")
        );
    }
    let reply = store_column(json!(["$5", "€20"])).run_query(json!({"sort": "x"}));
    assert!(
        reply.contains(r#"incompatible units, such as "$5" and "€20""#),
        "{reply}"
    );
    assert_order(json!(["7C", "12A", "3d", "abc"]), "1 2 0 3");
}

#[test]
fn sort_places_numbers_before_text_and_missing_values_last() {
    let values = json!([
        "long text b",
        9007199254740993_u64,
        null,
        -2,
        "long text a",
        9007199254740992_u64,
        -0.5,
        "10"
    ]);
    assert_order(values.clone(), "3 6 7 5 1 4 0 2");
    assert_eq!(
        select_indexes(&store_column(values), json!({"sort": "-x"})),
        "1 5 7 6 3 0 4 2"
    );
}

#[test]
fn empty_values_booleans_and_containers_compare_exactly() {
    assert_matches(
        json!([[], {}, "", null, true, false, ["a", "b"], {"k": null, "e": ""}, "x and y=2"]),
        &[
            ("x=[]", "0"),
            ("x={}", "1"),
            (r#"x="""#, "2"),
            ("x=null", "3"),
            ("x!=null", "0 1 2 4 5 6 7 8"),
            ("x=True", "4"),
            ("x=false", "5"),
            ("x=b", "6"),
            ("x=[a, b]", "6"),
            (r#"x=["a","b"]"#, "6"),
            ("x='x and y=2'", "8"),
        ],
    );
    assert_matches(
        json!(["a\"b\n", "Vec<u8>"]),
        &[(r#"x="a\"b\n""#, "0"), ("x=`Vec<u8>`", "1")],
    );
}

#[test]
fn index_selects_one_item() {
    let values = json!([[{"qty": 1}, {"qty": 9}], [{"qty": 7}, {"qty": 2}], []]);
    assert_matches(
        values.clone(),
        &[
            ("x[0].qty>5", "1"),
            ("x[-1].qty>5", "0"),
            ("x[item 2].qty=2", "1"),
            ("x.qty>5", "0 1"),
        ],
    );
    let column = store_column(values);
    assert_eq!(
        select_indexes(&column, json!({"sort": "x[-1].qty"})),
        "1 0 2"
    );
    let reply = column.run_query(json!({"where": ["n=0"], "fields": ["n", "x[-1].qty"]}));
    assert!(
        reply.starts_with("|n|\"x[-1].qty\"|\n|-|-|\n|0|9|"),
        "{reply}"
    );
    column.assert_counts(&[(r#""x[-1].qty"=9"#, "1 of 3")]);
}

#[test]
fn impossible_comparison_is_an_error_with_a_sample() {
    for (values, condition, sample) in [
        (json!(["high", "low"]), "x>3", r#""high""#),
        (json!([1, 2]), "x=one", "1"),
        (json!([1, 0]), "x=true", "1"),
        (json!([null, true]), "x=1", "true"),
        (json!([16176, 16177]), "x>=2021-04-05", "16176"),
        (
            json!(["2021-04-05", "2021-04-06"]),
            "x>yesterday",
            r#""2021-04-05""#,
        ),
        (
            json!(["04/05/2021", "01/01/2022"]),
            "x>03/01/2021",
            r#""04/05/2021""#,
        ),
        (json!([0.85, 0.5]), "x>80%", "0.85"),
        (json!(["2 GB", "1 GB"]), "x>5s", r#""2 GB""#),
        (json!(["a", "b"]), "x=[]", r#""a""#),
        (json!([["a"], ["b"]]), "x>1", r#"["a"]"#),
    ] {
        let summary = store_column(values).get_summary(condition);
        assert!(
            summary.starts_with("error: ") && summary.contains(&format!("such as {sample}.")),
            "{condition}: {summary}"
        );
    }
    for condition in ["x=1 AND n=2", "x='a' or x='b'", "x>1&&x<5"] {
        assert!(
            store_column(json!([1, 2]))
                .get_summary(condition)
                .contains("combines several conditions")
        );
    }
}

#[test]
fn near_match_is_reported() {
    let column = store_column(json!(["Failed", "failed ", "timed out", "<b>*x*</b>"]));
    assert_eq!(
        column.get_summary("x=failed"),
        r#"0 of 4 rows match. 2 values would match in another case or with trimmed space: "Failed"."#
    );
    assert!(
        column
            .get_summary("x=timed*")
            .ends_with(r#"Use search to match part of "timed out"."#)
    );
    assert_eq!(column.get_summary("x=passed"), "0 of 4 rows match.");
    assert!(
        column
            .get_summary("x=Failed|passed")
            .contains("= takes one value.")
    );
    assert!(
        store_column(json!([{"a": {"b": 1}}, {}]))
            .get_summary("x={a.b: 1}")
            .contains("the entire list or object")
    );
    gfm::parse_blocks(&column.get_summary("x=<B>*X*</B>")).unwrap();
}

#[test]
fn search_does_not_return_a_false_zero() {
    let column = store_column(json!(["costs $5 (net)", {"lodash": "4.17"}, 500]));
    assert_eq!(select_indexes(&column, json!({"search": "$5 (net)"})), "0");
    assert_eq!(select_indexes(&column, json!({"search": "lodash"})), "1");
    assert!(
        column
            .run_query(json!({"search": "lodash"}))
            .ends_with("1 of 3 rows matches. The pattern matches only field names.")
    );
    assert!(
        column
            .run_query(json!({"search": "x: 500"}))
            .ends_with(r#"To test the field "x", use where."#)
    );
    assert_eq!(
        column.run_query(json!({"search": "absent"})),
        "0 of 3 rows match."
    );
    let escaped = store_column(json!([r"caf\u00e9 a\/b", "tea"]));
    assert_eq!(select_indexes(&escaped, json!({"search": "café a/b"})), "0");
    let log = StoredValue::new(&json!({"log": "first\nsecond\nthird\n".repeat(9)}));
    assert!(
        log.run_query(json!({"search": r"second\nthird"}))
            .ends_with("across lines, from line 2.")
    );
}

#[test]
fn printed_names_select_the_right_values() {
    let rows: Value = (0..4)
        .map(|n| {
            json!({
                "zip": format!("0{n}"), "avatar": format!("https://example.com/a/{}.png", n * 11 % 32), "lastSeen": n,
                "editor.font": n, "`a>b.": n, "size_(in, cm)": n, "p>0.5": n, "price (2)": n, "-x": -n, "env": [{"name": "TZ", "value": n}],
            })
        })
        .collect();
    let stored = StoredValue::new(&rows);
    for condition in [
        "zip (text)=01",
        r#"``"`a>b."``=1"#,
        r#""Size (in, Cm)"=1"#,
        "avatar (end)=1.png",
        "Last Seen=1",
        r#""editor.font"=1"#,
        "editor.font=1",
        "p>0.5=1",
        "price (2)=1",
        "env.TZ=1",
        "env.(value by name).TZ=1",
        "(row)=2",
    ] {
        stored.assert_counts(&[(condition, "1 of 4")]);
    }
    assert_eq!(
        parse_first_column(&stored.run_query(json!({"sort": "-x", "fields": ["(row)"]}))),
        ["4", "3", "2", "1"]
    );

    let tuples = StoredValue::new(&(0..20).map(|n| json!([n, n % 7, "abc"])).collect());
    assert!(
        tuples
            .run_query(json!({"sort": "-[1]"}))
            .contains("|-|\n|6|6|abc|\n|13|6|abc|")
    );
    assert_eq!(
        parse_first_column(&tuples.run_query(json!({"where": ["[1]=6"], "fields": ["[0]"]}))),
        ["6", "13"]
    );
    StoredValue::new(&json!({"ids": Vec::from_iter(0..50)}))
        .assert_counts(&[("(value)>47", "2 of 50"), ("ids>47", "2 of 50")]);
}

/// The headers of all tables in `markdown`, as they are printed.
fn parse_column_names(markdown: &str) -> BTreeSet<String> {
    let lines: Vec<&str> = markdown.lines().collect();
    let table_count = gfm::parse_blocks(markdown)
        .unwrap()
        .iter()
        .filter(|block| matches!(block, gfm::Block::Table(_)))
        .count();
    let is_delimiter =
        |line: &str| line.starts_with("|-|") && line.bytes().all(|byte| b"|-".contains(&byte));
    let headers: Vec<&str> = lines
        .windows(2)
        .filter(|pair| pair[0].starts_with('|') && is_delimiter(pair[1]))
        .map(|pair| pair[0])
        .collect();
    // A fenced text may imitate a table.
    if headers.len() != table_count {
        return BTreeSet::new();
    }
    let headers = headers
        .into_iter()
        .map(|header| header[1..header.len() - 1].replace("\\|", "\0"));
    headers
        .flat_map(|header| Vec::from_iter(header.split('|').map(|name| name.replace('\0', "\\|"))))
        .collect()
}

#[test]
fn every_printed_column_name_is_accepted() {
    let mut name_count = 0;
    let mut failures = Vec::new();
    for seed in get_seeds(80) {
        let value = ValueGenerator::new(seed).generate_value();
        let labels = if seed % 4 == 0 {
            Labels::TitleCase
        } else {
            Labels::Keys
        };
        let format = ToolOutputFormat::new().labels(labels);
        let names = parse_column_names(&format.auto_format(&value));
        let Some(stored) = StoredValue::try_store(&value, format) else {
            continue;
        };
        let stored = StoredValue {
            format: stored.format.max_chars(3000).max_rows(1),
            ..stored
        };
        // Names with notation are all tested, and plain names are sampled.
        let (plain, special): (Vec<_>, Vec<_>) = names
            .iter()
            .partition(|name| name.chars().all(char::is_alphanumeric));
        for name in special.into_iter().chain(plain.into_iter().take(3)) {
            name_count += 1;
            for arguments in [
                json!({"where": [format!("{name}!=null")]}),
                json!({"sort": name}),
                json!({"fields": [name]}),
            ] {
                let reply = stored.run_query(arguments.clone());
                let is_rejected =
                    reply.starts_with("error: ") && !reply.contains("incompatible units");
                if is_rejected || reply.contains("No field matches") {
                    failures.push(format!("seed {seed}: {arguments}: {reply:.100}"));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(name_count > 200, "{name_count}");
}

#[test]
fn diagnostics_do_not_reveal_hidden_values() {
    let row =
        json!({"pin": "SECRET", "note": "a SECRET", "body": r#"[{"pin": "SECRET", "k": 1}]"#});
    let format = ToolOutputFormat::new()
        .exclude(["pin"])
        .redact(|text| text.replace("a SECRET", "hidden").into());
    let stored = StoredValue::with_format(&Value::Array(vec![row; 9]), format);
    for condition in [
        "pin>1",
        "note>1",
        "note=secret",
        "body.pin=secret",
        "body>1",
        "k=1",
        "(value)=secret",
    ] {
        let reply = stored.run_query(json!({"where": [condition]}));
        assert!(!reply.contains("SECRET"), "{condition}: {reply}");
    }
    assert!(
        stored
            .run_query(json!({"search": "secret|pin"}))
            .starts_with("0 of 9 rows match.")
    );
}

#[test]
fn query_time_is_not_quadratic() {
    const ROW_COUNT: usize = 5_000;
    let children: Value = (0..ROW_COUNT).map(|id| json!({"id": id})).collect();
    let lists: Value = (0..ROW_COUNT)
        .map(|id| (format!("k{id}"), json!([{"id": id}])))
        .collect();
    let value = json!({"wide": [{"id": "p".repeat(100_000), "k".repeat(100_000): children}], "lists": lists});
    let stored = StoredValue::new(&value);
    let stored = StoredValue {
        format: stored.format.max_chars(1000),
        ..stored
    };
    let start = Instant::now();
    for condition in ["id=-1", "(parent id)=-1", "(path)=x", "missing=1"] {
        let summary = stored.get_summary(condition);
        assert!(
            summary.starts_with("0 of ") || summary.contains("unknown field"),
            "{summary}"
        );
    }
    assert!(
        start.elapsed() < Duration::from_secs(60),
        "{:?}",
        start.elapsed()
    );
}
