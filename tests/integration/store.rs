//! `read_result` reaches everything that truncation omitted, and nothing that was hidden.
#![cfg(feature = "store")]

use std::time::Duration;

use crate::common::generate::ValueGenerator;
use crate::common::words::{UniqueTokenGenerator, extract_token_ids};
use crate::common::{get_seeds, gfm};
use serde_json::{Value, json};
use tool_output_format::mcp::Adapter;
use tool_output_format::{ErrorKind, Registry, ResultStore, ToolOutputFormat};

fn build_format_with_limit(max_chars: usize) -> ToolOutputFormat {
    ToolOutputFormat::new()
        .max_chars(max_chars)
        .result_store(ResultStore::new())
}

/// The arguments of the `read_result` call at the end of `text`.
fn parse_next_call(text: &str) -> Option<Value> {
    let (_, json) = text.lines().last()?.split_once("read_result ")?;
    Some(serde_json::from_str(json).unwrap())
}

/// `first_page`, and the reply to each page's next call.
fn collect_pages(format: &ToolOutputFormat, first_page: String) -> Vec<String> {
    let read_next_page =
        |page: &String| parse_next_call(page).map(|call| format.read_result(&call).unwrap());
    std::iter::successors(Some(first_page), read_next_page).collect()
}

/// The pages of the stored result from its start, or only `first_reply` if it was not truncated.
fn read_all_pages(format: &ToolOutputFormat, first_reply: &str) -> Vec<String> {
    match parse_next_call(first_reply) {
        Some(call) => collect_pages(
            format,
            format.read_result(&json!({"id": call["id"]})).unwrap(),
        ),
        None => vec![first_reply.to_owned()],
    }
}

/// Formats `value`, and calls `read_result` with its id and `arguments`.
fn query_stored_result(format: &ToolOutputFormat, value: &Value, mut arguments: Value) -> String {
    arguments["id"] = parse_next_call(&format.auto_format(value)).unwrap()["id"].clone();
    format
        .read_result(&arguments)
        .unwrap_or_else(|error| format!("error: {error}"))
}

fn build_requests() -> Value {
    let build_row = |id: usize| json!({"id": id, "ms": id * 37 % 1000, "user": {"login": format!("u{}", id % 50)}});
    json!({"items": (0..1000).map(build_row).collect::<Value>(), "next": "c"})
}

#[test]
fn pages_contain_every_value_exactly_once() {
    for seed in get_seeds(120) {
        let mut generator = UniqueTokenGenerator::new(seed);
        let value = if seed % 4 == 0 {
            generator.generate_pageable_value()
        } else {
            generator.generate_arbitrary_value(4)
        };
        let max_chars = generator.rng.usize(400..2000);
        let format = build_format_with_limit(max_chars);
        let first_reply = format.auto_format(&value);
        let pages = read_all_pages(&format, &first_reply);
        assert!(
            pages
                .iter()
                .chain([&first_reply])
                .all(|page| page.chars().count() <= max_chars)
        );
        let mut token_ids: Vec<usize> = pages
            .iter()
            .flat_map(|page| extract_token_ids(page))
            .collect();
        token_ids.sort_unstable();
        assert!(
            token_ids == Vec::from_iter(0..generator.token_count),
            "{seed}: {pages:#?}"
        );
    }
}

#[test]
fn pages_are_valid_markdown_within_the_budget() {
    for seed in get_seeds(150) {
        let mut generator = ValueGenerator::new(seed);
        let (value, max_chars) = (generator.generate_value(), generator.0.usize(900..3000));
        let format = build_format_with_limit(max_chars);
        for page in collect_pages(&format, format.auto_format(&value)) {
            assert!(page.chars().count() <= max_chars);
            gfm::parse_blocks(&page).unwrap_or_else(|error| panic!("{error}\n{page}"));
        }
    }
}

