//! Rules that replace a constant or duplicate column with one line above the table, and the types
//! that describe such a line.

use crate::layout::cost::{self, Tokens};
use crate::layout::grid::{CellEncoding, ColumnState, Grid, GridColumn};
use crate::layout::inline::{LabelStep, exceeds_label_limit};
use crate::value::Node;

/// Limits the candidate sources of a rule, which keeps the search linear in the table's width.
pub const MAX_SOURCE_COLUMNS: usize = 48;
const MAX_EXCEPTION_ROWS: usize = 3;
/// Each optional object adds a paragraph above the table.
const MAX_OPTIONAL_OBJECTS: usize = 8;
/// Shorter values are often equal by coincidence.
const MIN_DISTINCTIVE_MEAN_BYTES: usize = 12;
/// An agent expects these fields in the row itself, even if they duplicate another column.
const PRIMARY_KEYS: [&str; 3] = ["id", "name", "path"];

/// A column whose values are given by a rule above the table.
pub struct FactoredColumn<'a> {
    /// An index into `Grid::columns`, as are all column numbers in `rule`.
    pub column: usize,
    pub rule: ColumnRule<'a>,
    pub exceptions: ExceptionRows,
    pub saving: Tokens,
}

/// Gives the value of a factored column in each row.
pub enum ColumnRule<'a> {
    Constant(Node<'a>),
    /// Constant in the rows that have `Grid::objects[object]`. Those are the rows with a value in
    /// `presence_column`.
    ConstantInObject {
        object: usize,
        presence_column: usize,
    },
    /// Equal to this other column.
    Duplicate(usize),
    Pattern(Vec<PatternPart<'a>>),
}

#[derive(Clone, Copy)]
pub enum PatternPart<'a> {
    Literal(&'a str),
    /// The value of this column.
    Column(usize),
    /// The cell of this column, which is its value without the common prefix.
    Suffix(usize),
}

impl PatternPart<'_> {
    /// Returns the column whose complete value this part uses.
    pub fn get_source(&self) -> Option<usize> {
        match *self {
            Self::Column(column) => Some(column),
            _ => None,
        }
    }
}

impl FactoredColumn<'_> {
    #[inline]
    pub fn has_exceptions(&self) -> bool {
        self.exceptions.count > 0
    }

    /// Iterates over the columns whose complete values the rule uses.
    pub fn get_sources(&self) -> impl Iterator<Item = usize> {
        let column = match self.rule {
            ColumnRule::Duplicate(column) => Some(column),
            ColumnRule::ConstantInObject {
                presence_column, ..
            } => Some(presence_column),
            _ => None,
        };
        let parts = match &self.rule {
            ColumnRule::Pattern(parts) => &parts[..],
            _ => &[],
        };
        let pattern_sources = parts.iter().filter_map(PatternPart::get_source);
        pattern_sources.chain(column)
    }
}

/// The rows to which a rule does not apply.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct ExceptionRows {
    rows: [u32; MAX_EXCEPTION_ROWS],
    pub count: usize,
}

impl ExceptionRows {
    pub fn get_max_count(row_count: usize) -> usize {
        (row_count / 6).min(MAX_EXCEPTION_ROWS)
    }

    /// Collects the rows below `row_count` for which `matches_rule` is false. If there are too
    /// many, the error is the first row over the limit.
    #[inline]
    pub fn find(row_count: usize, matches_rule: impl Fn(usize) -> bool) -> Result<Self, usize> {
        let mut exceptions = Self::default();
        for row in (0..row_count).filter(|&row| !matches_rule(row)) {
            if exceptions.count == Self::get_max_count(row_count) {
                return Err(row);
            }
            exceptions.rows[exceptions.count] = row as u32;
            exceptions.count += 1;
        }
        Ok(exceptions)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.rows[..self.count].iter().map(|&row| row as usize)
    }
}

