//! What `up` or a lone edge says once the installation is ready. It asks the edge as any client would.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, bail};
use reqwest::{Client, Method};
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use crate::data_folder::OperatorAccess;
use crate::qr;

/// A start takes a fraction of a second; this is for a slow disk and a long migration.
const READY_WAIT: Duration = Duration::from_secs(120);

/// The key itself is not printed, as this often ends up in a log.
const RECOVERY_REMINDER: &str = "You have not confirmed the recovery key, which brings stored secrets back from a \
                                 backup. Take it under Backups in the settings, or with `rowhouse recovery-key show`.";

pub(super) async fn wait_until_ready(access: &OperatorAccess) -> anyhow::Result<()> {
    wait_for(access, "/readyz").await
}

/// Until all of them answer, though the default image may still be missing.
pub(super) async fn wait_for_services(access: &OperatorAccess) -> anyhow::Result<()> {
    wait_for(access, "/api/v1/image-support").await
}

async fn wait_for(access: &OperatorAccess, path: &str) -> anyhow::Result<()> {
    let deadline = Instant::now() + READY_WAIT;
    loop {
        // A box can start without the broker, so a second question is one that only the broker can answer.
        let both = async {
            call(access, Method::GET, path).await?;
            call(access, Method::GET, "/api/v1/found-keys").await
        };
        match both.await {
            Ok(_) => return Ok(()),
            Err(error) if Instant::now() > deadline => {
                bail!("Rowhouse did not become ready: {error:#}. `rowhouse doctor` checks this machine.")
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
}

pub(super) async fn ask_health(access: &OperatorAccess) -> anyhow::Result<()> {
    call(access, Method::GET, "/healthz").await.map(drop)
}

/// Until the operator has chosen a password, each start prints a new set-up link, which voids the last.
pub(super) async fn print(access: &OperatorAccess, public_url: &Url) -> anyhow::Result<()> {
    let operator = call(access, Method::GET, "/api/v1/me").await?;
    let greeting = if operator["joined"] == true {
        format!("Rowhouse is running at {public_url}")
    } else {
        let id = operator["id"].as_str().context("the edge named no operator")?;
        let invitation = call(access, Method::POST, &format!("/api/v1/members/{id}/invite")).await?;
        let link = invitation["url"].as_str().context("the edge made no set-up link")?;
        let code = qr::for_terminal(link, &std::io::stdout()).unwrap_or_default();
        format!(
            "Rowhouse is running. Open this link to set it up; it works once, and makes you the operator:\n\n  {link}\n{code}"
        )
    };
    // Nobody may be reading, and that is no reason to stop.
    _ = writeln!(std::io::stdout(), "{greeting}");
    if let Ok(backups) = call(access, Method::GET, "/api/v1/backups/status").await
        && (backups["recovery_key"] == "new" || backups["recovery_key"] == "unconfirmed")
    {
        _ = writeln!(std::io::stdout(), "{RECOVERY_REMINDER}");
    }
    Ok(())
}

async fn call(access: &OperatorAccess, method: Method, path: &str) -> anyhow::Result<Value> {
    let client = Client::builder().no_proxy().tls_certs_only([]).timeout(READY_WAIT).build()?;
    let reply =
        client.request(method, format!("{}{path}", access.url)).bearer_auth(&access.token).send().await?;
    let status = reply.status();
    let body: Value = reply.json().await.unwrap_or_default();
    if !status.is_success() {
        bail!("{path} answered {status}: {}", body["detail"].as_str().unwrap_or_default());
    }
    Ok(body)
}