#[test]
fn word_longer_than_a_page_is_split() {
    let (format, word) = (build_format_with_limit(300), "é".repeat(2000));
    let pages = read_all_pages(&format, &format.auto_format(&json!({"a": word})));
    assert_eq!(pages.concat().matches('é').count(), 2000);
}

#[test]
fn query_filters_sorts_and_projects_a_flat_list() {
    let (format, value) = (build_format_with_limit(300), build_requests());
    let run_query = |arguments| query_stored_result(&format, &value, arguments);
    let expected = "|id|ms|user.login|\n|-|-|-|\n|731|47|u31|\n\n1 of 1000 rows matches.";
    assert_eq!(run_query(json!({"where": ["id=731"]})), expected);
    assert_eq!(
        run_query(json!({"where": "items[].id == 731", "path": null, "search": ""})),
        expected
    );
    assert_eq!(run_query(json!({"where": ["(row)=732"]})), expected);
    assert_eq!(
        run_query(
            json!({"where": ["ms>=990", "user.login!=u27"], "sort": "-ms", "fields": ["ms"], "offset": 7})
        ),
        "|ms|\n|-|\n|991|\n|990|\n\n9 of 1000 rows match. Showing rows 8-9 of 9. This is the end."
    );
    assert_eq!(
        run_query(json!({"where": ["ms>5000"]})),
        "0 of 1000 rows match."
    );
    assert_eq!(run_query(json!({"fields": ["next"]})), "- next: c");
    assert!(
        run_query(json!({"sort": "-ms", "fields": "items.ms"})).contains("|999|\n|998|\n|997|")
    );
    assert!(run_query(json!({"path": "items.user.login"})).starts_with("- u0\n- u1\n"));
    assert!(run_query(json!({"search": "^U49$"})).contains("20 of 1000 rows match."));
}

#[test]
fn unknown_field_among_known_fields_is_reported() {
    let (format, value) = (build_format_with_limit(300), build_requests());
    let run_query = |fields: [&str; 2]| {
        query_stored_result(
            &format,
            &value,
            json!({"where": ["id=3"], "fields": fields}),
        )
    };
    assert_eq!(
        run_query(["ms", "user.logn"]),
        "|ms|\n|-|\n|111|\n\nNo field matches user.logn.\n\n1 of 1000 rows matches."
    );
    assert!(!run_query(["items[].ms", "user.login"]).contains("No field"));
    assert!(run_query(["ms", &"x".repeat(400)]).starts_with("|ms|\n|-|\n|111|"));
    let outside_rows = query_stored_result(&format, &value, json!({"fields": ["next", "totl"]}));
    assert_eq!(outside_rows, "- next: c\n\nNo field matches totl.");
}

#[test]
fn page_capacity_is_independent_of_result_size() {
    let page = query_stored_result(
        &build_format_with_limit(300),
        &build_requests(),
        json!({"offset": 500}),
    );
    assert!(page.capacity() < 2000, "{}", page.capacity());
}

#[test]
fn fields_apply_to_an_object_that_has_more_of_them_than_its_rows() {
    let env: Value = (0..99).map(|n| json!({"name": format!("V{n}")})).collect();
    let job = json!({"env": env, "image": "alpine", "name": "build"});
    let format = build_format_with_limit(300);
    let both = query_stored_result(&format, &job, json!({"fields": ["image", "name"]}));
    assert_eq!(both, "- image: alpine\n- name: build");
    assert!(query_stored_result(&format, &job, json!({"fields": ["name"]})).contains("|V0|"));
    let named = json!({"path": "jobs[0]", "fields": ["name"]});
    assert_eq!(
        query_stored_result(&format, &json!({"jobs": [job]}), named),
        "- name: build"
    );
}

