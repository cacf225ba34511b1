//! What the viewer of a share calls. Anyone may, so each handler starts from the share's secret.
//!
//! That is never in a URL, where a proxy would log it. A link has it after `#`, a program sends it in a header, and a
//! browser, whose pictures and sockets can have no header, is given it back as a cookie for that share's paths.

mod conversation;
mod screen;

use axum::Json;
use axum::extract::State;
use axum::http::header::SET_COOKIE;
use axum::http::{HeaderMap, Method};
use rowhouse_control::access::{Credential, ShareKey, Viewing};
use rowhouse_control::shares::SharedView;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::extract::{Input, PUBLIC_JSON_BYTES};
use crate::problem::{Problem, Result};
use crate::site::Routes;
use crate::{Edge, Shared, cookie, gate};

pub(super) fn routes(routes: &mut Routes) {
    routes.add_public(routes!(open_share));
    conversation::routes(routes);
    screen::routes(routes);
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ShareSecret {
    /// What follows `#` in the share's link.
    secret: String,
}

/// Open a share by its link
///
/// Each call beneath `/api/v1/shared/{share}` needs the secret too: in `X-Rowhouse-Share`, or in the cookie that this
/// sets. A share for named people also needs one of them to be signed in, or their token.
#[utoipa::path(
    post, path = "/api/v1/shared",
    request_body = ShareSecret,
    responses((status = OK, description = "What it shows.", body = SharedView))
)]
async fn open_share(
    State(edge): Edge,
    headers: HeaderMap,
    Input(ShareSecret { secret }): Input<ShareSecret, PUBLIC_JSON_BYTES>,
) -> Result<(cookie::SetCookie, Json<SharedView>)> {
    let view = SharedView::from(&admit(&edge, &headers, None, &secret).await?);
    let line = cookie::for_share(&format!("/api/v1/shared/{}", view.id), &secret, &edge.public_url);
    Ok(([(SET_COOKIE, line)], Json(view)))
}

async fn viewing(edge: &Shared, headers: &HeaderMap, share: &str) -> Result<Viewing> {
    let secret = gate::text(headers, "x-rowhouse-share").or_else(|| cookie::read_share(headers));
    admit(edge, headers, Some(share), secret.unwrap_or_default()).await
}

async fn admit(edge: &Shared, headers: &HeaderMap, share: Option<&str>, secret: &str) -> Result<Viewing> {
    // A browser adds cookies to what another page asks for, and lets that page read a socket.
    if gate::is_from_elsewhere(&Method::GET, headers, &edge.public_url) {
        return Err(Problem::another_page());
    }
    let session = || cookie::read(headers, &edge.public_url).map(Credential::Cookie);
    let credential = gate::bearer(headers).map(Credential::Token).or_else(session);
    Ok(edge.control.viewing(ShareKey { share, secret, credential }).await?)
}
