//! Private type names, which pass to our serializer what the serde data model cannot express, and
//! the `Serialize` implementations of nodes and reports, which use them.
//!
//! Any other serializer treats a newtype struct with such a name as its inner value.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::ser::{Error, Serialize, SerializeMap, SerializeTupleStruct, Serializer};

use super::number::ExactNumber;
use crate::value::{Kind, Node, NodeTag, ReportPart};

/// A number, passed as its literal.
pub(super) const NUMBER_TYPE: &str = "$tool_output_format::Digits";
/// A `Report`, and each of its parts.
pub(super) const REPORT_TYPE: &str = "$tool_output_format::Report";
/// JSON that was parsed from a string.
pub(super) const EMBEDDED_JSON_TYPE: &str = "$tool_output_format::Embedded";
/// A count of omitted items.
pub(super) const GAP_TYPE: &str = "$tool_output_format::Gap";

/// The tags that a second capture could not infer from the value.
pub(super) const TAG_TYPES: [(NodeTag, &str); 3] = [
    (NodeTag::Terminal, "$tool_output_format::Terminal"),
    (NodeTag::Excerpt, "$tool_output_format::Excerpt"),
    (NodeTag::Numbered, "$tool_output_format::Numbered"),
];

/// What the next serialized string represents.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum StringRole {
    Text,
    Number,
    Json,
}

impl StringRole {
    /// serde_json and toml serialize some values as a struct with one field of a private `name`.
    pub fn from_private_field(name: &str) -> Option<Self> {
        match name {
            "$serde_json::private::Number" => Some(Self::Number),
            "$serde_json::private::RawValue" => Some(Self::Json),
            "$__toml_private_datetime" => Some(Self::Text),
            _ => None,
        }
    }
}

/// Serializes a report of `len` `parts`, each with its content.
pub(crate) fn serialize_report<S: Serializer, T: Serialize>(
    serializer: S,
    len: usize,
    parts: impl Iterator<Item = (ReportPart, T)>,
) -> Result<S::Ok, S::Error> {
    let mut report = serializer.serialize_tuple_struct(REPORT_TYPE, len)?;
    for (part, content) in parts {
        report.serialize_field(&ReportField(part, content))?;
    }
    report.end()
}

struct ReportField<T>(ReportPart, T);

impl<T: Serialize> Serialize for ReportField<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_variant(REPORT_TYPE, 0, self.0.to_key(), &self.1)
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.tag(), self.kind()) {
            (NodeTag::Report, _) => {
                let parts = self.items().map(|part| (part.report_part(), part));
                serialize_report(serializer, self.present_child_count(), parts)
            }
            (NodeTag::Bytes, Kind::Text) => {
                serializer.serialize_bytes(&STANDARD.decode(self.bytes()).map_err(Error::custom)?)
            }
            (tag, _) => match TAG_TYPES.iter().find(|(candidate, _)| *candidate == tag) {
                Some((_, name)) => serializer.serialize_newtype_struct(name, &UntaggedNode(*self)),
                None => UntaggedNode(*self).serialize(serializer),
            },
        }
    }
}

struct UntaggedNode<'a>(Node<'a>);

impl Serialize for UntaggedNode<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let node = self.0;
        match node.kind() {
            Kind::Bool => serializer.serialize_bool(node.text() == "true"),
            Kind::Number => ExactNumber(node.text()).serialize(serializer),
            Kind::Text => serializer.serialize_str(node.text()),
            Kind::Gap => serializer.serialize_newtype_struct(GAP_TYPE, &node.gap_count()),
            Kind::List => serializer.collect_seq(node.children()),
            Kind::Object => serialize_object(node, serializer),
            // A truncated value is never captured again.
            Kind::Null | Kind::TruncatedText => serializer.serialize_none(),
        }
    }
}

fn serialize_object<S: Serializer>(object: Node<'_>, serializer: S) -> Result<S::Ok, S::Error> {
    if let Some(first_field) = object.children().next()
        && first_field.has_synthetic_key()
    {
        return serializer.serialize_newtype_struct(EMBEDDED_JSON_TYPE, &first_field);
    }
    // With a known length, no key is interpreted as a private field of serde_json.
    let mut map = serializer.serialize_map(Some(object.len()))?;
    for field in object.children() {
        map.serialize_entry(field.key(), &field)?;
    }
    map.end()
}
