//! Evaluates `fields`: copies the selected values of rows, with the containers around them.

use super::column::{BoundField, FieldSource, QueryField};
use super::data_node::{DataNode, slice_within};
use super::message::format_count;
use super::output::{OutputBuilder, Rank};
use super::path::{FieldPath, LookupMode};
use crate::notation;
use crate::value::{KeyId, Kind, Node, NodeId};

/// The selected nodes of one row, sorted by id. `None` selects all.
type SelectedNodes<'s> = Option<&'s [(NodeId, Rank)]>;

pub(super) struct Projection<'a> {
    pub output: OutputBuilder,
    /// The sorted ids of the collections that are replaced by their row count.
    pub summarized_ids: &'a [NodeId],
    /// The nodes that the next row shows at their own path.
    selected: Vec<(NodeId, Rank)>,
    /// The columns that the next row has in addition, under the names that the caller wrote.
    extra_columns: Vec<(KeyId, Rank, ExtraValue<'a>)>,
    values: Vec<DataNode<'a>>,
}

enum ExtraValue<'a> {
    Scalar(Kind, &'a str),
    Nodes(Vec<DataNode<'a>>),
}

impl<'a> Projection<'a> {
    pub fn new(root: Node<'_>) -> Self {
        Self {
            output: OutputBuilder::new(root.view),
            summarized_ids: &[],
            selected: Vec::new(),
            extra_columns: Vec::new(),
            values: Vec::new(),
        }
    }

    /// Selects the values of `bound` in the catalog's `row` for the next call of `write_row`.
    pub fn select_in_row(&mut self, bound: &'a BoundField<'a>, rank: Rank, row: usize) {
        match (&bound.field.source, bound.get_synthetic_value(row)) {
            (FieldSource::DistinctNumber, _) | (_, None) => {
                bound.push_values(row, LookupMode::Projection, &mut self.values);
                self.select_values(&bound.field, rank);
            }
            (_, Some(value)) => {
                let key = self.add_column_key(&bound.field, rank);
                self.extra_columns
                    .push((key, rank, ExtraValue::Scalar(value.kind, value.text)));
            }
        }
    }

    /// Selects the values of `field` in `record` for the next call of `write_row`.
    pub fn select_in_record(&mut self, field: &QueryField, rank: Rank, record: DataNode<'a>) {
        if let Some(path) = &field.path {
            path.push_values(record, LookupMode::Projection, &mut self.values);
            self.select_values(field, rank);
        }
    }

    fn select_values(&mut self, field: &QueryField, rank: Rank) {
        if self.values.is_empty() || !field.path.as_ref().is_some_and(FieldPath::has_index) {
            let ids = self.values.drain(..).map(|value| (value.get_id(), rank));
            return self.selected.extend(ids);
        }
        // In a copy of its list, a selected item would get another index.
        let key = self.add_column_key(field, rank);
        let values = ExtraValue::Nodes(std::mem::take(&mut self.values));
        self.extra_columns.push((key, rank, values));
    }

    fn add_column_key(&mut self, field: &QueryField, rank: Rank) -> KeyId {
        let key = match field.get_synthetic_label() {
            Some(label) => self.output.add_synthetic_key(label),
            None => self.output.add_key(&field.name),
        };
        self.output.rank_key(key, rank)
    }

    /// Writes what was selected of `row`, or all of it if `is_complete`, and clears the selection.
    pub fn write_row(&mut self, key: KeyId, row: DataNode<'a>, is_complete: bool) {
        let mut selected_ids = std::mem::take(&mut self.selected);
        selected_ids.sort_unstable();
        let selected = (!is_complete).then_some(&selected_ids[..]);
        if self.extra_columns.is_empty() {
            self.write_node(key, row, selected, 0);
        } else {
            self.write_extended_row(key, row.unwrap_json(), selected);
        }
        selected_ids.clear();
        self.selected = selected_ids;
    }

    fn write_extended_row(&mut self, key: KeyId, row: DataNode<'a>, selected: SelectedNodes<'_>) {
        let record = self.output.open(key, Kind::Object);
        for (key, rank, value) in std::mem::take(&mut self.extra_columns) {
            match value {
                ExtraValue::Scalar(kind, text) => self.output.push_scalar(key, kind, text),
                ExtraValue::Nodes(values) => self.write_values(key, &values, rank),
            }
        }
        let (selected, rank) = narrow_selection(selected, row.node);
        if row.has_named_children() {
            self.write_children(row, selected, rank);
        } else if selected.is_none_or(|ids| !ids.is_empty()) {
            let key = self.output.add_synthetic_key(notation::VALUE);
            let key = self.output.rank_key(key, rank);
            self.write_node(key, row, selected, rank);
        }
        self.output.close_record(record);
    }

    /// Writes a single value as it is, and several as a list.
    fn write_values(&mut self, key: KeyId, values: &[DataNode<'a>], rank: Rank) {
        if let &[value] = values {
            return self.write_node(key, value, None, rank);
        }
        let list = self.output.open(key, Kind::List);
        for &value in values {
            self.write_node(key, value, None, rank);
        }
        self.output.close(list);
    }

    /// A row of `{columns, rows}` becomes an object, and so does a node of which nothing is selected.
    fn write_node(
        &mut self,
        key: KeyId,
        data: DataNode<'a>,
        selected: SelectedNodes<'_>,
        rank: Rank,
    ) {
        let (selected, min_rank) = narrow_selection(selected, data.node);
        let rank = rank.max(min_rank);
        match slice_within(self.summarized_ids, data.node, |&id| id) {
            [] if selected.is_none() && !data.has_column_names => {
                return self.output.copy(key, data.node, rank);
            }
            [first, ..] if *first == data.get_id() => {
                let summary = format_count(data.node.len(), "nested row");
                return self.output.push_scalar(key, Kind::Text, &summary);
            }
            _ => {}
        }
        let unwrapped = data.unwrap_json();
        if unwrapped.get_id() != data.get_id() {
            self.write_node(key, unwrapped, selected, rank);
        } else if data.has_named_children() || selected.is_some_and(<[_]>::is_empty) {
            let record = self.output.open(key, Kind::Object);
            self.write_children(data, selected, rank);
            self.output.close_record(record);
        } else {
            let list = self.output.open_like(key, data.node);
            self.write_children(data, selected, rank);
            self.output.close(list);
        }
    }

    fn write_children(&mut self, parent: DataNode<'a>, selected: SelectedNodes<'_>, rank: Rank) {
        if selected.is_some_and(<[_]>::is_empty) {
            return;
        }
        for (name, child) in parent.iter_children() {
            let (in_child, min_rank) = narrow_selection(selected, child.node);
            // An empty record preserves the indexes of the items after it.
            let is_placeholder = name.is_none() && child.node.is_record();
            if in_child.is_some_and(<[_]>::is_empty) && !is_placeholder {
                continue;
            }
            let key = match name {
                Some(name) if parent.has_column_names => self.output.add_key(name),
                _ => child.node.key_id(),
            };
            let rank = rank.max(min_rank);
            let key = self.output.rank_key(key, rank);
            self.write_node(key, child, in_child, rank);
        }
    }
}

/// The part of `selected` that lies in `node`, and its lowest rank.
#[inline]
fn narrow_selection<'s>(selected: SelectedNodes<'s>, node: Node<'_>) -> (SelectedNodes<'s>, Rank) {
    let Some(selected) = selected else {
        return (None, 0);
    };
    let inside = slice_within(selected, node, |&(id, _)| id);
    let min_rank = inside.iter().map(|&(_, rank)| rank).min().unwrap_or(0);
    let is_complete = inside.first().is_some_and(|&(id, _)| id == node.id());
    ((!is_complete).then_some(inside), min_rank)
}
