//! Cron expressions and times, which an agent may write.

use rowhouse_control::schedules::{ScheduleTiming, Timetable};
use rowhouse_control::zones;

/// Noon on 27 March 2027, the day before Europe's clocks change.
const NOW: i64 = 1_806_148_800_000;

/// What is taken has a first time, and each time is later than the last.
pub(crate) fn timing(text: &str) {
    for zone in ["Europe/Berlin", "Australia/Lord_Howe"] {
        for timing in [ScheduleTiming::Cron(text.into()), ScheduleTiming::At(text.into())] {
            let zone = zones::named(zone).expect("a known zone");
            let Ok(timetable) = Timetable::new(&timing, zone, NOW) else { continue };
            let times: Vec<i64> = [NOW].into_iter().chain(timetable.times_after(NOW).take(3)).collect();
            assert!(times.len() > 1 && times.is_sorted_by(|one, next| one < next), "{times:?}");
            assert!(!timetable.describe().is_empty());
        }
    }
}
