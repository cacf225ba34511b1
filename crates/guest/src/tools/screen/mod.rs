//! The `screen` tool.

use rowhouse_contract::proto::Fault;

use super::Dispatcher;
use super::catalog::{Tool, required};

pub(super) const TOOL: Tool = Tool {
    name: "screen",
    description: "Use the desktop.",
    parameters: &[required("action", "screenshot")],
    example: r#"{"action": "screenshot"}"#,
    run: |_| Box::pin(async { Err(missing()) }),
};

pub(super) fn check_programs(_: &Dispatcher) -> Result<(), Fault> {
    Err(missing())
}

fn missing() -> Fault {
    Fault::new("This box has no desktop.", "An admin can give the agent an image that has one.")
}
