//! The content of XML elements. Attributes are fields like any other.

use std::ops::Range;

use super::edit::Edit;
use super::fields::QuotedString;
use super::names::Names;
use crate::paths::MatchState;
use crate::schema::shapes::PairRole;
use crate::text::locate_slice;

/// A closing tag is matched with at most this many open elements.
const MAX_UNCLOSED_TAGS: usize = 32;

pub(super) struct Tag<'t> {
    pub range: Range<usize>,
    /// Without its namespace prefix.
    pub name: &'t str,
    pub attributes: &'t str,
    pub is_closing: bool,
}

pub(super) fn find_tags(text: &str) -> impl Iterator<Item = Tag<'_>> {
    memchr::memchr_iter(b'<', text.as_bytes()).filter_map(|start| {
        let rest = &text[start + 1..];
        let length = memchr::memchr2(b'<', b'>', rest.as_bytes())?;
        let inside = rest[..length].strip_prefix('/').unwrap_or(&rest[..length]);
        let is_name_part = |c: char| c.is_alphanumeric() || "_-.:".contains(c);
        let attributes = inside.trim_start_matches(is_name_part);
        let name = inside[..inside.len() - attributes.len()]
            .rsplit(':')
            .next()?;
        let is_tag = rest[length..].starts_with('>')
            && name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && (attributes.is_empty() || attributes.starts_with([' ', '\t', '\r', '\n', '/']));
        is_tag.then(|| Tag {
            range: start..start + length + 2,
            name,
            attributes,
            is_closing: rest.starts_with('/'),
        })
    })
}

struct Element<'t> {
    tag: Tag<'t>,
    state: MatchState,
    is_excluded: bool,
}

/// Tags inside `strings` are skipped, since each string is a text of its own.
pub(super) fn find_edits(
    text: &str,
    strings: &[QuotedString],
    names: &mut Names<'_, '_>,
    root: MatchState,
) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut open: Vec<Element<'_>> = Vec::new();
    // The previous sibling, if its text is an excluded name, as in `<key>password</key>`.
    let mut naming_sibling = None;
    for tag in find_tags(text).filter(|tag| !tag.attributes.ends_with('/')) {
        let next_string = strings.get(strings.partition_point(|it| it.content.end < tag.range.end));
        if next_string.is_some_and(|it| it.content.start <= tag.range.start) {
            continue;
        }
        if !tag.is_closing {
            let parent = open.last().map_or(root, |element| element.state);
            let lookup = names.look_up([parent, root], tag.name);
            let is_pair_value = naming_sibling.take().is_some_and(|sibling| {
                sibling == "key" || PairRole::from_key(tag.name) == Some(PairRole::Value)
            });
            let is_named = find_name_attribute(tag.attributes)
                .is_some_and(|name| names.is_excluded(parent, name));
            open.push(Element {
                tag,
                state: lookup.inside,
                is_excluded: lookup.is_excluded || is_pair_value || is_named,
            });
            continue;
        }
        let mut candidates = open.iter().rev().take(MAX_UNCLOSED_TAGS);
        let Some(distance) = candidates.position(|element| element.tag.name == tag.name) else {
            continue;
        };
        let index = open.len() - 1 - distance;
        let element = &open[index];
        let content = text[element.tag.range.end..tag.range.start].trim();
        let is_name = PairRole::from_key(tag.name) == Some(PairRole::Name)
            && names.is_excluded(root, content);
        naming_sibling = is_name.then_some(tag.name);
        if element.is_excluded {
            edits.push(Edit::new(locate_slice(text, content)));
        }
        open.truncate(index);
    }
    // A text may be truncated inside an element. `Vec<Password>` and `--pin <pin>` are no elements.
    if let Some(Element { tag, .. }) = open.last().filter(|element| element.is_excluded) {
        let rest = text[tag.range.end..].trim_end();
        let is_generic = text[..tag.range.start].ends_with(char::is_alphanumeric);
        if !is_generic && rest.starts_with(|c: char| !c.is_whitespace() && !"]).,@".contains(c)) {
            let length = rest.find(['\r', '\n']).unwrap_or(rest.len());
            edits.push(Edit::new(tag.range.end..tag.range.end + length));
        }
    }
    edits
}

/// The value of an attribute such as `name` or `key`.
fn find_name_attribute(attributes: &str) -> Option<&str> {
    attributes.match_indices('=').find_map(|(offset, _)| {
        let value = attributes[offset + 1..].strip_prefix(['"', '\''])?;
        let is_name = PairRole::from_key(&attributes[..offset]) == Some(PairRole::Name);
        value.split(['"', '\'']).next().filter(|_| is_name)
    })
}
