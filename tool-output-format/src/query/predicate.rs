//! Evaluates a condition on a column, and explains a count that could mislead.

use std::cmp::Ordering;

use super::column::{Column, FieldValue, QueryField};
use super::condition::{Condition, Operator};
use super::message::{
    build_argument_error, format_count, is_invisible, quote_value, truncate_value,
};
use super::quantity::{Quantity, Unit, Version};
use super::time::{Period, is_ambiguous_date};
use crate::schema::key_names::{KeyName, Role};
use crate::value::{Kind, Node};
use crate::{Error, notation};

/// A condition whose operand is parsed as each type that it can denote.
pub(super) struct Predicate<'a> {
    condition: &'a Condition<'a>,
    pub field: &'a QueryField,
    operand: &'a str,
    quantity: Option<Quantity<'a>>,
    period: Option<Period>,
    version: Option<Version<'a>>,
    /// The kind of a list or object operand, and its text without spaces and quotes.
    container: Option<(Kind, String)>,
    /// The UTC offset in seconds of a time that has none.
    default_utc_offset: i32,
    reads_unix_times: bool,
    /// Says how an ambiguous operand or column is read.
    interpretation: Option<String>,
}

impl<'a> Predicate<'a> {
    /// `column` supplies the unit and the UTC offset that the operand omits.
    pub fn new(condition: &'a Condition<'a>, field: &'a QueryField, column: &Column<'a>) -> Self {
        let operand = condition.operand.as_str();
        let container_kind = match operand.as_bytes() {
            _ if condition.is_quoted => None,
            [b'[', .., b']'] => Some(Kind::List),
            [b'{', .., b'}'] => Some(Kind::Object),
            _ => None,
        };
        let mut quantity = Quantity::parse(operand);
        if let Some(number) = quantity.filter(|quantity| !quantity.has_unit())
            && let Some(unit) = find_common_unit(column, condition.operator)
        {
            quantity = Some(number.with_unit(unit));
        }
        let mut predicate = Self {
            condition,
            field,
            operand,
            quantity,
            period: Period::parse(operand).or_else(|| Period::parse_year(operand)),
            version: Version::parse(operand),
            container: container_kind.map(|kind| (kind, strip_formatting(operand))),
            default_utc_offset: 0,
            reads_unix_times: false,
            interpretation: None,
        };
        predicate.infer_time_format(column);
        predicate
    }

    fn infer_time_format(&mut self, column: &Column<'_>) {
        let Some(period) = self.period else { return };
        let operand = self.operand;
        let texts = column.iter_populated_scalars().map(|value| value.text);
        let mut texts = texts.filter(|&text| text != "0").peekable();
        if texts.peek().is_some() && texts.all(|text| Period::parse_unix_time(text).is_some()) {
            // A year is also a number, so it denotes a period only if the key denotes a time.
            let role = KeyName::parse(self.condition.field_name).infer_role();
            self.reads_unix_times = self.quantity.is_none() || role == Role::Time;
            self.interpretation = Some(if self.reads_unix_times {
                "The numbers are read as Unix times, in UTC.".to_owned()
            } else {
                format!(
                    "{operand} is read as a number. For Unix times, use a date such as {operand}-01-01."
                )
            });
        } else if period.utc_offset.is_none() {
            let scalars = column.iter_populated_scalars();
            let mut offsets = scalars.filter_map(|value| Period::parse(value.text)?.utc_offset);
            let first_offset = offsets.next().unwrap_or(0);
            if offsets.all(|offset| offset == first_offset) {
                self.default_utc_offset = first_offset;
            } else {
                self.interpretation = Some(format!("{} is read as UTC.", quote_value(operand)));
            }
        }
    }

