//! The parts of this library's own markdown that are neither fields nor tables: sections, references
//! to a row, and the summary in a truncation notice. `docs/output-format.md` describes them.

use std::ops::Range;

use foldhash::HashSet;

use super::edit::Edit;
use super::grid::may_have_labelled_rows;
use super::line::Line;
use super::names::split_annotation;
use super::syntax::{limit_lookahead, starts_with_digit};
use super::{Finder, MARKER};
use crate::notation::{self, ElementNoun, SUMMARY_OPENINGS};
use crate::text::locate_slice;

/// The first sentence of a truncation notice starts with one of these, and then has a count.
const NOTICE_OPENINGS: [&str; 3] = [
    notation::SHOWING_FIRST,
    notation::SHOWING,
    notation::ITEMS_LEFT_OUT,
];
/// Or it starts with one of these, and then has paths.
const FIELD_NOTICE_OPENINGS: [&str; 2] = [notation::FIELDS_LEFT_OUT, notation::FIELDS_GIVEN_UP];

/// The markdown syntax that starts a block of data.
const BLOCK_OPENINGS: [&str; 9] = ["- ", "|", "```", "~~~", "###", "**", "[", "{", "("];
const MAX_LABEL_WORDS: usize = 4;

/// The level and the label of a heading. `# ` is not one, since it also starts a comment.
pub(super) fn parse_heading(line: &str) -> Option<(usize, &str)> {
    let rest = line.trim_start_matches('#');
    let level = line.len() - rest.len();
    let label = split_annotation(rest.strip_prefix(' ')?).0;
    (level >= 2).then_some((level, label))
}

/// Whether `line` leads a note that states what all rows or items share.
pub(super) fn is_shared_note(line: &str) -> bool {
    [ElementNoun::Row, ElementNoun::Item]
        .iter()
        .any(|noun| line.starts_with(noun.get_constants_intro(false)))
}

pub(super) fn is_key_bullet(label: &str) -> bool {
    label.strip_prefix('(').and_then(|it| it.strip_suffix(')')) == Some(notation::KEY)
}

/// The content under a heading of this `level`, if it is data and not prose.
pub(super) fn find_section_body(text: &str, heading: Line, level: usize) -> Option<Range<usize>> {
    let mut body: Option<Range<usize>> = None;
    let mut line = heading;
    while let Some(next) = line.find_next(text) {
        let content = next.get_text(text);
        let is_sibling = parse_heading(content).is_some_and(|(other, _)| other <= level);
        if is_sibling
            || (line.is_blank() && is_notice(content))
            || (body.is_none() && !next.is_blank() && !starts_data(content))
        {
            break;
        }
        line = next.find_fence(text).map_or(next, |(last, _)| last);
        if !next.is_blank() {
            body = Some(body.map_or(next.text_start, |body| body.start)..line.end);
        }
    }
    body
}

fn is_notice(line: &str) -> bool {
    let mut counts = NOTICE_OPENINGS
        .iter()
        .filter_map(|it| line.strip_prefix(it));
    counts.any(starts_with_digit) || FIELD_NOTICE_OPENINGS.iter().any(|it| line.starts_with(it))
}

fn starts_data(line: &str) -> bool {
    let intros = [false, true].map(|is_truncated| {
        [
            ElementNoun::Row.get_derived_intro(is_truncated),
            ElementNoun::Item.get_derived_intro(is_truncated),
            notation::get_tree_sentence(is_truncated)[0],
        ]
    });
    let mut openings = BLOCK_OPENINGS.iter().chain(intros.as_flattened());
    line.contains(" | ") || is_shared_note(line) || openings.any(|it| line.starts_with(it))
}

