//! A size-limited LRU cache of captured results, by id.

use std::fmt;
use std::hash::Hasher;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use siphasher::sip128::{Hasher128, SipHasher13};

use crate::capture::Captured;
use crate::truncate::Budget;
use crate::value::Kind;

/// The cache weighs an entry in a `u32`, so it counts in blocks of this many bytes.
const BLOCK_BYTES: usize = 1024;
/// 13 digits in base 36 encode 67 bits.
const ID_DIGIT_COUNT: u32 = 13;

/// Keeps truncated results, so that `read_result` can return the rest. Clones share one cache.
///
/// The cache is in the memory of one process. When it is full, it evicts the least recently used
/// results.
///
/// ```
/// use serde_json::json;
/// use tool_output_format::{ResultStore, ToolOutputFormat};
///
/// let format = ToolOutputFormat::new().max_chars(200).result_store(ResultStore::new());
/// let rows: Vec<_> = (1..=500).map(|id| json!({"id": id, "square": id * id})).collect();
///
/// // The notice ends with a call, to which the agent may add arguments.
/// let text = format.auto_format(&rows);
/// let (_, call) = text.split_once("read_result ").unwrap();
/// let mut arguments: serde_json::Value = serde_json::from_str(call)?;
/// arguments["where"] = json!(["id=300"]);
/// assert_eq!(
///     format.read_result(&arguments)?,
///     "|id|square|\n|-|-|\n|300|90000|\n\n1 of 500 rows matches.",
/// );
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct ResultStore(Arc<StoreState>);

#[derive(Clone)]
pub(super) struct StoreEntry {
    pub result: Arc<Captured>,
    /// The budget of the last call that stored the result.
    pub budget: Arc<Budget>,
}

struct StoreState {
    results: Cache<String, StoreEntry>,
    /// The hash key, which prevents computing an id from guessed content.
    hash_key: [u8; 16],
    max_bytes: usize,
    idle_time: Duration,
    /// Held from an insertion to its evictions, so that many threads cannot overfill the cache.
    insertion_lock: Mutex<()>,
}

impl ResultStore {
    /// An empty store of 64 MiB, which keeps a result for an hour after its last use.
    ///
    /// # Panics
    ///
    /// If the operating system has no random number source.
    pub fn new() -> Self {
        Self::with_limits(64 << 20, Duration::from_secs(3600))
    }

