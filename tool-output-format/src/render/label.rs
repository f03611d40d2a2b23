//! Formats a path as a label, such as `items[0].name` or `(row)`.

use std::fmt::{self, Write};

use super::inline::LineContext;
use super::{Labels, quote, scan};
use crate::layout::LabelStep;
use crate::notation;
use crate::schema::key_names::split_label_words;
use crate::value::Span;

/// Appends `path`, with each key converted as `labels` specifies and quoted if it is ambiguous.
pub(super) fn push_quoted_path(
    out: &mut String,
    path: &[LabelStep<'_>],
    labels: Labels,
    line: LineContext,
) {
    _ = write_path(out, path, |out, name, is_word| match labels {
        Labels::TitleCase => {
            let mut title = String::new();
            _ = write_title_case(&mut title, name.as_str());
            push_key(out, &title, line);
        }
        Labels::Keys if is_word => out.push_str(name.as_str()),
        Labels::Keys => push_key(out, name.as_str(), line),
    });
}

/// Appends `key`, as a JSON string literal if it is ambiguous in `line`.
pub(super) fn push_key(out: &mut String, key: &str, line: LineContext) {
    let classes = scan::classify(key);
    if quote::needs_literal(key, classes, line.in_cell)
        || quote::is_ambiguous_key(key, classes, line.in_heading)
    {
        quote::push_data_literal(out, key, line.in_cell);
    } else {
        out.push_str(key);
    }
}

/// Writes `path`. Keys are delegated to `write_key`, which receives the fields of [`Step::Key`].
#[inline]
pub(super) fn write_path<W: Write>(
    out: &mut W,
    path: &[LabelStep<'_>],
    write_key: impl Fn(&mut W, Span<'_>, bool),
) -> fmt::Result {
    for (index, step) in path.iter().enumerate() {
        if index > 0 && matches!(step, LabelStep::Key { .. } | LabelStep::Synthetic(_)) {
            out.write_char('.')?;
        }
        let digits = &mut itoa::Buffer::new();
        let parts = match *step {
            LabelStep::Key { name, is_word } => {
                write_key(out, name, is_word);
                continue;
            }
            LabelStep::Index(index) => &["[", digits.format(index), "]"][..],
            LabelStep::Item(number) => &["[", notation::ITEM, digits.format(number), "]"],
            LabelStep::EachItem => &["[]"],
            LabelStep::Synthetic(name) => &["(", name, ")"],
        };
        parts.iter().try_for_each(|part| out.write_str(part))?;
    }
    Ok(())
}

/// Writes `key` in title case: `last_updated` and `lastUpdated` become `Last Updated`. A key that
/// consists only of separators is written unchanged.
#[inline]
pub(super) fn write_title_case(out: &mut impl Write, key: &str) -> fmt::Result {
    let mut has_output = false;
    for word in split_label_words(key) {
        let mut chars = word.chars();
        out.write_str(if has_output { " " } else { "" })?;
        chars
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .try_for_each(|c| out.write_char(c))?;
        out.write_str(chars.as_str())?;
        has_output = true;
    }
    out.write_str(if has_output { "" } else { key })
}
