//! Sends an archive or a folder. Nothing here looks into an archive: a box of the server's does.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::oci::Digester;
use serde_json::Value;
use tokio::sync::mpsc;

use super::folder::{self, Times};
use crate::client::api::{Api, Call};
use crate::meter::{Meter, mib};

/// The pieces that wait between the disk and their reader.
const QUEUE: usize = 4;

type Pieces = mpsc::Receiver<Result<Bytes>>;

/// What the image is known by. Overlays last as long as this does, so a folder's times are no part of it.
pub(super) async fn digest(path: &Path) -> Result<String> {
    digest_with(path, Times::LeftOut).await
}

async fn digest_with(path: &Path, times: Times) -> Result<String> {
    ensure!(path.is_file() || path.is_dir(), "{} can be read only once. Pipe it to `-`.", path.display());
    let (mut pieces, mut digester) = (read(Some(path.to_owned()), times), Digester::default());
    while let Some(piece) = pieces.recv().await {
        digester.add(&piece?);
    }
    Ok(digester.finish())
}

/// Gives the operation. What the server has already is not sent.
pub(super) async fn begin(api: &Api, name: &str, path: &Path, digest: &str) -> Result<Value> {
    let call = call(api, name).await?.query("source", path.display());
    let images: Vec<Value> = api.get(&["images"]).list().await?;
    if images.iter().any(|image| image["digest"] == digest && image["problem"].is_null()) {
        return call.query("digest", digest).json().await;
    }
    let call = if path.is_dir() {
        // In this order, so that the server's check of the first vouches for the second.
        let (whole, timeless) =
            (digest_with(path, Times::Kept).await?, digest_with(path, Times::LeftOut).await?);
        call.query("digest", whole).query("known_as", timeless)
    } else {
        call.query("digest", digest)
    };
    send(call, read(Some(path.to_owned()), Times::Kept)).await
}

pub(super) async fn begin_from_stdin(api: &Api, name: &str) -> Result<Value> {
    send(call(api, name).await?.query("source", "stdin"), read(None, Times::Kept)).await
}

async fn call<'a>(api: &'a Api, name: &str) -> Result<Call<'a>> {
    // A refusal that comes in the middle of a long body may never be read.
    let me: Value = api.get(&["me"]).json().await?;
    ensure!(me["operator"] == true, "Only the operator may add an image. Ask them to do it.");
    Ok(api.put(&["images", name]))
}

async fn send(call: Call<'_>, mut pieces: Pieces) -> Result<Value> {
    let (mut meter, mut sent) = (Meter::new(), 0);
    let body = stream::poll_fn(move |context| pieces.poll_recv(context)).inspect_ok(move |piece| {
        sent += piece.len() as u64;
        meter.show(|| format!("Sent {}", mib(sent)));
    });
    let body = reqwest::Body::wrap_stream(body.boxed());
    let response = call.with(|request| request.body(body)).stream().await?;
    response.json().await.context("The server's answer broke off. See `rowhouse operation list`")
}

/// Without a path, stdin. It has a thread of its own, which no runtime waits for as the command ends.
fn read(path: Option<PathBuf>, times: Times) -> Pieces {
    let (sender, pieces) = mpsc::channel(QUEUE);
    std::thread::spawn(move || {
        let out = BufWriter::with_capacity(CHUNK_BYTES, Outgoing(&sender));
        if let Err(error) = write_all(path.as_deref(), times, out) {
            _ = sender.blocking_send(Err(error));
        }
    });
    pieces
}

fn write_all(path: Option<&Path>, times: Times, mut out: impl Write) -> Result<()> {
    match path {
        Some(path) if path.is_dir() => return folder::pack(path, times, out),
        Some(path) => File::open(path)
            .and_then(|mut file| io::copy(&mut file, &mut out))
            .with_context(|| format!("Check the archive's permissions. {} cannot be read", path.display()))?,
        None => io::copy(&mut io::stdin(), &mut out)?,
    };
    Ok(out.flush()?)
}

struct Outgoing<'a>(&'a mpsc::Sender<Result<Bytes>>);

impl Write for Outgoing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes))).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
