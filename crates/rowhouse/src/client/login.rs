//! `login`, `logout`, `password` and `whoami`.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::api::{Api, Problem, fields};
use super::connection::{self, Connection, TOKEN_VARIABLE, URL_VARIABLE};
use super::output::{Printer, remark};
use super::sign_in::{self, Terms};
use super::{Options, input};
use crate::data_folder::DataFolder;

#[derive(Args)]
pub(crate) struct Login {
    /// The server [default: ROWHOUSE_URL, the last login's, or the one on this machine]
    url: Option<String>,
    /// Show a code to type in any signed-in browser. This is the default on a terminal
    #[arg(long, conflicts_with_all = ["name", "with_password", "with_token"])]
    with_browser: bool,
    /// Sign in with your password and any code: at prompts, or on two lines of stdin
    #[arg(long)]
    with_password: bool,
    /// Your name; it implies --with-password
    #[arg(long)]
    name: Option<String>,
    /// Sign in with an API token, from a prompt or from stdin
    #[arg(long, conflicts_with_all = ["name", "with_password", "scopes", "expires_in_s"])]
    with_token: bool,
    #[command(flatten)]
    terms: Terms,
}

impl Login {
    pub(super) async fn run(self, options: &Options, data: Option<&Path>, out: Printer) -> Result<()> {
        let url = self.url.or_else(|| connection::variable(URL_VARIABLE)).or_else(|| known_url(data));
        let url =
            url.context("No server is known yet. Name one: `rowhouse login https://rowhouse.example.com`.")?;
        let parsed = connection::parse_url(&url)?;
        if parsed.scheme() == "http" && !connection::is_loopback(&parsed) {
            remark("This address is plain HTTP: others on the network can read what you send.");
        }
        let token = if self.with_token {
            input::secret("Token: ")?.trim().to_owned()
        } else {
            let api = Api::new(Connection { url: url.clone(), token: String::new() }, options)?;
            let label = format!("rowhouse login on {}", rustix::system::uname().nodename().to_string_lossy());
            let request = self.terms.with(json!({"label": label}));
            let wants_password = self.with_password || self.name.is_some();
            let new = if self.with_browser || !wants_password && io::stdin().is_terminal() {
                sign_in::token_from_browser(&api, request).await?
            } else {
                token_for_password(&api, self.name, options, request).await?
            };
            new["token"].as_str().unwrap_or_default().to_owned()
        };
        let login = Connection { url, token };
        let api = Api::new(login.clone(), options)?;
        let me = me(&api).await?;
        connection::save(&login)?;
        remark(&format!("Signed in to {} as {}.", api.server(), me["name"].as_str().unwrap_or_default()));
        if data.is_some() || connection::variable(TOKEN_VARIABLE).is_some() {
            remark(&format!(
                "Commands use this login only without {TOKEN_VARIABLE}, ROWHOUSE_DATA and --data."
            ));
        }
        out.result(&me, "")
    }
}

fn known_url(data: Option<&Path>) -> Option<String> {
    let found = match data {
        Some(data) => connection::as_operator(data.to_owned()).ok(),
        None => connection::saved().ok().flatten(),
    };
    Some(found.or_else(|| DataFolder::default_path().and_then(connection::as_operator).ok())?.url)
}

async fn token_for_password(
    api: &Api,
    name: Option<String>,
    options: &Options,
    request: Value,
) -> Result<Value> {
    ensure!(
        name.is_some() || io::stdin().is_terminal(),
        "Your name is missing. Give it with --name, or use --with-token or --with-browser."
    );
    let name = name.map_or_else(|| input::line("Name: "), Ok)?;
    let body = fields([request, json!({"name": name, "org": options.org})]);
    sign_in::send_with_proof(|| api.post(&["login"]), body)
        .await?
        .json()
        .await
        .map_err(|error| api.unreachable(error))
}

pub(super) async fn logout(options: &Options) -> Result<()> {
    let Some(login) = connection::saved()? else {
        remark("No login is saved.");
        return Ok(());
    };
    let revoked = Api::new(login, options)?.delete(&["session"]).send().await;
    connection::forget()?;
    match revoked {
        Err(error) if error.downcast_ref::<Problem>().is_none_or(|problem| problem.status != 401) => {
            Err(error
                .context("The login is forgotten, but its token still works until `rowhouse token revoke`"))
        }
        _ => {
            remark("Signed out.");
            Ok(())
        }
    }
}

pub(super) async fn change_password(api: &Api) -> Result<()> {
    let (current, new) = if io::stdin().is_terminal() {
        let (current, new) = (input::secret("Current password: ")?, input::secret("New password: ")?);
        ensure!(new == input::secret("Once more: ")?, "The two new passwords differ. Try again.");
        (current, new)
    } else {
        match input::all_of_stdin()?.lines().collect::<Vec<_>>()[..] {
            [current, new] => (current.to_owned(), new.to_owned()),
            _ => bail!("Stdin does not have two lines. Give your current password, and then the new one."),
        }
    };
    api.put(&["me", "password"]).body(json!({"current": current, "new": new})).send().await?;
    remark("Your password is changed, and your browsers are signed out.");
    Ok(())
}

pub(super) async fn whoami(api: &Api, out: Printer) -> Result<()> {
    out.record(&me(api).await?, &["name", "role", "operator", "org", "team", "server"])
}

pub(super) async fn name(api: &Api) -> Result<String> {
    Ok(me(api).await?["name"].as_str().unwrap_or_default().to_owned())
}

async fn me(api: &Api) -> Result<Value> {
    let mut me: serde_json::Map<_, _> = api.get(&["me"]).json().await?;
    me.remove("csrf_token");
    me.insert("server".to_owned(), api.server().into());
    Ok(me.into())
}
