//! Which cells of a table or a list of lists to hide: excluded columns, and the values in rows
//! that an excluded name labels.

use foldhash::HashSet;

use super::edit::Edit;
use super::line::Line;
use super::names::{Names, is_value_label, split_annotation, trim_markup};
use super::syntax::split_word;
use super::{Finder, MARKER};
use crate::notation;
use crate::paths::MatchState;
use crate::schema::shapes::PairRole;
use crate::text::{HeaderPresence, find_tables};

#[derive(Default)]
pub(super) struct HiddenCells {
    /// Each has a row index and a column index.
    pub cells: Vec<(usize, usize)>,
    /// The indexes of the rows that an excluded name labels.
    pub labelled_rows: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum ColumnRole {
    /// The key of a map, which labels the whole row.
    Key,
    Name,
    Value,
    Other,
}

impl<'f> Finder<'f, '_, '_> {
    /// Returns the cells of the rows that an excluded name labels, by which a note may refer to them.
    pub(super) fn hide_table_cells(&mut self) -> HashSet<&'f str> {
        let text = self.text;
        let mut row_labels = HashSet::default();
        let tables = find_tables(text, &mut |cell| {
            let label = &text[cell.clone()];
            let states = self.states.get_states(cell.start);
            may_have_labelled_rows(label) || self.names.look_up(states, label).is_excluded
        });
        for mut table in tables {
            let header_offset = table.rows[0][0].start;
            let header = Line::find(text, header_offset).get_text(text);
            // Arguments and operands also have delimiters. A table in a string literal has only names in its header.
            if self.code.contains(header_offset)
                && table.header != HeaderPresence::Present
                && !header.starts_with('|')
            {
                if header.ends_with([',', ';'])
                    || header.contains(", ")
                    || !split_word(header, "_-,;|\t \"").1.is_empty()
                {
                    continue;
                }
                let width = table.rows[0].len();
                table.rows.retain(|row| row.len() == width);
            }
            let rows = table
                .rows
                .iter()
                .map(|row| Vec::from_iter(row.iter().map(|cell| &text[cell.clone()])));
            let rows = Vec::from_iter(rows);
            let states = self.states.get_states(header_offset);
            let hidden = find_hidden_cells(&rows, table.header, self.names, states);
            for (row, column) in hidden.cells {
                self.edits.push(Edit::for_name(
                    header_offset,
                    table.rows[row][column].clone(),
                ));
            }
            row_labels.extend(hidden.labelled_rows.iter().flat_map(|&row| &rows[row]));
        }
        row_labels
    }
}

fn get_role(label: &str) -> ColumnRole {
    let own_label = label
        .strip_prefix(notation::PARENT)
        .or(label.strip_prefix('('));
    let path = trim_markup(split_annotation(label).0);
    if own_label.is_some_and(|it| it.split(')').next() == Some(notation::KEY)) {
        ColumnRole::Key
    } else if is_value_label(label) {
        ColumnRole::Value
    } else if PairRole::from_key(path) == Some(PairRole::Name) {
        ColumnRole::Name
    } else {
        ColumnRole::Other
    }
}

/// Whether a table with a column of this `label` may have rows that a cell labels.
pub(super) fn may_have_labelled_rows(label: &str) -> bool {
    matches!(get_role(label), ColumnRole::Key | ColumnRole::Value)
}

