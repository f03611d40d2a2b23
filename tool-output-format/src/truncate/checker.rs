//! Measures text against the limits of a budget, and estimates how much can fit.

use std::cell::{Cell, OnceCell};
use std::ops::RangeInclusive;

use super::budget::{Budget, Limit, LimitUnit};
use super::search::{InterpolationSearch, Precision};
use crate::capture::ItemCapacity;

/// Checks the candidates for one result against a budget.
pub(crate) struct BudgetChecker<'a> {
    pub budget: &'a Budget,
    /// Of a longer text, a prefix of this many bytes is measured first.
    prefix_len: Cell<usize>,
    utilization: Cell<f64>,
    byte_capacity: OnceCell<usize>,
    /// For items on one line, and for items on a line each.
    max_item_counts: [OnceCell<usize>; 2],
}

impl<'a> BudgetChecker<'a> {
    #[inline]
    pub fn new(budget: &'a Budget) -> Self {
        Self {
            budget,
            prefix_len: Cell::new(0),
            utilization: Cell::new(0.0),
            byte_capacity: OnceCell::new(),
            max_item_counts: Default::default(),
        }
    }

    /// Estimates the bytes of typical output that the limits allow. It only guides the search.
    pub fn estimate_byte_capacity(&self) -> usize {
        const SAMPLE: &str = "|1042|Retry the upload after a timeout|open|2026-03-14T09:26:53Z|\n\
            |1043|Remove the unused column|closed|2026-03-15T17:02:11Z|\n\
            error: the file src/config.rs could not be read, so the defaults are used\n";
        // No result is this large, and small multiples of it cannot overflow.
        const UNLIMITED: usize = usize::MAX >> 8;
        let estimate =
            |limit: &Limit| limit.max.saturating_mul(SAMPLE.len()) / limit.measure(SAMPLE).max(1);
        *self.byte_capacity.get_or_init(|| {
            self.budget
                .limits
                .iter()
                .map(estimate)
                .fold(UNLIMITED, usize::min)
        })
    }

    /// An upper bound on the bytes of a log excerpt that are worth trying.
    pub fn max_excerpt_bytes(&self) -> usize {
        let by_chars = self
            .split_limits()
            .0
            .map(|max_chars| max_chars.saturating_mul(3) / 2);
        by_chars
            .unwrap_or(usize::MAX)
            .min(2 * self.estimate_byte_capacity())
    }

    /// The number of rows that could fit if each were a single character.
    pub fn max_row_count(&self) -> usize {
        self.max_item_count(false)
    }

    /// Finds the largest size in `range` for which `attempt` succeeds, with that result.
    ///
    /// `attempt` passes its text to [`fits`](Self::fits). `estimate_bytes` estimates the text of a
    /// size, and must not decrease with it.
    pub fn find_largest_fit<T>(
        &self,
        range: RangeInclusive<usize>,
        precision: Precision,
        estimate_bytes: impl Fn(usize) -> usize,
        attempt: impl FnMut(usize) -> Option<T>,
    ) -> Option<(usize, T)> {
        let byte_capacity = self.estimate_byte_capacity().max(1) as f64;
        let search = InterpolationSearch {
            get_utilization: &|| self.utilization.get(),
            estimate_cost: &|size| estimate_bytes(size) as f64 / byte_capacity,
            precision,
        };
        search.find_largest(range, attempt)
    }

    /// The fraction of the budget that the last text passed to [`fits`](Self::fits) takes. It is an
    /// estimate if that text is far too large.
    pub fn last_utilization(&self) -> f64 {
        self.utilization.get()
    }

    /// Whether `text` is within every limit.
    pub fn fits(&self, text: &str) -> bool {
        // A tokenizer may count a prefix as slightly more than its share of the text.
        const PREFIX_TOLERANCE: usize = 8;
        self.utilization.set(0.0);
        let (max_chars, other_limits) = self.split_limits();
        if max_chars.is_some_and(|max_chars| self.exceeds_max_chars(text, max_chars)) {
            return false;
        }
        let Some(smallest_max) = other_limits.iter().map(|limit| limit.max).min() else {
            return true;
        };
        // A text far over the budget is rejected by a prefix, which bounds the input of a measure.
        self.prefix_len
            .update(|len| len.max(smallest_max.saturating_mul(2).saturating_add(64)));
        while let Some(prefix) = (self.prefix_len.get()..text.len()).find_map(|end| text.get(..end))
        {
            let scale = text.len() as f64 / prefix.len() as f64;
            if other_limits.iter().any(|limit| {
                self.exceeds(limit.measure(prefix), limit.max, PREFIX_TOLERANCE, scale)
            }) {
                return false;
            }
            self.utilization.set(0.0);
            self.prefix_len.update(|len| 2 * len);
        }
        !other_limits
            .iter()
            .any(|limit| self.exceeds(limit.measure(text), limit.max, 0, 1.0))
    }

    /// Returns `max_chars`, and the other limits.
    fn split_limits(&self) -> (Option<usize>, &[Limit]) {
        match &self.budget.limits[..] {
            [
                Limit {
                    unit: LimitUnit::Chars,
                    max,
                },
                others @ ..,
            ] => (Some(*max), others),
            others => (None, others),
        }
    }

    fn exceeds_max_chars(&self, text: &str, max_chars: usize) -> bool {
        // A character has one to four bytes, so the length in bytes often decides.
        let is_decided_by_len = text.len() <= max_chars / 2 || text.len() / 4 > max_chars;
        let size = if is_decided_by_len {
            text.len()
        } else {
            text.chars().count()
        };
        self.exceeds(size, max_chars, 0, 1.0)
    }

    /// Compares `size` with `max`, and records the utilization of a text `scale` times as large.
    fn exceeds(&self, size: usize, max: usize, tolerance: usize, scale: f64) -> bool {
        let utilization = scale * size as f64 / max.max(1) as f64;
        self.utilization
            .update(|previous| previous.max(utilization));
        size > max.saturating_add(tolerance)
    }
}

impl ItemCapacity for BudgetChecker<'_> {
    fn max_item_count(&self, is_one_per_line: bool) -> usize {
        let cheapest_item = if is_one_per_line { "a\n" } else { " a" };
        *self.max_item_counts[usize::from(is_one_per_line)].get_or_init(|| {
            let counts = self
                .budget
                .limits
                .iter()
                .map(|limit| count_max_items(limit, cheapest_item));
            counts.min().unwrap_or(usize::MAX)
        })
    }
}

/// An upper bound on the repetitions of `item`, a letter and a separator, within `limit`.
fn count_max_items(limit: &Limit, item: &str) -> usize {
    const SAMPLE_COUNT: usize = 128;
    if matches!(limit.unit, LimitUnit::Chars) {
        return limit.max / item.len() + 1;
    }
    match limit.measure(&item.repeat(SAMPLE_COUNT)) {
        ..=8 => usize::MAX,
        size => limit.max.saturating_add(2).saturating_mul(SAMPLE_COUNT) / (size - 2),
    }
}
