//! The order in which fields are added to a candidate, and their strings and lists lengthened.
//!
//! An increment raises one length limit. The first increment of a field shows it briefly. A long
//! string or list has further ones with decreasing scores, so it grows alternately with the lesser
//! fields. Every prefix of the order is a valid plan, so a search need only find its length.

use super::field_limits::LimitId;
use super::findings::{Finding, FindingKind, Findings};
use super::scores::{ESSENTIAL_SCORE, Score};
use crate::schema::fields::{Field, FieldId, FieldTree};
use crate::schema::scalars::is_indivisible;
use crate::truncate::checker::BudgetChecker;
use crate::truncate::shorten::MIN_EXCERPT_CHARS;
use crate::truncate::truncator::CHARS_PER_ITEM;
use crate::value::Kind;

/// The length limit of a field's first increment.
pub(super) const INITIAL_CHARS: usize = 60;
/// The same for a finding, which is enough for a few lines.
const INITIAL_FINDING_CHARS: usize = MIN_EXCERPT_CHARS + 30;
/// Rows with up to this many fields keep them all.
const MAX_NARROW_FIELDS: usize = 8;
/// Wider rows keep this many varying fields before any row is dropped.
const CORE_FIELD_COUNT: usize = 5;
/// They keep only this many, if that makes all rows fit.
const REQUIRED_FIELD_COUNT: usize = 3;
/// The envelope may take the capacity divided by this before rows are dropped for it.
const ENVELOPE_DIVISOR: usize = 6;
/// A field with a lower score is a core field only in narrow rows.
const MIN_CORE_SCORE: Score = 55;
/// The score that a string or list loses each time its limit doubles. In rows that costs more.
const DOUBLING_PENALTY: Score = 6;
const ROW_DOUBLING_PENALTY: Score = 14;

#[derive(Clone, Copy)]
pub(super) struct Increment {
    pub target: LimitId,
    pub max_chars: usize,
    pub score: Score,
    /// The estimated bytes that it adds once, however few rows are shown.
    pub fixed_bytes: usize,
    /// The estimated further bytes that it adds if all rows are shown.
    pub variable_bytes: usize,
}

impl Increment {
    pub fn estimate_bytes(&self, row_fraction: f64) -> usize {
        self.fixed_bytes + (self.variable_bytes as f64 * row_fraction) as usize
    }
}

pub(super) struct IncrementOrder {
    pub all: Vec<Increment>,
    required_count: usize,
    core_count: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Tier {
    Required,
    Core,
    Optional,
}

impl IncrementOrder {
    /// `ranked_fields` are all fields by descending score.
    pub fn build(
        fields: &FieldTree<'_>,
        findings: &Findings<'_>,
        scores: &[Score],
        ranked_fields: &[FieldId],
        checker: &BudgetChecker<'_>,
    ) -> Self {
        let byte_capacity = checker.estimate_byte_capacity();
        let has_values = |&id: &FieldId| {
            let field = &fields.all[id];
            field.values.populated_count > 0
                || (field.values.count > 0 && field.children.is_empty())
        };
        let leaf_fields = ranked_fields.iter().copied().filter(has_values);
        let mut classifier = TierClassifier::new(fields, leaf_fields.clone(), checker);
        let mut all = Vec::with_capacity(2 * scores.len());
        let mut core = Vec::new();
        let mut optional = Vec::with_capacity(2 * scores.len());
        for id in leaf_fields {
            let increment = build_first_increment(fields, id, scores[id], byte_capacity);
            match classifier.classify(increment) {
                Tier::Required => all.push(increment),
                Tier::Core => core.push(increment),
                Tier::Optional => optional.push(increment),
            }
        }
        if all.is_empty() {
            all.append(&mut core);
        }
        let finding_increments = add_required_findings(&mut all, fields, findings, byte_capacity);
        let required_count = all.len();
        all.append(&mut core);
        let core_count = all.len();

        for (id, &score) in scores.iter().enumerate() {
            add_growth_increments(&mut optional, fields, id, score.min(100), byte_capacity);
        }
        optional.sort_by_key(|increment| -increment.score);
        // Findings precede the growth of any string, but displace no better field.
        let is_displaced = |increment: &Increment| {
            increment.score < MIN_CORE_SCORE
                || (increment.max_chars > INITIAL_CHARS
                    && fields.all[increment.target].values.max_bytes > INITIAL_CHARS)
        };
        let index = optional
            .iter()
            .position(is_displaced)
            .unwrap_or(optional.len());
        optional.splice(index..index, finding_increments);
        all.append(&mut optional);
        Self {
            all,
            required_count,
            core_count,
        }
    }

