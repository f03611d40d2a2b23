//! Hides the values that `exclude` names in text, and in lists that name their own items.
//!
//! Each finder returns [`Edit`]s. `json_members` runs first, and the others on its result:
//!
//! - `fields` finds a name, and `values` the extent of its value.
//! - `grid` picks the cells to hide in tables, and in the rows that `lists` and `tape_lists` find.
//! - `xml`, `url` and `own_output` cover elements, userinfo, and this library's notes.
//!
//! No finder knows about colour codes, line prefixes, string escapes or HTML. They also run on a
//! [`Decoded`] copy without those, whose edits are mapped back to the source.

mod decoded;
mod edit;
mod fields;
mod grid;
mod html;
mod json_members;

mod line;
mod line_prefix;
mod lists;
mod names;
mod own_output;
mod prefilter;

mod source_code;
mod syntax;
mod tape_lists;
mod url;
mod values;
mod xml;

use crate::paths::{MatchState, PathMatcher};
use decoded::Decoded;
use edit::{Edit, apply_edits};
use fields::{QuotedString, Scan};
use names::{Names, StateIndex};
use source_code::CodeIndex;

pub(super) use prefilter::may_contain_excluded;
pub(super) use tape_lists::{hide_list_items, may_be_arguments, may_have_named_items};

/// The replacement of a hidden value.
const MARKER: &str = "[excluded]";

/// A string that is nested more deeply in other strings is hidden if it may contain a secret.
const MAX_STRING_DEPTH: usize = 8;

/// HTML in other text is read twice, so it counts as this many strings to bound the time.
const HTML_DEPTH: usize = 4;

/// In malformed text, removing a value can change how the rest is read, so the passes repeat.
const MAX_PASSES: usize = 8;

/// What the finders share that run after the scan for fields. Each module adds its own methods.
struct Finder<'f, 'm, 'p> {
    text: &'f str,
    names: &'f mut Names<'m, 'p>,
    states: StateIndex,
    code: &'f CodeIndex<'f>,
    edits: Vec<Edit>,
}

/// `text` without the values that `paths` match from `state`. `None` if it has none.
pub(super) fn hide_excluded(
    text: &str,
    paths: &mut PathMatcher<'_>,
    state: MatchState,
) -> Option<String> {
    if !may_contain_excluded(text, paths) {
        return None;
    }
    let mut hidden: Option<String> = None;
    for _ in 0..MAX_PASSES {
        match run_pass(hidden.as_deref().unwrap_or(text), paths, state) {
            Some(changed) => hidden = Some(changed),
            None => break,
        }
    }
    hidden
}

/// `None` if nothing changes.
fn run_pass(source: &str, paths: &mut PathMatcher<'_>, state: MatchState) -> Option<String> {
    let names = &mut Names::new(paths);
    let without_members = apply_edits(source, json_members::find_edits(source, names, state, 0));
    let text = without_members.as_deref().unwrap_or(source);
    let edits = find_edits(text, names, state, 0);
    let hidden = apply_edits(text, edits).or(without_members);
    hidden.filter(|hidden| hidden != source)
}

/// `depth` counts the strings and the HTML that enclose `text`.
fn find_edits(text: &str, names: &mut Names<'_, '_>, state: MatchState, depth: usize) -> Vec<Edit> {
    if let Some(plain) =
        Decoded::strip_colours(text).or_else(|| Decoded::convert_line_endings(text))
    {
        return plain.map_edits(find_edits(plain.get_text(), names, state, depth));
    }
    let mut edits = Vec::new();
    if depth < MAX_STRING_DEPTH
        && let Some(markdown) = html::decode_html(text)
    {
        let found = find_edits(markdown.get_text(), names, state, depth + HTML_DEPTH);
        edits = html::split_at_tags(text, markdown.map_edits(found));
        // Other text that only contains some HTML is also read as it is.
        if text.trim_start().starts_with('<') && text.trim_end().ends_with('>') {
            edits.extend(xml::find_edits(text, &[], names, state));
            edits.extend(html::find_attribute_edits(text, names, state));
            return edits;
        }
    }
    edits.extend(url::find_edits(text, names, state));
    if let Some(query) = Decoded::decode_nested_query(text) {
        let code = CodeIndex::new(query.get_text());
        let scan = fields::scan_fields(query.get_text(), names, state, &code);
        edits.extend(query.map_edits(scan.edits));
    }
    let (mut line_edits, strings) = find_in_lines(text, names, state);
    for string in strings {
        edits.extend(find_in_string(text, &string, names, depth));
    }
    // What looks like a prefix may be data, so in doubt both readings count.
    if let Some(stripped) = line_prefix::strip_prefixes(text, names.paths) {
        line_edits.retain(|edit| !stripped.covers(edit));
        let (found, _) = find_in_lines(stripped.decoded.get_text(), names, state);
        edits.extend(stripped.decoded.map_edits(found));
    }
    edits.append(&mut line_edits);
    edits
}

/// Runs the finders that depend on lines. Also returns the quoted strings that they skipped.
fn find_in_lines(
    text: &str,
    names: &mut Names<'_, '_>,
    state: MatchState,
) -> (Vec<Edit>, Vec<QuotedString>) {
    let code = &CodeIndex::new(text);
    let Scan {
        mut edits,
        strings,
        states,
    } = fields::scan_fields(text, names, state, code);
    edits.extend(xml::find_edits(text, &strings, names, state));
    let mut finder = Finder {
        text,
        names,
        states,
        code,
        edits,
    };
    let hidden_rows = finder.hide_table_cells();
    finder.hide_bracketed_items();
    finder.hide_in_notes(&hidden_rows);
    (finder.edits, strings)
}

fn find_in_string(
    text: &str,
    string: &QuotedString,
    names: &mut Names<'_, '_>,
    depth: usize,
) -> Vec<Edit> {
    if !may_contain_excluded(&text[string.content.clone()], names.paths) {
        return Vec::new();
    }
    if depth >= MAX_STRING_DEPTH {
        return vec![Edit::new(string.content.clone())];
    }
    let decoded = Decoded::unescape(text, string.content.clone());
    let mut edits = find_edits(decoded.get_text(), names, string.state, depth + 1);
    for edit in &mut edits {
        edit.escape(string.quote);
    }
    decoded.map_edits(edits)
}
