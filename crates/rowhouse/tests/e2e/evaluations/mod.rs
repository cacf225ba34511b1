//! The Evaluator.

mod checks;
mod comparing;
mod stopping;
mod subjects;

use std::process::Stdio;

use rowhouse_testkit::{Client, PATIENCE, Plan, ScriptedModel, Stack, Wire, eventually};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

pub(crate) const SIMPLE: &str = "[[case]]\nname = 'greets'\nprompt = 'say: Hello'\ncontains = ['Hello']\n";

struct Rig {
    ada: Client,
    model: ScriptedModel,
    stack: Stack,
}

/// How `rowhouse eval` ended.
#[derive(Debug)]
struct Ended {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Rig {
    async fn start() -> Self {
        Self::on(Stack::plan()).await
    }

    async fn on(plan: Plan) -> Self {
        let (stack, model) = (plan.start().await, ScriptedModel::start().await);
        stack.add_model(&model, Wire::OpenAi).await;
        Self { ada: stack.add_member("ada").await, model, stack }
    }

    /// `rowhouse eval cases.toml OPTIONS`, in the stack's scratch folder.
    fn begin(&self, member: &Client, suite: &str, options: &str) -> Child {
        std::fs::write(self.stack.scratch().join("cases.toml"), suite).unwrap();
        let mut command = Command::from(member.command());
        command
            .current_dir(self.stack.scratch())
            .args(["eval", "cases.toml"])
            .args(options.split_whitespace());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap()
    }

    async fn eval(&self, suite: &str, options: &str) -> Ended {
        Ended::of(self.begin(&self.ada, suite, options)).await
    }

    fn junit(&self) -> String {
        std::fs::read_to_string(self.stack.scratch().join("junit.xml")).unwrap()
    }

    async fn await_homes(&self, count: usize) {
        let homes = || self.stack.data().join("boxes/homes").read_dir().unwrap().count();
        eventually("only the boxes in use have a home", async || (homes() == count).then_some(())).await;
    }
}

impl Ended {
    async fn of(child: Child) -> Self {
        // Each case starts a box, and some start three.
        let output = tokio::time::timeout(4 * PATIENCE, child.wait_with_output()).await.unwrap().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    fn is_refused_with(&self, cause: &str) {
        assert!(self.code == Some(1) && self.stdout.is_empty() && self.stderr.contains(cause), "{self:?}");
    }

    /// The table's lines, with single spaces.
    fn lines(&self) -> Vec<String> {
        self.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    #[track_caller]
    fn says(&self, start: &str) {
        assert!(
            self.lines().iter().any(|line| line.starts_with(start)),
            "{start}\n{}\n{}",
            self.stdout,
            self.stderr
        );
    }
}

/// Of one report, by the cases' names.
fn verdicts(report: &Value) -> Value {
    let results = report["results"].as_array().unwrap().iter();
    json!(results.map(|it| format!("{}: {}", text(&it["name"]), text(&it["verdict"]))).collect::<Vec<_>>())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
