//! Single sign-on, second factors and devices.

mod devices;
mod second_factor;
mod sso;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

pub(super) use self::devices::token_from_browser;
pub(super) use self::second_factor::send_with_proof;
use super::api::{Api, fields, unless_empty};
use super::output::{Printer, remark};
use super::times;

pub(super) const TOKEN_COLUMNS: [&str; 6] =
    ["id", "scopes", "created_at", "last_used_at", "expires_at", "label"];

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the browsers and command lines that are signed in as you, and let one in or sign one out
    #[command(subcommand)]
    Device(devices::Command),
    /// Ask for a code from an authenticator app besides your password
    #[command(subcommand)]
    Totp(second_factor::Command),
    /// Let members sign in through an OpenID Connect provider
    #[command(subcommand)]
    Sso(sso::Command),
    /// Print a link that resets a member's password and second factor. Only in the server's own shell
    ResetPassword {
        /// A name, or ORG/NAME for a member of another org
        member: String,
    },
}

/// What a new token is limited to.
#[derive(Args)]
pub(crate) struct Terms {
    /// Limit the token; may be repeated [default: all]
    #[arg(long = "scope", value_name = "SCOPE", value_delimiter = ',', value_parser = ["read", "chat", "box", "all"])]
    scopes: Vec<String>,
    /// Let the token expire after this long, such as 12h or 90d
    #[arg(long = "for", value_name = "TIME", value_parser = times::seconds)]
    expires_in_s: Option<i64>,
}

impl Terms {
    pub(super) fn with(self, request: Value) -> Value {
        fields([request, json!({"scopes": unless_empty(self.scopes), "expires_in_s": self.expires_in_s})])
    }
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Device(command) => command.run(api, out).await,
            Self::Totp(command) => command.run(api, out).await,
            Self::Sso(command) => command.run(api, out).await,
            Self::ResetPassword { member } => {
                let (org, name) =
                    member.split_once('/').map_or((None, &*member), |(org, name)| (Some(org), name));
                let link =
                    api.post(&["password-resets"]).body(json!({"member": name, "org": org})).json().await?;
                remark(&format!(
                    "Give this link to {name}, and to nobody else. It works once, within an hour."
                ));
                out.field(&link, "url")
            }
        }
    }
}
