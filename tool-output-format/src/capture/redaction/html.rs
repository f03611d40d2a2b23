//! Reads HTML as the equivalent markdown, so that one set of finders serves both.

use super::decoded::Decoded;
use super::edit::Edit;
use super::fields::scan_fields;
use super::names::Names;
use super::source_code::CodeIndex;
use super::url;
use super::xml::{Tag, find_tags};
use crate::paths::MatchState;

/// Longer than any fence in ordinary text.
const FENCE: &str = "\n~~~~~~~~~~~~~~~~\n";
/// Deeper lists get no more indentation, so that the decoded text stays linear in size.
const MAX_LIST_DEPTH: usize = 16;
const ENTITIES: [(&str, &str); 5] = [
    ("&amp;", "&"),
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&quot;", "\""),
    ("&#39;", "'"),
];

/// `None` unless a line of `text` starts with a tag, and `text` has a block element.
pub(super) fn decode_html(text: &str) -> Option<Decoded> {
    let is_block = |tag: Tag<'_>| matches!(tag.name, "p" | "li" | "td" | "pre");
    if !text.lines().any(|line| line.trim_start().starts_with('<'))
        || !find_tags(text).any(is_block)
    {
        return None;
    }
    let mut decoder = Decoder::default();
    let mut offset = 0;
    for tag in find_tags(text) {
        decoder.push_text(text, offset, tag.range.start);
        offset = tag.range.end;
        let markdown = decoder.convert_tag(&tag);
        decoder.decoded.substitute(tag.range, &markdown);
    }
    decoder.push_text(text, offset, text.len());
    Some(decoder.decoded)
}

#[derive(Default)]
struct Decoder {
    decoded: Decoded,
    list_depth: usize,
    is_in_row: bool,
    is_preformatted: bool,
    is_in_code_span: bool,
}

impl Decoder {
    fn convert_tag(&mut self, tag: &Tag<'_>) -> String {
        match (tag.name, tag.is_closing) {
            ("ul" | "ol", false) => self.list_depth += 1,
            ("ul" | "ol", true) => self.list_depth = self.list_depth.saturating_sub(1),
            ("tr", is_closing) => self.is_in_row = !is_closing,
            ("pre", is_closing) => self.is_preformatted = !is_closing,
            ("code", is_closing) => self.is_in_code_span = !is_closing && !self.is_preformatted,
            _ => {}
        }
        let markdown = match (tag.name, tag.is_closing) {
            ("tr", false) => "\n|",
            ("td" | "th", true) => "|",
            ("code", _) if !self.is_preformatted => "`",
            _ if self.is_in_row => "",
            ("thead", true) => "\n|-|",
            ("li", false) => {
                let depth = self.list_depth.clamp(1, MAX_LIST_DEPTH);
                return format!("\n{}- ", "  ".repeat(depth - 1));
            }
            ("h1" | "h2" | "h3" | "h4" | "h5" | "h6", false) => {
                let level = usize::from(tag.name.as_bytes()[1] - b'0');
                return format!("\n\n{} ", "#".repeat(level));
            }
            ("pre", _) => FENCE,
            // This paragraph labels the preformatted text of a list item.
            ("p", false) if self.list_depth > 0 => " ",
            ("p" | "table", false) => "\n\n",
            ("code" | "strong" | "em" | "b" | "i" | "span" | "a", _) => "",
            ("ul" | "ol" | "li" | "p" | "thead" | "tbody" | "tr", _) => "",
            (name, true) if name.len() == 2 && name.starts_with('h') => "",
            _ => "\n",
        };
        markdown.to_owned()
    }

    fn push_text(&mut self, text: &str, mut offset: usize, end: usize) {
        if !self.is_preformatted && text[offset..end].trim_matches(['\r', '\n']).is_empty() {
            return;
        }
        let specials: &[char] = if self.is_in_row {
            &['&', '`', '|', '\n', '\\']
        } else {
            &['&', '`']
        };
        while let Some(length) = text[offset..end].find(specials) {
            let start = offset + length;
            self.decoded.copy(text, offset..start);
            let rest = &text[start..end];
            let entity = ENTITIES
                .into_iter()
                .find(|(name, _)| rest.starts_with(name));
            let (source, replacement) = entity.unwrap_or(match rest.as_bytes() {
                [b'|', ..] => ("|", "\\|"),
                [b'`', ..] if self.is_in_code_span => ("`", "'"),
                [b'\n', ..] => ("\n", " "),
                // At the end of a cell it would escape the bar.
                [b'\\'] => ("\\", "/"),
                _ => (&rest[..1], &rest[..1]),
            });
            offset = start + source.len();
            self.decoded.substitute(start..offset, replacement);
        }
        self.decoded.copy(text, offset..end);
    }
}

/// Splits each edit into the runs of text between tags, so that the HTML stays well formed.
pub(super) fn split_at_tags(text: &str, edits: Vec<Edit>) -> Vec<Edit> {
    let mut runs = Vec::new();
    for Edit { range, .. } in edits {
        let mut start = range.start;
        for tag in find_tags(&text[range.clone()]) {
            runs.push(start..range.start + tag.range.start);
            start = range.start + tag.range.end;
        }
        runs.push(start..range.end);
    }
    runs.retain(|run| !text[run.clone()].trim().is_empty());
    runs.into_iter().map(Edit::new).collect()
}

/// The edits inside tags, which the decoded text lacks.
pub(super) fn find_attribute_edits(
    text: &str,
    names: &mut Names<'_, '_>,
    state: MatchState,
) -> Vec<Edit> {
    let mut edits = Vec::new();
    for tag in find_tags(text).filter(|tag| tag.attributes.contains('=')) {
        let mut decoded = Decoded::default();
        decoded.copy(text, tag.range);
        let source = decoded.get_text();
        let scan = scan_fields(source, names, state, &CodeIndex::new(source));
        let mut found = url::find_edits(source, names, state);
        found.extend(scan.edits);
        for string in scan.strings {
            found.extend(super::find_in_string(source, &string, names, 1));
        }
        edits.extend(decoded.map_edits(found));
    }
    edits
}
