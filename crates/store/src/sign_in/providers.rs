//! Each org's identity provider, and the rules that put its people in teams.

use rowhouse_contract::ids::{OrgId, RuleId, TeamId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct IdpRow {
        org_id: OrgId,
        label: String,
        issuer: String,
        client_id: String,
        may_be_private: bool,
        sealed_secret: String,
        has_secret: bool,
        extra_scopes: String,
        groups_claim: String,
        check_every_s: u32,
    }
}

record! {
    pub struct SsoRuleRow {
        id: RuleId,
        kind: String,
        value: String,
        team_id: TeamId,
        /// The team's name.
        team: String,
        role: String,
    }
}

impl Reader {
    pub async fn idp(&mut self, org: &OrgId) -> Result<Option<IdpRow>> {
        self.first("SELECT * FROM identity_providers WHERE org_id = $1", &[org]).await
    }

    pub async fn sso_rules(&mut self, org: &OrgId) -> Result<Vec<SsoRuleRow>> {
        let sql = "SELECT r.*, t.name AS team FROM sso_rules r JOIN teams t ON t.id = r.team_id
                   WHERE r.org_id = $1 ORDER BY t.name, r.kind, r.value";
        self.all(sql, &[org]).await
    }
}

impl Writer {
    pub async fn put_idp(&mut self, idp: &IdpRow) -> Result<()> {
        let IdpRow { org_id, label, issuer, client_id, may_be_private, sealed_secret, has_secret, .. } = idp;
        let IdpRow { extra_scopes, groups_claim, check_every_s, .. } = idp;
        self.remove_idp(org_id).await?;
        let sql =
            "INSERT INTO identity_providers (org_id, label, issuer, client_id, may_be_private, sealed_secret,
                       has_secret, extra_scopes, groups_claim, check_every_s)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        self.run(
            sql,
            &[
                org_id,
                label,
                issuer,
                client_id,
                may_be_private,
                sealed_secret,
                has_secret,
                extra_scopes,
                groups_claim,
                check_every_s,
            ],
        )
        .await
    }

    pub async fn remove_idp(&mut self, org: &OrgId) -> Result<()> {
        self.run("DELETE FROM identity_providers WHERE org_id = $1", &[org]).await
    }

    pub async fn add_sso_rule(&mut self, org: &OrgId, rule: &SsoRuleRow) -> Result<()> {
        let SsoRuleRow { id, kind, value, team_id, role, .. } = rule;
        let sql =
            "INSERT INTO sso_rules (id, org_id, kind, value, team_id, role) VALUES ($1, $2, $3, $4, $5, $6)";
        self.run(sql, &[id, org, kind, value, team_id, role]).await
    }

    pub async fn remove_sso_rule(&mut self, id: &RuleId) -> Result<()> {
        self.run("DELETE FROM sso_rules WHERE id = $1", &[id]).await
    }
}
