//! Unpacks an image into the home, which is then that image's root.
//!
//! Strangers made it. This is the only place where it is decompressed or parsed, and the box has nothing else.

mod flaw;
mod layer;
mod layout;
mod stream;
#[cfg(test)]
mod tests;
mod tree;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rowhouse_contract::proto::image_piece::Kind;
use rowhouse_contract::proto::{ImagePart, ImagePiece, ImageUnpacked};
use tokio::sync::{mpsc, oneshot};
use tonic::{Code, Status, Streaming};

use self::flaw::Flaw;
use self::layer::{Proof, Room};
use self::layout::Layout;
use self::tree::Tree;
use super::{Incoming, QUEUE, node, on_a_thread};

/// An archive that has none of these is no root file system.
const USUAL_FOLDERS: [&str; 5] = ["bin", "etc", "nix", "sbin", "usr"];

pub(super) async fn receive(
    home: PathBuf,
    mut pieces: Streaming<ImagePiece>,
) -> Result<ImageUnpacked, Status> {
    let Some(Kind::Part(part)) = pieces.message().await?.and_then(|first| first.kind) else {
        return Err(Status::invalid_argument("the first piece does not say what follows"));
    };
    let ((sender, queue), (done, outcome)) = (mpsc::channel(QUEUE), oneshot::channel());
    on_a_thread(move || _ = done.send(unpack(&home, part, ToTheEnd(Incoming::from(queue)))))?;
    let pass_on = async move {
        while let Some(Kind::Piece(piece)) = pieces.message().await?.and_then(|next| next.kind) {
            if sender.send(piece).await.is_err() {
                break;
            }
        }
        Ok(())
    };
    let unpacked = async {
        let unpacked = outcome.await.map_err(|_| Flaw::Damaged).flatten();
        unpacked.map_err(|flaw| flaw.into_fault().into_status(Code::FailedPrecondition))
    };
    Ok(tokio::try_join!(unpacked, pass_on)?.0)
}

pub(super) fn unpack(home: &Path, part: ImagePart, bytes: impl Read) -> Result<ImageUnpacked, Flaw> {
    let tree = Tree::open(home)?;
    let mut room = Room { bytes: part.max_bytes, entries: part.max_entries };
    let proof = if part.is_layer { Proof::Elsewhere } else { Proof::ClosingBlocks };
    layer::apply(&tree, &mut room, bytes, proof)?;
    let mut environment = Vec::new();
    if !part.is_layer && !USUAL_FOLDERS.iter().any(|name| tree.has(name)) {
        // A manifest can come last, so only now is it known that the archive holds layers. They are open, and so
        // outlast the clearing.
        let layout = Layout::read(&tree)?;
        tree.clear()?;
        for (file, digest) in layout.layers {
            layer::apply(&tree, &mut room, file, Proof::Digest(&digest))?;
        }
        environment = layout.environment;
    }
    if part.is_last {
        node::sync(home)?;
    }
    Ok(ImageUnpacked { bytes_left: room.bytes, entries_left: room.entries, environment })
}

/// Here the end of the pieces is the end of the part. Whether that came too soon, the edge knows.
struct ToTheEnd(Incoming);

impl Read for ToTheEnd {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).or_else(|error| if self.0.has_ended { Ok(0) } else { Err(error) })
    }
}
