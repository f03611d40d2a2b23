//! Writes the selected lines in the order of the log, with a marker for each omission.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::lines::{LogLines, Timestamp};
use super::model::LogModel;
use super::patterns::is_standalone;
use super::selection::SelectedLine;
use super::severity::Severity;
use crate::notation;

/// About the bytes of the marker for omitted lines, and for omitted characters.
pub(super) const LINE_GAP_BYTES: usize = 28;
const CHARACTER_GAP_BYTES: usize = 24;

pub(crate) struct LogExcerpt {
    /// Has no final line break.
    pub text: String,
    /// The lines of the log that are shown, completely or in part.
    pub shown_count: usize,
    /// The lines at the start of the log that are shown unchanged.
    pub exact_head_count: usize,
}

pub(super) fn write_excerpt(model: &LogModel<'_>, selected_lines: &[SelectedLine]) -> LogExcerpt {
    let shown_lines = list_shown_lines(&model.lines, selected_lines);
    let mut omitted_by_group = HashMap::default();
    for &(line, _) in &shown_lines {
        let entry = omitted_by_group.entry(model.get_group_id(line));
        *entry.or_insert(model.get_group_size(line)) -= 1;
    }
    let mut writer = ExcerptWriter::default();
    for &(line, limit) in &shown_lines {
        writer.write_gap_before(line);
        writer.write_line(&model.lines, line, limit);
        // Many programs report each failure twice, so a single repeat is not informative.
        let min_count = if model.is_variant(line) { 1 } else { 2 };
        if let Some(count) = omitted_by_group.get_mut(&model.get_group_id(line))
            && *count >= min_count
            && is_count_informative(model, line)
        {
            writer.text += &notation::format_similar_lines(std::mem::take(count));
        }
        writer.text.push('\n');
    }
    writer.write_gap_before(model.lines.len());
    let mut text = writer.text;
    text.pop();
    if writer.has_omitted_colours {
        text = format!("{}\n{text}", notation::COLOUR_CODES_OMITTED);
    }
    if writer.has_omitted_timestamps {
        text = format!("{}\n{text}", notation::TIMESTAMPS_OMITTED);
    }
    LogExcerpt {
        text,
        shown_count: shown_lines.len(),
        exact_head_count: writer.exact_head_count,
    }
}

/// Returns each selected line with its highest limit, in order, and the lines of each gap that is
/// shorter than its marker.
fn list_shown_lines(
    lines: &LogLines<'_>,
    selected_lines: &[SelectedLine],
) -> Vec<(usize, LineLimit)> {
    let mut limits =
        Vec::from_iter((selected_lines.iter()).map(|selected| (selected.line, selected.limit)));
    limits.sort_unstable_by_key(|&(line, limit)| (line, Reverse(limit.max_bytes)));
    limits.dedup_by_key(|(line, _)| *line);
    let mut shown_lines = Vec::with_capacity(limits.len() + 1);
    let mut next_line = 0;
    // The sentinel at the end closes the last gap.
    for (line, limit) in limits.into_iter().chain([(lines.len(), LineLimit::NONE)]) {
        let gap = next_line..line;
        let gap_bytes = gap.clone().map(|line| lines.get_message(line).len() + 1);
        if gap.len() <= 4 && gap_bytes.sum::<usize>() <= LINE_GAP_BYTES {
            shown_lines.extend(gap.map(|line| (line, LineLimit::NONE)));
        }
        shown_lines.push((line, limit));
        next_line = line + 1;
    }
    shown_lines.pop();
    shown_lines
}

/// Whether the count of lines like `line` helps the reader. For a stack frame, it does not.
fn is_count_informative(model: &LogModel<'_>, line: usize) -> bool {
    let mut neighbours = line.saturating_sub(1)..model.lines.len().min(line + 2);
    let is_in_run = neighbours.any(|other| other != line && model.has_same_template(line, other));
    let message = model.lines.get_message(line);
    message.contains(char::is_alphanumeric)
        && (model.get_severity(line) != Severity::Normal
            || is_in_run
            || (model.has_few_templates() && is_standalone(&message)))
}

#[derive(Default)]
struct ExcerptWriter<'a> {
    text: String,
    /// The first line that is neither written nor in a gap.
    next_line: usize,
    exact_head_count: usize,
    last_timestamp: Option<Timestamp<'a>>,
    has_omitted_timestamps: bool,
    has_omitted_colours: bool,
}

