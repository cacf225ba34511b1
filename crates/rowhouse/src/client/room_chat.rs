//! The commands of `room` and `thread` that are about talking, and about the agents there.

use anyhow::{Result, bail};
use clap::{Args, Subcommand, ValueEnum};
use futures::StreamExt;
use serde_json::{Map, Value, json};
use tokio_tungstenite::tungstenite::Message;

use super::api::{Api, Call};
use super::approvals::{Asker, Attendance};
use super::held::Holding;
use super::input;
use super::output::{Printer, cell, remark};

#[derive(Subcommand)]
pub(crate) enum RoomCommand {
    /// Say something, and print what follows until the agents that work for you are done
    Say {
        #[command(flatten)]
        place: Place,
        /// `@name` calls on an agent or tells a member [default: stdin]
        message: Option<String>,
        /// Return as soon as it is said
        #[arg(long)]
        no_wait: bool,
        #[command(flatten)]
        holding: Holding,
    },
    /// Print the last messages, and mark them as read
    Log {
        #[command(flatten)]
        place: Place,
        /// How many
        #[arg(long, short = 'n', default_value_t = 50)]
        count: usize,
        /// Then print each new one
        #[arg(long, short)]
        follow: bool,
    },
    /// List the rooms and threads in which you have something to read
    Unread,
    /// Show or change when agents answer in a room, and how far they may call on each other
    Agents {
        room: String,
        /// When the agent that --agent names answers
        #[arg(long)]
        answers: Option<Answers>,
        /// The turns that agents may ask of each other after one person's message
        #[arg(long, value_name = "N")]
        relay_turns: Option<u32>,
        /// The tokens after which no further such turn starts
        #[arg(long, value_name = "N")]
        relay_tokens: Option<u64>,
    },
    /// Compact each agent's context in a room or a thread
    Compact(Place),
    /// Stop the agents in a room or a thread
    Stop(Place),
    /// Halt the agents in all rooms (for admins)
    Halt,
    /// Let halted agents be woken again (for admins)
    Resume,
}

#[derive(Subcommand)]
pub(crate) enum ThreadCommand {
    /// Have an agent write an account of a thread into a room. --agent names it [default: the last to work there]
    Incorporate {
        room: String,
        name: String,
        /// The room that gets the account [default: the thread's]
        #[arg(long, value_name = "ROOM")]
        into: Option<String>,
    },
    /// Compact each agent's context in a thread
    Compact { room: String, name: String },
    /// Tell a room of a thread, with a line now and a note for the next agent that is woken there
    Inform {
        room: String,
        name: String,
        /// What to add to the line
        remark: Option<String>,
        /// The room that is told [default: the thread's]
        #[arg(long, value_name = "ROOM")]
        to: Option<String>,
    },
}

#[derive(Args)]
pub(crate) struct Place {
    room: String,
    /// One of its threads
    #[arg(long, value_name = "NAME")]
    thread: Option<String>,
}

#[derive(Clone, Copy, ValueEnum, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answers {
    Mentioned,
    Always,
    Never,
}

impl RoomCommand {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Say { place, message, no_wait, holding } => {
                let text = message.map_or_else(input::all_of_stdin, Ok)?;
                let call = || place.of(api.post(&["rooms", &place.room, "messages"]));
                let saying = holding.send(api, call, json!({ "text": text }));
                if no_wait {
                    return out.result(&saying.await?, "");
                }
                let mut attendance = Attendance::of(api, Asker::AgentsIn(place.room.clone())).await;
                let answered =
                    attendance.during(async { place.print_answers(api, out, &saying.await?).await }).await;
                attendance.end().await;
                answered
            }
            Self::Log { place, count, follow } => place.log(api, out, count, follow).await,
            Self::Unread => out.table(api.get(&["unread"]).list().await?, &["room", "thread", "unread"]),
            Self::Agents { room, answers, relay_turns, relay_tokens } => {
                let mut by_agent = Map::new();
                if let Some(answers) = answers {
                    by_agent.insert(api.agent().await?, json!(answers));
                }
                let path = ["rooms", &room, "agents"];
                let call = if answers.is_none() && relay_turns.is_none() && relay_tokens.is_none() {
                    api.get(&path)
                } else {
                    let change = json!({ "answers": by_agent, "relay_turns": relay_turns, "relay_tokens": relay_tokens });
                    api.patch(&path).body(change)
                };
                print_rules(out, &call.json().await?)
            }
            Self::Compact(place) => place.compact(api, out).await,
            Self::Stop(place) => {
                place.of(api.post(&["rooms", &place.room, "stop"])).send().await?;
                out.done("No agent is at work there now.")
            }
            Self::Halt => {
                let status = api.put(&["halt"]).json().await?;
                remark(
                    "The agents in all rooms are halted. `rowhouse room resume` lets them be woken again.",
                );
                out.result(&status, "")
            }
            Self::Resume => {
                api.delete(&["halt"]).send().await?;
                out.done("The agents in rooms can be woken.")
            }
        }
    }
}

