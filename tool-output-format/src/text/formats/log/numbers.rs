//! Parses the numbers of a line, and compares them with those of similar lines.
//!
//! The numbers of similar lines form columns, and the values of a column fall into classes that must
//! not be folded together. A counter, an id or a time has one class. A status has one for each value,
//! and a measurement has one for each range of far outliers.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::model::{JaggedArray, LogModel};
use super::votes::sample_indexes;

const SCALE_BITS: u32 = 4;
/// The scale of a value that has no magnitude.
const CODE_SCALE: u64 = (1 << SCALE_BITS) - 1;
/// A number with more digits is an identifier.
const MAX_DIGITS: usize = 14;
/// Fewer lines of one template are never folded.
const MIN_TEMPLATE_ROW_COUNT: usize = 3;
/// Lines of different templates are only compared if there are this many.
const MIN_MIXED_ROW_COUNT: usize = 8;
/// With more distinct values, a column is a status only if one value dominates it.
const MAX_STATUS_COUNT: usize = 8;
/// With more distinct values, a column has no rare ones.
const MAX_CATEGORY_COUNT: usize = 64;
/// Evenly distributed columns divide one template into at most this many groups.
const MAX_EVEN_GROUP_COUNT: usize = 8;
/// An outlier is this many times the spread of the central values beyond them.
const OUTLIER_SPREADS: f64 = 3.0;
/// The central values are estimated from at most this many.
const MAX_SAMPLE_LEN: usize = 256;

/// A decimal mantissa and scale, or the hash of a code.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) struct LogNumber(u64);

impl LogNumber {
    /// Parses a `range` that [`find_numbers`] returned for `line`.
    pub fn parse(line: &[u8], range: Range<usize>) -> Self {
        if is_source_line_number(line, &range) {
            return Self(CODE_SCALE);
        }
        let mut text = &line[range.clone()];
        if line.get(range.end).is_some_and(u8::is_ascii_alphabetic) {
            // The `b` of `12bytes` is the start of a unit.
            text = &text[..text.iter().rposition(u8::is_ascii_digit).unwrap_or(0) + 1];
        }
        Self::parse_decimal(text)
            .unwrap_or_else(|| Self(FixedState::default().hash_one(text) | CODE_SCALE))
    }

    /// A clock time becomes its digits, which preserves its order.
    fn parse_decimal(text: &[u8]) -> Option<Self> {
        if text.len() > MAX_DIGITS {
            return None;
        }
        let mut mantissa = 0;
        let mut scale = 0;
        for (index, &byte) in text.iter().enumerate() {
            match byte {
                b'0'..=b'9' => mantissa = 10 * mantissa + u64::from(byte - b'0'),
                b'.' if scale == 0 => scale = text.len() - index - 1,
                b':' if scale == 0 => {}
                _ => return None,
            }
        }
        Some(Self(mantissa << SCALE_BITS | scale as u64))
    }

    /// Returns `None` for a code, such as `0x1f` or `1.2.3`.
    fn to_magnitude(self) -> Option<f64> {
        let mantissa = (self.0 >> SCALE_BITS) as f64;
        match self.0 & CODE_SCALE {
            0 => Some(mantissa),
            CODE_SCALE => None,
            scale => Some(mantissa / 10_f64.powi(scale as i32)),
        }
    }
}

/// Returns the byte range of each number. A sign is not included, so it is part of the template.
#[inline]
pub(super) fn find_numbers(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let digit = end + line[end..].iter().position(u8::is_ascii_digit)?;
        let start = digit - count_hex_digits(line[end..digit].iter().rev());
        end = digit;
        loop {
            end += count_hex_digits(line[end..].iter());
            if !continues_number(&line[digit..end], &line[end..]) {
                return Some(start..end);
            }
            end += 1;
        }
    })
}

/// Whether `range` is the line number in `name.ext:12:`. All line numbers parse to one value.
fn is_source_line_number(line: &[u8], range: &Range<usize>) -> bool {
    let [path @ .., b':'] = &line[..range.start] else {
        return false;
    };
    let mut before_extension = path
        .iter()
        .rev()
        .take(5)
        .skip_while(|byte| byte.is_ascii_alphabetic());
    line.get(range.end) == Some(&b':') && before_extension.next() == Some(&b'.')
}

