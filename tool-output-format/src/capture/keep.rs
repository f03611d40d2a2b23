//! The part of a list or text that truncation keeps.

use std::ops::Range;

/// Which rows, lines or characters truncation keeps.
///
/// `offset` skips in the same order, so paging works with each variant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// The highest-ranked content: the most informative fields, the first rows, anomalous rows, and
    /// the failures in a log. Once `offset` is set, it is the same as `Head`.
    #[default]
    Auto,
    /// The first ones.
    Head,
    /// The last ones, as for a log.
    Tail,
    /// Half from each end.
    Ends,
}

impl Keep {
    /// Selects `count` of `len` indexes after skipping `offset`. Returns the range near the start
    /// and the range near the end.
    pub(crate) fn select_ranges(
        self,
        len: usize,
        offset: usize,
        count: usize,
    ) -> [Range<usize>; 2] {
        let start = offset.min(len);
        let end = offset.saturating_add(count).min(len);
        match self {
            Keep::Auto | Keep::Head => [start..end, len..len],
            Keep::Tail => [0..0, len - end..len - start],
            Keep::Ends => [
                start.div_ceil(2)..end.div_ceil(2),
                len - end / 2..len - start / 2,
            ],
        }
    }
}
