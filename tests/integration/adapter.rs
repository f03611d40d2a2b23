//! How the adapter rewrites the results that real servers send, as JSON and without an SDK.

use std::borrow::Cow;

use serde_json::{Value, json};
use tool_output_format::mcp::Adapter;
use tool_output_format::{Keep, Registry, TableStyle, ToolOutputFormat};

const TABLE: &str = "|id|name|\n|-|-|\n|1|Ada|\n|2|Bo|\n|3|Cy|";

fn build_default_format() -> ToolOutputFormat {
    ToolOutputFormat::new()
}

fn build_redacting_format() -> ToolOutputFormat {
    let redact = |text: &str| text.replace("sk-live", "[key]");
    build_default_format()
        .exclude(["api_key"])
        .redact(move |text| Cow::Owned(redact(text)))
}

fn build_users() -> Vec<Value> {
    let user = |(id, name)| json!({"api_key": "hush", "id": id, "name": name});
    (1..).zip(["Ada", "Bo", "Cy"]).map(user).collect()
}

fn build_blocks(texts: &[impl AsRef<str>]) -> Value {
    let block = |text: &str| json!({"type": "text", "text": text});
    texts.iter().map(AsRef::as_ref).map(block).collect()
}

/// The result that the client gets, as JSON text.
fn rewrite_result_json(format: ToolOutputFormat, arguments: Value, result: &str) -> String {
    let call = Adapter::new(format).call("lookup", &arguments.to_string());
    let rewritten = call.unwrap().rewrite_result(result);
    rewritten.unwrap_or_else(|| result.to_owned())
}

fn rewrite_result(format: ToolOutputFormat, arguments: Value, result: &Value) -> Value {
    serde_json::from_str(&rewrite_result_json(format, arguments, &result.to_string())).unwrap()
}

fn get_texts(result: &Value) -> Vec<String> {
    let blocks = result["content"].as_array().unwrap().iter();
    let texts: Vec<String> = blocks
        .filter_map(|block| Some(block["text"].as_str()?.to_owned()))
        .collect();
    let first_json = texts
        .first()
        .and_then(|text| serde_json::from_str::<Value>(text).ok());
    if first_json.is_none_or(|json| json.is_object()) {
        assert_eq!(result.get("structuredContent"), None);
    }
    texts
}

fn format_texts(format: ToolOutputFormat, result: Value) -> Vec<String> {
    get_texts(&rewrite_result(format, json!({}), &result))
}

fn build_error_result(texts: &[&str]) -> Value {
    json!({"content": build_blocks(texts), "isError": true})
}

#[test]
fn one_block_per_item_becomes_one_table() {
    let items: Vec<String> = build_users()
        .iter()
        .map(|user| format!("{user:#}"))
        .collect();
    let wrapped =
        json!({"content": build_blocks(&items), "structuredContent": {"result": build_users()}});
    assert_eq!(format_texts(build_redacting_format(), wrapped), [TABLE]);
    let beside = |structured: Value| json!({"content": build_blocks(&items), "structuredContent": structured});
    assert_eq!(
        format_texts(build_redacting_format(), beside(build_users().into())),
        [TABLE]
    );
    assert_eq!(
        format_texts(build_redacting_format(), beside(json!({"id": 9}))),
        [TABLE, "- id: 9"]
    );
    assert_eq!(
        format_texts(
            build_redacting_format(),
            json!({"content": build_blocks(&items)})
        ),
        [TABLE]
    );
}

#[test]
fn other_python_values_are_shown_once() {
    let cases: [(&[&str], Value, &str); 8] = [
        (&["Saved."], json!("Saved."), "Saved."),
        (&["5"], json!(5), "5"),
        (&["a", "b"], json!(["a", null, "b"]), "- a\n- null\n- b"),
        (&["{\"id\": 1}"], json!([{"id": 1}]), "|id|\n|-|\n|1|"),
        (&["{\"id\": 1}"], json!({"id": 1}), "- id: 1"),
        (&["{\"id\": 1}"], json!("{\"id\": 1}"), "- id: 1"),
        (&[], json!([]), "No results returned."),
        (&[], json!(null), "No results returned."),
    ];
    for (sent, value, expected) in cases {
        let result = json!({"content": build_blocks(sent), "structuredContent": {"result": value}});
        assert_eq!(format_texts(build_default_format(), result), [expected]);
    }
    let grid = json!([[1, 2], [3, 4]]);
    let result = json!({"content": build_blocks(&["1", "2", "3", "4"]), "structuredContent": {"result": grid}});
    assert_eq!(
        format_texts(build_default_format(), result),
        [build_default_format().auto_format(&grid)]
    );
}

