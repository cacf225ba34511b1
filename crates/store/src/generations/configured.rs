//! All that is set for an org, its teams and their agents. Nothing of a member's own is read here.

use rowhouse_contract::ids::{OrgId, TeamId};

use crate::values::record;
use crate::{
    AgentRow, BundleRow, ConnectorRow, ModelRow, ModelRulesRow, PolicyRow, ProviderRow, Reader, Result,
    RuleRow, ScopeRow, ShareRulesRow,
};

pub struct Configured {
    pub teams: Vec<TeamName>,
    pub agents: Vec<AgentRow>,
    /// Each text is the least role that may use the agent whose scope it is.
    pub least_roles: Vec<ScopedText>,
    pub model_rules: ModelRulesRow,
    pub share_rules: Option<ShareRulesRow>,
    pub providers: Vec<ProviderRow>,
    /// Oldest first.
    pub models: Vec<ModelRow>,
    /// Each text is a model's id.
    pub default_models: Vec<ScopedText>,
    pub scopes: Vec<ScopeRow>,
    pub rules: Vec<RuleRow>,
    pub policies: Vec<PolicyRow>,
    pub connectors: Vec<ConnectorRow>,
    pub instructions: Vec<ScopedText>,
    pub bundles: Vec<BundleRow>,
}

record! {
    pub struct TeamName {
        id: TeamId,
        name: String,
        created_at: i64,
    }
}

record! {
    pub struct ScopedText {
        scope_id: String,
        text: String,
    }
}

record! {
    /// What would go with an agent, and is in no generation.
    pub struct AgentUse {
        homes: u64,
        conversations: u64,
        projects: u64,
        secrets: u64,
        mcp_clients: u64,
    }
}

macro_rules! select_shared {
    ($table:literal $(, $also:literal)?) => {
        concat!(
            "SELECT x.*, s.kind AS scope, a.name AS agent", $(", ", $also,)? " FROM scopes s JOIN ", $table,
            " x ON x.scope_id = s.id LEFT JOIN agents a ON a.id = s.agent_id
              WHERE s.org_id = $1 AND s.kind <> 'member'"
        )
    };
}

impl Reader {
    pub async fn configured(&mut self, org: &OrgId) -> Result<Configured> {
        let providers = "SELECT * FROM providers WHERE org_id = $1 AND scope <> 'member'";
        let models =
            "SELECT m.*, p.name AS provider, p.scope FROM models m JOIN providers p ON p.id = m.provider_id
                      WHERE m.org_id = $1 AND p.scope <> 'member' ORDER BY m.ordinal";
        let agents = "SELECT a.* FROM agents a JOIN teams t ON t.id = a.team_id WHERE t.org_id = $1";
        let least_roles = "SELECT x.agent_id AS scope_id, x.least_role AS text FROM agent_access x
                           JOIN teams t ON t.id = x.team_id WHERE t.org_id = $1";
        Ok(Configured {
            teams: self.team_names(org).await?,
            agents: self.all(agents, &[org]).await?,
            least_roles: self.all(least_roles, &[org]).await?,
            model_rules: self.model_rules(org).await?,
            share_rules: self.share_rules(org).await?,
            providers: self.all(providers, &[org]).await?,
            models: self.all(models, &[org]).await?,
            default_models: self.all(select_shared!("default_models", "x.model_id AS text"), &[org]).await?,
            scopes: self.all("SELECT * FROM scopes WHERE org_id = $1 AND kind <> 'member'", &[org]).await?,
            rules: self.all(select_shared!("egress_rules"), &[org]).await?,
            policies: self.all(select_shared!("policies"), &[org]).await?,
            connectors: self.all(select_shared!("connectors"), &[org]).await?,
            instructions: self.all(select_shared!("scope_instructions", "x.body AS text"), &[org]).await?,
            bundles: self.all(select_shared!("bundles"), &[org]).await?,
        })
    }

    pub async fn team_names(&mut self, org: &OrgId) -> Result<Vec<TeamName>> {
        self.all("SELECT id, name, created_at FROM teams WHERE org_id = $1 ORDER BY name", &[org]).await
    }

    pub async fn agent_use(&mut self, agent: &str) -> Result<Option<AgentUse>> {
        let sql = "SELECT (SELECT COUNT(*) FROM boxes WHERE agent_id = $1 AND purpose = 'home') AS homes,
                       (SELECT COUNT(*) FROM conversations WHERE agent_id = $1) AS conversations,
                       (SELECT COUNT(*) FROM projects WHERE agent_id = $1) AS projects,
                       (SELECT COUNT(*) FROM secrets WHERE scope_id = $1) AS secrets,
                       (SELECT COUNT(*) FROM mcp_clients WHERE agent_id = $1) AS mcp_clients";
        self.first(sql, &[&agent]).await
    }
}
