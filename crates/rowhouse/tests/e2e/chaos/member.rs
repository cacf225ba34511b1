//! A member who keeps at work whatever happens, and writes down each answer.

use std::cell::{Cell, RefCell, RefMut};
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};
use rowhouse_testkit::Client;
use serde_json::{Value, json};

use super::dice::Dice;
use super::errands::Errand;
use super::ledger::{Ledger, Message};

const TURNS_IN_A_CONVERSATION: usize = 8;
const LONG_MESSAGE_BYTES: usize = 200 << 10;
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Habit {
    Ordinary,
    /// So that one guest lives for as long as no fault ends it.
    NeverStopsTheBox,
    /// They chat with an agent whose harness is a process of its own.
    UsesAnotherHarness,
}

pub(super) struct Member {
    pub(super) name: &'static str,
    pub(super) habit: Habit,
    pub(super) client: Client,
    pub(super) ledger: RefCell<Ledger>,
    marks: Cell<usize>,
}

/// What all members go by.
pub(super) struct Shift {
    /// The longest pause between two things that one does.
    pub(super) pace: Duration,
    /// The address of the site that boxes call.
    pub(super) site: String,
    /// A new one begins whenever the faults have been mended.
    pub(super) era: Cell<usize>,
    pub(super) is_over: Cell<bool>,
}

/// A prompt whose tool leaves one more file each time that it runs. That takes no block, so a full disk hides none.
pub(super) fn countable(mark: &str) -> String {
    format!("run: mktemp effects/{mark}.XXXXXX && sleep 0.1")
}

impl Member {
    pub(super) fn new(name: &'static str, habit: Habit, client: Client) -> Self {
        Self { name, habit, client, ledger: RefCell::default(), marks: Cell::new(0) }
    }

    pub(super) async fn work(&self, shift: &Shift, mut dice: Dice) {
        let (mut conversation, mut errands) = (None, Vec::new());
        for turn in 0.. {
            if conversation.is_none() || turn % TURNS_IN_A_CONVERSATION == 0 {
                conversation = self.new_conversation().await;
            }
            if let Some(conversation) = &conversation {
                self.chat(conversation, shift, dice.fork()).await;
            }
            dice.pause(shift.pace).await;
            if errands.is_empty() {
                errands = dice.shuffled(&Errand::ALL);
            }
            self.run_errand(errands.pop().unwrap(), shift, dice.fork()).await;
            if shift.is_over.get() {
                break;
            }
        }
    }

    async fn new_conversation(&self) -> Option<String> {
        self.note().doing = "making a conversation".into();
        let agent = if self.habit == Habit::UsesAnotherHarness { "puppet" } else { "assistant" };
        let made = self.post("/api/v1/conversations", json!({ "agent": agent })).await?;
        let id = made["id"].as_str().unwrap().to_owned();
        self.note().conversations.push(id.clone());
        Some(id)
    }

    async fn chat(&self, conversation: &str, shift: &Shift, mut dice: Dice) -> Option<()> {
        let (era, is_ours) = (shift.era.get(), self.habit != Habit::UsesAnotherHarness);
        let saying = || format!("say: {} in a reply of several words", self.mark());
        let text = match dice.below(2) {
            _ if !is_ours => json!([["ask_the_model", saying()]]).to_string(),
            0 => saying(),
            _ => countable(&self.mark()),
        };
        let mut receipt = self.send(conversation, text).await?;
        let after = receipt["seq"].as_u64().unwrap() - 1;
        if is_ours && dice.below(5) == 0 {
            // It steers the turn, or comes too late for that.
            dice.pause(shift.pace).await;
            receipt = self.send(conversation, saying()).await.unwrap_or(receipt);
        }
        let end = self.await_end(conversation, after, &receipt["turn"]).await;
        match end["outcome"].as_str().unwrap() {
            "completed" => self.note().served_in = era,
            outcome => self.note().note_trouble(format!("turn {outcome}: {:.80}", end["cause"].as_str()?)),
        }
        Some(())
    }

