//! `chat`: one turn for a script, or a conversation at the terminal.

mod editor;
mod frames;
mod view;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use futures::TryStreamExt;
use serde::Deserialize;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use self::editor::Editor;
use self::frames::{Content, Frame, TurnEnd};
pub(super) use self::view::{Style, View};
use super::api::{Api, Problem};
use super::approvals::Attendance;
use super::held::Holding;
use super::output::{self, Printer, remark};
use super::{attachments, input};

/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

#[derive(Args)]
pub(crate) struct Chat {
    /// Go on with this conversation, and rejoin its turn if one is running
    #[arg(long, short, value_name = "ID")]
    conversation: Option<String>,
    /// Start the conversation in this project
    #[arg(long, short, value_name = "NAME", conflicts_with = "conversation")]
    project: Option<String>,
    /// Send this file with the first message. Repeat it for several
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Put a summary in the place of what the model has seen so far. MESSAGE says what it should dwell on
    #[arg(long, requires = "conversation", conflicts_with = "attach")]
    compact: bool,
    #[command(flatten)]
    holding: Holding,
    /// What to say. It can also be piped in
    message: Vec<String>,
}

#[derive(Deserialize)]
struct Conversation {
    id: String,
    agent: String,
}

#[derive(Deserialize)]
struct Project {
    agent: String,
}

#[derive(Deserialize)]
struct Receipt {
    seq: u64,
}

/// A turn to follow: its conversation, and the last event that is not to be shown.
struct Position {
    conversation: String,
    seq: u64,
}

impl Chat {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<ExitCode> {
        let attached = attachments::upload(api, &self.attach).await?;
        let project = self.project.as_deref();
        let message = match (self.message.is_empty(), io::stdin().is_terminal()) {
            (false, _) => self.message.join(" "),
            (true, _) if self.compact => String::new(),
            (true, false) => input::all_of_stdin()?,
            (true, true) => {
                ensure!(
                    !out.json,
                    "An interactive chat has no JSON form. Give a MESSAGE, or leave out --json."
                );
                return interact(api, self.conversation, project, attached, self.holding)
                    .await
                    .map(|()| ExitCode::SUCCESS);
            }
        };
        let mut attendance = attend(api, self.conversation.as_deref(), project).await?;
        let position = match self.conversation {
            conversation if self.compact => compact(api, conversation.as_deref(), &message).await?,
            Some(conversation) if message.is_empty() && attached.is_empty() => {
                let seq = open_turn(&history(api, &conversation).await?);
                Position {
                    conversation,
                    seq: seq.context("No turn is running there. Give a MESSAGE to start one.")?,
                }
            }
            conversation => {
                say(api, conversation.as_deref(), project, &message, &attached, self.holding).await?
            }
        };
        let code = attendance.during(one_turn(api, &position, out)).await;
        attendance.end().await;
        code
    }
}

async fn attend<'a>(
    api: &'a Api,
    conversation: Option<&str>,
    project: Option<&str>,
) -> Result<Attendance<'a>> {
    let agent = match (conversation, project) {
        (Some(id), _) => api.get(&["conversations", id]).json::<Conversation>().await?.agent,
        (None, Some(name)) => api.get(&["projects", name]).json::<Project>().await?.agent,
        (None, None) => api.agent().await?,
    };
    Ok(Attendance::begin(api, &agent).await)
}

async fn one_turn(api: &Api, position: &Position, out: Printer) -> Result<ExitCode> {
    remark(&format!("conversation {}", position.conversation));
    let style = if io::stdout().is_terminal() && !out.json { Style::Live } else { Style::Progress };
    let (answer, end) = follow_turn(api, position, &mut View::new(style)).await?;
    if out.json {
        let TurnEnd { outcome, cause, remedy } = &end;
        let conversation = &position.conversation;
        let result = json!({
            "conversation": conversation, "answer": answer,
            "outcome": outcome, "cause": cause, "remedy": remedy,
        });
        out.result(&result, "")?;
    } else if style == Style::Progress && !answer.is_empty() {
        output::print(&format!("{}\n", answer.trim_end_matches('\n')))?;
    }
    Ok(match end.outcome.as_str() {
        "completed" => ExitCode::SUCCESS,
        "cancelled" => INTERRUPTED.into(),
        _ => ExitCode::FAILURE,
    })
}

