//! Parses and compares numbers, also with a unit, a currency sign or thousands separators,
//! and versions.

use std::cmp::Ordering;

use crate::capture::is_numeric_literal;

const MAX_UNIT_BYTES: usize = 12;
/// The relative rounding error that is tolerated after a unit conversion.
const CONVERSION_TOLERANCE: f64 = 1e-12;
const CURRENCY_SIGNS: &str = "$€£¥₹₩₽₺₪₫฿₿";
const GROUP_SEPARATORS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '_'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dimension<'a> {
    /// A plain number.
    None,
    Bytes,
    Duration,
    Mass,
    Length,
    /// A unit that converts to no other, such as `%`, `$` or `rpm`.
    Symbol(&'a str),
    /// Unknown letters directly after the digits. `12A` may be an identifier, and not a measurement.
    Suffix(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Unit<'a> {
    pub dimension: Dimension<'a>,
    /// The factor that converts to the base unit of the dimension.
    scale: f64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Quantity<'a> {
    /// In the base unit. Never NaN or negative zero.
    pub value: f64,
    pub unit: Unit<'a>,
    /// The text of a plain number, which may have more digits than `value` holds.
    decimal: Option<&'a str>,
}

impl<'a> Quantity<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim();
        if !is_numeric_literal(text) {
            // Fast path: no currency starts with a lowercase letter.
            text.bytes()
                .next()
                .filter(|byte| !byte.is_ascii_lowercase())?;
            return Self::parse_formatted(text);
        }
        let value: f64 = text.parse().ok().filter(|value: &f64| !value.is_nan())?;
        Some(Self {
            value: value + 0.0,
            unit: Unit::from_dimension(Dimension::None),
            decimal: Some(text),
        })
    }

    fn parse_formatted(text: &'a str) -> Option<Self> {
        let mut head = text.bytes().take(MAX_UNIT_BYTES);
        let (prefix, rest) = text.split_at(head.position(|byte| byte.is_ascii_digit())?);
        let currency = prefix.trim_matches(['-', '−', '+', ' ', '\u{a0}']);
        let is_currency_code = currency.len() == 3
            && currency.bytes().all(|byte| byte.is_ascii_uppercase())
            && prefix.contains(' ');
        if !currency.is_empty() && !is_currency_code && !is_currency_sign(currency) {
            return None;
        }
        let (number, suffix) = split_number(rest)?;
        let (magnitude, mut unit) = match parse_multiplier(suffix) {
            Some(multiplier) => (number * multiplier, Unit::from_dimension(Dimension::None)),
            None if currency.is_empty() => parse_measurement(number, suffix)?,
            None => return None,
        };
        if !currency.is_empty() {
            unit.dimension = Dimension::Symbol(currency);
        }
        let is_negative = prefix.contains(['-', '−']) && magnitude != 0.0;
        Some(Self {
            value: if is_negative { -magnitude } else { magnitude },
            unit,
            decimal: None,
        })
    }

    pub fn has_unit(self) -> bool {
        self.unit.dimension != Dimension::None
    }

    /// Whether the quantity has a unit that cannot be part of an identifier.
    pub fn is_measurement(self) -> bool {
        !matches!(self.unit.dimension, Dimension::None | Dimension::Suffix(_))
    }

    /// Interprets a plain number as that many of `unit`.
    pub fn with_unit(self, unit: Unit<'a>) -> Self {
        Self {
            value: self.value * unit.scale,
            unit,
            decimal: None,
        }
    }

    /// A plain zero is zero in every unit.
    pub fn is_plain_zero(self) -> bool {
        self.value == 0.0 && !self.has_unit()
    }

    /// `None` if the units are not convertible.
    pub fn compare(self, other: Quantity<'_>) -> Option<Ordering> {
        if self.unit.dimension != other.unit.dimension
            && !self.is_plain_zero()
            && !other.is_plain_zero()
        {
            return None;
        }
        if self.decimal.is_some() && other.decimal.is_some() {
            return Some(self.compare_totally(other));
        }
        let tolerance = self.value.abs().min(other.value.abs()) * CONVERSION_TOLERANCE;
        if (self.value - other.value).abs() <= tolerance {
            return Some(Ordering::Equal);
        }
        Some(self.value.total_cmp(&other.value))
    }

    /// A total order for quantities of one dimension.
    pub fn compare_totally(self, other: Quantity<'_>) -> Ordering {
        self.value
            .total_cmp(&other.value)
            .then_with(|| match (self.decimal, other.decimal) {
                (Some(a), Some(b)) if a == b || self.value == 0.0 => Ordering::Equal,
                (Some(a), Some(b)) if self.value < 0.0 => {
                    normalize_decimal(b).cmp(&normalize_decimal(a))
                }
                (Some(a), Some(b)) => normalize_decimal(a).cmp(&normalize_decimal(b)),
                (a, b) => a.is_some().cmp(&b.is_some()),
            })
    }
}

