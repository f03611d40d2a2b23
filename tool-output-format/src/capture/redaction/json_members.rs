//! The members of JSON in text.
//!
//! The text need not be valid JSON, so it is scanned and not parsed. Any quoted name before a colon
//! is a member, and brackets tell how members nest. An excluded member becomes
//! `"(excluded)": null`, so valid JSON stays valid.

use std::borrow::Cow;
use std::ops::Range;

use super::MAX_STRING_DEPTH;
use super::decoded::Decoded;
use super::edit::Edit;
use super::line::Line;
use super::names::{NameMatch, Names};
use super::source_code::CodeIndex;
use super::syntax::{
    find_brackets_end, find_quote, find_quoted_value, find_string, limit_lookahead,
    starts_with_digit,
};
use crate::capture::json_text::decode_json_string;
use crate::paths::MatchState;
use crate::schema::shapes::PairRole;
use crate::text::{locate_slice, take_prefix};

const EXCLUDED_KEY: &str = "(excluded)";

struct Member {
    name: Range<usize>,
    colon_end: usize,
}

/// An open object or list, or the whole text.
#[derive(Default)]
struct JsonScope {
    state: MatchState,
    /// It is a name-value pair whose name is excluded.
    is_excluded_pair: bool,
    pair_values: Vec<Member>,
}

struct MemberScanner<'s, 'm, 'p> {
    text: &'s str,
    names: &'s mut Names<'m, 'p>,
    code: CodeIndex<'s>,
    /// The number of strings that enclose `text`.
    depth: usize,
    scope: JsonScope,
    outer_scopes: Vec<JsonScope>,
    /// The offset at which the value of the last member starts, and the state inside it.
    last_value: Option<(usize, MatchState)>,
    line: Line,
    excluded: Vec<Member>,
    edits: Vec<Edit>,
}

/// `depth` counts the strings that enclose `text`.
pub(super) fn find_edits(
    text: &str,
    names: &mut Names<'_, '_>,
    state: MatchState,
    depth: usize,
) -> Vec<Edit> {
    if let Some(plain) = Decoded::strip_colours(text) {
        return plain.map_edits(find_edits(plain.get_text(), names, state, depth));
    }
    let mut scanner = MemberScanner {
        text,
        names,
        code: CodeIndex::new(text),
        depth,
        scope: JsonScope {
            state,
            ..JsonScope::default()
        },
        outer_scopes: Vec::new(),
        last_value: None,
        line: Line::default(),
        excluded: Vec::new(),
        edits: Vec::new(),
    };
    let mut offset = 0;
    while let Some(length) = text[offset..].find(['{', '[', '}', ']', '"', '\'', '\\']) {
        offset = scanner.read_token(offset + length);
    }
    scanner.finish()
}

