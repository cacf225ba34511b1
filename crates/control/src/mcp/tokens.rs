//! OAuth's token and revocation endpoints. Strangers can call both, so each reads before it takes the writer.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use rowhouse_store::{CodeRow, McpClientRow, Reader, RefreshRow, Writer};
use serde::Serialize;
use sha2::{Digest, Sha256};
use url::Url;
use utoipa::ToSchema;

use super::parameters::Parameters;
use super::{OAuthError, TOKEN_PREFIX, is_for, let_in};
use crate::accounts::{new_secret, secret_hash};
use crate::time::{millis, now};
use crate::{Control, Result};

/// A call that has begun outlasts its token.
const ACCESS_LIFETIME: Duration = Duration::from_hours(1);

/// A further access token takes the place of the client's oldest.
const ACCESS_TOKENS_PER_CLIENT: usize = 16;

/// A client that has not refreshed its token for so long must sign in again.
const REFRESH_LIFETIME: Duration = Duration::from_hours(90 * 24);

/// For so long, the last refresh token yields the same successor again: a reply can get lost, and several
/// windows of one client share their tokens.
const REFRESH_GRACE: Duration = Duration::from_secs(60);

#[derive(Serialize, ToSchema)]
pub struct OAuthTokens {
    /// It opens `/mcp/{agent}` for one agent, and nothing else.
    access_token: String,
    token_type: &'static str,
    /// In seconds.
    expires_in: u64,
    /// Good once. Using one that has been replaced ends the client's access.
    refresh_token: String,
}

impl Control {
    /// `site` is where the client reaches us.
    pub async fn oauth_tokens(&self, site: &Url, form: &[u8]) -> Result<OAuthTokens> {
        let form = Parameters::parse(form)?;
        let agent = form.agent(site)?;
        match form.need("grant_type")? {
            "authorization_code" => self.redeem(&form, agent).await,
            "refresh_token" => self.refresh(&form, agent).await,
            _ => Err(OAuthError::OtherGrantType.into()),
        }
    }

    /// RFC 7009. Either token ends the client's access, and one that is unknown is no error.
    pub async fn revoke_oauth_token(&self, form: &[u8]) -> Result<()> {
        let form = Parameters::parse(form)?;
        let (token, mut reader) = (form.need("token")?, self.store.read());
        let id = match reader.refresh_token(&secret_hash(family(token))).await? {
            Some(refresh) => Some(refresh.client_id),
            None => reader.mcp_client_with_token(&secret_hash(token), now()).await?.map(|client| client.id),
        };
        let Some(id) = id else { return Ok(()) };
        let mut writer = self.store.write().await?;
        match writer.mcp_client(&id, now()).await? {
            Some(client) => self.shut_out(writer, &client, "by the client").await,
            None => Ok(()),
        }
    }

    async fn redeem(&self, form: &Parameters, agent: Option<String>) -> Result<OAuthTokens> {
        code(&mut self.store.read(), form).await?;
        let mut writer = self.store.write().await?;
        let code = code(&mut writer, form).await?;
        if code.used {
            // Two parties have had the code and its verifier, and we cannot tell which is the client.
            if let Some(client) = writer.mcp_client(&code.client_id, now()).await? {
                self.shut_out(writer, &client, "as its code was used twice").await?;
            }
            return Err(OAuthError::BadCode.into());
        }
        let client = McpClientRow {
            id: code.client_id,
            member_id: code.member_id,
            agent_id: code.agent_id,
            agent: code.agent,
            label: code.label,
            host: Url::parse(&code.redirect_uri).ok().and_then(|uri| uri.host_str().map(str::to_owned)),
            created_at: now(),
            last_used_at: None,
            expires_at: Some(now() + millis(REFRESH_LIFETIME)),
        };
        check_agent(&client, agent)?;
        writer.mark_oauth_code_used(&code.hash).await?;
        let_in(&mut writer, &client).await?;
        let token = replace(&mut writer, &client, code.oauth_id_hash, &new_secret("rhrefresh")).await?;
        issue(writer, &client, token).await
    }