fn count_hex_digits<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    bytes.take_while(|byte| byte.is_ascii_hexdigit()).count()
}

/// Whether `rest` starts with another part of the decimal, version or clock time `number`.
fn continues_number(number: &[u8], rest: &[u8]) -> bool {
    match rest {
        [b'.', b'0'..=b'9', ..] => true,
        [b':', b'0'..=b'5', b'0'..=b'9', after @ ..] => {
            matches!(number.len(), 1 | 2 | 4 | 5) && !after.first().is_some_and(u8::is_ascii_digit)
        }
        _ => false,
    }
}

/// The line that represents one class of one column.
pub(super) struct NumberAnomaly {
    pub line: usize,
    /// The index of the value among the numbers of `line`.
    pub column: usize,
    /// The lines in the class.
    pub line_count: usize,
    /// The lines in the column.
    pub row_count: usize,
    /// The index of the class among those of its column, by descending `extremity`.
    pub rank: usize,
    /// The greatest in the class: a magnitude, which is negated for a low outlier.
    extremity: f64,
}

pub(super) struct NumberClasses {
    /// For each line, a hash of the classes of its numbers. It is 0 if all are ordinary.
    pub hash_by_line: Vec<u32>,
    /// Sorted by line.
    pub anomalies: Vec<NumberAnomaly>,
}

impl NumberClasses {
    /// Compares the `numbers` of the lines of each template, and those of routine lines that have the
    /// same count of words and of numbers.
    pub fn compute(model: &LogModel<'_>, numbers: &JaggedArray<LogNumber>) -> Self {
        let line_count = model.lines.len();
        let mut by_template = HashMap::<usize, Vec<u32>>::default();
        let mut by_counts = HashMap::<(u8, usize), Vec<u32>>::default();
        for line in 0..line_count {
            let column_count = numbers.get_list(line).len();
            if column_count == 0 {
                continue;
            }
            let template = model.get_template(line);
            if template.line_count as usize >= MIN_TEMPLATE_ROW_COUNT {
                let id = model.get_template_id(line);
                by_template.entry(id).or_default().push(line as u32);
            }
            if template.is_routine && 8 * (template.line_count as usize) < line_count {
                let key = (template.word_count, column_count);
                by_counts.entry(key).or_default().push(line as u32);
            }
        }
        by_counts.retain(|_, rows| {
            let first_template = model.get_template(rows[0] as usize);
            rows.len() >= MIN_MIXED_ROW_COUNT && rows.len() > first_template.line_count as usize
        });
        let mut classes = Self {
            hash_by_line: vec![0; line_count],
            anomalies: Vec::new(),
        };
        for rows in by_template.values().chain(by_counts.values()) {
            classes.compare_rows(rows, numbers);
        }
        // The iteration order of the maps is random.
        (classes.anomalies)
            .sort_unstable_by_key(|anomaly| (anomaly.line, anomaly.row_count, anomaly.column));
        classes
    }

    /// All lines of `rows` have the same count of `numbers`.
    fn compare_rows(&mut self, rows: &[u32], numbers: &JaggedArray<LogNumber>) {
        let mut values = Vec::with_capacity(rows.len());
        let mut even_group_count = 1;
        for column in 0..numbers.get_list(rows[0] as usize).len() {
            values.clear();
            values.extend((rows.iter()).map(|&line| numbers.get_list(line as usize)[column]));
            if let Some(classifier) = NumberClassifier::build(&values, &mut even_group_count) {
                self.classify_column(rows, column, &values, &classifier);
            }
        }
    }

