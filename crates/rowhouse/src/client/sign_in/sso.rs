//! `sso`.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Args, Subcommand};
use serde_json::{Value, json};

use crate::client::api::{Api, fields, unless_empty};
use crate::client::input::{self, Confirmation};
use crate::client::output::{Printer, cell, remark};
use crate::client::times;

/// How long `check` waits for the last answer, and how often it looks.
const CHECK_WAIT: Duration = Duration::from_secs(600);
const CHECK_PAUSE: Duration = Duration::from_millis(250);

const SHOWN: [&str; 10] = [
    "label",
    "issuer",
    "client_id",
    "has_secret",
    "extra_scopes",
    "groups_claim",
    "check_every_s",
    "accounts",
    "unchecked",
    "trouble",
];

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Set the org's provider. The client secret comes from a prompt or stdin, and may be empty
    Set(Provider),
    /// Show the provider, and the redirect URI to register there
    Show,
    /// Remove the provider, and sign its members out
    Remove(Confirmation),
    /// Give a group or a verified email domain a role in the team, or in the one that --team names
    #[command(group(ArgGroup::new("who").required(true)))]
    Map {
        /// Exactly as the provider writes it
        #[arg(long, group = "who")]
        group: Option<String>,
        #[arg(long, group = "who")]
        domain: Option<String>,
        #[arg(long, default_value = "member", value_parser = ["owner", "admin", "member", "viewer"])]
        role: String,
    },
    /// List the rules that `map` made
    Rules,
    /// Remove a rule
    Unmap { id: String },
    /// Ask the provider about every member now
    Check,
}

#[derive(Args)]
pub(crate) struct Provider {
    /// Such as https://id.example.com
    issuer: String,
    #[arg(long, value_name = "ID")]
    client_id: String,
    /// Keep the stored secret, if the issuer and the client are the same
    #[arg(long)]
    keep_secret: bool,
    /// Completes "Sign in with …"
    #[arg(long)]
    label: Option<String>,
    /// A further scope to ask for; may be repeated
    #[arg(long = "scope", value_name = "SCOPE")]
    extra_scopes: Vec<String>,
    /// The claim that lists a person's groups [default: groups]
    #[arg(long, value_name = "CLAIM")]
    groups_claim: Option<String>,
    /// How often each member is checked again [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = times::seconds)]
    check_every: Option<i64>,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Set(provider) => show(&api.put(&["sso"]).body(provider.body()?).json().await?, out),
            Self::Show => show(&api.get(&["sso"]).json().await?, out),
            Self::Remove(confirmation) => {
                confirmation.ask("Sign out everyone who uses single sign-on, and revoke their tokens?")?;
                api.delete(&["sso"]).send().await?;
                out.done("Removed the identity provider.")
            }
            Self::Map { group, domain, role } => {
                let kind = if group.is_some() { "group" } else { "domain" };
                let rule = json!({"kind": kind, "value": group.or(domain), "role": role});
                let rule: Value = api.post(&["sso", "rules"]).body(rule).json().await?;
                remark(&format!("They get the role {role} in the team {}.", cell(&rule, "team")));
                out.field(&rule, "id")
            }
            Self::Rules => {
                let rules = api.get(&["sso"]).json::<Value>().await?["rules"].take();
                out.table(serde_json::from_value(rules)?, &["id", "kind", "value", "team", "role"])
            }
            Self::Unmap { id } => {
                api.delete(&["sso", "rules", &id]).send().await?;
                out.done("Removed the rule. It reaches each member at their next check.")
            }
            Self::Check => check(api, out).await,
        }
    }
}

impl Provider {
    fn body(self) -> Result<Value> {
        let secret = (!self.keep_secret).then(|| input::secret("Client secret: ")).transpose()?;
        Ok(fields([json!({
            "issuer": self.issuer,
            "client_id": self.client_id,
            "client_secret": secret,
            "label": self.label,
            "extra_scopes": unless_empty(self.extra_scopes),
            "groups_claim": self.groups_claim,
            "check_every_s": self.check_every,
        })]))
    }
}

fn show(settings: &Value, out: Printer) -> Result<()> {
    remark(&format!("The redirect URI to register is {}", cell(settings, "redirect_uri")));
    if settings["provider"].is_null() {
        remark("No identity provider is set. Set one with `rowhouse sso set`.");
    } else if settings["rules"] == json!([]) {
        remark("Nobody is let in yet. Add a rule with `rowhouse sso map`.");
    }
    if out.json || settings["provider"].is_null() {
        out.result(settings, "")
    } else {
        out.record(&settings["provider"], &SHOWN)
    }
}

async fn check(api: &Api, out: Printer) -> Result<()> {
    api.post(&["sso", "checks"]).send().await?;
    remark("Asking the identity provider…");
    let give_up = Instant::now() + CHECK_WAIT;
    while Instant::now() < give_up {
        let provider = api.get(&["sso"]).json::<Value>().await?["provider"].take();
        if provider["checks_due"].as_u64().unwrap_or_default() == 0 {
            let [unchecked, trouble] = ["unchecked", "trouble"].map(|field| cell(&provider, field));
            ensure!(provider["unchecked"] == 0, "Members who could not be checked: {unchecked}. {trouble}");
            return out.done("Every member is checked. The audit log shows what changed.");
        }
        tokio::time::sleep(CHECK_PAUSE).await;
    }
    bail!("The checks go on. `rowhouse sso show` tells how they went.")
}
