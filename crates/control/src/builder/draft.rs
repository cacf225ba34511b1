//! Reading what the Builder hands in. A stored text is read anew for each use, and never trusted for having been.

use std::collections::BTreeSet;

use rowhouse_library::{Files, SKILL_FILE, Skill};
use rowhouse_store::DraftRow;
use rowhouse_workshop::workflow::{DEFINITION_BYTES, Definition};
use rowhouse_workshop::{Rights, StandIn, Suite};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::BuilderError;
use crate::access::OwnBox;
use crate::agents::AgentSpec;
use crate::evaluations::aside;
use crate::words::words;
use crate::workflows::VersionOrigin;
use crate::{Control, Error, Result, fields};

/// A member is to read them all.
const CASES: usize = 12;
const CASES_BYTES: usize = 64 << 10;

words! {
    pub(super) enum DraftKind {
        Workflow = "workflow",
        Skill = "skill",
        Agent = "agent",
    }
}

pub(super) enum Draft {
    Workflow(Box<Definition>),
    Skill(Skill),
    Agent(Box<AgentSpec>, AgentFile),
}

/// All that the Builder may say of an agent. Its machine, harness and model are for an admin to choose.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AgentFile {
    name: String,
    #[serde(rename = "description")]
    _description: String,
    #[serde(rename = "persona")]
    _persona: String,
    pub(super) tools: Vec<String>,
}

impl Draft {
    pub(super) fn read(kind: DraftKind, text: &str) -> Result<Self> {
        fields::at_most("draft", text.len(), DEFINITION_BYTES)?;
        // It would be stored as another character.
        if text.contains('\0') {
            return Err(Error::invalid("text", "must not hold a NUL"));
        }
        Ok(match kind {
            DraftKind::Workflow => Self::Workflow(Box::new(Definition::parse(text)?)),
            DraftKind::Skill => Self::Skill(Skill::load(Files::single(SKILL_FILE, text.as_bytes())?, None)?),
            DraftKind::Agent => {
                let unread = |error: toml::de::Error| {
                    let cause =
                        format!("The agent cannot be read: {}.", fields::guest_words(error.message()));
                    BuilderError::unfit(
                        cause,
                        "Write TOML with `name`, `description`, `persona` and `tools`.",
                    )
                };
                let mut file: AgentFile = toml::from_str(text).map_err(unread)?;
                file.name = fields::name(&file.name)?;
                Self::Agent(Box::new(toml::from_str(text).map_err(unread)?), file)
            }
        })
    }

    pub(super) fn of(row: &DraftRow) -> Result<Self> {
        Self::read(DraftKind::of(&row.kind), &row.text)
    }

    pub(super) fn name(&self) -> &str {
        match self {
            Self::Workflow(definition) => &definition.name,
            Self::Skill(skill) => &skill.name,
            Self::Agent(_, file) => &file.name,
        }
    }

    /// So that a member is asked for no right that no case shows the use of.
    pub(super) fn check_against(&self, suite: &Suite) -> Result<()> {
        suite.check_fit(matches!(self, Self::Workflow(_))).map_err(BuilderError::Unfit)?;
        let Self::Workflow(definition) = self else { return Ok(()) };
        let stand_ins: Vec<_> = suite.cases.iter().flat_map(|case| &case.stand_ins).collect();
        match untested(&definition.grant, &stand_ins).as_slice() {
            [] => Ok(()),
            rights => Err(BuilderError::unfit(
                format!("The grant has rights that no case has a stand-in for: {}.", rights.join(", ")),
                "Ask only for what the cases need.",
            )),
        }
    }
}

impl Control {
    /// Refuses what the member could not activate. Gives their box with the agent that the draft is to be tried with.
    pub(super) async fn admit_draft(&self, own: &OwnBox, draft: &Draft) -> Result<OwnBox> {
        match draft {
            Draft::Workflow(definition) => {
                let own = self.own_box(own.caller(), definition.agent.as_deref()).await?;
                let beyond = self.rights_beyond(&own, &definition.grant).await?;
                if beyond.is_empty() { Ok(own) } else { Err(BuilderError::Beyond(beyond).into()) }
            }
            Draft::Agent(..) if own.caller().admin().is_err() => {
                Err(BuilderError::Beyond(vec!["Only an admin may add an agent.".to_owned()]).into())
            }
            Draft::Skill(_) | Draft::Agent(..) => Ok(own.clone()),
        }
    }

