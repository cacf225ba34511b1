//! What an empty database is given.

use rowhouse_contract::ids::{MemberId, OrgId, TeamId};
use rowhouse_store::NewMember;

use crate::access::Role;
use crate::time::now;
use crate::{Control, Result, orgs};

impl Control {
    pub(crate) async fn seed(&self) -> Result<()> {
        let mut writer = self.store.write().await?;
        if !writer.operator().await?.is_empty() {
            return Ok(());
        }
        let (org, team, id, created_at) = (OrgId::random(), TeamId::random(), MemberId::random(), now());
        writer.add_org(&org, "default", created_at).await?;
        orgs::found_team(&mut writer, &team, &org, "default").await?;
        writer
            .add_member(NewMember { id: &id, org: &org, name: "operator", is_operator: true, created_at })
            .await?;
        Role::Owner.assign(&mut writer, &id, &team).await?;
        Ok(writer.commit().await?)
    }
}
