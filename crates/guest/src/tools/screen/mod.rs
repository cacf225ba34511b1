//! The `screen` tool: the agent's eyes and hands on the box's desktop. Each action answers with a screenshot.

mod action;

use std::io;
use std::time::Duration;

use rowhouse_contract::proto::{Attachment, Fault};
use rowhouse_contract::text;
use rowhouse_harness::ToolOutput;
use tokio::time::timeout;

use self::action::Action;
use super::catalog::{Kind, Tool, optional, required};
use super::{Call, Dispatcher, add_note, success};
use crate::desktop::{Client, Desktop, Stroke, strokes};
use crate::process;

/// How long a call waits for a person to hand the screen back.
const HAND_BACK_WAIT: Duration = Duration::from_mins(10);

/// How long a program gets to show a window, or to fail.
const WINDOW_WAIT: Duration = Duration::from_secs(10);

/// What is quoted of a program that failed.
const COMPLAINT_BYTES: usize = 2000;

pub(super) const TOOL: Tool = Tool {
    name: "screen",
    description: "Use the desktop, and get a screenshot. The user can watch, and take over to sign in.",
    parameters: &[
        required(
            "action",
            "screenshot, click, double_click, right_click, move, drag, scroll, type, key or run",
        ),
        optional("x", Kind::Count, "Pixel."),
        optional("y", Kind::Count, "Pixel."),
        optional("to_x", Kind::Count, "drag"),
        optional("to_y", Kind::Count, "drag"),
        optional("text", Kind::Text, "To type. key: ctrl+a. scroll: down 3. run: a program."),
    ],
    example: r#"{"action": "click", "x": 640, "y": 400}"#,
    run: |call| Box::pin(run(call)),
};

pub(super) fn check_programs(dispatcher: &Dispatcher) -> Result<(), Fault> {
    dispatcher.desktop.check_programs()
}

async fn run(call: Call) -> Result<ToolOutput, Fault> {
    let action = Action::of(&call.arguments)?;
    let stopped = || Fault::new("The call was cancelled.", "Take a screenshot to see how far it got.");
    call.cancel.run_until_cancelled(perform(&call, action)).await.ok_or_else(stopped)?
}

async fn perform(call: &Call, action: Action<'_>) -> Result<ToolOutput, Fault> {
    let desktop = &call.dispatcher.desktop;
    let (_hands, mut has_waited) = call.await_turn(desktop.hands()).await?;
    desktop.ensure().await?;
    let mut client = desktop.client().await.map_err(lost)?;
    action.check_within(client.size())?;
    client.refresh().await.map_err(lost)?;

    has_waited |= call.await_screen().await?;
    // Input was meant for the screen as it was before.
    let is_withheld = has_waited && !matches!(action, Action::Screenshot | Action::Run(_));
    let mut is_whole = true;
    match action {
        _ if is_withheld => Ok(()),
        Action::Screenshot => Ok(()),
        Action::Click { at, button, times, holding } => client.click(at, button, times, &holding).await,
        Action::Move(to) => client.point(to).await,
        Action::Drag { from, to } => client.drag(from, to).await,
        Action::Press(chords) => client.press(&chords).await,
        Action::Type(text) => {
            type_text(desktop, &mut client, text).await.map(|whole| is_whole = whole).map(Ok)?
        }
        Action::Run(command) => launch(call, &mut client, command).await.map(Ok)?,
    }
    .map_err(lost)?;

    // What a person does on the screen is not for the model to see, so the picture is of a moment without them.
    client.settle().await.map_err(lost)?;
    while call.await_screen().await? {
        has_waited = true;
        client.settle().await.map_err(lost)?;
    }
    let size = client.size();
    let mut output = success(format!("The screen, {} by {} pixels.", size.width, size.height));
    let note = if is_withheld {
        Some("A person had the screen meanwhile, so nothing was done. This is the screen now.")
    } else if !is_whole {
        Some("A person took over, so only the start of the text was typed. This is the screen now.")
    } else {
        has_waited.then_some("A person had the screen meanwhile. Things may have moved.")
    };
    if let Some(note) = note {
        add_note(&mut output.text, note);
    }
    output.is_error = is_withheld || !is_whole;
    output.attachments.push(Attachment {
        id: String::new(),
        path: "screen.png".to_owned(),
        media_type: "image/png".to_owned(),
        data: client.into_picture().png().await.map_err(lost)?,
    });
    Ok(output)
}