impl<'a> Unit<'a> {
    fn from_dimension(dimension: Dimension<'a>) -> Self {
        Self {
            dimension,
            scale: 1.0,
        }
    }

    fn parse(suffix: &'a str) -> Option<Self> {
        let symbol = suffix.trim_start();
        let is_symbol = symbol.len() <= MAX_UNIT_BYTES
            && !symbol.starts_with('/')
            && symbol
                .chars()
                .all(|c| c.is_alphabetic() || "%‰°/".contains(c) || CURRENCY_SIGNS.contains(c));
        if !is_symbol {
            return None;
        }
        let is_attached_word =
            symbol.len() == suffix.len() && symbol.chars().all(char::is_alphabetic);
        let dimension = if is_attached_word {
            Dimension::Suffix(symbol)
        } else {
            Dimension::Symbol(symbol)
        };
        Self::find_convertible(symbol).or(Some(Self::from_dimension(dimension)))
    }

    fn find_convertible(symbol: &str) -> Option<Self> {
        let (dimension, scale) = match symbol {
            "ns" => (Dimension::Duration, 1e-9),
            "us" | "µs" | "μs" => (Dimension::Duration, 1e-6),
            "ms" => (Dimension::Duration, 1e-3),
            "s" | "sec" | "secs" | "second" | "seconds" => (Dimension::Duration, 1.0),
            "m" | "min" | "mins" | "minute" | "minutes" => (Dimension::Duration, 60.0),
            "h" | "hr" | "hrs" | "hour" | "hours" => (Dimension::Duration, 3600.0),
            "d" | "day" | "days" => (Dimension::Duration, 86_400.0),
            "w" | "week" | "weeks" => (Dimension::Duration, 604_800.0),
            "mg" => (Dimension::Mass, 1e-3),
            "g" => (Dimension::Mass, 1.0),
            "kg" => (Dimension::Mass, 1e3),
            "oz" => (Dimension::Mass, 28.349_523_125),
            "lb" | "lbs" => (Dimension::Mass, 453.592_37),
            "mm" => (Dimension::Length, 1e-3),
            "cm" => (Dimension::Length, 1e-2),
            "km" => (Dimension::Length, 1e3),
            "ft" => (Dimension::Length, 0.3048),
            "mi" => (Dimension::Length, 1609.344),
            "B" | "byte" | "bytes" => (Dimension::Bytes, 1.0),
            // These are bits.
            "Kb" | "Mb" | "Gb" | "Tb" => return None,
            _ => {
                let prefix = symbol.chars().next()?.to_ascii_uppercase();
                let exponent = "KMGTP".find(prefix)? as i32 + 1;
                match &symbol[1..] {
                    "B" | "b" => (Dimension::Bytes, 1000_f64.powi(exponent)),
                    "i" | "iB" | "ib" => (Dimension::Bytes, 1024_f64.powi(exponent)),
                    _ => return None,
                }
            }
        };
        Some(Self { dimension, scale })
    }
}

/// `$` or `US$`
fn is_currency_sign(text: &str) -> bool {
    let sign = text.trim_start_matches(|c: char| c.is_ascii_uppercase());
    sign.chars().count() == 1 && CURRENCY_SIGNS.contains(sign)
}

