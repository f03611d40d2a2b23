//! Applies `exclude` and `redact` to protocol objects, by the rules in `protocol`.
//!
//! Each function returns `Ok(None)` for JSON without a secret, which then keeps its bytes, and an
//! error for JSON that cannot be checked, which must not be forwarded.

use std::borrow::Cow;
use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;

use super::protocol::MemberRule::{self, *};
use super::protocol::{ObjectType, find_rule};
use super::raw_json::{self, LenientJson, RawObject};
use crate::capture::{CaptureOptions, Captured, RedactionPolicy};
use crate::paths::{MatchState, PathMatcher};
use crate::value::{Kind, Node};
use crate::{Error, ErrorKind, ToolOutputFormat};

/// Each level of protocol objects and schemas parses its text once more.
const MAX_PROTOCOL_DEPTH: usize = 96;

/// The edited JSON, or `None` if it is unchanged.
pub(super) type EditResult = Result<Option<String>, Error>;

/// Sanitizes `json`, which is an object of `object_type`.
pub(super) fn sanitize_object(
    json: &str,
    object_type: ObjectType,
    format: &ToolOutputFormat,
) -> EditResult {
    sanitize_object_except(json, object_type, format, None)
}

/// Like [`sanitize_object`], but skips `sanitized_slice`, a value inside `json`.
pub(super) fn sanitize_object_except(
    json: &str,
    object_type: ObjectType,
    format: &ToolOutputFormat,
    sanitized_slice: Option<&str>,
) -> EditResult {
    if format.redaction.is_empty() {
        return Ok(None);
    }
    let mut sanitizer = Sanitizer {
        redaction: &format.redaction,
        matcher: PathMatcher::new(format.redaction.get_excluded_paths()),
        sanitized_slice: sanitized_slice.unwrap_or_default(),
    };
    sanitizer.sanitize_value(json.trim_ascii(), Object(object_type), 0)
}

/// Sanitizes any JSON. It is read as data, since a pattern that ran over its text could match a quote.
pub(super) fn sanitize_data(json: &str, redaction: &RedactionPolicy) -> EditResult {
    if redaction.is_empty() {
        return Ok(None);
    }
    let sanitized = recapture_json(json, redaction)?;
    Ok((sanitized != recapture_json(json, RedactionPolicy::NONE)?).then_some(sanitized))
}

fn recapture_json(json: &str, redaction: &RedactionPolicy) -> Result<String, Error> {
    let options = CaptureOptions {
        redaction,
        ..CaptureOptions::EXACT
    };
    // The parser's error would quote the start of the text.
    let captured =
        Captured::from_value(&LenientJson(json), options).map_err(Error::remove_input_excerpt)?;
    let mut output = String::with_capacity(json.len());
    write_json(captured.view().root(), &mut output);
    Ok(output)
}

/// Writes compact JSON. Unlike serde_json, it keeps the spelling of numbers.
fn write_json(node: Node<'_>, output: &mut String) {
    let [open, close] = match node.kind() {
        Kind::List => ['[', ']'],
        Kind::Object => ['{', '}'],
        kind if kind.is_non_string_scalar() => return output.push_str(node.text()),
        _ => return output.push_str(&raw_json::quote_string(node.text())),
    };
    output.push(open);
    for (index, child) in node.children().enumerate() {
        if index > 0 {
            output.push(',');
        }
        if node.kind() == Kind::Object {
            output.extend([&raw_json::quote_string(child.key()), ":"]);
        }
        write_json(child, output);
    }
    output.push(close);
}

/// The text that `base64` encodes, if it is UTF-8.
pub(super) fn decode_base64_text(base64: &str) -> Option<String> {
    let unwrapped: Vec<u8> = base64
        .bytes()
        .filter(|byte| !byte.is_ascii_whitespace())
        .collect();
    String::from_utf8(BASE64.decode(unwrapped).ok()?).ok()
}

pub(super) fn encode_base64_text(text: &str) -> String {
    BASE64.encode(text)
}

struct Sanitizer<'a> {
    redaction: &'a RedactionPolicy,
    matcher: PathMatcher<'a>,
    sanitized_slice: &'a str,
}

