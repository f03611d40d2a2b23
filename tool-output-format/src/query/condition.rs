//! Parses the conditions of `where`.

use std::cmp::Ordering;

use super::data_node::KeySet;
use super::message::{build_argument_error, quote_value};
use super::syntax::{
    find_unquoted_offsets, measure_code_span, strip_code_span, unquote_json_string,
};
use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Each symbol precedes those that are a prefix of it.
const OPERATORS: [(&str, Operator); 7] = [
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("<=", Operator::LessOrEqual),
    (">=", Operator::GreaterOrEqual),
    ("=", Operator::Equal),
    ("<", Operator::Less),
    (">", Operator::Greater),
];

impl Operator {
    pub fn is_ordering(self) -> bool {
        !matches!(self, Self::Equal | Self::NotEqual)
    }

    pub fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }
}

pub(super) struct Condition<'t> {
    pub source: &'t str,
    pub field_name: &'t str,
    pub operator: Operator,
    /// The right side, without its quotes.
    pub operand: String,
    pub is_quoted: bool,
}

impl<'t> Condition<'t> {
    pub fn parse(source: &'t str, keys: &KeySet<'_>) -> Result<Self, Error> {
        let parts = split_after_key(source, keys).or_else(|| split_condition(source));
        let Some((field_name, operator, operand)) = parts else {
            return Err(build_argument_error(format_args!(
                "where: invalid condition {}. \
                 Write a field, one of = != < <= > >=, and a value, as in status>=500.",
                quote_value(source)
            )));
        };
        if contains_second_condition(operand) {
            return Err(build_argument_error(format_args!(
                "where: {} combines several conditions. Send each as a list item, and rows must \
                 meet all. For either of two values, use search. If it is one value, quote it.",
                quote_value(source)
            )));
        }
        let unquoted = unquote_operand(operand);
        Ok(Self {
            source,
            field_name,
            operator,
            is_quoted: unquoted.is_some(),
            operand: unquoted.unwrap_or_else(|| operand.to_owned()),
        })
    }

    /// Whether a row that lacks the field meets the condition. An absent field counts as null.
    pub fn matches_absent_field(&self) -> bool {
        !self.operator.is_ordering() && self.is_null_test() == (self.operator == Operator::Equal)
    }

    pub fn is_null_test(&self) -> bool {
        !self.is_quoted && self.operand.eq_ignore_ascii_case("null")
    }
}

/// A notice for two `=` conditions on one field, which the caller may have meant as alternatives.
pub(super) fn describe_conflict(conditions: &[Condition<'_>]) -> Option<String> {
    let mut names = foldhash::HashSet::default();
    let mut equalities = conditions
        .iter()
        .filter(|condition| condition.operator == Operator::Equal);
    let has_conflict = equalities.any(|condition| !names.insert(condition.field_name));
    has_conflict.then(|| {
        "A row must meet all conditions. For alternatives, use search with a|b.".to_owned()
    })
}

/// Splits `source` into field name, operator and operand at the operator at `byte_offset`.
fn split_at_operator(source: &str, byte_offset: usize) -> Option<(&str, Operator, &str)> {
    let (field_name, rest) = source.split_at(byte_offset);
    let (symbol, operator) = OPERATORS
        .iter()
        .find(|(symbol, _)| rest.starts_with(symbol))?;
    Some((field_name.trim(), *operator, rest[symbol.len()..].trim()))
}

/// Splits `source` at its first unquoted operator.
fn split_condition(source: &str) -> Option<(&str, Operator, &str)> {
    let start = measure_code_span(source).unwrap_or(0);
    let mut unquoted =
        find_unquoted_offsets(&source[start..], &['"']).map(|byte_offset| start + byte_offset);
    let mut all = source.char_indices().map(|(byte_offset, _)| byte_offset);
    let (field_name, operator, operand) = unquoted
        .find_map(|byte_offset| split_at_operator(source, byte_offset))
        .or_else(|| all.find_map(|byte_offset| split_at_operator(source, byte_offset)))?;
    (!field_name.is_empty() && !operand.starts_with(['=', '~', '>']))
        .then_some((field_name, operator, operand))
}

/// Splits `source` after a key that itself contains an operator, such as `p>0.5`.
fn split_after_key<'t>(source: &'t str, keys: &KeySet<'_>) -> Option<(&'t str, Operator, &'t str)> {
    let first_operator = source.find(['=', '<', '>'])?;
    // The `=` of `>=` is no second operator. To test it as one would collect all keys.
    let operator_end = first_operator + usize::from(source[first_operator + 1..].starts_with('='));
    let later_offsets = source.char_indices().map(|(byte_offset, _)| byte_offset);
    later_offsets
        .filter(|&byte_offset| byte_offset > operator_end)
        .filter_map(|byte_offset| split_at_operator(source, byte_offset))
        .find(|(field_name, ..)| {
            let mut step_ends = field_name
                .match_indices(['.', '[', ' '])
                .map(|(end, _)| end)
                .chain([field_name.len()]);
            let last_operator = field_name.rfind(['=', '<', '>']).unwrap_or(usize::MAX);
            step_ends.any(|end| {
                end > last_operator
                    && keys.contains_suffix_of(&field_name[..end], end - last_operator)
            })
        })
}

/// Whether `operand` continues with another condition, as `1 AND b=2` does. It would match nothing.
fn contains_second_condition(operand: &str) -> bool {
    const CONNECTIVES: [&str; 6] = [" AND ", " and ", " OR ", " or ", "&&", "||"];
    find_unquoted_offsets(operand, &['"', '\'', '`']).any(|byte_offset| {
        let rest = CONNECTIVES
            .iter()
            .find_map(|connective| operand[byte_offset..].strip_prefix(connective));
        rest.and_then(split_condition).is_some()
    })
}

/// The content of a JSON string, a quoted string or a code span. `None` if `operand` is none of these.
fn unquote_operand(operand: &str) -> Option<String> {
    let content = strip_code_span(operand);
    if let Some(string) = unquote_json_string(content) {
        return Some(string);
    }
    if content.len() < operand.len() {
        return Some(content.to_owned());
    }
    let unquoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| operand.strip_prefix(quote)?.strip_suffix(quote));
    unquoted.map(str::to_owned)
}
