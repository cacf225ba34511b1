//! The tool `browser`, with a real Chromium and sites in a private internet.

mod forms;
mod network;
mod pages;

use rowhouse_testkit::{Plan, Reply, World, needs_program};
use serde_json::{Value, json};

use crate::tools::Agent;

/// An agent, and one conversation with it.
struct Surfer<'a> {
    agent: &'a Agent,
    conversation: String,
}

impl<'a> Surfer<'a> {
    async fn new(agent: &'a Agent) -> Self {
        Self { agent, conversation: agent.member.new_conversation().await }
    }

    async fn result(&self, arguments: &Value) -> Value {
        self.agent.model.push(Reply::tool("browser", arguments.clone()));
        let turn = self.agent.member.chat_in(&self.conversation, "Go on.").await;
        turn.of_type("tool_result")[0].clone()
    }

    /// The call must succeed, and its result hold `expected`.
    async fn does(&self, arguments: Value, expected: &str) -> String {
        self.expect(arguments, false, expected).await
    }

    async fn fails(&self, arguments: Value, expected: &str) -> String {
        self.expect(arguments, true, expected).await
    }

    async fn expect(&self, arguments: Value, is_error: bool, expected: &str) -> String {
        let result = self.result(&arguments).await;
        let output = result["output"].as_str().unwrap();
        assert!(result["is_error"] == is_error && output.contains(expected), "{arguments} gave:\n{output}");
        output.to_owned()
    }

    /// A result comes after a bounded wait, which a slow machine can outlast. This waits on for `text`.
    async fn gets_to(&self, arguments: Value, text: &str) -> String {
        let output = self.does(arguments, "").await;
        if output.contains(text) {
            output
        } else {
            self.does(json!({"action": "wait", "text": text}), text).await
        }
    }
}

fn open(url: &str) -> Value {
    json!({"action": "open", "url": url})
}

fn on(action: &str, element: &str) -> Value {
    json!({"action": action, "ref": element})
}

fn only(action: &str) -> Value {
    json!({ "action": action })
}

/// The reference of the element that a page describes so, as in `button "Send"`.
fn reference(page: &str, described: &str) -> String {
    let mut elements = page.split('<').filter_map(|element| element.split_once(' '));
    let found = elements.find(|(_, rest)| rest.starts_with(described));
    found.unwrap_or_else(|| panic!("no {described} in:\n{page}")).0.to_owned()
}

fn enter() -> Option<World> {
    needs_program("chromium").then(World::enter).flatten()
}

/// For boxes that cannot run these programs of the host's: a file that is no program lies over each.
fn without(world: &World, programs: &[&str]) -> Plan {
    let paths = programs.iter().map(|program| std::path::Path::new("/usr/bin").join(program));
    paths
        .filter(|path| path.exists())
        .fold(world.plan(), |plan, path| plan.mount(world.authority_file(), path))
}

async fn allow(agent: &Agent, host: &str) {
    agent.member.post("/api/v1/egress/rules", json!({"effect": "allow", "host": host})).await.ok();
}

/// The arguments of the box's Chromium, or nothing if none runs.
async fn command_line(agent: &Agent) -> String {
    let all =
        agent.member.sh(r"for it in /proc/[0-9]*/cmdline; do tr '\0' ' ' <$it; echo; done 2>/dev/null").await;
    let own = all.lines().find(|line| line.contains("--no-startup-window") && !line.contains("--type="));
    own.unwrap_or_default().to_owned()
}
