//! After `kill -9` of any process in mid-turn, the stack recovers and every acknowledged message is there.

use rowhouse_testkit::{Client, Reply, ScriptedModel, Stack, Turn, Wire, eventually, processes};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::lifecycle::{RUN_NAME, is_running};
use crate::limits::guests;

/// Notes that it ran, and then waits until the test lets it go.
pub(crate) const TOOL: &str = "echo ran >> runs; until [ -e go ]; do sleep 0.02; done; echo finished";

/// A turn whose tool is running, with an earlier turn and a steering message acknowledged.
struct MidTurn {
    stack: Stack,
    _model: ScriptedModel,
    member: Client,
    conversation: String,
    receipt: Value,
    acknowledged: Vec<Value>,
    run: String,
}

impl MidTurn {
    async fn start() -> Self {
        let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
        stack.add_model(&model, Wire::OpenAi).await;
        let member = stack.add_member("ann").await;
        let conversation = member.chat("say: first").await.conversation;
        let receipt = member.send(&conversation, &format!("run: {TOOL}")).await;
        member.sh("until [ -s runs ]; do sleep 0.02; done").await;
        assert_eq!(member.send(&conversation, "say: steered").await["steered"], true);
        let (acknowledged, run) = (member.events(&conversation).await, member.sh(RUN_NAME).await);
        Self { stack, _model: model, member, conversation, receipt, acknowledged, run }
    }

    async fn kill(&self, service: &str) {
        kill_and_await_return(&self.stack, service).await;
    }

    /// Lets the tool go, checks what must hold however the turn ended, and gives that turn.
    async fn recover(&self) -> Turn {
        self.member.sh("touch go").await;
        let turn = self.member.finish(&self.conversation, &self.receipt).await;
        assert!(self.member.events(&self.conversation).await.starts_with(&self.acknowledged));
        assert_eq!(turn.of_type("user").len(), 2);
        assert_eq!(turn.of_type("tool_result").len(), 1, "{turn:#?}");

        assert_eq!(self.member.chat_in(&self.conversation, "say: again").await.answer(), "again");
        assert_eq!(self.member.sh("cat runs").await, "ran");
        turn
    }

    async fn box_ran_on(&self) -> bool {
        self.member.sh(RUN_NAME).await == self.run
    }
}

pub(crate) async fn kill_and_await_return(stack: &Stack, service: &str) {
    let old = stack.service(service).unwrap();
    processes::kill(old);
    await_return(stack, service, old).await;
}

