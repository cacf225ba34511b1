//! The Registries service: pulling an image for the operator, by the OCI's distribution protocol.
//!
//! Every document and layer is checked against the digest by which it was asked for. A layer is never opened here.

mod session;

use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use rowhouse_contract::json;
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::oci::{self, Configuration, Contents, Digester, INDEXES, Manifest};
use rowhouse_contract::proto::registries_server::Registries;
use rowhouse_contract::proto::{Fault, ImageLayer, LayerPiece, LayerRequest, RegistryImage, ResolvedImage};
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use tonic::{Code, Request, Response, Status};

use self::session::{Session, fault, whole_body};
use crate::outbound::Outbound;

/// For all of an image's documents, or for the start of a layer. The edge waits longer.
const ANSWER_WAIT: Duration = Duration::from_secs(90);

/// For the next piece of a layer.
const PIECE_WAIT: Duration = Duration::from_secs(60);

pub(crate) struct RegistryService(pub(crate) Arc<Outbound>);

#[tonic::async_trait]
impl Registries for RegistryService {
    type FetchLayerStream = BoxStream<'static, Result<LayerPiece, Status>>;

    async fn resolve_image(
        &self,
        request: Request<RegistryImage>,
    ) -> Result<Response<ResolvedImage>, Status> {
        in_time(async { resolve(Session::new(&self.0, request.into_inner())?).await }).await
    }

    async fn fetch_layer(
        &self,
        request: Request<LayerRequest>,
    ) -> Result<Response<Self::FetchLayerStream>, Status> {
        let LayerRequest { image, layer } = request.into_inner();
        let layer = layer.filter(|layer| oci::is_digest(&layer.digest));
        let layer = layer.ok_or_else(|| Status::invalid_argument("no layer is named"))?;
        in_time(async {
            let body = Session::new(&self.0, image.unwrap_or_default())?.get("blobs", &layer.digest).await?;
            Ok(checked(body, layer).map_err(refusal).boxed())
        })
        .await
    }
}

async fn in_time<T>(answer: impl Future<Output = Result<T, Fault>>) -> Result<Response<T>, Status> {
    let answer = timeout(ANSWER_WAIT, answer).await;
    answer
        .unwrap_or_else(|_| Err(fault("did not answer in time", "Try again.")))
        .map(Response::new)
        .map_err(refusal)
}

fn refusal(fault: Fault) -> Status {
    fault.into_status(Code::FailedPrecondition)
}

async fn resolve(mut session: Session<'_>) -> Result<ResolvedImage, Fault> {
    let version = session.version().to_owned();
    let (mut manifest, digest) = document::<Manifest>(&mut session, "manifests", &version).await?;
    for _ in 0..=INDEXES {
        match manifest.contents()? {
            Contents::Index(next) => manifest = document(&mut session, "manifests", &next.digest).await?.0,
            Contents::Image { config, layers } => {
                let (configuration, _) =
                    document::<Configuration>(&mut session, "blobs", &config.digest).await?;
                let layers = layers.into_iter().map(|it| ImageLayer { digest: it.digest, size: it.size });
                let environment = configuration.into_environment()?;
                return Ok(ResolvedImage { digest, layers: layers.collect(), environment });
            }
        }
    }
    Err(oci::malformed("manifest"))
}

/// With its digest. `name` is a tag or a digest.
async fn document<T: DeserializeOwned>(
    session: &mut Session<'_>,
    kind: &str,
    name: &str,
) -> Result<(T, String), Fault> {
    let json = whole_body(session.get(kind, name).await?).await?;
    let digest = Digester::of(&json);
    if name.contains(':') && name != digest {
        return Err(not_as_asked());
    }
    let what = if kind == "blobs" { "configuration" } else { "manifest" };
    Ok((json::from_slice(&json).map_err(|_| oci::malformed(what))?, digest))
}

fn checked(body: hyper::body::Incoming, layer: ImageLayer) -> BoxStream<'static, Result<LayerPiece, Fault>> {
    Box::pin(async_stream::try_stream! {
        let (mut body, mut digester, mut left) = (body.into_data_stream(), Digester::default(), layer.size);
        let broke_off = || fault("broke off or stalled in the middle of a layer", "Try again.");
        while let Some(mut bytes) =
            timeout(PIECE_WAIT, body.try_next()).await.ok().and_then(Result::ok).ok_or_else(broke_off)?
        {
            left = left.checked_sub(bytes.len() as u64).ok_or_else(not_as_asked)?;
            digester.add(&bytes);
            while !bytes.is_empty() {
                yield LayerPiece { piece: bytes.split_to(bytes.len().min(CHUNK_BYTES)) };
            }
        }
        (left == 0 && digester.finish() == layer.digest).then_some(()).ok_or_else(not_as_asked)?;
    })
}

fn not_as_asked() -> Fault {
    fault(
        "sent something that does not match its digest",
        "Try again. If it stays so, do not trust that registry.",
    )
}
