//! Rules for columns of URLs: a pattern over other columns, or else a common prefix.
//!
//! Small models often expand a pattern incorrectly, so patterns are used only for URLs, and only
//! over columns that are written verbatim. A pattern is inferred from two rows and verified on all.

use super::factoring::{
    ColumnRule, ExceptionRows, FactoredColumn, MAX_SOURCE_COLUMNS, PatternPart,
};
use crate::layout::cost::{self, Tokens};
use crate::layout::grid::{CellEncoding, Grid, GridColumn};
use crate::layout::inline::{CellValue, exceeds_placeholder_limit};
use crate::layout::limits::WIDE_TABLE_COLUMNS;
use crate::notation;
use crate::schema::key_names::KeyName;
use crate::schema::scalars::is_link;
use crate::value::{Kind, Node, NodeTag};

/// A shorter URL or prefix is easier to read in its cell than to reconstruct.
const MIN_URL_BYTES: usize = 16;
const MAX_PLACEHOLDERS: usize = 4;
const MAX_INFERENCE_ATTEMPTS: usize = 3;

/// Returns true if `column` is rewritable, its values are long enough, and the first is a URL.
#[inline]
fn is_url_column(grid: &Grid<'_>, column: &GridColumn) -> bool {
    let values = &column.values;
    if values.total_bytes < MIN_URL_BYTES * values.count
        || values.count < 2
        || !column.is_rewritable()
    {
        return false;
    }
    let first = grid.get_nodes(column).find(|node| !node.is_blank());
    first.is_some_and(|node| is_link(node) && !KeyName::parse(node.key()).is_verbatim())
}

/// Returns true if `text` can be a literal in a pattern, which has no escape sequences. Only
/// printable ASCII qualifies, which covers nearly all URLs.
pub fn is_valid_literal(text: &str) -> bool {
    let is_allowed = |byte: u8| (b' '..=b'~').contains(&byte) & (byte != b'`');
    // A fold without an early exit is vectorized.
    text.bytes().fold(true, |all, byte| all & is_allowed(byte))
        && !(text.as_bytes().contains(&b'$') && text.contains(notation::PLACEHOLDER_DELIMITERS[0]))
}

#[inline]
fn count_common_prefix_bytes(a: &[u8], b: &[u8]) -> usize {
    let chunks = a.chunks_exact(8).zip(b.chunks_exact(8));
    let start = 8 * chunks.take_while(|(a, b)| a == b).count();
    let bytes = a[start..].iter().zip(&b[start..]);
    start + bytes.take_while(|(a, b)| a == b).count()
}

/// Returns the prefix, ending in `/`, of all URLs in `column`, and the saving from removing it.
#[inline]
pub fn propose_prefix<'a>(grid: &Grid<'a>, column: &GridColumn) -> Option<(&'a str, Tokens)> {
    if !column.values.contains_only(&[Kind::Text]) || !is_url_column(grid, column) {
        return None;
    }
    let mut prefix = grid.get_nodes(column).next()?.text();
    for node in grid.get_nodes(column) {
        // Each cell keeps at least one byte, because an empty cell means a missing field.
        let (_, url) = node.bytes().split_last()?;
        let common = &url[..count_common_prefix_bytes(prefix.as_bytes(), url)];
        prefix = &prefix[..=common.iter().rposition(|&byte| byte == b'/')?];
        if prefix.len() < MIN_URL_BYTES || node.tag() != NodeTag::None {
            return None;
        }
    }
    let saving = cost::estimate_text(prefix.as_bytes()) * (column.values.count - 1);
    let is_valid = is_valid_literal(prefix) && !prefix.contains(' ');
    (is_valid && saving >= cost::MIN_PREFIX_SAVING).then_some((prefix, saving))
}

