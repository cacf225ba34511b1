//! Turns against a harness that does what no honest one can be made to do on cue.

pub(crate) mod outputs;
mod puppet;

use std::sync::Arc;

use futures::StreamExt;
use rowhouse_contract::limits::{GUEST_MESSAGE_BYTES, HISTORY_BYTES, REPLY_BYTES};
use rowhouse_contract::proto::turn_input::Kind as Input;
use rowhouse_contract::proto::{TurnOutcome, TurnOutput, TurnStart, turn_output};
use rowhouse_contract::sockets::RunFolder;
use rowhouse_contract::wire::Address;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::mpsc;

use self::outputs::{compaction, delta, end, reply, result, side_call, side_result};
use self::puppet::Harness;
use crate::access::{Credential, OwnConversation, Scope};
use crate::conversations::{EventBody, Frame, Frames};
use crate::{Config, Control};

struct Scene {
    control: Arc<Control>,
    conversation: OwnConversation,
    runs: mpsc::Receiver<Harness>,
    frames: Frames,
    _folder: TempDir,
}

fn parsed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

impl Scene {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (run, public_url) = (RunFolder::new(folder.path()), "http://localhost".parse().unwrap());
        let config = Config {
            folder: folder.path().into(),
            given_keys: None,
            storage: Default::default(),
            run: run.clone(),
            orchestrator: Address::Socket(run.orchestrator_socket()),
            broker: Address::Socket(run.broker_socket()),
            public_url,
            disk_reserve_mib: 0,
            default_image: None,
            movable_clock: false,
            ssh_address: None,
            previews: Default::default(),
            operator_token: "rh_test".into(),
            model_titles: false,
        };
        let control = Control::open(config).await.unwrap();
        let caller = control.authenticate(Credential::Token("rh_test"), Scope::default()).await.unwrap();
        let own = control.own_box(&caller, None).await.unwrap();
        let runs = puppet::start(&run, &run.guest_socket(own.id()));
        let provider = parsed(json!({ "name": "p", "api": "openai", "url": "", "models": ["m"] }));
        control.add_provider(&caller.owner().unwrap(), provider).await.unwrap();
        let conversation = control.create_conversation(&own).await.unwrap();
        let frames = control.follow(&conversation, 0).unwrap();
        Self { control, conversation, runs, frames, _folder: folder }
    }

    async fn say(&mut self, text: &str) {
        self.control.send_typed_message(&self.conversation, parsed(json!({ "text": text }))).await.unwrap();
    }

    /// The next run of the harness, with the `seq`s of its history and its start.
    async fn run(&mut self) -> (Harness, Vec<u64>, TurnStart) {
        let (mut harness, mut history) = (self.runs.recv().await.unwrap(), Vec::new());
        loop {
            match harness.input().await {
                Input::History(event) => history.push(event.seq),
                Input::Start(start) => return (harness, history, start),
                other => panic!("before the start: {other:?}"),
            }
        }
    }

    /// The events up to the next end of a turn, a line each.
    async fn log(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        loop {
            let frame = self.frames.next().await.unwrap();
            let Frame::Event(event) = &*frame else { continue };
            lines.push(match &event.body {
                EventBody::Shared { file } => format!("shared: {}", file.name),
                EventBody::User { text, .. } => format!("user: {text}"),
                EventBody::Assistant { text, partial: true, .. } => format!("partial: {text}"),
                EventBody::Assistant { text, .. } => format!("assistant: {text:.20}"),
                EventBody::ToolResult { call_id, is_error, .. } => {
                    format!("result of {call_id}, error: {is_error}")
                }
                EventBody::Compaction(compaction) => format!("compaction: {}", compaction.summary),
                EventBody::SideCall { .. } | EventBody::SideResult { .. } => event.body.kind().to_owned(),
                EventBody::Notice { text } => format!("notice: {text}"),
                EventBody::TurnEnded { outcome, .. } => {
                    return [lines, vec![format!("{outcome:?}")]].concat();
                }
            });
        }
    }
}

impl Harness {
    async fn input(&mut self) -> Input {
        self.inputs.message().await.unwrap().unwrap().kind.unwrap()
    }

