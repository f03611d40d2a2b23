//! Applies a plan: copies a value with only the rows, fields and lines that the plan keeps.
//!
//! The copy is laid out from scratch, so layout needs no code for budgets. Gaps stand for omitted
//! items, and the omissions are counted during the copy.

use std::cell::RefCell;
use std::ops::Range;

use foldhash::HashMap;

use super::checker::BudgetChecker;
use super::excerpt::{TextEnds, build_excerpt};
use super::notice::OmissionCounts;
use super::ranked::FieldLimits;
use super::shorten::{LongText, MIN_OMITTED_CHARS, ShortenOptions, ShortenedText};
use super::window::RowWindow;
use crate::capture::{Keep, MAX_RECORD_FIELDS, MAX_SHORT_LIST_ITEMS};
use crate::schema::fields::{FieldId, ROOT_FIELD};
use crate::schema::scalars::MAX_WORD_BYTES;
use crate::schema::shapes::{RecordTree, has_items, is_column_names_key};
use crate::text::LineIndex;
use crate::value::{Kind, Node, NodeId, NodeTag, ValueBuilder};

/// A length limit allows one item of a nested list for each this many characters.
pub(super) const CHARS_PER_ITEM: usize = 20;

#[derive(Clone, Copy)]
pub(super) struct TruncationPlan<'p> {
    /// The rows to show of each collection.
    pub row_count: usize,
    /// The first this many paths of `low_priority` are dropped.
    pub dropped_path_count: usize,
    /// Base64 is replaced by its type and size.
    pub drops_blobs: bool,
    pub length_limits: LengthLimits<'p>,
}

/// The maximum characters of each string, which also bound the items of each nested list.
#[derive(Clone, Copy)]
pub(super) enum LengthLimits<'p> {
    /// Every field is kept.
    Uniform {
        row_chars: usize,
        envelope_chars: usize,
    },
    PerField(&'p FieldLimits<'p>),
}

impl LengthLimits<'_> {
    pub const NONE: Self = Self::Uniform {
        row_chars: usize::MAX,
        envelope_chars: usize::MAX,
    };
}

/// A truncated copy of a value, and what it lacks.
pub(super) struct TruncatedValue<'a> {
    pub value: ValueBuilder<'a>,
    /// One for each collection.
    pub shown: Vec<ShownRows>,
    /// The rows of the value's tree that are shown, at all depths.
    pub shown_tree_rows: usize,
    pub omitted: OmissionCounts,
    pub excerpts: Vec<ExcerptCounts>,
    /// For each dropped field, the index of its path in `low_priority`.
    pub dropped_paths: Vec<usize>,
}

/// How much of a collection is shown.
#[derive(Clone)]
pub(super) enum ShownRows {
    Count(usize),
    /// The bytes at the two ends of a shortened string.
    Ends(TextEnds),
}

/// A string that is shown as an excerpt of its lines.
pub(super) struct ExcerptCounts {
    pub node: NodeId,
    pub shown_count: usize,
    pub line_count: usize,
}

/// Applies any number of plans to one value.
pub(super) struct Truncator<'a> {
    pub window: RowWindow<'a>,
    pub checker: &'a BudgetChecker<'a>,
    /// Set only for ranked truncation, for which capture skips no rows of a tree.
    pub tree: Option<RecordTree<'a>>,
    long_texts: RefCell<HashMap<NodeId, LongText<'a>>>,
}

impl<'a> Truncator<'a> {
    pub fn new(window: RowWindow<'a>, checker: &'a BudgetChecker<'a>) -> Self {
        let root = window.collections.root;
        Self {
            tree: window
                .budget
                .is_ranked()
                .then(|| RecordTree::detect(root))
                .flatten(),
            window,
            checker,
            long_texts: RefCell::default(),
        }
    }

