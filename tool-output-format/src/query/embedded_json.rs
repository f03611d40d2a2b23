//! Parses the JSON strings that a query reaches into. Other strings stay exact, so that an agent
//! can copy from them.

use serde::{Serialize, Serializer};

use super::arguments::QueryArguments;
use super::column::QueryField;
use super::condition::Condition;
use super::data_node::{DataNode, KeySet, slice_within};
use super::path::FieldPath;
use crate::capture::{CaptureOptions, Captured, StringMode, serialize_report};
use crate::value::{Kind, Node, NodeId, NodeTag};
use crate::{JsonText, Labels};

/// The number of levels of JSON strings inside JSON strings that are parsed.
const MAX_NESTING_LEVELS: usize = 3;

/// A copy of `stored` in which the queried strings are data. `None` if there are no such strings.
pub(super) fn parse_queried_strings(
    stored: &Captured,
    arguments: &QueryArguments,
    labels: Labels,
) -> Option<Captured> {
    if arguments.path.is_none() && !arguments.references_fields() {
        return None;
    }
    let view = stored.view();
    memchr::memchr2(b'{', b'[', view.text.as_bytes())?;
    let paths = QueriedPaths::parse(arguments, &KeySet::new(view.root(), labels));
    let mut parsed = parse_root_text(view.root());
    for _ in 0..MAX_NESTING_LEVELS {
        let view = parsed.as_ref().unwrap_or(stored).view();
        let mut ids = Vec::new();
        paths.find_queried_strings(view.root(), &mut ids);
        if ids.is_empty() {
            break;
        }
        match Captured::from_value(&WithParsedStrings(view.root(), &ids), CaptureOptions::EXACT) {
            Ok(copy) => parsed = Some(copy),
            // The parsed data exceeds the depth limit.
            Err(_) => break,
        }
    }
    parsed
}

/// Parses a result that is a single string of JSON or JSON Lines, such as a file.
fn parse_root_text(root: Node<'_>) -> Option<Captured> {
    let options = CaptureOptions {
        string_mode: StringMode::ParseAllJson,
        ..CaptureOptions::EXACT
    };
    (root.kind() == Kind::Text).then(|| Captured::from_value(root.text(), options).ok())?
}

struct QueriedPaths {
    /// `path`, `sort`, the items of `fields`, and the left side of each condition.
    paths: Vec<FieldPath>,
    /// The last name in each path except `path`, as it starts a JSON member.
    member_prefixes: Vec<String>,
}

impl QueriedPaths {
    fn parse(arguments: &QueryArguments, keys: &KeySet<'_>) -> Self {
        let conditions = arguments.conditions.iter();
        let mut paths: Vec<FieldPath> = conditions
            .filter_map(|source| Some(Condition::parse(source, keys).ok()?.field_name))
            .chain(arguments.iter_sort_orders().map(|(name, _)| name))
            .chain(arguments.fields.iter().map(String::as_str))
            .filter_map(|name| QueryField::parse(name, keys).path)
            .collect();
        let member_prefixes = paths
            .iter()
            .filter_map(FieldPath::get_last_step)
            .map(|name| format!("\"{}", name.trim_matches('"')))
            .collect();
        let path = arguments.path.as_ref();
        paths.extend(path.and_then(|path| QueryField::parse(path, keys).path));
        Self {
            paths,
            member_prefixes,
        }
    }

    /// Appends the ids of the queried JSON strings below `parent`, in document order.
    fn find_queried_strings(&self, parent: Node<'_>, ids: &mut Vec<NodeId>) {
        for child in parent.children() {
            if child.len() > 0 {
                self.find_queried_strings(child, ids);
            } else if child.kind() == Kind::Text
                && matches!(child.bytes().trim_ascii(), [b'{' | b'[', .., b'}' | b']'])
                && self.is_queried(child, parent)
                && JsonText(child.text()).validate().is_ok()
            {
                ids.push(child.id());
            }
        }
    }

    /// Whether a path continues past the key of `string`, or `string` may hold rows with a queried field.
    fn is_queried(&self, string: Node<'_>, parent: Node<'_>) -> bool {
        let text = string.text();
        let may_hold_rows = parent.kind() == Kind::List || text.contains('[');
        let mut prefixes = self.member_prefixes.iter();
        let mut paths = self.paths.iter();
        paths.any(|path| path.continues_past(string.key()))
            || (may_hold_rows && prefixes.any(|prefix| text.contains(prefix)))
    }
}

/// Serializes a node, with the JSON strings that have the sorted ids as data.
struct WithParsedStrings<'a>(Node<'a>, &'a [NodeId]);

impl Serialize for WithParsedStrings<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ids = slice_within(self.1, self.0, |&id| id);
        if ids.is_empty() {
            return self.0.serialize(serializer);
        }
        let node = DataNode::new(self.0).unwrap_json().node;
        let children = node.children().map(|child| Self(child, ids));
        match node.kind() {
            Kind::Text => JsonText(node.text()).serialize(serializer),
            _ if node.tag() == NodeTag::Report => {
                let parts = children.map(|part| (part.0.report_part(), part));
                serialize_report(serializer, node.len(), parts)
            }
            Kind::List => serializer.collect_seq(children),
            _ => serializer.collect_map(children.map(|field| (field.0.key(), field))),
        }
    }
}
