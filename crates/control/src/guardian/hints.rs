//! Which tools of a connector only read. That is the connector's own word, and it cannot take a warning back.

use rowhouse_contract::proto::WritingTools;
use rowhouse_store::{ConnectorRow, Reader};

use crate::{Control, Error, Result};

/// Those that are remembered of one connector. Once it has listed so many, none of its tools counts as reading.
const WRITING_TOOLS: usize = 2000;

/// For a tool whose hint now says so.
pub(crate) async fn only_reads(reader: &mut Reader, connector: &ConnectorRow, tool: &str) -> Result<bool> {
    let writing = reader.writing_tools(&connector.id).await?;
    Ok(writing.len() < WRITING_TOOLS && !writing.iter().any(|known| known == tool))
}

impl Control {
    pub(super) async fn note_writing_tools(&self, listed: WritingTools) -> Result<()> {
        let WritingTools { connector_id, mut names } = listed;
        let id = connector_id.parse().map_err(|_| Error::NotFound("connector"))?;
        let known = self.store.read().writing_tools(&id).await?;
        names.retain(|name| !known.contains(name));
        names.truncate(WRITING_TOOLS.saturating_sub(known.len()));
        if names.is_empty() {
            return Ok(());
        }
        let mut writer = self.store.write().await?;
        writer.add_writing_tools(&id, &names).await?;
        Ok(writer.commit().await?)
    }
}
