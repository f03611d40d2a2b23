//! Evaluates `sort`. Numbers precede times, versions and text, and rows without a value come last.

use std::cmp::Ordering;

use foldhash::HashSet;

use super::column::{Column, FieldValue};
use super::message::{build_argument_error, quote_value};
use super::quantity::{Dimension, Quantity, Version};
use super::time::{Period, SECOND_NANOS};
use crate::Error;

#[derive(Clone, Copy)]
enum SortKey<'a> {
    Number(Quantity<'a>),
    Instant(i128),
    Version(Version<'a>),
    Text(&'a str),
    Missing,
}

/// The row indexes of `column` in sorted order. The sort is stable in both directions.
pub(super) fn sort_column(
    column: &Column<'_>,
    field_name: &str,
    is_descending: bool,
) -> Result<Vec<usize>, Error> {
    let texts: Vec<Option<&str>> = column.iter_rows().map(find_first_text).collect();
    let mut keys: Vec<SortKey<'_>> = texts
        .iter()
        .map(|text| text.map_or(SortKey::Missing, SortKey::parse))
        .collect();
    unify_key_types(&mut keys, &texts);
    check_units(&keys, &texts, field_name)?;

    // Integer prefixes decide nearly all comparisons, which saves 20% of a call's instructions.
    let prefixes = keys.iter().map(|key| key.get_prefix(is_descending));
    let mut order: Vec<_> = prefixes.zip(0..keys.len()).collect();
    order.sort_by_key(|&(prefix, _)| prefix);
    for tie in order.chunk_by_mut(|a, b| a.0 == b.0) {
        if is_descending {
            tie.sort_by(|&(_, a), &(_, b)| keys[b].compare(&keys[a]));
        } else {
            tie.sort_by(|&(_, a), &(_, b)| keys[a].compare(&keys[b]));
        }
    }
    Ok(order.into_iter().map(|(_, index)| index).collect())
}

fn find_first_text<'a>(values: &[FieldValue<'a>]) -> Option<&'a str> {
    let mut scalars = values
        .iter()
        .filter_map(|value| value.find_scalar(FieldValue::is_populated));
    Some(scalars.next()?.text)
}

/// Reinterprets keys by the rest of their column: `1.10` among versions is a version, and `3d` among
/// words or `12A` beside `7C` is text.
fn unify_key_types<'a>(keys: &mut [SortKey<'a>], texts: &[Option<&'a str>]) {
    let mut number_count = 0;
    let mut has_versions = false;
    let mut suffixes = HashSet::default();
    for key in keys.iter() {
        number_count += usize::from(matches!(key, SortKey::Number(_)));
        has_versions |= matches!(key, SortKey::Version(_));
        if let Some(suffix) = key.get_suffix() {
            suffixes.insert(suffix);
        }
    }
    if number_count == 0 {
        return;
    }
    // A repeated placeholder such as `n/a` does not make the column text.
    let words = keys
        .iter()
        .zip(texts)
        .filter(|(key, _)| matches!(key, SortKey::Text(_)));
    let distinct_words: HashSet<_> = words.map(|(_, text)| text).collect();
    let ignores_units = suffixes.len() > 1 || distinct_words.len() > number_count;
    for (key, text) in keys.iter_mut().zip(texts) {
        let Some(text) = *text else { continue };
        if has_versions && let Some(version) = Version::parse(text) {
            *key = SortKey::Version(version);
        } else if ignores_units && matches!(key, SortKey::Number(quantity) if quantity.has_unit()) {
            *key = SortKey::Text(text);
        }
    }
}

/// Fails if two measurements have units that are not convertible.
fn check_units(
    keys: &[SortKey<'_>],
    texts: &[Option<&str>],
    field_name: &str,
) -> Result<(), Error> {
    let mut dimensions = keys.iter().zip(texts).filter_map(|(key, text)| match key {
        SortKey::Number(quantity) if !quantity.is_plain_zero() && key.get_suffix().is_none() => {
            Some((quantity.unit.dimension, (*text)?))
        }
        _ => None,
    });
    let Some((first_dimension, first_text)) = dimensions.next() else {
        return Ok(());
    };
    match dimensions.find(|&(dimension, _)| dimension != first_dimension) {
        None => Ok(()),
        Some((_, other_text)) => Err(build_argument_error(format_args!(
            "sort: the values of {} have incompatible units, such as {} and {}. \
             Select one unit with where or search.",
            quote_value(field_name),
            quote_value(first_text),
            quote_value(other_text)
        ))),
    }
}

impl<'a> SortKey<'a> {
    fn parse(text: &'a str) -> Self {
        Period::parse(text)
            .map(|time| Self::Instant(time.get_start(0)))
            .or_else(|| Quantity::parse(text).map(Self::Number))
            .or_else(|| Version::parse(text).map(Self::Version))
            .unwrap_or(Self::Text(text))
    }

    fn get_suffix(&self) -> Option<&'a str> {
        match self {
            Self::Number(quantity) => match quantity.unit.dimension {
                Dimension::Suffix(suffix) => Some(suffix),
                _ => None,
            },
            _ => None,
        }
    }

    /// The rank of the key's type, and 64 bits that never contradict the order within that type.
    fn get_prefix(&self, is_descending: bool) -> (u8, u64) {
        let (type_rank, bits) = match *self {
            Self::Number(Quantity { value, .. }) if value < 0.0 => (0, !value.to_bits()),
            Self::Number(Quantity { value, .. }) => (0, value.to_bits() | 1 << 63),
            Self::Instant(nanos) => (1, (nanos / SECOND_NANOS) as u64),
            Self::Version(Version { parts, .. }) => {
                (2, u64::from(parts[0]) << 32 | u64::from(parts[1]))
            }
            Self::Text(text) => {
                let mut bytes = [0; 8];
                let len = text.len().min(8);
                bytes[..len].copy_from_slice(&text.as_bytes()[..len]);
                (3, u64::from_be_bytes(bytes))
            }
            Self::Missing => (4, 0),
        };
        (type_rank, if is_descending { !bits } else { bits })
    }

    /// Compares two keys with equal prefixes, and so of the same type.
    fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.compare_totally(*b),
            (Self::Instant(a), Self::Instant(b)) => a.cmp(b),
            (Self::Version(a), Self::Version(b)) => a.cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            _ => Ordering::Equal,
        }
    }
}