/// Returns true if columns `a` and `b` have equal cells after their prefixes were removed.
pub fn has_equal_suffixes(grid: &Grid<'_>, a: usize, b: usize) -> bool {
    (0..grid.count_rows()).all(|row| {
        match [a, b].map(|index| grid.get_value(&grid.columns[index], row)) {
            [CellValue::DeclaredText(a), CellValue::DeclaredText(b)] => a.bytes() == b.bytes(),
            cells => matches!(cells, [CellValue::Missing, CellValue::Missing]),
        }
    })
}

/// Appends to `factored` the URL columns that a pattern over other columns can generate.
pub fn propose_patterns<'a>(grid: &Grid<'a>, factored: &mut Vec<FactoredColumn<'a>>) {
    let mut columns = grid.columns.iter();
    if !columns.any(|column| is_url_column(grid, column)) {
        return;
    }
    // A source is no longer than a URL that contains it, so shorter columns are decided first.
    let mut order = Vec::with_capacity(grid.columns.len());
    for (index, column) in grid.columns.iter().enumerate() {
        let has_text = column.values.contains(Kind::Text)
            || column.values.contains(Kind::Number)
            || column.encoding == CellEncoding::MapKey;
        if has_text && column.is_visible() {
            order.push((column.values.get_mean_bytes(), index));
        }
    }
    order.sort_unstable();

    // If a column whose pattern has exceptions stays in the table as a source, its dependents need
    // not repeat those exceptions. That is worthwhile only if it has enough dependents.
    let mut patterns = find_patterns(grid, &order, |_| true);
    let mut kept_columns = Vec::new();
    let mut has_rejected_source = false;
    let inexact_patterns = patterns.iter().filter(|pattern| pattern.has_exceptions());
    for pattern in inexact_patterns.take(MAX_SOURCE_COLUMNS) {
        let exception_count =
            count_dependents(&patterns, pattern.column) * pattern.exceptions.count;
        let value_cost = grid.estimate_cell_cost(&grid.columns[pattern.column]);
        if exception_count * (cost::EXCEPTION + value_cost) > pattern.saving {
            kept_columns.push(pattern.column);
        } else if exception_count > 0 {
            has_rejected_source = true;
        }
    }
    if has_rejected_source {
        patterns = find_patterns(grid, &order, |index| kept_columns.contains(&index));
        kept_columns.retain(|&index| count_dependents(&patterns, index) > 0);
    }
    patterns.retain(|pattern| !kept_columns.contains(&pattern.column));
    patterns.sort_unstable_by_key(|pattern| pattern.column);
    factored.extend(patterns);
}

fn count_dependents(patterns: &[FactoredColumn<'_>], column: usize) -> usize {
    patterns
        .iter()
        .filter(|pattern| pattern.get_sources().any(|source| source == column))
        .count()
}

/// Finds a pattern for each URL column over the columns before it in `order`, a list of
/// `(mean_bytes, index)`. A column whose pattern has exceptions is also a source if
/// `is_allowed_source` accepts its index.
fn find_patterns<'a>(
    grid: &Grid<'a>,
    order: &[(usize, usize)],
    is_allowed_source: impl Fn(usize) -> bool,
) -> Vec<FactoredColumn<'a>> {
    let mut patterns = Vec::new();
    let mut sources = Vec::with_capacity(order.len().min(MAX_SOURCE_COLUMNS));
    let mut caches = Default::default();
    for &(_, index) in order {
        let column = &grid.columns[index];
        let mut is_source = sources.len() < MAX_SOURCE_COLUMNS;
        if is_url_column(grid, column)
            && let Some(pattern) = find_pattern(grid, index, &sources, &mut caches)
        {
            is_source &= pattern.has_exceptions() && is_allowed_source(index);
            patterns.push(pattern);
        }
        if is_source && !exceeds_placeholder_limit(grid.get_path(column)) {
            sources.push(index);
        }
    }
    patterns
}

