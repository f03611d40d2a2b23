//! Tokenizes one path.

use std::borrow::Cow;

/// The label of JSON that was parsed from a string.
const JSON_LABEL: &str = "(json)";

#[derive(Debug, PartialEq)]
pub(super) enum PathToken<'a> {
    /// A name in which `*` is a wildcard.
    Name(&'a str),
    /// A name without wildcards.
    Quoted(String),
    /// `[0]`. A path applies to every item of a list, so this does not become a step.
    Index(isize),
}

/// Returns `path` without the `$` that anchors it at the root, if it has one.
pub(super) fn strip_root_prefix(path: &str) -> Option<&str> {
    let rest = path.strip_prefix('$')?;
    rest.strip_prefix('.')
        .or(rest.starts_with('[').then_some(rest))
}

/// Returns true if parsing `path` may need more than splitting it at dots.
pub(super) fn has_notation(path: &str) -> bool {
    path.bytes()
        .any(|byte| matches!(byte, b'"' | b'[' | b'(' | b'$' | b'`'))
}

/// Tokenizing cannot fail: text that is not valid notation is part of a name.
pub(super) fn tokenize(path: &str) -> Vec<PathToken<'_>> {
    // The output puts some paths in a code span.
    let unwrapped = path
        .strip_prefix('`')
        .and_then(|rest| rest.strip_suffix('`'));
    let mut tokens = Vec::new();
    let mut rest = unwrapped.unwrap_or(path);
    while !rest.is_empty() {
        let (token, remainder) = parse_token(rest);
        tokens.extend(token);
        rest = remainder;
    }
    tokens
}

/// Iterates over the names in `path`.
pub(crate) fn split_names(path: &str) -> impl Iterator<Item = Cow<'_, str>> {
    tokenize(path).into_iter().filter_map(|token| match token {
        PathToken::Name(name) => Some(Cow::Borrowed(name)),
        PathToken::Quoted(name) => Some(Cow::Owned(name)),
        PathToken::Index(_) => None,
    })
}

/// Splits a list such as `password, token`. The result is empty if `text` has no unquoted comma.
pub(super) fn split_at_commas(text: &str) -> Vec<&str> {
    let mut paths = Vec::new();
    let mut start = 0;
    let mut offset = 0;
    while let Some(length) = text[offset..].find([',', '"']) {
        offset += length;
        if text[offset..].starts_with(',') {
            paths.push(text[start..offset].trim());
            start = offset + 1;
        }
        offset =
            parse_quoted(&text[offset..]).map_or(offset + 1, |(_, rest)| text.len() - rest.len());
    }
    if start > 0 {
        paths.push(text[start..].trim());
    }
    paths.retain(|path| !path.is_empty());
    paths
}

/// Returns the text before the first index in `path`, that index, and the text after it.
#[cfg(feature = "store")]
pub(crate) fn split_at_index(path: &str) -> Option<(&str, isize, &str)> {
    let mut rest = path;
    while !rest.is_empty() {
        let (token, remainder) = parse_token(rest);
        if let Some(PathToken::Index(index)) = token {
            return Some((&path[..path.len() - rest.len()], index, remainder));
        }
        rest = remainder;
    }
    None
}

/// A token, or `None` for notation that is discarded, and the remaining text.
type ParsedToken<'a> = (Option<PathToken<'a>>, &'a str);

fn parse_token(text: &str) -> ParsedToken<'_> {
    let parsed = parse_quoted(text).or_else(|| parse_bracketed(text));
    let (token, rest) = parsed.unwrap_or_else(|| parse_name(text));
    (token, rest.strip_prefix('.').unwrap_or(rest))
}

fn parse_quoted(text: &str) -> Option<ParsedToken<'_>> {
    if !text.starts_with('"') {
        return None;
    }
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let name = strings.next()?.ok()?;
    let rest = &text[strings.byte_offset()..];
    Some((Some(PathToken::Quoted(name)), rest))
}

fn parse_bracketed(text: &str) -> Option<ParsedToken<'_>> {
    let inside = text.strip_prefix('[')?;
    if let Some((token, rest)) = parse_quoted(inside) {
        return Some((token, rest.strip_prefix(']')?));
    }
    match inside.split_once(']')? {
        ("" | "*", rest) => Some((None, rest)),
        (index, rest) => Some((Some(PathToken::Index(index.parse().ok()?)), rest)),
    }
}

fn parse_name(text: &str) -> ParsedToken<'_> {
    let ends_name = |&offset: &usize| {
        text[offset..].starts_with('.') || parse_bracketed(&text[offset..]).is_some()
    };
    let end = text
        .match_indices(['.', '['])
        .map(|(offset, _)| offset)
        .find(ends_name);
    let (name, rest) = text.split_at(end.unwrap_or(text.len()));
    let name = name.strip_suffix(JSON_LABEL).map_or(name, str::trim_end);
    ((!name.is_empty()).then_some(PathToken::Name(name)), rest)
}

#[cfg(test)]
mod tests {
    use super::PathToken::*;
    use super::*;

    #[test]
    fn tokenizes_paths_as_printed_in_output() {
        for path in ["a.b", "a[].b", "[].a[][*].b", "a.(json).b", "`a[].b`"] {
            assert_eq!(tokenize(path), [Name("a"), Name("b")], "{path}");
        }
        for path in [r#"a."b.\"c""#, r#"a["b.\"c"]"#] {
            assert_eq!(tokenize(path), [Name("a"), Quoted("b.\"c".into())]);
        }
        assert_eq!(tokenize("a[0].b"), [Name("a"), Index(0), Name("b")]);
    }

    #[test]
    fn invalid_notation_is_part_of_a_name() {
        for path in ["user[password]", "\"open", "$ref", "a["] {
            assert_eq!(tokenize(path), [Name(path)]);
        }
    }
}
