//! Points in time, to the second, as Kubernetes records them.

use std::{fmt, str::FromStr, time::Duration};

use jiff::{Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Seconds since the Unix epoch. Written as RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    pub(crate) const EPOCH: Self = Self(0);
    /// The years 0 to 9999, which are those that RFC 3339 has.
    const RANGE: (i64, i64) = (-62_167_219_200, 253_402_207_200);
    /// Any wait that counts from this is over.
    pub const LONG_AGO: Self = Self(Self::RANGE.0);

    pub fn from_unix(seconds: i64) -> Self {
        Self(seconds.clamp(Self::RANGE.0, Self::RANGE.1))
    }

    /// Unix seconds, as a label holds them. Milliseconds are refused, being past the year 9999.
    pub fn from_label(value: &str) -> Option<Self> {
        value.parse().ok().filter(|seconds| (0..=Self::RANGE.1).contains(seconds)).map(Self)
    }

    pub fn unix(self) -> i64 {
        self.0
    }

    /// Kubelets write the Unix epoch, and Go writes the year 1, for a time they do not know.
    pub fn is_real(self) -> bool {
        self.0 > 0
    }

    #[must_use]
    pub fn plus(self, wait: Duration) -> Self {
        Self::from_unix(self.0.saturating_add_unsigned(wait.as_secs()))
    }

    /// Zero when `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_secs((self.0 - earlier.0).max(0).unsigned_abs())
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<Timestamp>()
            .map(|time| Self::from_unix(time.as_second()))
            .map_err(|_| format!("\"{}\" is not a time such as 2026-01-31T09:30:00Z", crate::text::clip(text, 40)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Timestamp::from_second(self.0).unwrap_or_default())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Rfc3339;
        impl de::Visitor<'_> for Rfc3339 {
            type Value = Time;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a time such as 2026-01-31T09:30:00Z")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
                text.parse().map_err(E::custom)
            }
        }
        deserializer.deserialize_str(Rfc3339)
    }
}

/// A duration such as `90s` or `1h30m`. As in Go, its parts may come in any order.
pub fn parse_duration(text: &str) -> Option<Duration> {
    if text == "0" {
        return Some(Duration::ZERO);
    }
    let mut rest = text.trim();
    let mut total = Duration::ZERO;
    loop {
        let unit = rest.find(char::is_alphabetic)?;
        let end = rest[unit..].find(|c: char| c.is_ascii_digit()).map_or(rest.len(), |length| unit + length);
        total = total.checked_add(length_of(rest[..end].trim().parse().ok()?)?)?;
        rest = &rest[end..];
        if rest.is_empty() {
            return Some(total);
        }
    }
}

/// A year counts as 365.25 days, and a month as 30.44.
fn length_of(span: Span) -> Option<Duration> {
    let calendar = i64::from(span.get_years()) * 31_557_600 + i64::from(span.get_months()) * 2_630_016;
    let rest = span.years(0).months(0).to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Duration::from_secs(calendar.try_into().ok()?).checked_add(rest.try_into().ok()?)
}

/// A duration in its two largest units, the way kubectl shows ages: `45s`, `5m`, `1h30m`, `3d2h`.
pub fn brief(duration: Duration) -> String {
    const UNITS: [(u64, char); 4] = [(86_400, 'd'), (3_600, 'h'), (60, 'm'), (1, 's')];
    let seconds = duration.as_secs();
    let Some(first) = UNITS.iter().position(|(size, _)| seconds >= *size) else {
        return "0s".into();
    };
    let (size, unit) = UNITS[first];
    match UNITS.get(first + 1).map(|(next, unit)| (seconds % size / next, unit)) {
        Some((rest, smaller)) if rest > 0 => format!("{}{unit}{rest}{smaller}", seconds / size),
        _ => format!("{}{unit}", seconds / size),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_and_fractions_name_the_same_second() {
        for text in ["2026-12-25T07:39:05Z", "2026-12-25T08:39:05+01:00", "2026-12-25T07:39:05.999999Z"] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), "2026-12-25T07:39:05Z");
        }
    }

    #[test]
    fn an_endless_wait_ends_at_a_time_that_can_be_read_back() {
        let end = Time::from_unix(1).plus(Duration::MAX);
        assert_eq!(end.to_string().parse(), Ok(end));
    }

    #[test]
    fn a_duration_has_its_parts_in_any_order_and_each_has_a_unit() {
        let read = [
            ("0", 0),
            ("90s", 90),
            ("1h30m", 5_400),
            ("30m1h", 5_400),
            ("1h 30min", 5_400),
            ("1.5h", 5_400),
            ("2 days", 172_800),
            ("1w", 604_800),
            ("1month", 2_630_016),
            ("1y", 31_557_600),
        ];
        for (text, seconds) in read {
            assert_eq!(parse_duration(text), Some(Duration::from_secs(seconds)), "{text}");
        }
        for text in ["", "300", "1h30", "-5s", "5s ago", "5M", "s", "PT5M", "1e9s", "99999999999999999d"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }

    #[test]
    fn durations_show_two_units() {
        let shown = [0, 45, 300, 5_400, 3_601, 266_500].map(|seconds| brief(Duration::from_secs(seconds)));
        assert_eq!(shown, ["0s", "45s", "5m", "1h30m", "1h", "3d2h"]);
    }
}
