//! Asking a member whether a client may use their box.
//!
//! Nobody is sent to a client's address but by their own answer. A faulty request is shown and not sent back,
//! as anyone can register any address, and a link to us would otherwise lead anywhere.

use std::time::Duration;

use rowhouse_contract::ids::TokenId;
use rowhouse_store::CodeRow;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::OAuthError;
use super::parameters::Parameters;
use super::registration::{Client, is_loopback};
use crate::access::{Caller, OwnBox};
use crate::accounts::{new_secret, secret_hash};
use crate::time::{millis, now};
use crate::{Control, Error, Result, fields};

/// The query of an authorisation request.
const QUERY_BYTES: usize = 8 << 10;

/// A client comes for its tokens at once.
const CODE_LIFETIME: Duration = Duration::from_secs(120);

/// A further code takes the place of the member's oldest.
const CODES_PER_MEMBER: usize = 16;

/// A SHA-256 hash in Base64.
const CHALLENGE_CHARS: usize = 43;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConsentQuery {
    /// The query with which the client opened `/oauth/authorize`.
    pub query: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConsentDecision {
    /// The query with which the client opened `/oauth/authorize`.
    query: String,
    allow: bool,
}

/// What a member is asked to agree to.
#[derive(Serialize, ToSchema)]
pub struct Consent {
    /// What the client calls itself. Nothing vouches for it.
    client: String,
    /// The host that publishes the client's description, if one does.
    #[schema(required)]
    publisher: Option<String>,
    agent: String,
    /// The agent's. `X-Rowhouse-Team` chooses it, and the client's tokens then need no such header.
    team: String,
    /// Whoever has this host gets the access.
    redirect_host: String,
    /// That host is the member's own machine.
    is_local: bool,
}

#[derive(Serialize, ToSchema)]
pub struct ConsentOutcome {
    /// Where the browser goes next: on HTTPS, or on the loopback.
    redirect_to: String,
}

struct Request {
    parameters: Parameters,
    client: Client,
    redirect: Url,
    own: OwnBox,
}

impl Control {
    /// `site` is where the caller reaches us.
    pub async fn consent(&self, caller: &Caller, site: &Url, query: &str) -> Result<Consent> {
        let Request { client, redirect, own, .. } = self.authorization_request(caller, site, query).await?;
        Ok(Consent {
            client: client.name,
            publisher: client.publisher,
            agent: own.agent().name.clone(),
            team: caller.member().team.clone(),
            redirect_host: redirect.host_str().unwrap_or_default().to_owned(),
            is_local: is_loopback(&redirect),
        })
    }

    pub async fn decide_consent(
        &self,
        caller: &Caller,
        site: &Url,
        decision: ConsentDecision,
    ) -> Result<ConsentOutcome> {
        let request = self.authorization_request(caller, site, &decision.query).await?;
        let answer = if decision.allow {
            ("code", self.issue_code(&request).await?)
        } else {
            ("error", "access_denied".to_owned())
        };
        let Request { parameters, mut redirect, .. } = request;
        redirect
            .query_pairs_mut()
            .extend_pairs([answer, ("iss", site.origin().ascii_serialization())])
            .extend_pairs(parameters.get("state").map(|state| ("state", state)));
        Ok(ConsentOutcome { redirect_to: redirect.into() })
    }

    async fn authorization_request(&self, caller: &Caller, site: &Url, query: &str) -> Result<Request> {
        fields::at_most("query", query.len(), QUERY_BYTES)?;
        let parameters = Parameters::parse(query.trim_start_matches('?').as_bytes())?;
        if parameters.need("response_type")? != "code" {
            return Err(OAuthError::OtherResponseType.into());
        }
        let challenge = parameters.get("code_challenge").unwrap_or_default();
        if challenge.len() != CHALLENGE_CHARS || parameters.get("code_challenge_method") != Some("S256") {
            return Err(OAuthError::NoPkce.into());
        }
        let agent = parameters.agent(site)?.ok_or(OAuthError::Missing("resource"))?;
        let own = self.own_box(caller, Some(&agent)).await?;
        let client = self.oauth_client(parameters.need("client_id")?).await?;
        let redirect = client.redirect(parameters.need("redirect_uri")?)?;
        Ok(Request { parameters, client, redirect, own })
    }

    async fn issue_code(&self, Request { parameters, client, own, .. }: &Request) -> Result<String> {
        // The client's document may have been long in coming.
        own.caller().confirm().await?;
        let code = new_secret("rhcode");
        let row = CodeRow {
            hash: secret_hash(&code),
            member_id: own.caller().member().id.clone(),
            agent_id: own.agent().id.clone(),
            agent: own.agent().name.clone(),
            oauth_id_hash: secret_hash(parameters.need("client_id")?),
            label: client.name.clone(),
            redirect_uri: parameters.need("redirect_uri")?.to_owned(),
            challenge: parameters.need("code_challenge")?.to_owned(),
            client_id: TokenId::random(),
            used: false,
            expires_at: now() + millis(CODE_LIFETIME),
        };
        let mut writer = self.store.write().await?;
        writer.agent(&own.agent().team_id, row.agent_id.as_str()).await?.ok_or(Error::NotFound("agent"))?;
        writer.add_oauth_code(&row, CODES_PER_MEMBER - 1).await?;
        writer.commit().await?;
        Ok(code)
    }
}
