//! A map of two generations that evicts the older, which bounds the memory of a long session.

use std::collections::HashMap;
use std::hash::Hash;
use std::mem;

/// An entry lasts for at least this many insertions. Reads do not extend that.
const MAX_GENERATION_ENTRIES: usize = 4096;

pub struct GenerationalCache<K, V> {
    newer: HashMap<K, V>,
    older: HashMap<K, V>,
}

impl<K: Hash + Eq, V> GenerationalCache<K, V> {
    pub fn new() -> Self {
        Self {
            newer: HashMap::new(),
            older: HashMap::new(),
        }
    }

    pub fn insert(&mut self, key: K, value: V) {
        if self.newer.len() == MAX_GENERATION_ENTRIES {
            self.older = mem::take(&mut self.newer);
        }
        self.older.remove(&key);
        self.newer.insert(key, value);
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.newer.get(key).or_else(|| self.older.get(key))
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.newer.remove(key).or_else(|| self.older.remove(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_oldest_entries_are_evicted() {
        let mut cache = GenerationalCache::new();
        let count = 2 * MAX_GENERATION_ENTRIES + 1;
        (0..count).for_each(|key| cache.insert(key, ()));
        assert_eq!(cache.get(&0), None);
        assert!((count - MAX_GENERATION_ENTRIES..count).all(|key| cache.get(&key).is_some()));
    }
}
