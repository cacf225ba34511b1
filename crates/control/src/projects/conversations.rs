//! Conversations in a project, and what the project gives their turns.

use rowhouse_contract::ids::ConversationId;
use rowhouse_store::{ProjectRow, Writer};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{ProjectError, present};
use crate::access::{OwnBox, OwnConversation, OwnProject};
use crate::conversations::{self, Conversation};
use crate::fields::folded;
use crate::{Control, Error, Result};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConversationMove {
    /// The id or name of a project with the same agent. Null takes it out of its project.
    #[schema(required)]
    project: Option<String>,
}

/// What a turn takes from its conversation's project. Outside one, both are empty.
#[derive(Default)]
pub(crate) struct Setting {
    pub(crate) directory: String,
    pub(crate) prompt: String,
}

impl Control {
    /// It is with the project's agent, which `agent` may name.
    pub async fn create_conversation_in(
        &self,
        project: &OwnProject,
        agent: Option<&str>,
    ) -> Result<OwnConversation> {
        let (caller, row) = (project.caller(), project.row());
        if agent.map(folded).is_some_and(|agent| agent != row.agent && agent != row.agent_id.as_str()) {
            return Err(ProjectError::OtherAgent(row.agent.clone()).into());
        }
        let own = self.own_box(caller, Some(row.agent_id.as_str())).await?;
        let mut writer = self.store.write().await?;
        let id = conversations::add(&mut writer, &own).await?;
        enter(&mut writer, &id, project).await?;
        writer.commit().await?;
        self.own_conversation(caller, id.as_str()).await
    }

    /// Its next turn works in the new place. No file and no memory moves with it.
    pub async fn move_conversation(
        &self,
        own: &OwnConversation,
        to: ConversationMove,
    ) -> Result<Conversation> {
        own.require_home()?;
        let project = match to.project {
            Some(project) => Some(self.own_project(own.caller(), &project).await?),
            None => None,
        };
        let mut writer = self.store.write().await?;
        let mut row = writer.conversation(own.id()).await?.ok_or(Error::NotFound("conversation"))?;
        if row.open_turn.is_some() {
            return Err(ProjectError::TurnRunning.into());
        }
        match &project {
            Some(project) if project.row().agent_id != row.agent_id => {
                return Err(ProjectError::OtherAgent(project.row().agent.clone()).into());
            }
            Some(project) => enter(&mut writer, own.id(), project).await?,
            None => writer.set_project(own.id(), None).await?,
        }
        writer.commit().await?;
        row.project_id = project.map(|project| project.id().clone());
        Ok(row.into())
    }

    pub(crate) async fn project_setting(
        &self,
        own: &OwnBox,
        conversation: &ConversationId,
    ) -> Result<Setting> {
        let (mut reader, me) = (self.store.read(), own.caller().member());
        let Some(id) = reader.conversation(conversation).await?.and_then(|row| row.project_id) else {
            return Ok(Setting::default());
        };
        Ok(reader.project(&me.team_id, &me.id, id.as_str()).await?.map(Setting::from).unwrap_or_default())
    }
}

impl From<ProjectRow> for Setting {
    fn from(ProjectRow { name, folder, instructions, .. }: ProjectRow) -> Self {
        let prompt = format!(
            "You are in the project \"{name}\". Commands and relative paths start in ~/{folder}.\n{instructions}"
        );
        Self { directory: folder, prompt }
    }
}

/// No reference in the schema keeps a conversation out of a project that has just been deleted, so this does.
async fn enter(writer: &mut Writer, conversation: &ConversationId, project: &OwnProject) -> Result<()> {
    present(writer, project).await?;
    Ok(writer.set_project(conversation, Some(project.id())).await?)
}
