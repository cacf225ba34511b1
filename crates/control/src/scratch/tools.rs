//! The platform tools of a scratch box. None of them reads or changes anything that is its member's own.

use std::sync::Arc;

use rowhouse_store::MemberRow;
use serde_json::Value;

use super::Purpose;
use crate::access::ScratchAgency;
use crate::{Control, Error, Result};

impl Purpose {
    /// Those that a box has by its purpose, whatever its rights. No policy is about them.
    pub(crate) fn own_tools(&self) -> &'static [&'static str] {
        match self {
            Self::Run(_) | Self::Case => &[],
            Self::Builder(_) => &crate::builder::TOOLS,
        }
    }
}

impl Control {
    pub(crate) async fn run_scratch_tool(
        self: &Arc<Self>,
        agency: &ScratchAgency,
        name: &str,
        arguments: Value,
    ) -> Result<String> {
        let MemberRow { org_id, id, .. } = agency.holder();
        match (name, agency.purpose()) {
            (_, Purpose::Builder(commission)) => self.builder_tool(commission, name, arguments).await,
            ("web_search", _) => self.web_search_tool(org_id, &id.into(), &arguments).await,
            _ => Err(Error::NotFound("tool")),
        }
    }
}
