//! Writing an export's zip, and noting what could not be put in it.

use std::io::Write;
use std::pin::pin;

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use rowhouse_store::objects;
use serde_json::Value;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime};

use super::Export;
use crate::backups::making::internal;
use crate::time::now;
use crate::{Error, Result, Timestamp};

impl Export<'_> {
    pub(super) async fn object(&mut self, name: &str, owner: &str, hash: &str) -> Result<()> {
        let (owner, hash) = (owner.parse().map_err(internal)?, hash.parse().map_err(internal)?);
        match self.control.objects.get(&owner, &hash).await {
            Ok(content) => self.file_or_gap(name, content.pieces.map_err(Error::Objects)).await,
            Err(error) => self.note_gap(name, Error::Objects(error)).await,
        }
    }

    pub(super) async fn file_or_gap(
        &mut self,
        name: &str,
        pieces: impl Stream<Item = Result<Bytes>>,
    ) -> Result<()> {
        match self.file(name, pieces).await? {
            Ok(()) => Ok(()),
            Err(error) => self.note_gap(name, error).await,
        }
    }

    /// One home or object that cannot be read must not keep a member from all the rest.
    async fn note_gap(&mut self, name: &str, error: Error) -> Result<()> {
        let control = self.control;
        if control.is_outage(&error).await {
            return Err(error);
        }
        error.log();
        let cause = match error {
            Error::Objects(objects::Error::NotFound) => "It is no longer stored.".to_owned(),
            Error::Objects(_) => "It could not be read whole.".to_owned(),
            other => other.explain().cause,
        };
        self.gaps.push(format!("{name}: {cause}"));
        Ok(())
    }

    /// The inner error is that of `pieces`. What came before it has been written.
    pub(super) async fn file(
        &mut self,
        name: &str,
        pieces: impl Stream<Item = Result<Bytes>>,
    ) -> Result<Result<()>> {
        self.begin(name)?;
        let mut pieces = pin!(pieces);
        while let Some(piece) = pieces.next().await {
            match piece {
                Ok(piece) => self.append(&piece).await?,
                Err(error) => return Ok(Err(error)),
            }
        }
        Ok(Ok(()))
    }

    pub(super) fn begin(&mut self, name: &str) -> Result<()> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(1))
            .last_modified_time(zip_time().unwrap_or_default())
            .unix_permissions(0o600)
            .large_file(name.starts_with("homes/"));
        self.zip.start_file(name, options).map_err(internal)
    }

    pub(super) async fn line(&mut self, value: Value) -> Result<()> {
        self.append(format!("{value}\n").as_bytes()).await
    }

    pub(super) async fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.zip.write_all(bytes).map_err(internal)?;
        self.outlet.pass_on().await
    }
}

/// A name as one step of a path on any system. A box may have chosen it.
pub(super) fn step(name: &str) -> String {
    let name = name.replace(|letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter), "_");
    if name.trim_matches(['.', ' ']).is_empty() { "_".into() } else { name }
}

fn zip_time() -> Option<DateTime> {
    let now = Timestamp(now()).instant().to_zoned_datetime(jiff::tz::TimeZone::UTC);
    let [month, day, hour, minute] = [now.month(), now.day(), now.hour(), now.minute()].map(i8::unsigned_abs);
    DateTime::from_date_and_time(now.year().unsigned_abs(), month, day, hour, minute, 0).ok()
}