/// Whether it typed it all. It stops when a person takes over, who may leave the focus anywhere.
async fn type_text(desktop: &Desktop, client: &mut Client, text: &str) -> Result<bool, Fault> {
    let takeovers = desktop.takeovers();
    for stroke in strokes(text) {
        if desktop.takeovers() != takeovers {
            return Ok(false);
        }
        match stroke {
            Stroke::Keys(chords) => client.press(&chords).await.map_err(lost)?,
            Stroke::Paste(words) if client.paste(words).await.map_err(lost)? => {}
            Stroke::Paste(words) => {
                let cause = format!("Typing stopped at “{}”, which no window took.", text::head(words, 40));
                return Err(Fault::new(
                    cause,
                    "Click a field that text can be pasted into, and type the rest.",
                ));
            }
        }
    }
    Ok(true)
}

/// Returns once the screen changes. The program runs on until it ends or the desktop does.
async fn launch(call: &Call, client: &mut Client, command: &str) -> Result<(), Fault> {
    let failed = |error: io::Error| process::start_fault("the shell", &error);
    let mut shell = call.dispatcher.launcher.shell().map_err(failed)?;
    shell.args(["-c", "--", command]);
    let (child, mut output) = process::spawn_unattended(shell).map_err(failed)?;
    let program = tokio::spawn(async move {
        let mut said = Vec::new();
        while let Some(chunk) = output.next(&child).await {
            said.extend(chunk);
            said.drain(..said.len().saturating_sub(COMPLAINT_BYTES));
        }
        output.discard_the_rest();
        (child.exit().await.code(), said)
    });
    tokio::select! {
        biased;
        Ok((code @ 1.., said)) = program => {
            let cause = format!("The program ended with exit code {code}: {}", String::from_utf8_lossy(&said).trim());
            Err(Fault::new(cause, "Check the command, and that the program is installed."))
        }
        change = timeout(WINDOW_WAIT, client.change()) => change.unwrap_or(Ok(())).map_err(lost),
    }
}

impl Call {
    /// Waits for `turn` and for the screen. True if a person had it at any time since the call came, also while it
    /// stood behind another.
    pub(super) async fn await_turn<T>(&self, turn: impl Future<Output = T>) -> Result<(T, bool), Fault> {
        let desktop = &self.dispatcher.desktop;
        let (takeovers, was_taken_over) = (desktop.takeovers(), desktop.is_taken_over());
        let (turn, _) = tokio::try_join!(self.unless_cancelled(turn), self.await_screen())?;
        self.await_screen().await?;
        Ok((turn, was_taken_over || desktop.takeovers() != takeovers))
    }

    /// Waits while a person has taken over the screen, and says whether it did.
    pub(super) async fn await_screen(&self) -> Result<bool, Fault> {
        let desktop = &self.dispatcher.desktop;
        if !desktop.is_taken_over() {
            return Ok(false);
        }
        self.live.push("Waiting for the screen to be handed back.\n");
        self.unless_cancelled(timeout(HAND_BACK_WAIT, desktop.handed_back())).await?.map_err(|_| {
            Fault::new("The user has taken over the screen, and still has it.", "Ask them to hand it back.")
        })?;
        Ok(true)
    }
}

fn lost(error: io::Error) -> Fault {
    Fault::new(
        format!("The desktop stopped answering: {error}."),
        "Take a screenshot, which starts it anew if need be.",
    )
}