/// The methods that take an `offset` return the offset at which the scan continues.
impl MemberScanner<'_, '_, '_> {
    fn read_token(&mut self, offset: usize) -> usize {
        if offset >= self.line.next_start {
            self.line = Line::find(self.text, offset);
        }
        let value = self.last_value.take().filter(|&(start, _)| start == offset);
        let state = value.map_or(self.scope.state, |(_, inside)| inside);
        match self.text.as_bytes()[offset] {
            b'{' | b'[' => {
                let inner = JsonScope {
                    state,
                    ..JsonScope::default()
                };
                self.outer_scopes
                    .push(std::mem::replace(&mut self.scope, inner));
            }
            b'}' | b']' => {
                if let Some(outer) = self.outer_scopes.pop() {
                    self.close_scope(outer);
                }
            }
            b'\\' => return self.read_escaped_text(offset, state),
            _ => return self.read_string(offset, state).unwrap_or(offset + 1),
        }
        offset + 1
    }

    fn close_scope(&mut self, outer: JsonScope) {
        let closed = std::mem::replace(&mut self.scope, outer);
        if closed.is_excluded_pair {
            self.excluded.extend(closed.pair_values);
        }
    }

    /// `None` if the quote at `offset` opens no string, so a stray quote cannot hide a member.
    fn read_string(&mut self, offset: usize, state: MatchState) -> Option<usize> {
        let text = self.text;
        let end = find_quote(text, offset + 1..self.line.end, text.as_bytes()[offset])?;
        let content = offset + 1..end;
        let string = find_string(text, offset, self.line.end);
        let after = skip_comments(limit_lookahead(text[end + 1..].trim_start()));
        let next = if after.starts_with(':') && (string.is_some() || text[end..].starts_with('"')) {
            let colon_end = locate_slice(text, after).start + 1;
            self.read_member(Member {
                name: content.clone(),
                colon_end,
            });
            colon_end
        } else {
            string?.end
        };
        self.scan_nested(content, state);
        Some(next)
    }

    /// An escaped key outside any string starts the content of one whose opening quote is missing.
    fn read_escaped_text(&mut self, offset: usize, state: MatchState) -> usize {
        let text = self.text;
        let rest = text[offset..].trim_start_matches('\\');
        let run_end = text.len() - rest.len();
        let mut pieces = limit_lookahead(rest).split(['"', '\'']);
        let is_key = pieces.next() == Some("")
            && pieces
                .nth(1)
                .is_some_and(|it| it.trim_start().starts_with(':'));
        if !is_key && !rest.starts_with("u0022") {
            // The last backslash of an odd run escapes the quote after it.
            let is_quote_escaped = (run_end - offset) % 2 == 1 && rest.starts_with(['"', '\'']);
            return run_end + usize::from(is_quote_escaped);
        }
        // Python's `repr` doubles a backslash, but does not escape the double quote after it.
        let end = if rest.starts_with('\'') || (run_end - offset).is_multiple_of(2) {
            self.line.end
        } else {
            find_quote(text, offset..text.len(), b'"').unwrap_or(text.len())
        };
        self.scan_nested(offset..end, state);
        end
    }

    fn scan_nested(&mut self, content: Range<usize>, state: MatchState) {
        let string = &self.text[content.clone()];
        if self.depth < MAX_STRING_DEPTH
            && string.contains(':')
            && string.contains(['"', '\'', '\\'])
        {
            let decoded = Decoded::unescape(self.text, content);
            let edits = find_edits(decoded.get_text(), self.names, state, self.depth + 1);
            self.edits.extend(decoded.map_edits(edits));
        }
    }

    fn read_member(&mut self, member: Member) {
        let text = self.text;
        let value = text[member.colon_end..].trim_start();
        let value_range = locate_slice(text, value);
        let name = &text[member.name.clone()];
        let lookup = self.look_up(name);
        let role = PairRole::from_key(name);
        self.last_value = Some((value_range.start, lookup.inside));
        // In `invalid field "password": too short`, what follows the colon is no value.
        let is_literal =
            value.starts_with(['"', '\'', '\\', '{', '[', '-']) || starts_with_digit(value);
        if (self.outer_scopes.is_empty() && !is_literal)
            || ((lookup.is_excluded || role.is_some()) && self.code.is_expression(value_range))
        {
            return;
        }
        match role {
            Some(PairRole::Name) if value.starts_with(['"', '\'']) => {
                let string = limit_lookahead(value);
                let end = find_quote(string, 1..string.len(), string.as_bytes()[0]);
                self.scope.is_excluded_pair |=
                    end.is_some_and(|end| self.look_up(&string[1..end]).is_excluded);
            }
            Some(PairRole::Value) if !lookup.is_excluded => {
                return self.scope.pair_values.push(member);
            }
            _ => {}
        }
        if lookup.is_excluded {
            self.excluded.push(member);
        }
    }

    /// Looks up the content of a string, and then that content without its colour codes.
    fn look_up(&mut self, content: &str) -> NameMatch {
        let unescaped = content
            .contains('\\')
            .then(|| decode_json_string(&format!("\"{content}\"")));
        let name = unescaped
            .flatten()
            .map_or(Cow::Borrowed(content), Cow::Owned);
        let lookup = self.names.enter_key(self.scope.state, &name);
        match Decoded::strip_colours(&name) {
            Some(plain) if !lookup.is_excluded => {
                self.names.enter_key(self.scope.state, plain.get_text())
            }
            _ => lookup,
        }
    }

    /// Measures only the outermost excluded values, so that nested ones take linear time.
    fn finish(mut self) -> Vec<Edit> {
        while let Some(outer) = self.outer_scopes.pop() {
            self.close_scope(outer);
        }
        self.close_scope(JsonScope::default());
        self.excluded
            .sort_unstable_by_key(|member| member.name.start);
        let mut hidden_end = 0;
        for Member { name, colon_end } in self.excluded {
            if colon_end > hidden_end {
                let start = self.text.len() - skip_comments(&self.text[colon_end..]).len();
                hidden_end = find_value_end(self.text, start);
                self.edits
                    .push(Edit::new(name).with_replacement(EXCLUDED_KEY));
                self.edits
                    .push(Edit::new(start..hidden_end).with_replacement("null"));
            }
        }
        self.edits
    }
}

/// Removes the white space and the comments at the start of `text`.
fn skip_comments(mut text: &str) -> &str {
    /// A longer comment is not recognized, so that many unclosed ones take linear time.
    const MAX_COMMENT_BYTES: usize = 1024;
    loop {
        text = text.trim_start();
        let terminator = match text.as_bytes() {
            [b'/', b'*', ..] => "*/",
            [b'/', b'/', ..] | [b'#', b' ', ..] => "\n",
            _ => return text,
        };
        match take_prefix(text, MAX_COMMENT_BYTES).find(terminator) {
            Some(length) => text = &text[length + terminator.len()..],
            None => return text,
        }
    }
}

