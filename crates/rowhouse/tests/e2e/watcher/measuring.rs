//! What the orchestrator says that a box uses, asked as the edge asks.

use std::process::Command;

use rowhouse_contract::proto::orchestrator_client::OrchestratorClient;
use rowhouse_contract::proto::{HomeSize, InspectRequest, MeasureRequest, RunningBox};
use rowhouse_contract::sockets::RunFolder;
use rowhouse_contract::wire::Address;
use rowhouse_testkit::{Client, Stack, eventually, needs, needs_docker, needs_program};
use tonic::transport::Channel;

const MIB: u64 = 1 << 20;

/// Hides a mebibyte in each of four ways, and shows in four ways bytes that it does not have.
const HOSTILE_HOME: &str = "
import os
def fill(name):
    with open(name, 'wb') as file:
        file.write(os.urandom(1 << 20))
        os.fsync(file.fileno())
os.makedirs('closed/inner')
fill('closed/inner/file')
os.chmod('closed/inner', 0)
os.chmod('closed', 0)
fill('linked')
for number in range(3000):
    os.link('linked', f'name-{number}')
fill(b'\\xff\\n')
open('sparse', 'wb').truncate(1 << 36)
os.symlink('/usr', 'out')
os.symlink('..', 'up')
os.mkfifo('pipe')
for _ in range(3000):
    os.mkdir('d')
    os.chdir('d')
fill('deep')
";

fn orchestrator(stack: &Stack) -> OrchestratorClient<Channel> {
    let socket = RunFolder::new(stack.data().join("run")).orchestrator_socket();
    OrchestratorClient::new(Address::Socket(socket).channel())
}

pub(super) async fn box_id(member: &Client) -> String {
    member.get("/api/v1/boxes").await.ok()["items"][0]["id"].as_str().unwrap().to_owned()
}

async fn measure(stack: &Stack, id: &str, fresh: bool) -> HomeSize {
    let request = MeasureRequest { box_ids: vec![id.to_owned()], fresh };
    orchestrator(stack).measure(request).await.unwrap().into_inner().homes.remove(0)
}

async fn inspect(stack: &Stack, id: &str) -> RunningBox {
    let request = InspectRequest { box_ids: vec![id.to_owned()], ..InspectRequest::default() };
    orchestrator(stack).inspect(request).await.unwrap().into_inner().boxes.remove(0)
}

