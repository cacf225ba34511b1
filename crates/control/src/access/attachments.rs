//! Who may open an attachment: its member, and no other, whatever their role.

use rowhouse_store::AttachmentRow;

use super::Caller;
use crate::time::now;
use crate::{Control, Error, Result};

pub struct OwnAttachment {
    caller: Caller,
    row: AttachmentRow,
}

impl OwnAttachment {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn row(&self) -> &AttachmentRow {
        &self.row
    }
}

impl Control {
    pub async fn own_attachment(&self, caller: &Caller, id: &str) -> Result<OwnAttachment> {
        let found = self.store.read().attachment(&caller.member().id, id, now()).await?;
        found.map(|row| OwnAttachment { caller: caller.clone(), row }).ok_or(Error::NotFound("attachment"))
    }
}
