//! `exclude` and `redact` in every message of a server, and the placeholders that they leave.

use serde_json::{Value, json};
use tool_output_format::ToolOutputFormat;
use tool_output_format::mcp::Adapter;

fn build_format() -> ToolOutputFormat {
    ToolOutputFormat::new()
        .exclude(["*password"])
        .redact(|text| text.replace("sk-live", "[key]").into())
}

fn rewrite_result(adapter: &Adapter, tool: &str, result: &Value) -> Value {
    let call = adapter.call(tool, "{}").unwrap();
    let output = call.rewrite_result(&result.to_string());
    output.map_or(result.clone(), |json| serde_json::from_str(&json).unwrap())
}

fn build_text_result(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// One message of each kind. `"$TEXT"` marks free text, and `"$DATA"` any JSON.
fn list_sample_messages() -> Vec<Value> {
    let blocks = json!([
        {"type": "text", "text": "$TEXT", "annotations": {"priority": 1}, "_meta": {"k": "$DATA"}},
        {"type": "text", "text": "$TEXT", "annotations": {"audience": ["user"]}},
        {"type": "image", "data": "/9j/", "mimeType": "image/jpeg"},
        {"type": "resource", "resource": {"uri": "memo://a", "text": "$TEXT"}},
        {"type": "resource_link", "uri": "memo://a", "name": "$TEXT", "description": "$TEXT"},
        {"type": "tool_use", "id": "u1", "name": "lookup", "input": {"query": "$DATA"}},
        {"type": "tool_result", "toolUseId": "u1", "content": [{"type": "text", "text": "$TEXT"}]},
    ]);
    let schema = json!({"type": "object", "required": ["a"], "properties": {
        "a": {"type": "string", "description": "$TEXT", "default": "$DATA"},
    }});
    let tool_result = json!({"content": blocks, "structuredContent": {"a": "$DATA"}});
    let error = json!({"code": -32000, "message": "$TEXT", "data": "$DATA"});
    let task = json!({"taskId": "t1", "status": "failed", "statusMessage": "$TEXT",
        "result": tool_result, "error": error});
    let sampling = json!({"method": "sampling/createMessage", "params": {"maxTokens": 9,
        "systemPrompt": "$TEXT", "messages": [{"role": "user", "content": blocks}]}});
    let elicitation = json!({"method": "elicitation/create",
        "params": {"mode": "form", "message": "$TEXT", "requestedSchema": schema}});
    let results = [
        json!({"protocolVersion": "2025-11-25", "instructions": "$TEXT",
            "capabilities": {"tools": {"listChanged": true}, "experimental": {"x": "$DATA"}},
            "serverInfo": {"name": "mock", "version": "1", "description": "$TEXT"}}),
        json!({"tools": [{"name": "a", "description": "$TEXT", "inputSchema": schema}], "nextCursor": "c2"}),
        json!({"resources": [{"uri": "memo://a", "name": "$TEXT"}]}),
        json!({"resourceTemplates": [{"uriTemplate": "memo://{id}", "title": "$TEXT"}]}),
        json!({"contents": [{"uri": "memo://a", "mimeType": "text/plain", "text": "$TEXT"}]}),
        json!({"prompts": [{"name": "p", "arguments": [{"name": "a", "description": "$TEXT"}]}]}),
        json!({"description": "$TEXT", "messages": [{"role": "user", "content": blocks[0]}]}),
        json!({"completion": {"values": ["$TEXT"], "total": 1, "hasMore": false}}),
        json!({"resultType": "input_required", "requestState": "s1",
            "inputRequests": {"a": sampling, "b": elicitation}}),
        json!({"tasks": [task]}),
        task.clone(),
        tool_result,
    ];
    let mut messages = Vec::from_iter(results.map(|result| json!({"id": 1, "result": result})));
    messages.extend([
        json!({"id": 1, "error": error}),
        json!({"method": "notifications/progress",
            "params": {"progressToken": "p1", "progress": 1, "message": "$TEXT"}}),
        json!({"method": "notifications/message", "params": {"level": "info", "data": "$DATA"}}),
        json!({"method": "notifications/cancelled", "params": {"requestId": 2, "reason": "$TEXT"}}),
        json!({"method": "notifications/tasks", "params": task}),
        json!({"method": "x/unknown", "params": {"anything": "$DATA"}}),
        sampling,
        elicitation,
    ]);
    messages
}

fn generate_secret_data(rng: &mut fastrand::Rng) -> Value {
    let name = ["password", "DB_PASSWORD", "adminPassword"][rng.usize(..3)];
    let mut data = match rng.u8(..4) {
        0 => json!({name: "hunter2"}),
        1 => json!({name: {"current": ["hunter2"]}}),
        2 => json!({"name": name, "value": "hunter2"}),
        _ => json!({"note": "use sk-live"}),
    };
    for _ in 0..rng.u8(..3) {
        data = match rng.u8(..3) {
            0 => json!([data, 1]),
            1 => json!({"id": 1, "text": data}),
            _ => json!({"body": data.to_string()}),
        };
    }
    data
}

/// Fills each marker with a secret, and adds unknown members that hold one.
fn plant_secrets(value: &mut Value, rng: &mut fastrand::Rng) {
    match value {
        Value::String(marker) if marker == "$DATA" => *value = generate_secret_data(rng),
        Value::String(marker) if marker == "$TEXT" => {
            let prefix = ["", "Found: "][rng.usize(..2)];
            *value = format!("{prefix}{}", generate_secret_data(rng)).into();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| plant_secrets(item, rng)),
        Value::Object(members) => {
            members
                .values_mut()
                .for_each(|member| plant_secrets(member, rng));
            match rng.u8(..6) {
                0 => members.insert("password".to_owned(), "hunter2".into()),
                1 => members.insert("extra".to_owned(), generate_secret_data(rng)),
                _ => None,
            };
        }
        _ => {}
    }
}

#[test]
fn planted_secret_appears_in_no_output() {
    for seed in crate::common::get_seeds(12) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut adapter = Adapter::new(build_format().max_chars(rng.usize(200..4000)))
            .except("unformatted")
            .keep_structured_content("structured");
        let ui_tool = json!({"name": "ui", "_meta": {"ui": {"resourceUri": "ui://a"}}});
        adapter.rewrite_tool_list(&json!({"tools": [ui_tool]}).to_string());

        for mut message in list_sample_messages() {
            plant_secrets(&mut message, &mut rng);
            let mut outputs = vec![adapter.sanitize_message(&message.to_string()).unwrap()];
            for tool in ["markdown", "unformatted", "structured", "ui"] {
                let call = adapter.call(tool, "{}").unwrap();
                if let Some(result) = message.get("result") {
                    outputs.push(call.rewrite_result(&result.to_string()));
                } else if let Some(error) = message.get("error") {
                    outputs.push(call.rewrite_error(&error.to_string()));
                }
            }
            for output in outputs {
                let output = output.unwrap_or_else(|| panic!("seed {seed}: unchanged: {message}"));
                let has_secret = output.contains("hunter2") || output.contains("sk-live");
                assert!(!has_secret, "seed {seed}: {output}");
                assert!(!output.contains("cannot be shown"), "seed {seed}: {output}");
                serde_json::from_str::<Value>(&output).unwrap();
            }
        }
    }
}

