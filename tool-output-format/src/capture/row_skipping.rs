//! Row skipping: items that no truncation could keep are counted instead of serialized.
//!
//! This makes the cost of a page independent of the length of the list. It must not change the
//! output, so it preserves what truncation reads: the length of each list, its first
//! [`MAX_SHORT_LIST_ITEMS`] items, and every field of every object. The exception is the ranked
//! truncation of a huge list, which uses a prefix of the list and says so in its notice.

use std::ops::Range;

use super::keep::Keep;
use crate::value::Tape;

/// This many items at the start of a list are always captured.
pub(crate) const MAX_SHORT_LIST_ITEMS: usize = 16;

/// Ranked truncation reads a list until it reaches either limit.
const MAX_RANKED_ITEMS: usize = 250_000;
const MAX_RANKED_BYTES: usize = 48 << 20;

pub(crate) trait ItemCapacity {
    /// Returns an upper bound on the items that fit the budget, one per line or all on one line.
    fn max_item_count(&self, is_one_per_line: bool) -> usize;
}

/// The parts of a budget that determine which items can be in the output.
#[derive(Clone, Copy)]
pub(crate) struct RowSkipping<'a> {
    pub keep: Keep,
    pub is_ranked: bool,
    pub offset: usize,
    pub max_rows: usize,
    /// `None` without a size limit. With one, a gap implies that the whole value does not fit.
    pub capacity: Option<&'a dyn ItemCapacity>,
    /// Nothing is skipped until the tape exceeds this size, since a store may need the whole value.
    pub store_capacity_bytes: usize,
}

/// The capacity of [`RowSkipping::HEADER_SEARCH`].
struct MaxColumnCount;

impl ItemCapacity for MaxColumnCount {
    fn max_item_count(&self, _: bool) -> usize {
        4096
    }
}

impl RowSkipping<'_> {
    /// Bounds the search for column names in a field that is dropped.
    pub(super) const HEADER_SEARCH: Self = Self {
        keep: Keep::Head,
        is_ranked: false,
        offset: 0,
        max_rows: usize::MAX,
        capacity: Some(&MaxColumnCount),
        store_capacity_bytes: 0,
    };

    /// Returns how many of the first `len` items of a list are captured, if that is known.
    pub(super) fn get_captured_prefix_len(self, len: usize) -> Option<usize> {
        self.is_ranked.then(|| len.min(MAX_RANKED_ITEMS))
    }

    /// Returns an approximate upper bound on the size of those items.
    pub(super) fn get_max_captured_bytes(self) -> usize {
        MAX_RANKED_BYTES.max(self.store_capacity_bytes)
    }
}

/// Decides which items of one list to capture, after its first items are on the tape.
pub(super) struct RowSkipper {
    /// The prefix, the range near the start and the range near the end.
    capture_ranges: [Range<usize>; 3],
    next_index: usize,
    /// The number of items skipped since the last captured one.
    pending_gap_count: usize,
    ranking_limit: Option<RankingLimit>,
    tail: Option<TailBuffer>,
}

/// Ends the captured prefix at `min_item_count` once the tape exceeds `max_tape_bytes`.
struct RankingLimit {
    min_item_count: usize,
    max_tape_bytes: usize,
}

/// The last items of a list of unknown length. Any item may be among them, so each is captured,
/// and the oldest are replaced by a gap.
struct TailBuffer {
    required_count: usize,
    buffered_count: usize,
    /// The tape index of the first buffered item, or of the gap before it.
    start: usize,
}

