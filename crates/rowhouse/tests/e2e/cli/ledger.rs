//! The commands that keep account: `budget`, `provider price`, `usage`, `audit` and `key`.

use rowhouse_testkit::{ScriptedModel, Stack, Wire, eventually};
use serde_json::{Value, json};

use super::{columns, run};

#[tokio::test]
async fn prices_and_caps_show_in_usage_and_stop_a_chat() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let bob = stack.add_member("bob").await;
    let as_operator = async |line: &str| run(stack.command(), line).await;
    let as_bob = async |line: &str| run(bob.command(), line).await;

    let set = as_operator("budget set --monthly --usd 2.5 --each-member").await;
    assert_eq!(set.stderr, "Set a cap of 2.5 usd a month for each member.\n");
    as_bob("chat hello").await.fails_with("price");
    as_operator(&format!("provider price {} --input 1 --output 2", ScriptedModel::NAME)).await.ok();
    assert!(as_bob("model list").await.ok().contains(" 1            2 "));
    as_bob("chat hello").await.ok();
    // 11 tokens at one dollar a million, and 7 at two.
    let is_charged = async || as_bob("usage").await.ok().contains(" 0.000025 ").then_some(());
    eventually("the call is charged", is_charged).await;

    let own = as_bob("budget set --daily --tokens 10 --json").await.json();
    assert_eq!(columns(&json!([own]), ["member", "used", "warning"]), json!([["bob", 18, true]]));
    as_bob("chat hello").await.fails_with("tokens");
    as_bob(&format!("budget remove {}", own["id"].as_str().unwrap())).await.ok();
    as_bob("chat hello").await.ok();

    as_bob("budget set --daily --tokens 10 --scope team").await.fails_with("admin");
    as_operator("budget set --daily --tokens 10 --scope team --member bob")
        .await
        .fails_with("Leave out --scope");
    as_operator("budget set --daily --tokens 1000000 --scope team").await.ok();
    as_operator("budget set --daily --usd 1 --member bob").await.ok();
    assert!(!as_operator("budget list").await.ok().contains("bob"));
    let all = as_operator("budget list --all").await;
    assert!(["each member", "the team", "bob"].iter().all(|holder| all.ok().contains(holder)), "{all:?}");
    for misuse in ["--usd 1", "--daily", "--daily --monthly --usd 1", "--daily --usd NaN"] {
        assert_eq!(as_bob(&format!("budget set {misuse}")).await.code, Some(2), "{misuse}");
    }
}

#[tokio::test]
async fn the_audit_log_is_searched_exported_and_verified_across_a_new_key() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (bob, _) = (stack.add_member("bob").await, stack.add_member("carol").await);
    let cli = async |line: &str| run(stack.command(), line).await;
    let subjects = async |line: &str| columns(&cli(&format!("{line} --json")).await.json(), ["subject"]);

    assert_eq!(subjects("audit --action member.").await, json!([["carol"], ["bob"]]));
    assert_eq!(subjects("audit list --action member. --limit 1 --since 1h").await, json!([["carol"]]));
    assert_eq!(subjects("audit --action member. --search bob --actor operator").await, json!([["bob"]]));
    assert_eq!(subjects("audit --until 2020-01-01").await, json!([]));
    assert_eq!(cli("audit --json list").await.json(), cli("--json audit").await.json());
    cli("audit --search bob export").await.fails_with("Put it after");

    let csv = cli("audit export --action member.").await;
    assert!(csv.ok().lines().count() == 3 && csv.ok().contains(",carol,"), "{csv:?}");
    let lines = cli("audit export --json --action member.").await;
    let rows: Value = lines.ok().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(columns(&rows, ["actor"]), json!([["operator"], ["operator"]]));

    run(bob.command(), "key rotate").await.fails_with("operator");
    assert_eq!(cli("key rotate --json").await.json()["resealed"], 1);
    assert_eq!(cli("chat -- say: still here").await.ok(), "still here\n");
    assert!(cli("audit verify").await.ok().starts_with("The audit log is whole"));
    run(bob.command(), "audit verify").await.fails_with("owner");
}
