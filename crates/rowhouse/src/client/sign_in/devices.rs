//! `device`, and this end of `login` through a browser.

use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::api::{Api, Problem};
use crate::client::input::Confirmation;
use crate::client::output::{Printer, cell, remark};

/// The calls in a row that may fail, as the server restarts or a laptop changes networks.
const LAPSES: u32 = 10;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List them
    List,
    /// Let in the command line that shows this code. It then acts as you
    Allow {
        code: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    /// Sign one out, and end what it has open
    Revoke { id: String },
}

#[derive(Deserialize)]
struct Ticket {
    device_code: String,
    user_code: String,
    url: String,
    interval_s: u64,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::List => out.table(
                api.get(&["devices"]).list().await?,
                &["id", "current", "address", "scopes", "last_used_at", "expires_at", "label"],
            ),
            Self::Allow { code, confirmation } => {
                let device: Value =
                    api.post(&["device-requests", "lookup"]).body(json!({"user_code": code})).json().await?;
                let [label, address, scopes] =
                    ["label", "address", "scopes"].map(|field| cell(&device, field));
                confirmation
                    .ask(&format!("Let \"{label}\" at {address} act as you, with the scopes {scopes}?"))?;
                api.post(&["device-decisions"])
                    .body(json!({"user_code": code, "allow": true}))
                    .send()
                    .await?;
                out.done("It is let in.")
            }
            Self::Revoke { id } => {
                api.delete(&["tokens", &id]).send().await?;
                out.done("Signed the device out.")
            }
        }
    }
}

/// It ends when the server says that the code has expired, if not before.
pub(in crate::client) async fn token_from_browser(api: &Api, request: Value) -> Result<Value> {
    let ticket: Ticket = api.post(&["device-requests"]).body(request).json().await?;
    remark(&format!(
        "Open {} in a browser, on any device, and type this code:\n\n  {}\n",
        ticket.url, ticket.user_code
    ));
    remark("Waiting for you to allow it…");
    let mut lapses = 0;
    loop {
        tokio::time::sleep(Duration::from_secs(ticket.interval_s.max(1))).await;
        let call = api.post(&["device-requests", "token"]).body(json!({"device_code": ticket.device_code}));
        match call.json::<Value>().await {
            Ok(outcome) if outcome["token"].is_null() => lapses = 0,
            Ok(mut outcome) => return Ok(outcome["token"].take()),
            Err(error)
                if lapses + 1 >= LAPSES
                    || error.downcast_ref::<Problem>().is_some_and(|it| it.status < 500) =>
            {
                return Err(error);
            }
            Err(_) => lapses += 1,
        }
    }
}
