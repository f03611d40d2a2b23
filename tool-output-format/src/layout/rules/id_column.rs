//! Selects the column by which exceptions, references and linked tables identify a row.

use foldhash::HashSet;

use crate::layout::grid::{CellEncoding, Grid, GridColumn};
use crate::layout::inline::LabelStep;
use crate::layout::limits::MAX_ID_BYTES;
use crate::schema::key_names::KeyName;
use crate::schema::shapes::ItemShape;
use crate::value::{Kind, Node, NodeTag};

const NAME_KEYS: [&str; 4] = ["login", "name", "username", "slug"];
/// Only the best candidates are checked for uniqueness.
const MAX_CHECKED_CANDIDATES: usize = 4;
const MAX_MEAN_BYTES: usize = 40;
/// A longer cursor or hash would cost far more in each link than a row number.
const MAX_OPAQUE_MEAN_BYTES: usize = 24;

/// Which column to select if several are unique.
#[derive(Clone, Copy, PartialEq)]
pub enum IdPreference {
    Id,
    /// For linked objects, where the link is all that the parent's row shows of the object.
    Name,
}

/// Returns the index of a data column with a short, unique value in every row.
pub fn find_id_column(grid: &Grid<'_>, preference: IdPreference) -> Option<usize> {
    // An id column may be moved to the front, which would reorder the columns of a matrix.
    if grid.matrix.shape == ItemShape::Matrix {
        return None;
    }
    let mut candidates: Vec<_> = grid
        .columns
        .iter()
        .enumerate()
        .filter_map(|(index, column)| Some((rank_candidate(grid, column, preference)?, index)))
        .collect();
    candidates.sort_unstable();
    candidates.truncate(MAX_CHECKED_CANDIDATES);
    let mut indexes = candidates.into_iter().map(|(_, index)| index);
    indexes.find(|&index| has_unique_ids(grid, &grid.columns[index]))
}

/// Returns true if [`find_id_column`] may select a column with this `key`.
pub fn is_candidate_key(key: &str) -> bool {
    NAME_KEYS.contains(&key) || key == "number" || KeyName::parse(key).is_id_or_token()
}

/// Returns the sort key of `column` as an id, where lower is better, or `None` if it cannot be one.
fn rank_candidate(
    grid: &Grid<'_>,
    column: &GridColumn,
    preference: IdPreference,
) -> Option<(usize, u8)> {
    let path = grid.get_path(column);
    let Some(LabelStep::Key { name, .. }) = path.last() else {
        return None;
    };
    let mean_bytes = column.values.get_mean_bytes();
    let is_eligible = column.is_visible()
        && column.encoding == CellEncoding::Value
        && column.values.count == grid.count_rows()
        && column.values.contains_only(&[Kind::Number, Kind::Text])
        && mean_bytes <= MAX_MEAN_BYTES;
    let key_rank = match name.as_str() {
        _ if !is_eligible => return None,
        key if preference == IdPreference::Name && NAME_KEYS.contains(&key) => 0,
        "id" | "Id" | "ID" | "_id" => 1,
        key if key == "number" || NAME_KEYS.contains(&key) => 3,
        key if KeyName::parse(key).is_id_or_token() && mean_bytes <= MAX_OPAQUE_MEAN_BYTES => 2,
        _ => return None,
    };
    let has_plain_label = path.iter().all(is_plain_step);
    has_plain_label.then_some((path.len(), key_rank))
}

/// Returns true if `step` is unambiguous inside `where LABEL is ID`.
fn is_plain_step(step: &LabelStep<'_>) -> bool {
    let is_word_byte = |&byte: &u8| byte.is_ascii_alphanumeric() || byte == b'_';
    match step {
        LabelStep::Key { name, .. } => name.bytes().iter().all(is_word_byte),
        _ => matches!(step, LabelStep::Index(_)),
    }
}

fn has_unique_ids(grid: &Grid<'_>, column: &GridColumn) -> bool {
    let mut seen = HashSet::with_capacity_and_hasher(grid.count_rows(), Default::default());
    grid.get_nodes(column)
        .all(|value| is_valid_id(value) && seen.insert(value.bytes()))
}

fn is_valid_id(value: Node<'_>) -> bool {
    value.span().len() <= MAX_ID_BYTES
        && value.tag() == NodeTag::None
        && (value.kind() != Kind::Text || !value.bytes().contains(&b'\n'))
}
