//! Services that stop answering, each on a stack of its own.

use rowhouse_testkit::{BotApi, Stack, processes};
use rustix::process::Signal;
use tokio::join;

use super::*;
use crate::bounds::serving::watchers_address;
use crate::bounds::wire::silent_server;

/// A process that stands still until this is dropped.
struct Frozen(u32);

impl Frozen {
    fn process(pid: u32) -> Self {
        processes::signal(pid, Signal::STOP);
        Self(pid)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        if processes::is_alive(self.0) {
            processes::signal(self.0, Signal::CONT);
        }
    }
}

/// What the command prints, on either stream.
pub(super) async fn output_of(command: std::process::Command, arguments: &[&str]) -> String {
    let output =
        tokio::process::Command::from(command).args(arguments).kill_on_drop(true).output().await.unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

pub(super) async fn a_frozen_guest((): &()) {
    let stack = Stack::start().await;
    stack.operator().sh("echo kept > note").await;
    let _guest = Frozen::process(crate::limits::guests(&stack)[0]);
    says_after(60, "502", patiently(request(&stack.operator(), "GET agents/assistant/file?path=note"))).await;
}

pub(super) async fn a_frozen_orchestrator((): &()) {
    let stack = Stack::start().await;
    let (me, _orchestrator) = (stack.operator(), Frozen::process(stack.service("orchestrator").unwrap()));
    join!(
        says_after(
            120,
            "503",
            ask_patiently(&me, "POST agents/assistant/exec", json!({ "command": ["true"] }))
        ),
        says_after(7, "process=\"orchestrator\"} 0", output_of(stack.command(), &["metrics"])),
    );
}

pub(super) async fn a_frozen_broker((): &()) {
    let stack = Stack::start().await;
    let (me, broker) = (stack.operator(), Frozen::process(stack.service("broker").unwrap()));
    says_after(10, "503", ask_patiently(&me, "POST members", json!({ "name": "ada" }))).await;
    drop(broker);
    assert_eq!(length(&get(&me, "members").await["items"]), 1);
}

pub(super) async fn a_frozen_edge((): &()) {
    let stack = Stack::start().await;
    let asking = "(until test -e go; do sleep 0.2; done; curl -so /dev/null -w %{http_code} a.test >status) \
                  >/dev/null 2>&1 &";
    stack.operator().sh(asking).await;
    let home = stack.data().join("boxes/homes").read_dir().unwrap().next().unwrap().unwrap().path();
    let _edge = Frozen::process(stack.service("edge").unwrap());
    let address = stack.url().trim_start_matches("http://");
    let proxied = async {
        // By then a grant that the broker has kept is too old.
        tokio::time::sleep(Duration::from_secs(30)).await;
        std::fs::write(home.join("go"), "").unwrap();
        let status = async || std::fs::read_to_string(home.join("status")).ok().filter(|it| !it.is_empty());
        eventually("the box is answered", status).await
    };
    join!(
        says_after(180, address, output_of(stack.operator().command(), &["member", "list"])),
        says_after(30 + 8 * 5, "503", proxied),
    );
}

pub(super) async fn a_service_that_does_not_stop((): &()) {
    let mut stack = Stack::start().await;
    let watcher = Frozen::process(stack.service("watcher").unwrap());
    let stopping = async { tokio::task::spawn_blocking(move || stack.stop()).await.unwrap() };
    ends_after(20, "a service's time to stop", stopping).await;
    assert!(!processes::is_alive(watcher.0));
}

pub(super) async fn strangers_at_other_ports((): &()) {
    const TLS_HANDSHAKE: &[u8] = b"\x16";
    let ((_collector, collector), folder) = (silent_server(), tempfile::tempdir().unwrap());
    crate::exposure::issue_certificate(folder.path());
    let plan = Stack::plan()
        .args(["--metrics-listen", "127.0.0.1:0", "--public-url", "https://agents.test"])
        .args(["--otlp-endpoint", &format!("http://{collector}"), "--otlp-seconds", "1"])
        .env("ROWHOUSE_TLS_CERTIFICATE", folder.path().join("chain.pem"))
        .env("ROWHOUSE_TLS_KEY", folder.path().join("key.pem"));
    let stack = plan.start().await;
    let closed = async |address: &str, sent: &[u8]| Call::raw(address, sent).await.end().await;
    let (watcher, edge) = (watchers_address(&stack), stack.url().trim_start_matches("http://"));
    join!(
        ends_after(5, "the head of a scrape", closed(&watcher, b"GET /metrics")),
        ends_after(30, "a TLS handshake", closed(edge, TLS_HANDSHAKE)),
    );
    let pushes = crate::watcher::Metrics(output_of(stack.command(), &["metrics"]).await);
    assert!((1.0..=4.0).contains(&pushes.sum("otlp_pushes_total outcome=failed").unwrap()), "{}", pushes.0);
}

pub(super) async fn a_silent_bot_api((): &()) {
    let (_api, address) = silent_server();
    let stack = Stack::plan().env("ROWHOUSE_TELEGRAM_API", format!("http://{address}")).start().await;
    let bot = json!({ "token": BotApi::TOKEN });
    says_after(100, "remedy", ask_patiently(&stack.operator(), "PUT telegram/bot", bot)).await;
}

pub(super) async fn a_predecessor_that_stays((): &()) {
    let mut stack = Stack::start().await;
    stack.stop();
    let lock = std::fs::File::create(stack.data().join("run/services.lock")).unwrap();
    lock.lock().unwrap();
    says_after(30, "earlier `rowhouse up`", output_of(stack.as_planned().up_command(), &[])).await;
}

pub(super) async fn a_broker_that_is_down((): &()) {
    let mut services = rowhouse_testkit::Services::plan(1, 1);
    services.edges[0].start().await;
    let me = services.edges[0].operator();
    says_after(5, "503", patiently(request(&me, "GET found-keys"))).await;

    services.brokers[0].start().await;
    let address = services.brokers[0].address().to_string();
    ends_after(5, "a greeting", async { Call::raw(&address, b"").await.end().await }).await;
    let _edge = Frozen::process(services.edges[0].pid());
    says_after(5, "does not answer", output_of(services.edges[0].serve_command(), &["--check"])).await;
}
