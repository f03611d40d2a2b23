//! Chooses the form of a list: a table, a section per record, or separate items.
//!
//! The rows are flattened into a grid, and these steps run in order:
//!
//! 1. The records of a tree, at all depths, become the rows of one table.
//! 2. Constant columns, URL patterns and duplicate columns are factored out.
//! 3. Long lists move to linked tables.
//! 4. Records replace the table if they are more readable or cheaper. Planning then stops.
//! 5. Objects with an id move to linked tables if they repeat or the table is too wide.
//! 6. Sparse columns are folded into one.
//! 7. Large duplicate cells become references, and long strings move below the table.
//! 8. The common prefix of each URL column is factored out.
//! 9. A table that is still too wide is split.

use super::context::LayoutContext;
use super::cost::{self, Tokens};
use super::flatten::{RowFlattener, collect_rows};
use super::grid::{Grid, GridColumn};
use super::inline::LabelStep;
use super::limits::{MAX_HEADING_LEVEL, WIDE_TABLE_COLUMNS};
use super::object_plan::needs_section;
use super::projection::ProjectedNode;
use super::rules::factoring::{ColumnRule, FactoredColumn};
use super::rules::large_cells;
use super::rules::linked_tables::NestedRecords;
use super::settings::Layout;
use super::table_plan::{LinkedTable, TablePlan};
use crate::schema::node_matrix::CellEntry;
use crate::schema::shapes::HeaderTable;
use crate::schema::shapes::is_column_names_key;
use crate::schema::shapes::{ItemShape, is_map_of_rows, is_supermajority};
use crate::value::{Kind, Node, NodeTag};

/// A larger list of one record is written as a record, not as a table of one row.
const MAX_SINGLE_ROW_NODES: usize = 14;
/// The limit on the linked tables of one table, if any of them has linked tables of its own.
const MAX_CHAINED_TABLES: usize = 3;
/// With up to this many parent rows, a heading per parent is more readable than a parent id column.
const MAX_PARENTS_AS_RECORDS: usize = 5;
/// A long string is most readable in its record, so records may cost this many times as much as
/// moving the strings below a table.
const MAX_RECORD_COST_RATIO: usize = 3;
/// Each checked list is compared with every column, so this keeps the work linear in the width.
const MAX_CHECKED_LISTS: usize = 16;

pub(super) enum ListPlan<'a> {
    Table(TablePlan<'a>),
    /// The rules of the factored columns, then a section per row.
    Records(Grid<'a>, Vec<FactoredColumn<'a>>),
    /// Items without columns. With `force_sections`, even a small record gets a section.
    Items {
        force_sections: bool,
    },
}

/// Plans a list or a map of rows. `item_level` is the heading level that its records would have.
pub(super) fn plan_list<'a>(
    node: Node<'a>,
    context: &LayoutContext<'_>,
    item_level: usize,
) -> ListPlan<'a> {
    let layout = context.settings.layout;
    let factor = context.settings.factor;
    let is_list = node.kind() == Kind::List;
    let is_numbered = node.tag() == NodeTag::Numbered;
    let rows = collect_rows(node);
    let shape = ItemShape::from_items(rows.iter().filter_map(|row| row.get_node(node.view)));
    // A record needs one more heading level for its own sections.
    let allows_records =
        shape == ItemShape::Records && item_level < MAX_HEADING_LEVEL && layout != Layout::Table;
    let requires_records = layout == Layout::Records;
    let is_one_large_item = node.len() == 1 && node.node_count() > MAX_SINGLE_ROW_NODES;
    if is_list && allows_records && (is_one_large_item || (requires_records && !factor)) {
        return ListPlan::Items {
            force_sections: true,
        };
    }
    let has_columns =
        shape != ItemShape::Other || !is_list || is_numbered || layout == Layout::Table;
    let grid = has_columns.then(|| RowFlattener::new(shape, factor).flatten_list(node, rows));
    let Some(grid) = grid.flatten() else {
        return ListPlan::Items {
            force_sections: requires_records,
        };
    };
    if layout == Layout::Auto
        && is_list
        && !is_numbered
        && let Some(tree) = NestedRecords::detect(&grid)
        && let Some(plan) = plan_tree(tree, context)
    {
        return ListPlan::Table(plan);
    }
    let mut plan = TablePlan::new(grid);
    plan.factor_columns(context);
    if allows_records && (requires_records || is_unsuitable_for_table(&plan.grid, context)) {
        return convert_to_records(plan);
    }
    if is_numbered {
        plan.grid.add_row_numbers();
    }
    plan.link_lists(context, 0);
    if allows_records && (has_excessive_link_depth(&plan) || prefers_records_to_links(&plan)) {
        return convert_to_records(plan);
    }
    plan.finish(context);
    ListPlan::Table(plan)
}

