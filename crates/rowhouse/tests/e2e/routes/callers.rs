//! What each person in Ada's team must get, by an operation's access.

use super::Access;

/// In the order of their roles.
pub(super) const IN_THE_TEAM: [&str; 5] = ["viewer", "bob", "admin", "owner", "operator"];

impl Access {
    /// Who is refused and with what status, and then who succeeds. Whoever else is in the team has a higher role,
    /// and calls last: the thing may be taken or gone by then, but they must not be turned away.
    pub(super) fn callers(
        self,
        operation: &str,
    ) -> (&'static [(&'static str, u16)], &'static [&'static str]) {
        if let Some(callers) = super::sign_in::callers(operation) {
            return callers;
        }
        match self {
            // It names nothing: others reach their own accounts, where Ada's password is wrong.
            _ if operation == "change_password" => (&[("bob", 422), ("admin", 422)], &["ada"]),
            // The test's provider is on this machine, where only the operator's may be.
            _ if operation == "check_provider" => {
                (&[("viewer", 403), ("bob", 403), ("admin", 403), ("owner", 422)], &["operator"])
            }
            // The scene's workbench has no code-server, which those who get that far are told.
            _ if operation == "start_editor" => (&[("viewer", 403)], &[]),
            // The machine may have no desktop, which those who get that far are told.
            _ if matches!(operation, "start_screen" | "get_screenshot") => (&[("viewer", 403)], &[]),
            // A viewer is turned away from the workbench before any terminal is looked for.
            _ if operation == "close_terminal" => (
                &[("viewer", 403), ("bob", 404), ("admin", 404), ("owner", 404), ("operator", 404)],
                &["ada"],
            ),
            // The scene's has ended, which only Ada is told.
            _ if operation == "cancel_operation" => (
                &[
                    ("viewer", 404),
                    ("bob", 404),
                    ("admin", 404),
                    ("owner", 404),
                    ("operator", 404),
                    ("ada", 409),
                ],
                &[],
            ),
            // No agent has worked in the scene's room, which those who get that far are told.
            _ if operation == "compact_chat" => (&[("viewer", 403), ("bob", 409)], &[]),
            // There is one of each slug, and only an admin deletes or isolates another's room.
            _ if operation == "add_room" => (&[("viewer", 403)], &["bob"]),
            _ if matches!(operation, "remove_room" | "isolate_room") => {
                (&[("viewer", 403), ("ada", 403)], &["bob"])
            }
            // The first to succeed leaves nothing for the next.
            _ if operation == "revoke_share" => (&[("viewer", 404), ("bob", 404)], &["admin"]),
            Self::Public => (&[], &["nobody"]),
            Self::Team => (&[], &["viewer", "bob", "admin", "owner", "ada"]),
            Self::Worker => (&[("viewer", 403)], &["bob", "admin", "owner", "operator", "ada"]),
            Self::Holder => (
                &[("viewer", 404), ("bob", 404), ("admin", 404), ("owner", 404), ("operator", 404)],
                &["ada"],
            ),
            Self::HolderOrAdmin => (&[("viewer", 404), ("bob", 404)], &["admin", "ada"]),
            Self::Admin => (&[("viewer", 403), ("bob", 403)], &["admin"]),
            Self::Owner => (&[("viewer", 403), ("bob", 403), ("admin", 403)], &["owner"]),
            Self::Operator => {
                (&[("viewer", 403), ("bob", 403), ("admin", 403), ("owner", 403)], &["operator"])
            }
        }
    }

    /// Whether it is beyond the role that an outsider has at home.
    pub(super) fn is_above(self, outsider: &str) -> bool {
        self == Self::Operator || (self == Self::Owner && outsider == "neighbour")
    }
}
