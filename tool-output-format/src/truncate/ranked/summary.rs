//! Exact statements about all rows of a collection, for the notice: counts, ranges and failures.

use std::cmp::Ordering;

use crate::layout::{CellValue, Inline, LabelStep};
use crate::notation;
use crate::schema::column_statistics::{
    ColumnCell, ColumnStatistics, TableStatistics, TupleColumn,
};
use crate::schema::fields::FieldTree;
use crate::schema::key_names::Role;
use crate::schema::scalars::starts_with_date;
use crate::value::{Kind, Node};

/// Of more distinct values, the most frequent one and the failures are counted first, and the
/// remainder together.
const MAX_COUNTED_VALUES: usize = 6;
const MAX_VALUE_BYTES: usize = 40;

pub(in crate::truncate) struct ColumnSummary<'a> {
    path: Vec<LabelStep<'a>>,
    /// For rows that are lists, the string that names the column. It replaces `path`.
    name: Option<Node<'a>>,
    aggregate: Aggregate<'a>,
    remainder: UncoveredRows<'a>,
    /// Without it, the shown rows could suggest that nothing is wrong.
    pub is_warning: bool,
    pub estimated_bytes: usize,
}

enum Aggregate<'a> {
    /// Each value with its count.
    Counts(Vec<(Node<'a>, usize)>),
    Range {
        min: Node<'a>,
        max: Node<'a>,
        value_count: usize,
    },
    /// The number of rows that report a failure.
    Failures(usize),
}

/// The rows that counts or a range do not cover. With them, a summary adds up to the row count.
#[derive(Default)]
struct UncoveredRows<'a> {
    blanks: Vec<(Node<'a>, usize)>,
    other_count: usize,
    absent_count: usize,
}

/// Summarizes each column that has a warning or passes `is_relevant`. The warnings come first.
pub(super) fn summarize_columns<'a>(
    table: &TableStatistics<'a>,
    fields: &FieldTree<'a>,
    is_relevant: impl Fn(&ColumnStatistics<'a>) -> bool,
) -> Vec<ColumnSummary<'a>> {
    let columns = table
        .columns
        .iter()
        .filter(|column| has_warning(table, column) || is_relevant(column));
    let mut summaries: Vec<_> = columns
        .filter_map(|column| ColumnSummary::build(table, column, fields))
        .collect();
    summaries.sort_by_key(|summary| !summary.is_warning);
    summaries
}

fn has_warning(table: &TableStatistics<'_>, column: &ColumnStatistics<'_>) -> bool {
    let has_rare_state = column.role.is_state()
        && column
            .categories
            .iter()
            .any(|category| table.is_rare(category.count));
    has_rare_state || !column.failures.is_empty()
}

impl<'a> ColumnSummary<'a> {
    fn build(
        table: &TableStatistics<'a>,
        column: &ColumnStatistics<'a>,
        fields: &FieldTree<'a>,
    ) -> Option<Self> {
        let aggregate = Aggregate::compute(table, column)?;
        let remainder = UncoveredRows::count(&aggregate, column, table.row_count);
        let keys = fields.get_path(column.field);
        let label_bytes: usize = keys.iter().map(|node| node.key().len() + 1).sum();
        Some(Self {
            path: match column.tuple_column {
                Some(TupleColumn { index, .. }) => vec![LabelStep::Index(index)],
                None if keys.is_empty() => vec![LabelStep::VALUE],
                None => keys.into_iter().map(LabelStep::from_field).collect(),
            },
            name: column.tuple_column.and_then(|column| column.name),
            is_warning: has_warning(table, column),
            estimated_bytes: label_bytes.max(6)
                + aggregate.estimate_bytes()
                + 12 * remainder.iter_terms().count(),
            aggregate,
            remainder,
        })
    }

