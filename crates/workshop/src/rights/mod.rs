//! What a box of its own may use: a workflow's `[grant]`, or a case's. It can only narrow what its member has.

mod hosts;
#[cfg(test)]
mod tests;

use rowhouse_contract::hosts::Target;
use rowhouse_contract::proto::Fault;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::hosts::{HostRight, SendRight};

/// In `models`, whichever model the member has with the agent, and its fallbacks.
pub const DEFAULT_MODEL: &str = "default";

/// The core tools that touch nothing of a member's own, and so the only ones that can be granted.
pub const GRANTABLE_TOOLS: [&str; 12] = [
    "shell",
    "read",
    "write",
    "edit",
    "search",
    "process",
    "web_fetch",
    "web_search",
    "todo",
    "subagent",
    "browser",
    "screen",
];

/// Of each list. A person must be able to read all that they approve.
const ENTRIES: usize = 64;
const NAME_BYTES: usize = 200;
const MOST_USD: f64 = 1_000_000.0;
const MOST_TOKENS: u64 = 1_000_000_000_000;

/// What is not named here is refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rights {
    /// Each is `[METHOD…] HOST[:PORT][/PATH]`.
    #[schema(required, value_type = Vec<String>)]
    pub hosts: Vec<HostRight>,
    /// By name. A secret allows no host here: name that in `hosts` or `sends`.
    #[schema(required)]
    pub secrets: Vec<String>,
    /// Each is `CONNECTOR/TOOL`.
    #[schema(required)]
    pub connectors: Vec<String>,
    /// By name, or `default` for the member's model with the agent. Turns use the first, and fall back to the rest.
    #[schema(required)]
    pub models: Vec<String>,
    /// The agent's tools that a turn is offered.
    #[schema(required)]
    pub tools: Vec<String>,
    #[schema(required)]
    pub budget: RunBudget,
    /// Requests with a secret that need no approval, whatever the box has read. Each is allowed as a host is.
    #[schema(required)]
    pub sends: Vec<SendRight>,
}

/// What the model calls of one run may use. The member's own budgets hold besides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunBudget {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub tokens: Option<u64>,
}

impl Rights {
    /// The agent with its model and those of its tools that can be granted, and no way out.
    pub fn of_agent_alone() -> Self {
        Self {
            models: vec![DEFAULT_MODEL.to_owned()],
            tools: GRANTABLE_TOOLS.into_iter().filter(|tool| *tool != "web_search").map(Into::into).collect(),
            ..Self::default()
        }
    }

    /// All that reading them leaves unchecked. Names that pass hold no character that cannot be seen.
    pub fn check(&self) -> Result<(), Fault> {
        let Self { hosts, secrets, connectors, models, tools, budget, sends } = self;
        check_list("hosts", hosts)?;
        check_list("sends", sends)?;
        check_names("secrets", secrets, "a secret's name, such as `GITHUB_TOKEN`", |name| {
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        })?;
        check_names("connectors", connectors, "`CONNECTOR/TOOL`, such as `tracker/list_issues`", |name| {
            name.split_once('/').is_some_and(|(connector, tool)| !connector.is_empty() && !tool.is_empty())
                && !name.contains('*')
        })?;
        check_names("models", models, "a model's name, or `default`", |_| true)?;
        let grantable = format!("one of {}", GRANTABLE_TOOLS.join(", "));
        check_names("tools", tools, &grantable, |name| GRANTABLE_TOOLS.contains(&name))?;
        if let Some(at) = sends.iter().position(|send| !self.has_secret(&send.secret)) {
            return Err(Fault::new(
                format!("Entry {} of the grant's `sends` has a secret that is not in its `secrets`.", at + 1),
                "Add it there.",
            ));
        }
        sends.iter().try_for_each(|send| send.as_host().map(drop))?;
        budget.check()
    }

    /// `hosts`, and what `sends` add to them.
    pub fn destinations(&self) -> impl Iterator<Item = HostRight> {
        self.hosts.iter().cloned().chain(self.sends.iter().filter_map(|send| send.as_host().ok()))
    }

    pub fn has_secret(&self, name: &str) -> bool {
        self.secrets.iter().any(|it| it == name)
    }

    pub fn has_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|it| it == name)
    }

    /// By `CONNECTOR/TOOL`.
    pub fn has_connector_tool(&self, name: &str) -> bool {
        self.connectors.iter().any(|it| it == name)
    }

    /// Under the names that the connector itself gives them.
    pub fn tools_of<'a>(&'a self, connector: &'a str) -> impl Iterator<Item = &'a str> {
        self.connectors.iter().filter_map(move |it| it.strip_prefix(connector)?.strip_prefix('/'))
    }

    /// Whether this very request is among `sends`. `path` may have a query.
    pub fn has_send(&self, method: &str, target: &Target, path: &str, secret: &str) -> bool {
        self.sends.iter().any(|send| send.is(method, target, path, secret))
    }
}

impl RunBudget {
    fn check(self) -> Result<(), Fault> {
        let is_sound = self.usd.is_none_or(|usd| usd > 0.0 && usd <= MOST_USD)
            && self.tokens.is_none_or(|tokens| (1..=MOST_TOKENS).contains(&tokens));
        is_sound.then_some(()).ok_or_else(|| {
            Fault::new(
                "The grant's `budget` is zero, negative or too large.",
                "Write it like `{ usd = 0.25 }` or `{ tokens = 200000 }`. For no model calls, name no model.",
            )
        })
    }
}

fn check_list<T: PartialEq>(field: &str, list: &[T]) -> Result<(), Fault> {
    if list.len() > ENTRIES {
        return Err(Fault::new(
            format!("The grant's `{field}` has more than {ENTRIES} entries."),
            "Name only what is needed.",
        ));
    }
    match (0..list.len()).find(|&at| list[..at].contains(&list[at])) {
        Some(at) => Err(Fault::new(
            format!("Entry {} of the grant's `{field}` repeats an earlier one.", at + 1),
            "Take it out.",
        )),
        None => Ok(()),
    }
}

/// A bad name is not repeated: it may be a secret's value, or made to deceive.
fn check_names(field: &str, names: &[String], shape: &str, fits: impl Fn(&str) -> bool) -> Result<(), Fault> {
    check_list(field, names)?;
    let is_plain = |name: &str| {
        (1..=NAME_BYTES).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic())
    };
    match names.iter().position(|name| !is_plain(name) || !fits(name)) {
        Some(at) => Err(Fault::new(
            format!("Entry {} of the grant's `{field}` is not something that can be granted.", at + 1),
            format!("Make it {shape}."),
        )),
        None => Ok(()),
    }
}
