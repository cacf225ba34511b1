//! Real programs in a real box, with no proxy or certificate settings of their own.
//!
//! Each reaches a host that has no secret, whose TLS the broker passes through, and one that has, whose TLS it
//! intercepts. That one must see the real secret. Every stack checks as it ends that no home holds it.

mod clients;
pub(crate) mod git;
pub(crate) mod packages;

use std::path::{Path, PathBuf};
use std::process::Command;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use rowhouse_testkit::{Client, PLANTED, Plan, Seen, Site, Stack, World, needs};
use serde_json::json;

/// Where a box sees [`fetched`]. A checkout may be in `/tmp`, which cannot be shown.
const SHOWN: &str = "/mnt";

pub(crate) fn secret() -> String {
    format!("{PLANTED}-token")
}

/// The folder in which `cargo xtask test` has put `name`.
pub(crate) fn fetched(name: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    needs(&format!("target/tmp/{name}, which `cargo xtask test` fetches"), folder.is_dir()).then_some(folder)
}

pub(crate) fn showing(world: &World, folder: &Path) -> Plan {
    world.plan().mount(folder, SHOWN).args(["--show", SHOWN])
}

/// A member who may reach any public host, and has [`secret`] for `host` under `name`.
pub(crate) async fn member_with_a_secret(stack: &Stack, name: &str, host: &str) -> Client {
    let bob = stack.add_member("bob").await;
    let settings = json!({"scope": "member", "mode": "open", "approver": null, "locked": false});
    bob.put("/api/v1/egress/settings", settings).await.ok();
    bob.put(&format!("/api/v1/secrets/{name}"), json!({"value": secret(), "hosts": [host]})).await.ok();
    assert!(bob.sh(&format!("printenv {name}")).await.starts_with("rhs_"));
    bob
}

/// Challenges a request that has no credential. Whether it had the right one is for [`credentials`] to tell.
pub(crate) fn private(router: Router) -> Router {
    router.layer(middleware::from_fn(async |request: Request, next: Next| {
        if request.headers().contains_key(AUTHORIZATION) {
            return next.run(request).await;
        }
        (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, r#"Basic realm="private""#)]).into_response()
    }))
}

/// What a site was sent in `Authorization`, with Basic decoded, and without repeats.
pub(crate) fn credentials(site: &Site) -> Vec<String> {
    let read = |seen: &Seen| seen.login().unwrap_or_else(|| seen.header("authorization").to_owned());
    let mut sent: Vec<_> = site.requests().iter().map(read).filter(|sent| !sent.is_empty()).collect();
    sent.dedup();
    sent
}

/// Runs a script outside any box, in `folder`, and gives its output.
pub(crate) fn on_the_host(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-euc", script]).current_dir(folder).env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin");
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}