    async fn refresh(&self, form: &Parameters, agent: Option<String>) -> Result<OAuthTokens> {
        let sent = form.need("refresh_token")?;
        refresh_token(&mut self.store.read(), form).await?;
        let mut writer = self.store.write().await?;
        let (present, client) = refresh_token(&mut writer, form).await?;
        check_agent(&client, agent)?;
        if secret_hash(sent) == present.hash {
            writer.prolong_mcp_client(&client.id, now() + millis(REFRESH_LIFETIME)).await?;
            let token = replace(&mut writer, &client, present.oauth_id_hash, sent).await?;
            return issue(writer, &client, token).await;
        }
        let token = successor(sent, &present.salt);
        if secret_hash(&token) == present.hash && now() - present.issued_at < millis(REFRESH_GRACE) {
            return issue(writer, &client, token).await;
        }
        self.shut_out(writer, &client, "as an old refresh token was used").await?;
        Err(OAuthError::BadRefreshToken.into())
    }
}

/// The form's code, if all else in the form belongs to it.
async fn code(reader: &mut Reader, form: &Parameters) -> Result<CodeRow> {
    let challenge = BASE64.encode(Sha256::digest(form.need("code_verifier")?));
    let oauth_id_hash = secret_hash(form.need("client_id")?);
    let code = reader.oauth_code(&secret_hash(form.need("code")?), now()).await?.filter(|code| {
        let is_same_redirect = form.get("redirect_uri").is_none_or(|uri| uri == code.redirect_uri);
        code.challenge == challenge && code.oauth_id_hash == oauth_id_hash && is_same_redirect
    });
    Ok(code.ok_or(OAuthError::BadCode)?)
}

/// The present refresh token of the family that the form's is of.
async fn refresh_token(reader: &mut Reader, form: &Parameters) -> Result<(RefreshRow, McpClientRow)> {
    let token = reader.refresh_token(&secret_hash(family(form.need("refresh_token")?))).await?;
    let token = token.filter(|it| form.get("client_id").is_none_or(|id| secret_hash(id) == it.oauth_id_hash));
    let token = token.ok_or(OAuthError::BadRefreshToken)?;
    let client = reader.mcp_client(&token.client_id, now()).await?.ok_or(OAuthError::BadRefreshToken)?;
    Ok((token, client))
}

fn check_agent(client: &McpClientRow, agent: Option<String>) -> Result<(), OAuthError> {
    if agent.is_none_or(|agent| is_for(client, &agent)) { Ok(()) } else { Err(OAuthError::OtherResource) }
}

/// Stores the refresh token that follows `last`, and returns it.
async fn replace(
    writer: &mut Writer,
    client: &McpClientRow,
    oauth_id_hash: String,
    last: &str,
) -> Result<String> {
    let salt = new_secret("salt");
    let token = successor(last, &salt);
    let (family_hash, hash) = (secret_hash(family(&token)), secret_hash(&token));
    let row =
        RefreshRow { client_id: client.id.clone(), family_hash, oauth_id_hash, hash, salt, issued_at: now() };
    writer.put_refresh_token(&row).await?;
    Ok(token)
}

async fn issue(mut writer: Writer, client: &McpClientRow, refresh_token: String) -> Result<OAuthTokens> {
    let (access_token, expires_at) = (new_secret(TOKEN_PREFIX), Some(now() + millis(ACCESS_LIFETIME)));
    writer
        .add_mcp_token(&client.id, &secret_hash(&access_token), expires_at, ACCESS_TOKENS_PER_CLIENT - 1)
        .await?;
    writer.commit().await?;
    Ok(OAuthTokens {
        access_token,
        token_type: "Bearer",
        expires_in: ACCESS_LIFETIME.as_secs(),
        refresh_token,
    })
}

/// What all of one client's refresh tokens start with.
fn family(token: &str) -> &str {
    token.split_once('.').map_or(token, |(family, _)| family)
}

/// It takes both the token, which only the client has, and the salt, which only we have.
fn successor(token: &str, salt: &str) -> String {
    format!("{}.{}", family(token), secret_hash(&format!("{salt} {token}")))
}