/// Finds a pattern over `sources` that generates the column at `index` and saves tokens. The first
/// of `caches` is for the first pair of rows, and the second for retries.
fn find_pattern<'a>(
    grid: &Grid<'a>,
    index: usize,
    sources: &[usize],
    caches: &mut [DifferenceCache<'a>; 2],
) -> Option<FactoredColumn<'a>> {
    let column = &grid.columns[index];
    let row_count = grid.count_rows();
    let mut rows = find_differing_rows(grid, column, 0)?;
    // The first pair may include an exception, or have equal values in a source by coincidence.
    for attempt in 0..MAX_INFERENCE_ATTEMPTS {
        let first = get_string(grid, column, rows[0])?;
        let second = get_string(grid, column, rows[1])?;
        let differences = caches[attempt.min(1)].get_differences(grid, rows, sources);
        let Some(parts) = infer_pattern(first.text(), second.bytes(), differences) else {
            if attempt > 0 || ExceptionRows::get_max_count(row_count) == 0 {
                return None;
            }
            rows = find_differing_rows(grid, column, rows[1] + 1)?;
            continue;
        };
        match ExceptionRows::find(row_count, |row| matches_pattern(grid, &parts, column, row)) {
            Ok(exceptions) => {
                let url_cost = cost::estimate_text(first.bytes());
                let rule_cost = url_cost + estimate_placeholders(grid, &parts);
                let url_count = column.values.count;
                let saving =
                    cost::estimate_saving(url_count, url_cost, rule_cost, exceptions.count);
                return (saving > 0).then_some(FactoredColumn {
                    column: index,
                    rule: ColumnRule::Pattern(parts),
                    exceptions,
                    saving,
                });
            }
            Err(mismatched_row) => rows[1] = mismatched_row,
        }
    }
    None
}

fn get_string<'a>(grid: &Grid<'a>, column: &GridColumn, row: usize) -> Option<Node<'a>> {
    let node = grid.get_node(column, row)?;
    (node.kind() == Kind::Text).then_some(node)
}

/// Returns the first two rows from `start_row` on that have different strings in `column`.
fn find_differing_rows(
    grid: &Grid<'_>,
    column: &GridColumn,
    start_row: usize,
) -> Option<[usize; 2]> {
    let rows = start_row..grid.count_rows();
    let mut strings = rows.filter_map(|row| Some((row, get_string(grid, column, row)?)));
    let (first_row, first) = strings.next()?;
    let (second_row, _) = strings.find(|(_, other)| !other.has_same_value(first))?;
    Some([first_row, second_row])
}

fn estimate_placeholders(grid: &Grid<'_>, parts: &[PatternPart<'_>]) -> Tokens {
    let sources = parts.iter().filter_map(PatternPart::get_source);
    sources
        .map(|source| cost::estimate_placeholder(grid.get_path(&grid.columns[source])))
        .sum()
}

/// Returns the text that a placeholder for column `source` expands to in `row`.
#[inline]
fn get_source_text<'a>(grid: &Grid<'a>, source: usize, row: usize) -> Option<&'a [u8]> {
    let column = &grid.columns[source];
    let node = grid.get_node(column, row)?;
    match node.kind() {
        _ if column.encoding == CellEncoding::MapKey => Some(node.key().as_bytes()),
        Kind::Text | Kind::Number if node.tag() == NodeTag::None => Some(node.bytes()),
        _ => None,
    }
}

