//! What the workshop reads and works out, without I/O. `control` runs it in boxes and stores what comes of it.
#![forbid(unsafe_code)]

pub mod credentials;
mod stand_ins;

pub use stand_ins::{CallFate, StandIn, StandInCall};

mod suites;

pub use suites::{
    Case, CaseResult, CaseVerdict, CheckResult, CommandEnd, Comparison, JUDGE_INSTRUCTIONS, Observed,
    PastCall, PastTurn, Report, SUITE_BYTES, SUITE_MANUAL, SentCheck, Suite, junit,
};

mod rights;

pub use rights::{DEFAULT_MODEL, GRANTABLE_TOOLS, HostRight, Rights, RunBudget, SendRight};

mod toml_text;

pub mod findings;
pub mod workflow;
