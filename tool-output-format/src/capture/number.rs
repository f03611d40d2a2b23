//! Parses, rounds and serializes number literals.

use serde::{Serialize, Serializer};

use super::private_types::NUMBER_TYPE;

/// A number that keeps its literal. Other serializers receive the nearest Rust number.
pub(super) struct ExactNumber<'a>(pub &'a str);

impl Serialize for ExactNumber<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(NUMBER_TYPE, &NumberLiteral(self.0))
    }
}

struct NumberLiteral<'a>(&'a str);

impl Serialize for NumberLiteral<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Our serializer requests the literal by returning false for this one call.
        if !serializer.is_human_readable() {
            serializer.serialize_str(self.0)
        } else if let Ok(number) = self.0.parse() {
            serializer.serialize_u64(number)
        } else if let Ok(number) = self.0.parse() {
            serializer.serialize_i64(number)
        } else if let Ok(number) = self.0.parse() {
            serializer.serialize_u128(number)
        } else if let Ok(number) = self.0.parse() {
            serializer.serialize_i128(number)
        } else {
            serializer.serialize_f64(self.0.parse().unwrap_or(f64::NAN))
        }
    }
}

pub(super) fn format_non_finite(value: f64) -> &'static str {
    match value {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

/// The number of decimal digits that an `f64` always preserves.
const F64_DIGITS: i64 = 15;

/// Rounds `digits` to `precision` decimal places. Returns `None` if it has no more than that.
pub(super) fn round_decimal(digits: &str, precision: usize) -> Option<String> {
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent.parse().ok()?;
    let precision = precision.min(u16::MAX.into());
    if (fraction.len() as i64).saturating_sub(exponent) <= precision as i64 {
        return None;
    }
    let unsigned = integer.trim_start_matches(['-', '+']);
    let integer_digits = (unsigned.len() as i64).saturating_add(exponent);
    let text = if integer_digits < 2 || integer_digits + precision as i64 <= F64_DIGITS {
        format!("{:.precision$}", digits.parse::<f64>().ok()?)
    } else {
        let mut text = round_digits(
            &[unsigned, fraction].concat(),
            integer_digits as usize + precision,
        );
        text.insert(text.len() - precision, '.');
        let sign = if integer.starts_with('-') { "-" } else { "" };
        let zero_count = text.bytes().take_while(|&digit| digit == b'0').count();
        let zero_count = zero_count.min(text.len() - precision - 2);
        format!("{sign}{}", &text[zero_count..])
    };
    let trimmed = if text.contains('.') {
        text.trim_end_matches('0').trim_end_matches('.')
    } else {
        &text
    };
    Some(if trimmed == "-0" { "0" } else { trimmed }.to_owned())
}

/// Returns the first `count` of `digits`, rounded half up, after a leading digit for the carry.
fn round_digits(digits: &str, count: usize) -> String {
    let prefix = format!("0{}", &digits[..count]);
    if digits.as_bytes()[count] < b'5' {
        return prefix;
    }
    let (start, last) = prefix.split_at(prefix.trim_end_matches('9').len() - 1);
    let incremented = char::from(last.as_bytes()[0] + 1);
    format!("{start}{incremented}{}", "0".repeat(last.len() - 1))
}

/// Returns true if `text` would be read as a number.
#[inline]
pub(crate) fn is_numeric_literal(text: &str) -> bool {
    let unsigned = match text.as_bytes() {
        [b'+' | b'-', rest @ ..] => rest,
        all => all,
    };
    match unsigned {
        [b'0'..=b'9' | b'.', ..] => is_decimal(unsigned),
        _ => matches!(unsigned, b"NaN" | b"Infinity" | b"inf"),
    }
}

fn is_decimal(text: &[u8]) -> bool {
    let mut has_digits = false;
    let mut has_point = false;
    for (index, byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => has_digits = true,
            b'.' if !has_point => has_point = true,
            b'e' | b'E' => return has_digits && is_exponent(&text[index + 1..]),
            _ => return false,
        }
    }
    has_digits
}

fn is_exponent(text: &[u8]) -> bool {
    let ([b'+' | b'-', digits @ ..] | digits) = text;
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_numeric_literal_agrees_with_f64_parsing() {
        let symbols = ["", "1", ".", "e", "E", "+", "-", "x"];
        for combination in 0..symbols.len().pow(5) {
            let get_symbol =
                |position| symbols[combination / symbols.len().pow(position) % symbols.len()];
            let text: String = (0..5).map(get_symbol).collect();
            assert_eq!(
                is_numeric_literal(&text),
                text.parse::<f64>().is_ok(),
                "{text}"
            );
        }
    }
}
