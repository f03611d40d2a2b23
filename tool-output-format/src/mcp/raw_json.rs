//! Parses and edits JSON text one level at a time.
//!
//! A value stays raw text until it is requested. An edit therefore preserves key order, the spelling
//! of numbers, unknown members and lone surrogates, which a `Value` would not. `NaN` and `Infinity`
//! count as numbers, since Python writes and reads them.
//!
//! This is not public API. `tof` parses JSON-RPC lines with it.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::ops::Range;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

pub use crate::capture::split_values;
use crate::capture::{JsonText, decode_json_string};
pub use crate::text::locate_slice;

/// Each name of a non-finite number, and a number of the same length.
const NON_FINITE_MASKS: [(&str, &str); 2] = [("NaN", "0.0"), ("Infinity", "0.000000")];

/// The members of an object, in order: each key as a string literal, and each value as JSON.
#[derive(Default)]
pub struct RawObject<'a> {
    members: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    is_edited: bool,
}

impl<'a> RawObject<'a> {
    pub fn parse(json: &'a str) -> Option<Self> {
        let slices = split_container(json, '{', |json| {
            let mut deserializer = serde_json::Deserializer::from_str(json);
            let slices = deserializer.deserialize_map(MemberVisitor).ok()?;
            deserializer.end().ok().map(|()| slices)
        })?;
        let members = slices
            .chunks_exact(2)
            .map(|pair| (pair[0].into(), pair[1].into()));
        Some(Self {
            members: members.collect(),
            is_edited: false,
        })
    }

    pub fn parse_or_empty(json: &'a str) -> Self {
        Self::parse(json).unwrap_or_default()
    }

    /// Iterates over the name of each member, and its value as JSON.
    pub fn iter_members(&self) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
        let members = self.members.iter();
        members.map(|(key, value)| (parse_string(key).unwrap_or_default(), &**value))
    }

    /// The member `name` as JSON. If the name is repeated it is the last, which clients read.
    pub fn get(&self, name: &str) -> Option<&str> {
        let member = self.members.iter().rfind(|(key, _)| is_named(key, name));
        member.map(|(_, value)| &**value)
    }

    pub fn get_non_null(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|json| *json != "null")
    }

    pub fn get_string(&self, name: &str) -> Option<Cow<'_, str>> {
        parse_string(self.get(name)?)
    }

    /// The member `name`, or an empty object if it is missing or of another type.
    pub fn get_object(&self, name: &str) -> RawObject<'_> {
        self.get(name)
            .and_then(RawObject::parse)
            .unwrap_or_default()
    }

    /// The items of the member `name`, or none if it is missing or of another type.
    pub fn get_array(&self, name: &str) -> Vec<&str> {
        self.get(name).and_then(parse_array).unwrap_or_default()
    }

    /// Replaces the member `name` at its position, or appends it.
    pub fn set(&mut self, name: &str, json: String) {
        if self.get(name) == Some(&json) {
            return;
        }
        let position = self.members.iter().position(|(key, _)| is_named(key, name));
        self.remove(name);
        let index = position.unwrap_or(self.members.len());
        self.members
            .insert(index, (quote_string(name).into(), json.into()));
        self.is_edited = true;
    }

    /// Sets the member `name` to `text`. A member that already equals `text` keeps its spelling.
    pub fn set_string(&mut self, name: &str, text: &str) {
        if self.get_string(name).is_none_or(|old| old != text) {
            self.set(name, quote_string(text));
        }
    }

    pub fn remove(&mut self, name: &str) {
        let count = self.members.len();
        self.members.retain(|(key, _)| !is_named(key, name));
        self.is_edited |= self.members.len() < count;
    }

    pub fn is_edited(&self) -> bool {
        self.is_edited
    }

    /// The object as JSON, or `None` if it is unchanged.
    pub fn to_edited_json(&self) -> Option<String> {
        self.is_edited.then(|| build_object(&self.members))
    }
}

fn is_named(key: &str, name: &str) -> bool {
    parse_string(key).is_some_and(|key| key == name)
}

/// Collects the keys and values of an object, alternately.
struct MemberVisitor;

impl<'a> Visitor<'a> for MemberVisitor {
    type Value = Vec<&'a str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut slices = Vec::new();
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            slices.extend([key.get(), value.get()]);
        }
        Ok(slices)
    }
}

/// The items of an array, each as JSON.
pub fn parse_array(json: &str) -> Option<Vec<&str>> {
    split_container(json, '[', |json| {
        let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
        Some(items.into_iter().map(RawValue::get).collect())
    })
}

/// The items of `json` if it is an array, and otherwise `json` itself.
pub(super) fn flatten_array(json: &str) -> Vec<&str> {
    parse_array(json).unwrap_or_else(|| vec![json])
}

/// Runs `split_strict` on `json`, with non-finite numbers masked if that is necessary.
fn split_container(
    json: &str,
    open_bracket: char,
    split_strict: fn(&str) -> Option<Vec<&str>>,
) -> Option<Vec<&str>> {
    // serde_json's error for another type is costly: this saves 12% on a result of five rows.
    if !json.trim_ascii_start().starts_with(open_bracket) {
        return None;
    }
    split_strict(json).or_else(|| {
        let masked = mask_non_finite(json)?;
        let slices = split_strict(&masked)?.into_iter();
        Some(
            slices
                .map(|slice| &json[locate_slice(&masked, slice)])
                .collect(),
        )
    })
}

