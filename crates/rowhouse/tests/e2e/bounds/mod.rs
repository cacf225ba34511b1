//! The bounds of `docs/limits.md`, each tried at its figure and just past it. `register/` says which test has which.
//!
//! A *trial* is a function that takes a [`Scene`]. The trials of one subject share a stack.

/// Runs the trials one after another. One that fails does not hide the next.
macro_rules! in_turn {
    ($scene:expr; $($trial:path),+ $(,)?) => {{
        let scene = $scene;
        $($crate::bounds::attempt_in_time(stringify!($trial), Box::pin($trial(&scene))).await;)+
        $crate::bounds::verdict();
    }};
}

/// The same side by side, for trials that mostly wait.
macro_rules! together {
    ($scene:expr; $($trial:path),+ $(,)?) => {{
        let scene = $scene;
        let trials = [$(futures::FutureExt::boxed_local($trial(&scene))),+];
        futures::future::join_all(trials.map($crate::bounds::attempt)).await;
        $crate::bounds::verdict();
    }};
}

mod accounts;
mod boxes;
mod browser;
mod builder;
mod connectors;
mod context;
mod conversations;
mod form;
mod grants;
mod images;
mod library;
mod link;
mod memory;
mod models;
mod previews;
mod records;
mod register;
mod rooms;
mod rows;
mod scene;
mod serving;
mod ssh;
mod suites;
mod telegram;
mod tools;
mod unattended;
mod waits;
mod wire;
mod workflows;

use std::cell::Cell;
use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use reqwest::RequestBuilder;
use rowhouse_testkit::{Answer, Client, PATIENCE, eventually};
use serde_json::{Value, json};

use self::form::Form;
use self::rows::{NEW_ID, NEW_NAME};
use self::scene::{HOLD, Member, Scene};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

thread_local! {
    /// Each test has a thread of its own.
    static FAILURES: Cell<usize> = const { Cell::new(0) };
}

/// A panic is printed and counted, and the test goes on.
async fn attempt(trial: impl Future<Output = ()>) {
    if AssertUnwindSafe(trial).catch_unwind().await.is_err() {
        FAILURES.set(FAILURES.get() + 1);
    }
}

/// A read from a connection of the trial's own has no limit, and would hang where it should fail.
async fn attempt_in_time(name: &str, trial: impl Future<Output = ()>) {
    attempt(async { tokio::time::timeout(10 * PATIENCE, trial).await.expect(name) }).await;
}

fn verdict() {
    assert_eq!(FAILURES.take(), 0, "so many trials have failed, as told above");
}

/// `line` is `METHOD PATH`. A path that does not start with `/` is under `/api/v1/`.
fn request(client: &Client, line: &str) -> RequestBuilder {
    let (method, path) = line.split_once(' ').unwrap();
    let root = if path.starts_with('/') { "" } else { "/api/v1/" };
    client.request(method.parse().unwrap(), &format!("{root}{path}"))
}

async fn ask(client: &Client, line: &str, body: Value) -> Answer {
    Answer::to(request(client, line).json(&body)).await
}

async fn send(client: &Client, line: &str, body: impl Into<reqwest::Body>) -> Answer {
    Answer::to(request(client, line).body(body)).await
}

async fn get(client: &Client, path: &str) -> Value {
    Answer::to(request(client, &format!("GET {path}"))).await.ok()
}

/// One more than `bound` is refused, with a cause that has these words, and `bound` is taken. The refusal comes first, so a
/// name that it had used up would fail the other.
async fn up_to(bound: usize, status: u16, words: &str, with: impl AsyncFn(usize) -> Answer) {
    attempt(async {
        refused(with(bound + 1).await, status, words);
        let taken = with(bound).await;
        assert!(taken.status < 300, "{bound} is refused, of “{words}”: {:.300}", taken.body.to_string());
    })
    .await;
}

/// OpenAI's and MCP's errors have the cause and the remedy in one message.
#[track_caller]
fn refused(answer: Answer, status: u16, words: &str) {
    assert_eq!(answer.status, status, "for “{words}”: {:.300}", answer.body.to_string());
    let message = answer.body["error"]["message"].as_str().map(str::to_owned);
    says(message.unwrap_or_else(|| answer.problem(status)), words);
}

#[track_caller]
fn says(said: impl ToString, words: &str) {
    let said = said.to_string();
    assert!(said.contains(words), "no “{words}” in: {said:.1500}");
}

/// Calls a tool as the member's MCP client. `Err` is a result that is marked as an error.
async fn tool(member: &Client, name: &str, arguments: Value) -> Result<String, String> {
    crate::mcp::text(crate::mcp::call(member, name, arguments)).await
}

/// Waits until `is_it` holds of what is at `path`, and gives that.
async fn until(client: &Client, path: &str, is_it: impl Fn(&Value) -> bool) -> Value {
    eventually(&format!("{path} is as it should be"), async || Some(get(client, path).await).filter(&is_it))
        .await
}

fn letters(count: usize) -> String {
    "a".repeat(count)
}

/// `start`, filled up to that length.
fn padded(start: &str, length: usize, filler: char) -> String {
    start.to_owned() + &filler.to_string().repeat(length - start.len())
}

/// So many of `pattern`, each with another number in the place of `#`.
fn numbered(pattern: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| pattern.replace('#', &number.to_string())).collect()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("no text: {value}"))
}

#[track_caller]
fn length(list: &Value) -> usize {
    list.as_array().unwrap_or_else(|| panic!("no list: {list}")).len()
}