fn du(stack: &Stack, id: &str) -> u64 {
    let home = stack.data().join("boxes/homes").join(id);
    let output = Command::new("du").args(["-s", "-B1"]).arg(home).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().split('\t').next().unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_hostile_home_weighs_what_it_takes_on_disk_running_or_stopped() {
    if !needs_program("python3") {
        return;
    }
    for plan in [Stack::plan(), Stack::plan().unprivileged()] {
        let stack = plan.start().await;
        let ada = stack.add_member("ada").await;
        assert_eq!(ada.exec(&["python3", "-c", HOSTILE_HOME]).await.stderr, "");
        let id = box_id(&ada).await;
        ada.sh("chmod 0 .").await;

        let running = measure(&stack, &id, true).await;
        assert_eq!(inspect(&stack, &id).await.disk_bytes, running.disk_bytes);
        ada.stop_box().await;
        let stopped = measure(&stack, &id, true).await;
        assert!(!running.incomplete && !stopped.incomplete);

        ada.sh("chmod 700 closed closed/inner").await;
        assert_eq!([running.disk_bytes, stopped.disk_bytes], [Some(du(&stack, &id)); 2]);
        assert!(du(&stack, &id) > 4 * MIB);

        ada.sh("rm -r closed d").await;
        assert_eq!(measure(&stack, &id, true).await.disk_bytes, Some(du(&stack, &id)));
        stack.operator().delete("/api/v1/members/ada").await.ok();
        assert_eq!(measure(&stack, &id, false).await.disk_bytes, Some(0));
    }
}

#[tokio::test]
async fn bytes_that_keep_moving_stay_counted() {
    if !needs_program("python3") {
        return;
    }
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    ada.sh("mkdir -p a/load b && head -c 4M /dev/urandom > a/load/file && (cd a; seq 500 | xargs touch)")
        .await;
    let id = box_id(&ada).await;
    assert!(measure(&stack, &id, true).await.disk_bytes > Some(4 * MIB));

    let mover = "import os\nwhile True: os.rename('a/load', 'b/load'); os.rename('b/load', 'a/load')";
    ada.sh(&format!("python3 -c \"{mover}\" >/dev/null 2>&1 & until [ -e b/load ]; do :; done")).await;
    for _ in 0..30 {
        let bytes = measure(&stack, &id, true).await.disk_bytes.unwrap();
        assert!((4 * MIB..5 * MIB).contains(&bytes), "{bytes}");
    }
}

/// Holds a deleted mebibyte many times over, and another in the child of a thread. The rest is not deleted, or not
/// in the home.
const HOLDER: &str = "
import os, tempfile, threading, time
def filled(file):
    file.write(os.urandom(1 << 20))
    file.flush()
    os.fsync(file.fileno())
    return file
held = [filled(file) for file in (open('gone', 'wb'), open('kept', 'wb'), tempfile.TemporaryFile(dir='/tmp'))]
os.unlink('gone')
os.dup(held[0].fileno())
os.symlink('/usr/bin/python3', 'link')
os.open('link', os.O_PATH | os.O_NOFOLLOW)
def branch():
    if os.fork() == 0:
        held.append(filled(tempfile.TemporaryFile(dir='.')))
        open('/tmp/ready', 'w')
    time.sleep(600)
threading.Thread(target=branch).start()
";

#[tokio::test]
async fn deleted_files_count_once_while_they_are_open_and_for_their_own_box() {
    if !needs_program("python3") {
        return;
    }
    for plan in [Stack::plan(), Stack::plan().unprivileged()] {
        let stack = plan.start().await;
        let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
        bob.sh("true").await;
        ada.sh(&format!(
            "python3 -c \"{HOLDER}\" >/dev/null 2>&1 & until [ -e /tmp/ready ]; do sleep 0.01; done"
        ))
        .await;
        let beyond_du = async |member| {
            let id = box_id(member).await;
            measure(&stack, &id, true).await.disk_bytes.unwrap() - du(&stack, &id)
        };
        assert_eq!([beyond_du(&ada).await / MIB, beyond_du(&bob).await], [2, 0]);
        ada.stop_box().await;
        assert_eq!(beyond_du(&ada).await, 0);
    }
}

async fn uses_are_counted(stack: &Stack) {
    let ada = stack.add_member("ada").await;
    ada.sh("mkdir closed && head -c 2097152 /dev/urandom > closed/file && chmod 0 closed").await;
    let id = box_id(&ada).await;
    let size = measure(stack, &id, true).await;
    assert!(size.disk_bytes > Some(2 * MIB) && !size.incomplete, "{size:?}");
    ada.sh("chmod 700 closed").await;

    if needs("cgroups that it may divide", !stack.log().contains("limit is not enforced")) {
        let before = inspect(stack, &id).await.cpu_millis_used.unwrap();
        // The kernel ends it after a second on the processor, however long that takes.
        ada.exec(&["sh", "-c", "ulimit -t 1; while :; do :; done"]).await;
        let used = eventually("the second is counted", async || {
            Some(inspect(stack, &id).await.cpu_millis_used? - before).filter(|&used| used >= 800)
        })
        .await;
        assert!(used < 3000, "{used}");
    }
}

#[tokio::test]
async fn a_boxs_processor_time_and_disk_are_counted() {
    uses_are_counted(&Stack::start().await).await;
}

mod docker {
    use super::*;

    #[tokio::test]
    async fn a_containers_processor_time_and_disk_are_counted() {
        if needs_docker() {
            uses_are_counted(&Stack::plan().docker().start().await).await;
        }
    }
}
