//! Finds anomalous rows: failures, rare values, outliers and rare fields.
//!
//! The rows that are anomalous for one reason, such as the status 500, form a group. The result
//! alternates between the four kinds, and within a kind between its groups, so that any prefix has
//! as many different reasons as possible.

use foldhash::HashMap;

use super::field_limits::LimitId;
use crate::schema::column_statistics::{ColumnStatistics, TableStatistics};
use crate::schema::scalars::parse_number;
use crate::value::Kind;

/// A reader needs every failure that fits, but only examples of the other kinds.
const MAX_FAILURE_ROWS: usize = 200;
const MAX_EXAMPLE_ROWS: usize = 6;
const MAX_EXAMPLES_PER_GROUP: usize = 2;
/// An outlier is this many times the width of the central values away from them.
const MIN_OUTLIER_DISTANCE: f64 = 5.0;
/// A rare value is at least this many times less frequent than the average value.
const MIN_RARITY_FACTOR: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct AnomalousRow {
    pub row_index: usize,
    /// The field that makes the row anomalous, and which must be shown with it.
    pub cause: LimitId,
}

struct AnomalyGroup {
    row_indexes: Vec<u32>,
    /// Within a kind, groups are ordered by descending surprise.
    surprise: f64,
}

impl AnomalyGroup {
    fn from_examples(row_indexes: impl Iterator<Item = u32>, surprise: f64) -> Self {
        let row_indexes = row_indexes.take(MAX_EXAMPLES_PER_GROUP).collect();
        Self {
            row_indexes,
            surprise,
        }
    }
}

type GroupFinder = for<'a> fn(&TableStatistics<'a>, &ColumnStatistics<'a>) -> Vec<AnomalyGroup>;

/// Returns the anomalous rows, the most informative first. A row may occur more than once.
pub(super) fn find_anomalies(table: &TableStatistics<'_>) -> Vec<AnomalousRow> {
    let has_common_failure = table
        .columns
        .iter()
        .any(|column| column.failures.len() > MAX_FAILURE_ROWS.max(table.row_count / 10));
    let max_failure_rows = if has_common_failure {
        MAX_EXAMPLE_ROWS
    } else {
        MAX_FAILURE_ROWS
    };
    interleave_round_robin(&[
        collect_rows(table, find_failures, max_failure_rows),
        collect_rows(table, find_rare_values, MAX_EXAMPLE_ROWS),
        collect_rows(table, find_outliers, MAX_EXAMPLE_ROWS),
        collect_rows(table, find_rare_fields, MAX_EXAMPLE_ROWS / 2),
    ])
}

/// Returns up to `max_rows` of one kind. Each column's first group precedes any column's second.
fn collect_rows(
    table: &TableStatistics<'_>,
    find_groups: GroupFinder,
    max_rows: usize,
) -> Vec<AnomalousRow> {
    let mut groups = Vec::new();
    for column in &table.columns {
        let mut column_groups = find_groups(table, column);
        column_groups.sort_by(|left, right| right.surprise.total_cmp(&left.surprise));
        groups.extend(
            column_groups
                .into_iter()
                .take(max_rows)
                .enumerate()
                .map(|(rank, group)| (rank, group, column.field)),
        );
    }
    groups.sort_by(|(left_rank, left, _), (right_rank, right, _)| {
        left_rank
            .cmp(right_rank)
            .then(right.surprise.total_cmp(&left.surprise))
    });
    let queues = groups.into_iter().map(|(_, group, cause)| {
        let row_indexes = group.row_indexes.into_iter().take(max_rows);
        row_indexes
            .map(|index| AnomalousRow {
                row_index: index as usize,
                cause,
            })
            .collect()
    });
    let mut rows = interleave_round_robin(&queues.collect::<Vec<_>>());
    rows.truncate(max_rows);
    rows
}

fn interleave_round_robin(queues: &[Vec<AnomalousRow>]) -> Vec<AnomalousRow> {
    let round_count = queues.iter().map(Vec::len).max().unwrap_or(0);
    let rounds =
        (0..round_count).map(|round| queues.iter().filter_map(move |queue| queue.get(round)));
    rounds.flatten().copied().collect()
}

fn find_failures(table: &TableStatistics<'_>, column: &ColumnStatistics<'_>) -> Vec<AnomalyGroup> {
    let mut groups = Vec::<Vec<u32>>::new();
    let mut group_indexes = HashMap::default();
    for &cell in &column.failures {
        // Messages that differ only in numbers report one failure, but codes that do report two.
        let value = table.get_value(cell);
        let is_message = value.kind() == Kind::Text && column.categories.is_empty();
        let significant_bytes = value
            .bytes()
            .iter()
            .filter(|byte| !(is_message && byte.is_ascii_digit()));
        let template: Vec<u8> = significant_bytes.copied().take(80).collect();
        let index = *group_indexes.entry(template).or_insert(groups.len());
        groups.resize(groups.len().max(index + 1), Vec::new());
        groups[index].push(cell.row_index);
    }
    // What most rows report is no anomaly. The summary counts it.
    groups.retain(|row_indexes| 2 * row_indexes.len() <= table.row_count);
    let build_group = |row_indexes: Vec<u32>| AnomalyGroup {
        surprise: 1.0 / row_indexes.len() as f64,
        row_indexes,
    };
    groups.into_iter().map(build_group).collect()
}

