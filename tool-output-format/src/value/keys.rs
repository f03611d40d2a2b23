//! Interns field names, so that rows share them.
//!
//! Rows usually have the same key order, so the table first tries the key that followed the
//! previous key last time, and hashes the name only on a miss. That saves 18% on typed rows.

use super::prefix_suffix::PrefixSuffix;
use super::span::Span;

/// Equal ids imply equal names. Different ids may have equal names too, since interning is lossy.
pub(crate) type KeyId = u32;

/// The key of the root and of gaps.
pub(super) const NO_KEY: KeyId = 0;

const CACHE_BUCKET_COUNT: usize = 1024;

#[derive(Clone, Copy, Debug)]
struct KeyEntry {
    fingerprint: Fingerprint,
    start: u32,
    is_identifier: bool,
    filter_class: KeyFilterClass,
    /// The most recent first child and next sibling of this key.
    successors: [KeyId; 2],
}

/// The cached decision of the field filter for a key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum KeyFilterClass {
    Unclassified,
    Included,
    Excluded,
    /// The decision depends on the field's path or on its siblings.
    ContextDependent,
    /// The name contains a secret, and is replaced.
    Renamed,
}

/// Identifies a key uniquely if its name has at most [`PrefixSuffix::BYTES`] bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Fingerprint {
    /// From low to high bits: the name's length, `SYNTHETIC_FLAG`, and the rank.
    len_and_flags: u64,
    prefix_suffix: PrefixSuffix,
}

impl Fingerprint {
    /// Distinguishes a generated key from every name in the data.
    const SYNTHETIC_FLAG: u64 = 1 << 47;
    const RANK_SHIFT: u32 = 48;

    /// `flags` are the bits above the length.
    #[inline(always)]
    fn new(name: &str, flags: u64) -> Self {
        Self {
            len_and_flags: name.len() as u64 | flags,
            prefix_suffix: PrefixSuffix::from_bytes(name.as_bytes()),
        }
    }

    #[inline]
    fn len(&self) -> usize {
        self.len_and_flags as u32 as usize
    }

    /// Returns the index in `KeyTable::hash_cache`.
    #[inline]
    fn get_bucket(&self) -> usize {
        let hash = self.prefix_suffix.mix_into_hash(self.len_and_flags);
        (hash >> (u64::BITS - CACHE_BUCKET_COUNT.ilog2())) as usize
    }

    #[inline]
    fn get_unranked_bits(&self) -> u64 {
        self.len_and_flags & ((1 << Self::RANK_SHIFT) - 1)
    }
}

/// The prediction for the next key, which is the first child or the next sibling of a known key.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct KeyPrediction {
    /// The known key's id, shifted left, with the index in its `successors` as the lowest bit.
    successor_index: u32,
    predicted_id: KeyId,
}

