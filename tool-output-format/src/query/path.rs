//! Parses a path as the output prints it, finds the values that it names, and formats the path of a value.
//!
//! The grammar is that of [`crate::paths`], except that an index selects one item.

use std::fmt::Write;
use std::ops::Range;

use super::arguments::MAX_STRING_BYTES;
use super::data_node::{DataNode, KeySet, is_title_case_of, slice_within};
use super::message::{
    build_argument_error, build_unknown_field_error, format_count, quote_value, truncate_value,
};
use super::syntax::{
    is_transparent_label, parse_json_string, split_header_suffix, strip_code_span,
};
use crate::paths::split_at_index;
use crate::schema::shapes::NameValuePair;
use crate::value::{Kind, Node, NodeId, NodeTag};
use crate::{Error, notation};

enum FieldStep {
    /// A name that only an equal key matches.
    Key(String),
    /// A name in which `*` matches any text.
    Wildcard(String),
    /// A name that may be the Title Case label of a key.
    Label(String),
    /// `[0]` is the first item, and `[-1]` the last.
    Index(isize),
    /// `[]`
    EachItem,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LookupMode {
    /// Yields exactly the values that the path names.
    Values,
    /// Yields what `fields` shows: a `{name, value}` pair with its name, and a null or empty value
    /// at which the path ends early.
    Projection,
}

pub(super) struct FieldPath {
    source: String,
    /// Each step, with its byte range in `source`.
    steps: Vec<(FieldStep, Range<usize>)>,
    /// Whether the path starts with `$`, and so never starts at a nested row.
    pub is_absolute: bool,
}

impl FieldPath {
    /// Parsing cannot fail: text that is not notation is part of a name.
    pub fn parse(text: &str, keys: &KeySet<'_>) -> Self {
        let relative = text
            .strip_prefix('$')
            .filter(|rest| rest.starts_with(['.', '[']) && !keys.contains("$"));
        let source = relative.unwrap_or(text);
        let mut steps = Vec::new();
        let mut rest = source;
        while !rest.is_empty() {
            let (step, len) = parse_step(rest, keys);
            let start = source.len() - rest.len();
            steps.extend(step.map(|step| (step, start..start + len)));
            rest = &rest[len..];
            rest = rest.strip_prefix('.').unwrap_or(rest);
        }
        Self {
            source: source.to_owned(),
            steps,
            is_absolute: relative.is_some(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn has_index(&self) -> bool {
        let mut steps = self.steps.iter();
        steps.any(|(step, _)| matches!(step, FieldStep::Index(_)))
    }

    pub fn starts_with_index(&self) -> bool {
        matches!(self.steps.first(), Some((FieldStep::Index(_), _)))
    }

    /// The last step as it was written.
    pub fn get_last_step(&self) -> Option<&str> {
        Some(&self.source[self.steps.last()?.1.clone()])
    }

    /// Whether all of the path is `key`.
    pub fn is_key(&self, key: &str) -> bool {
        !self.is_empty() && self.match_key(0, key) == Some(self.steps.len())
    }

    /// Whether the path leads into a value under `key`. The items of a root list have an empty key.
    pub fn continues_past(&self, key: &str) -> bool {
        (0..self.steps.len().saturating_sub(1)).any(|index| match self.steps[index].0 {
            FieldStep::Index(_) | FieldStep::EachItem => key.is_empty(),
            _ => self
                .match_key(index, key)
                .is_some_and(|next| next < self.steps.len()),
        })
    }

    /// The values that the path names from `start`, in document order.
    pub fn find_values<'a>(&self, start: DataNode<'a>) -> Vec<DataNode<'a>> {
        let mut values = Vec::new();
        self.push_values(start, LookupMode::Values, &mut values);
        values
    }

    /// Appends the values that the path names from `start`, in document order.
    #[inline]
    pub fn push_values<'a>(
        &self,
        start: DataNode<'a>,
        mode: LookupMode,
        values: &mut Vec<DataNode<'a>>,
    ) {
        // Fast path: a scalar field of a record.
        if let [(FieldStep::Key(key), _)] = &self.steps[..]
            && start.node.kind() == Kind::Object
            && start.node.tag() == NodeTag::None
            && let Some(field) = start
                .node
                .children()
                .find(|field| field.key_span().bytes() == key.as_bytes())
            && field.kind().is_scalar()
        {
            return values.push(DataNode::new(field));
        }
        self.follow_steps(start, 0, mode, values);
    }

