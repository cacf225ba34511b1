//! When a schedule runs.

use std::ops::RangeInclusive;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds};
use jiff::tz::TimeZone;
use rowhouse_store::ScheduleRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Caller;
use crate::time::DAY;
use crate::{Control, Error, Result, Timestamp, fields, zones};

const MINUTE: i64 = 60_000;

/// Up to a year.
const EVERY_MINUTES: RangeInclusive<u32> = 1..=366 * 24 * 60;

const CRON_CHARS: usize = 200;

const PREVIEWED: usize = 5;

const WEEKDAYS: &str = "Monday, Tuesday, Wednesday, Thursday, and Friday";

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleTiming {
    /// Five fields: minute, hour, day of the month, month and weekday, as in `0 9 * * 1-5`.
    Cron(String),
    /// Counted from when it is set, whatever the clocks on the wall do.
    EveryMinutes(u32),
    /// Once: `2027-01-08T09:00`, the same with an offset, `friday 09:00` or `in 20m`.
    At(String),
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSchedulePreview {
    when: ScheduleTiming,
    /// By default, yours.
    time_zone: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct SchedulePreview {
    /// The timing, in English.
    description: String,
    time_zone: String,
    /// Of the next five runs at most.
    times: Vec<Timestamp>,
}

/// A timing that has been checked, in its zone.
pub struct Timetable {
    rule: Rule,
    zone: TimeZone,
}

enum Rule {
    /// With its text.
    Cron(Box<Cron>, String),
    Every {
        minutes: u32,
        from: i64,
    },
    Once(i64),
}

impl Control {
    pub fn preview_schedule(&self, caller: &Caller, new: NewSchedulePreview) -> Result<SchedulePreview> {
        let (named, now) = (new.time_zone.as_deref().map(zones::named).transpose()?, self.clock.now());
        let timetable = Timetable::new(&new.when, named.unwrap_or_else(|| zones::of(caller.member())), now)?;
        Ok(SchedulePreview {
            description: timetable.describe(),
            time_zone: zones::name(&timetable.zone).to_owned(),
            times: timetable.times_after(now).take(PREVIEWED).map(Timestamp).collect(),
        })
    }
}

impl Timetable {
    /// It has a time after `now`. Times are milliseconds since 1970.
    pub fn new(timing: &ScheduleTiming, zone: TimeZone, now: i64) -> Result<Self> {
        let rule = match timing {
            ScheduleTiming::Cron(text) => cron(text)?,
            ScheduleTiming::EveryMinutes(minutes) => {
                Rule::Every { minutes: fields::within("every_minutes", *minutes, EVERY_MINUTES)?, from: now }
            }
            ScheduleTiming::At(text) => Rule::Once(zones::future_time("at", text, &zone, now)?),
        };
        let timetable = Self { rule, zone };
        match timetable.next_after(now) {
            Some(_) => Ok(timetable),
            None => Err(Error::invalid("cron", "must name a day that will come")),
        }
    }

    pub(crate) fn of(row: &ScheduleRow) -> Self {
        let rule = match (&row.cron, row.every_minutes) {
            // One that can no longer be read has had its last run, and holds up no other.
            (Some(text), _) => cron(text).unwrap_or(Rule::Once(row.anchor)),
            (None, Some(minutes)) => Rule::Every { minutes, from: row.anchor },
            (None, None) => Rule::Once(row.anchor),
        };
        Self { rule, zone: zones::stored(&row.time_zone) }
    }

    pub(super) fn store_in(self, row: &mut ScheduleRow) {
        (row.cron, row.every_minutes, row.anchor) = match self.rule {
            Rule::Cron(_, text) => (Some(text), None, row.created_at),
            Rule::Every { minutes, from } => (None, Some(minutes), from),
            Rule::Once(at) => (None, None, at),
        };
    }

    pub(super) fn next_after(&self, time: i64) -> Option<i64> {
        match self.rule {
            Rule::Cron(ref cron, _) => {
                // From a whole second, as a fraction could be carried into the answer.
                let from = zones::local(time - time.rem_euclid(1000), &self.zone);
                Some(cron.find_next_occurrence(&from, false).ok()?.timestamp().as_millisecond())
            }
            Rule::Every { minutes, from } => {
                let period = i64::from(minutes.max(1)) * MINUTE;
                Some(time - (time - from).rem_euclid(period) + period)
            }
            Rule::Once(at) => Some(at),
        }
        .filter(|next| *next > time)
    }

    pub fn times_after(&self, time: i64) -> impl Iterator<Item = i64> {
        std::iter::successors(self.next_after(time), |last| self.next_after(*last))
    }

    /// A cron expression has the same times on each of its days, so two days show every gap that is shorter than one.
    pub(super) fn keeps_apart(&self, minutes: u32, now: i64) -> bool {
        let mut times = self.times_after(now);
        let Some(first) = times.next() else { return true };
        let mut last = first;
        times
            .take_while(|time| time - first <= 2 * DAY)
            .all(|time| time - std::mem::replace(&mut last, time) >= i64::from(minutes) * MINUTE)
    }

    pub(super) fn timing(&self) -> ScheduleTiming {
        match self.rule {
            Rule::Cron(_, ref text) => ScheduleTiming::Cron(text.clone()),
            Rule::Every { minutes, .. } => ScheduleTiming::EveryMinutes(minutes),
            Rule::Once(at) => {
                ScheduleTiming::At(zones::local(at, &self.zone).strftime("%FT%T%:z").to_string())
            }
        }
    }

    pub fn describe(&self) -> String {
        match self.rule {
            Rule::Cron(ref cron, _) => cron.describe().trim_end_matches('.').replace(WEEKDAYS, "weekdays"),
            Rule::Every { minutes, .. } => {
                let whole = [(24 * 60, "day"), (60, "hour")]
                    .into_iter()
                    .find(|(size, _)| minutes.is_multiple_of(*size));
                match whole.map_or((minutes, "minute"), |(size, unit)| (minutes / size, unit)) {
                    (1, unit) => format!("Every {unit}"),
                    (count, unit) => format!("Every {count} {unit}s"),
                }
            }
            Rule::Once(at) => format!("Once, on {}", zones::local(at, &self.zone).strftime("%a %F at %H:%M")),
        }
    }
}

/// As in Vixie cron, a time of day that is named runs once on a day when the clocks change, and a wildcard or a
/// step goes on at its pace.
fn cron(text: &str) -> Result<Rule> {
    let text = fields::line("cron", &text.split_whitespace().collect::<Vec<_>>().join(" "), CRON_CHARS)?;
    let parser =
        CronParser::builder().seconds(Seconds::Disallowed).fixed_time_rule(FixedTimeRule::NoWildcard);
    match parser.build().parse(&text) {
        Ok(cron) => Ok(Rule::Cron(Box::new(cron), text)),
        Err(error) => {
            let (form, why) =
                ("minute, hour, day, month and weekday, as in `0 9 * * 1-5`", error.to_string());
            Err(Error::invalid("cron", format!("must be {form} ({})", why.trim_end_matches('.'))))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn timetable(timing: ScheduleTiming, zone: &str, now: &str) -> Result<(Timetable, i64)> {
        let now = now.parse::<jiff::Timestamp>().unwrap().as_millisecond();
        Ok((Timetable::new(&timing, zones::named(zone)?, now)?, now))
    }

    fn by_cron(text: &str) -> Result<(Timetable, i64)> {
        timetable(ScheduleTiming::Cron(text.into()), "UTC", "2027-01-01T00:00:00.5Z")
    }

    #[test]
    fn a_named_time_runs_once_when_the_clocks_change_and_a_step_keeps_its_pace() {
        let (autumn, spring) = ("2026-11-01T00:10-04:00", "2027-03-14T00:10-05:00");
        for (cron, after, expected) in [
            ("30 1 * * *", autumn, "01 01:30-04:00, 02 01:30-05:00, 03 01:30-05:00"),
            ("30 1,13 * * *", autumn, "01 01:30-04:00, 01 13:30-05:00, 02 01:30-05:00"),
            ("30 1 * * *", "2026-11-01T01:10-05:00", "02 01:30-05:00, 03 01:30-05:00, 04 01:30-05:00"),
            ("0 * * * *", autumn, "01 01:00-04:00, 01 01:00-05:00, 01 02:00-05:00"),
            ("30 2 * * *", spring, "14 03:00-04:00, 15 02:30-04:00, 16 02:30-04:00"),
            ("0 2,3 * * *", spring, "14 03:00-04:00, 15 02:00-04:00, 15 03:00-04:00"),
            ("0 * * * *", spring, "14 01:00-05:00, 14 03:00-04:00, 14 04:00-04:00"),
        ] {
            let (table, now) =
                timetable(ScheduleTiming::Cron(cron.into()), "America/New_York", after).unwrap();
            let shown = |time| zones::local(time, &table.zone).strftime("%d %R%:z").to_string();
            let times: Vec<String> = table.times_after(now).take(3).map(shown).collect();
            assert_eq!(times.join(", "), expected, "{cron} after {after}");
        }
    }

    #[test]
    fn an_interval_keeps_to_its_beat_however_late_a_run_is() {
        let (table, now) = timetable(ScheduleTiming::EveryMinutes(90), "UTC", "2027-01-01T00:07Z").unwrap();
        let next = |after: i64| (table.next_after(now + after * MINUTE).unwrap() - now) / MINUTE;
        assert_eq!([0, 89, 90, 1000].map(next), [90, 90, 180, 1080]);
        assert_eq!(table.describe(), "Every 90 minutes");
    }

    #[test]
    fn what_never_runs_or_names_seconds_is_refused() {
        for text in ["", "daily", "* * * * * *", "61 * * * *", "*/0 * * * *", "0 0 30 2 *", "@reboot"] {
            assert!(by_cron(text).is_err(), "{text}");
        }
        assert!(by_cron("@daily").is_ok());
        assert_eq!(by_cron(" 0\t9 * * mon-fri").unwrap().0.describe(), "At 09:00, on weekdays");
    }

    #[test]
    fn a_short_gap_is_found_wherever_it_hides() {
        let keeps_apart = |text| by_cron(text).map(|(table, now)| table.keeps_apart(15, now)).unwrap();
        assert!(["*/15 * * * *", "0 9 * * 1-5", "0 0 29 2 *"].into_iter().all(keeps_apart));
        assert!(
            !["* * * * *", "*/25 * * * *", "0,59 0,23 * * *", "0,1 9 29 2 *"].into_iter().any(keeps_apart)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn whatever_is_taken_has_a_description_and_whole_minutes(text in "([0-9*]{1,2}([-,/#LW][0-9]{0,2})? |\\* ){5}") {
            if let Ok((table, now)) = by_cron(&text) {
                prop_assert!(!table.describe().is_empty());
                prop_assert!(table.times_after(now).take(3).all(|time| time % MINUTE == 0));
            }
        }
    }
}
