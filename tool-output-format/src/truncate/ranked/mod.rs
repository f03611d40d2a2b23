//! Truncation by rank, for `Keep::Auto`.
//!
//! Fields are dropped before rows. If all rows fit with the best few fields, the remaining capacity
//! goes to further fields and longer strings. Otherwise the first rows are followed by the anomalous
//! ones, and the notice summarizes all rows. Each of these has a share of the capacity.
//!
//! `scores` ranks the fields and `findings` the strings, and `increments` turns both into one
//! order. `overview` holds the `anomalies` and the `summary` of a collection.

mod anomalies;
mod field_limits;
mod findings;
mod increments;
mod overview;
mod scores;
mod summary;

pub(super) use field_limits::FieldLimits;
pub(super) use summary::ColumnSummary;

use std::cell::{Cell, OnceCell};

use foldhash::HashSet;

use super::candidate::CandidateBuilder;
use super::formatted::Formatted;
use super::notice::{RowNoun, TruncationNotice, Verbosity};
use super::search::{Precision, SUFFICIENT_UTILIZATION};
use super::truncator::{LengthLimits, TruncationPlan};
use crate::capture::MAX_SHORT_LIST_ITEMS;
use crate::layout::LabelStep;
use crate::schema::fields::{FieldId, FieldTree};
use findings::Findings;
use increments::{INITIAL_CHARS, Increment, IncrementOrder};
use overview::CollectionOverview;
use scores::{MIN_USEFUL_SCORE, Score, score_fields};

/// The maximum share of the capacity for each of these. The first rows have the remainder.
const ANOMALY_PERCENT: usize = 45;
const SUMMARY_PERCENT: usize = 14;
const FIELD_NAMES_PERCENT: usize = 7;
const MIN_SUMMARY_BYTES: usize = 64;
const MAX_FIELD_NAMES_BYTES: usize = 600;
/// About the bytes of the headings and of the first sentence of the notice.
const OVERHEAD_BYTES: usize = 90;
/// A part of an increment is taken in steps of this many characters.
const PARTIAL_STEP_CHARS: usize = 16;
/// If fewer rows than this fit with the core fields, only the required fields are used.
const MIN_ROWS_WITH_CORE_FIELDS: usize = 10;
/// Links and blank fields are named only while the notice has fewer names than this.
const MAX_NAMES_WITH_NOISE: usize = 8;

/// What a candidate has besides its first rows.
#[derive(Clone, Copy)]
struct Extras {
    verbosity: Verbosity,
    min_row_count: usize,
    /// The maximum number of anomalous rows for each collection.
    anomaly_count: usize,
    /// The bytes of the summary of each collection. `Some(0)` allows only the first warning.
    summary_bytes: Option<usize>,
    /// The bytes for the names of omitted fields.
    field_names_bytes: usize,
    /// See [`FieldLimits::omits_passing_items`].
    omits_passing_items: bool,
}

pub(super) struct RankedTruncation<'r, 'a> {
    builder: &'r CandidateBuilder<'a>,
    fields: FieldTree<'a>,
    findings: Findings<'a>,
    scores: Vec<Score>,
    /// All fields, by descending score.
    ranked_fields: Vec<FieldId>,
    increments: IncrementOrder,
    byte_capacity: usize,
    /// The rows of the longest collection that `fields` was inferred from. At least 1.
    sampled_row_count: usize,
    overviews: OnceCell<Vec<CollectionOverview<'a>>>,
}

