//! Chooses the form of an object: bullets for its small fields, then a section per large field.

use super::context::LayoutContext;
use super::cost;
use super::inline::{LabelStep, exceeds_placeholder_limit};
use super::limits::fits_inline;
use super::limits::{MAX_CELL_CHARS, MAX_INLINE_OBJECT_BYTES};
use super::projection::ProjectedNode;
use super::rules::url_patterns::is_valid_literal;
use crate::capture::MAX_RECORD_FIELDS;
use crate::schema::key_names::KeyName;
use crate::schema::scalars::is_link;
use crate::schema::shapes::HeaderTable;
use crate::schema::shapes::ItemShape;
use crate::schema::shapes::PairList;
use crate::value::{Kind, Node, NodeTag};

/// A larger object or matrix gets a section.
const MAX_BULLET_NODES: usize = 12;
/// The size of the largest list that is written on the same line as its key.
const MAX_INLINE_LIST_BYTES: usize = 200;
/// Scalars up to this mean size, such as words and numbers, share one line however many they are.
const MAX_INLINE_ITEM_MEAN_BYTES: usize = 48;
/// This many fields with the same blank value share one bullet.
const MIN_GROUPED_BLANKS: usize = 3;
/// An object with fewer URLs is not searched for derived ones.
const MIN_SIBLING_URLS: usize = 3;
/// Each URL is compared with every base URL, so this keeps the work linear.
const MAX_BASE_URLS: usize = 6;

/// What the writer must know about the fields of an object before it writes the first.
#[derive(Default)]
pub(super) struct ObjectPlan<'a, 'h> {
    /// In field order.
    pub sections: Vec<ProjectedNode<'a, 'h>>,
    /// If set, its `rows` field is one of `sections`.
    pub header_table: Option<HeaderTable<'a>>,
    /// The `columns` field of `header_table`, if the table's header makes it redundant.
    header_field: Option<Node<'a>>,
    pub has_bullets: bool,
    /// The set of [`Kind`]s, one bit each, whose blank values share a bullet.
    pub grouped_blank_kinds: u8,
    /// In field order.
    pub derived_urls: Vec<DerivedUrl<'a>>,
    /// The bases of `derived_urls`, which must be written verbatim.
    pub base_urls: Vec<Node<'a>>,
}

impl<'a, 'h> ObjectPlan<'a, 'h> {
    /// `allows_sections` is false if no heading may follow, so that every field must be a bullet.
    pub fn build(
        object: ProjectedNode<'a, 'h>,
        context: &LayoutContext<'_>,
        allows_sections: bool,
    ) -> Self {
        let mut plan = Self::default();
        let fields = object.get_children().map(|field| field.node);
        if allows_sections
            && let Some(table) = HeaderTable::detect_rectangular(object.node)
            && fields.clone().any(|field| field.id() == table.rows.id())
        {
            plan.header_table = Some(table);
            plan.header_field = table.has_only_names().then_some(table.columns);
        }
        let mut blank_counts = [0; u8::BITS as usize];
        let mut url_count = 0;
        for field in object.get_children() {
            let node = field.node;
            if node.node_count() > 1 && allows_sections {
                if plan.is_header_field(node) {
                    continue;
                }
                if plan.get_header_table(node).is_some() || needs_section(field, context) {
                    plan.sections.push(field);
                    continue;
                }
            }
            plan.has_bullets = true;
            url_count += usize::from(is_link(node));
            if node.is_blank() && context.settings.factor {
                let kind_bit = node.kind() as u8;
                let blank_count = &mut blank_counts[kind_bit.trailing_zeros() as usize];
                *blank_count += 1;
                if *blank_count == MIN_GROUPED_BLANKS {
                    plan.grouped_blank_kinds |= kind_bit;
                }
            }
        }
        if url_count >= MIN_SIBLING_URLS && context.settings.factor {
            let urls = fields.filter(|&node| is_link(node) && !context.fenced.contains(node));
            plan.derive_urls(urls.collect());
        }
        plan
    }

    #[inline]
    pub fn is_header_field(&self, field: Node<'_>) -> bool {
        self.header_field
            .is_some_and(|node| node.id() == field.id())
    }

