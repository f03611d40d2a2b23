//! Lines from a client and a server, through the proxy's relay.
//!
//! Each line's first byte selects the sender and the ensuffix message.
#![no_main]

use serde_json::value::RawValue;
use tool_output_format::ToolOutputFormat;
use tool_output_format::mcp::Adapter;
use tool_output_format_cli::{MessageHeaders, Relay, Side};

const CALL: &[u8] = br#"{"id":7,"method":"tools/call","params":{"name":"a"}}"#;
const LIST: &[u8] = br#"{"id":7,"method":"tools/list"}"#;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let format = ToolOutputFormat::new().exclude(["key"]).max_chars(300);
    let mut relay = Relay::new(Adapter::new(format));
    for line in input.split(|&byte| byte == b'\n') {
        let Some((kind, rest)) = line.split_first() else {
            continue;
        };
        let mut send_exchange = |request, prefix: &str, suffix: &str| {
            send_line(&mut relay, Side::Client, request);
            let result = [prefix.as_bytes(), rest, suffix.as_bytes()].concat();
            send_line(
                &mut relay,
                Side::Server,
                &[br#"{"id":7,"result":"#, &*result, b"}"].concat(),
            );
        };
        match kind % 8 {
            0 => send_exchange(CALL, "", ""),
            1 => send_exchange(CALL, r#"{"content":[],"structuredContent":"#, "}"),
            2 => send_exchange(CALL, r#"{"content":[{"type":"text","text":""#, r#""}]}"#),
            3 => send_exchange(CALL, r#"{"isError":true,"content":["#, "]}"),
            4 => send_exchange(LIST, r#"{"tools":["#, "]}"),
            5 => send_line(&mut relay, Side::Client, rest),
            6 => send_line(&mut relay, Side::Server, rest),
            _ => {
                let rejected =
                    relay.reject_line(Side::Server, &MessageHeaders::read(rest), "too long");
                let lines = [rejected.onward.as_deref(), rejected.back.as_deref()];
                lines.into_iter().flatten().for_each(assert_is_json_lines);
            }
        }
    }
});

fn send_line(relay: &mut Relay, sender: Side, message: &[u8]) {
    let line = [message, b"\n"].concat();
    let pending_count = relay.count_pending_requests();
    let routed = relay.route(sender, &line);
    if let Some(back) = &routed.back {
        assert_is_json_lines(back);
    }
    if sender == Side::Client {
        assert!(routed.back.is_some() || routed.onward.is_some_and(|onward| onward == line));
        return;
    }
    // With `exclude` set, a line that cannot be checked is withheld.
    if let Some(onward) = routed.onward.filter(|_| is_json(&line)) {
        assert_is_json_lines(&onward);
    }
    assert!(relay.count_pending_requests() <= pending_count);
}

fn is_json(line: &[u8]) -> bool {
    serde_json::from_slice::<&RawValue>(line).is_ok()
}

fn assert_is_json_lines(lines: &[u8]) {
    let are_valid = lines.split_inclusive(|&byte| byte == b'\n').all(is_json);
    assert!(
        are_valid && lines.ends_with(b"\n"),
        "{}",
        lines.escape_ascii()
    );
}
