//! Where the name before a separator starts.

use std::ops::Range;

use super::{FieldScanner, is_name_byte};
use crate::capture::redaction::names::{MAX_LABEL_BYTES, NameMatch};
use crate::paths::MatchState;

/// The most words of a name such as `Secret Access Key`.
const MAX_NAME_WORDS: usize = 4;

impl FieldScanner<'_, '_, '_> {
    /// The name that ends at `end`: the label of the line, or else its last word or words.
    pub(super) fn find_name(&mut self, end: usize) -> (Range<usize>, NameMatch) {
        let text = self.text;
        let state = self.get_state();
        let states = [
            state,
            if self.levels.is_empty() {
                self.root
            } else {
                state
            },
        ];
        let line_start = self.line.content_start;
        if self.name_bound == line_start && end - line_start <= MAX_LABEL_BYTES {
            let label = &text[line_start..end];
            let is_bullet_label = self.line.is_bullet() && text[end..].starts_with(':');
            if (is_bullet_label || is_title_case(label))
                && self.brackets.last().is_none_or(|it| it.offset < line_start)
            {
                let mut lookup = self.names.look_up(states, label);
                lookup.is_excluded |= label.contains(", ")
                    && label
                        .split(", ")
                        .any(|it| self.names.look_up(states, it).is_excluded);
                if lookup.is_excluded || lookup.inside != MatchState::NO_ACTIVE_PATH {
                    return (line_start..end, lookup);
                }
            }
        }
        let word_start = self.find_word_start(end);
        let word = text[word_start..end].trim_start_matches('-');
        let mut lookup = self.names.look_up(states, word);
        // A Java system property, and a name after an escaped line break.
        if text[word_start..].starts_with("-D") || text[..word_start].ends_with('\\') {
            lookup.is_excluded |= word
                .get(1..)
                .is_some_and(|it| self.names.is_excluded(state, it));
        }
        let mut start = word_start;
        for _ in 1..MAX_NAME_WORDS {
            if lookup.is_excluded || start <= self.name_bound || !text[..start].ends_with(' ') {
                break;
            }
            start = self.find_word_start(start - 1);
            let phrase = &text[start..end];
            let longer = self.names.look_up(states, phrase);
            // Only a Title Case label is a path with spaces in it.
            let is_name = is_title_case(phrase) || self.names.is_excluded(state, phrase);
            if longer.is_excluded && is_name && !word.is_empty() {
                return (start..end, longer);
            }
        }
        (word_start..end, lookup)
    }

    /// A word may have quoted steps and subscripts: `a."b c"[0]`.
    fn find_word_start(&self, end: usize) -> usize {
        let bytes = self.text.as_bytes();
        let bound = self.name_bound.min(end);
        let mut start = end;
        let mut subscript_depth = 0;
        while start > bound {
            match bytes[start - 1] {
                _ if start == self.last_string.end && self.last_string.start >= bound => {
                    start = self.last_string.start + 1;
                }
                b']' => subscript_depth += 1,
                b'[' if subscript_depth > 0 => subscript_depth -= 1,
                b'*' => {}
                byte if is_name_byte(byte) => {}
                _ => break,
            }
            start -= 1;
        }
        let word = &self.text[start..end];
        let is_symbol = |c: char| !c.is_ascii() && !c.is_alphanumeric();
        end - word
            .rsplit(is_symbol)
            .next()
            .filter(|_| !word.contains('"'))
            .unwrap_or(word)
            .len()
    }
}

fn is_title_case(label: &str) -> bool {
    let mut words = label.split(' ');
    words.all(|word| word.trim_start_matches('*').starts_with(char::is_uppercase))
}
