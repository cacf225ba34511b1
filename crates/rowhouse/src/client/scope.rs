//! Whom a rule, policy, secret or connector is for.

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::{Value, json};

use super::api::Api;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scope {
    Org,
    Team,
    Agent,
    Member,
}

/// The scope of a rule or a policy.
#[derive(Args)]
pub(crate) struct RuleScope {
    /// Whom it is for [default: the narrowest of --agent, --team and --org that is given, or else member]
    #[arg(long)]
    scope: Option<Scope>,
}

/// The scope of a secret or a connector, which no agent owns.
#[derive(Args)]
pub(crate) struct OwnerScope {
    /// Whose it is: yours, which is the default, the team's or the org's
    #[arg(long, value_parser = ["org", "team", "member"])]
    pub(super) scope: Option<String>,
}

/// The scope of instructions, a skill or shared files. As with an [`OwnerScope`], `--team` and `--org` imply none.
#[derive(Args)]
pub(crate) struct StatedScope {
    /// Whom it is for [default: agent with --agent, or else member]
    #[arg(long)]
    scope: Option<Scope>,
}

impl RuleScope {
    /// The scope that the command line names or implies.
    pub(super) fn given(&self, api: &Api) -> Option<Scope> {
        self.scope.or(api.named_agent.as_ref().map(|_| Scope::Agent)).or(named_group(api))
    }

    /// The fields by which a request names it.
    pub(super) async fn body(&self, api: &Api) -> Result<Value> {
        self.given(api).unwrap_or(Scope::Member).body(api).await
    }
}

impl StatedScope {
    /// The fields by which a request names it.
    pub(super) async fn body(&self, api: &Api) -> Result<Value> {
        let implied = if api.named_agent.is_some() { Scope::Agent } else { Scope::Member };
        self.scope.unwrap_or(implied).body(api).await
    }
}

impl Scope {
    pub(super) async fn body(self, api: &Api) -> Result<Value> {
        Ok(match self {
            Self::Agent => json!({"scope": self, "agent": api.agent().await?}),
            _ => json!({"scope": self}),
        })
    }
}

impl OwnerScope {
    /// Never implied: `--team` may only say which team is meant, and must not share a token with it.
    pub(super) fn or_member(&self) -> &str {
        self.scope.as_deref().unwrap_or("member")
    }
}

fn named_group(api: &Api) -> Option<Scope> {
    api.named_team.as_ref().map(|_| Scope::Team).or(api.named_org.as_ref().map(|_| Scope::Org))
}

/// Whether a thing is in the scope that a request's fields name.
pub(super) fn is_in(thing: &Value, named: &Value) -> bool {
    let agent = |of: &Value| of["agent"].as_str().map(str::to_lowercase);
    thing["scope"] == named["scope"] && agent(thing) == agent(named)
}

/// The boxes that a thing's `scope` covers. Every change says so, as a scope may only have been implied.
pub(super) fn reach(thing: &Value) -> String {
    match (thing["scope"].as_str(), thing["agent"].as_str()) {
        (Some("org"), _) => "every box of the org".to_owned(),
        (Some("team"), _) => "every box of the team".to_owned(),
        (Some("agent"), Some(agent)) => format!("everyone's boxes with {agent}"),
        _ => "your boxes".to_owned(),
    }
}
