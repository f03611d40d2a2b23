//! Traverses a value, planning and then writing each list and object.
//!
//! In all methods, `path` leads from the enclosing record to the value and is the text of its
//! heading. It is empty for the record itself, which has no heading. `level` is the level of that
//! heading, or of the headings of the value's sections if `path` is empty.

use super::bullet_writer::BulletWriter;
use super::context::LayoutContext;
use super::grid::Grid;
use super::inline::Inline::{self, Count, Label, Literal, Parts};
use super::inline::{CellValue, LabelStep, exceeds_label_limit};
use super::limits::MAX_HEADING_LEVEL;
use super::limits::fits_inline;
use super::list_plan::{ListPlan, plan_header_table, plan_list, plan_single_row};
use super::object_plan::{ObjectPlan, needs_section};
use super::projection::ProjectedNode;
use super::rules::factoring::FactoredColumn;
use super::settings::{Layout, LayoutSettings, Preset};
use super::sink::{LineKind, Sink, TableView, format_row_name};
use super::table_plan::TablePlan;
use crate::notation::{self, ElementNoun};
use crate::schema::shapes::HeaderTable;
use crate::schema::shapes::{ItemShape, get_single_record, is_map_of_rows};
use crate::value::{Kind, Node, NodeTag};

/// A top-level list of this many rows is preceded by its row count.
const MIN_COUNTED_ROWS: usize = 20;
/// A larger list item gets a section instead of a bullet.
const MAX_INLINE_ITEM_BYTES: usize = 120;

/// Returns true if `node` is a list, or a map that is laid out like one.
pub(super) fn is_row_collection(node: Node<'_>, settings: &LayoutSettings<'_>) -> bool {
    node.kind() == Kind::List || (settings.preset != Some(Preset::Dict) && is_map_of_rows(node))
}

pub(super) struct ValueWriter<'w, 'a> {
    bullets: BulletWriter<'w, 'a>,
}

impl<'w, 'a> ValueWriter<'w, 'a> {
    pub fn new(context: LayoutContext<'w>, sink: &'w mut dyn Sink, root: Node<'a>) -> Self {
        let bullets = BulletWriter::new(context, sink, root);
        Self { bullets }
    }

    /// Writes `root`. `has_rows` is the result of [`is_row_collection`] for it.
    pub fn write_root(&mut self, root: Node<'a>, has_rows: bool, level: usize) {
        let context = self.bullets.context;
        let path = &mut Vec::new();
        if context.fenced.contains(root) {
            self.bullets.write_item(root);
        } else if root.is_blank() || !matches!(root.kind(), Kind::List | Kind::Object) {
            self.write_line(
                LineKind::Paragraph,
                &[Inline::ItemValue(CellValue::Node(root))],
            );
        } else if has_rows {
            self.write_list(root, path, level);
        } else if context.settings.layout == Layout::Table
            && let Some(plan) = plan_single_row(root, &context)
        {
            self.write_table(&plan, path, level);
        } else {
            self.write_object(ProjectedNode::new(root), path, level);
        }
    }

