//! Which scope each route takes. One that is not named here takes `all`, or `read` if it is a plain GET, so a
//! new route is never open to more tokens than was meant.

use axum::http::Method;
use rowhouse_control::sign_in::Need;
use rowhouse_control::sign_in::TokenScope::{Box, Chat, Read};

/// `route` is as it was declared, with its `{parameters}`. A WebSocket starts as a GET, and can change things.
pub(super) fn of(method: &Method, route: &str, is_upgrade: bool) -> Need {
    let reads = method.is_safe() && !is_upgrade;
    let route = route.strip_prefix("/api").unwrap_or(route);
    let segments: Vec<_> = route.split('/').skip(2).collect();
    match segments[..] {
        ["session"] => Need::Nothing,
        ["me"] | ["agents"] | ["agents", "{agent}"] | ["models"] | ["models", "{agent}"] if reads => {
            Need::Nothing
        }

        ["members", _, "invite"] | ["mcp-clients"] | ["consents"] | ["device-decisions"] if !reads => {
            Need::Lasting
        }

        ["recovery-key", "handover"] => Need::Lasting,
        // It starts boxes, and holds more than any one scope opens.
        ["me", "export"] => Need::All,

        ["conversations" | "attachments" | "projects" | "approvals" | "chat", ..] => {
            Need::AnyOf(if reads { &[Chat, Read] } else { &[Chat] })
        }
        ["agents", _, "exec" | "attach" | "file" | "files" | "stop"] => {
            Need::AnyOf(if reads { &[Box, Read] } else { &[Box] })
        }
        _ if reads => Need::AnyOf(&[Read]),
        _ => Need::All,
    }
}