    /// Returns `header_table` if `field` contains its rows.
    pub fn get_header_table(&self, field: Node<'_>) -> Option<HeaderTable<'a>> {
        self.header_table
            .filter(|table| table.rows.id() == field.id())
    }

    /// Sets `derived_urls` and `base_urls` from the sibling `urls`, if that saves enough in total.
    fn derive_urls(&mut self, mut urls: Vec<Node<'a>>) {
        // A base is no longer than a URL derived from it, so shorter URLs are decided first.
        urls.sort_by_key(|url| url.span().len());
        let mut bases = Vec::with_capacity(MAX_BASE_URLS);
        let mut derived = Vec::new();
        let mut total_saving = 0;
        for url in urls {
            let mut longest_first = bases.iter().rev();
            if let Some(&(base, saving)) = longest_first.find(|&&(base, _)| can_derive(url, base)) {
                derived.push(DerivedUrl { url, base });
                total_saving += saving;
            } else if bases.len() < MAX_BASE_URLS
                && !exceeds_placeholder_limit(&[LabelStep::from_field(url)])
            {
                let placeholder_cost = cost::estimate_placeholder(&[LabelStep::from_field(url)]);
                let saving = cost::estimate_text(url.bytes()).saturating_sub(placeholder_cost);
                bases.extend((saving > 0).then_some((url, saving)));
            }
        }
        if total_saving >= cost::MIN_RULE_SAVING {
            derived.sort_unstable_by_key(|derived| derived.url.id());
            bases.retain(|(base, _)| derived.iter().any(|url| url.base.id() == base.id()));
            self.base_urls = bases.into_iter().map(|(base, _)| base).collect();
            self.derived_urls = derived;
        }
    }
}

/// A URL that is written as a sibling field and a suffix, such as `${url}/followers`.
#[derive(Clone, Copy)]
pub(super) struct DerivedUrl<'a> {
    pub url: Node<'a>,
    pub base: Node<'a>,
}

impl<'a> DerivedUrl<'a> {
    pub fn get_suffix(self) -> &'a str {
        &self.url.text()[self.base.span().len()..]
    }
}

/// Returns true if `url` is `base` plus a valid literal that starts at a URL component boundary.
fn can_derive(url: Node<'_>, base: Node<'_>) -> bool {
    url.text().strip_prefix(base.text()).is_some_and(|suffix| {
        (suffix.is_empty() || suffix.starts_with(['/', '?', '#', '.', '{']))
            && is_valid_literal(suffix)
            && !suffix.ends_with(' ')
            && !KeyName::parse(url.key()).is_verbatim()
    })
}

/// Returns true if `list` consists of name-value pairs that fit on one line as fields.
pub(super) fn is_inline_pair_list(list: Node<'_>, context: &LayoutContext<'_>) -> bool {
    context.settings.factor
        && list.len() > 1
        && PairList::detect(list)
            .is_some_and(|pairs| pairs.estimate_inline_bytes() <= MAX_CELL_CHARS)
        && !context.fenced.has_any_in(list)
}

/// Returns true if `field` is too large for a bullet, or contains a value that is.
pub(super) fn needs_section(field: ProjectedNode<'_, '_>, context: &LayoutContext<'_>) -> bool {
    let node = field.node;
    if node.node_count() == 1 || node.kind() == Kind::TruncatedText {
        false
    } else if node.tag() == NodeTag::Numbered || context.fenced.has_any_in(node) {
        true
    } else if field.has_hidden_nodes() {
        field.count_visible_nodes() > MAX_BULLET_NODES || contains_section(field, context)
    } else if node.kind() == Kind::List {
        !is_inline_pair_list(node, context) && is_long_list(node)
    } else if node.total_child_count() > MAX_RECORD_FIELDS {
        true
    } else if node.is_flat() {
        node.node_count() > MAX_BULLET_NODES && !is_inline_object(node, context)
    } else {
        node.node_count() > MAX_BULLET_NODES
            || contains_section(field, context)
            || HeaderTable::detect_rectangular(node).is_some()
    }
}

/// Returns true if `object` may be written on the same line as its key.
pub(super) fn is_inline_object(object: Node<'_>, context: &LayoutContext<'_>) -> bool {
    context.settings.inlines_objects && fits_inline(object, MAX_INLINE_OBJECT_BYTES)
}

fn contains_section(field: ProjectedNode<'_, '_>, context: &LayoutContext<'_>) -> bool {
    field
        .get_children()
        .any(|child| needs_section(child, context))
}

fn is_long_list(list: Node<'_>) -> bool {
    let item_count = list.present_child_count();
    // Fast path: this many nodes exceed `MAX_INLINE_LIST_BYTES`, whatever they contain.
    if item_count > 1 && !list.is_flat() && list.node_count() > MAX_INLINE_LIST_BYTES / 2 + 1 {
        return true;
    }
    match ItemShape::from_list(list) {
        ItemShape::Records => list.len() > 1 || !fits_inline(list, MAX_INLINE_LIST_BYTES),
        ItemShape::Matrix => list.node_count() > MAX_BULLET_NODES,
        ItemShape::Other => {
            let inline_bytes = list.estimate_inline_bytes();
            item_count > 0
                && inline_bytes > MAX_INLINE_LIST_BYTES
                && (!list.is_flat() || inline_bytes > MAX_INLINE_ITEM_MEAN_BYTES * item_count)
        }
    }
}