    fn follow_steps<'a>(
        &self,
        data: DataNode<'a>,
        step_index: usize,
        mode: LookupMode,
        values: &mut Vec<DataNode<'a>>,
    ) {
        let Some((step, _)) = self.steps.get(step_index) else {
            return values.push(data);
        };
        let data = data.unwrap_json();
        let is_list = data.node.kind() == Kind::List;
        let next = step_index + 1;
        match *step {
            FieldStep::EachItem if !is_list || next == self.steps.len() => {
                self.follow_steps(data, next, mode, values)
            }
            _ if data.node.is_blank() => {
                values.extend((mode == LookupMode::Projection && step_index > 0).then_some(data));
            }
            FieldStep::EachItem => {
                for (_, item) in data.iter_children() {
                    self.follow_steps(item, next, mode, values);
                }
            }
            FieldStep::Index(index) if is_list || data.node.tag() == NodeTag::Report => {
                let base = if index < 0 { data.node.len() } else { 0 };
                let index = base.checked_add_signed(index);
                if let Some((_, item)) = index.and_then(|index| data.iter_children().nth(index)) {
                    self.follow_steps(item, next, mode, values);
                }
            }
            _ => self.follow_name(data, step_index, mode, values),
        }
    }

    fn follow_name<'a>(
        &self,
        data: DataNode<'a>,
        step_index: usize,
        mode: LookupMode,
        values: &mut Vec<DataNode<'a>>,
    ) {
        let mut has_matching_key = false;
        for (name, child) in data.iter_children() {
            if let Some(next) =
                name.map_or(Some(step_index), |name| self.match_key(step_index, name))
            {
                has_matching_key = true;
                self.follow_steps(child, next, mode, values);
            }
        }
        if !has_matching_key
            && let Some(pair) = NameValuePair::detect(data.node)
            && let Some(next) = self.match_key(step_index, pair.name.text())
        {
            match mode {
                LookupMode::Values => {
                    self.follow_steps(DataNode::new(pair.value), next, mode, values)
                }
                LookupMode::Projection => values.push(data),
            }
        }
    }

    /// If `key` matches at step `index`, returns the index of the next step. A key that contains
    /// notation, such as `db.host` or `tags[]`, may match several steps.
    fn match_key(&self, index: usize, key: &str) -> Option<usize> {
        let (step, range) = &self.steps[index];
        let is_match = match step {
            FieldStep::Key(name) => name == key,
            FieldStep::Wildcard(pattern) => matches_wildcard(pattern, key),
            FieldStep::Label(label) => label == key || is_title_case_of(label, key),
            FieldStep::Index(_) | FieldStep::EachItem => false,
        };
        if is_match {
            return Some(index + 1);
        }
        let rest = &self.source[range.start..];
        if key.len() < range.len() || !rest.starts_with(key) || key.starts_with('"') {
            return None;
        }
        let end = range.start + key.len();
        let last = self.steps.iter().position(|(_, range)| range.end == end)?;
        Some(last + 1)
    }
}

fn classify_name(name: &str, is_quoted: bool, keys: &KeySet<'_>) -> FieldStep {
    if !is_quoted && name.contains('*') && !keys.contains(name) {
        FieldStep::Wildcard(name.to_owned())
    } else if keys.may_be_title_case(name) {
        FieldStep::Label(name.to_owned())
    } else {
        FieldStep::Key(name.to_owned())
    }
}

/// Parses the first step of `text`, and returns it with its length in bytes. A synthetic label
/// such as `(json)` yields no step.
fn parse_step(text: &str, keys: &KeySet<'_>) -> (Option<FieldStep>, usize) {
    if let Some((name, len)) = parse_json_string(text) {
        return (Some(classify_name(&name, true, keys)), len);
    }
    if let Some((step, len)) = parse_brackets(text, keys) {
        return (Some(step), len);
    }
    let mut delimiters = text.match_indices(['.', '[']).map(|(start, _)| start);
    let len = delimiters
        .find(|&end| text[end..].starts_with('.') || parse_brackets(&text[end..], keys).is_some())
        .unwrap_or(text.len());
    let name = &text[..len];
    let is_step = !name.is_empty() && !is_transparent_label(name);
    (is_step.then(|| classify_name(name, false, keys)), len)
}

fn parse_brackets(text: &str, keys: &KeySet<'_>) -> Option<(FieldStep, usize)> {
    let inside = text.strip_prefix('[')?;
    if let Some((name, len)) = parse_json_string(inside) {
        let step = classify_name(&name, true, keys);
        return inside[len..].starts_with(']').then_some((step, len + 2));
    }
    let (content, _) = inside.split_once(']')?;
    let len = content.len() + 2;
    let step = match (content, content.strip_prefix(notation::ITEM)) {
        ("" | "*", _) => FieldStep::EachItem,
        (_, Some(number)) => FieldStep::Index(number.parse::<isize>().ok().filter(|&n| n > 0)? - 1),
        _ => FieldStep::Index(split_at_index(&text[..len])?.1),
    };
    Some((step, len))
}

