//! Names that no separator follows: `password x` and `Password("x")`.

use std::ops::Range;

use super::{FieldScanner, Separator, is_name_byte};
use crate::capture::redaction::edit::Edit;
use crate::capture::redaction::line::Line;
use crate::capture::redaction::names::MAX_LABEL_BYTES;
use crate::capture::redaction::source_code::{
    ERROR_ADJECTIVES, is_generated, is_message, is_placeholder,
};
use crate::capture::redaction::syntax::{
    find_string, limit_lookahead, skip_spaces, split_word, starts_with_digit,
};
use crate::schema::key_names::split_label_words;

const NETRC_KEYS: [&str; 4] = ["login", "password", "account", "port"];

impl FieldScanner<'_, '_, '_> {
    /// The word that ends at `end`, if it is an excluded name and not a flag or part of a path.
    fn find_excluded_word(&mut self, end: usize) -> Option<Range<usize>> {
        let before = self.text.as_bytes()[..end].iter().rev();
        let length = before.take_while(|&&byte| is_name_byte(byte)).count();
        let name = &self.text[end - length..end];
        let is_name = (1..=MAX_LABEL_BYTES).contains(&length)
            && !name.starts_with('-')
            && !self.text[..end - length].ends_with('/');
        (is_name && self.names.is_excluded(self.get_state(), name)).then_some(end - length..end)
    }

    /// Reads the value after the space at `offset`, if it cannot be the next word of a sentence.
    pub(super) fn read_adjacent_value(&mut self, offset: usize) -> Option<usize> {
        let text = self.text;
        let name = self.find_excluded_word(offset)?;
        let start = skip_spaces(&text[..self.limit], offset);
        let rest = &text[start..self.limit];
        let mut field = self.build_field(name.clone(), Separator::Operator, offset);
        if rest.starts_with(['"', '\'']) && find_string(text, start, self.limit).is_some() {
            return Some(self.hide_value(&field));
        }
        let word = limit_lookahead(rest).split([' ', '\t']).next()?;
        let is_property = field.is_first && word.len() == limit_lookahead(rest).len();
        let is_plain_word = word
            .trim_end_matches(['.', '!', '?'])
            .chars()
            .all(char::is_alphabetic);
        let is_value = if self.is_in_netrc {
            true
        } else if word.contains(['(', '{', ',', ';', '|'])
            || word.starts_with(['=', ':', '*', '[', '<', '`'])
        {
            false
        } else if is_property {
            !is_plain_word || text[name].contains('.') || self.is_among_properties(word)
        } else {
            // A path, a URL and a field are no values.
            is_generated(word)
                && !word.trim_end_matches('=').contains(['=', ':'])
                && !word.starts_with(['/', '.'])
                && !self.code.contains(start)
        };
        field.separator = Separator::Flag;
        if !is_value || (!self.is_in_netrc && is_message(text, &field, self.code)) {
            return None;
        }
        let end = start + rest.find([' ', '\t']).unwrap_or(rest.len());
        if !is_placeholder(word) {
            self.scan.edits.push(Edit::new(start..end));
        }
        Some(end)
    }

    /// Whether this line and an adjacent one are a lower-case name and a value, unlike the
    /// message `password changed`.
    fn is_among_properties(&self, value: &str) -> bool {
        let previous = self
            .line
            .start
            .checked_sub(1)
            .filter(|&end| self.text.as_bytes()[end] == b'\n');
        let adjacent = [
            previous.map(|end| Line::find(self.text, end)),
            self.line.find_next(self.text),
        ];
        !value.ends_with("ed")
            && !self.code.contains(self.line.start)
            && is_property_line(self.line.get_text(self.text))
            && adjacent
                .iter()
                .flatten()
                .any(|line| is_property_line(line.get_text(self.text)))
    }

    /// Hides the literal in `Password("x")`, `.password("x")` or `setPassword("x")`, whose bracket
    /// is at `offset`. The argument of `get_password("db")` is no secret.
    pub(super) fn read_argument(&mut self, offset: usize) -> Option<usize> {
        let rest = self.text[offset..].strip_prefix('(')?.trim_start();
        let name = self.find_excluded_word(offset)?;
        let callee = self.text[name.clone()].rsplit('.').next()?;
        let first_word = split_label_words(callee).next()?.to_ascii_lowercase();
        let takes_secret = matches!(&*first_word, "set" | "with")
            || first_word.len() == callee.len()
            || (callee.starts_with(char::is_uppercase)
                && first_word != "get"
                && !ERROR_ADJECTIVES.contains(&&*first_word));
        let is_data = rest.starts_with(['"', '\''])
            || (starts_with_digit(rest) && !self.code.contains(offset));
        if !takes_secret || !is_data {
            return None;
        }
        let mut field = self.build_field(name, Separator::Operator, offset + 1);
        field.value_start = self.text.len() - rest.len();
        if field.value_start > field.limit {
            field.limit = Line::find(self.text, field.value_start).end;
        }
        Some(self.hide_value(&field))
    }
}

fn is_property_line(line: &str) -> bool {
    let (name, rest) = split_word(line, "_-.");
    name.starts_with(char::is_lowercase)
        && rest.starts_with(' ')
        && !rest.trim_start().contains(' ')
}

/// Whether `line` starts an entry of a `.netrc` file, or continues one if `is_in_entry`.
pub(super) fn is_netrc_line(line: &str, is_in_entry: bool) -> bool {
    let mut words = line.split_ascii_whitespace();
    match words.next() {
        Some("machine") => words.nth(1).is_none_or(|key| NETRC_KEYS.contains(&key)),
        Some("default") => words.next().is_none_or(|key| key == "login"),
        first => is_in_entry && first.is_none_or(|key| NETRC_KEYS.contains(&key)),
    }
}
