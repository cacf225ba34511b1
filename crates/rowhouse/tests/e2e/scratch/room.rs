//! The place that a scratch box takes, and what it may spend.

use rowhouse_contract::sockets::GATEWAY_OPENAI_PATH;
use rowhouse_testkit::Reply;

use super::*;

fn completion(max_tokens: u64) -> String {
    let messages = json!([{ "role": "user", "content": "say: pong" }]);
    on_link(
        GATEWAY_OPENAI_PATH,
        &json!({ "model": ScriptedModel::NAME, "messages": messages, "max_tokens": max_tokens }),
    )
}

#[tokio::test]
async fn a_scratch_box_waits_for_a_place_and_cannot_spend_past_its_own_budget() {
    let stack = Stack::plan().args(["--max-boxes", "1"]).start().await;
    let (model, ada) = model_and_member(&stack).await;
    assert!(!confined_sh(&ada, "", &completion(10)).await.contains("pong"));
    assert!(model.requests().is_empty());

    let grant = "models = ['default']\nbudget = { tokens = 1 }";
    let flood = format!("for n in 1 2 3 4 5 6 7 8; do {{ {} }} & done; wait", completion(10));
    let said = confined_sh(&ada, grant, &(completion(1_000_000) + &flood)).await;
    let counts = ["as large as this one could be.\",", "pong", "own budget of 1 tokens is used up.\","];
    assert_eq!(counts.map(|it| said.matches(it).count()), [1, 1, 7], "{said}");
    assert_eq!(model.requests().len(), 1);

    // The member's own turn takes the only place. A run would stay in its queue, and a case goes straight for a box.
    let (reply, gate) = Reply::text("One two three.").pause_after(1);
    model.push(reply);
    let conversation = ada.new_conversation().await;
    ada.send(&conversation, "Go.").await;
    eventually("the model is asked", async || (model.requests().len() == 2).then_some(())).await;
    let suite = stack.scratch().join("cases.toml");
    std::fs::write(&suite, crate::evaluations::SIMPLE).unwrap();
    let mut eval = tokio::process::Command::from(ada.command());
    let eval = eval.arg("eval").arg(suite).kill_on_drop(true).output();
    let make_way = async {
        eventually("the case waits", async || {
            stack.log().contains("a scratch box waits for a place").then_some(())
        })
        .await;
        gate.open();
    };
    let (ended, ()) = tokio::join!(eval, make_way);
    assert!(ended.as_ref().unwrap().status.success(), "{ended:?}");
}
