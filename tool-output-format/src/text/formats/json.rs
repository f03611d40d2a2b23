//! JSON and JSON Lines inside other text: after prose, before it, or in a fence.

use std::ops::Range;

use serde::de::IgnoredAny;

use crate::text::find_line_end;

/// Finds each run of objects, or of lists that contain them, that ends its line. A run starts its
/// line, or follows a label such as `Found 2 jobs: `.
pub(crate) fn find_json_blocks(text: &str) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    let mut offset = 0;
    while offset < text.len() {
        let line_end = find_line_end(text, offset);
        let Some(start) = find_value_start(&text[offset..line_end]).map(|start| offset + start)
        else {
            offset = line_end;
            continue;
        };
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
        if let Some(Err::<IgnoredAny, _>(error)) = values.next() {
            // What is nested in invalid JSON is no block of its own, and is not parsed again.
            let lines = text[start..].split_inclusive('\n');
            let valid_lines = lines.take(error.line().saturating_sub(1).max(1));
            offset = start + valid_lines.map(str::len).sum::<usize>();
            continue;
        }
        let end = start + values.byte_offset();
        let line_end = find_line_end(text, end);
        offset = line_end;
        if !text[end..line_end].trim().is_empty() || !text[start..end].contains('{') {
            continue;
        }
        match blocks.last_mut() {
            Some(block) if text[block.end..start].trim_ascii().is_empty() => block.end = end,
            _ => blocks.push(start..end),
        }
    }
    blocks
}

/// The offset of the first bracket that can open an object or a list of objects, unlike `[INFO]`.
fn find_value_start(line: &str) -> Option<usize> {
    let mut offsets = line.match_indices(['{', '[']).map(|(offset, _)| offset);
    let start = offsets.find(|&offset| {
        let next = line[offset + 1..].trim_start().bytes().next();
        matches!(next, None | Some(b'{' | b'[' | b'"' | b'}'))
    })?;
    let label = line[..start].trim_start_matches('\u{feff}');
    let is_member = label.trim_end().ends_with("\":") || label.trim_end().ends_with('=');
    ((label.is_empty() || label.ends_with([' ', '\t', ':'])) && !is_member).then_some(start)
}
