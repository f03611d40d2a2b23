//! Records the placeholders that an adapter put in place of secrets.
//!
//! An agent that reads a file and writes it back would overwrite the secret with its placeholder,
//! so a call that contains one is refused.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::raw_json;
use super::redaction::{EditResult, sanitize_data};
use crate::ToolOutputFormat;

/// What `exclude` writes for a value in text, and for the name of a JSON member in text.
const EXCLUDED_VALUE: &str = "[excluded]";
const EXCLUDED_NAME: &str = "(excluded)";

/// Past this count, the placeholder that was least recently emitted is evicted.
const MAX_PLACEHOLDER_COUNT: usize = 256;
const MAX_PLACEHOLDER_BYTES: usize = 128;
/// Each new token is searched for in the input, so this keeps the time linear.
const MAX_NEW_TOKENS_PER_LINE: usize = 64;
/// A shorter placeholder could occur in ordinary arguments.
const MIN_DISTINCTIVE_CHARS: usize = 3;

thread_local! {
    /// The placeholders of each adapter whose code is running on this thread.
    static RECORDERS: RefCell<Vec<Placeholders>> = const { RefCell::new(Vec::new()) };
}

/// A bounded set, which clones share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placeholders(Arc<Mutex<VecDeque<String>>>);

impl Placeholders {
    /// Runs `action`, and records what the `redact` functions insert meanwhile.
    pub(crate) fn record_during<T>(&self, action: impl FnOnce() -> T) -> T {
        RECORDERS.with_borrow_mut(|recorders| recorders.push(self.clone()));
        let _guard = RecorderGuard;
        action()
    }

    /// Runs `edit` on `input`, and records the placeholders of both `redact` and `exclude`.
    pub(super) fn record_edit(
        &self,
        format: &ToolOutputFormat,
        input: &str,
        edit: impl FnOnce() -> EditResult,
    ) -> EditResult {
        let output = self.record_during(edit)?;
        Ok(output.inspect(|output| record_exclusions(self, format, Some(input), output)))
    }

    /// Finds a placeholder in the keys and strings of the JSON `arguments`, except in search patterns.
    pub(super) fn find_in_arguments(&self, tool: &str, arguments: &str) -> Option<String> {
        let placeholders = self.lock();
        if placeholders.is_empty() {
            return None;
        }
        let mut object = raw_json::RawObject::parse_or_empty(arguments);
        for name in list_search_parameters(tool) {
            if object.get_string(name).is_some() {
                object.remove(name);
            }
        }
        let without_patterns = object.to_edited_json();
        let arguments = without_patterns.as_deref().unwrap_or(arguments);
        let literals = raw_json::find_strings(arguments);
        let mut texts = literals.filter_map(|range| raw_json::parse_string(&arguments[range]));
        texts.find_map(|text| {
            let mut placeholders = placeholders.iter();
            placeholders
                .find(|placeholder| contains_placeholder(&text, placeholder))
                .cloned()
        })
    }

