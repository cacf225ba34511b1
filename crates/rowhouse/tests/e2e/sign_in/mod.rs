//! Single sign-on, second factors and devices.

mod browser;
mod checks;
mod devices;
mod lapses;
mod provider;
mod resets;
mod scopes;
mod second_factor;
mod sso;
mod takeover;

use rowhouse_testkit::{Client, Stack};
use serde_json::{Value, json};

use self::browser::Browser;

const PASSWORD: &str = "plain words, unhashed";

/// A member with [`PASSWORD`], signed in.
async fn join(stack: &Stack, name: &str, role: &str) -> Browser {
    let invitation =
        stack.operator().post("/api/v1/members", json!({ "name": name, "role": role })).await.ok();
    let mut browser = Browser::new(stack);
    browser
        .post("/invites/accept", json!({ "token": fragment(&invitation), "password": PASSWORD }))
        .await
        .ok();
    browser
}

/// Stores a password, an authenticator app and an identity provider, and gives a body for `/api/v1/login`.
pub(crate) async fn with_every_credential(stack: &Stack) -> Value {
    let (_, recovery_codes) = second_factor::App::of(&mut join(stack, "grace", "member").await).await;
    let provider = provider::Provider::start(stack, provider::staff()).await.unwrap();
    stack.operator().put(provider::SSO, provider.settings()).await.ok();
    json!({ "name": "grace", "password": PASSWORD, "code": recovery_codes[0] })
}

/// The secret of a link.
fn fragment(link: &Value) -> &str {
    link["url"].as_str().unwrap().split_once('#').unwrap().1
}

fn bearer(stack: &Stack, made: &Value) -> Client {
    Client::new(stack.url(), Some(made["token"].as_str().unwrap()))
}

/// The records whose action starts so, the oldest first, as `actor | action | subject | detail`.
async fn audited(stack: &Stack, action: &str) -> Vec<String> {
    crate::ledger::audited(&stack.operator(), &format!("action={action}")).await
}
