//! Traverses a value by the names that the output prints for its parts.

use std::cell::OnceCell;

use foldhash::HashSet;

use crate::Labels;
use crate::schema::key_names::split_label_words;
use crate::schema::shapes::{HeaderTable, get_column_name};
use crate::value::{Kind, Node, NodeId, NodeTag};

/// A node, with the column names that apply to it in `{columns, rows}`.
#[derive(Clone, Copy)]
pub(super) struct DataNode<'a> {
    pub node: Node<'a>,
    /// The id of the list of column names, if `node` is the list of rows or one of its rows.
    columns: Option<NodeId>,
    /// Whether `node` is such a row.
    pub has_column_names: bool,
}

impl<'a> DataNode<'a> {
    pub fn new(node: Node<'a>) -> Self {
        Self {
            node,
            columns: None,
            has_column_names: false,
        }
    }

    pub fn get_id(&self) -> NodeId {
        self.node.id()
    }

    /// Whether the children have names: the keys of an object, or column names.
    pub fn has_named_children(self) -> bool {
        self.has_column_names || has_data_keys(self.node)
    }

    /// The parsed data if the node is JSON from a string, or else the node itself.
    #[inline]
    pub fn unwrap_json(self) -> Self {
        get_embedded_json(self.node).map_or(self, Self::new)
    }

    /// Each child, with its name if it has one.
    #[inline]
    pub fn iter_children(self) -> impl Iterator<Item = (Option<&'a str>, Self)> {
        let has_keys = has_data_keys(self.node);
        let table = HeaderTable::detect(self.node);
        let columns = self.columns.map(|id| self.node.view.node(id));
        let mut names = columns
            .filter(|_| self.has_column_names)
            .map(Node::children);
        self.node.children().map(move |node| {
            let mut child = Self::new(node);
            if let Some(names) = &mut names {
                return (
                    names.next().and_then(get_column_name).map(Node::text),
                    child,
                );
            }
            if columns.is_some_and(|names| node.kind() == Kind::List && node.len() == names.len()) {
                child.columns = self.columns;
                child.has_column_names = true;
            } else if let Some(table) = table.filter(|table| table.rows.id() == node.id()) {
                child.columns = Some(table.columns.id());
            }
            (has_keys.then(|| node.key()), child)
        })
    }
}

/// The data in `node`, if that is the `(json)` wrapper around JSON from a string.
#[inline]
fn get_embedded_json(node: Node<'_>) -> Option<Node<'_>> {
    let is_wrapper = node.kind() == Kind::Object && node.len() == 1;
    is_wrapper.then(|| node.children().find(|child| child.has_synthetic_key()))?
}

/// Whether `node` is an object whose keys come from the data.
#[inline]
pub(super) fn has_data_keys(node: Node<'_>) -> bool {
    node.kind() == Kind::Object
        && node.tag() != NodeTag::Report
        && get_embedded_json(node).is_none()
}

/// The items of `sorted` whose id is that of `node` or of a descendant.
pub(super) fn slice_within<'s, T>(
    sorted: &'s [T],
    node: Node<'_>,
    get_id: impl Fn(&T) -> NodeId,
) -> &'s [T] {
    let rest = &sorted[sorted.partition_point(|item| get_id(item) < node.id())..];
    &rest[..rest.partition_point(|item| node.contains(get_id(item)))]
}

/// All keys and column names below `root`, which disambiguate a name that could also be notation.
/// They are collected on first use, which ordinary names never cause.
pub(super) struct KeySet<'a> {
    pub root: Node<'a>,
    labels: Labels,
    names: OnceCell<HashSet<String>>,
}

impl<'a> KeySet<'a> {
    pub fn new(root: Node<'a>, labels: Labels) -> Self {
        Self {
            root,
            labels,
            names: OnceCell::new(),
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.get_names().contains(name)
    }

    /// Whether `label` is a key, or the Title Case label of one.
    pub fn contains_label(&self, label: &str) -> bool {
        let mut keys = self.get_names().iter();
        self.contains(label)
            || (self.may_be_title_case(label) && keys.any(|key| is_title_case_of(label, key)))
    }

    /// Whether `text` ends with a key of at least `min_bytes`.
    pub fn contains_suffix_of(&self, text: &str, min_bytes: usize) -> bool {
        let mut suffixes = text.char_indices().map(|(start, _)| &text[start..]);
        suffixes.any(|suffix| suffix.len() >= min_bytes && self.contains(suffix))
    }

    /// Whether `name` may be the Title Case label of a key. The format that printed the label may
    /// differ from the one that evaluates the query.
    pub fn may_be_title_case(&self, name: &str) -> bool {
        !name.starts_with(char::is_lowercase)
            && (self.labels == Labels::TitleCase || !self.contains(name))
    }

    fn get_names(&self) -> &HashSet<String> {
        self.names.get_or_init(|| {
            let mut key_ids = HashSet::default();
            let mut names = HashSet::default();
            for node in self.root.iter_subtree().skip(1) {
                if key_ids.insert(node.key_id()) && !node.has_synthetic_key() {
                    names.insert(node.key().to_owned());
                }
                if HeaderTable::is_header(node) {
                    let columns = node.children().filter_map(get_column_name);
                    names.extend(columns.map(|name| name.text().to_owned()));
                }
            }
            names
        })
    }
}

/// Compares without regard to case and word separators.
pub(super) fn is_title_case_of(label: &str, key: &str) -> bool {
    let normalize = |name| {
        split_label_words(name)
            .flat_map(str::chars)
            .flat_map(char::to_uppercase)
    };
    normalize(label).next().is_some() && normalize(label).eq(normalize(key))
}
