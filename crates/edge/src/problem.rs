//! Errors as RFC 9457 problems.

use std::num::NonZeroU32;

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use rowhouse_contract::text::head;
use rowhouse_control::quotas::QuotaError;
use rowhouse_control::secrets::HeldCredential;
use rowhouse_control::{Error, ErrorKind, Explanation};
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

/// Of a parser's message, which may quote the request.
const QUOTE_BYTES: usize = 500;

pub(crate) type Result<T> = std::result::Result<T, Problem>;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub(crate) struct Problem {
    #[serde(rename = "type")]
    uri: &'static str,
    title: &'static str,
    pub(crate) status: u16,
    /// The cause.
    pub(crate) detail: String,
    pub(crate) remedy: String,
    /// Stable, for programs.
    pub(crate) code: &'static str,
    /// With the code `holds_credential`: what was found in the message.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<HeldCredential>>, nullable = false)]
    credentials: Option<Box<[HeldCredential]>>,
    #[serde(skip)]
    retry_after_seconds: Option<NonZeroU32>,
}

impl Problem {
    pub(crate) fn new(
        status: StatusCode,
        code: &'static str,
        cause: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            uri: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: cause.into(),
            remedy: remedy.into(),
            code,
            credentials: None,
            retry_after_seconds: None,
        }
    }

    pub(crate) fn malformed(status: StatusCode, parser_says: &str) -> Self {
        let cause = format!("{}.", head(parser_says, QUOTE_BYTES).trim_end_matches('.'));
        Self::new(status, "malformed", cause, "Correct the request. /api/openapi.json describes it.")
    }

    pub(crate) fn no_route() -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            "no_route",
            "There is no such route.",
            "/api/openapi.json lists them all.",
        )
    }

    pub(crate) fn wrong_method() -> Self {
        let (cause, remedy) =
            ("This route does not take that method.", "/api/openapi.json lists those that it takes.");
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", cause, remedy)
    }

    pub(crate) fn foreign_origin() -> Self {
        let remedy = "Use the web app at its own address, or an API token. Behind a proxy, the operator must set `public_url`.";
        Self::new(StatusCode::FORBIDDEN, "foreign_origin", "The request's `Origin` is not this site.", remedy)
    }

    pub(crate) fn another_page() -> Self {
        let cause = "The request comes from a page of another origin, such as a preview.";
        Self::new(
            StatusCode::FORBIDDEN,
            "foreign_origin",
            cause,
            "Open this address by itself, or follow a link to it.",
        )
    }

    pub(crate) fn needs_tls(public_url: &url::Url) -> Self {
        let remedy =
            format!("Use {public_url}, and replace any token or password that has crossed the network so.");
        Self::new(
            StatusCode::BAD_REQUEST,
            "needs_tls",
            "This server speaks HTTPS, and the request was plain HTTP.",
            remedy,
        )
    }

    pub(crate) fn no_csrf_token() -> Self {
        let cause = "The request has the cookie but not its `X-CSRF-Token`.";
        Self::new(
            StatusCode::FORBIDDEN,
            "no_csrf_token",
            cause,
            "Reload the page. A script should use an API token.",
        )
    }

    pub(crate) fn cut_short() -> Self {
        Self::new(
            StatusCode::REQUEST_TIMEOUT,
            "cut_short",
            "The request broke off or stalled.",
            "Send it again.",
        )
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        error.log();
        let Explanation { kind, code, cause, remedy } = error.explain();
        let status = match kind {
            ErrorKind::Unauthenticated => StatusCode::UNAUTHORIZED,
            ErrorKind::Forbidden => StatusCode::FORBIDDEN,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::TooMany => StatusCode::TOO_MANY_REQUESTS,
            ErrorKind::NoSpace => StatusCode::INSUFFICIENT_STORAGE,
            ErrorKind::BoxFailed => StatusCode::BAD_GATEWAY,
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let retry_after_seconds = match error {
            Error::Throttled { retry_after } => Some(retry_after.as_secs()),
            Error::Quota(QuotaError::TooFast { wait_seconds, .. }) => Some(wait_seconds),
            Error::Trigger(ref error) => error.wait_seconds(),
            _ => (kind == ErrorKind::TooMany).then_some(1),
        };
        let retry_after_seconds =
            retry_after_seconds.and_then(|seconds| NonZeroU32::new(seconds.max(1).try_into().ok()?));
        let credentials = match error {
            Error::HoldsCredentials(held) => Some(held.into()),
            _ => None,
        };
        Self { credentials, retry_after_seconds, ..Self::new(status, code, cause, remedy) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(CONTENT_TYPE, MEDIA_TYPE)], axum::Json(&self)).into_response();
        if let Some(seconds) = self.retry_after_seconds {
            response.headers_mut().insert(RETRY_AFTER, seconds.get().into());
        }
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        // For a front with an error shape of its own.
        response.extensions_mut().insert(self);
        response
    }
}
