//! The way back in for a member who has lost their password, their phone or their identity provider.
//!
//! Whoever makes such a link can use it, so only someone in the server's own shell may: they can read every
//! member's files anyway.

use std::net::IpAddr;
use std::time::Duration;

use rowhouse_store::{MemberRow, Reader};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{SignInError, is_second_factor_on};
use crate::access::Operator;
use crate::accounts::{Session, new_secret, secret_hash};
use crate::time::{millis, now};
use crate::{Control, Error, Result, Timestamp, audit, fields};

const RESET_LIFETIME: Duration = Duration::from_hours(1);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ResetRequest {
    /// A name.
    member: String,
    /// The operator's own by default.
    org: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct ResetLink {
    /// Shown this once.
    url: String,
    expires_at: Timestamp,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ResetToken {
    /// What follows `#` in the link.
    #[schema(value_type = String)]
    token: SecretString,
}

#[derive(Serialize, ToSchema)]
pub struct ResetPreview {
    name: String,
    org: String,
    /// Using the link turns it off.
    second_factor: bool,
    /// Using the link ends it.
    single_sign_on: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PasswordReset {
    /// What follows `#` in the link.
    #[schema(value_type = String)]
    token: SecretString,
    #[schema(value_type = String, format = Password, min_length = 8, max_length = 256)]
    password: SecretString,
}

impl Control {
    /// Makes a link in place of the member's earlier one. Nothing changes until it is used.
    pub async fn make_reset_link(&self, operator: &Operator, request: ResetRequest) -> Result<ResetLink> {
        if !operator.has_servers_own_token() {
            return Err(SignInError::ServerShellOnly.into());
        }
        let (secret, expires_at) = (new_secret("rhr"), now() + millis(RESET_LIFETIME));
        let mut writer = self.store.write().await?;
        let org = request.org.as_deref().map_or_else(|| operator.member().org.clone(), fields::folded);
        let member = writer.member_by_name(Some(&org), &fields::folded(&request.member)).await?;
        let member = member.ok_or(Error::NotFound("member"))?;
        writer.put_password_reset(&member.id, &secret_hash(&secret), expires_at).await?;
        // In the log of the member's org, whose owners are the ones to know.
        let by = MemberRow { org_id: member.org_id.clone(), ..operator.member().clone() };
        audit::record(&mut writer, &by, "password.reset_link", &member.name, "from the server's shell")
            .await?;
        writer.commit().await?;
        let url = format!("{}/reset#{secret}", self.public_url.as_str().trim_end_matches('/'));
        Ok(ResetLink { url, expires_at: Timestamp(expires_at) })
    }

    pub async fn look_up_reset(&self, request: ResetToken) -> Result<ResetPreview> {
        preview(&mut self.store.read(), &request.token).await.map(|(_, preview)| preview)
    }

    /// The member's API tokens stay, so that a forgotten password stops no script.
    pub async fn reset_password(&self, request: PasswordReset, from: IpAddr) -> Result<Session> {
        // Asked first, so that a stranger cannot make us hash, and again below, so that it works only once.
        preview(&mut self.store.read(), &request.token).await?;
        let hash = self.passwords.hash("password", request.password).await?;

        let mut writer = self.store.write().await?;
        let (member, before) = preview(&mut writer, &request.token).await?;
        writer.remove_password_reset(&member.id).await?;
        writer.remove_invite(&member.id).await?;
        writer.remove_second_factor(&member.id).await?;
        writer.remove_identity(&member.id).await?;
        writer.remove_sessions(&member.id, None).await?;
        writer.set_password_hash(&member.id, &hash).await?;
        let secret = Session::add(&mut writer, &member.id).await?;
        let ended = match before {
            ResetPreview { second_factor: true, .. } => "; the second factor is off",
            ResetPreview { single_sign_on: true, .. } => "; single sign-on is off",
            _ => "",
        };
        audit::record(&mut writer, &member, "password.reset", &member.name, &format!("from {from}{ended}"))
            .await?;
        writer.commit().await?;
        self.session(&member.id, secret).await
    }
}

async fn preview(reader: &mut Reader, token: &SecretString) -> Result<(MemberRow, ResetPreview)> {
    let member = reader.member_to_reset(&secret_hash(token.expose_secret()), now()).await?;
    let member = member.ok_or(SignInError::ResetUnusable)?;
    let preview = ResetPreview {
        name: member.name.clone(),
        org: member.org.clone(),
        second_factor: is_second_factor_on(reader, &member.id).await?,
        single_sign_on: reader.identity_of(&member.id).await?.is_some(),
    };
    Ok((member, preview))
}