    /// Returns an empty store with a capacity of `bytes`. A larger result gets no id.
    ///
    /// ```
    /// let store = tool_output_format::ResultStore::new().max_bytes(256 << 20);
    /// ```
    #[must_use]
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self::with_limits(bytes, self.0.idle_time)
    }

    /// Returns an empty store that evicts a result after it is unused for `time`.
    ///
    /// ```
    /// let store = tool_output_format::ResultStore::new().idle_time(std::time::Duration::from_secs(600));
    /// ```
    #[must_use]
    pub fn idle_time(self, time: Duration) -> Self {
        Self::with_limits(self.0.max_bytes, time)
    }

    fn with_limits(max_bytes: usize, idle_time: Duration) -> Self {
        // The cache panics on an idle time of more than 1,000 years.
        const MAX_IDLE_TIME: Duration = Duration::from_secs(100 * 365 * 86_400);
        let results = Cache::builder()
            // The default policy may reject a new entry, whose id would then be invalid.
            .eviction_policy(EvictionPolicy::lru())
            .weigher(|_, entry: &StoreEntry| {
                count_blocks(&entry.result).try_into().unwrap_or(u32::MAX)
            })
            .max_capacity((max_bytes / BLOCK_BYTES) as u64)
            .time_to_idle(idle_time.min(MAX_IDLE_TIME))
            .build();
        let mut hash_key = [0; 16];
        getrandom::fill(&mut hash_key).expect("the operating system has a random number source");
        Self(Arc::new(StoreState {
            results,
            hash_key,
            max_bytes,
            idle_time,
            insertion_lock: Mutex::new(()),
        }))
    }

    /// The size in bytes of the largest result that can be stored.
    pub(crate) fn get_capacity_bytes(&self) -> usize {
        self.0.max_bytes
    }

    /// Stores `result` and returns its id. `None` if it is too large, or capture skipped part of it.
    pub(super) fn save(&self, result: &Captured, budget: &Budget) -> Option<String> {
        let view = result.view();
        if view.may_have_gaps || view.count_min_heap_bytes() > self.0.max_bytes {
            return None;
        }
        let id = self.compute_id(result);
        let result = self
            .get(&id)
            .map_or_else(|| Arc::new(result.clone()), |entry| entry.result);
        if count_blocks(&result) > self.0.max_bytes / BLOCK_BYTES {
            return None;
        }
        let budget = Arc::new(budget.clone());
        let _guard = self
            .0
            .insertion_lock
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        self.0
            .results
            .insert(id.clone(), StoreEntry { result, budget });
        self.0.results.run_pending_tasks();
        Some(id)
    }

    pub(super) fn get(&self, id: &str) -> Option<StoreEntry> {
        self.0.results.get(id)
    }

    fn compute_id(&self, result: &Captured) -> String {
        let mut hasher = SipHasher13::new_with_key(&self.0.hash_key);
        for node in result.view().root().iter_subtree() {
            let text = if node.kind().is_scalar() {
                node.bytes()
            } else {
                &[]
            };
            let key = node.key_span().bytes();
            let extent = (node.node_count() + text.len()) as u64;
            debug_assert!(node.kind() != Kind::Gap);
            let flags = u64::from(node.has_synthetic_key()) << 16
                | (node.tag() as u64) << 8
                | node.kind() as u64;
            hasher.write_u64(extent << 32 | flags);
            hasher.write_usize(key.len());
            hasher.write(key);
            hasher.write(text);
        }
        let hash = hasher.finish128().as_u128();
        let get_digit = |index| char::from_digit((hash / 36_u128.pow(index) % 36) as u32, 36);
        (0..ID_DIGIT_COUNT).filter_map(get_digit).collect()
    }
}

/// Includes one block for the cache's own overhead.
fn count_blocks(result: &Captured) -> usize {
    result.count_allocated_bytes().div_ceil(BLOCK_BYTES) + 1
}

impl Default for ResultStore {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ResultStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResultStore")
            .field("max_bytes", &self.0.max_bytes)
            .field("idle_time", &self.0.idle_time)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::CaptureOptions;

    fn capture_text(text: &str) -> Captured {
        Captured::from_value(text, CaptureOptions::EXACT).unwrap()
    }

    #[test]
    fn store_stays_within_max_bytes_under_concurrent_insertions() {
        let store = ResultStore::new().max_bytes(1 << 20);
        let count_bytes = || {
            store
                .0
                .results
                .iter()
                .map(|(_, entry)| entry.result.count_allocated_bytes())
                .sum::<usize>()
        };
        std::thread::scope(|scope| {
            for thread in 0..8 {
                let store = &store;
                scope.spawn(move || {
                    for call in 0..20 {
                        let result =
                            capture_text(&format!("{thread} {call} {}", "x".repeat(200_000)));
                        assert!(store.save(&result, &Budget::default()).is_some());
                        let _guard = store.0.insertion_lock.lock().unwrap();
                        assert!(count_bytes() <= 1 << 20);
                    }
                });
            }
        });
        assert!(count_bytes() > 500_000);
    }

    #[test]
    fn newest_result_evicts_a_frequently_read_older_one() {
        let store = ResultStore::new().max_bytes(100_000);
        let old_id = store
            .save(&capture_text(&"a".repeat(60_000)), &Budget::default())
            .unwrap();
        (0..50).for_each(|_| assert!(store.get(&old_id).is_some()));
        let new_id = store
            .save(&capture_text(&"b".repeat(60_000)), &Budget::default())
            .unwrap();
        assert!(store.get(&new_id).is_some() && store.get(&old_id).is_none());
    }
}
