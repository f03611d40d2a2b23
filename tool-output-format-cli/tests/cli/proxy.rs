//! `tof proxy` in front of servers that are shell scripts, most of which behave badly.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Output};

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::common::{get_stderr, get_stdout, run_tof, spawn_tof, wait_with_input, write_file};

fn build_call(id: usize, tool: &str) -> String {
    let params = json!({"name": tool, "arguments": {}});
    format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
    )
}

fn build_reply(id: usize, data: &Value) -> String {
    let content = json!([{"type": "text", "text": data.to_string()}]);
    format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": id, "result": {"content": content}})
    )
}

fn parse_messages(output: &Output) -> Vec<Value> {
    let lines = get_stdout(output).lines();
    lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn get_text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap()
}

/// A script may `hang`, which shows on standard error unless the proxy terminates it.
fn spawn_proxy(script: &str) -> Child {
    let script = format!("hang() {{ sleep 30; echo 'orphaned' >&2; }}; {script}");
    spawn_tof(&["proxy", "--", "sh", "-c", &script])
}

/// Runs a server that reads all of `requests` and only then writes `replies`. Returns what the
/// client got, and what the server got.
fn run_scripted_server(flags: &[&str], requests: &[u8], replies: &[u8]) -> (Output, Vec<u8>) {
    let directory = tempdir().unwrap();
    let (received, replies) = (
        write_file(&directory, "in", ""),
        write_file(&directory, "out", replies),
    );
    let server = [
        "--",
        "sh",
        "-c",
        r#"cat > "$0"; cat "$1""#,
        &received,
        &replies,
    ];
    let output = run_tof(&[&["proxy"], flags, &server].concat(), requests);
    (output, fs::read(received).unwrap())
}

/// Waits for the first line of the server, after which its script is known to be running.
fn wait_until_ready(mut child: Child) -> Child {
    let mut line = String::new();
    let mut output = BufReader::new(child.stdout.as_mut().unwrap());
    output.read_line(&mut line).unwrap();
    assert_eq!(line, "ready\n");
    child
}

#[test]
fn other_messages_are_forwarded_byte_for_byte() {
    let lines: [&[u8]; 13] = [
        br#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"z":1.10,"a":"\ud83d"}}"#,
        br#"{"jsonrpc":"2.0","id":1,"result":{"capabilities":{"tools":{},"new":1e999}}}"#,
        br#"{ "id" : "2", "method" : "x/unknown", "extra": 123456789012345678901234567890 }"#,
        br#"{"id":"2","result":{"content":[{"type":"text","text":"{\"a\":1}"}]}}"#,
        br#"{"id":3,"method":"tools/call","params":{"name":"a","arguments":{"n":1.10}}}"#,
        br#"{"id":3,"method":"sampling/createMessage","params":{}}"#,
        br#"{"id":3,"error":{"code":-32602,"message":"no","data":[1.0]}}"#,
        br#"{"method":"notifications/progress","params":{"progressToken":1,"progress":0.50}}"#,
        br#"{"method":"notifications/cancelled","params":{"requestId":3}}"#,
        b"[{\"id\":4,\"method\":\"ping\"} , {\"id\":4,\"result\":{}}]\r",
        b"",
        b"Server started \xff\x00",
        b"{\"cut\": ",
    ];
    let bytes = lines.join(&b'\n');
    let (output, received) = run_scripted_server(&[], &bytes, &bytes);
    assert_eq!(received, bytes);
    assert_eq!((output.stdout, output.stderr), (bytes, Vec::new()));
}

