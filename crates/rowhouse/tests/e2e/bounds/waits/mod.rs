//! Waits, which are sat out in real time and so are no part of the usual run: `cargo xtask limits`.

mod broker;
mod clients;
mod edge;
mod services;
mod work;

use std::time::{Duration, Instant};

use tokio::time::timeout;

use super::wire::Call;
use super::*;

/// How much later than its bound a wait may end, on a busy machine.
const SLACK: Duration = Duration::from_secs(25);

#[tokio::test]
#[ignore = "it takes 3 minutes"]
async fn short_waits_end_at_their_bounds() {
    let Some(scene) = Scene::in_a_world().await else { return };
    together!(scene;
        edge::stalled_heads, edge::stalled_bodies, edge::stalled_ssh, edge::stalled_readers,
        edge::a_silent_viewer, edge::a_server_that_never_listens, edge::stalled_images,
        broker::stalled_requests_of_a_box, broker::stalled_sites, broker::silent_providers,
        broker::silent_connectors, broker::silent_services, broker::a_full_budget,
        work::an_undecided_approval, work::slow_commands, work::a_mute_harness, work::a_slow_check,
        work::slow_reviews, work::pages_that_never_settle, work::a_diff_that_hangs,
        work::a_stalled_call_on_trial, work::a_slow_run_for_an_agent,
    );
}

#[tokio::test]
#[ignore = "it takes 3 minutes"]
async fn waits_for_a_service_end_at_their_bounds() {
    together!(();
        services::a_frozen_guest, services::a_frozen_orchestrator, services::a_frozen_broker,
        services::a_frozen_edge, services::a_service_that_does_not_stop, services::strangers_at_other_ports,
        services::a_silent_bot_api, services::a_predecessor_that_stays, services::a_broker_that_is_down,
        clients::a_server_that_takes_no_connection, clients::a_login_that_loses_its_server,
        clients::a_chat_that_loses_its_server,
    );
}

#[tokio::test]
#[ignore = "it takes 20 minutes"]
async fn long_waits_end_at_their_bounds() {
    let Some(scene) = Scene::in_a_world().await else { return };
    together!(scene;
        edge::dribbled_uploads, edge::a_server_that_never_answers, broker::a_provider_that_falls_silent,
        broker::an_endless_call, broker::many_local_connectors, broker::a_page_that_never_comes,
        work::endless_commands, work::an_endless_case, work::clones_that_never_end,
        work::a_place_that_never_comes,
    );
}

/// `wait` begins something, and returns when that has ended.
async fn ends_after<T>(seconds: u64, what: &str, wait: impl Future<Output = T>) -> T {
    let (start, bound) = (Instant::now(), Duration::from_secs(seconds));
    let ended = timeout(bound + SLACK, wait).await.unwrap_or_else(|_| panic!("{what} outlasts {seconds} s"));
    assert!(start.elapsed() >= bound, "{what} ends after {:?}, and not {seconds} s", start.elapsed());
    ended
}

/// The same for a wait whose end shows in what `wait` gives.
async fn says_after(seconds: u64, words: &str, wait: impl Future<Output = impl ToString>) {
    let said = async { says(wait.await, words) };
    attempt(ends_after(seconds, &format!("the wait for “{words}”"), said)).await;
}

/// Sends a request with no limit on its time, and gives its status and its body.
async fn patiently(request: RequestBuilder) -> String {
    let patient = reqwest::Client::builder().no_proxy().build().unwrap();
    let answer = Answer::to(RequestBuilder::from_parts(patient, request.build().unwrap())).await;
    format!("{} {}", answer.status, answer.body)
}

async fn ask_patiently(client: &Client, line: &str, body: Value) -> String {
    patiently(request(client, line).json(&body)).await
}

async fn tool_patiently(member: &Client, name: &str, arguments: Value) -> String {
    patiently(crate::mcp::call(member, name, arguments)).await
}

/// Runs a program after `link.py` in the member's box.
async fn run_patiently(member: &Client, program: &str) -> String {
    let program = format!("{}\n{program}", include_str!("../link.py"));
    let command = json!({ "command": ["python3", "-c", program], "timeout_s": 3600 });
    ask_patiently(member, "POST agents/assistant/exec", command).await
}

/// All that the stream of a new conversation with that agent sends, up to the end of one turn.
async fn chat_patiently(member: &Client, agent: &str, message: &str) -> String {
    let conversation = ask(member, "POST conversations", json!({ "agent": agent })).await.ok();
    let id = text(&conversation["id"]);
    member.send(id, message).await;
    Call::begin(member, &format!("GET conversations/{id}/stream"), "").await.until(b"\"outcome\"").await
}

/// Asks now and then, as these waits are long.
async fn until_patiently(client: &Client, path: &str, is_it: impl Fn(&Value) -> bool) -> Value {
    loop {
        match get(client, path).await {
            it if is_it(&it) => return it,
            _ => tokio::time::sleep(Duration::from_secs(3)).await,
        }
    }
}