    /// It takes as much of the database as a hundred others.
    pub(super) async fn send_long_message(&self) -> Option<Value> {
        let conversation = self.new_conversation().await?;
        self.send(&conversation, format!("{}{}.", self.mark(), " ".repeat(LONG_MESSAGE_BYTES))).await
    }

    async fn send(&self, conversation: &str, text: String) -> Option<Value> {
        self.note().doing = format!("sending `{text:.60}` to {conversation}");
        let path = format!("/api/v1/conversations/{conversation}/messages");
        let receipt = self.post(&path, json!({ "text": text })).await;
        let message = Message { conversation: conversation.to_owned(), text, receipt: receipt.clone() };
        self.note().messages.push(message);
        receipt
    }

    /// Follows the stream as the web app does, so a follower that is never told of the end hangs here.
    async fn await_end(&self, conversation: &str, mut after: u64, turn: &Value) -> Value {
        self.note().doing = format!("waiting for the end of {turn} in {conversation}");
        loop {
            let path = format!("/api/v1/conversations/{conversation}/stream?after={after}");
            let (mut stream, mut unread) =
                (self.open(self.client.request(Method::GET, &path)).await, Vec::new());
            while let Some(open) = &mut stream
                && let Ok(Some(chunk)) = open.chunk().await
            {
                unread.extend(chunk);
                for event in take_events(&mut unread) {
                    if event["seq"] != after + 1 {
                        self.note().note_flaw(format!("a stream sent {event} after event {after}"));
                    }
                    after = event["seq"].as_u64().unwrap();
                    self.note().seen.push((conversation.to_owned(), event.clone()));
                    if event["type"] == "turn_ended" && event["turn"] == *turn {
                        return event;
                    }
                }
            }
            self.note().note_trouble("a stream broke off");
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
    }

    pub(super) async fn post(&self, path: &str, body: Value) -> Option<Value> {
        self.call(self.client.request(Method::POST, path).json(&body)).await
    }

    /// `None` unless it was acknowledged.
    pub(super) async fn call(&self, request: RequestBuilder) -> Option<Value> {
        let body = self.open(request).await?.bytes().await.map_err(|error| self.note_cut(&error)).ok()?;
        Some(serde_json::from_slice(&body).unwrap_or_default())
    }

    async fn open(&self, request: RequestBuilder) -> Option<Response> {
        let response = request.send().await.map_err(|error| self.note_cut(&error)).ok()?;
        let status = response.status();
        if status.is_success() {
            return Some(response);
        }
        let problem: Value = response.json().await.map_err(|error| self.note_cut(&error)).ok()?;
        let field = |name| problem[name].as_str().unwrap_or_default();
        // A scheduled run was in the way.
        if ["box_in_use", "schedule_running"].contains(&field("code")) {
            return None;
        }
        // An outage is never the caller's fault, and never a mystery.
        let is_fair = status.is_server_error() && field("code") != "internal";
        if !is_fair || field("detail").is_empty() || field("remedy").is_empty() {
            self.note().note_flaw(format!("the answer was {problem}"));
        }
        self.note().note_trouble(format!("{} {}", status.as_u16(), field("code")));
        None
    }

    fn note_cut(&self, error: &reqwest::Error) {
        if error.is_timeout() {
            self.note().note_flaw("no answer came".into());
        }
        self.note().note_trouble("no connection");
    }

    pub(super) fn mark(&self) -> String {
        format!("{}-{}", self.name, self.marks.replace(self.marks.get() + 1))
    }

    pub(super) fn note(&self) -> RefMut<'_, Ledger> {
        self.ledger.borrow_mut()
    }
}

/// The stored events among the whole lines of a stream.
fn take_events(unread: &mut Vec<u8>) -> Vec<Value> {
    let whole = unread.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
    let lines = String::from_utf8(unread.drain(..whole).collect()).unwrap();
    let frames = lines.lines().filter_map(|line| line.strip_prefix("data:"));
    let frames = frames.map(|frame| serde_json::from_str::<Value>(frame).unwrap());
    frames.filter(|frame| frame["seq"].is_u64()).collect()
}
