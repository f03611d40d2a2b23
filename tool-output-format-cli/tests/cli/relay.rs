//! How the relay routes each line, without a process.

use serde_json::{Value, json};
use tool_output_format::ToolOutputFormat;
use tool_output_format::mcp::Adapter;
use tool_output_format_cli::{MessageHeaders, Relay, Side};

const RAW: &str = r#"{"content":[{"type":"text","text":"{\"n\":1.10,\"key\":\"hush\"}"}]}"#;
const FORMATTED: &str = r#"{"content":[{"type":"text","text":"- n: 1.10"}]}"#;
/// `RAW` with its structure, and without its secret.
const SANITIZED: &str =
    r#"{"content":[{"type":"text","text":"{\"n\":1.10,\"(excluded)\":null}"}]}"#;
const TITLED: &str = r###"{"content":[{"type":"text","text":"## T\n\n- n: 1.10"}]}"###;

struct Session(Relay);

impl Session {
    fn new() -> Self {
        let adapter = Adapter::new(ToolOutputFormat::new().exclude(["key"]));
        let adapter = adapter.tool("titled", |format| format.title("T"));
        Self(Relay::new(adapter.except("raw")))
    }

    /// Sends a line that must reach the server as it is.
    fn send_from_client(&mut self, line: &str) {
        let routed = self.0.route(Side::Client, line.as_bytes());
        assert_eq!(
            (routed.onward.unwrap(), routed.back),
            (line.as_bytes().into(), None)
        );
    }