    fn classify_column(
        &mut self,
        rows: &[u32],
        column: usize,
        values: &[LogNumber],
        classifier: &NumberClassifier,
    ) {
        let mut anomaly_by_class = HashMap::default();
        for (&line, &value) in rows.iter().zip(values) {
            let Some(class) = classifier.classify(value) else {
                continue;
            };
            let line = line as usize;
            let hash = FixedState::default().hash_one((rows.len(), column, class)) as u32;
            self.hash_by_line[line] = self.hash_by_line[line].wrapping_add(hash);
            let magnitude = value.to_magnitude().unwrap_or_default();
            let extremity = match class {
                NumberClass::Outlier(..0) => -magnitude,
                _ => magnitude,
            };
            let anomaly = anomaly_by_class.entry(class).or_insert(NumberAnomaly {
                line,
                column,
                line_count: 0,
                row_count: rows.len(),
                rank: 0,
                extremity,
            });
            anomaly.line_count += 1;
            if extremity > anomaly.extremity {
                anomaly.line = line;
                anomaly.extremity = extremity;
            }
        }
        let mut anomalies: Vec<_> = anomaly_by_class.into_values().collect();
        anomalies.sort_unstable_by(|a, b| {
            let by_extremity = b.extremity.total_cmp(&a.extremity);
            by_extremity.then((a.line_count, a.line).cmp(&(b.line_count, b.line)))
        });
        for (rank, anomaly) in anomalies.into_iter().enumerate() {
            self.anomalies.push(NumberAnomaly { rank, ..anomaly });
        }
    }
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum NumberClass {
    Exact(LogNumber),
    /// The decimal exponent of a value that is not the dominant one.
    Exponent(i32),
    /// The signed logarithm of an outlier's distance.
    Outlier(i32),
    /// A code in a column of decimals.
    Code,
}

enum NumberClassifier {
    /// Each value other than `mode` is a class.
    Status { mode: LogNumber },
    /// The values other than `mode` are too many for a class each.
    Sparse { mode: LogNumber },
    /// Only `rare_values` and outliers have classes.
    Variable {
        rare_values: Vec<LogNumber>,
        range: Option<CentralRange>,
    },
}

impl NumberClassifier {
    /// Returns `None` if all `values` are in one class.
    ///
    /// `even_group_count` is the product of the class counts of the template's evenly distributed
    /// columns so far, and is updated.
    fn build(values: &[LogNumber], even_group_count: &mut usize) -> Option<Self> {
        if values.iter().all(|value| *value == values[0]) {
            return None;
        }
        let counts = count_values(values);
        let (mode, mode_count) = match &counts {
            Some(counts) => counts[0],
            None => find_majority(values),
        };
        let counts = counts.unwrap_or_default();
        if 5 * mode_count >= 3 * values.len() {
            return Some(match counts.len() {
                1..=24 => Self::Status { mode },
                _ => Self::Sparse { mode },
            });
        }
        if is_status(&counts, values.len(), even_group_count) {
            return Some(Self::Status { mode });
        }
        let rare_values = find_rare_values(&counts);
        let range = CentralRange::estimate(values);
        (range.is_some() || !rare_values.is_empty())
            .then_some(Self::Variable { rare_values, range })
    }