impl ThreadCommand {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Incorporate { room, name, into } => {
                let call = api.post(&["rooms", &room, "threads", &name, "incorporate"]);
                let asked = call.body(json!({ "room": into, "agent": api.named_agent })).json().await?;
                Place { room, thread: Some(name) }.print_answers(api, out, &asked).await
            }
            Self::Compact { room, name } => Place { room, thread: Some(name) }.compact(api, out).await,
            Self::Inform { room, name, remark, to } => {
                let call = api.post(&["rooms", &room, "threads", &name, "inform"]);
                let line =
                    call.body(json!({ "room": to, "remark": remark.unwrap_or_default() })).json().await?;
                out.result(&line, &shown(&line))
            }
        }
    }
}

impl Place {
    fn of<'a>(&self, call: Call<'a>) -> Call<'a> {
        call.query_if("thread", self.thread.as_ref())
    }

    async fn compact(&self, api: &Api, out: Printer) -> Result<()> {
        let asked = self.of(api.post(&["rooms", &self.room, "compact"])).json().await?;
        self.print_answers(api, out, &asked).await
    }

    async fn log(&self, api: &Api, out: Printer, count: usize, follow: bool) -> Result<()> {
        let call = self.of(api.get(&["rooms", &self.room, "messages"]));
        let mut messages: Vec<Value> = call.first(Some(count.max(1))).await?;
        let newest = messages.first().and_then(|message| message["seq"].as_u64()).unwrap_or_default();
        messages.truncate(count);
        messages.reverse();
        // A token that may only read still gets its log.
        let read = self.of(api.post(&["rooms", &self.room, "read"])).body(json!({ "through": newest }));
        let _ = read.briefly().send().await;
        if !follow {
            return print_all(out, messages);
        }
        let print = |message: Value| out.result(&message, &shown(&message));
        messages.into_iter().try_for_each(print)?;
        self.follow(api, newest, print, |_| false).await
    }

    /// What is posted after `asked`, for as long as an agent works for the caller. With `--json`, one list.
    async fn print_answers(&self, api: &Api, out: Printer, asked: &Value) -> Result<()> {
        let me: Value = api.get(&["me"]).json().await?;
        let is_done = |work: &[Value]| work.iter().all(|work| work["asker"] != me["name"]);
        let mut answers = Vec::new();
        let take = |message: Value| {
            if out.json {
                answers.push(message);
                return Ok(());
            }
            out.result(&message, &shown(&message))
        };
        self.follow(api, asked["seq"].as_u64().unwrap_or_default(), take, is_done).await?;
        print_all(out, answers)
    }

    /// Hands on each message after `after`, until `is_done` says so of what the agents are doing.
    async fn follow(
        &self,
        api: &Api,
        after: u64,
        mut take: impl FnMut(Value) -> Result<()>,
        is_done: impl Fn(&[Value]) -> bool,
    ) -> Result<()> {
        let mut socket =
            self.of(api.get(&["rooms", &self.room, "socket"])).query("after", after).socket().await?;
        while let Some(Ok(message)) = socket.next().await {
            let Message::Text(text) = message else { continue };
            let frame: Value = serde_json::from_str(&text)?;
            match (frame["type"].as_str(), frame["work"].as_array()) {
                (Some("message"), _) => take(frame)?,
                (Some("state"), Some(work)) if is_done(work) => return Ok(()),
                _ => {}
            }
        }
        bail!(
            "The server ended the stream. Agents work on without it, and `rowhouse room log` shows what they say."
        )
    }
}

fn print_all(out: Printer, messages: Vec<Value>) -> Result<()> {
    let text = messages.iter().map(shown).collect::<Vec<_>>().join("\n");
    out.result(&messages.into(), &text)
}

fn print_rules(out: Printer, rules: &Value) -> Result<()> {
    if out.json {
        return out.result(rules, "");
    }
    out.table(rules["agents"].as_array().cloned().unwrap_or_default(), &["name", "answers", "description"])?;
    remark(&format!(
        "After one person's message, agents may ask {} turns of each other, until those have used {} tokens.",
        rules["relay_turns"], rules["relay_tokens"]
    ));
    Ok(())
}

/// Only our own heading starts a line, so no text can pass for another message.
fn shown(message: &Value) -> String {
    let (author, asker) = (cell(message, "author"), cell(message, "asker"));
    let who = match message["kind"].as_str() {
        Some("person") => author,
        Some("notice") => "(notice)".to_owned(),
        _ => format!("{author} (agent, for {asker})"),
    };
    let text = message["text"].as_str().unwrap_or_default().trim_end().replace('\n', "\n    ");
    format!("{}  {who}\n    {text}", cell(message, "at"))
}
