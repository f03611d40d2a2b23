//! The length limit of each field under one plan.

use super::findings::Findings;
use super::increments::INITIAL_CHARS;
use crate::schema::fields::{FieldId, FieldTree, ROOT_FIELD};
use crate::value::{Node, NodeId};

/// The id of a field or, from the number of fields on, of a finding that has its own limit.
pub(super) type LimitId = usize;

#[derive(Clone)]
pub(in crate::truncate) struct FieldLimits<'a> {
    fields: &'a FieldTree<'a>,
    findings: &'a Findings<'a>,
    /// By [`LimitId`]. A field with the limit 0 is omitted.
    max_chars: Vec<usize>,
    /// A nested list that contains a failure shows only the items that report one.
    pub omits_passing_items: bool,
}

impl<'a> FieldLimits<'a> {
    /// Limits that show only the root.
    pub(super) fn new(fields: &'a FieldTree<'a>, findings: &'a Findings<'a>) -> Self {
        let mut max_chars = vec![0; fields.all.len() + findings.all.len()];
        max_chars[ROOT_FIELD] = INITIAL_CHARS;
        Self {
            fields,
            findings,
            max_chars,
            omits_passing_items: false,
        }
    }

    pub(super) fn without_passing_items(&self) -> Self {
        Self {
            omits_passing_items: true,
            ..self.clone()
        }
    }

    #[inline]
    pub fn get_max_chars(&self, id: LimitId) -> usize {
        self.max_chars[self.resolve(id)]
    }

    /// The rows of a tree have the same fields at every depth, since they are one table.
    #[inline]
    fn resolve(&self, id: LimitId) -> LimitId {
        self.fields
            .all
            .get(id)
            .map_or(id, |field| field.representative)
    }

    /// Raises the limit `id` to at least `max_chars`, and shows the fields that lead to it.
    pub(super) fn raise(&mut self, id: LimitId, max_chars: usize) {
        let field_count = self.fields.all.len();
        let shared_id = self.resolve(id);
        self.max_chars[shared_id] = self.max_chars[shared_id].max(max_chars);
        if let Some(index) = id.checked_sub(field_count) {
            return self.raise(self.findings.all[index].message.field, INITIAL_CHARS);
        }
        for (finding, own_limit) in self
            .findings
            .all
            .iter()
            .zip(&mut self.max_chars[field_count..])
        {
            if finding.message.field == id {
                *own_limit = max_chars.max(*own_limit);
            }
        }
        let mut ancestor = id;
        while ancestor != ROOT_FIELD {
            ancestor = self.fields.all[ancestor].parent;
            let limit = &mut self.max_chars[self.fields.all[ancestor].representative];
            *limit = INITIAL_CHARS.max(*limit);
        }
    }

    /// Finds the limit of `child`, in an object whose field is `parent`.
    #[inline]
    pub fn find_child(&self, parent: FieldId, child: Node<'_>) -> Option<LimitId> {
        let finding = self
            .findings
            .all
            .iter()
            .find(|finding| finding.message.node.id() == child.id());
        finding
            .map(|finding| finding.limit_id)
            .or_else(|| self.fields.find_child(parent, child))
    }

    /// Whether `node` contains a value that reports a failure or an anomaly.
    pub fn contains_failure(&self, node: Node<'_>) -> bool {
        let contains_any = |sorted_ids: &[NodeId]| {
            let index = sorted_ids.partition_point(|&id| id < node.id());
            sorted_ids.get(index).is_some_and(|&id| node.contains(id))
        };
        contains_any(&self.fields.failures)
            || self
                .findings
                .iter_reports()
                .any(|finding| node.contains(finding.message.node.id()))
    }
}
