//! The plan of one table and of the tables linked to it. Each planning method runs one rule from
//! `rules` and applies the proposals that save enough.

use super::context::LayoutContext;
use super::cost::{self, MIN_RULE_SAVING, Tokens};
use super::flatten::RowFlattener;
use super::grid::{CellEncoding, ColumnLink, ColumnState, Grid, GridCell, GridColumn};
use super::inline::{CellValue, LabelStep};
use super::limits::{MAX_TABLE_COLUMNS, WIDE_TABLE_COLUMNS};
use super::rules::factoring::{self, ColumnRule, ExceptionRows, FactoredColumn, PatternPart};
use super::rules::id_column::{IdPreference, find_id_column};
use super::rules::large_cells::{self, MovedText};
use super::rules::linked_tables::{self, ListLinkProposal};
use super::rules::{ambiguous_strings, sparse_columns, url_patterns};
use super::settings::Layout;
use crate::notation;
use crate::schema::node_matrix::CellEntry;
use crate::schema::shapes::ItemShape;
use crate::value::{Kind, Node};

pub(super) struct TablePlan<'a> {
    pub grid: Grid<'a>,
    /// In output order. Each of these columns is either `Factored` or has its prefix stripped.
    pub factored: Vec<FactoredColumn<'a>>,
    pub linked_tables: Vec<LinkedTable<'a>>,
    /// For a tree, the field that contains each row's children.
    pub children_field: Option<LabelStep<'a>>,
    /// The rows are distinct objects that the parent table links to, not list items.
    pub has_object_rows: bool,

    // `finish` sets the remaining fields.
    /// The columns to write, in order.
    pub columns: Vec<GridColumn>,
    /// The further parts of a table that is too wide. Each starts with the id column.
    pub continuations: Vec<Vec<GridColumn>>,
    /// Sorted by row.
    pub moved_texts: Vec<MovedText<'a>>,
    /// Some cell is a reference to an earlier row.
    pub has_references: bool,
}

/// A table that is written after its parent.
pub(super) struct LinkedTable<'a> {
    /// The column of the parent that the rows come from.
    pub parent_column: GridColumn,
    pub plan: TablePlan<'a>,
    /// Includes the rows that truncation omitted.
    pub total_row_count: usize,
    /// The cost of the rows of lists that duplicate an earlier list.
    pub duplicate_cost: Tokens,
}

impl<'a> TablePlan<'a> {
    pub fn new(grid: Grid<'a>) -> Self {
        Self {
            grid,
            factored: Vec::new(),
            linked_tables: Vec::new(),
            children_field: None,
            has_object_rows: false,
            columns: Vec::new(),
            continuations: Vec::new(),
            moved_texts: Vec::new(),
            has_references: false,
        }
    }

    /// Returns the id column, adding row numbers if the data has no id.
    fn ensure_id_column(&mut self) -> GridColumn {
        let index = self.select_id_column(IdPreference::Id);
        let index = index.unwrap_or_else(|| self.grid.add_row_numbers());
        self.grid.columns[index]
    }

    /// Returns the index of the id column, first selecting one from the data if necessary.
    fn select_id_column(&mut self, preference: IdPreference) -> Option<usize> {
        if self.grid.id_column.is_none() {
            self.grid.id_column = find_id_column(&self.grid, preference);
            self.grid.columns[self.grid.id_column?].state = ColumnState::Pinned;
        }
        self.grid.id_column
    }

    /// Estimates the cost of one id, and of the row numbers that must be added if there is no id.
    fn estimate_id_costs(&self) -> (Tokens, Tokens) {
        let grid = &self.grid;
        let id_column = grid.id_column;
        match id_column.or_else(|| find_id_column(grid, IdPreference::Id)) {
            Some(index) => (grid.estimate_cell_cost(&grid.columns[index]), 0),
            None => (1, grid.count_rows() * cost::ROW_NUMBER),
        }
    }