#[test]
fn objects_that_are_not_rows_stay_separate() {
    let result = json!({"content": build_blocks(&["{\"id\":1}", "{\"next\":\"c2\"}"])});
    assert_eq!(
        format_texts(build_default_format(), result),
        ["- id: 1", "- next: c2"]
    );

    let mut content = build_blocks(&["{\"page\":1}", "", "{\"page\":2}"]);
    content[1] = json!({"type": "image", "data": "aGk=", "mimeType": "image/png"});
    assert_eq!(
        format_texts(build_default_format(), json!({"content": content})),
        ["- page: 1", "- page: 2"]
    );
}

#[test]
fn text_that_the_structured_content_repeats_is_shown_once() {
    let cases = [
        (json!({"content": "Saved."}), "Saved."),
        (json!({}), "Saved."),
        (json!(null), "Saved."),
        (json!({"content": build_blocks(&["Saved."])}), "Saved."),
        (
            json!({"id": 7, "note": "Saved."}),
            "- id: 7\n- note: Saved.",
        ),
    ];
    for (structured, expected) in cases {
        let result = json!({"content": build_blocks(&["Saved."]), "structuredContent": structured});
        assert_eq!(format_texts(build_default_format(), result), [expected]);
    }
    let page = json!({"content": build_blocks(&["[1, 2]"]), "structuredContent": {"ids": [1, 2], "next": 3}});
    assert_eq!(
        format_texts(build_default_format(), page),
        ["- ids: [1, 2]\n- next: 3"]
    );

    let image = json!([{"type": "image", "data": "aGk=", "mimeType": "image/png"}]);
    let result = json!({"content": image, "structuredContent": {"content": image}});
    assert_eq!(
        rewrite_result(build_default_format(), json!({}), &result),
        json!({"content": image})
    );
}

#[test]
fn json_file_that_the_arguments_name_is_exact() {
    let file = "\u{feff}{\r\n\t\"price\": 1.10,\r\n\t\"api_key\": \"hush\"\r\n}\r\n";
    let result = json!({"content": build_blocks(&[file]), "structuredContent": {"content": file}});
    let read = |format, arguments| get_texts(&rewrite_result(format, arguments, &result)).concat();
    for arguments in [
        json!({"path": "app/Package.JSON"}),
        json!({"paths": ["C:\\app\\.babelrc"]}),
        json!({"command": "cat composer.lock"}),
    ] {
        assert_eq!(read(build_default_format(), arguments.clone()), file);
        let shown = read(build_redacting_format(), arguments);
        assert!(
            shown.contains("\"price\": 1.10") && !shown.contains("hush"),
            "{shown}"
        );
    }
    assert_eq!(
        read(build_default_format().exact_text(true), json!({})),
        file
    );

    let as_data = "- price: 1.10\n- api_key: hush";
    assert_eq!(
        read(
            build_default_format(),
            json!({"path": "app.json/src", "query": "json"})
        ),
        as_data
    );
    assert_eq!(
        read(
            build_default_format().fields(["price"]),
            json!({"path": "a.json"})
        ),
        "- price: 1.10"
    );
}

#[test]
fn json_file_is_truncated_and_escaped_as_html() {
    let file = format!("{:#}", json!(vec!["<script>"; 200]));
    let result = json!({"content": build_blocks(&[&file])});
    let read =
        |format| get_texts(&rewrite_result(format, json!({"path": "a.json"}), &result)).concat();
    let truncated = read(build_default_format().max_chars(300));
    assert!(
        truncated.len() <= 300 && truncated.contains("[\n  \"<script>\",\n"),
        "{truncated}"
    );
    assert!(!read(build_default_format().table_style(TableStyle::Html)).contains("<script>"));
}

