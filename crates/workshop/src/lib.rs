//! What the workshop reads and works out, without I/O. `control` runs it in boxes and stores what comes of it.
#![forbid(unsafe_code)]

mod stand_ins;

pub use stand_ins::{CallFate, StandIn, StandInCall};

mod rights;

pub use rights::{DEFAULT_MODEL, GRANTABLE_TOOLS, HostRight, Rights, RunBudget, SendRight};

pub mod workflow;
