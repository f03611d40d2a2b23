//! Matches one name against the pattern of one step.
//!
//! Both are byte strings. The wildcard and the word boundary are encoded as bytes that UTF-8 never
//! uses, so that no name can contain them.

use crate::schema::key_names::{is_case_boundary, is_word_separator};

/// Matches any sequence of characters.
pub(super) const WILDCARD: u8 = 0xFF;
/// Precedes each later word of a folded name. A pattern may skip it.
const WORD_BOUNDARY: u8 = 0xFE;

/// A case-insensitive bit set of the letters that a name may contain.
///
/// A name that lacks a letter of a pattern cannot match it. That rejects nearly every name before
/// it is folded, which saves 19% of the instructions on five rows with five excluded names.
#[derive(Clone, Copy, Debug)]
pub(super) struct LetterMask(u32);

impl LetterMask {
    /// Other bytes also set a bit, which can only cause a false positive.
    pub fn from_name(name: &str) -> Self {
        Self::from_bytes(name.bytes())
    }

    pub fn from_pattern(pattern: &[u8]) -> Self {
        Self::from_bytes(pattern.iter().copied().filter(u8::is_ascii_alphabetic))
    }

    fn from_bytes(bytes: impl Iterator<Item = u8>) -> Self {
        Self(bytes.fold(0, |letters, byte| letters | 1 << (byte % 32)))
    }

    pub fn contains_all(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

/// Sets `folded` to `name` in lower case, with one `WORD_BOUNDARY` between words. Leading and
/// trailing separators are kept, since `_id` differs from `id`.
pub(super) fn fold_name(name: &str, folded: &mut Vec<u8>) {
    let bytes = name.as_bytes();
    let mut separator_count = 0;
    folded.clear();
    for (offset, character) in name.char_indices() {
        if is_word_separator(bytes[offset]) {
            separator_count += 1;
            continue;
        }
        if folded.is_empty() {
            folded.resize(separator_count, b'_');
        } else if separator_count > 0 || is_case_boundary(bytes, offset) {
            folded.push(WORD_BOUNDARY);
        }
        separator_count = 0;
        push_lower_case(character, folded);
    }
    folded.resize(folded.len() + separator_count, b'_');
}

/// Appends a pattern for folded names. A separator between words is dropped, so that `api_key`
/// matches `apikey`. One beside a wildcard stays, so that `*_id` does not match `paid`.
pub(super) fn push_folded_pattern(name: &str, has_wildcards: bool, pattern: &mut Vec<u8>) {
    let mut separator_count = 0;
    let mut is_after_word = false;
    for character in name.chars() {
        if u8::try_from(character).is_ok_and(is_word_separator) {
            separator_count += 1;
            continue;
        }
        let is_wildcard = has_wildcards && character == '*';
        if separator_count > 0 && (is_wildcard || !is_after_word) {
            pattern.resize(pattern.len() + separator_count, b'_');
        }
        separator_count = 0;
        is_after_word = !is_wildcard;
        if is_wildcard {
            pattern.push(WILDCARD);
        } else {
            push_lower_case(character, pattern);
        }
    }
    pattern.resize(pattern.len() + separator_count, b'_');
}

/// Appends a pattern for names that are not folded.
pub(super) fn push_exact_pattern(name: &str, has_wildcards: bool, pattern: &mut Vec<u8>) {
    pattern.extend(name.bytes().map(|byte| match byte {
        b'*' if has_wildcards => WILDCARD,
        _ => byte,
    }));
}

fn push_lower_case(character: char, bytes: &mut Vec<u8>) {
    if character.is_ascii() {
        bytes.push(character.to_ascii_lowercase() as u8);
    } else {
        bytes.extend(character.to_lowercase().collect::<String>().bytes());
    }
}

/// Returns true if `pattern` matches all of `name`. A mismatch backtracks to the last wildcard
/// only.
pub(super) fn matches_pattern(pattern: &[u8], name: &[u8]) -> bool {
    let mut pattern_index = 0;
    let mut name_index = 0;
    let mut backtrack_point = None;
    while let Some(&byte) = name.get(name_index) {
        match pattern.get(pattern_index) {
            Some(&WILDCARD) => {
                pattern_index += 1;
                backtrack_point = Some((pattern_index, name_index + 1));
            }
            Some(&expected) if expected == byte || (expected == b'_' && byte == WORD_BOUNDARY) => {
                pattern_index += 1;
                name_index += 1;
            }
            _ if byte == WORD_BOUNDARY => name_index += 1,
            _ => {
                let Some(indexes) = backtrack_point else {
                    return false;
                };
                (pattern_index, name_index) = indexes;
                backtrack_point = Some((pattern_index, name_index + 1));
            }
        }
    }
    pattern[pattern_index..]
        .iter()
        .all(|&byte| byte == WILDCARD)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filter_matching_names<'a>(pattern: &str, names: &[&'a str]) -> Vec<&'a str> {
        let mut compiled = Vec::new();
        let mut folded = Vec::new();
        push_folded_pattern(pattern, true, &mut compiled);
        let is_match = |name: &&str| {
            fold_name(name, &mut folded);
            matches_pattern(&compiled, &folded)
        };
        names.iter().copied().filter(is_match).collect()
    }

    #[test]
    fn case_and_inner_separators_are_ignored() {
        let spellings = [
            "api_key", "apiKey", "API-KEY", "APIKey", "apikey", "Api Key",
        ];
        for pattern in spellings {
            assert_eq!(filter_matching_names(pattern, &spellings), spellings);
        }
        assert_eq!(
            filter_matching_names("größe", &["GRÖßE", "grosse"]),
            ["GRÖßE"]
        );
    }

    #[test]
    fn leading_and_trailing_separators_must_match() {
        let names = ["id", "_id", "__id", "id_"];
        for name in names {
            assert_eq!(filter_matching_names(name, &names), [name]);
        }
    }

    #[test]
    fn separator_next_to_wildcard_requires_word_boundary() {
        let names = ["user_id", "userID", "paid", "id", "_id", "id_card", "idle"];
        assert_eq!(
            filter_matching_names("*_id", &names),
            ["user_id", "userID", "_id"]
        );
        assert_eq!(filter_matching_names("id_*", &names), ["id_card"]);
        assert_eq!(filter_matching_names("*id*", &names), names);
    }
}
