//! Adding an image from an archive that the operator sends. The server opens no path of its host.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use rowhouse_contract::oci::{self, Digester};
use rowhouse_store::ImageRow;
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio::time::timeout;
use utoipa::IntoParams;

use super::ImageError;
use super::keeping::{Draft, Files, IMAGE_BYTES, SOURCE_CHARS, added, adding, kept};
use crate::access::Operator;
use crate::operations::{Operation, Reporter};
use crate::{Control, Error, Result, fields};

/// For the next piece of an upload.
const PIECE_WAIT: Duration = Duration::from_secs(60);

/// The pieces that wait for the operation.
const QUEUE: usize = 4;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ImageUpload {
    /// What to list as its source, such as the file's name.
    #[param(nullable = false)]
    source: Option<String>,
    /// Of the body, as `sha256:…`. If an image has this digest, its files are shared, and the body may be empty.
    #[param(nullable = false)]
    digest: Option<String>,
    /// A digest to know the image by in the place of the body's, such as one that leaves out the times of files.
    #[param(nullable = false)]
    known_as: Option<String>,
}

impl Control {
    /// Returns once the operation has taken all of `body`, or has ended. It unpacks the archive as that arrives.
    pub async fn upload_image(
        self: &Arc<Self>,
        operator: &Operator,
        name: &str,
        ImageUpload { source, digest, known_as }: ImageUpload,
        body: &mut BoxStream<'static, Result<Bytes>>,
    ) -> Result<Operation> {
        let name = self.name_for_image(name).await?;
        let source = fields::line("source", source.as_deref().unwrap_or("an upload"), SOURCE_CHARS)?;
        for (field, given) in [("digest", &digest), ("known_as", &known_as)] {
            if given.as_deref().is_some_and(|digest| !oci::is_digest(digest)) {
                return Err(Error::invalid(field, "must be `sha256:` and 64 hexadecimal digits"));
            }
        }
        self.require_unpacking().await?;

        let (sender, mut queue) = mpsc::channel(QUEUE);
        // The end is sent too, so that a queue which merely closes is an upload that broke off.
        let archive = async_stream::try_stream! {
            while let Some(piece) = queue.recv().await.ok_or(ImageError::UploadCut)? {
                yield piece;
            }
        };
        let (control, operator) = (self.clone(), operator.operator()?);
        let new = adding(&operator, &name);
        let draft = upload_of(name, source, known_as.or_else(|| digest.clone()));
        let work = move |progress: Reporter| async move {
            let shared = control.keep_image(&operator, &draft, Files::Shared, &progress).await?;
            Ok(added(&match shared {
                Some(image) => image,
                None => {
                    progress.step("Unpacking the archive");
                    control.unpack_archive(&operator, draft, digest, archive.boxed(), &progress).await?
                }
            }))
        };
        let operation = self.operate(new, work).await?;
        while let Ok(Ok(piece)) = timeout(PIECE_WAIT, body.try_next()).await {
            let is_end = piece.is_none();
            if sender.send(piece).await.is_err() || is_end {
                break;
            }
        }
        Ok(operation)
    }

    /// Makes an image of a root file system. The name must have been checked.
    pub(crate) async fn store_image(
        self: &Arc<Self>,
        operator: &Operator,
        name: &str,
        source: &str,
        environment: &[String],
        archive: BoxStream<'_, Result<Bytes>>,
        progress: &Reporter,
    ) -> Result<ImageRow> {
        let draft = upload_of(name.to_owned(), source.to_owned(), None);
        let draft = Draft { environment: Some(environment.to_vec()), ..draft };
        progress.step("Storing the image");
        self.unpack_archive(operator, draft, None, archive, progress).await
    }

    pub(crate) async fn require_unpacking(&self) -> Result<()> {
        let backend = self.backend().await?;
        if backend.unpacks_images {
            Ok(())
        } else {
            Err(ImageError::OnlyReferences(backend.name.clone()).into())
        }
    }

    async fn unpack_archive(
        self: &Arc<Self>,
        operator: &Operator,
        mut draft: Draft,
        expected: Option<String>,
        archive: BoxStream<'_, Result<Bytes>>,
        progress: &Reporter,
    ) -> Result<ImageRow> {
        let (mut unpacking, mut digester, mut bytes) =
            (self.begin_unpacking().await?, Digester::default(), 0);
        let counted = archive.map(|piece: Result<Bytes>| {
            let piece = piece?;
            digester.add(&piece);
            bytes += piece.len() as u64;
            progress.bytes(bytes, None);
            if bytes <= IMAGE_BYTES { Ok(piece) } else { Err(ImageError::TooLarge(IMAGE_BYTES).into()) }
        });
        let environment = unpacking.add(false, true, counted.boxed()).await;
        let environment = match environment {
            Err(Error::Image(ImageError::Refused(_))) if bytes == 0 => {
                return Err(ImageError::UploadEmpty.into());
            }
            other => other?,
        };
        let digest = Some(digester.finish());
        if expected.is_some() && expected != digest {
            return Err(ImageError::UploadChanged.into());
        }
        let digest = draft.digest.take().or(digest);
        (draft.content, draft.digest) = (digest.clone(), digest);
        draft.environment.get_or_insert(environment);
        kept(self.keep_image(operator, &draft, Files::New(&unpacking), progress).await?)
    }
}

fn upload_of(name: String, source: String, digest: Option<String>) -> Draft {
    Draft { name, source, reference: None, content: digest.clone(), digest, environment: None }
}
