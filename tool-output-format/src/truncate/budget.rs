//! The options that limit the output.

use std::fmt;
use std::mem::discriminant;
use std::sync::Arc;

use crate::capture::Keep;

type MeasureFn = dyn Fn(&str) -> usize + Send + Sync;

/// What a [`Limit`] counts.
#[derive(Clone)]
pub(crate) enum LimitUnit {
    /// Unicode scalar values.
    Chars,
    /// o200k tokens.
    #[cfg(feature = "tokens")]
    Tokens,
    /// The measure that was passed to `max_by`.
    Custom(Arc<MeasureFn>),
}

/// An upper bound on the size of the output.
#[derive(Clone)]
pub(crate) struct Limit {
    pub unit: LimitUnit,
    pub max: usize,
}

impl Limit {
    pub fn measure(&self, text: &str) -> usize {
        match &self.unit {
            LimitUnit::Chars => text.chars().count(),
            #[cfg(feature = "tokens")]
            LimitUnit::Tokens => crate::tokens::count_tokens(text),
            LimitUnit::Custom(measure) => measure(text),
        }
    }

    /// Two custom measures cannot be compared, so they count as different units.
    fn has_same_unit(&self, other: &Self) -> bool {
        discriminant(&self.unit) == discriminant(&other.unit)
            && !matches!(self.unit, LimitUnit::Custom(_))
    }
}

/// Writes the option that set the limit: `max_chars = 500`.
impl fmt::Debug for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let option = match self.unit {
            LimitUnit::Chars => "max_chars",
            #[cfg(feature = "tokens")]
            LimitUnit::Tokens => "max_tokens",
            LimitUnit::Custom(_) => "max_by",
        };
        write!(f, "{option} = {}", self.max)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Budget {
    /// All of these apply. One that counts characters is first, since it is the cheapest to check.
    pub limits: Vec<Limit>,
    pub max_rows: Option<usize>,
    /// If it is set, even to 0, the caller is paging.
    pub offset: Option<usize>,
    pub keep: Keep,
    pub low_priority: Vec<String>,
    /// The caller set `fields`, so truncation drops rows before any of those.
    pub has_selected_fields: bool,
    pub hint: Option<String>,
}

impl Budget {
    #[inline]
    pub fn limits_size(&self) -> bool {
        !self.limits.is_empty()
    }

    #[inline]
    pub fn can_truncate(&self) -> bool {
        self.limits_size() || self.max_rows.is_some() || self.offset() > 0
    }

    pub fn offset(&self) -> usize {
        self.offset.unwrap_or(0)
    }

    /// Whether truncation ranks the content, as opposed to keeping it by position.
    pub fn is_ranked(&self) -> bool {
        self.keep == Keep::Auto && self.offset.is_none()
    }

    /// The number of rows, out of `row_count`, that `offset` and `max_rows` select.
    pub fn count_requested_rows(&self, row_count: usize) -> usize {
        let remaining_count = row_count.saturating_sub(self.offset());
        remaining_count.min(self.max_rows.unwrap_or(usize::MAX))
    }

    /// This budget for a text that has no rows to count or skip.
    pub fn without_row_limits(&self) -> Self {
        Self {
            max_rows: None,
            offset: None,
            ..self.clone()
        }
    }

    /// Adds a limit, which replaces any that has the same unit.
    pub fn set_limit(&mut self, unit: LimitUnit, max: usize) {
        let limit = Limit { unit, max };
        self.limits.retain(|other| !other.has_same_unit(&limit));
        match limit.unit {
            LimitUnit::Chars => self.limits.insert(0, limit),
            _ => self.limits.push(limit),
        }
    }

    /// Makes the size limits of `outer` apply too.
    pub fn add_size_limits(&mut self, outer: &Self) {
        for limit in &outer.limits {
            let is_implied = |own: &Limit| own.has_same_unit(limit) && own.max <= limit.max;
            if !self.limits.iter().any(is_implied) {
                self.set_limit(limit.unit.clone(), limit.max);
            }
        }
    }

    /// This budget if it limits the size, and otherwise the limits of `defaults`.
    #[cfg(feature = "store")]
    pub fn with_default_limits(&self, defaults: &Self) -> Self {
        let mut budget = self.clone();
        if !self.limits_size() {
            budget.add_size_limits(defaults);
            budget.max_rows = self.max_rows.or(defaults.max_rows);
        }
        budget
    }
}
