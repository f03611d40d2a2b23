//! Finds names before a separator, in any format: `a=1`, `a: 1`, `a = 1`, `--a 1`.
//!
//! Sections, indentation and brackets tell how fields nest, for dotted paths, and which fields
//! are siblings, for `name` and `value` pairs.

mod label;
mod line_start;
mod unseparated;

use std::ops::Range;

use foldhash::HashSet;

use super::edit::Edit;
use super::line::Line;
use super::names::{Names, StateIndex, is_value_label};
use super::source_code::{CodeIndex, is_interpolation, is_placeholder};
use super::syntax::{QUOTES, find_string, limit_lookahead, skip_spaces};
use super::values::find_value;
use crate::paths::MatchState;
use crate::schema::shapes::PairRole;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    Colon,
    /// `a=1`
    Equals,
    /// `a = 1`
    SpacedEquals,
    /// `--a 1`
    Flag,
    /// `a == 1`, `a => 1` and others, after which only a literal is a value.
    Operator,
}

#[derive(Clone)]
pub(super) struct TextField {
    pub name: Range<usize>,
    pub separator: Separator,
    pub value_start: usize,
    /// The end of its line or table cell.
    pub limit: usize,
    pub line: Line,
    /// The name starts the content of its line.
    pub is_first: bool,
    /// The offset of the innermost open bracket.
    pub bracket: Option<usize>,
}

impl TextField {
    /// The start of the value, within its line or cell.
    pub fn peek_value<'t>(&self, text: &'t str) -> &'t str {
        limit_lookahead(&text[self.value_start..self.limit])
    }

    pub fn get_previous_word<'t>(&self, text: &'t str) -> &'t str {
        let before = &text[self.line.text_start.min(self.name.start)..self.name.start];
        let words = before.strip_suffix(' ').unwrap_or_default();
        words.rsplit(' ').next().unwrap_or_default()
    }
}

/// A string that is no excluded value. Its content is a text of its own.
pub(super) struct QuotedString {
    pub content: Range<usize>,
    pub quote: char,
    pub state: MatchState,
}

pub(super) struct Scan {
    pub edits: Vec<Edit>,
    pub strings: Vec<QuotedString>,
    pub states: StateIndex,
}

/// The last field that started a line at one indentation.
struct IndentLevel {
    column: usize,
    inside: MatchState,
    is_bullet: bool,
    /// The offset that identifies the record which the field belongs to.
    record_id: usize,
    /// The label of that record's `name` field.
    name_label: Option<Range<usize>>,
}

struct OpenBracket {
    offset: usize,
    inside: MatchState,
}

struct FieldScanner<'s, 'm, 'p> {
    text: &'s str,
    names: &'s mut Names<'m, 'p>,

    code: &'s CodeIndex<'s>,
    /// The current line belongs to an entry of a `.netrc` file.
    is_in_netrc: bool,
    scan: Scan,
    root: MatchState,
    section: MatchState,
    /// The level of each open heading, and the state that paths in the headings below start from.
    headings: Vec<(usize, MatchState)>,
    /// The level of the heading of a record whose `name` is excluded, while that record lasts.
    pair_heading_level: Option<usize>,
    /// The lines since the last blank one state what all rows share.
    is_in_shared_note: bool,
    levels: Vec<IndentLevel>,
    brackets: Vec<OpenBracket>,
    line: Line,
    /// The end of the current table cell, or else of the line.
    limit: usize,
    is_table_row: bool,
    /// No name starts before this offset.
    name_bound: usize,
    /// The state inside the last field, until its value has ended.
    value_state: Option<MatchState>,
    /// The start of the line or of the XML tag, which identifies the record of the fields in it.
    inline_record_id: usize,
    last_string: Range<usize>,
    excluded_records: HashSet<usize>,
    pair_values: Vec<(usize, TextField)>,
}