    async fn send(&mut self, outputs: impl IntoIterator<Item = turn_output::Kind>) {
        for kind in outputs {
            self.outputs.send(TurnOutput { kind: Some(kind) }).await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_message_that_the_last_reply_missed_runs_the_harness_again_in_the_same_turn() {
    let mut scene = Scene::new().await;
    scene.say("first").await;
    let (mut harness, ..) = scene.run().await;
    scene.say("late").await;
    harness.send([reply("one", &[]), end(TurnOutcome::Completed)]).await;

    let (mut harness, history, start) = scene.run().await;
    assert_eq!((history, start.step_limit), (vec![1, 2, 3], 49));
    harness.send([reply("two", &[]), end(TurnOutcome::Completed)]).await;
    assert_eq!(
        scene.log().await,
        ["user: first", "user: late", "assistant: one", "assistant: two", "Completed"]
    );
}

#[tokio::test]
async fn a_harness_that_ignores_a_cancel_is_cut_off_and_its_open_calls_are_closed() {
    let mut scene = Scene::new().await;
    scene.say("go").await;
    let (mut harness, ..) = scene.run().await;
    harness.send([reply("calls", &["a", "b"])]).await;
    assert!(matches!(harness.input().await, Input::Stored(_)));
    let stored = scene.control.store.read().last_seq_of_kind(scene.conversation.id(), "assistant").await;
    assert_eq!(stored.unwrap(), Some(2), "`stored` came before the commit");

    let (control, conversation) = (scene.control.clone(), scene.conversation.clone());
    let cancelled = tokio::spawn(async move { control.cancel_turn(&conversation).await });
    assert!(matches!(harness.input().await, Input::Cancel(_)));
    harness.send([result("b", "done")]).await;
    cancelled.await.unwrap().unwrap();
    harness.outputs.closed().await;
    let results = ["result of b, error: false", "result of a, error: true"];
    assert_eq!(scene.log().await, ["user: go", "assistant: calls", results[0], results[1], "Cancelled"]);
}

#[tokio::test]
async fn a_breach_fails_the_turn_keeps_its_draft_and_leaves_the_conversation_usable() {
    let mut scene = Scene::new().await;
    for breach in
        [result("forged", ""), reply(&"x".repeat(GUEST_MESSAGE_BYTES), &[]), end(TurnOutcome::Cancelled)]
    {
        scene.say("go").await;
        let (mut harness, ..) = scene.run().await;
        harness.send([delta("so \0"), delta("far"), breach]).await;
        assert_eq!(scene.log().await, ["user: go", "partial: so \0far", "Failed"]);
    }
}

#[tokio::test]
async fn a_follower_that_does_not_read_holds_up_nobody_and_later_misses_nothing() {
    let mut scene = Scene::new().await;
    let mut slow = scene.control.follow(&scene.conversation, 0).unwrap();
    scene.say("go").await;
    let (mut harness, ..) = scene.run().await;
    let words: Vec<String> = (0..2000).map(|number| format!("{number} ")).collect();
    harness.send(words.iter().map(|word| delta(word))).await;
    for follower in [&mut scene.frames, &mut slow] {
        let (mut text, whole) = (String::new(), words.concat());
        while text.len() < whole.len() {
            if let Frame::Delta(delta) = &*follower.next().await.unwrap() {
                text.push_str(&delta.text);
            }
        }
        assert_eq!(text, whole);
    }
}

#[tokio::test]
async fn a_long_history_is_cut_at_the_border_of_a_turn() {
    let mut scene = Scene::new().await;
    let (text, fitting) = ("x".repeat(REPLY_BYTES), HISTORY_BYTES / REPLY_BYTES - 1);
    for _ in 0..=fitting {
        scene.say("more").await;
        let (mut harness, ..) = scene.run().await;
        harness.send([reply(&text, &[]), end(TurnOutcome::Completed)]).await;
        scene.log().await;
    }
    scene.say("last").await;
    // Each turn is a message, a reply and an end, and the first turn no longer fits.
    assert_eq!(scene.run().await.1, [4, 5, 7, 8, 10, 11, 13]);
}

#[tokio::test]
async fn a_history_starts_with_the_last_compaction_which_cannot_hide_what_came_after_it() {
    let mut scene = Scene::new().await;
    // Each turn is a message, a side call, its result, a compaction, a reply and an end.
    for (keep_from, expected) in
        [(1, &[1][..]), (7, &[4, 1, 5, 7]), (u64::MAX, &[10, 7, 11, 13]), (0, &[16, 17, 19])]
    {
        scene.say("more").await;
        let (mut harness, history, _) = scene.run().await;
        assert_eq!(history, expected);
        harness.send([side_call("", "s"), side_result("s"), compaction(keep_from)]).await;
        harness.send([reply("done", &[]), end(TurnOutcome::Completed)]).await;
        scene.log().await;
    }
}
