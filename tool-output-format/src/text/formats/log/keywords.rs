//! Finds the keywords that report an outcome, and interprets the text around them.
//!
//! These are all the words that the ranking of lines and rows knows. They are general English,
//! and none names a tool.

use crate::schema::key_names::is_word_boundary;
use crate::text::line_syntax::{is_integer, starts_with_any};
use crate::text::take_prefix;

/// Only this many bytes on each side of a keyword are read, so a long line takes linear time.
const MAX_CONTEXT_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum KeywordKind {
    Failure,
    /// Explains failures, but occurs in ordinary lines too.
    Diagnostic,
    Warning,
    /// Before a colon, it starts a note on another line's message.
    Note,
    /// Precedes the exit status of a process.
    Exit,
    /// Precedes the status of an HTTP response.
    Request,
}

/// Each keyword is lowercase, and has at least four bytes.
#[rustfmt::skip]
const KEYWORDS: [(KeywordKind, &[&str]); 6] = [
    (KeywordKind::Failure, &[
        "error", "errors", "errored", "err!", "fail", "failed", "failing", "failure", "failures",
        "fatal", "panic", "panicked", "exception", "traceback", "critical", "severe", "crash",
        "crashed", "aborted", "killed", "segmentation fault", "out of memory", "not ok", "denied",
        "refused", "rejected", "forbidden", "unauthorized", "timed out", "timed_out", "timedout",
        "unhealthy", "unavailable", "backoff", "evicted", "caused by",
    ]),
    (KeywordKind::Diagnostic, &[
        "cannot", "can't", "could not", "couldn't", "did not", "does not", "unable", "not found",
        "no such", "invalid", "missing", "undefined", "unresolved", "unexpected", "expected",
        "mismatch", "conflict", "exceeded", "timeout", "assertion", "unreachable",
        "vulnerabilities", "violations",
    ]),
    (KeywordKind::Warning, &["warn", "warning", "warnings"]),
    (KeywordKind::Note, &["note", "hint", "help"]),
    (KeywordKind::Exit, &["exit", "exited", "return code"]),
    (KeywordKind::Request, &["get /", "post /", "put /", "patch /", "delete /", "status"]),
];

/// Prefixes of a line that reports a failure.
pub(super) const FAILURE_SYMBOLS: [&str; 8] = ["✗", "✘", "✕", "✖", "×", "❌", "●", "E  "];

/// Results of a test that passed or was not run.
pub(super) const PASS_RESULTS: [&str; 9] = [
    "ok", "pass", "passed", "success", "skipped", "ignored", "✓", "✔", "√",
];

/// What the total of a test run counts.
#[rustfmt::skip]
pub(super) const OUTCOMES: [&str; 11] = [
    "passed", "passing", "pass", "succeeded", "successes", "failed", "failing", "fail", "failures",
    "failure", "assertions",
];

/// The first words of totals that count tests without an outcome: `Ran 12 tests`, `OK (12 tests)`.
pub(super) const TOTAL_PREFIXES: [&str; 4] = ["ran", "ok", "executed", "passed"];

pub(super) const INFO_LEVELS: [&str; 4] = ["INFO", "DEBUG", "TRACE", "NOTICE"];

/// Words that negate a keyword, before it or as its value.
const NEGATIONS: [&str; 8] = ["0", "no", "without", "false", "null", "nil", "none", "off"];

const PREFIX_HASH_BITS: u32 = 14;

/// Hashes the first four of `bytes`, ignoring case.
#[inline]
const fn hash_prefix(bytes: &[u8]) -> usize {
    let lowercase = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]) | 0x2020_2020;
    (lowercase.wrapping_mul(0x9E37_79B1) >> (u32::BITS - PREFIX_HASH_BITS)) as usize
}

/// For each prefix hash, a bit for each list of `KEYWORDS` that has a keyword with it. Without this
/// prefilter, truncating a log takes 8 times the instructions.
static LISTS_BY_PREFIX: [u8; 1 << PREFIX_HASH_BITS] = {
    let mut lists = [0; 1 << PREFIX_HASH_BITS];
    let mut index = 0;
    while index < KEYWORDS.len() {
        let mut keywords = KEYWORDS[index].1;
        while let [keyword, rest @ ..] = keywords {
            lists[hash_prefix(keyword.as_bytes())] |= 1 << index;
            keywords = rest;
        }
        index += 1;
    }
    lists
};

