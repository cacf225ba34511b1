use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::file_download::Kind as Download;
use rowhouse_contract::proto::file_upload::Kind as Upload;
use rowhouse_contract::proto::{
    FileInfo, FilePath, FileUpload, FolderPage, ListFolderRequest, UploadCommit, UploadStart,
};
use rustix::fs::{CWD, Mode};
use tonic::{Code, Status};

use super::TestGuest;

impl TestGuest {
    async fn upload(
        &self,
        path: &str,
        mode: Option<u32>,
        content: &[u8],
        commit: bool,
    ) -> Result<(), Status> {
        let mut parts = vec![Upload::Start(UploadStart { path: path.to_owned(), mode })];
        parts.extend(content.chunks(CHUNK_BYTES).map(|chunk| Upload::Chunk(chunk.to_vec().into())));
        parts.extend(commit.then_some(Upload::Commit(UploadCommit {})));
        let parts: Vec<_> = parts.into_iter().map(|part| FileUpload { kind: Some(part) }).collect();
        self.client.clone().write_file(self.request(tokio_stream::iter(parts))).await.map(drop)
    }

    async fn download(&self, path: &str) -> Result<(FileInfo, Vec<u8>), Status> {
        let request = self.request(FilePath { path: path.to_owned() });
        let mut parts = self.client.clone().read_file(request).await?.into_inner();
        let (mut info, mut content) = (FileInfo::default(), Vec::new());
        while let Some(part) = parts.message().await? {
            match part.kind.unwrap() {
                Download::Info(sent) => info = sent,
                Download::Chunk(chunk) => content.extend(chunk),
            }
        }
        assert_eq!(info.size, content.len() as u64);
        Ok((info, content))
    }

    async fn list(&self, path: &str, after: &str) -> Result<FolderPage, Status> {
        let request = ListFolderRequest { path: path.to_owned(), after: after.to_owned(), limit: 7 };
        Ok(self.client.clone().list_folder(self.request(request)).await?.into_inner())
    }

    async fn remove(&self, path: &str) -> Result<(), Status> {
        self.client.clone().remove_file(self.request(FilePath { path: path.to_owned() })).await.map(drop)
    }
}

#[tokio::test]
async fn files_of_any_size_come_back_as_they_were_sent() {
    let guest = TestGuest::start();
    for size in [0, 1, CHUNK_BYTES, 3 * CHUNK_BYTES + 5] {
        let sent: Vec<u8> = (0..=250).cycle().take(size).collect();
        guest.upload("new/folders/取.bin", (size == 0).then_some(0o750), &sent, true).await.unwrap();
        let (info, content) = guest.download("~/new/folders/取.bin").await.unwrap();
        assert_eq!((info.name.as_str(), info.mode), ("取.bin", 0o750));
        assert!(content == sent);
    }
    assert!(guest.download("/proc/self/status").await.unwrap().1.starts_with(b"Name:"));
}

#[tokio::test]
async fn a_cut_upload_leaves_the_old_file_and_nothing_else() {
    let guest = TestGuest::start();
    guest.upload("notes", None, b"old", true).await.unwrap();
    guest.upload("notes", None, b"new", false).await.unwrap_err();
    assert_eq!(fs::read(guest.home.join("notes")).unwrap(), b"old");
    assert_eq!(guest.home.join("notes").metadata().unwrap().mode() & 0o777, 0o644);
    assert_eq!(fs::read_dir(&guest.home).unwrap().count(), 1);
}

#[tokio::test]
async fn what_is_not_a_file_is_refused_at_once() {
    let guest = TestGuest::start();
    fs::create_dir(guest.home.join("folder")).unwrap();
    fs::write(guest.home.join("file"), "").unwrap();
    rustix::fs::mkfifoat(CWD, guest.home.join("fifo"), Mode::RWXU).unwrap();
    symlink("loop", guest.home.join("loop")).unwrap();
    for (path, reading, writing) in [
        ("folder", Code::FailedPrecondition, Code::FailedPrecondition),
        ("", Code::FailedPrecondition, Code::FailedPrecondition),
        ("missing/", Code::NotFound, Code::FailedPrecondition),
        ("file/inside", Code::NotFound, Code::InvalidArgument),
        ("fifo", Code::InvalidArgument, Code::InvalidArgument),
        ("loop", Code::InvalidArgument, Code::InvalidArgument),
        ("a\0b", Code::InvalidArgument, Code::InvalidArgument),
    ] {
        assert_eq!(guest.download(path).await.unwrap_err().code(), reading, "{path}");
        assert_eq!(guest.upload(path, None, b"x", true).await.unwrap_err().code(), writing, "{path}");
    }
    assert_eq!(guest.list("fifo", "").await.unwrap_err().code(), Code::FailedPrecondition);
    assert_eq!(guest.list("missing", "").await.unwrap_err().code(), Code::NotFound);
}

#[tokio::test]
async fn pages_of_a_folder_hold_each_name_once_and_in_order() {
    let guest = TestGuest::start();
    let names: Vec<_> = (0..21).map(|number| format!("{number:02}")).collect();
    names.iter().for_each(|name| fs::write(guest.home.join(name), "").unwrap());
    let mut listed: Vec<String> = Vec::new();
    for more in [true, true, false] {
        let page = guest.list("", listed.last().map_or("", String::as_str)).await.unwrap();
        assert_eq!((page.more, page.path.as_str()), (more, guest.home.to_str().unwrap()));
        listed.extend(page.entries.into_iter().map(|entry| entry.name));
    }
    assert_eq!(listed, names);
}

#[tokio::test]
async fn removing_follows_no_link_and_spares_the_home() {
    let guest = TestGuest::start();
    guest.upload("folder/inner/file", None, b"x", true).await.unwrap();
    symlink("folder", guest.home.join("link")).unwrap();
    guest.remove("link/").await.unwrap();
    for home in ["", ".", "folder/..", ".."] {
        assert_eq!(guest.remove(home).await.unwrap_err().code(), Code::InvalidArgument);
    }
    assert!(guest.home.join("folder/inner/file").exists());
    guest.remove("folder").await.unwrap();
    assert_eq!(guest.remove("folder").await.unwrap_err().code(), Code::NotFound);
}
