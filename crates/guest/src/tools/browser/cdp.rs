//! The Chrome DevTools Protocol on a pipe: JSON messages, each ended by a NUL.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::trouble::{Outcome, Trouble};

pub(super) const ANSWER_TIME: Duration = Duration::from_secs(60);

/// Room for the accessibility tree of a page with thousands of links. The guest holds it whole while it reads it.
const MESSAGE_BYTES: usize = 32 << 20;

/// Of a longer message, this much is kept. It holds the id of an answer.
const START_BYTES: usize = 32;

/// Commands that Chromium has yet to read.
const QUEUE: usize = 256;

/// The session of commands that are for the browser, and for none of its tabs.
pub(super) const BROWSER: &str = "";

#[derive(Clone)]
pub(super) struct Cdp {
    outgoing: mpsc::Sender<Vec<u8>>,
    callers: Arc<Mutex<Callers>>,
}

#[derive(Default)]
struct Callers {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Outcome<Box<RawValue>>>>,
}

pub(super) struct Event<'a> {
    pub(super) session: &'a str,
    pub(super) method: &'a str,
    pub(super) parameters: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    id: Option<u64>,
    session_id: Option<&'a str>,
    method: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Value>,
}

impl Cdp {
    /// With the bytes to write to Chromium.
    pub(super) fn new() -> (Self, mpsc::Receiver<Vec<u8>>) {
        let (outgoing, queue) = mpsc::channel(QUEUE);
        (Self { outgoing, callers: Arc::default() }, queue)
    }

    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        session: &str,
        method: &str,
        parameters: Value,
    ) -> Outcome<T> {
        let (answer, answered) = oneshot::channel();
        let (id, message) = self.compose(session, method, parameters);
        self.callers().waiting.retain(|_, caller| !caller.is_closed());
        self.callers().waiting.insert(id, answer);
        let exchange = async {
            self.outgoing.send(message).await.map_err(|_| Trouble::Ended)?;
            tokio::select! {
                biased;
                answer = answered => answer.unwrap_or(Err(Trouble::Ended)),
                () = self.outgoing.closed() => Err(Trouble::Ended),
            }
        };
        let answer = tokio::time::timeout(ANSWER_TIME, exchange).await.map_err(|_| Trouble::Silent)??;
        serde_json::from_str(answer.get()).map_err(|error| Trouble::Refused(error.to_string()))
    }

    /// Sends a command whose answer does not matter. A Chromium that has stopped reading does not get it.
    pub(super) fn tell(&self, session: &str, method: &str, parameters: Value) {
        let _ = self.outgoing.try_send(self.compose(session, method, parameters).1);
    }

    /// Hands an answer to whoever asked, and gives back an event.
    pub(super) fn receive<'a>(&self, message: &'a Message) -> Option<Event<'a>> {
        let (id, answer) = match message {
            Message::TooLarge(start) => (id_at(start)?, Err(Trouble::TooLarge)),
            Message::Whole(bytes) => match serde_json::from_slice::<Envelope<'_>>(bytes).ok()? {
                Envelope { id: Some(id), result: Some(result), .. } => (id, Ok(result.to_owned())),
                Envelope { id: Some(id), error, .. } => {
                    let why = error.as_ref().and_then(|error| error["message"].as_str());
                    (id, Err(Trouble::Refused(why.unwrap_or_default().to_owned())))
                }
                Envelope { session_id, method, params, .. } => {
                    let session = session_id.unwrap_or(BROWSER);
                    return Some(Event { session, method: method?, parameters: params? });
                }
            },
        };
        let _ = self.callers().waiting.remove(&id)?.send(answer);
        None
    }

    fn compose(&self, session: &str, method: &str, parameters: Value) -> (u64, Vec<u8>) {
        let mut callers = self.callers();
        callers.last_id += 1;
        let mut message = json!({"id": callers.last_id, "method": method});
        message["params"] = parameters;
        if session != BROWSER {
            message["sessionId"] = session.into();
        }
        (callers.last_id, format!("{message}\0").into_bytes())
    }

    fn callers(&self) -> MutexGuard<'_, Callers> {
        self.callers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn id_at(start: &[u8]) -> Option<u64> {
    let digits = start.strip_prefix(br#"{"id":"#)?.split(|byte| !byte.is_ascii_digit()).next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}

#[derive(Debug, PartialEq)]
pub(super) enum Message {
    Whole(Vec<u8>),
    /// Its start.
    TooLarge(Vec<u8>),
}

/// Finds the messages in what Chromium writes.
pub(super) struct Splitter {
    most_bytes: usize,
    unfinished: Message,
}

impl Default for Splitter {
    fn default() -> Self {
        Self::up_to(MESSAGE_BYTES)
    }
}

impl Splitter {
    pub(super) fn up_to(most_bytes: usize) -> Self {
        Self { most_bytes, unfinished: Message::Whole(Vec::new()) }
    }

    pub(super) fn push(&mut self, mut bytes: &[u8]) -> Vec<Message> {
        let mut finished = Vec::new();
        while let Some(end) = memchr::memchr(0, bytes) {
            self.extend(&bytes[..end]);
            let mut message = std::mem::replace(&mut self.unfinished, Message::Whole(Vec::new()));
            if let Message::Whole(json) = &mut message {
                mend_surrogates(json);
            }
            finished.push(message);
            bytes = &bytes[end + 1..];
        }
        self.extend(bytes);
        finished
    }

    fn extend(&mut self, bytes: &[u8]) {
        if let Message::Whole(kept) = &mut self.unfinished {
            if kept.len() + bytes.len() <= self.most_bytes {
                kept.extend_from_slice(bytes);
            } else {
                let start = kept.iter().chain(bytes).take(START_BYTES).copied().collect();
                self.unfinished = Message::TooLarge(start);
            }
        }
    }
}

/// A page that cuts a text in the middle of an emoji leaves half a pair, which no Rust string can hold. Each such
/// escape becomes that of U+FFFD.
fn mend_surrogates(json: &mut [u8]) {
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(ahead) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += ahead;
        match (unit_at(json, at), unit_at(json, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at += 6,
            (Some(0xd800..=0xdfff), _) => json[at..at + 6].copy_from_slice(br"\ufffd"),
            _ => {}
        }
        at += 2;
    }
}
