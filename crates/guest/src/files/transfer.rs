//! Downloads and uploads. Each piece is a job of its own, so a slow caller holds no thread.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use futures::stream::BoxStream;
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::file_download::Kind as Download;
use rowhouse_contract::proto::file_upload::Kind as Upload;
use rowhouse_contract::proto::{Fault, FileDownload, FileInfo, FileUpload};
use rustix::fs::OFlags;
use tonic::{Code, Status, Streaming};

use super::{Home, Replacement, describe, open, work_on};

const CHUNK: u64 = CHUNK_BYTES as u64;

pub(crate) async fn download(
    path: PathBuf,
) -> Result<BoxStream<'static, Result<FileDownload, Status>>, Status> {
    let (mut file, info, mut chunk) = work_on(&path, |path| {
        let file = open(path, OFlags::RDONLY)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (info, chunk) = (describe(name, &file.metadata()?), read_up_to(&file, CHUNK)?);
        // Files in /proc state no true size, so what was read counts.
        let read = chunk.len() as u64;
        let size = if read < CHUNK { read } else { info.size.max(read) };
        Ok((file, FileInfo { size, ..info }, chunk))
    })
    .await?;

    Ok(Box::pin(async_stream::try_stream! {
        let mut left = info.size;
        yield FileDownload { kind: Some(Download::Info(info)) };
        while !chunk.is_empty() {
            left -= chunk.len() as u64;
            yield FileDownload { kind: Some(Download::Chunk(chunk.into())) };
            if left == 0 {
                return;
            }
            (chunk, file) = work_on(&path, move |_| Ok((read_up_to(&file, left.min(CHUNK))?, file))).await?;
        }
        if left > 0 {
            let cause = format!("{} became shorter while it was read.", path.display());
            Err(Fault::new(cause, "Try again once nothing writes to it.").into_status(Code::Aborted))?;
        }
    }))
}

pub(crate) async fn upload(home: &Home, mut parts: Streaming<FileUpload>) -> Result<(), Status> {
    let Some(FileUpload { kind: Some(Upload::Start(start)) }) = parts.message().await? else {
        return Err(Status::invalid_argument("an upload begins with `start`"));
    };
    let path = home.resolve(&start.path);
    let mut new = work_on(&path, move |path| Replacement::begin(path, start.mode)).await?;
    loop {
        match parts.message().await?.and_then(|part| part.kind) {
            Some(Upload::Chunk(bytes)) => {
                new = work_on(&path, move |_| new.append(&bytes).map(|()| new)).await?
            }
            Some(Upload::Commit(_)) => return Ok(work_on(&path, |_| new.commit()).await?),
            Some(Upload::Start(_)) | None => {
                let fault = Fault::new("The upload was cut short, so nothing was changed.", "Send it again.");
                return Err(fault.into_status(Code::InvalidArgument));
            }
        }
    }
}

fn read_up_to(file: &File, bytes: u64) -> io::Result<Vec<u8>> {
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    file.take(bytes).read_to_end(&mut chunk)?;
    Ok(chunk)
}