/// The byte ranges of the string literals in `json`, which need not be valid.
pub fn find_strings(json: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = json.as_bytes();
    let mut offset = 0;
    std::iter::from_fn(move || {
        let start = offset + memchr::memchr(b'"', bytes.get(offset..)?)?;
        offset = start + 1;
        loop {
            offset += memchr::memchr2(b'"', b'\\', bytes.get(offset..)?)? + 1;
            if bytes[offset - 1] == b'"' {
                return Some(start..offset);
            }
            offset += 1;
        }
    })
}

/// A copy of `json` with the same offsets that serde_json can read, if it has a non-finite number.
fn mask_non_finite(json: &str) -> Option<String> {
    if !NON_FINITE_MASKS.iter().any(|(name, _)| json.contains(name)) {
        return None;
    }
    let mut masked = json.to_owned();
    let mut has_non_finite = false;
    let mut offset = 0;
    for literal in find_strings(json).chain(std::iter::once(json.len()..json.len())) {
        for (name, mask) in NON_FINITE_MASKS {
            for (index, _) in json[offset..literal.start].match_indices(name) {
                masked.replace_range(offset + index..offset + index + name.len(), mask);
                has_non_finite = true;
            }
        }
        offset = literal.end;
    }
    has_non_finite.then_some(masked)
}

/// Like [`JsonText`], for JSON that may hold non-finite numbers.
pub(super) struct LenientJson<'a>(pub &'a str);

impl Serialize for LenientJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = self.0;
        if mask_non_finite(json).is_none() {
            JsonText(json).serialize(serializer)
        } else if let Some(object) = RawObject::parse(json) {
            serializer.collect_map(
                object
                    .iter_members()
                    .map(|(key, json)| (key, LenientJson(json))),
            )
        } else if let Some(items) = parse_array(json) {
            serializer.collect_seq(items.into_iter().map(LenientJson))
        } else if let Ok(number) = json.parse() {
            serializer.serialize_f64(number)
        } else {
            JsonText(json).serialize(serializer)
        }
    }
}

/// Builds an array from `items` that are JSON.
pub fn build_array<T: Borrow<str>>(items: &[T]) -> String {
    format!("[{}]", items.join(","))
}

/// Builds an object from `members` whose keys and values are JSON.
pub(super) fn build_object<K: fmt::Display, V: fmt::Display>(members: &[(K, V)]) -> String {
    let members = members.iter().map(|(key, json)| format!("{key}:{json}"));
    format!("{{{}}}", Vec::from_iter(members).join(","))
}

/// The text of a valid JSON value, if it is a string.
pub fn parse_string(json: &str) -> Option<Cow<'_, str>> {
    let contents = json.strip_prefix('"')?.strip_suffix('"')?;
    if contents.contains('\\') {
        return decode_json_string(json).map(Cow::Owned);
    }
    Some(Cow::Borrowed(contents))
}

pub(super) fn quote_string(text: &str) -> String {
    serde_json::to_string(text).expect("a string serializes")
}

/// Removes a byte order mark and the surrounding whitespace.
pub fn trim_text(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim_ascii()
}

/// Returns the trimmed `text` if it is one JSON value.
pub(super) fn validate(text: &str) -> Option<&str> {
    let json = trim_text(text);
    let is_valid = |json: &str| serde_json::from_str::<IgnoredAny>(json).is_ok();
    (is_valid(json) || mask_non_finite(json).is_some_and(|masked| is_valid(&masked)))
        .then_some(json)
}

/// Whether `text` is whitespace, `null`, or an empty JSON string, array or object.
pub(super) fn is_blank(text: &str) -> bool {
    match trim_text(text).as_bytes() {
        b"null" => true,
        [b'"', contents @ .., b'"'] | [b'[', contents @ .., b']'] | [b'{', contents @ .., b'}'] => {
            contents.trim_ascii().is_empty()
        }
        _ => text.trim().is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edit_preserves_the_spelling_of_other_members() {
        let json = r#"{"z": 1.10, "\ud83d": ["\udc00", 1e999], "t\u0065xt": "old", "a": 7}"#;
        let mut object = RawObject::parse(json).unwrap();
        object.set_string("text", "old");
        assert_eq!(object.to_edited_json(), None);

        object.set_string("text", "new");
        object.remove("a");
        let edited = r#"{"z":1.10,"\ud83d":["\udc00", 1e999],"text":"new"}"#;
        assert_eq!(object.to_edited_json().unwrap(), edited);
    }

    #[test]
    fn non_finite_numbers_keep_their_spelling() {
        let object = RawObject::parse(r#"{"a\"NaN": NaN, "b": [-Infinity, "NaN"]}"#).unwrap();
        assert_eq!(object.get("a\"NaN"), Some("NaN"));
        assert_eq!(object.get_array("b"), ["-Infinity", r#""NaN""#]);
    }

    #[test]
    fn repeated_member_is_read_last_and_replaced_everywhere() {
        let mut object = RawObject::parse(r#"{"a": 1, "b": 2, "a": 3}"#).unwrap();
        assert_eq!(object.get("a"), Some("3"));
        object.set("a", "4".to_owned());
        assert_eq!(object.to_edited_json().unwrap(), r#"{"a":4,"b":2}"#);
    }
}
