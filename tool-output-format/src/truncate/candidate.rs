//! Turns a plan into a candidate: applies it, builds its notice, and has it evaluated.

use super::checker::BudgetChecker;
use super::evaluator::CandidateEvaluator;
use super::excerpt::count_shown_pieces;
use super::formatted::{Formatted, PageProgress};
use super::notice::{CollectionCounts, RowNoun, TruncationNotice, Verbosity};
use super::truncator::{LengthLimits, ShownRows, TruncatedValue, TruncationPlan, Truncator};
use super::window::RowWindow;
use crate::document::DocumentPart;
use crate::layout::{Inline, LabelStep};
use crate::schema::collections::RowUnit;
use crate::value::{Kind, Node, Position};

pub(super) struct CandidateBuilder<'a> {
    pub truncator: Truncator<'a>,
    evaluator: CandidateEvaluator<'a>,
    /// The path of each collection.
    paths: Vec<Vec<LabelStep<'a>>>,
}

/// The anomalous rows of a collection, which follow the value as a table of their own.
pub(super) struct AnomalyTable<'a> {
    pub collection: usize,
    pub row_count: usize,
    pub rows: TruncatedValue<'a>,
}

impl<'a> CandidateBuilder<'a> {
    pub fn new(window: RowWindow<'a>, evaluator: CandidateEvaluator<'a>) -> Self {
        let collections = &window.collections;
        let build_path = |collection| {
            collections
                .get_path(collection)
                .into_iter()
                .map(LabelStep::from_field)
                .collect()
        };
        Self {
            paths: collections.all.iter().map(build_path).collect(),
            truncator: Truncator::new(window, evaluator.checker),
            evaluator,
        }
    }