/// Returns true if expanding `parts` in `row` gives the value of `column`.
#[inline]
fn matches_pattern(
    grid: &Grid<'_>,
    parts: &[PatternPart<'_>],
    column: &GridColumn,
    row: usize,
) -> bool {
    let Some(node) = grid.get_node(column, row) else {
        // A pattern generates no value in a row that lacks one of its sources.
        let mut sources = parts.iter().filter_map(PatternPart::get_source);
        return sources.any(|source| grid.get_node(&grid.columns[source], row).is_none());
    };
    if node.kind() != Kind::Text || node.tag() != NodeTag::None {
        return false;
    }
    let unmatched = parts
        .iter()
        .try_fold(node.bytes(), |rest, part| match *part {
            PatternPart::Literal(text) => rest.strip_prefix(text.as_bytes()),
            _ => rest.strip_prefix(get_source_text(grid, part.get_source()?, row)?),
        });
    unmatched.is_some_and(<[u8]>::is_empty)
}

/// A source column whose values differ between two rows.
struct SourceDifference<'a> {
    source: usize,
    values: [&'a [u8]; 2],
    common_prefix_bytes: usize,
}

impl SourceDifference<'_> {
    /// Returns the offset at which `a` and `b` contain the two values, if that explains their first
    /// mismatch at byte `mismatch`.
    fn find_offset(&self, a: &str, b: &[u8], mismatch: usize) -> Option<usize> {
        let start = mismatch.checked_sub(self.common_prefix_bytes)?;
        let (before, rest) = a.split_at_checked(start)?;
        let after = rest.as_bytes().strip_prefix(self.values[0])?;
        // A match inside a word or a number is a coincidence.
        let is_inside_word = before.ends_with(|c: char| c.is_ascii_alphanumeric())
            || after.first().is_some_and(u8::is_ascii_alphanumeric);
        (b[start..].starts_with(self.values[1]) && !is_inside_word).then_some(start)
    }
}

/// The differences between one pair of rows. Most columns use the same pair, so caching them saves
/// up to 10% of the instructions on a response with many URLs.
#[derive(Default)]
struct DifferenceCache<'a> {
    rows: [usize; 2],
    compared_source_count: usize,
    differences: Vec<SourceDifference<'a>>,
}

impl<'a> DifferenceCache<'a> {
    /// Returns the `sources` that differ between `rows`. `sources` may only grow between calls.
    fn get_differences(
        &mut self,
        grid: &Grid<'a>,
        rows: [usize; 2],
        sources: &[usize],
    ) -> &[SourceDifference<'a>] {
        if self.rows != rows {
            self.rows = rows;
            self.compared_source_count = 0;
            self.differences.clear();
            self.differences.reserve(WIDE_TABLE_COLUMNS);
        }
        for &source in &sources[self.compared_source_count..] {
            if let [Some(a), Some(b)] = rows.map(|row| get_source_text(grid, source, row))
                && a != b
            {
                self.differences.push(SourceDifference {
                    source,
                    values: [a, b],
                    common_prefix_bytes: count_common_prefix_bytes(a, b),
                });
            }
        }
        self.compared_source_count = sources.len();
        &self.differences
    }
}

/// Infers a pattern that generates both `a` and `b`, by explaining each mismatch between them with
/// one of the `differences` between their rows.
fn infer_pattern<'a>(
    mut a: &'a str,
    mut b: &[u8],
    differences: &[SourceDifference<'_>],
) -> Option<Vec<PatternPart<'a>>> {
    let mut parts = Vec::new();
    for _ in 0..=MAX_PLACEHOLDERS {
        let mismatch = count_common_prefix_bytes(a.as_bytes(), b);
        if mismatch == a.len() && mismatch == b.len() {
            parts.extend((!a.is_empty()).then_some(PatternPart::Literal(a)));
            return is_valid_pattern(&parts).then_some(parts);
        }
        let mut longest_first = differences.iter().rev();
        let (difference, start) = longest_first
            .find_map(|difference| Some((difference, difference.find_offset(a, b, mismatch)?)))?;
        parts.extend((start > 0).then(|| PatternPart::Literal(&a[..start])));
        parts.push(PatternPart::Column(difference.source));
        a = &a[start + difference.values[0].len()..];
        b = &b[start + difference.values[1].len()..];
    }
    None
}

/// Returns true if `parts` has a placeholder, only valid literals, and no space at either end.
fn is_valid_pattern(parts: &[PatternPart<'_>]) -> bool {
    use PatternPart::Literal;
    parts.iter().any(|part| !matches!(part, Literal(_)))
        && !parts
            .iter()
            .any(|part| matches!(part, Literal(text) if !is_valid_literal(text)))
        && !matches!(parts.first(), Some(Literal(text)) if text.starts_with(' '))
        && !matches!(parts.last(), Some(Literal(text)) if text.ends_with(' '))
}