/// `rows` is not empty, and starts with the header if there is one.
pub(super) fn find_hidden_cells(
    rows: &[Vec<&str>],
    header: HeaderPresence,
    names: &mut Names<'_, '_>,
    states: [MatchState; 2],
) -> HiddenCells {
    let first_row = &rows[0];
    let mut hidden = HiddenCells::default();
    let mut columns = Vec::from_iter(0..first_row.len());
    columns.retain(|&index| {
        header != HeaderPresence::Absent && names.look_up(states, first_row[index]).is_excluded
    });
    let mut first_data_row = usize::from(header != HeaderPresence::Absent);
    // `password,x` above `user,y` is either a header or the first of some pairs.
    if header == HeaderPresence::Assumed && first_row.len() == 2 && columns.first() == Some(&0) {
        let has_names_above = is_name_like(first_row[1]);
        let has_names_left = rows[1..]
            .iter()
            .all(|row| row.len() == 2 && is_name_like(row[0]));
        if has_names_left && !has_names_above {
            columns.clear();
        }
        if has_names_left || !has_names_above {
            first_data_row = 0;
        }
    }
    let mut roles = Vec::from_iter(first_row.iter().map(|label| get_role(label)));
    let has_key = roles.contains(&ColumnRole::Key);
    let has_pairs = roles.contains(&ColumnRole::Value) && roles.contains(&ColumnRole::Name);
    if roles.len() == 2 && !has_key && !has_pairs {
        roles = vec![ColumnRole::Name, ColumnRole::Value];
    } else if !has_pairs && roles.first() == Some(&ColumnRole::Other) {
        roles[0] = ColumnRole::Name;
    }
    let values =
        Vec::from_iter((0..roles.len()).filter(|&index| roles[index] == ColumnRole::Value));
    for (row_index, row) in rows.iter().enumerate().skip(first_data_row) {
        let label = row.iter().zip(&roles).position(|(cell, role)| {
            let can_label =
                *role == ColumnRole::Key || (*role == ColumnRole::Name && !values.is_empty());
            can_label && names.is_excluded(states[0], cell)
        });
        hidden.labelled_rows.extend(label.map(|_| row_index));
        // The marker shifts the cells of an aligned row, which then reads as ragged.
        let marker_count = row.iter().filter(|&&cell| cell == MARKER).count();
        if row.len() != roles.len() && marker_count >= columns.len().max(1) && label.is_none() {
            continue;
        }
        for (index, cell) in row.iter().enumerate() {
            let is_in = |columns: &[usize]| may_be_in_columns(row, index, roles.len(), columns);
            let is_hidden = match label {
                Some(label) if label == index && row_index == 0 => false,
                Some(label)
                    if label != index && (roles[label] == ColumnRole::Key || is_in(&values)) =>
                {
                    true
                }
                _ => row_index > 0 && is_in(&columns),
            };
            if is_hidden && !cell.is_empty() {
                hidden.cells.push((row_index, index));
            }
        }
    }
    hidden
}

/// Whether cell `index` of `row` may belong to one of the sorted `columns`. A ragged row does not
/// tell which cell is missing or was split, so each possible position counts.
fn may_be_in_columns(row: &[&str], index: usize, width: usize, columns: &[usize]) -> bool {
    let has_trailing_delimiter = row.len() == width + 1 && row[width].is_empty();
    let length = row.len() - usize::from(has_trailing_delimiter);
    let first = index.saturating_sub(length.saturating_sub(width));
    let last = index + width.saturating_sub(length);
    let candidate = columns.get(columns.partition_point(|&column| column < first));
    candidate.is_some_and(|&column| column <= last)
}

fn is_name_like(cell: &str) -> bool {
    !cell.is_empty()
        && cell
            .chars()
            .all(|c| c.is_alphabetic() || "_- .".contains(c))
}

/// The indexes of the `items` of one list that the item before them names: the second of a
/// name-value tuple, and the value after a flag.
pub(super) fn find_named_items(
    items: &[&str],
    key: &str,
    names: &mut Names<'_, '_>,
    state: MatchState,
) -> Vec<usize> {
    // These lists contain only names.
    let may_be_tuple = !matches!(key, "required" | "enum" | "columns" | "fields");
    if may_be_tuple && items.len() == 2 && names.is_excluded(state, items[0]) {
        return vec![1];
    }
    let is_named = |&index: &usize| {
        !items[index].starts_with("--") && names.is_excluded_flag(state, items[index - 1])
    };
    (1..items.len()).filter(is_named).collect()
}
