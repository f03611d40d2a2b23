//! Replacing values with the marker.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use super::MARKER;

pub(super) struct Edit {
    pub range: Range<usize>,
    /// The offset of the name that the value is hidden for.
    pub name_offset: usize,
    pub replacement: Cow<'static, str>,
}

impl Edit {
    pub fn new(range: Range<usize>) -> Self {
        Self::for_name(range.start, range)
    }

    pub fn for_name(name_offset: usize, range: Range<usize>) -> Self {
        Self {
            range,
            name_offset,
            replacement: MARKER.into(),
        }
    }

    pub fn with_replacement(mut self, replacement: impl Into<Cow<'static, str>>) -> Self {
        self.replacement = replacement.into();
        self
    }

    /// Escapes the replacement for a string that `quote` delimits.
    pub fn escape(&mut self, quote: char) {
        if self.replacement.contains(['\\', quote]) {
            let escaped = self.replacement.replace('\\', "\\\\");
            self.replacement = escaped.replace(quote, &format!("\\{quote}")).into();
        }
    }
}

/// Overlapping edits become one. `None` if there is nothing to replace.
pub(super) fn apply_edits(text: &str, mut edits: Vec<Edit>) -> Option<String> {
    edits.retain(|edit| !edit.range.is_empty());
    if edits.is_empty() {
        return None;
    }
    // To replace a part of a marker would change the text again on each pass.
    let markers = Vec::from_iter(text.match_indices(MARKER).map(|(start, _)| start));
    let find_marker_around = |offset: usize| {
        let start = *markers[..markers.partition_point(|&start| start < offset)].last()?;
        (offset < start + MARKER.len()).then_some(start)
    };
    for Edit {
        range, replacement, ..
    } in &mut edits
    {
        range.start = find_marker_around(range.start).unwrap_or(range.start);
        range.end = find_marker_around(range.end).map_or(range.end, |it| it + MARKER.len());
        if text[range.clone()] == *MARKER && replacement.contains(MARKER) {
            *replacement = MARKER.into();
        }
    }
    edits.sort_by_key(|edit| (edit.range.start, Reverse(edit.range.end)));
    let mut output = String::with_capacity(text.len());
    let mut copied_end = 0;
    for Edit {
        range, replacement, ..
    } in edits
    {
        if range.start >= copied_end {
            output.extend([&text[copied_end..range.start], &replacement]);
        }
        copied_end = copied_end.max(range.end);
    }
    Some(output + &text[copied_end..])
}
