//! Diagnostics for the user, each on one line of standard error.

use std::fmt::Display;
use std::io::{self, Write};

use tool_output_format::count_tokens;

pub fn print_line(message: impl Display) {
    let message = message.to_string().replace(['\r', '\n'], " ");
    // One write keeps the server's log from interleaving. Unlike `eprintln!`, it does not
    // panic when standard error is closed.
    let _ = io::stderr().write_all(format!("tof: {message}\n").as_bytes());
}

/// `1200 -> 300 tokens (25%)`
pub fn describe_token_change(before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(count_tokens);
    match (100 * after + before / 2).checked_div(before) {
        Some(percent) => format!("{before} -> {after} tokens ({percent}%)"),
        None => format!("{before} -> {after} tokens"),
    }
}
