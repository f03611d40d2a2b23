//! The notice that ends a truncated result, and says exactly what was omitted.

use super::budget::Budget;
use super::ranked::ColumnSummary;
use crate::capture::Keep;
use crate::layout::{Inline, LabelStep};
use crate::notation;
use crate::schema::shapes::RecordTree;
use crate::text::LineIndex;

/// The counts of more collections than this are summed.
const MAX_NAMED_COLLECTIONS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verbosity {
    Full,
    /// Only the counts, without the title, the hint and the names of fields.
    Minimal,
}

impl Verbosity {
    /// Calls `attempt` with `Full`, and if that fails, with `Minimal`.
    pub fn try_each<T>(attempt: impl FnMut(Self) -> Option<T>) -> Option<T> {
        [Self::Full, Self::Minimal].into_iter().find_map(attempt)
    }
}

/// What a notice calls the rows of a collection.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RowNoun {
    Row,
    Field,
    Line,
    Piece,
}

impl RowNoun {
    pub fn from_lines(lines: &LineIndex<'_>) -> Self {
        if lines.has_pieces {
            Self::Piece
        } else {
            Self::Line
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Row => "row",
            Self::Field => "field",
            Self::Line => "line",
            Self::Piece => "piece",
        }
    }
}

/// How much of one collection is shown.
#[derive(Clone, Copy)]
pub(super) struct CollectionCounts<'a> {
    pub path: &'a [LabelStep<'a>],
    pub noun: RowNoun,
    /// The consecutive rows that are shown.
    pub shown_count: usize,
    pub row_count: usize,
    /// The anomalous rows that are shown after them.
    pub anomaly_count: usize,
    pub summaries: &'a [ColumnSummary<'a>],
    /// The rows that `summaries` cover, from the first on.
    pub summarized_count: usize,
}

impl<'a> CollectionCounts<'a> {
    pub fn new(
        path: &'a [LabelStep<'a>],
        noun: RowNoun,
        shown_count: usize,
        row_count: usize,
    ) -> Self {
        Self {
            path,
            noun,
            shown_count,
            row_count,
            anomaly_count: 0,
            summaries: &[],
            summarized_count: 0,
        }
    }

    pub fn is_truncated(&self) -> bool {
        self.shown_count < self.row_count
    }
}

/// What was omitted, besides the rows of collections.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct OmissionCounts {
    /// Fields of records, and entries of nested maps.
    pub fields: usize,
    /// Items of nested lists.
    pub items: usize,
    pub lines: usize,
    pub chars: usize,
}

pub(super) struct TruncationNotice<'a> {
    budget: &'a Budget,
    pub collections: Vec<CollectionCounts<'a>>,
    /// The tree in the value and the number of its rows that are shown, unless all are.
    pub tree: Option<(&'a RecordTree<'a>, usize)>,
    pub omitted: OmissionCounts,
    /// Every line of a log is shown, but some only in part.
    pub has_shortened_lines: bool,
    /// The highest-ranked of the omitted fields.
    pub omitted_field_paths: Vec<Vec<LabelStep<'a>>>,
    /// The paths of `low_priority` that removed something.
    pub dropped_paths: Vec<&'a str>,
}

impl<'a> TruncationNotice<'a> {
    pub fn new(budget: &'a Budget, collections: Vec<CollectionCounts<'a>>) -> Self {
        Self {
            budget,
            collections,
            tree: None,
            omitted: OmissionCounts::default(),
            has_shortened_lines: false,
            omitted_field_paths: Vec::new(),
            dropped_paths: Vec::new(),
        }
    }

    /// Whether anything was omitted, apart from the rows that `offset` skipped.
    pub fn has_omissions(&self) -> bool {
        self.omitted != OmissionCounts::default()
            || !self.dropped_paths.is_empty()
            || self.has_shortened_lines
            || self.tree.is_some()
            || self.has_more_rows()
    }

    fn has_more_rows(&self) -> bool {
        let offset = self.budget.offset();
        self.collections
            .iter()
            .any(|counts| counts.shown_count < counts.row_count.saturating_sub(offset))
    }