    /// Replaces constant, pattern-generated and duplicate columns with rules above the table.
    pub fn factor_columns(&mut self, context: &LayoutContext<'_>) {
        if !context.settings.factor
            || self.grid.count_rows() < 2
            || self.grid.matrix.shape != ItemShape::Records
            || self.grid.columns.len() < 2
        {
            return;
        }
        self.apply_factoring(factoring::propose_constants);
        self.apply_factoring(factoring::propose_object_constants);
        self.apply_factoring(url_patterns::propose_patterns);
        self.apply_factoring(factoring::propose_duplicates);
        if self.factored.is_empty() {
            return;
        }
        // An exception is a nested bullet, which cannot contain a fence.
        self.restore_columns(|grid, factored| {
            let mut nodes = grid.get_nodes(&grid.columns[factored.column]);
            factored.has_exceptions() && nodes.any(|node| context.fenced.has_any_in(node))
        });
        // An exception names its row, so it needs an id column.
        let has_exceptions = self.factored.iter().any(FactoredColumn::has_exceptions);
        if has_exceptions && self.select_id_column(IdPreference::Id).is_none() {
            let inexact = self.factored.iter().filter(|f| f.has_exceptions());
            let saving: Tokens = inexact.map(|factored| factored.saving).sum();
            if saving < self.grid.count_rows() * cost::ROW_NUMBER + MIN_RULE_SAVING {
                self.restore_columns(|_, factored| factored.has_exceptions());
            } else {
                self.grid.add_row_numbers();
            }
        }
        // At least one data column must remain.
        let has_data = self.grid.get_visible_columns().any(|c| !c.is_synthetic());
        if !has_data && let Some(cheapest) = self.factored.iter().min_by_key(|f| f.saving) {
            let column = cheapest.column;
            self.restore_columns(|_, factored| factored.column == column);
        }
    }

    /// Applies the proposals that `propose` appends, if together they save enough.
    #[inline]
    fn apply_factoring(&mut self, propose: impl FnOnce(&Grid<'a>, &mut Vec<FactoredColumn<'a>>)) {
        let initial_len = self.factored.len();
        propose(&self.grid, &mut self.factored);
        let proposals = &self.factored[initial_len..];
        if proposals.iter().map(|f| f.saving).sum::<Tokens>() < MIN_RULE_SAVING {
            return self.factored.truncate(initial_len);
        }
        let columns = &mut self.grid.columns;
        for factored in proposals {
            columns[factored.column].state = ColumnState::Factored;
            for source in factored.get_sources() {
                debug_assert!(columns[source].is_visible(), "rules must not chain");
                columns[source].state = ColumnState::Pinned;
            }
        }
    }

    /// Removes the rules that `should_restore` accepts, and makes their columns visible again.
    fn restore_columns(&mut self, should_restore: impl Fn(&Grid<'a>, &FactoredColumn<'a>) -> bool) {
        self.factored.retain(|factored| {
            let is_restored = should_restore(&self.grid, factored);
            if is_restored {
                self.grid.columns[factored.column].state = ColumnState::Visible;
            }
            !is_restored
        });
    }

    /// For each `(object_index, column)`, replaces the object's field columns with `column`.
    fn collapse_objects(&mut self, replacements: &[(usize, GridColumn)]) {
        let mut is_replaced = vec![false; self.grid.columns.len()];
        for &(object, _) in replacements {
            is_replaced[self.grid.objects[object].field_columns.clone()].fill(true);
        }
        self.restore_columns(|_, factored| {
            is_replaced[factored.column] || factored.get_sources().any(|source| is_replaced[source])
        });
        for &(object, column) in replacements {
            let fields = &mut self.grid.columns[self.grid.objects[object].field_columns.clone()];
            for field in &mut *fields {
                field.state = ColumnState::Moved;
            }
            fields[0] = column;
        }
    }

    /// Replaces the lists in the column at `index`, whose items are now rows, with their row
    /// counts. Hides the column if the parent ids of those rows make it redundant.
    fn replace_lists_with_counts(&mut self, index: usize, is_redundant: bool) {
        self.grid.columns[index].encoding = CellEncoding::RowCount;
        if is_redundant {
            self.grid.columns[index].state = ColumnState::Moved;
        }
    }