impl<'r, 'a> RankedTruncation<'r, 'a> {
    pub fn new(builder: &'r CandidateBuilder<'a>) -> Self {
        let window = builder.window();
        let is_ranked = window.budget.is_ranked();
        // Truncation by position comes here only for one row, and must not read what capture skips.
        let (max_rows, max_nested_items) = if is_ranked {
            (usize::MAX, usize::MAX)
        } else {
            (1, MAX_SHORT_LIST_ITEMS)
        };
        let mut fields = window.infer_fields(max_rows, max_nested_items);
        if let Some(tree) = &builder.truncator.tree {
            fields.merge_tree_levels(tree);
        }
        let findings = if is_ranked {
            Findings::collect(&fields, builder.checker())
        } else {
            Findings::default()
        };
        let scores = score_fields(&fields, &window.collections);
        let mut ranked_fields: Vec<_> = (0..scores.len()).collect();
        ranked_fields.sort_by_key(|&id| -scores[id]);
        let byte_capacity = builder.checker().estimate_byte_capacity();
        let row_counts = window
            .iter_indexed()
            .map(|(collection, _)| window.iter_rows(collection, max_rows).count());
        Self {
            builder,
            increments: IncrementOrder::build(
                &fields,
                &findings,
                &scores,
                &ranked_fields,
                builder.checker(),
            ),
            sampled_row_count: row_counts.max().unwrap_or(0).max(1),
            fields,
            findings,
            scores,
            ranked_fields,
            byte_capacity,
            overviews: OnceCell::new(),
        }
    }

    /// Returns `None` if not even one row fits with the required fields.
    pub fn fit_rows(&self) -> Option<Formatted> {
        let row_count = self.builder.window().max_row_count();
        // `max_rows` asks only for the first rows, but the notice must still warn about the others.
        let extras = Extras {
            summary_bytes: Some(self.get_share(SUMMARY_PERCENT)),
            ..self.build_minimal_extras(Verbosity::Full)
        };
        if let Some(formatted) = self
            .builder
            .fit_all_selected_rows(|plan| self.try_plan(plan, extras))
        {
            return Some(formatted);
        }
        let required = self.increments.get_required();
        let required_bytes = self.estimate_bytes(required, row_count);
        // With all increments the rows are complete, which is known not to fit.
        let is_complete = required.len() == self.increments.all.len();
        if is_complete
            || required_bytes / 2 > self.byte_capacity
            || !self.builder.may_fit_rows(row_count)
        {
            return self.fit_row_subset(row_count, 1.0);
        }
        self.fit_additional_fields(row_count, required.len(), extras)
            .or_else(|| {
                let measured_bytes =
                    self.builder.checker().last_utilization() * self.byte_capacity as f64;
                let estimated_bytes = required_bytes + OVERHEAD_BYTES + extras.field_names_bytes;
                self.fit_row_subset(row_count, measured_bytes / estimated_bytes as f64)
            })
    }

    /// Fits as many fields of the first row as possible, the best first.
    pub fn fit_partial_row(&self) -> Option<Formatted> {
        let row_count = self.builder.window().max_row_count().min(1);
        let attempt = |verbosity| {
            self.fit_additional_fields(row_count, 1, self.build_minimal_extras(verbosity))
        };
        match attempt(Verbosity::Full) {
            Some(formatted) if formatted.rows_shown() >= row_count => Some(formatted),
            // Paging stalls without a row, so a row is worth more than the title and the hint.
            formatted => attempt(Verbosity::Minimal).or(formatted),
        }
    }

    /// Fits fewer than all rows. `scale` is the measured size of a row over its estimate.
    fn fit_row_subset(&self, max_rows: usize, scale: f64) -> Option<Formatted> {
        // With little capacity, more rows say more than the last core fields do.
        let mut increments = self.increments.get_core();
        if self.estimate_bytes(increments, max_rows.min(MIN_ROWS_WITH_CORE_FIELDS)) + OVERHEAD_BYTES
            > self.byte_capacity * 3 / 4
        {
            increments = self.increments.get_required();
        }
        let limits = self.build_limits(increments);
        let overviews = self.get_overviews();
        let collection_count = overviews.len().max(1);
        let row_bytes = (self.estimate_bytes(increments, 101) - self.estimate_bytes(increments, 1))
            / 100
            / collection_count
            + 2;
        self.list_extras(max_rows, row_bytes)
            .into_iter()
            .find_map(|extras| {
                let summaries = overviews.iter().flat_map(|overview| {
                    overview.select_summaries(extras.summary_bytes.unwrap_or(0), false)
                });
                let fixed_bytes = OVERHEAD_BYTES
                    + self.estimate_bytes(increments, 0)
                    + summaries
                        .map(|summary| summary.estimated_bytes)
                        .sum::<usize>();
                let (row_count, formatted) = self.builder.checker().find_largest_fit(
                    max_rows.min(extras.min_row_count)..=max_rows - extras.anomaly_count,
                    Precision::Estimated,
                    |row_count| {
                        ((fixed_bytes
                            + (row_count + extras.anomaly_count) * collection_count * row_bytes)
                            as f64
                            * scale) as usize
                    },
                    |row_count| self.try_limits(row_count, &limits, extras),
                )?;
                // With many rows, the remaining capacity is too small for another field.
                let has_capacity = formatted.text().len() + row_count * 4 + 40 < self.byte_capacity;
                let wider = has_capacity
                    .then(|| self.fit_additional_fields(row_count, increments.len(), extras));
                Some(wider.flatten().unwrap_or(formatted))
            })
    }

