//! What an MCP client calls to sign in: OAuth 2.1, with Rowhouse as the authorisation server.
//!
//! The authorisation endpoint is a page of the web app, which calls `rest/mcp_clients.rs`.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::HOST;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use rowhouse_control::Error;
use rowhouse_control::mcp::{ClientMetadata, OAuthTokens, Registration};
use serde::Serialize;
use url::Url;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::Edge;
use crate::extract::{self, Input, PUBLIC_JSON_BYTES, Path};
use crate::gate::text;
use crate::problem::Problem;
use crate::site::Routes;

/// Stands before a resource's path, in the address of its metadata.
pub(super) const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";

pub(super) fn routes(routes: &mut Routes) {
    routes.add_public(routes!(get_resource_metadata));
    routes.add_public(routes!(get_authorization_server_metadata));
    routes.add_public(routes!(register_oauth_client));
    routes.add_public(routes!(create_oauth_tokens));
    routes.add_public(routes!(revoke_oauth_token));
}

/// Where the caller reaches us. A client refuses metadata that names another address, and without TLS in
/// front people reach one server by several.
pub(crate) fn site(headers: &HeaderMap, public_url: &Url) -> Url {
    let host = text(headers, HOST).filter(|_| public_url.scheme() == "http");
    let is_address =
        |host: &&str| host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:[]".contains(&byte));
    let by_host = host.filter(is_address).and_then(|host| format!("http://{host}").parse().ok());
    by_host.unwrap_or_else(|| public_url.clone())
}

#[derive(Serialize, ToSchema)]
struct ResourceMetadata {
    resource: String,
    resource_name: &'static str,
    authorization_servers: Vec<String>,
    bearer_methods_supported: Vec<&'static str>,
}

#[derive(Serialize, ToSchema)]
struct AuthorizationServerMetadata {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    registration_endpoint: String,
    revocation_endpoint: String,
    response_types_supported: Vec<&'static str>,
    response_modes_supported: Vec<&'static str>,
    grant_types_supported: Vec<&'static str>,
    code_challenge_methods_supported: Vec<&'static str>,
    token_endpoint_auth_methods_supported: Vec<&'static str>,
    revocation_endpoint_auth_methods_supported: Vec<&'static str>,
    client_id_metadata_document_supported: bool,
    authorization_response_iss_parameter_supported: bool,
}

/// An error in OAuth's shape.
#[derive(Serialize, ToSchema)]
pub(crate) struct OAuthRefusal {
    #[serde(skip)]
    status: StatusCode,
    error: &'static str,
    /// The cause and the remedy.
    error_description: String,
}

type Result<T> = std::result::Result<T, OAuthRefusal>;

impl From<Problem> for OAuthRefusal {
    fn from(problem: Problem) -> Self {
        let (status, error) = match problem.status {
            500.. => (StatusCode::SERVICE_UNAVAILABLE, "temporarily_unavailable"),
            _ => (StatusCode::BAD_REQUEST, "invalid_request"),
        };
        Self { status, error, error_description: format!("{} {}", problem.detail, problem.remedy) }
    }
}

impl From<Error> for OAuthRefusal {
    fn from(error: Error) -> Self {
        let is_oauth = matches!(error, Error::OAuth(_));
        let problem = Problem::from(error);
        let (code, refusal) = (problem.code, Self::from(problem));
        if is_oauth { Self { error: code, ..refusal } } else { refusal }
    }
}

impl IntoResponse for OAuthRefusal {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

/// Where an MCP client signs in for an agent (RFC 9728)
///
/// The answer is the same whether or not there is such an agent.
#[utoipa::path(
    get, path = "/.well-known/oauth-protected-resource/mcp/{agent}",
    params(("agent" = String, Path, description = "Its name or id.")),
    responses((status = OK, description = "The metadata.", body = ResourceMetadata))
)]
async fn get_resource_metadata(
    State(edge): Edge,
    headers: HeaderMap,
    Path(agent): Path,
) -> Json<ResourceMetadata> {
    let mut resource = site(&headers, &edge.public_url);
    resource.set_path(&format!("/mcp/{agent}"));
    Json(ResourceMetadata {
        authorization_servers: vec![resource.origin().ascii_serialization()],
        resource: resource.into(),
        resource_name: "Rowhouse",
        bearer_methods_supported: vec!["header"],
    })
}

/// How an MCP client signs in (RFC 8414)
#[utoipa::path(
    get, path = "/.well-known/oauth-authorization-server",
    responses((status = OK, description = "The metadata.", body = AuthorizationServerMetadata))
)]
async fn get_authorization_server_metadata(
    State(edge): Edge,
    headers: HeaderMap,
) -> Json<AuthorizationServerMetadata> {
    let issuer = site(&headers, &edge.public_url).origin().ascii_serialization();
    Json(AuthorizationServerMetadata {
        authorization_endpoint: format!("{issuer}/oauth/authorize"),
        token_endpoint: format!("{issuer}/oauth/token"),
        registration_endpoint: format!("{issuer}/oauth/register"),
        revocation_endpoint: format!("{issuer}/oauth/revoke"),
        issuer,
        response_types_supported: vec!["code"],
        response_modes_supported: vec!["query"],
        grant_types_supported: vec!["authorization_code", "refresh_token"],
        code_challenge_methods_supported: vec!["S256"],
        token_endpoint_auth_methods_supported: vec!["none"],
        revocation_endpoint_auth_methods_supported: vec!["none"],
        client_id_metadata_document_supported: true,
        authorization_response_iss_parameter_supported: true,
    })
}

/// Register an MCP client (RFC 7591)
///
/// Nothing is stored: the id holds the name and the redirect URIs.
#[utoipa::path(
    post, path = "/oauth/register",
    request_body = ClientMetadata,
    responses((status = CREATED, description = "The client as it is registered.", body = Registration))
)]
async fn register_oauth_client(
    input: crate::problem::Result<Input<ClientMetadata, PUBLIC_JSON_BYTES>>,
) -> Result<(StatusCode, Json<Registration>)> {
    let Input(metadata) =
        input.map_err(|problem| OAuthRefusal { error: "invalid_client_metadata", ..problem.into() })?;
    Ok((StatusCode::CREATED, Json(metadata.register()?)))
}

/// Exchange a code or a refresh token for tokens
#[utoipa::path(
    post, path = "/oauth/token",
    request_body(
        content = Object, content_type = "application/x-www-form-urlencoded",
        description = "`grant_type=authorization_code` with `code`, `code_verifier` and `client_id`, or `grant_type=refresh_token` with `refresh_token`."
    ),
    responses((status = OK, description = "The tokens.", body = OAuthTokens))
)]
async fn create_oauth_tokens(State(edge): Edge, headers: HeaderMap, body: Body) -> Result<Json<OAuthTokens>> {
    let form = extract::read(body, PUBLIC_JSON_BYTES).await?;
    Ok(Json(edge.control.oauth_tokens(&site(&headers, &edge.public_url), &form).await?))
}

/// End an MCP client's access, with one of its tokens (RFC 7009)
#[utoipa::path(
    post, path = "/oauth/revoke",
    request_body(content = Object, content_type = "application/x-www-form-urlencoded", description = "`token`."),
    responses((status = OK, description = "The token opens nothing, whether or not it did before."))
)]
async fn revoke_oauth_token(State(edge): Edge, body: Body) -> Result<StatusCode> {
    edge.control.revoke_oauth_token(&extract::read(body, PUBLIC_JSON_BYTES).await?).await?;
    Ok(StatusCode::OK)
}
