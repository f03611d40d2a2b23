//! Invariants of truncation that hold for any value under any options.

use tool_output_format::{
    Error, ErrorKind, JsonText, Keep, Labels, Layout, TableStyle, ToolOutputFormat,
};

use super::generate::ValueGenerator;
use super::gfm::{self, Block};
use super::tree::Tree;

pub fn pick_layout(generator: &mut ValueGenerator) -> Layout {
    generator.pick_one(&[
        Layout::Auto,
        Layout::Auto,
        Layout::Table,
        Layout::Records,
        Layout::Json,
    ])
}

/// Formats `json` with random options and limits, and checks the result.
pub fn assert_truncation_invariants(json: &str, generator: &mut ValueGenerator) {
    let style = generator.pick_one(&[
        TableStyle::Compact,
        TableStyle::Compact,
        TableStyle::Spaced,
        TableStyle::Aligned,
        TableStyle::Html,
    ]);
    let mut format = ToolOutputFormat::new()
        .layout(pick_layout(generator))
        .table_style(style)
        .labels(generator.pick_one(&[Labels::Keys, Labels::TitleCase]))
        .keep(generator.pick_one(&[Keep::Auto, Keep::Auto, Keep::Head, Keep::Tail, Keep::Ends]))
        .factor(generator.0.u8(..4) > 0)
        .max_rows(generator.pick_one(&[usize::MAX, usize::MAX, 0, 2, 18]));
    if generator.0.bool() {
        format = format.offset(generator.pick_one(&[0, 0, 1, 20]));
    }
    if generator.0.bool() {
        format = format
            .title(generator.generate_text())
            .item_label(generator.generate_text())
            .precision(generator.0.usize(..3));
        format = format
            .low_priority(["name", "*.id"])
            .truncation_hint("Ask for less.")
            .exclude(["login", "*.key"]);
    }
    if generator.0.u8(..8) == 0 {
        format = format.fields(["name", "*.id", "id", "a.b"]);
    }
    let format = format.exact_text(generator.0.bool());
    let json = JsonText(json);
    let untruncated = match format.try_format(&json) {
        Ok(untruncated) => untruncated,
        Err(error) => return assert_error_fits_limit(json, &error, &format, generator),
    };

    let sizes = [
        untruncated.text().chars().count(),
        untruncated.text().len(),
        untruncated.text().lines().count(),
    ];
    let [max_chars, max_bytes, max_lines] = sizes.map(|size| {
        let smaller_size = generator.0.usize(..=size);
        generator.pick_one(&[
            size,
            size,
            size + 1,
            smaller_size,
            smaller_size,
            smaller_size / 8,
        ])
    });
    let format = format
        .max_chars(max_chars)
        .max_by(max_bytes, str::len)
        .max_by(max_lines, |text| text.lines().count());
    let page = format.try_format(&json).unwrap();
    let text = page.text();
    assert!(
        text.chars().count() <= max_chars
            && text.len() <= max_bytes
            && text.lines().count() <= max_lines,
        "{format:?}\n{text}"
    );
    if sizes[0] <= max_chars && sizes[1] <= max_bytes && sizes[2] <= max_lines {
        assert_eq!(page, untruncated, "{format:?}");
    } else {
        // JSON in a string may fit as data, and then nothing is omitted.
        assert!(
            page.is_truncated()
                || untruncated.rows_shown() < untruncated.rows_total()
                || has_embedded_json(json.0),
            "{format:?}\n{text}"
        );
        assert_eq!(
            page.rows_total(),
            untruncated.rows_total(),
            "{format:?}\n{text}\n{}",
            json.0
        );
    }
    // A top-level string may be any markdown.
    if style != TableStyle::Html
        && !json
            .0
            .trim_start_matches('\u{feff}')
            .trim_start()
            .starts_with('"')
    {
        let blocks =
            gfm::parse_blocks(text).unwrap_or_else(|error| panic!("{error}\n{format:?}\n{text}"));
        let is_broken_table =
            |block: &Block| matches!(block, Block::Paragraph(line) if line.starts_with('|'));
        assert!(!blocks.iter().any(is_broken_table), "{text}");
    }
}

/// Asserts that `error` has an expected kind, and that its message fits a random `max_chars`.
fn assert_error_fits_limit(
    json: JsonText<&str>,
    error: &Error,
    format: &ToolOutputFormat,
    generator: &mut ValueGenerator,
) {
    let is_valid = serde_json::from_str::<serde::de::IgnoredAny>(json.0).is_ok();
    let is_expected = match error.kind() {
        ErrorKind::InvalidJson { .. } => !is_valid,
        kind => kind == ErrorKind::UnknownFields || kind == ErrorKind::Limit,
    };
    assert!(is_expected, "{error}\n{}", json.0);
    let max_chars = generator.0.usize(..200);
    let format = format.clone().max_chars(max_chars);
    assert!(format.auto_format(&json).chars().count() <= max_chars);
}

fn has_embedded_json(json: &str) -> bool {
    fn contains_json_string(tree: &Tree) -> bool {
        match tree {
            Tree::Text(text) => text.contains(['{', '[']) && text.trim_end().ends_with(['}', ']']),
            Tree::List(items) => items.iter().any(contains_json_string),
            Tree::Object(fields) => fields.values().any(contains_json_string),
            _ => false,
        }
    }
    Tree::parse(json).is_none_or(|tree| contains_json_string(&tree))
}
