//! Parses timestamps, and partial dates as periods.

use std::cmp::Ordering;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::rfc2822;
use jiff::fmt::temporal::Pieces;

pub(super) const SECOND_NANOS: i128 = 1_000_000_000;
const DAY_NANOS: i128 = 86_400 * SECOND_NANOS;
const MAX_TIMESTAMP_BYTES: usize = 80;

/// A year, month, day, hour or minute, or an instant, which lasts one nanosecond.
#[derive(Clone, Copy)]
pub(super) struct Period {
    /// The start in local time, counted from [`Date::MIN`].
    local_nanos: i128,
    duration_nanos: i128,
    /// The UTC offset in seconds, if the text has one.
    pub utc_offset: Option<i32>,
}

impl Period {
    /// Parses ISO 8601 from `2021-04` on, its common variants, RFC 2822, and `April 5, 2021`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if text.len() > MAX_TIMESTAMP_BYTES {
            return None;
        }
        match text.as_bytes() {
            [b'0'..=b'9', _, _, b'0'..=b'9', b'-' | b'/', ..] => {
                Self::parse_iso(text).or_else(|| Self::parse_variant(text))
            }
            [b'0'..=b'9', _, _, _, _, _, _, b'0'..=b'9', b'T', ..] => Self::parse_iso(text),
            [.., b':', _, _, b' ', _, _, _] | [.., b':', _, _, b' ', b'+' | b'-', _, _, _, _] => {
                let zoned = rfc2822::parse(text).ok()?;
                Some(Self::new(
                    zoned.datetime(),
                    1,
                    Some(zoned.offset().seconds()),
                ))
            }
            [.., b' ', b'1' | b'2', _, _, b'0'..=b'9'] => {
                let formats = ["%b %d, %Y", "%B %d, %Y", "%d %b %Y", "%d %B %Y"];
                let date = formats
                    .iter()
                    .find_map(|format| Date::strptime(format, text).ok())?;
                Some(Self::from_days(date, 1))
            }
            _ => None,
        }
    }

    /// Parses four digits as a year.
    pub fn parse_year(text: &str) -> Option<Self> {
        let date = Date::new(text.parse().ok().filter(|_| text.len() == 4)?, 1, 1).ok()?;
        Some(Self::from_days(date, date.days_in_year()))
    }

    /// Parses a Unix time from 1979 to 2103, in seconds, milliseconds, microseconds or nanoseconds.
    pub fn parse_unix_time(text: &str) -> Option<Self> {
        let count: i128 = text.split('.').next()?.parse().ok()?;
        let nanos = [SECOND_NANOS, 1_000_000, 1000, 1]
            .into_iter()
            .map(|unit_nanos| count.saturating_mul(unit_nanos))
            .find(|nanos| (300_000_000..4_200_000_000).contains(&(nanos / SECOND_NANOS)))?;
        let mut period = Self::new(jiff::civil::date(1970, 1, 1).into(), 1, Some(0));
        period.local_nanos += nanos;
        Some(period)
    }

    /// The start as an instant. `default_offset` applies if the text has no UTC offset.
    pub fn get_start(self, default_offset: i32) -> i128 {
        self.local_nanos - i128::from(self.utc_offset.unwrap_or(default_offset)) * SECOND_NANOS
    }

    /// Whether `self` starts before, within or after `period`.
    pub fn compare_start(self, period: Self, default_offset: i32) -> Ordering {
        match self.get_start(default_offset) - period.get_start(default_offset) {
            ..0 => Ordering::Less,
            elapsed if elapsed < period.duration_nanos => Ordering::Equal,
            _ => Ordering::Greater,
        }
    }

    fn new(start: DateTime, duration_nanos: i128, utc_offset: Option<i32>) -> Self {
        let local_nanos = start
            .duration_since(Date::MIN.to_datetime(Time::MIN))
            .as_nanos();
        Self {
            local_nanos,
            duration_nanos,
            utc_offset,
        }
    }

    fn from_days(start: Date, day_count: i16) -> Self {
        Self::new(
            start.to_datetime(Time::MIN),
            i128::from(day_count) * DAY_NANOS,
            None,
        )
    }

    fn parse_iso(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text).ok()?;
        let Some(time) = pieces.time() else {
            return Some(Self::from_days(pieces.date(), 1));
        };
        let (_, clock) = text.split_once(['T', 't', ' '])?;
        let digits = clock
            .bytes()
            .filter(|&byte| byte != b':')
            .take_while(u8::is_ascii_digit);
        let duration_nanos = match digits.count() {
            2 => 3600 * SECOND_NANOS,
            4 => 60 * SECOND_NANOS,
            _ => 1,
        };
        let utc_offset = pieces.to_numeric_offset().map(|offset| offset.seconds());
        Some(Self::new(
            pieces.date().to_datetime(time),
            duration_nanos,
            utc_offset,
        ))
    }

    /// Parses `2021-04`, `2021/4/5`, `2021-04-05 12:00:00 UTC` and `2021-04-05 12:00:00 +0200 CEST`.
    fn parse_variant(text: &str) -> Option<Self> {
        let (date, rest) = text.split_once(['T', ' ']).unwrap_or((text, ""));
        let numbers: Vec<i16> = date
            .split(['-', '/'])
            .map(|part| part.parse().ok())
            .collect::<Option<_>>()?;
        let (year, month, day) = match numbers[..] {
            // `2021-4` is more likely an identifier than a month.
            [year, month] if rest.is_empty() && date.len() == 7 => {
                let start = Date::new(year, month.try_into().ok()?, 1).ok()?;
                return Some(Self::from_days(start, start.days_in_month().into()));
            }
            [year, month, day] => (year, month, day),
            _ => return None,
        };
        let time = match rest.split_whitespace().collect::<Vec<_>>()[..] {
            [] => String::new(),
            [clock] => format!("T{clock}"),
            [clock, "UTC" | "GMT" | "Z"] => format!("T{clock}Z"),
            [clock, offset] | [clock, offset, _] => format!("T{clock}{offset}"),
            _ => return None,
        };
        Self::parse_iso(&format!("{year:04}-{month:02}-{day:02}{time}"))
    }
}

/// Whether `text` starts with a date such as `04/05/2021`, whose day and month could be swapped.
pub(super) fn is_ambiguous_date(text: &str) -> bool {
    let mut parts = text.split(['/', '.', '-', ' ']);
    [1..=2, 1..=2, 4..=4].into_iter().all(|lengths| {
        parts.next().is_some_and(|part| {
            lengths.contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
        })
    })
}
