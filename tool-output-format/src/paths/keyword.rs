//! A substring that every name matching a pattern contains, and a fast search for it.

use std::ops::Range;

use crate::schema::key_names::is_word_separator;

/// Letters by their frequency in English, most frequent first.
const LETTERS_BY_FREQUENCY: &[u8] = b"etaoinsrhldcumfpgwybvkxjqz";
const RARITY: [u8; 32] = {
    let mut rarity = [0; 32];
    let mut rank = 0;
    while rank < LETTERS_BY_FREQUENCY.len() {
        rarity[(LETTERS_BY_FREQUENCY[rank] % 32) as usize] = rank as u8;
        rank += 1;
    }
    rarity
};

const BLOCK_BYTES: usize = 256;
const LOWER_CASE_BIT: u8 = 0x20;

/// The longest run of ASCII letters and digits in a folded pattern.
pub(super) struct Keyword<'a> {
    letters: &'a [u8],
    /// The index of the rarest pair of adjacent letters.
    pivot: usize,
}

impl<'a> Keyword<'a> {
    /// Returns `None` if `pattern` has no two adjacent letters.
    pub fn from_pattern(pattern: &'a [u8]) -> Option<Self> {
        let runs = pattern.split(|byte| !byte.is_ascii_alphanumeric());
        let letters = runs.max_by_key(|run| run.len())?;
        let get_rarity = |index: usize| RARITY[usize::from(letters[index] % 32)];
        let pivots = 0..letters.len().saturating_sub(1);
        let pivot = pivots.max_by_key(|&index| 2 * get_rarity(index) + get_rarity(index + 1))?;
        Some(Self { letters, pivot })
    }

    /// `seconds` has the letter after each of `firsts`, or 0 if that is unknown.
    #[inline(never)]
    fn has_pivot(&self, firsts: &[u8; BLOCK_BYTES], seconds: &[u8; BLOCK_BYTES]) -> bool {
        let pivot = &self.letters[self.pivot..];
        let pairs = firsts.iter().zip(seconds);
        let matches = pairs
            .map(|(&first, &second)| (first == pivot[0]) & ((second == pivot[1]) | (second == 0)));
        matches.fold(0, |found, is_match| found | u8::from(is_match)) != 0
    }

    /// Returns true if the keyword occurs in `text` with its pivot at one of `offsets`.
    fn occurs_within(&self, text: &[u8], offsets: Range<usize>) -> bool {
        let (before, after) = self.letters.split_at(self.pivot);
        let cases = [after[0], after[0].to_ascii_uppercase()];
        memchr::memchr2_iter(cases[0], cases[1], &text[offsets.clone()]).any(|index| {
            let offset = offsets.start + index;
            starts_with_letters(text[offset..].iter(), after.iter())
                && starts_with_letters(text[..offset].iter().rev(), before.iter().rev())
        })
    }
}

/// Returns true if `text` contains one of `keywords`, ignoring case and word separators.
///
/// The loops over a block are branch-free, so that they compile to SIMD.
pub(super) fn contains_any(text: &[u8], keywords: &[Keyword<'_>]) -> bool {
    let mut firsts = [0; BLOCK_BYTES];
    let mut seconds = [0; BLOCK_BYTES];
    let mut start = 0;
    while let Some(block) = text[start..].first_chunk::<{ BLOCK_BYTES + 2 }>() {
        for index in 0..BLOCK_BYTES {
            let next = block[index + 1];
            let skip_mask = u8::from(is_word_separator(next)).wrapping_neg();
            let second = (next & !skip_mask) | (block[index + 2] & skip_mask);
            firsts[index] = block[index] | LOWER_CASE_BIT;
            // After two separators, any letter may follow.
            seconds[index] =
                (second | LOWER_CASE_BIT) & !u8::from(is_word_separator(second)).wrapping_neg();
        }
        let range = start..start + BLOCK_BYTES;
        if keywords.iter().any(|keyword| {
            keyword.has_pivot(&firsts, &seconds) && keyword.occurs_within(text, range.clone())
        }) {
            return true;
        }
        start = range.end;
    }
    keywords
        .iter()
        .any(|keyword| keyword.occurs_within(text, start..text.len()))
}

fn starts_with_letters<'b>(
    text: impl Iterator<Item = &'b u8>,
    mut letters: impl Iterator<Item = &'b u8>,
) -> bool {
    let mut text = text.filter(|&&byte| !is_word_separator(byte));
    letters.all(|&letter| {
        text.next()
            .is_some_and(|byte| byte.to_ascii_lowercase() == letter)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keyword_is_found_in_every_spelling_at_every_offset() {
        let keywords = [Keyword::from_pattern(b"\xffapikey").unwrap()];
        for offset in 0..3 * BLOCK_BYTES {
            let padding = "k".repeat(offset);
            for name in ["apiKey", "API_KEY", "Api Key", "a-p-i-k--e-y"] {
                assert!(contains_any(
                    format!("{padding}{name}").as_bytes(),
                    &keywords
                ));
                assert!(contains_any(
                    format!("{padding}{name}{padding}").as_bytes(),
                    &keywords
                ));
            }
            assert!(!contains_any(
                format!("{padding}api.key{padding}").as_bytes(),
                &keywords
            ));
        }
    }
}
