//! The flags that adding and changing a schedule share.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::client::announce::Announce;
use crate::client::api::fields;
use crate::client::times;
use crate::client::workflows::Inputs;

#[derive(Args)]
pub(crate) struct Settings {
    /// Minute, hour, day, month and weekday, such as '0 9 * * 1-5'
    #[arg(long, value_name = "CRON", conflicts_with_all = ["every", "at"])]
    cron: Option<String>,
    /// A length of time, such as 30m, 6h or 2d
    #[arg(long, value_name = "TIME", value_parser = minutes, conflicts_with = "at")]
    every: Option<i64>,
    /// Run once: 2027-01-08T09:00, 'friday 09:00' or 'in 20m'
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// The IANA zone that its times are in [default: yours]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    announce: Announce,
    /// How long a run may take [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = minutes)]
    limit: Option<i64>,
}

impl Settings {
    /// With the fields of `more` that are set.
    pub(super) fn body(self, more: Value) -> Result<Value> {
        let when = [("cron", json!(self.cron)), ("every_minutes", json!(self.every)), ("at", json!(self.at))];
        let when =
            when.into_iter().find(|(_, value)| !value.is_null()).map(|(kind, value)| json!({ kind: value }));
        self.announce.added_to(fields([
            more,
            json!({"when": when, "time_zone": self.tz, "limit_minutes": self.limit}),
            json!({"inputs": self.inputs.into_value()}),
        ]))
    }
}

fn minutes(text: &str) -> Result<i64, &'static str> {
    let seconds = times::seconds(text)?;
    if seconds % 60 == 0 { Ok(seconds / 60) } else { Err("write whole minutes, like 5m, 1h30m or 2d") }
}