    /// Writes `status 200 ×4999, 500 ×1`, `ms 12 to 9120, null ×3` or `error reports a failure in 3`.
    pub fn write<'n>(&'n self, out: &mut Vec<Inline<'n>>) {
        out.push(
            self.name
                .map_or(Inline::Label(&self.path), |name| Inline::Text(name.text())),
        );
        match self.aggregate {
            Aggregate::Counts(ref counts) => {
                for (index, &(value, count)) in counts.iter().enumerate() {
                    out.extend(build_term(
                        if index == 0 { " " } else { ", " },
                        wrap_value(value),
                        count,
                    ));
                }
            }
            Aggregate::Range { min, max, .. } => out.extend([
                Inline::Literal(" "),
                wrap_value(min),
                Inline::Literal(" to "),
                wrap_value(max),
            ]),
            Aggregate::Failures(row_count) => out.extend([
                Inline::Literal(" reports a failure in "),
                Inline::Count(row_count),
            ]),
        }
        out.extend(
            self.remainder
                .iter_terms()
                .flat_map(|(label, count)| build_term(", ", label, count)),
        );
    }
}

fn wrap_value(value: Node<'_>) -> Inline<'_> {
    Inline::ItemValue(CellValue::Node(value))
}

fn build_term<'a>(separator: &'a str, label: Inline<'a>, count: usize) -> [Inline<'a>; 4] {
    [
        Inline::Literal(separator),
        label,
        Inline::Literal(" ×"),
        Inline::Count(count),
    ]
}

impl<'a> UncoveredRows<'a> {
    fn count(aggregate: &Aggregate<'_>, column: &ColumnStatistics<'a>, row_count: usize) -> Self {
        let covered_count = match aggregate {
            Aggregate::Counts(counts) => counts.iter().map(|(_, count)| count).sum(),
            Aggregate::Range { value_count, .. } => *value_count,
            Aggregate::Failures(_) => return Self::default(),
        };
        Self {
            blanks: column.blanks.clone(),
            other_count: column.present_row_count - covered_count - column.count_blanks(),
            absent_count: row_count - column.present_row_count,
        }
    }

    fn iter_terms(&self) -> impl Iterator<Item = (Inline<'_>, usize)> {
        let blanks = self
            .blanks
            .iter()
            .map(|&(blank, count)| (wrap_value(blank), count));
        let others = [
            (Inline::Literal("(others)"), self.other_count),
            (Inline::Literal(notation::ABSENT), self.absent_count),
        ];
        blanks.chain(others).filter(|&(_, count)| count > 0)
    }
}

impl<'a> Aggregate<'a> {
    fn compute(table: &TableStatistics<'a>, column: &ColumnStatistics<'a>) -> Option<Self> {
        if column.is_repeated || (column.is_measurement() && column.role == Role::Error) {
            Self::count_failures(column)
        } else if column.is_measurement() {
            Self::count_failures(column).or_else(|| Self::find_number_range(table, column))
        } else {
            Self::count_values(column)
                .or_else(|| Self::count_failures(column))
                .or_else(|| Self::find_time_range(table, column))
        }
    }

    fn count_failures(column: &ColumnStatistics<'_>) -> Option<Self> {
        let row_count = column
            .failures
            .chunk_by(|left, right| left.row_index == right.row_index)
            .count();
        (row_count > 0).then_some(Self::Failures(row_count))
    }