pub(super) fn scan_fields(
    text: &str,
    names: &mut Names<'_, '_>,
    root: MatchState,
    code: &CodeIndex<'_>,
) -> Scan {
    let mut scanner = FieldScanner {
        text,
        names,
        code,
        is_in_netrc: false,
        scan: Scan {
            edits: Vec::new(),
            strings: Vec::new(),
            states: StateIndex::new(root),
        },
        root,
        section: root,
        headings: Vec::new(),
        pair_heading_level: None,
        is_in_shared_note: false,
        levels: Vec::new(),
        brackets: Vec::new(),
        line: Line::default(),
        limit: 0,
        is_table_row: false,
        name_bound: 0,
        value_state: None,
        inline_record_id: 0,
        last_string: 0..0,
        excluded_records: HashSet::default(),
        pair_values: Vec::new(),
    };
    let mut offset = 0;
    while offset < text.len() {
        offset = if offset >= scanner.line.next_start {
            scanner.start_line(offset)
        } else if offset >= scanner.line.end {
            scanner.line.next_start
        } else {
            scanner.read_token(offset)
        };
    }
    scanner.hide_pair_values();
    scanner.scan
}

/// The methods that take an `offset` return the offset at which the scan continues.
impl FieldScanner<'_, '_, '_> {
    fn get_heading_level(&self) -> usize {
        self.headings.last().map_or(0, |&(level, _)| level)
    }

    fn get_line_state(&self) -> MatchState {
        let mut parents = self.levels.iter().rev();
        let parent = parents.find(|level| level.column < self.line.get_column());
        parent.map_or(self.section, |level| level.inside)
    }

    fn get_state(&self) -> MatchState {
        self.brackets
            .last()
            .map_or_else(|| self.get_line_state(), |bracket| bracket.inside)
    }

    fn read_token(&mut self, offset: usize) -> usize {
        let bytes = &self.text.as_bytes()[..self.line.end];
        if offset >= self.limit {
            let is_bar = |&end: &usize| bytes[end] == b'|' && bytes[end - 1] != b'\\';
            self.limit = (offset + 1..bytes.len())
                .find(is_bar)
                .unwrap_or(bytes.len());
            self.brackets.clear();
        }
        match bytes[offset] {
            b'"' | b'\'' | b'`' => return self.read_string(offset),
            b':' | b'=' => return self.read_separator(offset),
            b'-' if offset == self.line.content_start || bytes[offset - 1] == b' ' => {
                return self.read_flag(offset);
            }
            b' ' | b'\t' => return self.read_adjacent_value(offset).unwrap_or(offset + 1),
            b'{' | b'[' | b'(' => {
                let argument_end = self.read_argument(offset);
                let inside = self.value_state.unwrap_or(self.get_state());
                // `(value by name) {..}` is one value.
                self.value_state.take_if(|_| bytes[offset] != b'(');
                self.brackets.push(OpenBracket { offset, inside });
                return argument_end.unwrap_or(offset + 1);
            }
            b'}' | b']' | b')' => _ = self.brackets.pop(),
            b',' => self.value_state = None,
            b'<' => self.read_tag_name(offset),
            b'>' => self.inline_record_id = self.line.start,
            _ => {}
        }
        offset + 1
    }

    /// The attributes of a tag are a record, which the tag names as in `<password value="x"/>`.
    fn read_tag_name(&mut self, offset: usize) {
        self.inline_record_id = offset;
        let name = take_name(&self.text[offset + 1..self.line.end]);
        if self.names.is_excluded(self.get_state(), name) {
            self.excluded_records.insert(offset);
        }
    }

    fn read_string(&mut self, offset: usize) -> usize {
        let Some(string) = find_string(self.text, offset, self.limit) else {
            return offset + 1;
        };
        self.last_string = offset..string.end;
        let state = self.value_state.unwrap_or(self.get_state());
        let is_item = offset == self.line.content_start && string.end == self.line.end;
        if is_item
            && self
                .names
                .is_excluded_flag(state, &self.text[string.content.clone()])
        {
            return self.hide_value(&self.build_field(string.content, Separator::Flag, string.end));
        }
        self.scan.strings.push(QuotedString {
            content: string.content,
            quote: char::from(self.text.as_bytes()[offset]),
            state,
        });
        string.end
    }

    fn read_flag(&mut self, offset: usize) -> usize {
        let flag = take_name(&self.text[offset..self.limit]);
        let end = offset + flag.len();
        let ends_word = end == self.limit || self.text[end..].starts_with([' ', '\t']);
        if !ends_word || !self.names.is_excluded_flag(self.get_state(), flag) {
            return end;
        }
        let mut field = self.build_field(offset..end, Separator::Flag, end);
        if &self.text[field.value_start..self.limit] == "\\"
            && let Some(next) = self.line.find_next(self.text)
        {
            field.value_start = next.text_start;
            field.limit = next.end;
            field.line = next;
        }
        let value = field.peek_value(self.text);
        let word = value.split(' ').next().unwrap_or_default();
        let is_flag = word.starts_with("--") || (word.starts_with('-') && word.len() <= 2);
        // `<PASSWORD>` is the usage text of a command.
        if is_flag || word.starts_with(['<', '=', ':', '|']) {
            return end;
        }
        self.hide_value(&field)
    }

    fn build_field(
        &self,
        name: Range<usize>,
        separator: Separator,
        separator_end: usize,
    ) -> TextField {
        let before = &self.text[self.line.content_start.min(name.start)..name.start];
        TextField {
            is_first: matches!(before, "" | "export " | "set " | "ENV " | "#" | ";" | "* "),
            name,
            separator,
            value_start: skip_spaces(&self.text[..self.limit], separator_end),
            limit: self.limit,
            line: self.line,
            bracket: self.brackets.last().map(|bracket| bracket.offset),
        }
    }

    fn read_separator(&mut self, offset: usize) -> usize {
        let bytes = &self.text.as_bytes()[..self.limit];
        let before =
            self.text[self.name_bound.min(offset)..offset].trim_end_matches(['?', '+', '!']);
        let name_end = self.name_bound.min(offset) + before.trim_end_matches([' ', '\t']).len();
        let is_spaced = name_end < offset && bytes[name_end].is_ascii_whitespace();
        let (separator, length) = match bytes[offset..] {
            [b':', b':', ..] | [b':', b'/', b'/', ..] => (None, 2),
            [b'=', b'=', b'=', b' ', ..] => (Some(Separator::Operator), 3),
            [b'=', b'=' | b'>', b' ' | b'"' | b'\'', ..] => (Some(Separator::Operator), 2),
            [b':', b'=', ..] => (Some(Separator::SpacedEquals), 2),
            // The colon of `**Password:** x` is inside the emphasis.
            [b':', b'*', b'*', b' ', ..] => (Some(Separator::Colon), 3),
            [b':', ..] => (Some(Separator::Colon), 1),
            // Source code has `pin += digit`, and a Makefile has `PIN += 1234`.
            _ if is_spaced
                && bytes[..offset].ends_with(b"+")
                && before.contains(char::is_lowercase) =>
            {
                (Some(Separator::Operator), 1)
            }
            _ if bytes[..offset].ends_with(b"!") => (Some(Separator::Operator), 1),
            _ if is_spaced => (Some(Separator::SpacedEquals), 1),
            _ => (Some(Separator::Equals), 1),
        };
        let end = offset + length;
        let next = separator.map_or(end, |separator| self.read_field(name_end, separator, end));
        self.name_bound = next;
        next
    }

    fn read_field(&mut self, name_end: usize, separator: Separator, separator_end: usize) -> usize {
        let text = self.text;
        let (name, mut lookup) = self.find_name(name_end);
        let mut field = self.build_field(name.clone(), separator, separator_end);
        let label = &text[name.clone()];
        let is_tight = field.value_start == separator_end && separator_end < self.limit;
        if separator == Separator::Colon && lookup.is_excluded {
            // `password.rs:12:` and `src/password.rs: ok` name files.
            if is_tight || text[..name.start].ends_with('/') {
                lookup.is_excluded = self.names.is_excluded(self.get_state(), label)
                    && !text[..name.start].ends_with('/');
            }
            // `invalid field "pin": too short`, and `is_set ? pin : other`.
            let is_detached = label.ends_with(QUOTES) || text[name_end..].starts_with(' ');
            if is_detached
                && !field.is_first
                && !text[field.bracket.unwrap_or(name_end)..].starts_with('{')
            {
                field.separator = Separator::Operator;
            }
        }
        // `a= b=1` has an empty value.
        if separator == Separator::Equals && !is_tight && !field.is_first {
            field.separator = Separator::Operator;
        }
        let role = PairRole::from_key(label.trim_end_matches(['"', '\'', '*']));
        let record_id = self.enter_record(&field, role, lookup.inside);
        self.value_state = Some(lookup.inside);
        if role == Some(PairRole::Name) && self.has_excluded_name_as_value(&field) {
            self.excluded_records.insert(record_id);
            if field.is_first && field.line.is_bullet() {
                self.pair_heading_level = Some(self.get_heading_level());
                self.names.has_shared_pair_name |= self.is_in_shared_note;
            }
        }
        if lookup.is_excluded {
            return self.hide_value(&field).max(separator_end);
        }
        if is_value_label(label) {
            self.pair_values.push((record_id, field));
        }
        separator_end
    }

    /// Returns the id of the record that `field` belongs to.
    fn enter_record(
        &mut self,
        field: &TextField,
        role: Option<PairRole>,
        inside: MatchState,
    ) -> usize {
        if !field.is_first {
            return field.bracket.unwrap_or(self.inline_record_id);
        }
        let column = self.line.get_column();
        let is_bullet = self.line.is_bullet();
        let label = &self.text[field.name.clone()];
        // In YAML a dash starts a record. In markdown each field of a record has one.
        let sibling = self
            .levels
            .pop_if(|level| level.column >= column)
            .filter(|sibling| {
                let is_repeated = sibling
                    .name_label
                    .clone()
                    .is_some_and(|it| self.text[it] == *label);
                !is_repeated && (sibling.is_bullet || !is_bullet)
            });
        let record_id = sibling
            .as_ref()
            .map_or(self.inline_record_id, |it| it.record_id);
        let own_label = (role == Some(PairRole::Name)).then(|| field.name.clone());
        self.levels.push(IndentLevel {
            column,
            inside,
            is_bullet,
            record_id,
            name_label: sibling.and_then(|it| it.name_label).or(own_label),
        });
        field.bracket.unwrap_or(record_id)
    }

    fn has_excluded_name_as_value(&mut self, field: &TextField) -> bool {
        let value = field.peek_value(self.text);
        let value = value.trim_start_matches(QUOTES);
        let phrase = value
            .split(['"', '\'', '`', ',', '}', ')', ';', '&', '#'])
            .next()
            .unwrap_or_default();
        let word = phrase.split(' ').next().unwrap_or_default();
        let state = self.get_state();
        self.names.is_excluded(state, phrase) || self.names.is_excluded(state, word)
    }

    fn hide_value(&mut self, field: &TextField) -> usize {
        let Some(value) = find_value(self.text, field, self.code) else {
            return field.value_start;
        };
        let content = &self.text[value.content.clone()];
        if !is_placeholder(content) && !is_interpolation(content, &self.text[field.name.clone()]) {
            self.scan
                .edits
                .push(Edit::for_name(field.name.start, value.content));
        }
        self.value_state = None;
        value.end.max(field.value_start)
    }

    /// A pair's name may follow its value, so this runs last.
    fn hide_pair_values(&mut self) {
        let mut hidden_end = 0;
        for (record_id, field) in std::mem::take(&mut self.pair_values) {
            if field.value_start >= hidden_end && self.excluded_records.contains(&record_id) {
                hidden_end = self.hide_value(&field);
            }
        }
    }
}

/// The name that `text` starts with.
fn take_name(text: &str) -> &str {
    &text[..text.bytes().take_while(|&byte| is_name_byte(byte)).count()]
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
        || !byte.is_ascii()
        || matches!(byte, b'_' | b'-' | b'.' | b'$' | b'%')
}