    /// Replaces the `children_field` column of a tree with the id of each row's parent. `parents`
    /// has the parent's index for each row.
    pub fn link_tree(&mut self, children_field: LabelStep<'a>, parents: &[Option<usize>]) {
        self.children_field = Some(children_field);
        let id_column = self.ensure_id_column();
        let grid = &self.grid;
        let index = grid
            .columns
            .iter()
            .position(|column| grid.get_path(column) == [children_field])
            .expect("the children field of a tree is not flattened");
        let is_redundant = grid.get_nodes(&grid.columns[index]).all(is_complete_list);
        let id_path = grid.get_path(&id_column).to_vec();
        let parent_ids: Vec<_> = parents
            .iter()
            .map(|parent| parent.map_or(CellValue::Missing, |row| grid.get_value(&id_column, row)))
            .map(GridCell::Value)
            .collect();
        self.grid.add_synthetic_column(&id_path, parent_ids).link = ColumnLink::Parent;
        self.replace_lists_with_counts(index, is_redundant);
    }

    /// Moves columns of long lists to linked tables. `depth` is the number of links to this table.
    pub fn link_lists(&mut self, context: &LayoutContext<'_>, depth: usize) {
        let mut id_costs = None;
        for index in 0..self.grid.columns.len() {
            let column = &self.grid.columns[index];
            if !column.values.contains(Kind::List) {
                continue;
            }
            let Some(lists) = linked_tables::propose_list_link(&self.grid, column, context) else {
                continue;
            };
            let (id_cost, numbering_cost) =
                *id_costs.get_or_insert_with(|| self.estimate_id_costs());
            // Each level of links is harder to follow, especially through row numbers.
            let is_depth_allowed = depth == 0
                || (depth == 1 && numbering_cost == 0)
                || context.settings.layout == Layout::Table;
            let linked_cost = lists.table_cost + lists.row_count * id_cost + numbering_cost;
            let is_preferred = lists.has_long_lists || linked_cost < lists.inline_cost;
            if lists.has_oversized_list || (is_depth_allowed && is_preferred) {
                self.link_list_column(index, &lists, context, depth);
            } else if lists.has_pairs {
                self.grid.columns[index].encoding = CellEncoding::Pairs;
            }
        }
    }

    /// Moves the lists in the column at `index` to a linked table, if their items can be flattened.
    fn link_list_column(
        &mut self,
        index: usize,
        proposal: &ListLinkProposal,
        context: &LayoutContext<'_>,
        depth: usize,
    ) {
        let parent_column = self.grid.columns[index];
        let mut rows = Vec::with_capacity(proposal.row_count);
        let mut parents = Vec::with_capacity(proposal.row_count);
        let mut total_row_count = 0;
        let mut complete_list_count = 0;
        for row in 0..self.grid.count_rows() {
            let node = self.grid.get_node(&parent_column, row);
            if let Some(list) = node.filter(|node| node.kind() == Kind::List) {
                rows.extend(list.items().map(CellEntry::from_node));
                parents.resize(rows.len(), row);
                total_row_count += list.total_child_count();
                complete_list_count += usize::from(is_complete_list(list));
            }
        }
        let flattener = RowFlattener::new(proposal.shape, context.settings.factor);
        let Some(mut child) = flattener.flatten_rows(self.grid.matrix.view, rows) else {
            return;
        };
        let id_column = self.ensure_id_column();
        let id_path = self.grid.get_path(&id_column);
        let parents = parents.into_iter();
        let parent_ids = parents.map(|row| GridCell::Value(self.grid.get_value(&id_column, row)));
        child.add_synthetic_column(id_path, parent_ids).link = ColumnLink::Parent;
        child.is_truncated = total_row_count > child.count_rows();
        self.replace_lists_with_counts(index, complete_list_count == self.grid.count_rows());

        let mut plan = TablePlan::new(child);
        plan.factor_columns(context);
        plan.link_lists(context, depth + 1);
        self.linked_tables.push(LinkedTable {
            parent_column,
            plan,
            total_row_count,
            duplicate_cost: proposal.duplicate_cost,
        });
    }