impl Finder<'_, '_, '_> {
    /// `hidden_rows` has the cells of the table rows whose values are hidden.
    pub(super) fn hide_in_notes(&mut self, hidden_rows: &HashSet<&str>) {
        let text = self.text;
        let mut has_hidden_section = false;
        let mut next = Some(Line::find(text, 0));
        while let Some(mut line) = next {
            let content = line.get_content(text);
            // The notice may summarize the columns of a hidden section.
            has_hidden_section |=
                parse_heading(content).is_some_and(|(_, label)| self.is_excluded_label(label));
            self.hide_row_ids(content);
            self.hide_summary(content, |label| {
                has_hidden_section || (!hidden_rows.is_empty() && may_have_labelled_rows(label))
            });
            if let Some(reference) = content.strip_prefix(notation::EXCEPT)
                && let Some((row, value)) = reference.split_once(": ")
                && hidden_rows.contains(get_row_label(row))
            {
                self.edits.push(Edit::new(locate_slice(text, value)));
            }
            if let Some(reference) = content.strip_prefix(notation::MOVED_TEXT)
                && let Some(row) = reference.strip_suffix(':')
                && hidden_rows.contains(get_row_label(row))
            {
                let start = line.next_start;
                while let Some(next) = line.find_next(text).filter(|next| !next.is_blank()) {
                    line = next.find_fence(text).map_or(next, |(last, _)| last);
                }
                self.edits.push(Edit::new(start.min(line.end)..line.end));
            }
            next = line.find_next(text);
        }
    }

    /// `label` is a substring of the text.
    fn is_excluded_label(&mut self, label: &str) -> bool {
        let states = self.states.get_states(locate_slice(self.text, label).start);
        self.names.look_up(states, label).is_excluded
    }

    /// Hides the value in `where api_key is ..`, which names a row by an excluded column.
    fn hide_row_ids(&mut self, line: &str) {
        let mut hidden_end = 0;
        for (offset, _) in line.match_indices(notation::WHERE) {
            let reference = &line[offset + notation::WHERE.len()..];
            let Some((label, _)) = limit_lookahead(reference).split_once(notation::IS) else {
                continue;
            };
            let rest = &reference[label.len() + notation::IS.len()..];
            let length = match &line[..offset] {
                _ if offset < hidden_end || !self.is_excluded_label(label) => continue,
                notation::MOVED_TEXT => rest.rfind(':'),
                notation::EXCEPT => rest.rfind(": "),
                before if before.ends_with(notation::SAME_AS) => rest.find(')'),
                _ => continue,
            };
            let value = &rest[..length.unwrap_or(rest.len())];
            hidden_end = locate_slice(line, value).end;
            self.edits.push(Edit::new(locate_slice(self.text, value)));
        }
    }

    /// Hides the values in `In all rows: pin 1 to 9; code a ×2, b ×1.` whose label is excluded, or
    /// for whose label `may_be_hidden` holds.
    fn hide_summary(&mut self, line: &str, may_be_hidden: impl Fn(&str) -> bool) {
        let start = SUMMARY_OPENINGS.iter().filter_map(|it| line.find(it)).min();
        let mut rest = &line[start.unwrap_or(line.len())..];
        while let Some((_, after)) = rest.split_once([':', ';']) {
            rest = after;
            let summary = limit_lookahead(after.strip_prefix(' ').unwrap_or_default());
            let ends = summary.match_indices(' ').take(MAX_LABEL_WORDS);
            let mut labels = ends.map(|(end, _)| &summary[..end]);
            if let Some(label) =
                labels.find(|label| may_be_hidden(label) || self.is_excluded_label(label))
            {
                let values = &after[label.len() + 2..];
                let statement;
                (statement, rest) = values.split_at(find_statement_length(values));
                self.edits
                    .push(Edit::new(locate_slice(self.text, statement)));
            }
        }
    }
}

/// The `7` of `where id is 7` or `in row 7`.
fn get_row_label(reference: &str) -> &str {
    let by_id = reference.split_once(notation::IS).map(|(_, label)| label);
    let by_number = reference.strip_prefix(ElementNoun::Row.get_number_prefix());
    by_id.or(by_number).unwrap_or(MARKER)
}

/// A statement ends at `;` or `.` after a count, a range or the marker.
fn find_statement_length(text: &str) -> usize {
    let mut ends = text.match_indices([';', '.']).map(|(offset, _)| offset);
    let end = ends.find(|&end| {
        matches!(text.as_bytes().get(end + 1), None | Some(b' '))
            && is_complete_statement(&text[..end])
    });
    end.unwrap_or(text.len())
}

fn is_complete_statement(statement: &str) -> bool {
    let mut words = statement.rsplit(' ');
    let last = words.next().unwrap_or_default();
    let is_numeric = last.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '"');
    statement == MARKER
        || last.starts_with('×')
        || (is_numeric && words.take(2).any(|it| matches!(it, "to" | "in")))
}
