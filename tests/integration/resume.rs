//! The call that ends a truncation notice: where it resumes, and under which budget.
#![cfg(feature = "store")]

use serde_json::{Value, json};
use tool_output_format::{ErrorKind, Keep, ResultStore, ToolOutputFormat};

fn build_format() -> ToolOutputFormat {
    ToolOutputFormat::new()
        .max_chars(500)
        .result_store(ResultStore::new())
}

fn parse_call(reply: &str) -> Option<Value> {
    let (_, call) = reply.lines().last()?.split_once("read_result ")?;
    Some(serde_json::from_str(call).unwrap())
}

/// The first reply, and the pages that follow from its call.
fn collect_replies(format: &ToolOutputFormat, value: &Value) -> Vec<String> {
    let read_next = |reply: &String| Some(format.read_result(&parse_call(reply)?).unwrap());
    std::iter::successors(Some(format.auto_format(value)), read_next).collect()
}

fn extract_markers(replies: &[String]) -> Vec<usize> {
    let parts = replies
        .iter()
        .flat_map(|reply| reply.split("marker-").skip(1));
    parts.map(|part| part[..3].parse().unwrap()).collect()
}

fn generate_rows() -> Value {
    (0..200)
        .map(|index| json!({"id": format!("marker-{index:03}"), "odd": index % 2}))
        .collect()
}

#[test]
fn first_reply_and_pages_show_each_row_or_line_once() {
    let text: String = (0..200)
        .map(|index| format!("This is marker-{index:03} of the handbook.\n"))
        .collect();
    let values = [
        generate_rows(),
        json!({"items": generate_rows(), "total": 200}),
        json!({"path": "handbook.txt", "content": text}),
        json!(text),
    ];
    for value in values {
        for format in [
            build_format(),
            build_format().keep(Keep::Head),
            build_format().max_rows(7),
        ] {
            let replies = collect_replies(&format, &value);
            assert_eq!(
                extract_markers(&replies),
                Vec::from_iter(0..200),
                "{replies:#?}"
            );
        }
    }
}

#[test]
fn call_resumes_at_the_first_row_that_was_shortened() {
    let mut rows = generate_rows();
    rows[2]["odd"] = json!("a long remark ".repeat(20));
    let replies = collect_replies(&build_format(), &rows);
    assert!(extract_markers(&replies[..1]).len() > 3, "{replies:#?}");
    assert_eq!(extract_markers(&replies[1..]), Vec::from_iter(2..200));
}

#[test]
fn call_starts_at_the_top_if_a_field_before_the_rows_was_omitted() {
    let value = json!({"about": "a long remark ".repeat(20), "items": generate_rows()});
    let replies = collect_replies(&build_format(), &value);
    assert!(
        replies[1].contains(&"a long remark ".repeat(19)),
        "{replies:#?}"
    );
}

#[test]
fn query_added_to_the_call_covers_the_rows_already_shown() {
    let format = build_format();
    let mut call = parse_call(&format.auto_format(&generate_rows())).unwrap();
    call["where"] = json!(["id=marker-001"]);
    assert_eq!(extract_markers(&[format.read_result(&call).unwrap()]), [1]);
}

#[test]
fn page_has_the_budget_of_the_storing_call_unless_the_reader_has_its_own() {
    let reader = ToolOutputFormat::new().result_store(ResultStore::new());
    let formatted = reader
        .clone()
        .max_chars(500)
        .try_format(&generate_rows())
        .unwrap();
    let call = json!({"id": formatted.get_result_id().unwrap()});
    assert!((400..=500).contains(&reader.read_result(&call).unwrap().len()));
    assert!((900..=1000).contains(&reader.max_chars(1000).read_result(&call).unwrap().len()));
}

#[test]
fn notice_says_when_a_result_is_too_large_to_store() {
    let format = build_format().result_store(ResultStore::new().max_bytes(2000));
    for value in [
        generate_rows(),
        json!("A line of a long document.\n".repeat(200)),
    ] {
        let formatted = format.try_format(&value).unwrap();
        assert!(
            formatted
                .text()
                .ends_with("The rest is too large to store."),
            "{formatted}"
        );
        assert_eq!(formatted.get_result_id(), None);
    }
}

#[test]
fn unknown_id_names_both_causes() {
    let id = build_format()
        .try_format(&generate_rows())
        .unwrap()
        .get_result_id()
        .unwrap()
        .to_owned();
    let error = build_format().read_result(&json!({"id": id})).unwrap_err();
    let message = error.to_string();
    assert_eq!(error.kind(), ErrorKind::UnknownResult);
    assert!(
        message.contains("another server") && message.contains("expired"),
        "{message}"
    );
}
