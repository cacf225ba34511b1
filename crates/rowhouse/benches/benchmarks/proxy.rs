//! The egress proxy beside mitmproxy, in one run. `cargo xtask bench` names that in `$MITMDUMP`.
//!
//! Both intercept TLS and set the `Authorization` header, for the same curl and the same server, which
//! refuses any other value. Rowhouse also scrubs each reply, and its curl runs in a box.
//!
//! HAProxy shows what the machine leaves to any proxy. It does only what no proxy can do without: it decrypts,
//! sets the header and encrypts, for one fixed server.

use std::convert::Infallible;
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::Path as Number;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures::stream;
use rowhouse_contract::ids::random_bytes;
use rowhouse_testkit::{Client, World, eventually, processes};
use serde_json::json;

use crate::report::{Target, percentile, target};

const SECRET: &str = "ghp_0123456789abcdefghijklmnopqrstuvwxyz";
const MITMPROXY: &str = "127.0.0.1:8080";

const HAPROXY: &str = "127.0.0.1:8443";

const ROUNDS: usize = 7;
const REQUESTS: usize = 200;
const DOWNLOAD_MIB: usize = 256;
const LONG_DOWNLOAD_MIB: usize = 2048;

/// One way to the server: a shell command that takes curl's further arguments.
struct Way {
    name: &'static str,
    curl: String,
    in_box: Option<Client>,
    kept_alive: Vec<f64>,
    connecting: Vec<f64>,
    megabytes_a_second: Vec<f64>,
}

/// Dropping it ends it.
struct Peer(Child);

pub(crate) async fn measure() -> Vec<Target> {
    let world = World::enter().expect("the benchmark runs as root");
    let host = world.site("api.example.com", server()).address.to_string();
    let stack = world.stack().await;
    let member = stack.add_member("bench").await;
    member.put("/api/v1/secrets/TOKEN", json!({ "value": SECRET, "hosts": [host] })).await.ok();
    let _mitmproxy = Peer::mitmproxy(stack.scratch(), &world.authority_file()).await;
    let _haproxy = Peer::haproxy(stack.scratch(), &world.authority_file(), &host).await;

    // Each trusts one certificate, as reading the system's would take curl longer than all the rest.
    member.sh("tac /etc/ssl/cert.pem | sed /BEGIN/q | tac >broker.pem").await;
    let (of_the_site, of_mitmproxy) = (world.authority_file(), stack.scratch().join("mitmproxy-ca-cert.pem"));
    let of_haproxy = stack.scratch().join("haproxy.pem");
    let mut ways = [
        Way::new("no proxy", SECRET, &of_the_site.display().to_string(), None),
        Way::new("Rowhouse", "$TOKEN", "broker.pem", Some(member)),
        Way::new("mitmproxy", "none", &format!("{} --proxy {MITMPROXY}", of_mitmproxy.display()), None),
        Way::new("HAProxy", "none", &format!("{} --connect-to ::{HAPROXY}", of_haproxy.display()), None),
    ];

    let small = format!("'https://{host}/small?[1-{REQUESTS}]'");
    for _ in 0..ROUNDS {
        for way in &mut ways {
            way.kept_alive.extend(&way.measure("time_total", &small).await[1..]);
            way.connecting
                .extend(way.measure("time_total", &format!("-H 'Connection: close' {small}")).await);
            let speed = way.measure("speed_download", &format!("https://{host}/large/{DOWNLOAD_MIB}")).await;
            way.megabytes_a_second.push(speed[0] / 1e6);
        }
    }
    println!("{:<12}{:>24}{:>24}{:>10}", "", "ms, kept alive (p90)", "ms, connecting (p90)", "MB/s");
    let [direct, ours, theirs, bare] = ways.each_ref().map(Way::summary);

    let broker = stack.service("broker").expect("the broker runs");
    let growth = growth_of(broker, &ways[1], &format!("https://{host}/large/{LONG_DOWNLOAD_MIB}")).await;

    println!("HAProxy's throughput is {:.1} times mitmproxy's", bare[2] / theirs[2]);
    let times_less = |row: usize| (theirs[row] - direct[row]) / (ours[row] - direct[row]);
    vec![
        target("added latency, kept alive, times less", times_less(0), |times| times >= 4.0, "at least 4"),
        target("added latency, connecting, times less", times_less(1), |times| times >= 4.0, "at least 4"),
        target("throughput, times more", ours[2] / theirs[2], |times| times >= 3.0, "at least 3"),
        target("the broker's growth through 2 GiB, MiB", growth, |mib| mib <= 2.0, "at most 2"),
    ]
}

fn server() -> Router {
    let check = |headers: &HeaderMap| {
        (headers["authorization"] == format!("Bearer {SECRET}")).then_some(()).ok_or(StatusCode::UNAUTHORIZED)
    };
    // Text without a line break is the scrubber's worst case: it has to hold back the end of every chunk.
    let block = Bytes::from(STANDARD.encode(random_bytes::<{ 48 << 10 }>()));
    let large = async move |Number(mib): Number<usize>, headers: HeaderMap| {
        let blocks = std::iter::repeat_n(block, mib * 16).map(Ok::<_, Infallible>);
        check(&headers).map(|()| ([("content-length", mib << 20)], Body::from_stream(stream::iter(blocks))))
    };
    Router::new()
        .route("/small", get(async move |headers: HeaderMap| check(&headers).map(|()| "x".repeat(1024))))
        .route("/large/{mib}", get(large))
}