/// Appends to `factored` the columns that have the same value in all rows but a few.
pub fn propose_constants<'a>(grid: &Grid<'a>, factored: &mut Vec<FactoredColumn<'a>>) {
    let row_count = grid.count_rows();
    let max_exceptions = ExceptionRows::get_max_count(row_count);
    for (index, column) in grid.columns.iter().enumerate() {
        if column.is_rewritable()
            && column.values.count + max_exceptions >= row_count
            && let Some(value) = find_constant_candidate(grid, column, max_exceptions)
        {
            factored.extend(factor_constant(grid, index, value));
        }
    }
}

/// Returns the value of the first pair of equal adjacent rows. If `column` is constant, one of its
/// first `max_exceptions + 1` disjoint pairs contains no exception.
fn find_constant_candidate<'a>(
    grid: &Grid<'a>,
    column: &GridColumn,
    max_exceptions: usize,
) -> Option<Node<'a>> {
    let view = grid.matrix.view;
    let (pairs, _) = grid.matrix.get_entries(&column.values).as_chunks();
    pairs.iter().take(max_exceptions + 1).find_map(|[a, b]| {
        let first = a.get_node(view)?;
        first.has_same_value(b.get_node(view)?).then_some(first)
    })
}

fn factor_constant<'a>(
    grid: &Grid<'a>,
    index: usize,
    value: Node<'a>,
) -> Option<FactoredColumn<'a>> {
    let row_count = grid.count_rows();
    let exceptions = ExceptionRows::find(row_count, |row| {
        let node = grid.get_node(&grid.columns[index], row);
        node.is_some_and(|node| node.has_same_value(value))
    });
    let exceptions = exceptions.ok()?;
    let value_cost = cost::estimate_value(value);
    let saving = cost::estimate_saving(row_count, value_cost, value_cost, exceptions.count);
    (saving > 0).then_some(FactoredColumn {
        column: index,
        rule: ColumnRule::Constant(value),
        exceptions,
        saving,
    })
}

/// Appends to `factored` the fields of optional objects that have the same value in all rows that
/// have the object. The fields of one object are adjacent.
pub fn propose_object_constants<'a>(grid: &Grid<'a>, factored: &mut Vec<FactoredColumn<'a>>) {
    let mut object_count = 0;
    let mut covered_columns = 0..0;
    // Reverse post-order visits an object before those nested in it, which it then covers.
    for (index, object) in grid.objects.iter().enumerate().rev() {
        if object_count < MAX_OPTIONAL_OBJECTS
            && !covered_columns.contains(&object.field_columns.start)
            && let Some(constants) = factor_object_constants(grid, index)
        {
            factored.extend(constants);
            object_count += 1;
            covered_columns = object.field_columns.clone();
        }
    }
}

/// Returns `None` unless the constant fields of the object save more than their introduction costs.
fn factor_object_constants<'a>(
    grid: &Grid<'a>,
    object_index: usize,
) -> Option<impl Iterator<Item = FactoredColumn<'a>>> {
    let object = &grid.objects[object_index];
    let path = grid.get_path(&object.column);
    let nodes = grid.get_nodes(&object.column);
    let object_count = nodes.filter(|node| node.len() > 0).count();
    if object_count < 2 || object_count == grid.count_rows() || exceeds_label_limit(path) {
        return None;
    }
    let mut constants = Vec::new();
    let mut varying_column = None;
    for index in object.field_columns.clone() {
        let column = &grid.columns[index];
        if column.values.count != object_count || !column.is_rewritable() {
            continue;
        }
        let mut nodes = grid.get_nodes(column);
        let first = nodes.next()?;
        if nodes.all(|node| node.has_same_value(first)) {
            let value_cost = cost::estimate_value(first);
            let saving = cost::estimate_saving(object_count, value_cost, value_cost, 0);
            constants.push((saving, index));
        } else if !column.values.has_containers() {
            varying_column.get_or_insert(index);
        }
    }
    // One column must stay in the table to show which rows have the object.
    let presence_column = varying_column.or_else(|| Some(constants.iter().min()?.1))?;
    constants.retain(|&(_, index)| index != presence_column);
    let total_saving: Tokens = constants.iter().map(|(saving, _)| saving).sum();
    let intro_cost = cost::OBJECT_CONSTANTS_INTRO + cost::estimate_label(path);
    if total_saving < intro_cost + cost::MIN_RULE_SAVING {
        return None;
    }
    let constants = constants.into_iter();
    Some(constants.map(move |(saving, column)| FactoredColumn {
        column,
        rule: ColumnRule::ConstantInObject {
            object: object_index,
            presence_column,
        },
        exceptions: ExceptionRows::default(),
        saving,
    }))
}

