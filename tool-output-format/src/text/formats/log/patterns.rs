//! Predicates on one message of a log: a passed test, a total, a progress step, a stack frame.

use super::keywords::{
    INFO_LEVELS, KeywordKind, OUTCOMES, PASS_RESULTS, TOTAL_PREFIXES, find_keywords, is_one_of,
};
use crate::text::line_syntax::{
    is_prose, measure_indent, starts_with_any, starts_with_digit, strip_digits,
};

const MAX_TOTAL_BYTES: usize = 200;

pub(super) fn is_stack_frame(message: &str) -> bool {
    measure_indent(message) > 0 && message.trim_ascii_start().starts_with("at ")
}

/// Whether `message` only introduces a cause, or is too short to name one: `3 tests failed`.
pub(super) fn is_failure_heading(message: &str) -> bool {
    let is_label = message.ends_with(':') && !message.contains(|c: char| c.is_ascii_digit());
    let mut words = (message.split(' ')).filter(|word| word.contains(char::is_alphabetic));
    is_label
        || (words.nth(3).is_none() && message.bytes().filter(u8::is_ascii_alphabetic).count() < 20)
}

/// Parses a level of one letter, as in `W NETWORK ...` and `E0204 10:...`.
pub(super) fn parse_level_letter(message: &str) -> Option<u8> {
    let (&level, rest) = message.as_bytes().split_first()?;
    let has_component = matches!(rest, [b' ', b'A'..=b'Z', b'A'..=b'Z', ..]);
    #[rustfmt::skip]
    let has_date =
        matches!(rest, [b'0' | b'1', b'0'..=b'9', b'0'..=b'3', b'0'..=b'9', b' ', b'0'..=b'2', ..]);
    (has_component || has_date).then_some(level)
}

pub(super) fn has_info_level(message: &str) -> bool {
    let words = message.split(|c: char| !c.is_ascii_alphabetic());
    let mut words = words.filter(|word| !word.is_empty()).take(4);
    words.any(|word| INFO_LEVELS.contains(&word)) || parse_level_letter(message) == Some(b'I')
}

/// Whether the first or last word of `message` reports that a test passed or was skipped.
pub(super) fn is_pass_result(message: &str) -> bool {
    // A name may precede the result, and counts and times may surround it: `[ 4%]`, `(12 ms)`.
    let result = message
        .split_once(" ... ")
        .map_or(message, |(_, result)| result);
    let mut words = result
        .split_ascii_whitespace()
        .map(|word| word.trim_matches(['[', ']', '(', ')', ':', ',', '.', '-', '#']))
        .filter(|word| word.len() > 1 && *word != "ms" && !starts_with_digit(word));
    let first = words.next().unwrap_or_default();
    if is_one_of(first, &PASS_RESULTS) {
        return first == "ok" || !first.is_ascii() || !has_failure_count(message);
    }
    is_one_of(words.next_back().unwrap_or_default(), &PASS_RESULTS)
        && !message.contains("not ")
        && !has_failure_count(message)
}

fn has_failure_count(message: &str) -> bool {
    find_keywords(message).any(|keyword| {
        keyword.kind == KeywordKind::Failure && keyword.has_count() && !keyword.is_negated()
    })
}

/// Whether `message` is the total of a test run: `12 passed`, `Failures: 0`, `Ran 9 tests`.
pub(super) fn is_total(message: &str) -> bool {
    if message.len() > MAX_TOTAL_BYTES {
        return false;
    }
    let mut second_last = "";
    let mut last = "";
    for (index, word) in message.split_ascii_whitespace().enumerate() {
        let is_match = if is_count(word) {
            (last.ends_with(':') || matches!(second_last, "#" | "ℹ")) && is_outcome(last)
        } else if is_count(last) {
            let prefix = second_last.trim_end_matches(':');
            is_outcome(word)
                || (index <= 4 && word.starts_with("test") && is_one_of(prefix, &TOTAL_PREFIXES))
        } else {
            last.ends_with('s') && is_count(second_last) && is_outcome(word)
        };
        if is_match {
            return true;
        }
        second_last = last;
        last = word;
    }
    false
}

#[inline]
fn is_count(word: &str) -> bool {
    let word = word.strip_prefix('(').unwrap_or(word);
    starts_with_digit(word) && (word.bytes()).all(|byte| matches!(byte, b'0'..=b'9' | b',' | b'/'))
}

fn is_outcome(word: &str) -> bool {
    let word = word.trim_end_matches([',', ';', ':', '.', '!', ')']);
    is_one_of(word, &OUTCOMES)
}

/// Whether `message` reports a passed test or a progress step: `Compiling a`, `[3/9] b`.
pub(super) fn is_progress(message: &str) -> bool {
    let message = message.trim_ascii_start();
    let first = message.split(' ').next().unwrap_or_default();
    let is_step = first.ends_with("ing") && first.starts_with(|c: char| c.is_ascii_uppercase());
    let has_counter = (message.strip_prefix('['))
        .and_then(|counter| strip_digits(counter.trim_ascii_start()))
        .is_some_and(|rest| rest.trim_ascii_start().starts_with(['/', '%', '.']));
    (is_step && !is_prose(message))
        || has_counter
        || message.ends_with("%]")
        || is_pass_result(message)
}

/// Whether `message` echoes a command: `$ make`, `+ make`, `[group]Run make`.
pub(super) fn is_command(message: &str) -> bool {
    let untagged = message.split_once(']').map_or(message, |(_, rest)| rest);
    starts_with_any(message, &["$ ", "+ "]) || untagged.starts_with("Run ")
}

/// Whether `message` is a record of its own, and not part of a stack trace or of quoted code.
pub(super) fn is_standalone(message: &str) -> bool {
    measure_indent(message) == 0
        && message.contains(char::is_alphabetic)
        && !is_quoted_code(message)
}

/// Whether `message` quotes source code, after a line number or as a statement.
pub(super) fn is_quoted_code(message: &str) -> bool {
    let content = message.trim_start_matches([' ', '>']);
    strip_digits(content).is_some_and(|rest| rest.starts_with(" |"))
        || content.starts_with("echo ")
        || (measure_indent(message) > 0 && message.ends_with([';', '{']))
}
