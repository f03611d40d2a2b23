//! The search for the largest size that fits a budget.
//!
//! An attempt renders a whole candidate, so the search makes few: it interpolates between the
//! utilizations that it has measured, and falls back to bisection.

use std::ops::RangeInclusive;

/// After this many attempts the estimate has proved poor, and every other attempt bisects.
const MAX_INTERPOLATED_ATTEMPTS: usize = 4;
/// The next size is not tried if it is expected to add this many times the remaining capacity.
const HOPELESS_OVERSHOOT: f64 = 3.0;
/// Below this utilization the next size is always tried, since an estimate can be far too high.
const MIN_UTILIZATION_TO_STOP: f64 = 0.8;

/// At this utilization, a further attempt costs more time than the remaining capacity is worth.
pub(super) const SUFFICIENT_UTILIZATION: f64 = 0.96;
/// Up to this size, more rows can be shorter, since they make factoring pay.
const MAX_NON_MONOTONIC_SIZE: usize = 8;

/// When a search may stop.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    /// When the next size has been tried, and for a small size also a larger one.
    Exact,
    /// Also when the next size is expected to exceed the budget by far.
    Estimated,
    /// Also at [`SUFFICIENT_UTILIZATION`].
    Approximate,
}

pub(super) struct InterpolationSearch<'a> {
    /// The fraction of the budget that the last attempt took.
    pub get_utilization: &'a dyn Fn() -> f64,
    /// The expected utilization of a size. It must not decrease with the size.
    pub estimate_cost: &'a dyn Fn(usize) -> f64,
    pub precision: Precision,
}

/// The expected and the measured utilization of one attempt.
#[derive(Clone, Copy, Default)]
struct Measurement {
    cost: f64,
    utilization: f64,
}

impl Measurement {
    /// The cost at which the line through `self` and `other` reaches a utilization of 1.
    fn interpolate_full_cost(self, other: Self) -> f64 {
        let utilization_change = (other.utilization - self.utilization).max(1e-3);
        self.cost + (other.cost - self.cost) * (1.0 - self.utilization) / utilization_change
    }
}

