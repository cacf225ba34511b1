//! `totp`, and asking for a password and a code.

use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::Subcommand;
use reqwest::Response;
use serde_json::{Value, json};

use crate::client::api::{Api, Call, Problem, fields};
use crate::client::input;
use crate::client::output::{Printer, remark, write};
use crate::qr;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show whether it is on
    Status,
    /// Show a QR code for your app, and turn it on. Your password comes from a prompt or stdin
    On,
    /// Finish an `on` that had no terminal, with the app's code from a prompt or stdin
    Confirm,
    /// Turn it off. Your password and a code come from prompts, or from two lines of stdin
    Off,
    /// Replace your recovery codes. It asks as `off` does
    RecoveryCodes,
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let read =
            async |response: Response| response.json::<Value>().await.map_err(|error| api.unreachable(error));
        match self {
            Self::Status => out.record(
                &api.get(&["me", "sign-in"]).json().await?,
                &["second_factor", "recovery_codes_left"],
            ),
            Self::On => {
                let seed =
                    read(send_with_proof(|| api.post(&["me", "second-factor"]), json!({})).await?).await?;
                if !io::stdin().is_terminal() {
                    remark("Give this to your authenticator app, and its code to `rowhouse totp confirm`.");
                    return out.field(&seed, "uri");
                }
                show_seed(&seed)?;
                confirm(api, out).await
            }
            Self::Confirm => confirm(api, out).await,
            Self::Off => {
                send_with_proof(|| api.post(&["me", "second-factor", "removal"]), json!({})).await?;
                out.done("Your password alone signs you in now.")
            }
            Self::RecoveryCodes => {
                let renewed = send_with_proof(|| api.post(&["me", "recovery-codes"]), json!({})).await?;
                show_recovery_codes(&read(renewed).await?, out)
            }
        }
    }
}

/// Adds the password to `body`, and a code: from the second line of stdin, or from a prompt if one is needed.
pub(in crate::client) async fn send_with_proof<'a>(
    call: impl Fn() -> Call<'a>,
    body: Value,
) -> Result<Response> {
    let typed = input::secret("Password: ")?;
    let mut lines = typed.lines();
    let mut body =
        fields([body, json!({"password": lines.next().unwrap_or_default(), "code": lines.next()})]);
    let lacks_code =
        |error: &anyhow::Error| error.downcast_ref::<Problem>().is_some_and(|it| it.code == "code_needed");
    match call().body(body.clone()).send().await {
        Err(error) if lacks_code(&error) && io::stdin().is_terminal() => {
            body["code"] = input::line("Code from your app, or a recovery code: ")?.into();
            call().body(body).send().await
        }
        Err(error) if lacks_code(&error) => Err(error.context("The second line of stdin is missing")),
        result => result,
    }
}

fn show_seed(seed: &Value) -> Result<()> {
    let picture = qr::draw(seed["uri"].as_str().unwrap_or_default()).unwrap_or_default() + "\n";
    write(io::stderr(), picture.as_bytes())?;
    remark(&format!(
        "Scan it with your authenticator app, or type in {}",
        seed["seed"].as_str().unwrap_or_default()
    ));
    Ok(())
}

async fn confirm(api: &Api, out: Printer) -> Result<()> {
    let code =
        if io::stdin().is_terminal() { input::line("Code from your app: ")? } else { input::all_of_stdin()? };
    show_recovery_codes(&api.put(&["me", "second-factor"]).body(json!({"code": code})).json().await?, out)
}

fn show_recovery_codes(codes: &Value, out: Printer) -> Result<()> {
    remark("Keep these recovery codes apart from your phone. Each stands in for the app once.");
    let all = codes["recovery_codes"].as_array().into_iter().flatten().filter_map(Value::as_str);
    out.result(codes, &all.collect::<Vec<_>>().join("\n"))
}