fn parse_multiplier(suffix: &str) -> Option<f64> {
    match suffix {
        "" => Some(1.0),
        "k" | "K" => Some(1e3),
        "M" => Some(1e6),
        "G" => Some(1e9),
        "T" => Some(1e12),
        _ => None,
    }
}

/// Converts `number` and the text after it to the base unit. A duration may have several terms,
/// as `1h30m` has.
fn parse_measurement(mut number: f64, mut suffix: &str) -> Option<(f64, Unit<'_>)> {
    let mut total = 0.0;
    loop {
        let symbol_len = suffix.find(|c: char| c.is_ascii_digit());
        let (symbol, rest) = suffix.split_at(symbol_len.unwrap_or(suffix.len()));
        let unit = Unit::parse(symbol.trim_end()).filter(|_| !symbol.trim().is_empty())?;
        if unit.dimension != Dimension::Duration && (total > 0.0 || !rest.is_empty()) {
            return None;
        }
        total += number * unit.scale;
        if rest.is_empty() {
            return Some((total, unit));
        }
        (number, suffix) = split_number(rest)?;
    }
}

/// Parses the number that starts `text`, such as `1,234.5`, `1.234,5` or `1 234`, and returns it
/// with the remaining text.
fn split_number(text: &str) -> Option<(f64, &str)> {
    let end = text
        .find(|c: char| !c.is_ascii_digit() && !".,".contains(c) && !GROUP_SEPARATORS.contains(&c));
    let number = text[..end.unwrap_or(text.len())].trim_end_matches(|c: char| !c.is_ascii_digit());
    let has_decimal_comma = number.rsplit_once(',').is_some_and(|(before, after)| {
        !after.contains('.') && (after.len() != 3 || before == "0" || before.contains(['.', ' ']))
    });
    let decimal_point = if has_decimal_comma { ',' } else { '.' };
    let (integer, fraction) = number.rsplit_once(decimal_point).unwrap_or((number, "0"));
    let groups: Vec<&str> = integer.split(|c: char| !c.is_ascii_digit()).collect();
    let is_grouped_correctly = match groups[..] {
        [first, ref middle @ .., last] => {
            !integer.contains(decimal_point)
                && (1..=3).contains(&first.len())
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => true,
    };
    let value = format!("{}.{fraction}", groups.concat()).parse().ok()?;
    is_grouped_correctly.then_some((value, &text[number.len()..]))
}

/// The decimal exponent and the significant digits, which order nonzero magnitudes exactly.
fn normalize_decimal(text: &str) -> (i64, String) {
    let unsigned = text.trim_start_matches(['-', '+']);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [integer, fraction].concat();
    let significant = digits.trim_start_matches('0');
    let exponent = exponent.parse::<i64>().unwrap_or(i64::MAX);
    let shift = significant.len() as i64 - fraction.len() as i64;
    (
        exponent.saturating_add(shift),
        significant.trim_end_matches('0').to_owned(),
    )
}

/// A sequence of numbers that compares part by part: `v1.10.2-rc1`, `10.0.0.1` or `9:30`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version<'a> {
    pub parts: [u32; 4],
    /// A release follows its pre-releases.
    is_release: bool,
    /// The label and the number of a pre-release.
    pre_release: (&'a str, u32),
}

impl<'a> Version<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        text.bytes().next().filter(u8::is_ascii_digit)?;
        let without_build = text.split('+').next()?;
        let (numbers, pre_release) = without_build.split_once('-').unwrap_or((without_build, ""));
        let mut parts = [0; 4];
        let mut part_count = 0;
        for part in numbers.split(['.', ':']) {
            *parts.get_mut(part_count)? = part.parse().ok()?;
            part_count += 1;
        }
        let min_part_count = if numbers == text { 2 } else { 3 };
        let label = pre_release.trim_end_matches(|c: char| c.is_ascii_digit());
        (part_count >= min_part_count && !super::time::is_ambiguous_date(text)).then(|| Self {
            parts,
            is_release: pre_release.is_empty(),
            pre_release: (label, pre_release[label.len()..].parse().unwrap_or(0)),
        })
    }
}
