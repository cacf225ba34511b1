//! An image's files, which are the home of a box that never runs.

use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use rowhouse_contract::ids::BoxId;
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::image_piece::Kind;
use rowhouse_contract::proto::{ImagePart, ImagePiece, ImageUnpacked};

use super::maintenance::feed;
use super::{Detail, HeldBox};
use crate::images::ImageError;
use crate::{Control, Error, Result};

impl HeldBox {
    /// For a maintenance box. It succeeds only if `bytes` did, to their end: that is where a digest is checked.
    pub(crate) async fn unpack_image(
        &self,
        part: ImagePart,
        bytes: BoxStream<'_, Result<Bytes>>,
    ) -> Result<ImageUnpacked> {
        let ((mut client, _hang_up), has_ended) = (self.maintenance().await?, AtomicBool::new(false));
        let end = stream::poll_fn(|_| {
            has_ended.store(true, Ordering::Relaxed);
            std::task::Poll::Ready(None)
        });
        let pieces =
            stream::iter([Ok(Kind::Part(part))]).chain(bytes.map_ok(in_pieces).try_flatten()).chain(end);
        let (feeding, queue) = feed(pieces.map_ok(|kind| ImagePiece { kind: Some(kind) }).boxed());
        let call = async {
            self.explained(client.unpack_image(self.guest.request(queue)).await).await.map_err(|error| {
                match error {
                    Error::BoxUnavailable(fault) => ImageError::Refused(fault).into(),
                    other => other,
                }
            })
        };
        let ((), unpacked) = tokio::try_join!(feeding, call)?;
        if !has_ended.load(Ordering::Relaxed) {
            return Err(Error::BoxMisbehaved("answered before it had all of an image"));
        }
        Ok(unpacked.into_inner())
    }
}

fn in_pieces(bytes: Bytes) -> BoxStream<'static, Result<Kind>> {
    let pieces = bytes.chunks(CHUNK_BYTES).map(|piece| Ok(Kind::Piece(bytes.slice_ref(piece))));
    stream::iter(pieces.collect::<Vec<_>>()).boxed()
}

impl Control {
    /// Also one that hibernates, or that has no row, such as the box of a build.
    pub(crate) async fn runs_a_box_on(&self, files: &BoxId) -> Result<bool> {
        let runs = self.all_runs(Detail::WithoutUsage).await?;
        Ok(runs.iter().any(|run| run.image_files.as_deref() == Some(files.as_str())))
    }
}