/// Plans `record` as a table of one row. Returns `None` if it is truncated or wraps other rows.
pub(super) fn plan_single_row<'a>(
    record: Node<'a>,
    context: &LayoutContext<'_>,
) -> Option<TablePlan<'a>> {
    let wraps_rows = record.iter_subtree().any(|node| match node.kind() {
        Kind::List => needs_section(ProjectedNode::new(node), context),
        _ => is_map_of_rows(node) || HeaderTable::detect_rectangular(node).is_some(),
    });
    if wraps_rows || !record.has_all_children() {
        return None;
    }
    let rows = vec![CellEntry::from_node(record)];
    let grid = RowFlattener::new(ItemShape::Records, false).flatten_rows(record.view, rows)?;
    let mut plan = TablePlan::new(grid);
    plan.finish(context);
    Some(plan)
}

/// Plans a `{columns, rows}` table. Its values are positional, so no column is factored out.
pub(super) fn plan_header_table<'a>(
    table: HeaderTable<'a>,
    context: &LayoutContext<'_>,
) -> Option<TablePlan<'a>> {
    let flattener = RowFlattener::new(ItemShape::Matrix, false);
    let mut grid = flattener.flatten_list(table.rows, collect_rows(table.rows))?;
    debug_assert_eq!(grid.columns.len(), table.columns.len());
    for (index, name) in table.get_names().enumerate() {
        grid.columns[index].path = grid.add_path(&[LabelStep::Key {
            name: name.span(),
            is_word: false,
        }]);
    }
    if table.rows.tag() == NodeTag::Numbered {
        grid.add_row_numbers();
    }
    let mut plan = TablePlan::new(grid);
    plan.finish(context);
    Some(plan)
}

fn plan_tree<'a>(tree: NestedRecords<'a>, context: &LayoutContext<'_>) -> Option<TablePlan<'a>> {
    let mut flattener = RowFlattener::new(ItemShape::Records, context.settings.factor);
    flattener.children_field = Some(tree.children_field);
    let mut plan = TablePlan::new(flattener.flatten_rows(tree.children_field.view, tree.rows)?);
    plan.grid.is_truncated = tree.is_truncated;
    plan.link_tree(LabelStep::from_field(tree.children_field), &tree.parents);
    plan.factor_columns(context);
    // The rows already link to their parents, so a depth of 2 links only oversized lists.
    plan.link_lists(context, 2);
    plan.finish(context);
    Some(plan)
}