#[test]
fn ui_tool_keeps_its_structure_and_loses_its_secrets() {
    let list = r#"{"tools": [{"name": "chart", "outputSchema": {}, "_meta": {"ui": {"resourceUri": "ui://a"}}}]}"#;
    let data = json!({"users": build_users()});
    let result = json!({"content": build_blocks(&[data.to_string()]), "structuredContent": data});
    let rewrite = |format| {
        let mut adapter = Adapter::new(format);
        assert_eq!(adapter.rewrite_tool_list(list), None);
        adapter
            .call("chart", "{}")
            .unwrap()
            .rewrite_result(&format!("{result:#}"))
    };
    assert_eq!(rewrite(build_default_format().max_chars(1000)), None);
    let truncated: Value =
        serde_json::from_str(&rewrite(build_default_format().max_chars(90)).unwrap()).unwrap();
    assert!(truncated["content"][0]["text"].as_str().unwrap().len() <= 90);
    assert_eq!(truncated["structuredContent"], data);

    let shown = rewrite(build_redacting_format()).unwrap();
    assert!(!shown.contains("hush"), "{shown}");
    let shown: Value = serde_json::from_str(&shown).unwrap();
    assert_eq!(shown["structuredContent"]["users"][2]["name"], "Cy");
}

#[test]
fn block_for_the_user_is_outside_the_budget_and_never_the_only_copy() {
    let for_user =
        |text: &str| json!({"type": "text", "text": text, "annotations": {"audience": ["user"]}});
    let preview = "A preview for the person. ".repeat(40);
    let rows = json!(build_users()).to_string();
    let result = json!({"content": [for_user(&preview), build_blocks(&[&rows])[0]]});
    assert_eq!(
        format_texts(build_redacting_format().max_chars(TABLE.len()), result),
        [&preview, TABLE]
    );

    let result = json!({"content": [for_user(&rows)], "structuredContent": build_users()});
    let result = rewrite_result(build_redacting_format(), json!({}), &result);
    assert_eq!(
        result["content"],
        json!([for_user(TABLE), build_blocks(&[TABLE])[0]])
    );
}

#[test]
fn blank_error_result_reports_the_failure() {
    let expected = ["**Error in lookup:** the call failed, and the tool gave no reason"];
    for blank in [&[][..], &[""], &["{}"], &["null"], &[" [ ] ", "\"\""]] {
        assert_eq!(
            format_texts(build_default_format(), build_error_result(blank)),
            expected
        );
    }
    for blank in [json!({}), json!(null), json!({"result": null})] {
        assert_eq!(
            format_texts(
                build_default_format(),
                json!({"structuredContent": blank, "isError": true})
            ),
            expected
        );
    }
}

#[test]
fn error_result_starts_by_reporting_the_failure_once() {
    let cases: [(&[&str], &[&str]); 5] = [
        (&["no such user"], &["**Error in lookup:** no such user"]),
        (&["Error: no such user"], &["Error: no such user"]),
        (&["MCP error -32602: bad"], &["MCP error -32602: bad"]),
        (
            &["{\"code\":5}"],
            &["**Error in lookup:** the call failed\n\n- code: 5"],
        ),
        (
            &["Errors are rare.", "Try later."],
            &[
                "**Error in lookup:** the call failed\n\nErrors are rare.",
                "Try later.",
            ],
        ),
    ];
    for (sent, expected) in cases {
        assert_eq!(
            format_texts(build_default_format(), build_error_result(sent)),
            expected
        );
    }

    let log = format!("Error: it broke\n{}", "All is well here.\n".repeat(99));
    let rows = json!(vec![build_users(); 40]).to_string();
    for sent in [&[&*log][..], &[&rows], &[&log, &rows]] {
        for limit in [120, 200, 400] {
            let format = build_default_format().max_chars(limit).keep(Keep::Tail);
            let text = format_texts(format, build_error_result(sent)).join("\n\n");
            assert!(
                text.starts_with("**Error") && text.chars().count() <= limit,
                "{text}"
            );
        }
    }
}