    /// Moves the flattened object at `index` to a linked table, if many rows share its values or it
    /// makes this table too wide. Returns `None` if it stays.
    fn link_object(&mut self, index: usize, context: &LayoutContext<'_>) -> Option<()> {
        let grid = &mut self.grid;
        let parent_column = grid.objects[index].column;
        let proposal = linked_tables::propose_object_link(grid, &grid.objects[index])?;
        let flattener = RowFlattener::new(ItemShape::Records, true);
        let child = flattener.flatten_rows(grid.matrix.view, proposal.distinct_objects)?;
        let mut plan = TablePlan::new(child);
        plan.has_object_rows = true;
        // A row number is no substitute here: it would look like a value of the field.
        let id_index = plan.select_id_column(IdPreference::Name)?;
        let id_column = &plan.grid.columns[id_index];
        let links: Vec<_> = proposal
            .object_indexes
            .iter()
            .enumerate()
            .map(|(row, object_index)| match *object_index {
                Some(object_index) => plan.grid.get_cell(id_column, object_index),
                None => grid.get_cell(&parent_column, row),
            })
            .collect();
        let mut link_column = parent_column;
        link_column.values.start = grid.store_cells(links);
        link_column.encoding = CellEncoding::Synthetic;
        link_column.link = ColumnLink::Object(grid.add_path(plan.grid.get_path(id_column)));
        link_column.state = ColumnState::Pinned;
        self.collapse_objects(&[(index, link_column)]);

        plan.factor_columns(context);
        self.linked_tables.push(LinkedTable {
            parent_column,
            total_row_count: plan.grid.count_rows(),
            plan,
            duplicate_cost: 0,
        });
        Some(())
    }

    /// Collapses sparse objects into one column each, and folds rare fields into `(other fields)`.
    fn fold_sparse_columns(&mut self) {
        let mut fields = sparse_columns::propose_sparse_fields(&self.grid);
        if fields.is_empty() {
            return;
        }
        let objects = fields.iter().filter_map(|field| field.object);
        let replacements = objects.map(|index| (index, self.grid.objects[index].column));
        self.collapse_objects(&replacements.collect::<Vec<_>>());
        fields.retain(|field| field.should_fold);
        if fields.len() > 1 {
            for field in fields {
                self.grid.columns[field.columns.start].state = ColumnState::Folded;
            }
            let path = [LabelStep::Synthetic(notation::OTHER_FIELDS)];
            let cells = std::iter::repeat_n(GridCell::OtherFields, self.grid.count_rows());
            // A column of gaps sorts last.
            self.grid.add_synthetic_column(&path, cells).values.kinds = Kind::Gap as u8;
        }
    }

    /// Replaces large duplicate cells with references to the row of their first occurrence.
    fn replace_duplicate_cells(&mut self) {
        let mut columns = large_cells::find_duplicate_cells(&self.grid);
        if columns.is_empty() {
            return;
        }
        let (id_cost, numbering_cost) = self.estimate_id_costs();
        let mut saving = 0;
        for duplicates in &mut columns {
            saving += duplicates.retain_profitable(&self.grid, cost::REFERENCE + id_cost);
        }
        if saving < numbering_cost + MIN_RULE_SAVING {
            return;
        }
        self.ensure_id_column();
        self.has_references = true;
        for duplicates in columns.iter().filter(|column| !column.cells.is_empty()) {
            let cells = duplicates.cells.iter();
            let references = cells.map(|cell| (cell.row, GridCell::SameAsRow(cell.first_row)));
            self.grid.replace_cells(duplicates.column, references);
        }
    }

    /// Moves fenced and long strings below the table. Without `factor`, only excerpts move, and
    /// other strings are quoted in their cells.
    fn move_texts_below(&mut self, context: &LayoutContext<'_>) {
        let mut texts = large_cells::find_texts_to_move(&self.grid, context);
        texts.retain(|text| context.settings.factor || large_cells::contains_excerpt(text.value));
        if texts.is_empty() {
            return;
        }
        for column_texts in texts.chunk_by(|a, b| a.column == b.column) {
            let placeholder = GridCell::Value(CellValue::MovedBelow);
            let cells = column_texts.iter().map(|text| (text.row, placeholder));
            self.grid.replace_cells(column_texts[0].column, cells);
        }
        self.ensure_id_column();
        texts.sort_by_key(|text| text.row);
        self.moved_texts = texts;
    }