    /// `last_sentence` is markdown that says how to read the rest, or is empty.
    pub fn build_sentences(
        &'a self,
        verbosity: Verbosity,
        last_sentence: &'a str,
    ) -> Vec<Inline<'a>> {
        let mut out = SentenceWriter(Vec::with_capacity(32));
        self.write_row_counts(&mut out, verbosity);
        if let Some((tree, shown_count)) = self.tree {
            let qualifier = if tree.is_count_exact { "" } else { "at least " };
            out.start("At all depths: ")
                .number(shown_count)
                .text(" of ")
                .text(qualifier);
            out.quantity(tree.row_count, "row").text(" shown.");
        }
        for counts in &self.collections {
            self.write_summaries(&mut out, counts);
        }
        self.write_other_omissions(&mut out, verbosity);
        if self.has_shortened_lines {
            out.start("Some lines are shortened.");
        }
        if !self.dropped_paths.is_empty() {
            let paths = self.dropped_paths.iter().map(|path| Inline::Text(path));
            out.start(notation::FIELDS_GIVEN_UP).list(paths).text(".");
        }
        if let Some(hint) = &self.budget.hint
            && verbosity == Verbosity::Full
            && self.has_omissions()
        {
            out.start("").push(Inline::Markdown(hint));
        }
        if !last_sentence.is_empty() {
            out.start("").push(Inline::Markdown(last_sentence));
        }
        out.0
    }

    fn write_row_counts(&self, out: &mut SentenceWriter<'a>, verbosity: Verbosity) {
        let Some(longest) = self
            .collections
            .iter()
            .max_by_key(|counts| counts.row_count)
        else {
            return;
        };
        let offset = self.budget.offset();
        if offset > 0 && offset >= longest.row_count {
            out.start("Offset ")
                .number(offset)
                .text(" is past the end: there ");
            out.text(if longest.row_count == 1 {
                "is "
            } else {
                "are "
            });
            out.quantity(longest.row_count, longest.noun.as_str())
                .text(".");
            return;
        }
        let truncated: Vec<_> = self
            .collections
            .iter()
            .filter(|counts| counts.is_truncated())
            .collect();
        if truncated.is_empty() {
            return;
        }
        // The tables of a report have no paths that would tell them apart.
        let is_ambiguous =
            truncated.len() > 1 && truncated.iter().any(|counts| counts.path.is_empty());
        if truncated.len() > MAX_NAMED_COLLECTIONS
            || is_ambiguous
            || verbosity == Verbosity::Minimal
        {
            write_summed_counts(out, &truncated, verbosity);
        } else {
            truncated
                .iter()
                .for_each(|counts| self.write_collection_counts(out, counts));
        }
        if self.budget.offset.is_some() && !self.has_more_rows() {
            out.start("This is the end.");
        } else if self.budget.offset.is_some() && longest.shown_count > 0 {
            out.start("Next offset: ")
                .number(offset + longest.shown_count)
                .text(".");
        }
    }

    fn write_collection_counts(&self, out: &mut SentenceWriter<'a>, counts: &CollectionCounts<'a>) {
        let CollectionCounts {
            path,
            noun,
            shown_count,
            row_count,
            anomaly_count,
            ..
        } = *counts;
        out.start(if anomaly_count > 0 {
            notation::SHOWING_FIRST
        } else {
            notation::SHOWING
        });
        out.number(shown_count)
            .text(" of ")
            .quantity(row_count, noun.as_str())
            .location(path);
        if anomaly_count > 0 {
            let verb = if anomaly_count == 1 {
                "stands"
            } else {
                "stand"
            };
            out.text(", and ")
                .number(anomaly_count)
                .text(" that ")
                .text(verb)
                .text(" out.");
            return;
        }
        out.text(" (");
        let offset = self.budget.offset();
        if shown_count > 0 && (offset > 0 || matches!(self.budget.keep, Keep::Tail | Keep::Ends)) {
            self.write_row_ranges(out, counts);
            // On the last page, "left out" would suggest that more rows follow.
            if offset > 0 && offset + shown_count == row_count {
                out.text(").");
                return;
            }
            out.text("; ");
        }
        // Beside a cursor, a bare "left out" would suggest the source's next page.
        let may_have_cursor = !path.is_empty() && noun == RowNoun::Row;
        let scope = if may_have_cursor { " of this page" } else { "" };
        out.number(row_count - shown_count)
            .text(" left out")
            .text(scope)
            .text(").");
    }

    /// Writes `rows 1-3 and 98-100`.
    fn write_row_ranges(&self, out: &mut SentenceWriter<'a>, counts: &CollectionCounts<'a>) {
        out.text(counts.noun.as_str())
            .text(if counts.shown_count == 1 { " " } else { "s " });
        let ranges = self.budget.keep.select_ranges(
            counts.row_count,
            self.budget.offset(),
            counts.shown_count,
        );
        for (index, range) in ranges.iter().filter(|range| !range.is_empty()).enumerate() {
            out.text(if index > 0 { " and " } else { "" })
                .number(range.start + 1);
            if range.len() > 1 {
                out.text("-").number(range.end);
            }
        }
    }

    fn write_summaries(&self, out: &mut SentenceWriter<'a>, counts: &CollectionCounts<'a>) {
        if counts.summaries.is_empty() {
            return;
        }
        let [all_rows, top_level_rows, first_rows] = notation::SUMMARY_OPENINGS;
        if counts.summarized_count < counts.row_count {
            out.start(first_rows)
                .quantity(counts.summarized_count, "row");
        } else {
            out.start(if self.tree.is_some() {
                top_level_rows
            } else {
                all_rows
            });
        }
        if self.collections.len() > 1 {
            out.location(counts.path);
        }
        for (index, summary) in counts.summaries.iter().enumerate() {
            summary.write(&mut out.text(if index == 0 { ": " } else { "; " }).0);
        }
        out.text(".");
    }

    fn write_other_omissions(&'a self, out: &mut SentenceWriter<'a>, verbosity: Verbosity) {
        let OmissionCounts {
            mut fields,
            items,
            lines,
            chars,
        } = self.omitted;
        let paths = &self.omitted_field_paths;
        if verbosity == Verbosity::Full && !paths.is_empty() {
            out.start(notation::FIELDS_LEFT_OUT)
                .list(paths.iter().map(|path| Inline::Label(path)));
            if fields > paths.len() {
                out.text(" and ").number(fields - paths.len()).text(" more");
            }
            out.text(".");
            fields = 0;
        }
        let counts = [
            (fields, "field"),
            (items, "nested item"),
            (lines, "line"),
            (chars, "character"),
        ];
        let mut nonzero_counts = counts.into_iter().filter(|&(count, _)| count > 0);
        if let Some((count, noun)) = nonzero_counts.next() {
            out.start(notation::ITEMS_LEFT_OUT).quantity(count, noun);
            for (count, noun) in nonzero_counts {
                out.text(", ").quantity(count, noun);
            }
            out.text(".");
        }
    }
}