    fn insert(&self, placeholder: &str) {
        let mut placeholders = self.lock();
        if placeholders.back().is_some_and(|last| last == placeholder) {
            return;
        }
        placeholders.retain(|known| known != placeholder);
        if placeholders.len() == MAX_PLACEHOLDER_COUNT {
            placeholders.pop_front();
        }
        placeholders.push_back(placeholder.to_owned());
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Ends a recording, also when a tool panics.
struct RecorderGuard;

impl Drop for RecorderGuard {
    fn drop(&mut self) {
        RECORDERS.with_borrow_mut(Vec::pop);
    }
}

/// The parameters of `tool` that hold a search pattern. Outside a search tool, `query` may be SQL.
fn list_search_parameters(tool: &str) -> &'static [&'static str] {
    let tool = tool.to_ascii_lowercase();
    let verbs = ["search", "grep", "find"];
    if verbs.iter().any(|verb| tool.contains(verb)) {
        &["pattern", "regex", "search", "query", "q"]
    } else {
        &["pattern", "regex", "search"]
    }
}

fn contains_placeholder(text: &str, placeholder: &str) -> bool {
    if placeholder == EXCLUDED_NAME {
        // Without quotes it is ordinary English.
        let is_quoted = |(start, _)| text[..start].ends_with(['"', '\'']);
        return text == EXCLUDED_NAME || text.match_indices(EXCLUDED_NAME).any(is_quoted);
    }
    text.match_indices(placeholder).any(|(start, _)| {
        let continues_word = placeholder.ends_with(char::is_alphanumeric)
            && text[start + placeholder.len()..].starts_with(char::is_alphanumeric);
        !continues_word
    })
}

/// Records the placeholders that the `exclude` of `format` put in `output`. `input` is the server's
/// JSON or text, if known. A placeholder that the server wrote itself is not recorded.
pub(crate) fn record_exclusions(
    placeholders: &Placeholders,
    format: &ToolOutputFormat,
    input: Option<&str>,
    output: &str,
) {
    if !format.redaction.has_excluded_paths() {
        return;
    }
    for placeholder in [EXCLUDED_VALUE, EXCLUDED_NAME] {
        // Markdown may escape the closing bracket.
        let prefix = &placeholder[..placeholder.len() - 1];
        if output.contains(prefix)
            && input.is_none_or(|input| !input.contains(prefix) || contains_secret(input, format))
        {
            placeholders.insert(placeholder);
        }
    }
}

fn contains_secret(input: &str, format: &ToolOutputFormat) -> bool {
    match sanitize_data(input, &format.redaction) {
        Ok(sanitized) => sanitized.is_some(),
        Err(_) => format.redaction.sanitize_text(input) != input,
    }
}

/// Tells the running adapters that a `redact` function turned `input` into `output`.
pub(crate) fn record_redaction(input: &str, output: &str) {
    // The thread-local is gone if another one's destructor formats something.
    let _ = RECORDERS.try_with(|recorders| {
        let recorders = recorders.borrow();
        if recorders.is_empty() || input == output {
            return;
        }
        for placeholder in find_placeholders(input, output) {
            for recorder in recorders.iter() {
                recorder.insert(placeholder);
            }
        }
    });
}

/// The placeholders that `output` has in addition to `input`.
fn find_placeholders<'a>(input: &str, output: &'a str) -> Vec<&'a str> {
    if input.lines().count() != output.lines().count() {
        return find_inserted_tokens(input, output);
    }
    let line_pairs = input.lines().zip(output.lines());
    line_pairs
        .filter(|(input_line, output_line)| input_line != output_line)
        .flat_map(|(input_line, output_line)| find_inserted_tokens(input_line, output_line))
        .collect()
}

fn find_inserted_tokens<'a>(input: &str, output: &'a str) -> Vec<&'a str> {
    let mut input_counts: HashMap<&str, usize> = HashMap::new();
    for range in split_tokens(input) {
        *input_counts.entry(&input[range]).or_default() += 1;
    }
    let mut inserted = Vec::new();
    let mut search_results = HashMap::new();
    for range in split_tokens(output) {
        let token = &output[range.clone()];
        match input_counts.get_mut(token) {
            Some(count @ 1..) => *count -= 1,
            _ if inserted.contains(&token) || inserted.len() == MAX_NEW_TOKENS_PER_LINE => {}
            // A replacement inside a word leaves the rest of it as a new token.
            None if may_be_in_input(token, input, &mut search_results) => {}
            _ if is_distinctive(token) => inserted.push(token),
            _ => inserted.extend(extend_to_assignment(output, range)),
        }
    }
    inserted.retain(|placeholder| placeholder.len() <= MAX_PLACEHOLDER_BYTES);
    inserted
}

/// Whether `input` contains `token`. It is also true once `search_results` is full.
fn may_be_in_input<'a>(
    token: &'a str,
    input: &str,
    search_results: &mut HashMap<&'a str, bool>,
) -> bool {
    if search_results.len() < MAX_NEW_TOKENS_PER_LINE {
        search_results
            .entry(token)
            .or_insert_with(|| input.contains(token));
    }
    search_results.get(token).copied().unwrap_or(true)
}

