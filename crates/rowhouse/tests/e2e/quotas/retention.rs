//! How long conversations and audit records are kept. The tests make them old in the database.

use hmac::{Hmac, KeyInit, Mac};
use rowhouse_testkit::{Client, ScriptedModel, Stack, Wire, eventually};
use serde_json::{Value, json};

use super::quota;
use crate::ledger::{audited, items, run_sql};

const DAY: i64 = 86_400_000;

#[tokio::test]
async fn a_conversation_is_deleted_once_it_has_been_idle_for_longer_than_it_is_kept() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    let mut paths = Vec::new();
    for (member, days) in [(&ada, 11), (&ada, 9), (&bob, 11)] {
        let id = member.chat("about quinces").await.conversation;
        let age = days * DAY;
        run_sql(
            &stack,
            &format!("UPDATE conversations SET updated_at = updated_at - {age} WHERE id = '{id}'"),
        )
        .await;
        paths.push(format!("/api/v1/conversations/{id}"));
    }
    let hits = async || items(&ada, "conversations/search?q=quinces").await.len();
    assert_eq!(hits().await, 4, "two questions, and the answers that repeat them");

    quota(&stack, "set conversation_days none --member bob").await;
    quota(&stack, "set conversation_days 10 --yes").await;
    eventually("the old one is gone", async || (ada.get(&paths[0]).await.status == 404).then_some(())).await;
    ada.get(&paths[1]).await.ok();
    bob.get(&paths[2]).await.ok();
    assert_eq!(hits().await, 2);
    assert!(audited(&stack.operator(), "action=conversation.expire").await[0].ends_with("1 deleted"));
}

/// Replaces the log with ten records that were signed 40 days ago, as the broker would have signed them.
async fn give_a_past(stack: &mut Stack) {
    stack.stop();
    let broker = stack.data().join("broker");
    let heads: Value =
        serde_json::from_slice(&std::fs::read(broker.join("audit-heads.json")).unwrap()).unwrap();
    let org = heads.as_object().unwrap().keys().next().unwrap();
    let key = std::fs::read_to_string(broker.join("audit.key")).unwrap();
    let key =
        Hmac::<sha2::Sha256>::new_from_slice(&hex::decode(key.split(' ').nth(1).unwrap()).unwrap()).unwrap();
    let at = jiff::Timestamp::now().as_millisecond() - 40 * DAY;
    let (mut sql, mut previous) = ("DELETE FROM audit".to_owned(), String::new());
    for seq in 1..=10 {
        let fields = json!([org, seq, at, "ada", "long.ago", "", "", previous]);
        let mac = hex::encode(key.clone().chain_update(fields.to_string()).finalize().into_bytes());
        sql += &format!(
            "; INSERT INTO audit VALUES ('{org}', {seq}, {at}, 'ada', 'long.ago', '', '', '{previous}', '{mac}')"
        );
        previous = mac;
    }
    run_sql(stack, &sql).await;
    std::fs::remove_file(broker.join("audit-heads.json")).unwrap();
    stack.restart().await;
}

async fn flaw(owner: &Client) -> Value {
    owner.post("/api/v1/audit/verification", json!({})).await.ok()["problem"]["cause"].take()
}

#[tokio::test]
async fn a_pruned_audit_log_verifies_and_pruning_hides_no_tampering() {
    let mut stack = Stack::start().await;
    stack.add_member("ada").await;
    give_a_past(&mut stack).await;
    let operator = stack.operator();
    assert_eq!(flaw(&operator).await, Value::Null);
    let old_ones = async || audited(&operator, "action=long.ago").await.len();

    run_sql(&stack, "UPDATE audit SET actor = 'bob' WHERE seq = 7").await;
    quota(&stack, "set audit_days 30 --yes").await;
    eventually("it is pruned up to the flaw", async || (old_ones().await == 4).then_some(())).await;
    assert!(flaw(&operator).await.as_str().unwrap().ends_with(": record 7 was altered, moved or made up."));

    run_sql(&stack, "UPDATE audit SET actor = 'ada' WHERE seq = 7").await;
    quota(&stack, "set audit_days 31 --yes").await;
    eventually("the rest is pruned", async || (old_ones().await == 0).then_some(())).await;
    assert_eq!(audited(&operator, "action=quota.set").await.len(), 2);
    assert_eq!(flaw(&operator).await, Value::Null);

    run_sql(&stack, "DELETE FROM audit WHERE seq = 11").await;
    assert!(flaw(&operator).await.as_str().unwrap().ends_with(": record 11 is missing."));
    run_sql(&stack, "UPDATE audit SET subject = 'records up to 11' WHERE action = 'audit.prune'").await;
    assert!(flaw(&operator).await.as_str().unwrap().contains("records 1 to 11 are missing"));
}