#[test]
fn calls_that_are_answered_out_of_order_keep_their_own_options() {
    let directory = tempdir().unwrap();
    let toml =
        "exclude = ['key']\n[tools.t1]\ntemplate = 'No. {{ n }}'\n[tools.t2]\nleave_alone = true";
    let config = write_file(&directory, "tof.toml", toml);
    let data = |n: usize| json!({"key": "hush", "n": n});
    let order = || (0..200).map(|index| index * 77 % 200);
    let requests: String = (0..200)
        .map(|n| build_call(n, &format!("t{}", n % 3)))
        .collect();
    let replies: String = order().map(|n| build_reply(n, &data(n))).collect();

    let (output, _) = run_scripted_server(
        &["--config", &config],
        requests.as_bytes(),
        replies.as_bytes(),
    );
    let messages = parse_messages(&output);
    assert_eq!(messages.len(), 200);
    for (message, n) in messages.iter().zip(order()) {
        let unformatted = format!(r#"{{"(excluded)":null,"n":{n}}}"#);
        let expected = [format!("- n: {n}"), format!("No. {n}"), unformatted];
        assert_eq!(
            (&message["id"], get_text(message)),
            (&json!(n), &*expected[n % 3])
        );
    }
}

#[test]
fn default_budget_applies_unless_a_limit_is_set() {
    let text = |flags: &[&str], data: &Value| {
        let (output, _) = run_scripted_server(
            flags,
            build_call(1, "a").as_bytes(),
            build_reply(1, data).as_bytes(),
        );
        get_text(&parse_messages(&output)[0]).to_owned()
    };
    let words = |line: &str, count| json!(vec![line; count]);
    let by_tokens = text(
        &[],
        &json!(Vec::from_iter((0..4000).map(|n| format!("{n} {n} {n}")))),
    );
    assert!((7000..=8000).contains(&tool_output_format::count_tokens(&by_tokens)));
    let long_words = words(&"internationalization ".repeat(4)[..83], 1000);
    assert!((35_000..39_000).contains(&text(&[], &long_words).len()));
    assert!((1800..1900).contains(&text(&[], &words("a", 2500)).lines().count()));
    assert!(text(&["--max-chars", "90000"], &long_words).len() > 80_000);
}

#[test]
fn stats_give_a_line_for_each_call() {
    let requests = build_call(1, "a") + &build_call(2, "b");
    let replies = build_reply(1, &json!({"n": 1})) + &build_reply(2, &json!([]));
    let (output, _) = run_scripted_server(&["--stats"], requests.as_bytes(), replies.as_bytes());
    assert_eq!(parse_messages(&output).len(), 2);
    assert_eq!(
        get_stderr(&output),
        "tof: a: 5 -> 5 tokens (100%)\ntof: b: 1 -> 4 tokens (400%)\n"
    );
}

#[test]
fn oversized_line_gets_an_error_and_the_session_continues() {
    // The id comes last, as the TypeScript SDK writes it.
    let huge = format!(
        "{{\"result\":{{\"x\":\"{}\"}},\"id\":1}}\n",
        "x".repeat(100_000_000)
    );
    let directory = tempdir().unwrap();
    let replies = write_file(&directory, "out", huge + &build_reply(2, &json!({"n": 2})));
    let mut child = spawn_proxy(&format!("read a; read b; cat '{replies}'"));
    let mut input = child.stdin.take().unwrap();
    input
        .write_all((build_call(1, "a") + &build_call(2, "a")).as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    let [refusal, next] = &parse_messages(&output)[..] else {
        panic!("expected two replies");
    };
    let message = refusal["error"]["message"].as_str().unwrap();
    assert!(
        refusal["id"] == 1 && message.contains("64 MiB"),
        "{refusal}"
    );
    assert_eq!(get_text(next), "- n: 2");
}

#[test]
fn server_that_crashes_ends_the_proxy_with_its_status() {
    for (end, code) in [("exit 7", 7), ("kill -9 $$", 137)] {
        // Its child holds the pipes open, and the client never closes its own.
        let mut child = spawn_proxy(&format!("hang & read call; echo last; echo why >&2; {end}"));
        let mut input = child.stdin.take().unwrap();
        input.write_all(build_call(1, "a").as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert_eq!(
            (&output.stdout[..], get_stderr(&output)),
            (&b"last\n"[..], "why\n")
        );
    }
}

#[test]
fn server_that_hangs_at_exit_is_killed_with_its_children() {
    // It reads nothing, so the pipe to it is full, and it ignores `SIGTERM`.
    let child = wait_until_ready(spawn_proxy("trap '' TERM; hang & echo ready; hang"));
    let output = wait_with_input(child, format!("{}\n", "x".repeat(1 << 20)).as_bytes());
    assert_eq!((get_stdout(&output), get_stderr(&output)), ("", ""));
}

#[test]
fn server_that_closes_its_output_is_terminated() {
    let mut child = spawn_proxy("exec >&-; hang");
    let _input = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), get_stderr(&output)), (Some(1), ""));
}

#[test]
fn client_that_stops_reading_ends_the_session() {
    let mut child = wait_until_ready(spawn_proxy(
        "echo ready; while sleep 0.1; do echo more; done",
    ));
    let _input = child.stdin.take();
    drop(child.stdout.take());
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(0));
}

