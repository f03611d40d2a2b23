//! Combines the text blocks and the structured content of a result, so that nothing is shown twice.
//!
//! Servers send their data in both forms, and each SDK in its own way. If a text duplicates the
//! structured content, the text is used, since it has the author's key order and digits.

use std::collections::HashSet;

use super::raw_json::{self, RawObject, parse_array, parse_string, trim_text};
use super::result_block::{BlockKind, ResultBlock};
use super::text_source::TextSource;
use crate::call_scope::TextKind;

/// Each level parses its text again. Deeper values must be spelled alike to count as equal;
/// otherwise they are shown twice, which loses nothing.
const MAX_COMPARISON_DEPTH: usize = 32;
/// The nested lists that are flattened, each of which is parsed again.
const MAX_FLATTENED_DEPTH: usize = 4;
/// Escapes, whitespace and widened floats make one spelling at most this many times as long as
/// another. Without this bound, a long text would be parsed once for each of many short ones.
const MAX_LENGTH_RATIO: usize = 32;

/// Adds `structured` to `sources`, which are the model's texts in `blocks`, and joins table rows.
pub(super) fn combine_sources<'a>(
    mut sources: Vec<TextSource<'a>>,
    blocks: &[ResultBlock<'_>],
    structured: Option<&'a str>,
) -> Vec<TextSource<'a>> {
    let text_count = sources.len();
    if let Some(json) = structured.filter(|json| !is_copy_of_blocks(json, blocks)) {
        add_structured_content(&mut sources, json);
    }
    // Objects with an image between them are captions, not rows.
    let is_text = |block: &&ResultBlock<'_>| block.kind == BlockKind::ModelText;
    let from_first_text = blocks.iter().skip_while(|block| !is_text(block));
    if text_count > 1 && from_first_text.take_while(is_text).count() == text_count {
        let added = sources.split_off(text_count.min(sources.len()));
        sources = join_rows(sources);
        sources.extend(added);
    }
    // Prose next to data must not reach the formatter that was registered for the data.
    if !sources
        .iter()
        .all(|source| matches!(source, TextSource::Text(_)))
    {
        for source in &mut sources {
            if let TextSource::Text(text) = source {
                *source = TextSource::Summary(text);
            }
        }
    }
    sources
}

/// Whether `structured` has only the member `content`, which repeats `blocks`.
fn is_copy_of_blocks(structured: &str, blocks: &[ResultBlock<'_>]) -> bool {
    if blocks.is_empty() {
        return false;
    }
    let object = RawObject::parse_or_empty(structured);
    let copies = object.get_array("content");
    object.iter_members().count() == 1
        && copies.len() == blocks.len()
        && blocks
            .iter()
            .zip(copies)
            .all(|(block, copy)| block.is_copied_by(copy))
}

fn add_structured_content<'a>(sources: &mut Vec<TextSource<'a>>, json: &'a str) {
    if let Some(index) = find_duplicate(sources, json) {
        if let TextSource::Text(text) | TextSource::File(text) = sources[index]
            && !is_string_literal_of(json, text)
        {
            sources[index] = TextSource::Data(text.into());
        }
        return;
    }
    if sources
        .iter()
        .all(|source| source.as_str().trim().is_empty())
    {
        sources.clear();
    }
    // The tool's own rendering may hide fields, which a second rendering would reveal.
    let has_rendering = sources
        .iter()
        .any(|source| matches!(source, TextSource::Formatted(_, TextKind::Value)));
    if has_rendering || (!sources.is_empty() && raw_json::is_blank(json)) {
        return;
    }

    let object = RawObject::parse_or_empty(json);
    let members = Vec::from_iter(object.iter_members());
    // Earlier protocol revisions require an object, so SDKs wrap any other value in one member.
    let unwrapped = match &members[..] {
        [(name, value)] if name == "result" || !sources.is_empty() => value,
        _ => json,
    };
    let has_file = sources
        .iter()
        .any(|source| matches!(source, TextSource::File(_)));
    if has_one_source_per_item(sources, unwrapped) {
        if !has_file {
            *sources = vec![TextSource::Data(unwrapped.to_owned().into())];
        }
    } else if members.len() != 1 || find_duplicate(sources, unwrapped).is_none() {
        // A single text that equals a member is shown only as that member.
        let mut values = members.iter().map(|(_, value)| value);
        if sources.len() == 1
            && !has_file
            && values.any(|value| find_duplicate(sources, value).is_some())
        {
            sources.clear();
        }
        sources.push(TextSource::Data(json.into()));
    }
}

