//! Detects `{columns, rows}`, the usual shape of an SQL result.
//!
//! The column list is detected by its key, because any list of strings could have the length of a
//! row by coincidence. The row list is then detected by its shape.

use crate::schema::key_names::starts_with_any;
use crate::value::{Kind, Node, NodeTag};

/// Two lists that together form a table.
#[derive(Clone, Copy)]
pub(crate) struct HeaderTable<'a> {
    /// A list of names, or of objects that each have a name field.
    pub columns: Node<'a>,
    /// A list whose first row has one value per column. It may contain gaps.
    pub rows: Node<'a>,
}

impl<'a> HeaderTable<'a> {
    /// Returns true if `node` may be the `columns` of a table.
    pub fn is_header(node: Node<'_>) -> bool {
        node.kind() == Kind::List && !node.is_blank() && is_column_names_key(node.key())
    }

    /// Returns the table if the header `columns` describes `rows`. Only the first row is read.
    pub fn from_parts(columns: Node<'a>, rows: Node<'a>) -> Option<Self> {
        let first_row = rows.items().next()?;
        let is_match = rows.kind() == Kind::List
            && rows.id() != columns.id()
            && first_row.kind().has_children()
            && first_row.total_child_count() == columns.total_child_count();
        is_match.then_some(Self { columns, rows })
    }

    /// Finds two fields of `object` of which one names each cell in the first row of the other.
    #[cfg(feature = "store")]
    pub fn detect(object: Node<'a>) -> Option<Self> {
        if object.kind() != Kind::Object || object.is_flat() {
            return None;
        }
        let columns = object.children().find(|&field| Self::is_header(field))?;
        object
            .children()
            .filter_map(|rows| Self::from_parts(columns, rows))
            .find(|table| table.rows.items().any(|row| row.kind() == Kind::List))
            .filter(|table| table.get_names().count() == columns.len())
    }

    /// Finds two fields of `object` that can be written as one table without loss.
    pub fn detect_rectangular(object: Node<'a>) -> Option<Self> {
        if object.kind() != Kind::Object || object.is_flat() {
            return None;
        }
        let columns = object.children().find(|&field| Self::is_header(field))?;
        let mut tables = object
            .children()
            .filter_map(|rows| Self::from_parts(columns, rows));
        tables
            .find(|table| table.has_uniform_rows())
            .filter(|table| table.has_uniform_names())
    }

    fn has_uniform_rows(self) -> bool {
        let is_complete = |row: Node<'_>| {
            row.kind() == Kind::List && row.len() == self.columns.len() && row.has_all_children()
        };
        self.rows.items().all(is_complete)
    }

    fn has_uniform_names(self) -> bool {
        let name_key = self.get_names().next().map(Node::key_id);
        self.columns.children().all(|column| {
            get_column_name(column)
                .zip(name_key)
                .is_some_and(|(name, key)| name.has_key(key))
                && (column.len() == 0) == self.columns.is_flat()
        })
    }

    pub fn get_names(self) -> impl Iterator<Item = Node<'a>> {
        self.columns.children().filter_map(get_column_name)
    }

    /// Returns true if `columns` contains nothing that a table header would lose.
    pub fn has_only_names(self) -> bool {
        self.columns.children().all(|column| column.len() <= 1)
    }
}

/// Returns true if a list under `key` may hold the names of columns.
pub(crate) fn is_column_names_key(key: &str) -> bool {
    starts_with_any(key, &["column", "cols", "fields", "header"])
}

/// Returns the string that names `column`: itself, or its first field whose key ends in `name`.
pub(crate) fn get_column_name(column: Node<'_>) -> Option<Node<'_>> {
    let is_name = |field: &Node<'_>| field.key().to_ascii_lowercase().ends_with("name");
    let name = match column.kind() {
        Kind::Object => column.items().find(is_name)?,
        _ => column,
    };
    (name.kind() == Kind::Text && name.tag() == NodeTag::None).then_some(name)
}