    #[inline]
    fn write_line(&mut self, line: LineKind, parts: &[Inline<'_>]) {
        self.bullets.sink.write_line(line, parts);
    }

    fn write_object(
        &mut self,
        object: ProjectedNode<'a, '_>,
        path: &mut Vec<LabelStep<'a>>,
        level: usize,
    ) {
        let allows_sections = level <= MAX_HEADING_LEVEL && !exceeds_label_limit(path);
        let plan = ObjectPlan::build(object, &self.bullets.context, allows_sections);
        if !path.is_empty() && plan.has_bullets {
            self.write_line(LineKind::Section(level), &[Label(path)]);
        }
        self.bullets.write_fields(object, &plan, 0);
        for &field in &plan.sections {
            match plan.get_header_table(field.node) {
                Some(table) => self.write_header_table(table, path, level),
                None => self.write_section(object.get_step_to(field), field, path, level),
            }
        }
    }

    /// Writes `field`, which is at `step` below `path`, under its own heading.
    fn write_section(
        &mut self,
        step: LabelStep<'a>,
        field: ProjectedNode<'a, '_>,
        path: &mut Vec<LabelStep<'a>>,
        level: usize,
    ) {
        path.push(step);
        let visit = self.bullets.enter_field(&[step], field);
        let settings = &self.bullets.context.settings;
        if let Some(reference) = self.bullets.references.find_reference(&visit, field) {
            self.write_line(LineKind::Section(level), &[Label(path)]);
            self.bullets
                .write_reference(LineKind::Intro, &[], &reference);
        } else if !field.has_hidden_nodes() && is_row_collection(field.node, settings) {
            self.write_list(field.node, path, level);
        } else if field.node.kind() == Kind::List
            && let Some(item) = field.get_children().next()
        {
            // Only a single-record list can have hidden nodes.
            self.write_section(LabelStep::Index(0), item, path, level);
        } else {
            self.write_object(field, path, level);
        }
        self.bullets.references.leave_field(visit);
        path.pop();
    }

    fn write_header_table(
        &mut self,
        table: HeaderTable<'a>,
        path: &mut Vec<LabelStep<'a>>,
        level: usize,
    ) {
        let rows = table.rows;
        let Some(plan) = plan_header_table(table, &self.bullets.context) else {
            return self.write_section(
                LabelStep::from_field(rows),
                ProjectedNode::new(rows),
                path,
                level,
            );
        };
        let mut names_path = vec![LabelStep::from_field(table.columns)];
        // If the column objects are not written, only `columns[].name` shows their structure.
        if !table.columns.is_flat()
            && table.has_only_names()
            && let Some(name) = table.get_names().next()
        {
            names_path.extend([LabelStep::EachItem, LabelStep::from_field(name)]);
        }
        let suffix = [Literal(notation::NAMED_BY), Label(&names_path)];
        path.push(LabelStep::from_field(rows));
        self.write_count_heading(
            path,
            level,
            rows.present_child_count(),
            rows.total_child_count(),
            &suffix,
        );
        self.write_table(&plan, path, level);
        path.pop();
    }

    /// Writes a list or a map of rows.
    fn write_list(&mut self, node: Node<'a>, path: &mut Vec<LabelStep<'a>>, level: usize) {
        let settings = self.bullets.context.settings;
        let is_numbered = node.tag() == NodeTag::Numbered;
        // Numbered rows are a selection from a larger list, so their common values mean nothing.
        self.bullets.context.settings.factor &= !is_numbered;
        let item_level = level + usize::from(!path.is_empty());
        let plan = plan_list(node, &self.bullets.context, item_level);
        let has_columns = !matches!(plan, ListPlan::Items { .. });
        if node.kind() == Kind::Object && !has_columns {
            self.write_object(ProjectedNode::new(node), path, level);
        } else if !matches!(plan, ListPlan::Table(_))
            && !path.is_empty()
            && settings.layout == Layout::Auto
            && !is_numbered
            && let Some(record) = get_single_record(node)
        {
            // The heading `path[0]` replaces the headings of both the list and its item.
            self.write_section(LabelStep::Index(0), ProjectedNode::new(record), path, level);
        } else {
            let is_tree = matches!(&plan, ListPlan::Table(table) if table.children_field.is_some());
            let has_intro =
                is_numbered || is_tree || settings.title.is_some() || settings.preset.is_some();
            let len = node.len();
            if !path.is_empty() {
                self.write_count_heading(
                    path,
                    level,
                    node.present_child_count(),
                    node.total_child_count(),
                    &[],
                );
            } else if has_columns
                && len >= MIN_COUNTED_ROWS
                && node.has_all_children()
                && !has_intro
            {
                self.write_line(
                    LineKind::Paragraph,
                    &[Count(len), Literal(notation::get_row_unit(len))],
                );
            }
            match &plan {
                ListPlan::Table(table) => self.write_table(table, path, level),
                ListPlan::Records(grid, factored) => {
                    self.write_records(node, grid, factored, item_level)
                }
                ListPlan::Items { force_sections } => {
                    self.write_items(node, *force_sections, item_level)
                }
            }
        }
        self.bullets.context.settings = settings;
    }

    /// Writes the heading `path (3)` or `path (3 of 10)`, with `suffix` inside the parentheses.
    fn write_count_heading(
        &mut self,
        path: &[LabelStep<'_>],
        level: usize,
        shown_count: usize,
        total_count: usize,
        suffix: &[Inline<'_>],
    ) {
        let counts = [
            Count(shown_count),
            Literal(notation::OF),
            Count(total_count),
        ];
        let counts = if shown_count == total_count {
            counts[0]
        } else {
            Parts(&counts)
        };
        let parts = [
            Label(path),
            Literal(" ("),
            counts,
            Parts(suffix),
            Literal(")"),
        ];
        self.write_line(LineKind::Section(level.min(MAX_HEADING_LEVEL)), &parts);
    }

    /// Writes a table with its column rules, continuations, moved strings and linked tables.
    fn write_table(&mut self, plan: &TablePlan<'a>, path: &mut Vec<LabelStep<'a>>, level: usize) {
        let grid = &plan.grid;
        if let Some(field) = plan.children_field {
            let [start, middle, end] = notation::get_tree_sentence(grid.is_truncated).map(Literal);
            let path = [field];
            let parts = [start, Count(grid.count_rows()), middle, Label(&path), end];
            self.write_line(LineKind::Paragraph, &parts);
        }
        self.bullets
            .write_column_rules(grid, &plan.factored, ElementNoun::Row);
        let columns = &plan.columns;
        self.bullets.sink.write_table(TableView { grid, columns });
        for columns in &plan.continuations {
            self.write_line(LineKind::Paragraph, &[Literal(notation::MORE_COLUMNS)]);
            self.bullets.sink.write_table(TableView { grid, columns });
        }
        for row_texts in plan.moved_texts.chunk_by(|a, b| a.row == b.row) {
            let row_name = format_row_name(grid, row_texts[0].row, Inline::ItemValue);
            let intro = [
                Literal(notation::MOVED_TEXT),
                Parts(&row_name),
                Literal(":"),
            ];
            self.write_line(LineKind::Intro, &intro);
            for text in row_texts {
                let label = grid.get_path(&grid.columns[text.column]);
                self.bullets.write_moved_text(label, text.value);
            }
        }
        self.bullets.references.reference_count += usize::from(plan.has_references);
        for linked in &plan.linked_tables {
            let parent_path_len = path.len();
            if !plan.has_object_rows {
                path.push(LabelStep::EachItem);
            }
            path.extend(grid.get_path(&linked.parent_column));
            let row_count = linked.plan.grid.count_rows();
            let suffix = linked
                .plan
                .has_object_rows
                .then_some(Literal(notation::DISTINCT));
            self.write_count_heading(
                path,
                level,
                row_count,
                linked.total_row_count,
                suffix.as_slice(),
            );
            self.write_table(&linked.plan, path, level);
            path.truncate(parent_path_len);
        }
    }

    /// Writes the items of a `list` without columns: as sections if any needs one, else as bullets.
    fn write_items(&mut self, list: Node<'a>, force_sections: bool, level: usize) {
        let has_sections = level <= MAX_HEADING_LEVEL
            && list.items().any(|item| {
                list.tag() == NodeTag::Numbered
                    || (force_sections && item.is_record())
                    || self.is_large_item(item)
            });
        for (index, item) in list.indexed_items() {
            if has_sections {
                self.write_record(list, ProjectedNode::new(item), index + 1, level);
            } else {
                self.bullets.write_item(item);
            }
        }
    }

    fn is_large_item(&self, item: Node<'_>) -> bool {
        match item.kind() {
            Kind::List | Kind::Object if self.bullets.context.fenced.has_any_in(item) => true,
            Kind::List if item.node_count() > MAX_INLINE_ITEM_BYTES / 3 => {
                ItemShape::from_list(item) != ItemShape::Other
            }
            Kind::Object => {
                !fits_inline(item, MAX_INLINE_ITEM_BYTES)
                    || HeaderTable::detect_rectangular(item).is_some()
            }
            _ => false,
        }
    }

    /// Writes the rules of the `factored` columns, then each item of `list` without those fields.
    fn write_records(
        &mut self,
        list: Node<'a>,
        grid: &Grid<'a>,
        factored: &[FactoredColumn<'a>],
        level: usize,
    ) {
        self.bullets
            .write_column_rules(grid, factored, ElementNoun::Item);
        let mut sources: Vec<_> = factored
            .iter()
            .flat_map(FactoredColumn::get_sources)
            .collect();
        sources.sort_unstable();
        sources.dedup();
        let mut factored_ids = Vec::with_capacity(factored.len());
        let mut hidden = Vec::new();
        let outer_len = self.bullets.references.rule_sources.len();
        for (row, (index, item)) in list.indexed_items().enumerate() {
            factored_ids.clear();
            factored_ids.extend(grid.get_node_ids(factored.iter().map(|f| f.column), row));
            factored_ids.sort_unstable();
            let source_ids = grid.get_node_ids(sources.iter().copied(), row);
            self.bullets.references.rule_sources.extend(source_ids);
            let record = ProjectedNode::exclude(item, &factored_ids, &mut hidden);
            self.write_record(list, record, index + 1, level);
            self.bullets.references.rule_sources.truncate(outer_len);
        }
    }

    /// Writes `item`, which has the one-based `number` in `list`, under a heading.
    fn write_record(
        &mut self,
        list: Node<'a>,
        item: ProjectedNode<'a, '_>,
        number: usize,
        mut level: usize,
    ) {
        let settings = self.bullets.context.settings;
        let node = item.node;
        let map_key =
            (list.kind() == Kind::Object).then(|| CellValue::DeclaredText(node.key_span()));
        let heading = [
            Inline::Text(settings.item_label),
            Literal(" "),
            Count(number),
        ];
        let mut hidden = Vec::new();
        // Rebinding shortens the lifetime of `item`, so that it can borrow `hidden`.
        let mut item = item;
        if settings.preset == Some(Preset::List) {
            let name_field = self.find_name_field(node).filter(|_| map_key.is_none());
            let title: &[Inline<'_>] = match map_key.or(name_field.map(CellValue::Node)) {
                Some(name) => &[Parts(&heading), Literal(": "), Inline::Value(name)],
                None => &heading,
            };
            self.write_line(LineKind::Intro, &[Inline::Strong(title)]);
            if let Some(name_field) = name_field {
                item = ProjectedNode::exclude(node, &[name_field.id()], &mut hidden);
            }
        } else {
            self.write_line(LineKind::Section(level), &heading);
            if let Some(key) = map_key {
                self.bullets.write_field(&[LabelStep::KEY], key, 0);
            }
            level += 1;
        }
        if settings.layout == Layout::Records {
            self.bullets.context.settings.layout = Layout::Table;
        }
        let item_path = [LabelStep::Item(number)];
        let visit = self.bullets.references.enter_field(&item_path, None);
        if node.is_record() {
            self.write_object(item, &mut Vec::new(), level);
        } else if level <= MAX_HEADING_LEVEL && needs_section(item, &self.bullets.context) {
            self.write_list(node, &mut vec![LabelStep::VALUE], level);
        } else {
            self.bullets
                .write_unindented(&mut vec![LabelStep::VALUE], item);
        }
        self.bullets.references.leave_field(visit);
        self.bullets.context.settings = settings;
    }

    /// Returns the first field of `item` if it can be the item's name in `Preset::List`.
    fn find_name_field(&self, item: Node<'a>) -> Option<Node<'a>> {
        let first = item.children().next().filter(|_| item.is_record())?;
        (first.kind().is_scalar() && !self.bullets.context.fenced.contains(first)).then_some(first)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::ToolOutputFormat;

    /// Builds a tree of `depth` levels below its root, in which each parent has three children.
    fn build_tree(id: usize, depth: usize) -> Value {
        let child_count = if depth > 0 { 3 } else { 0 };
        let children: Vec<_> = (1..=child_count)
            .map(|index| build_tree(3 * id + index, depth - 1))
            .collect();
        json!({"id": id, "children": children})
    }

    #[test]
    fn truncated_tree_does_not_report_shown_rows_as_its_size() {
        let trees: Vec<_> = (1..=30).map(|n| build_tree(100 * n, 2)).collect();
        let untruncated = ToolOutputFormat::new().auto_format(&trees);
        assert!(untruncated.contains("A tree of 390 rows:"), "{untruncated}");

        let format = ToolOutputFormat::new().max_chars(1500);
        let truncated = format.auto_format(&trees);
        assert!(truncated.contains("A tree, of which "), "{truncated}");
        assert!(truncated.contains(" rows are shown: each row's children "));
    }
}
