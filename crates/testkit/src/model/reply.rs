//! What the scripted model can be told to say.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Wire;
use super::wires::{Answer, Call};

#[derive(Debug)]
pub struct Reply {
    content: Content,
    headers: Vec<(String, String)>,
    pause: Option<(usize, watch::Receiver<bool>)>,
    pace: Option<(Duration, watch::Sender<Vec<Instant>>)>,
}

#[derive(Debug)]
enum Content {
    Answer { text: String, calls: Vec<(String, Value)> },
    Raw(Vec<Bytes>),
    Status(u16, String),
}

/// Holds a reply in mid-stream. Dropping it opens it.
#[derive(Debug)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    /// Whether the reply is over: sent to its end, or given up because its caller hung up.
    pub fn is_over(&self) -> bool {
        self.0.is_closed()
    }
}

impl Reply {
    /// It is streamed a word at a time.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Content::Answer { text: text.into(), calls: Vec::new() })
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::text("").and_tool(name, arguments)
    }

    pub fn and_tool(mut self, name: &str, arguments: Value) -> Self {
        let Content::Answer { calls, .. } = &mut self.content else { panic!("only an answer has calls") };
        calls.push((name.to_owned(), arguments));
        self
    }

    /// Status 200 and exactly these chunks, whatever the wire.
    pub fn raw_stream(chunks: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self::new(Content::Raw(
            chunks.into_iter().map(|chunk| Bytes::copy_from_slice(chunk.as_ref())).collect(),
        ))
    }

    /// `body` is text or a JSON value.
    pub fn status(status: u16, body: impl ToString) -> Self {
        Self::new(Content::Status(status, body.to_string()))
    }

    /// An error in the shape that both wires use.
    pub fn error(status: u16, kind: &str, message: &str) -> Self {
        Self::status(status, json!({"type": "error", "error": {"type": kind, "message": message}}))
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Streams this many words, or raw chunks, and then waits for the gate.
    pub fn pause_after(mut self, pieces: usize) -> (Self, Gate) {
        let (gate, opened) = watch::channel(false);
        self.pause = Some((pieces, opened));
        (self, Gate(gate))
    }

    /// Leaves `gap` between its words. With it comes the time at which each was written.
    pub fn paced(mut self, gap: Duration) -> (Self, watch::Receiver<Vec<Instant>>) {
        let (writing, written) = watch::channel(Vec::new());
        self.pace = Some((gap, writing));
        (self, written)
    }

    fn new(content: Content) -> Self {
        Self { content, headers: Vec::new(), pause: None, pace: None }
    }

    /// `serial` makes the ids of its calls unique.
    pub(super) fn into_response(self, wire: Wire, streamed: bool, serial: usize) -> Response {
        const EVENTS: &str = "text/event-stream";
        const JSON: &str = "application/json";
        let (status, content_type, opening, pieces, closing) = match self.content {
            Content::Status(status, body) => (status, JSON, vec![], vec![], vec![body.into()]),
            Content::Raw(chunks) => (200, EVENTS, vec![], chunks, vec![]),
            Content::Answer { text, calls } => {
                let number =
                    |(at, (name, arguments))| Call { id: format!("call_{serial}_{at}"), name, arguments };
                let answer = Answer { text, calls: calls.into_iter().enumerate().map(number).collect() };
                if streamed {
                    (200, EVENTS, answer.opening(wire), answer.words(wire), answer.closing(wire))
                } else {
                    (200, JSON, vec![], vec![], vec![answer.whole(wire).to_string().into()])
                }
            }
        };

        let (mut pause, pace) = (self.pause, self.pace);
        let pause_at = opening.len() + pause.as_ref().map_or(0, |(after, _)| pieces.len().min(*after));
        let words = opening.len()..opening.len() + pieces.len();
        let mut chunks = [opening, pieces, closing].concat().into_iter();
        let body = async_stream::stream! {
            for at in 0.. {
                if let Some((_, opened)) = pause.as_mut().filter(|_| at == pause_at) {
                    _ = opened.wait_for(|opened| *opened).await;
                }
                if let Some((gap, written)) = pace.as_ref().filter(|_| words.contains(&at)) {
                    tokio::time::sleep(*gap).await;
                    written.send_modify(|times| times.push(Instant::now()));
                }
                let Some(chunk) = chunks.next() else { break };
                yield Ok::<_, Infallible>(chunk);
            }
        };
        let head = Response::builder().status(status).header("content-type", content_type);
        let head = self.headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
        head.body(Body::from_stream(body)).expect("a valid status and valid headers")
    }
}