    pub fn window(&self) -> &RowWindow<'a> {
        &self.truncator.window
    }

    pub fn checker(&self) -> &'a BudgetChecker<'a> {
        self.evaluator.checker
    }

    /// Renders `plan` with its notice. Returns `None` if that exceeds the budget.
    pub fn try_plan(&self, plan: TruncationPlan<'_>, verbosity: Verbosity) -> Option<Formatted> {
        let truncated = self.truncator.apply(plan);
        self.try_render(&truncated, &[], &self.build_notice(&truncated), verbosity)
    }

    /// Tries all selected rows, unshortened, dropping as few paths of `low_priority` as possible.
    pub fn fit_all_selected_rows(
        &self,
        try_plan: impl Fn(TruncationPlan<'_>) -> Option<Formatted>,
    ) -> Option<Formatted> {
        let budget = self.window().budget;
        let row_count = self.window().max_row_count();
        // With all rows and no dropped path, the plan gives the whole value, which did not fit.
        let selects_all_rows = budget.offset() == 0 && budget.max_rows.is_none();
        let mut dropped_path_counts = usize::from(selects_all_rows)..=budget.low_priority.len();
        if dropped_path_counts.is_empty() || !self.may_fit_rows(row_count) {
            return None;
        }
        dropped_path_counts.find_map(|dropped_path_count| {
            try_plan(TruncationPlan {
                row_count,
                dropped_path_count,
                drops_blobs: false,
                length_limits: LengthLimits::NONE,
            })
        })
    }

    /// Whether `row_count` rows could fit if they were as short as rows can be.
    pub fn may_fit_rows(&self, row_count: usize) -> bool {
        row_count <= self.checker().max_row_count() && self.window().has_captured_rows(row_count)
    }

    /// The notice starts with one entry for each collection that is truncated by row, in order.
    pub fn build_notice(&self, truncated: &TruncatedValue<'_>) -> TruncationNotice<'_> {
        let RowWindow {
            collections,
            budget,
            ..
        } = self.window();
        let counts = self.window().iter_indexed().map(|(index, rows)| {
            let noun = match rows.get_lines() {
                Some(lines) => RowNoun::from_lines(lines),
                None if collections.all[index].unit == RowUnit::Fields => RowNoun::Field,
                None => RowNoun::Row,
            };
            CollectionCounts::new(
                &self.paths[index],
                noun,
                self.count_shown_rows(truncated, index),
                collections.all[index].row_count,
            )
        });
        let mut notice = TruncationNotice::new(budget, counts.collect());
        notice.omitted = truncated.omitted;
        for excerpt in &truncated.excerpts {
            notice.has_shortened_lines |= excerpt.shown_count == excerpt.line_count;
            // By position, the sentence for a collection would give line numbers as for a page.
            match collections.find_index(collections.root.view.node(excerpt.node)) {
                Some(index) if budget.is_ranked() => {
                    let counts = CollectionCounts::new(
                        &self.paths[index],
                        RowNoun::Line,
                        excerpt.shown_count,
                        excerpt.line_count,
                    );
                    notice.collections.push(counts);
                }
                _ => notice.omitted.lines += excerpt.line_count - excerpt.shown_count,
            }
        }
        let tree = self
            .truncator
            .tree
            .as_ref()
            .filter(|tree| truncated.shown_tree_rows < tree.row_count);
        notice.tree = tree.map(|tree| (tree, truncated.shown_tree_rows));
        let paths = budget.low_priority.iter().enumerate();
        notice.dropped_paths = paths
            .filter(|(index, _)| truncated.dropped_paths.contains(index))
            .map(|(_, path)| path.as_str())
            .collect();
        notice
    }

    /// Renders `truncated`, `tables` and `notice`. Returns `None` if that exceeds the budget.
    pub fn try_render(
        &self,
        truncated: &TruncatedValue<'_>,
        tables: &[AnomalyTable<'_>],
        notice: &TruncationNotice<'_>,
        verbosity: Verbosity,
    ) -> Option<Formatted> {
        let view = truncated.value.view();
        let table_views: Vec<_> = tables.iter().map(|table| table.rows.value.view()).collect();
        let captions: Vec<_> = tables
            .iter()
            .map(|table| self.build_caption(table))
            .collect();
        let mut parts = vec![DocumentPart::Value(view.root())];
        for (caption, view) in captions.iter().zip(&table_views) {
            parts.extend([
                DocumentPart::Paragraph(caption),
                DocumentPart::Value(view.root()),
            ]);
        }
        let RowWindow {
            collections,
            budget,
            ..
        } = self.window();
        let find_omission = || {
            find_first_omission(collections.root, view.root(), budget.offset()).unwrap_or_default()
        };
        self.evaluator.try_render(
            &parts,
            notice,
            verbosity,
            self.compute_progress(truncated),
            find_omission,
        )
    }

    /// For a budget that no content fits.
    pub fn render_notice_only(&self) -> Formatted {
        let empty = self.truncator.build_empty();
        let mut notice = self.build_notice(&empty);
        if notice.collections.is_empty() {
            notice.omitted.fields = self.window().collections.root.total_child_count();
        }
        self.evaluator
            .render_fallback(&[], &notice, self.compute_progress(&empty))
    }

    fn build_caption(&self, table: &AnomalyTable<'_>) -> Vec<Inline<'_>> {
        match &self.paths[table.collection][..] {
            [] => vec![Inline::Literal("Rows that stand out:")],
            path => vec![
                Inline::Literal("Rows in "),
                Inline::Label(path),
                Inline::Literal(" that stand out:"),
            ],
        }
    }

    fn count_shown_rows(&self, truncated: &TruncatedValue<'_>, collection: usize) -> usize {
        let RowWindow {
            collections,
            budget,
            ..
        } = self.window();
        match &truncated.shown[collection] {
            ShownRows::Count(count) => *count,
            ShownRows::Ends(ends) => {
                count_shown_pieces(collections.all[collection].node.text(), ends, budget.keep)
            }
        }
    }

    /// The next page must start where the least advanced unfinished collection stopped.
    fn compute_progress(&self, truncated: &TruncatedValue<'_>) -> PageProgress {
        let RowWindow {
            collections,
            budget,
            row_indexes,
            ..
        } = self.window();
        // Beside a collection that is truncated by row, one that is not counts only as a field.
        let has_indexed = row_indexes.iter().any(Option::is_some);
        let mut min_unfinished_count = None;
        let mut max_count = 0;
        for index in
            (0..row_indexes.len()).filter(|&index| row_indexes[index].is_some() || !has_indexed)
        {
            let count = self.count_shown_rows(truncated, index);
            if count
                < collections.all[index]
                    .row_count
                    .saturating_sub(budget.offset())
            {
                min_unfinished_count = Some(count.min(min_unfinished_count.unwrap_or(count)));
            }
            max_count = max_count.max(count);
        }
        PageProgress::new(
            budget.offset,
            min_unfinished_count.unwrap_or(max_count),
            collections.max_row_count(),
        )
    }
}

/// Finds the first position of `original` that its `truncated` copy does not show.
///
/// A list may start with a gap of `offset` items, which earlier pages have shown.
fn find_first_omission(original: Node<'_>, truncated: Node<'_>, offset: usize) -> Option<Position> {
    match (original.kind(), truncated.kind()) {
        (Kind::Text, Kind::TruncatedText) => {
            find_first_omission(original, truncated.children().next()?, offset)
        }
        (Kind::Text, Kind::Text) => {
            let byte_pairs = original.bytes().iter().zip(truncated.bytes());
            let common_len = byte_pairs.take_while(|(left, right)| left == right).count();
            (common_len < original.text_len()).then(|| Position::inside(original, common_len))
        }
        (Kind::List, Kind::List) | (Kind::Object, Kind::Object) => {
            let is_later_page = original.kind() == Kind::List
                && truncated
                    .indexed_items()
                    .next()
                    .is_some_and(|(index, _)| index == offset);
            let skipped_count = if is_later_page { offset } else { 0 };
            let mut copies = truncated.children().skip(usize::from(skipped_count > 0));
            original
                .children()
                .skip(skipped_count)
                .find_map(|child| match copies.next() {
                    Some(copy) if copy.kind() != Kind::Gap && copy.key() == child.key() => {
                        find_first_omission(child, copy, offset)
                    }
                    _ => Some(Position::before(child)),
                })
        }
        _ => (!original.has_same_value(truncated)).then(|| Position::before(original)),
    }
}
