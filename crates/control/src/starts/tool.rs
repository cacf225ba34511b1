//! The tool `workshop`.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::access::Agency;
use crate::memory::name_key;
use crate::{Control, Error, Result};

/// An argument that an action does not need is ignored, and so is an empty one: small models fill in them all.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    action: String,
    text: String,
}

impl Control {
    pub(crate) async fn workshop_tool(self: &Arc<Self>, agency: &Agency, arguments: Value) -> Result<String> {
        let call: Arguments =
            serde_json::from_value(arguments).map_err(|_| Error::invalid("arguments", "must be texts"))?;
        let own = self.own_box_of(agency).await?;
        let conversation = agency.conversation().map(|row| row.id.clone());
        match name_key(&call.action).as_str() {
            "build" => {
                let _ = (own, conversation, call.text);
                Err(Error::NotFound("builder"))
            }
            _ => Err(Error::invalid("action", "must be list, run or build")),
        }
    }
}