fn find_rare_values<'a>(
    table: &TableStatistics<'a>,
    column: &ColumnStatistics<'a>,
) -> Vec<AnomalyGroup> {
    if column.is_measurement() {
        // A word among numbers, such as "n/a", is a rare value too.
        let word_count = column.cells.len() - column.numbers.len();
        if word_count == 0 || !table.is_rare(word_count) {
            return Vec::new();
        }
        let words = column
            .cells
            .iter()
            .filter(|&&cell| parse_number(table.get_value(cell)).is_none());
        return vec![AnomalyGroup::from_examples(
            words.map(|cell| cell.row_index),
            table.row_count as f64 / word_count as f64,
        )];
    }
    if column.is_repeated && !column.role.is_state() {
        return Vec::new();
    }
    let average_count = column.cells.len() as f64 / column.categories.len().max(1) as f64;
    let groups = column.categories.iter().filter_map(|category| {
        let surprise = average_count / category.count as f64;
        let is_rare = table.is_rare(category.count) && surprise >= MIN_RARITY_FACTOR;
        is_rare.then(|| AnomalyGroup::from_examples(table.find_rows(column, category), surprise))
    });
    groups.collect()
}

/// Finds the few rows that have a field which the others lack, or lack one which the others have.
fn find_rare_fields(
    table: &TableStatistics<'_>,
    column: &ColumnStatistics<'_>,
) -> Vec<AnomalyGroup> {
    let cells_by_row = || {
        column
            .cells
            .chunk_by(|left, right| left.row_index == right.row_index)
    };
    let mut populated_rows = cells_by_row().map(|cells| cells[0].row_index).peekable();
    let populated_count = cells_by_row().count();
    let blank_count = table.row_count - populated_count;
    if table.is_rare(populated_count) {
        vec![AnomalyGroup::from_examples(
            populated_rows,
            1.0 / populated_count as f64,
        )]
    } else if blank_count > 0 && table.is_rare(blank_count) {
        let blank_rows =
            (0..table.row_count as u32).filter(|row| populated_rows.next_if_eq(row).is_none());
        vec![AnomalyGroup::from_examples(
            blank_rows,
            1.0 / blank_count as f64,
        )]
    } else {
        Vec::new()
    }
}

fn find_outliers(table: &TableStatistics<'_>, column: &ColumnStatistics<'_>) -> Vec<AnomalyGroup> {
    if !column.is_measurement() || !table.is_rare(1) {
        return Vec::new();
    }
    // The central values lie between the first and last decile, so a long tail has no outliers.
    let mut numbers: Vec<f64> = column.numbers.iter().map(|&(number, _)| number).collect();
    let low_index = numbers.len() / 10;
    let high_index = numbers.len() - 1 - low_index;
    let [low, high] = [low_index, high_index]
        .map(|index| *numbers.select_nth_unstable_by(index, f64::total_cmp).1);
    let width = (high - low).max(high.abs() / 100.0).max(f64::MIN_POSITIVE);
    let above = group_outliers(column, |number| (number - high) / width);
    let below = group_outliers(column, |number| (low - number) / width);
    above.into_iter().chain(below).collect()
}

fn group_outliers(
    column: &ColumnStatistics<'_>,
    get_distance: impl Fn(f64) -> f64,
) -> Option<AnomalyGroup> {
    let distances = column
        .numbers
        .iter()
        .map(|&(number, cell)| (get_distance(number), cell.row_index));
    let mut outliers: Vec<_> = distances
        .filter(|&(distance, _)| distance > MIN_OUTLIER_DISTANCE)
        .collect();
    outliers.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    let &(max_distance, _) = outliers.first()?;
    Some(AnomalyGroup::from_examples(
        outliers.into_iter().map(|(_, row_index)| row_index),
        max_distance,
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::schema::tests::with_root;
    use crate::truncate::{Budget, window::RowWindow};

    /// The anomalous rows among 500 ordinary ones, after `edit_rows`.
    fn find_row_indexes(edit_rows: impl Fn(&mut [Value])) -> Vec<usize> {
        let build_row = |id: usize| json!({"id": id, "status": 200, "zone": (["a", "b"][id % 2]), "ms": 30 + id % 20});
        let mut rows: Vec<Value> = (0..500).map(build_row).collect();
        edit_rows(&mut rows);
        with_root(&json!(rows), |root| {
            let budget = Budget::default();
            let window = RowWindow::new(root, &budget);
            let fields = window.infer_fields(usize::MAX, usize::MAX);
            let rows = window.row_indexes[0].as_ref().unwrap();
            let table = TableStatistics::compute_for_fields(rows, &fields, &fields.all[0].children);
            find_anomalies(&table)
                .iter()
                .map(|anomaly| anomaly.row_index)
                .collect()
        })
    }

    #[test]
    fn ordinary_rows_have_no_anomaly() {
        assert_eq!(find_row_indexes(|_| {}), [0; 0]);
    }

    #[test]
    fn many_failures_do_not_displace_the_other_kinds() {
        let found = find_row_indexes(|rows| {
            (100..140).for_each(|index| rows[index]["status"] = json!(500));
            rows[200]["zone"] = json!("c");
            rows[300]["ms"] = json!(9000);
            rows[400]["retried"] = json!(true);
        });
        assert_eq!(found[..5], [100, 200, 300, 400, 101]);
        assert_eq!(found.len(), 43);
    }

    #[test]
    fn single_failure_precedes_a_common_one() {
        let found = find_row_indexes(|rows| {
            (100..140).for_each(|index| rows[index]["status"] = json!(404));
            rows[450]["status"] = json!(503);
        });
        assert_eq!(found[0], 450);
    }
}
