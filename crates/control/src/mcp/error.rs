//! Why an MCP client is not given what it asks for. The codes are OAuth's own, as clients act on them.

use rowhouse_contract::proto::Fault;

use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum OAuthError {
    Missing(&'static str),
    Repeated,
    NoPkce,
    OtherResponseType,
    OtherGrantType,
    UnknownClient,
    /// The broker's account of why the client's document could not be had.
    NoDocument(Fault),
    /// Completes "The client's description …".
    BadMetadata(&'static str),
    NoUsableRedirect,
    OtherRedirect,
    OtherResource,
    BadCode,
    BadRefreshToken,
}

impl OAuthError {
    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        const USE_A_TOKEN: &str = "Update the client, or give it a token from the MCP page in place of signing in.";
        let of = |code, cause: &str, remedy: &str| {
            Explanation { kind: ErrorKind::Invalid, code, cause: cause.into(), remedy: remedy.into() }
        };
        match self {
            Self::Missing(name) => of("invalid_request",
                &format!("The client's request has no `{name}`."), USE_A_TOKEN),
            Self::Repeated => of("invalid_request",
                "The client's request gives a parameter twice.", USE_A_TOKEN),
            Self::NoPkce => of("invalid_request",
                "The client's request has no PKCE challenge made with `S256`.", USE_A_TOKEN),
            Self::OtherResponseType => of("unsupported_response_type",
                "The client's `response_type` is not `code`.", USE_A_TOKEN),
            Self::OtherGrantType => of("unsupported_grant_type",
                "The client's `grant_type` is neither `authorization_code` nor `refresh_token`.", USE_A_TOKEN),
            Self::UnknownClient => of("invalid_client",
                "The client's id is not one that Rowhouse gives out, nor the HTTPS address of a document.",
                "Take any client id out of the client's settings, so that it registers itself."),
            Self::NoDocument(fault) => of("invalid_client", &fault.cause, &fault.remedy),
            Self::BadMetadata(why) => of("invalid_client_metadata",
                &format!("The client's description {why}."), USE_A_TOKEN),
            Self::NoUsableRedirect => of("invalid_redirect_uri",
                "The client names no redirect URI on HTTPS or on the loopback.", USE_A_TOKEN),
            Self::OtherRedirect => of("invalid_request",
                "The request would send you to an address that the client has not registered.",
                "Do not trust this link. Begin again from your own client."),
            Self::OtherResource => of("invalid_target",
                "The client's `resource` is not this agent's MCP address on this server.",
                "Give the client the very address that the MCP page shows, and begin again from there."),
            Self::BadCode => of("invalid_grant",
                "The code has been used, has expired, or is not for this client, redirect URI and verifier.",
                "Sign in again."),
            Self::BadRefreshToken => of("invalid_grant",
                "The refresh token has been replaced or revoked, has expired, or is another client's.",
                "Sign in again."),
        }
    }
}

impl From<OAuthError> for Error {
    fn from(error: OAuthError) -> Self {
        Self::OAuth(error)
    }
}