    pub fn build_empty(&self) -> TruncatedValue<'a> {
        TruncatedValue {
            value: ValueBuilder::new(self.window.collections.root.view),
            shown: vec![ShownRows::Count(0); self.window.collections.all.len()],
            shown_tree_rows: 0,
            omitted: OmissionCounts::default(),
            excerpts: Vec::new(),
            dropped_paths: Vec::new(),
        }
    }

    pub fn apply(&self, plan: TruncationPlan<'_>) -> TruncatedValue<'a> {
        let mut copier = Copier::new(self, plan);
        copier.copy_node(
            self.window.collections.root,
            CopyScope::new(ROOT_FIELD, Region::Envelope),
        );
        copier.out
    }

    /// Copies only `rows` of `collection`, whose field is `field`. `rows` are in document order.
    pub fn copy_rows(
        &self,
        collection: usize,
        field: FieldId,
        rows: &[(usize, Node<'a>)],
        plan: TruncationPlan<'_>,
    ) -> TruncatedValue<'a> {
        let mut copier = Copier::new(self, plan);
        let node = self.window.collections.all[collection].node;
        let scope = CopyScope::new(field, Region::Row);
        if node.kind() == Kind::Object {
            copier.copy_items(node, node.tag(), rows.iter().copied(), rows.len(), scope);
            return copier.out;
        }
        // Rows that are lists need the names of their columns.
        let has_list_rows = node
            .items()
            .next()
            .is_some_and(|row| row.kind() == Kind::List);
        let header = self
            .window
            .collections
            .get_header(collection)
            .filter(|_| has_list_rows);
        let wrapper = header.map(|header| {
            let wrapper = copier.out.value.open_object();
            copier.out.value.copy(header);
            wrapper
        });
        copier.copy_items(
            node,
            NodeTag::Numbered,
            rows.iter().copied(),
            node.total_child_count(),
            scope,
        );
        if let Some(wrapper) = wrapper {
            copier.out.value.close(wrapper);
        }
        copier.out
    }

    fn is_tree_list(&self, node: Node<'_>) -> bool {
        self.tree
            .as_ref()
            .is_some_and(|tree| tree.contains_list(node))
    }
}

/// Where in the value a node is.
#[derive(Clone, Copy)]
struct CopyScope {
    /// The id of its length limit in [`FieldLimits`].
    field: FieldId,
    region: Region,
    is_list_item: bool,
}

impl CopyScope {
    fn new(field: FieldId, region: Region) -> Self {
        Self {
            field,
            region,
            is_list_item: false,
        }
    }

    fn with_region(self, region: Region) -> Self {
        Self { region, ..self }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Region {
    Envelope,
    /// Inside a list of the envelope.
    EnvelopeItem,
    /// Inside the names of columns, which are never shortened.
    Header,
    Row,
}

/// The state of applying one plan.
struct Copier<'c, 'a> {
    truncator: &'c Truncator<'a>,
    window: &'c RowWindow<'a>,
    plan: TruncationPlan<'c>,
    out: TruncatedValue<'a>,
}

impl<'c, 'a> Copier<'c, 'a> {
    fn new(truncator: &'c Truncator<'a>, plan: TruncationPlan<'c>) -> Self {
        Self {
            truncator,
            window: &truncator.window,
            plan,
            out: truncator.build_empty(),
        }
    }

    fn get_max_chars(&self, scope: CopyScope) -> usize {
        match (self.plan.length_limits, scope.region) {
            (_, Region::Header) => usize::MAX,
            (LengthLimits::PerField(limits), _) => limits.get_max_chars(scope.field),
            (LengthLimits::Uniform { row_chars, .. }, Region::Row) => row_chars,
            (LengthLimits::Uniform { envelope_chars, .. }, _) => envelope_chars,
        }
    }

    /// Most nodes are short scalars, which no plan changes.
    #[inline(always)]
    fn copy_node(&mut self, node: Node<'a>, scope: CopyScope) {
        if node.kind().is_scalar() && node.text_len() <= MIN_OMITTED_CHARS {
            self.out.value.copy(node);
        } else {
            self.copy_node_slow(node, scope);
        }
    }

    fn copy_node_slow(&mut self, node: Node<'a>, mut scope: CopyScope) {
        if scope.region == Region::Envelope {
            if let Some(collection) = self.window.collections.find_index(node) {
                self.out.shown[collection] = self.copy_collection(node, collection, scope);
                return;
            }
            if self.window.collections.is_header(node) {
                scope.region = Region::Header;
            }
        }
        match node.kind() {
            Kind::Text => _ = self.copy_text(node, scope),
            kind if kind.is_scalar() => self.out.value.copy(node),
            _ if has_items(node) => _ = self.copy_nested_items(node, scope),
            _ => self.copy_record(node, scope),
        }
    }

    fn copy_collection(
        &mut self,
        node: Node<'a>,
        collection: usize,
        scope: CopyScope,
    ) -> ShownRows {
        let window = self.window;
        let row_count = window.collections.all[collection].row_count;
        if let Some(rows) = &window.row_indexes[collection] {
            let scope = scope.with_region(Region::Row);
            return ShownRows::Count(match rows.get_lines() {
                Some(lines) => self.copy_lines(
                    node,
                    lines,
                    window.select_ranges(collection, self.plan.row_count),
                    scope,
                ),
                None => self.copy_items(
                    node,
                    node.tag(),
                    window.iter_rows(collection, self.plan.row_count),
                    row_count,
                    scope,
                ),
            });
        }
        let first_id = self.out.value.node_count();
        match node.kind() {
            Kind::Text => {
                return self
                    .copy_text(node, scope)
                    .map_or(ShownRows::Count(row_count), ShownRows::Ends);
            }
            Kind::List => return ShownRows::Count(self.copy_nested_items(node, scope)),
            _ if has_items(node) => _ = self.copy_nested_items(node, scope),
            _ => self.copy_record(node, scope),
        }
        // Unless an object is shown in full, paging has to start at its first field.
        let is_complete = self.out.value.node_count() - first_id == node.node_count()
            && self.out.excerpts.is_empty();
        ShownRows::Count(if is_complete { row_count } else { 0 })
    }

    /// Copies the container `node` with only `items`, out of `total_count`, and counts them.
    fn copy_items(
        &mut self,
        node: Node<'a>,
        tag: NodeTag,
        items: impl Iterator<Item = (usize, Node<'a>)>,
        total_count: usize,
        scope: CopyScope,
    ) -> usize {
        let is_list = node.kind() == Kind::List;
        let container = self.out.value.open_tagged(node, tag);
        let mut item_count = 0;
        let mut next_index = 0;
        for (index, item) in items {
            item_count += 1;
            if self.drop_if_low_priority(item) {
                continue;
            }
            if is_list {
                self.out.value.push_gap(index - next_index);
                next_index = index + 1;
            }
            let item_id = self.out.value.node_count();
            self.copy_node(
                item,
                CopyScope {
                    is_list_item: is_list,
                    ..scope
                },
            );
            if self.out.value.node_count() == item_id {
                // An item keeps its index, even if none of its fields is shown.
                let record = self.out.value.open(item);
                self.out.value.push_gap(item.len());
                self.out.value.close(record);
            }
        }
        self.out
            .value
            .push_gap(total_count - if is_list { next_index } else { item_count });
        self.out.value.close(container);
        if self.truncator.is_tree_list(node) {
            self.out.shown_tree_rows += item_count;
        }
        item_count
    }

    /// Copies some items of a list or map that is not truncated by row. Returns the number of its
    /// leading items that are shown.
    fn copy_nested_items(&mut self, node: Node<'a>, scope: CopyScope) -> usize {
        let total_count = node.total_child_count();
        let count = self.count_nested_items(node, scope);
        let limits = match self.plan.length_limits {
            LengthLimits::PerField(limits)
                if self.window.budget.is_ranked() && limits.contains_failure(node) =>
            {
                Some(limits)
            }
            _ => None,
        };
        let omits_passing_items = limits.is_some_and(|limits| limits.omits_passing_items);
        let range_count = if omits_passing_items { 0 } else { count };
        let ranges = self
            .window
            .budget
            .keep
            .select_ranges(total_count, 0, range_count);
        let end = if limits.is_some() || !ranges[1].is_empty() {
            total_count
        } else {
            ranges[0].end
        };
        // Up to `count` further items are shown if they report a failure.
        let mut failure_count = 0;
        let mut leading_count = 0;
        let items = node
            .indexed_items()
            .take_while(|&(index, _)| index < end)
            .filter(|&(index, item)| {
                let is_in_range = ranges.iter().any(|range| range.contains(&index));
                let is_failure = !is_in_range
                    && failure_count < count
                    && limits.is_some_and(|limits| limits.contains_failure(item));
                failure_count += usize::from(is_failure);
                leading_count += usize::from((is_in_range || is_failure) && index == leading_count);
                is_in_range || is_failure
            });
        let scope = match scope.region {
            // A list of a single row may contain a collection.
            Region::Envelope if total_count > 1 => scope.with_region(Region::EnvelopeItem),
            _ => scope,
        };
        let omitted_count =
            total_count - self.copy_items(node, node.tag(), items, total_count, scope);
        match node.kind() {
            Kind::List if self.truncator.is_tree_list(node) => {}
            Kind::List => self.out.omitted.items += omitted_count,
            _ => self.out.omitted.fields += omitted_count,
        }
        leading_count
    }

    /// The number of items of the nested list or map `node` that the plan allows.
    fn count_nested_items(&self, node: Node<'a>, scope: CopyScope) -> usize {
        let budget = self.window.budget;
        let total_count = node.total_child_count();
        let max_chars = self.get_max_chars(scope);
        let mut count = (max_chars / CHARS_PER_ITEM).max(1);
        let is_small = || {
            total_count <= MAX_SHORT_LIST_ITEMS
                && node.estimate_inline_bytes() <= max_chars.saturating_add(MIN_OMITTED_CHARS)
        };
        // A row that is a list, or the names of its columns, is useless with cells missing.
        let is_table_row = || {
            total_count <= MAX_RECORD_FIELDS
                && (scope.is_list_item || is_column_names_key(node.key()))
        };
        // A gap is as long as one or two items.
        if total_count.saturating_sub(count) <= 2 || is_small() || is_table_row() {
            count = total_count;
        }
        let is_outermost = scope.region == Region::Envelope
            && (total_count > MAX_SHORT_LIST_ITEMS || !node.is_flat());
        match budget.max_rows {
            Some(max_rows) if is_outermost && budget.offset.is_none() => count.min(max_rows),
            _ => count,
        }
    }

    /// Adds nothing if the plan omits all fields of `record`, unless it is the root.
    fn copy_record(&mut self, record: Node<'a>, scope: CopyScope) {
        let record_id = self.out.value.node_count();
        let container = self.out.value.open(record);
        let mut has_candidate_fields = false;
        for child in record.items() {
            if self.drop_if_low_priority(child) {
                continue;
            }
            has_candidate_fields = true;
            if let Some(field) = self.find_shown_field(scope.field, child) {
                self.copy_node(child, CopyScope::new(field, scope.region));
            } else if self
                .truncator
                .tree
                .as_ref()
                .is_some_and(|tree| tree.is_children_field(child))
            {
                // Without this gap, an inner node of a tree would read as a leaf.
                self.copy_items(
                    child,
                    child.tag(),
                    std::iter::empty(),
                    child.total_child_count(),
                    scope,
                );
            }
        }
        if has_candidate_fields && record_id > 0 && self.out.value.node_count() == record_id + 1 {
            self.out.value.discard(container);
        } else {
            self.out.value.close(container);
        }
    }

    /// The field of `child`, or `None` if the plan omits it.
    #[inline]
    fn find_shown_field(&mut self, parent: FieldId, child: Node<'_>) -> Option<FieldId> {
        let LengthLimits::PerField(limits) = self.plan.length_limits else {
            return Some(ROOT_FIELD);
        };
        let field = limits.find_child(parent, child);
        // The notice names the ranked fields that are omitted, and can only count the others.
        self.out.omitted.fields += usize::from(field.is_none());
        field.filter(|&field| limits.get_max_chars(field) > 0)
    }

    /// Returns true, and records it, if the plan drops the path of `low_priority` that names `field`.
    #[inline]
    fn drop_if_low_priority(&mut self, field: Node<'_>) -> bool {
        let path_index = self
            .window
            .find_low_priority_path(field)
            .filter(|&index| index < self.plan.dropped_path_count);
        self.out.dropped_paths.extend(path_index);
        path_index.is_some()
    }

    /// If the string `node` is shortened, returns the bytes that are shown at its ends.
    #[inline]
    fn copy_text(&mut self, node: Node<'a>, scope: CopyScope) -> Option<TextEnds> {
        let max_chars = self.get_max_chars(scope);
        let may_be_blob = self.plan.drops_blobs && node.text_len() > MAX_WORD_BYTES;
        let is_too_long = node.text_len() > max_chars.saturating_add(MIN_OMITTED_CHARS);
        let shortened = (is_too_long || may_be_blob)
            .then(|| self.shorten_text(node, max_chars, scope))
            .flatten();
        let Some(shortened) = shortened else {
            self.out.value.copy(node);
            return None;
        };
        Some(self.push_shortened_text(node, node.text(), shortened))
    }

    fn shorten_text(
        &self,
        node: Node<'a>,
        max_chars: usize,
        scope: CopyScope,
    ) -> Option<ShortenedText<'a>> {
        let checker = self.truncator.checker;
        let options = ShortenOptions {
            keep: checker.budget.keep,
            drops_blobs: self.plan.drops_blobs,
            max_log_bytes: checker
                .budget
                .is_ranked()
                .then(|| checker.max_excerpt_bytes()),
            is_in_row: scope.region != Region::Envelope,
        };
        let mut long_texts = self.truncator.long_texts.borrow_mut();
        let long_text = long_texts
            .entry(node.id())
            .or_insert_with(|| LongText::from_node(node, checker));
        long_text.shorten(max_chars, options)
    }

    /// Adds what is kept of `text` in place of `node`, and returns the bytes shown at its ends.
    fn push_shortened_text(
        &mut self,
        node: Node<'a>,
        text: &str,
        shortened: ShortenedText<'_>,
    ) -> TextEnds {
        match shortened {
            ShortenedText::Blob(blob) => {
                self.out.omitted.chars += text.len();
                self.out.value.push_truncated_text(
                    node,
                    [blob.media_type, ""],
                    blob.decoded_len,
                    NodeTag::Bytes,
                );
                [0..0, text.len()..text.len()]
            }
            ShortenedText::Ends {
                ends,
                omitted_chars,
            } => {
                self.out.omitted.chars += omitted_chars;
                let parts = ends.clone().map(|range| &text[range]);
                self.out
                    .value
                    .push_truncated_text(node, parts, omitted_chars, NodeTag::None);
                ends
            }
            ShortenedText::Lines {
                excerpt,
                shown_count,
                line_count,
                ends,
            } => {
                self.out.excerpts.push(ExcerptCounts {
                    node: node.id(),
                    shown_count,
                    line_count,
                });
                self.out.value.push_text(node, &excerpt, NodeTag::Excerpt);
                ends
            }
        }
    }

    /// Copies the `lines` of the string `node` that are in `ranges`, and counts them.
    fn copy_lines(
        &mut self,
        node: Node<'a>,
        lines: &LineIndex<'_>,
        ranges: [Range<usize>; 2],
        scope: CopyScope,
    ) -> usize {
        let line_count = ranges[0].len() + ranges[1].len();
        let page = build_excerpt(
            lines.text,
            ranges.map(|range| lines.byte_range(range)),
            false,
        );
        // A page has at least one line, so it must be able to show a part of that.
        let options = ShortenOptions {
            keep: Keep::Head,
            drops_blobs: false,
            max_log_bytes: None,
            is_in_row: true,
        };
        let partial_line = (line_count == 1)
            .then(|| LongText::new(&page).shorten(self.get_max_chars(scope), options));
        match partial_line.flatten() {
            Some(shortened) => _ = self.push_shortened_text(node, &page, shortened),
            None if line_count == lines.len() => self.out.value.copy(node),
            None => self.out.value.push_text(node, &page, NodeTag::Excerpt),
        }
        line_count
    }
}