    /// The extras to try beside rows of about `row_bytes`, from the most to the least informative.
    fn list_extras(&self, max_rows: usize, row_bytes: usize) -> [Extras; 8] {
        /// The row number of an anomalous row.
        const ROW_NUMBER_BYTES: usize = 6;
        let overviews = self.get_overviews();
        let collection_count = overviews.len().max(1);
        let found_count = overviews
            .iter()
            .map(|overview| overview.anomalies.len())
            .max()
            .unwrap_or(0);
        let fitting_count =
            self.get_share(ANOMALY_PERCENT) / collection_count / (row_bytes + ROW_NUMBER_BYTES);
        let full = Extras {
            anomaly_count: found_count
                .min(fitting_count.max(1))
                .min(max_rows.saturating_sub(1)),
            summary_bytes: Some(
                self.get_share(SUMMARY_PERCENT).max(MIN_SUMMARY_BYTES) / collection_count,
            ),
            ..self.build_minimal_extras(Verbosity::Full)
        };
        let reduce = |anomaly_count: usize, verbosity, summary_bytes| Extras {
            verbosity,
            min_row_count: 1,
            anomaly_count: anomaly_count.min(full.anomaly_count),
            summary_bytes,
            field_names_bytes: 0,
            omits_passing_items: false,
        };
        // A row whose log reports a failure is worth more than the first row.
        let has_finding = overviews.iter().any(|overview| overview.has_finding);
        let one_anomaly = Extras {
            min_row_count: usize::from(!has_finding || full.anomaly_count == 0),
            ..reduce(1, Verbosity::Minimal, None)
        };
        [
            full,
            reduce(
                (full.anomaly_count / 2).max(usize::from(has_finding)),
                Verbosity::Full,
                Some(0),
            ),
            reduce(1, Verbosity::Full, Some(0)),
            one_anomaly,
            Extras {
                omits_passing_items: has_finding,
                ..one_anomaly
            },
            reduce(0, Verbosity::Full, Some(0)),
            reduce(0, Verbosity::Minimal, Some(0)),
            reduce(0, Verbosity::Minimal, None),
        ]
    }

    /// Fits `row_count` rows with the first `min_count` increments, and as many others as possible.
    fn fit_additional_fields(
        &self,
        row_count: usize,
        min_count: usize,
        extras: Extras,
    ) -> Option<Formatted> {
        let checker = self.builder.checker();
        let utilization = Cell::new(0.0);
        let attempt = |accepted: &[Increment], added: &[Increment]| {
            let limits = self.build_limits(accepted.iter().chain(added));
            self.try_limits(row_count, &limits, extras)
                .inspect(|_| utilization.set(checker.last_utilization()))
        };
        let all = &self.increments.all[..];
        let sizes =
            self.accumulate_bytes(all, row_count, OVERHEAD_BYTES + extras.field_names_bytes);
        let (count, formatted) = checker.find_largest_fit(
            min_count..=all.len(),
            Precision::Approximate,
            |count| sizes[count],
            |count| attempt(&all[..count], &[]),
        )?;
        let (accepted, remaining) = all.split_at(count);
        if remaining.is_empty() || utilization.get() >= SUFFICIENT_UTILIZATION {
            return Some(formatted);
        }
        let used_bytes = (self.byte_capacity as f64 * utilization.get()) as usize;
        let attempt = |added: &[Increment]| attempt(accepted, added);
        self.fit_partial_increment(remaining[0], accepted, row_count, used_bytes, attempt)
            .or_else(|| self.fit_small_increments(&remaining[1..], row_count, used_bytes, attempt))
            .or(Some(formatted))
    }

