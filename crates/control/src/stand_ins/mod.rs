//! Boxes on trial, for which stand-ins answer in the place of hosts and connectors.
//!
//! The broker's grant of such a box has models alone. It hands all else that the box sends to the edge, which
//! checks it against the box's rights, finds the answer, and keeps a record that the box cannot touch.

mod placeholders;
mod service;
mod tools;

use rowhouse_contract::ids::BoxId;
use rowhouse_store::Writer;
use rowhouse_workshop::{StandIn, StandInCall};

pub use self::service::StandInService;
use crate::grants::GrantError;
use crate::{Control, Error, Result};

/// Of one box.
const CALLS: usize = 256;

/// Puts a box on trial for good, in the transaction that adds it. With no stand-ins, nothing answers it.
pub(crate) async fn install(writer: &mut Writer, box_id: &BoxId, stand_ins: &[StandIn]) -> Result<()> {
    StandIn::check_all(stand_ins).map_err(GrantError::Malformed)?;
    Ok(writer.add_stand_ins(box_id, &serde_json::to_string(stand_ins)?).await?)
}

impl Control {
    /// All that a box on trial has sent, oldest first. It goes when the box does. It fails if the box sent more than
    /// is recorded, as no check could then say what it did not send.
    pub(crate) async fn stand_in_calls(&self, box_id: &BoxId) -> Result<Vec<StandInCall>> {
        let records = self.store.read().stand_in_calls(box_id).await?;
        if records.len() > CALLS {
            return Err(Error::TooMany { what: "calls to stand-ins", limit: CALLS });
        }
        records.iter().map(|record| Ok(serde_json::from_str(record)?)).collect()
    }
}
