//! Formatting helpers for custom reports. Templates can use them as filters.

/// Returns ✅ if `value < ok_below`, 🟡 if `value < warn_below`, and otherwise 🔴, including for NaN.
pub fn badge(value: f64, ok_below: f64, warn_below: f64) -> &'static str {
    if value < ok_below {
        "✅"
    } else if value < warn_below {
        "🟡"
    } else {
        "🔴"
    }
}

/// Returns the [`badge`] for a spread in percent, with the thresholds 0.5 and 2.
pub fn liquidity_badge(spread_pct: f64) -> &'static str {
    badge(spread_pct, 0.5, 2.0)
}

/// Formats `percent` with a sign and `decimals` decimal places. A value that rounds to zero gets
/// `+`.
///
/// ```
/// assert_eq!(tool_output_format::helpers::fmt_signed_percent(1.26, 1), "+1.3%");
/// ```
pub fn fmt_signed_percent(percent: f64, decimals: usize) -> String {
    if !percent.is_finite() {
        return crate::format_tool_output(&percent);
    }
    let decimals = decimals.min(u16::MAX.into());
    let digits = format!("{:.decimals$}", percent.abs());
    let is_negative = percent < 0.0 && digits.bytes().any(|digit| digit > b'0');
    format!("{}{digits}%", if is_negative { '-' } else { '+' })
}

/// Formats a slippage in percent: `+0.052%`, `-0.008%`, or `—` for `None`.
pub fn fmt_slippage(percent: Option<f64>) -> String {
    percent.map_or_else(|| "—".to_owned(), |percent| fmt_signed_percent(percent, 3))
}

/// Formats an ISO 8601 instant in UTC. Returns `text` unchanged if it is not an instant, for
/// example a time without an offset.
///
/// ```
/// use tool_output_format::helpers::fmt_timestamp;
///
/// assert_eq!(fmt_timestamp("2026-04-13T17:10:33+02:00"), "2026-04-13 15:10:33 UTC");
/// assert_eq!(fmt_timestamp("2026-04-13T17:10:33"), "2026-04-13T17:10:33");
/// ```
#[cfg(feature = "time")]
pub fn fmt_timestamp(text: &str) -> String {
    match text.trim().parse::<jiff::Timestamp>() {
        Ok(instant) => instant.strftime("%Y-%m-%d %H:%M:%S UTC").to_string(),
        Err(_) => text.to_owned(),
    }
}