    /// A stand-in answers for any name, so the cases cannot show that a tool was made up. A connector that cannot be
    /// asked now holds no draft up.
    pub(super) async fn require_real_tools(&self, own: &OwnBox, draft: &Draft) -> Result<()> {
        let Draft::Workflow(definition) = draft else { return Ok(()) };
        let rights = &definition.grant;
        let connectors: BTreeSet<_> =
            rights.connectors.iter().filter_map(|it| Some(it.split_once('/')?.0)).collect();
        for name in connectors {
            let Ok(connector) = self.usable_connector(own.caller(), name).await else { continue };
            let Ok(listed) = self.connector_tools(&connector, Some(&own.agent().name)).await else {
                continue;
            };
            if let Some(tool) = rights.tools_of(name).find(|tool| listed.lacks(tool)) {
                let cause = format!("The connector `{name}` has no tool `{tool}`.");
                return Err(BuilderError::unfit(cause, "Use `look_up` to see those that it has."));
            }
        }
        Ok(())
    }

    /// Activates it in a transaction that is never committed. So the Builder hears of a bad schedule or a name that
    /// is taken, and not its member on approving.
    pub(super) async fn rehearse_draft(&self, own: &OwnBox, draft: &Draft, text: &str) -> Result<()> {
        match draft {
            Draft::Workflow(_) => {
                let checked = self.check_workflow(own.caller(), text).await?;
                let mut writer = self.store.write().await?;
                self.activate_workflow(&mut writer, &checked, VersionOrigin::Builder).await.map(drop)
            }
            Draft::Agent(spec, _) => {
                spec.put(&mut self.store.write().await?, own.caller().member(), None, None).await.map(drop)
            }
            Draft::Skill(_) => Ok(()),
        }
    }
}

pub(super) async fn read_cases(text: &str) -> Result<Suite> {
    let text = text.to_owned();
    aside(move || checked_cases(&text)).await?
}

fn checked_cases(text: &str) -> Result<Suite> {
    fields::at_most("suite", text.len(), CASES_BYTES)?;
    let suite = Suite::parse(text).map_err(BuilderError::Unfit)?;
    let Suite { agent, skill, workflow, judge, cases, .. } = &suite;
    let (cause, remedy) = if [agent, skill, workflow, judge].iter().any(|name| name.is_some()) {
        ("The suite names a subject or a judge.".to_owned(), "Hand in nothing but `[[case]]` tables.")
    } else if cases.len() > CASES {
        (format!("The suite has more than {CASES} cases."), "Keep those that matter most.")
    } else if cases.iter().any(|case| case.grant.is_some()) {
        ("A case has a `grant`, and a draft is tested with nothing real.".to_owned(), "Use stand-ins.")
    } else if cases.iter().all(|case| case.passes_idly()) {
        ("A draft that does nothing would pass every case.".to_owned(), "Have a case demand a result.")
    } else {
        return Ok(suite);
    };
    Err(BuilderError::unfit(cause, remedy))
}

/// What an approval names: it stands for the draft and for the cases that it passed.
pub(super) fn digest(kind: DraftKind, text: &str, cases: &str) -> String {
    hex::encode(Sha256::digest(format!("{kind}\0{text}\0{cases}")))
}

fn untested(rights: &Rights, stand_ins: &[&StandIn]) -> Vec<String> {
    let tools =
        rights.connectors.iter().filter(|tool| stand_ins.iter().all(|it| it.tool.as_ref() != Some(tool)));
    let secrets =
        rights.secrets.iter().filter(|name| stand_ins.iter().all(|it| it.secret.as_ref() != Some(name)));
    let targets: Vec<_> = stand_ins.iter().filter_map(|it| it.target()).collect();
    let hosts =
        rights.destinations().filter(|right| !targets.iter().any(|target| right.host.matches(target)));
    tools.chain(secrets).cloned().chain(hosts.map(String::from)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_right_needs_a_stand_in() {
        let rights = r#"
            connectors = ["crm/find", "crm/delete"]
            secrets = ["USED", "SPARE"]
            hosts = ["GET api.example.com/v1/*", "elsewhere.example"]
        "#;
        let tool = StandIn { tool: Some("crm/find".into()), ..StandIn::default() };
        let url = Some("https://api.example.com/v1/notes".into());
        let host = StandIn { url, secret: Some("USED".into()), ..StandIn::default() };
        let left = untested(&toml::from_str(rights).unwrap(), &[&tool, &host]);
        assert_eq!(left, ["crm/delete", "SPARE", "elsewhere.example"]);
    }
}