impl RowSkipper {
    /// `len` is the length of the list, if known. The items before `next_index` are captured.
    pub fn new(
        skipping: RowSkipping<'_>,
        len: Option<usize>,
        next_index: usize,
        is_root: bool,
        tape: &Tape,
    ) -> Self {
        debug_assert!(next_index >= MAX_SHORT_LIST_ITEMS);
        let capacity = skipping
            .capacity
            .map(|capacity| capacity.max_item_count(is_root));
        let max_count = capacity.unwrap_or(usize::MAX);
        // `offset` and `max_rows` are known to count the items of this list only if it is the root.
        let (offset, count) = if is_root {
            (skipping.offset, max_count.min(skipping.max_rows))
        } else {
            (0, max_count.saturating_add(skipping.offset))
        };
        // A list that may fit is captured in full, to determine whether the whole value fits.
        let untruncated_count =
            capacity.filter(|&max_count| len.is_none_or(|len| len <= max_count));
        let prefix_len = untruncated_count.unwrap_or(0).max(MAX_SHORT_LIST_ITEMS);
        let [head_range, tail_range] =
            skipping
                .keep
                .select_ranges(len.unwrap_or(usize::MAX), offset, count);
        let mut skipper = Self {
            capture_ranges: [0..prefix_len, head_range.clone(), tail_range],
            next_index,
            pending_gap_count: 0,
            ranking_limit: None,
            tail: None,
        };
        if skipping.is_ranked {
            skipper.capture_ranges[0].end = prefix_len.max(MAX_RANKED_ITEMS);
            skipper.ranking_limit = Some(RankingLimit {
                min_item_count: prefix_len,
                max_tape_bytes: tape
                    .count_used_bytes()
                    .saturating_sub(skipping.store_capacity_bytes)
                    + MAX_RANKED_BYTES,
            });
        } else if len.is_none() && matches!(skipping.keep, Keep::Tail | Keep::Ends) {
            skipper.capture_ranges[2] = prefix_len.max(head_range.end)..usize::MAX;
            skipper.tail = Some(TailBuffer {
                required_count: offset.saturating_add(count).max(1),
                buffered_count: 0,
                start: 0,
            });
        }
        skipper
    }

    /// Returns the number of items before the next one to capture, or `None` if there is none.
    pub fn count_skippable_items(&self) -> Option<usize> {
        let remaining_ranges = self
            .capture_ranges
            .iter()
            .filter(|range| self.next_index.max(range.start) < range.end);
        remaining_ranges
            .map(|range| range.start.saturating_sub(self.next_index))
            .min()
    }

    pub fn get_next_index(&self) -> usize {
        self.next_index
    }

    pub fn record_skipped(&mut self, count: usize) {
        self.next_index += count;
        self.pending_gap_count += count;
    }

    /// Advances past the next item, and returns true if it must be captured.
    pub fn accept_next_item(&mut self, tape: &mut Tape) -> bool {
        if let Some(limit) = self
            .ranking_limit
            .take_if(|limit| tape.count_used_bytes() > limit.max_tape_bytes)
        {
            self.capture_ranges[0].end = limit.min_item_count;
        }
        if !self
            .capture_ranges
            .iter()
            .any(|range| range.contains(&self.next_index))
        {
            self.record_skipped(1);
            return false;
        }
        self.flush_gap(tape);
        if let Some(tail) = &mut self.tail
            && self.capture_ranges[2].contains(&self.next_index)
        {
            tail.add_item(tape);
        }
        self.next_index += 1;
        true
    }

    /// Appends a gap for the items skipped since the last captured one, if there are any.
    pub fn flush_gap(&mut self, tape: &mut Tape) {
        if self.pending_gap_count > 0 {
            tape.push_gap(std::mem::take(&mut self.pending_gap_count));
        }
    }
}

impl TailBuffer {
    fn add_item(&mut self, tape: &mut Tape) {
        if self.buffered_count == 0 {
            self.start = tape.node_count();
        }
        // Removing items in large batches keeps the total cost linear.
        if self.buffered_count / 2 >= self.required_count.max(MAX_SHORT_LIST_ITEMS) {
            tape.replace_items_with_gap(self.start, self.buffered_count - self.required_count);
            self.buffered_count = self.required_count;
        }
        self.buffered_count += 1;
    }
}