/// Yields the keywords of `text` in any case, also as parts of `snake_case` and `CamelCase` names.
#[inline]
pub(super) fn find_keywords(text: &str) -> impl Iterator<Item = KeywordMatch<'_>> {
    let mut next_start = 0;
    std::iter::from_fn(move || {
        loop {
            let mut prefixes = text.as_bytes()[next_start..].windows(4);
            let start = next_start
                + prefixes.position(|prefix| LISTS_BY_PREFIX[hash_prefix(prefix)] != 0)?;
            next_start = start + 1;
            if let Some(keyword) = match_keyword(text, start) {
                return Some(keyword);
            }
        }
    })
}

fn match_keyword(text: &str, start: usize) -> Option<KeywordMatch<'_>> {
    let bytes = text.as_bytes();
    if !is_word_boundary(bytes, start) {
        return None;
    }
    let list_bits = LISTS_BY_PREFIX[hash_prefix(&bytes[start..])];
    let first_byte = bytes[start].to_ascii_lowercase();
    for (index, &(kind, keywords)) in KEYWORDS.iter().enumerate() {
        if list_bits & (1 << index) == 0 {
            continue;
        }
        for keyword in keywords.iter().map(|keyword| keyword.as_bytes()) {
            let end = start + keyword.len();
            if keyword[0] == first_byte
                && (bytes.get(start..end)).is_some_and(|word| word.eq_ignore_ascii_case(keyword))
                && is_word_boundary(bytes, end)
            {
                return Some(KeywordMatch::new(kind, text, start, end));
            }
        }
    }
    None
}

/// Whether `word` is in `list`, ignoring case.
pub(super) fn is_one_of(word: &str, list: &[&str]) -> bool {
    list.iter().any(|item| item.eq_ignore_ascii_case(word))
}

/// An occurrence of a keyword, and the text around it.
pub(super) struct KeywordMatch<'a> {
    pub kind: KeywordKind,
    pub byte_offset: usize,
    pub text: &'a str,
    before: &'a str,
    pub after: &'a str,
}

impl<'a> KeywordMatch<'a> {
    fn new(kind: KeywordKind, line: &'a str, start: usize, end: usize) -> Self {
        let mut context_starts = start.saturating_sub(MAX_CONTEXT_BYTES)..start;
        let before = context_starts.find_map(|index| line.get(index..start));
        Self {
            kind,
            byte_offset: start,
            text: &line[start..end],
            before: before.unwrap_or_default(),
            after: take_prefix(&line[end..], MAX_CONTEXT_BYTES),
        }
    }

    /// Whether the keyword is a level or a result: `ERROR`, `error:`, `[error]`, `Error in`.
    pub fn is_label(&self) -> bool {
        const SEPARATORS: [&str; 5] = [": ", "  ", "..", ".. ", " - "];
        let is_first = !self.before.bytes().any(|byte| byte.is_ascii_alphanumeric());
        let is_value = self.before.trim_end_matches('"').ends_with(['=', ':']);
        // In `on-missing: error`, the keyword is a setting.
        let is_setting = self.text == "error" && self.after.is_empty();
        is_first
            || is_value
            || !self.text.bytes().any(|byte| byte.is_ascii_lowercase())
            || self.after.starts_with([':', '[', ']', '!'])
            || (!is_setting && SEPARATORS.iter().any(|end| self.before.ends_with(end)))
            || self.text == "panicked"
    }