async fn interact(
    api: &Api,
    mut conversation: Option<String>,
    project: Option<&str>,
    mut attached: Vec<String>,
    holding: Holding,
) -> Result<()> {
    remark("Enter sends, Alt-Enter starts a new line, Ctrl-C stops a turn, Ctrl-D leaves.");
    remark("`/compact` puts a summary in the place of what the model has seen so far.");
    let (mut view, mut attendance) =
        (View::new(Style::Live), attend(api, conversation.as_deref(), project).await?);
    if let Some(conversation) = conversation.clone() {
        let events = history(api, &conversation).await?;
        let is_running = open_turn(&events).is_some();
        let seq = events.last().and_then(|event| event.seq).unwrap_or_default();
        events.into_iter().try_for_each(|event| view.show(event))?;
        if is_running {
            attendance.during(follow_turn(api, &Position { conversation, seq }, &mut view)).await?;
        }
    }
    let mut editor = Editor::new();
    loop {
        output::print("\n")?;
        let Some((message, idle)) = editor.read(&mut attendance).await? else { break };
        editor = idle;
        let started = match message.trim().strip_prefix("/compact") {
            Some(focus) if focus.chars().next().is_none_or(char::is_whitespace) => {
                compact(api, conversation.as_deref(), focus).await
            }
            _ => say(api, conversation.as_deref(), project, &message, &attached, holding).await,
        };
        match started {
            Ok(position) => {
                attached.clear();
                attendance.during(follow_turn(api, &position, &mut view)).await?;
                conversation = Some(position.conversation);
            }
            // The editor's history still has the message, to be sent again.
            Err(error) => remark(&format!("{error:#}")),
        }
    }
    attendance.end().await;
    if let Some(id) = conversation {
        remark(&format!("To go on later: rowhouse chat --conversation {id}"));
    }
    Ok(())
}

/// Sends a message, in a new conversation if none is named.
async fn say(
    api: &Api,
    conversation: Option<&str>,
    project: Option<&str>,
    text: &str,
    attached: &[String],
    holding: Holding,
) -> Result<Position> {
    ensure!(
        !text.trim().is_empty() || !attached.is_empty(),
        "There is no message. Give it as an argument or on stdin."
    );
    let id = match conversation {
        Some(id) => id.to_owned(),
        None => {
            let body = match project {
                Some(project) => json!({"project": project, "agent": api.named_agent}),
                None => json!({"agent": api.agent().await?}),
            };
            api.post(&["conversations"]).body(body).json::<Conversation>().await?.id
        }
    };
    let call = || api.post(&["conversations", &id, "messages"]);
    let receipt: Result<Receipt> =
        holding.send(api, call, json!({"text": text, "attachments": attached})).await;
    if conversation.is_none() && receipt.as_ref().is_err_and(|error| error.is::<Problem>()) {
        // A refused first message leaves no empty conversation behind.
        let _ = api.delete(&["conversations", &id]).send().await;
    }
    Ok(Position { conversation: id, seq: receipt?.seq })
}

async fn compact(api: &Api, conversation: Option<&str>, focus: &str) -> Result<Position> {
    let id = conversation.context("There is nothing to compact yet. Send a message first.")?;
    let call = api.post(&["conversations", id, "compact"]).body(json!({"focus": focus.trim()}));
    Ok(Position { conversation: id.to_owned(), seq: call.json::<Receipt>().await?.seq })
}

async fn history(api: &Api, conversation: &str) -> Result<Vec<Frame>> {
    api.get(&["conversations", conversation, "events"]).list().await
}

/// The first event of the turn that has not ended, if there is one.
fn open_turn(events: &[Frame]) -> Option<u64> {
    events.iter().rev().take_while(|event| !matches!(event.content, Content::TurnEnded(_))).last()?.seq
}

/// Shows a turn to its end, and gives its answer. The first Ctrl-C cancels it, and the second stops waiting.
async fn follow_turn(api: &Api, position: &Position, view: &mut View) -> Result<(String, TurnEnd)> {
    let Position { conversation, seq } = position;
    let watch = async {
        let (mut frames, mut answer) = (pin!(frames::follow(api, conversation, *seq)), String::new());
        while let Some(frame) = frames.try_next().await? {
            match &frame.content {
                Content::Assistant { text, tool_calls } => {
                    answer = if tool_calls.is_empty() { text.clone() } else { String::new() };
                }
                Content::TurnEnded(end) => {
                    let end = end.clone();
                    return view.show(frame).map(|()| (answer, end));
                }
                _ => {}
            }
            view.show(frame)?;
        }
        bail!("The stream ended early.")
    };
    let mut interrupts = signal(SignalKind::interrupt())?;
    let interrupt = async {
        interrupts.recv().await;
        // A new line, after the `^C` that the terminal printed.
        remark("");
        let cancel = async {
            if let Err(error) = api.post(&["conversations", conversation, "cancel"]).send().await {
                remark(&format!("{error:#}"));
            }
            std::future::pending().await
        };
        tokio::select! {
            _ = interrupts.recv() => {}
            () = cancel => {}
        }
    };
    tokio::select! {
        end = watch => end,
        () = interrupt => {
            bail!("The turn may still be running. Rejoin it: rowhouse chat --conversation {conversation}")
        }
    }
}
