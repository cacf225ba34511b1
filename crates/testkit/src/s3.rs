//! A real S3 server, SeaweedFS, on loopback. It has one empty bucket, and refuses all but one key.

use std::fs::{self, File};
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::json;
use tempfile::TempDir;

use crate::ports::spare_port;
use crate::world::Authority;
use crate::{PLANTED, Plan, eventually, needs};

/// Each is a flag that takes a port.
const PORTS: [&str; 9] = [
    "s3.port",
    "s3.port.https",
    "s3.port.grpc",
    "master.port",
    "master.port.grpc",
    "volume.port",
    "volume.port.grpc",
    "filer.port",
    "filer.port.grpc",
];

const FLAGS: &str = "server -dir=. -master.telemetry=false -master.peers=none \
                     -master.volumeSizeLimitMB=64 -volume.max=100 -volume.minFreeSpace=0 \
                     -filer.localSocket=filer.sock -s3 -s3.localSocket=s3.sock -s3.port.iceberg=0 \
                     -s3.config=identities.json -s3.cert.file=certificate.pem -s3.key.file=key.pem";

/// Dropping it stops it.
pub struct S3 {
    folder: TempDir,
    ip: IpAddr,
    ports: [u16; PORTS.len()],
    server: Option<Child>,
}

impl S3 {
    pub const BUCKET: &str = "rowhouse";
    pub const ACCESS_KEY_ID: &str = "rowhouse-test";

    /// Whether the test can go on. See [`needs`].
    #[must_use]
    pub fn is_installed() -> bool {
        needs("SeaweedFS, which `cargo xtask test` fetches", program().is_file())
    }

    pub async fn start() -> Self {
        Self::start_at(Ipv4Addr::LOCALHOST.into()).await
    }

    /// For an address in a lab's own network.
    pub async fn start_at(ip: IpAddr) -> Self {
        let folder = tempfile::Builder::new().prefix("s3-").tempdir().expect("a scratch folder");
        Authority::new().write_files("localhost", folder.path());
        let key = json!({"accessKey": Self::ACCESS_KEY_ID, "secretKey": Self::secret_access_key()});
        let identity =
            json!({"name": "test", "credentials": [key], "actions": ["Admin", "Read", "Write", "List"]});
        fs::write(folder.path().join("identities.json"), json!({"identities": [identity]}).to_string())
            .expect("the folder is ours");
        let ports = PORTS.map(|_| spare_port(ip));

        let mut this = Self { folder, ip, ports, server: None };
        this.start_again().await;
        this.request("PUT", Self::BUCKET).expect("a bucket is made");
        this
    }

    /// It is planted, so a stack that shows it fails its test.
    pub fn secret_access_key() -> String {
        format!("{PLANTED}-s3")
    }

    pub fn endpoint(&self) -> String {
        format!("http://{}:{}", self.ip, self.port())
    }

    pub fn port(&self) -> u16 {
        self.ports[0]
    }

    /// Its certificate is for `localhost` alone, from [`Self::authority_file`].
    pub fn tls_endpoint(&self) -> String {
        format!("https://localhost:{}", self.ports[1])
    }

    pub fn authority_file(&self) -> PathBuf {
        self.folder.path().join("authority.pem")
    }

    /// Has a stack keep its objects here, over TLS, under the prefix `objects`.
    pub fn serve(&self, plan: Plan) -> Plan {
        plan.env("ROWHOUSE_OBJECTS", format!("s3://{}/objects", Self::BUCKET))
            .env("ROWHOUSE_S3_ENDPOINT", self.tls_endpoint())
            .env("ROWHOUSE_S3_CA_FILE", self.authority_file())
            .env("ROWHOUSE_S3_ACCESS_KEY_ID", Self::ACCESS_KEY_ID)
            .env("ROWHOUSE_S3_SECRET_ACCESS_KEY", Self::secret_access_key())
    }

    /// The keys of all objects in the bucket, and of all uploads that are not finished, as curl is told them.
    pub fn keys(&self) -> Vec<String> {
        let listings = ["list-type=2", "uploads="]
            .map(|query| self.request("GET", &format!("{}?{query}", Self::BUCKET)).expect("a listing"));
        let keys = listings.iter().flat_map(|listing| listing.split("<Key>").skip(1));
        keys.filter_map(|rest| Some(rest.split_once('<')?.0.to_owned())).collect()
    }

    /// At once, as in a crash.
    pub fn stop(&mut self) {
        if let Some(mut server) = self.server.take() {
            _ = server.kill();
            _ = server.wait();
        }
        // No flag moves these sockets.
        for (flag, port) in PORTS.iter().zip(self.ports) {
            if let Some(part) = flag.strip_suffix(".port.grpc") {
                _ = fs::remove_file(format!("/tmp/seaweedfs-{part}-grpc-{port}.sock"));
            }
        }
    }

    pub async fn start_again(&mut self) {
        self.stop();
        let log = self.folder.path().join("log");
        let mut command = Command::new(program());
        command.env_clear().current_dir(self.folder.path()).args(FLAGS.split_whitespace());
        command.args(["ip", "ip.bind"].map(|flag| format!("-{flag}={}", self.ip)));
        command.args(PORTS.iter().zip(self.ports).map(|(flag, port)| format!("-{flag}={port}")));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log).expect("a log file"));
        self.server = Some(command.spawn().expect("SeaweedFS runs"));
        eventually("SeaweedFS is ready", async || {
            let runs = self.server.as_mut().is_some_and(|server| matches!(server.try_wait(), Ok(None)));
            assert!(runs, "SeaweedFS ended:\n{}", fs::read_to_string(&log).unwrap_or_default());
            std::net::TcpStream::connect((self.ip, self.ports[1])).ok()?;
            self.request("GET", "")
        })
        .await;
    }

    fn request(&self, method: &str, path: &str) -> Option<String> {
        let mut curl = Command::new("curl");
        curl.env_clear().args([
            "--silent",
            "--fail",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "--request",
            method,
        ]);
        curl.args(["--user", &format!("{}:{}", Self::ACCESS_KEY_ID, Self::secret_access_key())]);
        let output = curl.arg(format!("{}/{path}", self.endpoint())).output().expect("curl runs");
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

impl Drop for S3 {
    fn drop(&mut self) {
        self.stop();
    }
}

fn program() -> PathBuf {
    let test = std::env::current_exe().expect("a test knows its own path");
    test.ancestors().nth(3).expect("tests are in target/PROFILE/deps").join("tmp/seaweedfs/bin/weed")
}
