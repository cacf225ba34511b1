//! The MCP clients that a member lets into their box with one agent: by a token that they paste, or by OAuth 2.1.

mod consent;
mod error;
mod parameters;
mod registration;
mod tokens;

use rowhouse_contract::ids::TokenId;
use rowhouse_store::{McpClientRow, MemberRow, Reader, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::consent::{Consent, ConsentDecision, ConsentOutcome, ConsentQuery};
pub use self::error::OAuthError;
pub use self::registration::{ClientMetadata, Registration};
pub use self::tokens::OAuthTokens;
use crate::access::{Caller, OwnBox};
use crate::accounts::{new_secret, secret_hash};
use crate::sign_in::require_not_shut_out;
use crate::time::now;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit, fields};

/// Starts every token with which a client calls, and no API token.
pub(crate) const TOKEN_PREFIX: &str = "rhmcp";

const CLIENTS_PER_MEMBER: usize = 200;
const LABEL_CHARS: usize = 100;

#[derive(Serialize, ToSchema)]
pub struct McpClient {
    id: String,
    /// Yours for a token, or else the name that the client gave itself.
    label: String,
    /// The one agent whose tools it may call.
    agent: String,
    /// Where OAuth sent you back to. Null for a token that you made.
    #[schema(required)]
    host: Option<String>,
    created_at: Timestamp,
    /// To the minute.
    #[schema(required)]
    last_used_at: Option<Timestamp>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct McpTokenRequest {
    /// By default, the team's oldest.
    pub agent: Option<String>,
    pub label: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct McpToken {
    id: String,
    agent: String,
    /// Shown this once. It opens `/mcp/{agent}` and nothing else, until it is revoked.
    token: String,
}

impl Control {
    /// Those of this team, as two teams can each have an agent of one name.
    pub async fn mcp_clients(&self, caller: &Caller, page: &PageRequest) -> Result<Page<McpClient>> {
        let (me, mut reader) = (caller.member(), self.store.read());
        let (mut clients, agents) =
            (reader.mcp_clients(&me.id, now()).await?, reader.agents(&me.team_id).await?);
        clients.retain(|client| agents.iter().any(|agent| agent.id == client.agent_id));
        Ok(page.slice(clients, |client| format!("{:015}.{}", client.created_at, client.id)).map(|client| {
            McpClient {
                id: client.id.to_string(),
                label: client.label,
                agent: client.agent,
                host: client.host,
                created_at: Timestamp(client.created_at),
                last_used_at: client.last_used_at.map(Timestamp),
            }
        }))
    }

    pub async fn create_mcp_token(&self, own: &OwnBox, label: Option<&str>) -> Result<McpToken> {
        let label = fields::line("label", label.unwrap_or_default(), LABEL_CHARS)?;
        let client = McpClientRow {
            id: TokenId::random(),
            member_id: own.caller().member().id.clone(),
            agent_id: own.agent().id.clone(),
            agent: own.agent().name.clone(),
            label: if label.is_empty() { "MCP token".into() } else { label },
            host: None,
            created_at: now(),
            last_used_at: None,
            expires_at: None,
        };
        let (token, mut writer) = (new_secret(TOKEN_PREFIX), self.store.write().await?);
        writer
            .agent(&own.agent().team_id, client.agent_id.as_str())
            .await?
            .ok_or(Error::NotFound("agent"))?;
        let_in(&mut writer, &client).await?;
        writer.add_mcp_token(&client.id, &secret_hash(&token), None, 0).await?;
        writer.commit().await?;
        Ok(McpToken { id: client.id.to_string(), agent: client.agent, token })
    }

    /// Ends its calls too.
    pub async fn revoke_mcp_client(&self, caller: &Caller, id: &str) -> Result<()> {
        let id = id.parse().map_err(|_| Error::NotFound("MCP client"))?;
        let mut writer = self.store.write().await?;
        let client = writer.mcp_client(&id, now()).await?.filter(|it| it.member_id == caller.member().id);
        self.shut_out(writer, &client.ok_or(Error::NotFound("MCP client"))?, "by its member").await
    }

    async fn shut_out(&self, mut writer: Writer, client: &McpClientRow, why: &str) -> Result<()> {
        let member = member_of(&mut writer, client).await?;
        writer.remove_mcp_client(&client.id).await?;
        let detail = format!("{}, {why}", client.id);
        audit::record(&mut writer, &member, "mcp_client.revoke", &client.agent, &detail).await?;
        self.commit_revocation(writer, &member.id).await
    }
}

/// Whether `agent`, a name or an id, is the client's.
pub(crate) fn is_for(client: &McpClientRow, agent: &str) -> bool {
    [client.agent.as_str(), client.agent_id.as_str()].contains(&fields::folded(agent).as_str())
}

async fn let_in(writer: &mut Writer, client: &McpClientRow) -> Result<()> {
    require_not_shut_out(writer, &client.member_id).await?;
    if writer.mcp_clients(&client.member_id, now()).await?.len() >= CLIENTS_PER_MEMBER {
        return Err(Error::TooMany { what: "MCP clients for one member", limit: CLIENTS_PER_MEMBER });
    }
    writer.add_mcp_client(client).await?;
    let member = member_of(writer, client).await?;
    let detail = format!("{}, {}", client.id, client.host.as_deref().unwrap_or("by a token"));
    audit::record(writer, &member, "mcp_client.add", &client.agent, &detail).await
}

async fn member_of(reader: &mut Reader, client: &McpClientRow) -> Result<MemberRow> {
    reader.member_of_mcp_client(&client.id).await?.ok_or(Error::NotFound("MCP client"))
}