impl KeyPrediction {
    #[inline]
    fn new(id: KeyId, key: &KeyEntry, is_sibling: bool) -> Self {
        Self {
            successor_index: id << 1 | u32::from(is_sibling),
            predicted_id: key.successors[usize::from(is_sibling)],
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct KeyTable {
    entries: Vec<KeyEntry>,
    names: String,
    /// It affects only speed, so it need not be restored after an error.
    pub prediction: KeyPrediction,
    /// True if a name starts with `$`, as the private fields of serde_json do.
    pub has_private_name: bool,
    /// The most recent id for each hash. It needs no clearing, since each hit is verified.
    hash_cache: [u16; CACHE_BUCKET_COUNT],
}

impl KeyTable {
    /// Its rank prevents any name from matching it.
    const NO_KEY_ENTRY: KeyEntry = KeyEntry {
        fingerprint: Fingerprint {
            len_and_flags: (u16::MAX as u64) << Fingerprint::RANK_SHIFT,
            prefix_suffix: PrefixSuffix([0; 2]),
        },
        start: 0,
        is_identifier: false,
        filter_class: KeyFilterClass::Unclassified,
        successors: [0; 2],
    };

    pub(super) fn new() -> Self {
        Self {
            entries: vec![Self::NO_KEY_ENTRY],
            names: String::new(),
            prediction: KeyPrediction::default(),
            has_private_name: false,
            hash_cache: [0; CACHE_BUCKET_COUNT],
        }
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.entries.push(Self::NO_KEY_ENTRY);
        self.names.clear();
        self.prediction = KeyPrediction::default();
        self.has_private_name = false;
    }

    pub(super) fn count_allocated_bytes(&self) -> usize {
        self.entries.capacity() * size_of::<KeyEntry>() + self.names.capacity()
    }

    pub(super) fn count_used_bytes(&self) -> usize {
        size_of_val(&*self.entries) + self.names.len()
    }

    #[inline]
    pub fn get_name(&self, id: KeyId) -> Span<'_> {
        let key = &self.entries[id as usize];
        Span::new(&self.names, key.start as usize, key.fingerprint.len())
    }

    /// Returns a predicate that tests whether a key has the same name as `id`.
    #[inline]
    pub fn build_name_predicate(&self, id: KeyId) -> impl Fn(KeyId) -> bool {
        let entries = &self.entries[..];
        let fingerprint = entries[id as usize].fingerprint;
        move |other| {
            let other_fingerprint = &entries[other as usize].fingerprint;
            other_fingerprint.prefix_suffix.0[1] == fingerprint.prefix_suffix.0[1]
                && other_fingerprint.prefix_suffix.0[0] == fingerprint.prefix_suffix.0[0]
                && other_fingerprint.get_unranked_bits() == fingerprint.get_unranked_bits()
                && (fingerprint.len() <= PrefixSuffix::MAX_EXACT_BYTES
                    || id == other
                    || self.has_name(id, self.get_name(other).bytes()))
        }
    }

    #[inline]
    pub fn is_identifier(&self, id: KeyId) -> bool {
        self.entries[id as usize].is_identifier
    }

    #[inline]
    pub fn is_synthetic(&self, id: KeyId) -> bool {
        self.entries[id as usize].fingerprint.len_and_flags & Fingerprint::SYNTHETIC_FLAG != 0
    }

    #[inline]
    pub fn get_filter_class(&self, id: KeyId) -> KeyFilterClass {
        self.entries[id as usize].filter_class
    }

    pub fn set_filter_class(&mut self, id: KeyId, filter_class: KeyFilterClass) {
        self.entries[id as usize].filter_class = filter_class;
    }

    #[inline]
    pub fn get_rank(&self, id: KeyId) -> u16 {
        if id == NO_KEY {
            0
        } else {
            (self.entries[id as usize].fingerprint.len_and_flags >> Fingerprint::RANK_SHIFT) as u16
        }
    }

    #[inline]
    pub fn count_name_bytes(&self) -> usize {
        self.names.len()
    }

    /// Predicts the first key of an object whose own key is `id`.
    #[inline]
    pub fn enter_object(&mut self, id: KeyId) {
        self.prediction = KeyPrediction::new(id, &self.entries[id as usize], false);
    }

    /// Returns the id of `name`, the next key of the open object.
    #[inline(always)]
    pub fn intern(&mut self, name: &str) -> KeyId {
        let predicted_id = self.prediction.predicted_id;
        match self.entries.get(predicted_id as usize) {
            // A long name needs `memcmp`, which is left to the slow path.
            Some(key)
                if name.len() <= PrefixSuffix::MAX_EXACT_BYTES
                    && key.fingerprint == Fingerprint::new(name, 0) =>
            {
                self.prediction = KeyPrediction::new(predicted_id, key, true);
                predicted_id
            }
            _ => self.intern_slow(name, 0),
        }
    }

    /// Like [`intern`](Self::intern), for a generated key.
    pub fn intern_synthetic(&mut self, name: &str) -> KeyId {
        self.intern_slow(name, Fingerprint::SYNTHETIC_FLAG)
    }

    /// Returns a key with the name of the unranked key `id`, and with `rank`: an index in `fields`.
    pub fn intern_ranked(&mut self, id: KeyId, rank: u16) -> KeyId {
        debug_assert_eq!(self.get_rank(id), 0);
        if rank == 0 {
            return id;
        }
        let KeyEntry {
            mut fingerprint,
            successors: [predicted_id, _],
            ..
        } = self.entries[id as usize];
        fingerprint.len_and_flags |= u64::from(rank) << Fingerprint::RANK_SHIFT;
        if self.is_match(predicted_id, self.get_name(id).as_str(), fingerprint) {
            return predicted_id;
        }
        let name = self.get_name(id).as_str().to_owned();
        self.intern_variant(id, &name, fingerprint.len_and_flags - name.len() as u64)
    }

    /// Returns the key `name`, which replaces the key `id`.
    pub fn intern_renamed(&mut self, id: KeyId, name: &str) -> KeyId {
        self.intern_variant(id, name, 0)
    }

    /// Interns a replacement for `id`, without changing the prediction.
    fn intern_variant(&mut self, id: KeyId, name: &str, flags: u64) -> KeyId {
        let prediction = self.prediction;
        self.enter_object(id);
        let variant = self.intern_slow(name, flags);
        self.prediction = prediction;
        variant
    }

    #[inline]
    fn is_match(&self, id: KeyId, name: &str, fingerprint: Fingerprint) -> bool {
        self.entries[id as usize].fingerprint == fingerprint
            && (name.len() <= PrefixSuffix::MAX_EXACT_BYTES || self.has_name(id, name.as_bytes()))
    }

    #[inline]
    fn has_name(&self, id: KeyId, name: &[u8]) -> bool {
        self.get_name(id).bytes() == name
    }

    #[inline(never)]
    fn intern_slow(&mut self, name: &str, flags: u64) -> KeyId {
        let KeyPrediction {
            successor_index,
            predicted_id,
        } = self.prediction;
        let fingerprint = Fingerprint::new(name, flags);
        if name.len() > PrefixSuffix::MAX_EXACT_BYTES
            && self.is_match(predicted_id, name, fingerprint)
        {
            return self.advance_past(predicted_id);
        }
        let new_id = self.entries.len() as KeyId;
        let bucket = fingerprint.get_bucket();
        let cached_id = KeyId::from(self.hash_cache[bucket]);
        let is_cached = cached_id < new_id && self.is_match(cached_id, name, fingerprint);
        let successors = &mut self.entries[successor_index as usize >> 1].successors;
        // The values of a map usually have the same first key as the previous one.
        let first_child = successors[0];
        successors[successor_index as usize & 1] = if is_cached { cached_id } else { new_id };
        if is_cached {
            return self.advance_past(cached_id);
        }
        self.hash_cache[bucket] = new_id as u16;
        self.has_private_name |= name.starts_with('$');
        let key = KeyEntry {
            fingerprint,
            start: self.names.len() as u32,
            is_identifier: is_identifier(name.as_bytes()),
            filter_class: KeyFilterClass::Unclassified,
            successors: [first_child, 0],
        };
        self.prediction = KeyPrediction::new(new_id, &key, true);
        self.entries.push(key);
        self.names.push_str(name);
        new_id
    }

    fn advance_past(&mut self, id: KeyId) -> KeyId {
        self.prediction = KeyPrediction::new(id, &self.entries[id as usize], true);
        id
    }
}

/// Returns true if `name` is a letter followed by letters, digits and `_`. The table is a fast
/// path.
#[inline]
fn is_identifier(name: &[u8]) -> bool {
    static IS_IDENTIFIER_BYTE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < 256 {
            table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_';
            byte += 1;
        }
        table
    };
    name.first().is_some_and(u8::is_ascii_alphabetic)
        && name.iter().fold(true, |all, byte| {
            all & IS_IDENTIFIER_BYTE[usize::from(*byte)]
        })
}