/// The index of the first unformatted source that duplicates `json`.
fn find_duplicate(sources: &[TextSource<'_>], json: &str) -> Option<usize> {
    sources.iter().position(|source| {
        !matches!(source, TextSource::Formatted(..)) && is_duplicate(source.as_str(), json)
    })
}

/// Whether `sources` are the Python SDK's encoding of the list or null `json`: one block per item,
/// with nested lists flattened and nulls dropped.
fn has_one_source_per_item(sources: &[TextSource<'_>], json: &str) -> bool {
    if !json.starts_with(['[', 'n']) {
        return false;
    }
    let mut leaves = vec![json];
    for _ in 0..MAX_FLATTENED_DEPTH {
        let items = leaves.into_iter().flat_map(raw_json::flatten_array);
        leaves = items.filter(|json| *json != "null").collect();
    }
    let mut pairs = sources.iter().zip(&leaves);
    sources.len() == leaves.len() && pairs.all(|(source, leaf)| is_duplicate(source.as_str(), leaf))
}

/// Joins each run of objects that share a key with its first object into one list.
fn join_rows(sources: Vec<TextSource<'_>>) -> Vec<TextSource<'_>> {
    let mut joined = Vec::new();
    let mut sources = sources.into_iter().peekable();
    while let Some(first) = sources.next() {
        let keys = collect_keys(&first);
        let mut rows = vec![first];
        while let Some(row) = sources.next_if(|next| !collect_keys(next).is_disjoint(&keys)) {
            rows.push(row);
        }
        if rows.len() == 1 {
            joined.append(&mut rows);
        } else {
            let rows = Vec::from_iter(rows.iter().map(TextSource::as_str));
            joined.push(TextSource::Data(raw_json::build_array(&rows).into()));
        }
    }
    joined
}

fn collect_keys(source: &TextSource<'_>) -> HashSet<String> {
    let TextSource::Data(json) = source else {
        return HashSet::new();
    };
    let object = RawObject::parse_or_empty(json);
    object
        .iter_members()
        .map(|(key, _)| key.into_owned())
        .collect()
}

/// Whether `text` is the value `json` in any key order and spelling, or the string that it encodes.
fn is_duplicate(text: &str, json: &str) -> bool {
    if json.len().max(text.len()) / MAX_LENGTH_RATIO > json.len().min(text.len()) {
        return false;
    }
    text == json
        || is_string_literal_of(json, text)
        || raw_json::validate(text).is_some_and(|text| are_values_equal(text, json, 0))
}

fn is_string_literal_of(json: &str, text: &str) -> bool {
    parse_string(json).is_some_and(|string| trim_text(&string) == trim_text(text))
}

/// Compares two valid JSON values. Only `right` may have widened floats.
fn are_values_equal(left: &str, right: &str, depth: usize) -> bool {
    if left == right || depth == MAX_COMPARISON_DEPTH {
        return left == right;
    }
    match (left.as_bytes()[0], right.as_bytes()[0]) {
        (b'{', b'{') => {
            let objects = [left, right].map(RawObject::parse_or_empty);
            let [mut left, mut right] = objects
                .each_ref()
                .map(|object| Vec::from_iter(object.iter_members()));
            left.sort_unstable();
            right.sort_unstable();
            left.len() == right.len()
                && left
                    .iter()
                    .zip(&right)
                    .all(|(a, b)| a.0 == b.0 && are_values_equal(a.1, b.1, depth + 1))
        }
        (b'[', b'[') => {
            let [left, right] = [left, right].map(|json| parse_array(json).unwrap_or_default());
            left.len() == right.len()
                && left
                    .iter()
                    .zip(right)
                    .all(|(a, b)| are_values_equal(a, b, depth + 1))
        }
        (b'"', b'"') => parse_string(left) == parse_string(right),
        _ => are_floats_equal(left, right),
    }
}

fn are_floats_equal(left: &str, right: &str) -> bool {
    const FLOAT_MARKERS: [char; 3] = ['.', 'e', 'E'];
    let (Ok(a), Ok(b)) = (left.parse::<f64>(), right.parse::<f64>()) else {
        return false;
    };
    // `to_value` widens an `f32`, and serde_json's parser can be off in the last bits.
    let is_close = f64::from(a as f32) == b || (a - b).abs() <= 4.0 * f64::EPSILON * b.abs();
    (left.contains(FLOAT_MARKERS) || right.contains(FLOAT_MARKERS)) && is_close
}