impl<'a> ExcerptWriter<'a> {
    fn write_gap_before(&mut self, line: usize) {
        if self.next_line < line {
            self.text += &notation::format_line_gap(self.next_line..line);
            self.text.push('\n');
        }
    }

    fn write_line(&mut self, lines: &LogLines<'a>, line: usize, limit: LineLimit) {
        let start = self.text.len();
        let original = lines.get_text(line);
        let (timestamp, message) = lines.split_line(line);
        let timestamp_len = timestamp.map_or(0, |timestamp| timestamp.len);
        self.has_omitted_colours |= timestamp_len + message.len() < original.len();
        match timestamp {
            Some(_) if message.trim_ascii().is_empty() => self.has_omitted_timestamps = true,
            Some(timestamp) => self.write_timestamp(timestamp, original),
            None => {}
        }
        limit.write_message(&message, &mut self.text);
        if self.exact_head_count == line && self.text[start..] == *original {
            self.exact_head_count += 1;
        }
        self.next_line = line + 1;
    }

    /// Writes the whole `timestamp` of `line` if the date changed, and its clock if only that did.
    fn write_timestamp(&mut self, timestamp: Timestamp<'a>, line: &str) {
        let previous = self.last_timestamp.replace(timestamp);
        let Some(previous) = previous.filter(|previous| previous.date == timestamp.date) else {
            self.text += line[..timestamp.len].trim_start_matches('\u{feff}');
            return;
        };
        if previous.clock != timestamp.clock {
            self.text.extend([timestamp.clock, " "]);
        }
        self.has_omitted_timestamps = true;
    }
}

/// Shortens a long message to its start, and either its end or the text around `focus_offset`.
#[derive(Clone, Copy)]
pub(super) struct LineLimit {
    pub max_bytes: usize,
    /// The byte offset of the keyword or number that must be shown.
    pub focus_offset: usize,
}

impl LineLimit {
    const NONE: Self = Self {
        max_bytes: usize::MAX,
        focus_offset: 0,
    };

    /// Whether `message` is shown completely. Shortening must save more than its markers cost.
    pub fn fits(self, message: &str) -> bool {
        let max_chars = self.max_bytes.saturating_add(2 * CHARACTER_GAP_BYTES);
        message.len() <= max_chars || message.chars().nth(max_chars).is_none()
    }

    pub fn estimate_bytes(self, message: &str) -> usize {
        if self.fits(message) {
            message.len()
        } else {
            self.max_bytes + CHARACTER_GAP_BYTES
        }
    }

    fn write_message(self, message: &str, out: &mut String) {
        if self.fits(message) {
            return out.push_str(&notation::escape_gap_markers(message));
        }
        let len = message.len();
        let short_len = self.max_bytes / 4;
        let long_len = self.max_bytes * 3 / 4;
        let parts = if self.focus_offset < self.max_bytes / 2 {
            [0..long_len, len - short_len..len, len..len]
        } else {
            let start = (self.focus_offset - self.max_bytes / 8).min(len - long_len);
            [0..short_len, start..start + long_len, len..len]
        };
        // Parts that are closer than a marker is long are merged into `pending`.
        let mut pending = 0..0;
        for part in parts {
            let start = find_split_offset(message, part.start);
            if start > pending.end + CHARACTER_GAP_BYTES {
                let omitted_chars = message[pending.end..start].chars().count();
                out.push_str(&notation::escape_gap_markers(&message[pending.clone()]));
                out.push_str(&notation::format_character_gap(omitted_chars));
                pending.start = start;
            }
            pending.end = pending.end.max(find_split_offset(message, part.end));
        }
        out.push_str(&notation::escape_gap_markers(&message[pending]));
    }
}

/// Returns a space soon after `byte_offset`, or else the next character boundary.
fn find_split_offset(message: &str, byte_offset: usize) -> usize {
    let mut next_bytes = message.as_bytes()[byte_offset..].iter().take(16);
    match next_bytes.position(|&byte| byte == b' ') {
        Some(distance) if byte_offset > 0 => byte_offset + distance,
        _ => (byte_offset..message.len())
            .find(|&index| message.is_char_boundary(index))
            .unwrap_or(message.len()),
    }
}
