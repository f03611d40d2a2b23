//! Writes bullets: the fields of an object, and the rules of factored columns.

use super::context::LayoutContext;
use super::duplicates::{FieldVisit, ReferenceTracker, ValueReference, is_large_value};
use super::grid::Grid;
use super::inline::Inline::{self, Count, Label, Literal, Parts};
use super::inline::{CellValue, LabelStep, PatternSegment, exceeds_label_limit};
use super::object_plan::{DerivedUrl, ObjectPlan, is_inline_object, is_inline_pair_list};
use super::projection::ProjectedNode;
use super::rules::factoring::{ColumnRule, FactoredColumn, PatternPart};
use super::settings::Preset;
use super::sink::{LineKind, Sink, format_numbered_name, format_row_name};
use crate::notation::{self, ElementNoun};
use crate::value::{Kind, Node, NodeId};

/// Some markdown parsers stop nesting lists at a depth of 10.
const MAX_BULLET_DEPTH: usize = 6;
/// The length limit of a dotted label that stands for nested single-field objects.
const MAX_DOTTED_STEPS: usize = 6;

pub(super) struct BulletWriter<'b, 'a> {
    pub context: LayoutContext<'b>,
    pub sink: &'b mut dyn Sink,
    pub references: ReferenceTracker<'a>,
    /// False above and below a table, where a value has no path that a reference could name.
    is_in_record: bool,
    /// While constants are written, the sorted ids of the objects that have further fields in some
    /// row. Braces would present those objects as complete.
    incomplete_objects: Vec<NodeId>,
}

impl<'b, 'a> BulletWriter<'b, 'a> {
    pub fn new(context: LayoutContext<'b>, sink: &'b mut dyn Sink, root: Node<'a>) -> Self {
        Self {
            context,
            sink,
            references: ReferenceTracker::new(root),
            is_in_record: true,
            incomplete_objects: Vec::new(),
        }
    }

    /// Writes the fields of `object` that `plan` does not assign to a section or a table header.
    pub fn write_fields(
        &mut self,
        object: ProjectedNode<'a, '_>,
        plan: &ObjectPlan<'a, '_>,
        depth: usize,
    ) {
        let mut sections = plan.sections.iter().peekable();
        let mut derived_urls = plan.derived_urls.iter().peekable();
        let mut written_blank_kinds = 0;
        for field in object.get_children() {
            let node = field.node;
            let kind_bit = node.kind() as u8;
            let is_field = |other: &Node<'_>| other.id() == node.id();
            if sections
                .next_if(|section| is_field(&section.node))
                .is_some()
            {
                continue;
            }
            if let Some(&derived) = derived_urls.next_if(|derived| is_field(&derived.url)) {
                self.write_derived_url(derived, depth);
            } else if plan.grouped_blank_kinds & kind_bit != 0 && node.is_blank() {
                if written_blank_kinds & kind_bit == 0 {
                    self.write_blank_fields(object, node, depth);
                }
                written_blank_kinds |= kind_bit;
            } else if node.node_count() == 1
                && !self.context.fenced.contains(node)
                && (!is_large_value(node) || plan.base_urls.iter().any(is_field))
            {
                self.write_field(&[object.get_step_to(field)], CellValue::Node(node), depth);
            } else if !plan.is_header_field(node) {
                self.write_large_field(object.get_step_to(field), field, depth);
            }
        }
    }

    fn write_nested_fields(&mut self, object: ProjectedNode<'a, '_>, depth: usize) {
        let plan = ObjectPlan::build(object, &self.context, false);
        self.write_fields(object, &plan, depth);
    }