#[test]
fn index_in_path_selects_one_item() {
    let (format, mut value) = (build_format_with_limit(300), build_requests());
    value["a[0]"] = json!({"b": [[1, 2], [3, 4]]});
    let run_query = |path| query_stored_result(&format, &value, json!({"path": path}));
    assert_eq!(
        run_query("items[731]"),
        "- id: 731\n- ms: 47\n- user.login: u31"
    );
    assert_eq!(run_query("$.items[-1].user"), "- login: u49");
    assert_eq!(run_query(r#""a[0]".b[1][0]"#), "3");
    assert_eq!(run_query("a[0]"), "- b: [[1, 2], [3, 4]]");
    assert!(
        run_query("items[1000]")
            .contains(r#"index [1000] of "items[1000]" is out of range for a list of 1000"#)
    );
    assert!(run_query("items[0].name").contains("The fields are id, ms, user"));
}

#[test]
fn next_call_repeats_the_query() {
    let (format, value) = (build_format_with_limit(300), build_requests());
    let pages = collect_pages(
        &format,
        query_stored_result(
            &format,
            &value,
            json!({"where": ["ms<500"], "sort": "ms", "fields": ["ms"]}),
        ),
    );
    let cells = pages.iter().flat_map(|page| page.lines());
    let numbers: Vec<usize> = cells
        .filter_map(|line| line.trim_matches('|').parse().ok())
        .collect();
    assert_eq!(numbers, Vec::from_iter(0..500));
}

#[test]
fn search_numbers_lines_and_offset_counts_lines() {
    let log: String = (1..=900)
        .map(|n| format!("step {n}{}\n", if n == 500 { " Quux" } else { "" }))
        .collect();
    let (format, run) = (
        build_format_with_limit(400),
        json!({"exit_code": 0, "stdout": log}),
    );
    assert_eq!(
        query_stored_result(&format, &run, json!({"search": "quux"})),
        "- stdout:\n```\n497- step 497\n498- step 498\n499- step 499\n500: step 500 Quux\n\
         501- step 501\n502- step 502\n503- step 503\n```\n\n1 of 900 lines matches."
    );
    let end = query_stored_result(&format, &run, json!({"path": "stdout", "offset": 898}));
    assert_eq!(
        end,
        "```\nstep 899\nstep 900\n```\n\nShowing lines 899-900 of 900. This is the end."
    );
}

#[test]
fn search_shows_match_context_in_a_long_line() {
    let (format, filler) = (build_format_with_limit(900), "é ".repeat(5000));
    let line = format!("{filler}Quux{filler}quux");
    for value in [json!(line), json!({"a": format!("{filler}\n{line}\nend")})] {
        let text = query_stored_result(&format, &value, json!({"search": "quux"}));
        assert!(
            text.contains(":14851: é ") && text.contains(" Quuxé ") && text.contains(" quux\n"),
            "{text}"
        );
        assert!(text.ends_with("after line:column."), "{text}");
    }

    let line = format!("%{}", "-".repeat(400)).repeat(150);
    let pages = collect_pages(
        &format,
        query_stored_result(&format, &line.into(), json!({"search": "%-"})),
    );
    // Each page but the last repeats the pattern in its next call.
    assert_eq!(pages.concat().matches('%').count(), 150 + pages.len() - 1);
}

#[test]
fn search_finds_the_item_in_a_long_list_inside_a_row() {
    let files: Value = (0..500)
        .map(|n| json!({"name": format!("f{n}.c")}))
        .collect();
    let tree = json!([{"name": "Makefile"}, {"children": files, "name": "src"}]);
    let text = query_stored_result(
        &build_format_with_limit(400),
        &tree,
        json!({"search": "f450"}),
    );
    assert!(
        text.contains("f450.c") && text.contains("src") && !text.contains("f449"),
        "{text}"
    );
    assert!(
        text.ends_with("Long lists inside show only the items that match."),
        "{text}"
    );
}

#[test]
fn named_columns_and_map_keys_are_queryable() {
    let rows: Value = (0..300).map(|id| json!([id, format!("c{id}")])).collect();
    let (format, table) = (
        build_format_with_limit(300),
        json!({"columns": ["id", "city"], "rows": rows}),
    );
    assert!(
        query_stored_result(&format, &table, json!({"where": ["city=c250"]}))
            .starts_with("|id|city|\n|-|-|\n|250|c250|")
    );
    assert!(
        collect_pages(&format, format.auto_format(&table))
            .iter()
            .all(|page| page.contains("city"))
    );

    let map = Value::Object(
        (0..300)
            .map(|n| (format!("k{n}"), json!({"a": n, "b": "x"})))
            .collect(),
    );
    assert!(
        query_stored_result(
            &format,
            &map,
            json!({"where": ["(key)=k250"], "fields": ["a"]})
        )
        .starts_with("- k250.a: 250")
    );
}

#[test]
fn invalid_call_returns_a_short_error_that_names_the_argument() {
    let (format, value) = (build_format_with_limit(300), build_requests());
    for (arguments, expected) in [
        (
            json!({"unknown": 5}),
            r#"unknown argument "unknown". Call it as"#,
        ),
        (
            json!({"offset": -1}),
            "offset must be a non-negative integer, not -1",
        ),
        (
            json!({"offset": 1000}),
            "offset 1000 is past the end of 1000 rows",
        ),
        (
            json!({"part": 99_999_999}),
            "invalid part 99999999 for offset 0",
        ),
        (json!({"where": [1]}), "where must be a list"),
        (
            json!({"where": ["ms"]}),
            r#"where: invalid condition "ms". Write a field"#,
        ),
        (
            json!({"where": ["time>1"]}),
            r#"where: unknown field "time". The fields are id, ms, user, user.login."#,
        ),
        (json!({"sort": "time"}), r#"sort: unknown field "time""#),
        (
            json!({"fields": ["time"]}),
            r#"fields: unknown field "time". The fields are items, next, items.id"#,
        ),
        (
            json!({"path": "rows"}),
            "The fields are items, next, items.id",
        ),
        (
            json!({"path": "next", "sort": "id"}),
            r#"sort: "id" requires rows"#,
        ),
        (
            json!({"search": "a("}),
            r#"search: invalid regular expression "a(": unclosed group."#,
        ),
        (json!({"search": r"(\w{99}){99}"}), "exceeds size limit"),
        (
            json!({"search": "a".repeat(9999)}),
            "has 9999 bytes, and the limit is 500",
        ),
    ] {
        let text = query_stored_result(&format, &value, arguments);
        assert!(
            text.starts_with("error: ") && text.contains(expected) && text.len() < 300,
            "{text}"
        );
    }
    let get_error_kind = |arguments| format.read_result(&arguments).unwrap_err().kind();
    assert_eq!(
        [json!([]), json!({}), json!({"id": 7})].map(get_error_kind),
        [ErrorKind::InvalidArguments; 3]
    );
    assert_eq!(
        get_error_kind(json!({"id": "abc"})),
        ErrorKind::UnknownResult
    );
}

#[test]
fn no_query_reveals_what_was_hidden() {
    let rows: Value = (0..200)
        .map(|id| json!({"id": id, "name": format!("n{id}"), "pin": "SECRET"}))
        .collect();
    let registry = Registry::new();
    registry.register_formatter("tool", |rows: &Vec<Value>| {
        rows.iter()
            .map(|row| format!("{}\n", row["name"]))
            .collect()
    });
    for format in [
        build_format_with_limit(200).exclude(["pin"]),
        build_format_with_limit(200).fields(["id", "name"]),
        build_format_with_limit(200).redact(|text| text.replace("SECRET", "-").into()),
        build_format_with_limit(200).registry(registry),
    ] {
        let pages = collect_pages(&format, format.format_for_tool("tool", &rows));
        assert!(pages.concat().contains("n199") && !pages.concat().contains("SECRET"));
        let id = &parse_next_call(&pages[0]).unwrap()["id"];
        let found = format
            .read_result(&json!({"id": id, "search": "SECRET"}))
            .unwrap();
        assert!(found.starts_with("0 of 200 "), "{found}");
        let found = format.read_result(&json!({"id": id, "where": ["pin=SECRET"]}));
        assert!(found.is_err() || found.unwrap().starts_with("0 of 200 "));
    }
}

#[test]
fn truncated_error_is_stored() {
    let (format, message) = (
        build_format_with_limit(200),
        (0..99).map(|n| format!("R{n}Z\n")).collect::<String>(),
    );
    let pages = read_all_pages(&format, &format.format_error(message, None));
    assert_eq!(extract_token_ids(&pages.concat()), Vec::from_iter(0..99));
}

#[test]
fn equal_result_has_the_same_id_in_one_store_only() {
    let (format, value) = (build_format_with_limit(300), build_requests());
    assert_eq!(
        format.auto_format(&value),
        format.clone().auto_format(&value)
    );
    assert_ne!(
        format.auto_format(&value),
        build_format_with_limit(300).auto_format(&value)
    );
    assert_ne!(
        parse_next_call(&format.auto_format(&value)),
        parse_next_call(&format.auto_format(&value["items"]))
    );
}

#[test]
fn result_that_fits_or_exceeds_store_capacity_has_no_id() {
    assert_eq!(
        build_format_with_limit(300).auto_format(&[1, 2]),
        "- 1\n- 2"
    );
    let small = build_format_with_limit(300).result_store(ResultStore::new().max_bytes(10_000));
    assert_eq!(parse_next_call(&small.auto_format(&build_requests())), None);
}

#[test]
fn idle_result_expires() {
    let format =
        build_format_with_limit(300).result_store(ResultStore::new().idle_time(Duration::ZERO));
    assert!(
        query_stored_result(&format, &build_requests(), json!({}))
            .contains("no result has this id")
    );
}

#[test]
fn notice_with_call_respects_every_limit() {
    let value = build_requests();
    for max_chars in 0..200 {
        let text = build_format_with_limit(max_chars)
            .auto_format(&value["items"].as_array().unwrap()[..40]);
        assert!(
            text.chars().count() <= max_chars
                && parse_next_call(&text).is_some() == (max_chars >= 34),
            "{max_chars}: {text}"
        );
    }
}

#[test]
fn json_file_is_paged_as_text_and_queried_as_data() {
    let file = format!("{:#}", build_requests());
    let format = build_format_with_limit(400).exclude(["login"]);
    let result = json!({"content": [{"type": "text", "text": file}]}).to_string();
    let tool_call = Adapter::new(format.clone()).call("read", r#"{"path": "requests.json"}"#);
    let result = tool_call.unwrap().rewrite_result(&result).unwrap();
    let result: Value = serde_json::from_str(&result).unwrap();
    let first = result["content"][0]["text"].as_str().unwrap();
    assert!(
        first.contains(&file[..40]) && first.contains("It is JSON"),
        "{first}"
    );

    let run_query = |mut arguments: Value| {
        arguments["id"] = parse_next_call(first).unwrap()["id"].clone();
        format.read_result(&arguments).unwrap()
    };
    assert!(run_query(json!({})).contains(&file[..40]));
    assert!(run_query(json!({"search": "next"})).contains(r#":   "next": "c""#));
    assert_eq!(
        run_query(json!({"where": ["id=731"], "fields": ["ms"]})),
        "|ms|\n|-|\n|47|\n\n1 of 1000 rows matches."
    );
    assert!(!run_query(json!({"path": "items.user"})).contains("u1"));
}

#[test]
fn json_lines_that_are_stored_as_text_are_queried_as_rows() {
    let lines: String = (0..300).map(|id| format!("{{\"id\":{id}}}\n")).collect();
    let format = build_format_with_limit(300).exact_text(true);
    let found = query_stored_result(&format, &lines.into(), json!({"where": ["id>298"]}));
    assert_eq!(found, "|id|\n|-|\n|299|\n\n1 of 300 rows matches.");
}