    /// Clears `is_match` for each row of `column` that fails the condition, and returns a notice if
    /// the count could mislead. Fails if the operand's type or unit rules out every value.
    pub fn filter_column(
        &self,
        column: &Column<'_>,
        is_match: &mut [bool],
    ) -> Result<Option<String>, Error> {
        let operator = self.condition.operator;
        let mut has_equal_value = false;
        let mut incomparable_values = Vec::new();
        for (values, is_match) in column.iter_rows().zip(is_match) {
            let mut incomparable = None;
            if self.matches(values, &mut incomparable) {
                has_equal_value |= operator == Operator::Equal;
            } else {
                has_equal_value |= operator == Operator::NotEqual;
                incomparable_values.extend(incomparable);
                *is_match = false;
            }
        }
        let is_missed =
            operator == Operator::Equal && !has_equal_value && !self.condition.is_null_test();
        if is_missed || operator.is_ordering() {
            self.check_types(column)?;
        }
        let notice = if let Some(&sample) = incomparable_values.first() {
            Some(format!(
                "{} could not be compared with {}, such as {}.",
                format_count(incomparable_values.len(), "value"),
                quote_value(self.operand),
                format_sample(sample)
            ))
        } else if operator.is_ordering() || has_equal_value {
            None
        } else {
            self.describe_near_match(column)
                .or_else(|| self.describe_compound_operand(column))
        };
        Ok(notice.or_else(|| self.interpretation.clone()))
    }

    /// Whether a row with these `values` meets the condition. One matching value is enough, but for
    /// `!=` none may be equal. Sets `incomparable` to the first value that has no order with the operand.
    #[inline]
    pub fn matches<'v>(
        &self,
        values: &[FieldValue<'v>],
        incomparable: &mut Option<FieldValue<'v>>,
    ) -> bool {
        let operator = self.condition.operator;
        if values.is_empty() {
            return self.condition.matches_absent_field();
        }
        if !operator.is_ordering() {
            let is_equal = values.iter().any(|&value| self.equals_value(value));
            return is_equal == (operator == Operator::Equal);
        }
        values.iter().any(|value| {
            let found = value.find_scalar(|scalar| {
                let order = self.compare_scalar(scalar);
                // The other fields of an object are not expected to be comparable.
                if order.is_none() && scalar.is_populated() && value.kind != Kind::Object {
                    incomparable.get_or_insert(scalar);
                }
                order.is_some_and(|order| operator.accepts(order))
            });
            found.is_some()
        })
    }

    #[inline]
    fn equals_value(&self, value: FieldValue<'_>) -> bool {
        if self.condition.is_null_test() {
            return value.kind == Kind::Null || value.text == self.operand;
        }
        if let Some((_, expected)) = &self.container
            && let Some(node) = value.container
            && contains_container(node, expected)
        {
            return true;
        }
        // An object with one empty field is not itself empty.
        !(value.kind == Kind::Object && self.operand.is_empty())
            && value.find_scalar(|item| self.equals_scalar(item)).is_some()
    }

    fn equals_scalar(&self, value: FieldValue<'_>) -> bool {
        match value.kind {
            Kind::Null => false,
            _ if value.text == self.operand => true,
            Kind::Bool => value.text.eq_ignore_ascii_case(self.operand),
            Kind::Text if self.field.suffix == notation::END_ANNOTATION => {
                let prefix = value.text.strip_suffix(self.operand);
                prefix.is_some_and(|prefix| !prefix.ends_with(char::is_alphanumeric))
            }
            _ if self.compare_as_time(value).is_some_and(Ordering::is_eq) => true,
            Kind::Text if self.requires_exact_text(value) => false,
            _ => self.compare_as_quantity(value).is_some_and(Ordering::is_eq),
        }
    }

    /// Whether a string that looks like a number is an identifier, such as `"01234"`.
    fn requires_exact_text(&self, value: FieldValue<'_>) -> bool {
        self.condition.is_quoted
            || self.field.suffix == notation::TEXT_ANNOTATION
            || has_leading_zero(value.text)
            || has_leading_zero(self.operand)
    }

    /// The order of `value` relative to the operand. `None` if they are not comparable.
    fn compare_scalar(&self, mut value: FieldValue<'_>) -> Option<Ordering> {
        if self.field.suffix == notation::END_ANNOTATION {
            value.text = value.text.rsplit('/').next().unwrap_or_default();
        }
        if self.is_text_operand() {
            return (value.kind == Kind::Text).then(|| value.text.cmp(self.operand));
        }
        self.compare_as_time(value)
            .or_else(|| self.compare_as_quantity(value))
            .or_else(|| Some(self.version?.cmp(&Version::parse(value.text)?).reverse()))
    }

