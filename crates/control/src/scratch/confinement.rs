//! What sets a scratch box apart from its member's own. It is stored as the box is made, and never changes.

use rowhouse_contract::ids::{BoxId, BundleId, CommissionId, WorkflowRunId};
use rowhouse_store::{AgentRow, Reader, ScratchRow};
use rowhouse_workshop::Rights;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::agents::{self, AgentSpec};
use crate::platform::PLATFORM_TOOLS;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    Run(WorkflowRunId),
    /// It is discarded with its last [`Scratch`](super::Scratch), or once its edge is gone.
    Case,
    Builder(CommissionId),
}

impl Purpose {
    /// The id of what it lasts as long as.
    pub(super) fn owner(&self) -> Option<&str> {
        match self {
            Self::Run(id) => Some(id.as_str()),
            Self::Case => None,
            Self::Builder(id) => Some(id.as_str()),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Confinement {
    pub(crate) purpose: Purpose,
    pub(crate) rights: Rights,
    /// Stand-ins answer it, and it reaches nothing real but its models.
    pub(crate) is_trial: bool,
    pub(super) agent: Option<AgentSpec>,
    pub(crate) skill: Option<AddedSkill>,
}

/// A skill that the box has beside those of its org, team and agent.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum AddedSkill {
    /// One in the member's library.
    Stored(BundleId),
    /// Its files are stored with the box.
    Draft { name: String, description: String },
}

impl Confinement {
    pub(crate) fn of(row: &ScratchRow) -> Result<Self> {
        Ok(serde_json::from_str(&row.confinement)?)
    }

    /// `None` unless that is a scratch box, and still there.
    pub(crate) async fn load(reader: &mut Reader, id: &BoxId) -> Result<Option<Self>> {
        reader.scratch(id).await?.as_ref().map(Self::of).transpose()
    }

    /// The agent as it is in this box.
    pub(crate) fn agent(&self, own: &AgentRow) -> Result<AgentRow> {
        let mut agent = match &self.agent {
            Some(spec) => spec.tried_as(own.clone())?,
            None => own.clone(),
        };
        // A draft may have any tool that stays in the box, and no way out that the real agent lacks.
        let (of_own, mut tools) = (agents::tools(own), agents::tools(&agent));
        let stays_inside = |tool: &String| !PLATFORM_TOOLS.contains(&tool.as_str());
        tools.retain(|tool| {
            self.rights.has_tool(tool) && (stays_inside(tool) || !self.is_trial && of_own.contains(tool))
        });
        tools.extend(self.purpose.own_tools().iter().map(|tool| (*tool).to_owned()));
        agent.tools = tools.join(" ");
        Ok(agent)
    }
}