fn convert_to_records(mut plan: TablePlan<'_>) -> ListPlan<'_> {
    // Records use references for repeated containers, and one value should not need both a
    // reference and a rule.
    plan.factored.retain(|factored| match factored.rule {
        ColumnRule::Duplicate(source) => !plan.grid.columns[source].values.has_containers(),
        ColumnRule::ConstantInObject { .. } => false,
        ColumnRule::Constant(_) | ColumnRule::Pattern(_) => true,
    });
    ListPlan::Records(plan.grid, plan.factored)
}

fn is_unsuitable_for_table(grid: &Grid<'_>, context: &LayoutContext<'_>) -> bool {
    has_too_few_rows_for_width(grid)
        || contains_header_table(grid)
        || has_many_moved_texts(grid, context)
}

fn has_too_few_rows_for_width(grid: &Grid<'_>) -> bool {
    let columns = grid.get_visible_columns();
    let width = columns.clone().count();
    match grid.count_rows() {
        1 => width > WIDE_TABLE_COLUMNS / 2,
        2 | 3 => width > WIDE_TABLE_COLUMNS,
        // Too sparse if more than a third of the cells are empty.
        row_count @ 4..8 if width > WIDE_TABLE_COLUMNS => {
            let value_count: usize = columns.map(|column| column.values.count).sum();
            value_count * 3 < row_count * width * 2
        }
        _ => false,
    }
}

fn contains_header_table(grid: &Grid<'_>) -> bool {
    let has_column_list = grid.columns.iter().any(|column| {
        column.values.contains(Kind::List) && is_column_names_key(grid.get_key(column))
    });
    let mut nodes = (0..grid.count_rows()).flat_map(|row| grid.get_row(row).iter_subtree());
    has_column_list && nodes.any(|node| HeaderTable::detect_rectangular(node).is_some())
}

/// Returns true if so many strings would move below the table that records cost little more.
/// Without `factor`, no value may leave its row, so one string is enough.
fn has_many_moved_texts(grid: &Grid<'_>, context: &LayoutContext<'_>) -> bool {
    let moved_cost = large_cells::find_texts_to_move(grid, context).len() * cost::MOVED_TEXT;
    moved_cost > 0
        && (!context.settings.factor
            || grid.count_rows() == 1
            || estimate_record_overhead(grid) <= MAX_RECORD_COST_RATIO * moved_cost)
}

/// Estimates the added cost of records: a heading per row and a label per value.
fn estimate_record_overhead(grid: &Grid<'_>) -> Tokens {
    let mut overhead = grid.count_rows() * cost::HEADING;
    for column in grid.get_visible_columns().filter(|c| !c.is_synthetic()) {
        let label_cost = cost::estimate_key(grid.get_path(column)) + cost::BULLET;
        overhead += column.values.count * (label_cost - cost::CELL);
    }
    overhead
}

/// Returns true if linked tables are three levels deep, or two levels deep and either linked by row
/// numbers or more than `MAX_CHAINED_TABLES`.
fn has_excessive_link_depth(plan: &TablePlan<'_>) -> bool {
    let mut grandchild_count = 0;
    for LinkedTable { plan: child, .. } in &plan.linked_tables {
        let has_natural_ids = plan.grid.has_natural_id() && child.grid.has_natural_id();
        for grandchild in &child.linked_tables {
            if !has_natural_ids || !grandchild.plan.linked_tables.is_empty() {
                return true;
            }
            grandchild_count += 1;
        }
    }
    grandchild_count > 0 && plan.linked_tables.len() + grandchild_count > MAX_CHAINED_TABLES
}

/// Returns true if records are more readable or cheaper than `plan` with its lists linked.
fn prefers_records_to_links(plan: &TablePlan<'_>) -> bool {
    let grid = &plan.grid;
    let mut container_columns = grid
        .get_visible_columns()
        .filter(|c| c.values.has_containers());
    if container_columns.any(|column| large_cells::has_long_cells(grid, column)) {
        return true;
    }
    let Some(id_index) = grid.id_column.filter(|_| !plan.linked_tables.is_empty()) else {
        return false;
    };
    let mut checked_tables = plan.linked_tables.iter().take(MAX_CHECKED_LISTS);
    if grid.get_visible_columns().all(GridColumn::is_synthetic)
        || checked_tables.any(|linked| {
            has_few_parents(grid, linked) || is_variant_field(grid, &linked.parent_column)
        })
    {
        return true;
    }
    let parent_id_cost = grid.estimate_cell_cost(&grid.columns[id_index]) + cost::CELL;
    let mut links_cost = 0;
    let mut records_cost = estimate_record_overhead(grid);
    for linked in &plan.linked_tables {
        let child = &linked.plan.grid;
        let paths = child.columns.iter().map(|column| child.get_path(column));
        let header_cost: Tokens = paths.map(cost::estimate_header).sum();
        links_cost += child.count_rows() * parent_id_cost + linked.duplicate_cost;
        records_cost += linked.parent_column.values.count * (cost::HEADING + header_cost);
    }
    records_cost < links_cost
}

fn has_few_parents(grid: &Grid<'_>, linked: &LinkedTable<'_>) -> bool {
    let parent_count = grid.count_rows();
    let child_count = linked.plan.grid.count_rows();
    parent_count == 1 || (parent_count <= MAX_PARENTS_AS_RECORDS && child_count >= 2 * parent_count)
}

/// Returns true if the rows without `column` mostly have another container instead, as the variants
/// of a tagged union do. Linked tables would group that content by variant and lose its order.
fn is_variant_field(grid: &Grid<'_>, column: &GridColumn) -> bool {
    let row_count = grid.count_rows();
    let value_count = column.values.count;
    let object_columns = grid.objects.iter().map(|object| &object.column);
    value_count < row_count
        && grid.columns.iter().chain(object_columns).any(|other| {
            other.values.has_containers()
                && !other.is_synthetic()
                && (grid.has_same_key(column, other)
                    || is_supermajority(value_count + other.values.count, row_count))
                && are_mutually_exclusive(grid, column, other)
        })
}

fn are_mutually_exclusive(grid: &Grid<'_>, a: &GridColumn, b: &GridColumn) -> bool {
    let mut rows = 0..grid.count_rows();
    rows.all(|row| grid.get_node(a, row).is_none() || grid.get_node(b, row).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::LayoutSettings;
    use crate::layout::context::FencedTexts;
    use crate::layout::limits::TOP_HEADING_LEVEL;
    use crate::layout::tests::with_root;

    const DEFAULT_SETTINGS: LayoutSettings<'_> = LayoutSettings {
        title: None,
        item_label: "Item",
        layout: Layout::Auto,
        factor: true,
        preset: None,
        inlines_objects: true,
    };

    /// Plans `row_count` copies of `row_template`, with `#` replaced by each row's number.
    fn describe_plan(row_count: usize, row_template: &str) -> String {
        let rows: Vec<_> = (1..=row_count)
            .map(|number| row_template.replace('#', &number.to_string()))
            .collect();
        with_root(&format!("[{}]", rows.join(",")), |root| {
            let context = LayoutContext {
                settings: DEFAULT_SETTINGS,
                fenced: &FencedTexts::build(root),
            };
            match plan_list(root, &context, TOP_HEADING_LEVEL) {
                ListPlan::Table(plan) => format!(
                    "{} columns, {} factored, {} linked",
                    plan.columns.len(),
                    plan.factored.len(),
                    plan.linked_tables.len()
                ),
                ListPlan::Records(..) => "records".to_owned(),
                ListPlan::Items { .. } => "items".to_owned(),
            }
        })
    }

    #[test]
    fn constant_column_is_factored_only_above_min_saving() {
        let row = r#"{"id": #, "state": "open"}"#;
        assert_eq!(describe_plan(4, row), "2 columns, 0 factored, 0 linked");
        assert_eq!(describe_plan(30, row), "1 columns, 1 factored, 0 linked");
    }

    #[test]
    fn nested_lists_are_linked_only_for_many_rows() {
        let row = r#"{"id": #, "lines": [{"sku": "a#", "count": 1#}, {"sku": "b#", "count": 2#}]}"#;
        assert_eq!(describe_plan(2, row), "2 columns, 0 factored, 0 linked");
        assert_eq!(describe_plan(40, row), "1 columns, 0 factored, 1 linked");
    }

    #[test]
    fn few_rows_with_long_lists_are_records() {
        let lines = [r#"{"sku": "c#", "count": 3#}"#; 22].join(",");
        let row = format!(r#"{{"id": #, "lines": [{lines}]}}"#);
        assert_eq!(describe_plan(3, &row), "records");
    }

    #[test]
    fn rows_without_common_keys_have_no_columns() {
        assert_eq!(describe_plan(50, r#"{"k#": #}"#), "items");
    }
}