#[test]
fn unmatched_fields_hide_the_data_and_report_the_status() {
    let format = || build_default_format().fields(["id"]);
    let data = r#"{"api_key": "hush", "message": "Too many calls"}"#;
    let success = rewrite_result(
        format(),
        json!({}),
        &json!({"content": build_blocks(&[data])}),
    );
    let text = get_texts(&success).concat();
    assert!(
        text.starts_with("Success") && text.contains("message"),
        "{text}"
    );
    assert!(!text.contains("hush") && success.get("isError").is_none());

    let prefix = "**Error in lookup:** the call failed\n\n";
    assert_eq!(
        format_texts(format(), build_error_result(&[data])),
        [format!("{prefix}- message: Too many calls")]
    );
    let text = format_texts(format(), build_error_result(&[r#"{"api_key": "hush"}"#])).concat();
    assert!(text.starts_with(prefix) && !text.contains("hush"), "{text}");
}

#[test]
fn secrets_are_hidden_in_every_kind_of_block() {
    let data = r#"{"id":1,"api_key":"hush","url":"db://sk-live@host"}"#;
    // The blob is `{"api_key":"hush"}`.
    let blob = "eyJhcGlfa2V5IjoiaHVzaCJ9";
    let content = json!([
        {"type": "text", "text": data},
        {"type": "text", "text": format!("Found: {data}")},
        {"type": "text", "text": format!("Found: {data}"), "annotations": {"audience": ["user"]}},
        {"type": "resource", "resource": {"uri": "db://sk-live@host", "text": data}},
        {"type": "resource", "resource": {"uri": "memo://b", "blob": blob}},
        {"type": "resource_link", "uri": "db://sk-live@host", "name": "b", "description": data},
    ]);
    for failed in [false, true] {
        let result = json!({"content": content, "isError": failed});
        let shown = rewrite_result(build_redacting_format(), json!({}), &result);
        for secret in ["hush", "sk-live", blob] {
            assert!(!shown.to_string().contains(secret), "{shown}");
        }
        let resource = shown["content"][3]["resource"]["text"].as_str().unwrap();
        assert_eq!(serde_json::from_str::<Value>(resource).unwrap()["id"], 1);
    }
}

#[test]
fn secrets_are_hidden_in_a_protocol_error() {
    let error = r#"{"code": 1.0, "message": "sk-live is wrong", "data": {"api_key": "hush"}}"#;
    let rewrite = |format| {
        Adapter::new(format)
            .call("lookup", "{}")?
            .rewrite_error(error)
    };
    assert_eq!(rewrite(build_default_format().max_chars(100)), None);
    assert_eq!(
        rewrite(build_default_format().exclude(["code", "message"])),
        None
    );
    let shown = rewrite(build_redacting_format()).unwrap();
    assert!(
        shown.starts_with(r#"{"code":1.0,"message":"[key] is wrong","#),
        "{shown}"
    );
    assert!(!shown.contains("hush") && serde_json::from_str::<Value>(&shown).is_ok());
}

#[test]
fn unedited_members_keep_their_bytes() {
    let kept = [
        r#""z":[1.10, 123456789012345678901234567890, 1e999, "\ud83d"]"#,
        r#"{"type": "text", "text": "{\"a\":1}", "_meta": {"codex/encryptedContent": true}}"#,
        r#"{ "type" : "hologram", "text": "{\"a\":1}" }"#,
        r#"{"text": "Half a pair: \ud83d", "type": "text"}"#,
    ];
    let [member, encrypted, unknown, half] = kept;
    let result = |text: &str| {
        let edited = format!(r#"{{"type":"text","text":"{text}",{member}}}"#);
        format!(r#"{{{member},"content":[{encrypted},{edited},{unknown},{half}],"a":2.50}}"#)
    };
    assert_eq!(
        rewrite_result_json(
            build_default_format(),
            json!({}),
            &result(r#"{\"n\":1.10}"#)
        ),
        result("- n: 1.10")
    );
}

#[test]
fn only_a_complete_result_is_rewritten() {
    let call = Adapter::new(build_default_format())
        .call("lookup", "{}")
        .unwrap();
    for result in [
        r#"{"resultType": "input_required", "content": [], "structuredContent": {"a": 1}}"#,
        r#"{"resultType": "task", "taskId": "t1"}"#,
        r#"{"task": {"taskId": "t1"}}"#,
        r#"{"content": "no list"}"#,
        r#"{ "content": [ {"type": "text", "text": "Done."} ] }"#,
        "{}",
        "[",
    ] {
        assert_eq!(call.rewrite_result(result), None, "{result}");
    }
}

#[test]
fn result_that_cannot_be_formatted_passes_only_if_nothing_is_hidden() {
    let deep = format!("{}\"hush\"{}", "[".repeat(500), "]".repeat(500));
    let result = format!(r#"{{"content": [], "structuredContent": {deep}}}"#);
    assert_eq!(
        rewrite_result_json(build_default_format(), json!({}), &result),
        result
    );

    let truncated = serde_json::from_str(&rewrite_result_json(
        build_default_format().max_chars(200),
        json!({}),
        &result,
    ))
    .unwrap();
    let text = get_texts(&truncated).concat();
    assert!(
        text.contains("[[[") && text.chars().count() <= 200,
        "{text}"
    );

    let registry = Registry::new();
    registry.register_formatter("lookup", |count: &u32| count.to_string());
    for format in [
        build_redacting_format(),
        build_default_format().fields(["id"]),
        build_default_format().registry(registry),
    ] {
        let shown: Value =
            serde_json::from_str(&rewrite_result_json(format, json!({}), &result)).unwrap();
        let text = get_texts(&shown).concat();
        assert!(
            text.contains("the tool ran") && !text.contains("hush"),
            "{text}"
        );
        assert_eq!(shown["isError"], true);
    }
}

#[test]
fn tool_list_loses_only_the_schemas_of_formatted_tools() {
    let page = |schema: &str| {
        let unformatted = r#"{"name": "raw", "outputSchema": {"maximum": 1.10}}"#;
        format!(r#"{{"tools":[{{"name":"a",{schema}"x":1e999}},{unformatted}],"nextCursor":"c2"}}"#)
    };
    let mut adapter = Adapter::new(build_default_format()).except("raw");
    assert_eq!(
        adapter.rewrite_tool_list(&page(r#""outputSchema":{},"#)),
        Some(page(""))
    );
    assert_eq!(adapter.rewrite_tool_list(&page("")), None);
}

#[test]
fn tool_options_inherit_the_server_options() {
    let adapter =
        Adapter::new(build_redacting_format()).tool("short", |format| format.title("Users"));
    let result = json!({"structuredContent": build_users()}).to_string();
    let text = |tool| {
        let shown = adapter
            .call(tool, "{}")
            .unwrap()
            .rewrite_result(&result)
            .unwrap();
        get_texts(&serde_json::from_str(&shown).unwrap()).concat()
    };
    assert_eq!(text("other"), TABLE);
    assert_eq!(text("short"), format!("## Users (3 results)\n\n{TABLE}"));
}

#[test]
fn non_finite_numbers_are_data() {
    let expected = json!({"content": build_blocks(&["- mean: NaN\n- range: [-Infinity, 1.10]"])});
    let data = r#"{"mean": NaN, "range": [-Infinity, 1.10], "api_key": "hush"}"#;
    let content = build_blocks(&[data]);
    for result in [
        format!(r#"{{"content":{content}}}"#),
        format!(r#"{{"content":[],"structuredContent":{data}}}"#),
        format!(r#"{{"content":{content},"structuredContent":{data}}}"#),
    ] {
        let rewritten = rewrite_result_json(build_redacting_format(), json!({}), &result);
        assert_eq!(serde_json::from_str::<Value>(&rewritten).unwrap(), expected);
    }
}

#[test]
fn structured_content_stays_when_the_text_is_json_but_no_object() {
    for value in [json!(42), json!(true), json!(-1.5)] {
        let structured = json!({"result": value});
        let result =
            json!({"content": build_blocks(&[value.to_string()]), "structuredContent": structured});
        assert_eq!(
            rewrite_result(build_redacting_format(), json!({}), &result),
            result
        );
    }

    let registry = Registry::new();
    registry.register_formatter("lookup", |user: &Value| user["id"].to_string());
    for result in [
        json!({"structuredContent": build_users()[0]}),
        json!({"content": build_blocks(&[build_users()[0].to_string()])}),
    ] {
        let output = rewrite_result(
            build_default_format().registry(registry.clone()),
            json!({}),
            &result,
        );
        assert_eq!(output["structuredContent"], json!({"result": 1}));
    }
}

#[test]
fn ui_metadata_without_a_resource_changes_nothing() {
    let mut adapter = Adapter::new(build_default_format());
    let tool = json!({"name": "a", "outputSchema": {}, "_meta": {"ui": {"visibility": ["model"]}}});
    let page = adapter.rewrite_tool_list(&json!({"tools": [tool]}).to_string());
    assert!(!page.unwrap().contains("outputSchema"));
    let call = adapter.call("a", "{}").unwrap();
    let output = call.rewrite_result(r#"{"structuredContent":{"id":1}}"#);
    assert_eq!(
        output.unwrap(),
        r#"{"content":[{"type":"text","text":"- id: 1"}]}"#
    );
}

#[cfg(feature = "store")]
mod read_result {
    use tool_output_format::{ResultStore, mcp};

    use super::*;

    fn build_adapter_with_store(max_chars: usize) -> Adapter {
        Adapter::new(
            build_redacting_format()
                .max_chars(max_chars)
                .result_store(ResultStore::new()),
        )
    }

    fn format_joined_text(adapter: &Adapter, tool: &str, result: &Value) -> String {
        let call = adapter.call(tool, "{}").unwrap();
        let shown = call.rewrite_result(&result.to_string()).unwrap();
        get_texts(&serde_json::from_str(&shown).unwrap()).join("\n\n")
    }

    /// The text, and every page that its notes and theirs prefix to.
    fn collect_pages(adapter: &Adapter, text: String) -> Vec<String> {
        let mut pages = Vec::new();
        let mut unread = vec![text];
        while let Some(page) = unread.pop() {
            for (_, call) in page
                .lines()
                .filter_map(|line| line.rsplit_once("read_result "))
            {
                let result = adapter.answer("read_result", call).unwrap();
                let result: Value = serde_json::from_str(&result).unwrap();
                assert_eq!(result["isError"], false, "{result}");
                unread.extend(get_texts(&result));
            }
            pages.push(page);
        }
        pages
    }

    fn list_tool_names(page: Option<String>) -> Vec<Value> {
        let page: Value = serde_json::from_str(&page.unwrap()).unwrap();
        let tools = page["tools"].as_array().unwrap().iter();
        tools.map(|tool| tool["name"].clone()).collect()
    }

    #[cfg(feature = "tokens")]
    #[test]
    fn definition_is_under_300_tokens() {
        assert!(tool_output_format::count_tokens(&mcp::read_result_tool().to_string()) < 300);
    }

    #[test]
    fn tool_is_listed_once_on_the_first_page() {
        let mut adapter = build_adapter_with_store(500);
        let first = r#"{"tools": [{"name": "a"}], "nextCursor": ""}"#;
        for reads_second_page in [true, false, true] {
            assert_eq!(
                list_tool_names(adapter.rewrite_tool_list(first)),
                ["a", "read_result"]
            );
            if reads_second_page {
                let last = r#"{"tools": [{"name": "b"}], "nextCursor": null}"#;
                assert_eq!(adapter.rewrite_tool_list(last), None);
            }
        }
    }

    #[test]
    fn servers_own_tool_on_a_later_page_is_listed_once_and_gets_the_calls() {
        let mut adapter = build_adapter_with_store(500);
        let first = r#"{"tools": [{"name": "a"}], "nextCursor": "c2"}"#;
        let last = r#"{"tools": [{"name": "read_result"}, {"name": "b"}]}"#;
        assert_eq!(
            list_tool_names(adapter.rewrite_tool_list(first)),
            ["a", "read_result"]
        );
        assert_eq!(list_tool_names(adapter.rewrite_tool_list(last)), ["b"]);
        assert_eq!(adapter.answer("read_result", "{}"), None);
        assert_eq!(
            [first, last].map(|page| adapter.rewrite_tool_list(page)),
            [None, None]
        );
    }

    fn build_steps(count: usize) -> String {
        (0..count)
            .map(|index| format!("Do step s{index}x.\n"))
            .collect()
    }

    fn assert_steps_are_readable(adapter: &Adapter, text: String, step_count: usize) {
        assert!(text.chars().count() <= 600, "{text}");
        let pages = collect_pages(adapter, text).concat();
        let missing = (0..step_count).find(|index| !pages.contains(&format!("s{index}x")));
        assert_eq!(missing, None);
    }

    #[test]
    fn embedded_text_resources_share_the_budget_and_stay_readable() {
        for (resource_count, failed) in [(1, false), (1, true), (2, false), (30, false)] {
            let resource = json!({"uri": "repo://a.txt", "text": build_steps(100)});
            let mut content =
                vec![json!({"type": "resource", "resource": resource}); resource_count];
            content.insert(0, json!({"type": "text", "text": "Fetched."}));
            let adapter = build_adapter_with_store(600);
            let result = json!({"content": content, "isError": failed}).to_string();
            let output = adapter
                .call("read", "{}")
                .unwrap()
                .rewrite_result(&result)
                .unwrap();
            assert!(output.contains("repo://a.txt"), "{output}");
            let output: Value = serde_json::from_str(&output).unwrap();
            let texts = output["content"].as_array().unwrap().iter().map(|block| {
                block["text"]
                    .as_str()
                    .or(block["resource"]["text"].as_str())
                    .unwrap()
            });
            assert_steps_are_readable(&adapter, Vec::from_iter(texts).join("\n\n"), 100);
        }
    }

    #[test]
    fn protocol_error_fits_the_budget_and_stays_readable() {
        let lines = Vec::from_iter(build_steps(200).lines().map(str::to_owned));
        for (message, data, keeps_data) in [
            (build_steps(200), json!({"retry": true}), true),
            ("It failed.".to_owned(), json!({"trace": lines}), false),
        ] {
            let adapter = build_adapter_with_store(600);
            let error = json!({"code": -32000, "message": message, "data": data}).to_string();
            let output = adapter
                .call("read", "{}")
                .unwrap()
                .rewrite_error(&error)
                .unwrap();
            let output: Value = serde_json::from_str(&output).unwrap();
            assert_eq!(output["code"], -32000);
            assert_eq!(output.get("data"), keeps_data.then_some(&data));
            assert_steps_are_readable(
                &adapter,
                output["message"].as_str().unwrap().to_owned(),
                200,
            );
        }
    }

    #[test]
    fn server_tool_with_the_same_name_disables_the_store() {
        let mut listed = build_adapter_with_store(200).tool("own", |format| format.title("Own"));
        let first = r#"{"tools": [{"name": "read_result"}], "nextCursor": "c2"}"#;
        assert_eq!(listed.rewrite_tool_list(first), None);
        let result = json!({"structuredContent": vec![build_users(); 50]});
        for mut adapter in [listed, build_adapter_with_store(200).except("read_result")] {
            assert_eq!(adapter.rewrite_tool_list(r#"{"tools": []}"#), None);
            assert_eq!(adapter.answer("read_result", "{}"), None);
            for tool in ["own", "other"] {
                let text = format_joined_text(&adapter, tool, &result);
                assert!(
                    text.contains("50") && !text.contains("read_result"),
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn invalid_arguments_give_an_error_result() {
        for arguments in ["{}", "null", "[", r#"{"id": "gone"}"#] {
            let result = build_adapter_with_store(500)
                .answer("read_result", arguments)
                .unwrap();
            let result: Value = serde_json::from_str(&result).unwrap();
            assert!(get_texts(&result)[0].starts_with("**Error in read_result:** "));
            assert_eq!(
                (&result["isError"], &result["resultType"]),
                (&json!(true), &json!("complete"))
            );
        }
    }

    #[test]
    fn every_block_that_shares_a_budget_stays_reachable() {
        let word = |block: usize, item: usize| format!("w{block}x{item}y");
        let block = |block, items| {
            let words = (0..items).map(|item| word(block, item));
            match block % 3 {
                0 => words.map(|word| format!("It says {word}.\n")).collect(),
                1 => json!(Vec::from_iter(words)).to_string(),
                _ => Value::from_iter(words.map(|word| json!({"api_key": "hush", "word": word})))
                    .to_string(),
            }
        };
        for (count, items) in [(1, 200), (2, 100), (3, 60), (12, 20), (150, 1)] {
            let sent: Vec<String> = (0..count).map(|index| block(index, items)).collect();
            for (limit, failed) in [(250, false), (250, true), (900, false), (900, true)] {
                let adapter = build_adapter_with_store(limit)
                    .tool("own", |_| build_redacting_format().max_chars(limit));
                let result = json!({"content": build_blocks(&sent), "isError": failed});
                let pages = collect_pages(&adapter, format_joined_text(&adapter, "own", &result));
                assert!(pages.iter().all(|page| page.chars().count() <= limit));
                let all = pages.concat();
                let mut words = (0..count * items).map(|index| word(index / items, index % items));
                assert_eq!(words.find(|word| !all.contains(word)), None, "{}", pages[0]);
                assert!(!all.contains("hush"));
            }
        }
    }
}