    /// Fits a part of `next`, if that lengthens a string or list that `accepted` already shows.
    fn fit_partial_increment(
        &self,
        next: Increment,
        accepted: &[Increment],
        row_count: usize,
        used_bytes: usize,
        attempt: impl Fn(&[Increment]) -> Option<Formatted>,
    ) -> Option<Formatted> {
        let current_chars = self.build_limits(accepted).get_max_chars(next.target);
        if current_chars < INITIAL_CHARS {
            return None;
        }
        let step_count = next.max_chars.saturating_sub(current_chars) / PARTIAL_STEP_CHARS;
        let next_bytes = self.estimate_bytes(&[next], row_count);
        let (_, formatted) = self.builder.checker().find_largest_fit(
            1..=step_count,
            Precision::Approximate,
            |count| used_bytes + next_bytes.saturating_mul(count) / step_count,
            |count| {
                attempt(&[Increment {
                    max_chars: current_chars + count * PARTIAL_STEP_CHARS,
                    ..next
                }])
            },
        )?;
        Some(formatted)
    }

    /// Fits those of `increments` that are useful and smaller than the remaining capacity.
    fn fit_small_increments(
        &self,
        increments: &[Increment],
        row_count: usize,
        used_bytes: usize,
        attempt: impl Fn(&[Increment]) -> Option<Formatted>,
    ) -> Option<Formatted> {
        let mut small = increments.to_vec();
        small.retain(|&increment| {
            increment.score >= MIN_USEFUL_SCORE
                && used_bytes + self.estimate_bytes(&[increment], row_count) <= self.byte_capacity
        });
        let sizes = self.accumulate_bytes(&small, row_count, used_bytes);
        let (_, formatted) = self.builder.checker().find_largest_fit(
            1..=small.len(),
            Precision::Approximate,
            |count| sizes[count],
            |count| attempt(&small[..count]),
        )?;
        Some(formatted)
    }