    /// Moves the common prefix of each URL column into a rule. A column whose suffixes equal those
    /// of the previous such column is factored out completely.
    fn factor_common_prefixes(&mut self) {
        let grid = &mut self.grid;
        let mut previous_source = None;
        for index in 0..grid.columns.len() {
            let column = &grid.columns[index];
            let Some((prefix, saving)) = url_patterns::propose_prefix(grid, column) else {
                continue;
            };
            grid.columns[index].encoding = CellEncoding::StripPrefix(prefix.len() as u32);
            let source = previous_source
                .filter(|&source| url_patterns::has_equal_suffixes(grid, source, index))
                .unwrap_or(index);
            if source != index {
                grid.columns[index].state = ColumnState::Factored;
            }
            previous_source = Some(source);
            let parts = vec![PatternPart::Literal(prefix), PatternPart::Suffix(source)];
            self.factored.push(FactoredColumn {
                column: index,
                rule: ColumnRule::Pattern(parts),
                exceptions: ExceptionRows::default(),
                saving,
            });
        }
    }

    /// Applies the rules that records do not use, to this table and to its linked tables. Call it
    /// once, before writing.
    pub fn finish(&mut self, context: &LayoutContext<'_>) {
        let factor = context.settings.factor;
        let may_narrow = context.settings.layout != Layout::Table;
        let has_record_rows = self.grid.matrix.shape == ItemShape::Records;
        if factor && may_narrow {
            if has_record_rows && !self.has_object_rows {
                for index in linked_tables::find_linkable_objects(&self.grid) {
                    self.link_object(index, context);
                }
            }
            self.fold_sparse_columns();
        }
        if factor {
            self.replace_duplicate_cells();
        }
        self.move_texts_below(context);
        if factor && has_record_rows {
            self.factor_common_prefixes();
        }
        self.arrange_columns(may_narrow);
        for linked in &mut self.linked_tables {
            linked.plan.grid.is_truncated |= self.grid.is_truncated;
            linked.plan.finish(context);
        }
    }

    /// Sets `columns`, and if `may_split` moves those beyond the width limit to `continuations`.
    fn arrange_columns(&mut self, may_split: bool) {
        let width = self.grid.get_visible_columns().count();
        let is_split = may_split && width > MAX_TABLE_COLUMNS;
        if is_split || width == 0 {
            self.ensure_id_column();
        }
        let grid = &self.grid;
        let columns = &mut self.columns;
        columns.reserve_exact(width + 1);
        for &(mut column) in grid.get_visible_columns() {
            if ambiguous_strings::should_declare_text(grid, &column) {
                column.encoding = CellEncoding::DeclaredText;
            }
            columns.push(column);
        }
        columns.sort_by_key(|column| get_sort_key(grid, column));
        let Some(id_index) = grid.id_column.filter(|_| is_split || self.has_object_rows) else {
            return;
        };
        let id_column = move_id_to_front(columns, &grid.columns[id_index]);
        if is_split {
            let part_count = columns.len().div_ceil(WIDE_TABLE_COLUMNS - 1);
            let part_width = columns.len().div_ceil(part_count);
            for part in columns.split_off(part_width).chunks(part_width) {
                self.continuations.push([&[id_column], part].concat());
            }
        }
    }
}

/// Orders columns: the parent id, row numbers and map keys, the fields, then `(other fields)` and
/// the count of omitted fields.
fn get_sort_key(grid: &Grid<'_>, column: &GridColumn) -> u32 {
    if column.link == ColumnLink::Parent {
        0
    } else if column.values.kinds == 0 {
        1
    } else if column.values.contains(Kind::Gap) {
        u32::MAX
    } else {
        2 + u32::from(grid.matrix.view.keys.get_rank(column.values.key))
    }
}

/// Moves the copy of `id_column` in `columns` to the front, after any parent id, and returns it.
fn move_id_to_front(columns: &mut [GridColumn], id_column: &GridColumn) -> GridColumn {
    let index = columns.iter().position(|c| c.path == id_column.path);
    let index = index.expect("the id column is pinned");
    let target = usize::from(columns[0].link == ColumnLink::Parent).min(index);
    columns[target..=index].rotate_right(1);
    columns[target]
}

/// Returns true if `node` is a non-empty list without gaps, which its items' parent ids imply.
fn is_complete_list(node: Node<'_>) -> bool {
    node.kind() == Kind::List && !node.is_blank() && node.has_all_children()
}
