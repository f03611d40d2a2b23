//! Parses the labels and values within a line, as `docs/output-format.md` specifies them.
//!
//! A `parse_` function consumes all of its input. A `split_` function parses a prefix, and also
//! returns the rest.

use crate::common::gfm::CODE_SPAN_SENTINELS;
use crate::common::tree::{Path, PathSegment, Tree};

pub enum Cell {
    Value(Tree),
    Below,
    SameAs(RowName),
    RowCount,
}

#[derive(Debug)]
pub enum RowName {
    Number(usize),
    Id(Path, Tree),
}

fn split_code_span(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix(CODE_SPAN_SENTINELS[0])?
        .split_once(CODE_SPAN_SENTINELS[1])
}

fn split_json_string(text: &str) -> Option<(String, &str)> {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let string = text.starts_with('"').then(|| strings.next())??.ok()?;
    Some((string, &text[strings.byte_offset()..]))
}

fn split_label(text: &str) -> Option<(Path, &str)> {
    if let Some((inside, rest)) = split_code_span(text) {
        return Some((parse_label(inside)?, rest));
    }
    let mut path = Vec::new();
    let mut rest = text;
    loop {
        let step;
        (step, rest) = if let Some((index, rest)) =
            rest.strip_prefix('[').and_then(|rest| rest.split_once(']'))
        {
            let step = match index.strip_prefix("item ") {
                Some(number) => PathSegment::Item(number.parse().ok()?),
                None if index.is_empty() => PathSegment::AllItems,
                None => PathSegment::Index(index.parse().ok()?),
            };
            (step, rest)
        } else if path.is_empty() {
            split_key(rest)?
        } else if let Some(rest) = rest.strip_prefix('.') {
            split_key(rest)?
        } else {
            return Some((path, rest));
        };
        path.push(step);
    }
}

fn split_key(text: &str) -> Option<(PathSegment, &str)> {
    if text.starts_with('"') {
        return split_json_string(text).map(|(key, rest)| (PathSegment::Key(key), rest));
    }
    if let Some((word, rest)) = text.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
        return Some((
            if word == "json" {
                PathSegment::Json
            } else {
                PathSegment::Synthetic(word.to_owned())
            },
            rest,
        ));
    }
    let mut offsets = text.char_indices().map(|(offset, _)| offset);
    let end = offsets
        .find(|&offset| starts_with_key_delimiter(&text[offset..]))
        .unwrap_or(text.len());
    (end > 0).then(|| (PathSegment::Key(text[..end].to_owned()), &text[end..]))
}

fn starts_with_key_delimiter(text: &str) -> bool {
    text.starts_with(['.', '[', ']', '{', '}', ',', '"'])
        || text == ":"
        || text.starts_with(": ")
        || text.starts_with(" (end)")
}

pub fn parse_label(text: &str) -> Option<Path> {
    split_label(text)
        .filter(|(_, rest)| rest.is_empty())
        .map(|(path, _)| path)
}

/// Parses the value of a cell or a field. `is_text` means that its label declares it a string.
pub fn parse_value(text: &str, is_text: bool) -> Option<Tree> {
    let is_enclosed = [['"', '"'], ['[', ']'], ['{', '}'], CODE_SPAN_SENTINELS]
        .iter()
        .any(|[open, close]| text.len() > 1 && text.starts_with(*open) && text.ends_with(*close));
    if is_enclosed || (text.starts_with('(') && text.ends_with('}')) {
        split_inline_value(text)
            .filter(|(_, rest)| rest.is_empty())
            .map(|(value, _)| value)
    } else {
        parse_scalar(text, is_text)
    }
}

fn parse_scalar(text: &str, is_text: bool) -> Option<Tree> {
    let is_number = text.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        && matches!(Tree::parse(text), Some(Tree::Number(_)));
    Some(match text {
        _ if text.is_empty() || text.contains(char::is_control) => return None,
        "null" => Tree::Null,
        "true" | "false" if !is_text => Tree::Bool(text == "true"),
        _ if is_number && !is_text => Tree::Number(text.to_owned()),
        _ => Tree::Text(text.to_owned()),
    })
}