impl Way {
    fn new(name: &'static str, token: &str, trust: &str, in_box: Option<Client>) -> Self {
        let curl = format!(
            "curl --silent --show-error --fail --fail-early --http1.1 -H \"Authorization: Bearer {token}\" \
             --capath /none --cacert {trust}"
        );
        let (kept_alive, connecting, megabytes_a_second) = Default::default();
        Self { name, curl, in_box, kept_alive, connecting, megabytes_a_second }
    }

    /// One of curl's own measurements, for each request.
    async fn measure(&self, variable: &str, arguments: &str) -> Vec<f64> {
        let script =
            format!("{} --write-out '%{{stderr}}%{{{variable}}}\\n' {arguments} 2>&1 >/dev/null", self.curl);
        let printed = match &self.in_box {
            Some(member) => member.sh(&script).await,
            None => {
                let output =
                    Command::new("/bin/sh").env_clear().args(["-c", &script]).output().expect("sh runs");
                String::from_utf8_lossy(&output.stdout).into_owned()
            }
        };
        printed.lines().map(|line| line.parse().unwrap_or_else(|_| panic!("{}: {line}", self.name))).collect()
    }

    /// Prints its row, and gives the medians.
    fn summary(&self) -> [f64; 3] {
        let times =
            |samples| format!("{:.2} ({:.2})", percentile(samples, 50) * 1e3, percentile(samples, 90) * 1e3);
        let speed = percentile(&self.megabytes_a_second, 50);
        println!(
            "{:<12}{:>24}{:>24}{speed:>10.0}",
            self.name,
            times(&self.kept_alive),
            times(&self.connecting)
        );
        [percentile(&self.kept_alive, 50), percentile(&self.connecting, 50), speed]
    }
}

/// How far above its start the broker's memory rises during a download, in MiB.
async fn growth_of(broker: u32, way: &Way, url: &str) -> f64 {
    let mib = || processes::pss_kib(broker).expect("root may read it") as f64 / 1024.0;
    let (before, mut samples) = (mib(), Vec::new());
    let watch = async {
        loop {
            tokio::time::sleep(Duration::from_millis(20)).await;
            samples.push(mib());
        }
    };
    tokio::select! {
        size = way.measure("size_download", url) => assert_eq!(size, [(LONG_DOWNLOAD_MIB << 20) as f64]),
        () = watch => {}
    }
    let most = samples.iter().copied().fold(0.0, f64::max);
    println!("\nthe broker's PSS: {before:.1} MiB before, at most {most:.1} in {} samples", samples.len());
    most - before
}

impl Peer {
    async fn mitmproxy(folder: &Path, trusted: &Path) -> Self {
        let mut command =
            Command::new(std::env::var_os("MITMDUMP").expect("$MITMDUMP names mitmproxy's mitmdump"));
        command.args(["--quiet", "--mode", &format!("regular@{MITMPROXY}")]);
        command.args(["--modify-headers", &format!("/~q/Authorization/Bearer {SECRET}")]);
        for setting in [
            format!("confdir={}", folder.display()),
            format!("ssl_verify_upstream_trusted_ca={}", trusted.display()),
            "stream_large_bodies=1m".to_owned(),
        ] {
            command.args(["--set", &setting]);
        }
        Self::start(command, MITMPROXY).await
    }

    async fn haproxy(folder: &Path, trusted: &Path, host: &str) -> Self {
        let make = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=haproxy \
             -addext subjectAltName=IP:{host} -keyout haproxy.pem.key -out haproxy.pem"
        );
        let made = Command::new("openssl").args(make.split(' ')).current_dir(folder).output();
        assert!(made.expect("openssl runs").status.success());
        let (trusted, aes) = (trusted.display(), "ciphersuites TLS_AES_128_GCM_SHA256");
        let settings = format!(
            "global\n maxconn 16\n tune.bufsize 131072\n\
             listen proxy\n mode http\n timeout connect 1m\n timeout client 1m\n timeout server 1m\n \
             bind {HAPROXY} ssl crt haproxy.pem {aes}\n http-request set-header Authorization 'Bearer {SECRET}'\n \
             server site {host}:443 ssl ca-file {trusted} no-ssl-reuse {aes}\n"
        );
        std::fs::write(folder.join("haproxy.cfg"), settings).expect("the folder is ours");
        let mut command = Command::new("haproxy");
        command.args(["-db", "-f", "haproxy.cfg"]).current_dir(folder);
        Self::start(command, HAPROXY).await
    }

    async fn start(mut command: Command, address: &str) -> Self {
        let running = Self(command.stdin(Stdio::null()).spawn().expect("the peer starts"));
        eventually("the peer listens", async || TcpStream::connect(address).ok()).await;
        running
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
