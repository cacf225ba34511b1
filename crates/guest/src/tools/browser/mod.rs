//! The `browser` tool: the box's Chromium, driven over the DevTools protocol.
//!
//! It is a program in the box like any other. It goes out through the box's proxy, and can do nothing that `shell`
//! could not.

mod action;
mod cdp;
mod chromium;
mod downloads;
mod element;
mod errand;
mod events;
mod keys;
mod outline;
mod page;
mod profile;
mod report;
mod tabs;
#[cfg(test)]
mod tests;
mod tree;
mod trouble;
mod views;

use rowhouse_contract::proto::Fault;
use rowhouse_harness::ToolOutput;
use tokio::sync::Mutex;

use self::action::{ACTIONS, Action};
use self::chromium::Chromium;
use self::errand::Errand;
use self::tabs::Tabs;
use self::trouble::Trouble;
use self::views::Views;
use super::catalog::{Kind, Tool, optional, required};
use super::{Call, Dispatcher, add_note, failure, refusals};

pub(super) const TOOL: Tool = Tool {
    name: "browser",
    description: "Use a web browser, which keeps its sign-ins. Results show the page, or what changed.",
    parameters: &[
        required("action", ACTIONS),
        optional("url", Kind::Text, "To open or download."),
        optional("ref", Kind::Text, "An element (e12, or its whole text) or a tab (t2)."),
        optional("text", Kind::Text, "To type, wait for or find; a key (Enter); up or down."),
        optional("path", Kind::Text, "To upload."),
        optional("offset", Kind::Count, "In a long snapshot."),
    ],
    example: r#"{"action": "open", "url": "https://example.com"}"#,
    run: |call| Box::pin(run(call)),
};

/// Calls take turns, in the order in which they come. It is boxed, so that a box that never browses does not pay.
#[derive(Default)]
pub(super) struct Browser(Mutex<Option<Box<Running>>>);

struct Running {
    chromium: Chromium,
    tabs: Tabs,
    views: Views,
}

pub(super) fn check_programs(dispatcher: &Dispatcher) -> Result<(), Fault> {
    chromium::program(&dispatcher.launcher).map(drop)
}

async fn run(call: Call) -> Result<ToolOutput, Fault> {
    let (mut running, was_taken_over) = call.await_turn(call.dispatcher.browser.0.lock()).await?;
    let mut action = Action::of(&call).await?;
    // It was meant for the page as it was before.
    let is_withheld = was_taken_over && matches!(action, Action::Act(_) | Action::CloseTab(_));
    if is_withheld {
        action = Action::Snapshot { only: "" };
    }
    let mut output =
        call.cancel.run_until_cancelled(perform(&call, &mut running, action)).await.ok_or_else(|| {
            Fault::new(
                "The call was cancelled, perhaps after the page had acted on it.",
                "Take a `snapshot` to see.",
            )
        })??;
    if is_withheld {
        add_note(
            &mut output.text,
            "A person had the screen meanwhile, so nothing was done. This is the page now.",
        );
        output.is_error = true;
    }
    Ok(output)
}

async fn perform(
    call: &Call,
    running: &mut Option<Box<Running>>,
    action: Action<'_>,
) -> Result<ToolOutput, Fault> {
    let has_ended = running.take_if(|running| running.chromium.has_ended()).is_some();
    let Running { chromium, tabs, views } = match running {
        Some(running) => &mut **running,
        None if matches!(action, Action::Go { .. }) => {
            let chromium = Chromium::start(&call.dispatcher).await?;
            &mut **running.insert(Box::new(Running {
                chromium,
                tabs: Tabs::default(),
                views: Views::default(),
            }))
        }
        None => {
            let state = if has_ended { "has ended" } else { "is not running" };
            return Err(Fault::new(format!("The browser {state}."), "`open` starts it, with its cookies."));
        }
    };
    chromium.seen.send_modify(|seen| seen.idle_minutes = 0);
    let outcome = Errand { call, chromium, tabs, views }.run(action).await;
    let mut output = outcome.unwrap_or_else(|trouble| {
        failure(Fault::from(if chromium.has_ended() { Trouble::Ended } else { trouble }).to_string())
    });

    let mut notes = Vec::new();
    chromium.seen.send_modify(|seen| notes.extend(seen.news.drain(..).chain(seen.downloads.progress())));
    // Chromium does not say why a tunnel was refused.
    let refused = refusals::take(&call.dispatcher.settings.link).await.unwrap_or_default();
    notes.extend(refused.lines().map(|refusal| format!("Network: {refusal}")));
    for note in notes {
        add_note(&mut output.text, &note);
    }
    Ok(output)
}