    /// Whether the keyword ends the type name of a thrown exception: `KeyError: 'id'`.
    pub fn ends_exception_type(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_uppercase())
            && (self.before).ends_with(|c: char| c.is_ascii_alphabetic() || c == '.')
            && (self.after.is_empty() || starts_with_any(self.after, &[": ", " ["]))
            && !self.before.trim_ascii_start().starts_with("except ")
    }

    /// Whether the keyword is part of a name, a path, a flag or a call.
    pub fn is_in_identifier(&self) -> bool {
        continues_identifier(self.before.bytes().rev())
            || continues_identifier(self.after.bytes())
            || self.after.starts_with('(')
    }

    /// Matches `0 errors`, `no errors` and `"error": null`.
    pub fn is_negated(&self) -> bool {
        match self.parse_value() {
            // In `passed: 0 failed: 2`, the preceding number belongs to another key.
            Some(value) if is_integer(value) => value == "0",
            Some(value) if value.is_empty() || is_one_of(value, &NEGATIONS) => true,
            _ if self.after == " 0" => true,
            _ => (self.before.rsplit([' ', '(', '_']).nth(1))
                .is_some_and(|word| is_one_of(word, &NEGATIONS)),
        }
    }

    /// Whether the keyword has a count other than 0: `3 failed`, `3 tests failed`, `Failures: 3`.
    pub fn has_count(&self) -> bool {
        let preceding_words = self.before.rsplit(' ').skip(1).take(2);
        let mut words = self.parse_value().into_iter().chain(preceding_words);
        (words.find(|word| is_integer(word))).is_some_and(|count| count != "0")
    }

    /// Returns the value if the keyword is a key. It is empty for `""`, `[]` and `{}`.
    fn parse_value(&self) -> Option<&'a str> {
        let after_key = self.after.trim_start_matches(['"', '\'']);
        let value = after_key.strip_prefix([':', '='])?.trim_ascii_start();
        if starts_with_any(value, &["\"\"", "''", "[]", "{}"]) {
            return Some("");
        }
        let value = value.trim_start_matches(['"', '<']);
        let (word, rest) =
            value.split_at(value.bytes().take_while(u8::is_ascii_alphanumeric).count());
        // In `error: no such file` and `error: 0.5 is too low`, `word` starts a sentence.
        let starts_sentence = match rest.as_bytes() {
            [b' ', ..] => !(rest.split(' ').nth(1)).is_some_and(|next| next.contains([':', '='])),
            [b'.' | b':' | b'-' | b'_', next, ..] => next.is_ascii_alphanumeric(),
            _ => false,
        };
        (!word.is_empty() && !starts_sentence).then_some(word)
    }

    /// Whether a status other than 0 follows: `exit code 1`, `exited with status: 2`.
    pub fn has_exit_status(&self) -> bool {
        let words = self.after.split([' ', ':', '=', '(', ')', '.', ',']);
        let mut words = words.filter(|word| !word.is_empty()).take(4);
        // A bare `exit 1` is a line of a script.
        let is_report =
            self.text.len() > "exit".len() || words.next().is_some_and(|word| !is_integer(word));
        is_report
            && !self.is_in_identifier()
            && (words.find(|word| is_integer(word))).is_some_and(|status| status != "0")
    }

    /// Parses the HTTP status that follows the path of a request, or that is the keyword's value.
    pub fn parse_http_status(&self) -> Option<u16> {
        let status = if self.text.ends_with('/') {
            let mut words = self.after.split(' ').skip(1).take(3);
            words.find(|word| word.len() == 3 && is_integer(word))
        } else {
            self.parse_value()
        };
        status?.parse().ok()
    }
}

/// `adjacent` yields the bytes on one side of a keyword, the nearest first.
fn continues_identifier(mut adjacent: impl Iterator<Item = u8>) -> bool {
    match [(); 2].map(|()| adjacent.next().unwrap_or(b' ')) {
        [b'_' | b'/' | b'\\', _] | [b':', b':'] | [b'-', b'-'] => true,
        [b'.' | b'-', next] | [next, _] => next.is_ascii_alphanumeric(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collect_keywords(text: &str) -> Vec<&str> {
        find_keywords(text).map(|keyword| keyword.text).collect()
    }

    #[test]
    fn every_keyword_is_found_in_either_case() {
        for keyword in KEYWORDS.iter().flat_map(|(_, keywords)| *keywords) {
            let uppercase = keyword.to_uppercase();
            assert_eq!(collect_keywords(keyword)[0], *keyword);
            assert_eq!(collect_keywords(&uppercase)[0], uppercase);
        }
    }

    #[test]
    fn keywords_are_found_in_identifiers_but_not_in_other_words() {
        assert_eq!(collect_keywords("OOMKilled on_error"), ["Killed", "error"]);
        assert!(collect_keywords("terror Hispanic failover -Werror").is_empty());
    }
}