impl InterpolationSearch<'_> {
    /// Finds the largest size in `range` for which `attempt` succeeds, or one that is large enough.
    pub fn find_largest<T>(
        &self,
        range: RangeInclusive<usize>,
        mut attempt: impl FnMut(usize) -> Option<T>,
    ) -> Option<(usize, T)> {
        let (min_size, max_size) = range.into_inner();
        let found = self.find_boundary(min_size, max_size, &mut attempt);
        let failed_size = found.as_ref().map_or(min_size, |&(size, _)| size + 1);
        let larger_size = (failed_size + 1).next_power_of_two().min(max_size);
        if self.precision != Precision::Exact
            || failed_size > MAX_NON_MONOTONIC_SIZE
            || larger_size <= failed_size
        {
            return found;
        }
        match attempt(larger_size) {
            Some(result) => self
                .find_boundary(larger_size + 1, max_size, attempt)
                .or(Some((larger_size, result))),
            None => found,
        }
    }

    /// Searches on the assumption that no size fits if a smaller one does not.
    fn find_boundary<T>(
        &self,
        mut min_size: usize,
        mut max_size: usize,
        mut attempt: impl FnMut(usize) -> Option<T>,
    ) -> Option<(usize, T)> {
        let mut best = None;
        let mut target_cost = 1.0;
        // The nearest attempts that did and did not fit.
        let mut below = Measurement::default();
        let mut above = None;
        for attempt_index in 0.. {
            if min_size > max_size {
                break;
            }
            let is_estimate_poor = attempt_index > MAX_INTERPOLATED_ATTEMPTS;
            let estimated_size = self.find_size_at_cost(target_cost, min_size..=max_size);
            let size = match above {
                Some(_) if is_estimate_poor && attempt_index % 2 == 1 => {
                    min_size.midpoint(max_size)
                }
                None if is_estimate_poor => {
                    estimated_size.max(min_size.saturating_mul(2)).min(max_size)
                }
                _ => estimated_size,
            };
            let outcome = attempt(size);
            let measured = Measurement {
                cost: (self.estimate_cost)(size),
                utilization: (self.get_utilization)(),
            };
            match outcome {
                Some(result) if size == max_size || self.is_large_enough(size, measured) => {
                    return Some((size, result));
                }
                Some(result) => {
                    best = Some((size, result));
                    min_size = size + 1;
                    target_cost = match above {
                        Some(above) => measured.interpolate_full_cost(above),
                        None => below
                            .interpolate_full_cost(measured)
                            .min(4.0 * measured.cost),
                    };
                    below = measured;
                }
                None if size == min_size => break,
                None => {
                    max_size = size - 1;
                    above = Some(measured);
                    target_cost = below.interpolate_full_cost(measured);
                }
            }
        }
        best
    }

    /// Whether `size`, which fits, leaves too little capacity to try the next size.
    fn is_large_enough(&self, size: usize, Measurement { cost, utilization }: Measurement) -> bool {
        let expected_increase = utilization * ((self.estimate_cost)(size + 1) / cost - 1.0);
        let is_next_hopeless =
            cost > 0.0 && expected_increase > HOPELESS_OVERSHOOT * (1.0 - utilization);
        match self.precision {
            Precision::Exact => false,
            Precision::Approximate if utilization >= SUFFICIENT_UTILIZATION => true,
            _ => utilization >= MIN_UTILIZATION_TO_STOP && is_next_hopeless,
        }
    }

    /// The largest size in `range` that costs at most `target_cost`, or else the smallest.
    fn find_size_at_cost(&self, target_cost: f64, range: RangeInclusive<usize>) -> usize {
        let (mut low, mut high) = range.into_inner();
        while low < high {
            let middle = high - (high - low) / 2;
            if (self.estimate_cost)(middle) <= target_cost {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        low
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn size_that_seems_far_too_large_is_tried_only_at_low_utilization() {
        for (utilizations, expected) in [
            ([0.9, 1.1], &[0, 1][..]),
            ([0.9, 2.0], &[0]),
            ([0.3, 9.0], &[0, 1]),
        ] {
            let last_utilization = Cell::new(0.0);
            let mut tried_sizes = Vec::new();
            let search = InterpolationSearch {
                get_utilization: &|| last_utilization.get(),
                estimate_cost: &|size| utilizations[size],
                precision: Precision::Estimated,
            };
            let found = search.find_largest(0..=1, |size| {
                tried_sizes.push(size);
                last_utilization.set(utilizations[size]);
                (utilizations[size] <= 1.0).then_some(())
            });
            assert_eq!(found, Some((0, ())));
            assert_eq!(tried_sizes, expected);
        }
    }

    #[test]
    fn exact_search_looks_past_a_small_size_that_does_not_fit() {
        let search = InterpolationSearch {
            get_utilization: &|| 1.0,
            estimate_cost: &|size| size as f64 / 2.0,
            precision: Precision::Exact,
        };
        let attempt = |size| (size != 3 && size <= 5).then_some(());
        assert_eq!(search.find_largest(1..=20, attempt), Some((5, ())));
    }

    #[test]
    fn search_finds_the_largest_size_however_poor_the_estimate() {
        for largest in 0..70 {
            let expected = (largest >= 3).then_some((largest.min(60), ()));
            let capacity = largest as f64 + 0.5;
            for (error_factor, noise) in [(1.0, 0), (0.1, 0), (9.0, 0), (1.0, 7)] {
                let last_size = Cell::new(0);
                let search = InterpolationSearch {
                    get_utilization: &|| {
                        (last_size.get() + noise * (last_size.get() % 3)) as f64 / capacity
                    },
                    estimate_cost: &|size| error_factor * size as f64 / capacity,
                    precision: Precision::Exact,
                };
                let attempt = |size| {
                    last_size.set(size);
                    (size <= largest).then_some(())
                };
                assert_eq!(search.find_largest(3..=60, attempt), expected);
            }
        }
    }
}
