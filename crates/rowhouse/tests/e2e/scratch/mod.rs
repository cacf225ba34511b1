//! Scratch boxes, with a workflow's script steps as the code that has taken one over.

mod apart;
mod grants;
mod room;

use rowhouse_testkit::{Client, ScriptedModel, Stack, Wire, eventually};
use serde_json::{Value, json};

use crate::ledger::items;
use crate::workflows::Run;

async fn model_and_member(stack: &Stack) -> (ScriptedModel, Client) {
    let model = ScriptedModel::start().await;
    stack.add_model(&model, Wire::OpenAi).await;
    (model, stack.add_member("ada").await)
}

/// A workflow's step, named `name`, that never fails.
fn script(name: &str, script: &str) -> String {
    format!("[[step]]\nname = '{name}'\nscript = '''\nset +e\n{script}\ntrue'''\n")
}

const PAUSE: &str = "[[step]]\nname = 'pause'\napproval = 'Go on?'\n";

fn workflow(steps: &str, grant: &str) -> String {
    format!("name = 'probe'\n{steps}[grant]\n{grant}")
}

fn output(run: &Value, step: usize) -> &str {
    run["steps"][step]["output"].as_str().unwrap().trim()
}

/// Runs a script in a box with that grant, and gives what it printed.
async fn confined_sh(member: &Client, grant: &str, text: &str) -> String {
    let run = Run::of(member, &workflow(&script("only", text), grant)).await;
    output(&run.is(member, "succeeded: done").await, 0).to_owned()
}

/// What of a grant goes beyond the member, a sentence a line.
async fn beyond(member: &Client, grant: &str) -> String {
    let text = workflow(&script("only", ""), grant);
    let checked = member.post("/api/v1/workflow-checks", json!({ "text": text })).await.ok();
    checked["beyond"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

/// A line of script that does what no harness would: it posts to the box's link.
fn on_link(path: &str, body: &Value) -> String {
    format!(
        "curl -s --noproxy '*' -H 'content-type: application/json' -d '{body}' http://127.0.0.1:3128{path}; echo\n"
    )
}

fn homes(stack: &Stack) -> usize {
    stack.data().join("boxes/homes").read_dir().unwrap().count()
}