    /// The prefix without which rows are not worth showing.
    pub fn get_required(&self) -> &[Increment] {
        &self.all[..self.required_count]
    }

    /// The prefix that the shown rows have if some rows are dropped anyway.
    pub fn get_core(&self) -> &[Increment] {
        &self.all[..self.core_count]
    }
}

/// Assigns a tier to the first increment of each field, in order of descending score.
struct TierClassifier<'t, 'a> {
    fields: &'t FieldTree<'a>,
    has_selected_fields: bool,
    max_envelope_bytes: usize,
    /// For each collection and then the envelope: all its fields, and those classified so far.
    field_counts: Vec<usize>,
    classified_counts: Vec<usize>,
    constant_count: usize,
    envelope_bytes: usize,
}

impl<'t, 'a> TierClassifier<'t, 'a> {
    fn new(
        fields: &'t FieldTree<'a>,
        leaf_fields: impl Iterator<Item = FieldId>,
        checker: &BudgetChecker<'_>,
    ) -> Self {
        let envelope_index = fields.collection_fields.len();
        let mut field_counts = vec![0; envelope_index + 1];
        leaf_fields
            .for_each(|id| field_counts[fields.all[id].collection.unwrap_or(envelope_index)] += 1);
        Self {
            fields,
            has_selected_fields: checker.budget.has_selected_fields,
            max_envelope_bytes: checker.estimate_byte_capacity() / ENVELOPE_DIVISOR,
            classified_counts: vec![0; field_counts.len()],
            field_counts,
            constant_count: 0,
            envelope_bytes: 0,
        }
    }

    fn classify(&mut self, increment: Increment) -> Tier {
        let Field {
            collection,
            representative,
            ..
        } = self.fields.all[increment.target];
        // Another level of a tree adds rows and no column.
        if representative != increment.target && increment.score != ESSENTIAL_SCORE {
            return Tier::Optional;
        }
        let scope = collection.unwrap_or(self.field_counts.len() - 1);
        let rank = self.classified_counts[scope];
        let is_narrow = self.field_counts[scope] <= MAX_NARROW_FIELDS;
        let is_core = rank < CORE_FIELD_COUNT && increment.score >= MIN_CORE_SCORE;
        let tier = if self.has_selected_fields || increment.score == ESSENTIAL_SCORE {
            Tier::Required
        } else if collection.is_none() && self.fields.has_rows() {
            self.envelope_bytes += increment.fixed_bytes;
            let is_required =
                (is_narrow || is_core) && self.envelope_bytes <= self.max_envelope_bytes;
            if is_required {
                Tier::Required
            } else {
                Tier::Optional
            }
        } else if is_narrow {
            Tier::Required
        } else if collection.is_some() && increment.variable_bytes == 0 {
            // A value that all rows share is written once, so it does not count as a column.
            self.constant_count += 1;
            let is_core =
                self.constant_count <= REQUIRED_FIELD_COUNT && increment.score >= MIN_CORE_SCORE;
            return if is_core { Tier::Core } else { Tier::Optional };
        } else if rank < REQUIRED_FIELD_COUNT {
            Tier::Required
        } else if is_core {
            Tier::Core
        } else {
            Tier::Optional
        };
        self.classified_counts[scope] += 1;
        tier
    }
}

fn build_first_increment(
    fields: &FieldTree<'_>,
    id: FieldId,
    score: Score,
    byte_capacity: usize,
) -> Increment {
    let field = &fields.all[id];
    let values = &field.values;
    let is_constant =
        field.collection.is_some() && !values.is_varying && values.populated_count == values.count;
    // Shortened strings are not known to be equal, so only a complete one can be written once.
    let max_chars = if is_constant && values.max_bytes <= byte_capacity / 3 {
        values.max_bytes.max(INITIAL_CHARS)
    } else {
        INITIAL_CHARS
    };
    let label_bytes: usize = fields
        .iter_ancestors(id)
        .take(2)
        .map(|id| fields.all[id].node.key_span().len() + 2)
        .sum();
    let value_bytes = build_size_estimator(fields, id)(max_chars);
    let (fixed_bytes, variable_bytes) = match field.collection {
        Some(_) if is_constant && values.max_bytes <= max_chars => {
            (label_bytes + values.max_bytes + 2, 0)
        }
        Some(_) => (label_bytes + 1, value_bytes),
        None => (label_bytes + value_bytes + 2, 0),
    };
    Increment {
        target: id,
        max_chars,
        score,
        fixed_bytes,
        variable_bytes,
    }
}

/// Adds the increments that lengthen the strings and lists of the field `id`.
fn add_growth_increments(
    increments: &mut Vec<Increment>,
    fields: &FieldTree<'_>,
    id: FieldId,
    mut score: Score,
    byte_capacity: usize,
) {
    let field = &fields.all[id];
    let complete_chars = field
        .values
        .max_bytes
        .max(field.max_item_count.saturating_mul(CHARS_PER_ITEM));
    if complete_chars <= INITIAL_CHARS {
        return;
    }
    let is_in_rows = field.collection.is_some();
    let estimate_bytes = build_size_estimator(fields, id);
    let mut max_chars = INITIAL_CHARS;
    while max_chars < complete_chars.min(byte_capacity.saturating_mul(CHARS_PER_ITEM)) {
        let previous_bytes = estimate_bytes(max_chars);
        max_chars = max_chars.saturating_mul(2).min(complete_chars);
        score -= if is_in_rows {
            ROW_DOUBLING_PENALTY
        } else {
            DOUBLING_PENALTY
        };
        let bytes = estimate_bytes(max_chars) - previous_bytes;
        let (fixed_bytes, variable_bytes) = if is_in_rows { (0, bytes) } else { (bytes, 0) };
        increments.push(Increment {
            target: id,
            max_chars,
            score,
            fixed_bytes,
            variable_bytes,
        });
    }
}

/// Returns a function from a length limit to the bytes of the field's values in all rows.
fn build_size_estimator<'f>(
    fields: &'f FieldTree<'_>,
    id: FieldId,
) -> impl Fn(usize) -> usize + 'f {
    let values = &fields.all[id].values;
    let is_divisible = values.max_bytes > INITIAL_CHARS
        && values
            .first
            .is_some_and(|first| first.kind() == Kind::Text && !is_indivisible(first));
    let max_item_count = fields
        .iter_ancestors(id)
        .map(|id| fields.all[id].max_item_count)
        .fold(1, usize::max);
    move |max_chars| {
        let bytes = if is_divisible && values.max_bytes > max_chars {
            values
                .total_bytes
                .min(values.populated_count.saturating_mul(max_chars + 20))
        } else {
            values.total_bytes
        };
        let item_count = (max_chars / CHARS_PER_ITEM).clamp(1, max_item_count);
        (bytes + values.count).saturating_mul(item_count) / max_item_count
    }
}

