//! `tof proxy`: runs a server behind the relay, and shuts both down together.
//!
//! `io_threads` moves the lines. This thread supervises the shutdown: it waits for the server to
//! exit, sends `SIGTERM`, kills the remaining processes, and flushes the last lines to the client.

mod io_threads;
mod lines;
mod server;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{ChildStderr, ExitCode};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;
use tool_output_format::count_tokens;
use tool_output_format::mcp::Adapter;
use tool_output_format_cli::Relay;

use crate::stderr;
use io_threads::ProxyIoState;
use lines::{InputLine, MAX_LINE_MIB, read_lines};
use server::Server;

/// For the server to exit after its input is closed. The official clients use the same value.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// For each reply that is still pending at that point.
const REPLY_TIMEOUT: Duration = Duration::from_secs(5);
/// After `SIGTERM`. A client that sent that signal to the proxy kills it two seconds later.
const TERMINATE_TIMEOUT: Duration = Duration::from_secs(1);
/// For more output after the server has exited. A daemon that it started may keep the pipe open.
const OUTPUT_TIMEOUT: Duration = Duration::from_millis(500);

const SESSION_POLL_INTERVAL: Duration = Duration::from_millis(200);
const SHUTDOWN_POLL_INTERVAL: Duration = Duration::from_millis(5);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn run_proxy(command: &[OsString], adapter: Adapter, prints_stats: bool) -> Result<ExitCode> {
    let supervisor = thread::current();
    ctrlc::set_handler(move || {
        IS_INTERRUPTED.store(true, SeqCst);
        supervisor.unpark();
    })?;
    let (mut server, input, output) = Server::spawn(command, adapter.has_secrets())?;
    let log_thread = server.take_stderr().map(|log| {
        let adapter = adapter.clone();
        thread::spawn(move || copy_sanitized_log(log, &adapter))
    });
    let mut relay = Relay::new(adapter);
    if prints_stats {
        relay = relay.with_observer(print_stats);
    }
    let state = ProxyIoState::spawn_threads(relay, input, output);

    let is_stop_requested = || state.is_client_closed() || is_interrupted();
    while !is_stop_requested() && !state.is_server_closed() && server.poll_exit_code()?.is_none() {
        thread::park_timeout(SESSION_POLL_INTERVAL);
    }
    let exit_code = match wait_for_exit(&mut server, &state)? {
        Some(exit_code) => exit_code,
        None if is_stop_requested() => ExitCode::SUCCESS,
        None => ExitCode::FAILURE,
    };

    server.terminate_group();
    // While the output is open, a launcher's child may still be cleaning up.
    wait_until(TERMINATE_TIMEOUT, || {
        !matches!(server.poll_exit_code(), Ok(None)) && state.is_server_closed()
    });
    drop(server);
    wait_for_unsent_lines(&state);
    // The last lines of the log explain a crash.
    log_thread.inspect(|thread| wait_until(OUTPUT_TIMEOUT, || thread.is_finished()));
    Ok(exit_code)
}

fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(SeqCst)
}

fn wait_until(timeout: Duration, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + timeout;
    while !condition() && Instant::now() < deadline {
        thread::park_timeout(SHUTDOWN_POLL_INTERVAL);
    }
}

/// Returns the server's exit code, or `None` on a timeout. Each reply restarts the timeout.
fn wait_for_exit(server: &mut Server, state: &ProxyIoState) -> Result<Option<ExitCode>> {
    let mut pending_count = usize::MAX;
    let mut last_reply_time = Instant::now();
    loop {
        let exit_code = server.poll_exit_code()?;
        if exit_code.is_some() || is_interrupted() {
            return Ok(exit_code);
        }
        if state.count_pending_requests() < pending_count {
            pending_count = state.count_pending_requests();
            last_reply_time = Instant::now();
        }
        let can_reply = pending_count > 0 && !state.is_server_closed();
        if last_reply_time.elapsed()
            > if can_reply {
                REPLY_TIMEOUT
            } else {
                EXIT_TIMEOUT
            }
        {
            return Ok(None);
        }
        thread::park_timeout(SHUTDOWN_POLL_INTERVAL);
    }
}

fn wait_for_unsent_lines(state: &ProxyIoState) {
    let mut last_send_time = Instant::now();
    while !is_interrupted() {
        // This is read first, since a line may be counted just before the server's output closes.
        let has_output_ended =
            state.is_server_closed() || last_send_time.elapsed() > OUTPUT_TIMEOUT;
        if state.has_unsent_lines() {
            last_send_time = Instant::now();
        } else if has_output_ended {
            return;
        }
        thread::park_timeout(SHUTDOWN_POLL_INTERVAL);
    }
}

/// Copies the server's standard error to the proxy's, without its secrets.
fn copy_sanitized_log(log: ChildStderr, adapter: &Adapter) {
    for line in read_lines(log) {
        match line {
            InputLine::Complete(line) => {
                let text = String::from_utf8_lossy(&line);
                // Reading continues after a write error, so that the server never blocks.
                let _ = io::stderr().write_all(adapter.sanitize_text(&text).as_bytes());
            }
            InputLine::TooLong(_) => stderr::print_line(format_args!(
                "dropped a line of the server's log of more than {MAX_LINE_MIB} MiB"
            )),
        }
    }
}

fn print_stats(tool: &str, input: Option<&str>, output: &str) {
    let Some(output) = extract_model_text(output) else {
        return;
    };
    let tokens = match input.and_then(extract_model_text) {
        Some(input) => stderr::describe_token_change(&input, &output),
        None => format!("{} tokens", count_tokens(&output)),
    };
    stderr::print_line(format_args!("{tool}: {tokens}"));
}

/// The part of `result` that a host gives the model: its texts, or else its structured content.
fn extract_model_text(result: &str) -> Option<String> {
    let Ok(result) = serde_json::from_str::<Value>(result) else {
        return Some(result.to_owned());
    };
    let blocks = result["content"].as_array();
    let texts = blocks
        .into_iter()
        .flatten()
        .filter_map(|block| block["text"].as_str());
    let texts = Vec::from_iter(texts);
    match result.get("structuredContent") {
        Some(data) if texts.is_empty() => Some(data.to_string()),
        _ => blocks.map(|_| texts.join("\n\n")),
    }
}
