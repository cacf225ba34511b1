//! Lengths of time and moments, as people write them in arguments.

use clap::Args;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde_json::{Value, json};

use super::api::fields;

/// How long a rule or a policy lasts.
#[derive(Args)]
pub(crate) struct Lifetime {
    /// Let it expire after this long, such as 30m, 1h or 7d
    #[arg(long = "for", value_name = "TIME", value_parser = seconds)]
    seconds: Option<i64>,
    /// Make it good for only so many uses
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    uses: Option<u32>,
}

impl Lifetime {
    pub(super) fn body(&self) -> Value {
        fields([json!({"expires_in_s": self.seconds, "uses": self.uses})])
    }
}

fn length(text: &str) -> Option<SignedDuration> {
    let length = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    (length.as_secs() > 0).then_some(length)
}

pub(super) fn seconds(text: &str) -> Result<i64, &'static str> {
    length(text).map(|length| length.as_secs()).ok_or("write a length of time like 30m, 1h or 7d")
}

/// A time with an offset, a date or a time in the local zone, or a length of time before now.
pub(super) fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let local = || text.parse::<DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok();
    text.parse()
        .ok()
        .or_else(|| Some(local()?.timestamp()))
        .or_else(|| Timestamp::now().checked_sub(length(text)?).ok())
        .ok_or("write a time like 2026-03-01, 2026-03-01T09:30:00Z, or 24h for so long ago")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_and_moments_are_read_as_people_write_them() {
        for (text, expected) in
            [("90s", 90), ("30m", 1800), ("1h30m", 5400), ("2 days", 172_800), ("1w", 604_800)]
        {
            assert_eq!(seconds(text), Ok(expected), "{text}");
        }
        for text in ["", "10", "0s", "-1h", "1 month", "soon", "99999999999999999999d"] {
            assert!(seconds(text).is_err(), "{text}");
        }
        assert_eq!(moment("2026-03-01T09:30:00+02:00").unwrap().to_string(), "2026-03-01T07:30:00Z");
        assert!(moment("2026-03-01").unwrap() < moment("2026-03-01 09:30").unwrap());
        assert!(moment("2d").unwrap() < moment("24h").unwrap());
        assert!(moment("yesterday").is_err());
    }
}