/// Appends to `factored` the columns that equal an earlier column in all rows but a few, grouped by
/// that source column.
pub fn propose_duplicates<'a>(grid: &Grid<'a>, factored: &mut Vec<FactoredColumn<'a>>) {
    let initial_len = factored.len();
    let allows_exceptions = ExceptionRows::get_max_count(grid.count_rows()) > 0;
    let mut sources = [0; MAX_SOURCE_COLUMNS];
    let mut source_count = 0;
    for (index, column) in grid.columns.iter().enumerate() {
        let values = &column.values;
        if !column.is_visible() || column.encoding != CellEncoding::Value || values.count < 2 {
            continue;
        }
        let tolerance_bytes = if allows_exceptions && is_distinctive(column) {
            values.total_bytes / 4
        } else {
            0
        };
        let duplicate = sources[..source_count].iter().find_map(|&source| {
            // The total lengths rule out nearly all sources without comparing any value.
            let source_bytes = grid.columns[source].values.total_bytes;
            if values.total_bytes.abs_diff(source_bytes) > tolerance_bytes {
                return None;
            }
            Some((source, compare_columns(grid, column, source)?))
        });
        if let Some((source, exceptions)) = duplicate
            && column.state == ColumnState::Visible
        {
            factored.extend(factor_duplicate(grid, index, source, exceptions));
        } else if source_count < MAX_SOURCE_COLUMNS && !column.is_remainder {
            sources[source_count] = index;
            source_count += 1;
        }
    }
    factored[initial_len..].sort_by_key(|duplicate| duplicate.get_sources().next());
}

fn is_distinctive(column: &GridColumn) -> bool {
    column.values.total_bytes >= MIN_DISTINCTIVE_MEAN_BYTES * column.values.count
}

/// Returns the rows in which `column` differs from column `source`, if it is a duplicate otherwise.
/// Short values must be equal in every row, and short scalars must also have the same key.
fn compare_columns(grid: &Grid<'_>, column: &GridColumn, source: usize) -> Option<ExceptionRows> {
    let source = &grid.columns[source];
    let is_distinctive = is_distinctive(column);
    if !is_distinctive && !column.values.has_containers() && !grid.has_same_key(column, source) {
        return None;
    }
    let is_equal = |row| grid.has_equal_values(source, column, row);
    let exceptions = ExceptionRows::find(grid.count_rows(), is_equal).ok()?;
    (is_distinctive || exceptions.count == 0).then_some(exceptions)
}

fn factor_duplicate<'a>(
    grid: &Grid<'a>,
    index: usize,
    source: usize,
    exceptions: ExceptionRows,
) -> Option<FactoredColumn<'a>> {
    let column = &grid.columns[index];
    let source_path = grid.get_path(&grid.columns[source]);
    if is_primary_key(grid.get_path(column)) || exceeds_label_limit(source_path) {
        return None;
    }
    let value_cost = grid.estimate_cell_cost(column);
    let rule_cost = cost::REFERENCE / 2 + cost::estimate_label(source_path);
    let cell_count = column.values.count;
    let saving = cost::estimate_saving(cell_count, value_cost, rule_cost, exceptions.count);
    (saving > 0).then_some(FactoredColumn {
        column: index,
        rule: ColumnRule::Duplicate(source),
        exceptions,
        saving,
    })
}

fn is_primary_key(path: &[LabelStep<'_>]) -> bool {
    let [LabelStep::Key { name, .. }] = path else {
        return false;
    };
    let mut keys = PRIMARY_KEYS.iter();
    keys.any(|key| name.as_str().eq_ignore_ascii_case(key))
}