    /// Writes the bullet `path: value`.
    #[inline]
    pub fn write_field(&mut self, path: &[LabelStep<'_>], value: CellValue<'_>, depth: usize) {
        let label = [Label(path)];
        self.sink
            .write_field(depth, &[self.style_label(&label)], value);
    }

    #[inline]
    fn style_label<'l>(&self, label: &'l [Inline<'l>; 1]) -> Inline<'l> {
        match self.context.settings.preset {
            Some(Preset::Dict) => Inline::Strong(label),
            _ => label[0],
        }
    }

    fn write_derived_url(&mut self, derived: DerivedUrl<'a>, depth: usize) {
        let path = [LabelStep::from_field(derived.url)];
        if self.references.rule_sources.contains(&derived.url.id()) {
            return self.write_field(&path, CellValue::Node(derived.url), depth);
        }
        let base = [LabelStep::from_field(derived.base)];
        let pattern = [
            PatternSegment::Placeholder(&base),
            PatternSegment::Literal(derived.get_suffix()),
        ];
        let parts = [Label(&path), Literal(": "), Inline::BarePattern(&pattern)];
        self.sink.write_line(LineKind::Bullet(depth), &parts);
    }

    /// Writes one bullet for all fields of `object` that equal the `blank` value.
    fn write_blank_fields(&mut self, object: ProjectedNode<'a, '_>, blank: Node<'a>, depth: usize) {
        let fields = object.get_children().map(|field| field.node);
        let blanks = fields.filter(|field| field.kind() == blank.kind() && field.is_blank());
        let steps: Vec<_> = blanks.map(LabelStep::from_field).collect();
        let labels = Inline::join_labels(steps.chunks(1));
        self.sink
            .write_field(depth, &labels, CellValue::Node(blank));
    }

    /// Writes a container or a long string, or a reference to an earlier copy of it.
    fn write_large_field(
        &mut self,
        step: LabelStep<'a>,
        mut field: ProjectedNode<'a, '_>,
        depth: usize,
    ) {
        // Nested single-field objects become one dotted label.
        let mut steps = [step; MAX_DOTTED_STEPS];
        let mut step_count = 1;
        while step_count < MAX_DOTTED_STEPS
            && let Some(child) = self.get_only_field(field)
        {
            steps[step_count] = field.get_step_to(child);
            step_count += 1;
            field = child;
        }
        let path = &steps[..step_count];
        let visit = self.enter_field(path, field);
        if let Some(reference) = self.references.find_reference(&visit, field) {
            self.write_reference(
                LineKind::Bullet(depth),
                &[Label(path), Literal(": ")],
                &reference,
            );
        } else if depth == 0 && self.context.fenced.has_any_in(field.node) {
            self.write_unindented(&mut path.to_vec(), field);
        } else {
            self.write_unfenced(path, field, depth);
        }
        self.references.leave_field(visit);
    }

    fn get_only_field<'h>(&self, value: ProjectedNode<'a, 'h>) -> Option<ProjectedNode<'a, 'h>> {
        if !value.node.is_record() && !self.is_incomplete(value) {
            return None;
        }
        let mut children = value.get_children();
        let first = children.next()?;
        (children.next().is_none() && first.node.kind() != Kind::Gap).then_some(first)
    }

    /// Returns true if `value` has children that are written elsewhere, so it cannot be inlined.
    fn is_incomplete(&self, value: ProjectedNode<'_, '_>) -> bool {
        let ids = &self.incomplete_objects;
        value.has_hidden_nodes() || ids.binary_search(&value.node.id()).is_ok()
    }

    /// Writes `value` on the line of its label, or its fields as nested bullets.
    fn write_unfenced(
        &mut self,
        path: &[LabelStep<'a>],
        value: ProjectedNode<'a, '_>,
        depth: usize,
    ) {
        let node = value.node;
        let may_nest = node.is_record() && depth < MAX_BULLET_DEPTH;
        if self.is_incomplete(value) || (may_nest && !is_inline_object(node, &self.context)) {
            let label = [Label(path)];
            let parts = [self.style_label(&label), Literal(":")];
            self.sink.write_line(LineKind::Bullet(depth), &parts);
            self.write_nested_fields(value, depth + 1);
        } else if is_inline_pair_list(node, &self.context) {
            self.write_field(path, CellValue::Pairs(node), depth);
        } else {
            self.write_field(path, CellValue::Node(node), depth);
        }
    }

    /// Writes a `value` that may contain fenced strings. A fence cannot be inside a nested bullet,
    /// so each fenced string and each of its siblings is a top-level bullet with its full path.
    pub fn write_unindented(
        &mut self,
        path: &mut Vec<LabelStep<'a>>,
        value: ProjectedNode<'a, '_>,
    ) {
        let node = value.node;
        if self.context.fenced.contains(node) {
            let label = [Label(path)];
            return self
                .sink
                .write_fenced_field(&[self.style_label(&label)], node);
        }
        if exceeds_label_limit(path) || !self.context.fenced.has_any_in(node) {
            return self.write_unfenced(path, value, 0);
        }
        let mut indexes = node
            .indexed_items()
            .map(|(index, _)| LabelStep::Index(index));
        for child in value.get_children().filter(|c| c.node.kind() != Kind::Gap) {
            let index = indexes.next().filter(|_| node.kind() == Kind::List);
            let step = index.unwrap_or_else(|| LabelStep::from_field(child.node));
            path.push(step);
            let visit = self.references.enter_field(&[step], None);
            self.write_unindented(path, child);
            self.references.leave_field(visit);
            path.pop();
        }
    }

    /// Writes the `value` of a cell that says `(below)`.
    pub fn write_moved_text(&mut self, path: &[LabelStep<'a>], value: Node<'a>) {
        self.is_in_record = false;
        self.write_unindented(&mut path.to_vec(), ProjectedNode::new(value));
        self.is_in_record = true;
    }

    /// Writes a list item as a bullet without a key.
    pub fn write_item(&mut self, item: Node<'_>) {
        if self.context.fenced.contains(item) {
            let path = [LabelStep::Synthetic(notation::TEXT)];
            self.sink.write_fenced_field(&[Label(&path)], item);
        } else {
            let value = Inline::ItemValue(CellValue::Node(item));
            self.sink.write_line(LineKind::Bullet(0), &[value]);
        }
    }

    /// Enters `field` in the reference tracker, as a candidate if references are allowed here.
    pub fn enter_field(
        &mut self,
        path: &[LabelStep<'a>],
        field: ProjectedNode<'a, '_>,
    ) -> FieldVisit<'a> {
        let candidate = (self.context.settings.factor && self.is_in_record).then_some(field);
        self.references.enter_field(path, candidate)
    }

    /// Writes `prefix` followed by `(same as ...)`.
    pub fn write_reference(
        &mut self,
        line: LineKind,
        prefix: &[Inline<'_>],
        to: &ValueReference<'_>,
    ) {
        let target: &[Inline<'_>] = match to {
            ValueReference::Item(number) => {
                &format_numbered_name(ElementNoun::Item, Count(*number))
            }
            ValueReference::Path(path) => &[Label(path)],
        };
        let open = Literal(notation::SAME_AS);
        let parts = [Parts(prefix), open, Parts(target), Literal(")")];
        self.sink.write_line(line, &parts);
        self.references.reference_count += 1;
    }

    /// Writes the rules of the `factored` columns, each group after its introduction.
    pub fn write_column_rules(
        &mut self,
        grid: &Grid<'a>,
        factored: &[FactoredColumn<'a>],
        noun: ElementNoun,
    ) {
        let constants_intro = Literal(noun.get_constants_intro(grid.is_truncated));
        for group in factored.chunk_by(has_same_intro) {
            match group[0].rule {
                ColumnRule::Constant(_) => {
                    self.sink
                        .write_line(LineKind::Intro, &[constants_intro, Literal(":")]);
                    self.write_exact_constants(grid, group, 0);
                }
                ColumnRule::ConstantInObject { object, .. } => {
                    let label = Label(grid.get_path(&grid.objects[object].column));
                    let intro = [
                        constants_intro,
                        Literal(notation::THAT_HAS),
                        label,
                        Literal(":"),
                    ];
                    self.sink.write_line(LineKind::Intro, &intro);
                    let column = &grid.columns[group[0].column];
                    let row =
                        (0..grid.count_rows()).find(|&row| grid.get_node(column, row).is_some());
                    self.write_exact_constants(grid, group, row.unwrap_or_default());
                }
                ColumnRule::Duplicate(_) | ColumnRule::Pattern(_) => {
                    let intro = Literal(noun.get_derived_intro(grid.is_truncated));
                    self.sink.write_line(LineKind::Intro, &[intro]);
                }
            }
            for columns in group.chunk_by(|a, b| can_share_bullet(grid, a, b)) {
                self.write_rule(grid, columns, noun);
            }
        }
    }

    /// Writes those `constants` that have no exceptions, as the projection of `row` onto them.
    fn write_exact_constants(
        &mut self,
        grid: &Grid<'a>,
        constants: &[FactoredColumn<'a>],
        row: usize,
    ) {
        let exact = constants
            .iter()
            .filter(|factored| !factored.has_exceptions());
        let indexes = exact.map(|factored| factored.column);
        let mut ids = Vec::with_capacity(constants.len());
        ids.extend(grid.get_node_ids(indexes.clone(), row));
        ids.sort_unstable();
        if !grid.objects.is_empty() {
            let mut is_written = vec![false; grid.columns.len()];
            indexes.for_each(|index| is_written[index] = true);
            for object in &grid.objects {
                if is_written[object.field_columns.clone()].contains(&false) {
                    let id = grid.get_entry(&object.column, row).get_id();
                    self.incomplete_objects.extend(id);
                }
            }
            self.incomplete_objects.sort_unstable();
        }
        let mut hidden = Vec::with_capacity(grid.columns.len());
        let projection = ProjectedNode::select(grid.get_row(row), &ids, &mut hidden);
        self.is_in_record = false;
        self.write_nested_fields(projection, 0);
        self.is_in_record = true;
        self.incomplete_objects.clear();
    }

    /// Writes one bullet for `columns`, which have the same rule, and one per exception. It skips
    /// constants without exceptions, which `write_exact_constants` writes.
    fn write_rule(&mut self, grid: &Grid<'_>, columns: &[FactoredColumn<'_>], noun: ElementNoun) {
        let get_path = |index: usize| grid.get_path(&grid.columns[index]);
        let first = &columns[0];
        let pattern: Vec<_>;
        let rule: &[Inline<'_>] = match &first.rule {
            ColumnRule::Constant(value) if first.has_exceptions() => {
                &[Inline::ItemValue(CellValue::Node(*value))]
            }
            ColumnRule::Constant(_) | ColumnRule::ConstantInObject { .. } => return,
            ColumnRule::Duplicate(source) => {
                let source = Label(get_path(*source));
                &[Literal(notation::SAME_AS), source, Literal(")")]
            }
            ColumnRule::Pattern(parts) => {
                let pieces = parts.iter().map(|part| match *part {
                    PatternPart::Literal(text) => PatternSegment::Literal(text),
                    PatternPart::Column(source) => PatternSegment::Placeholder(get_path(source)),
                    PatternPart::Suffix(source) => {
                        PatternSegment::SuffixPlaceholder(get_path(source))
                    }
                });
                pattern = pieces.collect();
                &[Inline::Pattern(&pattern)]
            }
        };
        let labels = match columns {
            [_] => &[Label(get_path(first.column))][..],
            _ => &Inline::join_labels(columns.iter().map(|factored| get_path(factored.column))),
        };
        let parts = [Parts(labels), Literal(": "), Parts(rule)];
        self.sink.write_line(LineKind::Bullet(0), &parts);
        for row in first.exceptions.iter() {
            self.write_exception(grid, first.column, row, noun);
        }
    }

    fn write_exception(&mut self, grid: &Grid<'_>, column: usize, row: usize, noun: ElementNoun) {
        let row_name = match noun {
            ElementNoun::Row => format_row_name(grid, row, Inline::ItemValue),
            ElementNoun::Item => format_numbered_name(noun, Count(grid.get_row_number(row))),
        };
        let label = [Literal(notation::EXCEPT), Parts(&row_name)];
        match grid.get_value(&grid.columns[column], row) {
            CellValue::Missing => {
                let parts = [Parts(&label), Literal(": "), Literal(notation::ABSENT)];
                self.sink.write_line(LineKind::Bullet(1), &parts);
            }
            value => self.sink.write_field(1, &label, value),
        }
    }
}

fn has_same_intro(a: &FactoredColumn<'_>, b: &FactoredColumn<'_>) -> bool {
    use ColumnRule::{Constant, ConstantInObject, Duplicate, Pattern};
    match (&a.rule, &b.rule) {
        (Constant(_), Constant(_)) | (Duplicate(_) | Pattern(_), Duplicate(_) | Pattern(_)) => true,
        (ConstantInObject { object: a, .. }, ConstantInObject { object: b, .. }) => a == b,
        _ => false,
    }
}

/// Returns true if `a` and `b` have the same rule, and the same values in the same exception rows.
fn can_share_bullet(grid: &Grid<'_>, a: &FactoredColumn<'_>, b: &FactoredColumn<'_>) -> bool {
    let has_same_rule = match (&a.rule, &b.rule) {
        (ColumnRule::Duplicate(a), ColumnRule::Duplicate(b)) => a == b,
        (ColumnRule::Constant(x), ColumnRule::Constant(y)) => {
            a.has_exceptions() && x.has_same_value(*y)
        }
        _ => false,
    };
    let [a_column, b_column] = [a, b].map(|factored| &grid.columns[factored.column]);
    let mut rows = a.exceptions.iter();
    has_same_rule
        && a.exceptions == b.exceptions
        && rows.all(|row| grid.has_equal_values(a_column, b_column, row))
}
