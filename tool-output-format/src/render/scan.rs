//! Byte classification and search, which let most strings skip the slow escaping checks.
//!
//! The predicates process a block at a time, in a form that the compiler vectorizes. That saves a
//! third of all instructions on a response of long strings. Small edits can prevent vectorization,
//! so run the speed benchmark after any change.

use std::ops::Range;

use crate::value::Span;

const BLOCK_BYTES: usize = 16;

/// A bit set of the byte classes below.
pub(super) type ByteClasses = u32;

pub(super) const CONTROL: ByteClasses = 1;
/// The first byte of a character that may be invisible, or of the ellipsis in a gap marker.
pub(super) const MAYBE_INVISIBLE: ByteClasses = 1 << 1;
/// Bytes that can start or complete inline markdown syntax.
pub(super) const MARKUP: ByteClasses = 1 << 2;
pub(super) const PIPE: ByteClasses = 1 << 3;
/// Punctuation of `[a, b]` and `{a: b}`.
pub(super) const FLOW: ByteClasses = 1 << 4;
pub(super) const COLON: ByteClasses = 1 << 5;
/// Punctuation of paths and synthetic labels.
pub(super) const PATH: ByteClasses = 1 << 6;
/// Bytes that are written as HTML entities.
pub(super) const HTML: ByteClasses = 1 << 7;
/// Bytes other than control characters that a string literal may have to escape.
pub(super) const ESCAPE: ByteClasses = 1 << 8;

static CLASS_TABLE: [ByteClasses; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            0..0x20 | 0x7f => CONTROL,
            0xc2 | 0xe2 | 0xee | 0xef | 0xf3 | 0xf4 => MAYBE_INVISIBLE,
            b'`' | b'\\' => MARKUP | ESCAPE,
            b'*' | b'_' | b'~' => MARKUP,
            b'<' | b'&' => MARKUP | HTML,
            b'>' | b'\'' => HTML,
            b'|' => PIPE | ESCAPE,
            b']' => MARKUP | FLOW,
            b'"' => FLOW | HTML | ESCAPE,
            b',' | b'[' | b'{' | b'}' => FLOW,
            b':' => COLON,
            b'.' | b'(' | b')' => PATH,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline]
fn get_class(byte: u8) -> ByteClasses {
    CLASS_TABLE[usize::from(byte)]
}

/// Returns the union of the classes of the bytes in `text`.
#[inline]
pub(super) fn classify(text: &str) -> ByteClasses {
    text.bytes().fold(0, |found, byte| found | get_class(byte))
}

/// The classes that prevent a string from being copied unchanged in any context.
pub(super) const SPECIAL: ByteClasses = CONTROL | MAYBE_INVISIBLE | MARKUP | PIPE;

/// Returns a superset of [`classify`] in which only `CONTROL` is exact. This is a fast path: on a
/// long `text`, the checks that the other classes trigger are cheaper than table lookups.
#[inline]
pub(super) fn classify_approximately(text: &str) -> ByteClasses {
    if text.len() < 64 {
        return classify(text);
    }
    let found = text.bytes().fold(0, |found, byte| {
        found | u8::from((byte < b' ') | (byte == 0x7f)) | u8::from(may_start_invisible(byte)) << 1
    });
    const { assert!(CONTROL == 1 && MAYBE_INVISIBLE == 1 << 1) };
    !(CONTROL | MAYBE_INVISIBLE) | ByteClasses::from(found)
}

/// Returns true for every byte of the class `MAYBE_INVISIBLE`, and for the first byte of an emoji.
#[inline]
pub(super) fn may_start_invisible(byte: u8) -> bool {
    (byte | 0x20 == 0xe2) | (byte >= 0xee)
}

/// Returns true for every byte of `CLASSES` in `0x20..=0x7f`, with some false positives. Unlike a
/// table lookup, this compiles to vector instructions.
#[inline]
fn may_match_ascii<const CLASSES: ByteClasses>(byte: u8) -> bool {
    const { assert!(CLASSES & (COLON | PATH) == 0) };
    let includes = |classes: ByteClasses| CLASSES & classes != 0;
    // Setting bit 5 maps `[\]^_` to `{|}~` and DEL, the highest ASCII codes.
    let is_high_ascii = (byte | 0x20) as i8 > (if includes(FLOW) { b'z' } else { b'{' }) as i8;
    (includes(!HTML) & is_high_ascii)
        | (includes(MARKUP | ESCAPE) & (byte == b'`'))
        | (includes(MARKUP) & (byte == b'*'))
        | (includes(MARKUP | HTML) & ((byte == b'<') | (byte == b'&')))
        | (includes(FLOW | HTML | ESCAPE) & (byte == b'"'))
        | (includes(FLOW) & (byte == b','))
        | (includes(HTML) & ((byte == b'>') | (byte == b'\'')))
}

/// Returns true for every byte of `CLASSES`, with some false positives.
#[inline]
fn may_match<const CLASSES: ByteClasses>(byte: u8) -> bool {
    // `0xee..=0xff` and the control characters form one wrapping range.
    let may_be_invisible = (byte.wrapping_sub(0xee) < 0x32) | (byte | 0x20 == 0xe2);
    may_match_ascii::<CLASSES>(byte)
        | ((CLASSES & (CONTROL | MAYBE_INVISIBLE) != 0) & may_be_invisible)
}

