//! What the scanner reads at the start of a line: sections, map keys and tuples.

use std::ops::Range;

use super::FieldScanner;
use super::unseparated::is_netrc_line;
use crate::capture::redaction::MARKER;
use crate::capture::redaction::edit::Edit;
use crate::capture::redaction::line::{Line, find_extent};
use crate::capture::redaction::names::is_value_label;
use crate::capture::redaction::own_output::{
    find_section_body, is_key_bullet, is_shared_note, parse_heading,
};

impl FieldScanner<'_, '_, '_> {
    pub(super) fn start_line(&mut self, offset: usize) -> usize {
        if !self.line.is_continued(self.text) {
            self.brackets.clear();
        }
        let line = Line::find(self.text, offset);
        let content = line.get_text(self.text);
        self.line = line;
        self.is_table_row = content.starts_with('|') && content.ends_with('|');
        self.limit = if self.is_table_row {
            line.start
        } else {
            line.end
        };
        self.name_bound = offset.max(line.content_start);
        self.value_state = None;
        // The attributes of an XML tag may span lines.
        if !self.text[self.inline_record_id..].starts_with('<') || content.starts_with('<') {
            self.inline_record_id = line.start;
        }
        self.is_in_netrc = is_netrc_line(content, self.is_in_netrc);
        self.is_in_shared_note =
            is_shared_note(content) || (self.is_in_shared_note && line.is_bullet());
        if offset > line.start || line.is_blank() {
            return offset;
        }
        if !content.starts_with('#') {
            let level_count = self
                .levels
                .partition_point(|it| it.column <= line.get_column());
            self.levels.truncate(level_count);
        }
        if let Some(end) = self
            .read_section_header()
            .or_else(|| self.read_map_key())
            .or_else(|| self.read_tuple())
        {
            return end;
        }
        self.scan.states.push(line.start, self.get_line_state());
        line.content_start
    }

    /// Reads `[section]` or `## heading`, and returns the end of the section if it is hidden.
    fn read_section_header(&mut self) -> Option<usize> {
        let content = self.line.get_text(self.text);
        let (level, label) = match parse_heading(content) {
            Some((level, label)) => (Some(level), label),
            None => (None, parse_section_name(content)?),
        };
        let depth = self
            .headings
            .partition_point(|&(open, _)| Some(open) < level);
        self.headings.truncate(depth);
        let base = self.headings.last().map_or(self.root, |&(_, state)| state);
        let mut lookup = self.names.look_up([base, self.root], label);
        // `Item 2` is no step of a path, and the headings below it start from its list.
        let is_item = label
            .rsplit_once(' ')
            .is_some_and(|(_, it)| it.parse::<u64>().is_ok());
        self.pair_heading_level
            .take_if(|open| Some(*open) > level || (is_item && Some(*open) == level));
        lookup.is_excluded |= self.pair_heading_level.is_some() && is_value_label(label);
        let is_nested_item = is_item && depth > 0;
        self.levels.clear();
        self.section = if is_nested_item { base } else { lookup.inside };
        self.headings
            .extend(level.map(|level| (level, self.section)));
        let body = lookup.is_excluded.then(|| match level {
            Some(level) => find_section_body(self.text, self.line, level),
            None => find_ini_section_body(self.text, self.line),
        })??;
        Some(self.hide_lines(body))
    }

    /// Reads `- (key): name`, which labels the rest of its record.
    fn read_map_key(&mut self) -> Option<usize> {
        let (label, key) = self.line.get_content(self.text).split_once(": ")?;
        if !is_key_bullet(label) || !self.names.is_excluded(self.section, key) {
            return None;
        }
        let body = find_section_body(self.text, self.line, self.get_heading_level())?;
        Some(self.hide_lines(body))
    }

    /// Reads `- - name`, which starts a name-value tuple in YAML.
    fn read_tuple(&mut self) -> Option<usize> {
        let name = self.line.get_text(self.text).strip_prefix("- - ")?;
        if !self.names.is_excluded(self.get_line_state(), name) {
            return None;
        }
        let next = self.line.find_next(self.text)?;
        let end = next
            .find_nested_block(self.text)
            .map_or(next.end, |block| block.end);
        let is_second_item = next.is_bullet() && next.get_column() == self.line.get_column();
        is_second_item.then(|| self.hide_lines(next.content_start..end))
    }

    fn hide_lines(&mut self, body: Range<usize>) -> usize {
        self.scan
            .edits
            .push(Edit::for_name(self.line.start, body.clone()));
        body.end
    }
}

/// The name in `[name]` or `[[name]]`.
fn parse_section_name(line: &str) -> Option<&str> {
    let header = line.split(" #").next()?.trim_end();
    let name = header
        .strip_prefix('[')?
        .strip_suffix(']')?
        .trim_matches(['[', ']']);
    (!name.contains([',', ':', '=']) && header != MARKER).then_some(name)
}

/// The lines from `header` to the next section, if they start with a field.
fn find_ini_section_body(text: &str, header: Line) -> Option<Range<usize>> {
    let lines = header.iter_following(text).take_while(|line| {
        let content = line.get_text(text);
        parse_section_name(content).is_none() && !content.starts_with("```")
    });
    let mut lines = lines.skip_while(|line| line.is_blank()).peekable();
    let is_field = lines.peek()?.get_text(text).contains(['=', ':', '#', ';']);
    is_field.then(|| find_extent(lines))?
}