    fn count_values(column: &ColumnStatistics<'a>) -> Option<Self> {
        let categories = &column.categories;
        let is_short = |value: Node<'_>| {
            value.text_len() <= MAX_VALUE_BYTES && !value.bytes().contains(&b'\n')
        };
        // Unless they are states, one value or many say too little for their length.
        let is_informative = column.role.is_state()
            || !column.failures.is_empty()
            || (categories.len() + column.blanks.len() > 1
                && categories.len() <= MAX_COUNTED_VALUES);
        if categories.is_empty()
            || !is_informative
            || !categories.iter().all(|category| is_short(category.value))
        {
            return None;
        }
        let mut indexes: Vec<usize> = (0..categories.len()).collect();
        indexes.sort_by_key(|&index| (index > 0, !categories[index].is_failure));
        indexes.truncate(MAX_COUNTED_VALUES);
        indexes.sort_unstable();
        let counts = indexes
            .into_iter()
            .map(|index| (categories[index].value, categories[index].count));
        Some(Self::Counts(counts.collect()))
    }

    fn find_number_range(
        table: &TableStatistics<'a>,
        column: &ColumnStatistics<'a>,
    ) -> Option<Self> {
        let compare = |&&(left, left_cell): &&(f64, ColumnCell),
                       &&(right, right_cell): &&(f64, ColumnCell)| {
            left.total_cmp(&right).then_with(|| {
                compare_digits(
                    table.get_value(left_cell).text(),
                    table.get_value(right_cell).text(),
                )
            })
        };
        Some(Self::Range {
            min: table.get_value(column.numbers.iter().min_by(compare)?.1),
            max: table.get_value(column.numbers.iter().max_by(compare)?.1),
            value_count: column.numbers.len(),
        })
    }

    /// Times sort as strings if all have one format and zone, with the year or the hour first.
    fn find_time_range(table: &TableStatistics<'a>, column: &ColumnStatistics<'a>) -> Option<Self> {
        let values = column.cells.iter().map(|&cell| table.get_value(cell));
        let first = values.clone().next()?.bytes();
        let is_big_endian =
            starts_with_date(first) || matches!(first, [b'0'..=b'9', _, b':', _, _, ..]);
        let is_twelve_hour = first.iter().any(|byte| byte.eq_ignore_ascii_case(&b'm'));
        if !is_big_endian || is_twelve_hour || first.len() > MAX_VALUE_BYTES {
            return None;
        }
        let zone = &first[find_zone_start(first)..];
        let has_same_format = |value: Node<'_>| {
            value.kind() == Kind::Text
                && value.bytes().ends_with(zone)
                && differs_only_in_digits(value.bytes(), first)
        };
        if !values.clone().all(has_same_format) {
            return None;
        }
        let min = values.clone().min_by_key(|value| value.bytes())?;
        let max = values.max_by_key(|value| value.bytes())?;
        (!min.has_same_value(max)).then_some(Self::Range {
            min,
            max,
            value_count: column.cells.len(),
        })
    }

    fn estimate_bytes(&self) -> usize {
        match self {
            Self::Counts(counts) => counts.iter().map(|(value, _)| value.text_len() + 8).sum(),
            Self::Range { min, max, .. } => min.text_len() + max.text_len() + 6,
            Self::Failures(_) => 30,
        }
    }
}

/// Orders two decimals that round to the same `f64` by all their digits.
fn compare_digits(left: &str, right: &str) -> Ordering {
    fn split_digits(decimal: &str) -> (usize, &str, &str) {
        let unsigned = decimal.trim_start_matches(['+', '-', '0']);
        let (integer, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        (integer.len(), integer, fraction.trim_end_matches('0'))
    }
    if left == right || left.contains(['e', 'E']) || right.contains(['e', 'E']) {
        return Ordering::Equal;
    }
    let order = split_digits(left).cmp(&split_digits(right));
    if left.starts_with('-') {
        order.reverse()
    } else {
        order
    }
}

/// The index of the UTC offset in `time`, or its length if it has none.
fn find_zone_start(time: &[u8]) -> usize {
    let positive = (8..time.len()).find(|&index| b"Z+".contains(&time[index]));
    let negative = || (11..time.len()).rfind(|&index| time[index] == b'-');
    positive.or_else(negative).unwrap_or(time.len())
}

fn differs_only_in_digits(left: &[u8], right: &[u8]) -> bool {
    let is_equivalent = |(left, right): (&u8, &u8)| {
        left == right || (left.is_ascii_digit() && right.is_ascii_digit())
    };
    left.len() == right.len() && left.iter().zip(right).all(is_equivalent)
}