    #[inline]
    fn compare_as_time(&self, value: FieldValue<'_>) -> Option<Ordering> {
        let period = self.period?;
        let time = if self.reads_unix_times {
            Period::parse_unix_time(value.text)
        } else {
            Period::parse(value.text)
        };
        Some(time?.compare_start(period, self.default_utc_offset))
    }

    fn compare_as_quantity(&self, value: FieldValue<'_>) -> Option<Ordering> {
        let operand = self.quantity?;
        Quantity::parse(value.text)?.compare(operand)
    }

    fn is_text_operand(&self) -> bool {
        self.quantity.is_none() && self.period.is_none() && self.version.is_none()
    }

    /// Whether some value of the same type as the scalar `value` could meet the condition.
    fn has_compatible_type(&self, value: FieldValue<'_>) -> bool {
        if self.condition.operator.is_ordering() {
            return self.compare_scalar(value).is_some()
                && (!self.is_text_operand() || is_plain_text(value.text));
        }
        match value.kind {
            Kind::Bool => self.operand.to_lowercase().parse::<bool>().is_ok(),
            Kind::Number => self.compare_as_quantity(value).is_some() || self.reads_unix_times,
            _ if self.operand.is_empty() => true,
            _ if self.container.is_some() => value.text.starts_with(['[', '{']),
            _ if Period::parse(value.text).is_some() => self.period.is_some(),
            _ => match self.quantity.zip(Quantity::parse(value.text)) {
                Some((a, b)) if a.is_measurement() || b.is_measurement() => a.compare(b).is_some(),
                _ => true,
            },
        }
    }

    fn check_types(&self, column: &Column<'_>) -> Result<(), Error> {
        let mut values = column.values.iter().copied();
        if let Some((kind, _)) = self.container
            && !self.condition.operator.is_ordering()
            && values.clone().any(|value| value.kind == kind)
        {
            return Ok(());
        }
        // A plain zero is comparable with every unit, so it says nothing about a column of measurements.
        let mut has_compatible_zero = false;
        let mut measurement = None;
        for value in column.iter_populated_scalars() {
            let quantity = Quantity::parse(value.text);
            if self.has_compatible_type(value) {
                if !quantity.is_some_and(Quantity::is_plain_zero) {
                    return Ok(());
                }
                has_compatible_zero = true;
            } else if quantity.is_some_and(Quantity::is_measurement) {
                measurement.get_or_insert(value);
            }
        }
        let first_value =
            values.find(|value| value.find_scalar(FieldValue::is_populated).is_some());
        let (sample, advice) = match (measurement, first_value.filter(|_| !has_compatible_zero)) {
            (None, None) => return Ok(()),
            (Some(sample), _) => (sample, "Use a value with such a unit."),
            (_, Some(date)) if is_ambiguous_date(date.text) => {
                (date, "Its day and month are ambiguous, so use = or search.")
            }
            (_, Some(sample)) => (sample, "Use a value of that type, or search."),
        };
        Err(build_argument_error(format_args!(
            "where: {} cannot match any row, because {} has values such as {}. {advice}",
            quote_value(self.condition.source),
            quote_value(self.condition.field_name),
            format_sample(sample)
        )))
    }

    /// A notice about an operand that lists alternatives, such as `open|closed`, or that is a list or
    /// an object, whose printed form may differ from its JSON.
    fn describe_compound_operand(&self, column: &Column<'_>) -> Option<String> {
        let operand = self.operand.replace(" or ", "|").replace(" OR ", "|");
        let alternatives: Vec<&str> = operand
            .split(['|', ','])
            .map(|part| part.trim_matches([' ', '"', '\'', '(', ')', '[', ']']))
            .collect();
        let mut scalars = column.iter_populated_scalars();
        // `1,200` is one number, and `1,2` may be two.
        let notice = if alternatives.len() > 1
            && (self.quantity.is_none() || alternatives[1].len() < 3)
            && column.values.iter().all(|value| value.kind != Kind::List)
            && scalars.any(|value| alternatives.contains(&value.text))
        {
            "= takes one value. For alternatives, use search with a|b."
        } else if self.container.as_ref()?.1.len() > 2 {
            "= compares the entire list or object. Test one item or field to find more."
        } else {
            return None;
        };
        Some(notice.to_owned())
    }

