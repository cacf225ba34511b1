//! Single sign-on, second factors and devices.

mod devices;
mod resets;
mod second_factor;
mod sso;

use std::net::IpAddr;

use axum::Json;
use axum::http::HeaderMap;
use axum::http::header::USER_AGENT;
use rowhouse_control::accounts::{Me, Session};

use crate::cookie::{self, SetCookie};
use crate::site::Routes;
use crate::{Shared, gate};

pub(super) fn routes(routes: &mut Routes) {
    sso::routes(routes);
    second_factor::routes(routes);
    devices::routes(routes);
    resets::routes(routes);
}

/// The reply to a browser that has just signed in, in whichever way.
pub(super) async fn welcome(
    edge: &Shared,
    session: Session,
    headers: &HeaderMap,
    from: IpAddr,
) -> (SetCookie, Json<Me>) {
    let user_agent = gate::text(headers, USER_AGENT).unwrap_or_default();
    // A link or a code is spent by now, so the session is handed over even without its label.
    edge.control.describe_browser(&session, user_agent, from).await.unwrap_or_else(|error| error.log());
    (cookie::set(&session.secret, &edge.public_url), Json(session.me))
}