fn matches_wildcard(pattern: &str, key: &str) -> bool {
    let mut literals = pattern.split('*');
    let prefix = literals.next().unwrap_or_default();
    let suffix = literals.next_back().unwrap_or_default();
    let middle = key
        .strip_prefix(prefix)
        .and_then(|rest| rest.strip_suffix(suffix));
    middle
        .and_then(|middle| {
            literals.try_fold(middle, |rest, literal| Some(rest.split_once(literal)?.1))
        })
        .is_some()
}

/// The values that the argument `path` names, in document order. There is at least one.
pub(super) fn resolve_path<'a>(path: &str, keys: &KeySet<'a>) -> Result<Vec<DataNode<'a>>, Error> {
    let path = path.trim();
    let path = strip_code_span(split_header_suffix(path, keys).map_or(path, |(label, _)| label));
    // A printed path starts with `$[` even if the data has a key `$`.
    let relative = path
        .strip_prefix('$')
        .filter(|rest| rest.is_empty() || rest.starts_with('['));
    let mut parsed = FieldPath::parse(relative.unwrap_or(path), keys);
    let root = DataNode::new(keys.root);
    let mut reached = parsed.find_values(root);
    if !reached.is_empty() {
        return Ok(reached);
    }
    // The error describes the first step that reaches nothing.
    reached.push(root);
    for (step, range) in std::mem::take(&mut parsed.steps) {
        let lists = reached.iter().map(|list| list.unwrap_json().node);
        let max_len = lists
            .filter(|list| list.kind() == Kind::List)
            .map(Node::len)
            .max();
        parsed.steps.push((step, range.clone()));
        let values = parsed.find_values(root);
        if !values.is_empty() {
            reached = values;
        } else if let Some((FieldStep::Index(index), _)) = parsed.steps.last()
            && let Some(max_len) = max_len
        {
            return Err(build_argument_error(format_args!(
                "path: index [{index}] of {} is out of range for a list of {}. The first index is [0].",
                quote_value(path),
                format_count(max_len, "item")
            )));
        } else {
            parsed.source.drain(..range.start);
            break;
        }
    }
    Err(build_unknown_field_error(
        "path",
        &parsed.source,
        reached.into_iter(),
    ))
}

/// The path from `root` to each of the nodes `ids`, in the same order, for use as `path`.
pub(super) fn format_paths(root: Node<'_>, ids: impl Iterator<Item = NodeId>) -> Vec<String> {
    let mut targets: Vec<(NodeId, usize)> = ids.zip(0..).collect();
    targets.sort_unstable();
    let mut paths = vec![String::new(); targets.len()];
    collect_paths(
        DataNode::new(root),
        &targets,
        &mut String::new(),
        &mut paths,
    );
    paths
}

/// `targets` holds the sorted ids at or below `parent`, each with its index in `paths`.
fn collect_paths(
    parent: DataNode<'_>,
    mut targets: &[(NodeId, usize)],
    prefix: &mut String,
    paths: &mut [String],
) {
    while let Some((&(id, output_index), rest)) = targets.split_first()
        && id == parent.node.id()
    {
        paths[output_index] = match prefix.len() {
            0 => "$".to_owned(),
            // `path` would reject it, and a copy for each row would take quadratic memory.
            len if len > MAX_STRING_BYTES => truncate_value(prefix),
            _ => prefix.clone(),
        };
        targets = rest;
    }
    let prefix_len = prefix.len();
    for (index, (name, child)) in parent.iter_children().enumerate() {
        let child_targets = slice_within(targets, child.node, |&(id, _)| id);
        if child_targets.is_empty() {
            continue;
        }
        match name {
            Some(name) if !parent.has_column_names => push_key(prefix, name),
            None if parent.unwrap_json().get_id() == child.get_id() => {}
            // Without `$`, a path that starts with an index would be printed in quotes.
            _ if prefix.is_empty() => _ = write!(prefix, "$[{index}]"),
            _ => _ = write!(prefix, "[{index}]"),
        }
        collect_paths(child, child_targets, prefix, paths);
        prefix.truncate(prefix_len);
    }
}

fn push_key(path: &mut String, key: &str) {
    if !path.is_empty() {
        path.push('.');
    }
    if !key.is_empty()
        && key
            .chars()
            .all(|c| c.is_alphanumeric() || "_-/@".contains(c))
    {
        path.push_str(key);
    } else {
        _ = write!(path, "{}", serde_json::Value::from(key));
    }
}
