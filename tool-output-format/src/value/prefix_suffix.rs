//! The first and last 8 bytes of a string, for fast comparison and hashing.

/// Most keys fit in these two words, which can be compared without `memcmp`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PrefixSuffix(pub [u64; 2]);

impl PrefixSuffix {
    /// Strings of equal length, up to this length, are equal if their `PrefixSuffix`es are.
    pub const MAX_EXACT_BYTES: usize = 16;

    #[inline(always)]
    pub fn from_bytes(text: &[u8]) -> Self {
        if let (Some(&start), Some(&end)) = (text.first_chunk(), text.last_chunk()) {
            Self([u64::from_ne_bytes(start), u64::from_ne_bytes(end)])
        } else if let (Some(&start), Some(&end)) = (text.first_chunk(), text.last_chunk()) {
            Self([
                u32::from_ne_bytes(start).into(),
                u32::from_ne_bytes(end).into(),
            ])
        } else if let (Some(&start), Some(&end)) = (text.first_chunk(), text.last()) {
            Self([u16::from_ne_bytes(start).into(), end.into()])
        } else {
            Self([text.first().copied().unwrap_or(0).into(), 0])
        }
    }

    /// Combines these bytes with `hash`. The high bits of the result are the most uniform.
    #[inline]
    pub fn mix_into_hash(self, hash: u64) -> u64 {
        let mix = |hash: u64, word: u64| {
            (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        self.0.into_iter().fold(hash, mix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefix_suffix_covers_every_byte_of_short_string() {
        for len in 1..=PrefixSuffix::MAX_EXACT_BYTES {
            for index in 0..len {
                let mut other = vec![b'a'; len];
                other[index] = b'b';
                assert_ne!(
                    PrefixSuffix::from_bytes(&vec![b'a'; len]),
                    PrefixSuffix::from_bytes(&other),
                    "{index} of {len}"
                );
            }
        }
    }
}