#[test]
fn protocol_members_are_never_excluded() {
    let names = "*id *token *tokens *cursor *state *type text uri name status message code method \
        result content tools required properties mode level role values total listChanged";
    let format = ToolOutputFormat::new()
        .exclude(names.split_whitespace())
        .redact(|text| match text {
            "c2" | "t1" | "p1" | "s1" | "u1" => "[key]".into(),
            _ => text.into(),
        });
    let adapter = Adapter::new(format);
    for message in list_sample_messages() {
        let sanitized = adapter.sanitize_message(&message.to_string());
        assert_eq!(sanitized.unwrap(), None, "{message}");
    }
}

#[test]
fn message_that_cannot_be_checked_is_an_error() {
    let deep_data = format!("{}{}", "[".repeat(500), "]".repeat(500));
    let deep_blocks = format!("{}1{}", r#"{"content":"#.repeat(500), "}".repeat(500));
    for message in [
        r#"{"id":1,"result":{"password":"hunter2"},"result":{}}"#.to_owned(),
        r#"{"id":1,"result":{"contents":[{"text":"sk-live","t\u0065xt":""}]}}"#.to_owned(),
        r#"{"id":1,"result":{"password":"hunter2""#.to_owned(),
        format!(r#"{{"id":1,"result":{{"extra":{deep_data}}}}}"#),
        format!(r#"{{"id":1,"result":{deep_blocks}}}"#),
    ] {
        let error = Adapter::new(build_format())
            .sanitize_message(&message)
            .unwrap_err();
        assert!(!error.to_string().contains("hunter2"), "{error}");
        let without_secrets = Adapter::new(ToolOutputFormat::new());
        assert_eq!(without_secrets.sanitize_message(&message).unwrap(), None);
    }
}

#[test]
fn repeated_key_in_data_hides_no_secret() {
    let message = r#"{"params":{"data":{"a":{"password":"hunter2"},"a":1}}}"#;
    let sanitized = Adapter::new(build_format()).sanitize_message(message);
    assert!(!sanitized.unwrap().unwrap().contains("hunter2"));
}

#[test]
fn unformatted_tool_keeps_its_structure_and_digits() {
    let adapter = Adapter::new(build_format().max_chars(5)).except("export");
    let call = adapter.call("export", "{}").unwrap();
    let result = r#"{"structuredContent":{"price":1.10,"mean":NaN,"password":7,"k":"sk-live"}}"#;
    assert_eq!(
        call.rewrite_result(result).unwrap(),
        r#"{"structuredContent":{"price":1.10,"mean":NaN,"k":"[key]"}}"#
    );
    assert_eq!(
        call.rewrite_result(r#"{"structuredContent":{"a": 1}}"#),
        None
    );
}

#[test]
fn listed_output_schema_accepts_the_sanitized_result() {
    let schema = json!({
        "type": "object",
        "required": ["id", "password", "url"],
        "minProperties": 3,
        "additionalProperties": false,
        "properties": {
            "id": {"type": "integer", "minimum": 1},
            "password": {"type": "integer", "default": 1234},
            "url": {"type": "string", "format": "uri", "pattern": "^db:"},
            "names": {"items": {"enum": ["password", "id"]}},
            "env": {"type": "array", "items": {"$ref": "#/$defs/pair"}},
            "state": {"oneOf": [{"enum": ["open"]}, {"required": ["password"]}]},
        },
        "$defs": {"pair": {"required": ["name", "value"]}},
    });
    let expected = json!({
        "type": "object",
        "required": ["id", "url"],
        "additionalProperties": false,
        "properties": {
            "id": {"type": "integer", "minimum": 1},
            "password": {"type": "integer"},
            "url": {"type": "string"},
            "names": {"items": {}},
            "env": {"type": "array", "items": {"$ref": "#/$defs/pair"}},
            "state": {"anyOf": [{"enum": ["open"]}, {}]},
        },
        "$defs": {"pair": {"required": ["name"]}},
    });
    let list_schema = |mut adapter: Adapter, schema: &Value| {
        let page = json!({"tools": [{"name": "a", "outputSchema": schema}]}).to_string();
        let page = adapter.rewrite_tool_list(&page).unwrap_or(page);
        serde_json::from_str::<Value>(&page).unwrap()["tools"][0]["outputSchema"].take()
    };
    let excluding = || Adapter::new(ToolOutputFormat::new().exclude(["*password"]));
    assert_eq!(list_schema(excluding().except("a"), &schema), expected);
    assert_eq!(
        list_schema(excluding().keep_structured_content("*"), &schema),
        expected
    );

    let without_secrets = Adapter::new(ToolOutputFormat::new()).keep_structured_content("a");
    assert_eq!(list_schema(without_secrets, &schema), schema);
    let redacting = list_schema(Adapter::new(build_format()).except("a"), &schema);
    assert_eq!(
        redacting["properties"]["id"]["type"],
        json!(["integer", "string"])
    );

    let dangling = json!({"type": "object", "not": {}, "properties": {"a": {"$ref": "#/not"}}});
    assert_eq!(
        list_schema(excluding().except("a"), &dangling),
        json!({"type": "object"})
    );
}

fn is_refused(adapter: &Adapter, text: &str) -> bool {
    let arguments = json!({"edits": [{"new_text": text}]}).to_string();
    adapter.refuse_call("write", &arguments).is_some()
}

#[test]
fn call_that_sends_back_a_placeholder_is_refused() {
    let cases = [
        ("[key]", "token=sk-live", "other=[key]"),
        ("<API KEY>", "a=sk-live b=sk-live", "<API KEY>"),
        ("REDACTED", "Use sk-live.", "x: REDACTED"),
        ("***", "token=sk-live", "a=1\ntoken=***\n"),
        (
            "[key]",
            r#"File: {"password": "x"}"#,
            r#"{"(excluded)": null}"#,
        ),
    ];
    for (placeholder, file, written) in cases {
        let format = ToolOutputFormat::new()
            .exclude(["password"])
            .redact(move |text| text.replace("sk-live", placeholder).into());
        let adapter = Adapter::new(format.clone());
        assert!(!is_refused(&adapter, written), "{written}");
        rewrite_result(&adapter, "read", &build_text_result(file));
        assert!(is_refused(&adapter, written), "{written}");
        assert!(!is_refused(&adapter, "***Redacted*** keys (excluded) stay"));
        assert!(!is_refused(&Adapter::new(format), written), "{written}");
    }
}

#[test]
fn refusal_names_the_placeholder_of_any_message() {
    let adapter = Adapter::new(build_format());
    let resource = json!({"id": 1, "result": {"contents": [{"text": "a=sk-live"}]}});
    adapter.sanitize_message(&resource.to_string()).unwrap();
    let arguments = r#"{"content": "a=\u005bkey]"}"#;
    let refusal: Value =
        serde_json::from_str(&adapter.refuse_call("write", arguments).unwrap()).unwrap();
    let text = refusal["content"][0]["text"].as_str().unwrap();
    assert!(text.contains("not run") && text.contains("[key]"), "{text}");
    assert_eq!(refusal["isError"], true);
    assert_eq!(adapter.refuse_call("read_result", arguments), None);
}

#[test]
fn ordinary_replacements_and_server_placeholders_cause_no_refusal() {
    for replacement in ["", "*", "x", "***", "0000", "someone"] {
        let format = ToolOutputFormat::new()
            .exclude(["password"])
            .redact(move |text| text.replace("sk-live", replacement).into());
        let adapter = Adapter::new(format);
        rewrite_result(&adapter, "read", &build_text_result("Use sk-live now"));
        rewrite_result(&adapter, "read", &build_text_result(r#"["a [excluded]"]"#));
        let text = format!("SELECT {replacement} FROM t -- [excluded]");
        assert!(!is_refused(&adapter, &text), "{text}");
    }
}

#[test]
fn placeholder_of_an_excluded_value_in_text_is_refused() {
    let adapter = Adapter::new(build_format());
    let output = rewrite_result(
        &adapter,
        "read",
        &build_text_result("A=1\nDB_PASSWORD=hunter2\n"),
    );
    assert!(
        is_refused(&adapter, output["content"][0]["text"].as_str().unwrap()),
        "{output}"
    );
}

#[test]
fn search_patterns_and_read_only_tools_may_contain_a_placeholder() {
    let mut adapter = Adapter::new(build_format());
    let tool = json!({"name": "lookup", "annotations": {"readOnlyHint": true}});
    adapter.rewrite_tool_list(&json!({"tools": [tool]}).to_string());
    rewrite_result(&adapter, "read", &build_text_result("a=sk-live"));
    for (tool, arguments, expects_refusal) in [
        ("lookup", json!({"text": "[key]"}), false),
        ("scan", json!({"pattern": "[key]"}), false),
        ("searchCode", json!({"query": "[key]"}), false),
        (
            "run_sql",
            json!({"query": "UPDATE t SET a = '[key]'"}),
            true,
        ),
        (
            "find_replace",
            json!({"pattern": "a", "new": "[key]"}),
            true,
        ),
    ] {
        let refusal = adapter.refuse_call(tool, &arguments.to_string());
        assert_eq!(refusal.is_some(), expects_refusal, "{tool}");
    }
}

#[test]
fn tool_definition_still_explains_an_excluded_parameter() {
    let build_tool = |secret: &str| {
        let description = format!(
            "Args:\n  password: The account's password.\n  - `key`: Which key to press\n\
             Example:\npassword: {secret}\ndb_password: {secret}"
        );
        json!({"name": "a", "description": description, "inputSchema": {
            "properties": {"password": {"writeOnly": true}, "key": {"enum": ["Enter", "Tab"]}},
            "dependentRequired": {"password": ["key"]},
        }})
    };
    let format = build_format().exclude(["key"]);
    let per_tool = Adapter::new(ToolOutputFormat::new()).tool("a", |_| format.clone());
    for mut adapter in [per_tool, Adapter::new(format)] {
        let page = json!({"tools": [build_tool("hunter2")]}).to_string();
        let page: Value = serde_json::from_str(&adapter.rewrite_tool_list(&page).unwrap()).unwrap();
        assert_eq!(page["tools"][0], build_tool("[excluded]"));
    }
}

#[test]
fn redacting_digits_keeps_protocol_settings_and_versions() {
    let format = ToolOutputFormat::new().redact(|text| text.replace('5', "[digit]").into());
    let adapter = Adapter::new(format.exclude(["name"]));
    for message in [
        json!({"method": "sampling/createMessage", "params": {"task": {"ttl": 500},
            "modelPreferences": {"costPriority": 0.5, "hints": [{"name": "small"}]}}}),
        json!({"error": {"code": -32022, "data": {"supported": ["2025-11-25"]}}}),
    ] {
        assert_eq!(
            adapter.sanitize_message(&message.to_string()).unwrap(),
            None
        );
    }
    let other_error = json!({"error": {"code": 1, "data": {"requested": "555"}}});
    assert!(
        adapter
            .sanitize_message(&other_error.to_string())
            .unwrap()
            .is_some()
    );
}