    /// Returns `None` for an ordinary value.
    fn classify(&self, value: LogNumber) -> Option<NumberClass> {
        match self {
            Self::Status { mode } | Self::Sparse { mode } if value == *mode => None,
            Self::Status { .. } => Some(NumberClass::Exact(value)),
            Self::Sparse { .. } => {
                Some(value.to_magnitude().map_or(NumberClass::Code, |magnitude| {
                    NumberClass::Exponent(magnitude.log10().floor() as i32)
                }))
            }
            Self::Variable { rare_values, .. } if rare_values.contains(&value) => {
                Some(NumberClass::Exact(value))
            }
            Self::Variable { range, .. } => range.as_ref()?.classify(value),
        }
    }
}

/// Returns each value with its count, most frequent first, or `None` above `MAX_CATEGORY_COUNT`.
fn count_values(values: &[LogNumber]) -> Option<Vec<(LogNumber, usize)>> {
    let mut counts = HashMap::<LogNumber, usize>::default();
    for run in values.chunk_by(|a, b| a == b) {
        *counts.entry(run[0]).or_default() += run.len();
        if counts.len() > MAX_CATEGORY_COUNT {
            return None;
        }
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(value, count)| (std::cmp::Reverse(count), value));
    Some(counts)
}

/// Returns the majority value if there is one (Boyer-Moore vote), and its count.
fn find_majority(values: &[LogNumber]) -> (LogNumber, usize) {
    let mut candidate = values[0];
    let mut votes = 0;
    for &value in values {
        if votes == 0 {
            candidate = value;
        }
        votes += if value == candidate { 1 } else { -1_isize };
    }
    let count = values.iter().filter(|&&value| value == candidate).count();
    (candidate, count)
}

/// Whether a column without a dominant value has few enough values for each to be meaningful.
fn is_status(
    counts: &[(LogNumber, usize)],
    row_count: usize,
    even_group_count: &mut usize,
) -> bool {
    let min_row_count = counts.len() * if counts.len() <= 3 { 2 } else { 4 };
    if counts.is_empty() || counts.len() > MAX_STATUS_COUNT || row_count < min_row_count {
        return false;
    }
    if counts[0].1 >= 12 + 2 * counts[counts.len() - 1].1 {
        return true;
    }
    let group_count = *even_group_count * counts.len();
    if is_index_range(counts) || (counts.len() > 2 && group_count > MAX_EVEN_GROUP_COUNT) {
        return false;
    }
    *even_group_count = group_count;
    true
}

/// Whether the values are consecutive integers, such as the ids of workers.
fn is_index_range(counts: &[(LogNumber, usize)]) -> bool {
    let magnitudes = || counts.iter().filter_map(|(value, _)| value.to_magnitude());
    let span = magnitudes().fold(f64::MIN, f64::max) - magnitudes().fold(f64::MAX, f64::min);
    counts.len() > 3 && span == (counts.len() - 1) as f64
}

/// Returns the values after the first sharp drop in `counts`, which is sorted.
fn find_rare_values(counts: &[(LogNumber, usize)]) -> Vec<LogNumber> {
    let drop_index = counts
        .windows(2)
        .position(|pair| pair[0].1 >= 4 + 4 * pair[1].1);
    let rare = drop_index.map_or(&[][..], |index| &counts[index + 1..]);
    if 2 * rare.len() > counts.len() {
        return Vec::new();
    }
    rare.iter().map(|&(value, _)| value).collect()
}

/// The range of a measurement's ordinary values.
struct CentralRange {
    low: f64,
    high: f64,
}

impl CentralRange {
    /// Returns `None` for too few `values`, and for a column of codes.
    fn estimate(values: &[LogNumber]) -> Option<Self> {
        let indexes = sample_indexes(values.len(), MAX_SAMPLE_LEN);
        let sample_len = indexes.len();
        let mut sample: Vec<f64> = indexes
            .filter_map(|index| values[index].to_magnitude())
            .collect();
        if sample.len() < 5 || 10 * sample.len() < 9 * sample_len {
            return None;
        }
        sample.sort_unstable_by(f64::total_cmp);
        let last = sample.len() - 1;
        let decile = (sample.len() / 10).max(1);
        // Outliers may be more than a decile, so the range also ends at a wide gap.
        let high_index = (last * 2 / 3..last - decile)
            .find(|&index| Self::new(sample[0], sample[index]).is_outlier(sample[index + 1]))
            .unwrap_or(last - decile);
        let high = sample[high_index];
        let low_index = (decile + 1..=last / 3)
            .rfind(|&index| Self::new(sample[index], high).is_outlier(sample[index - 1]))
            .unwrap_or(decile);
        Some(Self::new(sample[low_index], high))
    }

    fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    /// Returns how far `magnitude` is outside the range, in spreads. It is negative below it.
    fn measure_distance(&self, magnitude: f64) -> f64 {
        let spread = (self.high - self.low).max(self.high / 10.0);
        (magnitude - magnitude.clamp(self.low, self.high)) / spread.max(f64::MIN_POSITIVE)
    }

    fn is_outlier(&self, magnitude: f64) -> bool {
        self.measure_distance(magnitude).abs() > OUTLIER_SPREADS
    }

    fn classify(&self, value: LogNumber) -> Option<NumberClass> {
        let Some(magnitude) = value.to_magnitude() else {
            return Some(NumberClass::Code);
        };
        self.is_outlier(magnitude).then(|| {
            let distance = self.measure_distance(magnitude);
            NumberClass::Outlier(distance.abs().log(3.0).ceil().copysign(distance) as i32)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_have_a_magnitude_and_codes_do_not() {
        let line = b"v1.2.3 id=4f2a took 0.25s for 12bytes at 10:00:07";
        let magnitudes: Vec<_> = find_numbers(line)
            .map(|range| LogNumber::parse(line, range).to_magnitude())
            .collect();
        let expected = [None, None, Some(0.25), Some(12.0), Some(100_007.0)];
        assert_eq!(magnitudes, expected);
    }
}
