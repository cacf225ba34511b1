//! Asking the broker before a call of a tool that has a policy.
//!
//! This is a courtesy and no boundary: code in the box can do what the tool does without asking.

use http::StatusCode;
use http_body_util::{BodyExt, Limited};
use rowhouse_contract::limits::TOOL_OUTPUT_BYTES;
use rowhouse_contract::proto::Fault;
use rowhouse_contract::sockets::TOOL_PERMIT_PATH;
use serde_json::{Map, Value, json};

use super::Call;
use crate::link::Link;

/// The refusal, if the call may not run. What is asked about is what would run: the checked arguments.
pub(super) async fn check(call: &Call, name: &str) -> Result<Option<String>, Fault> {
    let settings = &call.dispatcher.settings;
    if !settings.current().checked_tools.iter().any(|checked| checked == name) {
        return Ok(None);
    }
    Ok(call.unless_cancelled(ask(&settings.link, name, call.arguments.all())).await?.err())
}

/// Only a plain yes permits. A refusal has the broker's own words, which say why and how to ask.
pub(super) async fn ask(link: &Link, name: &str, arguments: &Map<String, Value>) -> Result<(), String> {
    let unanswered = || {
        let cause = format!("`{name}` needs a permit, and the broker gave no answer, so it did not run.");
        Fault::new(cause, "Try again in a moment.").to_string()
    };
    let question = json!({"name": name, "arguments": arguments});
    let (response, _connection) = link.post(TOOL_PERMIT_PATH, &question).await.map_err(|_| unanswered())?;
    if response.status() == StatusCode::NO_CONTENT {
        return Ok(());
    }
    let words = Limited::new(response.into_body(), TOOL_OUTPUT_BYTES).collect().await;
    let words = words.map(|body| body.to_bytes()).unwrap_or_default();
    Err(match String::from_utf8_lossy(&words).trim() {
        "" => unanswered(),
        words => words.to_owned(),
    })
}