pub(crate) async fn await_return(stack: &Stack, service: &str, old: u32) {
    eventually("the service is started again", async || stack.service(service).filter(|&new| new != old))
        .await;
    eventually("the stack is ready", async || {
        (stack.nobody().get("/readyz").await.status == 200).then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_edge_dies_and_the_turn_is_marked_interrupted() {
    let mut mid = MidTurn::start().await;
    mid.kill("edge").await;
    mid.member = mid.member.on(&mid.stack);
    let turn = mid.recover().await;
    assert_eq!(turn.end()["outcome"], "interrupted");
    assert_eq!(turn.of_type("tool_result")[0]["is_error"], true);
    assert!(mid.box_ran_on().await);
}

#[tokio::test]
async fn the_orchestrator_dies_and_the_turn_goes_on_in_the_adopted_box() {
    let mut mid = MidTurn::start().await;
    let guest = guests(&mid.stack)[0];
    mid.kill("orchestrator").await;
    assert!(is_running(&mid.member).await);
    assert_eq!(mid.recover().await.answer(), "steered");
    assert!(mid.box_ran_on().await);

    assert!(mid.stack.stop().success());
    assert!(!processes::is_alive(guest), "an adopted box is stopped with the rest");
}

#[tokio::test]
async fn the_process_that_forks_boxes_dies_and_the_turn_goes_on() {
    let mid = MidTurn::start().await;
    let orchestrator = mid.stack.service("orchestrator").unwrap();
    processes::kill(processes::children(orchestrator)[0]);
    await_return(&mid.stack, "orchestrator", orchestrator).await;
    assert_eq!(mid.recover().await.answer(), "steered");
    assert_eq!(mid.stack.add_member("bob").await.sh("echo new box").await, "new box");
}

#[tokio::test]
async fn the_broker_dies_between_model_calls_and_the_turn_goes_on() {
    let mid = MidTurn::start().await;
    mid.kill("broker").await;
    assert_eq!(mid.recover().await.answer(), "steered");
    assert!(mid.box_ran_on().await);
}

#[tokio::test]
async fn the_broker_dies_in_mid_stream_and_the_call_is_made_again() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::Anthropic).await;
    let (cut, _never_opened) = Reply::text("lost words").pause_after(1);
    model.push(cut);
    let me = stack.operator();
    let conversation = me.new_conversation().await;
    let receipt = me.send(&conversation, "say: whole").await;
    eventually("the model is called", async || model.requests().pop()).await;

    kill_and_await_return(&stack, "broker").await;
    let turn = me.finish(&conversation, &receipt).await;
    assert_eq!((turn.answer(), turn.of_type("assistant").len()), ("whole", 1));
    assert!(!turn.of_type("notice").is_empty(), "the retry is visible");
}

#[tokio::test]
async fn the_guest_dies_and_the_turn_ends_with_cause_and_remedy() {
    let mid = MidTurn::start().await;
    processes::kill(guests(&mid.stack)[0]);
    eventually("the box is known to be gone", async || (!is_running(&mid.member).await).then_some(())).await;
    let turn = mid.recover().await;
    assert!(turn.end()["cause"].as_str().unwrap().contains("box"), "{turn:#?}");
    assert_ne!(turn.end()["remedy"], json!(null));
    assert!(!mid.box_ran_on().await);
}

#[tokio::test]
async fn up_dies_and_leaves_nothing_running() {
    let mut mid = MidTurn::start().await;
    let all = processes::descendants(mid.stack.pid());
    mid.stack.kill();
    // The next start waits for the last one's services.
    mid.stack.restart().await;
    eventually("the old processes end", async || {
        (!all.iter().copied().any(processes::is_alive)).then_some(())
    })
    .await;
    mid.member = mid.member.on(&mid.stack);
    assert_eq!(mid.recover().await.end()["outcome"], "interrupted");
}

#[tokio::test]
async fn up_dies_and_the_turn_is_interrupted_though_the_edge_is_the_last_to_learn() {
    let mut mid = MidTurn::start().await;
    let (edge, guest) = (mid.stack.service("edge").unwrap(), guests(&mid.stack)[0]);
    processes::signal(edge, Signal::STOP);
    mid.stack.kill();
    eventually("the box is stopped", async || (!processes::is_alive(guest)).then_some(())).await;
    processes::signal(edge, Signal::CONT);
    mid.stack.restart().await;
    mid.member = mid.member.on(&mid.stack);
    assert_eq!(mid.recover().await.end()["outcome"], "interrupted");
}

#[tokio::test]
async fn the_orchestrator_dies_while_up_stops_and_the_boxes_stop_all_the_same() {
    let mut stack = Stack::start().await;
    stack.operator().sh("true").await;
    let (guest, orchestrator) = (guests(&stack)[0], stack.service("orchestrator").unwrap());
    processes::signal(orchestrator, Signal::STOP);
    processes::signal(stack.pid(), Signal::HUP);
    // The broker is told to stop at the same moment as the orchestrator.
    eventually("the broker has stopped", async || stack.service("broker").is_none().then_some(())).await;
    processes::kill(orchestrator);
    assert!(stack.stop().success());
    assert!(!processes::is_alive(guest));
}

#[tokio::test]
async fn every_message_acknowledged_before_the_edge_died_is_there_once() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (me, edge) = (stack.operator(), stack.service("edge").unwrap());
    let acknowledged = std::sync::Mutex::new(Vec::new());

    // The kill comes straight after one acknowledgement, while the other senders are in mid-request.
    let send_until_cut = async |sender: usize| {
        let conversation = me.new_conversation().await;
        for number in 0..12 {
            let text = format!("say: {sender}-{number}");
            let request =
                me.request(reqwest::Method::POST, &format!("/api/v1/conversations/{conversation}/messages"));
            let Ok(reply) = request.json(&json!({ "text": text })).send().await else { break };
            assert_eq!(reply.status(), 202);
            let mut acknowledged = acknowledged.lock().unwrap();
            acknowledged.push((conversation.clone(), text));
            if acknowledged.len() == 25 {
                processes::kill(edge);
            }
        }
    };
    futures::future::join_all((0..4).map(send_until_cut)).await;
    await_return(&stack, "edge", edge).await;

    let me = stack.operator();
    for (conversation, text) in acknowledged.into_inner().unwrap() {
        let events = me.events(&conversation).await;
        assert_eq!(
            events.iter().filter(|event| event["type"] == "user" && event["text"] == *text).count(),
            1,
            "{text}"
        );
    }
}