    /// A notice about values that differ from the operand only in case or surrounding space, or else
    /// contain it. For an empty operand, a notice about empty values of another kind.
    fn describe_near_match(&self, column: &Column<'_>) -> Option<String> {
        if self.condition.is_null_test() || ["", "[]", "{}"].contains(&self.operand) {
            let mut values = column.values.iter().copied();
            let empty = values.find(|value| {
                value
                    .container
                    .map_or(!value.is_populated(), Node::is_blank)
            })?;
            return Some(format!("Empty values are {} here.", format_sample(empty)));
        }
        let iter_texts = || {
            column
                .iter_populated_scalars()
                .filter(|value| value.kind == Kind::Text)
        };
        let operand = normalize_text(self.operand);
        let mut similar = iter_texts().filter(|value| normalize_text(value.text) == operand);
        if let Some(sample) = similar.next().map(format_sample) {
            let count = format_count(similar.count() + 1, "value");
            return Some(format!(
                "{count} would match in another case or with trimmed space: {sample}."
            ));
        }
        let substring = operand.trim_matches(['*', '%']);
        if substring.is_empty() || (self.quantity.is_some() && !self.condition.is_quoted) {
            return None;
        }
        let containing = iter_texts().find(|value| normalize_text(value.text).contains(substring));
        let sample = format_sample(containing?);
        Some(format!(
            "= compares entire values. Use search to match part of {sample}."
        ))
    }
}

/// The unit of the numbers in `column`, if all have the same one. For `=`, most values must be such
/// numbers, so that `name=3` does not match `3 apples`.
fn find_common_unit<'a>(column: &Column<'a>, operator: Operator) -> Option<Unit<'a>> {
    let mut common_unit = None;
    let mut number_count = 0;
    let mut other_count = 0;
    for value in column.iter_populated_scalars() {
        match Quantity::parse(value.text) {
            None => other_count += 1,
            Some(quantity) if quantity.is_plain_zero() => {}
            Some(quantity)
                if quantity.has_unit()
                    && *common_unit.get_or_insert(quantity.unit) == quantity.unit =>
            {
                number_count += 1;
            }
            Some(_) => return None,
        }
    }
    common_unit.filter(|_| operator.is_ordering() || number_count >= other_count)
}

/// Whether `node`, or an item of it, is the list or object that is written as `expected`.
fn contains_container(node: Node<'_>, expected: &str) -> bool {
    let items = node
        .children()
        .filter(|item| node.kind() == Kind::List && item.len() > 0);
    items.chain([node]).any(|candidate| {
        // Each node takes at least one byte, so a larger candidate cannot be equal.
        candidate.node_count() < expected.len()
            && (candidate.len() == 0) == (expected.len() == 2)
            && serde_json::to_string(&candidate)
                .is_ok_and(|json| strip_formatting(&json) == expected)
    })
}

/// Removes spaces, quotes and escapes, so that `[a, b]` as the output prints it equals the JSON `["a","b"]`.
fn strip_formatting(text: &str) -> String {
    text.replace([' ', '"', '\'', '`', '\\'], "")
}

fn normalize_text(text: &str) -> String {
    text.trim_matches(|c| c == ' ' || is_invisible(c))
        .to_lowercase()
}

fn has_leading_zero(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..])
}

/// Whether lexicographic order is meaningful for `text`.
fn is_plain_text(text: &str) -> bool {
    Quantity::parse(text).is_none() && Period::parse(text).is_none() && !is_ambiguous_date(text)
}

fn format_sample(value: FieldValue<'_>) -> String {
    match value.container {
        Some(node) => truncate_value(&serde_json::to_string(&node).unwrap_or_default()),
        None if value.kind == Kind::Text => quote_value(value.text),
        None => truncate_value(value.text),
    }
}
