//! The `shell` tool.

use std::time::Duration;

use rowhouse_contract::proto::Fault;
use rowhouse_harness::ToolOutput;
use rustix::process::Signal;

use super::excerpt::{Decoder, Excerpt};
use super::parking::Spool;
use super::{CONTENT_BYTES, Call, add_note, failure, refusals, success};
use crate::process::{self, Exit};

const DEFAULT_TIMEOUT_SECONDS: u64 = 120;
const MAX_TIMEOUT_SECONDS: u64 = 1800;

pub(super) async fn run(call: Call) -> Result<ToolOutput, Fault> {
    let seconds =
        call.arguments.count("timeout_s").unwrap_or(DEFAULT_TIMEOUT_SECONDS).min(MAX_TIMEOUT_SECONDS);
    let spawn = async {
        let mut shell = call.dispatcher.launcher.shell()?;
        shell.args(["-c", "--", call.arguments.text("command")]);
        shell.current_dir(call.dispatcher.home.made_directory()?);
        process::spawn_unattended(shell)
    };
    let (child, mut output) =
        call.unless_cancelled(spawn).await?.map_err(|error| process::start_fault("the shell", &error))?;

    let (mut decoder, mut excerpt) = (Decoder::default(), Excerpt::new(CONTENT_BYTES));
    let mut spool = Spool::new(call.dispatcher.home.clone());
    let follow = async {
        while let Some(chunk) = output.next(&child).await {
            let text = decoder.decode(&chunk);
            call.live.push(&text);
            excerpt.push(&text);
            spool.push(&chunk).await;
        }
        child.exit().await
    };
    let trouble = tokio::select! {
        exit = follow => explain(exit),
        () = call.cancel.cancelled() => Some("The command was cancelled.".to_owned()),
        () = tokio::time::sleep(Duration::from_secs(seconds)) => Some(format!(
            "Timed out after {seconds} s, and was killed. Raise timeout_s (at most {MAX_TIMEOUT_SECONDS}), \
             or run it in the background: COMMAND > log 2>&1 &"
        )),
    };
    drop(child);
    output.discard_the_rest();

    excerpt.push(&decoder.finish());
    // After a success too, as in `curl -s URL | head`.
    let refused = call.cancel.run_until_cancelled(refusals::take(&call.dispatcher.settings.link)).await;
    for refusal in refused.flatten().unwrap_or_default().lines() {
        excerpt.push(&format!("\n[Network: {refusal}]"));
    }
    let mut text = match spool.finish().await {
        Some(fate) => excerpt.finish_with(&fate),
        None => excerpt.finish(),
    };
    Ok(match trouble {
        Some(note) => {
            add_note(&mut text, &note);
            failure(text)
        }
        None if text.is_empty() => success("[The command succeeded and printed nothing.]"),
        None => success(text),
    })
}

fn explain(exit: Exit) -> Option<String> {
    match exit {
        Exit::Code(0) => None,
        // Whether the shell was killed, or a program that it ran.
        _ if exit.code() == Exit::Signal(Signal::KILL.as_raw()).code() => Some(format!(
            "Exit code {}: killed by SIGKILL, probably because the box ran out of memory. \
             Use less at once, or ask for a higher memory limit.",
            exit.code()
        )),
        Exit::Code(code) => Some(format!("Exit code {code}.")),
        Exit::Signal(signal) => Some(format!("Exit code {}: ended by signal {signal}.", exit.code())),
    }
}
