//! What a candidate says about the omitted rows of a collection: anomalies and a summary.

use foldhash::HashSet;

use super::anomalies::{AnomalousRow, find_anomalies};
use super::findings::Findings;
use super::increments::INITIAL_CHARS;
use super::scores::{MIN_USEFUL_SCORE, SPARSE_PENALTY, Score};
use super::summary::{ColumnSummary, summarize_columns};
use crate::schema::column_statistics::{TableStatistics, is_rare};
use crate::schema::fields::{FieldId, FieldTree};
use crate::schema::row_index::RowIndex;
use crate::truncate::candidate::AnomalyTable;
use crate::truncate::truncator::{LengthLimits, TruncationPlan, Truncator};
use crate::value::{Kind, Node};

/// Only the highest-ranked columns are analyzed.
const MAX_ANALYZED_COLUMNS: usize = 24;
/// A column with a lower score is summarized only if that is a warning.
const MIN_SUMMARY_SCORE: Score = 2 * MIN_USEFUL_SCORE;
/// The length limit of the field that makes a row anomalous, which may be a message.
const ANOMALOUS_FIELD_CHARS: usize = 2 * INITIAL_CHARS;

pub(super) struct CollectionOverview<'a> {
    collection: usize,
    field: FieldId,
    /// The rows that were analyzed, from the first on.
    pub analyzed_row_count: usize,
    /// The most informative first. No row occurs twice.
    pub anomalies: Vec<AnomalousRow>,
    /// Some row contains a log that reports a failure or an anomaly.
    pub has_finding: bool,
    summaries: Vec<ColumnSummary<'a>>,
}

impl<'a> CollectionOverview<'a> {
    /// `rows` and `header` are those of the collection with the index `collection`.
    pub fn build(
        collection: usize,
        rows: &RowIndex<'a>,
        header: Option<Node<'a>>,
        fields: &FieldTree<'a>,
        findings: &Findings<'a>,
        scores: &[Score],
    ) -> Self {
        let field = fields.collection_fields[collection].unwrap_or_default();
        let row_count = rows.iter_children(0..usize::MAX).count();
        // A rarely populated field identifies anomalous rows, so it has no penalty here.
        let get_score = |id: FieldId| {
            scores[id]
                + if is_rare(fields.all[id].values.populated_count, row_count) {
                    SPARSE_PENALTY
                } else {
                    0
                }
        };
        let table = match rows.iter_children(0..usize::MAX).next() {
            Some((_, row)) if row.kind() == Kind::List => TableStatistics::compute_for_tuples(
                rows,
                field,
                row.len(),
                MAX_ANALYZED_COLUMNS,
                header,
            ),
            _ => TableStatistics::compute_for_fields(
                rows,
                fields,
                &select_columns(fields, collection, get_score),
            ),
        };

        let reports = findings
            .iter_reports()
            .filter(|finding| fields.all[finding.message.field].collection == Some(collection));
        let mut anomalies: Vec<_> = reports
            .filter_map(|finding| {
                Some(AnomalousRow {
                    row_index: finding.message.row_index?,
                    cause: finding.limit_id,
                })
            })
            .collect();
        let has_finding = !anomalies.is_empty();
        anomalies.extend(find_anomalies(&table));
        let mut seen_rows = HashSet::default();
        anomalies.retain(|anomaly| seen_rows.insert(anomaly.row_index));
        Self {
            collection,
            field,
            analyzed_row_count: row_count,
            anomalies,
            has_finding,
            summaries: summarize_columns(&table, fields, |column| {
                column.tuple_column.is_some() || get_score(column.field) >= MIN_SUMMARY_SCORE
            }),
        }
    }

    /// The first summaries that fit in `max_bytes`. Warnings may take twice that, and the first
    /// warning is always included.
    pub fn select_summaries(
        &self,
        max_bytes: usize,
        is_warnings_only: bool,
    ) -> &[ColumnSummary<'a>] {
        let mut total_bytes = 0;
        let fitting = self
            .summaries
            .iter()
            .enumerate()
            .take_while(|&(index, summary)| {
                total_bytes += summary.estimated_bytes;
                if summary.is_warning {
                    index == 0 || total_bytes <= 2 * max_bytes
                } else {
                    !is_warnings_only && total_bytes <= max_bytes
                }
            });
        &self.summaries[..fitting.count()]
    }

    /// Copies those of the first `max_count` anomalous rows that `plan` does not show. They have the
    /// fields of `plan`, and those that make them anomalous.
    pub fn build_anomaly_table<'t>(
        &self,
        truncator: &Truncator<'t>,
        plan: TruncationPlan<'_>,
        max_count: usize,
    ) -> Option<AnomalyTable<'t>> {
        let LengthLimits::PerField(limits) = plan.length_limits else {
            return None;
        };
        let row_index = truncator.window.row_indexes[self.collection].as_ref()?;
        let mut limits = limits.clone();
        let mut rows = Vec::new();
        for anomaly in self
            .anomalies
            .iter()
            .take(max_count)
            .filter(|anomaly| anomaly.row_index >= plan.row_count)
        {
            limits.raise(anomaly.cause, ANOMALOUS_FIELD_CHARS);
            rows.extend(row_index.iter_children(anomaly.row_index..anomaly.row_index + 1));
        }
        rows.sort_unstable_by_key(|&(index, _)| index);
        let length_limits = LengthLimits::PerField(&limits);
        (!rows.is_empty()).then(|| AnomalyTable {
            collection: self.collection,
            row_count: rows.len(),
            rows: truncator.copy_rows(
                self.collection,
                self.field,
                &rows,
                TruncationPlan {
                    length_limits,
                    ..plan
                },
            ),
        })
    }
}

/// The populated fields of `collection` that are worth analyzing, the best first.
fn select_columns(
    fields: &FieldTree<'_>,
    collection: usize,
    get_score: impl Fn(FieldId) -> Score,
) -> Vec<FieldId> {
    let is_candidate = |&id: &FieldId| {
        let field = &fields.all[id];
        field.collection == Some(collection)
            && field.values.populated_count > 0
            && get_score(id) >= MIN_USEFUL_SCORE / 2
    };
    let mut ids: Vec<_> = (0..fields.all.len()).filter(is_candidate).collect();
    ids.sort_by_key(|&id| -get_score(id));
    ids.truncate(MAX_ANALYZED_COLUMNS);
    ids
}
