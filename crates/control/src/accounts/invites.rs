//! Invite links, each of which lets one person set one member's password, once.

use std::time::Duration;

use rowhouse_contract::ids::MemberId;
use rowhouse_store::{MemberRow, Reader, Writer};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::members::{find, require_free_name};
use super::secrets::{new_secret, secret_hash};
use super::sessions::add_session;
use super::{Member, Session};
use crate::access::{Caller, Role, may_invite};
use crate::time::{millis, now};
use crate::{Control, Error, Result, Timestamp, audit, fields};

const INVITE_LIFETIME: Duration = Duration::from_hours(7 * 24);

#[derive(Serialize, ToSchema)]
pub struct Invitation {
    member: Member,
    /// Shown this once.
    url: String,
    expires_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct InviteToken {
    /// What follows `#` in the link.
    #[schema(value_type = String)]
    token: SecretString,
}

#[derive(Serialize, ToSchema)]
pub struct InvitePreview {
    name: String,
    org: String,
    team: String,
    role: Role,
    operator: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AcceptInvite {
    /// What follows `#` in the link.
    #[schema(value_type = String)]
    token: SecretString,
    #[schema(value_type = String, format = Password, min_length = 8, max_length = 256)]
    password: SecretString,
    /// Renames the member.
    name: Option<String>,
}

impl Control {
    /// Makes a link in place of the member's earlier one.
    pub async fn invite(&self, caller: &Caller, member: &str) -> Result<Invitation> {
        let mut writer = self.store.write().await?;
        let member = find(&mut writer, caller, member).await?;
        may_invite(&mut writer, caller, &member).await?;
        audit::record(&mut writer, caller.member(), "invite.create", &member.name, "").await?;
        self.commit_invite(writer, caller, member).await
    }

    pub async fn look_up_invite(&self, request: InviteToken) -> Result<InvitePreview> {
        let member = invited(&mut self.store.read(), &request.token).await?;
        let role = Role::of(&member);
        Ok(InvitePreview {
            name: member.name,
            org: member.org,
            team: member.team,
            role,
            operator: member.is_operator,
        })
    }

    pub async fn accept_invite(&self, request: AcceptInvite) -> Result<Session> {
        // Asked first, so that a stranger cannot make us hash, and again below, so that it works only once.
        invited(&mut self.store.read(), &request.token).await?;
        let name = request.name.as_deref().map(fields::name).transpose()?;
        let hash = self.passwords.hash("password", request.password).await?;

        let mut writer = self.store.write().await?;
        let member = invited(&mut writer, &request.token).await?;
        let mut detail = String::new();
        if let Some(name) = name.filter(|name| *name != member.name) {
            require_free_name(&mut writer, &member.org_id, &name).await?;
            writer.rename_member(&member.id, &name).await?;
            detail = format!("renamed to {name}");
        }
        writer.remove_invite(&member.id).await?;
        writer.set_password_hash(&member.id, &hash).await?;
        writer.remove_sessions(&member.id, None).await?;
        let secret = add_session(&mut writer, &member.id).await?;
        audit::record(&mut writer, &member, "invite.accept", &member.name, &detail).await?;
        writer.commit().await?;
        // A member's name is their default identity for git.
        if !detail.is_empty() {
            self.grants_changed().await;
        }
        self.session(&member.id, secret).await
    }

    pub(crate) async fn commit_invite(
        &self,
        mut writer: Writer,
        by: &Caller,
        member: MemberRow,
    ) -> Result<Invitation> {
        // Edges that start together each print a set-up link, and nobody can tell which came last.
        let is_for_set_up = member.is_operator && member.password_hash.is_none() && by.token().is_none();
        let edge = is_for_set_up.then(|| self.edges.id());
        let (url, expires_at) = self.put_invite(&mut writer, by, &member.id, edge).await?;
        writer.commit().await?;
        Ok(Invitation { member: member.into(), url, expires_at })
    }

    /// Returns the link, and when it expires.
    pub(crate) async fn put_invite(
        &self,
        writer: &mut Writer,
        by: &Caller,
        member: &MemberId,
        edge: Option<&str>,
    ) -> Result<(String, Timestamp)> {
        let (secret, expires_at) = (new_secret("rhi"), now() + millis(INVITE_LIFETIME));
        writer.put_invite(member, &secret_hash(&secret), &by.member().id, expires_at, edge).await?;
        // Browsers never send a fragment, so the secret stays out of proxies' logs.
        let url = format!("{}/join#{secret}", self.public_url.as_str().trim_end_matches('/'));
        Ok((url, Timestamp(expires_at)))
    }
}

async fn invited(reader: &mut Reader, token: &SecretString) -> Result<MemberRow> {
    reader.invited_member(&secret_hash(token.expose_secret()), now()).await?.ok_or(Error::InviteUnusable)
}