#[test]
fn signal_to_the_proxy_reaches_the_server() {
    let script = "trap 'echo asked >&2; exit' TERM; hang & echo ready; wait";
    let mut child = wait_until_ready(spawn_proxy(script));
    let _input = child.stdin.take();
    let kill = format!("kill -TERM {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(get_stderr(&child.wait_with_output().unwrap()), "asked\n");
}

#[test]
fn paged_tool_list_gains_read_result_which_the_server_never_sees() {
    let list = |id, params| {
        format!(
            "{}\n",
            json!({"id": id, "method": "tools/list", "params": params})
        )
    };
    let first = r#"{"id":1,"result":{"tools":[{"name":"a","outputSchema":{}}],"nextCursor":"c"}}"#;
    let last = r#"{"id":2,"result":{"ttlMs":1.0,"tools":[{"name":"b","outputSchema":{}}]}}"#;
    let script = format!("read a; echo '{first}'; read b; echo '{last}'; cat >&2");
    let mut child = spawn_proxy(&script);
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut replies = BufReader::new(output).lines().map(Result::unwrap);
    let mut send_request = |request: String| {
        input.write_all(request.as_bytes()).unwrap();
        replies.next().unwrap()
    };

    let remove_schema = |page: &str| page.replace(r#","outputSchema":{}"#, "");
    let added = format!(",{}]", tool_output_format::mcp::read_result_tool());
    assert_eq!(
        send_request(list(1, json!({}))),
        remove_schema(first).replace(']', &added)
    );
    assert_eq!(
        send_request(list(2, json!({"cursor": "c"}))),
        remove_schema(last)
    );
    assert!(send_request(build_call(3, "read_result")).contains("id is missing"));
    drop(input);
    assert_eq!(get_stderr(&child.wait_with_output().unwrap()), "");
}

#[test]
fn launchers_child_does_not_outlive_a_killed_proxy() {
    let mut child = wait_until_ready(spawn_proxy("hang & echo ready; wait"));
    child.kill().unwrap();
    assert_eq!(get_stderr(&child.wait_with_output().unwrap()), "");
}

#[test]
fn servers_standard_error_loses_its_secrets() {
    let output = run_tof(
        &[
            "proxy",
            "--redact",
            "hush",
            "--",
            "sh",
            "-c",
            "echo key hush >&2",
        ],
        "",
    );
    assert_eq!(get_stderr(&output), "key [redacted]\n");
}

#[test]
fn table_for_an_unlisted_tool_gives_one_warning() {
    let directory = tempdir().unwrap();
    let config = write_file(
        &directory,
        "tof.toml",
        "[tools.a]\n[tools.b]\n[tools.list_isues]",
    );
    let requests = r#"{"id":1,"method":"tools/list"}
{"id":2,"method":"tools/list","params":{"cursor":""}}
{"id":3,"method":"tools/list","params":{"cursor":""}}
"#;
    let replies = r#"{"id":1,"result":{"tools":[{"name":"a"}],"nextCursor":""}}
{"id":2,"result":{"tools":[{"name":"b"}]}}
{"id":3,"result":{"tools":[{"name":"b"}]}}
"#;
    let (output, _) = run_scripted_server(
        &["--config", &config],
        requests.as_bytes(),
        replies.as_bytes(),
    );
    assert_eq!(
        get_stderr(&output),
        "tof: there are options for the tool `list_isues`, but the server lists no such tool\n"
    );
}

#[test]
fn flag_or_a_key_keeps_structured_content() {
    let directory = tempdir().unwrap();
    let in_table = write_file(
        &directory,
        "a.toml",
        "[tools.a]\nkeep_structured_content = true",
    );
    let at_top = write_file(&directory, "b.toml", "keep_structured_content = ['b']");
    let requests = build_call(1, "a") + &build_call(2, "b");
    let replies = [1, 2].map(|id| {
        format!(
            "{}\n",
            json!({"id": id, "result": {"structuredContent": {"n": 1}}})
        )
    });
    let cases: [(&[&str], [bool; 2]); 4] = [
        (&["--keep-structured-content"], [true, true]),
        (&["--keep-structured-content", "b,c"], [false, true]),
        (&["--config", &in_table], [true, false]),
        (&["--config", &at_top], [false, true]),
    ];
    for (flags, expected) in cases {
        let (output, _) =
            run_scripted_server(flags, requests.as_bytes(), replies.concat().as_bytes());
        for (message, is_kept) in parse_messages(&output).iter().zip(expected) {
            assert_eq!(get_text(message), "- n: 1");
            assert_eq!(
                message["result"].get("structuredContent").is_some(),
                is_kept,
                "{flags:?}"
            );
        }
    }
}
