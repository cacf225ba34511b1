//! Why something cannot be done with a schedule.

use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum ScheduleError {
    Running,
    /// The tool was asked for a new one during an unattended run.
    Unattended,
    /// The tool was asked to remove one that a person has made or changed.
    NotTheAgents,
    TooOften {
        minutes: u32,
    },
    /// Holds what the tool lacks.
    BadCall(&'static str),
}

impl ScheduleError {
    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        use ErrorKind as Kind;
        let of = |kind, code, cause: &str, remedy: &str| {
            Explanation { kind, code, cause: cause.into(), remedy: remedy.into() }
        };
        match self {
            Self::Running => of(Kind::Conflict, "schedule_running",
                "A run of this schedule is waiting or going on, and two never overlap.",
                "Wait for it to end, or stop it in its conversation or on its page."),
            Self::Unattended => of(Kind::Forbidden, "forbidden",
                "No schedule can be added while an unattended run is going on in this box.",
                "Tell your member, who can add it on the Schedules page, or ask you again afterwards."),
            Self::NotTheAgents => of(Kind::Forbidden, "forbidden",
                "Your member has made or changed this schedule, so only they can remove it.",
                "Tell them that they can do so on the Schedules page."),
            Self::TooOften { minutes } => of(Kind::Invalid, "invalid",
                &format!("The runs of a schedule that an agent adds must be at least {minutes} minutes apart."),
                "Have it run less often, or tell your member to add it on the Schedules page."),
            Self::BadCall(needed) => of(Kind::Invalid, "invalid",
                &format!("The tool needs {needed}."),
                r#"Call it like {"action": "add", "name": "News", "prompt": "Sum up the news.", "cron": "0 9 * * 1-5"}."#),
        }
    }
}

impl From<ScheduleError> for Error {
    fn from(error: ScheduleError) -> Self {
        Self::Schedule(error)
    }
}