/// Adds the first increments of `findings` to `required`, while they fit in half of
/// `byte_capacity`. Returns their other increments, the best first.
fn add_required_findings(
    required: &mut Vec<Increment>,
    fields: &FieldTree<'_>,
    findings: &Findings<'_>,
    byte_capacity: usize,
) -> Vec<Increment> {
    let mut first_increments = Vec::new();
    let mut optional = Vec::new();
    let mut required_bytes = 0;
    for (index, finding) in findings.all.iter().enumerate() {
        let mut increments = build_finding_increments(fields, finding)
            .into_iter()
            .peekable();
        let is_required = |increment: &Increment| {
            finding.kind != FindingKind::Unranked
                && (index == 0
                    || required_bytes + increment.estimate_bytes(1.0) <= byte_capacity / 2)
        };
        if let Some(increment) = increments.next_if(is_required) {
            required_bytes += increment.estimate_bytes(1.0);
            first_increments.push(increment);
        }
        optional.extend(increments);
    }
    // A budget that is too small for all required increments takes them from the start.
    let is_long_string = |increment: &Increment| {
        fields.all[increment.target].values.max_bytes > INITIAL_FINDING_CHARS
    };
    let index = required
        .iter()
        .position(is_long_string)
        .unwrap_or(required.len());
    required.splice(index..index, first_increments);
    optional.sort_by_key(|increment| -increment.score);
    optional
}

fn build_finding_increments(fields: &FieldTree<'_>, finding: &Finding<'_>) -> Vec<Increment> {
    let mut score = match finding.kind {
        FindingKind::Failure => 150,
        FindingKind::Anomaly => 130,
        FindingKind::Unranked => 98,
    };
    let mut increments = Vec::new();
    let mut previous_chars = 0;
    while previous_chars < finding.bytes {
        let max_chars = (2 * previous_chars)
            .min(finding.bytes)
            .max(INITIAL_FINDING_CHARS);
        let bytes = max_chars.min(finding.bytes) - previous_chars;
        // The limit of an item applies to all items of its field.
        let (fixed_bytes, variable_bytes) = if finding.message.is_item {
            (
                0,
                bytes * fields.all[finding.message.field].values.populated_count,
            )
        } else {
            (bytes, 0)
        };
        increments.push(Increment {
            target: finding.limit_id,
            max_chars,
            score,
            fixed_bytes,
            variable_bytes,
        });
        previous_chars = max_chars;
        score -= DOUBLING_PENALTY;
    }
    increments
}