/// Writes one sentence for all `truncated` collections, of which there is at least one.
fn write_summed_counts(
    out: &mut SentenceWriter<'_>,
    truncated: &[&CollectionCounts<'_>],
    verbosity: Verbosity,
) {
    let shown_count = truncated
        .iter()
        .map(|counts| counts.shown_count + counts.anomaly_count)
        .sum();
    let row_count = truncated.iter().map(|counts| counts.row_count).sum();
    out.start(notation::SHOWING)
        .number(shown_count)
        .text(" of ")
        .quantity(row_count, truncated[0].noun.as_str());
    if verbosity == Verbosity::Full {
        out.text(" in ").quantity(truncated.len(), "list");
        out.text(" (")
            .number(row_count - shown_count)
            .text(" left out of this page)");
    }
    out.text(".");
}

/// Collects the parts of a paragraph. Each method appends what its name says.
struct SentenceWriter<'a>(Vec<Inline<'a>>);

impl<'a> SentenceWriter<'a> {
    fn push(&mut self, part: Inline<'a>) -> &mut Self {
        self.0.push(part);
        self
    }

    /// Starts a new sentence with `text`.
    fn start(&mut self, text: &'a str) -> &mut Self {
        let separator = if self.0.is_empty() { "" } else { " " };
        self.text(separator).text(text)
    }

    fn text(&mut self, text: &'a str) -> &mut Self {
        self.push(Inline::Literal(text))
    }

    fn number(&mut self, number: usize) -> &mut Self {
        self.push(Inline::Count(number))
    }

    /// `1 row` or `2 rows`.
    fn quantity(&mut self, count: usize, noun: &'a str) -> &mut Self {
        let plural_suffix = if count == 1 { "" } else { "s" };
        self.number(count).text(" ").text(noun).text(plural_suffix)
    }

    /// ` in PATH`, unless `path` is empty.
    fn location(&mut self, path: &'a [LabelStep<'a>]) -> &mut Self {
        if !path.is_empty() {
            self.text(" in ").push(Inline::Label(path));
        }
        self
    }

    fn list(&mut self, items: impl Iterator<Item = Inline<'a>>) -> &mut Self {
        for (index, item) in items.enumerate() {
            self.text(if index > 0 { ", " } else { "" }).push(item);
        }
        self
    }
}
