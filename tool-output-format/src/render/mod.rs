//! Converts the blocks that layout produces into markdown or HTML. All escaping is done here.
//!
//! `markdown` and `html` write the blocks, and delegate the content of each line to `inline`. There
//! a string is checked twice: `quote` determines whether it is ambiguous with another value or with
//! the notation, and `markdown_syntax` whether a markdown parser would alter it. `plain` is the fast
//! path for the majority of strings, which need neither quoting nor escaping.

mod buffer;
mod code_block;
mod html;
mod inline;
#[cfg(feature = "templates")]
pub(crate) mod interpolation;
pub(crate) mod invisible;
mod json;
mod label;
mod markdown;
mod markdown_syntax;
mod plain;
mod quote;
mod scan;

use crate::layout::Sink;
use html::HtmlRenderer;
use markdown::MarkdownRenderer;

/// The syntax of tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableStyle {
    /// `|a|b|`, which uses the fewest tokens.
    #[default]
    Compact,
    /// `a | b`, with outer pipes only in a table that needs them.
    Spaced,
    /// `| a   | b   |`, padded by display width, to at most 60 columns per cell.
    Aligned,
    /// `<table>`. The entire output is then HTML that is safe to insert into a page.
    Html,
}

/// The letter case of keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Labels {
    /// Keys are unchanged.
    #[default]
    Keys,
    /// `last_updated` and `lastUpdated` become `Last Updated`.
    TitleCase,
}

/// The options that affect rendering but not layout.
#[derive(Clone, Copy, Default)]
pub(crate) struct Style {
    pub table_style: TableStyle,
    pub labels: Labels,
}

/// Renders the blocks that `write_blocks` emits. `capacity` is the estimated output size in bytes.
#[inline]
pub(crate) fn render_blocks(
    style: Style,
    capacity: usize,
    write_blocks: impl FnOnce(&mut dyn Sink),
) -> String {
    if style.table_style == TableStyle::Html {
        let mut renderer = HtmlRenderer::new(style, capacity);
        write_blocks(&mut renderer);
        renderer.finish()
    } else {
        let mut renderer = MarkdownRenderer::new(style, capacity);
        write_blocks(&mut renderer);
        renderer.finish()
    }
}