impl Sanitizer<'_> {
    fn sanitize_value(&mut self, json: &str, rule: MemberRule, depth: usize) -> EditResult {
        if std::ptr::eq(self.sanitized_slice, json) {
            return Ok(None);
        }
        if depth > MAX_PROTOCOL_DEPTH {
            return Err(Error::depth_limit_exceeded(MAX_PROTOCOL_DEPTH));
        }
        match rule {
            Data => {}
            // At the top, no list is expected, and the text may not be JSON.
            _ if depth > 0 && json.starts_with('[') && !is_list_of_data(json, rule) => {
                return self.sanitize_items(json, rule, depth);
            }
            Verbatim if !json.starts_with(['{', '[']) => return Ok(None),
            Text | UriTemplate | Base64 if json.starts_with('"') => {
                return self.sanitize_string(json, rule);
            }
            Object(_) | Map(_) | Properties(_) => {
                if let Some(object) = RawObject::parse(json) {
                    return self.sanitize_members(&object, rule, depth);
                }
            }
            _ => {}
        }
        sanitize_data(json, self.redaction)
    }

    fn sanitize_items(&mut self, json: &str, rule: MemberRule, depth: usize) -> EditResult {
        let items = raw_json::parse_array(json).unwrap_or_default();
        let mut sanitized = Vec::with_capacity(items.len());
        for &item in &items {
            let replacement = self.sanitize_value(item, rule, depth + 1)?;
            sanitized.push(replacement.map_or(item.into(), Cow::Owned));
        }
        Ok((sanitized != items).then(|| raw_json::build_array(&sanitized)))
    }

    fn sanitize_members(
        &mut self,
        object: &RawObject<'_>,
        rule: MemberRule,
        depth: usize,
    ) -> EditResult {
        let mut names = HashSet::new();
        let mut members = Vec::new();
        let mut unknown_members = Vec::new();
        let mut is_changed = false;
        for (name, json) in object.iter_members() {
            let key = raw_json::quote_string(&name);
            let member_rule = self.find_member_rule(object, rule, &name, json);
            // Clients disagree on which of two members counts.
            if member_rule.is_some() && !names.insert(name) {
                let message = "an object of the protocol has a repeated key";
                return Err(Error::new(ErrorKind::Serialize, message));
            }
            match member_rule {
                None => unknown_members.push((key, json)),
                Some(Remove) => is_changed = true,
                Some(rule) => {
                    let replacement = match rule {
                        ToolDescription => self.sanitize_tool_description(object, json)?,
                        _ => self.sanitize_value(json, rule, depth + 1)?,
                    };
                    is_changed |= replacement.is_some();
                    members.push((key, replacement.map_or(json.into(), Cow::Owned)));
                }
            }
        }

        // The unknown members form one object, so that a `{name, value}` pair among them is found.
        let unknown_json = raw_json::build_object(&unknown_members);
        let replacement = if unknown_members.is_empty() {
            None
        } else {
            sanitize_data(&unknown_json, self.redaction)?
        };
        if !is_changed && replacement.is_none() {
            return Ok(None);
        }
        let unknown_json = replacement.unwrap_or(unknown_json);
        let unknown_object = RawObject::parse_or_empty(&unknown_json);
        for (name, json) in unknown_object.iter_members() {
            members.push((raw_json::quote_string(&name), json.into()));
        }
        Ok(Some(raw_json::build_object(&members)))
    }

    fn find_member_rule(
        &mut self,
        object: &RawObject<'_>,
        rule: MemberRule,
        name: &str,
        json: &str,
    ) -> Option<MemberRule> {
        match rule {
            Object(object_type) => find_rule(object_type, object, name),
            // The values of a map are objects, or the schemas `true` and `false`.
            _ if !json.starts_with(['{', 't', 'f']) => None,
            Map(value_type) => Some(Object(value_type)),
            Properties(state) => Some(Object(self.get_property_type(state, name))),
            _ => None,
        }
    }

    fn get_property_type(&mut self, state: MatchState, name: &str) -> ObjectType {
        let entry = self.matcher.enter(state, name);
        let root_entry = self.matcher.enter(self.matcher.get_initial_state(), name);
        match entry.full_match.or(root_entry.full_match) {
            Some(_) => ObjectType::ExcludedSchema,
            None => ObjectType::Schema(entry.next_state),
        }
    }

    fn sanitize_string(&self, json: &str, rule: MemberRule) -> EditResult {
        let text = raw_json::parse_string(json)
            .ok_or_else(|| Error::new(ErrorKind::Serialize, "a JSON string is invalid"))?;
        let sanitized = match rule {
            UriTemplate => self.sanitize_uri_template(&text).into(),
            Base64 => self.sanitize_base64(&text),
            _ => self.redaction.sanitize_text(&text),
        };
        Ok((sanitized != text).then(|| raw_json::quote_string(&sanitized)))
    }

    /// Keeps the explanation of a parameter, which `exclude` would take for the parameter's value.
    fn sanitize_tool_description(&self, tool: &RawObject<'_>, json: &str) -> EditResult {
        let Some(text) = raw_json::parse_string(json) else {
            return sanitize_data(json, self.redaction);
        };
        let schema = tool.get_object("inputSchema");
        let parameters = schema.get_object("properties");
        let mut sanitized = String::new();
        let mut offset = 0;
        for line in text.lines() {
            if let Some(label) = find_parameter_label(line, &parameters) {
                let range = raw_json::locate_slice(&text, label);
                sanitized.push_str(&self.redaction.sanitize_text(&text[offset..range.start]));
                sanitized.push_str(label);
                offset = range.end;
            }
        }
        sanitized.push_str(&self.redaction.sanitize_text(&text[offset..]));
        Ok((sanitized != text).then(|| raw_json::quote_string(&sanitized)))
    }

    /// Hosts decode a blob that is text.
    fn sanitize_base64<'t>(&self, base64: &'t str) -> Cow<'t, str> {
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(&byte);
        let Some(text) = decode_base64_text(base64) else {
            if base64.bytes().all(is_base64) {
                return base64.into();
            }
            return self.redaction.sanitize_text(base64);
        };
        match self.redaction.sanitize_text(&text) {
            sanitized if sanitized == text => base64.into(),
            sanitized => encode_base64_text(&sanitized).into(),
        }
    }

    /// In `?token={token}` the value is a variable, so only the text between variables is checked.
    fn sanitize_uri_template(&self, template: &str) -> String {
        let mut sanitized = String::new();
        for segment in template.split_inclusive('}') {
            let variable_start = segment.rfind('{').filter(|_| segment.ends_with('}'));
            let (literal, variable) = segment.split_at(variable_start.unwrap_or(segment.len()));
            sanitized.extend([&self.redaction.sanitize_text(literal), variable]);
        }
        sanitized
    }
}

/// Returns the `name: ` of a line such as `- name: Two or more words`, if `parameters` has `name`.
fn find_parameter_label<'t>(line: &'t str, parameters: &RawObject<'_>) -> Option<&'t str> {
    const MARKUP: [char; 5] = [' ', '\t', '-', '*', '`'];
    let (name, explanation) = line.split_once(": ")?;
    let name = name.trim_matches(MARKUP).trim_start_matches(":param ");
    let words = explanation.split_whitespace().take(2);
    let is_prose = words.filter(|word| is_prose_word(word)).count() == 2;
    (is_prose && parameters.get(name).is_some()).then(|| &line[..line.len() - explanation.len()])
}

fn is_prose_word(word: &str) -> bool {
    word.chars()
        .all(|character| character.is_alphabetic() || "'(),.-".contains(character))
}

/// Whether a list is not one of the protocol's objects, so that its items may name each other.
fn is_list_of_data(json: &str, rule: MemberRule) -> bool {
    let is_object_rule = matches!(rule, Object(_) | Map(_) | Properties(_));
    let first_item = json[1..].trim_ascii_start();
    matches!(rule, Object(ObjectType::ErrorData))
        || first_item.starts_with('[')
        || is_object_rule != first_item.starts_with('{')
}