/// The byte ranges of the bracketed groups in `text`, and of the words outside them.
fn split_tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        loop {
            let start = offset;
            let rest = &text[start..];
            let first_char = rest.chars().next()?;
            let word_len = || rest.find(is_separator).unwrap_or(rest.len());
            let token_len = measure_group(rest).unwrap_or_else(word_len);
            offset += token_len.max(first_char.len_utf8());
            if token_len > 0 {
                return Some(start..offset);
            }
        }
    })
}

/// The length of a group such as `[API KEY]` or `<hidden>` at the start of `text`.
fn measure_group(text: &str) -> Option<usize> {
    let close = match text.as_bytes()[0] {
        b'[' => b']',
        b'<' => b'>',
        b'(' => b')',
        b'{' => b'}',
        _ => return None,
    };
    let mut bytes = text.bytes().enumerate().take(MAX_PLACEHOLDER_BYTES).skip(1);
    let (index, byte) = bytes.find(|(_, byte)| b"[]<>(){}\"',=\n".contains(byte))?;
    (byte == close).then_some(index + 1)
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "[]<>(){}\"'`=:,;.@/\\&?|".contains(character)
}

/// Whether a token is unlikely in ordinary text, unlike `***`, `0000`, `[x]` or `person`.
fn is_distinctive(token: &str) -> bool {
    let mut letters = token.chars().filter(|character| character.is_alphabetic());
    let letter_count = letters.clone().count();
    let first_letter = letters.next();
    let has_varied_letters = letters.any(|letter| Some(letter) != first_letter);
    let is_plain_word =
        token.starts_with(char::is_alphabetic) && token.chars().skip(1).all(char::is_lowercase);
    letter_count >= MIN_DISTINCTIVE_CHARS && has_varied_letters && !is_plain_word
}

/// `name=***` or `name": "***`, for a token at `range` that is the value of an assignment.
fn extend_to_assignment(text: &str, range: Range<usize>) -> Option<&str> {
    const PADDING: [char; 3] = [' ', '"', '\''];
    let operator = text[..range.start].trim_end_matches(PADDING);
    let name = operator.strip_suffix(['=', ':'])?.trim_end_matches(PADDING);
    let before_name = name.trim_end_matches(|character| !is_separator(character));
    (before_name.len() < name.len()).then(|| &text[before_name.len()..range.end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_inserted_placeholder() {
        let cases: [(&str, &str, &[&str]); 8] = [
            ("id=AKIA_k1_END", "id=AKIA_[key]_END", &["[key]"]),
            ("a=k1 b=k2", "a=[key] b=<API KEY>", &["[key]", "<API KEY>"]),
            ("use k1.", "use REDACTED.", &["REDACTED"]),
            ("[key] xk1y", "[key] x[key]y", &["[key]"]),
            ("a\nb\nc\nd", "a\n[pem block]\nd", &["[pem block]"]),
            ("pin: 1234", "pin: ****", &["pin: ****"]),
            ("the user k1", "the person *", &[]),
            ("key=k1", "key=", &[]),
        ];
        for (input, output, expected) in cases {
            assert_eq!(find_placeholders(input, output), expected, "{output}");
        }
    }

    #[test]
    fn evicts_the_least_recently_emitted_placeholder() {
        let placeholders = Placeholders::default();
        for index in 0..2 * MAX_PLACEHOLDER_COUNT {
            placeholders.insert(&format!("[key{index}]"));
            placeholders.insert("[redacted]");
        }
        assert_eq!(placeholders.lock().len(), MAX_PLACEHOLDER_COUNT);
        assert_eq!(
            placeholders.find_in_arguments("write", r#"["[key0]"]"#),
            None
        );
        assert!(
            placeholders
                .find_in_arguments("write", r#"["[redacted]"]"#)
                .is_some()
        );
    }
}
