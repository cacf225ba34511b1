//! Which scope each route takes. One that is not named here takes `all`, so a new route is never open to more
//! tokens than was meant.

use axum::http::Method;
use rowhouse_control::sign_in::Need;
use rowhouse_control::sign_in::TokenScope::{Box, Chat, Read};

/// What a request does. A WebSocket starts as a GET, and can change things.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Reads,
    Changes,
}

/// The routes are as they were declared, less `/api/v1/`.
const NEEDS: [(Use, Need, &str); 8] = [
    (Use::Reads, Need::Nothing, "me agents agents/{agent} models /v1/models /v1/models/{agent}"),
    (Use::Changes, Need::Nothing, "session"),
    (Use::Changes, Need::Lasting, "members/{member}/invite mcp-clients consents device-decisions shares ssh/keys triggers triggers/{trigger}/url"),
    (
        Use::Reads,
        Need::AnyOf(&[Chat, Read]),
        "approvals approvals/stream attachments attachments/{attachment} attachments/{attachment}/content
         attachments/{attachment}/preview conversations conversations/search conversations/{conversation}
         conversations/{conversation}/case conversations/{conversation}/events conversations/{conversation}/export
         commissions commissions/{commission}
         briefing inbox inbox/counts inbox/stream inbox/{item}
         halt rooms/{room}/agents rooms/{room}/messages rooms/{room}/stream unread
         rooms rooms/{room} rooms/{room}/threads rooms/{room}/threads/{thread}
         me/time-zone schedules schedules/{schedule} schedules/{schedule}/runs
         workflows workflows/{workflow} workflows/{workflow}/runs workflows/{workflow}/versions
         workflows/{workflow}/versions/{version} workflow-runs/{run} workflow-runs/{run}/stream
         workflow-runs/{run}/steps/{step}/output
         conversations/{conversation}/stream projects projects/{project}",
    ),
    (
        Use::Changes,
        Need::AnyOf(&[Chat]),
        "/v1/chat/completions approvals/socket approvals/{approval}/decision approvals/{approval}/review
         attachments attachments/{attachment}
         conversations conversations/{conversation} conversations/{conversation}/branches
         conversations/{conversation}/cancel conversations/{conversation}/compact
         conversations/{conversation}/messages conversations/{conversation}/project
         rooms/{room}/compact rooms/{room}/messages rooms/{room}/read rooms/{room}/socket rooms/{room}/stop
         rooms/{room}/threads/{thread}/incorporate rooms/{room}/threads/{thread}/inform
         commissions commissions/{commission}/cancel
         inbox/read inbox/socket inbox/{item}/action reminders
         workflow-runs/{run}/cancel workflow-runs/{run}/decision workflow-runs/{run}/socket
         conversations/{conversation}/socket projects projects/{project}",
    ),
    (Use::Reads, Need::AnyOf(&[Box, Read]), "previews previews/{preview} previews/{preview}/log
         agents/{agent}/hibernate agents/{agent}/screen agents/{agent}/screen/picture
         operations operations/{operation} operations/{operation}/events
         agents/{agent}/file agents/{agent}/files checkpoints checkpoints/status
         rooms/{room}/file rooms/{room}/files rooms/{room}/repositories
         rooms/{room}/threads/{thread}/diff workbench/terminals"),
    (
        Use::Changes,
        Need::AnyOf(&[Box]),
        "editor preview-tickets previews previews/{preview} previews/{preview}/restart previews/{preview}/stop
         agents/{agent}/attach agents/{agent}/exec agents/{agent}/file agents/{agent}/stop
         agents/{agent}/hibernate agents/{agent}/screen agents/{agent}/screen/socket
         checkpoints checkpoints/{checkpoint}/restore
         rooms/{room}/attach rooms/{room}/exec rooms/{room}/file
         operations/{operation}/cancel operations/{operation}/socket
         workbench/attach workbench/stop workbench/terminals/{terminal}",
    ),
    (
        Use::Reads,
        Need::AnyOf(&[Read]),
        "activity agent-access audit audit/export backups backups/status boxes budgets config config/folder
         connectors devices egress/openings egress/rules egress/settings generations generations/{generation}
         guardian/exemptions guardian/marks guardian/reviewer
         harnesses instructions library library/{bundle} library/{bundle}/zip mcp-clients me/git-identity
         me/sign-in members members.csv memories memories/graph memories/{memory} model-queues model-rules org
         org/logo orgs overview policies provider-presets providers push/devices quotas quotas/in-force secrets
         evaluations evaluations/{evaluation} evaluations/{evaluation}/junit suites suites/{suite}
         image-support images rooms/{room}/members settings-in-force share-rules shares
         optimizer proposals proposals/{proposal}
         ssh ssh/keys sso teams telegram tokens
         triggers triggers/{trigger} triggers/{trigger}/runs usage web-search",
    ),
];

/// `route` is as it was declared, with its `{parameters}`.
pub(super) fn of(method: &Method, route: &str, is_upgrade: bool) -> Need {
    let asked = if method.is_safe() && !is_upgrade { Use::Reads } else { Use::Changes };
    let route = route.strip_prefix("/api/v1/").unwrap_or(route);
    let names = |routes: &str| routes.split_ascii_whitespace().any(|it| it == route);
    NEEDS.iter().find(|(kind, _, routes)| *kind == asked && names(routes)).map_or(Need::All, |row| row.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_that_is_not_named_takes_all() {
        for method in [Method::GET, Method::POST] {
            for route in ["", "/api/v1/new", "/api/v1/conversations/{conversation}/new"] {
                assert_eq!(of(&method, route, false), Need::All);
            }
        }
        assert_eq!(of(&Method::GET, "/api/v1/audit", false), Need::AnyOf(&[Read]));
        assert_eq!(of(&Method::GET, "/api/v1/audit", true), Need::All);
    }

    #[test]
    fn every_route_that_is_named_exists() {
        let document = include_str!("../../../../docs/openapi.json");
        for route in NEEDS.iter().flat_map(|row| row.2.split_ascii_whitespace()) {
            let prefix = if route.starts_with('/') { "" } else { "/api/v1/" };
            assert!(document.contains(&format!("\"{prefix}{route}\": {{")), "{route}");
        }
    }
}
