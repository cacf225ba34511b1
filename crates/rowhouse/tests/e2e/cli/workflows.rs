//! `rowhouse workflow`.

use rowhouse_testkit::{Stack, eventually};

use super::{columns, finish, run, spawn};
use crate::ledger::items;

const DOUBLE: &str = r#"name = "double"
description = "Doubles a number."

[inputs.n]
type = "number"

[[step]]
name = "double"
script = 'echo $((2 * N))'
env = { N = "{{ inputs.n }}" }

[[step]]
name = "ask"
when = { value = "inputs.n", above = 9 }
approval = "Is {{ steps.double.output }} right?"
"#;

#[tokio::test]
async fn a_workflow_is_activated_run_and_taken_back_from_the_terminal() {
    let (stack, folder) = (Stack::start().await, tempfile::tempdir().unwrap());
    let ada = stack.add_member("ada").await;
    let rowhouse = async |line: &str| run(ada.command(), &format!("workflow {line}")).await;
    let with_file = async |verb: &str, text: &str| {
        let file = folder.path().join("double.toml");
        std::fs::write(&file, text).unwrap();
        rowhouse(&format!("{verb} -- {}", file.display())).await
    };

    with_file("check", &DOUBLE.replace("inputs.n }}", "inputs.m }}")).await.fails_with("ine 10");
    with_file("apply", &format!("{DOUBLE}[grant]\nsecrets = [\"KEY\"]"))
        .await
        .fails_with("more than you have");
    let checked = with_file("check", DOUBLE).await;
    assert!(checked.ok().contains("1. double: Runs the script") && checked.ok().contains("no way out"));
    assert!(items(&ada, "workflows").await.is_empty());
    assert_eq!(with_file("apply", DOUBLE).await.ok(), "double\n");
    assert_eq!(rowhouse("show double --toml").await.ok(), DOUBLE);

    rowhouse("run double -i n=many").await.fails_with("must be a number");
    let ran = rowhouse("run double -i n=4").await;
    assert!(ran.ok() == "8\n" && ran.stderr.contains("double: done\nask: skipped"), "{ran:?}");

    let id = rowhouse("run double -i n=21 --detach").await.ok().trim().to_owned();
    let until_it_asks = async || {
        let asks = async || rowhouse(&format!("steps {id}")).await.ok().contains("waiting").then_some(());
        eventually("the run asks", asks).await;
    };
    let watching = spawn(ada.command(), &format!("workflow watch {id}"));
    until_it_asks().await;
    rowhouse(&format!("refuse {id}")).await.ok();
    finish(watching).await.fails_with("You refused it");
    rowhouse(&format!("retry {id} --detach")).await.ok();
    until_it_asks().await;
    assert!(rowhouse(&format!("approve {id}")).await.stderr.contains("│ Is 42"));
    assert_eq!(rowhouse(&format!("watch {id}")).await.ok(), "42\n");
    assert_eq!(rowhouse(&format!("output {id} double")).await.ok(), "42\n");
    rowhouse(&format!("cancel {id}")).await.fails_with("ended already");

    let hidden = format!("{}# \u{200b}\n[grant]\ntools = [\"shell\"]\n", DOUBLE.replace("2 * N", "3 * N"));
    assert!(
        with_file("apply", &hidden).await.stderr.contains("offer the agent the tool shell\n  nothing else")
    );
    assert!(rowhouse("show double --toml").await.ok().contains("# \\u{200b}"));
    rowhouse("activate double 1").await.ok();
    let versions = rowhouse("versions double --json").await.json();
    assert_eq!(columns(&versions, ["number", "active"]), serde_json::json!([[2, false], [1, true]]));
    assert_eq!(rowhouse("history double").await.ok().matches("succeeded").count(), 2);
    assert!(rowhouse("list").await.ok().contains("succeeded  Doubles a number."));
    rowhouse("delete double").await.ok();
    rowhouse("show double").await.fails_with("no such workflow");
}