    fn build_limits<'i>(
        &self,
        increments: impl IntoIterator<Item = &'i Increment>,
    ) -> FieldLimits<'_> {
        let mut limits = FieldLimits::new(&self.fields, &self.findings);
        for increment in increments {
            limits.raise(increment.target, increment.max_chars);
        }
        limits
    }

    fn try_limits(
        &self,
        row_count: usize,
        limits: &FieldLimits<'_>,
        extras: Extras,
    ) -> Option<Formatted> {
        let limits = if extras.omits_passing_items {
            &limits.without_passing_items()
        } else {
            limits
        };
        let plan = TruncationPlan {
            row_count,
            dropped_path_count: self.builder.window().budget.low_priority.len(),
            drops_blobs: true,
            length_limits: LengthLimits::PerField(limits),
        };
        self.try_plan(plan, extras)
    }

    fn try_plan(&self, plan: TruncationPlan<'_>, extras: Extras) -> Option<Formatted> {
        let truncator = &self.builder.truncator;
        let truncated = truncator.apply(plan);
        let mut notice = self.builder.build_notice(&truncated);
        let mut tables = Vec::new();
        let omits_rows = notice
            .collections
            .iter()
            .any(|counts| counts.noun == RowNoun::Row && counts.is_truncated());
        if omits_rows && (extras.anomaly_count > 0 || extras.summary_bytes.is_some()) {
            let has_all_selected_rows = plan.row_count == self.builder.window().max_row_count();
            // Both sequences start with the collections that are truncated by row.
            let pairs = self.get_overviews().iter().zip(&mut notice.collections);
            for (overview, counts) in pairs.filter(|(_, counts)| counts.is_truncated()) {
                counts.summaries = extras.summary_bytes.map_or(&[], |bytes| {
                    overview.select_summaries(bytes, has_all_selected_rows)
                });
                counts.summarized_count = overview.analyzed_row_count;
                let table = overview.build_anomaly_table(truncator, plan, extras.anomaly_count);
                counts.anomaly_count = table.as_ref().map_or(0, |table| table.row_count);
                tables.extend(table);
            }
        }
        for table in &tables {
            notice.omitted.items += table.rows.omitted.items;
            notice.omitted.chars += table.rows.omitted.chars;
        }
        if let LengthLimits::PerField(limits) = plan.length_limits {
            self.report_omitted_fields(&mut notice, limits, extras.field_names_bytes);
        }
        self.builder
            .try_render(&truncated, &tables, &notice, extras.verbosity)
    }

    /// Counts each omitted field whose parent is shown, and names the best within `max_bytes`.
    fn report_omitted_fields<'n>(
        &'n self,
        notice: &mut TruncationNotice<'n>,
        limits: &FieldLimits<'_>,
        mut max_bytes: usize,
    ) {
        let fields = &self.fields.all;
        let is_omitted = |&id: &FieldId| {
            limits.get_max_chars(id) == 0 && limits.get_max_chars(fields[id].parent) > 0
        };
        let mut omitted: Vec<_> = self
            .ranked_fields
            .iter()
            .copied()
            .filter(is_omitted)
            .collect();
        if self.builder.truncator.tree.is_some() {
            let mut representatives = HashSet::default();
            omitted.retain(|&id| representatives.insert(fields[id].representative));
        }
        notice.omitted.fields += omitted.len();
        // A row's field is named relative to its row, unless that would be ambiguous.
        let mut scopes = omitted.iter().take(8).map(|&id| fields[id].collection);
        let first_scope = scopes.next();
        let is_single_scope = scopes.all(|scope| Some(scope) == first_scope);
        let collections = &self.builder.window().collections;
        for id in omitted {
            let mut path = self.fields.get_path(id);
            if let Some(collection) = fields[id].collection.filter(|_| !is_single_scope) {
                path.splice(0..0, collections.get_path(&collections.all[collection]));
            }
            let path_bytes: usize = path.iter().map(|node| node.key_span().len() + 2).sum();
            let is_surplus_noise =
                self.scores[id] < 0 && notice.omitted_field_paths.len() >= MAX_NAMES_WITH_NOISE;
            if path_bytes > max_bytes || path.is_empty() || is_surplus_noise {
                break;
            }
            max_bytes -= path_bytes;
            notice
                .omitted_field_paths
                .push(path.into_iter().map(LabelStep::from_field).collect());
        }
    }

    /// One for each collection that is truncated by row.
    fn get_overviews(&self) -> &[CollectionOverview<'a>] {
        self.overviews.get_or_init(|| {
            let window = self.builder.window();
            let build_overview = |(collection, rows)| {
                let header = window.collections.get_header(collection);
                CollectionOverview::build(
                    collection,
                    rows,
                    header,
                    &self.fields,
                    &self.findings,
                    &self.scores,
                )
            };
            window.iter_indexed().map(build_overview).collect()
        })
    }

    fn build_minimal_extras(&self, verbosity: Verbosity) -> Extras {
        Extras {
            verbosity,
            min_row_count: 1,
            anomaly_count: 0,
            summary_bytes: None,
            field_names_bytes: self
                .get_share(FIELD_NAMES_PERCENT)
                .min(MAX_FIELD_NAMES_BYTES),
            omits_passing_items: false,
        }
    }

    fn get_share(&self, percent: usize) -> usize {
        self.byte_capacity.saturating_mul(percent) / 100
    }

    /// Estimates the bytes of `row_count` rows with `increments`.
    fn estimate_bytes(&self, increments: &[Increment], row_count: usize) -> usize {
        let row_fraction = row_count as f64 / self.sampled_row_count as f64;
        increments
            .iter()
            .map(|increment| increment.estimate_bytes(row_fraction))
            .sum()
    }

    /// Estimates the bytes with each prefix of `increments`, from `base_bytes` for the empty one.
    fn accumulate_bytes(
        &self,
        increments: &[Increment],
        row_count: usize,
        base_bytes: usize,
    ) -> Vec<usize> {
        let mut sizes = Vec::with_capacity(increments.len() + 1);
        sizes.push(base_bytes);
        for (index, &increment) in increments.iter().enumerate() {
            sizes.push(sizes[index].saturating_add(self.estimate_bytes(&[increment], row_count)));
        }
        sizes
    }
}
