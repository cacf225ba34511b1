//! A box that has just used a model holds no provider key, wherever it looks.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use rowhouse_testkit::{Client, Plan, ScriptedModel, Stack, Wire, needs, needs_program, processes};
use serde_json::json;

use super::python;

/// Prints the kinds of place that hold the text, which it is given in hexadecimal.
pub(crate) const SEARCH: &str = r"import glob, os, subprocess, sys
needle = bytes.fromhex(sys.argv[1])
if sys.argv[2:]:
    open('/tmp/decoy', 'wb').write(needle)
    decoy = subprocess.Popen(['cat'], env={b'DECOY': needle}, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    decoy.stdin.write(b'\n'); decoy.stdin.flush(); decoy.stdout.readline()

def holds(path, start=0, size=-1):
    try:
        with open(path, 'rb', 0) as file:
            file.seek(start)
            return needle in file.read(size)
    except (OSError, ValueError, OverflowError):
        return False

found = set()
for folder, folders, names in os.walk('/'):
    if folder == '/':
        folders[:] = set(folders) - {'usr', 'proc', 'bin', 'sbin', 'lib', 'lib64'}
    found |= {'file' for name in names if os.path.isfile(path := f'{folder}/{name}') and holds(path)}
for process in set(glob.glob('/proc/[0-9]*')) - {f'/proc/{os.getpid()}'}:
    found |= {name for name in ('environ', 'cmdline') if holds(f'{process}/{name}')}
    try:
        regions = [[int(end, 16) for end in line.split()[0].split('-')] for line in open(f'{process}/maps')]
    except OSError:
        continue
    found |= {'memory' for start, end in regions if holds(f'{process}/mem', start, end - start)}
print(*sorted(found))";

pub(super) fn plan_with_a_key(model: &ScriptedModel) -> Plan {
    Stack::plan().env("OPENAI_API_KEY", ScriptedModel::KEY).env("OPENAI_BASE_URL", model.url(Wire::OpenAi))
}

/// The key is both found in the environment and typed in, and the operator has a turn over each wire.
pub(super) async fn use_the_key(stack: &Stack, model: &ScriptedModel) {
    let me = stack.operator();
    let url = model.url(Wire::OpenAi);
    let found = json!({ "name": "found", "api": "openai", "url": url, "found_key": "OPENAI_API_KEY", "models": [ScriptedModel::NAME] });
    me.post("/api/v1/providers", found).await.ok();
    stack.add_model(model, Wire::Anthropic).await;

    for model in me.get("/api/v1/models").await.ok()["items"].as_array().unwrap() {
        stack.set_agent(json!({ "model": model["id"] })).await;
        assert!(me.chat("run: sleep 600 >/dev/null 2>&1 & echo started").await.answer().contains("started"));
    }
    assert_eq!(model.requests().len(), 4);
}

#[tokio::test]
async fn a_box_finds_no_key_on_disk_in_an_environment_or_in_memory() {
    if !needs_program("python3") {
        return;
    }
    let model = ScriptedModel::start().await;
    let stack = plan_with_a_key(&model).start().await;
    use_the_key(&stack, &model).await;
    finds_no_key(&stack).await;
}

pub(super) async fn finds_no_key(stack: &Stack) {
    let me = stack.operator();
    assert_eq!(python(&me, SEARCH, &[&hex::encode("a decoy"), "plant"]).await, ["environ file memory"]);
    assert_eq!(python(&me, SEARCH, &[&hex::encode(ScriptedModel::KEY)]).await, [""]);
    assert_eq!(python(&me, SEARCH, &[&hex::encode(me.token())]).await, [""]);
}

/// Nothing may rest on a split inside the box, so this reads the guest as if the box's code had taken it over.
#[tokio::test]
async fn the_guest_itself_holds_no_secret_and_nothing_of_another_box() {
    if !needs("root, to read the guest's memory", processes::is_root()) {
        return;
    }
    let model = ScriptedModel::start().await;
    let stack = plan_with_a_key(&model).start().await;
    use_the_key(&stack, &model).await;
    has_a_guest_without_secrets(&stack, &stack.add_member("bob").await).await;
}

/// Only the operator's box may be running.
pub(super) async fn has_a_guest_without_secrets(stack: &Stack, bob: &Client) {
    let spawner = processes::children(stack.service("orchestrator").unwrap())[0];
    let box_id = async |member: &Client| {
        member.get("/api/v1/boxes").await.ok()["items"][0]["id"].as_str().unwrap().to_owned()
    };
    let first = processes::children(spawner)[0];
    bob.chat("say: hello").await.answer();
    let second = processes::children(spawner).into_iter().find(|&pid| pid != first).unwrap();

    let broker = memory(stack.service("broker").unwrap());
    let (first_id, second_id) = (box_id(&stack.operator()).await, box_id(bob).await);
    let master_key = fs::read_to_string(stack.data().join("broker/master.key")).unwrap();
    let master_key = hex::decode(master_key.split(' ').nth(1).unwrap()).unwrap();
    assert!(contains(&broker, &master_key));
    let mut secrets = vec![master_key, fs::read(stack.data().join("edge/box-signing.key")).unwrap()];
    secrets.extend(
        [ScriptedModel::KEY, stack.operator().token(), bob.token()].map(|text| text.as_bytes().to_vec()),
    );

    for (guest, own, other) in [(first, &first_id, &second_id), (second, &second_id, &first_id)] {
        let guest = memory(guest);
        assert!(contains(&guest, own.as_bytes()));
        assert!(!contains(&guest, other.as_bytes()));
        assert!(!secrets.iter().any(|secret| contains(&guest, secret)));
    }
}

/// All of a process's memory that is not a copy of a file's constant part.
fn memory(pid: u32) -> Vec<u8> {
    let (file, mut all) = (File::open(format!("/proc/{pid}/mem")).unwrap(), Vec::new());
    for line in
        fs::read_to_string(format!("/proc/{pid}/maps")).unwrap().lines().filter(|line| line.contains(" rw"))
    {
        let (start, end) = line.split(' ').next().unwrap().split_once('-').unwrap();
        let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
        let mut region = vec![0; (end - start) as usize];
        // A region may be unmapped by the time that it is read.
        if file.read_exact_at(&mut region, start).is_ok() {
            all.extend(region);
        }
    }
    all
}

fn contains(haystack: &[u8], needle: &[u8]) -> bool {
    memchr::memmem::find(haystack, needle).is_some()
}