/// Returns true only if `bytes[..len]` has no byte of `CLASSES`. False negatives are possible.
#[inline]
pub(super) fn is_definitely_plain<const CLASSES: ByteClasses>(
    bytes: &[u8; Span::BLOCK_BYTES],
    len: usize,
) -> bool {
    static LENGTH_MASKS: [[u8; Span::BLOCK_BYTES]; 2] =
        [[0xff; Span::BLOCK_BYTES], [0; Span::BLOCK_BYTES]];
    let length_mask = &LENGTH_MASKS.as_flattened()[Span::BLOCK_BYTES - len..][..Span::BLOCK_BYTES];
    let is_block_plain = |start: usize| {
        let mut found = 0;
        for offset in start..start + BLOCK_BYTES {
            found |=
                u8::from(may_match::<CLASSES>(bytes[offset])).wrapping_neg() & length_mask[offset];
        }
        found == 0
    };
    // Fast path: a short string does not reach the second block.
    is_block_plain(0) && (len <= BLOCK_BYTES || is_block_plain(BLOCK_BYTES))
}

/// Returns a mask with `0xff` for each byte of `block` that may be in `CLASSES`.
fn build_match_mask<const CLASSES: ByteClasses>(block: &[u8; BLOCK_BYTES]) -> u128 {
    let mut mask = [0; BLOCK_BYTES];
    for (mask_byte, &byte) in mask.iter_mut().zip(block) {
        *mask_byte = u8::from(may_match::<CLASSES>(byte)).wrapping_neg();
    }
    u128::from_le_bytes(mask)
}

/// Returns the first offset in `start..end` whose byte is in `CLASSES` and which satisfies
/// `predicate`. `bytes` should extend past `end`, since a full block is tested faster than a
/// partial one.
#[inline]
fn find_first<const CLASSES: ByteClasses>(
    bytes: &[u8],
    (mut start, end): (usize, usize),
    predicate: impl Fn(usize) -> bool,
) -> Option<usize> {
    let is_match = |offset: usize| get_class(bytes[offset]) & CLASSES != 0 && predicate(offset);
    while start < end {
        let Some(block) = bytes[start..].first_chunk() else {
            return (start..end).find(|&offset| is_match(offset));
        };
        let mut mask = build_match_mask::<CLASSES>(block) & u128::from_le_bytes([1; BLOCK_BYTES]);
        while mask != 0 {
            let offset = start + mask.trailing_zeros() as usize / 8;
            if offset >= end || is_match(offset) {
                return (offset < end).then_some(offset);
            }
            mask &= mask - 1;
        }
        start += BLOCK_BYTES;
    }
    None
}

/// Returns the offset of each byte of `text` that is in `CLASSES`.
#[inline]
pub(super) fn find_all<const CLASSES: ByteClasses>(text: &str) -> impl Iterator<Item = usize> {
    find_all_in::<CLASSES>(text, 0..text.len())
}

#[inline]
pub(super) fn find_all_in<const CLASSES: ByteClasses>(
    text: &str,
    range: Range<usize>,
) -> impl Iterator<Item = usize> {
    let Range { mut start, end } = range;
    std::iter::from_fn(move || {
        find_first::<CLASSES>(text.as_bytes(), (start, end), |_| true)
            .inspect(|offset| start = offset + 1)
    })
}

/// Returns true if `text` has no byte of `CLASSES` whose offset satisfies `predicate`.
#[inline]
pub(super) fn contains_none<const CLASSES: ByteClasses>(
    text: Span<'_>,
    predicate: impl Fn(usize) -> bool,
) -> bool {
    find_first::<CLASSES>(text.get_bytes_to_buffer_end(), (0, text.len()), predicate).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_search_matches_table<const CLASSES: ByteClasses>() {
        for byte in 0..=u8::MAX {
            for offset in 0..3 * BLOCK_BYTES + 5 {
                let mut bytes = [b'a'; 3 * BLOCK_BYTES + 5];
                bytes[offset] = byte;
                let expected = (get_class(byte) & CLASSES != 0).then_some(offset);
                assert_eq!(
                    find_first::<CLASSES>(&bytes, (0, offset + 1), |_| true),
                    expected
                );
                assert_eq!(find_first::<CLASSES>(&bytes, (0, offset), |_| true), None);
                if let Some(block) = bytes.first_chunk().filter(|_| offset < Span::BLOCK_BYTES) {
                    assert!(is_definitely_plain::<CLASSES>(block, offset));
                    assert!(
                        expected.is_none() || !is_definitely_plain::<CLASSES>(block, offset + 1)
                    );
                }
            }
        }
    }

    #[test]
    fn block_search_matches_class_table_and_ignores_bytes_past_end() {
        assert_search_matches_table::<CONTROL>();
        assert_search_matches_table::<MAYBE_INVISIBLE>();
        assert_search_matches_table::<MARKUP>();
        assert_search_matches_table::<PIPE>();
        assert_search_matches_table::<FLOW>();
        assert_search_matches_table::<HTML>();
        assert_search_matches_table::<ESCAPE>();
        assert_search_matches_table::<{ SPECIAL | FLOW | HTML }>();
    }
}