    fn send_call(&mut self, id: &str, tool: &str) {
        self.send_from_client(&build_request(
            id,
            "tools/call",
            &format!(r#"{{"name":"{tool}"}}"#),
        ));
    }

    /// What the client gets for a line of the server.
    fn send_from_server(&mut self, line: &str) -> String {
        let routed = self.0.route(Side::Server, line.as_bytes());
        assert_eq!(routed.back, None);
        String::from_utf8(routed.onward.unwrap().into_owned()).unwrap()
    }

    /// Checks that the client gets `expected` where the server put `RAW`, and all else as it was.
    fn assert_rewritten(&mut self, line: &str, expected: &str) {
        assert_eq!(self.send_from_server(line), line.replace(RAW, expected));
    }
}

fn build_request(id: &str, method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#)
}

fn build_reply(id: &str, result: &str) -> String {
    format!(r#"{{ "result" : {result}, "x": [1e999, "\ud83d"], "id" : {id} }}"#)
}

#[test]
fn reply_is_matched_by_the_value_and_type_of_its_id() {
    let mut session = Session::new();
    let long = "123456789012345678901234567890";
    for (id, tool) in [
        ("1", "a"),
        ("\"1\"", "titled"),
        ("\"é\"", "a"),
        ("2.0", "a"),
        (long, "raw"),
    ] {
        session.send_call(id, tool);
    }
    session.assert_rewritten(&build_reply(long, RAW), SANITIZED);
    session.assert_rewritten(&build_reply("\"1\"", RAW), TITLED);
    session.assert_rewritten(&build_reply("2", RAW), FORMATTED);
    session.assert_rewritten(&build_reply(r#""\u00e9""#, RAW), FORMATTED);
    session.assert_rewritten(&build_reply("1", RAW), FORMATTED);
    assert_eq!(session.0.count_pending_requests(), 0);
}

#[test]
fn server_request_ids_are_independent_of_client_ids() {
    let mut session = Session::new();
    session.send_call("1", "a");
    session.assert_rewritten(&build_request("1", "sampling/createMessage", "{}"), RAW);
    session.send_from_client(&build_reply("1", RAW));
    session.assert_rewritten(
        r#"{"method":"notifications/cancelled","params":{"requestId":1}}"#,
        RAW,
    );
    session.assert_rewritten(&build_reply("1", RAW), FORMATTED);
}

#[test]
fn result_of_another_method_only_loses_its_secrets() {
    let mut session = Session::new();
    session.send_from_client(&build_request("1", "x/y", r#"{"name":"a"}"#));
    assert!(
        session
            .send_from_server(&build_reply("1", RAW))
            .contains(SANITIZED)
    );
}

#[test]
fn cancelled_call_is_not_pending_and_its_late_reply_is_sanitized() {
    let mut session = Session::new();
    for id in ["1", "2"] {
        session.send_call(id, "titled");
        session.send_from_client(&format!(
            r#"{{"method":"notifications/cancelled","params":{{"requestId":{id}}}}}"#
        ));
    }
    assert_eq!(session.0.count_pending_requests(), 0);
    session.assert_rewritten(&build_reply("1", RAW), TITLED);
    session.send_from_client(&build_request("2", "x/y", "{}"));
    assert!(
        session
            .send_from_server(&build_reply("2", RAW))
            .contains(SANITIZED)
    );
}

#[test]
fn batch_is_edited_in_place() {
    let mut session = Session::new();
    let call = |id| build_request(id, "tools/call", r#"{"name":"a"}"#);
    session.send_from_client(&format!("[{} , 7, {}]\r\n", call("1"), call("2")));
    session.assert_rewritten(
        &format!(
            "[ {} , {} ]\r\n",
            build_reply("2", RAW),
            build_reply("1", RAW)
        ),
        FORMATTED,
    );
}

#[test]
fn task_result_gets_the_options_of_its_tool_in_every_message() {
    for (tool, expected) in [("titled", TITLED), ("raw", SANITIZED)] {
        for created in [
            r#"{"resultType":"task","taskId":"t"}"#,
            r#"{"task":{"taskId":"t"}}"#,
        ] {
            let mut session = Session::new();
            session.send_call("1", tool);
            session.assert_rewritten(&build_reply("1", created), RAW);

            let done = format!(r#"{{"taskId":"t","status":"completed","result":{RAW}}}"#);
            session.assert_rewritten(
                &format!(r#"{{"method":"notifications/tasks","params":{done}}}"#),
                expected,
            );
            for (method, result) in [
                ("tasks/get", &*done),
                ("tasks/get", &done),
                ("tasks/result", RAW),
            ] {
                session.send_from_client(&build_request("2", method, r#"{"taskId":"t"}"#));
                session.assert_rewritten(&build_reply("2", result), expected);
            }
        }
    }
}

#[test]
fn task_of_an_earlier_session_gets_the_servers_options() {
    let mut session = Session::new();
    session.send_from_client(&build_request("1", "tasks/result", r#"{"taskId":"old"}"#));
    session.assert_rewritten(&build_reply("1", RAW), FORMATTED);
}

#[test]
fn error_is_changed_only_to_hide_a_secret() {
    let mut session = Session::new();
    for (data, is_kept) in [("n", true), ("key", false)] {
        session.send_call("1", "a");
        let error = format!(r#"{{"id": 1, "error": {{"code": 1, "data": {{"{data}": "hush"}}}}}}"#);
        assert_eq!(session.send_from_server(&error).contains("hush"), is_kept);
    }
}

#[test]
fn invalid_utf8_does_not_bypass_formatting() {
    let mut session = Session::new();
    session.send_call("1", "a");
    let line = [
        b"{\"x\":\"\xff\",\"id\":1,\"result\":",
        RAW.as_bytes(),
        b"}",
    ]
    .concat();
    let output = session.0.route(Side::Server, &line).onward.unwrap();
    assert!(str::from_utf8(&output).unwrap().contains(FORMATTED));
}

#[test]
fn oversized_line_sends_an_error_to_the_waiting_peer() {
    let error =
        |id| format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":-32603,"message":"long"}}}}"#);
    let mut session = Session::new();
    session.send_call("1", "a");
    let line = format!(
        r#"[{}, {}, {{"method":"x"}}]"#,
        build_reply("1", RAW),
        build_request("\"s\"", "x", "{}")
    );
    let routed =
        session
            .0
            .reject_line(Side::Server, &MessageHeaders::read(line.as_bytes()), "long");
    assert_eq!(
        routed.onward.unwrap(),
        format!("[{}]\n", error("1")).as_bytes()
    );
    assert_eq!(
        routed.back.unwrap(),
        format!("[{}]\n", error("\"s\"")).as_bytes()
    );
    assert_eq!(session.0.count_pending_requests(), 0);
}

#[test]
fn reply_that_clients_accept_is_formatted() {
    let mut session = Session::new();
    for (request_id, reply_id) in [
        ("3", "\"3\""),
        ("3", "3.0"),
        ("3", "\"3.0\""),
        ("\"3\"", "3"),
    ] {
        session.send_call(request_id, "a");
        session.assert_rewritten(&build_reply(reply_id, RAW), FORMATTED);
    }
    session.send_call("4", "a");
    session.assert_rewritten(
        &format!(r#"{{"id":4,"error":null,"ms":NaN,"result":{RAW}}}"#),
        FORMATTED,
    );
}

#[test]
fn uncheckable_message_is_withheld_and_the_waiting_peer_gets_an_error() {
    let deep = format!("{}\"hush\"{}", "[".repeat(500), "]".repeat(500));
    let cases: [(String, &[u32]); 8] = [
        (format!(r#"{{"id":1,"result":{RAW},}}"#), &[1]),
        (
            r#"{"result":{"id":2,"key":'hush'},"id":"1"} trailing"#.to_owned(),
            &[1],
        ),
        (r#"{"result":{"key":"hush"#.to_owned(), &[1, 2]),
        (format!(r#"{{"id":1,"result":{RAW},"result":{RAW}}}"#), &[1]),
        (format!(r#"{{"id":2,"result":{{"x":{deep}}}}}"#), &[2]),
        (build_reply("9", RAW), &[]),
        (format!(r#"{{"method":"x","params":{{"x":{deep}}}}}"#), &[]),
        ("Starting with key hush".to_owned(), &[]),
    ];
    for (line, expected_ids) in cases {
        let mut session = Session::new();
        session.send_call("1", "a");
        session.send_from_client(&build_request("2", "resources/read", "{}"));
        let routed = session.0.route(Side::Server, line.as_bytes());
        let output = String::from_utf8(routed.onward.unwrap_or_default().into_owned()).unwrap();
        assert!(!output.contains("hush"), "{output}");
        let replies = output
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        let failed_ids = replies.map(|reply| reply.get("error").map(|_| reply["id"].clone()));
        assert_eq!(
            json!(Vec::from_iter(failed_ids)),
            json!(expected_ids),
            "{line}"
        );
        assert_eq!(session.0.take_warnings().len(), 1);
    }

    let line = build_request("7", "elicitation/create", &format!(r#"{{"x":{deep}}}"#));
    let routed = Session::new().0.route(Side::Server, line.as_bytes());
    let reply: Value = serde_json::from_slice(&routed.back.unwrap()).unwrap();
    assert!(routed.onward.is_none() && reply["id"] == 7 && reply["error"].is_object());
}

#[test]
fn notification_loses_the_secrets_of_every_tool() {
    let adapter = Adapter::new(ToolOutputFormat::new()).tool("a", |format| format.exclude(["key"]));
    let mut session = Session(Relay::new(adapter));
    let build_log =
        |data| format!(r#"{{"method":"notifications/message","params":{{"data":{data}}}}}"#);
    assert_eq!(
        session.send_from_server(&build_log(r#"{"key":"hush"}"#)),
        build_log("{}")
    );
}

#[test]
fn default_budget_fits_the_client_that_names_itself() {
    let rows = vec!["internationalization ".repeat(4).trim_end().to_owned(); 1000];
    let measure_text = |initialize: Value, meta: Value, failed: bool| {
        let mut session = Session(Relay::new(Adapter::new(ToolOutputFormat::new())));
        session.send_from_client(&build_request("0", "initialize", &initialize.to_string()));
        session.send_from_client(&build_request(
            "1",
            "tools/call",
            &json!({"name": "a", "_meta": meta}).to_string(),
        ));
        let line = json!({"id": 1, "result": {"structuredContent": rows, "isError": failed}});
        let reply: Value =
            serde_json::from_str(&session.send_from_server(&line.to_string())).unwrap();
        reply["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .len()
    };
    for (name, max_bytes) in [
        ("claude-code", 38_999),
        ("github-copilot-developer", 19_000),
        ("codex-mcp-client", 11_000),
        ("Visual Studio Code - Insiders", 7_800),
    ] {
        let expected = max_bytes * 8 / 10..=max_bytes;
        let client_info = json!({"name": name});
        let length = measure_text(json!({"clientInfo": client_info}), json!({}), false);
        assert!(expected.contains(&length), "{name}: {length}");
        let meta = json!({"io.modelcontextprotocol/clientInfo": client_info});
        assert_eq!(measure_text(json!({}), meta, false), length);
    }
    assert!((8000..10_000).contains(&measure_text(json!({}), json!({}), true)));
}

mod read_result {
    use tool_output_format::ResultStore;

    use super::*;

    fn create_session_with_store() -> Session {
        let format = ToolOutputFormat::new().max_chars(200).exclude(["key"]);
        Session(Relay::new(Adapter::new(
            format.result_store(ResultStore::new()),
        )))
    }

    fn build_read_request(id: &str, arguments: &str) -> String {
        let params = format!(r#"{{"name":"read_result","arguments":{arguments}}}"#);
        build_request(id, "tools/call", &params)
    }

    fn get_text(reply: &Value) -> &str {
        reply["result"]["content"][0]["text"].as_str().unwrap()
    }

    #[test]
    fn relay_answers_in_a_batch_and_before_any_tool_list() {
        let mut session = create_session_with_store();
        session.send_call("1", "a");
        let rows = json!({"structuredContent": Vec::from_iter(1000..2000)});
        let truncated = serde_json::from_str(
            &session.send_from_server(&json!({"id": 1, "result": rows}).to_string()),
        )
        .unwrap();
        let (_, arguments) = get_text(&truncated).rsplit_once("read_result ").unwrap();
        let read = build_read_request("\"r\"", &arguments.replace('}', r#","offset":999}"#));

        let routed = session.0.route(Side::Client, read.as_bytes());
        let answer: Value = serde_json::from_slice(&routed.back.unwrap()).unwrap();
        assert!(
            answer["id"] == "r" && get_text(&answer).starts_with("- 1999\n"),
            "{answer}"
        );
        assert_eq!(routed.onward, None);

        let ping = build_request("2", "ping", "{}");
        let batch = format!("[{read}, {ping}]");
        let routed = session.0.route(Side::Client, batch.as_bytes());
        assert_eq!(routed.onward.unwrap(), format!("[{ping}]\n").as_bytes());
        assert_eq!(
            serde_json::from_slice::<Value>(&routed.back.unwrap()).unwrap(),
            json!([answer])
        );
    }

    #[test]
    fn server_tool_with_the_same_name_gets_the_calls() {
        let mut session = create_session_with_store();
        session.send_from_client(&build_request("1", "tools/list", "{}"));
        session.assert_rewritten(
            &build_reply("1", r#"{"tools":[{"name":"read_result"}]}"#),
            RAW,
        );
        session.send_from_client(&build_read_request("2", "{}"));
        session.assert_rewritten(r#"{"id":2,"error":{"code":1,"message":"its own"}}"#, RAW);
    }

    #[test]
    fn name_conflict_on_a_later_page_sends_list_changed() {
        let mut session = create_session_with_store();
        session.send_from_client(&build_request("1", "tools/list", "{}"));
        let first_page =
            session.send_from_server(&build_reply("1", r#"{"tools":[],"nextCursor":""}"#));
        assert!(first_page.contains("read_result"));
        session.send_from_client(&build_request("2", "tools/list", r#"{"cursor":""}"#));
        let lines = session
            .send_from_server(&(build_reply("2", r#"{"tools":[{"name":"read_result"}]}"#) + "\n"));
        let (last_page, notification) = lines.split_once('\n').unwrap();
        assert!(!last_page.contains("read_result") && notification.contains("tools/list_changed"));
        session.send_from_client(&build_read_request("3", "{}"));
    }

    #[test]
    fn before_any_list_the_server_gets_the_calls_that_the_store_cannot_answer() {
        let mut session = create_session_with_store();
        session.send_from_client(&build_read_request("1", r#"{"id":"old"}"#));
        session.assert_rewritten(&build_reply("1", RAW), FORMATTED);

        for refusal in [r#""error":{"code":-32602}"#, r#""result":{"isError":true}"#] {
            session.send_from_client(&build_read_request("2", r#"{"id":"old"}"#));
            let line = session.send_from_server(&format!("{{\"id\":2,{refusal}}}\n"));
            assert!(
                get_text(&serde_json::from_str(&line).unwrap()).contains("no result has this id")
            );
            assert!(line.ends_with("}\n"));
        }
    }
}