fn find_value_end(text: &str, start: usize) -> usize {
    let value = &text[start..];
    let unprefixed = value.strip_prefix(['b', 'f', 'r', 'u']).unwrap_or(value);
    if value.starts_with(['{', '[']) {
        find_brackets_end(text, start, text.len())
    } else if value.starts_with('\\') && value.trim_start_matches('\\').starts_with('"') {
        // The quotes of the value are escaped, and those of its key are not.
        let delimiter_length = value.len() - value.trim_start_matches('\\').len() + 1;
        let (delimiter, rest) = value.split_at(delimiter_length);
        let mut ends = rest
            .match_indices(delimiter)
            .map(|(offset, _)| offset + delimiter_length);
        let end = ends.find(|&end| rest[end..].starts_with([',', '}']));
        start + delimiter_length + end.unwrap_or(rest.len())
    } else if !unprefixed.starts_with(['"', '\'']) {
        start
            + value
                .find([',', '}', ']', '\r', '\n'])
                .unwrap_or(value.len())
    } else {
        let string = find_quoted_value(text, text.len() - unprefixed.len());
        // A string that never closes was truncated, and a notice may follow its line.
        let is_unclosed =
            string.end == string.content.end && text[string.end..].trim_start().is_empty();
        if is_unclosed {
            Line::find(text, start).end
        } else {
            string.end
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::redaction::edit::apply_edits;
    use crate::paths::{PathMatcher, PathSet};

    /// The result has `X` for the name of an excluded member.
    fn hide_with(paths: &[&str], text: &str) -> String {
        let paths = PathSet::parse_unanchored(paths.iter().copied());
        let mut matcher = PathMatcher::new(&paths);
        let state = matcher.get_initial_state();
        let edits = find_edits(text, &mut Names::new(&mut matcher), state, 0);
        apply_edits(text, edits).map_or(text.to_owned(), |it| it.replace(EXCLUDED_KEY, "X"))
    }

    fn hide_members(text: &str) -> String {
        hide_with(&["pw", "user.mail", "$.id"], text)
    }

    #[test]
    fn value_of_any_type_becomes_null() {
        for value in [
            r#""a\"}\\""#,
            "-1.5",
            "NaN",
            r#"{"a":["}",{"pw":1}]}"#,
            "[\n1\n]",
        ] {
            let text = format!(r#"5" disk: {{"pw": {value}, "n": 1}} it's"#);
            assert_eq!(hide_members(&text), r#"5" disk: {"X": null, "n": 1} it's"#);
        }
    }

    #[test]
    fn paths_follow_the_nesting() {
        assert_eq!(
            hide_members(
                r#"{"id":1,"a":"}","user":[{"id":2,"org":{"mail":3},"mail":4}],"mail":5}"#
            ),
            r#"{"X":null,"a":"}","user":[{"id":2,"org":{"mail":3},"X":null}],"mail":5}"#
        );
    }

    #[test]
    fn escaped_json_stays_escaped() {
        let wrap = |json: &str| serde_json::json!({"body": json}).to_string();
        let (mut text, mut expected) = (
            "{\n\"pw\":\n\"a\\\"\"}".to_owned(),
            "{\n\"X\":\nnull}".to_owned(),
        );
        for _ in 0..4 {
            (text, expected) = (wrap(&text), wrap(&expected));
            assert_eq!(hide_members(&text), expected);
        }
        assert_eq!(
            hide_members(r#""{\u0022p\\u0077\u0022:1}""#),
            r#""{\u0022X\u0022:null}""#
        );
    }

    #[test]
    fn escaped_json_without_an_enclosing_string_is_found() {
        assert_eq!(
            hide_members(r#"{'pw': \"it's\", 'n': 1}"#),
            "{'X': null, 'n': 1}"
        );
        assert_eq!(
            hide_members(r#"body={\"pw\":\"a\"} "ok""#),
            r#"body={\"X\":null} "ok""#
        );
        assert_eq!(
            hide_members(r#"b'{"a": "{\\"pw\\": 1}"}'"#),
            r#"b'{"a": "{\\"X\\": null}"}'"#
        );
    }

    #[test]
    fn name_with_backslashes_is_matched() {
        for name in [r"host\bob", r"\u0022x"] {
            let text = serde_json::json!([serde_json::json!({name: 7}).to_string()]).to_string();
            assert_eq!(hide_with(&[name], &text), r#"["{\"X\":null}"]"#);
        }
    }

    #[test]
    fn name_value_pair_is_found_in_either_order() {
        assert_eq!(
            hide_members(
                "[{'value': 1, 'name': 'PW'}, {'Key': 'pw', 'Value': 2}, {'name': 'a', 'value': 3}]"
            ),
            "[{'X': null, 'name': 'PW'}, {'Key': 'pw', 'X': null}, {'name': 'a', 'value': 3}]"
        );
    }

    #[test]
    fn truncated_line_does_not_affect_the_next_line() {
        assert_eq!(
            hide_members("{\"pw\":\"ab\n{\"pw\":\"cd\"}"),
            "{\"X\":null\n{\"X\":null}"
        );
        assert_eq!(hide_members("{\"pw\":\"ab\ncd\"}"), "{\"X\":null}");
    }

    #[test]
    fn message_about_a_member_is_unchanged() {
        let text = r#"invalid field "pw": too short"#;
        assert_eq!(hide_members(text), text);
    }
}
