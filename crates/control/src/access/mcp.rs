//! Who may call a box's tools over MCP.

use rowhouse_store::McpClientRow;

use super::caller::{Ground, LAST_USED_PRECISION};
use super::{Credential, OwnBox, Scope};
use crate::accounts::secret_hash;
use crate::mcp::TOKEN_PREFIX;
use crate::sign_in::{Need, TokenScope};
use crate::time::{millis, now};
use crate::{Control, Error, Result};

/// The caller may use this box's tools. An MCP client's token yields this proof and no other, and no
/// [`Caller`](super::Caller) can be had from it, so it opens nothing else.
#[derive(Clone)]
pub struct McpBox(OwnBox);

impl McpBox {
    pub(crate) fn own(&self) -> &OwnBox {
        &self.0
    }

    /// See [`Caller::confirm`](super::Caller::confirm).
    pub async fn confirm(&self) -> Result<()> {
        self.0.caller().confirm().await
    }
}

impl Control {
    /// Takes an API token, or the token of a client that was let in to this very agent.
    pub async fn mcp_box(&self, token: &str, scope: Scope<'_>, agent: &str) -> Result<McpBox> {
        if !token.starts_with(TOKEN_PREFIX) {
            let caller = self.authenticate(Credential::Token(token), scope).await?;
            caller.require(Need::AnyOf(&[TokenScope::Box]))?;
            return Ok(McpBox(self.own_box(&caller, Some(agent)).await?));
        }
        let (announced, mut reader) = (self.revocations.count(), self.store.read());
        let client = reader.mcp_client_with_token(&secret_hash(token), now()).await?;
        // For another agent, whether or not it exists, the token is as good as none.
        let client = client.filter(|client| crate::mcp::is_for(client, agent)).ok_or(Error::NotSignedIn)?;
        let member = reader.member_of_mcp_client(&client.id).await?.ok_or(Error::NotSignedIn)?;
        self.note_mcp_use(&client);
        let caller = self.caller(member, Ground::McpClient(client.id), announced);
        Ok(McpBox(self.own_box(&caller, Some(client.agent_id.as_str())).await?))
    }

    fn note_mcp_use(&self, client: &McpClientRow) {
        let stale_before = now() - millis(LAST_USED_PRECISION);
        if client.last_used_at.is_none_or(|at| at <= stale_before) {
            let (store, id) = (self.store.clone(), client.id.clone());
            self.tasks.spawn(async move {
                let noted = async {
                    let mut writer = store.write().await?;
                    writer.mark_mcp_client_used(&id, now(), stale_before).await?;
                    writer.commit().await
                };
                noted.await.unwrap_or_else(|error| Error::from(error).log());
            });
        }
    }
}
