//! Sending a message that the server may hold for a credential in it.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use clap::Args;
use rowhouse_workshop::credentials;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::api::{Api, Call, Problem};
use super::input;
use super::output::remark;

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct Holding {
    /// Send the message even if something in it looks like a credential
    #[arg(long)]
    as_is: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct HeldCredential {
    kind: String,
    start: usize,
    end: usize,
    secret: Option<Suggestion>,
    why_not: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct Suggestion {
    name: String,
    scope: String,
    hosts: Vec<String>,
    header: String,
    preset: Option<String>,
}

impl Holding {
    /// Sends `body` by `call`. If its `text` is held, a person is asked what to do, and a script fails.
    pub(super) async fn send<'a, T: DeserializeOwned>(
        self,
        api: &Api,
        call: impl Fn() -> Call<'a>,
        mut body: Value,
    ) -> Result<T> {
        body["as_is"] = self.as_is.into();
        loop {
            let mut error = match call().body(body.clone()).json().await {
                Err(error) => error,
                sent => return sent,
            };
            let Some(problem) = error.downcast_mut::<Problem>().filter(|it| !it.credentials.is_empty())
            else {
                return Err(error);
            };
            problem.remedy =
                "Store it with `rowhouse secret set` and write its `$NAME` instead, or add --as-is.".into();
            if !io::stdin().is_terminal() {
                return Err(error);
            }
            remark(&problem.detail);
            let held = problem.credentials.clone();
            held.iter().filter_map(|it| it.why_not.as_deref()).for_each(remark);
            let can_store = held.iter().any(|it| it.secret.is_some());
            let first = if can_store { "[s]tore it as a secret and send, " } else { "" };
            let answer =
                input::line(&format!("{first}send [w]ithout it, send [a]s it is, or [N]ot at all? "))?;
            let text = body["text"].as_str().unwrap_or_default();
            let changed = match answer.to_lowercase().as_str() {
                "s" if can_store => rewritten(Some(api), text, held).await.map(|text| ("text", json!(text))),
                "w" => rewritten(None, text, held).await.map(|text| ("text", json!(text))),
                "a" => Ok(("as_is", json!(true))),
                _ => return Err(error),
            };
            match changed {
                Ok((field, value)) => body[field] = value,
                // The message is held again, and so is not lost.
                Err(error) => remark(&format!("{error:#}")),
            }
        }
    }
}

/// The text without its credentials. With `store_at`, those that can be secrets are made so, and named in it.
async fn rewritten(store_at: Option<&Api>, text: &str, held: Vec<HeldCredential>) -> Result<String> {
    let mut pairs = Vec::new();
    for HeldCredential { kind, start, end, secret, .. } in held {
        let value: String = text.chars().take(end).skip(start).collect();
        ensure!(!value.is_empty(), "The server points at nothing in the message.");
        let by = match store_at.zip(secret) {
            Some((api, secret)) => format!("${}", store(api, &kind, &value, secret).await?),
            None => credentials::REMOVED.to_owned(),
        };
        pairs.push((value, by));
    }
    let pairs = pairs.iter().map(|(value, by)| (value.as_str(), by.clone()));
    Ok(credentials::replace(text, pairs.collect()))
}

/// Gives its name.
async fn store(api: &Api, kind: &str, value: &str, secret: Suggestion) -> Result<String> {
    let ask = |question: &str, usual: &str| {
        let answer = input::line(&format!("{question} [{usual}]: "));
        answer.map(|answer| if answer.is_empty() { usual.to_owned() } else { answer })
    };
    let Suggestion { name, scope, hosts, header, preset } = secret;
    let name = ask(&format!("Name for {kind}"), &name)?.trim_start_matches('$').to_owned();
    let existing: Vec<Value> = api.get(&["secrets"]).list().await?;
    if existing.iter().any(|it| it["name"] == name && it["scope"] == scope) {
        input::Confirmation::default().ask(&format!("Replace the secret {name}?"))?;
    }
    let hosts = ask("Hosts that it may go to", &hosts.join(" "))?;
    let hosts: Vec<_> = hosts.split([' ', ',']).filter(|host| !host.is_empty()).collect();
    ensure!(!hosts.is_empty(), "A secret needs a host. Name one, such as `api.example.com`.");
    let secret =
        json!({ "value": value, "scope": scope, "hosts": hosts, "header": header, "preset": preset });
    api.put(&["secrets", &name]).body(secret).send().await?;
    remark(&format!("Stored the secret {name}."));
    Ok(name)
}