/// Parses a value with the syntax that applies inside brackets and braces.
fn split_inline_value(text: &str) -> Option<(Tree, &str)> {
    if let Some((inside, rest)) = split_code_span(text) {
        let is_literal = inside.len() > 1 && inside.starts_with('"') && inside.ends_with('"');
        return Some((
            Tree::Text(if is_literal {
                serde_json::from_str(inside).ok()?
            } else {
                inside.to_owned()
            }),
            rest,
        ));
    }
    if let Some(pairs) = split_pairs(text) {
        return Some(pairs);
    }
    if let Some(rest) = text.strip_prefix("{(json): ") {
        let (inner, rest) = split_inline_value(rest)?;
        return Some((Tree::Json(Box::new(inner)), rest.strip_prefix('}')?));
    }
    let (mut value, close) = match text.chars().next()? {
        '"' => return split_json_string(text).map(|(text, rest)| (Tree::Text(text), rest)),
        '[' => (Tree::List(Vec::new()), ']'),
        '{' => (Tree::Object(Default::default()), '}'),
        _ => {
            let end = text.find([',', ']', '}'])?;
            return Some((parse_scalar(&text[..end], false)?, &text[end..]));
        }
    };
    let mut rest = &text[1..];
    while !rest.starts_with(close) {
        let child;
        match &mut value {
            Tree::Object(fields) => {
                let (path, after) = split_label(rest)?;
                let [PathSegment::Key(key)] = path.as_slice() else {
                    return None;
                };
                (child, rest) = split_inline_value(after.strip_prefix(": ")?)?;
                fields.insert(key.clone(), child);
            }
            Tree::List(items) => {
                (child, rest) = split_inline_value(rest)?;
                items.push(child);
            }
            _ => return None,
        }
        rest = rest
            .strip_prefix(", ")
            .or_else(|| rest.strip_prefix(','))
            .unwrap_or(rest);
    }
    Some((value, &rest[1..]))
}

/// Parses `{a: 1, b: 2}`, using `split_value` for each value.
fn split_entries<T>(
    text: &str,
    split_value: fn(&str) -> Option<(T, &str)>,
) -> Option<(Vec<(Path, T)>, &str)> {
    let mut entries = Vec::new();
    let mut rest = text.strip_prefix('{')?;
    while !rest.starts_with('}') {
        let (path, after) = split_label(rest)?;
        let (entry, after) = split_value(after.strip_prefix(": ")?)?;
        entries.push((path, entry));
        rest = after.strip_prefix(", ").unwrap_or(after);
    }
    Some((entries, &rest[1..]))
}

/// Parses `(value by name) {a: 1}` into a list of name-value objects.
fn split_pairs(text: &str) -> Option<(Tree, &str)> {
    let (keys, rest) = text.strip_prefix('(')?.split_once(") ")?;
    let (value_key, name_key) = keys
        .split_once(" by ")
        .filter(|(key, _)| key.eq_ignore_ascii_case("value"))?;
    let (entries, rest) = split_entries(rest, split_inline_value)?;
    let mut items = Vec::new();
    for (path, value) in entries {
        let [PathSegment::Key(name)] = path.as_slice() else {
            return None;
        };
        let name_field = (name_key.into(), Tree::Text(name.clone()));
        items.push(Tree::Object([name_field, (value_key.into(), value)].into()));
    }
    Some((Tree::List(items), rest))
}

/// Parses `(same as in item 2)` or `(same as PATH)`.
pub fn parse_reference(text: &str) -> Option<Tree> {
    let target = text.strip_prefix("(same as ")?.strip_suffix(')')?;
    match target
        .strip_prefix("in item ")
        .and_then(|number| number.parse().ok())
    {
        Some(number) => Some(Tree::SameAsItem(number)),
        None => parse_label(target).map(Tree::SameAs),
    }
}

/// Parses `in row 3` or `where id is 41`.
fn parse_row_name(text: &str) -> Option<RowName> {
    if let Some(number) = text
        .strip_prefix("in row ")
        .or(text.strip_prefix("in item "))
    {
        return number.parse().ok().map(RowName::Number);
    }
    let (path, id) = text.strip_prefix("where ")?.split_once(" is ")?;
    Some(RowName::Id(parse_label(path)?, parse_value(id, false)?))
}

