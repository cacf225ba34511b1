//! One thing that is configured: where it is, what it says, and what only the server knows of it.

use std::collections::BTreeMap;
use std::slice;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Timestamp;
use crate::agents::AgentSpec;
use crate::connectors::ConnectorSpec;
use crate::egress::{EgressSpec, RuleSpec};
use crate::instructions::InstructionsSpec;
use crate::library::{Archive, BundleKind, BundleSpec};
use crate::models::{DefaultModelSpec, ModelRulesSpec, ModelSpec};
use crate::policies::PolicySpec;
use crate::providers::ProviderSpec;
use crate::shares::ShareRules;

/// By [`Item::key`].
pub(super) type Items = BTreeMap<String, Item>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Item {
    pub(super) place: Place,
    pub(super) spec: Spec,
    pub(super) facts: Facts,
}

/// The org, a team, or an agent of that team.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Place {
    pub(super) team: Option<Named>,
    pub(super) agent: Option<Named>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Named {
    pub(super) id: String,
    pub(super) name: String,
}

/// All that a file can say of an item.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Spec {
    ModelRules(ModelRulesSpec),
    Provider(ProviderSpec),
    Model(ModelSpec),
    Agent(AgentSpec),
    DefaultModel(DefaultModelSpec),
    Egress(EgressSpec),
    Rule(RuleSpec),
    Policy(PolicySpec),
    Connector(ConnectorSpec),
    Instructions(InstructionsSpec),
    Bundle(BundleSpec),
    ShareRules(ShareRules),
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Facts {
    /// Differs with each key or token that is entered, and is not made from it.
    pub(super) credential: Option<String>,
    pub(super) may_be_private: bool,
    pub(super) expires_at: Option<i64>,
    pub(super) counted: Option<Counted>,
    pub(super) archive: Option<Archive>,
    /// The ids of the teams whose agents a connector is for, by the names that they had.
    pub(super) teams: BTreeMap<String, String>,
}

/// A rule or a policy that is good for so many uses.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Counted {
    pub(super) id: String,
    pub(super) uses: u32,
}

impl Place {
    /// Empty for the org.
    pub(super) fn team_id(&self) -> &str {
        self.team.as_ref().map_or("", |team| &team.id)
    }

    pub(super) fn label(&self) -> String {
        match (&self.team, &self.agent) {
            (Some(team), Some(agent)) => format!("agent {}/{}", team.name, agent.name),
            (Some(team), None) => format!("team {}", team.name),
            (None, _) => "the org".into(),
        }
    }

    /// Puts the org first, and a team before its agents.
    pub(super) fn order(&self) -> [Option<String>; 2] {
        [&self.team, &self.agent].map(|it| it.as_ref().map(|it| it.name.clone()))
    }
}

impl Spec {
    /// Its place in the order of kinds, in which each needs only those before it, and what tells it from the others
    /// in its scope.
    pub(super) fn identity(&self) -> (u8, String) {
        match self {
            Self::ModelRules(_) => (0, "model rules".into()),
            Self::Provider(it) => (1, format!("provider {}", it.name)),
            Self::Model(it) => (2, format!("model {}/{}", it.provider, it.name)),
            Self::Agent(_) => (3, "agent".into()),
            Self::DefaultModel(_) => (4, "default model".into()),
            Self::Egress(_) => (5, "egress settings".into()),
            Self::Rule(it) => (6, format!("rule {}", it.name())),
            Self::Policy(it) => (7, format!("policy on {}", it.name())),
            Self::Connector(it) => (8, format!("connector {}", it.name)),
            Self::Instructions(_) => (9, "instructions".into()),
            Self::Bundle(it) if it.kind == BundleKind::Skill => (10, format!("skill {}", it.name)),
            Self::Bundle(it) => (11, format!("shared folder {}", it.name)),
            Self::ShareRules(_) => (12, "share rules".into()),
        }
    }

    /// Its table in a file. A bundle is a folder, and has none.
    pub(super) fn toml(&self) -> String {
        fn table<T: Serialize + ?Sized>(name: &str, value: &T) -> String {
            // Only a value that TOML cannot hold fails, and these are strings, small numbers and lists of them.
            toml::to_string(&BTreeMap::from([(name, value)])).unwrap_or_default()
        }
        match self {
            Self::ModelRules(it) => table("model_rules", it),
            Self::Provider(it) => table("provider", slice::from_ref(it)),
            Self::Model(it) => table("model", slice::from_ref(it)),
            Self::Agent(it) => table("agent", it),
            Self::DefaultModel(it) => table("default_model", it),
            Self::Egress(it) => table("egress", it),
            Self::Rule(it) => table("rule", slice::from_ref(it)),
            Self::Policy(it) => table("policy", slice::from_ref(it)),
            Self::Connector(it) => table("connector", slice::from_ref(it)),
            Self::Instructions(it) => table("instructions", it),
            Self::ShareRules(it) => table("share_rules", it),
            Self::Bundle(_) => String::new(),
        }
    }
}

impl Facts {
    pub(super) fn is_temporary(&self) -> bool {
        self.expires_at.is_some() || self.counted.is_some()
    }

    /// How long it lasts, in a form that using it does not change.
    pub(super) fn term(&self) -> String {
        self.counted.as_ref().map_or_else(|| format!("{:?}", self.expires_at), |counted| counted.id.clone())
    }
}

impl Item {
    pub(super) fn key(&self) -> String {
        let scope = self.place.agent.as_ref().map_or(self.place.team_id(), |agent| &agent.id);
        format!("{scope} {}", self.spec.identity().1)
    }

    pub(super) fn title(&self) -> String {
        match self.spec {
            Spec::Agent(_) => self.place.label(),
            _ => format!("{} of {}", self.spec.identity().1, self.place.label()),
        }
    }

    pub(super) fn order(&self) -> ([Option<String>; 2], (u8, String)) {
        (self.place.order(), self.spec.identity())
    }

    /// Differs exactly when the item has been changed.
    pub(super) fn fingerprint(&self) -> String {
        let said = serde_json::json!([
            self.spec,
            self.facts.credential,
            self.facts.may_be_private,
            self.facts.term()
        ]);
        hex::encode(&Sha256::digest(said.to_string())[..16])
    }

    /// What a diff compares: its table, and its facts as comments.
    pub(super) fn text(&self) -> String {
        let Facts { credential, may_be_private, expires_at, counted, archive: _, teams: _ } = &self.facts;
        let comments = [
            credential.as_ref().map(|stamp| format!("# has a credential ({stamp})\n")),
            may_be_private.then(|| "# may reach a private address\n".to_owned()),
            expires_at.map(|at| format!("# until {:.0}\n", Timestamp(at).instant())),
            counted.as_ref().map(|counted| format!("# for {} uses ({})\n", counted.uses, counted.id)),
        ];
        comments.into_iter().flatten().fold(self.spec.toml(), |text, comment| text + &comment)
    }
}