/// Parses a row name and the colon after it.
pub fn split_row_name(text: &str) -> Option<(RowName, &str)> {
    let mut colons = text
        .match_indices(':')
        .map(|(offset, _)| text.split_at(offset));
    colons.find_map(|(name, rest)| {
        let rest = rest.strip_prefix(": ").or((rest == ":").then_some(""))?;
        Some((
            parse_row_name(name).filter(|_| can_end_id(text, name.len()))?,
            rest,
        ))
    })
}

/// Returns false if the byte offset `end` is inside the quotes or code span of an id in `text`.
fn can_end_id(text: &str, end: usize) -> bool {
    let Some((before, _)) = text[..end].split_once(" is ") else {
        return true;
    };
    let id = &text[before.len() + " is ".len()..];
    // An id that merely starts with a quote character is not a JSON string.
    let quoted = split_json_string(id)
        .map(|(_, rest)| rest)
        .filter(|rest| rest.starts_with([':', ')']));
    let after = quoted.or(split_code_span(id).map(|(_, rest)| rest));
    after.is_none_or(|after| text.len() - after.len() == end)
}

pub fn parse_cell(text: &str, is_text: bool) -> Option<Cell> {
    match text
        .strip_prefix('(')
        .and_then(|text| text.strip_suffix(')'))
    {
        Some("below") => Some(Cell::Below),
        Some(words) => match words.strip_prefix("same as ") {
            Some(target) => parse_row_name(target).map(Cell::SameAs),
            None => (words.ends_with(" row") || words.ends_with(" rows")).then_some(Cell::RowCount),
        },
        None => parse_value(text, is_text).map(Cell::Value),
    }
}

/// Parses a cell of the `(other fields)` column.
pub fn parse_other_fields(text: &str) -> Option<Vec<(Path, Cell)>> {
    split_entries(text, split_folded_cell)
        .filter(|(_, rest)| rest.is_empty())
        .map(|(cells, _)| cells)
}

/// Parses one value inside a cell of the `(other fields)` column.
fn split_folded_cell(text: &str) -> Option<(Cell, &str)> {
    if text.starts_with("(below)") || text.starts_with("(same as ") {
        for (offset, _) in text.match_indices(')') {
            let (notation, rest) = text.split_at(offset + 1);
            if rest.starts_with([',', '}'])
                && can_end_id(text, offset)
                && let Some(cell) = parse_cell(notation, false)
            {
                return Some((cell, rest));
            }
        }
    }
    split_inline_value(text).map(|(value, rest)| (Cell::Value(value), rest))
}

/// Returns true if the field value `text` is a URL pattern over a sibling field.
pub fn is_bare_pattern(text: &str) -> bool {
    text.trim_start_matches(CODE_SPAN_SENTINELS[0])
        .starts_with("${")
}

/// Returns the labels and the unparsed value of `a, b: value`, or `None` for a list item.
pub fn parse_field(line: &str) -> Option<(Vec<Path>, &str)> {
    let mut labels = Vec::new();
    let mut rest = Some(line).filter(|line| !line.starts_with('['))?;
    loop {
        let path;
        (path, rest) = split_label(rest)?;
        labels.push(path);
        match rest.strip_prefix(", ") {
            Some(next) => rest = next,
            None if rest == ":" => return Some((labels, "")),
            None => return Some((labels, rest.strip_prefix(": ")?)),
        }
    }
}

/// Replaces each placeholder in `pattern` with the result of `get_value`. Returns `None` if the
/// pattern is invalid, and `Some(None)` if a value is missing.
pub fn expand_pattern(
    pattern: &str,
    get_value: impl Fn(&Path) -> Option<Tree>,
) -> Option<Option<String>> {
    let mut text = String::new();
    let mut rest = split_code_span(pattern).map_or(pattern, |(inside, _)| inside);
    while let Some((before, placeholder)) = rest.split_once("${") {
        let (path, after) = split_label(placeholder)?;
        rest = after
            .strip_prefix(" (end)")
            .unwrap_or(after)
            .strip_prefix('}')?;
        let Some(Tree::Text(part) | Tree::Number(part)) = get_value(&path) else {
            return Some(None);
        };
        text.extend([before, &part]);
    }
    Some(Some(text + rest))
}
